#pragma once

#include <algorithm>
#include <bit>
#include <istream>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/io/detail/tuple_lines.hpp>

namespace innet::detail::classbench {

/// Reads `@source/length destination/length low : high low : high protocol/mask [flags/mask]`.
class RuleParser {
 public:
  /// `rules` is empty, and must outlive the parser.
  RuleParser(std::istream& in, RuleSet& rules) : lines_(in, Holds::rules), rules_(rules) {}

  /// Adds the next rule, and gives its line. Nothing at the end.
  std::optional<std::size_t> next() {
    const auto read = [&](std::string_view line) {
      read_rule(lines_.header() ? in_order(lines_.cells(line)) : line);
    };
    return lines_.next(read) ? std::optional(lines_.line()) : std::nullopt;
  }

  std::vector<std::string> notes() const {
    auto notes = lines_.notes();
    note_other_columns(notes);
    stray_bits_.add_to(notes, "bits beyond a prefix or mask are set, and were taken as 0");
    flags_.add_to(notes, "the flags column is not matched");
    remarks_.add_to(notes, "the text after the rule is not read");
    return notes;
  }

 private:
  /// They might be conditions or priorities, unlike the extra columns of other files.
  void note_other_columns(std::vector<std::string>& notes) const {
    const auto& header = lines_.header();
    if (!header) return;
    std::vector<std::string> others;
    for (std::size_t c = 0; c < header->names.size() && others.size() < 8; ++c) {
      const auto& own = header->columns;
      if (header->names[c].empty() || c == header->flags) continue;
      if (std::find(own.begin(), own.end(), c) == own.end()) {
        others.push_back(quote(header->names[c]));
      }
    }
    if (!others.empty()) notes.push_back(concat("columns not read: ", join(others, ", ")));
  }

  /// The line as it would be with no header.
  std::string_view in_order(const CsvCells& cells) {
    const TupleHeader& header = *lines_.header();
    ordered_.clear();
    for (const auto column : header.columns) {
      auto cell = cells[column];
      if (cell.starts_with('@')) cell.remove_prefix(1);
      if (cell.empty()) fail("column ", quote(header.names[column]), " is empty");
      (ordered_ += cell) += ' ';
    }
    if (header.flags) ordered_ += cells[*header.flags];
    return ordered_;
  }

  static std::pair<std::string_view, std::string_view> halves(std::string_view text,
                                                              std::string_view form) {
    const auto slash = text.find('/');
    if (slash == std::string_view::npos) fail(quote(text), " is not of the form ", form);
    return {text.substr(0, slash), text.substr(slash + 1)};
  }

  /// The two addresses as they are, and then each number and colon by itself.
  const std::vector<std::string_view>& tokens_of(std::string_view line) {
    tokens_.clear();
    for (auto word : words_of(line, between_words)) {
      if (tokens_.empty() && word.starts_with('@')) word.remove_prefix(1);
      while (!word.empty()) {
        const auto size =
            tokens_.size() < 2 ? word.size() : std::max<std::size_t>(word.find(':'), 1);
        limits::columns.check(tokens_.size() + 1);
        tokens_.push_back(word.substr(0, size));
        word.remove_prefix(tokens_.back().size());
      }
    }
    drop_remark();
    if (tokens_.size() < 9 || tokens_.size() > 10 || tokens_[3] != ":" || tokens_[6] != ":") {
      fail(
          "a rule is @SOURCE/LENGTH DESTINATION/LENGTH LOW : HIGH LOW : HIGH PROTOCOL/MASK, with "
          "or without FLAGS/MASK, and a comment begins with #");
    }
    return tokens_;
  }

  /// Text may follow a rule, such as its action. A number or a prefix there may be a slip.
  void drop_remark() {
    const auto is_text = [&](std::size_t i) {
      return i < tokens_.size() && tokens_[i].find_first_of("0123456789@:/#") != 0;
    };
    const auto has_length = [](std::string_view token) {
      const auto slash = token.find('/');
      return slash != std::string_view::npos &&
             token.find_first_of("0123456789", slash) == slash + 1;
    };
    const std::size_t first = is_text(9) ? 9 : 10;
    if (!is_text(first)) return;
    const auto remark = std::span(tokens_).subspan(first);
    if (std::any_of(remark.begin(), remark.end(), has_length)) return;
    tokens_.resize(first);
    remarks_.count(lines_.line());
  }

