#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/mapping/sums/confidence.hpp>
#include <innet/mapping/sums/rounding.hpp>
#include <innet/mapping/trees/code_table.hpp>

namespace innet::detail {

/// Decides by adding fixed-point scores, in unsigned fields that cannot overflow.
///
/// Each leaf value is rounded to a power of two, the unit, and stored above its tree's least.
class FixedSums {
 public:
  FixedSums(const TreeEnsemble<double>& model, const std::vector<KeyTree>& trees,
            std::optional<double> epsilon)
      : model_(model), trees_(trees) {
    for (const double bias : model.bias) scores_.push_back({bias});
    for (std::uint32_t t = 0; t < trees.size(); ++t) collect_addends(t);
    if (model.rule == TreeRule::above || model.rule == TreeRule::at_least) {
      // The threshold competes as the score of class 0.
      scores_.insert(scores_.begin(), Score{model.threshold});
    }
    choose_unit(epsilon);
  }

  /// Adds the values that each tree's table writes.
  void add_fields(Graph& graph) {
    for (std::size_t k = 0; k < scores_.size(); ++k) {
      for (Addend& addend : scores_[k].addends) {
        const auto largest = stored(addend, addend.spread.high);
        addend.field = graph.add_value(concat("tree_", addend.tree, "_score_", k),
                                       width_for(largest), largest);
      }
    }
  }

  /// What the table of one tree writes there.
  TreeResults results_of(std::size_t t) const {
    Watch::poll();
    TreeResults results{{}, LeafValues(trees_[t].size())};
    std::vector<const Addend*> addends;
    for (const Score& score : scores_) {
      const auto own = std::partition_point(score.addends.begin(), score.addends.end(),
                                            [&](const Addend& addend) { return addend.tree < t; });
      if (own == score.addends.end() || own->tree != t) continue;
      addends.push_back(&*own);
      results.fields.push_back(own->field);
    }
    for_each_leaf(model_.trees[t], trees_[t], [&](std::uint32_t node, const auto& values) {
      auto& own = results.of_node[node];
      own.reserve(addends.size());
      for (const Addend* addend : addends) own.push_back(stored(*addend, values[addend->position]));
    });
    return results;
  }

  /// Both of those, for all the trees.
  std::vector<TreeResults> add_results(Graph& graph) {
    add_fields(graph);
    std::vector<TreeResults> results;
    results.reserve(trees_.size());
    for (std::size_t t = 0; t < trees_.size(); ++t) results.push_back(results_of(t));
    return results;
  }

  /// For each score, the constant that its addends are added to.
  std::vector<std::uint64_t> starts() const {
    std::vector<std::uint64_t> starts(scores_.size());
    const double lowest = *std::min_element(plan_.starts.begin(), plan_.starts.end());
    for (std::size_t k = 0; model_.rule != TreeRule::values && k < starts.size(); ++k)
      starts[k] = static_cast<std::uint64_t>(plan_.starts[k] - lowest);
    return starts;
  }

  /// Appends the sum of each score, from the values of `add_results`.
  std::vector<ValueId> add_sums(Graph& graph) const {
    std::vector<ValueId> sums;
    for (const auto start : starts()) {
      std::vector terms{Operand::constant(start)};
      for (const Addend& addend : scores_[sums.size()].addends)
        terms.push_back(Operand::field(addend.field));
      sums.push_back(graph.sum(concat("sum_", sums.size()), std::move(terms), false));
    }
    return sums;
  }

  /// Makes the answer the argmax of `sums` or, for a regressor, the sums themselves.
  void add_decision(Graph& graph, const std::vector<ValueId>& sums) const {
    graph.epsilon = plan_.epsilon;
    graph.sum_unit = plan_.unit;
    if (model_.rule != TreeRule::values) {
      return graph.outputs.push_back({graph.argmax("label", sums, tie_order())});
    }
    for (std::size_t k = 0; k < sums.size(); ++k) {
      graph.outputs.push_back(
          {sums[k], plan_.unit / model_.divisor, plan_.starts[k] * plan_.unit / model_.divisor});
    }
  }

  /// Follows `add_decision`, for a model that passes `check_confidence`.
  void add_confidence(Graph& graph, const std::vector<ValueId>& sums, MatchKind match) const {
    // Taking each sum at its highest gives 7 sure trees of 10 a confidence of 70, and not of 69.
    const double lowest = *std::min_element(plan_.starts.begin(), plan_.starts.end());
    const SumScale scale{plan_.unit, model_.divisor, lowest - plan_.least_error};
    ConfidenceSteps(graph, model_.calibration(), scale, match).add(sums);
  }

 private:
  /// One tree's part of one score.
  struct Addend {
    std::uint32_t tree;
    std::size_t position;            ///< In each leaf's values.
    std::vector<double> distinct{};  ///< Its values. A deep tree has few but 0 and 1.
    Spread<double> spread{};
    ValueId field = 0;
  };

  struct Score {
    double bias;
    std::vector<Addend> addends{};
  };

  struct Plan {
    double unit = 1;
    double epsilon = 0;
    std::vector<double> starts{};  ///< For each score, in units: what the stored values add to.
    double least_error = 0;        ///< Of any of a classifier's sums, in units.
  };

