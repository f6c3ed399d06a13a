#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/mapping/common/step_table.hpp>
#include <innet/mapping/trees/code_table.hpp>

namespace innet::detail {

/// The table that turns one feature's key into `codes`.
inline Table make_feature_table(std::string name, Key key, unsigned width,
                                const std::vector<const CodeField*>& codes) {
  Watch::poll();
  std::vector<ValueId> outputs;
  // Each key at which a bit changes, with that bit as 64 * output + position.
  std::vector<std::pair<std::uint64_t, std::uint32_t>> flips;
  for (const CodeField* code : codes) {
    for (std::uint32_t bit = 0; bit < code->bits.size(); ++bit) {
      for (const auto edge : code->bits[bit].edges()) {
        flips.emplace_back(edge, to_index(64 * outputs.size() + bit));
      }
    }
    outputs.push_back(code->field);
  }
  std::sort(flips.begin(), flips.end());
  std::size_t edges = 0;
  for (std::size_t i = 0; i < flips.size(); ++i) {
    if (i == 0 || flips[i].first != flips[i - 1].first) ++edges;
  }
  limits::action_values.check(edges * codes.size());

  StepTable table;
  std::vector<std::uint64_t> values(codes.size());
  std::uint64_t first = 0;
  for (const auto& [edge, bit] : flips) {
    if (edge != first) table.add(first, values);
    first = edge;
    values[bit / 64] ^= std::uint64_t{1} << bit % 64;
  }
  if (first < keys_end(width)) table.add(first, values);
  return table.finish(std::move(name), key, width, std::move(outputs));
}

inline auto codes_by_feature(std::span<const CodeTable> trees) {
  std::map<std::uint32_t, std::vector<const CodeField*>> by_feature;
  for (const CodeTable& tree : trees) {
    for (const CodeField& code : tree.codes) by_feature[code.feature].push_back(&code);
  }
  return by_feature;
}

/// A run of trees that share feature tables.
struct TreeGroup {
  std::size_t trees = 0;
  std::size_t action_values = 0;  ///< At most this many, in its feature tables.
};

/// The trees at the front of `trees` that are to share feature tables.
///
/// A shared table holds a code for every tree in every interval, which grows with the square of
/// the trees where each brings thresholds of its own. Ending a group at `most` keeps it linear.
inline TreeGroup next_group(std::span<const CodeTable> trees, std::size_t most) {
  struct Load {
    std::set<std::uint64_t> edges;
    std::size_t outputs = 0;
  };
  std::map<std::uint32_t, Load> loads;
  TreeGroup group;
  for (const CodeTable& tree : trees) {
    auto values = group.action_values;
    for (const CodeField& code : tree.codes) {
      auto& [edges, outputs] = loads[code.feature];
      values -= edges.size() * outputs;
      for (const auto& bit : code.bits) edges.insert(bit.edges().begin(), bit.edges().end());
      values += edges.size() * ++outputs;
    }
    if (values > most && group.trees > 0) break;
    group = {group.trees + 1, values};
  }
  return group;
}

/// Appends the feature tables that `trees` need, and then the trees' own tables.
inline void add_tables(Graph& graph, std::vector<CodeTable> trees, MatchKind kind) {
  constexpr std::size_t group_values = std::size_t{1} << 20U;
  std::vector<TreeGroup> groups;
  std::size_t values = 0;
  for (std::span<const CodeTable> rest = trees; !rest.empty();
       rest = rest.subspan(groups.back().trees)) {
    groups.push_back(next_group(rest, group_values));
    limits::action_values.check(values += groups.back().action_values);
  }

  std::size_t entries = 0;
  const auto append = [&](Table&& table) {
    limits::entries.check(entries += table.entries.size());
    graph.ingress.emplace_back(std::move(table));
  };
  for (std::size_t g = 0, first = 0; g < groups.size(); first += groups[g++].trees) {
    for (const auto& [feature, codes] : codes_by_feature({&trees[first], groups[g].trees})) {
      const auto name = g == 0 ? concat("feature_", feature) : concat("feature_", feature, "_", g);
      append(make_feature_table(name, {feature, kind}, graph.values[feature].width, codes));
    }
  }
  for (CodeTable& tree : trees) append(std::move(tree.table));
}

}  // namespace innet::detail
