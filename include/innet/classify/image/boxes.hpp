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
  std::vector<std::int32_t> rule{};  ///< For each box. To build an image, they must not descend.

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

/// Cuts a range on the last `words` words of a field into pieces that have a span on each. It
/// appends each piece to `box` in turn, and calls `visit`.
template <class Visit>
void for_each_piece(ValueRange range, unsigned words, std::vector<Span>& box, const Visit& visit) {
  if (words == 0) return visit();
  const auto follow = [&](std::int64_t low, std::int64_t high, ValueRange rest) {
    box.push_back({static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(high)});
    for_each_piece(rest, words - 1, box, visit);
    box.pop_back();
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

/// Throws Error, before any box is stored, if they are past the limit.
inline std::size_t count_boxes(const RuleSet& rules) {
  std::vector<Span> box;
  std::size_t total = 0;
  for (std::size_t r = 0; r < rules.size(); ++r) {
    std::size_t boxes = 1;
    for (std::size_t f = 0; f < rules.fields().size(); ++f) {
      std::size_t pieces = 0;
      for_each_piece(rules[r][f], words_in(rules.fields()[f]), box, [&] { ++pieces; });
      boxes *= pieces;
      limits::boxes.check(total + boxes);
    }
    total += boxes;
  }
  return total;
}

/// Adds the boxes of a rule that begin with `box`, which covers the fields before `field`.
inline void add_boxes(Boxes& boxes, const RuleSet& rules, std::size_t rule, std::size_t field,
                      std::vector<Span>& box) {
  if (field == rules.fields().size()) return boxes.add(box, static_cast<std::int32_t>(rule));
  for_each_piece(rules[rule][field], words_in(rules.fields()[field]), box,
                 [&] { add_boxes(boxes, rules, rule, field + 1, box); });
}

inline Boxes boxes_of(const RuleSet& rules) {
  Boxes boxes{word_widths(rules.fields())};
  boxes.spans.reserve(count_boxes(rules) * rules.header_words());
  std::vector<Span> box;
  for (std::size_t r = 0; r < rules.size(); ++r) add_boxes(boxes, rules, r, 0, box);
  return boxes;
}

}  // namespace innet::detail::classify
