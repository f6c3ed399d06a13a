#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/rules/classbench.hpp>
#include <innet/io/text/columns.hpp>

namespace innet::detail::classbench {

/// The names that each column of a five-tuple goes by. The first is ours.
inline const std::array<ColumnNames::Names, 5>& tuple_names() {
  static const std::array<ColumnNames::Names, 5> names{{
      {"ip.src", "ipv6.src", "source", "src", "src_ip", "source_ip", "source_address"},
      {"ip.dst", "ipv6.dst", "destination", "dst", "dst_ip", "destination_ip",
       "destination_address"},
      {"l4.srcport", "source_port", "source_ports", "src_port", "srcport", "sport", "tcp.srcport",
       "udp.srcport"},
      {"l4.dstport", "destination_port", "destination_ports", "dst_port", "dstport", "dport",
       "tcp.dstport", "udp.dstport"},
      {"ip.proto", "protocol", "proto", "ipv6.nxt"},
  }};
  return names;
}

/// The words between blanks, with `LOW : HIGH` as one.
inline CsvCells spaced_cells(std::string_view line) {
  CsvCells cells;
  bool after_colon = false;
  for (const auto word : words_of(line, " \t\"")) {
    if (cells.empty() || (word != ":" && !after_colon)) {
      cells.push_back(word);
    } else {
      cells.back() = {cells.back().data(), word.data() + word.size()};
    }
    after_colon = word == ":";
  }
  return cells;
}

/// A line that names the columns of rules or of a trace.
struct TupleHeader {
  char separator;  ///< A space stands for any blanks.
  ColumnNames names;
  std::size_t padded_width = 0;  ///< With any empty cells after the last name.
  std::array<std::size_t, 5> columns{};
  std::optional<std::size_t> flags{};

  /// Our names for those of the five that it lacks.
  std::vector<std::string> absent() const {
    std::vector<std::string> absent;
    for (const auto& own : tuple_names()) {
      if (!names.has(own)) absent.push_back(own[0]);
    }
    return absent;
  }

  /// A field's own name, which has a point, wins over a plain word. Of two plain words, such as
  /// `source` and `src_ip`, either may mean something else.
  std::size_t column_of(const ColumnNames::Names& own) const {
    const auto column = names.find(own).value();
    const auto is_plain = [](const std::string& name) {
      return name.find('.') == std::string::npos;
    };
    if (!is_plain(names[column])) return column;
    for (const auto& name : own) {
      const auto other = is_plain(name) ? names.find({name}).value_or(column) : column;
      if (other == column) continue;
      fail("both ", quote(names[column]), " and ", quote(names[other]), " could be ", own[0],
           "; give the right one that name");
    }
    return column;
  }

  /// `line` as a header, with the separator under which it names the most, and then has the most
  /// cells. The columns are set only if none is absent.
  static TupleHeader of(std::string_view line) {
    TupleHeader best{'\t', ColumnNames()};
    for (const char separator : {'\t', ';', ',', '|', ' '}) {
      CsvCells cells;
      if (separator == ' ') {
        cells = spaced_cells(line);
      } else if (split_cells(line, separator, cells) != Record::whole) {
        continue;
      }
      const auto padded_width = cells.size();
      while (!cells.empty() && cells.back().empty()) cells.pop_back();
      TupleHeader header{separator, ColumnNames(cells), padded_width};
      const auto lacks = header.absent().size();
      const bool is_wider = separator != ' ' && cells.size() > best.names.size();
      if (lacks < best.absent().size() || (lacks == best.absent().size() && is_wider)) {
        best = std::move(header);
      }
    }
    if (!best.absent().empty()) return best;
    for (std::size_t f = 0; f < best.columns.size(); ++f) {
      best.columns[f] = best.column_of(tuple_names()[f]);
    }
    best.flags = best.names.find({"flags", "tcp.flags", "tcp_flags"});
    return best;
  }
};

}  // namespace innet::detail::classbench
