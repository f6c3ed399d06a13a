#include "report.hpp"

#include <innet/io/html_report.hpp>
#include <innet/io/report.hpp>
#include <innet/io/report/json.hpp>

#include "output.hpp"

namespace innet::cli {

int refuse_unproved(const Pipeline& pipeline, const Verdict& verdict) {
  print_summary(pipeline, verdict);
  std::cerr << "innet: nothing was written, since the tables are not proved right\n";
  return exit_different;
}

void add_reports(StagedDirectory& directory, const Mapped& mapped,
                 const std::optional<Verdict>& verdict, const std::string& source,
                 const std::optional<Scored>& scored, const nlohmann::ordered_json* more) {
  // A report is passed around, so it names files without their folders.
  const auto file_name = [](const std::filesystem::path& path) { return path.filename().string(); };
  ReportDetails details{file_name(source), mapped.fit, mapped.choices};
  if (scored) {
    details.confusion = scored->confusion;
    details.rows = file_name(scored->rows);
  }
  auto json = detail::report_on(mapped.model, mapped.pipeline, verdict, details);
  if (more) json.update(*more);
  directory.add("report.json", [&](std::ostream& out) { detail::write_json(out, json); });
  directory.add("report.html", [&](std::ostream& out) {
    write_html_report(out, mapped.model, mapped.pipeline, verdict, details);
  });
}

}  // namespace innet::cli
