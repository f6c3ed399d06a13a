#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <innet/engine/detail/plan.hpp>
#include <innet/pipeline/interpreter.hpp>

namespace innet::detail::engine {

/// One thread's working memory for a block of rows.
struct Scratch {
  AlignedVector<std::uint32_t> slots;    ///< Rows of keys, then rows of lookup results.
  AlignedVector<std::uint64_t> columns;  ///< A column for each field of the remaining steps.
  AlignedVector<std::uint8_t> tile;      ///< A tile's bit vectors, each followed by its summary.
  std::vector<const std::uint64_t*> addends;

  /// Allocates only for a plan that needs more than any before it on this thread.
  void fit(const ScratchSize& size) {
    const auto grow = [](auto& buffer, std::size_t needed) {
      if (buffer.size() < needed) buffer.resize(needed);
    };
    grow(slots, size.slots);
    grow(columns, size.columns);
    grow(tile, size.tile);
    grow(addends, size.addends);
  }
};

template <class T>
[[gnu::always_inline]] inline T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Four 64-bit lanes: one AVX2 register, or two of SSE2 or NEON. It may alias any memory.
using Chunk = std::uint64_t __attribute__((vector_size(chunk_bytes), may_alias));

/// Runs a plan on a block of rows whose keys are in the scratch. It is written once, and inlined
/// into an entry point for each instruction set. `Isa::nonzero_bytes` is all that differs.
template <class Isa>
class BlockRunner {
 public:
  BlockRunner(const Plan& plan, Scratch& scratch, std::size_t rows)
      : plan_(plan),
        scratch_(scratch),
        slots_(scratch.slots.data()),
        features_(plan.rest.schema.features.size()),
        rows_(rows) {}

  [[gnu::always_inline]] void run() const {
    for (const Ranker& ranker : plan_.rankers) {
      std::size_t row = 0;
      for (; row + tile_rows <= rows_; row += tile_rows) rank<tile_rows>(ranker, row);
      for (; row < rows_; ++row) rank<1>(ranker, row);
    }
    if (plan_.looks_up_label) {
      for (const Lookup& lookup : plan_.banks[0].lookups) look_up(lookup);
      return;
    }
    for (std::size_t sum = 0; sum < plan_.starts.size(); ++sum) {
      for (std::size_t row = 0; row < rows_; ++row) column(sum)[row] = plan_.starts[sum];
    }
    for (const Bank& bank : plan_.banks) {
      for (const Lookup& lookup : bank.lookups) look_up(lookup);
      std::size_t row = 0;
      for (; row + tile_rows <= rows_; row += tile_rows) score<tile_rows>(bank, row);
      for (; row < rows_; ++row) score<1>(bank, row);
    }
    for (FieldId sum = 0; sum < plan_.starts.size(); ++sum) {
      const auto mask = low_bits(plan_.rest.fields[sum].width);
      for (std::size_t row = 0; row < rows_; ++row) column(sum)[row] &= mask;
    }
    for (const Step& step : plan_.rest.ingress) {
      if (const auto* alu = std::get_if<Alu>(&step)) {
        compute(*alu);
      } else {
        match(std::get<Table>(step));
      }
    }
  }

 private:
  [[gnu::always_inline]] std::uint64_t* column(std::size_t field) const {
    return scratch_.columns.data() + field * block_rows;
  }

