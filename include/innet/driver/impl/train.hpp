#pragma once

#include <innet/driver/files/unlisted_output.hpp>
#include <innet/driver/predict/capture_scorer.hpp>
#include <innet/driver/train.hpp>
#include <innet/driver/train/cascade_flags.hpp>
#include <innet/driver/train/kinds.hpp>
#include <innet/io/dataset.hpp>
#include <innet/io/groups.hpp>
#include <innet/io/labelled_captures.hpp>
#include <innet/io/model.hpp>
#include <innet/io/text/csv.hpp>
#include <innet/models/cascade.hpp>
#include <innet/pipeline/stages/state_schedule.hpp>
#include <innet/train/flows.hpp>
#include <innet/train/groups.hpp>
#include <innet/train/search.hpp>
#include <innet/train/split.hpp>

namespace innet {
namespace detail {

/// The switch that a search is for. A model of flows has none unless something asks for one.
inline std::optional<Profile> searched_profile(const TrainOptions& a) {
  if (a.flows && !a.profile && !a.share) {
    const std::string own(a.target ? find_target(*a.target).profile : "");
    return own.empty() ? std::nullopt : std::optional(find_profile(own));
  }
  return find_profile(a.profile.value_or("tofino1")).share(a.share.value_or(1));
}

/// `name` is that of the rows.
inline train::SearchResult search_kind(const TrainOptions& a, const Dataset& data,
                                       const std::string& name) {
  train::SearchOptions options{searched_profile(a).value()};
  if (a.kind == "tree") options.max_trees = 1;
  set_if_given(options.max_trees, a.trees);
  set_if_given(options.max_depth, a.max_depth);
  set_if_given(options.max_leaves, a.max_leaves);
  set_if_given(options.folds, a.folds);
  ClassGroups groups;
  if (a.groups) {
    const Input input(*a.groups, a.unpack);
    groups = at_place(input.name(), [&] {
      return training::groups_among(read_groups(input.stream(), a.label.value_or("label")),
                                    data.classes());
    });
  }
  return at_place(name, [&] {
    if (a.kind_is({"tree", "forest"})) return train::best_forest(data, options, a.run);
    if (!a.groups) {
      groups =
          train::find_groups(data, a.group_count.value_or(0), options, {a.run.seed, a.run.threads});
    }
    return (a.kind == "best" ? train::best_model : train::best_cascade)(data, groups, options,
                                                                        a.run);
  });
}

inline bool learns_labels(const TrainOptions& a) {
  return !a.kind_is({"isolation", "kmeans", "pca", "autoencoder"});
}

inline void check_training(const TrainOptions& a) {
  if (std::count(model_kinds.begin(), model_kinds.end(), a.kind) == 0) {
    fail(quote(a.kind), " is not a kind of model; use ", join(model_kinds, ", "));
  }
  if (a.searches() && !a.kind_is({"tree", "forest", "cascade", "best"}))
    fail("no search fits --model ", a.kind, " to a switch");
  if (a.folds && !a.searches() && !a.flows)
    fail("--folds is for a search; give --profile or --share");
  if (a.run.threads > 1024) fail("--threads must be at most 1024, not ", a.run.threads);
  if (a.state) validate(*a.state);
  if (a.flows && !a.kind_is({"best", "tree", "forest", "boost"}))
    fail("--flows is for --model best, tree, forest and boost, and not for ", a.kind);
  if (a.flows && a.hold_out)
    fail("--flows validates on whole captures, and takes no --hold-out; use innet evaluate");
  if (a.flows && (a.groups || a.group_count)) fail("--flows makes no cascade, and takes no groups");
  if (a.flows && a.importance) fail("--flows takes no --importance");
  if (a.hold_out && !learns_labels(a)) {
    fail("--hold-out scores labels, which --model ", a.kind, " does not learn");
  }
}

inline std::optional<Schema> given_schema(const TrainOptions& a) {
  return a.schema ? load_schema(*a.schema) : a.own_schema;
}

inline DatasetOptions dataset_options(const TrainOptions& a) {
  DatasetOptions options{.features = a.features, .ignored = a.ignored};
  set_if_given(options.label, a.label);
  // A label that was asked for by name must exist, even where it is only to be left out.
  options.labelled = a.label || learns_labels(a);
  // A table of products or a grid grows with its key, and so does the room that a threshold takes.
  options.integers =
      a.searches() || !a.kind_is({"tree", "forest", "boost", "isolation", "bernoulli", "bnn"});
  options.schema = given_schema(a);
  if (a.state && options.schema) options.schema->state = a.state;
  return options;
}

inline StateOptions state_for_switch(const TrainOptions& a) {
  const auto profile = searched_profile(a);
  return profile && limits_state(*profile) ? tofino_state(*profile) : StateOptions();
}

inline CaptureOptions capture_options(const TrainOptions& a) {
  auto options = options_for_captures(a.devices, a.label.value_or("label"), a.unpack);
  if (a.flows) options.schema = flow_schema();
  if (const auto given = given_schema(a)) options.schema = *given;
  if (!a.features.empty()) options.schema = schema_from_names(a.features);
  for (const auto& name : a.ignored) {
    const auto same = [&](const Feature& feature) { return feature.name == name; };
    if (std::erase_if(options.schema.features, same) > 0) continue;
    fail("--ignore ", quote(name), " is not one of the default packet fields");
  }
  // A model of flows states even the default, since the idle time gives its fields their meaning.
  if (a.flows && !options.schema.state) options.schema.state = state_for_switch(a);
  if (a.state) options.schema.state = a.state;
  if (const auto profile = a.flows ? searched_profile(a) : std::nullopt)
    check_state_fits(options.schema, *profile);  // Before the captures are read.
  return options;
}

inline Trained train_on_captures(const std::string& path, const TrainOptions& a) {
  const auto options = capture_options(a);
  if (a.flows) return train_model(read_flows(path, options, a.run.seed), a, path);
  return train_model(read_captures(path, options), a, path);
}

inline train::FlowResult train_flows(const TrainOptions& a, const FlowDataset& data) {
  train::FlowOptions options{.narrows = !a.schema && !a.own_schema};
  set_if_given(options.folds, a.folds);
  if (!a.searches()) {
    const auto trainer = [&](const Dataset& rows, const train::Run& run) {
      std::vector<double> importance;
      return train_kind(a, rows, run, importance);
    };
    return train::on_flows(data, trainer, options, a.run);
  }
  options.profile = searched_profile(a);
  options.boosts = a.kind == "best";
  options.max_trees = a.kind == "tree" ? 1 : a.trees;
  options.max_leaves = a.max_leaves;
  set_if_given(options.max_depth, a.max_depth);
  return train::best_for_flows(data, options, a.run);
}

/// Shows a column that should not have been a feature, and the types that later rows must fit.
inline std::string describe_training(const Dataset& data, const Model& model) {
  constexpr std::size_t most_named = 40;
  std::vector<std::string> features;
  for (const Feature& feature : model.schema().features) {
    features.push_back(concat(quote(feature.name), ' ', feature.type.name()));
  }
  if (features.size() > most_named) {
    features[most_named] = concat("and ", features.size() - most_named, " more");
    features.resize(most_named + 1);
  }
  const auto classes = model.classes().size();
  return concat("trained on ", data.size(), " rows",
                classes > 0 ? concat(" for ", classes, " classes") : "", ", with the features ",
                join(features, ", "));
}

inline std::string model_file(const TrainOptions& a) {
  if (!a.output) return "model.json";
  return a.target ? (std::filesystem::path(*a.output) / "model.json").string() : *a.output;
}

inline bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code absent;
  return std::filesystem::equivalent(one, other, absent);
}

/// Writes the model, or all the files of its target. `fit` is that of a search for a switch.
inline void write_trained(Trained& result, const TrainOptions& a, const Fit* fit,
                          const Dataset* held_out) {
  // The tables are those that `compile` would make of the model's file, for the same switch.
  const auto file = model_file(a);
  const Model& model = result.model;
  CompileOptions options{
      .target = a.target.value_or(""), .with_model = true, .directory = a.output};
  if (fit != nullptr) options.map.profile = searched_profile(a);
  if (held_out != nullptr) {
    options.score = [&](const Mapped& mapped) {
      return result.scored.emplace(score(mapped, *held_out, "the held-out rows"));
    };
  }
  if (a.target) {
    static_cast<Product&>(result) = compile({model, file}, std::move(options));
    return;
  }
  if (held_out != nullptr) options.score(map_for_host({model, file}, std::move(options.map)));
  if (a.output) replace_model(file, model);
  add_notes(result.notes, file, model.notes());
  if (fit != nullptr) add_notes(result.notes, file, {describe(*fit)});
}

}  // namespace detail

