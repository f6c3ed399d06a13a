#pragma once

#include <algorithm>
#include <istream>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <innet/io/text/cell.hpp>
#include <innet/io/text/csv.hpp>

namespace innet::detail {

/// The names in a header. One is found as it is spelt or, failing that, as `fold_name` has it.
/// The second column of one name is also `NAME.1`, as pandas calls it, and the third `NAME.2`.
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
    distinct_ = names_;
    std::map<std::string, std::size_t> uses;
    for (std::size_t c = 0; c < size(); ++c) {
      auto& count = uses[names_[c]];
      if (count++ == 0 || names_[c].empty()) continue;
      while (exact_.contains(distinct_[c] = concat(names_[c], '.', count - 1))) ++count;
      exact_.emplace(distinct_[c], c);
      folded_.emplace(fold_name(distinct_[c]), c);
    }
  }

  /// As pandas names them.
  const Names& distinct() const { return distinct_; }

  std::size_t size() const { return names_.size(); }
  const std::string& operator[](std::size_t column) const { return names_[column]; }

  bool has(const Names& names) const {
    return std::any_of(names.begin(), names.end(),
                       [&](const auto& name) { return folded_.contains(fold_name(name)); });
  }

  /// The columns, in order, with the first of `names` that the header has.
  std::vector<std::size_t> find_all(const Names& names) const {
    std::vector<std::size_t> columns;
    for (auto name = names.begin(); name != names.end() && columns.empty(); ++name) {
      auto [first, last] = exact_.equal_range(std::string(trim(*name)));
      if (first == last) std::tie(first, last) = folded_.equal_range(fold_name(*name));
      for (; first != last; ++first) columns.push_back(first->second);
    }
    return columns;
  }

  /// As `find_all`, but it throws Error if there are two.
  std::optional<std::size_t> find(const Names& names) const {
    const auto columns = find_all(names);
    if (columns.size() > 1) fail("two columns are named ", quote(names_[columns[0]]));
    return columns.empty() ? std::nullopt : std::optional(columns[0]);
  }

 private:
  Names names_;
  Names distinct_;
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

  LineReader lines(in);
  std::map<char, std::vector<std::string>> above;  // By separator, the names in the line before.
  std::vector<std::string> fallback;
  CsvCells cells;
  bool blank = true;
  for (std::string record; lines.within_title() && lines.append_to(record); record = "") {
    blank = blank && trim(record).empty();
    if (record.find_first_not_of(" \t,;|\"") == std::string::npos) continue;
    const bool settled = !fallback.empty();
    auto dialects = RowDialect::of_header(record);
    if (record.starts_with("# ")) {  // The mark is no part of the first name.
      std::erase_if(dialects, [](auto each) { return each.writer == RowDialect::Writer::any; });
    } else if (above.contains(' ')) {
      dialects.push_back({RowDialect::Writer::any, ' '});
    }
    for (const RowDialect& dialect : dialects) {
      if (!dialect.split_header(record, cells, dialect.separator == ' ' ? nullptr : &lines))
        continue;
      auto names = ColumnNames(cells).distinct();
      if (dialect.writer == RowDialect::Writer::zeek) return names;
      // Any comment splits at its spaces, so such a header needs a row below it.
      if (dialect.separator != ' ' && cells.size() > 1 &&
          std::any_of(cells.begin(), cells.end(), is_label)) {
        return names;
      }

      auto& before = above[dialect.separator];
      const auto width = before.size();
      const bool fits =
          cells.size() == width || (cells.size() == width + 1 && cells.back().empty());
      if (!settled && fits && width > fallback.size() &&
          std::any_of(cells.begin(), cells.end(), parse_present)) {
        fallback = before;
      }
      const bool is_row = std::any_of(cells.begin(), cells.end(), is_value);
      if (is_row || (dialect.separator == ' ' && !record.starts_with('#'))) names.clear();
      before = std::move(names);
    }
  }
  if (blank && lines.within_title()) fail("the file is empty");
  return fallback;
}

}  // namespace innet::detail
