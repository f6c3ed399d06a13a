#pragma once

#include <vector>

#include <innet/train/flows/boosted.hpp>
#include <innet/train/search/budget.hpp>

namespace innet::detail::training {

/// Whether a model with all the data's features fits the switch.
using FitsSwitch = std::function<bool(const TreeEnsemble<double>&)>;

/// A model on some of the features of `schema`, as one on all of them.
inline TreeEnsemble<double> on_all_features(const Model& model, const Schema& schema) {
  auto form = model.as<TreeEnsemble<double>>();
  const auto& all = schema.features;
  for_each_split(form, [&](Split& split) {
    const auto& name = form.schema.features[split.feature].name;
    const auto same = [&](const Feature& feature) { return feature.name == name; };
    split.feature =
        static_cast<std::uint32_t>(std::find_if(all.begin(), all.end(), same) - all.begin());
  });
  form.schema = schema;
  form.input_steps.assign(all.size(), {});
  return form;
}

/// The search of `best_forest`, on the splits by capture, and without the forests that decide by
/// vote, which have no probabilities. If none fits, it gives the smallest.
inline Validated search_forests(const FlowDataset& data, const CaptureSplits& splits,
                                const std::vector<std::uint32_t>& columns, const Shape& most,
                                const FitsSwitch& fits, const train::Run& run) {
  constexpr double scoring = 0.6;  // The share of the progress bar before fitting begins.
  const auto rows = rows_of_equal_weight(data, Random(run.seed));
  const Dataset own = subset(data.rows, rows, columns);
  std::vector<std::uint32_t> fold_of(rows.size());
  for (std::size_t r = 0; r < rows.size(); ++r) fold_of[r] = splits.fold_of(rows[r]);
  const Folds folds(own, std::max<std::size_t>(splits.count(), 1), std::move(fold_of));
  PartTrainer trainer(folds, {own.classes(), identity_order(own.classes().size())}, most.depth,
                      most.leaves, run.seed);
  const auto as_it_is = [](auto /*fold*/, auto /*sample*/, auto label) { return label; };
  const std::vector candidates(
      1, search_grid(trainer, most, as_it_is, portion(run, 0, scoring), false));

  const Schema& schema = data.rows.schema();
  BudgetSearch budget(candidates, [&](const Plan& plan) {
    return fits(on_all_features(trainer.model(plan[0]), schema));
  });
  const Shape shape = budget.run(most, portion(run, scoring, 1))[0];
  FoldModels models(splits.count());
  for (std::size_t fold = 0; fold < models.size(); ++fold) {
    auto trees = trainer.cut_all(trainer.grow(fold, shape.features, shape.trees), shape);
    models[fold] = on_all_features(trainer.assemble(std::move(trees), own.schema(), false), schema);
  }
  return {on_all_features(trainer.model(shape), schema),
          validate_trees(data, splits, models, {shape.trees})[0]};
}

}  // namespace innet::detail::training