  static std::pair<Address, unsigned> prefix(std::string_view text) {
    const auto [value, length] = halves(text, "ADDRESS/LENGTH");
    if (value.find(':') == std::string_view::npos &&
        std::count(value.begin(), value.end(), '.') < 2) {
      fail(quote(value), " is not an IPv4 or IPv6 address");
    }
    const Address start = address(value);
    const unsigned width = start.ip_version == 6 ? 128 : 32;
    const auto bits = number(length, "prefix length", ~0U);
    if (bits > width) fail("the prefix ", quote(text), " is longer than its ", width, " bits");
    return {start, bits};
  }

  static Condition ports(std::string_view first, std::string_view last) {
    const auto low = number(first, "port", 65'535);
    const auto high = number(last, "port", 65'535);
    if (low > high) fail("the port range ", low, " : ", high, " is inverted");
    return Condition::range(low, high);
  }

  static std::pair<std::uint32_t, std::uint32_t> masked(std::string_view text,
                                                        std::string_view what,
                                                        std::uint32_t largest) {
    const auto [value, mask] = halves(text, "VALUE/MASK");
    return {number(value, what, largest), number(mask, concat(what, " mask"), largest)};
  }

  void read_rule(std::string_view line) {
    const auto& tokens = tokens_of(line);
    const auto [source, source_bits] = prefix(tokens[0]);
    const auto [destination, destination_bits] = prefix(tokens[1]);
    check_same_version(source, destination);
    if (rules_.size() == 0) {
      ip_version_ = source.ip_version;
      rules_ = RuleSet(ip_version_ == 6 ? ipv6_five_tuple() : ipv4_five_tuple());
    }
    if (source.ip_version != ip_version_) {
      fail("this rule is for IPv", source.ip_version, ", and those before it are not");
    }
    if (fold_name(tokens[8]).starts_with("0x") && tokens[8].find('/') == 6) {
      fail(quote(tokens[8]), " has the four digits of flags, and stands where the protocol should");
    }
    const auto [protocol, mask] = masked(tokens[8], "protocol", 255);
    const auto protocol_bits = static_cast<unsigned>(std::countl_one(mask << 24U));
    if (std::popcount(mask) != static_cast<int>(protocol_bits)) {
      fail("the mask in ", quote(tokens[8]), " is not a prefix; one protocol has the mask 0xFF");
    }
    if (tokens.size() == 10 && masked(tokens[9], "flags", 65'535).second != 0)
      flags_.count(lines_.line());

    rules_.add({Condition::prefix(source.value, source_bits),
                Condition::prefix(destination.value, destination_bits), ports(tokens[2], tokens[4]),
                ports(tokens[5], tokens[7]), Condition::prefix(protocol, protocol_bits)});
    const auto added = rules_[rules_.size() - 1];
    if (added[0].low != source.value || added[1].low != destination.value ||
        added[4].low != protocol) {
      stray_bits_.count(lines_.line());
    }
  }

  TupleLines lines_;
  RuleSet& rules_;
  unsigned ip_version_ = 0;
  std::string ordered_;
  std::vector<std::string_view> tokens_;
  Remark stray_bits_;
  Remark flags_;
  Remark remarks_;
};

/// Whether text begins as a rule file does, and as no model file does: with a comment, an @, or
/// before long a line that has a prefix.
inline bool looks_like_rules(std::string_view text) {
  text = trim(text).substr(0, 4'096);
  const auto words = words_of(text, concat(between_words, "\r\n"));
  const bool is_lightgbm = !words.empty() && words[0] == "tree";
  return text.starts_with('#') || text.starts_with('@') ||
         (!text.starts_with('{') && !is_lightgbm &&
          std::any_of(words.begin(), words.end(), looks_like_prefix));
}

}  // namespace innet::detail::classbench
