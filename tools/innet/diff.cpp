#include <innet/control/update.hpp>
#include <innet/io/bmv2_dump.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/model.hpp>
#include <innet/io/models/feature_names.hpp>
#include <innet/io/p4info.hpp>
#include <innet/mapping/headroom.hpp>

#include "control.hpp"
#include "input.hpp"
#include "output.hpp"
#include "report.hpp"

namespace innet::cli {
namespace {

/// Writes that go in files of one name.
struct UpdateStep {
  std::string name;
  std::vector<control::Write> writes;
};

std::string count_writes(const UpdateStep& step) {
  std::array<std::size_t, 3> counts{};
  for (const auto& write : step.writes) ++counts.at(static_cast<std::size_t>(write.kind));
  return detail::concat(step.name, ": ", counts[0], " to insert, ", counts[1], " to change, ",
                        counts[2], " to delete");
}

/// For P4Runtime, which has no dump to plan from. It holds until a removal has been made.
std::vector<UpdateStep> undo_steps(const control::SwitchTables& before,
                                   const control::SwitchTables& after) {
  namespace updates = detail::updates;
  const auto old = updates::live_version(before);
  if (updates::live_version(after) == old) return {};
  return {{"undo-1-flip", {updates::serve(after, old)}},
          {"undo-2-remove", updates::remove_version(after, 1 - old)}};
}

/// A switch gives only numbers, so whatever acts on them would act on another class.
void check_labels_stay(const std::vector<std::string>& before, const Model& model) {
  const auto& after = model.classes();
  const auto [old, own] = std::mismatch(before.begin(), before.end(), after.begin(), after.end());
  if (old == before.end() || own == after.end()) return;
  detail::fail("the labels change their meaning: ", old - before.begin(), " was ",
               detail::quote(*old), ", and is now ", detail::quote(*own),
               "; if all that reads them is ready for that, give --renumber");
}

/// The program's schema, with what the schema at `path` says of the new model.
Schema schema_for_model(Schema program, const std::optional<std::string>& path) {
  if (!path) return program;
  const Schema given = load_schema(*path);
  detail::at_place(*path, [&] {
    detail::check_feature_count(given, program.features.size());
    for (std::size_t f = 0; f < given.features.size(); ++f) {
      const Feature& own = given.features[f];
      Feature& fixed = program.features[f];
      if (own.name != fixed.name || own.type != fixed.type || own.field != fixed.field) {
        detail::fail("its feature ", f, " is not the program's, ", detail::quote(fixed.name));
      }
      fixed.stands_for = own.stands_for;
      if (own.absent == Absent::zero) fixed.absent = own.absent;
    }
  });
  return program;
}

/// The schema that a model's file holds or implies. Some files cannot be read with that.
std::optional<Schema> own_schema(const std::string& bytes) try {
  return parse_model(bytes, std::nullopt).schema();
} catch (const Error&) {
  return std::nullopt;
}

/// The program's schema replaces the model's own, which must not hide that the model was trained on
/// other packet fields.
Model load_for_program(const std::string& path, const Schema& schema) {
  const auto bytes = read_unpacked(path);  // Only once, since it may be a pipe.
  Model model = parse_model(bytes, schema);
  for (std::size_t f = 0; f < schema.features.size(); ++f) {
    const Feature& fixed = schema.features[f];
    if (model.schema().features[f].type == fixed.type) continue;
    detail::fail("the model may have learnt missing values of ", detail::quote(fixed.name),
                 ", which the program cannot give it; compile a new one, or say \"absent\": ",
                 "\"zero\" in --schema");
  }
  const auto own = own_schema(bytes);
  for (std::size_t f = 0; own && f < schema.features.size(); ++f) {
    const Feature& fixed = schema.features[f];
    const std::string& field = own->features[f].field;
    if (field.empty() || fixed.field.empty() || field == fixed.field || field == fixed.name)
      continue;
    detail::fail("the model does not fit the program: its feature ", f, " is the packet field ",
                 field, ", and the program reads ", fixed.field);
  }
  return model;
}

}  // namespace

int diff_model(const ControlArguments& arguments) {
  if (arguments.directory && !arguments.dump && !arguments.p4info) {
    detail::fail("-o needs --dump, for simple_switch_CLI, or --p4info, for P4Runtime");
  }
  Deployment deployment = load_installed(arguments.installed);
  auto& tables = deployment.tables;
  if (arguments.dump) {
    tables = detail::at_place(*arguments.dump, [&] {
      return read_bmv2_dump(detail::read_file(*arguments.dump), tables.program(), deployment.name);
    });
  }
  std::optional<control::P4Info> info;
  if (arguments.p4info) info = load_p4info(*arguments.p4info, tables, deployment.name);

  const Schema schema = schema_for_model(deployment.program.schema, arguments.schema);
  const Mapped mapped = detail::at_place(arguments.model, [&] {
    const Model model = load_for_program(arguments.model, schema);
    check_no_fillers(model, "the new model");
    if (!arguments.renumber) check_labels_stay(deployment.classes, model);
    return Mapped{model, map_into(deployment.program, model)};
  });
  const Verdict verdict = check(mapped, mapped.pipeline, std::nullopt);
  if (!verdict.equivalent()) return refuse_unproved(mapped.pipeline, verdict);

  std::vector<UpdateStep> steps;
  if (arguments.in_place) {
    steps = {{"update", control::diff(tables, mapped.pipeline)}};
  } else {
    const auto [install, flip, remove] = control::plan_update(tables, mapped.pipeline);
    steps = {{"1-install", install}, {"2-flip", {flip}}, {"3-remove", remove}};
  }
  const control::SwitchTables before = tables;
  for (const UpdateStep& step : steps) {
    for (const auto& write : step.writes) control::send(write, tables);
  }
  deployment.classes = mapped.model.classes();

  if (arguments.directory) {
    StagedDirectory directory(*arguments.directory);
    directory.require_unused();  // An earlier plan may be half sent, and holds the way to undo it.
    for (const auto& [name, writes] : steps) {
      if (arguments.dump)
        add_commands(directory, detail::concat(name, ".txt"), writes, deployment.name);
      if (info) add_requests(directory, name, writes, *info, arguments.p4runtime);
    }
    for (const auto& [name, writes] : undo_steps(before, tables)) {
      if (info) add_requests(directory, name, writes, *info, arguments.p4runtime);
    }
    add_deployment(directory, deployment, mapped.model, verdict, arguments.model, std::nullopt);
    directory.commit();
  }
  print_notes(arguments.model, mapped.model.notes());
  print_summary(tables.pipeline(), verdict);
  for (const UpdateStep& step : steps) std::cout << count_writes(step) << '\n';
  if (arguments.directory) std::cout << "wrote them to " << *arguments.directory << '\n';
  return 0;
}

}  // namespace innet::cli
