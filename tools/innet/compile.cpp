#include <innet/codegen/cuda.hpp>
#include <innet/codegen/p4.hpp>

#include "commands.hpp"
#include "output.hpp"
#include "report.hpp"
#include "xdp.hpp"

namespace innet::cli {

void add_p4(StagedDirectory& directory, const Pipeline& pipeline, const std::string& source,
            const std::string& name) {
  const P4Options options{name};
  directory.add("main.p4", [&](std::ostream& out) {
    detail::at_place(source, [&] { emit_p4(out, pipeline, options); });
  });
  directory.add("model.p4", [&](std::ostream& out) { emit_p4_control(out, pipeline, options); });
  directory.add("commands.txt",
                [&](std::ostream& out) { emit_bmv2_commands(out, pipeline, options); });
}

int compile_mapped(Mapped mapped, const std::string& source, const CompileArguments& arguments,
                   const std::optional<Scored>& scored, std::optional<double> effort) {
  const Pipeline& pipeline = mapped.pipeline;
  std::optional<Verdict> verdict;
  if (!arguments.skip_verify) verdict = check(mapped, mapped.pipeline, effort);
  if (verdict && !verdict->equivalent() && !pipeline.approximate) {
    return refuse_unproved(pipeline, *verdict);
  }

  StagedDirectory directory(arguments.directory, source);
  if (arguments.model_json) {
    directory.add("model.json", [&](std::ostream& out) { out << *arguments.model_json; });
  }
  std::string written;
  if (arguments.target == "microc") {
    written = write_microc(directory, mapped, verdict, source, arguments, scored);
  } else {
    if (arguments.target == "cuda") {
      directory.add("main.cu",
                    [&](std::ostream& out) { emit_cuda(out, pipeline, {arguments.name}); });
    } else if (arguments.target == "p4-tna") {
      mapped.pipeline = add_tna(directory, pipeline, source, arguments.name, mapped.profile);
    } else if (arguments.target == "xdp") {
      add_xdp(directory, pipeline, source, arguments.name);
    } else {
      add_p4(directory, pipeline, source, arguments.name);
    }
    add_reports(directory, mapped, verdict, source, scored);
    written = directory.commit();
  }

  print_notes(source, mapped.model.notes());
  if (scored) print_notes(scored->rows, scored->notes);
  print_summary(pipeline, verdict);
  print_fit(mapped);
  std::cout << written << '\n';
  return 0;
}

int compile(const MappingArguments& mapping, const CompileArguments& arguments,
            std::optional<double> effort) {
  auto loaded = load_either(mapping);
  if (auto* const rules = std::get_if<RuleFile>(&loaded)) {
    return compile_rules(std::move(*rules), mapping, arguments);
  }
  auto& mapped = std::get<Mapped>(loaded);
  check_target_takes(mapped.model, mapping.model, arguments.target);
  add_tables(mapped, mapping);
  std::optional<Scored> scored;
  if (arguments.rows) {
    scored = score_rows(mapped, mapping.model, *arguments.rows, arguments.label);
  }
  return compile_mapped(std::move(mapped), mapping.model, arguments, scored, effort);
}

}  // namespace innet::cli
