#pragma once

#include <cmath>
#include <random>
#include <span>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/models/detail/forest.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/verdict.hpp>

namespace innet::detail {

/// How far the model's own floating-point additions, in any order, can move one score of a
/// regressor, or two scores of a classifier against each other.
inline double source_rounding(const Forest& model) {
  std::vector<double> magnitudes;
  magnitudes.reserve(model.bias.size());
  for (const double bias : model.bias) magnitudes.push_back(std::abs(bias));
  std::vector<double> roundings(model.bias.size(), 1);  // The division.
  for (const auto& tree : model.trees) {
    std::vector<double> largest;
    for (const auto& [split, values] : tree.nodes) {
      largest.resize(std::max(largest.size(), values.size()));
      for (std::size_t i = 0; i < values.size(); ++i) {
        largest[i] = std::max(largest[i], std::abs(values[i]));
      }
    }
    for (std::size_t i = 0; i < largest.size(); ++i) {
      magnitudes[tree.first_score + i] += largest[i];
      ++roundings[tree.first_score + i];
    }
  }
  const double unit = model.adds_floats ? 0x1p-24 : 0x1p-53;
  double worst = 0;
  for (std::size_t k = 0; k < magnitudes.size(); ++k) {
    worst = std::max(worst, magnitudes[k] * roundings[k] * unit / (1 - roundings[k] * unit));
  }
  // A classifier compares probabilities, which can round to one value for scores a little apart.
  const double rounding = worst / model.divisor;
  return model.rule == TreeRule::values
             ? rounding
             : (model.rule == TreeRule::argmax ? 2 : 1) * rounding + 4 * unit;
}

inline std::uint64_t draw_key(const Feature& feature, std::mt19937_64& random) {
  return nth_key(feature, random() % key_count(feature));
}

/// Compares the model's and the interpreter's own answers, one input at a time.
class Judge {
 public:
  /// Differences in scores of up to `allowed` are not counted, and nor are those in confidence that
  /// are within the pipeline's claim and `confidence_rounding`.
  Judge(const Model& model, const Pipeline& pipeline, double allowed,
        double confidence_rounding = 0)
      : model_(model),
        pipeline_(pipeline),
        allowed_(allowed),
        allowed_confidence_(pipeline.confidence_epsilon + confidence_rounding) {}

  bool is_wrong(std::span<const double> row) {
    Watch::poll();
    const auto fields = final_fields(pipeline_, row);
    const auto& classes = pipeline_.classes;
    if (!classes.empty()) {
      const auto label = fields[pipeline_.outputs[0].field];
      if (has_confidence(pipeline_) && is_wrong_confidence(row, fields[pipeline_.outputs[1].field]))
        return true;
      if (label == model_.predict(row).label) return false;
      exact_ = false;
      return label >= classes.size() || !ModelAccess::visit_any(model_, [&](const auto& form) {
               return is_excused(form, row, label);
             });
    }
    const auto own =
        ModelAccess::visit(model_, [&](const auto& form) { return values(form, row); });
    double gap = 0;
    for (std::size_t k = 0; k < own.size(); ++k) {
      const Output& output = pipeline_.outputs[k];
      gap = std::max(gap, std::abs(score_of(output, fields[output.field]) - own[k]));
    }
    exact_ = exact_ && gap == 0;
    return gap > allowed_;
  }

  Counterexample example(const std::vector<double>& row, unsigned count = 0) const {
    Prediction own = model_.predict(row);
    if (has_confidence(pipeline_)) own.confidence = whole_percent(winning_probability(row));
    return {row, own, interpret(pipeline_, row), count};
  }

  /// Sets the status of tables that were right on every input.
  void acquit(Verdict& verdict) const {
    verdict.status = exact_ ? Verdict::Status::exact : Verdict::Status::within_epsilon;
    verdict.epsilon = exact_ ? 0 : allowed_;
    if (has_confidence(pipeline_))
      verdict.confidence_epsilon = exact_confidence_ ? 0 : allowed_confidence_;
    verdict.reason.clear();
  }

