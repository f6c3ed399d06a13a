#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include <innet/engine/detail/sums.hpp>
#include <innet/engine/detail/table_trees.hpp>

/// Gives trees what their leaves add to the sums.
namespace innet::detail::engine {

inline bool takes_any_floats(const Schema& schema) {
  return std::all_of(schema.features.begin(), schema.features.end(), [](const Feature& feature) {
    return feature.type == FeatureType("f32") && !feature.range;
  });
}

/// Whether a lone tree's leaves hold the label, and any confidence, as the outputs have them.
inline bool leaves_are_labels(const Sums& sums) {
  const Graph& rest = sums.rest;
  unsigned bits = 0;
  for (const Output& output : rest.outputs) bits += rest.values[output.field].width;
  return sums.outputs_by_sum.size() == 1 && rest.ingress.empty() && !rest.classes.empty() &&
         bits < 32;
}

/// Has the leaves of a lone tree, which hold the numbers of `table`'s actions, hold labels.
inline void label_leaves(Plan& plan, Walk& walk, const Sums& sums, const Table& table) {
  const auto& outputs = sums.rest.outputs;
  plan.confidence_bits = outputs.size() == 2 ? sums.rest.values[outputs[1].field].width : 0;
  std::vector<std::uint64_t> totals;
  for (Node& node : walk.nodes) {
    if (!node.is_leaf()) continue;
    totals = sums.starts;
    sums.add_action(0, table.actions[node.low], totals.data());
    const auto total = [&](const Output& output) { return totals[*sums.sum_of(output.field)]; };
    node.low = to_index(total(outputs[0]) << plan.confidence_bits |
                        (total(outputs.back()) & low_bits(plan.confidence_bits)));
  }
  walk.gives_labels = true;
}

/// Appends what each action of each table adds, and has the leaves say where. False if that takes
/// more than `memory` bytes.
template <class Word>
bool fill_leaves(Walk& walk, const Sums& sums, const std::vector<const Table*>& tables,
                 std::size_t memory) {
  auto& values = std::get<AlignedVector<Word>>(walk.values);
  const auto most = std::min<std::size_t>(memory / sizeof(Word), low_bits(32));
  for (std::size_t t = 0, n = 0; t < tables.size(); ++t) {
    Walk::Tree& tree = walk.trees[t];
    const auto& outputs = sums.outputs_by_sum[t];
    tree.first_sum = outputs.empty() ? 0 : outputs.begin()->first;
    const std::size_t count = outputs.empty() ? 1 : outputs.rbegin()->first - tree.first_sum + 1;
    tree.chunks = count == 1 ? 0 : to_index(chunks_for<Word>(count));
    const auto stride = count == 1 ? 1 : tree.chunks * lanes_of<Word>;
    const auto start = round_up(values.size(), count == 1 ? 1 : lanes_of<Word>);
    const auto& actions = tables[t]->actions;
    if (start + actions.size() * stride > most) return false;
    values.resize(start + actions.size() * stride);
    for (std::size_t a = 0; a < actions.size(); ++a)
      sums.add_action(t, actions[a], &values[start + a * stride], tree.first_sum);
    for (; n <= tree.root; ++n) {  // A tree's root is the last of its nodes.
      Node& node = walk.nodes[n];
      if (node.is_leaf()) node.low = to_index(start + node.low * stride);
    }
  }
  return true;
}

/// Gives `plan` a walk, unless it needs more than `memory` bytes. It has a tree for each of
/// `tables`, whose leaves hold the numbers of that table's actions.
inline void add_walk(Plan& plan, Walk walk, const Schema& schema, const Sums& sums,
                     const std::vector<const Table*>& tables, std::size_t memory) {
  const auto node_bytes = walk.nodes.size() * sizeof(Node);
  if (tables.empty() || node_bytes > memory) return;
  if (leaves_are_labels(sums)) {
    label_leaves(plan, walk, sums, *tables[0]);
  } else if (!(plan.short_words
                   ? fill_leaves<std::uint32_t>
                   : fill_leaves<std::uint64_t>)(walk, sums, tables, memory - node_bytes)) {
    return;
  }
  // Making a key at each step is less work than making every key first, if the steps are few.
  const std::size_t few_steps = schema.features.size() / 4 + 16;
  walk.reads_values = walk.steps < static_cast<double>(few_steps) && takes_any_floats(schema);
  plan.walk = std::move(walk);
}

/// The same from a pipeline's layers, if its code tables are trees.
inline void add_walk(Plan& plan, const Schema& schema, const Sums& sums, const Layers& layers,
                     std::size_t memory) {
  WalkBuilder builder;
  TableTrees trees(schema, layers, builder);
  if (!trees.read_feature_tables()) return;
  for (const Table* table : layers.code_tables) {
    if (!trees.add(*table)) return;
  }
  add_walk(plan, builder.take(), schema, sums, layers.code_tables, memory);
}

}  // namespace innet::detail::engine
