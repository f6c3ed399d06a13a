#pragma once

#include <array>
#include <string>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

#include "support/models.hpp"

/// Random models of the kinds that are not trees.
namespace support {

using innet::InputStep;
using innet::LinearRule;
using Types = std::vector<std::string>;

inline innet::detail::Matrix random_matrix(Random& random, std::size_t rows, std::size_t columns,
                                           double low, double high) {
  innet::detail::Matrix matrix(rows, columns);
  for (Eigen::Index i = 0; i < matrix.size(); ++i) matrix.data()[i] = random.between(low, high);
  return matrix;
}

/// Each feature's scaler takes its usual values, those of `random_value`, to about [-1, 1].
/// Some also clip.
template <class Form>
Form scaled_base(Random& random, const Types& types, std::size_t classes) {
  using Op = InputStep::Op;
  Form model;
  model.schema = schema_of(types);
  for (std::size_t k = 0; k < classes; ++k) model.classes.push_back(std::to_string(k));
  for (const auto& feature : model.schema.features) {
    const auto& type = feature.type;
    const double low = type.is_float() ? -100 : type.lowest();
    const double high = type.is_float() ? 100 : type.highest();
    auto& steps = model.input_steps.emplace_back();
    steps = {{Op::add, -(low + high) / 2}, {Op::divide, (high - low) * random.between(0.3, 0.6)}};
    if (random.below(4) == 0) steps.push_back({Op::at_least, random.between(-0.9, -0.2)});
    if (random.below(4) == 0) steps.push_back({Op::at_most, random.between(0.2, 0.9)});
  }
  return model;
}

inline innet::LinearModel random_linear(unsigned seed, const Types& types, LinearRule rule) {
  Random random(seed);
  const std::size_t classes = rule == LinearRule::values ? 0 : rule == LinearRule::above ? 2 : 4;
  const std::size_t scores = rule == LinearRule::above ? 1 : rule == LinearRule::pairwise ? 6 : 4;
  auto model = scaled_base<innet::LinearModel>(random, types, classes);
  if (seed % 5 == 4) model.input_steps[0].push_back({InputStep::Op::above, 0.1});
  model.rule = rule;
  model.weights = random_matrix(random, scores, types.size(), -3, 3);
  if (seed % 7 == 6) model.weights.col(0).setZero();
  model.bias = random_matrix(random, scores, 1, -0.5, 0.5);
  return model;
}

inline innet::GaussianBayes random_bayes(unsigned seed, const Types& types) {
  Random random(seed);
  auto model = scaled_base<innet::GaussianBayes>(random, types, 3);
  model.means = random_matrix(random, 3, types.size(), -0.8, 0.8);
  model.variances = random_matrix(random, 3, types.size(), 0.02, 0.3);
  model.log_priors = random_matrix(random, 3, 1, -2, -0.5);
  return model;
}

inline innet::KMeans random_kmeans(unsigned seed, const Types& types) {
  Random random(seed);
  auto model = scaled_base<innet::KMeans>(random, types, 4);
  model.centres = random_matrix(random, 4, types.size(), -0.8, 0.8);
  return model;
}

inline innet::Neighbours random_neighbours(unsigned seed, const Types& types) {
  Random random(seed);
  auto model = scaled_base<innet::Neighbours>(random, types, 3);
  model.points = random_matrix(random, 100, types.size(), -1, 1);
  while (model.labels.size() < 100) model.labels.push_back(random.below(3));
  model.k = 1 + seed % 5;
  return model;
}

/// Goes through every kind of model whose scores are sums of terms as the seed rises.
inline innet::Model random_additive(unsigned seed, const Types& types) {
  if (seed % 6 == 4) return innet::Model(random_bayes(seed, types));
  if (seed % 6 == 5) return innet::Model(random_kmeans(seed, types));
  return innet::Model(random_linear(seed, types, static_cast<LinearRule>(seed % 6)));
}

/// `widths` are the thresholds of each feature, and then the neurons of each layer.
inline innet::BinaryNetwork random_network(unsigned seed, const Types& types,
                                           const std::vector<unsigned>& widths) {
  Random random(seed);
  auto model = scaled_base<innet::BinaryNetwork>(random, types, widths.back());
  for (std::size_t f = 0; f < types.size(); ++f) {
    auto& own = model.thresholds.emplace_back();
    while (own.size() < widths[0]) own.push_back(random.between(-1.2, 1.2));
    std::sort(own.begin(), own.end());
  }
  auto inputs = widths[0] * types.size();
  for (std::size_t l = 1; l < widths.size(); inputs = widths[l++]) {
    auto& [weights, bias] = model.layers.emplace_back();
    weights = random_matrix(random, widths[l], inputs, 0, 2).cast<std::uint8_t>();
    bias = random_matrix(random, widths[l], 1, -2, 2).cast<int>().array() -
           static_cast<int>(inputs / 2);
  }
  return model;
}

/// Straight lines alone, with no clip.
inline innet::LinearModel plain_linear(unsigned seed, const Types& types, std::size_t classes) {
  Random random(seed);
  auto model = scaled_base<innet::LinearModel>(random, types, classes);
  for (auto& steps : model.input_steps) steps.resize(2);
  const std::size_t scores = classes == 2 ? 1 : classes;
  model.rule = classes == 2 ? LinearRule::above : LinearRule::argmax;
  model.weights = random_matrix(random, scores, types.size(), -3, 3);
  model.bias = random_matrix(random, scores, 1, -0.5, 0.5);
  return model;
}

/// Rows that close in, from both sides, on a boundary between two of the model's classes.
inline std::vector<Row> rows_near_ties(const innet::Model& model, std::size_t searches) {
  Random random(5);
  const auto& features = model.schema().features;
  std::vector<Row> rows;
  for (; searches > 0; --searches) {
    std::array<Row, 2> ends;
    for (Row& end : ends) {
      for (const auto& feature : features) end.push_back(random_value(random, feature.type));
    }
    const auto label = model.predict(ends[0]).label;
    if (label == model.predict(ends[1]).label) continue;
    for (unsigned step = 0; step < 28; ++step) {
      Row& middle = rows.emplace_back();
      for (std::size_t f = 0; f < features.size(); ++f) {
        const double x = (ends[0][f] + ends[1][f]) / 2;
        middle.push_back(features[f].type.is_float() ? x : std::floor(x));
      }
      ends[model.predict(middle).label == label ? 0 : 1] = middle;
    }
  }
  return rows;
}

/// Rows that the schema allows: of usual values, and of keys from anywhere, the ends among them.
inline std::vector<Row> varied_rows(const innet::Schema& schema, std::size_t count) {
  Random random(3);
  std::vector<Row> rows(count);
  for (Row& row : rows) {
    const bool usual = random.below(2) == 0;
    for (const auto& feature : schema.features) {
      const auto [first, last] = innet::detail::key_range(feature);
      auto key = *feature.type.key(random_value(random, feature.type));
      if (const auto choice = random.below(8); !usual && choice < 4) {
        const auto size = last - first + 1;
        const auto anywhere =
            size >> 32U <= 1 ? random.below(size) : size / 997 * random.below(997);
        key = choice == 0 ? first : choice == 1 ? last : first + anywhere;
      }
      row.push_back(feature.type.value(std::clamp(key, first, last)));
    }
  }
  return rows;
}

/// Changes one action, entry, constant or step at random. The pipeline stays well formed.
inline void spoil(innet::Pipeline& pipeline, Random& random) {
  auto& step = pipeline.ingress[random.below(pipeline.ingress.size())];
  if (auto* alu = std::get_if<innet::Alu>(&step)) {
    const bool shifts =
        alu->op == innet::Alu::Op::shift_left || alu->op == innet::Alu::Op::shift_right;
    auto& operand = shifts || random.below(2) == 0 ? alu->b : alu->a;
    if (operand.is_field) {
      operand = innet::Operand::constant(random.below(2));
    } else {
      operand.value ^= std::uint64_t{1}
                       << random.below(shifts ? 2 : innet::detail::width_for(operand.value));
    }
    return;
  }
  auto& table = std::get<innet::Table>(step);
  if (!table.entries.empty() && random.below(3) == 0) {
    table.entries.erase(table.entries.begin() + random.below(table.entries.size()));
    return;
  }
  const auto output = random.below(table.outputs.size());
  table.actions[random.below(table.actions.size())][output] ^=
      std::uint64_t{1} << random.below(pipeline.fields[table.outputs[output]].width);
}

}  // namespace support
