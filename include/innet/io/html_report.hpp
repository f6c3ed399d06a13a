#pragma once

#include <optional>
#include <ostream>

#include <innet/core/api.hpp>
#include <innet/io/report/details.hpp>
#include <innet/models/model.hpp>
#include <innet/verify/describe.hpp>

namespace innet {

/// Writes the report as one page of HTML, which has no script and fetches nothing. Its size is
/// bounded, however many tables and classes there are. See docs/reference/report.md.
INNET_API void write_html_report(std::ostream& out, const Model& model, const Pipeline& pipeline,
                                 const std::optional<Verdict>& verdict = std::nullopt,
                                 const ReportDetails& details = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/html_report.hpp>
#endif
