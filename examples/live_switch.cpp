// Installs a tree model on a P4Runtime switch, or updates it under traffic, with the library's own
// TableWriter. DIR is from `innet compile --headroom`, and has p4c's main.json and main.txtpb.
//
//   live_switch HOST:PORT DEVICE_ID DIR MODEL
#include <chrono>
#include <iostream>
#include <thread>

#include <innet/control/update.hpp>
#include <innet/driver/update.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/p4runtime/grpc.hpp>
#include <innet/p4runtime/writer.hpp>
#include <innet/verify/verify.hpp>

int main(int argc, char** argv) try {
  namespace control = innet::control;
  if (argc != 5) throw innet::Error("usage: live_switch HOST:PORT DEVICE_ID DIR MODEL");
  const std::string directory = argv[3];
  innet::Deployment deployment = innet::load_installed(directory);
  const auto source = innet::load_for_program(deployment.program, argv[4]);
  const auto pipeline = innet::map_into(deployment.program, source.model.value());
  if (!innet::verify(source.model.value(), pipeline).equivalent()) return 1;

  // A switch in a lab. Otherwise leave `plaintext` out, and set `ca`.
  control::P4RuntimeSwitch device(
      {.address = argv[1], .device_id = std::stoull(argv[2]), .plaintext = true},
      control::connect_grpc);
  device.take_mastership();
  if (!device.program())
    device.stage(control::load_p4_program(directory + "/main.json", directory + "/main.txtpb"));

  control::SwitchTables& held = deployment.tables;
  control::P4RuntimeWriter writer(device, held.layouts(), deployment.name);
  writer.read(held);
  control::update(held, pipeline, writer,
                  [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); });
  device.commit();  // It does nothing unless a program is staged.
  std::cout << "the switch holds " << innet::entry_count(held.pipeline()) << " entries\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
