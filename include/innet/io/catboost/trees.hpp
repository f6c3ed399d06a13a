#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <innet/io/catboost/features.hpp>

namespace innet::detail::catboost {

/// What a row that `passed` or failed the test `known` does at `test`, if that is settled.
inline std::optional<bool> implied(const Test& known, bool passed, const Test& test) {
  if (known.split.feature != test.split.feature) return std::nullopt;
  if (known.stated == test.stated) return passed;
  if (test.is_category()) return passed ? std::optional(false) : std::nullopt;
  return passed == (test.stated < known.stated) ? std::optional(passed) : std::nullopt;
}

/// Reads both kinds of tree, without the splits that could not change a leaf's value. An oblivious
/// tree has many: it repeats each test across a level, and gives 0 wherever training had no rows.
class TreeReader {
 public:
  TreeReader(std::vector<Test> tests, std::size_t scores, double scale)
      : tests_(std::move(tests)), scores_(scores), scale_(scale) {}

  /// Split i gives bit i of a leaf's number.
  Tree<double> read_oblivious(const JsonView& json) {
    const auto splits = json.find("splits");
    levels_.assign(splits ? splits->size() : 0, nullptr);
    const auto leaves = std::size_t{1} << std::min<std::size_t>(levels_.size(), 30);
    limits::tree_nodes.check(2 * leaves - 1);
    total_.add(2 * leaves - 1);
    for (std::size_t i = 0; i < levels_.size(); ++i) levels_[i] = &test_of(json["splits"][i]);
    values_ = json["leaf_values"].list<double>(leaves * scores_);
    add_level(0, 0);
    return {std::exchange(nodes_, {})};
  }

  Tree<double> read_nested(const JsonView& json) {
    add_nested(json);
    return {std::exchange(nodes_, {})};
  }

 private:
  const Test& test_of(const JsonView& json) const {
    const bool is_category =
        json["split_type"].one_of(std::array{"FloatFeature", "OneHotFeature"}) == 1;
    const auto index = json["split_index"].as<std::uint32_t>();
    if (index >= tests_.size() || tests_[index].is_category() != is_category ||
        tests_[index].stated != json[is_category ? "value" : "border"].as<double>()) {
      json.refuse("is not the test that features_info has at its split_index");
    }
    return tests_[index];
  }

  void add_leaf(std::span<const double> values) {
    auto& own = nodes_.emplace_back().values;
    own.assign(values.begin(), values.end());
    for (double& value : own) value *= scale_;
  }

  /// `add_child(passed)` adds a side's nodes.
  template <class AddChild>
  void add_split(const Test& test, const AddChild& add_child) {
    const auto id = nodes_.size();
    nodes_.push_back({test.split});
    add_child(false);
    const auto right = nodes_.size();
    add_child(true);
    nodes_[id].split.left = to_index(id + 1);
    nodes_[id].split.right = to_index(right);
    if (nodes_.size() == id + 3 && nodes_[id + 1].values == nodes_[right].values) {
      nodes_[id] = std::move(nodes_[right]);
      nodes_.resize(id + 1);
    }
  }

  /// `path` has a bit for each level before this one.
  void add_level(std::size_t level, std::size_t path) {
    if (level == levels_.size())
      return add_leaf(std::span(values_).subspan(path * scores_, scores_));
    const auto add_child = [&](bool passed) {
      add_level(level + 1, path | std::size_t{passed} << level);
    };
    for (std::size_t before = 0; before < level; ++before) {
      const auto passes = implied(*levels_[before], (path >> before & 1U) != 0, *levels_[level]);
      if (passes) return add_child(*passes);
    }
    add_split(*levels_[level], add_child);
  }

  /// The limit on nesting in JSON bounds the recursion.
  void add_nested(const JsonView& json) {
    total_.add(1);
    limits::tree_nodes.check(nodes_.size() + 1);
    if (const auto value = json.find("value")) {
      const bool is_one = scores_ == 1 && !value->is_list();
      return add_leaf(is_one ? std::vector{value->as<double>()} : value->list<double>(scores_));
    }
    add_split(test_of(json["split"]),
              [&](bool passed) { add_nested(json[passed ? "right" : "left"]); });
  }

  std::vector<Test> tests_;
  std::size_t scores_;
  double scale_;
  Tally total_{limits::nodes};
  std::vector<const Test*> levels_;  ///< Of the oblivious tree that is being read.
  std::vector<double> values_;       ///< Its leaves'.
  std::vector<TreeNode<double>> nodes_;
};

}  // namespace innet::detail::catboost
