#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/driver/input.hpp>
#include <innet/io/batches/read_ahead.hpp>
#include <innet/io/batches/text_parts.hpp>
#include <innet/io/capture.hpp>
#include <innet/io/rules/classbench.hpp>
#include <innet/io/text/text_list.hpp>
#include <innet/io/trace.hpp>

namespace innet::detail {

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

inline const RuleFile& rules_of(const Source& source) {
  if (!source.rules) fail(source.name, ": this is a model, not rules");
  return *source.rules;
}

/// The rules for headers that have TCP's flags.
inline RuleFile rules_with_flags(const Source& source) {
  return at_place(source.name, [&] { return with_tcp_flags(rules_of(source)); });
}

/// Some headers, as a classifier takes them.
struct HeaderBatch {
  std::vector<std::uint32_t> words;  ///< Of those that are of the rules' IP version.
  std::vector<bool> is_own;          ///< For each header, whether it is one of those.
  std::size_t foreign = 0;           ///< How many are not.
  TextBlock lines;                   ///< What is to be written for them.
};

/// What is done with each batch of headers, as in BatchSteps.
struct HeaderUse {
  std::function<void(const HeaderBatch&)> use;
  std::function<void(HeaderBatch&)> work = [](HeaderBatch& /*batch*/) {};
  unsigned threads = 1;
  std::size_t rows = 4'096;
};

/// The same, with how headers are put into batches.
struct HeaderSteps : HeaderUse {
  unsigned ip_version;
  std::uint8_t flags;

  [[gnu::flatten]] void add(const FiveTuple& header, HeaderBatch& batch) const {
    const bool is_own = header.ip_version == ip_version;
    if (is_own) header.append_to(batch.words, flags);
    batch.is_own.push_back(is_own);
    batch.foreign += is_own ? 0 : 1;
  }

  /// For a Reader whose `next` gives a FiveTuple or nothing.
  template <class Reader>
  BatchSteps<Reader, HeaderBatch> of() const {
    const auto read = [this](Reader& reader, HeaderBatch& batch, std::size_t most) {
      batch.words.clear();
      batch.is_own.clear();
      batch.foreign = 0;
      if constexpr (requires { reader.append_plain_rows(batch.words, most); }) {
        if (ip_version == 4 && flags == 0)
          batch.is_own.assign(reader.append_plain_rows(batch.words, most), true);
        most -= batch.is_own.size();
      }
      for (; most > 0; --most) {
        const auto header = reader.next();
        if (!header) break;
        add(*header, batch);
      }
      return !batch.is_own.empty();
    };
    return {read, work, use, rows};
  }
};

/// The headers of a trace or a capture. An Error names the input.
class InputHeaders {
 public:
  /// Both must outlive this. For a capture, `file` has the flags, and `all_matches` says whether
  /// rules after the first that matches have a say.
  InputHeaders(const Input& input, const RuleFile& file, bool all_matches)
      : input_(input), file_(file), all_matches_(all_matches) {
    if (input.is_capture()) {
      at_place(input.name(), [&] { capture_.emplace(input.stream()); });
    } else {
      const auto version = file.rules.size() > 0 ? file.rules.ip_version() : 0;
      trace_.emplace(input.stream(), TraceOptions{version, flags_tested(file)});
    }
  }

  std::optional<FiveTuple> next() {
    return at_place(input_.name(), [&] { return trace_ ? trace_->next() : Packets{*this}.next(); });
  }

  /// Takes all the rest through the steps.
  void run(const HeaderSteps& steps) {
    at_place(input_.name(), [&] {
      constexpr std::size_t line_bytes = 64;
      Packets packets{*this};
      if (!trace_) return run_reading_ahead(packets, steps.of<Packets>(), steps.threads);
      TextParts<TraceReader, HeaderBatch>::run(*trace_, steps.of<TraceReader>(), steps.threads,
                                               line_bytes * steps.rows);
    });
  }

  /// A capture's note is of cut headers, and those that mattered were refused.
  std::vector<std::string> notes() const {
    return trace_ ? trace_->notes() : std::vector<std::string>();
  }

 private:
  struct Packets {
    InputHeaders& all;
    std::optional<FiveTuple> next() const { return all.next_packet(); }
  };

  std::optional<FiveTuple> next_packet() {
    const auto packet = capture_.value().next();
    if (!packet) return std::nullopt;
    ++packets_;
    if (packet->headers_cut_short()) {
      at_place(concat("packet ", packets_),
               [&] { check_cut_packet(*packet, file_, all_matches_); });
    }
    return FiveTuple::of(*packet);
  }

  const Input& input_;
  const RuleFile& file_;
  bool all_matches_;
  std::optional<CaptureReader> capture_;
  std::optional<TraceReader> trace_;
  std::size_t packets_ = 0;
};

/// Makes batches of `header`, and of each that `reader` then gives. Returns a note if some were
/// not of the rules' IP version.
template <class Reader>
std::vector<std::string> for_each_header_batch(const RuleSet& rules,
                                               const std::optional<FiveTuple>& header,
                                               Reader& reader, const HeaderUse& how) {
  if (!header) return {};
  const auto ip_version = rules.ip_version();
  std::size_t foreign = 0;
  HeaderSteps steps{how, ip_version, tcp_flags_in(rules)};
  steps.use = [&](const HeaderBatch& batch) {
    foreign += batch.foreign;
    how.use(batch);
  };
  HeaderBatch first;
  steps.add(*header, first);
  steps.work(first);
  steps.use(first);
  if constexpr (std::is_same_v<Reader, InputHeaders>) {
    reader.run(steps);
  } else {
    run_in_turn(reader, steps.of<Reader>());
  }
  if (foreign == 0 || rules.size() == 0) return {};
  return {concat("the rules are for IPv", ip_version, ", and give -1 to the ", foreign, " that ",
                 foreign == 1 ? "is" : "are", " not")};
}

/// Appends, for each header, the position in the file of the first rule that matches, or -1.
template <class AnyClassifier>
void append_first_matches(const AnyClassifier& classifier, const RuleFile& file,
                          const HeaderBatch& batch, std::vector<std::int32_t>& positions) {
  std::vector<std::int32_t> first(batch.words.size() / file.rules.header_words());
  classifier.classify(batch.words, first);
  if (batch.foreign == 0) {
    for (std::int32_t& rule : first) rule = file.position(rule);
    positions.insert(positions.end(), first.begin(), first.end());
    return;
  }
  auto next = first.begin();
  for (const bool is_own : batch.is_own)
    positions.push_back(is_own ? file.position(*next++) : no_rule);
}

}  // namespace innet::detail
