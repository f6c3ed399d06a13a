#pragma once

#include <cstdint>

#include <innet/flow/detail/hash.hpp>
#include <innet/flow/detail/zeroed_array.hpp>
#include <innet/schema/state_options.hpp>

namespace innet::detail {

/// Which slot each flow, or each host, has. Every target follows `claim`.
class Slots {
 public:
  static constexpr std::uint32_t none = ~0U;

  struct Claim {
    std::uint32_t slot = none;
    std::uint32_t gap = 0;  ///< Ticks since its owner's latest packet.
    /// A free slot that the packet took, whose cells must start again. That holds even if a later
    /// way won, since time that runs backwards can leave this one as the only one live.
    std::uint32_t taken = none;
  };

  Slots(std::size_t slots, const StateOptions& options)
      : ways_(static_cast<std::uint32_t>(options.ways)),
        buckets_(static_cast<std::uint32_t>(slots / options.ways)),
        idle_ticks_(options.idle_ticks()),
        owners_(slots) {}

  /// It is also the slot of the first way, which most flows get.
  std::uint32_t bucket_of(HashPair hashes) const { return hashes.place() & (buckets_ - 1); }

  void clear() { owners_.clear(); }
  void prefetch(HashPair hashes) const {
    __builtin_prefetch(&owners_[std::size_t{bucket_of(hashes)} * ways_]);
  }

  /// Looks at each way of the bucket once, in order, as the stages of a switch must. A live slot is
  /// never taken from its owner.
  ///
  /// So a flow takes a free way before it can know that it owns a later one. The later one then
  /// wins, which keeps the flow's state, and the earlier is wasted until the flow ends.
  [[gnu::always_inline]] Claim claim(HashPair hashes, std::uint32_t now) {
    const auto bucket = bucket_of(hashes);
    Owner* const owners = &owners_[std::size_t{bucket} * ways_];
    Claim claim;
#pragma GCC unroll 4
    for (std::uint32_t way = 0; way < most_ways; ++way) {
      if (way == ways_) break;
      Owner& owner = owners[way];
      if (claim.slot != none && owner.tag != hashes.tag()) continue;
      // The clock wraps, and may run backwards, so a slot is live within the idle time either way.
      const std::uint32_t gap = now - owner.latest;
      const bool is_live = owner.tag != 0 && gap + idle_ticks_ <= 2 * idle_ticks_;
      if (is_live && owner.tag == hashes.tag()) {
        claim = {way * buckets_ + bucket, gap <= idle_ticks_ ? gap : 0, claim.taken};
        owner.latest += claim.gap;
      } else if (!is_live && claim.slot == none) {
        claim = {way * buckets_ + bucket, 0, way * buckets_ + bucket};
        owner = {hashes.tag(), now};
      }
    }
    return claim;
  }

 private:
  static constexpr std::uint32_t most_ways = 4;

  struct Owner {
    std::uint32_t tag;     ///< 0 if the slot was never used.
    std::uint32_t latest;  ///< The tick of its latest packet.
  };

  std::uint32_t ways_;
  std::uint32_t buckets_;
  std::uint32_t idle_ticks_;
  ZeroedArray<Owner> owners_;
};

}  // namespace innet::detail
