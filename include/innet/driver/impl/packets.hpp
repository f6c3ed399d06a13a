#pragma once

#include <innet/classify/abv.hpp>
#include <innet/classify/classifier.hpp>
#include <innet/core/output.hpp>
#include <innet/driver/packets.hpp>
#include <innet/driver/packets/firewall_rulings.hpp>
#include <innet/driver/packets/headers.hpp>
#include <innet/io/captures/field_reader.hpp>

namespace innet {
namespace detail {

/// Turns headers into the lines of `write_matches`.
class MatchWriter {
 public:
  MatchWriter(const RuleFile& file, const MatchOptions& options,
              std::optional<firewall::PositionActions> actions)
      : file_(file), all_(options.all), actions_(std::move(actions)) {
    if (options.abv && all_) fail("the ABV classifier gives only the first match");
    if (options.abv) abv_.emplace(file.rules, abv::Options{*options.abv});
    if (!options.abv) own_.emplace(file.rules, ClassifierOptions{options.kernel});
    if (actions_) {
      for (const auto access : {Access::allow, Access::deny})
        lines_.add(concat(name_of(access), '\n'));
      return;
    }
    auto last = no_rule;
    for (std::size_t r = 0; r < file.rules.size(); ++r)
      last = std::max(last, file.position(static_cast<std::int32_t>(r)));
    for (auto position = no_rule; position <= last; ++position) lines_.add(concat(position, '\n'));
  }

  HeaderUse writing_to(std::ostream& out, unsigned threads) const {
    HeaderUse how{[&out](const HeaderBatch& batch) { out << batch.lines.text(); },
                  [this](HeaderBatch& batch) { make_lines(batch); }, threads};
    // Every rule may be in every line.
    if (all_) how.rows = std::min(how.rows, 1 + 1'000'000 / (1 + file_.rules.size()));
    return how;
  }

 private:
  void make_lines(HeaderBatch& batch) const {
    if (all_) return make_lines_of_all(batch);
    std::vector<std::int32_t> positions;
    if (abv_) append_first_matches(*abv_, file_, batch, positions);
    if (own_) append_first_matches(*own_, file_, batch, positions);
    batch.lines.assign(positions.size() * lines_.room(), [&](char* out) {
      for (std::size_t h = 0; h < positions.size(); ++h) {
        const auto line = actions_ ? static_cast<int>(actions_->of(positions[h], batch.is_own[h]))
                                   : positions[h] - no_rule;
        out = lines_.copy(static_cast<std::size_t>(line), out);
      }
      return out;
    });
  }

  void make_lines_of_all(HeaderBatch& batch) const {
    const auto words = file_.rules.header_words();
    std::string text;
    std::size_t i = 0;
    for (const bool is_own : batch.is_own)
      text += is_own ? all_matches(std::span(batch.words).subspan(i++ * words, words)) : "-1\n";
    batch.lines.assign(text.size(), [&](char* out) { return out + text.copy(out, text.size()); });
  }

  std::string all_matches(std::span<const std::uint32_t> header) const {
    auto matches = own_.value().all_matches(header);
    for (auto& match : matches) match = file_.position(match);
    return matches.empty() ? "-1\n" : join(matches, " ") + '\n';
  }

