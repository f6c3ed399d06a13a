#pragma once

#include <limits>

#include <innet/classify/classifier.hpp>

namespace innet {

INNET_API Classifier::Classifier(const RuleSet& rules, const ClassifierOptions& options)
    : no_rules_(std::make_shared<const RuleSet>(rules.fields())),
      kernel_(detail::choose_kernel(options.kernel)) {
  const auto last = (static_cast<std::int64_t>(rules.size()) - 1) * options.spacing;
  if (options.spacing < 1 || last > std::numeric_limits<std::int32_t>::max()) {
    detail::fail("a spacing of ", options.spacing, " cannot number ", rules.size(), " rules");
  }
  Boxes boxes = detail::classify::boxes_of(rules);
  for (auto& rule : boxes.rule) rule *= options.spacing;
  build(std::move(boxes));
}

INNET_API void Classifier::classify(std::span<const std::uint32_t> headers,
                                    std::span<std::int32_t> rules) const {
  detail::check_batch(headers.size(), header_words(), rules.size());
  const detail::classify::Headers all{headers.data(), header_words(), rules.size()};
  auto* const answers = reinterpret_cast<std::uint32_t*>(rules.data());
#if defined(__x86_64__)
  if (kernel_ == Kernel::avx2) return classify_with<detail::Avx2Isa>(all, answers);
#endif
  classify_with<detail::PortableIsa>(all, answers);
}

INNET_API void Classifier::insert(std::int32_t number, const RuleSet::Rule& rule) {
  if (number < 0) detail::fail("rule number ", number, " is negative");
  if (contains(number)) detail::fail("there is already a rule ", number);
  detail::limits::rules.check(size() + 1);
  RuleSet alone = *no_rules_;
  alone.add(rule);
  Boxes list = detail::classify::boxes_of(alone);
  list.rule.assign(list.size(), number);
  if (size() - parts_[0].size() >= most_changes()) {
    for (const Part& part : parts_) part.list_boxes(list);
    return build(sorted_by_rule(list));
  }
  if (outline_) outline_->insert(list);  // If the rest fails, it only answers fewer headers.
  // Merge with the newest parts, which are the smallest, up to the first of a greater order.
  auto first = parts_.size();
  while (first > 1 && order_of(parts_[first - 1].size()) <= order_of(list.size())) {
    parts_[--first].list_boxes(list);
  }
  replace(first, parts_.size(), list);
  renew_worn_outline();
}

INNET_API void Classifier::erase(std::int32_t number) {
  const auto p = part_with(number);
  if (p == parts_.size()) detail::fail("there is no rule ", number);
  if (outline_) outline_->erase(number);
  Part rest = parts_[p];
  rest.erase(number);
  if (rest.erased_count() <= (p == 0 ? most_changes() : rest.size())) {
    parts_[p] = std::move(rest);
    return renew_worn_outline();
  }
  Boxes list = detail::classify::boxes_of(*no_rules_);
  rest.list_boxes(list);
  if (p == 0) {
    for (const Part& part : recent_parts()) part.list_boxes(list);
    return build(sorted_by_rule(list));
  }
  replace(p, p + 1, list);
  renew_worn_outline();
}

INNET_API void Classifier::build(Boxes boxes) {
  const auto probes = detail::classify::probes_for_screens(boxes);
  auto outline = Outline::of(boxes);
  parts_ = {Part(std::move(boxes), Effort::most)};
  screen_probes_ = probes;
  outline_ = std::move(outline);
  outlines_left_ = 8;  // Together they take about as long as this did.
}

INNET_API void Classifier::replace(std::size_t first, std::size_t end, const Boxes& list) {
  const Effort effort = order_of(list.size()) == 0 ? Effort::least : Effort::usual;
  Part part(sorted_by_rule(list), effort, &screen_probes_);
  parts_.reserve(parts_.size() + 1);
  const auto at = parts_.erase(parts_.begin() + static_cast<std::ptrdiff_t>(first),
                               parts_.begin() + static_cast<std::ptrdiff_t>(end));
  if (part.size() > 0) parts_.insert(at, std::move(part));
}

INNET_API void Classifier::renew_worn_outline() {
  if (!outline_ || !outline_->is_worn() || outlines_left_ == 0) return;
  --outlines_left_;
  outline_ = Outline::of(sorted_by_rule(all_boxes()));
}

}  // namespace innet
