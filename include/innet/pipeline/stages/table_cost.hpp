#pragma once

#include <algorithm>
#include <bit>

#include <innet/pipeline/pipeline.hpp>
#include <innet/pipeline/stages/header_vector.hpp>

/// What a table takes of the memories of a stage like Tofino's. docs/reference/fit.md gives the
/// rules.
namespace innet::detail {

class TableCost {
 public:
  static constexpr std::size_t tcam_rows = 512;

  TableCost(const Pipeline& pipeline, const Table& table) : rows_(reserved_entries(table)) {
    for (const auto& [field, kind] : table.keys) {
      const auto width = pipeline.fields[field].width;
      key_bits_ += width;
      ternary_ = ternary_ || kind != MatchKind::exact;
      if (kind == MatchKind::range)
        rows_each_ *= std::min<std::size_t>(8, 2 * blocks_for(width, 4) - 1);
      rows_each_ = std::min<std::size_t>(rows_each_, std::size_t{1} << 30U);
    }
    for (const FieldId field : table.outputs)
      action_bits_ += container_bits(pipeline.fields[field].width);
    rows_ = table.keys.empty() ? 0 : std::max<std::size_t>(rows_, 1) * rows_each_;
  }

  bool ternary() const { return ternary_; }
  /// An entry with a range takes several.
  std::size_t rows() const { return rows_; }
  std::size_t entries_in(std::size_t rows) const { return rows / rows_each_; }
  /// The blocks of TCAM for each group of five key bytes.
  std::size_t tcam_depth(std::size_t rows) const {
    return ternary_ ? blocks_for(rows, tcam_rows) : 0;
  }

  std::size_t sram_blocks(std::size_t rows) const {
    const std::size_t immediate = action_bits_ <= 32 ? action_bits_ : 0;
    const auto data = [&](std::size_t items) {
      return immediate == action_bits_
                 ? 0
                 : array_blocks(std::max<std::size_t>(items, 1), action_bits_);
    };
    if (rows == 0) return data(1);
    if (ternary_) return data(rows) + array_blocks(rows, std::max<std::size_t>(immediate, 4));
    if (key_bits_ <= 10) return data(1024) + 1;  // The key is the address.
    const auto entry_bits = key_bits_ + immediate + 4;
    const auto in_a_row = std::clamp<std::size_t>(128 / entry_bits, 1, 5);
    constexpr std::size_t hash_ways = 4;
    const auto depth = std::max(hash_ways, blocks_for(rows, 1024 * in_a_row));
    return data(std::max(rows, 1024 * depth)) + blocks_for(entry_bits, 128) * depth;
  }

 private:
  /// An array's items are a power of two wide.
  static std::size_t array_blocks(std::size_t items, std::size_t bits) {
    bits = std::bit_ceil(bits);
    if (bits > 128) return bits / 128 * blocks_for(items, 1024);
    return blocks_for(items * bits, std::size_t{128} * 1024);
  }

  std::size_t rows_;
  std::size_t rows_each_ = 1;
  std::size_t key_bits_ = 0;
  std::size_t action_bits_ = 0;
  bool ternary_ = false;
};

}  // namespace innet::detail
