// tests/system/test_flows.py checks the fields' values.
#include <random>
#include <vector>

#include <innet/flow/plan.hpp>
#include <innet/flow/size.hpp>
#include <innet/flow/table.hpp>

#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/flows.hpp"

TEST_CASE("a burst of any length gets the states that its packets get one by one") {
  const innet::StateOptions options{.flow_slots = 16, .host_slots = 8, .idle_seconds = 0.02};
  innet::FlowTable singly(options);
  innet::FlowTable together(options);
  std::mt19937 random(1);
  std::uint64_t tick = 0;
  for (std::size_t length = 0; length < 40; ++length) {
    std::vector<support::Datagram> datagrams;
    while (datagrams.size() < length) datagrams.emplace_back(random() % 30, tick += random() % 2);
    std::vector<innet::Packet> packets;
    packets.reserve(length);
    for (auto& datagram : datagrams) {
      if (random() % 10 == 0) datagram.bytes[0] = 0;  // It is then not IP.
      packets.push_back(datagram.packet());
    }
    std::vector<innet::FlowState> states(length);
    together.track(packets, states);
    for (std::size_t p = 0; p < length; ++p) {
      const auto expected = singly.track(packets[p]);
      REQUIRE(states[p].slot() == expected.slot());
      for (const auto name : innet::FlowField::names()) {
        const innet::FlowField field(name);
        REQUIRE(states[p].read(field) == expected.read(field));
      }
    }
  }
  CHECK(together.counts().without_flow_slot > 0);
  CHECK(together.counts().new_flows == singly.counts().new_flows);
}

TEST_CASE("a million new flows take no memory, no live flow's slot, and no other flow's values") {
  constexpr std::uint32_t live = 100;
  const innet::FlowField packets("flow.packets");
  innet::FlowTable table({.flow_slots = 4'096, .host_slots = 4'096});
  for (std::uint32_t flow = 1; flow <= live; ++flow) table.track(support::Datagram(flow).packet());
  const auto before = support::allocations();
  std::uint32_t most = 0;
  for (std::uint32_t flow = live + 1; flow <= live + 1'000'000; ++flow)
    most = std::max(most, table.track(support::Datagram(flow).packet()).read(packets));
  CHECK(support::allocations() == before);
  CHECK(most == 1);
  CHECK(table.counts().without_flow_slot == live + 1'000'000 - 4'096);
  for (std::uint32_t flow = 1; flow <= live; ++flow)
    CHECK(table.track(support::Datagram(flow).packet()).read(packets) == 2);
  table.clear();
  CHECK(table.track(support::Datagram(1).packet()).is_new());
}

TEST_CASE("with as many flows live as are said to fit, 99 in 100 new ones find a slot") {
  for (const std::size_t ways : {1U, 2U, 4U}) {
    // A flow begins at each tick, sends four packets at the idle time's pace, and ends.
    const innet::StateSize size{{.flow_slots = 1U << 15U, .ways = ways}, 64, 0};
    const auto pace = size.flows_that_fit() / 4;
    auto options = size.options;
    options.idle_seconds = (static_cast<double>(pace) + 0.5) * 0x1p20 / 1e9;
    innet::FlowTable table(options);
    std::mt19937 random(1);
    std::vector<std::uint32_t> sources(100'000);
    std::size_t refused = 0;
    for (std::size_t tick = 0; tick < sources.size(); ++tick) {
      sources[tick] = static_cast<std::uint32_t>(random());
      if (!table.track(support::Datagram(sources[tick], tick).packet()).slot()) ++refused;
      for (auto age = pace; age <= std::min(3 * pace, tick); age += pace)
        table.track(support::Datagram(sources[tick - age], tick).packet());
    }
    INFO(ways << " ways refused " << refused);
    CHECK((refused > 800 && refused < 1'200));
  }
}

TEST_CASE("a plan has each field at the least width, with those that it is made from") {
  const auto plan = [](const char* field, const char* type) {
    return innet::StatePlan({{{"x", innet::FeatureType(type), field}}});
  };
  CHECK(plan("ip.len", "u16").is_empty());
  CHECK(plan("flow.gap", "u16").flow_bits() == 64);  // It comes from the slot's own time.
  CHECK(plan("flow.bytes", "u20").flow_bits() == 64 + 20);
  CHECK(plan("flow.packets", "u32").flow_bits() == 64 + 16);
  CHECK(plan("flow.len.3", "u11").flow_bits() == 64 + 11 + 3);  // The count must pass 3.
  CHECK(plan("flow.len.3", "u11").host_bits() == 0);
  CHECK(plan("flow.hosts.tcp.syn", "i8").host_bits() == 64 + 7);
}
