#include <innet/codegen/p4_ifs.hpp>
#include <innet/mapping/nested_ifs.hpp>
#include <innet/verify/describe.hpp>

#include "commands.hpp"
#include "output.hpp"
#include "report.hpp"

namespace innet::cli {

int compile_ifs(const MappingArguments& mapping, const CompileArguments& arguments) {
  if (arguments.target != "p4-v1model") detail::fail("--nested-ifs needs --target p4-v1model");
  const Mapped mapped = load_unmapped(mapping);
  check_target_takes(mapped.model, mapping.model, arguments.target);
  const Model& model = mapped.model;
  const NestedIfs ifs = detail::at_place(mapping.model, [&] { return nested_ifs(model); });

  const P4Options options{arguments.name};
  StagedDirectory directory(arguments.directory, mapping.model);
  directory.add("main.p4", [&](std::ostream& out) {
    detail::at_place(mapping.model, [&] { emit_p4_ifs(out, ifs, options); });
  });
  directory.add("model.p4", [&](std::ostream& out) { emit_p4_ifs_control(out, ifs, options); });
  directory.add("commands.txt", [](std::ostream&) {});  // It must not be left from other tables.

  std::optional<Verdict> verdict;
  if (!arguments.skip_verify) verdict = check(mapped, as_tables(ifs), std::nullopt);
  const auto summary =
      detail::concat(detail::p4::count_leaves(ifs.root) - 1, " ifs and no tables\n",
                     verdict ? describe(*verdict, ifs.frame) : "not verified", '\n');
  if (verdict && !verdict->equivalent()) {
    std::cout << summary;
    std::cerr << "innet: nothing was written, since the ifs are not proved right\n";
    return exit_different;
  }
  add_reports(directory, {model, ifs.frame}, verdict, mapping.model);
  const auto written = directory.commit();

  print_notes(mapping.model, model.notes());
  std::cout << summary << written << '\n';
  return 0;
}

}  // namespace innet::cli
