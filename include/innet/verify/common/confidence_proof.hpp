#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include <innet/models/probability.hpp>
#include <innet/verify/common/argmax_proof.hpp>

namespace innet::detail {

/// What a proof of the sums has shown. Each of the model's scores is from `unit * sum + offset` to
/// `spread` above that. Where only their differences were proved, `offset` is NaN.
struct ProvedScores {
  double unit;
  double spread;
  double offset = NAN;
};

/// Bounds how far the winning class's probability can be outside the percent that the pipeline
/// gives as its confidence. It follows the steps from the sums on, and takes each run of each table
/// at its worst. Members throw NoProof.
class ConfidenceProof {
 public:
  /// `sums` has each class's, as `class_scores` gives them.
  ConfidenceProof(const Dataflow& flow, std::vector<Dataflow::Id> sums,
                  const Calibration& calibration, ProvedScores scores)
      : flow_(flow), sums_(std::move(sums)), calibration_(calibration), scores_(scores) {}

  double epsilon() const {
    if (!calibration_.picks_likeliest()) throw NoProof{"the label is not the likeliest class"};
    const Steps last = steps_of(flow_.outputs()[1]);
    // The exponentials and the doubles here round too, by far less than this.
    constexpr double own_rounding = 1e-12;
    return own_rounding + (calibration_.is_binary      ? of_binary(last)
                           : calibration_.is_softmax() ? of_softmax(last)
                                                       : of_greatest(last));
  }

 private:
  using Id = Dataflow::Id;

  struct Interval {
    double low;
    double high;
  };

  /// A table of one key, as its value on each run of the keys that can occur.
  struct Steps {
    struct Step {
      std::uint64_t first;
      std::uint64_t last;
      std::uint64_t value;
    };
    Id key;
    std::vector<Step> steps{};
  };

  static NoProof unknown() { return {"the confidence is not computed from the scores"}; }

  Steps steps_of(Id id) const {
    const auto& output = flow_[id];
    if (output.kind != Dataflow::Kind::output) throw unknown();
    const auto& [table, keys] = flow_.lookup(output.a);
    if (keys.size() != 1) throw unknown();
    const auto runs = runs_of(*table, flow_.pipeline().fields[table->keys[0].field].width);
    if (!runs) throw NoProof{concat("table ", table->name, " is not made of intervals")};
    const auto largest = flow_[keys[0]].largest;
    Steps own{keys[0]};
    for (auto run = runs->begin(); run != runs->end() && run->first <= largest; ++run) {
      const auto last = run + 1 == runs->end() ? largest : std::min(run[1].first - 1, largest);
      own.steps.push_back({run->first, last, table->actions[run->value][output.b]});
    }
    return own;
  }

  /// `probability(first, last)` bounds the probability where the key is between the two.
  template <class Probabilities>
  static double worst_step(const Steps& table, const Probabilities& probability) {
    double worst = 0;
    for (const auto& [first, last, percent] : table.steps) {
      if (percent > 100) throw NoProof{concat("the confidence can be ", percent)};
      const auto [low, high] = probability(first, last);
      if (percent > 0) worst = std::max(worst, static_cast<double>(percent) / 100 - low);
      if (percent < 100) worst = std::max(worst, high - static_cast<double>(percent + 1) / 100);
    }
    return worst;
  }

  double of_binary(const Steps& table) const {
    const auto even = flow_.sum_of(sums_[0]);
    if (table.key != sums_[1] || !even.terms.empty()) throw unknown();
    const auto lead = [&](std::uint64_t sum) {
      return scores_.unit * (sum < even.constant ? -static_cast<double>(even.constant - sum)
                                                 : static_cast<double>(sum - even.constant));
    };
    const auto at = [&](double x) { return calibration_.of_winner(calibration_.threshold + x); };
    return worst_step(table, [&](std::uint64_t first, std::uint64_t last) {
      const double low = lead(first) - scores_.spread;
      const double high = lead(last) + scores_.spread;
      return Interval{at(std::clamp(0.0, low, high)), std::max(at(low), at(high))};
    });
  }

  /// `id` must be the greatest of all the sums, and of nothing else.
  void check_greatest(Id id) const {
    const std::set<Id> sums(sums_.begin(), sums_.end());
    std::set<Id> seen;
    for (std::vector<Id> pending{id}; !pending.empty();) {
      const Id next = pending.back();
      pending.pop_back();
      if (!seen.insert(next).second || sums.contains(next)) continue;
      const auto* test = greater_of(flow_, flow_.whole(next));
      if (test == nullptr) throw unknown();
      pending.insert(pending.end(), {test->a, test->b});
    }
    if (!std::includes(seen.begin(), seen.end(), sums.begin(), sums.end())) throw unknown();
  }

