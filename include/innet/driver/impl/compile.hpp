#pragma once

#include <innet/codegen/p4.hpp>
#include <innet/codegen/p4_ifs.hpp>
#include <innet/driver/compile.hpp>
#include <innet/driver/compile/job.hpp>
#include <innet/driver/compile/lists.hpp>
#include <innet/driver/compile/reports.hpp>
#include <innet/driver/compile/rules.hpp>
#include <innet/driver/compile/v1model.hpp>
#include <innet/driver/tofino/compiler.hpp>
#include <innet/driver/tofino/headroom.hpp>
#include <innet/io/model.hpp>
#include <innet/io/rule_report.hpp>
#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/mapping/nested_ifs.hpp>
#include <innet/policy/lists.hpp>
#include <innet/policy/program.hpp>
#include <innet/verify/rules.hpp>

namespace innet {
namespace detail {

inline constexpr std::array<std::pair<std::string_view, std::size_t Headroom::*>, 5>
    headroom_counts{{{"trees", &Headroom::trees},
                     {"leaves", &Headroom::leaves},
                     {"classes", &Headroom::classes},
                     {"intervals", &Headroom::intervals},
                     {"score-bits", &Headroom::score_bits}}};

/// Empty unless `text` is nothing but numbers with colons between them.
template <class Number>
std::vector<Number> colon_numbers(std::string_view text) {
  std::vector<Number> numbers;
  for (const auto word : split(text, ':')) {
    const auto number = parse_number<Number>(word);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

inline bool read_headroom_item(std::string_view name, std::string_view value, Headroom& room) {
  if (name == "scores") {
    const auto ends = colon_numbers<double>(value);
    if (ends.size() == 2) room.scores = {ends[0], ends[1]};
    return ends.size() == 2;
  }
  const auto counts = colon_numbers<std::size_t>(value);
  if (name == "code-bits") return !(room.code_bits = counts).empty();
  for (const auto& [known, member] : headroom_counts) {
    if (name == known) return counts.size() == 1 && (room.*member = counts[0]) > 0;
  }
  return false;
}

inline std::string headroom_text(const Headroom& room) {
  std::string text;
  for (const auto& [name, member] : headroom_counts) text += concat(name, "=", room.*member, ",");
  if (room.scores) text += concat("scores=", room.scores->min, ":", room.scores->max, ",");
  return concat(text, "code-bits=", join(room.code_bits, ":"));
}

/// Such as "--target a or b": those for which `member` is set.
template <class Member>
std::string targets_with(Member Target::*member) {
  std::vector<std::string_view> names;
  for (const Target& target : targets()) {
    if (target.*member) names.push_back(target.name);
  }
  return "--target " + join(names, " or ");
}

/// One call of `compile`.
class Compilation {
 public:
  Compilation(Compiled& result, CompileOptions& options)
      : result_(result), options_(options), files_(result, options.directory) {
    if (!options.run_compiler) return;
    if (!target_.has_compiler) fail("--run-compiler needs ", targets_with(&Target::has_compiler));
    settle_profile(options.map, &target_);
    job_.profile = options.map.profile;
    compiler_.emplace(*options.run_compiler, job_.profile.value());
  }

  void of_model(const Source& source) {
    if (options_.actions) fail("--actions is for rules, and this is a model");
    if (options_.lists) {
      check_takes_firewall("lists");
      job_.lists = &*options_.lists;
      if (!options_.policy) options_.policy.emplace();
      if (options_.nested_ifs || options_.headroom)
        fail(options_.nested_ifs ? "nested ifs take" : "a program with headroom takes",
             " no lists");
      // With the lists' features, a program could not tell that the model's lack packet fields.
      if (source.model) program_of(start_pipeline(source.model->schema()), *options_.policy);
    }
    if (options_.policy && source.model) take_policy(*source.model, *options_.policy);
    if (options_.map.confidence && (options_.nested_ifs || options_.headroom))
      fail(options_.nested_ifs ? "nested ifs give" : "headroom gives", " no confidence");
    Mapped mapped = options_.nested_ifs ? with_ifs(source)
                    : options_.headroom ? with_headroom(source, *options_.headroom)
                                        : with_tables(source);
    ReportDetails& report = result_.report;
    report = {without_folders(source.name), std::move(mapped.fit), std::move(mapped.choices)};
    report.state = job_.state;
    if (job_.state) job_.summary += concat("state: ", innet::describe(*job_.state), '\n');
    if (scored_) {
      report.confusion = std::move(scored_->confusion);
      report.rows = without_folders(scored_->rows);
    }
    result_.pipeline = std::move(job_.pipeline);
    add_reports(files_, mapped.model, result_.pipeline, result_.verdict, report, job_.report);
    if (options_.nested_ifs) result_.pipeline = {};  // It was only the ifs' fields and outputs.
    finish(mapped.model.notes());
  }

  /// For a target that has `write_firewall`.
  void of_firewall(const Source& source) {
    const MapOptions& map = options_.map;
    if (!map.is_default() || options_.score || options_.with_model || options_.policy ||
        options_.lists)
      fail(source.name, ": these are rules, and take no option that is for a model or a switch");
    job_.source_rules = &source;
    target_.write_firewall(job_);
    finish({});
  }

  /// For a switch: tables that allow and deny, under a policy.
  void of_firewall_tables(const Source& source) {
    at_place(result_.source, [&] {
      check_takes_firewall(source.firewall ? "firewall" : "--actions");
      check_options_for_rules(options_.map,
                              options_.score || options_.with_model || options_.lists);
    });
    settle_profile(options_.map, &target_);
    job_.profile = options_.map.profile;
    take_policy({"allow", "deny"}, options_.policy.value_or(Policy()), false);
    const Firewall rules = arriving_firewall(source, job_.notes);
    const auto notes = notes_for_switch(rules);
    auto tables =
        at_place(result_.source, [&] { return firewall_tables(rules, options_.map, true); });
    std::optional<RuleVerdict> verdict;
    if (options_.verify) verdict = verify_tables(tables.rules, tables.pipeline);
    if (verdict) result_.verdict = as_verdict(*verdict);
    result_.summary = summary_of(tables) + proved(verdict, summary_of(tables));
    const auto features = tables.pipeline.schema.features.size();
    write_with_rules(std::move(tables.pipeline), features);
    tables.pipeline = std::move(job_.pipeline);
    auto json = report_on(tables, notes);
    json["verdict"] = report_on(verdict);
    job_.add("report.json", [&](std::ostream& out) { write_json(out, json); });
    result_.summary += summary_of(tables.fit, {});
    result_.report.fit = std::move(tables.fit);
    result_.pipeline = std::move(tables.pipeline);
    finish(notes);
  }

  void of_rules(RuleFile file) {
    settle_profile(options_.map, &target_);
    const MapOptions& map = options_.map;
    job_.profile = map.profile;
    const bool is_table = target_.write_rules == target_.write;
    auto& fit = result_.report.fit;
    std::optional<RuleVerdict> verdict;
    const auto shadows = at_place(result_.source, [&] {
      if (target_.write_rules == nullptr) fail("only models compile to ", target_.language);
      if (options_.score) fail("rules have no classes to score, and take no --rows");
      check_options_for_rules(map, options_.with_model || options_.policy || options_.lists);
      if (is_table) {
        file = with_tcp_flags(std::move(file));  // A classifier would take only five-tuples.
      } else if (map.profile || map.max_entries) {
        fail("rules for ", target_.language, " are not tables, and take no ",
             map.profile ? "--profile" : "--max-entries");
      }
      if (is_table) std::tie(job_.pipeline, fit) = rule_tables(file, map);
      if (is_table && options_.verify)
        verdict = verify_tables(file.rules, job_.pipeline, file.positions, file.lines);
      return find_shadowed(file.rules);
    });
    const auto proof = is_table ? proved(verdict, summary_of(file, &job_.pipeline, shadows)) : "";
    if (verdict) result_.verdict = as_verdict(*verdict);
    job_.rules = &file;
    ask_compiler(job_.pipeline, fit);
    target_.write_rules(job_);
    std::optional<Pipeline> table;
    if (is_table) table = std::move(job_.pipeline);
    job_.add("report.json",
             [&](std::ostream& out) { write_report(out, file, shadows, table, fit, verdict); });
    result_.summary =
        summary_of(file, table ? &*table : nullptr, shadows) + proof + summary_of(fit, {});
    if (table) result_.pipeline = std::move(*table);
    finish(file.notes);
  }

 private:
  bool has_list_tables() const { return job_.lists != nullptr && target_.takes_firewall_tables; }

  void check_takes_firewall(std::string_view what) const {
    if (target_.takes_firewall_tables || target_.write_firewall != nullptr) return;
    fail("the target ", target_.name, " takes no ", what, "; use ",
         targets_with(&Target::takes_firewall_tables), " or ",
         targets_with(&Target::write_firewall));
  }

  /// The verdict's line. Throws Unproved, whose summary begins with `before`, if the proof failed.
  static std::string proved(const std::optional<RuleVerdict>& verdict, const std::string& before) {
    if (!verdict) return "not verified\n";
    const auto line = verdict->description + '\n';
    if (!verdict->equivalent) throw Unproved("tables", as_verdict(*verdict), before + line);
    return line;
  }

  /// Writes a program whose last features are those of rules, and leaves its tables in the job.
  void write_with_rules(Pipeline pipeline, std::size_t rule_features) {
    const Schema schema = pipeline.schema;
    job_.rule_features = rule_features;
    job_.pipeline = with_stand_in_fields(std::move(pipeline), rule_features);
    target_.write(job_);
    job_.pipeline.schema = schema;
  }

  /// For a switch: adds the lists' tables to those of a model, which are proved, and writes both.
  /// Returns a line of the summary.
  std::string write_with_lists(Mapped& mapped) {
    Pipeline lists = list_tables(*job_.lists, mapped.options.match);
    std::optional<RuleVerdict> verdict;
    if (options_.verify) verdict = verify_tables(*job_.lists, lists);
    const auto size = concat("lists: ", counted(job_.lists->lines.size(), "rule", "rules"), " in ",
                             counted(entry_count(lists), "entry", "entries"), "; ");
    const auto line = size + proved(verdict, size);
    job_.report["lists"] = {{"rules", job_.lists->lines.size()},
                            {"entries", entry_count(lists)},
                            {"verdict", report_on(verdict)}};
    const auto features = lists.schema.features.size();
    Pipeline joined = at_place(result_.source, [&] {
      return join_for_switch(std::move(mapped.pipeline), std::move(lists), mapped.options,
                             mapped.fit);
    });
    write_with_rules(std::move(joined), features);
    return line;
  }

  /// Refuses a policy that does not suit the model, before the long work of mapping.
  void take_policy(const Model& model, const Policy& policy) {
    if (!target_.takes_policy) fail("the target ", target_.name, " takes no policy");
    // Events get a confidence unasked, unless that takes a switch's stages.
    const bool offers_confidence =
        !options_.nested_ifs && !options_.headroom && !target_.fits_policy;
    if (offers_confidence ? wants_confidence(model, policy) : policy.needs_confidence())
      options_.map.confidence = true;
    const auto classes = job_.lists ? with_list_classes(model.classes()) : model.classes();
    take_policy(classes, policy, true);
  }

  void take_policy(const std::vector<std::string>& classes, const Policy& policy,
                   bool may_have_confidence) {
    if (target_.fits_policy) options_.map.frame = {true, policy.sticks()};
    [[maybe_unused]] const PolicyTable checked(policy, {classes, may_have_confidence, true});
    if (target_.check_policy != nullptr) target_.check_policy(policy);
    job_.policy = policy;
  }

  // Each `with_` maps, verifies and writes the program, and leaves the tables to report in the job.

  Mapped with_tables(const Source& source) {
    if (compiler_) {
      options_.map.accepts = [this](const Pipeline& pipeline) {
        return compiler_.value().places(program_for(pipeline));
      };
    }
    Mapped mapped = map_model(source, std::move(options_.map), &target_);
    ask_compiler(mapped.pipeline, mapped.fit);
    prove_and_score(mapped);
    job_.profile = mapped.options.profile;
    std::string of_lists;
    if (has_list_tables()) {
      of_lists = write_with_lists(mapped);
    } else {
      job_.pipeline = std::move(mapped.pipeline);
      target_.write(job_);
    }
    result_.summary = concat(summary_of(job_.pipeline, result_.verdict), of_lists,
                             summary_of(mapped.fit, mapped.choices));
    return mapped;
  }

  Mapped with_headroom(const Source& source, const Headroom& wanted) {
    const MapOptions& map = options_.map;
    if (target_.write_deployed == nullptr || map.mapping > Mapping::encode ||
        map.decision > planter::Decision::sum) {
      fail("--headroom needs ", targets_with(&Target::write_deployed),
           ", the mapping \"encode\" and sums");
    }
    if (map.max_combinations || map.max_entries || map.action_bits || map.slice_bits)
      fail("a program with headroom takes no limit on entries or bits");
    if (map.profile && target_.profile.empty())
      fail("a program with headroom takes no profile for ", target_.name);
    Mapped mapped = unmapped(source, std::move(options_.map), &target_);
    TreeProgram program;
    job_.profile = mapped.options.profile;
    at_place(source.name, [&] {
      if (job_.profile) {
        program = reserve_to_fit(mapped, wanted);
        return;
      }
      const auto match = mapped.options.match.value_or(MatchKind::range);
      program = reserve_program(mapped.model, wanted, match, mapped.options.epsilon);
      mapped.pipeline = map_into(program, mapped.model);
    });
    prove_and_score(mapped);
    job_.pipeline = control::versioned(mapped.pipeline);
    job_.most_classes = program.room.classes;
    ask_compiler(job_.pipeline, mapped.fit);
    Deployment deployment{program, control::SwitchTables(job_.pipeline), job_.pipeline.classes,
                          job_.name, job_.policy};
    target_.write_deployed(job_, deployment);
    result_.summary = concat(summary_of(job_.pipeline, result_.verdict), summary_of(mapped.fit, {}),
                             "headroom: ", headroom_text(program.room), '\n');
    return mapped;
  }

  Mapped with_ifs(const Source& source) {
    if (!target_.takes_nested_ifs)
      fail("--nested-ifs needs ", targets_with(&Target::takes_nested_ifs));
    const MapOptions& map = options_.map;
    if (options_.headroom || options_.score || map.profile || map.mapping || map.match ||
        map.decision || map.max_entries) {
      fail("nested ifs have no tables to lay out, to leave room in, to score or to fit");
    }
    Mapped mapped = unmapped(source, std::move(options_.map), &target_);
    const NestedIfs ifs = at_place(source.name, [&] { return nested_ifs(mapped.model); });
    add_model(mapped.model);
    const P4Options options{job_.name, job_.policy};
    job_.add("main.p4", [&](std::ostream& out) { emit_p4_ifs(out, ifs, options); });
    job_.add("model.p4", [&](std::ostream& out) { emit_p4_ifs_control(out, ifs, options); });
    job_.add("commands.txt",
             [&](std::ostream& out) { out << p4::policy_commands(ifs.frame, options); });
    if (const auto program = p4::policy_program(ifs.frame, options))
      add_policy_tables(files_, *program);
    note_state(job_, ifs.frame, options);
    auto& verdict = result_.verdict;
    if (options_.verify) {
      mapped.pipeline = as_tables(ifs);
      verdict = verify(mapped);
    }
    result_.summary = concat(p4::count_leaves(ifs.root) - 1, " ifs and no tables\n",
                             verdict ? innet::describe(*verdict, ifs.frame) : "not verified", '\n');
    if (verdict && !verdict->equivalent()) throw Unproved("ifs", *verdict, result_.summary);
    job_.pipeline = ifs.frame;
    return mapped;
  }

  /// The main.p4 that the target would write for these tables.
  std::string program_for(const Pipeline& pipeline) const {
    Product scratch;
    Destination files(scratch, std::nullopt);
    const std::string no_source;  // The caller adds that to a message.
    TargetJob job{files,    no_source,  job_.name,   job_.profile,
                  pipeline, job_.rules, job_.policy, job_.most_classes};
    target_.write(job);
    return std::move(scratch.files.at("main.p4"));
  }

  /// If the compiler is to be run: adds its figures to the fit, or throws its refusal.
  void ask_compiler(const Pipeline& pipeline, std::optional<Fit>& fit) {
    if (!compiler_) return;
    fit.value().compiled = at_place(
        result_.source, [&] { return compiler_.value().figures_for(program_for(pipeline)); });
  }

  void prove_and_score(const Mapped& mapped) {
    if (options_.score) scored_ = options_.score(mapped);
    auto& verdict = result_.verdict;
    if (options_.verify) verdict = verify(mapped, options_.effort);
    if (verdict && !verdict->equivalent() && !mapped.pipeline.approximate)
      throw Unproved("tables", *verdict, summary_of(mapped.pipeline, verdict));
    add_model(mapped.model);
  }

  void add_model(const Model& model) {
    if (options_.with_model)
      job_.add("model.json", [&](std::ostream& out) { save_model(out, model); });
  }

  void finish(const std::vector<std::string>& source_notes) {
    files_.commit();
    add_notes(result_.notes, result_.source, source_notes);
    result_.notes.insert(result_.notes.end(), job_.notes.begin(), job_.notes.end());
    if (scored_)
      result_.notes.insert(result_.notes.end(), scored_->notes.begin(), scored_->notes.end());
    result_.summary += job_.summary;
    if (!options_.directory) return;
    result_.summary += concat("wrote ", job_.written.empty() ? files_.names() : job_.written,
                              " to ", *options_.directory, '\n');
  }

  Compiled& result_;
  CompileOptions& options_;
  const Target& target_ = find_target(options_.target);
  Destination files_;
  TargetJob job_{files_, result_.source, options_.name};
  std::optional<Scored> scored_;
  std::optional<TofinoCompiler> compiler_;
};

}  // namespace detail

INNET_API Compiled compile(Source source, CompileOptions options) {
  Compiled result;
  result.source = source.name;
  detail::Compilation compilation(result, options);
  if (source.model || options.headroom || options.nested_ifs) {
    compilation.of_model(source);
  } else if (find_target(options.target).write_firewall != nullptr) {
    compilation.of_firewall(source);
  } else if (source.firewall || options.actions) {
    compilation.of_firewall_tables(source);
  } else {
    compilation.of_rules(std::move(source.rules.value()));
  }
  return result;
}

INNET_API Headroom parse_headroom(std::string_view text) {
  Headroom room;
  for (const auto item : detail::split(text, ',')) {
    const auto sides = detail::split(item, '=');
    if (item == "auto" ||
        (sides.size() == 2 && detail::read_headroom_item(sides[0], sides[1], room)))
      continue;
    detail::fail("--headroom: ", detail::quote(item),
                 " is not auto, scores=MIN:MAX, or trees, leaves, classes, intervals, code-bits or "
                 "score-bits with = and a number above 0");
  }
  return room;
}

}  // namespace innet
