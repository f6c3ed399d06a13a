#include <innet/codegen/p4.hpp>
#include <innet/io/bmv2_dump.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/text/incomplete.hpp>
#include <innet/mapping/headroom.hpp>

#include "control.hpp"
#include "output.hpp"
#include "report.hpp"

namespace innet::cli {
namespace {

constexpr std::array<std::pair<std::string_view, std::size_t Headroom::*>, 5> headroom_counts{
    {{"trees", &Headroom::trees},
     {"leaves", &Headroom::leaves},
     {"classes", &Headroom::classes},
     {"intervals", &Headroom::intervals},
     {"score-bits", &Headroom::score_bits}}};

/// Empty unless `text` is nothing but numbers with colons between them.
template <class Number>
std::vector<Number> colon_numbers(std::string_view text) {
  std::vector<Number> numbers;
  for (const auto word : detail::split(text, ':')) {
    const auto number = detail::parse_number<Number>(word);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

bool read_headroom_item(std::string_view name, std::string_view value, Headroom& room) {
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

Headroom read_headroom(std::string_view text) {
  Headroom room;
  for (const auto item : detail::split(text, ',')) {
    const auto sides = detail::split(item, '=');
    if (item == "auto" || (sides.size() == 2 && read_headroom_item(sides[0], sides[1], room)))
      continue;
    detail::fail("--headroom: ", detail::quote(item),
                 " is not auto, scores=MIN:MAX, or trees, leaves, classes, intervals, code-bits or "
                 "score-bits with = and a number above 0");
  }
  return room;
}

std::string headroom_text(const Headroom& room) {
  std::string text;
  for (const auto& [name, member] : headroom_counts)
    text += detail::concat(name, "=", room.*member, ",");
  if (room.scores) text += detail::concat("scores=", room.scores->min, ":", room.scores->max, ",");
  return detail::concat(text, "code-bits=", detail::join(room.code_bits, ":"));
}

}  // namespace

Deployment load_installed(const std::string& path) {
  std::error_code ignored;
  const bool is_directory = std::filesystem::is_directory(path, ignored);
  const auto file =
      is_directory ? std::filesystem::path(path) / "deployment.json" : std::filesystem::path(path);
  // It waits for a run that is writing there. With no lock, such a run is refused as incomplete.
  const DirectoryLock lock(file.parent_path() / ".", DirectoryLock::For::reading);
  if (is_directory && !std::filesystem::exists(file, ignored) && !detail::is_incomplete(path)) {
    detail::fail(path, ": has no deployment.json; compile the first model with --headroom");
  }
  return load_deployment(file);
}

void add_deployment(StagedDirectory& directory, const Deployment& deployment, const Model& model,
                    const std::optional<Verdict>& verdict, const std::string& source,
                    const std::optional<Scored>& scored) {
  const auto& tables = deployment.tables;
  add_commands(directory, "commands.txt", tables.initial_writes(), deployment.name);
  directory.add("dump.txt",
                [&](std::ostream& out) { out << bmv2_dump_commands(tables, deployment.name); });
  directory.add("deployment.json", [&](std::ostream& out) { write_deployment(out, deployment); });
  Mapped installed{model, tables.pipeline()};
  installed.pipeline.classes = deployment.classes;
  add_reports(directory, installed, verdict, source, scored);
}

int compile_headroom(const MappingArguments& mapping, const CompileArguments& compiling,
                     const ControlArguments& arguments, std::optional<double> effort) {
  if (compiling.target != "p4-v1model" || mapping.mapping.value_or("encode") != "encode" ||
      mapping.decision != "sum") {
    detail::fail("--headroom needs --target p4-v1model, the mapping \"encode\" and sums");
  }
  const Headroom wanted = read_headroom(arguments.headroom.value_or(""));
  Mapped mapped = load_unmapped(mapping);
  check_target_takes(mapped.model, mapping.model, compiling.target);
  TreeProgram program;
  detail::at_place(mapping.model, [&] {
    program = reserve_program(mapped.model, wanted, match_named(mapping.match), mapping.epsilon);
    mapped.pipeline = map_into(program, mapped.model);
  });
  std::optional<Verdict> verdict;
  if (!compiling.skip_verify) verdict = check(mapped, mapped.pipeline, effort);
  if (verdict && !verdict->equivalent()) return refuse_unproved(mapped.pipeline, *verdict);

  std::optional<Scored> scored;
  if (compiling.rows) {
    scored = score_rows(mapped, mapping.model, *compiling.rows, compiling.label);
  }

  const Pipeline pipeline = control::versioned(mapped.pipeline);
  const P4Options options{compiling.name};
  StagedDirectory directory(compiling.directory, mapping.model);
  directory.add("main.p4", [&](std::ostream& out) {
    detail::at_place(mapping.model, [&] { emit_p4(out, pipeline, options); });
  });
  directory.add("model.p4", [&](std::ostream& out) { emit_p4_control(out, pipeline, options); });
  add_deployment(directory,
                 {program, control::SwitchTables(pipeline), pipeline.classes, compiling.name},
                 mapped.model, verdict, mapping.model, scored);
  const auto written = directory.commit();

  print_notes(mapping.model, mapped.model.notes());
  if (scored) print_notes(scored->rows, scored->notes);
  print_summary(pipeline, verdict);
  std::cout << "headroom: " << headroom_text(program.room) << '\n' << written << '\n';
  return 0;
}

}  // namespace innet::cli
