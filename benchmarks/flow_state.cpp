// What flow and host state adds to a packet on the host. Prints a table of docs/reference/flows.md.
#include <array>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

#include <innet/flow/table.hpp>

#include "timing.hpp"

namespace flow_state_benchmark {

using Frame = std::array<std::uint8_t, 64>;
constexpr std::size_t frames_in_a_pass = std::size_t{1} << 20U;
constexpr std::size_t burst = 64;

/// Each flow is TCP between a client of its own and one of 1,000 servers. Each packet is of a flow
/// and a direction drawn at random, so the caches gain nothing from the order.
std::vector<Frame> traffic(std::size_t flows) {
  std::mt19937 random(1);
  struct End {
    std::uint32_t address;
    std::uint16_t port;
  };
  std::vector<std::array<End, 2>> ends(flows);
  for (auto& [client, server] : ends) {
    client = {static_cast<std::uint32_t>(random()), static_cast<std::uint16_t>(random())};
    server = {static_cast<std::uint32_t>(random() % 1'000), 443};
  }
  std::vector<Frame> frames(frames_in_a_pass);
  for (Frame& frame : frames) {
    const auto& flow = ends[random() % flows];
    const auto from = random() % 2;
    frame[12] = 0x08;
    frame[14] = 0x45;
    frame[16] = static_cast<std::uint8_t>(random() % 5);
    frame[17] = static_cast<std::uint8_t>(40 + random() % 200);
    frame[22] = 64;
    frame[23] = 6;
    frame[47] = random() % 2 == 0 ? 0x10 : 0x18;
    for (std::size_t side = 0; side < 2; ++side) {
      std::memcpy(&frame[26 + 4 * side], &flow.at(side ^ from).address, 4);
      std::memcpy(&frame[34 + 2 * side], &flow.at(side ^ from).port, 2);
    }
  }
  return frames;
}

/// A pass parses a burst at a time, as a receiver does, and gives it to `work`.
std::function<void()> pass(const std::vector<Frame>& frames,
                           const std::function<void(std::span<const innet::Packet>)>& work) {
  return [&frames, work] {
    static std::uint64_t time = 0;
    std::vector<innet::Packet> packets;
    packets.reserve(burst);
    for (const Frame& frame : frames) {
      packets.emplace_back(innet::LinkType::ethernet, frame, 1'514, time += 100);
      if (packets.size() < burst) continue;
      work(packets);
      packets.clear();
    }
  };
}

void report(std::size_t flows) {
  const auto frames = traffic(flows);
  innet::FlowTable table;
  std::array<innet::FlowState, burst> states;
  const auto one_by_one = [&](std::span<const innet::Packet> packets) {
    for (std::size_t p = 0; p < burst; ++p) states.at(p) = table.track(packets[p]);
  };
  const auto seconds = benchmark::take_turns(
      {pass(frames, [](auto /*packets*/) {}),
       pass(frames, [&](auto packets) { table.track(packets, states); }), pass(frames, one_by_one)},
      11);
  const auto each = [&](std::size_t p) {
    return 1e9 * benchmark::median(seconds[p]) / frames_in_a_pass;
  };
  std::printf("| %zu | %.0f | %.0f | %.0f |\n", flows, each(0), each(1) - each(0),
              each(2) - each(0));
}

}  // namespace flow_state_benchmark

int main() {
  std::puts("| Live flows | Parsing | State, in bursts | State, one by one |\n|--:|--:|--:|--:|");
  for (const std::size_t flows : {100U, 10'000U, 100'000U}) flow_state_benchmark::report(flows);
}
