#pragma once

#include <fstream>

#include <innet/control/update.hpp>
#include <innet/driver/compile/checks.hpp>
#include <innet/driver/compile/lists.hpp>
#include <innet/driver/compile/reports.hpp>
#include <innet/driver/tofino/update.hpp>
#include <innet/driver/update.hpp>
#include <innet/io/model.hpp>
#include <innet/io/models/feature_names.hpp>
#include <innet/io/p4info.hpp>
#include <innet/io/runtime_json.hpp>
#include <innet/mapping/headroom.hpp>

namespace innet {
namespace detail {

inline std::string count_writes(const UpdateStep& step) {
  std::array<std::size_t, 3> counts{};
  for (const auto& write : step.writes) ++counts.at(static_cast<std::size_t>(write.kind));
  return concat(step.name, ": ", counts[0], " to insert, ", counts[1], " to change, ", counts[2],
                " to delete");
}

/// For P4Runtime, which has no dump to plan from. It holds until a removal has been made.
inline std::vector<UpdateStep> undo_steps(const control::SwitchTables& before,
                                          const control::SwitchTables& after) {
  const auto old = updates::live_version(before);
  if (updates::live_version(after) == old) return {};
  return {{"undo-1-flip", {updates::serve(after, old)}},
          {"undo-2-remove", updates::remove_version(after, 1 - old)}};
}

inline bool renumbers(const std::vector<std::string>& before,
                      const std::vector<std::string>& after) {
  const auto [old, own] = std::mismatch(before.begin(), before.end(), after.begin(), after.end());
  return old != before.end() && own != after.end();
}

/// A switch gives only numbers, so whatever acts on them would act on another class.
inline void check_labels_stay(const std::vector<std::string>& before, const Model& model) {
  const auto& after = model.classes();
  const auto [old, own] = std::mismatch(before.begin(), before.end(), after.begin(), after.end());
  if (old == before.end() || own == after.end()) return;
  fail("the labels change their meaning: ", old - before.begin(), " was ", quote(*old),
       ", and is now ", quote(*own), "; if all that reads them is ready for that, give --renumber");
}

inline std::string describe_options(const StateOptions& state) {
  return concat(state.flow_slots, " flow slots, ", state.host_slots, " host slots, ", state.ways,
                " ways and ", state.idle_seconds, " idle seconds");
}

/// The size of the state and its idle time are in the P4, and no entry changes them.
inline void check_state_stays(const Schema& program, const std::optional<StateOptions>& wanted,
                              std::string_view who, std::string_view advice = "") {
  const auto fixed = program.state.value_or(StateOptions());
  if (!wanted || wanted == fixed || StatePlan(program).is_empty()) return;
  fail(who, " asks for ", describe_options(*wanted), ", and the program has ",
       describe_options(fixed), "; compile a new program", advice);
}

/// A flow or host field saturates where the program's type says, and no packet is turned away. So a
/// model that was trained on a wider type would get wrong values in silence.
inline void check_saturation_stays(const Schema& program, const Schema& model) {
  for (std::size_t f = 0; model.typed && f < program.features.size(); ++f) {
    const Feature& fixed = program.features[f];
    const Feature& own = model.features[f];
    if (find_state_field(fixed.field) == nullptr || !own.type.is_integer()) continue;
    if (saturation_of(own) <= saturation_of(fixed)) continue;
    fail("the model has ", quote(own.name), " as a ", own.type.name(),
         ", and the program saturates it as a ", fixed.type.name(), "; compile a new program");
  }
}

/// The program's schema, with what `given`, from `path`, says of the new model.
inline Schema schema_for_model(Schema program, const Schema& given, const std::string& path) {
  at_place(path, [&] {
    check_feature_count(given, program.features.size());
    check_state_stays(program, given.state, "it");
    for (std::size_t f = 0; f < given.features.size(); ++f) {
      const Feature& own = given.features[f];
      Feature& fixed = program.features[f];
      if (own.name != fixed.name || own.type != fixed.type || own.field != fixed.field) {
        fail("its feature ", f, " is not the program's, ", quote(fixed.name));
      }
      fixed.stands_for = own.stands_for;
      if (own.absent == Absent::zero) fixed.absent = own.absent;
    }
  });
  return program;
}

/// The schema that a model's file holds or implies. Some files cannot be read with that.
inline std::optional<Schema> own_schema(const std::string& bytes) try {
  return parse_model(bytes, std::nullopt).schema();
} catch (const Error&) {
  return std::nullopt;
}

/// Adds STEM-0001.txtpb and so on, whose names sort in the order in which they are to be sent.
inline void add_requests(Destination& files, const std::string& stem,
                         const std::vector<std::string>& requests) {
  const auto digits = std::max<std::size_t>(4, concat(requests.size()).size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const auto number = concat(i + 1);
    files.add(concat(stem, "-", std::string(digits - number.size(), '0'), number, ".txtpb"),
              [&](std::ostream& out) { out << requests[i]; });
  }
}

inline void note_device(Product& result, const EntriesOptions& options) {
  if (!options.p4info || options.p4runtime.device_id) return;
  result.notes.emplace_back(
      "the requests name no device, which a switch reads as the id 0 and may refuse; give "
      "--device-id, or set device_id in your client");
}

/// `program` and `policy` are given together, for a program that was compiled with a policy.
inline Product entries_of(const control::SwitchTables& tables, const std::string& name,
                          const EntriesOptions& options,
                          const std::optional<P4PolicyProgram>& program, const Policy& policy) {
  if (!options.p4info) fail("entries for P4Runtime need the program's P4Info");
  const bool has_policy =
      load_p4info(*options.p4info, std::vector<updates::Layout>(), name).events.has_value();
  if (has_policy && !program)
    fail(*options.p4info, ": the program has a policy; give the --policy that compile had");
  if (!has_policy && (program || options.policy))
    fail(*options.p4info, ": the program was compiled without a policy");
  auto layouts = tables.layouts();
  control::PolicyWrites policy_writes;
  if (program) {
    const auto more = policy_layouts(*program);
    layouts.insert(layouts.end(), more.begin(), more.end());
    policy_writes = install_policy(*program, policy);
  }
  const auto info = load_p4info(*options.p4info, layouts, name);
  const auto writes = tables.initial_writes();
  auto requests = p4runtime_requests(writes, info, options.p4runtime);
  const auto more = p4runtime_requests(policy_writes, info, options.p4runtime);
  requests.insert(requests.end(), more.begin(), more.end());

  Product result{.needs_empty_directory = true};
  note_device(result, options);
  Destination files(result, options.directory);
  add_requests(files, "write", requests);
  files.add("runtime.json", [&](std::ostream& out) {
    const auto json = std::filesystem::path(*options.p4info).replace_filename("main.json");
    write_runtime_json(out, tables, info, *options.p4info, json.string(), policy_writes);
  });
  files.commit();
  if (options.directory) {
    result.summary = concat("wrote ", writes.size(), " updates ", program ? "and the policy " : "",
                            "to ", *options.directory, ", as write-*.txtpb and as runtime.json\n");
  }
  return result;
}

/// The tables that `compile` gives v1model. It completes `p4` as that does.
inline Pipeline tables_for(const Source& source, MapOptions map, const EntriesOptions& options,
                           P4Options& p4, Notes& notes) {
  auto& policy = p4.policy;
  if (source.model) {
    if (options.lists && !policy) policy.emplace();
    if (policy && wants_confidence(*source.model, *policy)) map.confidence = true;
    // The target has a say in how tables are laid out.
    Mapped mapped = map_model(source, std::move(map), &find_target("p4-v1model"));
    if (!options.lists) return std::move(mapped.pipeline);
    Pipeline lists = list_tables(*options.lists, mapped.options.match);
    p4.rule_features = lists.schema.features.size();
    return with_stand_in_fields(with_list_tables(std::move(mapped.pipeline), std::move(lists)),
                                p4.rule_features);
  }
  const MapOptions by_match{.match = map.match};
  if (source.rules && !options.actions) {
    if (policy) fail(source.name, ": rules take no policy without --actions");
    return at_place(source.name,
                    [&] { return rule_tables(with_tcp_flags(*source.rules), by_match).first; });
  }
  if (!policy) policy.emplace();
  const Firewall rules = arriving_firewall(source, notes);
  auto tables = at_place(source.name, [&] { return firewall_tables(rules, by_match, true); });
  p4.rule_features = tables.pipeline.schema.features.size();
  return with_stand_in_fields(std::move(tables.pipeline), p4.rule_features);
}

/// Maps and verifies a model for the deployment, whose classes it then sets.
inline Mapped take_next_model(Update& result, const Source& source, const UpdateOptions& options) {
  Deployment& deployment = result.deployment;
  Mapped mapped = unmapped(source, {}, nullptr);
  at_place(source.name, [&] {
    check_no_fillers(mapped.model, "the new model");
    check_state_stays(deployment.program.schema, mapped.model.schema().state, "the model");
    if (!options.renumber) check_labels_stay(deployment.classes, mapped.model);
    mapped.pipeline = map_into(deployment.program, mapped.model);
  });
  const Verdict& verdict = result.verdict = verify(mapped);
  if (!verdict.equivalent()) throw Unproved("tables", verdict, innet::summary_of(mapped, verdict));

  if (deployment.policy && renumbers(deployment.classes, mapped.model.classes())) {
    result.notes.push_back(
        source.name +
        ": the switch's policy and its stuck flows go by the labels' numbers, which now mean other "
        "classes; send it the policy again, from innet policy on the new directory");
  }
  deployment.classes = mapped.model.classes();
  add_notes(result.notes, source.name, mapped.model.notes());
  return mapped;
}

inline void update_tofino(Update& result, const Source& source, const UpdateOptions& options) {
  if (options.dump || options.entries.p4info || options.in_place)
    fail("a Tofino's update is one script, and takes no --dump, --p4info or --in-place");
  const Mapped mapped = take_next_model(result, source, options);
  const Deployment& deployment = result.deployment;
  const auto& directory = options.entries.directory;
  Destination files(result, directory);
  const Pipeline lowered =
      add_tofino_update(files, deployment, control::versioned(mapped.pipeline));
  add_reports(files, mapped.model, lowered, result.verdict, {without_folders(source.name)});
  files.commit();
  result.summary = summary_of(lowered, result.verdict);
  if (directory) result.summary += concat("wrote ", files.names(), " to ", *directory, '\n');
}

}  // namespace detail

INNET_API bool is_deployment_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(65'536, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  const auto has = [&](std::string_view word) { return start.find(word) != std::string::npos; };
  return has(R"("format")") && has(R"("innet-deployment")");
}

INNET_API Deployment load_installed(const std::string& path) {
  std::error_code ignored;
  const bool is_directory = std::filesystem::is_directory(path, ignored);
  const auto file =
      is_directory ? std::filesystem::path(path) / "deployment.json" : std::filesystem::path(path);
  // It waits for a run that is writing there. With no lock, such a run is refused as incomplete.
  const detail::DirectoryLock lock(file.parent_path() / ".", detail::DirectoryLock::For::reading);
  if (is_directory && !std::filesystem::exists(file, ignored) && !detail::is_incomplete(path)) {
    detail::fail(path, ": has no deployment.json; compile the first model with --headroom");
  }
  return load_deployment(file);
}

INNET_API Product entries(const Deployment& deployment, const EntriesOptions& options) {
  if (options.actions || options.lists)
    detail::fail("a program with headroom has no rules or lists");
  if (deployment.tofino)
    detail::fail("a Tofino's entries are in entries.py, and not for P4Runtime");
  const auto policy = options.policy      ? *options.policy
                      : deployment.policy ? detail::first_policy(deployment)
                                          : Policy();
  return detail::entries_of(deployment.tables, deployment.name, options,
                            detail::policy_program(deployment), policy);
}

INNET_API Product entries(const Source& source, MapOptions map, const std::string& name,
                          const EntriesOptions& options) {
  if (!source.model && map.profile && !map.match) {
    detail::fail("for rules, give the --match that compile chose for the --profile");
  }
  if (source.model ? options.actions : options.lists.has_value()) {
    detail::fail(source.name, source.model ? ": --actions is for rules, and this is a model"
                                           : ": lists go before a model, and these are rules");
  }
  P4Options p4{name, options.policy};
  Notes notes;
  const control::SwitchTables tables(
      detail::tables_for(source, std::move(map), options, p4, notes));
  Product product =
      detail::entries_of(tables, name, options, detail::p4::policy_program(tables.program(), p4),
                         p4.policy.value_or(Policy()));
  product.notes.insert(product.notes.end(), notes.begin(), notes.end());
  return product;
}

INNET_API P4PolicyProgram load_policy_program(const std::string& directory) {
  const auto file = std::filesystem::path(directory) / detail::policy_tables_file;
  const detail::DirectoryLock lock(file.parent_path() / ".", detail::DirectoryLock::For::reading);
  detail::at_place(directory, [&] {
    detail::check_complete(directory);
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return;
    detail::fail("has no ", detail::policy_tables_file,
                 "; compile the model with a --policy, for p4-v1model or p4-tna");
  });
  return detail::at_place(file.string(),
                          [&] { return detail::read_policy_tables(detail::read_file(file)); });
}

INNET_API Product policy_entries(const P4PolicyProgram& program, const Policy& policy,
                                 const EntriesOptions& options, bool is_first) {
  Product result{.needs_empty_directory = true};
  if (program.architecture == P4PolicyProgram::Architecture::tna) {
    if (options.p4info)
      detail::fail("the policy of a TNA program is a script, and takes no --p4info");
    detail::Destination files(result, options.directory);
    files.add("policy.py", [&](std::ostream& out) { emit_bfrt_policy(out, program, policy); });
    files.commit();
    if (options.directory)
      result.summary = detail::concat("wrote policy.py to ", *options.directory, '\n');
    return result;
  }
  const auto writes = is_first ? install_policy(program, policy) : change_policy(program, policy);
  std::vector<std::string> requests;
  if (options.p4info) {
    const auto info = load_p4info(*options.p4info, policy_layouts(program), program.name);
    requests = p4runtime_requests(writes, info, options.p4runtime);
    detail::note_device(result, options);
  }
  detail::Destination files(result, options.directory);
  detail::add_requests(files, "policy", requests);
  if (!options.p4info)
    files.add("policy.txt", [&](std::ostream& out) { out << bmv2_commands(writes, program.name); });
  files.commit();
  if (options.directory) {
    result.summary = detail::concat("wrote ", options.p4info ? "policy-*.txtpb" : "policy.txt",
                                    " to ", *options.directory, '\n');
  }
  return result;
}

/// The program's schema replaces the model's own, which must not hide that the model was trained on
/// other packet fields.
INNET_API Source load_for_program(const TreeProgram& program, const std::string& path,
                                  const std::optional<std::string>& schema_path, Unpacker unpack) {
  const Schema given = schema_path ? load_schema(*schema_path) : Schema();
  Schema schema = program.schema;
  if (schema_path) schema = detail::schema_for_model(schema, given, *schema_path);
  if (given.state) schema.state = given.state;
  return detail::at_place(path, [&] {
    const auto bytes = detail::read_unpacked(path, unpack);  // Only once, since it may be a pipe.
    Model model = parse_model(bytes, schema);
    for (std::size_t f = 0; f < schema.features.size(); ++f) {
      const Feature& fixed = schema.features[f];
      if (model.schema().features[f].type == fixed.type) continue;
      detail::fail("the model may have learnt missing values of ", detail::quote(fixed.name),
                   ", which the program cannot give it; compile a new one, or say \"absent\": ",
                   "\"zero\" in --schema");
    }
    const auto own = detail::own_schema(bytes);
    if (own) detail::check_saturation_stays(schema, *own);
    if (own && !given.state) {
      detail::check_state_stays(program.schema, own->state, "the model",
                                R"(, or give the program's "state" in --schema)");
    }
    for (std::size_t f = 0; own && f < schema.features.size(); ++f) {
      const Feature& fixed = schema.features[f];
      const std::string& field = own->features[f].field;
      if (field.empty() || fixed.field.empty() || field == fixed.field || field == fixed.name)
        continue;
      detail::fail("the model does not fit the program: its feature ", f, " is the packet field ",
                   field, ", and the program reads ", fixed.field);
    }
    return Source(std::move(model), path);
  });
}

INNET_API Update plan_update(Deployment installed, const Source& source,
                             const UpdateOptions& options) {
  const auto& [p4info, p4runtime, directory, policy, actions, lists] = options.entries;
  if (actions || lists) detail::fail("an update is of a model alone, with no rules or lists");
  if (policy) detail::fail("an update leaves the policy as it is; policy_entries changes that");
  Update result{{.needs_empty_directory = true}, std::move(installed)};
  Deployment& deployment = result.deployment;
  if (deployment.tofino) {
    detail::update_tofino(result, source, options);
    return result;
  }
  if (directory && !options.dump && !p4info) {
    detail::fail("-o needs --dump, for simple_switch_CLI, or --p4info, for P4Runtime");
  }
  auto& tables = deployment.tables;
  if (options.dump) {
    tables = detail::at_place(*options.dump, [&] {
      return read_bmv2_dump(detail::read_file(*options.dump), tables.program(), deployment.name);
    });
  }
  std::optional<control::P4Info> info;
  if (p4info) info = load_p4info(*p4info, tables, deployment.name);

  const Mapped mapped = detail::take_next_model(result, source, options);
  const Verdict& verdict = result.verdict;
  if (options.in_place) {
    result.steps = {{"update", control::diff(tables, mapped.pipeline)}};
  } else {
    const auto [install, flip, remove] = control::plan_update(tables, mapped.pipeline);
    result.steps = {{"1-install", install}, {"2-flip", {flip}}, {"3-remove", remove}};
  }
  const control::SwitchTables before = tables;
  for (const UpdateStep& step : result.steps) {
    for (const auto& write : step.writes) control::send(write, tables);
  }

  if (options.dump || info) {
    detail::note_device(result, options.entries);
    detail::Destination files(result, directory);
    for (const auto& [name, writes] : result.steps) {
      if (options.dump) detail::add_commands(files, name + ".txt", writes, deployment.name);
      if (info) detail::add_requests(files, name, p4runtime_requests(writes, *info, p4runtime));
    }
    for (const auto& [name, writes] : detail::undo_steps(before, tables)) {
      if (info) detail::add_requests(files, name, p4runtime_requests(writes, *info, p4runtime));
    }
    ReportDetails details{detail::without_folders(source.name)};
    details.state =
        detail::p4::AroundModel(tables.program(), detail::p4_options(deployment)).size();
    detail::add_reports(files, mapped.model, detail::add_deployment(files, deployment), verdict,
                        details);
    files.commit();
  }
  result.summary = detail::summary_of(tables.pipeline(), verdict);
  for (const UpdateStep& step : result.steps) result.summary += detail::count_writes(step) + '\n';
  if (directory) result.summary += "wrote them to " + *directory + '\n';
  return result;
}

}  // namespace innet
