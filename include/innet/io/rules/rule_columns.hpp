#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <innet/classify/tcp_flags.hpp>
#include <innet/io/rules/classbench.hpp>
#include <innet/io/rules/tuple_header.hpp>
#include <innet/net/detail/headers.hpp>

namespace innet::detail::classbench {

/// A rule's flags column, as it is written. ClassBench's rules have TCP's flags in the high byte.
/// A mask with no high byte can only mean the same flags, written as TCP's header has them.
struct FlagsCell {
  std::uint16_t value = 0;
  std::uint16_t mask = 0;

  std::uint8_t tested() const { return static_cast<std::uint8_t>(mask > 0xff ? mask >> 8U : mask); }

  /// Throws Error if either byte could hold the flags.
  TcpFlags of_tcp() const {
    const bool has_both_bytes = mask > 0xff && (mask & 0xffU) != 0;
    if (has_both_bytes && (mask != 0xffff || (value & 0xffU) != 0)) {
      fail("the flags are in both bytes; TCP's go in the high one, as in 0x0200/0x1200 for SYN ",
           "without ACK");
    }
    return {static_cast<std::uint8_t>(mask > 0xff ? value >> 8U : value), tested()};
  }
};

/// For a rule that begins with a five-tuple. ClassBench gives the flags of others no meaning.
inline bool admits_tcp(std::span<const ValueRange> rule) {
  return rule[4].low <= tcp_protocol && tcp_protocol <= rule[4].high;
}

/// What a line's other columns say of its rule's place. With no such column, a number is 0.
struct Standing {
  double priority = 0;
  double sequence = 0;
  bool enabled = true;
};

/// The columns of a rule file beside the five-tuple and the flags. Each is obeyed, is known to have
/// no say in what matches, or is refused.
class OtherColumns {
 public:
  OtherColumns(const TupleHeader& header, const std::vector<std::string>& ignored) {
    for (const auto& name : ignored) {
      if (!header.names.has({name})) fail("there is no column ", quote(name), " to ignore");
    }
    for (std::size_t c = 0; c < header.names.size(); ++c) {
      const auto& name = header.names[c];
      const auto is_same = [&](const auto& other) { return fold_name(other) == fold_name(name); };
      const auto role = role_of_column(name);
      if (role == ColumnRole::remark || c == header.flags ||
          std::count(header.columns.begin(), header.columns.end(), c) > 0 ||
          std::any_of(ignored.begin(), ignored.end(), is_same)) {
        continue;
      }
      if (role == ColumnRole::action || role == ColumnRole::outcome) {
        (role == ColumnRole::action ? actions_ : outcomes_).push_back(c);
        continue;
      }
      if (const auto other = name_of(role);
          other && (role == ColumnRole::priority || role == ColumnRole::sequence)) {
        fail("both ", quote(*other), " and ", quote(name),
             " could give the rules' priority; leave one out with --ignore");
      }
      columns_.push_back({c, role, name});
    }
  }

  std::optional<std::string> name_of(ColumnRole role) const {
    const auto found = std::find_if(columns_.begin(), columns_.end(),
                                    [&](const Column& column) { return column.role == role; });
    return found == columns_.end() ? std::nullopt : std::optional(found->name);
  }

  Standing read(const CsvCells& cells) const {
    Standing standing;
    for (const auto& [index, role, name] : columns_) {
      const auto cell = cells[index];
      try {
        read_cell(role, cell, standing);
      } catch (const Error& error) {
        fail("column ", quote(name), ": ", quote(cell), error.what(),
             "; if the column does not matter, give --ignore ", quote(name));
      }
    }
    return standing;
  }

  /// The cells that may say what the rule does.
  std::string action(const CsvCells& cells) const {
    std::string words;
    for (const auto column : actions_.empty() ? outcomes_ : actions_)
      append(words, cells[column], ' ');
    return std::string(trim(words));
  }

 private:
  struct Column {
    std::size_t index;
    ColumnRole role;
    std::string name;
  };

  static void read_cell(ColumnRole role, std::string_view cell, Standing& standing) {
    if (role == ColumnRole::priority) {
      standing.priority = whole_number(cell);
    } else if (role == ColumnRole::sequence) {
      standing.sequence = whole_number(cell);
    } else if (role == ColumnRole::enabled || role == ColumnRole::disabled) {
      standing.enabled = is_enabled(role, cell) && standing.enabled;
    } else if (!is_wildcard(cell) && (role != ColumnRole::negation || yes_or_no(cell) != false)) {
      fail(" may be a condition or a priority, and innet cannot match it");
    }
  }

  static double whole_number(std::string_view cell) try {
    const bool is_negative = cell.starts_with('-');
    return (is_negative ? -1.0 : 1.0) * number(cell.substr(is_negative ? 1 : 0), "priority", ~0U);
  } catch (const Error&) {
    fail(" is not a whole number, as a priority must be");
  }

  static bool is_enabled(ColumnRole role, std::string_view cell) {
    const auto word = fold_name(cell);
    if (is_among(word, " enabled enable active ")) return true;
    if (is_among(word, " disabled disable inactive ")) return false;
    if (role == ColumnRole::enabled && is_among(word, " on off ")) return word == "on";
    if (role == ColumnRole::disabled && cell.empty()) return true;
    const auto answer = yes_or_no(cell);
    if (!answer) fail(" does not say whether the rule is enabled");
    return *answer == (role == ColumnRole::enabled);
  }

  std::vector<Column> columns_;
  std::vector<std::size_t> actions_;
  std::vector<std::size_t> outcomes_;
};

}  // namespace innet::detail::classbench
