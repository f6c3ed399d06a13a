#pragma once

#include <utility>

#include <innet/train/search.hpp>
#include <innet/train/search/parts.hpp>

namespace innet::detail::training {

/// Checks the data and the options.
inline Folds folds_for(const Dataset& data, const train::SearchOptions& options) {
  start_classifier<TreeEnsemble<double>>(data);
  check_between("the number of classes in a search", data.classes().size(), 2, 512);
  check_largest(options.max_trees, options.max_leaves);
  check_between("the number of folds", options.folds, 2, 100);
  return {data, options.folds};
}

inline Shape largest_shape(const train::SearchOptions& options) {
  return {0, options.max_trees, options.max_depth, options.max_leaves};
}

/// The best cascade or, with no `groups`, forest. If none fits, it is the smallest.
inline train::SearchResult search(const Folds& folds, const ClassGroups* groups,
                                  const train::SearchOptions& options, const train::Run& run) {
  constexpr double scoring = 0.6;  // The share of the progress bar before fitting begins.
  Parts parts(folds, largest_shape(options), run);
  if (groups != nullptr) {
    parts.search_cascade(*groups, portion(run, 0, scoring));
  } else {
    parts.search_alone(portion(run, 0, scoring));
  }
  BudgetSearch budget(parts.candidates(), [&](const Plan& plan) {
    return map_to_fit(parts.model_of(plan), options.profile, {.first_that_fits = true}).fit.fits();
  });
  const Plan plan = budget.run(largest_shape(options), portion(run, scoring, 1));
  Model model = parts.model_of(plan);
  Fit fit = map_to_fit(model, options.profile).fit;
  train::SearchResult result{std::move(model), parts.macro_f1(plan), std::move(fit),
                             parts.describe(plan)};
  report(run, 1);
  return result;
}

inline train::SearchResult that_fits(train::SearchResult result) {
  check_fits(result.fit);
  return result;
}

}  // namespace innet::detail::training

namespace innet::train {

INNET_API SearchResult best_forest(const Dataset& data, const SearchOptions& options,
                                   const Run& run) {
  using namespace detail::training;
  return that_fits(search(folds_for(data, options), nullptr, options, run));
}

INNET_API SearchResult best_cascade(const Dataset& data, const ClassGroups& groups,
                                    const SearchOptions& options, const Run& run) {
  using namespace detail::training;
  return that_fits(search(folds_for(data, options), &groups, options, run));
}

INNET_API SearchResult best_model(const Dataset& data, const ClassGroups& groups,
                                  const SearchOptions& options, const Run& run) {
  using namespace detail::training;
  const Folds folds = folds_for(data, options);
  auto staged = search(folds, &groups, options, portion(run, 0, 0.5));
  auto single = search(folds, nullptr, options, portion(run, 0.5, 1));
  const bool cascade_wins =
      staged.fit.fits() && (!single.fit.fits() || staged.macro_f1 > single.macro_f1);
  return that_fits(std::move(cascade_wins ? staged : single));
}

INNET_API ClassGroups find_groups(const Dataset& data, std::size_t count,
                                  const SearchOptions& options, const Run& run) {
  using namespace detail::training;
  const Folds folds = folds_for(data, options);
  const Parts parts(folds, largest_shape(options), run);
  return cluster_classes(data.classes(), parts.confusion(run), count);
}

}  // namespace innet::train
