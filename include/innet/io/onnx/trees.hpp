#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <innet/io/onnx/core.hpp>
#include <innet/io/onnx/listed_trees.hpp>
#include <innet/io/onnx/scores.hpp>

/// The three operators for trees. Where ONNX leaves a case open, they do as ONNX Runtime does.
namespace innet::detail::onnx {

/// Trees compare and add in doubles if they are given doubles, and else in floats.
inline Core tree_core(const Node& node, std::size_t scores) {
  Core core{node.columns()};
  if (core.columns.type != Type::f64) core.columns.cast_to_f32();
  core.bias.resize(scores);
  return core;
}

/// Returns, for each score, whether every row gives it a weight.
inline std::vector<bool> add_trees(Core& core, const TreeLists& lists) {
  if (lists.roots.empty()) fail("it has no trees");
  ListedTrees listed(lists, core.columns, core.bias.size());
  core.trees.resize(lists.roots.size());
  for (std::size_t t = 0; t < lists.roots.size(); ++t) {
    core.trees[t] = at_place(concat("tree ", t), [&] { return listed.build(lists.roots[t]); });
  }
  return listed.always_scored();
}

inline std::size_t count_targets(Node& node) {
  const auto targets = node.whole("n_targets", 0);
  if (targets < 1) fail("n_targets is ", targets);
  limits::scores.check(static_cast<std::size_t>(targets));
  return static_cast<std::size_t>(targets);
}

/// As opset 5 numbers them.
enum class Aggregate { average, sum, min, max };

inline void aggregate(Core& core, Aggregate function) {
  if (function >= Aggregate::min && core.trees.size() > 1) {
    fail("aggregate_function ", function == Aggregate::min ? "MIN" : "MAX",
         " is not supported, since tables add the leaves up");
  }
  if (function != Aggregate::average) return;
  core.divisor = static_cast<double>(core.trees.size());
  for (double& bias : core.bias) bias *= core.divisor;  // The base values are added to the mean.
}

inline Core tree_ensemble(Node& node) {
  const auto scores = count_targets(node);
  Core core = tree_core(node, scores);
  add_trees(core, read_lists_by_position(node, scores));
  aggregate(core, static_cast<Aggregate>(
                      index_in("aggregate_function", node.whole("aggregate_function", 1), 4)));
  const auto transform = index_in("post_transform", node.whole("post_transform", 0), 5);
  core.outputs = {regressor_output(scores, static_cast<Transform>(transform), core.notes)};
  if (scores > 1 && transform != 0) {
    core.notes.emplace_back(
        "ONNX Runtime, and so innet, takes post_transform 1 as LOGISTIC and 2 as SOFTMAX; the "
        "specification has them the other way round");
  }
  return core;
}

inline void read_base_values(Node& node, Core& core) {
  const auto base = reals_or_tensor(node, "base_values");
  if (base.empty()) return;
  sized("base_values", base, core.bias.size());
  core.bias.assign(base.begin(), base.end());
}

inline Core tree_regressor(Node& node) {
  const auto scores = count_targets(node);
  Core core = tree_core(node, scores);
  add_trees(core, read_lists_by_id(node, "target_", scores));
  read_base_values(node, core);
  aggregate(core, static_cast<Aggregate>(position_of("aggregate_function",
                                                     node.text("aggregate_function", "SUM"),
                                                     {"AVERAGE", "SUM", "MIN", "MAX"})));
  core.outputs = {regressor_output(scores, transform_of(node), core.notes)};
  return core;
}

/// The least and the most that all of a row's scores can add up to, with no base values.
inline std::pair<double, double> range_of_total(const Core& core) {
  std::pair<double, double> range;
  for (const auto& tree : core.trees) {
    std::vector<double> totals;
    for (const auto& [split, values] : tree.nodes) {
      if (!values.empty()) totals.push_back(std::accumulate(values.begin(), values.end(), 0.0));
    }
    range.first += *std::min_element(totals.begin(), totals.end());
    range.second += *std::max_element(totals.begin(), totals.end());
  }
  return range;
}

/// How far a forest's probabilities may be from adding up to 1, for the rounding of its leaves.
inline constexpr double share_tolerance = 1e-4;

template <class Test>
bool all_weights(const TreeLists& lists, const Test& test) {
  return std::all_of(lists.weights.begin(), lists.weights.end(), test);
}

inline bool is_not_negative(const Weight& weight) { return weight.value >= 0; }

/// Of three classes or more, the highest score wins, but one that got no weight cannot.
inline void classify_many(Node& node, Core& core, const TreeLists& lists, Tensor classes) {
  const auto scored = add_trees(core, lists);
  const bool has_base = !reals_or_tensor(node, "base_values").empty();
  read_base_values(node, core);
  const auto [least, most] = range_of_total(core);
  const bool are_shares = !has_base && all_weights(lists, is_not_negative) && least > 0;
  // The score 0 of such a class does no harm where another's is always above 0.
  if (!has_base && !are_shares && std::find(scored.begin(), scored.end(), false) != scored.end()) {
    fail("some rows give a class no weight, which is supported only with base_values");
  }
  auto output = transformed(classes.size(), transform_of(node));
  if (output.are_raw() && are_shares && least > 1 - share_tolerance && most < 1 + share_tolerance) {
    output.form = Form::shares;
  }
  core.outputs = {Label{{output.shift}, std::move(classes)}, output};
}

/// Leaves `lists` with the weights of one class, as score 0.
inline void keep_score(TreeLists& lists, std::uint32_t score) {
  std::erase_if(lists.weights, [&](const Weight& weight) { return weight.score != score; });
  for (auto& weight : lists.weights) weight.score = 0;
}

/// Two classes whose weights are all listed for one. They are the second class's score, which must
/// be above 0.5 if no weight is negative, and else above 0.
inline void classify_by_one_score(Node& node, Core& core, TreeLists lists, Tensor classes) {
  const auto base = reals_or_tensor(node, "base_values");
  const bool is_first = lists.weights[0].score == 0;
  if (base.size() > (is_first ? 2U : 0U))
    fail("these base_values are not supported for two classes");
  if (!base.empty()) core.bias = {base[0]};
  const double threshold = all_weights(lists, is_not_negative) ? 0.5 : 0;
  keep_score(lists, lists.weights[0].score);
  add_trees(core, lists);

  const auto transform = transform_of(node);
  if (transform == Transform::logistic && threshold != 0) {
    core.notes.emplace_back(
        "no leaf is negative, so ONNX Runtime gives the second class above the score 0.5, where "
        "the "
        "library that trained the model gives it above 0; load that library's own file instead");
  }
  Scores output{{0}, Form::other};
  if (is_first && base.size() < 2 && transform == Transform::logistic) {
    output = {{0}, Form::pair, Link::sigmoid};
  } else if (is_first && base.empty() && transform == Transform::none && threshold != 0 &&
             range_of_total(core).second < 1 + share_tolerance) {
    output.form = Form::shares;
  }
  core.outputs = {Label{{{0}}, std::move(classes), threshold}, output};
}

/// Whether each leaf has two weights that add up to 0, but for rounding.
inline bool are_opposite(const std::vector<Weight>& weights) {
  for (std::size_t i = 0; i < weights.size(); i += 2) {
    if (i + 1 == weights.size() || weights[i].leaf != weights[i + 1].leaf ||
        std::abs(weights[i].value + weights[i + 1].value) >
            1e-6 * (1 + std::abs(weights[i].value))) {
      return false;
    }
  }
  return true;
}

/// Two classes that both have weights. The second wins if its own score is above 0.
inline void classify_by_second_score(Node& node, Core& core, TreeLists lists, Tensor classes) {
  const auto base = reals_or_tensor(node, "base_values");
  if (!base.empty()) {
    fail("base_values are not supported where two classes both have weights, since ONNX Runtime ",
         "then misreads the scores; load the file of the library that trained the model");
  }
  const bool is_symmetric = are_opposite(lists.weights);
  keep_score(lists, 1);
  if (!add_trees(core, lists)[0])
    fail("some rows give the second class no weight, which is not supported");
  if (!is_symmetric) {
    core.notes.emplace_back(
        "ONNX Runtime gives the second class wherever its score is above 0, even if the first "
        "class's is higher");
  }
  if (classes.type != Type::text && classes.wholes != positions(2).wholes) {
    core.notes.push_back(
        concat("ONNX Runtime calls the classes 0 and 1, and innet keeps the file's ",
               classes.wholes[0], " and ", classes.wholes[1]));
  }
  const auto transform = transform_of(node);
  Scores output{{0}, Form::other};
  if (is_symmetric && (transform == Transform::logistic || transform == Transform::softmax)) {
    output = {{0}, Form::pair, Link::sigmoid, transform == Transform::softmax ? 0.5 : 1};
  }
  core.outputs = {Label{{{0}}, std::move(classes)}, output};
}

inline Core tree_classifier(Node& node) {
  auto classes = class_labels(node, "classlabels_int64s");
  auto lists = read_lists_by_id(node, "class_", classes.size());
  if (lists.weights.empty()) fail("it has no class_weights");
  Core core = tree_core(node, classes.size() > 2 ? classes.size() : 1);
  const auto first = lists.weights[0].score;
  if (classes.size() > 2) {
    classify_many(node, core, lists, std::move(classes));
  } else if (all_weights(lists, [&](const Weight& weight) { return weight.score == first; })) {
    classify_by_one_score(node, core, std::move(lists), std::move(classes));
  } else {
    classify_by_second_score(node, core, std::move(lists), std::move(classes));
  }
  return core;
}

}  // namespace innet::detail::onnx
