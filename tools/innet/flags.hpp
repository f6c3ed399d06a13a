#pragma once

#include <sched.h>

#include <algorithm>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <innet/driver/choices.hpp>
#include <innet/io/schema.hpp>

#include "command.hpp"
#include "console.hpp"
#include "unpack.hpp"

/// The flags that several commands take. Each command keeps its flags' values in statics, since the
/// command line is parsed once, and does its work in a callback.
namespace innet::cli {

/// A subcommand. The few kinds of flag that it adds keep CLI11's templates few.
class Command {
 public:
  Command(CLI::App& parent, const char* name, const char* summary)
      : app_(*parent.add_subcommand(name, summary)) {}

  CLI::App& app() const { return app_; }
  void examples(const char* lines) const { app_.footer(std::string("Examples:\n") + lines); }
  void runs(std::function<void()> work) const { app_.callback(std::move(work)); }

  CLI::Option* flag(const char* name, bool& value, const char* help) const {
    return app_.add_flag(name, value, help);
  }
  /// A list takes one item each time that it is given.
  CLI::Option* option(const char* name, auto& value, const char* help) const {
    return app_.add_option(name, value, help)->allow_extra_args(false);
  }
  CLI::Option* needed(const char* name, auto& value, const char* help) const {
    return option(name, value, help)->required();
  }
  /// The help shows `value` as the default.
  CLI::Option* preset(const char* name, auto& value, const char* help) const {
    return option(name, value, help)->capture_default_str();
  }

  template <class Value, class Choices = std::vector<std::pair<const char*, Value>>>
  CLI::Option* choice(const char* name, Value& value, const Choices& choices,
                      const char* help) const {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& own : choices) words.emplace_back(own.first);
    const auto read = [&value, choices](const std::string& word) {
      for (const auto& own : choices) value = word == own.first ? own.second : value;
    };
    return app_.add_option_function<std::string>(name, read, help)->check(CLI::IsMember(words));
  }

 private:
  CLI::App& app_;
};

/// CLI11 would read 010 as 8, and wrap -1 round to the greatest number.
inline std::string check_decimal(const std::string& text) {
  const auto number = whole_number<std::uint64_t>(text);
  if (number && std::to_string(*number) == text) return "";
  return printable_name(text) + " is not a whole number in plain decimal";
}

/// The cores that this process may use, unless OMP_NUM_THREADS says otherwise, as for Python.
inline void add_threads_flag(const Command& command, unsigned& threads) {
  constexpr int most_by_default = 8;  // More would wait for the one that reads the file.
  cpu_set_t allowed{};
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const char* const given = std::getenv("OMP_NUM_THREADS");
  const int asked = whole_number<int>(given != nullptr ? given : "").value_or(0);
  threads = static_cast<unsigned>(std::min(asked > 0 ? asked : cores, most_by_default));
  command.option("--threads", threads, "For a large file (default: one for each core, up to 8)")
      ->check(CLI::Range(1, 1024));
}

inline void add_kernel_flag(const Command& command, std::optional<Kernel>& kernel) {
  using enum Kernel;
  command
      .choice("--kernel", kernel, {{"best", {}}, {"portable", portable}, {"avx2", avx2}},
              "The instruction set")
      ->default_str("best");
}

inline void add_rule_flags(const Command& command, RuleOptions& options) {
  command.choice("--priority", options.priority, choices::priority,
                 "For rules with a priority column: which number wins");
  command.option("--ignore", options.ignored,
                 "A column of the rules that has no say in which one matches");
}

inline void add_firewall_flags(const Command& command, FirewallOptions& options) {
  for (auto* const option : {
           command.option("--chain", options.chain, "The chain, hook or access list to take"),
           command.option("--interface", options.interface,
                          "The interface that packets come in on"),
           command.option("--out-interface", options.out_interface, "The one that they go out by"),
           command.choice("--state", options.state, choices::state,
                          "The state of their connections"),
           command.choice("--action", options.action, choices::access,
                          "For rules that name no action (default deny)"),
           command.choice("--otherwise", options.otherwise, choices::access,
                          "For packets that match no rule, if the file has no policy"),
           command.choice("--prefixes", options.prefixes, choices::prefixes,
                          "The address that a list of prefixes is for (default source)"),
       }) {
    option->group("For a firewall's rules");
  }
}

/// The size of the state for flow and host fields.
struct StateFlags {
  std::optional<std::size_t> flow_slots, host_slots, ways;
  std::optional<double> idle_seconds;

