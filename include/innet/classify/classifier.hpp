#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <innet/classify/image/part.hpp>
#include <innet/classify/rules.hpp>
#include <innet/core/api.hpp>
#include <innet/core/cpu.hpp>

namespace innet {

struct ClassifierOptions {
  std::optional<Kernel> kernel{};  ///< By default the fastest that the processor has.
  /// Rule i of the set gets the number `i * spacing`. Above 1, that leaves room to insert.
  std::int32_t spacing = 1;
};

/// Finds the first rule that matches a header. See docs/reference/classifier.md.
///
/// Every rule has a number, which is both its name and its priority: the lowest wins. Bits of a
/// header above a field's width are ignored. Many threads may classify at once, and classifying
/// allocates nothing. A copy is cheap and independent, so `Live<Classifier>` changes rules under
/// running threads.
class Classifier {
 public:
  INNET_API explicit Classifier(const RuleSet& rules, const ClassifierOptions& options = {});

  /// Those of the rule set that it was built from.
  const std::vector<RuleField>& fields() const { return no_rules_->fields(); }
  std::size_t header_words() const { return no_rules_->header_words(); }

  /// How many rules there are.
  std::size_t size() const { return total(&Part::size); }
  /// The bytes of its tables, and of its own copy of the rules.
  std::size_t memory() const { return total(&Part::memory); }

  /// The number of the first rule that matches, or `no_rule`.
  std::int32_t classify(std::span<const std::uint32_t> header) const {
    detail::check_batch(header.size(), header_words(), 1);
    auto first = ~0U;
    for (const Part& part : parts_) first = std::min(first, part.first_match(header.data()));
    return static_cast<std::int32_t>(first);
  }

  /// The same for headers that lie one after another. This is several times faster.
  INNET_API void classify(std::span<const std::uint32_t> headers,
                          std::span<std::int32_t> rules) const;

  /// The numbers of all the rules that match, ascending.
  std::vector<std::int32_t> all_matches(std::span<const std::uint32_t> header) const {
    detail::check_batch(header.size(), header_words(), 1);
    std::vector<std::int32_t> matches;
    for (const Part& part : parts_) {
      part.visit_matches(header.data(), [&](std::uint32_t number) {
        matches.push_back(static_cast<std::int32_t>(number));
        return false;
      });
    }
    std::sort(matches.begin(), matches.end());
    return matches;
  }

  /// Whether a rule has this number.
  bool contains(std::int32_t number) const { return part_with(number) < parts_.size(); }

  /// Adds a rule. Throws Error, and changes nothing, if the number is negative or taken, or the
  /// rule malformed.
  void insert(std::int32_t number, const RuleSet::Rule& rule) {
    if (number < 0) detail::fail("rule number ", number, " is negative");
    if (contains(number)) detail::fail("there is already a rule ", number);
    detail::limits::rules.check(size() + 1);
    RuleSet alone = *no_rules_;
    alone.add(rule);
    Boxes list = detail::classify::boxes_of(alone);
    list.rule.assign(list.size(), number);
    // Merge with the newest parts, which are the smallest, up to the first of a greater order.
    auto first = parts_.size();
    while (first > 0 && order_of(parts_[first - 1].size()) <= order_of(list.size())) {
      parts_[--first].list_boxes(list);
    }
    replace(first, parts_.size(), std::move(list));
  }

  /// Removes a rule. Throws Error, and changes nothing, if there is no such rule.
  void erase(std::int32_t number) {
    const auto p = part_with(number);
    if (p == parts_.size()) detail::fail("there is no rule ", number);
    if (parts_[p].erased_count() < parts_[p].size()) return parts_[p].erase(number);
    Part rest = parts_[p];
    rest.erase(number);
    Boxes list = detail::classify::boxes_of(*no_rules_);
    rest.list_boxes(list);
    replace(p, p + 1, std::move(list));
  }

  /// Builds one set of tables for all the rules, which is the fastest form. No number changes.
  void rebuild() { replace(0, parts_.size(), all_boxes(), Effort::most); }

 private:
  friend struct detail::classify::Exported<Classifier>;
  using Effort = detail::classify::Effort;
  using Part = detail::classify::Part;
  using Boxes = detail::classify::Boxes;
  using View = detail::classify::ImageView;

  /// 0 for up to 64 rules, and one more for each factor of 16.
  static unsigned order_of(std::size_t rules) {
    unsigned order = 0;
    for (std::size_t most = 64; rules > most; most *= 16) ++order;
    return order;
  }

  std::size_t total(std::size_t (Part::*of_part)() const) const {
    std::size_t sum = 0;
    for (const Part& part : parts_) sum += (part.*of_part)();
    return sum;
  }

  std::size_t part_with(std::int32_t number) const {
    std::size_t p = 0;
    while (p < parts_.size() && !parts_[p].holds(number)) ++p;
    return p;
  }

  Boxes all_boxes() const {
    Boxes list = detail::classify::boxes_of(*no_rules_);
    for (const Part& part : parts_) part.list_boxes(list);
    return list;
  }

  /// One image for all the parts, which answers with the rules' numbers.
  auto image() const {
    using namespace detail::classify;
    return std::make_shared<const Image>(build_image(sorted_by_rule(all_boxes()), Effort::most));
  }

  /// Puts one part, of `list`, in the place of those from `first` to before `end`.
  INNET_API void replace(std::size_t first, std::size_t end, Boxes list,
                         std::optional<Effort> effort = std::nullopt);

  template <class Isa>
  void classify_with(const detail::classify::Headers& all, std::uint32_t* answers) const {
    using detail::classify::burst_size;
    std::array<std::uint32_t, burst_size> others;
    for (std::size_t first = 0; first < all.count; first += burst_size, answers += burst_size) {
      const detail::classify::Headers burst{all[first], all.words,
                                            std::min(burst_size, all.count - first)};
      parts_[0].first_matches<Isa>(burst, answers);
      for (std::size_t p = 1; p < parts_.size(); ++p) {
        parts_[p].first_matches<Isa>(burst, others.data());
        detail::classify::keep_lower<Isa>(answers, others.data(), burst.count);
      }
    }
  }

  std::shared_ptr<const RuleSet> no_rules_;  ///< It has the fields.
  Kernel kernel_;
  std::vector<Part> parts_;  ///< At least one.
};

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/classify/impl/classifier.hpp>
#endif
