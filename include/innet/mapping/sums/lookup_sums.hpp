#pragma once

#include <vector>

#include <innet/core/watch.hpp>
#include <innet/mapping/sums/term_tables.hpp>

namespace innet::detail {

/// Rounds tables of terms to whole units, and adds them up in fields that cannot overflow.
/// Each addend is stored above the least of its table and score.
class LookupSums {
 public:
  struct Plan {
    double unit = 0;
    double epsilon = 0;
    bool keeps_ties = true;
    std::vector<Real> starts{};  ///< For each score, in units: what the stored values add to.
  };

  /// `gross` bounds the numbers from which the terms were computed.
  LookupSums(const Additive& model, TermTables terms, Real gross)
      : model_(model), terms_(std::move(terms)) {
    std::vector<Real> magnitudes;
    magnitudes.reserve(terms_.bias.size());
    for (const Real bias : terms_.bias) magnitudes.push_back(std::abs(bias));
    for (const TermTable& table : terms_.tables) {
      auto& spreads = spreads_.emplace_back(model.scores());
      for (std::size_t k = 0; k < model.scores(); ++k) {
        for (std::size_t row = 0; row < table.rows; ++row) spreads[k].include(table.value(row, k));
        magnitudes[k] += spreads[k].magnitude();
        widest_ = std::max(widest_, spreads[k].size());
      }
    }
    for (const Real magnitude : magnitudes) magnitude_ = std::max(magnitude_, magnitude);
    slack_ = std::numeric_limits<Real>::epsilon() *
             (32 * gross + static_cast<Real>(32 + model.terms.size()) * magnitude_);
  }

  /// The finest rounding in which no addend has more than `bits`.
  Plan with_bits(unsigned bits, bool keeps_ties) const {
    const Real unit = std::max(widest_ / static_cast<Real>(low_bits(bits)), magnitude_ * finest);
    return make_plan(static_cast<double>(unit * (1 + 0x1p-40L)), keeps_ties);
  }

  /// The plan with the fewest bits that is within `epsilon` or, if none is, the finest.
  Plan within(double epsilon) const {
    const auto guess = std::log2(1 + widest_ * static_cast<Real>(spreads_.size()) / epsilon);
    auto bits = static_cast<unsigned>(std::fmin(std::fmax(guess, 1), most_bits));
    Plan plan = with_bits(bits, true);
    for (; plan.epsilon <= epsilon && bits > 1; --bits) {
      Plan coarser = with_bits(bits - 1, true);
      if (coarser.epsilon > epsilon) break;
      plan = std::move(coarser);
    }
    while (plan.epsilon > epsilon && bits < most_bits) plan = with_bits(++bits, true);
    return plan;
  }

  /// Appends the tables, the additions and the decision.
  void add_steps(Graph& graph, const Plan& plan) const {
    graph.epsilon = plan.epsilon;
    graph.sum_unit = plan.unit;
    graph.keeps_ties = plan.keeps_ties;
    std::vector<std::vector<Operand>> parts(model_.scores());
    for (std::size_t t = 0; t < spreads_.size(); ++t) add_table(graph, t, plan.unit, parts);
    const auto add_sum = [&](std::size_t k, Real start) {
      parts[k].push_back(Operand::constant(static_cast<std::uint64_t>(start)));
      return graph.sum(concat("sum_", k), std::move(parts[k]));
    };

    const auto& starts = plan.starts;
    if (model_.rule == LinearRule::values) {
      for (std::size_t k = 0; k < starts.size(); ++k) {
        const auto offset = static_cast<double>(starts[k] * plan.unit);
        graph.outputs.push_back({add_sum(k, 0), plan.unit, offset});
      }
      return;
    }
    std::vector<ValueId> totals;
    if (model_.rule == LinearRule::argmax) {
      const Real lowest = *std::min_element(starts.begin(), starts.end());
      for (std::size_t k = 0; k < starts.size(); ++k)
        totals.push_back(add_sum(k, starts[k] - lowest));
    } else {
      std::vector<std::vector<Operand>> votes(graph.classes.size());
      for_each_pair(votes.size(), [&](std::size_t k, std::size_t first, std::size_t second) {
        const auto sum = Operand::field(add_sum(k, std::max<Real>(starts[k], 0)));
        const auto zero = static_cast<std::uint64_t>(std::max<Real>(-starts[k], 0));
        const auto vote = [&](std::size_t label, Operand a, Operand b) {
          const auto name = concat("pair_", k, "_for_", label);
          votes[label].push_back(add_step(graph, name, 1, Alu::Op::less, a, b));
        };
        vote(first, Operand::constant(zero), sum);
        vote(second, sum, Operand::constant(zero + 1));
      });
      for (auto& own : votes) {
        totals.push_back(graph.sum(concat("votes_", totals.size()), std::move(own)));
      }
    }
    graph.outputs = {{graph.argmax("label", totals)}};
  }

