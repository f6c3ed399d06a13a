// Answers each request with its label, one at a time: ML-NIC's CPU baseline.
#include <iostream>

#include <innet/engine/engine.hpp>
#include <innet/io/model.hpp>
#include <innet/io/wire.hpp>
#include <innet/mapping/planter.hpp>

#include "loopback.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: udp_server MODEL SCHEMA PORT");
  const auto port = loopback::number_in<std::uint16_t>(argv[3], 0);
  const auto schema = innet::load_schema(argv[2]);
  const auto model = innet::load_model(argv[1], schema);
  if (model.classes().empty()) throw std::invalid_argument("the model is not a classifier");
  const auto pipeline = innet::planter::map(model);
  if (pipeline.approximate) std::cerr << "note: the tables only approximate this model\n";
  const innet::Engine engine(pipeline);

  const loopback::Socket server;
  const auto chosen = server.listen_on(port);
  std::cout << "listening on 127.0.0.1:" << chosen << std::endl;
  for (innet::wire::Bytes buffer(loopback::largest_datagram);;) {
    sockaddr client{};
    socklen_t client_size = sizeof client;
    const auto size = loopback::checked(
        recvfrom(server.descriptor(), buffer.data(), buffer.size(), 0, &client, &client_size),
        "recvfrom");
    const auto request = innet::wire::decode_request(pipeline.schema, {buffer.data(), size});
    if (!request) continue;
    const auto reply = innet::wire::encode_reply(engine.classify(request->row), request->rest);
    // A reply that cannot be sent is lost, and the client counts it.
    sendto(server.descriptor(), reply.data(), reply.size(), 0, &client, client_size);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
