#pragma once

#include <CLI/CLI.hpp>

#include <innet/io/rules.hpp>

namespace innet::cli {

inline void add_rule_options(CLI::App& command, RuleOptions& options) {
  command
      .add_option_function<std::string>(
          "--priority",
          [&](const std::string& end) {
            options.priority = end == "low" ? Priority::low : Priority::high;
          },
          "For rules with a priority column: which number wins")
      ->check(CLI::IsMember({"low", "high"}));
  command
      .add_option("--ignore", options.ignored,
                  "A column of the rules that has no say in which one matches")
      ->allow_extra_args(false);
}

}  // namespace innet::cli
