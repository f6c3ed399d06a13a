#pragma once

#include <memory>
#include <span>
#include <vector>

#include <innet/models/base.hpp>

namespace innet {

class Model;

/// Classifiers in two levels, each of which may be a cascade itself. `innet::cascade` makes one.
struct Cascade : ModelBase {
  static constexpr std::string_view name = "a cascade";

  /// The model that picks the group, and then each group's own.
  std::vector<std::shared_ptr<const Model>> parts;
  /// For each group, the cascade's label for each label of its model.
  std::vector<std::vector<std::uint32_t>> labels;
  /// For each part, where its features are among the cascade's.
  std::vector<std::vector<std::uint32_t>> columns;

  std::vector<double> row_of(std::size_t part, std::span<const double> row) const {
    std::vector<double> own;
    for (const auto column : columns[part]) own.push_back(row[column]);
    return own;
  }

  /// The features of `part`, out of a schema for the whole cascade.
  Schema schema_of(std::size_t part, const Schema& whole) const {
    Schema own{{}, whole.named};
    own.typed = whole.typed;
    for (const auto column : columns[part]) own.features.push_back(whole.features[column]);
    return own;
  }

  // These are defined after Model, which they need.
  Prediction predict(std::span<const double> row) const;
  std::string name_of(std::size_t part) const;
};

}  // namespace innet