  void add_to(const Command& command) {
    command
        .option("--flow-slots", flow_slots,
                "Flows to keep state for, a power of two (default 1048576)")
        ->check(check_decimal);
    command.option("--host-slots", host_slots, "The same for hosts (default 262144)")
        ->check(check_decimal);
    command.option("--ways", ways, "The slots that each may choose from: 1, 2 or 4 (default 4)")
        ->check(check_decimal);
    command.option("--idle-seconds", idle_seconds, "A longer silence frees a slot (default 60)");
  }

  bool any() const { return flow_slots || host_slots || ways || idle_seconds; }

  StateOptions over(const std::optional<StateOptions>& stated = {}) const {
    const auto base = stated.value_or(StateOptions());
    return {flow_slots.value_or(base.flow_slots), host_slots.value_or(base.host_slots),
            ways.value_or(base.ways), idle_seconds.value_or(base.idle_seconds)};
  }
};

/// What takes a command from a file to tables.
struct ModelFlags {
  std::string model;
  std::optional<std::string> schema, sample, profile;
  std::optional<std::string> allow, block;
  RuleOptions rules;
  FirewallOptions firewall;
  MapOptions map;
  StateFlags state;

  static constexpr auto any_model =
      "A file of XGBoost, LightGBM, CatBoost (JSON), ONNX, export_sklearn.py or innet";

  void add_to(const Command& command, const char* model_help = any_model) {
    command.needed("MODEL", model, model_help);
    command.option("--schema", schema, "The features' names, types and packet fields, as JSON");
    command.choice("--mapping", map.mapping, choices::mapping,
                   "How the model becomes tables (default: its best)");
    auto* match = command.choice("--match", map.match, choices::match,
                                 "The match kind of the feature tables");
    match->default_str("range");
    auto* decision = command.choice(
        "--decision", map.decision, choices::decision,
        "Add scores, look every combination up, or take a majority (approximate), with certainty "
        "for its ties or without");
    decision->default_str("sum");
    const auto add = [&](const char* flag, auto& value, const char* help) {
      return command.option(flag, value, help);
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
    add("--slice-bits", map.slice_bits,
        "For lookup: the widest slice of a feature (default 6 or 8)")
        ->check(CLI::Range(2, 16));
    add("--profile", profile,
        "Search for tables that fit tofino1, tofino2, bmv2, or a profile file");
    add("--share", map.share, "The part of that switch to use, above 0 and up to 1");
    command.flag("--confidence", map.confidence,
                 "Give the label's probability too, in whole percent, as part of the tables");
    state.add_to(command);
  }

  /// For a command that takes rules in place of the model.
  void add_for_rules(const Command& command) {
    add_rule_flags(command, rules);
    add_firewall_flags(command, firewall);
  }

  void add_lists(const Command& command) {
    command.option("--allow", allow, "Prefixes or rules whose packets pass, before the model");
    command.option("--block", block, "Those whose packets are dropped, after the allowed");
  }

  /// With lists, the flags for rules are theirs.
  std::optional<Firewall> lists() const {
    if (!allow && !block) return std::nullopt;
    return load_lists(allow, block, {.rules = rules, .unpack = unpack, .firewall = firewall},
                      held_notes());
  }

  /// Reads the files that the flags name, and so completes `map`.
  Source load() {
    LoadOptions options{.unpack = unpack};
    if (!allow && !block) options = {.rules = rules, .unpack = unpack, .firewall = firewall};
    if (schema) options.schema = load_schema(*schema);
    Source source = load_source(model, options);
    if (state.any() && !source.model)
      throw Error(model + ": rules keep no state, and take no size for it");
    if (state.any() && source.model)
      source.model = with_state(*source.model, state.over(source.model->schema().state));
    if (sample && source.model)
      map.sample = read_sample(Input(*sample, unpack), source.model->schema(), held_notes());
    if (profile) map.profile = find_profile(*profile);
    return source;
  }

  void refuse_schema_for(const Source& source) const {
    if (!source.model && schema)
      throw Error(source.name + ": rules name their own fields, and take no --schema");
  }

  Mapped for_host() {
    const Source source = load();
    return map_for_host(source, std::move(map));
  }
};

inline void add_actions_flag(const Command& command, bool& actions) {
  command.flag(
      "--actions", actions,
      "For ClassBench's rules on a switch: allow and deny, in place of the rule's position");
}

inline void add_effort_flag(const Command& command, std::optional<double>& effort) {
  command.option("--effort", effort, "How far to enumerate for labels or votes (default 4e9)")
      ->check(CLI::PositiveNumber);
}

}  // namespace innet::cli
