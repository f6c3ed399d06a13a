#pragma once

#include <algorithm>
#include <bit>
#include <map>

#include <innet/pipeline/pipeline.hpp>

/// What a table takes in a stage like Tofino's. docs/reference/fit.md gives the rules and their
/// sources.
namespace innet::detail {

constexpr std::size_t blocks_for(std::size_t size, std::size_t block) {
  return (size + block - 1) / block;
}

/// The bytes of the containers in which an ALU can work on `width` bits.
constexpr std::size_t container_bytes(unsigned width) {
  return std::bit_ceil(blocks_for(width, 8));
}

class TableCost {
 public:
  TableCost(const Pipeline& pipeline, const Table& table) : rows_(reserved_entries(table)) {
    for (const auto& [field, kind] : table.keys) {
      const auto width = pipeline.fields[field].width;
      const auto bytes = blocks_for(width, kind == MatchKind::range ? 4 : 8);
      key_bytes_ += key_fields_[field] = bytes;
      key_bits_ += width;
      ternary_ = ternary_ || kind != MatchKind::exact;
      if (kind == MatchKind::range) rows_each_ *= std::min<std::size_t>(8, 2 * bytes - 1);
      rows_each_ = std::min<std::size_t>(rows_each_, std::size_t{1} << 30U);
    }
    for (const FieldId field : table.outputs) action_bits_ += pipeline.fields[field].width;
    rows_ = table.keys.empty() ? 0 : std::max<std::size_t>(rows_, 1) * rows_each_;
  }

  bool ternary() const { return ternary_; }
  /// An entry with a range takes several.
  std::size_t rows() const { return rows_; }
  std::size_t entries_in(std::size_t rows) const { return rows / rows_each_; }
  /// The bytes of key input for each field.
  const std::map<FieldId, std::size_t>& key_fields() const { return key_fields_; }

  std::size_t tcam_blocks(std::size_t rows) const {
    if (!ternary_) return 0;
    const auto pairs = (key_bytes_ - 1) / 11;
    return blocks_for(rows, 512) * (2 * pairs + (key_bytes_ - 11 * pairs > 6 ? 2 : 1));
  }

  std::size_t sram_blocks(std::size_t rows) const {
    if (rows == 0) return 0;
    const std::size_t immediate = action_bits_ <= 32 ? action_bits_ : 0;
    const auto data = immediate == action_bits_ ? 0 : array_blocks(rows, action_bits_);
    if (ternary_) return data + array_blocks(rows, std::max<std::size_t>(immediate, 4));
    if (key_bits_ <= 10) return data + 1;  // The key is the address.
    const auto entry_bits = key_bits_ + immediate + 4;
    const auto in_a_row = std::clamp<std::size_t>(128 / entry_bits, 1, 5);
    constexpr std::size_t hash_ways = 4;
    return data +
           blocks_for(entry_bits, 128) * std::max(hash_ways, blocks_for(rows, 1024 * in_a_row));
  }

 private:
  /// An array's items are a power of two wide, or whole rows.
  static std::size_t array_blocks(std::size_t items, std::size_t bits) {
    if (bits > 128) return blocks_for(bits, 128) * blocks_for(items, 1024);
    return blocks_for(items * std::bit_ceil(bits), std::size_t{128} * 1024);
  }

  std::size_t rows_;
  std::size_t rows_each_ = 1;
  std::map<FieldId, std::size_t> key_fields_;
  std::size_t key_bytes_ = 0;
  std::size_t key_bits_ = 0;
  std::size_t action_bits_ = 0;
  bool ternary_ = false;
};

}  // namespace innet::detail
