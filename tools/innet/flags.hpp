#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <innet/driver/map.hpp>
#include <innet/io/schema.hpp>

#include "command.hpp"
#include "console.hpp"
#include "unpack.hpp"

/// The flags that several commands take. Each command keeps its flags' values in statics, since the
/// command line is parsed once, and does its work in a callback.
namespace innet::cli {

inline CLI::App& add_command(CLI::App& app, const char* name, const char* summary,
                             const std::string& examples) {
  return *app.add_subcommand(name, summary)->footer("Examples:\n" + examples);
}

inline CLI::Option* add_choice(CLI::App& command, const char* flag,
                               const std::vector<std::string>& names,
                               const std::function<void(std::size_t)>& choose, const char* help) {
  const auto read = [=](const std::string& name) {
    choose(static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin()));
  };
  return command.add_option_function<std::string>(flag, read, help)->check(CLI::IsMember(names));
}

/// For `add_choice`: sets `value` to the one of `values` that is in the name's position.
template <class Value, class Enum>
auto one_of(Value& value, std::initializer_list<Enum> values) {
  return [&value, own = std::vector(values)](std::size_t position) { value = own[position]; };
}

/// CLI11 would read 010 as 8, and wrap -1 round to the greatest number.
inline std::string check_decimal(const std::string& text) {
  const auto number = whole_number<std::uint64_t>(text);
  if (number && std::to_string(*number) == text) return "";
  return printable_name(text) + " is not a whole number in plain decimal";
}

inline void add_kernel_flag(CLI::App& command, std::optional<Kernel>& kernel) {
  const auto choose = one_of(kernel, {std::optional<Kernel>(), {Kernel::portable}, {Kernel::avx2}});
  add_choice(command, "--kernel", {"best", "portable", "avx2"}, choose, "The instruction set")
      ->default_str("best");
}

inline void add_rule_flags(CLI::App& command, RuleOptions& options) {
  add_choice(command, "--priority", {"low", "high"},
             one_of(options.priority, {Priority::low, Priority::high}),
             "For rules with a priority column: which number wins");
  command
      .add_option("--ignore", options.ignored,
                  "A column of the rules that has no say in which one matches")
      ->allow_extra_args(false);
}

/// What takes a command from a file to tables.
struct ModelFlags {
  std::string model;
  std::optional<std::string> schema, sample, profile;
  RuleOptions rules;
  MapOptions map;

  void add_to(CLI::App& command,
              const char* model_help =
                  "XGBoost JSON or UBJSON, LightGBM text, or the output of export_sklearn.py") {
    using planter::Decision;
    command.add_option("MODEL", model, model_help)->required();
    command.add_option("--schema", schema, "The features' names, types and packet fields, as JSON");
    add_choice(
        command, "--mapping", {"encode", "lookup", "direct", "paths"},
        one_of(map.mapping, {Mapping::encode, Mapping::lookup, Mapping::direct, Mapping::paths}),
        "How the model becomes tables (default: its best)");
    add_choice(command, "--match", {"range", "ternary"},
               one_of(map.match, {MatchKind::range, MatchKind::ternary}),
               "The match kind of the feature tables")
        ->default_str("range");
    add_choice(command, "--decision", {"sum", "labels", "votes", "certainty"},
               one_of(map.decision,
                      {Decision::sum, Decision::labels, Decision::votes, Decision::certainty}),
               "Add scores, look every combination up, or take a majority (approximate), with "
               "certainty for its ties or without")
        ->default_str("sum");
    const auto add = [&](const char* flag, auto& value, const char* help) {
      return command.add_option(flag, value, help);
    };
    add("--epsilon", map.epsilon, "The error allowed in sums; more gives narrower fields");
    add("--max-combinations", map.max_combinations,
        "The most that labels or votes may enumerate (default 1e6)")
        ->check(CLI::PositiveNumber);
    add("--max-entries", map.max_entries,
        "The most entries to make; a quadtree refines up to them (default 16384)")
        ->check(CLI::Range(0, 1 << 23));
    add("--sample", sample, "Rows or a capture, to guide a quadtree and to compare answers on");
    add("--action-bits", map.action_bits,
        "For lookup: the bits of an addend, in place of an epsilon")
        ->check(CLI::Range(1, 60));
    add("--slice-bits", map.slice_bits, "For lookup: the widest slice of a feature (default 8)")
        ->check(CLI::Range(2, 16));
    add("--profile", profile,
        "Search for tables that fit tofino1, tofino2, bmv2, or a profile file");
    add("--share", map.share, "The part of that switch to use, above 0 and up to 1");
  }

  /// Reads the files that the flags name, and so completes `map`.
  Source load() {
    LoadOptions options{.rules = rules, .unpack = unpack};
    if (schema) options.schema = load_schema(*schema);
    Source source = load_source(model, options);
    if (sample && source.model)
      map.sample = read_sample(Input(*sample, unpack), source.model->schema(), held_notes());
    if (profile) map.profile = find_profile(*profile);
    return source;
  }

  Mapped for_host() {
    const Source source = load();
    return map_for_host(source, std::move(map));
  }
};

inline void add_effort_flag(CLI::App& command, std::optional<double>& effort) {
  command.add_option("--effort", effort, "How far to enumerate for labels or votes (default 4e9)")
      ->check(CLI::PositiveNumber);
}

}  // namespace innet::cli
