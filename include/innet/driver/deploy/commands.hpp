#pragma once

#include <string>
#include <string_view>

#include <innet/driver/deploy/entry_set.hpp>
#include <innet/io/text/p4info_document.hpp>

namespace innet::detail::rollout {

/// Reads the commands.txt that `compile` wrote. So a program with no headroom gets the very entries
/// that were verified with it, and nobody has to give the model and its flags again.
class CommandReader {
 public:
  /// The P4Info has the widths and the kinds. `name` may be empty, if it is not known.
  CommandReader(const p4info::Json& p4info, std::string own_name)
      : name(std::move(own_name)), tables_(p4info, "tables"), actions_(p4info, "actions") {}

  void read(std::string_view text) {
    for (std::size_t number = 1; !text.empty(); ++number) {
      const auto end = text.find('\n');
      at_place(concat("line ", number), [&] {
        if (end == std::string_view::npos) fail("it has no end, and may have lost digits");
        read_line(split(text.substr(0, end), ' '));
      });
      text.remove_prefix(end + 1);
    }
  }

  /// What the tables' names begin with. Any beginning that they share will do to find them again.
  std::string name;
  Layouts layouts;
  Entries entries;

 private:
  static std::uint64_t number_of(std::string_view word) {
    const auto number = parse_number<std::uint64_t>(word);
    if (!number) fail(quote(word), " is not a decimal number");
    return number.value();
  }

  static Match match_of(std::uint32_t k, const control::TableLayout::Key& key,
                        std::string_view word) {
    const auto all = low_bits(key.width);
    if (key.kind == MatchKind::exact) return {k, all, number_of(word), number_of(word)};
    const std::string_view mark = key.kind == MatchKind::range ? "->" : "&&&";
    const auto at = word.find(mark);
    if (at == std::string_view::npos) fail("key ", k, " lacks its ", mark);
    const auto first = number_of(word.substr(0, at));
    const auto second = number_of(word.substr(at + mark.size()));
    if (key.kind == MatchKind::range ? first > second : (first & ~second) != 0)
      fail("key ", k, " can match nothing");
    return key.kind == MatchKind::range ? Match{k, all, first, second}
                                        : Match{k, second, first, first};
  }

  static unsigned width_of(const p4info::Json& message) {
    const auto width = p4info::number(message, "bitwidth");
    if (width == 0 || width > 64) fail("the P4Info has a width of ", width, " bits");
    return width;
  }

  const updates::Layout& layout_of(const std::string& table) {
    if (const auto known = by_name_.find(table); known != by_name_.end()) return known->second;
    if (name.empty()) name = table.substr(0, table.find('_'));
    if (quote(table) != concat('"', table, '"') || !table.starts_with(name + "_"))
      fail(quote(table), " is not one of innet's tables");
    const auto& own = tables_.at(table);
    control::TableLayout layout{table.substr(name.size() + 1), {}, {}, p4info::number(own, "size")};
    for (const auto* key : p4info::all(own, "match_fields")) {
      const auto kind = p4info::text(*key, "match_type");
      layout.keys.push_back({"", width_of(*key),
                             kind == "EXACT"   ? MatchKind::exact
                             : kind == "RANGE" ? MatchKind::range
                                               : MatchKind::ternary});
    }
    for (const auto* parameter : p4info::all(actions_.at("set_" + table), "params"))
      layout.parameter_widths.push_back(width_of(*parameter));
    layouts.push_back(std::make_shared<const control::TableLayout>(std::move(layout)));
    return by_name_[table] = layouts.back();
  }

  void read_line(const std::vector<std::string_view>& words) {
    // A policy's entries name their clone sessions, and so their ports.
    if (words.empty() || words[0] == "mirroring_add") return;
    if (words.size() < 4 || words[0] != "table_add" || words[2] != concat("set_", words[1]))
      fail("it is not a table_add that innet wrote");
    TableEntry entry{layout_of(std::string(words[1]))};
    const control::TableLayout& layout = *entry.table;
    const auto keys = layout.keys.size();
    const auto parameters = layout.parameter_widths.size();
    constexpr std::string_view misshapen =
        "it does not suit the P4Info; is that of another program?";
    if (words.size() != 4 + keys + parameters + (layout.has_priorities() ? 1 : 0) ||
        words[3 + keys] != "=>")
      fail(misshapen);
    entry.matches.resize(keys);
    for (std::uint32_t k = 0; k < keys; ++k)
      entry.matches[k] = match_of(k, layout.keys[k], words[3 + k]);
    updates::drop_wildcards(layout, entry.matches);
    entry.parameters.resize(parameters);
    for (std::size_t p = 0; p < parameters; ++p)
      entry.parameters[p] = number_of(words[4 + keys + p]);
    if (layout.has_priorities()) {  // In the CLI, the lowest number wins.
      const auto rank = number_of(words.back());
      if (rank < 1 || rank > control::highest_priority) fail("the priority cannot be ", rank);
      entry.priority = to_index(control::highest_priority + 1 - rank);
    }
    if (!updates::suits(layout, entry) || ++counts_[&layout] > layout.capacity) fail(misshapen);
    if (!entries.insert(std::move(entry)).second) fail("it repeats an earlier entry");
  }

  p4info::Index tables_;
  p4info::Index actions_;
  std::map<std::string, updates::Layout> by_name_;
  std::map<const control::TableLayout*, std::size_t> counts_;
};

}  // namespace innet::detail::rollout
