// Three workers add up their gradients in a SINC switch, over UDP. Here each is a thread; usually
// the switch is `innet sinc serve`, and each worker is on its own host.
#include <future>
#include <iostream>

#include <innet/io/sinc/serve.hpp>
#include <innet/sinc/reduce.hpp>

namespace sinc = innet::sinc;

int main() {
  const sinc::Group group{.id = 1, .sources = 3};
  sinc::UdpSocket socket(sinc::parse_peer("127.0.0.1:0"));
  sinc::Switch node({group});
  std::atomic<bool> stop = false;
  auto serving = std::async(std::launch::async, [&] { return sinc::serve(socket, node, stop); });

  const auto work = [&](std::uint16_t source) {
    sinc::SwitchLink link(socket.local(), group.path);
    sinc::NetReduce reduce(link, group, source);
    std::vector<float> gradient(10'000, 0.25F * static_cast<float>(source + 1));
    reduce.all_reduce(std::span(gradient));
    return gradient;
  };
  std::vector<std::future<std::vector<float>>> workers;
  workers.reserve(group.sources);
  for (std::uint16_t source = 0; source < group.sources; ++source) {
    workers.push_back(std::async(std::launch::async, work, source));
  }
  for (auto& worker : workers) worker.wait();
  stop = true;

  std::cout << "the workers have";
  for (auto& worker : workers) std::cout << ' ' << worker.get().back();
  std::cout << '\n';
}
