#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include <innet/driver/predict/deep_forests.hpp>
#include <innet/engine/engine.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/models/detail/forest.hpp>

namespace innet::detail {

/// Gives a model's probabilities for many rows. Trees become tables whose outputs are their scores.
/// Other models are little more than a product or a search for each row, and answer by themselves.
class ProbabilityEngine {
 public:
  /// A model of several classes must have probabilities.
  ProbabilityEngine(const Model& model, const EngineOptions& options) : model_(model) {
    if (const auto* cascade = as_cascade(model)) {
      parts_.reserve(cascade->parts.size());
      for (const auto& part : cascade->parts) parts_.emplace_back(*part, options);
    } else if (is_of_trees(model) && model.classes().size() > 1) {
      map_scores(options);
    }
  }

  /// Throws Error for a value outside the model's schema.
  void run(std::span<const double> rows, std::span<double> out) const {
    const auto width = model_.schema().features.size();
    const auto classes = model_.classes().size();
    const auto count = rows.size() / width;
    const auto put = [&](std::size_t r, const std::vector<double>& own) {
      std::copy(own.begin(), own.end(), &out[r * classes]);
    };
    if (scores_) {
      const auto each = calibration_.is_binary ? 1 : classes;
      std::vector<double> scores(count * each);
      scores_->regress(rows, scores);
      std::vector<double> own;
      for (std::size_t r = 0; r < count; ++r) {
        own.assign(&scores[r * each], &scores[r * each] + each);
        calibration_.apply(own);
        put(r, own);
      }
    } else if (const auto* cascade = as_cascade(model_)) {
      const auto by_part = run_parts(*cascade, rows);
      for (std::size_t r = 0; r < count; ++r) {
        put(r, cascade->joint_probabilities([&](std::size_t p) {
          const auto each = cascade->parts[p]->classes().size();
          return std::vector(&by_part[p][r * each], &by_part[p][r * each] + each);
        }));
      }
    } else {
      for (std::size_t r = 0; r < count; ++r)
        put(r, model_.probabilities(rows.subspan(r * width, width)));
    }
  }

 private:
  /// The error that the tables may add to a probability.
  static constexpr double epsilon = 1e-7;

  void map_scores(const EngineOptions& options) {
    TreeEnsemble<double> regressor = forest_of(model_);
    calibration_ = regressor.calibration();
    regressor.rule = TreeRule::values;
    regressor.link = Link::identity;
    regressor.classes.clear();
    try {
      const planter::EncodeOptions exactly{.epsilon = epsilon / calibration_.steepness};
      if (is_deep_forest(model_)) {
        scores_.emplace(plan_forest(regressor, exactly.epsilon), options);
      } else {
        scores_.emplace(planter::encode_based(Model(std::move(regressor)), exactly), options);
      }
    } catch (const Error&) {
      scores_.reset();  // The trees are past a limit of the mapper, so the model answers.
    }
  }

  /// Each model's probabilities for all the rows, unless it has only one class.
  std::vector<std::vector<double>> run_parts(const Cascade& cascade,
                                             std::span<const double> rows) const {
    std::vector<std::vector<double>> by_part(parts_.size());
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      const auto classes = cascade.parts[p]->classes().size();
      if (classes == 1) continue;
      std::vector<double> own;
      for (auto rest = rows; !rest.empty(); rest = rest.subspan(cascade.features())) {
        for (const auto column : cascade.columns[p]) own.push_back(rest[column]);
      }
      by_part[p].resize(rows.size() / cascade.features() * classes);
      parts_[p].run(own, by_part[p]);
    }
    return by_part;
  }

  Model model_;
  std::optional<Engine> scores_;
  Calibration calibration_;  ///< For those scores.
  std::vector<ProbabilityEngine> parts_;
};

}  // namespace innet::detail
