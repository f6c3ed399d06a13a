#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

namespace innet::detail {

/// One byte of a table's key. In a range key, each nibble is one.
struct KeyByte {
  std::uint64_t id;    ///< The same wherever the same byte is read.
  unsigned container;  ///< The bytes of its container: 1, 2 or 4.
  unsigned position;   ///< Its place in that container.
};

/// The crossbar that brings key bytes to a stage's TCAM. It has groups of five bytes, and a table
/// is a block wide for each group that it reads. A byte can only go where its place in its
/// container comes round again, so ten sign bits of 32-bit containers take seven groups.
///
/// The chip has one more byte between each two groups. Those are left to the compiler, which may
/// need them where it chooses other groups than are chosen here.
class TernaryCrossbar {
 public:
  static constexpr std::size_t group_bytes = 5;

  /// Two groups count as 11 bytes. A share of a switch may have lost half a byte to rounding.
  static constexpr std::size_t groups_for(std::size_t key_bytes) {
    return key_bytes == 0 ? 0 : std::max<std::size_t>(1, (2 * key_bytes + 1) / 11);
  }

  explicit TernaryCrossbar(std::size_t groups) : most_(groups) {}

  /// Connects a table's key, and returns the groups that it reads. If there is no room, it returns
  /// nothing and must not be used again.
  std::optional<std::size_t> connect(std::vector<KeyByte> bytes) {
    std::stable_sort(bytes.begin(), bytes.end(),
                     [](const auto& a, const auto& b) { return a.container > b.container; });
    // A stage's first table can count on one byte between its groups, if some of its own can go
    // anywhere. With an even number of groups that byte has to hold the row's version.
    const bool has_spare = in_use_ == 0 && bytes.size() > 2 && bytes.end()[-2].container == 1;
    std::size_t read = 0;
    for (; !bytes.empty(); ++read) {
      if (has_spare && bytes.size() == 1 && read >= 3 && read % 2 == 1) break;
      // An empty group has one of four alignments, and a few more groups show them all.
      groups_.resize(std::max(groups_.size(), std::min(most_, in_use_ + 12)));
      std::size_t best = 0;
      std::pair<std::size_t, std::size_t> most{};
      for (std::size_t g = 0; g < groups_.size(); ++g) {
        const auto gain = fill(g, bytes, false);
        if (gain > most) std::tie(most, best) = std::pair(gain, g);
      }
      if (most.first == 0) return std::nullopt;
      if (!is_used(groups_[best])) ++in_use_;
      fill(best, bytes, true);
    }
    return read;
  }

  /// False if the bytes that are not on the crossbar yet outnumber the places that they could take.
  bool may_connect(const std::vector<KeyByte>& bytes) const {
    auto places = (most_ - in_use_) * group_bytes + 1;
    for (auto group = groups_.begin(); group != groups_.end() && places < bytes.size(); ++group) {
      const auto is_wanted = [&](const std::optional<std::uint64_t>& id) {
        return id && std::any_of(bytes.begin(), bytes.end(),
                                 [&](const KeyByte& x) { return x.id == id; });
      };
      const auto found = std::count_if(group->begin(), group->end(), is_wanted);
      if (found > 0)
        places += static_cast<std::size_t>(found +
                                           std::count(group->begin(), group->end(), std::nullopt));
    }
    return places >= bytes.size();
  }

  /// Takes empty groups for a key whose bytes are not known.
  bool reserve(std::size_t groups) {
    if (groups > most_ - in_use_) return false;
    most_ -= groups;
    return true;
  }

  std::size_t groups_in_use() const { return in_use_; }

 private:
  using Group = std::array<std::optional<std::uint64_t>, group_bytes>;

  static bool is_used(const Group& group) { return group != Group(); }

  /// How many of `bytes` group `g` can give, and how many of those it has already. A table uses a
  /// group that another began only if they share a byte.
  std::pair<std::size_t, std::size_t> fill(std::size_t g, std::vector<KeyByte>& bytes, bool keep) {
    Group group = groups_[g];
    const auto has = [&](const KeyByte& byte) {
      return std::find(group.begin(), group.end(), byte.id) != group.end();
    };
    const bool is_empty = !is_used(group);
    if (is_empty && in_use_ >= most_ && !keep) return {};
    const auto found =
        static_cast<std::size_t>(is_empty ? 0 : std::count_if(bytes.begin(), bytes.end(), has));
    if (!is_empty && found == 0) return {};
    const auto start = g / 2 * 11 + g % 2 * 6;
    auto given = found;
    auto free = std::count(group.begin(), group.end(), std::nullopt);
    for (auto byte = bytes.begin(); byte != bytes.end() && free > 0; ++byte) {
      if (found > 0 && has(*byte)) continue;
      for (std::size_t slot = 0; slot < group_bytes; ++slot) {
        if (group.at(slot) || ((start + slot) & (byte->container - 1)) != byte->position) continue;
        group.at(slot) = byte->id;
        ++given;
        --free;
        break;
      }
    }
    if (keep) {
      std::erase_if(bytes, has);
      groups_[g] = group;
    }
    return {given, found};
  }

  std::size_t most_;
  std::size_t in_use_ = 0;
  std::vector<Group> groups_;
};

/// The bytes of the crossbar for exact keys that a table takes. Half a group feeds one table's
/// hash, and has two places for each byte of a 32-bit container. The compiler finds room for only
/// 13 or 14 small tables in a stage, so each counts as a twelfth at least.
inline std::size_t exact_crossbar_bytes(const std::vector<KeyByte>& bytes) {
  std::array<std::size_t, 4> in_32{};
  std::array<std::size_t, 2> in_16{};
  for (const auto& [id, container, position] : bytes) {
    if (container == 4) ++in_32.at(position);
    if (container > 1) ++in_16.at(position % 2);
  }
  const auto needed = std::max({bytes.size(), 4 * *std::max_element(in_32.begin(), in_32.end()),
                                2 * std::max(in_16[0], in_16[1])});
  return bytes.empty() ? 0 : std::max<std::size_t>(10, (needed + 7) / 8 * 8);
}

}  // namespace innet::detail
