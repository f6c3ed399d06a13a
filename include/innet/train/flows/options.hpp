#pragma once

#include <optional>
#include <string>
#include <vector>

#include <innet/models/flow_dataset.hpp>
#include <innet/models/metrics.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/fit.hpp>
#include <innet/train/options.hpp>

/// Part of <innet/train/flows.hpp>.
namespace innet::train {

struct FlowOptions {
  std::size_t folds = 3;  ///< Each class's captures are dealt to this many validation splits.
  bool narrows = true;    ///< If false, no type is narrowed, and boosting uses every feature.

  // The rest are for `best_for_flows`.
  std::optional<Profile> profile{};  ///< What the model must fit, with its state and a policy.
  bool boosts = true;                ///< If false, it is a tree or a forest, and needs a profile.
  /// By default 96 trees of 62 leaves for boosting, and 7 of 1,024 for a forest.
  std::optional<std::size_t> max_trees{}, max_leaves{};
  std::size_t max_depth = 0;  ///< 0 is no limit.
};

struct FlowResult {
  Model model;  ///< Trained on all the captures.
  /// In a search the splits also chose the model, so new captures may score a little less.
  SightScores validation;
  std::optional<Fit> fit{};          ///< Given a profile.
  std::vector<std::string> notes{};  ///< For people: its size, its state, and how it was validated.
};

}  // namespace innet::train
