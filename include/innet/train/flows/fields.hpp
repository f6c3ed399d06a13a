#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include <innet/train/boost/bins.hpp>
#include <innet/train/common/common.hpp>
#include <innet/train/flows/room.hpp>

/// Which fields a model of flows keeps, and how wide they are.
namespace innet::detail::training {

/// A flow or host field saturates at its type, and so may have fewer bits. A header's may not.
inline bool may_narrow(const Feature& feature) {
  const FeatureType& type = feature.type;
  return find_state_field(feature.field) != nullptr && type.is_integer() && !type.is_signed() &&
         !type.may_be_missing() && !feature.range;
}

/// The feature with the fewest bits that hold a value above `threshold`.
inline Feature narrowed_above(Feature feature, double threshold) {
  if (!may_narrow(feature) || threshold >= feature.type.highest()) return feature;
  const auto above = static_cast<std::uint64_t>(std::max(threshold, 0.0)) + 1;
  feature.type = FeatureType(concat('u', width_for(above)));
  return feature;
}

template <class Visit>
void for_each_split(TreeEnsemble<double>& model, const Visit& visit) {
  for (auto& tree : model.trees) {
    for (auto& node : tree.nodes) {
      if (!node.is_leaf()) visit(node.split);
    }
  }
}

/// The same answers from only the features that the trees read, each no wider than they can tell.
inline TreeEnsemble<double> trimmed(TreeEnsemble<double> model) {
  std::map<std::uint32_t, double> greatest;
  for_each_split(model, [&](const Split& split) {
    double& own = greatest[split.feature];
    if (!split.thresholds.empty()) own = std::max(own, split.thresholds.back());
  });
  if (greatest.empty()) greatest.emplace(0, 0);  // A model must have a feature.
  const auto all = std::exchange(model.schema.features, {});
  std::vector<std::uint32_t> places(all.size());
  for (const auto& [f, threshold] : greatest) {
    places[f] = to_index(model.schema.features.size());
    model.schema.features.push_back(narrowed_above(all[f], threshold));
  }
  for_each_split(model, [&](Split& split) { split.feature = places[split.feature]; });
  model.input_steps.resize(greatest.size());
  return model;
}

/// Weighs fields by what boosting gained from them on held-out rows.
class FieldChooser {
 public:
  /// For each column and each of its edges.
  using Gains = std::vector<std::vector<double>>;

  FieldChooser(const Schema& schema, const std::vector<BinnedColumn>& columns, Gains gains,
               const StateRoom& room)
      : schema_(schema), columns_(columns), gains_(std::move(gains)), room_(room) {}

  bool has_room(const std::vector<Splittable>& fields) const {
    return room_.holds(schema_of(fields, fields.size()));
  }

  /// Takes from each field the high bits that brought only a little of its gain.
  void narrow(std::vector<Splittable>& fields) const {
    constexpr double little = 0.05;
    for (Splittable& field : fields) {
      const auto& edges = columns_[field.column].edges;
      if (!may_narrow(schema_.features[field.column]) || edges.empty()) continue;
      double spare = little * std::max(gain_of(field), 0.0);
      field.edges = std::min(field.edges, edges.size());
      for (; field.edges > 1; --field.edges) {
        spare -= gains_[field.column][field.edges - 1];
        if (spare < 0) break;
      }
      const auto end =
          std::lower_bound(edges.begin(), edges.end(), feature_of(field).type.highest());
      field.edges = static_cast<std::size_t>(end - edges.begin());
    }
  }

  /// Drops a quarter of the fields. The one that gains least for its bits goes first, and one that
  /// gains nothing does not stay. If the switch has no room for their state, it drops no header
  /// field that gains anything, and no more than it must.
  void thin(std::vector<Splittable>& fields) const {
    const auto count = fields.size() * 3 / 4;
    const bool is_crowded = !has_room(fields);
    // Even a header field, which has no state, costs each packet a lookup.
    constexpr double lookup_bits = 16;
    while (fields.size() > 1) {
      const auto all_bits = state_bits(fields, fields.size());
      std::vector<double> worths(fields.size());
      for (std::size_t f = 0; f < fields.size(); ++f) {
        worths[f] = gain_of(fields[f]) / (lookup_bits + all_bits - state_bits(fields, f));
        const bool is_header = find_state_field(feature_of(fields[f]).field) == nullptr;
        if (is_crowded && is_header && worths[f] > 0) worths[f] = HUGE_VAL;
      }
      const auto least = std::min_element(worths.begin(), worths.end());
      if (*least > 0 && (fields.size() <= count || (is_crowded && has_room(fields)))) return;
      fields.erase(fields.begin() + (least - worths.begin()));
    }
  }

 private:
  double gain_of(const Splittable& field) const {
    return std::accumulate(gains_[field.column].begin(), gains_[field.column].end(), 0.0);
  }

  Feature feature_of(const Splittable& field) const {
    const auto& edges = columns_[field.column].edges;
    const auto usable = std::min(field.edges, edges.size());
    return narrowed_above(schema_.features[field.column], usable == 0 ? 0 : edges[usable - 1]);
  }

  Schema schema_of(const std::vector<Splittable>& fields, std::size_t without) const {
    Schema schema;
    schema.state = schema_.state;
    for (std::size_t f = 0; f < fields.size(); ++f) {
      if (f != without) schema.features.push_back(feature_of(fields[f]));
    }
    return schema;
  }

  /// For one flow and one host. Fields share cells, so each costs only what the others do not need.
  unsigned state_bits(const std::vector<Splittable>& fields, std::size_t without) const {
    const Schema schema = schema_of(fields, without);
    return room_.bits(schema, Scope::flow) + room_.bits(schema, Scope::host);
  }

  const Schema& schema_;
  const std::vector<BinnedColumn>& columns_;
  Gains gains_;
  const StateRoom& room_;
};

}  // namespace innet::detail::training
