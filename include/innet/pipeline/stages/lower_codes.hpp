#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include <innet/pipeline/stages/header_vector.hpp>
#include <innet/pipeline/stages/lower_sums.hpp>

/// A code is a value that a table writes only for other tables to match, and not by range.
namespace innet::detail::stages {

inline std::vector<bool> find_codes(const Graph& graph) {
  auto other_reads = count_reads(graph, graph.values.size());
  std::vector<bool> is_code(other_reads.size());
  const auto tables = tables_of(graph);
  for (const Table* table : tables) {
    for (const Key& key : table->keys)
      other_reads[key.field] -= key.kind == MatchKind::range ? 0 : 1;
  }
  for (const Table* table : tables) {
    for (const ValueId id : table->outputs) is_code[id] = other_reads[id] == 0;
  }
  return is_code;
}

/// Joins the tables that make codes of features of one bit. Each table needs a container of its
/// own, so a tree would otherwise spend a byte of its key on each flag.
///
///     before: a = table(syn);  b = table(ack);  c = table(fin)
///     after:  a, b, c = table(syn, ack, fin)
inline void join_small_tables(Graph& graph) {
  constexpr std::size_t most_joined = 8;
  const auto is_code = find_codes(graph);
  const auto is_small = [&](const Operation& step) {
    const auto* table = std::get_if<Table>(&step);
    return table != nullptr && table->capacity == 0 && key_width(graph, *table) == 1 &&
           table->keys[0].field < graph.schema.features.size() &&
           std::all_of(table->outputs.begin(), table->outputs.end(),
                       [&](ValueId id) { return is_code[id]; });
  };
  for (auto* section : {&graph.ingress, &graph.egress}) {
    if (std::count_if(section->begin(), section->end(), is_small) < 3) continue;
    std::map<ValueId, std::vector<Table>> by_feature;
    std::vector<Operation> steps;
    for (Operation& step : std::exchange(*section, {})) {
      if (!is_small(step)) {
        steps.push_back(std::move(step));
        continue;
      }
      auto& table = std::get<Table>(step);
      by_feature[table.keys[0].field].push_back(std::move(table));
    }
    for (auto next = by_feature.begin(); next != by_feature.end();) {
      Table joined{next->second[0].name};
      for (; next != by_feature.end() && joined.keys.size() < most_joined; ++next) {
        joined.keys.push_back({next->first, MatchKind::exact});
        for (const Table& table : next->second)
          joined.outputs.insert(joined.outputs.end(), table.outputs.begin(), table.outputs.end());
      }
      section->emplace_back(tabulate(graph, joined, [&](const auto& bits) {
        std::vector<std::uint64_t> values;
        for (std::size_t k = 0; k < bits.size(); ++k) {
          for (const Table& table : by_feature[joined.keys[k].field]) {
            const auto& own = look_up(table, [&](FieldId) { return bits[k]; });
            values.insert(values.end(), own.begin(), own.end());
          }
        }
        return values;
      }));
    }
    section->insert(section->end(), std::move_iterator(steps.begin()),
                    std::move_iterator(steps.end()));
  }
}

class CodePacker {
 public:
  explicit CodePacker(Graph& graph)
      : graph_(graph), is_code_(find_codes(graph)), pieces_(is_code_.size()) {}

  void replace(Table table) {
    read_pieces(table);
    write_words(table);
    graph_.ingress.emplace_back(std::move(table));
  }

 private:
  static constexpr std::size_t in_a_stage =
      64;  ///< The bytes of action data for 16-bit containers.

  /// Some bits of a code, from its bit `from`, which lie in a word from its bit `to`.
  struct Piece {
    ValueId word;
    unsigned from;
    unsigned to;
    unsigned width;
  };

  /// Words of 16 bits can go to more places on the crossbar, but a stage can write only so many of
  /// them. So they get one stage's worth, or up to two where the 32-bit containers would run out.
  std::size_t bytes_for_16_bit_words() const {
    constexpr std::size_t in_32_bits = 160;  // Bytes, beside those of headers and keys.
    constexpr std::size_t for_wide_sums = 128;
    std::size_t bits = 0;
    bool has_wide_sums = false;
    std::size_t comparisons = 0;
    for (ValueId id = 0; id < is_code_.size(); ++id)
      bits += is_code_[id] ? graph_.values[id].width : 0;
    for (const Operation* step : steps_of(graph_)) {
      const auto* alu = std::get_if<Alu>(step);
      if (alu != nullptr && alu->op == Op::less) ++comparisons;
      has_wide_sums = has_wide_sums || (alu != nullptr && graph_.values[alu->target].width > 16);
    }
    // The narrow scores of very many classes need the 16-bit containers themselves.
    constexpr std::size_t many = 18;
    if (!has_wide_sums && comparisons > many && graph_.outline.parts.empty()) return 0;
    const auto wanted = bits / 8 + (has_wide_sums ? for_wide_sums : 0);
    return std::clamp(wanted - std::min(wanted, in_32_bits), in_a_stage, 2 * in_a_stage);
  }

