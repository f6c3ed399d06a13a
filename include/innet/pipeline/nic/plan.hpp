#pragma once

#include <map>
#include <vector>

#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/graph.hpp>
#include <innet/pipeline/nic/lookup.hpp>
#include <innet/pipeline/smartnic.hpp>
#include <innet/schema/detail/domain.hpp>

namespace innet::detail::nic {

inline constexpr std::uint32_t collector = 0;
inline constexpr std::uint32_t last_engine = 1;

/// Whether a request can hold a value that the feature does not take.
inline bool needs_check(const Feature& feature) {
  return key_count(feature) < keys_end(to_index(8 * wire_bytes(feature.type)));
}

/// A placement, with all that an emitter needs of it.
class Plan {
 public:
  using Role = Placement::Role;

  /// The pipeline and the card are well formed. Throws Error if the one does not fit the other.
  Plan(const Pipeline& pipeline, const SmartNic& card)
      : sites(graph_of(pipeline)), vector(sites), send_words(card.send_words & ~1U), card_(card) {
    check_collector(pipeline);
    require(vector.words(), local_room(), "words of local memory for its vector");
    placement.threads = to_index(std::min<std::size_t>(threads, local_room() / vector.words()));
    placement.vector_words = vector.words();
    send_words = std::min<std::size_t>(send_words, vector.words());
    placement.sends = round_up(vector.words(), send_words) / send_words;
    if (placement.sends > 1) require(3, card.signals, "signals for each thread");
    lookups = make_lookups(sites, vector);
    share_out(arrange());
    count_instructions(pipeline);
    assign_memory();
  }

  Sites sites;
  Vector vector;
  std::size_t send_words;  ///< Whole slots, but for the vector's last word.
  std::map<ValueId, Lookup> lookups;
  Placement placement;
  std::vector<std::vector<std::uint32_t>> senders;  ///< For each engine, those that it reduces.
  std::vector<std::vector<ValueId>> computes;       ///< For each engine, in order.

 private:
  /// What the compiler takes to read a table outside local memory.
  static constexpr unsigned reserved_words = 2;

  /// A quarter is left for the registers that the compiler spills.
  std::size_t local_room() const { return card_.local_words - card_.local_words / 4; }

  /// The figures are those of collect.c.
  void check_collector(const Pipeline& pipeline) const {
    check_narrow_features(pipeline.schema, "microc");
    const auto request = wire_bytes(pipeline.schema);
    const auto answer = reply_bytes(pipeline) / 4;
    require(request, 2048 - 64 - 42, "bytes of a packet buffer for its features");
    require(6 + 5 + answer, card_.transfer_words, "transfer registers on the collector");
    require(2 + (answer - 1) / card_.send_words, card_.signals, "signals for each thread");
    require(4 * answer, request + 48, "bytes of a packet buffer for its answer");
  }

  /// Each sender has its own registers and signal. One signal is kept for waiting on others.
  std::size_t fan_in(unsigned reserved) const {
    return std::min<std::size_t>((card_.transfer_words - reserved) / send_words, card_.signals - 1);
  }

  /// For each engine of the shallowest tree with `leaves` leaves and the fewest aggregators, those
  /// that send to it. The root is first.
  std::vector<std::vector<std::uint32_t>> reduction_tree(std::size_t leaves) const {
    std::vector<std::vector<std::uint32_t>> tree(1);
    for (std::size_t next = 0, have = 1; next == 0 || have < leaves; ++next) {
      const auto count = std::min(fan_in(next == 0 ? reserved_words : 0), leaves - have + 1);
      for (std::size_t i = 0; i < count; ++i) {
        tree[next].push_back(to_index(tree.size()));
        tree.emplace_back();
      }
      have += count - 1;
    }
    return tree;
  }

  /// Lays the engines out, each before those that send to it, so that most sends stay on an island.
  void add_engines(const std::vector<std::vector<std::uint32_t>>& tree, std::uint32_t node,
                   std::uint32_t receiver, unsigned level) {
    const auto self = to_index(placement.engines.size());
    const Role role = node == 0            ? Role::decide
                      : tree[node].empty() ? Role::feature
                                           : Role::aggregate;
    placement.engines.push_back({role, receiver});
    placement.levels = std::max(placement.levels, level);
    if (node != 0) senders[receiver].push_back(self);
    for (const auto sender : tree[node]) add_engines(tree, sender, self, level + 1);
  }

