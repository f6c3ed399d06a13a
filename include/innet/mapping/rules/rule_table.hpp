#pragma once

#include <string>
#include <utility>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/mapping/rules/range_codes.hpp>
#include <innet/pipeline/ssa.hpp>

namespace innet::detail::classify {

inline bool is_prefix(Span span) {
  const std::uint64_t size = span.high - span.low + std::uint64_t{1};
  return std::has_single_bit(size) && span.low % size == 0;
}

/// Makes the keys and the entries of a table from boxes, and the tables of any codes.
class RuleTable {
 public:
  /// `words` has the value that holds each word of the boxes, and the kind of key that it is to be
  /// if it has a range which is no prefix. A box's `rule` is the action of its entries.
  RuleTable(Graph& graph, std::string name, const Boxes& boxes, const std::vector<Key>& words)
      : graph_(graph), boxes_(boxes), table_{std::move(name), words} {
    std::vector<double> entries(boxes.size(), 1);
    std::vector<std::uint32_t> spelled_out;
    for (std::uint32_t word = 0; word < words.size(); ++word) {
      bool all_prefixes = true;
      for (std::size_t b = 0; b < boxes.size(); ++b) all_prefixes &= is_prefix(boxes[b][word]);
      if (all_prefixes) table_.keys[word].kind = MatchKind::ternary;
      if (all_prefixes || words[word].kind == MatchKind::range) continue;
      spelled_out.push_back(word);
      for (std::size_t b = 0; b < boxes.size(); ++b)
        entries[b] *= static_cast<double>(count_prefixes(boxes[b][word], boxes.widths[word]));
    }
    for (const auto word : spelled_out) {
      Watch::poll();
      if (auto code = choose_code(boxes, word, entries); code.width() > 0)
        add_code(word, std::move(code));
    }
    double total = 0;
    for (const double own : entries) total += own;
    limits::entries.check(static_cast<std::size_t>(std::min(total, 1e18)));
    table_.entries.reserve(static_cast<std::size_t>(total));
  }

  /// The table, with no actions and no outputs yet.
  Table run() && {
    for (std::size_t b = 0; b < boxes_.size(); ++b) {
      Entry entry{{}, static_cast<std::uint32_t>(boxes_.rule[b])};
      add_entries(entry, choices_for(boxes_[b]));
    }
    return std::move(table_);
  }

 private:
  /// For some keys in ascending order, the matches of which one must hold.
  using Choices = std::vector<std::vector<Match>>;

  void add_code(std::uint32_t word, RangeCode code) {
    const unsigned width = boxes_.widths[word];
    const Cover cover = code.cover(width);
    Table table{concat(table_.name, "_ranges_", word), {table_.keys[word]}};
    std::map<std::uint32_t, std::uint32_t> actions;
    const auto action_for = [&](std::uint32_t value) {
      const auto [place, is_new] = actions.try_emplace(value, to_index(actions.size()));
      if (is_new) table.actions.push_back({value});
      return place->second;
    };
    table.default_action = action_for(cover.otherwise);
    for (const auto& [low, high, value] : cover.ranges)
      table.entries.push_back({{{0, low_bits(width) ^ (high - low), low, low}}, action_for(value)});
    table.outputs = {graph_.add_value(concat(table_.name, "_code_", word), code.width())};
    table_.keys.push_back({table.outputs[0], MatchKind::ternary});
    graph_.ingress.emplace_back(std::move(table));
    codes_.emplace_back(word, std::move(code));
  }

  Choices choices_for(std::span<const Span> box) const {
    Choices by_key(table_.keys.size());
    std::vector<bool> is_coded(box.size());
    for (std::size_t c = 0; c < codes_.size(); ++c) {
      const auto& [word, code] = codes_[c];
      const auto match = code.match(to_index(box.size() + c), box[word]);
      if (match) by_key[match->key] = {*match};
      is_coded[word] = match.has_value();
    }
    for (std::uint32_t word = 0; word < box.size(); ++word) {
      if (!is_coded[word]) by_key[word] = alternatives(word, box[word]);
    }
    std::erase_if(by_key, [](const auto& matches) { return matches.empty(); });
    return by_key;
  }

  /// None if every value is in `span`.
  std::vector<Match> alternatives(std::uint32_t word, Span span) const {
    const unsigned width = boxes_.widths[word];
    const auto all = low_bits(width);
    if (span.low == 0 && span.high == all) return {};
    if (table_.keys[word].kind == MatchKind::range) return {{word, all, span.low, span.high}};
    std::vector<Match> matches;
    for_each_prefix({span.low, span.high}, width, [&](Uint128 value, unsigned length) {
      const auto bits = static_cast<std::uint64_t>(value);
      matches.push_back({word, all ^ low_bits(width - length), bits, bits});
    });
    return matches;
  }

  /// Adds an entry for each way to go on from `entry` with one of each of the choices.
  void add_entries(Entry& entry, std::span<const std::vector<Match>> choices) {
    if (choices.empty()) return table_.entries.push_back(entry);
    for (const Match& match : choices.front()) {
      entry.matches.push_back(match);
      add_entries(entry, choices.subspan(1));
      entry.matches.pop_back();
    }
  }

  Graph& graph_;
  const Boxes& boxes_;
  Table table_;
  std::vector<std::pair<std::uint32_t, RangeCode>> codes_;  ///< Their keys follow the words'.
};

inline void check_rule_match(MatchKind match) {
  if (match != MatchKind::range && match != MatchKind::ternary)
    fail("rules map to range or ternary entries");
}

}  // namespace innet::detail::classify