  void read_pieces(Table& table) {
    const auto is_packed = [&](const Key& key) { return is_code_[key.field]; };
    if (std::none_of(table.keys.begin(), table.keys.end(), is_packed)) return;
    const auto before = std::exchange(table.keys, {});
    std::vector<std::uint32_t> first_keys;
    for (const auto& [field, kind] : before) {
      first_keys.push_back(to_index(table.keys.size()));
      if (!is_code_[field]) table.keys.push_back({field, kind});
      for (const Piece& piece : pieces_[field]) {
        const auto slice = graph_.compute(graph_.values[field].name, piece.width, Op::shift_right,
                                          Operand::field(piece.word), Operand::constant(piece.to));
        table.keys.push_back({slice, kind == MatchKind::exact ? kind : MatchKind::ternary});
      }
    }
    std::vector<Match> matches;
    for (Entry& entry : table.entries) {
      matches.clear();
      for (const Match& match : entry.matches) {
        auto key = first_keys[match.key];
        const auto field = before[match.key].field;
        if (!is_code_[field]) matches.push_back({key, match.mask, match.low, match.high});
        for (const Piece& piece : pieces_[field]) {
          const auto mask = match.mask >> piece.from & low_bits(piece.width);
          const auto value = match.low >> piece.from & mask;
          if (mask != 0) matches.push_back({key, mask, value, value});
          ++key;
        }
      }
      entry.matches = matches;
    }
  }

  /// Where each code begins in a string of bits, in which it touches as few bytes as it can. Equal
  /// codes share their bits, unless the table may get other entries. Returns the string's bytes.
  unsigned lay_out(const Table& table, std::map<std::size_t, unsigned>& starts) const {
    std::map<std::pair<unsigned, std::vector<std::uint64_t>>, unsigned> known;
    unsigned end = 0;
    for (std::size_t i = 0; i < table.outputs.size(); ++i) {
      if (!is_code_[table.outputs[i]]) continue;
      const auto width = graph_.values[table.outputs[i]].width;
      std::vector<std::uint64_t> column{table.capacity == 0 ? 0 : i};
      for (const auto& action : table.actions) column.push_back(action[i]);
      const bool touches_more = blocks_for(end % 8 + width, 8) > blocks_for(width, 8);
      const auto start = touches_more ? to_index(round_up(end, 8)) : end;
      const auto [place, is_new] = known.try_emplace({width, std::move(column)}, start);
      if (is_new) end = start + width;
      starts[i] = place->second;
    }
    return to_index(blocks_for(end, 8));
  }

  /// One table's words have one size, since a mix wastes more of the action bus than it saves.
  std::vector<unsigned> word_widths(unsigned bytes) {
    const bool narrow = bytes <= std::min(room_in_16_, in_a_stage);
    if (narrow) room_in_16_ -= bytes;
    const unsigned width = bytes == 1 ? 8 : narrow || bytes == 2 ? 16 : 32;
    return std::vector(blocks_for(bytes, width / 8), width);
  }

  void write_words(Table& table) {
    std::map<std::size_t, unsigned> starts;  // By position among the outputs.
    const auto widths = word_widths(lay_out(table, starts));
    if (starts.empty()) return;
    const auto codes = table.outputs;
    std::erase_if(table.outputs, [&](ValueId id) { return is_code_[id]; });
    const auto first_word = table.outputs.size();
    unsigned begin = 0;
    for (const auto width : widths) {
      const auto word = graph_.add_value(concat(table.name, "_codes_", begin / 8), width);
      table.outputs.push_back(word);
      for (const auto& [i, start] : starts) {
        const auto first = std::max(begin, start);
        const auto end = std::min(begin + width, start + graph_.values[codes[i]].width);
        if (first < end)
          pieces_[codes[i]].push_back({word, first - start, first - begin, end - first});
      }
      begin += width;
    }
    for (auto& action : table.actions) {
      std::vector<std::uint64_t> values(table.outputs.size());
      for (std::size_t i = 0, kept = 0; i < codes.size(); ++i) {
        if (!is_code_[codes[i]]) values[kept++] = action[i];
        for (const auto& [word, from, to, width] : pieces_[codes[i]]) {
          values[first_word + word - table.outputs[first_word]] |=
              (action[i] >> from & low_bits(width)) << to;
        }
      }
      action = std::move(values);
    }
  }

  Graph& graph_;
  std::vector<bool> is_code_;
  std::vector<std::vector<Piece>> pieces_;  ///< For each code.
  std::size_t room_in_16_ = bytes_for_16_bit_words();
};

/// Packs each table's codes into words that fill a container each. Tables that write to one
/// container cannot share a stage, and a container for each code would run out.
///
///     before: a:3, b:4, c:6 = table(x);  y = table(b)
///     after:  w:16 = table(x);  y = table(w[6:3])
inline void pack_codes(Graph& graph) {
  CodePacker packer(graph);
  passes::replace_each<Table>(graph, [&](Table& table) { packer.replace(std::move(table)); });
}

}  // namespace innet::detail::stages
