#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include <innet/driver/files/destination.hpp>
#include <innet/driver/input.hpp>
#include <innet/flow/size.hpp>
#include <innet/io/rules.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/policy/policy.hpp>

namespace innet::detail {

/// What a target is given to write, and what it may add to the reports and the summary.
struct TargetJob {
  Destination& files;
  const std::string& source;         ///< The name of the model or the rules.
  const std::string& name;           ///< What the names in the program begin with.
  std::optional<Profile> profile{};  ///< The switch that the tables fit.
  /// The tables, verified. A target that changes them leaves its own here, for the reports.
  Pipeline pipeline{};
  const RuleFile* rules = nullptr;  ///< If the source is rules.
  std::optional<Policy> policy{};
  std::size_t most_classes = 0;          ///< With headroom: of any later model.
  const Source* source_rules = nullptr;  ///< For `write_firewall`.
  const Firewall* lists = nullptr;       ///< If lists go before the model.
  std::size_t rule_features = 0;         ///< As in P4Options.

  std::optional<StateSize> state{};  ///< What the program keeps, if anything.
  nlohmann::ordered_json report = nlohmann::ordered_json::object();  ///< Joins report.json.
  std::string summary{};                                             ///< Whole lines.
  std::string written{};  ///< What to call the files, if they are too many to list.
  Notes notes{};          ///< Each names its file.

  /// An Error from `write` gets the source's name, if there is one.
  void add(const std::string& file, const WriteFile& write) {
    if (source.empty()) return files.add(file, write);
    files.add(file, [&](std::ostream& out) { at_place(source, [&] { write(out); }); });
  }
};

}  // namespace innet::detail
