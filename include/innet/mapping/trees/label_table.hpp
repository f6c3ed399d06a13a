#pragma once

#include <map>
#include <set>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/mapping/trees/code_table.hpp>

namespace innet::detail {

/// Makes the graph's outputs a label and any confidence, for one table to write.
inline std::vector<ValueId> add_answer(Graph& graph, bool confidence) {
  std::vector answer{graph.add_value("label", width_for(graph.classes.size() - 1))};
  if (confidence) answer.push_back(graph.add_value("confidence", width_for(100), 100));
  for (const ValueId value : answer) graph.outputs.push_back({value});
  return answer;
}

/// Decides with no arithmetic: each tree's table writes which of its distinct leaves was reached,
/// and one more table holds the label for each combination.
class LabelTable {
 public:
  LabelTable(const Forest& model, const std::vector<KeyTree>& trees)
      : model_(model), trees_(trees) {
    if (model.rule == TreeRule::values) fail("a table of labels needs a classifier");
    double leaf_combinations = 1;
    std::vector<std::set<std::uint64_t>> edges(model.schema.features.size());
    for (std::size_t t = 0; t < trees.size(); ++t) {
      Interner<std::vector<double>> distinct;
      auto& outcome_of = outcome_of_.emplace_back(trees[t].size());
      for_each_leaf(model.trees[t], trees[t], [&](std::uint32_t node, const auto& values) {
        outcome_of[node] = distinct.id(values);
      });
      outcome_combinations_ *= static_cast<double>(distinct.size());
      leaf_combinations *= static_cast<double>(trees[t].size() + 1) / 2;
      outcomes_.push_back(distinct.take());
      for (const KeyNode& node : trees[t]) {
        edges[trees[t][node.parent].feature].insert(node.keys.edges().begin(),
                                                    node.keys.edges().end());
      }
    }
    double cells = 1;
    for (const auto& cuts : edges) cells *= std::max(1.0, static_cast<double>(cuts.size()) - 1);
    regions_ = std::min(cells, leaf_combinations);
  }

  /// No more combinations than this are enumerated, and the table has fewer entries.
  double combinations() const { return std::min(outcome_combinations_, regions_); }

  std::vector<TreeResults> add_results(Graph& graph) {
    std::vector<TreeResults> results;
    for (std::size_t t = 0; t < trees_.size(); ++t) {
      const auto field =
          graph.add_value(concat("tree_", t, "_leaf"), width_for(outcomes_[t].size() - 1));
      keys_.push_back({field, MatchKind::ternary});
      results.push_back({{field}, {}});
      for (const auto outcome : outcome_of_[t]) results.back().of_node.push_back({outcome});
    }
    return results;
  }

  /// Where there are at most `most` regions, combinations that no input gives are left out.
  void add_decision(Graph& graph, double most, bool confidence) const {
    Answers answers;
    for (std::uint64_t k = 0; !confidence && k < model_.classes.size(); ++k) answers.id({k});
    std::vector<Branch> branches;
    const auto marks = ortc(enumerate(regions_ <= most, confidence, answers, branches));

    Table table{"decision", keys_, add_answer(graph, confidence), answers.take(), {}, *marks[0]};
    for (auto i = branches.size(); i-- > 1;) {
      if (!marks[i]) continue;
      Entry entry{{}, *marks[i]};
      for (auto node = i; node != 0; node = branches[node].parent) {
        const auto [parent, tree, outcome] = branches[node];
        const auto all = low_bits(graph.values[keys_[tree].field].width);
        entry.matches.insert(entry.matches.begin(), {tree, all, outcome, outcome});
      }
      table.entries.push_back(std::move(entry));
    }
    graph.ingress.emplace_back(std::move(table));
  }

 private:
  using Answers = Interner<std::vector<std::uint64_t>>;

  /// In the tree of combinations: `tree` gave `outcome`.
  struct Branch {
    std::uint32_t parent;
    std::uint32_t tree;
    std::uint32_t outcome;
  };

  /// For each outcome of a tree, the inputs that give it.
  using Parts = std::map<std::uint32_t, std::vector<KeyBox>>;

  /// A combination of the first `trees` outcomes, still to be extended.
  struct Partial {
    Branch branch;
    std::uint32_t trees;
    std::vector<double> sums;
    std::vector<KeyBox> boxes;
  };

  std::vector<OrtcNode> enumerate(bool only_reachable, bool confidence, Answers& answers,
                                  std::vector<Branch>& branches) const {
    std::vector<OrtcNode> shape;
    std::vector<Partial> pending{{{0, 0, 0}, 0, model_.bias, {whole_domain(model_.schema)}}};
    while (!pending.empty()) {
      Watch::poll();
      auto [branch, t, sums, boxes] = std::move(pending.back());
      pending.pop_back();
      if (t == 0 || outcomes_[t - 1].size() > 1 || t == trees_.size()) {
        limits::entries.check(shape.size());
        shape.push_back({branch.parent, {}});
        branches.push_back(branch);
      }
      if (t == trees_.size()) {
        shape.back().value = answers.id(model_.answer_for(sums, confidence));
        continue;
      }
      Parts parts;
      if (only_reachable) {
        for (KeyBox& box : boxes) divide(t, 0, box, parts);
      } else {
        for (std::uint32_t outcome = 0; outcome < outcomes_[t].size(); ++outcome) parts[outcome];
      }
      for (auto& [outcome, inputs] : parts) {
        pending.push_back({{to_index(shape.size() - 1), t, outcome},
                           t + 1,
                           model_.with_leaf(sums, t, outcomes_[t][outcome]),
                           std::move(inputs)});
      }
    }
    return shape;
  }

  void divide(std::size_t t, std::uint32_t id, KeyBox& box, Parts& parts) const {
    const KeyNode& node = trees_[t][id];
    if (node.leaf) {
      parts[outcome_of_[t][id]].push_back(box);
      return;
    }
    const IntervalSet scope = box[node.feature];
    for (const auto child : {id + 1, node.right}) {
      box[node.feature] = scope & trees_[t][child].keys;
      if (!box[node.feature].empty()) divide(t, child, box, parts);
    }
    box[node.feature] = scope;
  }

  const Forest& model_;
  const std::vector<KeyTree>& trees_;
  std::vector<std::vector<std::vector<double>>> outcomes_;  ///< Each tree's distinct leaves.
  std::vector<std::vector<std::uint32_t>> outcome_of_;      ///< By tree and node.
  std::vector<Key> keys_;
  double outcome_combinations_ = 1;
  double regions_ = 1;  ///< The trees together cut the domain into no more parts than this.
};

}  // namespace innet::detail
