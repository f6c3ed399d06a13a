#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include <innet/engine/detail/axis.hpp>
#include <innet/pipeline/analysis/layers.hpp>

namespace innet::detail::engine {

/// A code table's place in its bank.
struct Member {
  std::uint32_t index;
  const Table* table;
  std::size_t end_byte = 0;

  std::size_t bits() const { return table->entries.size() + 1; }
  std::size_t bytes() const { return round_up(bits(), wide() ? 64 : 8) / 8; }
  bool wide() const { return bits() > 64; }
  std::size_t byte_of(std::size_t bit) const { return end_byte - 1 - bit / 8; }
  static unsigned mask_of(std::size_t bit) { return 0x80U >> (bit % 8); }
  const std::vector<std::uint64_t>& action(std::size_t bit) const {
    return table->actions[bit + 1 < bits() ? table->entries[bit].action : table->default_action];
  }
};

/// Follows one feature from interval to interval, and keeps a member's bits set for just the
/// entries that the feature does not rule out.
class Reader {
 public:
  Reader(const Member& member, const Layers& layers, std::uint32_t feature)
      : member_(&member), misses_(member.table->entries.size()) {
    const Table& table = *member.table;
    std::vector<std::size_t> code_of_key(table.keys.size(), table.keys.size());
    for (std::size_t k = 0; k < table.keys.size(); ++k) {
      const auto source = *layers.sources[table.keys[k].field];
      if (source.feature != feature) continue;
      code_of_key[k] = codes_.size();
      codes_.push_back({source, layers.feature_tables[feature][source.table]});
    }
    for (std::uint32_t e = 0; e < table.entries.size(); ++e) {
      for (const Match& match : table.entries[e].matches) {
        if (code_of_key[match.key] >= codes_.size()) continue;
        Code& code = codes_[code_of_key[match.key]];
        code.masks.push_back(match.mask);
        code.tests.push_back({&match, e});
      }
    }
  }

  /// Adds the feature tables that it reads, by their place among the feature's.
  void list_tables(std::set<std::uint32_t>& tables) const {
    for (const Code& code : codes_) tables.insert(code.source.table);
  }

  /// Call it for interval 0, with `bits` all set, and then in turn for each at which one of its
  /// tables changes. True if it changed any bit.
  bool update(const Axis& axis, std::size_t interval, std::string& bits) {
    bool changed = false;
    for (Code& code : codes_) {
      const auto& actions = axis.actions[code.source.table];
      if (interval > 0 && actions[interval] == actions[interval - 1]) continue;
      const auto value = code.table->actions[actions[interval]][code.source.output];
      const auto flipped = std::exchange(code.value, value) ^ value;
      for (std::size_t i = 0; (flipped != 0 || interval == 0) && i < code.masks.size(); ++i) {
        if ((code.masks[i] & flipped) == 0 && interval > 0) continue;
        auto& [match, entry, held] = code.tests[i];
        if (match->holds(value) == held) continue;
        held = !held;
        if (held ? --misses_[entry] != 0 : misses_[entry]++ != 0) continue;
        char& byte = bits[member_->byte_of(entry)];
        byte = static_cast<char>(static_cast<unsigned char>(byte) ^ Member::mask_of(entry));
        changed = true;
      }
    }
    return changed;
  }

 private:
  struct Test {
    const Match* match;
    std::uint32_t entry;
    bool held = true;
  };

  /// One of the member's keys.
  struct Code {
    Layers::Source source;
    const Table* table;
    std::uint64_t value = 0;
    std::vector<std::uint64_t> masks{};  ///< Of each test; apart, since most are only looked at.
    std::vector<Test> tests{};
  };

  const Member* member_;
  std::vector<Code> codes_;
  std::vector<std::uint32_t> misses_;  ///< For each entry, how many of its tests fail.
};

/// Interval 0 and those at which any reader's table changes, ascending. With many banks, these are
/// few of the axis's.
inline std::set<std::uint32_t> intervals_to_read(const Axis& axis,
                                                 const std::vector<Reader>& readers) {
  std::set<std::uint32_t> tables;
  for (const Reader& reader : readers) reader.list_tables(tables);
  std::set<std::uint32_t> intervals{0};
  for (const auto t : tables) intervals.insert(axis.changes[t].begin(), axis.changes[t].end());
  return intervals;
}

}  // namespace innet::detail::engine
