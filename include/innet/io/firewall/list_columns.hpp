#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/firewall/words.hpp>
#include <innet/io/text/csv.hpp>

namespace innet::detail::firewall {

/// The columns of a list of prefixes that was saved as a table.
class ListColumns {
 public:
  /// Nothing unless the line is a header in which just one column is named for addresses.
  static std::optional<ListColumns> of_header(std::string_view line) {
    CsvCells cells;
    for (const char separator : separators) {
      if (split_cells(line, separator, cells) != Record::whole) continue;
      if (std::count_if(cells.begin(), cells.end(), names_addresses) == 1)
        return ListColumns(cells, separator);
    }
    return std::nullopt;
  }

  const std::string& address_name() const { return address_name_; }

  /// A row as a plain list would have it, without its names, comments and the like.
  std::string plain_line(std::string_view row) const {
    if (row.starts_with('#') || (row.starts_with(';') && separator_ != ';')) return "";
    CsvCells cells;
    if (split_cells(row, separator_, cells) != Record::whole)
      fail("a quotation mark is not paired, or a cell has several lines");
    if (std::all_of(cells.begin(), cells.end(), [](auto cell) { return cell.empty(); })) return "";
    if (address_ >= cells.size() || cells[address_].empty())
      fail("the column ", quote(address_name_), " is empty");
    std::string line;
    for (std::size_t c = 0; c < cells.size(); ++c) {
      if (c >= is_remark_.size() || !is_remark_[c]) append(line, cells[c], ' ');
    }
    return line;
  }

 private:
  ListColumns(const CsvCells& names, char separator) : separator_(separator) {
    for (const auto name : names) {
      if (names_addresses(name)) address_ = is_remark_.size();
      is_remark_.push_back(classbench::role_of_column(name) == classbench::ColumnRole::remark);
    }
    address_name_ = names[address_];
  }

  static bool names_addresses(std::string_view name) {
    const auto folded = fold_name(name);
    const auto words = words_of(folded, "_-./");
    return !words.empty() && std::all_of(words.begin(), words.end(), [](std::string_view word) {
      return is_among(word,
                      " ip ipv4 ipv6 addr address prefix cidr net network subnet range src source"
                      " saddr dst dest destination daddr ");
    });
  }

  char separator_;
  std::size_t address_ = 0;
  std::string address_name_;
  std::vector<bool> is_remark_;
};

}  // namespace innet::detail::firewall
