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
#include <innet/classify/sieve/outline.hpp>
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
  std::size_t memory() const {
    return total(&Part::memory) + (outline_ ? outline_->sieve().memory() : 0);
  }

  /// The number of the first rule that matches, or `no_rule`.
  std::int32_t classify(std::span<const std::uint32_t> header) const {
    detail::check_batch(header.size(), header_words(), 1);
    using detail::classify::undecided;
    auto first = outline_ ? outline_->sieve().reader()(header.data()) : undecided;
    if (first == undecided) {
      first = parts_[0].first_match(header.data());
      for (const Part& part : recent_parts()) first = part.lower(header.data(), first);
    }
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
  INNET_API void insert(std::int32_t number, const RuleSet::Rule& rule);

  /// Removes a rule. Throws Error, and changes nothing, if there is no such rule.
  INNET_API void erase(std::int32_t number);

  /// Builds one set of tables for all the rules, which is the fastest form. No number changes.
  void rebuild() { build(sorted_by_rule(all_boxes())); }

 private:
  friend struct detail::classify::Exported<Classifier>;
  using Effort = detail::classify::Effort;
  using Outline = detail::classify::Outline;
  using Part = detail::classify::Part;
  using Boxes = detail::classify::Boxes;
  using View = detail::classify::ImageView;

  /// 0 for up to 64 rules, and one more for each factor of 16.
  static unsigned order_of(std::size_t rules) {
    unsigned order = 0;
    for (std::size_t most = 64; rules > most; most *= 16) ++order;
    return order;
  }

  std::span<const Part> recent_parts() const { return std::span(parts_).subspan(1); }

  /// How many rules may be inserted, and how many erased, before all the tables are built again.
  std::size_t most_changes() const { return std::max<std::size_t>(16, parts_[0].size() / 128); }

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

  /// Starts afresh with these boxes, whose rules ascend.
  INNET_API void build(Boxes boxes);

  /// Puts one part, of `list`, in the place of the recent ones from `first` to before `end`.
  INNET_API void replace(std::size_t first, std::size_t end, const Boxes& list);

  /// Makes a new outline if changes have worn this one.
  INNET_API void renew_worn_outline();

  template <class Isa>
  void classify_with(const detail::classify::Headers& all, std::uint32_t* answers) const {
    using namespace detail::classify;
    const auto search = [this](const Headers& headers, std::uint32_t* found) {
      parts_[0].first_matches<Isa>(headers, found);
      for (const Part& part : recent_parts()) part.lower<Isa>(headers, found);
    };
    for (std::size_t first = 0; first < all.count; first += burst_size, answers += burst_size) {
      const Headers burst{all[first], all.words, std::min(burst_size, all.count - first)};
      if (OpenHeaders<Isa> open(burst);
          outline_ && open.try_undecided(test_by(outline_->sieve()), answers)) {
        open.search(search, [answers](std::size_t i, std::uint32_t found) { answers[i] = found; });
      } else {
        search(burst, answers);
      }
    }
  }

  std::shared_ptr<const RuleSet> no_rules_;  ///< It has the fields.
  Kernel kernel_;
  /// The rules of the last full build, and then the recent parts, of those inserted since.
  std::vector<Part> parts_;
  detail::classify::Probes screen_probes_{};
  std::optional<Outline> outline_;
  int outlines_left_ = 0;  ///< How many more may be made before the next full build.
};

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/classify/impl/classifier.hpp>
#endif
