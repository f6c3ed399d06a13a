#pragma once

#include <array>

#include <innet/core/output.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/json/schema.hpp>
#include <innet/io/policy.hpp>
#include <innet/io/text/file.hpp>
#include <innet/mapping/headroom/padding.hpp>

namespace innet {
namespace detail::deployment {

/// Version 2 adds "finalists" and "tofino". A file that has neither is written as version 1.
inline constexpr std::uint32_t latest_version = 2;
inline constexpr std::size_t most_tofino_trees = 1024;
inline constexpr std::array match_names{"range", "ternary"};

inline Json program_json(const TreeProgram& program) {
  const Headroom& room = program.room;
  auto json = Json::object({{"schema", schema_json(without_assumptions(program.schema))},
                            {"match", match_names[program.match == MatchKind::range ? 0 : 1]},
                            {"link", link_names[static_cast<std::size_t>(program.link)]},
                            {"second_wins_ties", program.second_wins_ties},
                            {"trees", room.trees},
                            {"leaves", room.leaves},
                            {"classes", room.classes},
                            {"intervals", room.intervals},
                            {"code_bits", room.code_bits},
                            {"score_bits", room.score_bits}});
  if (room.scores) json["scores"] = std::array{room.scores->min, room.scores->max};
  if (program.epsilon) json["epsilon"] = *program.epsilon;
  if (program.finalists != 0) json["finalists"] = program.finalists;
  return json;
}

inline TreeProgram read_program(const JsonView& json) {
  json.allow_only({"schema", "match", "link", "second_wins_ties", "trees", "leaves", "classes",
                   "intervals", "code_bits", "score_bits", "scores", "epsilon", "finalists"});
  const auto count = [&](const char* name) { return json[name].as<std::uint32_t>(); };
  const auto bits = json["code_bits"].as<std::vector<std::uint32_t>>();
  TreeProgram program{read_schema(json["schema"]),
                      {count("trees"), count("leaves"), count("classes"), count("intervals"),
                       std::vector<std::size_t>(bits.begin(), bits.end()), count("score_bits")}};
  if (json["match"].one_of(match_names) == 1) program.match = MatchKind::ternary;
  program.link = static_cast<Link>(json["link"].one_of(link_names));
  program.second_wins_ties = json["second_wins_ties"].as<bool>();
  if (const auto scores = json.find("scores")) {
    const auto ends = scores->list<double>(2);
    program.room.scores = {ends[0], ends[1]};
  }
  if (const auto epsilon = json.find("epsilon")) program.epsilon = epsilon->as<double>();
  if (json.has("finalists")) program.finalists = count("finalists");
  validate(program);
  return program;
}

/// Numbers of 64 bits go in text, since many readers of JSON would round them.
inline std::vector<std::uint64_t> read_numbers(const JsonView& json) {
  std::vector<std::uint64_t> numbers;
  const auto text = json.as<std::string>();
  for (const auto word : split(text, ' ')) {
    const auto number = parse_number<std::uint64_t>(word);
    if (!number) json.refuse("has ", quote(word), ", which is no unsigned number");
    numbers.push_back(*number);
  }
  return numbers;
}

inline Json entry_json(const control::TableEntry& entry) {
  std::vector<std::uint64_t> matches;
  for (const auto& [key, mask, low, high] : entry.matches) {
    matches.insert(matches.end(), {key, mask, low, high});
  }
  return {entry.priority, join(matches, " "), join(entry.parameters, " ")};
}

inline control::TableEntry read_entry(const JsonView& json, const updates::Layout& layout) {
  if (json.size() != 3) json.refuse("must be a priority, matches and parameters");
  control::TableEntry entry{layout, {}, json[0].as<std::uint32_t>(), read_numbers(json[2])};
  const auto numbers = read_numbers(json[1]);
  for (std::size_t i = 0; i < numbers.size(); i += 4) {
    if (i + 4 > numbers.size() || numbers[i] >= layout->keys.size()) {
      json.refuse("does not suit the table's keys");
    }
    entry.matches.push_back({to_index(numbers[i]), numbers[i + 1], numbers[i + 2], numbers[i + 3]});
  }
  updates::drop_wildcards(*layout, entry.matches);
  return entry;
}

/// Only ports that go by number get this far.
inline Json action_json(const Action& action) {
  auto json = Json::object(
      {{"drop", action.drop}, {"controller", action.controller}, {"stick", action.stick}});
  if (action.forward) json["forward"] = action.forward->number;
  if (action.dscp) json["dscp"] = *action.dscp;
  if (action.limit) json["limit"] = *action.limit;
  if (action.mirror) json["mirror"] = action.mirror->number;
  if (action.unsure_below) json["unsure_below"] = *action.unsure_below;
  return json;
}

inline Json policy_json(const Policy& policy) {
  auto classes = Json::object();
  for (const auto& [name, action] : policy.classes) {
    if (!text_json(name).is_string()) fail(policy.name, ": class ", quote(name), " is not UTF-8");
    classes[name] = action_json(action);
  }
  return Json::object({{"classes", std::move(classes)},
                       {"other", action_json(policy.other)},
                       {"unsure", action_json(policy.unsure)},
                       {"unlabelled", action_json(policy.unlabelled)},
                       {"unsure_below", policy.unsure_below},
                       {"events_per_second", policy.events_per_second}});
}

inline Json tofino_json(const Deployment::Tofino& tofino) {
  auto json = Json::object({{"checksum", tofino.checksum}, {"profile", tofino.profile.name}});
  for (const auto& member : profile_members)
    json[std::string(member.name)] = tofino.profile.*member.value;
  return json;
}

inline Deployment::Tofino read_tofino(const JsonView& json) {
  Deployment::Tofino tofino{{json["profile"].as<std::string>()},
                            json["checksum"].as<std::uint32_t>()};
  for (const auto& member : profile_members) {
    if (json.has(member.name)) tofino.profile.*member.value = json[member.name].as<std::uint32_t>();
  }
  return tofino;
}

inline void read_tables(const JsonView& list, control::SwitchTables& tables) {
  if (list.size() != tables.layouts().size()) {
    list.refuse("has ", list.size(), " elements, but the program has ", tables.layouts().size());
  }
  for (std::size_t t = 0; t < list.size(); ++t) {
    const auto& layout = tables.layouts()[t];
    const auto table = list[t];
    table.allow_only({"name", "default", "entries"});
    table["name"].one_of(std::array{layout->name});
    tables.modify({layout, {}, 0, read_numbers(table["default"]), true});
    const auto entries = table["entries"];
    for (std::size_t e = 0; e < entries.size(); ++e) tables.insert(read_entry(entries[e], layout));
  }
  validate(tables.pipeline());
}

INNET_API Deployment read(std::string_view text) {
  const auto document = parse_json(text);
  const JsonView json(document);
  check_format(json, "innet-deployment", "file", latest_version);
  json.allow_only(
      {"format", "version", "name", "classes", "program", "tables", "policy", "tofino"});
  auto name = json["name"].as<std::string>();
  if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") < name.size())
    json["name"].refuse("must be of a-z, 0-9 and _");
  auto program = read_program(json["program"]);
  std::optional<Deployment::Tofino> tofino;
  if (const auto own = json.find("tofino")) tofino = read_tofino(*own);
  // Before the program is laid out, which can take a second however short the file is.
  const auto trees = program.room.trees;
  if (tofino && trees > most_tofino_trees)
    json["program"].refuse("has too many trees for a Tofino");
  if (!tofino && json["tables"].size() <= trees)
    json["tables"].refuse("has ", json["tables"].size(), " elements, too few for ", trees,
                          " trees");
  Pipeline empty = PaddedProgram(program, {}).run();
  const auto classes = json["classes"];
  for (std::size_t k = 0; k < classes.size(); ++k) empty.classes.push_back(read_text(classes[k]));
  if (empty.classes.empty() != program.room.scores.has_value()) {
    classes.refuse("must be empty for a regressor, and only then");
  }

  control::SwitchTables tables(control::versioned(empty));
  tables.clear();
  if (!tofino) read_tables(json["tables"], tables);
  std::optional<Policy> policy;
  if (const auto own = json.find("policy")) policy = read_policy(*own);
  return {std::move(program), std::move(tables), empty.classes,
          std::move(name),    std::move(policy), std::move(tofino)};
}

}  // namespace detail::deployment

INNET_API void write_deployment(std::ostream& out, const Deployment& deployment) {
  using namespace detail;
  using namespace detail::deployment;
  auto tables = Json::array();
  for (const auto& layout : deployment.tables.layouts()) {
    auto entries = Json::array();
    for (const auto& entry : deployment.tables.entries(layout->name)) {
      entries.push_back(entry_json(entry));
    }
    const auto fallback = join(deployment.tables.default_entry(layout->name).parameters, " ");
    tables.push_back(Json::object(
        {{"name", layout->name}, {"default", fallback}, {"entries", std::move(entries)}}));
  }
  const bool is_first_version = !deployment.tofino && deployment.program.finalists == 0;
  auto json = Json::object({{"format", "innet-deployment"},
                            {"version", is_first_version ? 1 : detail::deployment::latest_version},
                            {"name", deployment.name},
                            {"classes", texts_json(deployment.classes)},
                            {"program", program_json(deployment.program)}});
  if (deployment.tofino) {
    json["tofino"] = tofino_json(deployment.tofino.value());
  } else {
    json["tables"] = std::move(tables);
  }
  if (deployment.policy) json["policy"] = policy_json(deployment.policy.value());
  const auto text = json.dump();
  limits::file_bytes.check(text.size() + 1);
  parse_json(text);  // Refuses what could not be read again.
  finish_output(out << text << '\n');
}

INNET_API Deployment load_deployment(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    detail::check_complete(path.parent_path());
    return detail::deployment::read(detail::read_file(path));
  });
}

}  // namespace innet
