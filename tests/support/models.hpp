#pragma once

#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <innet/models/model.hpp>

namespace support {

using innet::TreeRule;
using Row = std::vector<double>;

/// Draws the same numbers with every standard library, which the distributions do not.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  std::uint32_t below(std::size_t size) { return static_cast<std::uint32_t>(engine_() % size); }
  double between(double low, double high) {
    return low + (high - low) * below(1'000'000'000) / 1e9;
  }

 private:
  std::mt19937 engine_;
};

/// A name that ends in `?` is of an integer that may be missing.
inline innet::FeatureType type_named(const std::string& name) {
  if (!name.ends_with('?')) return innet::FeatureType(name);
  return innet::FeatureType(name.substr(0, name.size() - 1)).or_missing();
}

inline innet::Schema schema_of(const std::vector<std::string>& types) {
  innet::Schema schema;
  for (const auto& type : types) {
    schema.features.push_back(
        {innet::detail::concat("x", schema.features.size()), type_named(type)});
    if (type.ends_with('?')) schema.features.back().absent = innet::Absent::missing;
  }
  return schema;
}

struct Shape {
  std::vector<std::string> types{"u4", "i3", "u1", "u3"};
  TreeRule rule = TreeRule::argmax;
  unsigned trees = 4;
  unsigned depth = 4;
  unsigned scores = 3;
  bool vector_leaves = true;
  unsigned denominator =
      0;               ///< If not 0, leaves are whole multiples of its inverse, and tie often.
  bool bushy = false;  ///< No branch ends early.
};

inline double random_value(Random& random, const innet::FeatureType& type) {
  if (type.is_float()) return type.value(*type.key(random.between(-100, 100)));
  const auto numbers = innet::detail::number_keys(type);
  return type.value(numbers.first + random.below(numbers.size()));
}

template <class Scalar>
std::uint32_t grow(Random& random, const Shape& shape, innet::Tree<Scalar>& tree, unsigned depth,
                   unsigned width) {
  const auto id = static_cast<std::uint32_t>(tree.nodes.size());
  tree.nodes.emplace_back();
  if (depth == 0 || (!shape.bushy && random.below(8) == 0)) {
    for (unsigned i = 0; i < width; ++i) {
      const double share = (random.below(5) - 2.0) / std::max(1U, shape.denominator);
      tree.nodes[id].values.push_back(
          static_cast<Scalar>(shape.denominator > 0 ? share : random.between(-1, 1)));
    }
    return id;
  }
  innet::Split split{random.below(shape.types.size()), {}, random.below(2) == 0};
  for (auto count = random.below(6) == 0 ? random.below(5) : 1; count > 0; --count) {
    split.thresholds.push_back(random_value(random, type_named(shape.types[split.feature])));
  }
  std::sort(split.thresholds.begin(), split.thresholds.end());
  split.left = grow(random, shape, tree, depth - 1, width);
  split.right = grow(random, shape, tree, depth - 1, width);
  tree.nodes[id].split = split;
  return id;
}

template <class Scalar = double>
innet::TreeEnsemble<Scalar> random_ensemble(unsigned seed, const Shape& shape) {
  Random random(seed);
  const bool binary = shape.rule == TreeRule::above || shape.rule == TreeRule::at_least;
  const auto scores = binary ? 1 : shape.scores;
  innet::TreeEnsemble<Scalar> model;
  model.schema = schema_of(shape.types);
  model.input_steps.resize(shape.types.size());
  model.rule = shape.rule;
  for (unsigned k = 0; k < scores; ++k) {
    model.bias.push_back(static_cast<Scalar>(shape.denominator > 0 ? 0 : random.between(-1, 1)));
  }
  for (unsigned k = 0; shape.rule != TreeRule::values && k < (binary ? 2 : scores); ++k) {
    model.classes.push_back(std::to_string(k));
  }
  for (unsigned t = 0; t < shape.trees; ++t) {
    auto& tree = model.trees.emplace_back();
    tree.first_score = shape.vector_leaves ? 0 : t % scores;
    grow(random, shape, tree, shape.depth, shape.vector_leaves ? scores : 1);
  }
  return model;
}

/// One split on the first feature, between the classes "low" and "high".
inline innet::TreeEnsemble<double> stump(const std::vector<std::string>& types, double threshold) {
  innet::TreeEnsemble<double> model;
  model.schema = schema_of(types);
  auto& nodes = model.trees.emplace_back().nodes;
  nodes.resize(3);
  nodes[0].split = {0, {threshold}, false, 1, 2};
  nodes[1].values = {-1};
  nodes[2].values = {1};
  model.bias = {0};
  model.rule = TreeRule::above;
  model.classes = {"low", "high"};
  return model;
}

/// Goes through every rule, kind of leaf and number of trees as the seed rises.
inline Shape shape_for(unsigned seed) {
  Shape shape;
  shape.rule = static_cast<TreeRule>(seed % 4);
  shape.vector_leaves = seed / 4 % 2 == 0;
  shape.trees = 1 + seed % 5;
  return shape;
}

inline innet::Model random_model(unsigned seed, const Shape& shape) {
  return seed % 3 == 0 ? innet::Model(random_ensemble<float>(seed, shape))
                       : innet::Model(random_ensemble<double>(seed, shape));
}

/// Every input of a small schema.
inline std::vector<Row> all_rows(const innet::Schema& schema) {
  std::vector<Row> rows(1);
  for (const auto& feature : schema.features) {
    std::vector<Row> longer;
    for (const Row& row : rows) {
      for (std::uint32_t key = 0; key <= feature.type.last_key(); ++key) {
        longer.emplace_back(row).push_back(feature.type.value(key));
      }
    }
    rows = std::move(longer);
  }
  return rows;
}

/// Rows whose values are on and beside thresholds, at the ends of their types, or missing.
template <class Scalar>
std::vector<Row> hard_rows(const innet::TreeEnsemble<Scalar>& model, std::size_t count) {
  const auto& features = model.schema.features;
  std::vector<Row> values;
  for (const auto& feature : features) {
    const auto& type = feature.type;
    values.push_back({type.lowest(), type.highest(), 0});
    if (type.may_be_missing()) values.back().push_back(std::nan(""));
    if (type.is_float())
      values.back() = {std::nan(""), -std::nan(""), HUGE_VAL, -HUGE_VAL, 0.0, -0.0};
  }
  for (const auto& tree : model.trees) {
    for (const auto& node : tree.nodes) {
      const auto& type = features[node.split.feature].type;
      for (const double threshold : node.split.thresholds) {
        const auto key = type.key(threshold).value();
        for (const auto near : {key, std::min(key + 1, type.last_key())}) {
          values[node.split.feature].push_back(type.value(near));
        }
      }
    }
  }
  Random random(7);
  std::vector<Row> rows(count);
  for (Row& row : rows) {
    for (const Row& choices : values) row.push_back(choices[random.below(choices.size())]);
  }
  return rows;
}

/// Whether the answers are the same class, or values within `tolerance`.
inline bool agree(const innet::Prediction& a, const innet::Prediction& b, double tolerance = 0) {
  return a.label == b.label &&
         std::equal(a.values.begin(), a.values.end(), b.values.begin(), b.values.end(),
                    [&](double x, double y) { return std::abs(x - y) <= tolerance; });
}

}  // namespace support
