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
Answerer first_matches(const RuleFile& file, AnyClassifier classifier) {
  return [&file, classifier = std::move(classifier)](auto headers, auto& lines) {
    std::vector<std::int32_t> rules(lines.size());
    classifier.classify(headers, rules);
    for (std::size_t i = 0; i < rules.size(); ++i)
      lines[i] = detail::concat(file.position(rules[i]));
  };
}

/// `file` must outlive it.
Answerer answerer_for(const RuleFile& file, const ClassifyArguments& arguments) {
  if (arguments.aggregation) {
    return first_matches(file, abv::Classifier(file.rules, {*arguments.aggregation}));
  }
  Classifier classifier(file.rules, {kernel_named(arguments.kernel)});
  if (!arguments.all) return first_matches(file, std::move(classifier));
  return [&file, classifier = std::move(classifier)](auto headers, auto& lines) {
    const auto words = classifier.header_words();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      auto matches = classifier.all_matches(headers.subspan(i * words, words));
      for (auto& match : matches) match = file.position(match);
      lines[i] = matches.empty() ? "-1" : detail::join(matches, " ");
    }
  };
}

/// Answers `header`, and each that `next` then gives. Returns how many were not of the rules' IP
/// version.
template <class Next>
std::size_t answer_all(const RuleSet& rules, const Answerer& answer,
                       std::optional<FiveTuple> header, const Next& next, HeldOutput& out) {
  constexpr std::size_t at_a_time = 1'024;
  const auto ip_version = rules.ip_version();
  const auto flags = tcp_flags_in(rules);
  std::size_t foreign = 0;
  while (header) {
    std::vector<std::uint32_t> headers;
    std::vector<bool> is_own;
    for (; header && is_own.size() < at_a_time; header = next()) {
      is_own.push_back(header->ip_version == ip_version);
      if (is_own.back()) header->append_to(headers, flags);
    }
    std::vector<std::string> lines(headers.size() / rules.header_words());
    answer(headers, lines);
    foreign += is_own.size() - lines.size();
    auto line = lines.begin();
    for (const bool own : is_own) out.write(own ? * line++ += '\n' : "-1\n");
  }
  return foreign;
}

/// Throws Error if what the snap length cut off could change the packet's answer.
void check_cut_packet(const Packet& packet, const RuleFile& file, bool all_matches) {
  const RuleSet& rules = file.rules;
  const auto tuple = FiveTuple::of(packet);
  if (packet.is_cut_off(HeaderField("ip.version"))) {
    detail::fail("the snap length cut off its IP header; capture more of each packet");
  }
  if (tuple.ip_version != rules.ip_version()) return;
  std::vector<std::optional<Uint128>> values{tuple.source, tuple.destination};
  for (const RuleField& own : std::span(rules.fields()).subspan(2)) {
    const HeaderField field(own.name);
    values.push_back(packet.is_cut_off(field) ? std::nullopt
                                              : std::optional<Uint128>(packet.read(field)));
  }
  for (std::size_t r = 0; r < rules.size(); ++r) {
    bool may_match = true;
    const RuleField* unknown = nullptr;
    for (std::size_t f = 0; f < values.size() && may_match; ++f) {
      const RuleField& field = rules.fields()[f];
      if (const auto value = values[f]) {
        may_match = rules[r][f].low <= *value && *value <= rules[r][f].high;
      } else if (rules[r][f] != Condition::any().values(field)) {
        unknown = &field;
      }
    }
    if (may_match && unknown != nullptr) {
      detail::fail("the snap length cut off its ", unknown->name, ", which the rule on line ",
                   file.lines[r], " tests; capture more of each packet");
    }
    if (may_match && !all_matches) return;
  }
}

/// The flags that a trace must have for all of the rules' conditions.
std::uint8_t flags_tested(const RuleFile& file) {
  unsigned mask = 0;
  for (std::size_t r = 0; r < file.flags.size(); ++r) {
    if (detail::classbench::admits_tcp(file.rules[r])) mask |= file.flags[r].tested();
  }
  return static_cast<std::uint8_t>(mask);
}

}  // namespace

int classify(const ClassifyArguments& arguments) {
  RuleFile file = detail::at_place(arguments.rules, [&] {
    return read_rules(*open_unpacked(arguments.rules), arguments.reading);
  });
  const auto match_flags = [&] {
    detail::at_place(arguments.rules, [&] { file = with_tcp_flags(std::move(file)); });
  };
  Input input(arguments.trace);
  std::optional<CaptureReader> capture;
  std::optional<TraceReader> trace;
  if (input.is_capture()) {
    match_flags();
    detail::at_place(input.name(), [&] { capture.emplace(input.stream()); });
  } else {
    const auto version = file.rules.size() > 0 ? file.rules.ip_version() : 0;
    trace.emplace(input.stream(), TraceOptions{version, flags_tested(file)});
  }
  std::size_t packets = 0;
  const auto next = [&] {
    return detail::at_place(input.name(), [&]() -> std::optional<FiveTuple> {
      if (trace) return trace->next();
      const auto packet = capture.value().next();
      if (!packet) return std::nullopt;
      ++packets;
      if (packet->headers_cut_short()) {
        detail::at_place(detail::concat("packet ", packets),
                         [&] { check_cut_packet(*packet, file, arguments.all); });
      }
      return FiveTuple::of(*packet);
    });
  };

  const auto first = next();
  if (trace && first && first->tcp_flags) match_flags();  // Either all lines have them, or none.
  const RuleSet& rules = file.rules;
  const auto answer =
      detail::at_place(arguments.rules, [&] { return answerer_for(file, arguments); });
  HeldOutput out;
  const auto foreign = answer_all(rules, answer, first, next, out);

  // A capture's note is of cut headers, and those that mattered were refused.
  auto notes = trace ? trace->notes() : std::vector<std::string>();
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
