#pragma once

#include <optional>
#include <ostream>

#include <innet/core/api.hpp>
#include <innet/io/report/details.hpp>
#include <innet/models/model.hpp>
#include <innet/verify/describe.hpp>

namespace innet {

/// Writes the JSON report of a mapping: its tables, how to read its result, and any verdict, fit
/// and scores.
INNET_API void write_report(std::ostream& out, const Model& model, const Pipeline& pipeline,
                            const std::optional<Verdict>& verdict = std::nullopt,
                            const ReportDetails& details = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/report.hpp>
#endif
