#include <set>

#include <innet/firewall/assume.hpp>
#include <innet/firewall/describe.hpp>
#include <innet/firewall/lists.hpp>
#include <innet/firewall/matcher.hpp>

#include "firewall/random_firewalls.hpp"
#include "support/catch.hpp"

namespace small_world {
namespace {

/// Entries for the packets, and then a policy.
Firewall listed(const std::vector<std::pair<Packets, Access>>& rules, Access policy) {
  Chain chain;
  for (const auto& [packets, access] : rules) {
    const auto kind = access == Access::allow ? ChainRule::Kind::allow : ChainRule::Kind::deny;
    const auto position = chain.rules.size();
    chain.rules.push_back({packets, kind, static_cast<std::int32_t>(position), position + 1});
  }
  Firewall firewall = flatten({chain}, {{0, policy, 0}});
  firewall.lines.resize(rules.size());
  return firewall;
}

Packets tcp_to(unsigned low, unsigned high) {
  return with_ports(where({PacketBox(4)}, Field::protocol, {tcp}), Side::destination,
                    {{low, high}});
}

TEST_CASE("Flat entries, and the matcher, decide as a walk through the chains does") {
  const auto packets = all_packets();
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const Chains chains(random);
    const FirewallMatcher matcher(chains.flat());
    const auto entries = matcher.decide(packets);
    std::size_t wrong = 0;
    for (std::size_t p = 0; p < packets.size(); ++p) {
      const FirewallEntry& entry = first_entry(matcher.firewall(), packets[p]);
      const bool agrees = std::pair(entry.access, entry.line) == chains.action_and_line(packets[p]);
      wrong += agrees && entries[p] == &entry ? 0U : 1U;
    }
    REQUIRE(wrong == 0);
  }
}

TEST_CASE("A diff has just the pairs of rules that some packet changes between") {
  using Pair = std::tuple<std::size_t, Access, std::size_t>;
  const auto packets = all_packets();
  std::mt19937 random(2);
  int alike = 0;
  for (int round = 0; round < 150; ++round) {
    Chains chains(random);
    const Firewall before = chains.flat();
    auto& rules = chains.chains[random() % chains.chains.size()].rules;
    if (round % 3 == 0) std::shuffle(rules.begin(), rules.end(), random);
    if (round % 3 == 1 && !rules.empty()) rules.back().packets = Chains::packets(random);
    const Firewall after = round % 3 == 2 ? Chains(random).flat() : chains.flat();

    std::set<Pair> expected;
    for (const PacketBox& packet : packets) {
      const auto& [a, b] = std::tie(first_entry(before, packet), first_entry(after, packet));
      if (a.access != b.access) expected.insert({a.line, a.access, b.line});
    }
    const FirewallDiff found = diff(before, after, {.most_for_a_rule = SIZE_MAX});
    std::set<Pair> pairs;
    for (const auto& [box, a, b] : found.changes) {
      pairs.insert({a.line, a.access, b.line});
      REQUIRE(first_entry(before, box).line == a.line);
      REQUIRE(first_entry(after, box).line == b.line);
    }
    REQUIRE(pairs == expected);
    REQUIRE(found.changes.size() == pairs.size());
    REQUIRE(found.is_complete);
    alike += expected.empty() ? 1 : 0;
  }
  CHECK((alike > 20 && alike < 130));
}

TEST_CASE("An early filter denies just what is denied in every state and to every interface") {
  const auto packets = all_packets();
  std::mt19937 random(3);
  for (int round = 0; round < 60; ++round) {
    const Firewall firewall = Chains(random).flat();
    const EarlyFilter filter = early_filter(firewall);
    REQUIRE((filter.firewall.tested() & FieldSet{Field::state, Field::out_interface}).empty());
    std::size_t wrong = 0;
    for (PacketBox packet : packets) {
      if (packet[Field::state].low != 0 || packet[Field::out_interface].low != 0) continue;
      const Access early = first_entry(filter.firewall, packet).access;
      Access expected = Access::deny;
      for (unsigned n = 0; n < values * values; ++n) {
        packet.set(Field::state, just(n % values));
        packet.set(Field::out_interface, just(n / values));
        if (first_entry(firewall, packet).access == Access::allow) expected = Access::allow;
      }
      wrong += early == expected ? 0U : 1U;
    }
    REQUIRE(wrong == 0);
  }
}

TEST_CASE(
    "Where the kernel joins fragments, a later one is dropped only if any datagram would be") {
  const auto blocked = where({PacketBox(4)}, Field::source, {just(9)});
  Firewall firewall =
      listed({{blocked, Access::deny}, {tcp_to(22, 22), Access::allow}}, Access::deny);
  PacketBox later = all_packets()[0];
  later.set(Field::fragment, just(Fragment::later));
  later.set(Field::protocol, tcp);
  const auto action = [&] { return first_entry(early_filter(firewall).firewall, later).access; };
  CHECK(action() == Access::deny);
  CHECK(early_filter(firewall).is_exact);
  firewall.reassembles = true;
  CHECK(action() == Access::allow);
  CHECK_FALSE(early_filter(firewall).is_exact);
  later.set(Field::protocol, udp);
  CHECK(action() == Access::deny);
  later.set(Field::protocol, tcp);
  later.set(Field::source, just(9));
  CHECK(action() == Access::deny);
}

TEST_CASE("A diff finds no change in packets that cannot be, and says when it leaves some out") {
  const auto not_later = where(tcp_to(22, 22), Field::fragment, {{0, 1}});
  CHECK(diff(listed({{tcp_to(22, 22), Access::allow}}, Access::deny),
             listed({{not_later, Access::allow}}, Access::deny))
            .changes.empty());

  std::vector<std::pair<Packets, Access>> rules;
  for (unsigned port = 0; port < 30; port += 2)
    rules.emplace_back(tcp_to(port, port), Access::allow);
  const Firewall before = listed(rules, Access::deny);
  rules.emplace(rules.begin(), tcp_to(0, 99), Access::deny);
  const FirewallDiff found = diff(before, listed(rules, Access::deny));
  CHECK(found.changes.size() == 10);
  CHECK_FALSE(found.is_complete);
  CHECK(describe(found.changes.at(1)) ==
        "allow by rule 1 on line 2, now deny by rule 0 on line 1: ipv4 proto=tcp dport=2");
}

TEST_CASE("A list has the packets that its rules give its action, and the allow list goes first") {
  const Firewall allow =
      listed({{tcp_to(5, 5), Access::deny}, {tcp_to(4, 6), Access::allow}}, Access::allow);
  const Firewall block =
      listed({{tcp_to(8, 8), Access::allow}, {tcp_to(5, 9), Access::deny}}, Access::deny);
  const Firewall lists = join_lists(allow, block);
  std::vector<std::int32_t> rules;
  for (unsigned port = 3; port <= 10; ++port)
    rules.push_back(first_entry(lists, tcp_to(port, port)[0]).rule);
  CHECK(rules == std::vector<std::int32_t>{-1, 1, 3, 1, 3, -1, 3, -1});

  const Firewall stateful =
      listed({{where(every_packet(), Field::state, {just(1)}), Access::allow}}, Access::deny);
  CHECK_THROWS_WITH(
      join_lists(stateful, {}),
      "line 1 of the allow list depends on the connection's state, which a list cannot know");
  CHECK_THROWS_WITH(join_lists({}, stateful), "no rule of the block list has the action deny");
}

TEST_CASE("A mask with holes gives its values, and a loop of jumps is refused") {
  CHECK(masked(0b1001'0000, 0b1101'1100, 8) ==
        Ranges{{0b1001'0000, 0b1001'0011}, {0b1011'0000, 0b1011'0011}});
  CHECK(masked(0, 0, 128) == Ranges{{0, ~Uint128{0}}});
  CHECK_THROWS_AS(masked(1, 1, 32), Error);
  const Chain loop{"again", {{every_packet(), ChainRule::Kind::jump, 0, 7, 0}}};
  CHECK_THROWS_WITH(flatten({loop}, {{0, Access::allow, 0}}),
                    "line 7: the jump to \"again\" makes a loop");
}

}  // namespace
}  // namespace small_world
