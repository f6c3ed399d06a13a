#pragma once

#include <optional>
#include <random>
#include <vector>

#include <innet/firewall/detail/chains.hpp>

/// Chains on so few values that a test can try every packet.
namespace small_world {

using namespace innet;
using namespace innet::detail::firewall;
using Field = FirewallField;

/// Conditions name the values 0 to 2, or all from one of those on. So 3 stands for the rest.
inline constexpr std::array varied{Field::state, Field::ttl, Field::out_interface, Field::source};
inline constexpr unsigned values = 4;

inline std::vector<PacketBox> all_packets() {
  std::vector<PacketBox> all;
  for (const unsigned version : {4U, 6U}) {
    for (unsigned n = 0; n < values * values * values * values; ++n) {
      PacketBox box(version);
      for (const Field field : firewall_fields) box.set(field, just(box[field].low));
      unsigned rest = n;
      for (const Field field : varied)
        box.set(field, just(std::exchange(rest, rest / values) % values));
      all.push_back(box);
    }
  }
  return all;
}

struct Chains {
  std::vector<Chain> chains;
  std::vector<BaseChain> bases;

  explicit Chains(std::mt19937& random) : chains(1 + random() % 4) {
    std::int32_t position = 0;
    for (std::size_t c = 0; c < chains.size(); ++c) {
      for (auto rules = random() % 6; rules > 0; --rules, ++position) {
        const auto later = chains.size() - c - 1;
        auto kind = static_cast<ChainRule::Kind>(random() % 5);
        if (later == 0 && kind >= ChainRule::Kind::jump) kind = ChainRule::Kind::back;
        chains[c].rules.push_back({packets(random), kind, position,
                                   static_cast<std::size_t>(position) + 1,
                                   later == 0 ? 0 : c + 1 + random() % later});
      }
    }
    for (auto count = 1 + random() % 2; count > 0; --count) {
      bases.push_back({random() % chains.size(), static_cast<Access>(random() % 2), 100 + count});
      if (random() % 4 == 0) bases.back().scope = {PacketBox(4)};
    }
  }

  static Packets packets(std::mt19937& random) {
    Packets all = random() % 3 == 0 ? Packets{PacketBox(4)} : every_packet();
    for (const Field field : varied) {
      if (random() % 2 == 0) continue;
      const Uint128 low = random() % 3;
      const Ranges own{{low, std::min<Uint128>(2, low + random() % 2)}};
      all = where(all, field, random() % 3 == 0 ? complement(own, 128) : own);
    }
    return all;
  }

  static bool holds(const Packets& packets, const PacketBox& packet) {
    return std::any_of(packets.begin(), packets.end(),
                       [&](auto& box) { return box.contains(packet); });
  }

  /// The rule that decides, by walking the chains as the kernel does. Null if the chain returns.
  const ChainRule* walk(std::size_t chain, const PacketBox& packet) const {
    using enum ChainRule::Kind;
    for (const ChainRule& rule : chains[chain].rules) {
      if (!holds(rule.packets, packet)) continue;
      if (rule.kind == allow || rule.kind == deny) return &rule;
      if (rule.kind == back) return nullptr;
      const ChainRule* const found = walk(rule.chain, packet);
      if (found != nullptr || rule.kind == go_to) return found;
    }
    return nullptr;
  }

  std::pair<Access, std::size_t> action_and_line(const PacketBox& packet) const {
    std::pair<Access, std::size_t> last{Access::allow, 0};
    for (const BaseChain& base : bases) {
      if (last.first == Access::deny || !holds(base.scope, packet)) continue;
      const ChainRule* const rule = walk(base.chain, packet);
      last = {base.policy, base.line};
      if (rule)
        last = {rule->kind == ChainRule::Kind::allow ? Access::allow : Access::deny, rule->line};
    }
    return last;
  }

  Firewall flat() const { return flatten(chains, bases); }
};

inline const FirewallEntry& first_entry(const Firewall& firewall, const PacketBox& packet) {
  for (const FirewallEntry& entry : firewall.entries) {
    if (entry.box.contains(packet)) return entry;
  }
  throw std::logic_error("a packet is in no entry");
}

}  // namespace small_world
