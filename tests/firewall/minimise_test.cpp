#include <innet/firewall/assume.hpp>
#include <innet/firewall/minimise.hpp>

#include "firewall/random_firewalls.hpp"
#include "support/catch.hpp"

namespace small_world {
namespace {

Firewall with_policy(std::vector<FirewallEntry> entries, Access policy) {
  for (const PacketBox& box : every_packet()) entries.push_back({box, policy});
  return {entries};
}

PacketBox from_sources(unsigned low, unsigned high) {
  return where({PacketBox(4)}, Field::source, {{low, high}}).at(0);
}

std::vector<std::pair<Access, std::int32_t>> outcomes_of(const Firewall& firewall, bool has_rules) {
  static const auto packets = all_packets();
  std::vector<std::pair<Access, std::int32_t>> outcomes;
  for (const PacketBox& packet : packets) {
    const FirewallEntry& entry = first_entry(firewall, packet);
    outcomes.emplace_back(entry.access, has_rules ? entry.rule : 0);
  }
  return outcomes;
}

TEST_CASE("Minimising keeps every packet's action, and leaves no entry that could go") {
  std::mt19937 random(3);
  std::size_t before = 0;
  std::size_t after = 0;
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    const Firewall all = Chains(random).flat();
    const Firewall fewest = minimise(all);
    const auto actions = outcomes_of(all, false);
    REQUIRE(outcomes_of(fewest, false) == actions);
    REQUIRE(outcomes_of(minimise(all, true), true) == outcomes_of(all, true));
    REQUIRE(outcomes_of(without_shadowed(all), true) == outcomes_of(all, true));
    for (std::size_t e = 0; round < 15 && e < fewest.entries.size(); ++e) {
      if (fewest.entries[e].box.tested().empty()) continue;
      Firewall less = fewest;
      less.entries.erase(less.entries.begin() + static_cast<std::ptrdiff_t>(e));
      REQUIRE(outcomes_of(less, false) != actions);
    }
    before += all.entries.size();
    after += fewest.entries.size();
  }
  CHECK(after < before);
}

TEST_CASE("Ranges merge only where the entries between them allow") {
  std::mt19937 random(4);
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    std::vector<FirewallEntry> entries;
    for (int e = 0; e < 14; ++e) {
      const auto low = static_cast<unsigned>(random() % 8);
      const auto ttl = random() % 3;
      entries.push_back({from_sources(low, low + static_cast<unsigned>(random() % 3)),
                         static_cast<Access>(random() % 2)});
      entries.back().box.set(Field::ttl, {ttl, ttl + random() % 2});
    }
    const Firewall all = with_policy(entries, static_cast<Access>(round % 2));
    const Firewall fewest = minimise(all);
    std::size_t wrong = 0;
    for (unsigned n = 0; n < 11 * 5; ++n) {
      PacketBox packet = from_sources(n / 5, n / 5);
      packet.set(Field::ttl, just(n % 5));
      wrong += first_entry(all, packet).access == first_entry(fewest, packet).access ? 0U : 1U;
    }
    REQUIRE(wrong == 0);
  }
  const auto halves =
      with_policy({{from_sources(0, 127), Access::deny}, {from_sources(128, 255), Access::deny}},
                  Access::allow);
  CHECK(minimise(halves).entries.size() == 3);
  CHECK(minimise(halves).entries[0].box == from_sources(0, 255));
}

}  // namespace
}  // namespace small_world
