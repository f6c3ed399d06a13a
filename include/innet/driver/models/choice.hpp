#pragma once

#include <algorithm>
#include <random>
#include <span>

#include <innet/driver/map.hpp>
#include <innet/mapping/common/cascade.hpp>
#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/mapping/quadtrees/probes.hpp>
#include <innet/mapping/search/layout.hpp>
#include <innet/mapping/search/ranking.hpp>

/// Which mapper a model gets, and with what options.
namespace innet::detail {

/// Whether the model, or any part of a cascade, has one of the forms.
template <class... Wanted>
bool has_part(const Model& model) {
  const auto* form = as_cascade(model);
  if (form == nullptr) return model.is<Wanted...>();
  return std::any_of(form->parts.begin(), form->parts.end(),
                     [](const auto& part) { return has_part<Wanted...>(*part); });
}

inline Mapping own_mapping(const Model& model) {
  const auto name = best_mapping(model);
  return name == "lookup" ? Mapping::lookup : name == "direct" ? Mapping::direct : Mapping::encode;
}

inline bool is_best_for_all(const Model& model, Mapping mapping) {
  const auto* form = as_cascade(model);
  if (form == nullptr) return mapping == own_mapping(model);
  return std::all_of(form->parts.begin(), form->parts.end(),
                     [&](const auto& part) { return is_best_for_all(*part, mapping); });
}

template <class Options>
Options common_options(const MapOptions& given) {
  Options options;
  options.match = given.match.value_or(MatchKind::range);
  options.epsilon = given.epsilon;
  options.max_entries = given.max_entries;
  return options;
}

template <class Options>
Options tree_options(const MapOptions& given) {
  if (given.action_bits || given.slice_bits) {
    fail("--action-bits and --slice-bits are for the mapping \"lookup\"");
  }
  auto options = common_options<Options>(given);
  options.decision = given.decision.value_or(options.decision);
  options.max_combinations = given.max_combinations.value_or(options.max_combinations);
  return options;
}

inline Pipeline map_as(Mapping mapping, const Model& model, const MapOptions& given,
                       std::span<const double> sample) {
  if (mapping == Mapping::paths)
    return mlnic::paths(model, tree_options<mlnic::PathOptions>(given));
  if (mapping == Mapping::direct)
    return planter::direct(model, tree_options<planter::DirectOptions>(given));
  if (mapping == Mapping::encode) {
    auto options = tree_options<planter::EncodeOptions>(given);
    options.sample = sample;
    return planter::encode_based(model, options);
  }
  if (given.decision > planter::Decision::sum || given.max_combinations) {
    fail("--decision and --max-combinations are not for the mapping \"lookup\"");
  }
  auto options = common_options<planter::LookupOptions>(given);
  options.action_bits = given.action_bits;
  options.slice_bits = given.slice_bits.value_or(options.slice_bits);
  return planter::lookup_based(model, options);
}

/// The tables as the options say, with no search. `for_trees` is the default mapping of trees.
inline Pipeline map_plainly(const Model& model, const MapOptions& options, Mapping for_trees,
                            std::span<const double> sample) {
  const auto* form = as_cascade(model);
  if (form == nullptr) {
    if (!options.mapping && has_part<Neighbours>(model)) refuse_approximation();
    const Mapping best = is_of_trees(model) ? for_trees : own_mapping(model);
    auto pipeline = options.mapper && ModelAccess::is_outside(model)
                        ? options.mapper(model)
                        : map_as(options.mapping.value_or(best), model, options, sample);
    if (options.profile) pipeline = lower_for_stages(graph_of(pipeline));
    return pipeline;
  }
  auto pipeline = map_cascade(*form, [&](std::size_t p) {
    std::vector<double> own;
    for (auto rest = sample; !rest.empty(); rest = rest.subspan(form->features())) {
      for (const double value : form->row_of(p, rest)) own.push_back(value);
    }
    return map_plainly(*form->parts[p], options, for_trees, own);
  });
  return within_entries(std::move(pipeline), options.max_entries, "use smaller models");
}

/// Options that only one mapping has leave no room for a search, and the tables are as they say.
inline FittedPipeline fit_model(const Model& model, const MapOptions& options,
                                std::span<const double> sample, const Profile& profile) {
  const bool fixed = (options.mapping && !is_best_for_all(model, *options.mapping)) ||
                     options.action_bits || options.slice_bits || options.max_combinations ||
                     options.mapper || has_part<Neighbours>(model);
  if (!fixed) {
    FitOptions search{.epsilon = options.epsilon, .own_mapping = options.mapping.has_value()};
    search.match = options.match;
    search.decision = options.decision;
    auto found = map_to_fit(model, profile, search);
    if (!options.max_entries || entry_count(found.pipeline) <= *options.max_entries) return found;
  }
  auto placed = fit_as_it_is(model, map_plainly(model, options, Mapping::encode, sample), profile);
  if (auto& lack = placed.fit.shortfall)
    lack->remedy += "; or leave out the mapping's options, so that other layouts are tried";
  return placed;
}

/// Leaves one row in eight in `sample`, up to 2,000, and returns the others, to fit a quadtree to.
/// With no sample, the rows are those that nearest neighbours were trained on.
inline std::vector<double> take_rows_to_fit(const Model& model, std::vector<double>& sample) {
  if (sample.empty() && model.is<Neighbours>()) {
    Schema schema = model.schema();
    for (Feature& feature : schema.features) feature.range = finite_range(feature);
    sample = rows_at(ModelAccess::base(model), schema, ModelAccess::view(model).points);
  }
  const auto all = std::exchange(sample, {});
  const auto width = model.schema().features.size();
  const auto rows = all.size() / width;
  std::vector<double> to_fit;
  std::mt19937_64 random(1);
  for (std::size_t r = 0, wanted = std::min<std::size_t>(rows / 8, 2'000); r < rows; ++r) {
    const bool is_held_out = random() % (rows - r) < wanted;
    if (is_held_out) --wanted;
    const auto row = std::span(all).subspan(r * width, width);
    auto& part = is_held_out ? sample : to_fit;
    part.insert(part.end(), row.begin(), row.end());
  }
  return to_fit;
}

}  // namespace innet::detail
