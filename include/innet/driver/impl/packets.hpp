#pragma once

#include <innet/classify/abv.hpp>
#include <innet/classify/classifier.hpp>
#include <innet/core/output.hpp>
#include <innet/driver/packets.hpp>
#include <innet/io/capture.hpp>
#include <innet/io/captures/field_reader.hpp>
#include <innet/io/rules/classbench.hpp>
#include <innet/io/trace.hpp>

namespace innet {
namespace detail {

/// Turns headers into the lines of `write_matches`.
class MatchWriter {
 public:
  MatchWriter(const RuleFile& file, const MatchOptions& options) : file_(file), all_(options.all) {
    if (options.abv && all_) fail("the ABV classifier gives only the first match");
    if (options.abv) abv_.emplace(file.rules, abv::Options{*options.abv});
    if (!options.abv) own_.emplace(file.rules, ClassifierOptions{options.kernel});
  }

  /// Answers `header`, and each that `next` then gives. Returns how many were not of the rules' IP
  /// version.
  template <class Next>
  std::size_t run(std::ostream& out, std::optional<FiveTuple> header, const Next& next) const {
    constexpr std::size_t at_a_time = 1'024;
    const auto ip_version = file_.rules.ip_version();
    const auto flags = tcp_flags_in(file_.rules);
    const auto words = file_.rules.header_words();
    std::size_t foreign = 0;
    while (header) {
      std::vector<std::uint32_t> headers;
      std::vector<bool> is_own;
      for (; header && is_own.size() < at_a_time; header = next()) {
        is_own.push_back(header->ip_version == ip_version);
        if (is_own.back()) header->append_to(headers, flags);
      }
      std::vector<std::int32_t> first(headers.size() / words);
      if (abv_) abv_->classify(headers, first);
      if (own_ && !all_) own_->classify(headers, first);
      foreign += is_own.size() - first.size();
      std::size_t i = 0;
      for (const bool own : is_own) {
        out << (!own   ? "-1\n"
                : all_ ? all_matches(std::span(headers).subspan(i++ * words, words))
                       : concat(file_.position(first[i++]), '\n'));
      }
    }
    return foreign;
  }

 private:
  std::string all_matches(std::span<const std::uint32_t> header) const {
    auto matches = own_.value().all_matches(header);
    for (auto& match : matches) match = file_.position(match);
    return matches.empty() ? "-1\n" : join(matches, " ") + '\n';
  }

  const RuleFile& file_;
  bool all_;
  std::optional<abv::Classifier> abv_;
  std::optional<Classifier> own_;
};

/// Throws Error if what the snap length cut off could change the packet's answer.
inline void check_cut_packet(const Packet& packet, const RuleFile& file, bool all_matches) {
  const RuleSet& rules = file.rules;
  const auto tuple = FiveTuple::of(packet);
  if (packet.is_cut_off(HeaderField("ip.version"))) {
    fail("the snap length cut off its IP header; capture more of each packet");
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
      fail("the snap length cut off its ", unknown->name, ", which the rule on line ",
           file.lines[r], " tests; capture more of each packet");
    }
    if (may_match && !all_matches) return;
  }
}

/// The flags that a trace must have for all of the rules' conditions.
inline std::uint8_t flags_tested(const RuleFile& file) {
  unsigned mask = 0;
  for (std::size_t r = 0; r < file.flags.size(); ++r) {
    if (classbench::admits_tcp(file.rules[r])) mask |= file.flags[r].tested();
  }
  return static_cast<std::uint8_t>(mask);
}

}  // namespace detail

INNET_API Source load_rules_source(const std::string& path, const LoadOptions& options) {
  return detail::at_place(path, [&] {
    return Source(read_rules(*detail::open_unpacked(path, options.unpack), options.rules), path);
  });
}

INNET_API Notes write_matches(std::ostream& out, Source source, const Input& input,
                              const MatchOptions& options) {
  if (!source.rules) detail::fail(source.name, ": this is a model, not rules");
  RuleFile& file = *source.rules;
  const auto match_flags = [&] {
    detail::at_place(source.name, [&] { file = with_tcp_flags(std::move(file)); });
  };
  std::optional<CaptureReader> capture;
  std::optional<TraceReader> trace;
  if (input.is_capture()) {
    match_flags();
    detail::at_place(input.name(), [&] { capture.emplace(input.stream()); });
  } else {
    const auto version = file.rules.size() > 0 ? file.rules.ip_version() : 0;
    trace.emplace(input.stream(), TraceOptions{version, detail::flags_tested(file)});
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
                         [&] { detail::check_cut_packet(*packet, file, options.all); });
      }
      return FiveTuple::of(*packet);
    });
  };

  const auto first = next();
  if (trace && first && first->tcp_flags) match_flags();  // Either all lines have them, or none.
  const RuleSet& rules = file.rules;
  const auto writer =
      detail::at_place(source.name, [&] { return detail::MatchWriter(file, options); });
  const auto foreign = writer.run(out, first, next);
  detail::finish_output(out);

  Notes notes;
  detail::add_notes(notes, source.name, file.notes);
  // A capture's note is of cut headers, and those that mattered were refused.
  if (trace) detail::add_notes(notes, input.name(), trace->notes());
  if (foreign > 0 && rules.size() > 0) {
    notes.push_back(detail::concat(input.name(), ": the rules are for IPv", rules.ip_version(),
                                   ", and give -1 to the ", foreign, " that ",
                                   foreign == 1 ? "is" : "are", " not"));
  }
  return notes;
}

INNET_API Notes write_features(std::ostream& out, const Input& input,
                               const std::optional<std::string>& list, const StateOptions& state) {
  const auto names = list ? detail::split(*list, ',') : HeaderField::names();
  detail::validate(state);
  auto fields = detail::at_place("--fields", [&] {
    if (names.empty()) detail::fail("no field is named; leave it out to get those of the headers");
    return detail::FieldReader(names, state);
  });
  out << detail::join(names, ",") << '\n';
  Notes notes;
  detail::at_place(input.name(), [&] {
    CaptureReader reader(input.stream());
    constexpr std::size_t most_digits = 10;
    constexpr std::ptrdiff_t block_bytes = 65'536;
    std::vector<char> block(block_bytes + names.size() * (most_digits + 1));
    char* end = block.data();
    const auto write_block = [&] {
      out.write(block.data(), std::exchange(end, block.data()) - block.data());
    };
    while (const auto packet = reader.next()) {
      fields.track(*packet);
      for (std::size_t f = 0; f < names.size(); ++f) {
        end = std::to_chars(end, end + most_digits, fields.read(*packet, f)).ptr;
        *end++ = ',';
      }
      end[-1] = '\n';
      if (end - block.data() >= block_bytes) write_block();
    }
    write_block();
    detail::add_notes(notes, input.name(), reader.notes());
    detail::add_notes(notes, input.name(), fields.notes());
  });
  detail::finish_output(out);
  return notes;
}

}  // namespace innet
