#pragma once

#include <innet/mapping/fit.hpp>
#include <innet/train/flows.hpp>
#include <innet/train/flows/forests.hpp>

namespace innet::detail::training {

inline Model finished(const TreeEnsemble<double>& form, const train::FlowOptions& options) {
  return Model(options.narrows ? trimmed(form) : form);
}

inline train::FlowResult flow_result(const Validated& chosen, const CaptureSplits& splits,
                                     const train::FlowOptions& options) {
  train::FlowResult result{finished(chosen.model, options), chosen.scores, {}, splits.notes()};
  const auto trees = chosen.model.trees.size();
  std::size_t leaves = 0;
  for (const auto& tree : chosen.model.trees) leaves += (tree.nodes.size() + 1) / 2;
  const auto bits = [&](Scope scope) {
    return StateRoom(options.profile).bits(result.model.schema(), scope);
  };
  result.notes.push_back(
      concat(trees, chosen.model.probability == Probability::softmax ? " boosted" : "",
             trees == 1 ? " tree, " : " trees, ", leaves, leaves == 1 ? " leaf" : " leaves",
             "; a switch needs ", bits(Scope::flow), " bits for each flow, and ", bits(Scope::host),
             " for each host"));
  const auto& [whole, late, slotless] = chosen.scores;
  result.notes.push_back(splits.count() == 0
                             ? "there are too few packets to validate on"
                             : concat("macro F1 ", rounded(whole), " on the validation splits, ",
                                      rounded(late), " with flows joined late, and ",
                                      rounded(slotless), " with no slot"));
  return result;
}

/// It has room for any policy: one with thresholds and, if the model keeps flows, verdicts that
/// stick.
inline Fit fit_with_policy(const Model& model, const Profile& profile, bool first_that_fits) {
  const FrameOptions frame{.policy = true, .sticks = StatePlan(model.schema()).flow_bits() > 0};
  const FitOptions options{.first_that_fits = first_that_fits, .confidence = true, .frame = frame};
  return map_to_fit(model, profile, options).fit;
}

inline void note_left_out(train::FlowResult& result, const Schema& schema, const Profile& profile) {
  std::vector<std::string> names;
  for (const Feature& feature : schema.features) {
    if (!StateRoom(profile).holds_alone(feature, schema)) names.push_back(quote(feature.name));
  }
  if (names.empty()) return;
  result.notes.push_back(
      concat(profile.name, " cannot have these fields, which are left out: ", join(names, ", ")));
}

/// The best of the first `sizes` boosted models that fits, if any does.
inline std::optional<Validated> boosted_that_fits(const BoostedSearch& search, std::size_t sizes,
                                                  const FitsSwitch& fits) {
  std::size_t fitting = 0;
  if (fits(search.of_size(sizes - 1).model)) fitting = sizes;
  while (fitting + 1 < sizes) {
    const auto middle = (fitting + sizes) / 2;
    (fits(search.of_size(middle - 1).model) ? fitting : sizes) = middle;
  }
  if (fitting == 0) return std::nullopt;
  Validated found = search.of_size(fitting - 1);
  found.model.steepness = search.steepness(fitting - 1);
  return found;
}

}  // namespace innet::detail::training

namespace innet::train {

INNET_API FlowResult best_for_flows(const FlowDataset& data, const FlowOptions& options,
                                    const Run& run) {
  using namespace detail::training;
  const auto& profile = options.profile;
  if (!options.boosts && !profile) detail::fail("a search among forests needs a profile");
  if (profile) detail::check_state_fits(data.rows.schema(), *profile);
  const CaptureSplits splits(data, options.folds);
  const Shape most{0, options.max_trees.value_or(7), options.max_depth,
                   options.max_leaves.value_or(1024)};
  check_largest(most.trees, most.leaves);
  const auto fits = [&](const TreeEnsemble<double>& form) {
    return !profile || fit_with_policy(finished(form, options), *profile, true).fits();
  };

  const double boosting = profile ? 0.5 : 1;  // The share of the progress bar before any forest.
  // For a forest, boosting only chooses the fields, and so has its own sizes.
  BoostedSearch search(data, splits, options.boosts ? options : FlowOptions());
  if (options.narrows) search.choose_fields(StateRoom(profile), portion(run, 0, 0.7 * boosting));
  std::optional<Validated> chosen;
  bool is_cut_short = true;
  if (options.boosts) {
    search.choose_leaves(run);
    const auto sizes = search.grow(portion(run, 0.7 * boosting, boosting));
    chosen = boosted_that_fits(search, sizes, fits);
    is_cut_short =
        !chosen || chosen->model.trees.size() < search.of_size(sizes - 1).model.trees.size();
  }
  if (is_cut_short) {
    auto forest =
        search_forests(data, splits, search.columns(), most, fits, portion(run, boosting, 1));
    if (!chosen || (merit_of(forest.scores) > merit_of(chosen->scores) && fits(forest.model)))
      chosen = std::move(forest);
  }

  FlowResult result = flow_result(chosen.value(), splits, options);
  if (profile && options.narrows) note_left_out(result, data.rows.schema(), *profile);
  if (profile) check_fits(result.fit.emplace(fit_with_policy(result.model, *profile, false)));
  report(run, 1);
  return result;
}

INNET_API FlowResult on_flows(const FlowDataset& data, const TreeTrainer& trainer,
                              const FlowOptions& options, const Run& run) {
  using namespace detail::training;
  const CaptureSplits splits(data, options.folds);
  const auto rows = rows_of_equal_weight(data, Random(run.seed));
  const auto columns = detail::identity_order(data.rows.features());
  const auto jobs = splits.count() + 1;
  FoldModels models(jobs);
  for (std::size_t fold = 0; fold < jobs; ++fold) {
    const Dataset own = subset(data.rows, splits.training(fold, rows), columns);
    const Model model = trainer(own, portion(run, share(fold, jobs), share(fold + 1, jobs)));
    if (!model.is<TreeEnsemble<double>>() || model.classes() != data.rows.classes())
      detail::fail("the trainer must make trees, with the classes of its rows");
    models[fold] = on_all_features(model, data.rows.schema());
  }
  Validated chosen{std::move(models.back()), {}};
  models.pop_back();
  chosen.scores = validate_trees(data, splits, models, {SIZE_MAX})[0];
  if (chosen.model.probability == Probability::softmax)
    chosen.model.steepness = best_steepness(data, splits, models, weights_for_macro_f1(data));
  return flow_result(chosen, splits, options);
}

}  // namespace innet::train
