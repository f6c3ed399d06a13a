#pragma once

#include <array>
#include <cstring>
#include <utility>

#include <innet/core/cpu.hpp>
#include <innet/engine/detail/columns.hpp>
#include <innet/engine/detail/isa.hpp>
#include <innet/engine/detail/scratch.hpp>

namespace innet::detail::engine {

/// Runs a plan on a block of rows whose keys are in the scratch.
/// Every loop copies what it needs, so that no store can be taken to change it.
template <class Isa, class Word>
class BlockRunner {
 public:
  /// A plan that looks the label up writes it to `labels`. Any other leaves its columns.
  static void run_block(const Plan& plan, Scratch& scratch, std::size_t rows,
                        std::uint32_t* labels) {
    if (plan.layered) BlockRunner(plan, scratch, rows).run(plan.looks_up_label ? labels : nullptr);
    if (plan.looks_up_label) return;
    const ColumnRunner<Isa, Word> steps(plan, scratch.columns<Word>(), rows);
    if (!plan.layered) steps.load(scratch.slots(), plan.schema.features.size());
    steps.run();
  }

 private:
  using Lanes = typename Chunk<Word>::Lanes;
  using Bits = Chunk<std::uint64_t>::Lanes;
  static constexpr std::size_t lanes = chunk_bytes / sizeof(Word);

  BlockRunner(const Plan& plan, Scratch& scratch, std::size_t rows)
      : plan_(plan),
        slots_(scratch.slots()),
        columns_(scratch.columns<Word>()),
        tile_(scratch.tile()),
        features_(plan.schema.features.size()),
        rows_(rows) {}

  void run(std::uint32_t* labels) const {
    for (const Ranker& ranker : plan_.rankers) rank(ranker);
    if (!plan_.looks_up_label) start_sums();
    for (const Bank& bank : plan_.banks) {
      for (const Lookup& lookup : bank.lookups) {
        look_up(lookup, &lookup == &bank.lookups.back() ? labels : nullptr);
      }
      if (plan_.looks_up_label) return;
      std::size_t row = 0;
      for (; row + tile_rows <= rows_ && bank.bytes <= bank_bytes; row += tile_rows)
        score<tile_rows>(bank, row);
      for (; row < rows_; ++row) score<1>(bank, row);
    }
    cut_sums();
  }

  Word* column(std::size_t field) const { return columns_ + field * block_rows; }

