#pragma once

#include <filesystem>
#include <istream>
#include <string>
#include <utility>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/io/detail/classbench.hpp>

namespace innet {

struct RuleFile {
  RuleSet rules;
  std::vector<std::size_t> lines{};  ///< The line that each rule is on, counting from 1.
  std::vector<std::string> notes{};  ///< What a user should be told of how it was read.
};

namespace detail::classbench {

/// Reads `@source/length destination/length low : high low : high protocol/mask [flags/mask]`.
class RuleParser {
 public:
  explicit RuleParser(std::istream& in) : lines_(in, false) {}

  RuleFile run() && {
    while (lines_.next([&](std::string_view line) { read_rule(line); })) {
      file_.lines.push_back(lines_.line());
    }
    note(stray_bits_, "bits beyond a prefix or mask are set, and were taken as 0");
    note(flags_, "the flags column is not matched");
    return std::move(file_);
  }

 private:
  static constexpr std::string_view separators = " \t,;\"";

  struct Remark {
    std::size_t rules = 0;
    std::size_t first_line = 0;
  };

  void count(Remark& remark) const {
    if (remark.rules++ == 0) remark.first_line = lines_.line();
  }

  void note(const Remark& remark, std::string_view text) {
    if (remark.rules == 0) return;
    const auto others = remark.rules == 1 ? "" : concat(" and ", remark.rules - 1, " more");
    file_.notes.push_back(concat("line ", remark.first_line, others, ": ", text));
  }

  static std::pair<std::string_view, std::string_view> halves(std::string_view text,
                                                              std::string_view form) {
    const auto slash = text.find('/');
    if (slash == std::string_view::npos) fail(quote(text), " is not of the form ", form);
    return {text.substr(0, slash), text.substr(slash + 1)};
  }

  /// The two addresses as they are, and then each number and colon by itself.
  static std::vector<std::string_view> tokens_of(std::string_view line) {
    std::vector<std::string_view> tokens;
    for (auto word : words_of(line, separators)) {
      if (tokens.empty() && word.starts_with('@')) word.remove_prefix(1);
      while (!word.empty()) {
        const auto size =
            tokens.size() < 2 ? word.size() : std::max<std::size_t>(word.find(':'), 1);
        tokens.push_back(word.substr(0, size));
        word.remove_prefix(tokens.back().size());
      }
    }
    if (tokens.size() < 9 || tokens.size() > 10 || tokens[3] != ":" || tokens[6] != ":") {
      fail(
          "a rule is @SOURCE/LENGTH DESTINATION/LENGTH LOW : HIGH LOW : HIGH PROTOCOL/MASK, with "
          "or without FLAGS/MASK, and a comment begins with #");
    }
    return tokens;
  }

  static std::pair<Address, unsigned> prefix(std::string_view text) {
    const auto [value, length] = halves(text, "ADDRESS/LENGTH");
    if (value.find_first_of(".:") == std::string_view::npos) {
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
    const auto tokens = tokens_of(line);
    const auto [source, source_bits] = prefix(tokens[0]);
    const auto [destination, destination_bits] = prefix(tokens[1]);
    check_same_version(source, destination);
    if (file_.lines.empty() && source.ip_version == 6) file_.rules = RuleSet(ipv6_five_tuple());
    if (source.ip_version != file_.rules.ip_version()) {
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
    if (tokens.size() == 10 && masked(tokens[9], "flags", 65'535).second != 0) count(flags_);

    file_.rules.add({Condition::prefix(source.value, source_bits),
                     Condition::prefix(destination.value, destination_bits),
                     ports(tokens[2], tokens[4]), ports(tokens[5], tokens[7]),
                     Condition::prefix(protocol, protocol_bits)});
    const auto added = file_.rules[file_.lines.size()];
    if (added[0].low != source.value || added[1].low != destination.value ||
        added[4].low != protocol) {
      count(stray_bits_);
    }
  }

  ContentLines lines_;
  RuleFile file_{RuleSet()};
  Remark stray_bits_;
  Remark flags_;
};

/// Whether text begins as a rule file does, and as no model file does: with a comment, an @, or
/// before long a line that starts with a prefix.
inline bool looks_like_rules(std::string_view text) {
  text = trim(text).substr(0, 4'096);
  const auto starts_with_prefix = [](std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t\"@"), line.size()));
    const auto end = std::min(line.find_first_not_of("0123456789abcdefABCDEF.:"), line.size());
    return line.find_first_of(".:") < end && line.substr(end).starts_with('/');
  };
  const auto lines = words_of(text, "\r\n");
  return text.starts_with('#') || text.starts_with('@') ||
         (!text.starts_with('{') && std::any_of(lines.begin(), lines.end(), starts_with_prefix));
}

}  // namespace detail::classbench

/// Reads IPv4 or IPv6 rules in ClassBench's format. An Error names the line and the cause.
inline RuleFile read_rules(std::istream& in) { return detail::classbench::RuleParser(in).run(); }

/// The same, from a file, which an Error then names too.
inline RuleFile load_rules(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    auto in = detail::open_input(path);
    return read_rules(in);
  });
}

}  // namespace innet
