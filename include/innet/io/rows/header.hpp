#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <innet/io/models/feature_names.hpp>
#include <innet/io/rows/tshark.hpp>
#include <innet/io/text/columns.hpp>
#include <innet/schema/schema.hpp>

namespace innet::detail {

/// Where a feature's values are.
struct FeatureColumn {
  std::size_t column = 0;
  bool named_as_field = false;                 ///< If so, tshark may have written it.
  std::optional<tshark::PortColumns> ports{};  ///< In place of `column`.
  std::vector<std::size_t> twins{};  ///< Other columns of that name, which must hold the same.
};

struct RowHeader {
  RowDialect dialect{};
  std::size_t width = 0;
  std::vector<std::string> names{};
  std::vector<FeatureColumn> features{};
  std::optional<std::size_t> label{};
  std::optional<std::size_t> protocol{};  ///< Only where ports need it.
  bool in_order = false;                  ///< The model has no names to go by.
  bool unpadded = false;                  ///< A name was found without the `_` at its ends.
  std::string telltale{};                 ///< A name that reveals a repeated header, or empty.
};

/// Finds the first line that has a column for each feature, and for the label.
class HeaderSearch {
 public:
  HeaderSearch(LineReader& lines, const Schema& schema, const std::optional<std::string>& label)
      : lines_(lines), schema_(schema), label_(label) {}

  RowHeader run() && {
    for (std::string record; lines_.within_title() && lines_.append_to(record); record.clear()) {
      if (trim(record).empty()) continue;
      const auto line = lines_.line();
      for (const RowDialect& dialect : RowDialect::of_header(record)) {
        if (!dialect.split_header(record, cells_, &lines_)) continue;
        auto header = at_place(concat("line ", line), [&] { return try_line(dialect); });
        if (!header) continue;
        check_title(*header);
        return *std::move(header);
      }
      title_.emplace_back(line, record);
    }
    refuse();
  }

  /// The header that one line is, if it is one.
  std::optional<RowHeader> match(std::string record) && {
    if (record.starts_with(byte_order_mark)) record.erase(0, byte_order_mark.size());
    for (const RowDialect& dialect : RowDialect::of_header(record)) {
      if (!dialect.split_header(record, cells_)) continue;
      if (auto header = try_line(dialect)) return header;
    }
    return std::nullopt;
  }

 private:
  std::optional<RowHeader> try_line(const RowDialect& dialect) {
    const ColumnNames names(cells_);
    std::vector<std::string_view> absent;
    for (const Feature& feature : schema_.features) {
      if (!names.has({feature.name, feature.field, unpadded(feature.name)}) &&
          !names.has(tshark::PortColumns::names_for(feature.field))) {
        absent.push_back(trim(feature.name));
      }
    }
    const bool has_label = label_ && names.has({*label_});
    const auto found = schema_.features.size() - absent.size();
    if (!nearest_ || found + (has_label ? 1 : 0) > nearest_found_) {
      nearest_ = absent;
      nearest_found_ = found + (has_label ? 1 : 0);
    }
    any_name_seen_ = any_name_seen_ || found > 0;
    if (label_ && !has_label) return std::nullopt;

    RowHeader header{dialect, names.size(), names.distinct()};
    header.in_order = !absent.empty();
    if (header.in_order && !can_take_in_order()) return std::nullopt;
    if (label_) header.label = names.find({*label_});
    if (header.in_order) {
      for (std::size_t c = 0; c < header.width; ++c) {
        if (c != header.label) header.features.push_back({c});
      }
    } else {
      assign_by_name(names, header);
    }
    for (const FeatureColumn& own : header.features) {
      const auto name = cells_[own.column];  // The longest is the least likely to be in a row.
      if (name.size() > header.telltale.size() && !parse_cell(name)) header.telltale = name;
    }
    // Where the first name is not needed, the line is a header even with NumPy's mark left on it.
    if (names[0].starts_with("# ")) header.dialect.writer = RowDialect::Writer::numpy;
    return header;
  }

  /// A model without names takes the columns as they come, if there is one for each feature.
  bool can_take_in_order() const {
    const auto is_value = [](auto cell) { return parse_cell(cell).has_value(); };  // Or an index.
    return !schema_.named && !any_name_seen_ &&
           cells_.size() == schema_.features.size() + (label_ ? 1 : 0) &&
           std::none_of(cells_.begin(), cells_.end(), is_value);
  }

  void assign_by_name(const ColumnNames& names, RowHeader& header) const {
    std::set<std::size_t> taken;
    for (const Feature& feature : schema_.features) {
      const auto columns = names.find_all({feature.name, feature.field, unpadded(feature.name)});
      if (columns.empty()) {
        header.features.push_back({0, true, tshark::PortColumns(names, feature.field)});
        header.protocol = names.find({"ip.proto"});
        continue;
      }
      if (!taken.insert(columns[0]).second) {
        fail("two features would read one column; give each a column of exactly its name");
      }
      header.unpadded = header.unpadded || !names.has({feature.name, feature.field});
      header.features.push_back(
          {columns[0], fold_name(names[columns[0]]) == feature.field, std::nullopt, columns});
    }
    for (FeatureColumn& own : header.features) {
      std::erase_if(own.twins, [&](std::size_t column) { return taken.contains(column); });
    }
    if (label_ && header.label && taken.contains(*header.label)) {
      fail("column ", quote(*label_), " cannot be both the label and a feature");
    }
  }

  /// Sorting a file can move its header down among the rows, which must not pass for a title.
  void check_title(const RowHeader& header) {
    const auto has_number = [&](const FeatureColumn& own) {
      return !own.ports && parse_present(cells_[own.column]);
    };
    const auto has_value = [&](const FeatureColumn& own) {
      return own.ports || parse_cell(cells_[own.column]);
    };
    const auto& features = header.features;
    for (const auto& [line, text] : title_) {
      if (split_cells(text, header.dialect.separator, cells_) == Record::whole &&
          cells_.size() == header.width &&
          std::all_of(features.begin(), features.end(), has_value) &&
          2 * std::count_if(features.begin(), features.end(), has_number) > std::ssize(features) &&
          !(header.label && cells_[*header.label].empty())) {
        fail("line ", line, ": it looks like a row, but is above the header, on line ",
             lines_.line());
      }
    }
  }

  [[noreturn]] void refuse() const {
    if (!nearest_)
      fail(lines_.line() < 1'000 && title_.empty() ? "the file is empty" : "there is no header");
    if (label_ && nearest_->empty()) fail_without_label(*label_);
    const std::size_t shown = nearest_->size() > 5 ? 2 : nearest_->size();
    std::vector<std::string> absent;
    absent.reserve(shown);
    for (std::size_t i = 0; i < shown; ++i) absent.push_back(quote((*nearest_)[i]));
    if (shown < nearest_->size()) absent.push_back(concat(nearest_->size() - shown, " more"));
    fail("the header has no column for ", join(absent, ", "),
         schema_.named ? "" : "; the model has no feature names, so use those, or give a schema");
  }

  LineReader& lines_;
  const Schema& schema_;
  const std::optional<std::string>& label_;
  CsvCells cells_;
  std::vector<std::pair<std::size_t, std::string>> title_;
  /// What the line that came nearest to being the header lacks.
  std::optional<std::vector<std::string_view>> nearest_;
  std::size_t nearest_found_ = 0;
  bool any_name_seen_ = false;
};

}  // namespace innet::detail
