#pragma once

#include <mutex>
#include <optional>

#include <innet/classify/classifier.hpp>
#include <innet/driver/packets/headers.hpp>
#include <innet/driver/rule_matcher.hpp>
#include <innet/io/rules/frame_tuples.hpp>

namespace innet {

class RuleMatcher::Parts {
 public:
  struct Built {
    RuleFile file;
    Classifier classifier;
  };

  explicit Parts(Source source)
      : flags_tested(detail::flags_tested(detail::rules_of(source))), source_(std::move(source)) {}

  const RuleFile& plain() const { return detail::rules_of(source_); }

  /// The rules for headers with TCP's flags, or without.
  const Built& built(bool has_flags) {
    const std::lock_guard lock(mutex_);
    auto& own = has_flags ? with_flags_ : without_flags_;
    if (own) return *own;
    RuleFile file = has_flags ? detail::rules_with_flags(source_) : plain();
    auto classifier = detail::at_place(source_.name, [&] { return Classifier(file.rules); });
    return own.emplace(Built{std::move(file), std::move(classifier)});
  }

  template <class Reader>
  Matches match(Reader& reader, bool is_capture) {
    const auto first = reader.next();
    const Built& own = built(is_capture || (first && first->tcp_flags));
    Matches all;
    const auto foreign =
        detail::for_each_header_batch(own.file.rules, first, reader, [&](const auto& batch) {
          detail::append_first_matches(own.classifier, own.file, batch, all.rules);
        });
    detail::add_notes(all.notes, source_.name, own.file.notes);
    detail::add_notes(all.notes, source_.name, foreign);
    return all;
  }

  const std::uint8_t flags_tested;

 private:
  Source source_;
  std::mutex mutex_;
  std::optional<Built> with_flags_;
  std::optional<Built> without_flags_;
};

INNET_API RuleMatcher::RuleMatcher(Source source)
    : parts_(std::make_unique<Parts>(std::move(source))) {}

INNET_API RuleMatcher::~RuleMatcher() = default;

INNET_API Matches RuleMatcher::first_matches(const Input& input) const {
  const RuleFile& file = input.is_capture() ? parts_->built(true).file : parts_->plain();
  detail::InputHeaders headers(input, file, false);
  Matches all = parts_->match(headers, input.is_capture());
  detail::add_notes(all.notes, input.name(), headers.notes());
  return all;
}

INNET_API Matches RuleMatcher::first_matches(const DataFrame& frame) const {
  detail::classbench::FrameTuples headers(frame, parts_->flags_tested);
  return parts_->match(headers, false);
}

}  // namespace innet
