#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include <innet/io/json/json.hpp>
#include <innet/io/models/draft.hpp>

/// The member `columns`: trees that were trained on what a pipeline makes of the features. Their
/// splits are restated on the features themselves.
namespace innet::detail::native {

/// One input of the trees: a feature as it is, or a value for each interval of a feature.
class Column {
 public:
  /// `steps` are what the trees' library does to an input.
  Column(const JsonView& json, std::size_t features, InputSteps steps)
      : feature_(json["feature"].as<std::uint32_t>()), steps_(std::move(steps)) {
    json.allow_only({"feature", "edges", "values", "missing"});
    if (feature_ >= features) json["feature"].refuse("is not a feature's position");
    if (!json.has("edges")) return;
    edges_ = json["edges"].as<std::vector<double>>();
    if (std::adjacent_find(edges_.begin(), edges_.end(), std::greater_equal()) != edges_.end())
      json["edges"].refuse("is out of order");
    values_ = json["values"].list<double>(edges_.size() + 1);
    for (double& value : values_) value = apply_steps(steps_, value);
    missing_ = apply_steps(steps_, json.find("missing") ? json["missing"].as<double>() : NAN);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (i + 1 == values_.size() || !(values_[i] <= values_[i + 1])) climb_tops_.push_back(i);
    }
  }

  std::uint32_t feature() const { return feature_; }
  bool is_plain() const { return values_.empty(); }
  bool keeps_missing() const { return std::isnan(missing_); }
  const InputSteps& steps() const { return steps_; }
  /// About how many comparisons `restated` takes.
  std::size_t climbs() const { return climb_tops_.size(); }

  Split restated(const Split& split) const {
    Split out = split;
    out.feature = feature_;
    if (is_plain()) return out;
    out.thresholds.clear();
    std::size_t first = 0;
    for (const auto top : climb_tops_) {
      if (first > 0) add_edges(split, first - 1, first, out.thresholds);
      add_edges(split, first, top, out.thresholds);
      first = top + 1;
    }
    out.missing_left = split.goes_left(missing_);
    if (!split.goes_left(values_[0])) out.swap_sides();
    return out;
  }

 private:
  /// Adds the edges at which the side changes between two intervals, which are neighbours or in
  /// one climb.
  void add_edges(const Split& split, std::size_t first, std::size_t last,
                 std::vector<double>& edges) const {
    if (last == first) return;
    if (last == first + 1) {
      if (split.goes_left(values_[first]) != split.goes_left(values_[last]))
        edges.push_back(edges_[first]);
      return;
    }
    const auto& thresholds = split.thresholds;
    const auto next = std::lower_bound(thresholds.begin(), thresholds.end(), values_[first]);
    if (next == thresholds.end() || *next >= values_[last]) return;
    const auto middle = (first + last) / 2;
    add_edges(split, first, middle, edges);
    add_edges(split, middle, last, edges);
  }

  std::uint32_t feature_;
  InputSteps steps_;
  std::vector<double> edges_;
  std::vector<double> values_;
  double missing_ = NAN;
  /// The last interval of each climb: a run of intervals whose values never fall.
  std::vector<std::size_t> climb_tops_;
};

/// `steps` are the library's, by column. If there are none, it has none.
inline std::vector<Column> read_columns(const JsonView& json, std::size_t features,
                                        std::vector<InputSteps> steps = {}) {
  if (!steps.empty()) json.check_size(steps.size());
  steps.resize(json.within(limits::tree_columns).size());
  std::vector<Column> columns;
  columns.reserve(steps.size());
  for (std::size_t c = 0; c < steps.size(); ++c)
    columns.emplace_back(json[c], features, std::move(steps[c]));
  return columns;
}

template <class Scalar>
void restate_splits(std::vector<Tree<Scalar>>& trees, const std::vector<Column>& columns) {
  Tally work(limits::column_comparisons);
  Tally thresholds(limits::split_categories);
  for (auto& tree : trees) {
    for (std::size_t i = 0; i < tree.nodes.size(); ++i) {
      auto& [split, values] = tree.nodes[i];
      if (!values.empty()) continue;
      if (split.feature >= columns.size()) {  // It is pruned, or else refused later.
        split.feature = UINT32_MAX;
        continue;
      }
      validate(split, i, columns.size());
      work.add(columns[split.feature].climbs() * (1 + split.thresholds.size()));
      split = columns[split.feature].restated(split);
      thresholds.add(split.thresholds.size());
    }
  }
}

}  // namespace innet::detail::native
