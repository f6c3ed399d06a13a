#include <innet/codegen/cuda.hpp>
#include <innet/codegen/p4.hpp>
#include <innet/io/report.hpp>
#include <innet/verify/verify.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace innet::cli {
namespace {

Verdict check(const Mapped& mapped, std::optional<double> effort) {
  VerifyOptions options;
  options.effort = effort.value_or(options.effort);
  options.sample = mapped.sample;
  return innet::verify(mapped.model, mapped.pipeline, options);
}

void print_summary(const Pipeline& pipeline, const std::optional<Verdict>& verdict) {
  std::cout << entry_count(pipeline) << " entries in " << detail::tables_of(pipeline).size()
            << " tables; the widest key has " << widest_key(pipeline) << " bits\n"
            << (verdict ? describe(*verdict, pipeline) : "not verified") << '\n';
}

}  // namespace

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

std::vector<std::string> notes_on(const Mapped& mapped, const MappingArguments& arguments) {
  auto notes = mapped.model.notes();
  // Votes are asked for by name, and counting what they change can take long.
  if (!mapped.pipeline.approximate || arguments.decision == "votes") return notes;
  Verdict verdict = check(mapped, std::nullopt);
  notes.push_back(detail::headline(verdict, mapped.pipeline));
  if (verdict.sample) notes.push_back(detail::sample_line(*verdict.sample));
  return notes;
}

int verify(const MappingArguments& mapping, std::optional<double> effort) {
  const Mapped mapped = load_and_map(mapping);
  const Verdict verdict = check(mapped, effort);
  print_notes(mapping.model, mapped.model.notes());
  print_summary(mapped.pipeline, verdict);
  return verdict.equivalent() ? 0 : exit_different;
}

int compile(const MappingArguments& mapping, const CompileArguments& arguments,
            std::optional<double> effort) {
  const auto loaded = load_either(mapping);
  if (const auto* rules = std::get_if<RuleFile>(&loaded)) {
    return compile_rules(*rules, mapping, arguments);
  }
  const auto& mapped = std::get<Mapped>(loaded);
  const Pipeline& pipeline = mapped.pipeline;
  std::optional<Verdict> verdict;
  if (!arguments.skip_verify) verdict = check(mapped, effort);
  if (verdict && !verdict->equivalent() && !pipeline.approximate) {
    print_summary(pipeline, verdict);
    std::cerr << "innet: nothing was written, since the tables are not proved right\n";
    return exit_different;
  }

  std::string written;
  if (arguments.target == "microc") {
    written = write_microc(mapped, verdict, mapping.model, arguments);
  } else {
    StagedDirectory directory(arguments.directory);
    if (arguments.target == "cuda") {
      directory.add("main.cu",
                    [&](std::ostream& out) { emit_cuda(out, pipeline, {arguments.name}); });
    } else {
      add_p4(directory, pipeline, mapping.model, arguments.name);
    }
    directory.add("report.json",
                  [&](std::ostream& out) { write_report(out, mapped.model, pipeline, verdict); });
    written = directory.commit();
  }

  print_notes(mapping.model, mapped.model.notes());
  print_summary(pipeline, verdict);
  std::cout << written << '\n';
  return 0;
}

}  // namespace innet::cli
