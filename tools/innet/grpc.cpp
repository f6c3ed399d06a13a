// The module that grpc_module.hpp loads, and the one source of the command that includes gRPC.
#include <innet/p4runtime/grpc.hpp>

extern "C" void innet_grpc_connector(innet::control::Connector* connector) {
  *connector = innet::control::connect_grpc;
}
