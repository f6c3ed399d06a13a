#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include <innet/core/bits.hpp>

namespace innet::detail::classify {

/// Numbers distinct arrays of words as they first come. It is several times faster than Interner.
template <class Bits>
class BitsPool {
 public:
  std::uint32_t id(const Bits& bits) {
    if (2 * all_.size() >= slots_.size()) {
      slots_.assign(std::max<std::size_t>(256, 4 * slots_.size()), none);
      for (std::uint32_t id = 0; id < all_.size(); ++id) slot_for(all_[id]) = id;
    }
    auto& id = slot_for(bits);
    if (id == none) {
      id = to_index(all_.size());
      all_.push_back(bits);
    }
    return id;
  }

  std::size_t size() const { return all_.size(); }
  std::vector<Bits> take() { return std::move(all_); }

 private:
  static constexpr std::uint32_t none = ~0U;

  std::uint32_t& slot_for(const Bits& bits) {
    constexpr std::uint64_t golden = 0x9e37'79b9'7f4a'7c15;
    std::uint64_t hash = 0;
    for (const std::uint64_t word : bits) hash = std::rotl(hash, 23) + word * golden;
    for (auto slot = (hash ^ hash >> 32U) * golden >> 40U;; ++slot) {
      auto& id = slots_[slot & (slots_.size() - 1)];
      if (id == none || all_[id] == bits) return id;
    }
  }

  std::vector<std::uint32_t> slots_;
  std::vector<Bits> all_;
};

}  // namespace innet::detail::classify