  /// A level at a time for all rows, so that their loads overlap.
  void rank(const Ranker& ranker) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      std::uint32_t* const keys = slots_ + ranker.feature;
      std::uint32_t* const at = keys + result_slot(features_, 0);  // No lookup has run yet.
      const auto step = features_;
      const auto end = rows_ * step;
      const auto descend = [&](const std::uint32_t* level, bool is_root,
                               std::uint32_t* out) INNET_DETAIL_INLINE {
        for (std::size_t i = 0; i < end; i += step) {
          const std::uint32_t first = is_root ? 0 : at[i] * Ranker::fan_out;
          out[i] = first + Isa::count_below(level + first, keys[i]);
        }
      };
      const auto& levels = ranker.levels;
      descend(levels[0].data(), true, levels.size() == 1 ? keys : at);
      for (std::size_t l = 1; l < levels.size(); ++l)
        descend(levels[l].data(), false, l + 1 == levels.size() ? keys : at);
    });
  }

  /// Calls `use` with the index sequence of length `count`, which is 1 to max_terms.
  template <std::size_t Count = 1, class Use>
  static void with_indices(std::size_t count, const Use& use) {
    if constexpr (Count < max_terms) {
      if (count > Count) return with_indices<Count + 1>(count, use);
    }
    use(std::make_index_sequence<Count>{});
  }

  /// Writes to `labels`, if that is not null, in place of the lookup's slot.
  void look_up(const Lookup& lookup, std::uint32_t* labels) const {
    with_indices(lookup.terms.size(), [&](auto terms) { this->look_up(lookup, labels, terms); });
  }

  template <std::size_t... T>
  void look_up(const Lookup& lookup, std::uint32_t* labels,
               std::index_sequence<T...> /*terms*/) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      const std::array tables{lookup.terms[T].table.data()...};
      const std::array keys{slots_ + lookup.terms[T].slot...};
      const auto* const classes = lookup.classes.data();
      auto* const results = slots_ + lookup.target;
      const auto step = features_;
      const auto end = rows_ * step;
      if (labels == nullptr) {
        for (std::size_t i = 0; i < end; i += step)
          results[i] = classes[(tables[T][keys[T][i]] + ...)];
      } else {
        auto* out = labels;
        for (std::size_t i = 0; i < end; i += step) *out++ = classes[(tables[T][keys[T][i]] + ...)];
      }
    });
  }

  void start_sums() const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      for (std::size_t sum = 0; sum < plan_.starts.size(); ++sum) {
        const Lanes start = Lanes{} + static_cast<Word>(plan_.starts[sum]);
        Word* const out = column(sum);
        for (std::size_t row = 0, end = rows_; row < end; row += lanes)
          *reinterpret_cast<Lanes*>(out + row) = start;
      }
    });
  }

  template <std::size_t Rows>
  void score(const Bank& bank, std::size_t first) const {
    for (std::size_t v = 0; v < bank.vectors.size(); v += max_terms) {
      with_indices(std::min(max_terms, bank.vectors.size() - v),
                   [&](auto terms) { this->intersect(bank, v, first, Rows, terms); });
    }
    for (const Scan& scan : bank.scans) {
      if (scan.sums == 1) {
        scan.wide ? add_one<Rows, true>(bank, scan, first)
                  : add_one<Rows, false>(bank, scan, first);
      } else {
        scan.wide ? add_many<Rows, true>(bank, scan, first)
                  : add_many<Rows, false>(bank, scan, first);
      }
    }
  }

  /// ANDs some of each row's vectors, from the `v`th on, into the tile. After the last comes the
  /// summary, if it is needed, with a bit for each byte that is not 0.
  template <std::size_t... T>
  void intersect(const Bank& bank, std::size_t v, std::size_t first, std::size_t rows,
                 std::index_sequence<T...> /*terms*/) const {
    const auto loop = [&](auto again, auto summarize) INNET_DETAIL_INLINE {
      const BitVectors* const vectors = &bank.vectors[v];
      const auto bytes = bank.bytes;
      for (std::size_t r = 0; r < rows; ++r) {
        const std::uint32_t* const slots = slots_ + (first + r) * features_;
        const std::array from{vectors[T].bytes.data() +
                              vectors[T].offset.table[slots[vectors[T].offset.slot]]...};
        std::uint8_t* const out = tile_ + r * tile_stride;
        std::uint8_t* summary = out + bytes;
        for (std::size_t i = 0; i < bytes; i += chunk_bytes, summary += chunk_bytes / 8) {
          Bits all = (*reinterpret_cast<const Bits*>(from[T] + i) & ...);
          if (again) all &= *reinterpret_cast<const Bits*>(out + i);
          *reinterpret_cast<Bits*>(out + i) = all;
          if (!summarize) continue;
          const std::uint32_t nonzero = Isa::nonzero_bytes(all);
          std::memcpy(summary, &nonzero, sizeof nonzero);
        }
      }
    };
    const bool summarize = bank.any_wide && v + sizeof...(T) == bank.vectors.size();
    Isa::run([&]() INNET_DETAIL_INLINE {
      if (v > 0) return loop(std::true_type{}, summarize);
      summarize ? loop(std::false_type{}, std::true_type{})
                : loop(std::false_type{}, std::false_type{});
    });
  }

  /// The winning entry of a table whose bits end at `bits`, and whose summary ends at `summary`.
  /// A load may reach into the table before, but this one's default has a bit that comes first.
  template <bool Wide>
  [[gnu::always_inline]] static std::size_t winner(const std::uint8_t* bits,
                                                   const std::uint8_t* summary) {
    std::size_t byte = 0;
    if constexpr (Wide) {
      // Only a table of over 512 entries needs a second word.
      while (__builtin_expect(std::memcmp(summary - 8, "\0\0\0\0\0\0\0", 8) == 0, 0)) {
        summary -= 8;
        byte += 64;
      }
      byte += Isa::zeros_before(summary);
    }
    return byte * 8 + Isa::zeros_before(bits - byte);
  }

  template <std::size_t Rows, bool Wide>
  void add_one(const Bank& bank, const Scan& scan, std::size_t first) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      const Word* const values = std::get<AlignedVector<Word>>(bank.values).data();
      const std::uint8_t* const tile = tile_;
      const std::uint8_t* const summaries = tile + bank.bytes;
      std::array<Word, Rows> sums{};
      for (const Scan::Table table : scan.tables) {
        const Word* own = values + table.first_value;
        asm("" : "+r"(own));  // Or compilers redo this addition for each row.
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r) {
          sums[r] += own[winner<Wide>(tile + table.end_byte + r * tile_stride,
                                      summaries + table.end_byte / 8 + r * tile_stride)];
          // Keeps the sums in scalar registers. Compilers would gather them into a vector.
          asm("" : "+r"(sums[r]));
        }
      }
      Word* const totals = column(scan.first_sum) + first;
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) totals[r] += sums[r];
    });
  }

  template <std::size_t Rows, bool Wide>
  void add_many(const Bank& bank, const Scan& scan, std::size_t first) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      const Word* const values = std::get<AlignedVector<Word>>(bank.values).data();
      const std::uint8_t* const tile = tile_;
      const std::uint8_t* const summaries = tile + bank.bytes;
      Lanes sums[Rows] = {};
      for (const Scan::Table table : scan.tables) {
        const auto* const own = reinterpret_cast<const Lanes*>(values + table.first_value);
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r) {
          sums[r] += own[winner<Wide>(tile + table.end_byte + r * tile_stride,
                                      summaries + table.end_byte / 8 + r * tile_stride)];
        }
      }
      alignas(chunk_bytes) std::array<Word, Rows * lanes> words;
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) *reinterpret_cast<Lanes*>(&words[r * lanes]) = sums[r];
      for (std::size_t k = 0; k < scan.sums; ++k) {
        Word* const totals = column(scan.first_sum + k) + first;
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r) totals[r] += words[r * lanes + k];
      }
    });
  }

  void cut_sums() const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      // A few rows go one by one, since a chunk cannot be loaded until its words' stores are done.
      const auto chunked = rows_ / lanes * lanes;
      for (std::size_t sum = 0; sum < plan_.masks.size(); ++sum) {
        const auto mask = static_cast<Word>(plan_.masks[sum]);
        Word* const words = column(sum);
        for (std::size_t row = 0; row < chunked; row += lanes)
          *reinterpret_cast<Lanes*>(words + row) &= mask;
        for (auto row = chunked; row < rows_; ++row) words[row] &= mask;
      }
    });
  }

  const Plan& plan_;
  std::uint32_t* slots_;
  Word* columns_;
  std::uint8_t* tile_;
  std::size_t features_;
  std::size_t rows_;
};

struct EntryPoints {
  void (*run)(const Plan& plan, Scratch& scratch, std::size_t rows, std::uint32_t* labels);
  bool (*float_keys)(const KeyPattern& pattern, const float* values, std::size_t count,
                     std::uint32_t* keys);

  template <class Isa>
  static EntryPoints of(const Plan& plan) {
    using Short = BlockRunner<Isa, std::uint32_t>;
    using Long = BlockRunner<Isa, std::uint64_t>;
    return {plan.short_words ? &Short::run_block : &Long::run_block, Isa::float_keys};
  }
};

inline EntryPoints entry_points([[maybe_unused]] Kernel kernel, const Plan& plan) {
#if defined(__x86_64__)
  if (kernel == Kernel::avx2) return EntryPoints::of<Avx2>(plan);
#endif
  return EntryPoints::of<Portable>(plan);
}

}  // namespace innet::detail::engine
