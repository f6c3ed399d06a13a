#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/firewall/list_columns.hpp>
#include <innet/io/firewall/rule_list.hpp>
#include <innet/io/firewall/text_lines.hpp>

/// Plain lists of addresses, prefixes and ranges, one to a line.
namespace innet::detail::firewall {

/// Whether a word is meant as an address, a prefix or a range, even with a slip in it.
inline bool looks_like_addresses(std::string_view word) {
  return std::count(word.begin(), word.end(), ':') >= 2 ||
         (begins_with_digit(word) &&
          (std::count(word.begin(), word.end(), '.') >= 2 || classbench::looks_like_prefix(word)));
}

/// A line of a list, without its comment.
struct ListLine {
  std::vector<std::string_view> words;  ///< All but the action.
  std::optional<Access> access;

  explicit ListLine(std::string_view line) {
    constexpr std::string_view between = " \t,|\"'";
    line = line.substr(0, line.find('#'));
    const auto semicolon = std::min(line.find(';'), line.size());
    words = words_of(line.substr(0, semicolon), between);
    // A semicolon may be between cells, and an action or an address is then no comment.
    const auto rest = line.substr(std::min(semicolon + 1, line.size()));
    const auto next = words_of(rest.substr(0, rest.find(';')), between);
    if (!words.empty() && next.size() == 1 &&
        (access_named(next[0]) || (looks_like_addresses(next[0]) && !rest.starts_with(' ')) ||
         (words.size() == 1 && access_named(words[0])))) {
      words.push_back(next[0]);
    }
    if (words.size() < 2) return;
    if (access = access_named(words.front()); access) {
      words.erase(words.begin());
    } else if (access = access_named(words.back()); access) {
      words.pop_back();
    }
  }

  bool is_everything() const {
    return access && words.size() == 1 && is_among(fold_name(words[0]), " all any ");
  }

  /// Whether it could name columns, as `ip` or `prefix,action` does.
  bool is_header() const {
    const auto is_name = [](std::string_view word) {
      return word.find_first_of(".:/=") == std::string_view::npos &&
             (word == "0" || !begins_with_digit(word));  // pandas names a column 0.
    };
    return !is_everything() && words.size() <= 3 &&
           std::all_of(words.begin(), words.end(), is_name);
  }
};

/// The header of a list that is a table, if it has one. A title, with no address, may be above it.
inline std::optional<std::string_view> table_header(std::string_view text) {
  const auto next_line = [&] {
    std::string_view line;
    while (!text.empty() && (line.empty() || line.starts_with('#'))) line = take_line(text);
    return line.starts_with('#') || line.size() > 1'024 ? "" : line;
  };
  const auto addresses_in = [](std::string_view line) {
    const auto words = words_of(line, " \t,;|\"");
    return std::count_if(words.begin(), words.end(), [](std::string_view word) {
      return std::count(word.begin(), word.end(), '.') > 2 || word.find("::") != word.npos ||
             std::count(word.begin(), word.end(), ':') > 2;  // Dates and times have fewer.
    });
  };
  for (std::size_t titles = 0; titles < 20; ++titles) {
    const auto line = next_line();
    if (line.empty() || addresses_in(line) > 0 || ListLine(line).is_everything()) break;
    if (line.starts_with("; ") || !ListColumns::of_header(line)) continue;
    const auto row = next_line();
    const bool is_tuple = addresses_in(row) > 1 && words_of(row, " \t,;|").size() >= 5;
    if (is_tuple || (row.empty() && titles > 0)) break;
    return line;
  }
  return std::nullopt;
}

inline bool looks_like_prefix_list(std::string_view text) {
  if (trim(text).starts_with('{')) return false;
  if (table_header(text)) return true;
  bool has_header = false;
  bool has_own_comment = false;
  while (!text.empty()) {
    const auto start = take_line(text).substr(0, 256);
    const ListLine line(start);
    has_own_comment = has_own_comment || start.starts_with(';');
    if (line.words.empty()) continue;
    if (line.is_header() && !std::exchange(has_header, true)) continue;
    const auto prefixes =
        std::count_if(line.words.begin(), line.words.end(), classbench::looks_like_prefix);
    return line.is_everything() ||
           (looks_like_addresses(line.words[0]) && line.words[0][0] != '@' &&
            (prefixes < 2 || line.words.size() < 5));
  }
  return has_own_comment && !has_header;  // An empty list.
}

class PrefixListReader {
 public:
  explicit PrefixListReader(const FirewallOptions& options)
      : options_(options), side_(options.prefixes.value_or(PrefixSide::source)) {}

