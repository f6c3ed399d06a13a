#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <innet/classify/image/build.hpp>
#include <innet/classify/kernel/burst.hpp>

namespace innet::detail::classify {

/// The same boxes in order of their rules. Those of one rule keep their order.
inline Boxes sorted_by_rule(const Boxes& boxes) {
  std::vector<std::uint32_t> order(boxes.size());
  std::iota(order.begin(), order.end(), 0U);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return boxes.rule[a] < boxes.rule[b]; });
  Boxes sorted{boxes.widths};
  for (const auto box : order) sorted.add(boxes[box], boxes.rule[box]);
  return sorted;
}

/// Some of a classifier's rules. Their tables never change, and copies share them; an erased rule
/// is only marked.
class Part {
 public:
  /// The boxes come with their rules' numbers, ascending. The tables hold positions among those.
  Part(Boxes boxes, Effort effort) {
    limits::boxes.check(boxes.size());
    std::vector<std::int32_t> numbers;
    for (auto& rule : boxes.rule) {
      if (numbers.empty() || numbers.back() != rule) numbers.push_back(rule);
      rule = static_cast<std::int32_t>(numbers.size() - 1);
    }
    Image image = build_image(boxes, effort);
    built_ = std::make_shared<const Built>(
        Built{std::move(boxes), std::move(numbers), std::move(image)});
  }

  std::size_t size() const { return numbers().size() - erased_count_; }
  std::size_t erased_count() const { return erased_count_; }

  std::size_t memory() const {
    const Boxes& boxes = built_->boxes;
    return built_->image.size() + boxes.spans.size() * sizeof(Span) +
           (boxes.size() + numbers().size()) * sizeof(std::int32_t) + erased_.size() / 8;
  }

  bool holds(std::int32_t number) const { return find(number).has_value(); }

  /// The part holds `number`.
  void erase(std::int32_t number) {
    erased_.resize(numbers().size());
    erased_[*find(number)] = true;
    ++erased_count_;
  }

  /// Adds the boxes of the rules that are not erased, with the rules' numbers.
  void list_boxes(Boxes& list) const {
    const Boxes& boxes = built_->boxes;
    for (std::size_t box = 0; box < boxes.size(); ++box) {
      const auto rule = static_cast<std::uint32_t>(boxes.rule[box]);
      if (!is_erased(rule)) list.add(boxes[box], numbers()[rule]);
    }
  }

  /// Calls `visit` with the numbers of the rules that match, as ImageView::visit_matches does.
  template <class Visit>
  void visit_matches(const std::uint32_t* header, const Visit& visit) const {
    view().visit_matches(header, [&](std::uint32_t rule) {
      return !is_erased(rule) && visit(static_cast<std::uint32_t>(numbers()[rule]));
    });
  }

  /// Answers are unsigned here, so that `no_rule` sorts after every rule's number.
  std::uint32_t first_match(const std::uint32_t* header) const {
    return answer(static_cast<std::uint32_t>(view().classify(header)), header);
  }

  template <class Isa>
  void first_matches(const Headers& headers, std::uint32_t* answers) const {
    classify_burst<Isa>(view(), headers, answers);
    const auto& all = numbers();
    const bool numbered_from_zero = all.empty() || all.back() == std::ssize(all) - 1;
    if (numbered_from_zero && erased_count_ == 0) return;
    for (std::size_t i = 0; i < headers.count; ++i) answers[i] = answer(answers[i], headers[i]);
  }

 private:
  struct Built {
    Boxes boxes;
    std::vector<std::int32_t> numbers;
    Image image;
  };

  ImageView view() const { return {{built_->image.data()}}; }
  const std::vector<std::int32_t>& numbers() const { return built_->numbers; }
  bool is_erased(std::size_t rule) const { return erased_count_ != 0 && erased_[rule]; }

  /// The number for a header whose first match in the tables is `rule`.
  std::uint32_t answer(std::uint32_t rule, const std::uint32_t* header) const {
    if (rule == ~0U) return rule;
    if (!is_erased(rule)) return static_cast<std::uint32_t>(numbers()[rule]);
    auto first = ~0U;
    visit_matches(header, [&](std::uint32_t number) {
      first = std::min(first, number);
      return true;
    });
    return first;
  }

  std::optional<std::size_t> find(std::int32_t number) const {
    const auto found = std::lower_bound(numbers().begin(), numbers().end(), number);
    const auto rule = static_cast<std::size_t>(found - numbers().begin());
    if (found == numbers().end() || *found != number || is_erased(rule)) return std::nullopt;
    return rule;
  }

  std::shared_ptr<const Built> built_;
  std::vector<bool> erased_;  ///< Empty until a rule is erased.
  std::size_t erased_count_ = 0;
};

}  // namespace innet::detail::classify
