#pragma once

#include <algorithm>
#include <array>
#include <istream>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <innet/io/detail/cell.hpp>
#include <innet/io/detail/csv.hpp>

namespace innet::detail {

/// The names in a header. One is found as it is spelt or, failing that, as `fold_name` has it.
class ColumnNames {
 public:
  using Names = std::vector<std::string>;

  explicit ColumnNames(const CsvCells& cells = {}) {
    for (const auto cell : cells) {
      names_.push_back(cell_text(cell));
      if (cell.empty()) continue;
      exact_.emplace(names_.back(), names_.size() - 1);
      folded_.emplace(fold_name(names_.back()), names_.size() - 1);
    }
  }

  std::size_t size() const { return names_.size(); }
  const std::string& operator[](std::size_t column) const { return names_[column]; }

  bool has(const Names& names) const {
    return std::any_of(names.begin(), names.end(),
                       [&](const auto& name) { return folded_.contains(fold_name(name)); });
  }

  /// The column with the first of `names` that the header has. Throws Error if two have it.
  std::optional<std::size_t> find(const Names& names) const {
    for (const auto& given : names) {
      const std::string name(trim(given));
      auto [first, last] = exact_.equal_range(name);
      if (first == last) std::tie(first, last) = folded_.equal_range(fold_name(name));
      if (first == last) continue;
      if (std::next(first) != last) fail("two columns are named ", quote(name));
      return first->second;
    }
    return std::nullopt;
  }

 private:
  Names names_;
  std::multimap<std::string, std::size_t> exact_;
  std::multimap<std::string, std::size_t> folded_;
};

[[noreturn]] inline void fail_without_label(std::string_view label) {
  fail("the header has no column ", quote(label), " for the labels; name theirs with --label");
}

/// "None" and "NA" may well be classes, so fewer marks mean missing here than in a feature.
inline std::string label_text(std::string_view cell) {
  limits::label_bytes.check(cell.size());
  const auto word = fold_name(cell);
  if (word.empty() || word == "nan" || word == "<na>" || word == "#n/a") {
    fail("the label is missing; give the row one, or remove it");
  }
  return cell_text(cell);
}

/// The names in the header, where no schema says what to look for. It is the first line that has
/// the label's column or, failing that, the first line of names above a line with a number.
/// Empty if there is neither.
inline std::vector<std::string> column_names(std::istream& in, std::string_view label) {
  const auto is_label = [&](auto cell) { return fold_name(cell_text(cell)) == fold_name(label); };
  const auto is_value = [](auto cell) { return !cell.empty() && parse_cell(cell); };
  const auto is_number = [](auto cell) { return !std::isnan(parse_cell(cell).value_or(NAN)); };

  LineReader lines(in);
  std::array<std::vector<std::string>, separators.size()> above;  // The names in the line before.
  std::vector<std::string> fallback;
  CsvCells cells;
  bool blank = true;
  for (std::string record; lines.within_title() && lines.append_to(record); record = "") {
    blank = blank && trim(record).empty();
    const bool settled = !fallback.empty();
    for (std::size_t s = 0; s < separators.size(); ++s) {
      if (split_record(lines, record, separators[s], cells) == Record::malformed) continue;
      if (record.find_first_not_of(" \t,;|\"") == std::string::npos) break;
      std::vector<std::string> names;
      names.reserve(cells.size());
      for (const auto cell : cells) names.push_back(cell_text(cell));
      if (cells.size() > 1 && std::any_of(cells.begin(), cells.end(), is_label)) return names;

      const auto width = above[s].size();
      const bool fits =
          cells.size() == width || (cells.size() == width + 1 && cells.back().empty());
      if (!settled && fits && width > fallback.size() &&
          std::any_of(cells.begin(), cells.end(), is_number)) {
        fallback = above[s];
      }
      if (std::any_of(cells.begin(), cells.end(), is_value)) names.clear();
      above[s] = std::move(names);
    }
  }
  if (blank && lines.within_title()) fail("the file is empty");
  return fallback;
}

}  // namespace innet::detail