  Firewall read(std::string_view text) && {
    const auto header = table_header(text);
    for_each_line(text, [&](std::string_view content, std::size_t place) {
      if (header && !columns_) return read_above_rows(content, *header, place);
      const auto plain = columns_ ? columns_->plain_line(content) : "";
      const ListLine line(columns_ ? plain : content);
      if (line.words.empty()) return;
      if (!std::exchange(has_begun_, true) && line.is_header())
        return read_header(join(line.words, " "), place);
      list_.add(line.is_everything() ? every_packet() : packets_of(line, place),
                line.access.value_or(options_.action.value_or(Access::deny)),
                static_cast<std::int32_t>(lines_.size()), place);
      lines_.push_back(place);
    });
    Firewall firewall = std::move(list_).close(options_.otherwise);
    firewall.lines = std::move(lines_);
    header_.add_to(firewall.notes, "taken as a header, and not read");
    destinations_.add_to(firewall.notes, "by the header, these are destination addresses");
    stray_bits_.add_to(firewall.notes, stray_bits_note);
    return firewall;
  }

 private:
  void read_above_rows(std::string_view line, std::string_view header, std::size_t place) {
    if (line == header) columns_ = ListColumns::of_header(line);
    has_begun_ = true;
    if (columns_) return read_header(columns_->address_name(), place);
    if (!ListLine(line).words.empty()) header_.count(place);
  }

  void read_header(std::string_view text, std::size_t place) {
    const auto names = fold_name(text);
    const auto has = [&](std::string_view part) { return names.find(part) != std::string::npos; };
    if (!options_.prefixes && (has("dst") || has("dest") || has("daddr"))) {
      side_ = PrefixSide::destination;
      destinations_.count(place);
    } else if (!(has("ip") || has("addr") || has("prefix") || has("cidr") || has("net"))) {
      header_.count(place);
    }
  }

  /// The words as one, in a form that `addresses` takes.
  static std::string as_one_word(const std::vector<std::string_view>& words) {
    if (words.size() == 1) return std::string(words[0]);
    if (words.size() == 3 && words[1] == "-") return join(words, "");
    // 240.0.0.0 255.255.255.255 may well be a range.
    if (words.size() == 2 && words[1].starts_with("255.") &&
        ip_address(words[0]).value < 0xe000'0000) {
      return join(words, "/");
    }
    fail(quote(words[1]), " follows ", quote(words[0]), "; a line has one address, prefix or ",
         "FIRST-LAST, and perhaps allow or deny, and a comment begins with # or ;");
  }

  Packets packets_of(const ListLine& line, std::size_t place) {
    const Addresses some = plain_addresses(as_one_word(line.words));
    if (some.has_stray_bits) stray_bits_.count(place);
    Packets packets;
    for (const auto field : {FirewallField::source, FirewallField::destination}) {
      const auto other =
          field == FirewallField::source ? PrefixSide::destination : PrefixSide::source;
      if (side_ != other) packets.emplace_back(some.version).set(field, some.ranges[0]);
    }
    return packets;
  }

  const FirewallOptions& options_;
  PrefixSide side_;
  bool has_begun_ = false;
  std::optional<ListColumns> columns_;
  RuleList list_;
  std::vector<std::size_t> lines_;
  Remark header_;
  Remark destinations_;
  Remark stray_bits_;
};

inline Firewall read_prefix_list(std::string_view text, const FirewallOptions& options) {
  return PrefixListReader(options).read(text);
}

}  // namespace innet::detail::firewall
