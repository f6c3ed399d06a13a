#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <istream>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/classify/tcp_flags.hpp>
#include <innet/io/rules/rule_parser.hpp>

namespace innet {

/// Which number of a priority column wins.
enum class Priority { low, high };

/// What a rule file cannot say of its own columns.
struct RuleOptions {
  std::optional<Priority> priority{};
  std::vector<std::string> ignored{};  ///< Columns that have no say in which rule matches.
};

/// The rules of a file, and what else reading it found. Each list but `notes` and `disabled_lines`
/// has an item for each of `rules`.
struct RuleFile {
  /// The enabled ones, on the five-tuple, in the order in which they win.
  RuleSet rules;
  std::vector<std::size_t> lines{};  ///< The line that each rule is on, counting from 1.
  std::vector<std::string> notes{};  ///< What a user should be told of how it was read.
  /// Each rule's position among those of the file, from 0. Empty where that is its own in `rules`.
  std::vector<std::int32_t> positions{};
  std::size_t disabled = 0;  ///< How many rules of the file are not in `rules`.
  std::vector<detail::classbench::FlagsCell> flags{};  ///< For `with_tcp_flags`.
  /// The words after each rule, or its action column, for `firewall_of`. Empty if it has none.
  std::vector<std::string> actions{};
  std::vector<std::size_t> disabled_lines{};

  /// The position in the file of a classifier's answer. `no_rule` stays.
  std::int32_t position(std::int32_t rule) const {
    return rule == no_rule || positions.empty() ? rule : positions[static_cast<std::size_t>(rule)];
  }
};

namespace detail::classbench {

inline bool overlap(std::span<const ValueRange> a, std::span<const ValueRange> b) {
  return std::equal(a.begin(), a.end(), b.begin(), [](const ValueRange& x, const ValueRange& y) {
    return x.low <= y.high && y.low <= x.high;
  });
}

/// Two enabled rules of different priorities that one header may match. Among very many rules it
/// gives up, and names any two of different priorities.
inline std::optional<std::pair<std::size_t, std::size_t>> find_rivals(
    const RuleSet& rules, std::span<const Standing> standings) {
  constexpr std::size_t most_compared = 4'096;
  std::vector<std::size_t> earlier;
  for (std::size_t r = 0; r < rules.size(); ++r) {
    if (!standings[r].enabled) continue;
    const bool gives_up = earlier.size() == most_compared;
    for (const auto other : earlier) {
      if (standings[other].priority == standings[r].priority) continue;
      if (gives_up || overlap(rules[other], rules[r])) return std::pair(other, r);
    }
    if (!gives_up) earlier.push_back(r);
  }
  return std::nullopt;
}

/// The positions of the enabled rules: by priority, lowest first, then by sequence, then by line.
inline std::vector<std::int32_t> winning_order(std::span<const Standing> standings) {
  std::vector<std::int32_t> order;
  for (std::size_t r = 0; r < standings.size(); ++r) {
    if (standings[r].enabled) order.push_back(static_cast<std::int32_t>(r));
  }
  const auto rank = [&](std::int32_t rule) {
    const Standing& own = standings[static_cast<std::size_t>(rule)];
    return std::pair(own.priority, own.sequence);
  };
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return rank(a) < rank(b); });
  return order;
}

/// Negates the priorities if the highest wins, so that the lowest always does. Throws Error if the
/// direction is not given and could change an answer.
inline void settle_direction(std::vector<Standing>& standings, const RuleFile& file,
                             const RuleParser& parser, std::optional<Priority> priority) {
  if (standings.empty()) return;
  const auto column = parser.column(ColumnRole::priority);
  if (priority && !column && !parser.column(ColumnRole::sequence)) {
    fail("--priority is for rules with a priority column, and these have none");
  }
  if (priority == Priority::high) {
    for (Standing& own : standings) (column ? own.priority : own.sequence) *= -1;
  }
  if (priority || !column) return;
  if (const auto rivals = find_rivals(file.rules, standings)) {
    fail("lines ", file.lines[rivals->first], " and ", file.lines[rivals->second], ": column ",
         quote(*column), " does not say whether the low or the high number wins; give ",
         "--priority low or --priority high");
  }
}

inline void put_in_order(RuleFile& file, const std::vector<std::int32_t>& order) {
  file.disabled = file.rules.size() - order.size();
  if (file.disabled == 0 && std::is_sorted(order.begin(), order.end())) return;
  const auto lines = std::exchange(file.lines, {});
  const auto flags = std::exchange(file.flags, {});
  const auto actions = std::exchange(file.actions, {});
  const auto rules = std::exchange(file.rules, RuleSet(file.rules.fields()));
  for (const auto position : order) {
    const auto r = static_cast<std::size_t>(position);
    RuleSet::Rule rule;
    for (const auto& [low, high] : rules[r]) rule.push_back(Condition::range(low, high));
    file.rules.add(rule);
    file.lines.push_back(lines[r]);
    file.flags.push_back(flags[r]);
    file.actions.push_back(actions[r]);
  }
  file.positions = order;
}

inline constexpr std::string_view flags_not_matched =
    "the flags column is not matched, since a five-tuple has no flags";

inline RuleFile read_rule_file(std::istream& in, const RuleOptions& options, Versions versions) {
  RuleFile file{RuleSet()};
  RuleParser parser(in, file.rules, options.ignored, versions);
  std::vector<Standing> standings;
  Remark flagged;
  while (const auto rule = parser.next()) {
    file.lines.push_back(rule->line);
    file.flags.push_back(rule->flags);
    file.actions.push_back(rule->action);
    standings.push_back(rule->standing);
    if (!rule->standing.enabled) file.disabled_lines.push_back(rule->line);
    if (rule->flags.mask != 0 && rule->standing.enabled) flagged.count(rule->line);
  }
  file.notes = parser.notes();
  flagged.add_to(file.notes, flags_not_matched);
  settle_direction(standings, file, parser, options.priority);
  put_in_order(file, winning_order(standings));
  return file;
}

}  // namespace detail::classbench

/// Reads IPv4 or IPv6 rules in ClassBench's format. An Error names the line and the cause.
inline RuleFile read_rules(std::istream& in, const RuleOptions& options = {}) {
  return detail::classbench::read_rule_file(in, options, detail::classbench::Versions::one);
}

/// The same, from a file, which an Error then names too.
inline RuleFile load_rules(const std::filesystem::path& path, const RuleOptions& options = {}) {
  return detail::at_place(path.string(), [&] {
    auto in = detail::open_input(path);
    return read_rules(in, options);
  });
}

/// The file's rules for input that has TCP's flags: each flag that they test is one more field.
/// Throws Error, naming the line, for flags that could be read in two ways.
inline RuleFile with_tcp_flags(RuleFile file) {
  using namespace detail::classbench;
  std::vector<TcpFlags> flags(file.rules.size());
  detail::Remark not_tcp;
  for (std::size_t r = 0; r < file.flags.size(); ++r) {
    if (file.flags[r].mask == 0) continue;
    if (admits_tcp(file.rules[r])) {
      flags[r] = detail::at_place(detail::concat("line ", file.lines[r]),
                                  [&] { return file.flags[r].of_tcp(); });
    } else {
      not_tcp.count(file.lines[r]);
    }
  }
  file.rules = with_tcp_flags(file.rules, flags);
  file.flags.assign(file.flags.size(), {});
  std::erase_if(file.notes, [](const auto& note) { return note.ends_with(flags_not_matched); });
  not_tcp.add_to(file.notes, "the rule is not for TCP, so its flags column is not matched");
  return file;
}

}  // namespace innet
