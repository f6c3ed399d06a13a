#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/mapping/rules/rule_table.hpp>
#include <innet/pipeline/graph.hpp>

namespace innet {

/// How a rule set becomes a table.
struct RuleMappingOptions {
  /// For a field that has a range which is no prefix: `range`, or `ternary` to give such ranges
  /// codes, or spell them out as prefixes. The other fields are ternary.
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

}  // namespace detail::classify

/// One table, with the entries of each rule in the rules' order, after a small one for each field
/// whose ranges get codes. The label is the position of the first rule that matches. The last
/// class, named -1, is for a header that none does.
///
/// Rules on the addresses of one IP version get a last feature, `ip.version`, and match no other.
inline Pipeline map_rules(const RuleSet& rules, const RuleMappingOptions& options = {}) {
  using namespace detail::classify;
  check_rule_match(options.match);
  const auto& positions = options.positions;
  const auto labels = rules.size() + options.disabled;
  detail::limits::rules.check(labels);
  const auto is_label = [&](auto label) { return label >= 0 && std::cmp_less(label, labels); };
  if (!positions.empty() && (positions.size() != rules.size() ||
                             !std::all_of(positions.begin(), positions.end(), is_label))) {
    detail::fail("each of the ", rules.size(), " rules needs a position below ", labels);
  }
  const auto version = rules.ip_version();
  Schema schema = schema_of(rules.fields());
  if (version != 0) schema.features.push_back({"ip.version", FeatureType("u4"), "ip.version"});
  detail::validate(schema);
  Graph graph(schema);

  const Boxes all = boxes_of(rules);
  Boxes boxes{all.widths};
  if (version != 0) boxes.widths.push_back(4);
  for (std::size_t box = 0; box < all.size(); ++box) {
    const auto rule = all.rule[box];
    boxes.add(all[box], positions.empty() ? rule : positions[static_cast<std::size_t>(rule)]);
    if (version != 0) boxes.spans.push_back({version, version});
  }
  std::vector<Key> words(boxes.widths.size());
  for (FieldId word = 0; word < words.size(); ++word) words[word] = {word, options.match};
  Table table = RuleTable(graph, "rules", boxes, words).run();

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
