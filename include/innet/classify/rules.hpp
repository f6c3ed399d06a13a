#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/core/limits.hpp>

/// Rule sets for packet classification. See docs/reference/rules.md.
namespace innet {

/// Holds a value of any field.
__extension__ using Uint128 = unsigned __int128;

/// The answer for a header that no rule matches.
inline constexpr std::int32_t no_rule = -1;

/// A field of 1 to 128 bits. In a header it takes a 32-bit word for every 32 bits or part of them,
/// in the host's byte order, the most significant word first.
struct RuleField {
  std::string name;
  unsigned width;
};

/// The addresses, the ports and the protocol, each source first.
inline std::vector<RuleField> ipv4_five_tuple() {
  return {{"ip.src", 32}, {"ip.dst", 32}, {"l4.srcport", 16}, {"l4.dstport", 16}, {"ip.proto", 8}};
}

/// The same with addresses of 128 bits.
inline std::vector<RuleField> ipv6_five_tuple() {
  auto fields = ipv4_five_tuple();
  fields[0] = {"ipv6.src", 128};
  fields[1] = {"ipv6.dst", 128};
  return fields;
}

/// The values from `low` to `high`, both included.
struct ValueRange {
  Uint128 low;
  Uint128 high;

  bool operator==(const ValueRange&) const = default;
};

namespace detail {

constexpr Uint128 wide_low_bits(unsigned width) {
  return width >= 128 ? ~Uint128{0} : (Uint128{1} << width) - 1;
}

constexpr unsigned words_in(const RuleField& field) { return (field.width + 31) / 32; }

/// Appends a field's value to a header.
inline void append_words(std::vector<std::uint32_t>& header, Uint128 value, unsigned words) {
  while (words-- > 0) header.push_back(static_cast<std::uint32_t>(value >> (32 * words)));
}

/// Calls `visit(value, length)` for the fewest prefixes that make up `range`, in ascending order.
template <class Visit>
void for_each_prefix(ValueRange range, unsigned width, const Visit& visit) {
  for (;; ++range.low) {
    unsigned free = 0;
    while (free < width && (range.low >> free & 1U) == 0 &&
           (range.low | wide_low_bits(free + 1)) <= range.high) {
      ++free;
    }
    visit(range.low, width - free);
    range.low |= wide_low_bits(free);
    if (range.low == range.high) return;
  }
}

}  // namespace detail

/// What a rule asks of one field.
class Condition {
 public:
  static constexpr Condition any() { return prefix(0, 0); }
  static constexpr Condition exactly(Uint128 value) { return range(value, value); }
  /// Both ends are included.
  static constexpr Condition range(Uint128 low, Uint128 high) { return {low, high, false}; }
  /// The values whose first `length` bits are those of `value`. Its other bits are ignored.
  static constexpr Condition prefix(Uint128 value, unsigned length) {
    return {value, length, true};
  }

  /// The values of `field` that meet the condition. Throws Error if it does not suit the field.
  ValueRange values(const RuleField& field) const {
    const auto refuse = [&](std::string_view cause) {
      detail::fail(detail::quote(field.name), ": ", cause, " the field's ", field.width, " bits");
    };
    if (is_prefix_ && second_ > field.width) refuse("the prefix is longer than");
    if (!is_prefix_ && first_ > second_) {
      detail::fail(detail::quote(field.name), ": the range is inverted: it ends below its start");
    }
    if ((is_prefix_ ? first_ : second_) > detail::wide_low_bits(field.width)) {
      refuse("a value does not fit");
    }
    if (!is_prefix_) return {first_, second_};
    const auto host_bits = detail::wide_low_bits(field.width - static_cast<unsigned>(second_));
    return {first_ & ~host_bits, first_ | host_bits};
  }

 private:
  constexpr Condition(Uint128 first, Uint128 second, bool is_prefix)
      : first_(first), second_(second), is_prefix_(is_prefix) {}

  Uint128 first_;
  Uint128 second_;
  bool is_prefix_;
};

/// Rules in order of priority: the first that matches a header wins.
class RuleSet {
 public:
  /// A condition for each field.
  using Rule = std::vector<Condition>;

  /// An empty set. Throws Error if the fields are malformed, or two have one name.
  explicit RuleSet(std::vector<RuleField> fields = ipv4_five_tuple()) : fields_(std::move(fields)) {
    if (fields_.empty()) detail::fail("a rule set needs a field");
    std::set<std::string_view> names;
    for (const RuleField& field : fields_) {
      const auto name = detail::quote(field.name);
      if (detail::trim(field.name).empty()) detail::fail("field ", names.size(), " has no name");
      if (!names.insert(field.name).second) detail::fail("two fields are named ", name);
      if (field.width < 1 || field.width > 128) {
        detail::fail("field ", name, " has ", field.width, " bits, not 1 to 128");
      }
      header_words_ += detail::words_in(field);
    }
    detail::limits::header_words.check(header_words_);
  }

  /// Adds a rule after all the others. Throws Error, and adds nothing, if it is malformed.
  void add(const Rule& rule) {
    if (rule.size() != fields_.size()) {
      detail::fail("the rule has ", rule.size(), " conditions, but there are ", fields_.size(),
                   " fields");
    }
    detail::limits::rules.check(size() + 1);
    std::vector<ValueRange> ranges;
    ranges.reserve(rule.size());
    for (std::size_t f = 0; f < rule.size(); ++f) ranges.push_back(rule[f].values(fields_[f]));
    ranges_.insert(ranges_.end(), ranges.begin(), ranges.end());
  }

  const std::vector<RuleField>& fields() const { return fields_; }
  /// How many 32-bit words a header has: 5 for an IPv4 five-tuple, and 11 for IPv6.
  std::size_t header_words() const { return header_words_; }
  std::size_t size() const { return ranges_.size() / fields_.size(); }

  /// The IP version that the rules are for: 4 if a field is `ip.src` or `ip.dst`, and 6 if one is
  /// `ipv6.src` or `ipv6.dst`. 0 with both or neither, or with a field `ip.version`.
  unsigned ip_version() const {
    bool ipv4 = false;
    bool ipv6 = false;
    for (const auto& [name, width] : fields_) {
      if (name == "ip.version") return 0;
      ipv4 = ipv4 || name == "ip.src" || name == "ip.dst";
      ipv6 = ipv6 || name == "ipv6.src" || name == "ipv6.dst";
    }
    return ipv4 == ipv6 ? 0 : ipv4 ? 4 : 6;
  }

  /// What rule `index` accepts in each field.
  std::span<const ValueRange> operator[](std::size_t index) const {
    return {ranges_.data() + index * fields_.size(), fields_.size()};
  }

 private:
  std::vector<RuleField> fields_;
  std::vector<ValueRange> ranges_;
  std::size_t header_words_ = 0;
};

namespace detail {

inline void check_batch(std::size_t words, std::size_t header_words, std::size_t answers) {
  if (words != header_words * answers) {
    fail("there are ", words, " words, which is not ", answers,
         answers == 1 ? " header" : " headers", " of ", header_words);
  }
}

}  // namespace detail
}  // namespace innet
