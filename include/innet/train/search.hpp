#pragma once

#include <string>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/models/dataset.hpp>
#include <innet/train/groups.hpp>
#include <innet/train/options.hpp>
#include <innet/train/trees.hpp>

/// Henna's offline workflow; docs/reference/henna.md has the method. The rows of each class should
/// be in the order of their capture. Each search throws Error if nothing fits.
namespace innet::train {

/// The budget of a search, and the bounds of its grid.
struct SearchOptions {
  Profile profile = Profile::tofino1();  ///< What the model must fit.
  // The most for each model of a cascade:
  std::size_t max_trees = 7;
  std::size_t max_depth = 0;  ///< 0 is no limit.
  std::size_t max_leaves = 1024;
  /// Each class's rows are cut into this many blocks, and each is the validation split in turn.
  std::size_t folds = 4;
};

/// The model that a search chose.
struct SearchResult {
  Model model;  ///< Trained on all the rows.
  /// On the validation splits. They also chose the model, so new rows may score a little less.
  double macro_f1;
  Fit fit;  ///< Of its tables, as `map_to_fit` lays them out.
  /// A line for people on each tree or forest in the model: its features and its size.
  std::vector<std::string> parts;
};

/// The tree or forest with the best macro F1 that is found to fit the profile.
INNET_API SearchResult best_forest(const Dataset& data, const SearchOptions& options = {},
                                   const Run& run = {});

/// The same for a cascade of trees and forests. A class that no row has is left out of its group.
/// Throws Error if a class is in two groups or in none.
INNET_API SearchResult best_cascade(const Dataset& data, const ClassGroups& groups,
                                    const SearchOptions& options = {}, const Run& run = {});

/// Whichever of those two scores more on the validation splits. In a tie it is the forest.
INNET_API SearchResult best_model(const Dataset& data, const ClassGroups& groups,
                                  const SearchOptions& options = {}, const Run& run = {});

/// `confused_groups`, for one large tree on the validation splits.
INNET_API ClassGroups find_groups(const Dataset& data, std::size_t count = 0,
                                  const SearchOptions& options = {}, const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/search.hpp>
#endif
