#pragma once

#include <innet/io/report.hpp>
#include <innet/io/report/json.hpp>

namespace innet {

INNET_API void write_report(std::ostream& out, const Model& model, const Pipeline& pipeline,
                            const std::optional<Verdict>& verdict, const ReportDetails& details) {
  detail::write_json(out, detail::report_on(model, pipeline, verdict, details));
}

}  // namespace innet
