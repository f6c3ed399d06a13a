#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include <innet/models/dataset.hpp>
#include <innet/models/detail/metrics.hpp>

#include "commands.hpp"

namespace innet::cli {

/// The tables' answers on labelled rows.
struct Scored {
  std::string rows;  ///< What to call them.
  train::Confusion confusion;
  std::vector<std::string> notes{};  ///< To print once the command has succeeded.
};

/// Scores the rows of a CSV file, a pipe or `-`. `source` names the model if it is a regressor.
Scored score_rows(const Mapped& mapped, const std::string& source, const std::string& path,
                  const std::string& label);

/// Scores a classifier on `data`, which has labels, and the model's features among its own.
Scored score_rows(const Mapped& mapped, const Dataset& data, const std::string& name);

/// Says that nothing is written, and returns the exit status.
int refuse_unproved(const Pipeline& pipeline, const Verdict& verdict);

/// Adds report.json and report.html. `source` is the model's file. `more`, if not null, has a
/// target's own members for the JSON.
void add_reports(StagedDirectory& directory, const Mapped& mapped,
                 const std::optional<Verdict>& verdict, const std::string& source,
                 const std::optional<Scored>& scored = std::nullopt,
                 const nlohmann::ordered_json* more = nullptr);

}  // namespace innet::cli
