#include <limits>
#include <numeric>
#include <random>

#include "requests.hpp"
#include "support/allocations.hpp"
#include "support/catch.hpp"

namespace sinc_switch_test {

using namespace innet::sinc;
using namespace sinc_support;
using Op = Operation;
using Words = std::vector<std::uint32_t>;

const Group trio{.id = 7, .sources = 3, .keys = 16, .window = 4, .bytes = 64};

template <class T>
std::vector<T> reduced(Op operation, const std::vector<std::vector<T>>& vectors,
                       const Operations& operations = Operations()) {
  const Group group{.sources = static_cast<std::uint16_t>(vectors.size()), .window = 1};
  Switch node = joined_switch(group, 0, operations);
  Outcome last;
  for (std::uint16_t s = 0; s < group.sources; ++s) {
    REQUIRE(last.packets.empty());
    last = offer(node, request(group, s, 0, operation, vectors[s]));
  }
  REQUIRE(last.packets.size() == vectors.size());
  REQUIRE(values_of<T>(last.packets.front()) == values_of<T>(last.packets.back()));
  return values_of<T>(last.packets.front());
}

/// What keys that held `old` hold afterwards.
template <class T>
std::vector<T> updated(Op operation, const std::vector<T>& old, const std::vector<T>& operands,
                       const Operations& operations = Operations()) {
  Switch node = joined_switch(trio, 0, operations);
  offer(node, request(trio, 0, 0, Op::write, old, 5));
  const auto answer = offer(node, request(trio, 1, 0, operation, operands, 5));
  REQUIRE(values_of<T>(answer.packets.at(0)) == old);
  return values_of<T>(offer(node, request(trio, 2, 0, Op::read, old, 5)).packets.at(0));
}

template <class T>
void check_operations() {
  using V = std::vector<T>;
  constexpr T top = std::numeric_limits<T>::max();
  constexpr T bottom = std::numeric_limits<T>::min();
  constexpr T ones = static_cast<T>(-1);
  constexpr bool is_signed = std::is_signed_v<T>;
  const std::vector<V> in{{12, 0, top, ones}, {10, 0, 1, 2}, {9, 4, 0, 1}};
  CHECK(reduced(Op::max, in) == V{12, 4, top, is_signed ? 2 : ones});
  CHECK(reduced(Op::min, in) == V{9, 0, 0, is_signed ? ones : 1});
  CHECK(reduced(Op::sum, in) == V{31, 4, bottom, 2});
  CHECK(reduced(Op::product, in) == V{1080, 0, 0, ones - 1});
  CHECK(reduced<T>(Op::product, {{top}, {top}}) == V{1});
  CHECK(reduced(Op::logical_and, in) == V{1, 0, 0, 1});
  CHECK(reduced(Op::logical_or, in) == V{1, 1, 1, 1});
  CHECK(reduced(Op::logical_xor, in) == V{1, 1, 0, 1});
  CHECK(reduced<T>(Op::logical_or, {{0, 7}}) == V{0, 1});
  CHECK(reduced(Op::bitwise_and, in) == V{8, 0, 0, 0});
  CHECK(reduced(Op::bitwise_or, in) == V{15, 4, top, ones});
  CHECK(reduced(Op::bitwise_xor, in) == V{15, 4, top - 1, ones - 3});

  const V old{12, top, bottom};
  CHECK(updated<T>(Op::write, old, {10, 1, 1}) == V{10, 1, 1});
  CHECK(updated<T>(Op::read, old, {10, 1, 1}) == old);
  CHECK(updated<T>(Op::erase, old, {10, 1, 1}) == V{0, 0, 0});
  CHECK(updated<T>(Op::compare_swap, old, {11, top, bottom, 10, 1, 2}) == V{12, 1, 2});
  CHECK(updated<T>(Op::compare_add, old, {12, top, 5, 10, 1, 1}) == V{22, bottom, bottom});
  CHECK(updated<T>(Op::compare_subtract, old, {12, 5, bottom, 10, 1, 1}) == V{2, top, top});
  CHECK(updated<T>(Op::fetch_add, old, {10, 1, 1}) == V{22, bottom, bottom + 1});
  CHECK(updated<T>(Op::fetch_subtract, old, {10, 1, 1}) == V{2, top - 1, top});
  CHECK(updated<T>(Op::fetch_or, old, {10, 1, 1}) == V{14, top, bottom + 1});
  CHECK(updated<T>(Op::fetch_and, old, {10, 1, 1}) == V{8, 1, 0});
  CHECK(updated<T>(Op::fetch_nand, old, {10, 1, 1}) == V{ones - 8, ones - 1, ones});
  CHECK(updated<T>(Op::fetch_xor, old, {10, 1, 1}) == V{6, top - 1, bottom + 1});

  std::mt19937_64 random(2);
  for (const auto kernel : innet::supported_kernels()) {
    for (std::size_t count = 1; count <= 1024 / sizeof(T); count += 5) {
      std::vector<V> two(2, V(count));
      V sums(count);
      for (std::size_t i = 0; i < count; ++i) {
        const auto a = random();
        const auto b = random();
        two[0][i] = static_cast<T>(a);
        two[1][i] = static_cast<T>(b);
        sums[i] = static_cast<T>(a + b);
      }
      REQUIRE(reduced(Op::sum, two, Operations(kernel)) == sums);
    }
  }
}

TEST_CASE("SINC's 22 operations give the right values in each type") {
  check_operations<std::uint32_t>();
  check_operations<std::int32_t>();
  check_operations<std::uint64_t>();
  check_operations<std::int64_t>();
}

TEST_CASE("A 32-bit update leaves a key's high half") {
  Switch node = joined_switch(trio);
  offer(node, request<std::uint64_t>(trio, 0, 0, Op::write, {0x5'ffff'ffff}));
  offer(node, request<std::int32_t>(trio, 0, 1, Op::fetch_add, {-1}));
  const auto read = offer(node, request<std::uint64_t>(trio, 0, 2, Op::read, {0}));
  CHECK(values_of<std::uint64_t>(read.packets.at(0))[0] == 0x5'ffff'fffe);
}

TEST_CASE("A user's operations run beside the standard ones") {
  constexpr Op gcd{0x8001};
  constexpr Op fetch_max{0x8000};
  constexpr auto larger = [](auto old, auto operand) { return std::max(old, operand); };
  Operations operations;
  operations.add_reduction(gcd, [](auto a, auto b) { return std::gcd(a, b); });
  operations.add_update(fetch_max, larger);
  CHECK(reduced<std::uint32_t>(gcd, {{36}, {24}, {30}}, operations) == Words{6});
  CHECK(updated<int>(fetch_max, {-5, 5}, {3, -3}, operations) == std::vector{3, 5});
  CHECK_THROWS_WITH(operations.add_update(gcd, larger), says("32769 is already defined"));
  CHECK_THROWS_WITH(operations.add_update(Op::sum, larger), says("is 3, not 32768 to 65535"));
}

TEST_CASE("A duplicate gets the first answer within the window, and is dropped after it") {
  for (const std::uint32_t first : {0U, 0xffff'fffdU, 0x7fff'fffeU}) {
    Switch node = joined_switch(trio, first);
    const auto add = [&](std::uint32_t n, std::uint32_t key = 0) {
      return offer(node, request(trio, 1, first + n, Op::fetch_add, Words{1}, key));
    };
    CHECK(add(4).drop == Drop::window);
    std::vector<Outcome> answers;
    for (std::uint32_t n = 0; n < 20; ++n) {
      answers.push_back(add(n));
      CHECK(values_of<std::uint32_t>(answers[n].packets.at(0)) == Words{n});
      for (std::uint32_t old = 0; old <= n; ++old) {
        CHECK(add(old) == (n - old < 4 ? answers[old] : Outcome{Drop::window, {}, {}}));
      }
    }
    CHECK(add(19, 1).drop == Drop::conflict);
    CHECK(add(19 + 0x8000'0000).drop == Drop::window);
    CHECK(node.counters().duplicates == 1 + 2 + 3 + 17 * 4);
  }
}

TEST_CASE("A join shuts out the last client, and a late join does nothing") {
  Switch node({trio});
  const auto join = [&](std::uint32_t owner, std::uint32_t sequence) {
    const auto answer = offer(node, request(trio, 0, sequence, Op::join, Words{owner, 0, 0, 0}));
    return values_of<std::uint32_t>(answer.packets.at(0));
  };
  const auto add = [&](std::uint32_t sequence) {
    return offer(node, request(trio, 0, sequence, Op::fetch_add, Words{1})).drop;
  };
  CHECK(add(0) == Drop::window);
  CHECK(join(0, 50) == Words{0, 0, 0, 0x4'0040});
  CHECK(join(11, 100) == Words{11, 108, 108, 0x4'0040});
  CHECK(add(108) == Drop::none);
  CHECK(join(22, 108) == Words{11, 108, 109, 0x4'0040});
  CHECK(join(22, 109) == Words{22, 117, 117, 0x4'0040});
  for (std::uint32_t old = 108; old <= 112; ++old) CHECK(add(old) == Drop::window);
  CHECK(join(11, 100) == Words{22, 117, 117, 0x4'0040});
  CHECK(join(22, 109) == Words{22, 117, 117, 0x4'0040});
  CHECK(add(117) == Drop::none);
}

TEST_CASE("A round's result outlasts the next window, for a source that lost it") {
  Switch node = joined_switch(trio);
  const auto give = [&](std::uint16_t source, std::uint32_t round) {
    return offer(node, request(trio, source, round, Op::sum, Words{round + source}),
                 {.port = source, .network = 9});
  };
  give(2, 0);
  CHECK(give(2, 0) == Outcome());
  give(0, 0);
  const Outcome ended = give(1, 0);
  REQUIRE(ended.peers == std::vector<Peer>{{{}, 1, 9}, {{}, 0, 9}, {{}, 2, 9}});
  give(0, 4);
  give(1, 4);
  CHECK(give(2, 0).packets == std::vector<Packet>{ended.packets[2]});
  CHECK(values_of<std::uint32_t>(ended.packets[2]) == Words{3});
  CHECK(values_of<std::uint32_t>(give(2, 4).packets.at(0)) == Words{15});
  CHECK(give(2, 0).drop == Drop::window);
}

TEST_CASE("With L clear, one result goes on down the path") {
  Switch node = joined_switch(trio);
  const auto give = [&](std::uint16_t source) {
    return offer(node, in_nsh(message({false, 7, 3, source, 0, Op::sum}, Words{5})));
  };
  CHECK(give(0).drop == Drop::unknown_path);
  node.route(1, 254, {.port = 99});
  for (const int source : {1, 2}) CHECK(give(static_cast<std::uint16_t>(source)) == Outcome());
  const Outcome ended = give(0);
  REQUIRE(ended.peers == std::vector<Peer>{{.port = 99}});
  CHECK(values_of<std::uint32_t>(ended.packets[0]) == Words{15});
  CHECK(read_nsh(ended.packets[0])->index == 254);
  CHECK(read_nsh(ended.packets[0])->ttl == 62);
}

TEST_CASE("The forwarder changes the TTL and nothing else") {
  Switch forwarder;
  forwarder.route(5, 9, {.port = 1});
  CHECK_THROWS_WITH(forwarder.route(5, 9, {}), says("index 9 of path 5 already has a hop"));
  CHECK_THROWS_WITH(forwarder.route(5, 0, {}), says("an index is 0, not 1 to 255"));
  for (const auto type : {MdType::fixed, MdType::variable, MdType::sinc}) {
    for (unsigned ttl = 0; ttl < 64; ++ttl) {
      const auto with_ttl = [&](unsigned value) {
        return in_nsh(Packet(20, 0xa5), {5, 9, static_cast<std::uint8_t>(value), type,
                                         NextProtocol::mpls, false, 0x15});
      };
      const Outcome sent{Drop::none, {{.port = 1}}, {with_ttl(ttl == 0 ? 63 : ttl - 1)}};
      CHECK(offer(forwarder, with_ttl(ttl)) == (ttl == 1 ? Outcome{Drop::ttl, {}, {}} : sent));
    }
  }
}

TEST_CASE("A bad request is dropped and counted, and changes no state") {
  Switch node = joined_switch(trio);
  offer(node, request(trio, 0, 0, Op::sum, Words{1, 2}));
  Switch twin = node;
  Counters expected = node.counters();
  const auto refused = [&](const Packet& packet, Drop reason) {
    CHECK(offer(node, packet) == Outcome{reason, {}, {}});
    expected.count(reason);
  };

  const std::vector<Packet> good{request(trio, 1, 0, Op::sum, Words{3, 4}),
                                 request(trio, 1, 0, Op::compare_add, Words{0, 0, 5, 6}),
                                 request(trio, 2, 0, Op::join, Words{9, 0, 0, 0})};
  for (const Packet& packet : good) {
    for (auto end = packet.begin(); end != packet.end(); ++end) {
      refused(Packet(packet.begin(), end), Drop::truncated);
    }
    const std::vector<std::tuple<std::size_t, std::uint8_t, Drop>> faults{
        {0, 0x4f, Drop::version},
        {0, 0x2f, Drop::oam},
        {1, 0xc5, Drop::length},
        {2, 0, Drop::md_type},
        {2, 1, Drop::md_type},
        {2, 3, Drop::md_type},
        {2, 15, Drop::md_type},
        {3, 0xff, Drop::next_protocol},
        {6, 2, Drop::unknown_path},
        {7, 0, Drop::unknown_path},
        {11, 8, Drop::unknown_group},
        {13, 2, Drop::sources},
        {13, 4, Drop::sources},
        {15, 3, Drop::sources},
        {20, 0x80, Drop::unknown_operation},
        {21, 0, Drop::unknown_operation},
        {21, 26, Drop::unknown_operation},
        {22, 1, Drop::offset},
        {23, 12, Drop::offset},
        {23, 18, Drop::offset},
        {23, 100, Drop::offset},
        {24, 0x40, Drop::operands},
        {24, 0x80, Drop::offset},
        {25, 0, Drop::operands},
        {25, 5, Drop::truncated}};
    for (const auto& [at, value, reason] : faults) {
      CAPTURE(at, value);
      Packet bad = packet;
      bad[at] = value;
      refused(bad, reason);
    }
  }
  refused(request(trio, 1, 0, Op::write, Words(17, 1)), Drop::operands);
  refused(request(trio, 1, 0, Op::join, Words{9}), Drop::operands);
  refused(request(trio, 1, 0, Op::write, Words{1, 1}, 15), Drop::key);
  refused(request(trio, 1, 0, Op::write, Words{1, 1}, 0xffff'ffff), Drop::key);
  refused(request(trio, 1, 8, Op::sum, Words{1, 1}), Drop::window);
  refused(request(trio, 1, 0, Op::max, Words{1, 1}), Drop::conflict);
  refused(request(trio, 1, 0, Op::sum, Words{1}), Drop::conflict);
  refused(request(trio, 1, 0, Op::sum, Words{1, 1}, 1), Drop::conflict);
  CHECK(node.counters().packets == expected.packets);

  // These read every key and stream, and end the round.
  std::vector<Packet> probes{request(trio, 0, 0, Op::join_rounds, Words(4))};
  for (std::uint16_t s = 0; s < 3; ++s) probes.push_back(request(trio, s, 0, Op::join, Words(4)));
  probes.insert(probes.end(), {request(trio, 0, 0, Op::read, Words(16)), good[0], good[1],
                               request(trio, 2, 0, Op::sum, Words{5, 6})});
  for (const Packet& probe : probes) {
    const Outcome outcome = offer(node, probe);
    CHECK(outcome.drop == Drop::none);
    CHECK(outcome == offer(twin, probe));
  }
  CHECK(node.counters().duplicates == 0);
}

TEST_CASE("A switch allocates nothing for a packet") {
  Switch node = joined_switch(trio);
  std::vector<Packet> packets{request(trio, 0, 0, Op::fetch_add, Words{1}), Packet(3)};
  for (std::uint16_t s = 0; s < 3; ++s) packets.push_back(request(trio, s, 0, Op::sum, Words{1}));
  int sent = 0;
  const auto before = support::allocations();
  for (Packet& packet : packets) node.process(packet, {}, [&](const Peer&, ConstBytes) { ++sent; });
  const auto after = support::allocations();
  CHECK(after == before);
  CHECK(sent == 4);
}

}  // namespace sinc_switch_test
