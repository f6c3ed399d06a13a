#pragma once

#include <filesystem>
#include <set>
#include <string>

#include <innet/driver/tofino/process.hpp>
#include <innet/io/text/p4info_document.hpp>
#include <innet/p4runtime/switch.hpp>

/// p4c's output for a directory's main.p4.
namespace innet::detail::rollout {

/// BMv2 takes any text for a program without a word, and then drops every packet or stops.
inline void check_bmv2_json(const std::string& text, const p4info::Json& info) {
  std::set<std::string> names;
  try {
    // p4c nests its expressions deeper than `parse_json` takes. This parser does not recurse.
    const auto json = nlohmann::json::parse(text);
    for (const auto& pipeline : json.at("pipelines")) {
      for (const auto& table : pipeline.at("tables"))
        names.insert(table.at("name").get<std::string>());
    }
  } catch (const nlohmann::json::exception&) {
    fail("it is not the JSON that p4c-bm2-ss writes");
  }
  for (const auto* table : p4info::all(info, "tables")) {
    const auto name = p4info::text(p4info::one(*table, "preamble"), "name");
    if (!names.contains(name)) fail("it lacks the P4Info's table ", quote(name));
  }
}

inline control::P4Program run_p4c(const std::filesystem::path& source) {
  constexpr double most_seconds = 3600;
  const auto p4c = find_on_path("p4c-bm2-ss");
  if (!p4c) {
    fail(
        "a switch needs the program, and p4c-bm2-ss is not on PATH; where it is, run p4c-bm2-ss "
        "main.p4 -o main.json --p4runtime-files main.txtpb, and put both beside main.p4");
  }
  const Workshop workshop;
  const auto status = workshop.run(
      {*p4c, std::filesystem::absolute(source), "-o", "main.json", "--p4runtime-files", "main.bin"},
      "log", most_seconds);
  if (!status) fail("p4c-bm2-ss did not end within ", most_seconds, " seconds");
  if (*status != 0) {
    std::ifstream log(workshop.path() / "log");
    std::string line;
    while (std::getline(log, line) && line.find("error") == std::string::npos) continue;
    fail("p4c-bm2-ss failed", line.empty() ? "" : ": ", line);
  }
  return control::load_p4_program(workshop.path() / "main.json", workshop.path() / "main.bin");
}

/// The files beside main.p4, unless they are older than it. Otherwise p4c makes them elsewhere.
inline control::P4Program compiled_program(const std::filesystem::path& directory) {
  const auto source = directory / "main.p4";
  const auto is_fresh = [&](const char* name) {
    std::error_code absent;
    const auto time = std::filesystem::last_write_time(directory / name, absent);
    return !absent && time >= std::filesystem::last_write_time(source, absent);
  };
  for (const char* p4info : {"main.txtpb", "main.bin", "main.p4info.txtpb"}) {
    if (is_fresh("main.json") && is_fresh(p4info))
      return control::load_p4_program(directory / "main.json", directory / p4info);
  }
  return at_place(source.string(), [&] { return run_p4c(source); });
}

}  // namespace innet::detail::rollout
