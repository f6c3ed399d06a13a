#include <functional>

#include <innet/classify/abv.hpp>
#include <innet/classify/classifier.hpp>
#include <innet/io/capture.hpp>
#include <innet/io/rules.hpp>
#include <innet/io/trace.hpp>

#include "commands.hpp"
#include "input.hpp"
#include "output.hpp"

namespace innet::cli {
namespace {

/// Fills in a line for each of some headers.
using Answerer = std::function<void(std::span<const std::uint32_t>, std::vector<std::string>&)>;

template <class AnyClassifier>
Answerer first_matches(AnyClassifier classifier) {
  return [classifier = std::move(classifier)](auto headers, auto& lines) {
    std::vector<std::int32_t> rules(lines.size());
    classifier.classify(headers, rules);
    for (std::size_t i = 0; i < rules.size(); ++i) lines[i] = detail::concat(rules[i]);
  };
}

Answerer answerer_for(const RuleSet& rules, const ClassifyArguments& arguments) {
  if (arguments.aggregation) return first_matches(abv::Classifier(rules, {*arguments.aggregation}));
  Classifier classifier(rules, {kernel_named(arguments.kernel)});
  if (!arguments.all) return first_matches(std::move(classifier));
  return [classifier = std::move(classifier)](auto headers, auto& lines) {
    const auto words = classifier.header_words();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const auto matches = classifier.all_matches(headers.subspan(i * words, words));
      lines[i] = matches.empty() ? "-1" : detail::join(matches, " ");
    }
  };
}

/// Answers every header that `next` gives. Returns how many were not of the rules' IP version.
template <class Next>
std::size_t answer_all(const RuleSet& rules, const Answerer& answer, Next next, HeldOutput& out) {
  constexpr std::size_t at_a_time = 1'024;
  const auto ip_version = rules.ip_version();
  std::size_t foreign = 0;
  for (bool more = true; more;) {
    std::vector<std::uint32_t> headers;
    std::vector<bool> is_own;
    while (more && is_own.size() < at_a_time) {
      const std::optional<FiveTuple> header = next();
      more = header.has_value();
      if (more) is_own.push_back(header->ip_version == ip_version);
      if (more && is_own.back()) header->append_to(headers);
    }
    std::vector<std::string> lines(headers.size() / rules.header_words());
    answer(headers, lines);
    foreign += is_own.size() - lines.size();
    auto line = lines.begin();
    for (const bool own : is_own) out.write(own ? * line++ += '\n' : "-1\n");
  }
  return foreign;
}

}  // namespace

int classify(const ClassifyArguments& arguments) {
  const RuleFile file = detail::at_place(
      arguments.rules, [&] { return read_rules(*open_unpacked(arguments.rules)); });
  const RuleSet& rules = file.rules;
  const auto answer =
      detail::at_place(arguments.rules, [&] { return answerer_for(rules, arguments); });

  Input input(arguments.trace);
  HeldOutput out;
  std::vector<std::string> notes;
  const auto foreign = detail::at_place(input.name(), [&] {
    if (!input.is_capture()) {
      TraceReader reader(input.stream());
      const auto next = [&] { return reader.next(); };
      const auto count = answer_all(rules, answer, next, out);
      notes = reader.notes();
      return count;
    }
    CaptureReader reader(input.stream());
    const auto next = [&] {
      const auto packet = reader.next();
      return packet ? std::optional(FiveTuple::of(*packet)) : std::nullopt;
    };
    const auto count = answer_all(rules, answer, next, out);
    notes = reader.notes();
    return count;
  });
  if (foreign > 0 && rules.size() > 0) {
    notes.push_back(detail::concat("the rules are for IPv", rules.ip_version(),
                                   ", and give -1 to the ", foreign, " that ",
                                   foreign == 1 ? "is" : "are", " not"));
  }
  print_notes(arguments.rules, file.notes);
  print_notes(input.name(), notes);
  out.release();
  return 0;
}

}  // namespace innet::cli
