// The one source of the command that includes gRPC.
#include "command.hpp"

#ifdef INNET_HAS_GRPC

#include <cstdlib>

#include <innet/p4runtime/grpc.hpp>

innet::control::Connector innet::cli::grpc_connector() {
  setenv("GRPC_VERBOSITY", "NONE", 0);  // A failure is one line, unless the user asks for more.
  return control::connect_grpc;
}

#else

innet::control::Connector innet::cli::grpc_connector() {
  throw Error(
      "this innet was built without gRPC, which deploy, status and events need; install "
      "pkg-config, libgrpc++-dev and libprotozero-dev, and configure and build again");
}

#endif