 private:
  double winning_probability(std::span<const double> row) const {
    return model_.probabilities(row)[model_.predict(row).label];
  }

  bool is_wrong_confidence(std::span<const double> row, std::uint64_t percent) {
    const double probability = winning_probability(row);
    if (percent == whole_percent(probability)) return false;
    exact_confidence_ = false;
    const double outside = std::max(static_cast<double>(percent) / 100 - probability,
                                    probability - static_cast<double>(percent + 1) / 100);
    return percent > 100 || outside >= allowed_confidence_;
  }

  /// Whether rounding may overturn a lead. It may not overturn a tie, if the pipeline keeps ties.
  bool is_close(double lead) const {
    return lead == 0 ? allowed_ > 0 && !pipeline_.keeps_ties : std::abs(lead) <= allowed_;
  }

  /// Whether rounding explains `label`, which the model does not give.
  template <class Form>
  bool is_excused(const Form& form, std::span<const double> row, std::uint64_t label) const {
    if constexpr (TreeForm<Form>) {
      const auto sums = form.sums(row);
      const double lead = form.rule == TreeRule::argmax ? sums[form.label(sums)] - sums[label]
                                                        : sums[0] - form.threshold;
      return is_close(lead / form.divisor);
    } else if constexpr (std::same_as<Form, Cascade>) {
      for (std::size_t g = 0; g < form.labels.size(); ++g) {
        const auto& own = form.labels[g];
        const auto k =
            static_cast<std::size_t>(std::find(own.begin(), own.end(), label) - own.begin());
        if (k < own.size()) return may_give(form, 0, row, g) && may_give(form, g + 1, row, k);
      }
      return false;
    } else if constexpr (requires { form.scores(row); }) {
      const Vector own = form.scores(row);
      const auto scores = values_of(own);
      if constexpr (std::same_as<Form, LinearModel>) {
        if (form.rule == LinearRule::above) return is_close(scores[0]);
        if (form.rule == LinearRule::pairwise) return can_win(scores, label);
      }
      return is_close(scores[first_greatest(scores)] - scores[label]);
    } else {
      return false;
    }
  }

  bool may_give(const Cascade& cascade, std::size_t part, std::span<const double> row,
                std::uint64_t label) const {
    const auto own = cascade.row_of(part, row);
    const Model& model = *cascade.parts[part];
    return ModelAccess::visit_any(model, [&](const auto& form) -> bool {
      return model.predict(own).label == label || is_excused(form, own, label);
    });
  }

  /// Whether `label` wins for some way in which the first ten close pairs can vote.
  bool can_win(std::span<const double> scores, std::uint64_t label) const {
    for (unsigned changes = 1, close = 1; changes < 1U << close; ++changes) {
      close = 0;
      std::vector<unsigned> votes(pipeline_.classes.size());
      for_each_pair(votes.size(), [&](auto k, auto first, auto second) {
        const bool changed = close < 10 && is_close(scores[k]) && (changes >> close++ & 1U) != 0;
        ++votes[(scores[k] > 0) != changed ? first : second];
      });
      if (first_greatest(votes) == label) return true;
    }
    return false;
  }

  /// A regressor's scores, before the link.
  template <class Form>
  static std::vector<double> values(const Form& form, std::span<const double> row) {
    std::vector<double> scores;
    if constexpr (TreeForm<Form>) {
      for (const auto sum : form.sums(row)) scores.push_back(sum / form.divisor);
    } else if constexpr (std::same_as<Form, LinearModel>) {
      const Vector own = form.scores(row);
      scores.assign(own.data(), own.data() + own.size());
    }
    return scores;
  }

  const Model& model_;
  const Pipeline& pipeline_;
  double allowed_;
  double allowed_confidence_;
  bool exact_confidence_ = true;
  bool exact_ = true;  ///< No input that was tried had even an allowed difference.
};

}  // namespace innet::detail
