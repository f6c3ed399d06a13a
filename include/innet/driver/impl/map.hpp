#pragma once

#include <algorithm>
#include <random>
#include <span>

#include <innet/driver/compile/checks.hpp>
#include <innet/driver/map.hpp>
#include <innet/driver/predict/deep_forests.hpp>
#include <innet/mapping/common/cascade.hpp>
#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/mapping/quadtrees/probes.hpp>
#include <innet/mapping/search/layout.hpp>
#include <innet/mapping/search/ranking.hpp>
#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/stages/state_schedule.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/verify.hpp>

namespace innet {
namespace detail {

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
  options.confidence = given.confidence;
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

/// What a target prefers, where the options leave a choice.
struct Preferences {
  Mapping for_trees = Mapping::encode;
  /// Fewer entries for more steps. On a processor the steps would only cost time.
  bool few_entries = false;
};

inline Pipeline map_as(Mapping mapping, const Model& model, const MapOptions& given,
                       bool few_entries, std::span<const double> sample) {
  if (mapping == Mapping::paths)
    return mlnic::paths(model, tree_options<mlnic::PathOptions>(given));
  if (mapping == Mapping::direct)
    return planter::direct(model, tree_options<planter::DirectOptions>(given));
  if (mapping == Mapping::encode) {
    auto options = tree_options<planter::EncodeOptions>(given);
    options.sample = sample;
    options.few_entries = few_entries;
    return planter::encode_based(model, options);
  }
  if (given.decision > planter::Decision::sum || given.max_combinations) {
    fail("--decision and --max-combinations are not for the mapping \"lookup\"");
  }
  auto options = common_options<planter::LookupOptions>(given);
  options.action_bits = given.action_bits;
  // Other slices round differently, and a regressor must give the same values on every target.
  options.few_entries =
      few_entries && !model.classes().empty() && !given.slice_bits && !given.action_bits;
  options.slice_bits = given.slice_bits.value_or(options.slice_bits);
  return planter::lookup_based(model, options);
}

inline bool has_outside_part(const Model& model) {
  const auto* form = as_cascade(model);
  if (form == nullptr) return ModelAccess::is_outside(model);
  return std::any_of(form->parts.begin(), form->parts.end(),
                     [](const auto& part) { return has_outside_part(*part); });
}

/// The tables of the caller's own mapper, once they are known to be for this model.
inline Pipeline map_outside(const Model& model, const MapOptions& options) {
  Pipeline pipeline = options.mapper(model);
  at_place("the mapper's pipeline", [&] {
    validate(pipeline);
    check_comparable(model, pipeline);
  });
  return within_entries(std::move(pipeline), options.max_entries, "use a smaller model");
}

/// The tables as the options say, with no search.
inline Pipeline map_plainly(const Model& model, const MapOptions& options, Preferences prefers,
                            std::span<const double> sample) {
  const auto* form = as_cascade(model);
  if (form == nullptr) {
    if (!options.mapping && has_part<Neighbours>(model)) refuse_approximation();
    const Mapping best = is_of_trees(model) ? prefers.for_trees : own_mapping(model);
    auto pipeline =
        options.mapper && ModelAccess::is_outside(model)
            ? map_outside(model, options)
            : map_as(options.mapping.value_or(best), model, options, prefers.few_entries, sample);
    if (options.profile) pipeline = lower_for_stages(graph_of(pipeline));
    return pipeline;
  }
  auto pipeline = map_cascade(*form, [&](std::size_t p) {
    std::vector<double> own;
    for (auto rest = sample; !rest.empty(); rest = rest.subspan(form->features())) {
      for (const double value : form->row_of(p, rest)) own.push_back(value);
    }
    return map_plainly(*form->parts[p], options, prefers, own);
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
    search.confidence = options.confidence;
    search.frame = options.frame;
    search.must_fit = true;
    if (options.accepts) {
      search.accepts = [&](const Pipeline& pipeline) {
        const bool is_allowed = entry_count(pipeline) <= options.max_entries.value_or(SIZE_MAX);
        return !is_allowed || options.accepts(pipeline);  // One with too many is replaced below.
      };
    }
    auto found = map_to_fit(model, profile, search);
    if (!options.max_entries || entry_count(found.pipeline) <= *options.max_entries) return found;
  }
  auto placed =
      fit_as_it_is(model, map_plainly(model, options, {}, sample), profile, options.frame);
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

INNET_API void settle_profile(MapOptions& options, const Target* target) {
  if (!options.profile && target != nullptr && !target->profile.empty())
    options.profile = find_profile(std::string(target->profile));
  if (!options.profile && options.share != 1) fail("--share needs a --profile");
  if (options.profile) options.profile = options.profile->share(std::exchange(options.share, 1));
}

INNET_API Mapped unmapped(const Source& source, MapOptions options, const Target* target) {
  if (!source.model)
    fail(source.name, ": these are rules, not a model; use innet classify or compile");
  const auto& features = source.model->schema().features;
  if (options.sample.size() % features.size() != 0) {
    fail("the sample has ", options.sample.size(), " values, and a row has ", features.size());
  }
  if (!(options.max_combinations.value_or(0) >= 0)) fail("max_combinations must be 0 or more");
  if (options.mapper && !has_outside_part(*source.model))
    fail(source.name, ": a mapper is for outside forms, and this model has none");
  if (ModelAccess::is_outside(*source.model) && (options.match || options.chooses_tables()))
    fail(source.name, ": an outside form's tables are its mapper's, and take no such options");
  if (target && !target->gives_confidence) check_no_confidence(options.confidence, target->name);
  if (options.confidence) at_place(source.name, [&] { check_confidence(*source.model); });
  const auto has_field = [](const Feature& feature) { return !feature.field.empty(); };
  if (target && target->reads_packets && std::all_of(features.begin(), features.end(), has_field))
    check_no_fillers(*source.model, source.name);
  if (target && target->needs_32_bits) check_narrow(*source.model, source.name, target->name);
  settle_profile(options, target);
  if (const auto& profile = options.profile)
    detail::at_place(source.name, [&] {
      detail::check_state_fits(source.model->schema(), *profile, options.frame.sticks);
    });
  return {*source.model, source.name, std::move(options)};
}

INNET_API std::string summary_of(const Pipeline& pipeline, const std::optional<Verdict>& verdict) {
  const auto tables = tables_of(pipeline).size();
  const auto entries = entry_count(pipeline);
  return concat(entries, entries == 1 ? " entry in " : " entries in ", tables,
                tables == 1 ? " table" : " tables", "; the widest key has ", widest_key(pipeline),
                " bits\n", verdict ? innet::describe(*verdict, pipeline) : "not verified", '\n');
}

INNET_API std::string summary_of(const std::optional<Fit>& fit,
                                 const std::vector<std::string>& choices) {
  return concat(fit ? innet::describe(*fit) + '\n' : "",
                fit && fit->compiled ? innet::describe(*fit->compiled) + '\n' : "",
                choices.empty() ? "" : concat("layout: ", join(choices, ", "), '\n'));
}

}  // namespace detail

INNET_API Mapped map_model(const Source& source, MapOptions options, const Target* target) {
  Mapped mapped = detail::unmapped(source, std::move(options), target);
  const Model& model = mapped.model;
  MapOptions& own = mapped.options;
  const bool is_smartnic = target && target->hardware == Target::Hardware::smartnic;
  if (is_smartnic && own.profile)
    detail::fail(target->language, " is for a SmartNIC, and takes no --profile");
  mapped.has_quadtree =
      own.mapping == Mapping::encode && detail::has_part<Neighbours, KMeans>(model);
  std::vector<double> to_fit;
  if (mapped.has_quadtree) to_fit = detail::take_rows_to_fit(model, own.sample);
  detail::at_place(source.name, [&] {
    if (!own.profile) {
      const detail::Preferences prefers{
          is_smartnic ? Mapping::paths : Mapping::encode,
          target && target->hardware == Target::Hardware::network_switch};
      mapped.pipeline = detail::map_plainly(model, own, prefers, to_fit);
      return;
    }
    auto [pipeline, fit, choices] = detail::fit_model(model, own, to_fit, *own.profile);
    if (!fit.fits()) detail::fail(describe(fit));
    mapped.pipeline = std::move(pipeline);
    mapped.fit = std::move(fit);
    mapped.choices = std::move(choices);
  });
  return mapped;
}

INNET_API Mapped map_for_host(const Source& source, MapOptions options) {
  if (!options.is_default()) return map_model(source, std::move(options));
  Mapped plain = detail::unmapped(source, {}, nullptr);
  const Model& model = plain.model;
  if (detail::has_part<Neighbours>(model) || detail::has_outside_part(model)) return plain;
  if (detail::is_deep_forest(model)) return plain;
  if (!detail::has_part<LinearModel, GaussianBayes, KMeans>(model)) return map_model(source);
  try {
    Mapped mapped = map_model(source);
    // Wide scores leave few bits after the point. A regressor's epsilon grows with its values,
    // which is as it should be once a schema has said how large they are.
    const double epsilon = mapped.pipeline.epsilon;
    const bool is_coarse =
        model.classes().empty() ? epsilon > 1e-4 && !model.schema().typed : epsilon > 1e-5;
    return std::move(is_coarse ? plain : mapped);
  } catch (const Error&) {
    return plain;  // No fixed-point sum holds the scores, which the model computes all the same.
  }
}

INNET_API bool wants_confidence(const Model& model, const Policy& policy) try {
  if (policy.needs_confidence()) return true;
  detail::check_confidence(model);
  return policy.sends_events();
} catch (const Error&) {
  return false;  // Its events then have none.
}

INNET_API Verdict verify(const Mapped& mapped, std::optional<double> effort) {
  VerifyOptions options;
  options.effort = effort.value_or(options.effort);
  if (!(options.effort >= 0)) detail::fail("the effort must be 0 or more");
  options.sample = mapped.options.sample;
  return verify(mapped.model, mapped.pipeline, options);
}

INNET_API std::string summary_of(const Mapped& mapped, const std::optional<Verdict>& verdict) {
  return detail::summary_of(mapped.pipeline, verdict) +
         detail::summary_of(mapped.fit, mapped.choices);
}

INNET_API Notes notes_on(const Mapped& mapped) {
  auto texts = mapped.model.notes();
  if (mapped.options.action_bits) {
    texts.push_back(detail::concat(
        "scores can be off by ", detail::rounded(mapped.pipeline.epsilon),
        "; a narrower min and max for the features, in a schema, would lessen that"));
  }
  if (!mapped.options.sample.empty()) {
    const Verdict verdict = verify(mapped);
    if (!mapped.has_quadtree) texts.push_back(detail::headline(verdict, mapped.pipeline));
    if (verdict.sample) texts.push_back(detail::sample_line(*verdict.sample));
  }
  Notes notes;
  detail::add_notes(notes, mapped.name, texts);
  return notes;
}

}  // namespace innet
