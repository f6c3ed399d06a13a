#pragma once

#include <limits>
#include <map>
#include <vector>

#include <innet/mapping/headroom/tree_program.hpp>
#include <innet/mapping/trees/encode.hpp>

namespace innet::detail {

/// A model's code tables before they have a place in a program. Every action has a value for each
/// score, and the scores are nothing but the sums of those.
struct CodedTrees {
  std::vector<CodeTable> trees;
  std::size_t scores = 0;
  std::vector<Output> outputs{};  ///< A regressor's scales and offsets.
  Link link = Link::identity;
  double epsilon = 0;
  double sum_unit = 0;  ///< 0 for a lone tree, which adds 1 to its label's score.
  std::optional<bool> second_wins_ties{};  ///< Nothing if no scores are compared that can tie.
};

/// A lone tree adds 1 to the score of its label.
inline LeafValues label_scores(const Forest& model, const KeyTree& tree) {
  LeafValues scores = leaf_labels(model, tree);
  for (auto& leaf : scores) {
    if (leaf.empty()) continue;
    const auto label = leaf[0];
    leaf.assign(model.classes.size(), 0);
    leaf[label] = 1;
  }
  return scores;
}

/// The first tree carries each class's start. That is at least 1, so only a spare class has a sum
/// that is always 0.
inline std::vector<LeafValues> sum_scores(const Forest& model, const std::vector<KeyTree>& trees,
                                          std::optional<double> epsilon, CodedTrees& out) {
  Graph scratch;
  FixedSums sums(model, trees, epsilon);
  const auto results = sums.add_results(scratch);
  sums.add_decision(scratch, sums.add_sums(scratch));
  out.epsilon = scratch.epsilon;
  out.sum_unit = scratch.sum_unit;

  auto starts = sums.starts();
  if (model.rule == TreeRule::values) {
    out.outputs = scratch.outputs;
  } else {
    out.second_wins_ties = model.rule == TreeRule::at_least;
    for (auto& start : starts) ++start;
  }

  std::vector<LeafValues> all;
  for (std::size_t t = 0; t < trees.size(); ++t) {
    LeafValues& scores = all.emplace_back(trees[t].size());
    for (std::size_t node = 0; node < scores.size(); ++node) {
      if (!trees[t][node].leaf) continue;
      scores[node] = t == 0 ? starts : std::vector<std::uint64_t>(out.scores);
      // A binary model's one sum is class 1's.
      auto k = model.trees[t].first_score + out.scores - model.bias.size();
      for (const auto value : results[t].of_node[node]) scores[node][k++] += value;
    }
  }
  return all;
}

inline CodedTrees code_trees(const Model& source, std::optional<double> epsilon) {
  if (epsilon && !(*epsilon >= 0)) fail("epsilon must be 0 or more");
  if (!is_of_trees(source)) {
    fail("a program with headroom takes a tree or an ensemble of trees, not ", source.kind());
  }
  const Forest model = forest_of(source);
  if (model.trees.empty()) fail("the model has no trees");
  const bool regresses = model.rule == TreeRule::values;
  if (epsilon && regresses) *epsilon /= 2;  // Its values are rounded again, to the program's scale.
  const auto trees = key_trees(model);
  check_conditions(trees);
  CodedTrees out{{}, regresses ? model.bias.size() : model.classes.size()};
  if (model.classes.empty()) out.link = model.link;
  std::size_t nodes = 0;
  for (const KeyTree& tree : trees)
    limits::action_values.check((nodes += tree.size()) * out.scores);
  auto scores = trees.size() == 1 && !regresses
                    ? std::vector<LeafValues>{label_scores(model, trees[0])}
                    : sum_scores(model, trees, epsilon, out);
  Graph scratch;
  for (std::size_t t = 0; t < trees.size(); ++t) {
    out.trees.push_back(make_code_table(scratch, "", trees[t], {{}, std::move(scores[t])}));
  }
  limits::action_values.check(
      next_group(out.trees, std::numeric_limits<std::size_t>::max()).action_values);
  return out;
}

/// The least and the greatest score that a regressor's trees could add up to.
inline Feature::Range score_range(const CodedTrees& coded) {
  Spread<double> all;
  for (std::size_t k = 0; k < coded.scores; ++k) {
    std::uint64_t sum = 0;
    for (const CodeTable& tree : coded.trees) {
      std::uint64_t most = 0;
      for (const auto& action : tree.table.actions) most = std::max(most, action[k]);
      sum += most;
    }
    all.include(coded.outputs[k].offset);
    all.include(score_of(coded.outputs[k], sum));
  }
  return {all.low, all.high};
}

/// The least room that holds the trees. A default counts as an entry.
inline Headroom room_for(const CodedTrees& coded, const Schema& schema, MatchKind match) {
  Headroom room{coded.trees.size(), 1, coded.scores, 1, {}, 1};
  room.code_bits.resize(schema.features.size());
  for (const auto& [table, codes] : coded.trees) {
    room.leaves = std::max(room.leaves, table.entries.size() + 1);
    std::map<std::uint32_t, std::size_t> bits;
    for (const CodeField& code : codes) {
      auto& most = room.code_bits[code.feature];
      most = std::max(most, bits[code.feature] += code.bits.size());
    }
    for (const auto& action : table.actions) {
      const auto widest = width_for(*std::max_element(action.begin(), action.end()));
      if (coded.outputs.empty()) room.score_bits = std::max<std::size_t>(room.score_bits, widest);
    }
  }
  for (const auto& [f, codes] : codes_by_feature(coded.trees)) {
    const auto table = make_feature_table("", {f, match}, schema.features[f].type.width(), codes);
    room.intervals = std::max(room.intervals, table.entries.size() + 1);
  }
  if (!coded.outputs.empty()) room.scores = score_range(coded);
  return room;
}

}  // namespace innet::detail
