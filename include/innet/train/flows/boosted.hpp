#pragma once

#include <algorithm>
#include <vector>

#include <innet/train/boost/booster.hpp>
#include <innet/train/flows/fields.hpp>
#include <innet/train/flows/validation.hpp>

namespace innet::detail::training {

/// A model that has all the data's features, and what the same recipe scored on the splits.
struct Validated {
  TreeEnsemble<double> model;
  train::SightScores scores;
};

/// Searches for a boosted model: first for its fields, and then for its number of trees.
class BoostedSearch {
 public:
  BoostedSearch(const FlowDataset& data, const CaptureSplits& splits,
                const train::FlowOptions& options)
      : data_(data),
        splits_(splits),
        problem_(data.rows, weights_for_macro_f1(data)),
        fields_(every_column(data.rows.features())) {
    most_.trees = options.max_trees.value_or(96);
    most_.max_leaves = std::min(options.max_leaves.value_or(most_.max_leaves), limits::depth.most);
    most_.max_depth = options.max_depth;
    check_boosting(most_, data.rows.classes().size());
  }

  /// Drops a quarter of the fields at a time, and keeps the fewest that score about as well as any.
  void choose_fields(const train::Run& run) {
    constexpr double hopeless = 0.03;  // So far below the best, fewer fields will not recover.
    constexpr double rounds = 8;       // For the progress alone.
    auto quick = most_;
    quick.trees = std::min<std::size_t>(quick.trees, 40);
    std::vector<std::vector<Splittable>> tried;
    std::vector<double> merits;
    for (auto fields = fields_;;) {
      const auto done = [&](std::size_t round) { return std::min(1.0, share(round, rounds)); };
      FieldChooser::Gains gains;
      const auto models =
          on_folds(fields, quick, portion(run, done(tried.size()), done(tried.size() + 1)), &gains);
      merits.push_back(merit_of(validate_trees(data_, splits_, models, {quick.trees})[0]));
      tried.push_back(fields);
      if (models.empty() || fields.size() == 1 || merits.back() < best_of(merits) - hopeless) break;
      const FieldChooser chooser(data_.rows.schema(), problem_.columns, std::move(gains));
      if (tried.size() == 1) chooser.narrow(fields);
      chooser.thin(fields, fields.size() * 3 / 4);
    }
    while (merits.back() < best_of(merits) - near_equal) merits.pop_back();
    fields_ = tried[merits.size() - 1];
  }

  std::vector<std::uint32_t> columns() const {
    std::vector<std::uint32_t> columns(fields_.size());
    for (std::size_t f = 0; f < columns.size(); ++f) columns[f] = fields_[f].column;
    return columns;
  }

  /// Trains the largest model, and validates each number of its first trees. Returns how many of
  /// those sizes are worth having: the last is the smallest that scores about as well as any.
  std::size_t grow(const train::Run& run) {
    for (std::size_t n = 1; n < most_.trees; n += std::max<std::size_t>(std::bit_floor(n) / 4, 1))
      sizes_.push_back(n);
    sizes_.push_back(most_.trees);
    const double validating = share(splits_.count(), splits_.count() + 1);
    of_folds_ = on_folds(fields_, most_, portion(run, 0, validating));
    scores_ = validate_trees(data_, splits_, of_folds_, sizes_);
    largest_ = booster(splits_.count(), fields_, most_, run.seed)
                   .run(portion(run, validating, 1).progress);
    if (of_folds_.empty()) return sizes_.size();
    std::vector<double> merits(scores_.size());
    std::transform(scores_.begin(), scores_.end(), merits.begin(), merit_of);
    std::size_t size = 0;
    while (merits[size] < best_of(merits) - near_equal) ++size;
    return size + 1;
  }

  /// The model of one of those sizes, whose probabilities are not yet calibrated.
  Validated of_size(std::size_t size) const {
    Validated own{largest_, scores_[size]};
    own.model.trees.resize(sizes_[size]);
    return own;
  }

  double steepness(std::size_t size) const {
    auto models = of_folds_;
    for (auto& model : models) model.trees.resize(sizes_[size]);
    return best_steepness(data_, splits_, models, problem_.weights);
  }

 private:
  /// A smaller model is taken if it loses no more merit than this.
  static constexpr double near_equal = 0.003;

  static double best_of(const std::vector<double>& merits) {
    return *std::max_element(merits.begin(), merits.end());
  }

  Booster booster(std::size_t fold, const std::vector<Splittable>& fields,
                  const train::BoostOptions& options, std::uint64_t seed) const {
    return {problem_, splits_.training(fold, identity_order(data_.rows.size())), fields, options,
            Random(seed, fold)};
  }

  FoldModels on_folds(const std::vector<Splittable>& fields, const train::BoostOptions& options,
                      const train::Run& run, FieldChooser::Gains* total = nullptr) const {
    FoldModels models(splits_.count());
    std::vector<FieldChooser::Gains> gains(models.size());
    for_each_job(models.size(), run, [&](std::size_t fold, const auto& within) {
      Booster own = booster(fold, fields, options, run.seed);
      models[fold] = own.run(within);
      gains[fold] = own.gains();
    });
    if (total == nullptr || gains.empty()) return models;
    *total = gains[0];
    for (std::size_t fold = 1; fold < gains.size(); ++fold) {
      for (std::size_t c = 0; c < total->size(); ++c) {
        auto& sums = (*total)[c];
        std::transform(sums.begin(), sums.end(), gains[fold][c].begin(), sums.begin(), std::plus());
      }
    }
    return models;
  }

  const FlowDataset& data_;
  const CaptureSplits& splits_;
  BoostProblem problem_;
  train::BoostOptions most_;
  std::vector<Splittable> fields_;

  std::vector<std::size_t> sizes_;          ///< Numbers of trees.
  std::vector<train::SightScores> scores_;  ///< For each of those.
  FoldModels of_folds_;
  TreeEnsemble<double> largest_;
};

}  // namespace innet::detail::training
