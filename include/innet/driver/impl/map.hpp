#pragma once

#include <innet/driver/map.hpp>
#include <innet/driver/models/checks.hpp>
#include <innet/driver/models/choice.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/verify.hpp>

namespace innet {
namespace detail {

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
  const auto has_field = [](const Feature& feature) { return !feature.field.empty(); };
  if (target && target->reads_packets && std::all_of(features.begin(), features.end(), has_field))
    check_no_fillers(*source.model, source.name);
  if (target && target->needs_32_bits) check_narrow(*source.model, source.name, target->name);
  settle_profile(options, target);
  return {*source.model, source.name, std::move(options)};
}

INNET_API std::string summary_of(const Pipeline& pipeline, const std::optional<Verdict>& verdict) {
  const auto tables = tables_of(pipeline).size();
  return concat(entry_count(pipeline), " entries in ", tables, tables == 1 ? " table" : " tables",
                "; the widest key has ", widest_key(pipeline), " bits\n",
                verdict ? innet::describe(*verdict, pipeline) : "not verified", '\n');
}

INNET_API std::string summary_of(const std::optional<Fit>& fit,
                                 const std::vector<std::string>& choices) {
  return concat(fit ? innet::describe(*fit) + '\n' : "",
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
      const Mapping for_trees = is_smartnic ? Mapping::paths : Mapping::encode;
      mapped.pipeline = detail::map_plainly(model, own, for_trees, to_fit);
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
  if (detail::has_part<Neighbours>(model)) return plain;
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

INNET_API Verdict verify(const Mapped& mapped, std::optional<double> effort) {
  VerifyOptions options;
  options.effort = effort.value_or(options.effort);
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
