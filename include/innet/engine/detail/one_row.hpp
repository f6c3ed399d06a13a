#pragma once

#include <array>

#include <innet/engine/detail/terms/screen.hpp>
#include <innet/engine/detail/terms/terms.hpp>
#include <innet/engine/detail/tile.hpp>
#include <innet/engine/detail/walker.hpp>
#include <innet/engine/detail/winner.hpp>

/// The label of one row, where that takes so little work that setting up a block would be much of
/// it. Each function gives `no_label` for a row whose values need a closer look.
namespace innet::detail::engine {

/// Of a row's keys, of its numbers and of its sums, which are on the stack.
inline constexpr std::size_t most_on_stack = 256;

template <class Value>
using RowLabeller = std::uint32_t (*)(const Plan& plan, const Value* row);

template <class Isa, class Value>
std::uint32_t label_by_values(const Plan& plan, const Value* row) {
  if (!Isa::are_floats(row, plan.schema.features.size())) return no_label;
  return walk_alone(plan.walk->nodes.data(), plan.walk->trees[0], row) >> plan.confidence_bits;
}

template <class Isa>
[[gnu::always_inline]] inline std::uint32_t look_up_keys(const Plan& plan, std::uint32_t* keys) {
  for (const Ranker& ranker : plan.rankers)
    keys[ranker.feature] = rank_of<Isa>(ranker, keys[ranker.feature]);
  std::uint32_t result = 0;
  for (const Lookup& lookup : plan.banks[0].lookups) {
    std::uint32_t at = 0;
    for (const Term& term : lookup.terms) at += term.table[keys[term.slot]];
    keys[lookup.target] = result = lookup.classes[at];
  }
  return result;
}

template <class Isa, class Value>
std::uint32_t label_by_keys(const Plan& plan, const Value* row) {
  return Isa::run([&plan, row]() INNET_DETAIL_INLINE {
    alignas(chunk_bytes) std::array<std::uint32_t, most_on_stack> keys;
    if (!Isa::row_keys(*plan.pattern, row, keys.data())) return no_label;
    const auto both = plan.walks(1)
                          ? walk_alone(plan.walk->nodes.data(), plan.walk->trees[0], keys.data())
                          : look_up_keys<Isa>(plan, keys.data());
    return both >> plan.confidence_bits;
  });
}

/// By a walk or by terms.
template <class Isa, class Word, class Value>
std::uint32_t label_by_sums(const Plan& plan, const Value* row) {
  return Isa::run([&plan, row]() INNET_DETAIL_INLINE {
    alignas(chunk_bytes) std::array<std::uint32_t, most_on_stack> keys;
    alignas(chunk_bytes) std::array<Word, most_on_stack + lanes_of<Word>> sums;
    if (plan.walk && plan.walk->reads_values) {
      if (!Isa::are_floats(row, plan.schema.features.size())) return no_label;
      sum_leaves(plan, row, 0, 1, sums.data());
    } else if (!Isa::row_keys(*plan.pattern, row, keys.data())) {
      return no_label;
    } else if (plan.walk) {
      sum_leaves(plan, keys.data(), 0, 1, sums.data());
    } else {
      const auto sure = plan.screen ? screen_row<Isa>(*plan.screen, row) : no_label;
      if (sure != no_label) return sure;
      std::array<std::uint64_t, most_on_stack> numbers;
      sum_terms<Isa>(plan, keys.data(), 0, 1, numbers.data(), sums.data());
    }
    std::uint32_t label = 0;
    write_winners<Isa>(plan, sums.data(), 1, &label);
    return label;
  });
}

/// Writes the intersection of a row's vectors to `out`, and then its summary.
template <class Isa, std::size_t... V>
[[gnu::always_inline]] inline void intersect_row(const Bank& bank, std::size_t first,
                                                 const std::uint32_t* keys, std::uint8_t* out,
                                                 std::index_sequence<V...> /*vectors*/) {
  const BitVectors* const own = &bank.vectors[first];
  const std::array from{own[V].bytes.data() + own[V].offset.table[keys[own[V].offset.slot]]...};
  and_vectors<Isa>(from, bank.bytes, first > 0, bank.any_wide, out, std::index_sequence<V...>());
}

/// By the one bank.
template <class Isa, class Word, class Value>
std::uint32_t label_by_bank(const Plan& plan, const Value* row) {
  return Isa::run([&plan, row]() INNET_DETAIL_INLINE {
    using Lanes = typename Chunk<Word>::Lanes;
    alignas(chunk_bytes) std::array<std::uint32_t, most_on_stack> keys;
    if (!Isa::row_keys(*plan.pattern, row, keys.data())) return no_label;
    look_up_keys<Isa>(plan, keys.data());
    const Bank& bank = plan.banks[0];
    // Loads may reach back into the first chunk.
    alignas(chunk_bytes) std::array<std::uint8_t, chunk_bytes + tile_stride> room;
    std::fill_n(room.data(), chunk_bytes, 0);
    std::uint8_t* const bits = room.data() + chunk_bytes;
    for (std::size_t v = 0, count = bank.vectors.size(); v < count; v += max_terms) {
      with_indices(std::min(max_terms, count - v), [&](auto some) INNET_DETAIL_INLINE {
        intersect_row<Isa>(bank, v, keys.data(), bits, some);
      });
    }

    alignas(chunk_bytes) std::array<Word, most_on_stack + lanes_of<Word>> sums;
    start_row_sums(plan, 1, sums.data());
    const Word* const values = std::get<AlignedVector<Word>>(bank.values).data();
    const std::uint8_t* const summary = bits + bank.bytes;
    for (const Scan& scan : bank.scans) {
      const auto add_up = [&]<class Sum>(Sum& total, auto wide) INNET_DETAIL_INLINE {
        constexpr std::size_t words = std::is_same_v<Sum, Word> ? 1 : lanes_of<Word>;
        for (const auto [end, first] : scan.tables) {
          const auto entry = first_entry<Isa, wide()>(bits + end, summary + end / 8);
          Sum own;
          std::memcpy(&own, values + first + entry * words, sizeof own);
          total += own;
        }
      };
      const auto add_to_sums = [&]<class Sum>(Sum* /*type*/) INNET_DETAIL_INLINE {
        Sum total;
        std::memcpy(&total, &sums[scan.first_sum], sizeof total);
        scan.wide ? add_up(total, std::true_type()) : add_up(total, std::false_type());
        std::memcpy(&sums[scan.first_sum], &total, sizeof total);
      };
      scan.sums == 1 ? add_to_sums(static_cast<Word*>(nullptr))
                     : add_to_sums(static_cast<Lanes*>(nullptr));
    }
    auto label = static_cast<std::uint32_t>(sums[0]);
    if (!plan.sum_is_label) write_winners<Isa>(plan, sums.data(), 1, &label);
    return label;
  });
}

/// Whether `label_by_bank` can take the plan, given a pattern and few enough features.
inline bool has_bank_for_a_row(const Plan& plan) {
  return plan.banks.size() == 1 && plan.banks[0].bytes <= bank_bytes &&
         plan.sums <= most_on_stack && (plan.sum_is_label || !plan.rivals.empty());
}

/// Null if the plan has no such way.
template <class Isa, class Value>
RowLabeller<Value> row_labeller(const Plan& plan) {
  const bool walks = plan.walks(1);
  const bool reads_values = walks && plan.walk->reads_values;
  if (!reads_values && (!plan.pattern || plan.schema.features.size() > most_on_stack))
    return nullptr;
  if (walks ? plan.walk->gives_labels : plan.looks_up_label)
    return reads_values ? label_by_values<Isa, Value> : label_by_keys<Isa, Value>;
  if (!walks && has_bank_for_a_row(plan)) {
    return plan.short_words ? label_by_bank<Isa, std::uint32_t, Value>
                            : label_by_bank<Isa, std::uint64_t, Value>;
  }
  const bool adds_by_row = walks || (plan.terms && plan.terms->numbers.size() <= most_on_stack);
  if (!adds_by_row || plan.rivals.empty() || plan.sums > most_on_stack) return nullptr;
  return plan.short_words ? label_by_sums<Isa, std::uint32_t, Value>
                          : label_by_sums<Isa, std::uint64_t, Value>;
}

}  // namespace innet::detail::engine