  /// Chooses the scheme and the engines. Returns the work of each feature that is read.
  std::map<std::uint32_t, std::size_t> arrange() {
    std::map<std::uint32_t, std::size_t> work;
    for (ValueId id = 0; id < sites.values.size(); ++id) {
      const Value& value = sites.values[id];
      if (!vector.computed[id] || value.site != Value::Site::feature) continue;
      work[value.feature] += instructions_for(id) + repeated_for(id);
    }
    const std::size_t available = std::size_t{card_.islands} * card_.engines_per_island;
    require(3, available, "engines");
    auto leaves = std::min(work.size(), fan_in(0) < 2 ? 1 : available);
    while (1 + reduction_tree(leaves).size() > available) --leaves;

    const auto tree = reduction_tree(leaves);
    placement.engines.push_back({Role::collect});
    senders.resize(1 + tree.size());
    add_engines(tree, 0, collector, 0);
    if (leaves < work.size()) {
      placement.scheme = Placement::Scheme::several_features;
    } else if (senders.size() > card_.engines_per_island) {
      placement.scheme = Placement::Scheme::one_feature;
    } else {
      placement.copies = card_.islands * (card_.engines_per_island / to_index(senders.size()));
    }
    return work;
  }

  /// Gives each feature, from the most work to the least, to the engine that has least so far.
  void share_out(const std::map<std::uint32_t, std::size_t>& work) {
    std::multimap<std::size_t, std::uint32_t, std::greater<>> features;
    for (const auto& [feature, own] : work) features.emplace(own, feature);
    std::multimap<std::size_t, std::uint32_t> loads;
    for (std::uint32_t e = 0; e < senders.size(); ++e) {
      if (placement.engines[e].role == Role::feature) loads.emplace(0, e);
    }
    std::map<std::uint32_t, std::uint32_t> engine_of;
    for (const auto& [own, feature] : features) {
      auto least = loads.extract(loads.begin());
      least.key() += own;
      engine_of[feature] = least.mapped();
      loads.insert(std::move(least));
    }
    for (const auto& [feature, e] : engine_of) placement.engines[e].features.push_back(feature);
    computes.resize(senders.size());
    for (ValueId id = 0; id < sites.values.size(); ++id) {
      const Value& value = sites.values[id];
      if (!vector.computed[id] || value.site == Value::Site::anywhere) continue;
      computes[value.site == Value::Site::last ? last_engine : engine_of[value.feature]].push_back(
          id);
    }
  }

  /// Estimates, like all counts of instructions here: only the card's compiler knows them.
  std::size_t instructions_for(ValueId id) const {
    const Value& value = sites.values[id];
    if (value.kind != Value::Kind::row) {
      return (value.kind == Value::Kind::key ? 12 : 3) * words_for(value.largest);
    }
    const Lookup& lookup = lookups.at(id);
    return (lookup.kind == Lookup::Kind::direct ? 4 : 16 * value.inputs.size()) +
           6 * lookup.slots.size();
  }

  /// The instructions that a table's loop runs again.
  std::size_t repeated_for(ValueId id) const {
    const auto found = lookups.find(id);
    if (found == lookups.end()) return 0;
    const auto size = found->second.index.size();
    return found->second.kind == Lookup::Kind::scan ? 2 * size : 12 * std::size_t{width_for(size)};
  }

  void count_instructions(const Pipeline& pipeline) {
    const auto& features = pipeline.schema.features;
    std::size_t checks = 0;
    for (const Feature& feature : features)
      checks += needs_check(feature) ? 1 + key_gaps(feature).size() : 0;
    for (std::uint32_t e = 0; e < senders.size(); ++e) {
      auto& count = placement.engines[e].instructions;
      count = e == collector ? 300 + 8 * senders.size() + 12 * checks
                             : (1 + senders[e].size()) * (vector.words() + 8 * placement.sends);
      if (e == last_engine) count += 4 * vector.lanes.size();
      for (const ValueId id : computes[e]) count += instructions_for(id);
      require(count, card_.instructions, "instructions on one engine, by estimate");
    }
  }

  /// The smallest tables get the nearest memory.
  void assign_memory() {
    const auto on_an_island = std::max(1U, placement.copies / card_.islands);
    std::vector<std::size_t> island(card_.islands, card_.island_words / on_an_island);
    std::vector<std::size_t> local(senders.size(), local_room());
    local[last_engine] -= placement.threads * vector.words();
    std::multimap<std::size_t, std::pair<std::uint32_t, Lookup*>> by_size;
    for (std::uint32_t e = 0; e < senders.size(); ++e) {
      for (const ValueId id : computes[e]) {
        if (lookups.contains(id)) by_size.insert({lookups[id].words(), {e, &lookups[id]}});
      }
    }
    std::size_t external = 0;
    for (const auto& [words, table] : by_size) {
      const auto [e, lookup] = table;
      placement.engines[e].table_words += words;
      if (words <= local[e]) {
        local[e] -= words;
      } else if (auto& room = island[e / card_.engines_per_island]; words <= room) {
        room -= words;
        lookup->memory = Lookup::Memory::island;
      } else {
        external += words * placement.copies;
        lookup->memory = Lookup::Memory::external;
      }
    }
    require(external, card_.external_words, "words of external memory");
  }

  SmartNic card_;
};

}  // namespace innet::detail::nic
