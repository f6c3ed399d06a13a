#pragma once

#include <innet/driver/files/unlisted_output.hpp>
#include <innet/driver/train.hpp>
#include <innet/io/dataset.hpp>
#include <innet/io/groups.hpp>
#include <innet/io/labelled_captures.hpp>
#include <innet/io/model.hpp>
#include <innet/io/text/csv.hpp>
#include <innet/models/cascade.hpp>
#include <innet/train/autoencoder.hpp>
#include <innet/train/bayes.hpp>
#include <innet/train/groups.hpp>
#include <innet/train/isolation.hpp>
#include <innet/train/kmeans.hpp>
#include <innet/train/neighbours.hpp>
#include <innet/train/network.hpp>
#include <innet/train/pca.hpp>
#include <innet/train/search.hpp>
#include <innet/train/split.hpp>
#include <innet/train/svm.hpp>
#include <innet/train/trees.hpp>

namespace innet {
namespace detail {

template <class Value>
void set_if_given(Value& option, const std::optional<Value>& given) {
  option = given.value_or(option);
}

inline train::TreeOptions cart_options(const TrainOptions& a) {
  train::TreeOptions options;
  set_if_given(options.max_depth, a.max_depth);
  set_if_given(options.max_leaves, a.max_leaves);
  set_if_given(options.min_leaf, a.min_leaf);
  set_if_given(options.max_features, a.max_features);
  options.criterion = a.criterion;
  for (const auto& text : a.class_weights) {
    const auto sign = text.rfind('=');
    const auto weight = parse_number<double>(text.substr(sign + 1));
    if (text == "balanced") {
      options.balanced = true;
    } else if (sign == std::string::npos || !weight) {
      fail("--class-weight ", quote(text), " is neither balanced nor CLASS=WEIGHT");
    } else if (!options.class_weights.emplace(text.substr(0, sign), *weight).second) {
      fail("--class-weight names ", quote(text.substr(0, sign)), " twice");
    }
  }
  return options;
}

inline Model train_kind(const TrainOptions& a, const Dataset& data,
                        std::vector<double>& importance) {
  const train::Run& run = a.run;
  if (a.kind == "tree") return train::tree(data, cart_options(a), run, &importance);
  if (a.kind == "forest") {
    train::ForestOptions options{.tree = cart_options(a)};
    set_if_given(options.trees, a.trees);
    return train::forest(data, options, run, &importance);
  }
  if (a.kind == "isolation") {
    train::IsolationOptions options;
    set_if_given(options.trees, a.trees);
    set_if_given(options.samples, a.samples);
    set_if_given(options.contamination, a.contamination);
    return train::isolation_forest(data, options, run);
  }
  if (a.kind == "svm") {
    train::SvmOptions options{.scale = a.scale};
    set_if_given(options.c, a.cost);
    return train::linear_svm(data, options, run);
  }
  if (a.kind == "bayes") {
    train::GaussianBayesOptions options{.scale = a.scale};
    set_if_given(options.smoothing, a.smoothing);
    return train::gaussian_bayes(data, options);
  }
  if (a.kind == "bernoulli") {
    train::BernoulliBayesOptions options{.scale = a.scale};
    set_if_given(options.smoothing, a.smoothing);
    set_if_given(options.binarize, a.binarize);
    return train::bernoulli_bayes(data, options);
  }
  if (a.kind == "knn") {
    train::NeighboursOptions options{.scale = a.scale};
    set_if_given(options.k, a.neighbours);
    return train::neighbours(data, options);
  }
  if (a.kind == "kmeans") {
    train::KMeansOptions options{.scale = a.scale};
    set_if_given(options.clusters, a.clusters);
    set_if_given(options.restarts, a.restarts);
    return train::kmeans(data, options, run);
  }
  if (a.kind == "pca") {
    train::PcaOptions options{.scale = a.scale};
    set_if_given(options.components, a.components);
    return train::pca(data, options, run);
  }
  if (a.kind == "autoencoder") {
    train::AutoencoderOptions options{.activation = a.activation, .scale = a.scale};
    set_if_given(options.components, a.components);
    set_if_given(options.steps, a.steps);
    return train::autoencoder(data, options, run);
  }
  train::NetworkOptions options;
  set_if_given(options.input_bits, a.input_bits);
  set_if_given(options.steps, a.steps);
  if (!a.hidden.empty()) options.hidden = a.hidden;
  return train::binary_network(data, options, run);
}

/// The switch that a search is for.
inline Profile searched_profile(const TrainOptions& a) {
  return find_profile(a.profile.value_or("tofino1")).share(a.share.value_or(1));
}

/// `name` is that of the rows.
inline train::SearchResult search_kind(const TrainOptions& a, const Dataset& data,
                                       const std::string& name) {
  train::SearchOptions options{searched_profile(a)};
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
  if (a.folds && !a.searches()) fail("--folds is for a search; give --profile or --share");
  if (a.hold_out && !learns_labels(a)) {
    fail("--hold-out scores labels, which --model ", a.kind, " does not learn");
  }
}

inline DatasetOptions dataset_options(const TrainOptions& a) {
  DatasetOptions options{.features = a.features, .ignored = a.ignored};
  set_if_given(options.label, a.label);
  // A label that was asked for by name must exist, even where it is only to be left out.
  options.labelled = a.label || learns_labels(a);
  // A table of products or a grid grows with its key, and so does the room that a threshold takes.
  options.integers =
      a.searches() || !a.kind_is({"tree", "forest", "isolation", "bernoulli", "bnn"});
  if (a.schema) options.schema = load_schema(*a.schema);
  return options;
}

inline CaptureOptions capture_options(const TrainOptions& a) {
  CaptureOptions options;
  options.open = [&a](const auto& path) { return open_unpacked(path.string(), a.unpack); };
  if (a.schema) options.schema = load_schema(*a.schema);
  if (!a.features.empty()) options.schema = schema_from_names(a.features);
  for (const auto& name : a.ignored) {
    const auto same = [&](const Feature& feature) { return feature.name == name; };
    if (std::erase_if(options.schema.features, same) > 0) continue;
    fail("--ignore ", quote(name), " is not one of the default packet fields");
  }
  if (!a.devices) return options;
  const Input input(*a.devices, a.unpack);
  options.devices = at_place(
      input.name(), [&] { return read_devices(input.stream(), a.label.value_or("label")); });
  return options;
}

inline Dataset read_training_rows(const std::string& path, const TrainOptions& a) {
  std::error_code absent;
  if (std::filesystem::is_directory(path, absent)) return read_captures(path, capture_options(a));
  const Input input(path, a.unpack);
  if (input.is_capture()) {
    if (!std::filesystem::is_regular_file(path, absent)) {
      fail(input.name(), ": a capture to train on must be a file, and not a pipe");
    }
    return read_captures(path, capture_options(a));
  }
  if (a.devices) fail(input.name(), ": --devices labels captures, and this is none");
  const auto options = dataset_options(a);
  return at_place(input.name(), [&] { return read_dataset(input.stream(), options); });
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

/// As `save_model`, but it replaces nothing but an empty file or an innet model.
inline void replace_model(const std::string& path, const Model& model) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored) &&
      !std::filesystem::is_empty(path, ignored) && !is_innet_model(path)) {
    fail(path,
         ": is not an innet model, so it is not replaced; move it away, or give -o another name");
  }
  save_model(path, model);
}

