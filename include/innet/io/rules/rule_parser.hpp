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
#include <innet/io/rules/rule_columns.hpp>
#include <innet/io/rules/tuple_lines.hpp>

namespace innet::detail::classbench {

/// What a line holds beside its rule's five-tuple.
struct RuleLine {
  std::size_t line = 0;
  FlagsCell flags{};
  Standing standing{};
  std::string action{};  ///< As it is written.
};

/// How many IP versions a file may have. For both, the rules are on IPv6's five-tuple and then
/// `version_field`, and an IPv4 address is the low 32 bits.
enum class Versions { one, both };
inline constexpr std::string_view version_field = "ip.version";

/// Reads `@source/length destination/length low : high low : high protocol/mask [flags/mask]`.
class RuleParser {
 public:
  /// `rules` is empty, and must outlive the parser. `ignored` names columns of a header.
  RuleParser(std::istream& in, RuleSet& rules, std::vector<std::string> ignored,
             Versions versions = Versions::one)
      : lines_(in, Holds::rules),
        rules_(rules),
        ignored_(std::move(ignored)),
        versions_(versions) {}

  /// Adds the next rule. Nothing at the end.
  std::optional<RuleLine> next() {
    std::optional<RuleLine> rule;
    lines_.next([&](std::string_view line) {
      const auto& header = lines_.header();
      if (!header) {
        rule = {lines_.line(), read_rule(line), {}, std::exchange(after_rule_, {})};
        return;
      }
      if (!others_) others_.emplace(*header, ignored_);
      const auto& cells = lines_.cells(line);
      rule = {lines_.line(), read_rule(in_order(cells)), others_->read(cells),
              others_->action(cells)};
    });
    return rule;
  }

  /// The name of the column with that role, once a rule has been read.
  std::optional<std::string> column(ColumnRole role) const {
    return others_ ? others_->name_of(role) : std::nullopt;
  }

  std::vector<std::string> notes() const {
    auto notes = lines_.notes();
    stray_bits_.add_to(notes, "bits beyond a prefix or mask are set, and were taken as 0");
    remarks_.add_to(notes, "the text after the rule is taken as a comment");
    return notes;
  }

 private:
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
    if (header.flags && !is_wildcard(cells[*header.flags])) ordered_ += cells[*header.flags];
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

  /// Sets aside text after a rule, such as its action. A number or a prefix there stays, to be
  /// refused.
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
    if (lines_.header()) fail(quote(remark[0]), " is not of the form VALUE/MASK");
    if (const auto word = word_that_matters(remark)) {
      fail(quote(*word), " after the rule may be a condition or a priority, and innet cannot ",
           "match it; a comment begins with #");
    }
    const auto is_action = [](auto word) { return is_among(fold_name(word), action_words); };
    if (!std::all_of(remark.begin(), remark.end(), is_action)) remarks_.count(lines_.line());
    after_rule_ = join(remark, " ");
    tokens_.resize(first);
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

  void choose_fields(unsigned ip_version) {
    ip_version_ = ip_version;
    const bool has_both = versions_ == Versions::both;
    auto fields = ip_version == 6 || has_both ? ipv6_five_tuple() : ipv4_five_tuple();
    if (has_both) fields.push_back({std::string(version_field), 3});
    rules_ = RuleSet(std::move(fields));
  }

  FlagsCell read_rule(std::string_view line) {
    const auto& tokens = tokens_of(line);
    const auto [source, source_bits] = prefix(tokens[0]);
    const auto [destination, destination_bits] = prefix(tokens[1]);
    check_same_version(source, destination);
    if (rules_.size() == 0) choose_fields(source.ip_version);
    if (source.ip_version != ip_version_ && versions_ == Versions::one) {
      fail("this rule is for IPv", source.ip_version, ", and those before it are not; ",
           "load_firewall reads both");
    }
    if (fold_name(tokens[8]).starts_with("0x") && tokens[8].find('/') == 6) {
      fail(quote(tokens[8]), " has the four digits of flags, and stands where the protocol should");
    }
    const auto [protocol, mask] = masked(tokens[8], "protocol", 255);
    const auto protocol_bits = static_cast<unsigned>(std::countl_one(mask << 24U));
    if (std::popcount(mask) != static_cast<int>(protocol_bits)) {
      fail("the mask in ", quote(tokens[8]), " is not a prefix; one protocol has the mask 0xFF");
    }
    const auto [flags, flags_mask] =
        tokens.size() == 10 ? masked(tokens[9], "flags", 65'535) : std::pair(0U, 0U);

    const unsigned padding = source.ip_version == 4 && versions_ == Versions::both ? 96 : 0;
    RuleSet::Rule rule{Condition::prefix(source.value, padding + source_bits),
                       Condition::prefix(destination.value, padding + destination_bits),
                       ports(tokens[2], tokens[4]), ports(tokens[5], tokens[7]),
                       Condition::prefix(protocol, protocol_bits)};
    if (versions_ == Versions::both) rule.push_back(Condition::exactly(source.ip_version));
    rules_.add(rule);
    const auto added = rules_[rules_.size() - 1];
    if (added[0].low != source.value || added[1].low != destination.value ||
        added[4].low != protocol || (flags & ~flags_mask) != 0) {
      stray_bits_.count(lines_.line());
    }
    return {static_cast<std::uint16_t>(flags & flags_mask), static_cast<std::uint16_t>(flags_mask)};
  }

  TupleLines lines_;
  RuleSet& rules_;
  std::vector<std::string> ignored_;
  Versions versions_;
  std::optional<OtherColumns> others_;
  unsigned ip_version_ = 0;
  std::string ordered_;
  std::string after_rule_;
  std::vector<std::string_view> tokens_;
  Remark stray_bits_;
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
