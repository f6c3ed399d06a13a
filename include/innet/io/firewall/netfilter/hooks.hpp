#pragma once

#include <algorithm>
#include <vector>

#include <innet/firewall/detail/unknown.hpp>
#include <innet/io/firewall/netfilter/choice.hpp>

/// One firewall from the chains on a hook, with what the kernel has done to a packet by then.
namespace innet::detail::firewall::netfilter {

/// The priorities at which the kernel joins fragments, and translates addresses.
inline constexpr int joining_priority = -400;
inline constexpr int destination_nat_priority = -100;
inline constexpr int source_nat_priority = 100;

class HookReader {
 public:
  HookReader(Ruleset all, const FirewallOptions& options)
      : all_(std::move(all)),
        options_(options),
        chosen_(options.chain ? named_chains(all_, *options.chain) : default_chains(all_)) {
    settle_doubts(all_);
    std::stable_sort(chosen_.begin(), chosen_.end(), [&](std::size_t a, std::size_t b) {
      return all_.facts[a].priority < all_.facts[b].priority;
    });
    if (chosen_.empty()) return;
    hook_ = all_.facts[chosen_.back()].hook;
    priority_ = all_.facts[chosen_.back()].priority;
  }

  /// The place of a rule that is reached and tests the destination's type, if there is one. Throws
  /// Error unless the hook is input, where that type is all but known.
  std::optional<std::string> type_test() const {
    for (const auto c : reached_from(all_, chosen_)) {
      const std::string& place = all_.facts[c].type_test;
      if (place.empty()) continue;
      if (hook_ != Hook::input) fail(place, ": innet reproduces -m addrtype only under INPUT");
      return place;
    }
    return std::nullopt;
  }

  Firewall run() && {
    Firewall firewall = flatten(all_.chains, base_chains());
    check_writers(firewall.tested());
    if (hook_ == Hook::forward) restore_ttl(firewall.entries);
    if (hook_ && hook_ <= Hook::input)
      firewall.entries = given(firewall.entries, FirewallField::out_interface, 0);
    if (hook_ == Hook::output) {
      firewall.entries = given(firewall.entries, FirewallField::in_interface, 0);
      firewall.interfaces.clear();
    }
    firewall.traffic = traffic();
    firewall.reassembles = all_.tracks && comes_after(joining_priority);
    firewall.rewritten = rewritten();
    firewall.reassembles_ipv4 = hook_ == Hook::input;
    note_others();
    firewall.lines = std::move(all_.lines);
    firewall.notes = std::move(all_.notes);
    return firewall;
  }

 private:
  ChainTraffic traffic() const {
    if (hook_ == Hook::input) return ChainTraffic::local;
    if (hook_ == Hook::forward) return ChainTraffic::forwarded;
    return hook_ >= Hook::output ? ChainTraffic::leaving : ChainTraffic::arriving;
  }

  /// Whether the chosen chains may run after that priority of prerouting.
  bool comes_after(int priority) const {
    return hook_ != Hook::ingress && (hook_ != Hook::prerouting || priority_ >= priority);
  }

  std::vector<BaseChain> base_chains() {
    auto deciding = chosen_;
    std::erase_if(deciding, [&](std::size_t c) {
      return all_.chains[c].rules.empty() && !all_.chains[c].refusal &&
             all_.facts[c].policy != Access::deny;
    });
    if (deciding.empty()) deciding = chosen_;
    const bool tells_devices_apart =
        options_.interface || std::any_of(deciding.begin(), deciding.end(), [&](std::size_t c) {
          return all_.facts[c].devices != all_.facts[deciding[0]].devices;
        });
    std::vector<BaseChain> bases(deciding.size());
    std::set<unsigned> later_versions;
    for (auto b = bases.size(); b-- > 0;) {
      const ChainFacts& facts = all_.facts[deciding[b]];
      const bool is_last = later_versions.insert(facts.version).second;
      const auto unstated = is_last ? options_.otherwise.value_or(Access::allow) : Access::allow;
      bases[b] = {deciding[b], facts.policy.value_or(unstated), facts.policy_line,
                  packets_of(facts.version)};
      if (tells_devices_apart && !facts.devices.empty()) keep_to_devices(bases[b]);
    }
    check_devices(deciding);
    return bases;
  }

