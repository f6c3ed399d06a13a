#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/models/any_model.hpp>

namespace innet::detail {

/// Inputs with the model's label for each, weighted by how much it matters to get them right.
struct Probes {
  std::size_t features;
  std::vector<std::uint64_t> keys{};  ///< Probe after probe.
  std::vector<std::uint32_t> labels{};
  std::vector<float> weights{};

  std::uint64_t key(std::size_t probe, std::size_t feature) const {
    return keys[probe * features + feature];
  }
};

/// The rows that the model sees as `points`, or nearly. Both are one after another.
inline std::vector<double> rows_at(const ModelBase& model, const Schema& schema,
                                   std::span<const double> points) {
  std::vector<double> rows;
  for (const double value : points) {
    const auto f = rows.size() % model.features();
    const auto [first, last] = key_range(schema.features[f]);
    const auto key = first_key_where(
        first, last, [&](std::uint64_t own) { return model.input(f, own) >= value; });
    rows.push_back(schema.features[f].type.value(key));
  }
  return rows;
}

/// Draws probes on and around some guide rows, and from the whole domain. It is seeded, and uses no
/// distribution of the standard library, so a model always gets the same tables.
class ProbeDrawer {
 public:
  ProbeDrawer(const Model& model, const Schema& schema, std::span<const double> guides)
      : model_(model),
        features_(schema.features),
        guides_(guides),
        row_(features_.size()),
        probes_{features_.size()} {}

  /// `scatter` is how far from a guide a probe may lie, as a share of the distance between guides.
  /// `trust` is the share of the weight that goes to the guides and their surroundings.
  Probes run(std::size_t count, double scatter, double trust) {
    const auto rows = guides_.size() / features_.size();
    const auto taken = std::min(rows, count / 4 + 1);
    for (std::size_t i = 0; i < taken; ++i) {
      std::copy_n(&guides_[i * rows / taken * row_.size()], row_.size(), row_.begin());
      add(trust * std::min(0.25, 16 * static_cast<double>(rows) / static_cast<double>(count)),
          taken);
    }

    const double domain = domain_size(features_);
    const bool whole = domain <= static_cast<double>(count);
    const auto spread = whole ? static_cast<std::size_t>(domain)
                              : static_cast<std::size_t>((1 - trust) * static_cast<double>(count));
    for (std::size_t i = 0; i < spread; ++i) {
      if (whole) {
        row_ = nth_row(features_, i);
      } else {
        for (std::size_t f = 0; f < row_.size(); ++f) row_[f] = anywhere(f);
      }
      add(1 - trust, spread);
    }

    const auto around = whole ? count / 4 : count - spread;
    for (std::size_t i = 0; i < around; ++i) {
      const auto guide = random_() % rows;
      const double reach = scatter * fraction();
      for (std::size_t f = 0; f < row_.size(); ++f) {
        row_[f] = nearest(f, guides_[guide * row_.size() + f] + reach * difference(f));
      }
      add(trust * 0.75, around);
    }
    return std::move(probes_);
  }

 private:
  double fraction() { return static_cast<double>(random_() >> 11U) * 0x1p-53; }

  /// Between two guides.
  double difference(std::size_t f) {
    const auto rows = guides_.size() / row_.size();
    const double first = guides_[random_() % rows * row_.size() + f];
    return first - guides_[random_() % rows * row_.size() + f];
  }

  /// Most bit patterns of a float are absurdly large or small, so it is drawn by value.
  double anywhere(std::size_t f) {
    const Feature& feature = features_[f];
    const auto [first, last] = key_range(feature);
    const FeatureType& type = feature.type;
    if (!type.is_float()) return type.value(first + random_() % (last - first + 1));
    if (model_.schema().features[f].range) {
      return nearest(f, type.value(first) + fraction() * (type.value(last) - type.value(first)));
    }
    const double offset = 4 * difference(f);
    const double guide = guides_[random_() % (guides_.size() / row_.size()) * row_.size() + f];
    return nearest(f, guide + offset * fraction());
  }

  /// The feature's value that is nearest to `value`.
  double nearest(std::size_t f, double value) const {
    const FeatureType& type = features_[f].type;
    const auto [first, last] = key_range(features_[f]);
    value = std::clamp(value, type.value(first), type.value(last));
    return type.key(value) ? value : std::round(value);
  }

  /// Adds the current row, as one of `count` that share a weight.
  void add(double weight, std::size_t count) {
    Watch::poll();
    for (std::size_t f = 0; f < row_.size(); ++f) {
      probes_.keys.push_back(checked_key(features_[f], row_[f]));
    }
    probes_.labels.push_back(model_.predict(row_).label);
    // Weights differ a little, so that entries never tie and the budget can be met closely.
    probes_.weights.push_back(
        static_cast<float>(weight / static_cast<double>(count) * (1 + fraction() / 8)));
  }

  const Model& model_;
  const std::vector<Feature>& features_;
  std::span<const double> guides_;
  std::vector<double> row_;
  Probes probes_;
  std::mt19937_64 random_{1};
};

}  // namespace innet::detail
