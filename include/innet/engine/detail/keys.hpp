#pragma once

#include <array>

#include <innet/engine/detail/plan.hpp>

/// From a block's values to its slots, a feature at a time, for any type of value and of feature.
namespace innet::detail::engine {

/// Calls `keep(row, key)` for each row. False if a value is outside the feature's type or range.
template <class Value, class Keep>
bool for_each_key(const Plan& plan, std::size_t f, const Value* values, std::size_t rows,
                  const Keep& keep) {
  const auto width = plan.schema.features.size();
  const FeatureType type = plan.schema.features[f].type;
  const auto [least, most] = plan.valid[f];
  const bool or_missing = has_range_or_missing(plan.schema.features[f]);
  bool valid = true;
  for (std::size_t r = 0; r < rows; ++r) {
    const auto value = static_cast<double>(values[r * width + f]);
    const auto key = type.key(value);
    valid = valid && key && ((*key >= least && *key <= most) || (or_missing && std::isnan(value)));
    keep(r, key.value_or(0));
  }
  return valid;
}

/// Writes the number of each key's interval to every `step`th slot. It goes a level at a time for
/// all rows, so that their loads overlap.
inline void rank_wide_keys(const std::vector<std::uint64_t>& firsts, const std::uint64_t* keys,
                           std::size_t rows, std::uint32_t* slots, std::size_t step) {
  std::array<std::uint32_t, most_block_rows> at;
  std::fill_n(at.begin(), rows, 0);
  for (auto count = to_index(firsts.size()); count > 1; count -= count / 2) {
    const auto half = count / 2;
    const std::uint64_t* const middles = firsts.data() + half;
    for (std::size_t r = 0; r < rows; ++r) {
      at[r] += half & -static_cast<std::uint32_t>(middles[at[r]] <= keys[r]);
    }
  }
  for (std::size_t r = 0; r < rows; ++r) slots[r * step] = at[r];
}

/// Fills the slots of feature `f`. False if a value is outside its type or range.
template <class Value>
bool read_column(const Plan& plan, std::size_t f, const Value* values, std::size_t rows,
                 std::uint32_t* slots) {
  const auto width = plan.schema.features.size();
  std::uint32_t* const own = slots + f;
  if (plan.schema.features[f].type.width() <= 32) {
    return for_each_key(plan, f, values, rows,
                        [=](std::size_t r, std::uint64_t key) { own[r * width] = to_index(key); });
  }
  if (!plan.layered) {
    std::uint32_t* const high = own + plan.block * width;
    return for_each_key(plan, f, values, rows, [=](std::size_t r, std::uint64_t key) {
      own[r * width] = static_cast<std::uint32_t>(key);
      high[r * width] = static_cast<std::uint32_t>(key >> 32U);
    });
  }
  std::array<std::uint64_t, most_block_rows> keys;
  const bool valid =
      for_each_key(plan, f, values, rows, [&](std::size_t r, std::uint64_t key) { keys[r] = key; });
  rank_wide_keys(plan.wide_firsts[f], keys.data(), rows, own, width);
  return valid;
}

}  // namespace innet::detail::engine