INNET_API void replace_model(const std::string& path, const Model& model) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored) &&
      !std::filesystem::is_empty(path, ignored) && !detail::is_innet_model(path)) {
    detail::fail(
        path,
        ": is not an innet model, so it is not replaced; move it away, or give -o another name");
  }
  save_model(path, model);
}

INNET_API StateOptions default_state(const TrainOptions& a) {
  const auto given = detail::given_schema(a);
  const auto stated = given ? given->state : std::nullopt;
  return stated.value_or(a.flows ? detail::state_for_switch(a) : StateOptions());
}

INNET_API Trained train_model(const Dataset& all, const TrainOptions& a, const std::string& name) {
  detail::check_training(a);
  if (a.flows) detail::fail(name, ": --flows needs captures, and these are rows");
  std::optional<train::SplitRows> split;
  if (a.hold_out) split = detail::at_place(name, [&] { return train::hold_out(all, *a.hold_out); });
  const Dataset& data = split ? split->training : all;
  std::optional<train::SearchResult> found;
  if (a.searches()) found = detail::search_kind(a, data, name);
  std::vector<double> importance;
  const auto train_plainly = [&] { return detail::train_kind(a, data, a.run, importance); };
  const Model model = found ? found->model : detail::at_place(name, train_plainly);
  Trained result{{}, a.state ? with_state(model, *a.state) : model, std::move(importance)};
  detail::write_trained(result, a, found ? &found->fit : nullptr,
                        split ? &split->held_out : nullptr);

  const auto file = detail::model_file(a);
  detail::add_notes(result.notes, name, all.notes());
  detail::add_notes(result.notes, file, {detail::describe_training(data, model)});
  if (found) {
    found->parts.push_back("macro F1 " + detail::rounded(found->macro_f1) +
                           " on the validation splits");
    detail::add_notes(result.notes, file, found->parts);
  }
  if (result.scored) {
    const auto scores = result.scored->confusion.metrics().macro;
    result.summary += detail::concat("macro F1 ", detail::rounded(scores.f1), " on ", scores.rows,
                                     " held-out rows\n");
  }
  if (a.importance) result.summary += "feature,importance\n";
  for (std::size_t f = 0; a.importance && f < result.importance.size(); ++f) {
    const auto feature = detail::csv_cell(data.schema().features[f].name);
    result.summary += detail::concat(feature, ',', result.importance[f], '\n');
  }
  return result;
}