  /// The least unit, as a share of the greatest sum. Every count of units then fits a Real.
  static constexpr Real finest = std::max(std::numeric_limits<Real>::epsilon() * 16, 0x1p-59L);

  static constexpr unsigned most_bits = 60;

 private:
  Plan make_plan(double unit, bool keeps_ties) const {
    Plan plan{unit, 0, keeps_ties, std::vector<Real>(model_.scores())};
    std::vector<Real> biases;
    std::vector<Spread<Real>> errors;  // Rounded less true, in units.
    for (std::size_t k = 0; k < model_.scores(); ++k) {
      const auto [low, high] = terms_.errors[k];
      biases.push_back(terms_.bias[k] / unit);
      errors.push_back({(low - slack_) / unit, (high + slack_) / unit});
      for (std::size_t t = 0; t < spreads_.size(); ++t) {
        Watch::poll();
        const TermTable& table = terms_.tables[t];
        Spread<Real> error;
        for (std::size_t row = 0; row < table.rows; ++row) {
          const Real units = table.value(row, k) / unit;
          error.include(std::rint(units) - units);
        }
        errors[k] += error;
        plan.starts[k] += std::rint(spreads_[t][k].low / unit);
      }
    }
    const Real worst = model_.rule == LinearRule::argmax && keeps_ties
                           ? stagger(identity_order(biases.size()), biases, errors, {}, plan.starts)
                           : start_each(plan, biases, errors);
    plan.epsilon = static_cast<double>(worst * unit * (1 + 0x1p-40L));
    return plan;
  }

  /// Starts each score so as to halve its error, or, if a score of exactly 0 must stay a vote for
  /// the second of a pair, so that it is never too high. Returns the worst error, in units.
  Real start_each(Plan& plan, const std::vector<Real>& biases,
                  const std::vector<Spread<Real>>& errors) const {
    const bool values = model_.rule == LinearRule::values;
    Spread<Real> all;
    for (std::size_t k = 0; k < biases.size(); ++k) {
      const Real centred = biases[k] - errors[k].middle();
      const Real start = values            ? centred
                         : plan.keeps_ties ? std::floor(biases[k] - errors[k].high)
                                           : std::round(centred);
      plan.starts[k] += start;
      all.include(errors[k].low + (start - biases[k]));
      all.include(errors[k].high + (start - biases[k]));
    }
    // An output's offset and its value are doubles, and round too.
    if (values) return all.magnitude() + (magnitude_ / plan.unit + all.magnitude()) * 0x1p-50L;
    return model_.rule == LinearRule::argmax ? all.size() : all.magnitude();
  }

  void add_table(Graph& graph, std::size_t t, double unit,
                 std::vector<std::vector<Operand>>& parts) const {
    const TermTable& table = terms_.tables[t];
    const auto stored = [&](Real value, std::size_t k) {
      return static_cast<std::uint64_t>(std::rint(value / unit) -
                                        std::rint(spreads_[t][k].low / unit));
    };
    std::vector<std::size_t> scores;
    std::vector<ValueId> outputs;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const auto largest = stored(spreads_[t][k].high, k);
      if (largest == 0 && !(table.is_slice && scores.empty() && k + 1 == parts.size())) continue;
      scores.push_back(k);
      outputs.push_back(
          graph.add_value(concat(table.name, "_score_", k), width_for(largest), largest));
      parts[k].push_back(Operand::field(outputs.back()));
    }
    if (scores.empty()) return;

    StepTable runs;
    std::vector<std::uint64_t> values;
    for (std::size_t row = 0; row < table.rows; ++row) {
      values.clear();
      for (const auto k : scores) values.push_back(stored(table.value(row, k), k));
      runs.add(table.firsts.empty() ? row : table.firsts[row], values);
    }
    graph.ingress.emplace_back(
        runs.finish(table.name, table.key, graph.values[table.key.field].width, outputs));
  }

  const Additive& model_;
  TermTables terms_;
  std::vector<std::vector<Spread<Real>>> spreads_;  ///< By table and score.
  Real widest_ = 0;                                 ///< Of those.
  Real magnitude_ = 1e-200L;                        ///< No sum is further from 0.
  Real slack_ = 0;                                  ///< For the rounding in our own arithmetic.
};

}  // namespace innet::detail