  /// Binary searches with no branches, for several rows at once so that their loads overlap.
  template <std::size_t Rows>
  [[gnu::always_inline]] void rank(const Ranker& ranker, std::size_t first) const {
    std::uint32_t* const keys = slots_ + first * features_ + ranker.feature;
    const std::uint32_t* const lasts = ranker.lasts.data();
    std::array<std::size_t, Rows> at{};
    for (auto half = ranker.lasts.size() / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) {
        at[r] +=
            half & (0 - static_cast<std::size_t>(lasts[at[r] + half - 1] < keys[r * features_]));
      }
    }
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) keys[r * features_] = to_index(at[r]);
  }

  template <std::size_t Terms = 1>
  [[gnu::always_inline]] void look_up(const Lookup& lookup) const {
    if constexpr (Terms < max_terms) {
      if (lookup.terms.size() > Terms) return look_up<Terms + 1>(lookup);
    }
    look_up(lookup, std::make_index_sequence<Terms>{});
  }

  template <std::size_t... Term>
  [[gnu::always_inline]] void look_up(const Lookup& lookup,
                                      std::index_sequence<Term...> /*terms*/) const {
    const std::array tables{lookup.terms[Term].table.data()...};
    const std::array<const std::uint32_t*, sizeof...(Term)> keys{slots_ +
                                                                 lookup.terms[Term].slot...};
    const auto* const classes = lookup.classes.data();
    auto* const results = slots_ + lookup.target;
    for (std::size_t i = 0, step = features_, end = rows_ * step; i < end; i += step) {
      results[i] = classes[(std::size_t{tables[Term][keys[Term][i]]} + ...)];
    }
  }

  template <std::size_t Rows>
  [[gnu::always_inline]] void score(const Bank& bank, std::size_t first) const {
    const auto stride = tile_stride(bank);
    std::uint8_t* const tile = scratch_.tile.data();
    intersect<Rows>(bank, first, tile, stride);
    for (const Scan& scan : bank.scans) {
      if (scan.sums == 1 && !scan.wide) add_one<Rows, false>(bank, scan, first, tile, stride);
      if (scan.sums == 1 && scan.wide) add_one<Rows, true>(bank, scan, first, tile, stride);
      if (scan.sums > 1 && !scan.wide) add_many<Rows, false>(bank, scan, first, tile, stride);
      if (scan.sums > 1 && scan.wide) add_many<Rows, true>(bank, scan, first, tile, stride);
    }
  }

  /// ANDs each row's vectors into the tile, four at a time.
  template <std::size_t Rows>
  [[gnu::always_inline]] void intersect(const Bank& bank, std::size_t first, std::uint8_t* tile,
                                        std::size_t stride) const {
    const auto bytes = bank.bytes;
    const auto count = bank.vectors.size();
    for (std::size_t v = 0; v < count; v += v == 0 ? 4 : 3) {
      const bool summarize = bank.any_wide && v + (v == 0 ? 4 : 3) >= count;
      std::array<const std::uint8_t*, 4> bases{};
      std::array<const std::uint32_t*, 4> classes{};
#pragma GCC unroll 4
      for (std::size_t i = 0; i < 4; ++i) {
        const BitVectors& vectors = bank.vectors[std::min(v + i, count - 1)];
        bases[i] = vectors.bytes.data();
        classes[i] = slots_ + first * features_ + vectors.slot;
      }
      for (std::size_t r = 0, at = 0; r < Rows; ++r, at += features_) {
        std::uint8_t* const out = tile + r * stride;
        const auto* const a = bases[0] + classes[0][at] * bytes;
        const auto* const b = bases[1] + classes[1][at] * bytes;
        const auto* const c = bases[2] + classes[2][at] * bytes;
        const auto* const d = v == 0 ? bases[3] + classes[3][at] * bytes : out;
        if (summarize) {
          and_vectors<true>(a, b, c, d, out, bytes);
        } else {
          and_vectors<false>(a, b, c, d, out, bytes);
        }
      }
    }
  }

  /// The summary follows the result, and has a bit for each of its bytes that is not 0.
  template <bool Summarize>
  [[gnu::always_inline]] static void and_vectors(const std::uint8_t* a, const std::uint8_t* b,
                                                 const std::uint8_t* c, const std::uint8_t* d,
                                                 std::uint8_t* out, std::size_t bytes) {
    std::uint8_t* summary = out + bytes;
    for (std::size_t i = 0; i < bytes; i += chunk_bytes, summary += chunk_bytes / 8) {
      const Chunk all = *chunk_at(a + i) & *chunk_at(b + i) & *chunk_at(c + i) & *chunk_at(d + i);
      *reinterpret_cast<Chunk*>(out + i) = all;
      if constexpr (Summarize) {
        const std::uint32_t nonzero = Isa::nonzero_bytes(all);
        std::memcpy(summary, &nonzero, sizeof nonzero);
      }
    }
  }

  [[gnu::always_inline]] static const Chunk* chunk_at(const void* aligned) {
    return static_cast<const Chunk*>(aligned);
  }

  [[gnu::always_inline]] static std::size_t lowest_bit(std::uint64_t nonzero) {
    return static_cast<unsigned>(__builtin_ctzll(nonzero));
  }

  /// The table's winning entry. A load may run past the table, but its default's bit comes first.
  template <bool Wide>
  [[gnu::always_inline]] static std::size_t winner(const std::uint8_t* bits, std::size_t bytes,
                                                   std::size_t first_byte) {
    if constexpr (Wide) {
      std::size_t byte = 0;
      const std::uint8_t* const summary = bits + bytes + first_byte / 8;
      auto nonzero = load<std::uint64_t>(summary);
      while (__builtin_expect(nonzero == 0, 0))
        nonzero = load<std::uint64_t>(summary + (byte += 64) / 8);
      byte += lowest_bit(nonzero);
      return byte * 8 + lowest_bit(bits[first_byte + byte]);
    } else {
      return lowest_bit(load<std::uint64_t>(bits + first_byte));
    }
  }

  template <std::size_t Rows, bool Wide>
  [[gnu::always_inline]] void add_one(const Bank& bank, const Scan& scan, std::size_t first,
                                      const std::uint8_t* tile, std::size_t stride) const {
    const auto bytes = bank.bytes;
    std::array<std::uint64_t, Rows> sums{};
    for (const auto& [first_byte, first_value] : scan.tables) {
      const auto* const values = bank.values.data() + first_value;
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) {
        sums[r] += values[winner<Wide>(tile + r * stride, bytes, first_byte)];
      }
    }
    auto* const totals = column(scan.first_sum) + first;
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) totals[r] += sums[r];
  }

  template <std::size_t Rows, bool Wide>
  [[gnu::always_inline]] void add_many(const Bank& bank, const Scan& scan, std::size_t first,
                                       const std::uint8_t* tile, std::size_t stride) const {
    const auto bytes = bank.bytes;
    const auto lanes = round_up(scan.sums, chunk_lanes);
    const auto** addend = scratch_.addends.data();
    for (const auto& [first_byte, first_value] : scan.tables) {
      const auto* const values = bank.values.data() + first_value;
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) {
        *addend++ = values + winner<Wide>(tile + r * stride, bytes, first_byte) * lanes;
      }
    }
    for (std::size_t lane = 0; lane < lanes; lane += chunk_lanes) {
      Chunk sums[Rows] = {};
      for (const auto** next = scratch_.addends.data(); next != addend; next += Rows) {
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r) sums[r] += *chunk_at(next[r] + lane);
      }
      for (std::size_t k = 0; k < chunk_lanes && lane + k < scan.sums; ++k) {
        auto* const totals = column(scan.first_sum + lane + k) + first;
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r) totals[r] += sums[r][k];
      }
    }
  }

  [[gnu::always_inline]] void compute(const Alu& alu) const {
    if (alu.op == Alu::Op::less) return compute<true>(alu, Alu::Op::less);
    if (alu.op == Alu::Op::select) return compute<true>(alu, Alu::Op::select);
    compute<false>(alu, alu.op);
  }

  /// An argmax is made of `less` and `select`, so those two go a chunk of rows at a time.
  template <bool Chunks>
  [[gnu::always_inline]] void compute(const Alu& alu, Alu::Op op) const {
    const auto mask = low_bits(plan_.rest.fields[alu.target].width);
    auto* const target = column(alu.target);
    const auto rows = rows_;
    // A constant is read as a column that does not advance.
    Chunk constants[3];
    std::array<const std::uint64_t*, 3> from{};
    std::array<std::size_t, 3> advance{};
    const std::array operands{&alu.a, &alu.b, &alu.c};
#pragma GCC unroll 3
    for (std::size_t i = 0; i < 3; ++i) {
      constants[i] = Chunk{} + operands[i]->value;
      const bool is_field = operands[i]->is_field;
      from[i] =
          is_field ? column(operands[i]->value) : reinterpret_cast<std::uint64_t*>(&constants[i]);
      advance[i] = is_field ? ~std::size_t{0} : 0;
    }
    std::size_t row = 0;
    for (; Chunks && row + chunk_lanes <= rows; row += chunk_lanes) {
      const Chunk a = *chunk_at(from[0] + (row & advance[0]));
      const Chunk b = *chunk_at(from[1] + (row & advance[1]));
      const Chunk c = *chunk_at(from[2] + (row & advance[2]));
      *reinterpret_cast<Chunk*>(target + row) =
          op == Alu::Op::less ? Chunk(a < b) & 1 : (a != 0 ? b : c) & mask;
    }
    for (; row < rows; ++row) {
      target[row] = mask & evaluate(op, from[0][row & advance[0]], from[1][row & advance[1]],
                                    from[2][row & advance[2]]);
    }
  }

  void match(const Table& table) const {
    for (std::size_t row = 0; row < rows_; ++row) {
      const auto& values =
          detail::look_up(table, [&](FieldId field) { return column(field)[row]; });
      for (std::size_t i = 0; i < values.size(); ++i) column(table.outputs[i])[row] = values[i];
    }
  }

  const Plan& plan_;
  Scratch& scratch_;
  std::uint32_t* slots_;
  std::size_t features_;
  std::size_t rows_;
};

}  // namespace innet::detail::engine
