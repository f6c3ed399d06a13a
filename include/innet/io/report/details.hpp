#pragma once

#include <optional>
#include <string>
#include <vector>

#include <innet/flow/size.hpp>
#include <innet/models/metrics.hpp>
#include <innet/pipeline/fit.hpp>

/// Part of <innet/io/report.hpp> and of <innet/io/html_report.hpp>.
namespace innet {

/// What a report may say beyond the model, its tables and the verdict.
struct ReportDetails {
  std::string title{};  ///< For report.html, such as the model's file.
  std::optional<Fit> fit{};
  std::vector<std::string> choices{};  ///< How the tables were laid out, in a few phrases.
  /// The tables' answers on labelled rows. It must have at least one row.
  std::optional<train::Confusion> confusion{};
  std::string rows{};  ///< What those rows are, such as their file.
  std::optional<StateSize> state{};
};

}  // namespace innet
