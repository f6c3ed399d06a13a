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
  parts_.emplace_back(std::move(boxes), Effort::most);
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

INNET_API void Classifier::replace(std::size_t first, std::size_t end, Boxes list,
                                   std::optional<Effort> effort) {
  if (!effort) effort = order_of(list.size()) == 0 ? Effort::least : Effort::usual;
  list = detail::classify::sorted_by_rule(list);
  Part part(std::move(list), *effort);
  parts_.reserve(parts_.size() + 1);
  const auto at = parts_.erase(parts_.begin() + static_cast<std::ptrdiff_t>(first),
                               parts_.begin() + static_cast<std::ptrdiff_t>(end));
  if (part.size() > 0 || parts_.empty()) parts_.insert(at, std::move(part));
}

}  // namespace innet
