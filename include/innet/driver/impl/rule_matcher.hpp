#pragma once

#include <mutex>
#include <optional>

#include <innet/classify/classifier.hpp>
#include <innet/driver/packets/firewall_rulings.hpp>
#include <innet/driver/packets/headers.hpp>
#include <innet/driver/rule_matcher.hpp>
#include <innet/io/rules/frame_tuples.hpp>

namespace innet {

/// Each of its two `answer`s calls `use(ruling)` for every header, and returns the notes.
class RuleMatcher::Parts {
 public:
  using Ruling = detail::firewall::Ruling;
  using Wanted = detail::firewall::Wanted;

  explicit Parts(Source source) : source_(std::move(source)) {
    if (!source_.firewall) flags_tested_ = detail::flags_tested(detail::rules_of(source_));
  }

  template <class Headers>
  Matches first_matches(const Headers& headers) {
    Matches all;
    all.notes = answer(headers, Wanted::rule, [&](Ruling own) { all.rules.push_back(own.rule); });
    return all;
  }

  template <class Headers>
  Accesses actions(const Headers& headers) {
    Accesses all;
    const auto keep = [&](Ruling own) { all.actions.push_back(own.access); };
    all.notes = answer(headers, Wanted::access, keep);
    return all;
  }

 private:
  struct Built {
    RuleFile file;
    Classifier classifier;
  };

  template <class Use>
  Notes answer(const Input& input, Wanted wanted, const Use& use) {
    if (source_.firewall) {
      const auto& rules = rulings(input.is_capture());
      Notes notes = rules.of_input(input, wanted, use);
      notes.insert(notes.begin(), rules.notes().begin(), rules.notes().end());
      return notes;
    }
    const RuleFile& file = input.is_capture() ? built(true).file : source_.rules.value();
    detail::InputHeaders headers(input, file, false);
    Notes notes = match(headers, input.is_capture(), wanted, use);
    detail::add_notes(notes, input.name(), headers.notes());
    return notes;
  }

  template <class Use>
  Notes answer(const DataFrame& frame, Wanted wanted, const Use& use) {
    const auto* const rules = source_.firewall ? &rulings(false) : nullptr;
    detail::classbench::FrameTuples headers(frame, rules ? rules->flags() : flags_tested_);
    if (!rules) return match(headers, false, wanted, use);
    rules->of_tuples(headers, "row ", 0, wanted, use);
    return rules->notes();
  }

  const detail::firewall::Rulings& rulings(bool is_capture) {
    const std::lock_guard lock(mutex_);
    auto& own = is_capture ? for_captures_ : for_traces_;
    FirewallMatcherOptions options;
    if (!is_capture) options.unknown = detail::firewall::unknown_in_trace;
    return own ? *own : own.emplace(source_, options);
  }

  /// ClassBench's rules, for headers with TCP's flags or without.
  const Built& built(bool has_flags) {
    const std::lock_guard lock(mutex_);
    auto& own = has_flags ? with_flags_ : without_flags_;
    if (own) return *own;
    RuleFile file = has_flags ? detail::rules_with_flags(source_) : source_.rules.value();
    auto classifier = detail::at_place(source_.name, [&] { return Classifier(file.rules); });
    return own.emplace(Built{std::move(file), std::move(classifier)});
  }

  const detail::firewall::PositionActions& position_actions() {
    const std::lock_guard lock(mutex_);
    return actions_ ? *actions_ : actions_.emplace(source_, action_notes_);
  }

  template <class Reader, class Use>
  Notes match(Reader& reader, bool is_capture, Wanted wanted, const Use& use) {
    const auto first = reader.next();
    const Built& own = built(is_capture || (first && first->tcp_flags));
    const auto* const actions = wanted == Wanted::access ? &position_actions() : nullptr;
    std::vector<std::int32_t> rules;
    const auto use_batch = [&](const detail::HeaderBatch& batch) {
      rules.clear();
      detail::append_first_matches(own.classifier, own.file, batch, rules);
      for (std::size_t h = 0; h < rules.size(); ++h)
        use(Ruling{rules[h], actions ? actions->of(rules[h], batch.is_own[h]) : Access::allow});
    };
    const auto foreign = detail::for_each_header_batch(own.file.rules, first, reader, {use_batch});
    Notes notes = actions ? action_notes_ : Notes();
    detail::add_notes(notes, source_.name, own.file.notes);
    detail::add_notes(notes, source_.name, foreign);
    return notes;
  }

  Source source_;
  std::uint8_t flags_tested_ = 0;
  std::mutex mutex_;  ///< Each of the rest is made when it is first needed.
  std::optional<Built> with_flags_;
  std::optional<Built> without_flags_;
  std::optional<detail::firewall::PositionActions> actions_;
  Notes action_notes_;
  std::optional<detail::firewall::Rulings> for_captures_;
  std::optional<detail::firewall::Rulings> for_traces_;
};

INNET_API RuleMatcher::RuleMatcher(Source source)
    : parts_(std::make_unique<Parts>(std::move(source))) {}

INNET_API RuleMatcher::~RuleMatcher() = default;

INNET_API Matches RuleMatcher::first_matches(const Input& input) const {
  return parts_->first_matches(input);
}

INNET_API Matches RuleMatcher::first_matches(const DataFrame& frame) const {
  return parts_->first_matches(frame);
}

INNET_API Accesses RuleMatcher::actions(const Input& input) const { return parts_->actions(input); }
INNET_API Accesses RuleMatcher::actions(const DataFrame& frame) const {
  return parts_->actions(frame);
}

}  // namespace innet
