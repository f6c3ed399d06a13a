#pragma once

#include <optional>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/pipeline/stages/crossbar.hpp>
#include <innet/pipeline/stages/frame_parts.hpp>
#include <innet/pipeline/stages/header_vector.hpp>

namespace innet::detail {

inline StageAmounts stage_capacity(const Profile& p) {
  return {p.tables,          p.ternary_tables, p.tcam_blocks, p.sram_blocks, p.ternary_key_bytes,
          p.exact_key_bytes, p.action_bytes};
}

inline std::size_t& amount(StageAmounts& amounts, Resource resource) {
  return amounts.at(static_cast<std::size_t>(resource));
}

/// What a table or an instruction asks of a stage.
struct Demand {
  StageAmounts amounts{};              ///< Besides what the members below stand for.
  std::vector<KeyByte> ternary_key{};  ///< Its width in TCAM depends on where these bytes go.
  std::size_t tcam_depth = 0;
  ContainerCounts action_data{};  ///< The containers of each size that get data.
};

/// What one stage has left.
class StageRoom {
 public:
  explicit StageRoom(const StageAmounts& capacity)
      : capacity_(capacity),
        crossbar_(TernaryCrossbar::groups_for(amount(capacity_, Resource::ternary_key))) {}

  const StageAmounts& used() const { return used_; }

  /// What `take` would surely lack. It is far quicker, and most stages that are tried are full.
  std::optional<Resource> plainly_lacks(const Demand& demand) const {
    auto own = demand.amounts;
    constexpr auto most_in_a_block = TernaryCrossbar::group_bytes + 1;
    amount(own, Resource::tcam) +=
        blocks_for(demand.ternary_key.size(), most_in_a_block) * demand.tcam_depth;
    for (std::size_t r = 0; r < own.size(); ++r) {
      if (own[r] > 0 && used_[r] + own[r] > capacity_[r]) return static_cast<Resource>(r);
    }
    if (!crossbar_.may_connect(demand.ternary_key)) return Resource::ternary_key;
    return std::nullopt;
  }

  /// Takes all of `demand`, and returns what it lacks for that, if anything. So try it on a copy.
  std::optional<Resource> take(const Demand& demand) {
    auto own = demand.amounts;
    auto lacks = take_tcam(demand, own);
    if (!take_action_bus(demand.action_data, own) && !lacks) lacks = Resource::action_data;
    for (auto r = own.size(); r-- > 0;) {
      used_[r] += own[r];
      if (own[r] > 0 && used_[r] > capacity_[r]) lacks = static_cast<Resource>(r);
    }
    return lacks;
  }

 private:
  static constexpr std::size_t column_blocks = 12;

  std::optional<Resource> take_tcam(const Demand& demand, StageAmounts& own) {
    constexpr auto group_bytes = TernaryCrossbar::group_bytes;
    bool connects = crossbar_.reserve(blocks_for(amount(own, Resource::ternary_key), group_bytes));
    const auto before = crossbar_.groups_in_use();
    auto width = crossbar_.connect(demand.ternary_key);
    auto groups = crossbar_.groups_in_use() - before;
    if (!width) {
      connects = false;
      width = groups = TernaryCrossbar(Profile::unlimited).connect(demand.ternary_key).value();
    }
    const auto bytes = demand.ternary_key.size();
    amount(own, Resource::ternary_key) += std::min(bytes, groups * group_bytes);
    // Each row needs a nibble for its version. If the compiler has put a tight key in the byte
    // between a pair of blocks, that takes another block.
    if (*width % 2 == 0 && bytes > 0 && bytes + 2 > *width * group_bytes) ++*width;
    bool stacks = stack(1, amount(own, Resource::tcam));
    stacks = stack(*width, demand.tcam_depth) && stacks;
    amount(own, Resource::tcam) += *width * demand.tcam_depth;
    if (!connects) return Resource::ternary_key;
    return stacks ? std::nullopt : std::optional(Resource::tcam);
  }

  /// The blocks of one row of entries lie together in a column. Blocks come in pairs that share a
  /// key byte, so a wide table leaves no half of a pair to another.
  bool stack(std::size_t width, std::size_t depth) {
    auto blocks = amount(capacity_, Resource::tcam);
    if (blocks >= Profile::unlimited) return true;
    for (std::size_t c = 0; depth > 0 && blocks > 0; ++c) {
      const auto height = std::min(blocks, column_blocks);
      blocks -= height;
      columns_.resize(std::max(columns_.size(), c + 1));
      const auto rows = std::min(depth, (height - columns_[c]) / width);
      columns_[c] = std::min(height, columns_[c] + round_up(rows * width, width > 1 ? 2 : 1));
      depth -= rows;
    }
    return depth == 0;
  }

  /// Containers of 8 bits can read only the first quarter of the bus, and those of 16 bits the next
  /// half. Data for those of 32 bits fills the last quarter, and then takes from that half. More
  /// than a word of data is handed out in pieces of 8 bytes, and less in pairs of containers.
  bool take_action_bus(const ContainerCounts& containers, StageAmounts& own) {
    const bool is_immediate = containers[0] + 2 * containers[1] + 4 * containers[2] <= 4;
    std::size_t start = 0;  // In the table's data, where smaller containers come first.
    for (std::size_t i = 0; i < containers.size(); ++i) {
      const auto bytes = containers.at(i) << i;
      if (bytes == 0) continue;
      const auto taken = is_immediate ? round_up(bytes, 2U << i) : round_up(start % 8 + bytes, 8);
      start += bytes;
      on_bus_.at(i) += taken;
      amount(own, Resource::action_data) += taken;
    }
    const auto quarter = std::max<std::size_t>(8, amount(capacity_, Resource::action_data) / 4);
    const auto [bytes, halves, words] = on_bus_;
    const auto in_middle = halves + words - std::min(words, quarter);
    // The compiler seldom fills the bus with the data of several tables.
    const bool is_shared = amount(used_, Resource::action_data) > 0 && start > 0;
    if (is_shared && bytes + halves + words > 4 * quarter - quarter / 4) return false;
    return bytes <= quarter && (bytes + halves == 0 || in_middle <= 2 * quarter);
  }

  StageAmounts capacity_;
  StageAmounts used_{};
  TernaryCrossbar crossbar_;
  std::vector<std::size_t> columns_;  ///< The blocks of TCAM that are taken in each.
  ContainerCounts on_bus_{};          ///< The bytes for each size of container.
};

}  // namespace innet::detail
