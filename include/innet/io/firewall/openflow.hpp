#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <innet/firewall/detail/chains.hpp>
#include <innet/io/firewall/openflow_flows.hpp>

/// OpenFlow's tables as a firewall.
namespace innet::detail::firewall {
namespace openflow {

/// A flow, with the packets that it has in one of the two passes: before `ct`, or after it.
struct Reached {
  const Flow* flow;
  Packets packets;
};

/// Throws Error if two flows of one priority share a packet and do different things with it.
inline void check_unambiguous(std::span<const Reached> equals) {
  std::vector<Outcome> outcomes;
  for (const Reached& one : equals) {
    if (std::count(outcomes.begin(), outcomes.end(), one.flow->outcome) == 0)
      outcomes.push_back(one.flow->outcome);
  }
  for (std::size_t o = 1; o < outcomes.size(); ++o) {
    BoxList boxes;
    std::vector<std::size_t> lines;
    for (const Reached& one : equals) {
      if (one.flow->outcome != outcomes[o]) continue;
      for (const PacketBox& box : one.packets) boxes.push_back(&box);
      lines.resize(boxes.size(), one.flow->line);
    }
    const BoxIndex index(std::move(boxes));
    for (const Reached& other : equals) {
      Watch::poll();
      for (std::size_t b = 0; other.flow->outcome != outcomes[o] && b < other.packets.size(); ++b) {
        const auto shared = index.overlapping(other.packets[b]);
        if (shared.empty()) continue;
        const auto [first, second] = std::minmax(lines[shared[0]], other.flow->line);
        fail("lines ", first, " and ", second, ": the flows overlap and have one priority, so a ",
             "switch may obey either; give them different priorities");
      }
    }
  }
}

/// Each table is two chains, for packets that `ct` has not tracked and for those that it has.
constexpr std::size_t chain_number(unsigned table, bool is_tracked) {
  return std::size_t{table} * 2 + (is_tracked ? 1 : 0);
}

/// `flows` are those of its table, from the highest priority down.
inline void fill_chain(Chain& chain, const std::vector<Flow>& flows, bool is_tracked) {
  using Kind = ChainRule::Kind;
  std::vector<Reached> reached;
  for (const Flow& flow : flows) {
    if (!is_tracked && flow.state.value != 0) continue;
    at_place(concat("line ", flow.line), [&] {
      if (is_tracked && (flow.state.mask & ~flow.state.value & 32U) != 0) return;  // It has -trk.
      if (flow.refusal) fail(*flow.refusal);
      if (is_tracked && flow.outcome.tracks) fail("the packet would be tracked twice");
      reached.push_back(
          {&flow, is_tracked ? where(flow.packets, FirewallField::state, states_with(flow.state))
                             : flow.packets});
    });
  }
  for (auto first = reached.begin(); first != reached.end();) {
    const auto is_lower = [&](const Reached& one) {
      return one.flow->priority < first->flow->priority;
    };
    const auto last = std::find_if(first, reached.end(), is_lower);
    check_unambiguous({first, last});
    first = last;
  }
  for (auto& [flow, packets] : reached) {
    const auto [access, table, tracks, least_ttl] = flow->outcome;
    if (flow->port) chain.interfaces.push_back(*flow->port);
    if (least_ttl > 0) {
      chain.rules.push_back({where(packets, FirewallField::ttl, {{0, least_ttl - 1}}), Kind::deny,
                             flow->position, flow->line});
    }
    const Kind kind = table ? Kind::jump : access == Access::allow ? Kind::allow : Kind::deny;
    chain.rules.push_back({std::move(packets), kind, flow->position, flow->line,
                           chain_number(table.value_or(0), is_tracked || tracks)});
  }
}

}  // namespace openflow

inline bool looks_like_openflow(std::string_view text) {
  if (trim(text).starts_with('{')) return false;
  for (std::size_t lines = 0; lines < 20 && !text.empty();) {
    const auto line = take_line(text);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with('@') || classbench::looks_like_prefix(line)) return false;
    if (openflow::is_reply_heading(line) || openflow::actions_in(line.substr(0, line.find('#'))))
      return true;
    ++lines;
  }
  return false;
}

inline Firewall read_openflow(std::string_view text, const FirewallOptions& options) {
  using namespace openflow;
  FlowFile file = FlowReader(options.action).read(text);
  std::vector<Chain> chains(chain_number(255, false));
  std::vector<std::size_t> pending{0};
  bool tracks = false;
  while (!pending.empty()) {  // Only the tables that a packet can reach are judged.
    const auto own = pending.back();
    pending.pop_back();
    Chain& chain = chains[own];
    if (!chain.name.empty()) continue;
    chain.name = concat("table ", own / 2);
    tracks = tracks || own % 2 == 1;
    auto& flows = file.tables[static_cast<unsigned>(own / 2)];
    std::stable_sort(flows.begin(), flows.end(),
                     [](const Flow& a, const Flow& b) { return a.priority > b.priority; });
    fill_chain(chain, flows, own % 2 == 1);
    for (const ChainRule& rule : chain.rules) {
      if (rule.kind == ChainRule::Kind::jump) pending.push_back(rule.chain);
    }
    if (own != 0) chain.rules.push_back({every_packet(), ChainRule::Kind::deny, no_rule, 0});
  }
  Firewall firewall = flatten(chains, {{0, Access::deny, 0}});
  firewall.lines = std::move(file.lines);
  firewall.reassembles = tracks;
  firewall.notes = std::move(file.notes);
  return firewall;
}

}  // namespace innet::detail::firewall
