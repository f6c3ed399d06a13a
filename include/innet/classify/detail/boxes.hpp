#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <innet/classify/rules.hpp>

namespace innet::detail::classify {

/// The values of one word from `low` to `high`, both included.
struct Span {
  std::uint32_t low;
  std::uint32_t high;
};

/// Rules restated on the words of a header: a box has a span for each word. A rule is one box,
/// unless a field wider than a word has a range that is no prefix. Then it is several, disjoint.
struct Boxes {
  std::vector<unsigned> widths;      ///< For each word.
  std::vector<Span> spans{};         ///< Box after box.
  std::vector<std::int32_t> rule{};  ///< For each box. They never descend.

  std::size_t size() const { return rule.size(); }

  std::span<const Span> operator[](std::size_t box) const {
    return {spans.data() + box * widths.size(), widths.size()};
  }

  void add(std::span<const Span> box, std::int32_t of_rule) {
    spans.insert(spans.end(), box.begin(), box.end());
    rule.push_back(of_rule);
  }
};

inline std::vector<unsigned> word_widths(const std::vector<RuleField>& fields) {
  std::vector<unsigned> widths;
  for (const RuleField& field : fields) {
    widths.push_back((field.width - 1) % 32 + 1);
    widths.insert(widths.end(), words_in(field) - 1, 32);
  }
  return widths;
}

/// Cuts rules into boxes, a word at a time.
class BoxCutter {
 public:
  explicit BoxCutter(const RuleSet& rules) : rules_(rules), boxes_{word_widths(rules.fields())} {}

  Boxes run() && {
    boxes_.spans.reserve(rules_.size() * rules_.header_words());
    for (; rule_ < rules_.size(); ++rule_) start_field(0);
    return std::move(boxes_);
  }

 private:
  void start_field(std::size_t field) {
    if (field < rules_.fields().size()) {
      return cut(field, words_in(rules_.fields()[field]), rules_[rule_][field]);
    }
    limits::boxes.check(boxes_.size() + 1);
    boxes_.add(box_, static_cast<std::int32_t>(rule_));
  }

  /// `range` is on the last `words` words of the field.
  void cut(std::size_t field, unsigned words, ValueRange range) {
    if (words == 0) return start_field(field + 1);
    const auto follow = [&](std::int64_t low, std::int64_t high, ValueRange rest) {
      box_.push_back({static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(high)});
      cut(field, words - 1, rest);
      box_.pop_back();
    };
    const unsigned rest_bits = 32 * (words - 1);
    const Uint128 all = wide_low_bits(rest_bits);
    const ValueRange rest{range.low & all, range.high & all};
    auto low = static_cast<std::int64_t>(range.low >> rest_bits);
    auto high = static_cast<std::int64_t>(range.high >> rest_bits);
    if (low == high) return follow(low, high, rest);
    if (rest.low != 0) {
      follow(low, low, {rest.low, all});
      ++low;
    }
    if (rest.high != all) {
      follow(high, high, {0, rest.high});
      --high;
    }
    if (low <= high) follow(low, high, {0, all});
  }

  const RuleSet& rules_;
  Boxes boxes_;
  std::size_t rule_ = 0;
  std::vector<Span> box_;
};

inline Boxes boxes_of(const RuleSet& rules) { return BoxCutter(rules).run(); }

}  // namespace innet::detail::classify
