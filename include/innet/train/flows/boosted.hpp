#pragma once

#include <algorithm>
#include <bit>
#include <optional>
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

/// Searches for a boosted model: for its fields, then its leaves, and then its number of trees.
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
  /// Only fields that have room count.
  void choose_fields(const StateRoom& room, const train::Run& run) {
    constexpr double hopeless = 0.03;  // So far below the best, fewer fields will not recover.
    constexpr double rounds = 8;       // For the progress alone.
    const auto done = [](std::size_t round) { return std::min(1.0, share(round, rounds)); };
    std::vector<std::vector<Splittable>> tried;
    std::vector<double> merits;
    const Schema& schema = data_.rows.schema();
    auto fields = fields_;
    std::erase_if(fields, [&](const Splittable& field) {
      return !room.holds_alone(schema.features[field.column], schema);
    });
    if (fields.empty()) fail("the switch has no room for any of these fields");
    for (std::size_t round = 0;; ++round) {
      FieldChooser::Gains gains;
      const double merit =
          try_out(fields, most_.max_leaves, portion(run, done(round), done(round + 1)), &gains);
      const bool is_last = gains.empty() || fields.size() == 1;
      const FieldChooser chooser(schema, problem_.columns, std::move(gains), room);
      if (is_last || chooser.has_room(fields)) {
        merits.push_back(merit);
        tried.push_back(fields);
        if (is_last || merit < best_of(merits) - hopeless) break;
      }
      chooser.thin(fields);
      if (round == 0) chooser.narrow(fields);
    }
    while (merits.back() < best_of(merits) - near_equal) merits.pop_back();
    fields_ = tried[merits.size() - 1];
    merit_ = merits.back();
  }

  /// Halves the leaves while the model scores about as well as any so far.
  void choose_leaves(const train::Run& run) {
    const train::Run quietly{run.seed, run.threads};
    double best = merit_ ? *merit_ : try_out(fields_, most_.max_leaves, quietly);
    while (splits_.count() > 0 && most_.max_leaves >= 4) {
      const double merit = try_out(fields_, most_.max_leaves / 2, quietly);
      if (merit < best - near_equal) break;
      best = std::max(best, merit);
      most_.max_leaves /= 2;
    }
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

  /// The fold `count()` leaves no row out. With `credits`, the fold's own rows give the gains.
  Booster booster(std::size_t fold, const std::vector<Splittable>& fields,
                  const train::BoostOptions& options, std::uint64_t seed,
                  bool credits = false) const {
    auto rows = splits_.training(fold, identity_order(data_.rows.size()));
    const auto learnt = rows.size();
    for (std::uint32_t row = 0; credits && row < data_.rows.size(); ++row) {
      if (splits_.fold_of(row) == fold) rows.push_back(row);
    }
    return {problem_, std::move(rows), learnt, fields, options, Random(seed, fold)};
  }

  /// The merit of a model with only some of the trees, which is enough to compare it with others.
  double try_out(const std::vector<Splittable>& fields, std::size_t leaves, const train::Run& run,
                 FieldChooser::Gains* gains = nullptr) const {
    auto quick = most_;
    quick.trees = std::min<std::size_t>(quick.trees, 40);
    quick.max_leaves = leaves;
    const auto models = on_folds(fields, quick, run, gains);
    const auto scores = validate_trees(data_, splits_, models, {quick.trees})[0];
    return merit_of(scores);
  }

  FoldModels on_folds(const std::vector<Splittable>& fields, const train::BoostOptions& options,
                      const train::Run& run, FieldChooser::Gains* total = nullptr) const {
    FoldModels models(splits_.count());
    std::vector<FieldChooser::Gains> gains(models.size());
    for_each_job(models.size(), run, [&](std::size_t fold, const auto& within) {
      Booster own = booster(fold, fields, options, run.seed, total != nullptr);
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
  std::optional<double> merit_;  ///< Of those fields, once they are chosen.

  std::vector<std::size_t> sizes_;          ///< Numbers of trees.
  std::vector<train::SightScores> scores_;  ///< For each of those.
  FoldModels of_folds_;
  TreeEnsemble<double> largest_;
};

}  // namespace innet::detail::training
