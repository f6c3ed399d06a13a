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
    bool is_new = false;    ///< Its cells must start again.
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

  /// The first live way of the bucket that has the tag, or else the first that is free. A live slot
  /// is never taken from its owner.
  [[gnu::always_inline]] Claim claim(HashPair hashes, std::uint32_t now) {
    const auto bucket = bucket_of(hashes);
    Owner* const owners = &owners_[std::size_t{bucket} * ways_];
    for (std::uint32_t way = 0; way < ways_; ++way) {
      if (owners[way].tag != hashes.tag() || !is_live(owners[way], now)) continue;
      const std::uint32_t since = now - owners[way].latest;
      const auto gap = since <= idle_ticks_ ? since : 0;
      owners[way].latest += gap;
      return {way * buckets_ + bucket, gap, false};
    }
    for (std::uint32_t way = 0; way < ways_; ++way) {
      if (is_live(owners[way], now)) continue;
      owners[way] = {hashes.tag(), now};
      return {way * buckets_ + bucket, 0, true};
    }
    return {};
  }

 private:
  struct Owner {
    std::uint32_t tag;     ///< 0 if the slot was never used.
    std::uint32_t latest;  ///< The tick of its latest packet.
  };

  /// The clock wraps, and may run backwards, so a slot is live within the idle time either way.
  bool is_live(Owner owner, std::uint32_t now) const {
    return owner.tag != 0 && now - owner.latest + idle_ticks_ <= 2 * idle_ticks_;
  }

  std::uint32_t ways_;
  std::uint32_t buckets_;
  std::uint32_t idle_ticks_;
  ZeroedArray<Owner> owners_;
};

}  // namespace innet::detail
