#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <innet/classify/image/boxes.hpp>
#include <innet/classify/rules.hpp>
#include <innet/pipeline/graph.hpp>

namespace innet {

/// How a rule set becomes a table.
struct RuleMappingOptions {
  /// For a field that has a range which is no prefix: `range`, or `ternary` to spell such ranges
  /// out as prefixes. The other fields are ternary.
  MatchKind match = MatchKind::range;
  /// A label for each rule, in place of its position. These two are a `RuleFile`'s.
  std::vector<std::int32_t> positions{};
  std::size_t disabled = 0;  ///< How many more labels there are, that no rule has.
};

namespace detail::classify {

/// A feature for each word. Those of a wide field end in .0, .1, and so on.
inline Schema schema_of(const std::vector<RuleField>& fields) {
  Schema schema;
  schema.labels_every_frame = true;
  const auto widths = word_widths(fields);
  for (const RuleField& field : fields) {
    for (unsigned word = 0; word < words_in(field); ++word) {
      const auto name = words_in(field) == 1 ? field.name : concat(field.name, '.', word);
      schema.features.push_back({name, FeatureType(concat('u', widths[schema.features.size()])),
                                 find_packet_field(name) == nullptr ? "" : name});
    }
  }
  return schema;
}

inline bool is_prefix(Span span) {
  const std::uint64_t size = span.high - span.low + std::uint64_t{1};
  return std::has_single_bit(size) && span.low % size == 0;
}

/// The matches of which one must hold for a key to be in `span`. None if every key is.
inline std::vector<Match> alternatives(const Key& key, unsigned width, Span span) {
  const auto all = low_bits(width);
  if (span.low == 0 && span.high == all) return {};
  if (key.kind == MatchKind::range) return {{key.field, all, span.low, span.high}};
  std::vector<Match> matches;
  for_each_prefix({span.low, span.high}, width, [&](Uint128 value, unsigned length) {
    const auto bits = static_cast<std::uint64_t>(value);
    matches.push_back({key.field, all ^ low_bits(width - length), bits, bits});
  });
  return matches;
}

/// Adds an entry for each way to go on from `entry` with one of each of the choices.
inline void add_entries(Table& table, Entry& entry, std::span<const std::vector<Match>> choices) {
  if (choices.empty()) return table.entries.push_back(entry);
  for (const Match& match : choices.front()) {
    entry.matches.push_back(match);
    add_entries(table, entry, choices.subspan(1));
    entry.matches.pop_back();
  }
}

}  // namespace detail::classify

/// One table, with the entries of each rule in the rules' order. The label is the position of the
/// first rule that matches. The last class, named -1, is for a header that none does.
///
/// Rules on the addresses of one IP version get a last feature, `ip.version`, and match no other.
inline Pipeline map_rules(const RuleSet& rules, const RuleMappingOptions& options = {}) {
  using namespace detail::classify;
  if (options.match != MatchKind::range && options.match != MatchKind::ternary) {
    detail::fail("rules map to range or ternary entries");
  }
  const auto& positions = options.positions;
  const auto labels = rules.size() + options.disabled;
  detail::limits::rules.check(labels);
  const auto is_label = [&](auto label) { return label >= 0 && std::cmp_less(label, labels); };
  if (!positions.empty() && (positions.size() != rules.size() ||
                             !std::all_of(positions.begin(), positions.end(), is_label))) {
    detail::fail("each of the ", rules.size(), " rules needs a position below ", labels);
  }
  const Boxes boxes = boxes_of(rules);
  const auto words = detail::to_index(boxes.widths.size());
  const auto version = rules.ip_version();
  Schema schema = schema_of(rules.fields());
  if (version != 0) schema.features.push_back({"ip.version", FeatureType("u4"), "ip.version"});
  detail::validate(schema);
  Graph graph(schema);

  Table table{"rules"};
  for (FieldId word = 0; word < words; ++word) {
    bool all_prefixes = true;
    for (std::size_t b = 0; b < boxes.size(); ++b) all_prefixes &= is_prefix(boxes[b][word]);
    table.keys.push_back({word, all_prefixes ? MatchKind::ternary : options.match});
  }
  if (version != 0) table.keys.push_back({words, MatchKind::ternary});

  const auto choices_for = [&](std::size_t box) {
    std::vector<std::vector<Match>> choices;
    for (FieldId word = 0; word < words; ++word) {
      auto matches = alternatives(table.keys[word], boxes.widths[word], boxes[box][word]);
      if (!matches.empty()) choices.push_back(std::move(matches));
    }
    if (version != 0) choices.push_back({{words, 15, version, version}});
    return choices;
  };
  std::size_t entries = 0;
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    std::size_t ways = 1;
    for (const auto& matches : choices_for(box)) {
      detail::limits::entries.check(ways *= matches.size());
    }
    detail::limits::entries.check(entries += ways);
  }
  table.entries.reserve(entries);
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    const auto rule = boxes.rule[box];
    const auto label = positions.empty() ? rule : positions[static_cast<std::size_t>(rule)];
    Entry entry{{}, static_cast<std::uint32_t>(label)};
    add_entries(table, entry, choices_for(box));
  }

  for (std::size_t label = 0; label <= labels; ++label) {
    table.actions.push_back({label});
    graph.classes.push_back(label < labels ? detail::concat(label) : "-1");
  }
  table.default_action = detail::to_index(labels);
  table.outputs = {graph.add_value("rule", detail::width_for(labels))};
  graph.outputs = {{table.outputs[0]}};
  graph.ingress.emplace_back(std::move(table));
  return lower(std::move(graph));
}

}  // namespace innet
