#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <innet/mapping/common/step_table.hpp>
#include <innet/models/any_model.hpp>
#include <innet/pipeline/graph/operations.hpp>

/// The steps from the sums of scores to the confidence. See docs/reference/confidence.md.
namespace innet::detail {

/// Throws Error, which names the cause, unless the mappers can give `model` a confidence.
inline void check_confidence(const Model& model) {
  model.check_probabilities();
  const auto calibration = calibration_of(model);
  if (!calibration) fail("tables give no confidence for ", model.kind());
  if (!calibration->picks_likeliest())
    fail("tables give no confidence for a model whose threshold is not at even odds");
  // Lookup tables hold only the differences between the classes' scores.
  const bool is_known = calibration->is_softmax() || calibration->is_binary ||
                        (calibration->follows_one_score() && is_of_trees(model));
  if (!is_known) {
    fail("tables give no confidence for a model that sets ",
         calibration->rule == Probability::pairwise ? "pairs of classes against each other"
                                                    : "each class against the rest");
  }
}

/// What the sums stand for: no score is above `(sum + shift) * unit / divisor`, or more than the
/// graph's epsilon below it. Where only differences count, any shift will do.
struct SumScale {
  double unit;
  double divisor = 1;
  double shift = 0;
};

/// Appends the confidence to a graph whose label is the argmax of `sums`.
class ConfidenceSteps {
 public:
  ConfidenceSteps(Graph& graph, const Calibration& calibration, SumScale scale, MatchKind match)
      : graph_(graph), calibration_(calibration), scale_(scale), match_(match) {}

  void add(const std::vector<ValueId>& sums) {
    graph_.confidence_epsilon = graph_.epsilon * calibration_.slope() + 1e-9;
    if (calibration_.is_binary) return add_binary(sums[1], graph_.values[sums[0]].largest);
    const auto best = add_greatest(sums);
    if (calibration_.is_softmax()) return add_softmax(sums, best);
    add_percents(best, 0, [&](double sum) { return calibration_.of_winner(score(sum)); });
  }

 private:
  /// Each exponential is within `relative` of its value, plus its part of `absolute`. Then the
  /// reciprocal of their sum is within `softmax_error`.
  static constexpr double relative = 5.0 / 256;
  static constexpr double absolute = 0.003;
  static constexpr double softmax_error = 0.006;
  /// The most that the exponent changes within one key of a table. It is less than `relative`.
  static constexpr double key_step = 1.0 / 64;

  double score(double sum) const { return (sum + scale_.shift) * scale_.unit / scale_.divisor; }

  /// Class 0's sum is the constant `even`, which stands for the threshold.
  void add_binary(ValueId sum, std::uint64_t even) {
    const double step = scale_.unit / scale_.divisor;
    add_percents(sum, even, [&](double lead) {
      return calibration_.of_winner(calibration_.threshold + lead * step);
    });
  }

  /// Neighbours meet in rounds, so the stages grow only with the logarithm of the classes.
  ValueId add_greatest(std::vector<ValueId> values) {
    for (std::size_t i = 0; i + 1 < values.size(); i += 2) {
      const auto a = Operand::field(values[i]);
      const auto b = Operand::field(values[i + 1]);
      const auto width = std::max(graph_.values[a.value].width, graph_.values[b.value].width);
      const auto rises = add_step(graph_, concat("rises_", i / 2), 1, Alu::Op::less, a, b);
      values.push_back(
          graph_.compute(concat("greatest_", i / 2), width, Alu::Op::select, rises, b, a));
    }
    return values.back();
  }

  /// The last table. `probability` takes the key less `origin`, and on each side of that it only
  /// rises or only falls.
  void add_percents(ValueId key, std::uint64_t origin,
                    const std::function<double(double)>& probability) {
    const auto percent = [&](std::uint64_t x) {
      return whole_percent(probability(x < origin ? -static_cast<double>(origin - x)
                                                  : static_cast<double>(x - origin)));
    };
    const auto end = graph_.values[key].largest + 1;
    StepTable runs;
    for (std::uint64_t first = 0; first < end;) {
      const auto own = percent(first);
      runs.add(first, {own});
      first = first_key_where(first, first < origin ? std::min(origin, end) : end,
                              [&](std::uint64_t x) { return percent(x) != own; });
    }
    const auto confidence = graph_.add_value("confidence", width_for(100), 100);
    graph_.append(runs.finish("confidence", {key, match_}, graph_.values[key].width, {confidence}));
    graph_.outputs.push_back({confidence});
  }

  /// The winner's probability is 1 / (exp(score_0 - best) + exp(score_1 - best) + ...).
  /// A switch has no subtraction, so each key is `sum + ~best`: all ones, less the distance.
  void add_softmax(const std::vector<ValueId>& sums, ValueId best) {
    const auto width = graph_.values[best].width;
    const double step = calibration_.steepness * scale_.unit / scale_.divisor;
    unsigned shift = 0;
    while (shift + 1 < width && std::ldexp(step, static_cast<int>(shift) + 1) <= key_step) ++shift;
    const double error = absolute / static_cast<double>(std::max<std::size_t>(sums.size(), 2) - 1);
    const auto one = static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(4 / error)));
    const Table exponential = exponential_table(width - shift, shift, step, one, error);

    const auto inverse = add_step(graph_, "not_greatest", width, Alu::Op::xnor,
                                  Operand::field(best), Operand::constant(0));
    std::vector<ValueId> keys;
    keys.reserve(sums.size());
    for (const ValueId sum : sums) {
      const auto name = concat("near_", keys.size());
      const auto near = add_step(graph_, name, width, Alu::Op::add, Operand::field(sum), inverse);
      keys.push_back(graph_.compute(name + "_key", width - shift, Alu::Op::shift_right, near,
                                    Operand::constant(shift)));
    }
    std::vector<Operand> terms;
    terms.reserve(keys.size());
    for (const ValueId key : keys) {
      Table table = exponential;
      table.name = concat("exp_", terms.size());
      table.keys[0].field = key;
      terms.push_back(Operand::field(graph_.look_up(std::move(table))[0]));
    }
    add_percents(graph_.sum("exp_sum", std::move(terms)), 0,
                 [&](double total) { return one / std::max(total, one); });
    graph_.confidence_epsilon += softmax_error;
  }

  /// Gives `one * exp(-step * distance)`, for a key that is `~distance >> shift`. From the top key
  /// down, each run takes the least value that its first key allows, and keeps it while it may.
  Table exponential_table(unsigned width, unsigned shift, double step, double one,
                          double error) const {
    const auto at = [&](std::uint64_t distance) {
      return std::exp(-step * static_cast<double>(distance));
    };
    const auto keys = std::uint64_t{1} << width;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> falling;
    for (std::uint64_t done = 0; done < keys;) {
      const double least = std::ceil(one * (at(done << shift) * (1 - relative) - error));
      const double value = done == 0 ? one : std::max(least, 0.0);
      done = first_key_where(done + 1, keys, [&](std::uint64_t n) {
        return value > one * (at(n << shift | low_bits(shift)) * (1 + relative) + error);
      });
      falling.emplace_back(keys - done, static_cast<std::uint64_t>(value));
    }
    StepTable runs;
    for (auto run = falling.rbegin(); run != falling.rend(); ++run)
      runs.add(run->first, {run->second});
    return runs.finish({}, {0, match_}, width, {});
  }

  Graph& graph_;
  Calibration calibration_;
  SumScale scale_;
  MatchKind match_;
};

}  // namespace innet::detail