  void keep_to_devices(BaseChain& base) {
    const bool is_ingress = hook_ == Hook::ingress;
    Ranges names;
    for (const std::string& device : all_.facts[base.chain].devices) {
      names.push_back(interface_range(device));
      if (is_ingress) all_.chains[base.chain].interfaces.push_back(device);
    }
    using enum FirewallField;
    base.scope = where(base.scope, is_ingress ? in_interface : out_interface, names);
  }

  /// nft 1.0.6 leaves a chain's devices out of its JSON.
  void check_devices(const ChainNumbers& deciding) const {
    if ((hook_ != Hook::ingress && hook_ != Hook::egress) || deciding.size() < 2) return;
    for (const auto c : deciding) {
      if (!all_.facts[c].devices.empty()) continue;
      fail("the file does not say which device each of ", names_of(all_, deciding, true),
           " is for; choose one with --chain");
    }
  }

  void check_writers(FieldSet tested) const {
    for (const auto c : reached_from(all_, chosen_)) {
      if ((all_.facts[c].writes & tested).empty()) continue;
      fail(all_.facts[c].writer, ": this changes a field that rules on the same hook test, ",
           "which innet cannot reproduce");
    }
  }

  /// A router takes one off before its forward hook, and our field is as on the wire.
  static void restore_ttl(Entries& entries) {
    constexpr auto ttl = FirewallField::ttl;
    std::erase_if(entries, [](const FirewallEntry& entry) { return entry.box[ttl].low == 255; });
    for (FirewallEntry& entry : entries) {
      const auto [low, high] = entry.box[ttl];
      entry.box.set(ttl, {low == 0 ? 0 : low + 1, std::min<Uint128>(high + 1, 255)});
    }
  }

  FieldSet rewritten() const {
    using enum FirewallField;
    FieldSet fields;
    const auto earlier = chains_with(all_, [&](const Chain&, const ChainFacts& facts) {
      return !hook_ || (facts.hook && facts.hook <= hook_);
    });
    for (const auto c : reached_from(all_, earlier)) fields = fields | all_.facts[c].writes;
    if (!all_.translates) return fields;
    if (comes_after(destination_nat_priority))
      fields = fields | FieldSet{destination, destination_port, second_word};
    if (hook_ == Hook::input && priority_ >= source_nat_priority)
      fields = fields | FieldSet{source, source_port, first_word};
    return fields;
  }

  /// Whether some packets meet both hooks.
  static bool share_a_path(Hook a, Hook b) {
    if (a > b) std::swap(a, b);
    return a == b || (b != Hook::output && a != Hook::input);
  }

  bool may_drop(std::size_t base) const {
    const auto denies = [](const ChainRule& rule) { return rule.kind == ChainRule::Kind::deny; };
    const auto reached = reached_from(all_, {base});
    return all_.facts[base].policy == Access::deny ||
           std::any_of(reached.begin(), reached.end(), [&](std::size_t c) {
             const Chain& chain = all_.chains[c];
             return (chain.refusal && !all_.facts[base].is_nat) ||
                    std::any_of(chain.rules.begin(), chain.rules.end(), denies);
           });
  }

  void note_others() {
    if (chosen_.empty()) all_.notes.emplace_back("no chain filters, so every packet is allowed");
    if (!hook_) return;
    auto others = chains_with(all_, [&](const Chain&, const ChainFacts& facts) {
      return facts.hook && share_a_path(*facts.hook, *hook_);
    });
    const std::set<std::size_t> own(chosen_.begin(), chosen_.end());
    std::erase_if(others, [&](std::size_t c) { return own.contains(c) || !may_drop(c); });
    if (others.empty()) return;
    all_.notes.push_back(
        concat("packets that this allows may still be dropped by ", names_of(all_, others, true)));
  }

  Ruleset all_;
  const FirewallOptions& options_;
  ChainNumbers chosen_;
  std::optional<Hook> hook_;
  int priority_ = 0;  ///< Of the last chosen chain.
};

}  // namespace innet::detail::firewall::netfilter
