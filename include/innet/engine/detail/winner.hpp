#pragma once

#include <algorithm>
#include <span>

#include <innet/engine/detail/plan.hpp>

/// The argmax of one row, for a plan that has rivals.
namespace innet::detail::engine {

/// Sum `s` is `sums[s * step]`.
template <class Word>
[[gnu::always_inline]] inline std::uint32_t winner_among(std::span<const Rival> rivals,
                                                         const Word* sums, std::size_t step) {
  auto winner = rivals[0].label;
  Word best = sums[rivals[0].sum * step];
  for (const auto [sum, label] : rivals.subspan(1)) {
    const Word own = sums[sum * step];
    // From a condition, compilers would make a branch that cannot be predicted.
    winner ^= (winner ^ label) & -static_cast<std::uint32_t>(own > best);
    best = std::max(best, own);
  }
  return winner;
}

/// For `count` rows, whose sums are each followed by zeros up to a whole chunk.
template <class Isa, class Word>
[[gnu::always_inline]] inline void write_winners(const Plan& plan, const Word* sums,
                                                 std::size_t count, std::uint32_t* labels) {
  const auto stride = round_up(plan.sums, lanes_of<Word>);
  const std::span rivals = plan.rivals;
  if constexpr (requires { Isa::first_greatest(sums); }) {
    if (plan.rivals_in_order && stride == lanes_of<Word>) {
      for (std::size_t r = 0; r < count; ++r) labels[r] = Isa::first_greatest(sums + r * stride);
      return;
    }
  }
  for (std::size_t r = 0; r < count; ++r) labels[r] = winner_among(rivals, sums + r * stride, 1);
}

}  // namespace innet::detail::engine
