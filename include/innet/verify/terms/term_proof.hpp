#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/models/bayes.hpp>
#include <innet/models/kmeans.hpp>
#include <innet/models/linear.hpp>
#include <innet/verify/common/confidence_proof.hpp>
#include <innet/verify/terms/feature_proof.hpp>

namespace innet::detail {

/// Bounds the error of a pipeline that adds tables on one feature each, in exact arithmetic.
/// Members throw NoProof.
class TermProof {
 public:
  TermProof(const Additive& model, const Pipeline& pipeline, const Dataflow& flow)
      : model_(model), pipeline_(pipeline), flow_(flow), errors_(model.scores()) {
    const auto sums = model.rule == LinearRule::pairwise ? pair_sums() : score_sums(flow);
    std::vector<Dyadic> units;
    for (std::size_t k = 0; k < sums.size(); ++k) {
      const bool values = model.rule == LinearRule::values;
      units.emplace_back(values ? pipeline.outputs[k].scale : pipeline.sum_unit);
      const Dyadic offset(values ? pipeline.outputs[k].offset : 0.0);
      errors_[k] = errors_[k] + Bounds::point(offset + units[k] * Dyadic(sums[k].constant) -
                                              Dyadic(model.bias[k]));
    }
    const auto tables = tables_by_feature(sums);
    for (FieldId f = 0; f < tables.size(); ++f) {
      Watch::poll();
      const FeatureProof proof(flow, model, pipeline.schema.features[f], f, tables[f]);
      for (std::size_t k = 0; k < sums.size(); ++k)
        errors_[k] = errors_[k] + proof.error(k, units[k]);
    }
  }

  /// For an argmax, the greatest lead that the model's class can have over the pipeline's.
  /// Otherwise the greatest error of a score.
  double epsilon() const {
    Bounds all = errors_[0];
    for (std::size_t k = 1; k < errors_.size(); ++k) {
      all.include(errors_[k].low);
      all.include(errors_[k].high);
      if (model_.rule == LinearRule::argmax && pipeline_.keeps_ties &&
          errors_[k - 1].low < errors_[k].high) {
        throw NoProof{
            concat("class ", k, " can overtake class ", k - 1, " where the model ties them")};
      }
    }
    if (model_.rule == LinearRule::argmax) return (all.high - all.low).over_at_most(1);
    if (model_.rule == LinearRule::pairwise && pipeline_.keeps_ties && Dyadic() < all.high) {
      throw NoProof{"a pair's first class can get its vote where the model ties them"};
    }
    return std::max(all.high, Dyadic() - all.low).over_at_most(1);
  }

  double confidence_epsilon() const {
    return prove_confidence(flow_, false, model_.calibration, {pipeline_.sum_unit, epsilon()});
  }

 private:
  /// Each pair's sum, where the class with most votes wins. A sum's zero counts as an error.
  std::vector<Dataflow::Sum> pair_sums() {
    const NoProof no_votes{"the label is not the class that wins most pairs"};
    const auto votes = score_sums(flow_);
    for (const auto& [constant, terms] : votes) {
      if (constant != 0 || terms.size() + 1 != votes.size()) throw no_votes;
    }
    std::vector<Dataflow::Sum> sums;
    for_each_pair(votes.size(), [&](std::size_t k, std::size_t first, std::size_t second) {
      const auto& won = flow_[votes[first].terms[second - 1]];
      const auto& lost = flow_[votes[second].terms[first]];
      if (!won.is(Alu::Op::less) || !lost.is(Alu::Op::less) || won.b != lost.a) throw no_votes;
      const auto& zero = flow_[won.a];
      const auto& one = flow_[lost.b];
      if (zero.kind != Dataflow::Kind::constant || one.kind != zero.kind || one.largest == 0 ||
          one.largest - 1 != zero.largest) {
        throw no_votes;
      }
      errors_[k] = Bounds::point(Dyadic(-pipeline_.sum_unit) * Dyadic(zero.largest));
      sums.push_back(flow_.sum_of(won.b));
    });
    return sums;
  }

