#pragma once

#include <filesystem>
#include <istream>
#include <string>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/io/detail/rule_parser.hpp>

namespace innet {

/// The rules of a file, and what else reading it found.
struct RuleFile {
  RuleSet rules;
  std::vector<std::size_t> lines{};  ///< The line that each rule is on, counting from 1.
  std::vector<std::string> notes{};  ///< What a user should be told of how it was read.
};

/// Reads IPv4 or IPv6 rules in ClassBench's format. An Error names the line and the cause.
inline RuleFile read_rules(std::istream& in) {
  RuleFile file{RuleSet()};
  detail::classbench::RuleParser parser(in, file.rules);
  while (const auto line = parser.next()) file.lines.push_back(*line);
  file.notes = parser.notes();
  return file;
}

/// The same, from a file, which an Error then names too.
inline RuleFile load_rules(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    auto in = detail::open_input(path);
    return read_rules(in);
  });
}

}  // namespace innet
