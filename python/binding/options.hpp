#pragma once

#include <algorithm>
#include <optional>

#include <innet/driver/choices.hpp>
#include <innet/driver/train.hpp>
#include <innet/io/policy.hpp>
#include <innet/io/schema.hpp>

#include "../../tools/innet/unpack.hpp"
#include "keywords.hpp"
#include "table.hpp"

/// The driver's options, from keywords that are named as the command's flags are.
namespace innet::python {

/// innet._options.file_or_json gives a file's name as a string, and JSON as bytes.
template <class Result>
Result load_or_parse(nb::handle given, Result (*load)(const std::filesystem::path&),
                     Result (*parse)(std::string_view)) {
  if (nb::isinstance<nb::str>(given)) return load(text_of(given));
  const auto json = nb::cast<nb::bytes>(given);
  return parse({json.c_str(), json.size()});
}

inline std::optional<Schema> schema_of(nb::handle given) {
  if (given.is_none()) return std::nullopt;
  return load_or_parse(given, load_schema, parse_schema);
}

/// Calls `use` without the GIL, with the Input or the DataFrame that `rows` is.
template <class Use>
auto with_rows(nb::handle rows, std::optional<std::size_t> row_width, const Use& use) {
  if (nb::isinstance<nb::str>(rows))
    return without_gil([&, path = text_of(rows)] { return use(Input(path, cli::unpack)); });
  const Table table(rows, row_width);
  return without_gil([&] { return use(table.frame()); });
}

/// `base` with the sizes that are given. Nothing if none is.
inline std::optional<StateOptions> read_state(Keywords& given, StateOptions base) {
  const bool any = given.has("flow_slots") || given.has("host_slots") || given.has("ways") ||
                   given.has("idle_seconds");
  given.read("flow_slots", base.flow_slots);
  given.read("host_slots", base.host_slots);
  given.read("ways", base.ways);
  given.read("idle_seconds", base.idle_seconds);
  return any ? std::optional(base) : std::nullopt;
}

/// `given` is rows, or the bytes of values that this has read before.
inline std::vector<double> sample_of(nb::handle given, const Model& model) {
  if (nb::isinstance<nb::bytes>(given)) {
    const auto bytes = nb::cast<nb::bytes>(given);
    std::vector<double> values(bytes.size() / sizeof(double));
    std::copy_n(bytes.c_str(), values.size() * sizeof(double),
                reinterpret_cast<char*>(values.data()));
    return values;
  }
  Notes notes;
  auto values = with_rows(given, std::nullopt, [&](const auto& rows) {
    return read_sample(rows, model.schema(), notes);
  });
  warn(notes);
  return values;
}

/// Also gives `source` the state that is asked for.
inline MapOptions read_map_options(Keywords& given, Source& source) {
  MapOptions map;
  given.choose("mapping", map.mapping, choices::mapping);
  given.choose("match", map.match, choices::match);
  given.choose("decision", map.decision, choices::decision);
  given.read("epsilon", map.epsilon);
  given.read("max_combinations", map.max_combinations);
  given.read("max_entries", map.max_entries);
  given.read("action_bits", map.action_bits);
  given.read("slice_bits", map.slice_bits);
  given.read("share", map.share);
  given.read("confidence", map.confidence);
  if (const auto profile = given.take("profile")) map.profile = find_profile(text_of(*profile));
  if (!source.model) return map;

  const auto state = read_state(given, source.model->schema().state.value_or(StateOptions()));
  if (state) source.model = with_state(*source.model, *state);
  if (const auto sample = given.take("sample")) map.sample = sample_of(*sample, *source.model);
  return map;
}

inline LoadOptions read_rule_options(Keywords& given) {
  LoadOptions options{.unpack = cli::unpack};
  given.choose("priority", options.rules.priority, choices::priority);
  given.read("ignore", options.rules.ignored);
  FirewallOptions& firewall = options.firewall;
  given.read("chain", firewall.chain);
  given.read("interface", firewall.interface);
  given.read("out_interface", firewall.out_interface);
  given.choose("state", firewall.state, choices::state);
  given.choose("action", firewall.action, choices::access);
  given.choose("otherwise", firewall.otherwise, choices::access);
  given.choose("prefixes", firewall.prefixes, choices::prefixes);
  return options;
}

/// The options for rules are then the lists'.
inline std::optional<Firewall> read_lists(Keywords& given) {
  std::optional<std::string> allow, block;
  given.read("allow", allow);
  given.read("block", block);
  if (!allow && !block) return std::nullopt;
  const LoadOptions options = read_rule_options(given);
  Notes notes;
  Firewall lists = without_gil([&] { return load_lists(allow, block, options, notes); });
  warn(notes);
  return lists;
}

inline CompileOptions read_compile_options(Keywords& given, Source& source) {
  CompileOptions options;
  options.map = read_map_options(given, source);
  given.read("target", options.target);
  given.read("name", options.name);
  given.read("verify", options.verify);
  given.read("effort", options.effort);
  given.read("nested_ifs", options.nested_ifs);
  given.read("actions", options.actions);
  options.lists = read_lists(given);
  std::optional<std::string> headroom;
  given.read("headroom", headroom);
  if (headroom) options.headroom = parse_headroom(*headroom);
  if (const auto policy = given.take("policy"))
    options.policy = load_or_parse(*policy, load_policy, parse_policy);
  bool runs_compiler = false;
  CompilerOptions compiler;
  given.read("run_compiler", runs_compiler);
  given.read("compiler_tries", compiler.tries);
  given.read("compiler_seconds", compiler.seconds);
  if (runs_compiler) options.run_compiler = compiler;
  return options;
}

inline TrainOptions read_train_options(Keywords& given) {
  TrainOptions a{.kind = "", .unpack = cli::unpack};
  given.read("model", a.kind);
  given.read("label", a.label);
  given.read("devices", a.devices);
  given.read("features", a.features);
  given.read("ignore", a.ignored);
  given.read("flows", a.flows);
  given.read("hold_out", a.hold_out);
  given.read("seed", a.run.seed);
  given.read("threads", a.run.threads);
  given.read("trees", a.trees);
  given.read("max_depth", a.max_depth);
  given.read("max_leaves", a.max_leaves);
  given.read("min_leaf", a.min_leaf);
  given.read("max_features", a.max_features);
  given.choose("criterion", a.criterion, choices::criterion);
  given.read("class_weight", a.class_weights);
  given.read("learning_rate", a.learning_rate);
  given.choose("scale", a.scale, choices::scale);
  given.read("contamination", a.contamination);
  given.read("cost", a.cost);
  given.read("smoothing", a.smoothing);
  given.read("binarize", a.binarize);
  given.read("samples", a.samples);
  given.read("neighbours", a.neighbours);
  given.read("clusters", a.clusters);
  given.read("restarts", a.restarts);
  given.read("components", a.components);
  given.read("steps", a.steps);
  given.read("input_bits", a.input_bits);
  given.choose("activation", a.activation, choices::activation);
  given.read("hidden", a.hidden);
  given.read("profile", a.profile);
  given.read("share", a.share);
  given.read("groups", a.groups);
  given.read("group_count", a.group_count);
  given.read("folds", a.folds);
  a.own_schema = schema_of(given.take("schema").value_or(nb::none()));
  a.state = read_state(given, default_state(a));
  given.finish();
  check_kind_flags(a, [&](std::string_view flag) {
    std::string name(flag.substr(2));
    std::replace(name.begin(), name.end(), '-', '_');
    return given.has(name);
  });
  return a;
}

}  // namespace innet::python