/// The VALUE for each group that has a GROUP=VALUE. Both may hold `=`, so the longest name counts.
inline std::map<std::size_t, std::string> values_by_group(const std::vector<std::string>& groups,
                                                          std::string_view option,
                                                          const std::vector<std::string>& texts) {
  std::map<std::size_t, std::string> values;
  for (const auto& text : texts) {
    auto group = groups.end();
    for (auto sign = text.size(); group == groups.end() && sign-- > 0;) {
      if (text[sign] == '=') group = std::find(groups.begin(), groups.end(), text.substr(0, sign));
    }
    if (group == groups.end()) {
      fail(option, " ", quote(text), " does not begin with a class of the first ",
           "model and =, such as ", quote(concat(groups[0], '=')));
    }
    const auto index = static_cast<std::size_t>(group - groups.begin());
    if (!values.emplace(index, text.substr(group->size() + 1)).second) {
      fail(option, " names ", quote(*group), " twice");
    }
  }
  return values;
}

/// They are one CSV record, so that a name can hold a comma.
inline std::vector<std::string> class_names_in(const std::string& list) {
  std::vector<std::string_view> cells;
  if (split_cells(list, ',', cells) != Record::whole ||
      std::count(cells.begin(), cells.end(), "") > 0) {
    fail("--classes: ", quote(list), " is not a list of names such as a,b");
  }
  std::vector<std::string> names(cells.size());
  std::transform(cells.begin(), cells.end(), names.begin(), cell_text);
  return names;
}

}  // namespace detail

INNET_API Trained train_model(const Dataset& all, const TrainOptions& a, const std::string& name) {
  detail::check_training(a);
  std::optional<train::SplitRows> split;
  if (a.hold_out) split = detail::at_place(name, [&] { return train::hold_out(all, *a.hold_out); });
  const Dataset& data = split ? split->training : all;
  std::optional<train::SearchResult> found;
  if (a.searches()) found = detail::search_kind(a, data, name);
  std::vector<double> importance;
  const auto train_plainly = [&] { return detail::train_kind(a, data, importance); };
  const Model model = found ? found->model : detail::at_place(name, train_plainly);
  Trained result{{}, model, std::move(importance)};

  // The tables are those that `compile` would make of the model's file, for the same switch.
  const auto file = detail::model_file(a);
  CompileOptions options{
      .target = a.target.value_or(""), .with_model = true, .directory = a.output};
  if (found) options.map.profile = detail::searched_profile(a);
  if (split) {
    options.score = [&](const Mapped& mapped) {
      return result.scored.emplace(score(mapped, split->held_out, "the held-out rows"));
    };
  }
  if (a.target) {
    static_cast<Product&>(result) = compile({model, file}, std::move(options));
  } else {
    if (split) options.score(map_for_host({model, file}, std::move(options.map)));
    if (a.output) detail::replace_model(file, model);
    detail::add_notes(result.notes, file, model.notes());
    if (found) detail::add_notes(result.notes, file, {describe(found->fit)});
  }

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
  return train_model(detail::read_training_rows(rows, a), a, rows == "-" ? "standard input" : rows);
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
  detail::replace_model(a.output, model);
  Notes notes;
  detail::add_notes(notes, a.output, model.notes());
  return notes;
}

}  // namespace innet