INNET_API Trained train_model(const DataFrame& frame, const TrainOptions& a) {
  detail::check_training(a);
  if (a.devices) detail::fail("--devices labels captures, and these are rows");
  return train_model(read_dataset(frame, detail::dataset_options(a)), a);
}

INNET_API Trained train_model(const FlowDataset& all, const TrainOptions& options,
                              const std::string& name) {
  TrainOptions a = options;
  a.flows = true;
  detail::check_training(a);
  const auto found = detail::at_place(name, [&] { return detail::train_flows(a, all); });
  Trained result{{}, found.model, {}, {}, found.validation};
  detail::write_trained(result, a, found.fit ? &*found.fit : nullptr, nullptr);
  const auto file = detail::model_file(a);
  detail::add_notes(result.notes, name, all.rows.notes());
  detail::add_notes(result.notes, file, {detail::describe_training(all.rows, found.model)});
  detail::add_notes(result.notes, file, found.notes);
  return result;
}

INNET_API Trained train_model(const std::string& rows, const TrainOptions& a) {
  detail::check_training(a);
  const auto check_kept = [&](const std::optional<std::string>& input, std::string_view what) {
    const auto file = detail::model_file(a);
    if (!a.output || !input || !detail::is_same_file(*input, file)) return;
    detail::fail(file, ": the model would replace its own ", what, "; give -o another name");
  };
  check_kept(rows, "rows");
  check_kept(a.schema, "schema");
  check_kept(a.devices, "devices");
  check_kept(a.groups, "groups");
  check_kept(a.profile, "profile");

  std::error_code absent;
  if (std::filesystem::is_directory(rows, absent)) return detail::train_on_captures(rows, a);
  const Input input(rows, a.unpack);
  if (input.is_capture()) {
    if (!std::filesystem::is_regular_file(rows, absent))
      detail::fail(input.name(), ": a capture to train on must be a file, and not a pipe");
    return detail::train_on_captures(rows, a);
  }
  if (a.devices) detail::fail(input.name(), ": --devices labels captures, and this is none");
  if (a.flows) detail::fail(input.name(), ": --flows needs captures, and this is none");
  const auto options = detail::dataset_options(a);
  const auto read = [&] { return read_dataset(input.stream(), options); };
  return train_model(detail::at_place(input.name(), read), a, input.name());
}

INNET_API Notes join_cascade(const CascadeFiles& a) {
  std::optional<Schema> schema;
  if (a.schema) schema = load_schema(*a.schema);
  const auto load = [&](const std::string& file) {
    return detail::at_place(file, [&] {
      if (detail::is_same_file(file, a.output))
        detail::fail("the cascade would replace one of its models; give -o another name");
      Model model = parse_model(detail::read_unpacked(file, a.unpack), schema);
      if (model.classes().empty()) detail::fail("it gives values, not classes");
      return model;
    });
  };
  const Model first = load(a.first);
  std::vector<CascadeGroup> groups(first.classes().size());
  for (const auto& [g, file] : detail::values_by_group(first.classes(), "--group", a.models)) {
    groups[g].model = load(file);
  }
  for (const auto& [g, list] : detail::values_by_group(first.classes(), "--classes", a.classes)) {
    groups[g].classes = detail::class_names_in(list);
  }
  const Model model = detail::at_place(a.first, [&] { return cascade(first, std::move(groups)); });
  replace_model(a.output, model);
  Notes notes;
  detail::add_notes(notes, a.output, model.notes());
  return notes;
}

}  // namespace innet
