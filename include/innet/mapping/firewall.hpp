#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <innet/mapping/rules/firewall_words.hpp>
#include <innet/mapping/rules/rule_table.hpp>
#include <innet/pipeline/graph.hpp>

namespace innet {

struct FirewallMappingOptions {
  /// As for `map_rules`, but an address or an interface is never a range key.
  MatchKind match = MatchKind::range;
  /// Adds a class, "unlisted", for the entries that have `no_rule`.
  bool is_list = false;
};

namespace detail::firewall {

/// The entries of one IP version, as boxes on the words that they test.
class VersionTable {
 public:
  VersionTable(const Firewall& firewall, unsigned version, const FirewallMappingOptions& options)
      : version_(version), options_(options) {
    std::vector<const FirewallEntry*> entries;
    for (const FirewallEntry& entry : firewall.entries) {
      if (entry.box.version() != version) continue;
      if (entry.box.tested().empty()) {
        otherwise_ = label_of(entry);
        break;
      }
      entries.push_back(&entry);
    }
    auto columns = columns_for(version);
    std::erase_if(columns, [&](const Column& column) {
      return std::all_of(entries.begin(), entries.end(), [&](const FirewallEntry* entry) {
        return column.values(entry->box) == ValueRange{0, wide_low_bits(column.width)};
      });
    });
    if (!columns.empty()) add_boxes(columns, entries);
  }

  /// Adds the features that it needs, and that `schema` lacks.
  void add_features(Schema& schema) const {
    for (const Word& word : words_) {
      if (position_in(schema, word.feature) == schema.features.size())
        schema.features.push_back(word.feature);
    }
  }

  /// Returns the label.
  ValueId add_steps(Graph& graph) const {
    const auto name = concat("rules_ipv", version_);
    std::vector<Key> keys;
    keys.reserve(words_.size());
    for (const auto& [feature, kind] : words_)
      keys.push_back({position_in(graph.schema, feature), kind});
    Table table = classify::RuleTable(graph, name, boxes_, keys).run();
    table.actions = {{0}, {1}};
    if (options_.is_list) table.actions.push_back({2});
    table.default_action = static_cast<std::uint32_t>(otherwise_);
    return graph.look_up(std::move(table))[0];
  }

 private:
  struct Word {
    Feature feature;
    MatchKind kind;
  };

  static FieldId position_in(const Schema& schema, const Feature& feature) {
    const auto& all = schema.features;
    const auto is_it = [&](const Feature& other) { return other.name == feature.name; };
    return static_cast<FieldId>(std::find_if(all.begin(), all.end(), is_it) - all.begin());
  }

  std::int32_t label_of(const FirewallEntry& entry) const {
    if (options_.is_list && entry.rule == no_rule) return 2;
    return entry.access == Access::allow ? 0 : 1;
  }

  void add_boxes(const std::vector<Column>& columns,
                 const std::vector<const FirewallEntry*>& entries) {
    std::vector<RuleField> fields;
    fields.reserve(columns.size());
    for (const Column& column : columns) fields.push_back({column.name, column.width});
    RuleSet rules(fields);
    for (const FirewallEntry* entry : entries) {
      RuleSet::Rule rule;
      for (const Column& column : columns) {
        const auto [low, high] = column.values(entry->box);
        rule.push_back(Condition::range(low, high));
      }
      rules.add(rule);
    }
    const auto all = classify::boxes_of(rules);

    std::vector<std::size_t> tested;  // Prefixes often leave an IPv6 address's last words alone.
    for (std::size_t c = 0, w = 0; c < columns.size(); ++c) {
      for (unsigned word = 0; word < words_in(fields[c]); ++word, ++w) {
        const unsigned width = all.widths[w];
        bool is_tested = false;
        for (std::size_t b = 0; b < all.size(); ++b)
          is_tested = is_tested || all[b][w].high - all[b][w].low != low_bits(width);
        if (!is_tested) continue;
        tested.push_back(w);
        boxes_.widths.push_back(width);
        words_.push_back(
            {columns[c].feature(word, width), width <= 16 ? options_.match : MatchKind::ternary});
      }
    }
    for (std::size_t b = 0; b < all.size(); ++b) {
      for (const auto w : tested) boxes_.spans.push_back(all[b][w]);
      boxes_.rule.push_back(label_of(*entries[static_cast<std::size_t>(all.rule[b])]));
    }
  }

  unsigned version_;
  FirewallMappingOptions options_;
  std::vector<Word> words_;
  classify::Boxes boxes_{};
  std::int32_t otherwise_ = 1;
};

}  // namespace detail::firewall

/// A table for each IP version, keyed on what its entries test, with the classes "allow" and
/// "deny". The first feature is `ip.version`, and those named `firewall.*` are what
/// `firewall_header` reads. Call `minimise` first, for fewer entries.
inline Pipeline map_firewall(const Firewall& firewall, const FirewallMappingOptions& options = {}) {
  detail::classify::check_rule_match(options.match);
  const detail::firewall::VersionTable ipv4(firewall, 4, options);
  const detail::firewall::VersionTable ipv6(firewall, 6, options);
  Schema schema{{{"ip.version", FeatureType("u4"), "ip.version"}}};
  ipv4.add_features(schema);
  ipv6.add_features(schema);

  Graph graph(schema);
  const auto if_ipv4 = Operand::field(ipv4.add_steps(graph));
  const auto if_ipv6 = Operand::field(ipv6.add_steps(graph));
  const auto is_ipv6 =
      graph.compute("is_ipv6", 1, Alu::Op::shift_right, Operand::field(0), Operand::constant(1));
  graph.classes = {"allow", "deny"};
  if (options.is_list) graph.classes.emplace_back("unlisted");
  graph.outputs = {{graph.compute("access", options.is_list ? 2 : 1, Alu::Op::select,
                                  Operand::field(is_ipv6), if_ipv6, if_ipv4)}};
  return lower(std::move(graph));
}

}  // namespace innet
