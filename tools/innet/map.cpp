#include <random>

#include <innet/io/profile.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/search/ranking.hpp>

#include "commands.hpp"

namespace innet::cli {
namespace {

planter::Decision decision_named(const std::string& name) {
  using planter::Decision;
  return name == "labels"      ? Decision::labels
         : name == "votes"     ? Decision::votes
         : name == "certainty" ? Decision::certainty
                               : Decision::sum;
}

template <class Options>
Options common_options(const MappingArguments& arguments) {
  Options options;
  options.match = match_named(arguments.match);
  options.epsilon = arguments.epsilon;
  options.max_entries = arguments.max_entries;
  return options;
}

template <class Options>
Options tree_options(const MappingArguments& arguments) {
  if (arguments.action_bits || arguments.slice_bits) {
    detail::fail("--action-bits and --slice-bits are for the mapping \"lookup\"");
  }
  auto options = common_options<Options>(arguments);
  options.decision = decision_named(arguments.decision);
  options.max_combinations = arguments.max_combinations.value_or(options.max_combinations);
  return options;
}

Pipeline map_one(const Model& model, const MappingArguments& arguments,
                 std::span<const double> sample) {
  const std::string best(
      arguments.prefer_paths && detail::is_of_trees(model) ? "paths" : detail::best_mapping(model));
  const auto mapping = arguments.mapping.value_or(best);
  if (!arguments.mapping && detail::has_quadtree(model)) detail::refuse_approximation();
  if (mapping == "paths") return mlnic::paths(model, tree_options<mlnic::PathOptions>(arguments));
  if (mapping == "direct")
    return planter::direct(model, tree_options<planter::DirectOptions>(arguments));
  if (mapping == "encode") {
    auto options = tree_options<planter::EncodeOptions>(arguments);
    options.sample = sample;
    return planter::encode_based(model, options);
  }
  if (arguments.decision != "sum" || arguments.max_combinations) {
    detail::fail("--decision and --max-combinations are not for the mapping \"lookup\"");
  }
  auto options = common_options<planter::LookupOptions>(arguments);
  options.action_bits = arguments.action_bits;
  options.slice_bits = arguments.slice_bits.value_or(options.slice_bits);
  return planter::lookup_based(model, options);
}

Pipeline map_model(const Model& model, const MappingArguments& arguments,
                   std::span<const double> sample) {
  const auto* form = detail::as_cascade(model);
  if (form == nullptr) {
    auto pipeline = map_one(model, arguments, sample);
    if (arguments.profile) pipeline = detail::lower_for_stages(graph_of(pipeline));
    return pipeline;
  }
  auto pipeline = detail::map_cascade(*form, [&](std::size_t p) {
    std::vector<double> own;
    for (auto rest = sample; !rest.empty(); rest = rest.subspan(form->features())) {
      for (const double value : form->row_of(p, rest)) own.push_back(value);
    }
    return map_model(*form->parts[p], arguments, own);
  });
  return detail::within_entries(std::move(pipeline), arguments.max_entries, "use smaller models");
}

bool is_best_for_all(const Model& model, const std::string& mapping) {
  const auto* form = detail::as_cascade(model);
  if (form == nullptr) return mapping == detail::best_mapping(model);
  return std::all_of(form->parts.begin(), form->parts.end(),
                     [&](const auto& part) { return is_best_for_all(*part, mapping); });
}

/// Options that only one mapping has leave no room for a search, and the tables are as they say.
FittedPipeline fit_model(const Model& model, const MappingArguments& arguments,
                         std::span<const double> sample, const Profile& profile) {
  const bool fixed = (arguments.mapping && !is_best_for_all(model, *arguments.mapping)) ||
                     arguments.action_bits || arguments.slice_bits || arguments.max_combinations ||
                     detail::has_quadtree(model);
  if (!fixed) {
    FitOptions options{.epsilon = arguments.epsilon, .own_mapping = arguments.mapping.has_value()};
    if (arguments.match_given) options.match = match_named(arguments.match);
    if (arguments.decision_given) options.decision = decision_named(arguments.decision);
    auto found = map_to_fit(model, profile, options);
    if (!arguments.max_entries || entry_count(found.pipeline) <= *arguments.max_entries)
      return found;
  }
  auto pipeline = map_model(model, arguments, sample);
  auto placed = detail::fit_as_it_is(model, std::move(pipeline), profile);
  if (auto& lack = placed.fit.shortfall)
    lack->remedy += "; or leave out the mapping's options, so that other layouts are tried";
  return placed;
}

/// Leaves one row in eight in the sample, up to 2,000, and returns the others, to fit a quadtree
/// to. With no sample, the rows are those that nearest neighbours were trained on.
std::vector<double> take_rows_to_fit(Mapped& mapped) {
  using detail::ModelAccess;
  const Model& model = mapped.model;
  if (mapped.sample.empty() && ModelAccess::holds<Neighbours>(model)) {
    Schema schema = model.schema();
    for (Feature& feature : schema.features) feature.range = detail::finite_range(feature);
    mapped.sample =
        detail::rows_at(ModelAccess::base(model), schema, ModelAccess::view(model).points);
  }
  const auto all = std::exchange(mapped.sample, {});
  const auto width = model.schema().features.size();
  const auto rows = all.size() / width;
  std::vector<double> to_fit;
  std::mt19937_64 random(1);
  for (std::size_t r = 0, wanted = std::min<std::size_t>(rows / 8, 2'000); r < rows; ++r) {
    const bool is_held_out = random() % (rows - r) < wanted;
    if (is_held_out) --wanted;
    const auto row = std::span(all).subspan(r * width, width);
    auto& part = is_held_out ? mapped.sample : to_fit;
    part.insert(part.end(), row.begin(), row.end());
  }
  return to_fit;
}

bool asks_for_tables(const MappingArguments& a) {
  return a.mapping || a.epsilon || a.max_combinations || a.max_entries || a.action_bits ||
         a.slice_bits || a.sample || a.profile || a.share != 1 || a.match_given || a.decision_given;
}

}  // namespace

Profile profile_named(const std::string& name, double share) {
  for (const auto& profile : {Profile::tofino1(), Profile::tofino2(), Profile::bmv2()}) {
    if (profile.name == name) return profile.share(share);
  }
  if (!std::filesystem::exists(name)) {
    detail::fail("--profile ", detail::quote(name), " is not tofino1, tofino2, bmv2 or a file");
  }
  return load_profile(name).share(share);
}

std::optional<Profile> profile_of(const MappingArguments& arguments) {
  if (arguments.profile) return profile_named(*arguments.profile, arguments.share);
  if (arguments.share != 1) detail::fail("--share needs a --profile");
  return std::nullopt;
}

void add_tables(Mapped& mapped, const MappingArguments& arguments) {
  const auto profile = profile_of(arguments);
  mapped.has_quadtree =
      arguments.mapping == "encode" && detail::any_part(mapped.model, []<class Form>(const Form&) {
        return std::same_as<Form, Neighbours> || std::same_as<Form, KMeans>;
      });
  const auto sample = mapped.has_quadtree ? take_rows_to_fit(mapped) : std::vector<double>();
  if (!profile) {
    mapped.pipeline = detail::at_place(arguments.model,
                                       [&] { return map_model(mapped.model, arguments, sample); });
    return;
  }
  if (arguments.prefer_paths) detail::fail("Micro-C is for a SmartNIC, and takes no --profile");
  detail::at_place(arguments.model, [&] {
    auto [pipeline, fit, choices] = fit_model(mapped.model, arguments, sample, *profile);
    if (!fit.fits()) detail::fail(describe(fit));
    mapped.pipeline = std::move(pipeline);
    mapped.fit = std::move(fit);
    mapped.profile = *profile;
    mapped.choices = std::move(choices);
  });
}

void add_tables_for_host(Mapped& mapped, const MappingArguments& arguments) {
  const auto adds_terms = []<class Form>(const Form&) { return detail::AdditiveForm<Form>; };
  if (asks_for_tables(arguments)) return add_tables(mapped, arguments);
  if (detail::has_quadtree(mapped.model)) return;
  if (!detail::any_part(mapped.model, adds_terms)) return add_tables(mapped, arguments);
  try {
    add_tables(mapped, arguments);
  } catch (const Error&) {
    return;  // No fixed-point sum holds the scores, which the model computes all the same.
  }
  // Wide scores leave few bits after the point. A regressor's epsilon grows with its values, which
  // is as it should be once a schema has said how large they are.
  const double epsilon = mapped.pipeline.epsilon;
  const bool is_coarse = mapped.model.classes().empty()
                             ? epsilon > 1e-4 && !mapped.model.schema().typed
                             : epsilon > 1e-5;
  if (is_coarse) mapped.pipeline = {};
}

Mapped load_and_map(const MappingArguments& arguments) {
  Mapped mapped = load_unmapped(arguments);
  add_tables(mapped, arguments);
  return mapped;
}

}  // namespace innet::cli