  const RuleFile& file_;
  bool all_;
  std::optional<firewall::PositionActions> actions_;
  std::optional<abv::Classifier> abv_;
  std::optional<Classifier> own_;
  TextList lines_;  ///< For each Access, or else for each position from `no_rule` on.
};

inline Notes write_rulings(std::ostream& out, const Source& source, const Input& input,
                           const MatchOptions& options) {
  using namespace firewall;
  if (options.all || options.abv) {
    fail(source.name, ": ", options.all ? "--all" : "--abv",
         " is for rules of one IP version in ClassBench's format");
  }
  FirewallMatcherOptions matching{.kernel = options.kernel};
  if (!input.is_capture()) matching.unknown = unknown_in_trace;
  const Rulings rules(source, matching);
  std::string text;
  const auto write = [&](Ruling own) {
    options.actions ? append(text, name_of(own.access), '\n') : append(text, own.rule, '\n');
    if (text.size() > 16'384) out << std::exchange(text, {});
  };
  Notes notes = rules.notes();
  for (auto& note : rules.of_input(input, options.actions ? Wanted::access : Wanted::rule, write))
    notes.push_back(std::move(note));
  out << text;
  finish_output(out);
  return notes;
}

/// Calls `use(values)` with the fields of each packet, and returns the notes on the capture.
template <class Use>
Notes for_each_packet_row(const Input& input, FieldReader& fields, std::size_t width,
                          const Use& use) {
  Notes notes;
  at_place(input.name(), [&] {
    CaptureReader reader(input.stream());
    std::vector<std::uint32_t> values(width);
    while (const auto packet = reader.next()) {
      fields.track(*packet);
      for (std::size_t f = 0; f < width; ++f) values[f] = fields.read(*packet, f);
      use(values);
    }
    add_notes(notes, input.name(), reader.notes());
    add_notes(notes, input.name(), fields.notes());
  });
  return notes;
}

inline FieldReader named_fields(const std::vector<std::string_view>& names,
                                const StateOptions& state) {
  validate(state);
  return at_place("--fields", [&] {
    if (names.empty()) fail("no field is named; leave it out to get those of the headers");
    return FieldReader(names, state);
  });
}

}  // namespace detail

INNET_API Notes write_matches(std::ostream& out, Source source, const Input& input,
                              const MatchOptions& options) {
  if (options.all && options.actions) detail::fail("only the first match has an action");
  if (source.firewall) return detail::write_rulings(out, source, input, options);
  Notes notes;
  std::optional<detail::firewall::PositionActions> actions;
  if (options.actions) actions.emplace(source, notes);
  const auto match_flags = [&] { source.rules = detail::rules_with_flags(source); };
  if (input.is_capture()) match_flags();
  const RuleFile& file = detail::rules_of(source);
  detail::InputHeaders headers(input, file, options.all);
  const auto first = headers.next();
  // Either all of a trace's lines have the flags, or none.
  if (!input.is_capture() && first && first->tcp_flags) match_flags();
  const auto writer =
      detail::at_place(source.name, [&] { return detail::MatchWriter(file, options, actions); });
  const auto foreign = detail::for_each_header_batch(file.rules, first, headers,
                                                     writer.writing_to(out, options.threads));
  detail::finish_output(out);

  detail::add_notes(notes, source.name, file.notes);
  detail::add_notes(notes, input.name(), headers.notes());
  detail::add_notes(notes, input.name(), foreign);
  return notes;
}

INNET_API Notes write_features(std::ostream& out, const Input& input,
                               const std::optional<std::string>& list, const StateOptions& state) {
  const auto names = list ? detail::split(*list, ',') : HeaderField::names();
  auto fields = detail::named_fields(names, state);
  out << detail::join(names, ",") << '\n';
  constexpr std::size_t most_digits = 10;
  constexpr std::ptrdiff_t block_bytes = 65'536;
  std::vector<char> block(block_bytes + names.size() * (most_digits + 1));
  char* end = block.data();
  const auto write_block = [&] {
    out.write(block.data(), std::exchange(end, block.data()) - block.data());
  };
  auto notes = detail::for_each_packet_row(input, fields, names.size(), [&](const auto& values) {
    for (const std::uint32_t value : values) {
      end = std::to_chars(end, end + most_digits, value).ptr;
      *end++ = ',';
    }
    end[-1] = '\n';
    if (end - block.data() >= block_bytes) write_block();
  });
  write_block();
  detail::finish_output(out);
  return notes;
}

INNET_API PacketFeatures read_features(const Input& input, const std::optional<std::string>& list,
                                       const StateOptions& state) {
  const auto names = list ? detail::split(*list, ',') : HeaderField::names();
  auto fields = detail::named_fields(names, state);
  PacketFeatures all{{names.begin(), names.end()}};
  all.columns.resize(names.size());
  all.notes = detail::for_each_packet_row(input, fields, names.size(), [&](const auto& values) {
    for (std::size_t f = 0; f < values.size(); ++f) all.columns[f].push_back(values[f]);
  });
  return all;
}

}  // namespace innet