  std::vector<std::vector<AddedTable>> tables_by_feature(
      const std::vector<Dataflow::Sum>& sums) const {
    const auto lookups = flow_.lookups_in(sums);
    std::vector<AddedTable> added(lookups.size());
    for (std::uint32_t k = 0; k < sums.size(); ++k) {
      for (const auto term : sums[k].terms) {
        AddedTable& table = added[place_in(lookups, flow_[term].a)];
        table.lookup = &flow_.lookup(flow_[term].a);
        table.outputs.emplace(k, flow_[term].b);
      }
    }
    std::vector<std::vector<AddedTable>> tables(model_.terms.size());
    for (AddedTable& table : added) {
      // Features are the first values, so a cone begins with its own.
      const auto cone = flow_.cone(table.lookup->keys);
      if (table.lookup->keys.size() != 1 || cone[0] >= tables.size()) {
        throw NoProof{concat("table ", table.lookup->table->name, " is not keyed on one feature")};
      }
      tables[cone[0]].push_back(std::move(table));
    }
    return tables;
  }

  const Additive& model_;
  const Pipeline& pipeline_;
  const Dataflow& flow_;
  std::vector<Bounds> errors_;  ///< For each score: the pipeline's less the model's.
};

/// How far the model's own floating-point arithmetic, scalers included, can move one score of a
/// regressor, or two scores of a classifier against each other.
template <AdditiveForm Form>
double source_rounding(const Form& form, const Schema& schema) {
  constexpr double unit = std::numeric_limits<double>::epsilon();
  double roundings = unit * static_cast<double>(form.features() + 4);
  if constexpr (std::same_as<Form, LinearModel>) {
    if (form.source_adds_floats) roundings *= std::numeric_limits<float>::epsilon() / unit;
  }
  std::vector<double> inputs;  // The most that each is, or is on the way.
  std::vector<double> errors;  // And the most that it is off by.
  for (std::size_t f = 0; f < form.features(); ++f) {
    const Ramp ramp = ramp_of(form, f, keys_in_range(schema.features[f]));
    const auto input = static_cast<double>(ramp.reach() + std::abs(ramp.offset));
    double error = 0;
    for (const InputStep& step : form.input_steps[f]) {
      error += input * (step.op == InputStep::Op::round_to_f32 ? 0x1p-24 : unit);
    }
    inputs.push_back(input);
    errors.push_back(error + input * roundings);
  }

  const auto dot = [](std::span<const double> a, std::span<const double> b) {
    return vector_of(a.size(), [&](std::size_t f) { return std::abs(a[f] * b[f]); }).sum();
  };
  double stairs = 0;  // What adding them rounds off.
  for (const Stairs& own : form.stairs) {
    double highest = 0;
    for (const double value : own.missing) highest = std::max(highest, std::abs(value));
    for (const auto& row : own.values) {
      for (const double value : row) highest = std::max(highest, std::abs(value));
    }
    stairs += highest * roundings;
  }
  double worst = 0;
  if constexpr (std::same_as<Form, LinearModel>) {
    const auto bias = values_of(form.bias);
    for (std::size_t k = 0; k < bias.size(); ++k)
      worst = std::max(worst, dot(row_at(form.weights, k), errors) + std::abs(bias[k]) * roundings);
    if (form.rule != LinearRule::argmax) return worst + stairs;
  } else if constexpr (std::same_as<Form, KMeans>) {
    for (std::size_t k = 0; k < form.classes.size(); ++k) {
      const auto centre = row_at(form.centres, k);
      worst = std::max(worst, 2 * dot(centre, errors) + dot(centre, centre) * roundings);
    }
  } else {
    Matrix slopes(form.means.rows(), form.means.cols());
    for (std::size_t i = 0; i < values_of(slopes).size(); ++i) {
      slopes.data()[i] =
          (std::abs(form.means.data()[i]) + inputs[i % inputs.size()]) / form.variances.data()[i];
    }
    const Vector moved = times(slopes, errors);
    const Vector peaks = form.peaks();
    for (std::size_t k = 0; k < form.classes.size(); ++k) {
      const double size =
          dot(row_at(slopes, k), row_at(form.means, k)) + std::abs(values_of(peaks)[k]);
      worst = std::max(worst, values_of(moved)[k] + size * roundings);
    }
  }
  return 2 * (worst + stairs);
}

}  // namespace innet::detail