  double of_greatest(const Steps& table) const {
    if (!calibration_.follows_one_score() || std::isnan(scores_.offset)) throw unknown();
    check_greatest(table.key);
    const auto score = [&](std::uint64_t sum, double side) {
      const double product = scores_.unit * static_cast<double>(sum);
      const double rounding = (product + std::abs(scores_.offset)) * 0x1p-50;
      return product + scores_.offset + side * rounding;
    };
    return worst_step(table, [&](std::uint64_t first, std::uint64_t last) {
      return Interval{calibration_.of_winner(score(first, -1)),
                      calibration_.of_winner(score(last, 1) + scores_.spread)};
    });
  }

  /// A run of a table of exponentials: its value, and the true ones that it stands for.
  struct Exponential {
    double value;
    Interval truth;
  };

  /// The runs of a table that is keyed on `(sum + ~best) >> shift`, which is all ones less the
  /// sum's distance from the best. The last is that of the distance 0. Adds the sum to `sums`.
  std::vector<Exponential> exponentials(Id output, std::vector<Id>& sums) const {
    const Steps table = steps_of(output);
    const auto& key = flow_[table.key];
    const auto& near = flow_[key.a];
    const auto& inverse = flow_[near.b];
    const auto is_constant = [&](Id id) { return flow_[id].kind == Dataflow::Kind::constant; };
    if (!key.is(Alu::Op::shift_right) || !near.is(Alu::Op::add) || !inverse.is(Alu::Op::xnor) ||
        !is_constant(key.b) || !is_constant(inverse.b) || flow_[inverse.b].largest != 0) {
      throw unknown();
    }
    check_greatest(inverse.a);
    const auto width = flow_.width(near.b);
    const auto shift = to_index(flow_[key.b].largest);
    const auto ones = low_bits(width);
    if (flow_[inverse.a].largest > ones || flow_.width(key.a) < width ||
        flow_.width(table.key) + shift != width) {
      throw NoProof{"a score's distance from the best does not fit its field"};
    }
    sums.push_back(near.a);

    const auto at = [&](std::uint64_t x) {
      return std::exp(-calibration_.steepness * scores_.unit * static_cast<double>(ones - x));
    };
    std::vector<Exponential> runs;
    runs.reserve(table.steps.size());
    for (const auto& [first, last, value] : table.steps) {
      runs.push_back(
          {static_cast<double>(value), {at(first << shift), at(last << shift | low_bits(shift))}});
    }
    return runs;
  }

  /// Let z be the true sum of the exponentials, of which the best class's is exactly 1. If each of
  /// the others is within `relative` of its own plus a constant, their total in the tables is
  /// within `relative * (z - 1)` plus those constants. That bounds z for each total, and the
  /// probability is 1 / z. Any `relative` gives a true bound, so several are tried.
  double of_softmax(const Steps& last) const {
    const auto total = flow_.sum_of(last.key);
    std::vector<Id> covered;
    std::vector<std::vector<Exponential>> tables;
    tables.reserve(total.terms.size());
    for (const Id term : total.terms) tables.push_back(exponentials(term, covered));
    if (total.constant != 0 ||
        !std::is_permutation(covered.begin(), covered.end(), sums_.begin(), sums_.end())) {
      throw unknown();
    }
    const double one = tables[0].back().value;
    for (const auto& runs : tables) {
      if (one == 0 || runs.back().value != one) throw NoProof{"the tables differ on exp(0)"};
    }

    double least = 1;
    for (int n = 0; n <= 32; ++n) {
      const double relative = n / 256.0;
      double absolute = 0;
      double spared = INFINITY;  // The best class adds no error, and it may be any of them.
      for (const auto& runs : tables) {
        double own = 0;
        for (const auto& [value, truth] : runs) {
          own = std::max({own, value / one - truth.low * (1 + relative),
                          truth.high * (1 - relative) - value / one});
        }
        absolute += own;
        spared = std::min(spared, own);
      }
      absolute -= spared;
      least =
          std::min(least, worst_step(last, [&](std::uint64_t first, std::uint64_t end) {
                     const double low =
                         (static_cast<double>(first) / one - absolute + relative) / (1 + relative);
                     const double high =
                         (static_cast<double>(end) / one + absolute - relative) / (1 - relative);
                     return Interval{1 / std::max(high, 1.0), 1 / std::max(low, 1.0)};
                   }));
    }
    return least + scores_.spread * calibration_.slope();
  }

  const Dataflow& flow_;
  std::vector<Id> sums_;
  Calibration calibration_;
  ProvedScores scores_;
};

/// The proved bound. Throws NoProof unless that is within the pipeline's claim.
inline double prove_confidence(const Dataflow& flow, bool reversed, const Calibration& calibration,
                               ProvedScores scores) {
  const double bound =
      ConfidenceProof(flow, class_scores(flow, reversed), calibration, scores).epsilon();
  const double claim = flow.pipeline().confidence_epsilon;
  if (bound <= claim) return bound;
  throw NoProof{concat("the confidence can be off by ", rounded(100 * bound),
                       " percentage points, not the stated ", rounded(100 * claim))};
}

}  // namespace innet::detail