  void collect_addends(std::uint32_t t) {
    Watch::poll();
    const auto& tree = model_.trees[t];
    const auto width = tree.nodes[*trees_[t].back().leaf].values.size();
    std::vector<std::vector<double>> by_position(width);
    for_each_leaf(tree, trees_[t], [&](std::uint32_t /*node*/, const auto& values) {
      for (std::size_t i = 0; i < width; ++i) by_position[i].push_back(values[i]);
    });
    for (std::size_t position = 0; position < width; ++position) {
      auto& all = by_position[position];
      std::sort(all.begin(), all.end());
      const Spread<double> spread{all.front(), all.back()};
      scores_[tree.first_score + position].addends.push_back(
          {t, position, {all.begin(), std::unique(all.begin(), all.end())}, spread});
    }
  }

  std::uint64_t stored(const Addend& addend, double value) const {
    return static_cast<std::uint64_t>(std::round(value / plan_.unit) -
                                      std::round(addend.spread.low / plan_.unit));
  }

  /// The classes from the one that wins a tie to the one that loses it.
  std::vector<std::uint32_t> tie_order() const {
    auto order = identity_order(scores_.size());
    if (model_.rule == TreeRule::at_least) std::swap(order[0], order[1]);
    return order;
  }

  /// The coarsest unit that keeps within `wanted`, or by default within what
  /// docs/reference/mapping.md says.
  void choose_unit(std::optional<double> wanted) {
    double span = 0;
    double addends = 0;
    for (const Score& score : scores_) {
      double own_span = 0;
      double own_magnitude = std::abs(score.bias);
      for (const Addend& addend : score.addends) {
        own_span += addend.spread.size();
        own_magnitude += addend.spread.magnitude();
      }
      span = std::max(span, own_span / model_.divisor);
      magnitude_ = std::max(magnitude_, own_magnitude);
      addends += static_cast<double>(score.addends.size() + 2);
    }
    const double target =
        wanted.value_or(model_.rule == TreeRule::values ? std::min(std::ldexp(span, -24), 5e-4)
                                                        : 5e-6 * std::min(1.0, span));

    // Down to `finest`, every count of units is a whole number that a double holds exactly.
    const double finest = std::ldexp(1, std::ilogb(std::max(magnitude_, 1e-200)) - 49);
    const double enough = std::clamp(target * model_.divisor / addends, finest, finest * 0x1p50);
    plan_ = make_plan(std::ldexp(1, std::ilogb(enough)));
    if (wanted && plan_.epsilon > *wanted) {
      fail("epsilon ", *wanted, " is out of reach; the least is ", rounded(plan_.epsilon));
    }
    while (plan_.unit < magnitude_) {
      Plan coarser = make_plan(plan_.unit * 2);
      if (coarser.epsilon > target) break;
      plan_ = std::move(coarser);
    }
  }

  Plan make_plan(double unit) const {
    Plan plan{unit, 0, std::vector<double>(scores_.size())};
    std::vector errors(scores_.size(), Spread<double>{0, 0});  // Rounded less true, in units.
    std::vector<double> biases;
    bool exact = true;
    for (std::size_t k = 0; k < scores_.size(); ++k) {
      Watch::poll();
      for (const Addend& addend : scores_[k].addends) {
        Spread<double> error;
        for (const double value : addend.distinct)
          error.include(std::round(value / unit) - value / unit);
        errors[k] += error;
        plan.starts[k] += std::round(addend.spread.low / unit);
        exact = exact && error.low == 0 && error.high == 0;
      }
      biases.push_back(scores_[k].bias / unit);
      exact = exact && std::fmod(scores_[k].bias, unit) == 0;
    }
    // Room for the rounding in the sums above, and in a library's own sums of doubles.
    const double slack = exact ? 0 : 0x1p-8;
    const double worst = model_.rule == TreeRule::values
                             ? centre(plan, errors, slack)
                             : stagger(tie_order(), biases, errors, slack, plan.starts);
    const auto last = tie_order().back();  // `stagger` puts all other errors above this one's.
    plan.least_error = errors[last].low + (std::round(biases[last]) - biases[last]) - slack / 2;
    plan.epsilon = worst * unit / model_.divisor * (1 + 0x1p-40);
    return plan;
  }

  /// Starts each score of a regressor so as to halve its error. Returns the worst, in units.
  double centre(Plan& plan, const std::vector<Spread<double>>& errors, double slack) const {
    double worst = 0;
    for (std::size_t k = 0; k < scores_.size(); ++k) {
      plan.starts[k] += scores_[k].bias / plan.unit - errors[k].middle();
      worst = std::max(worst, errors[k].size() / 2);
    }
    // An output's scale and offset are doubles, and round too.
    return worst + slack + magnitude_ / plan.unit * 0x1p-49;
  }

  const TreeEnsemble<double>& model_;
  const std::vector<KeyTree>& trees_;
  std::vector<Score> scores_;
  double magnitude_ = 0;  ///< No sum is further from 0.
  Plan plan_;
};

}  // namespace innet::detail
