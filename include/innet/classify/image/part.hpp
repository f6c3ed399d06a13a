#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <innet/classify/image/build.hpp>
#include <innet/classify/kernel/burst.hpp>
#include <innet/classify/kernel/sift.hpp>
#include <innet/classify/sieve/screen.hpp>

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

/// A sieve's verdict, as a test for OpenHeaders.
inline auto test_by(const Sieve& sieve) {
  return [verdict_on = sieve.reader()](const std::uint32_t* header, std::size_t)
             INNET_DETAIL_INLINE { return verdict_on(header); };
}

/// Some of a classifier's rules. Their tables never change, and copies share them; an erased rule
/// is only marked.
class Part {
 public:
  /// The boxes come with their rules' numbers, ascending. The tables hold positions among those.
  /// With `probes`, it gets a screen, and so can `lower` the answers of other parts.
  Part(Boxes boxes, Effort effort, const Probes* probes = nullptr) {
    limits::boxes.check(boxes.size());
    auto screen = probes != nullptr ? std::optional(make_screen(*probes, boxes)) : std::nullopt;
    std::vector<std::int32_t> numbers;
    for (auto& rule : boxes.rule) {
      if (numbers.empty() || numbers.back() != rule) numbers.push_back(rule);
      rule = static_cast<std::int32_t>(numbers.size() - 1);
    }
    std::vector<std::uint32_t> answers{~0U};
    answers.insert(answers.end(), numbers.begin(), numbers.end());
    answers_ = std::make_shared<const std::vector<std::uint32_t>>(std::move(answers));
    Image image = build_image(boxes, effort);
    built_ = std::make_shared<const Built>(
        Built{std::move(boxes), std::move(numbers), std::move(image), std::move(screen)});
  }

  std::size_t size() const { return numbers().size() - erased_count_; }
  std::size_t erased_count() const { return erased_count_; }

  std::size_t memory() const {
    const Boxes& boxes = built_->boxes;
    return built_->image.size() + boxes.spans.size() * sizeof(Span) +
           (boxes.size() + numbers().size()) * sizeof(std::int32_t) +
           answers_->size() * sizeof(std::uint32_t) +
           (built_->screen ? built_->screen->memory() : 0);
  }

  bool holds(std::int32_t number) const {
    const auto rule = place_of(number);
    return rule < numbers().size() && numbers()[rule] == number && !is_erased(rule);
  }

  /// The part holds `number`.
  void erase(std::int32_t number) {
    auto answers = std::make_shared<std::vector<std::uint32_t>>(*answers_);
    (*answers)[place_of(number) + 1] = undecided;
    answers_ = std::move(answers);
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
    const auto answer = (*answers_)[static_cast<std::uint32_t>(view().classify(header) + 1)];
    return answer == undecided ? first_not_erased(header) : answer;
  }

  template <class Isa>
  void first_matches(const Headers& headers, std::uint32_t* answers) const {
    classify_burst<Isa>(view(), headers, answers);
    const auto& all = numbers();
    const bool numbered_from_zero = all.empty() || all.back() == std::ssize(all) - 1;
    if (numbered_from_zero && erased_count_ == 0) return;
    OpenHeaders<Isa> again(headers);
    again.list_undecided([answers, by_rule = answers_->data()](const std::uint32_t*, std::size_t i)
                             INNET_DETAIL_INLINE { return by_rule[answers[i] + 1]; },
                         answers);
    for (const auto i : again.list()) answers[i] = first_not_erased(headers[i]);
  }

  /// The earlier of `answer` and this part's first match.
  std::uint32_t lower(const std::uint32_t* header, std::uint32_t answer) const {
    if (built_->screen->reader()(header) >= answer) return answer;
    return std::min(answer, first_match(header));
  }

  template <class Isa>
  void lower(const Headers& headers, std::uint32_t* answers) const {
    if (OpenHeaders<Isa> open(headers); open.try_below(test_by(*built_->screen), answers)) {
      return open.search(
          [this](const Headers& some, std::uint32_t* found) { first_matches<Isa>(some, found); },
          [answers](std::size_t i, std::uint32_t found) {
            answers[i] = std::min(answers[i], found);
          });
    }
    Column others;
    first_matches<Isa>(headers, others.data());
    keep_lower<Isa>(answers, others.data(), headers.count);
  }

 private:
  struct Built {
    Boxes boxes;
    std::vector<std::int32_t> numbers;
    Image image;
    std::optional<Sieve> screen;
  };

  ImageView view() const { return {{built_->image.data()}}; }
  const std::vector<std::int32_t>& numbers() const { return built_->numbers; }
  bool is_erased(std::size_t rule) const { return (*answers_)[rule + 1] == undecided; }

  std::uint32_t first_not_erased(const std::uint32_t* header) const {
    auto first = ~0U;
    visit_matches(header, [&](std::uint32_t number) {
      first = std::min(first, number);
      return true;
    });
    return first;
  }

  /// Where a number is among the rules' own, or would be.
  std::size_t place_of(std::int32_t number) const {
    const auto found = std::lower_bound(numbers().begin(), numbers().end(), number);
    return static_cast<std::size_t>(found - numbers().begin());
  }

  std::shared_ptr<const Built> built_;
  /// For each answer of the tables, from -1 on: the rule's number, or `undecided` if it is erased.
  std::shared_ptr<const std::vector<std::uint32_t>> answers_;
  std::size_t erased_count_ = 0;
};

}  // namespace innet::detail::classify
