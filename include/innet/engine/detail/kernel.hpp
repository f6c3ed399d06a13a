#pragma once

#include <array>
#include <utility>

#include <innet/core/cpu.hpp>
#include <innet/engine/detail/columns.hpp>
#include <innet/engine/detail/isa.hpp>
#include <innet/engine/detail/tile.hpp>

namespace innet::detail::engine {

/// One thread's working memory for a block of rows.
struct Scratch {
  /// A block of keys, one for lookups' results or the high words of wide keys, and a spare row that
  /// a loop's pointer may step into at its end.
  AlignedVector<std::uint32_t> slots;
  Words words;  ///< The program's slots, each as a column with a word for every row of a block.
  /// A chunk that loads may reach back into, and then rows of bit vectors, each with its summary.
  AlignedVector<std::uint8_t> tile;

  /// The calling thread's. It allocates only for a plan that needs more than any before it.
  static Scratch& for_plan(const Plan& plan) {
    thread_local Scratch scratch;
    const auto grow = [](auto& buffer, std::size_t needed) {
      if (buffer.size() < needed) buffer.resize(needed);
    };
    grow(scratch.slots, (2 * plan.block + 1) * plan.schema.features.size());
    grow(scratch.tile, chunk_bytes + plan.tile_bytes);
    const auto words = plan.program.slots * plan.block;
    plan.short_words ? grow(std::get<0>(scratch.words), words)
                     : grow(std::get<1>(scratch.words), words);
    return scratch;
  }

  template <class Word>
  Word* columns() {
    return std::get<AlignedVector<Word>>(words).data();
  }
};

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
    if (!plan.layered) steps.load(scratch.slots.data(), plan.schema.features);
    steps.run();
  }

 private:
  using Lanes = typename Chunk<Word>::Lanes;
  static constexpr std::size_t lanes = chunk_bytes / sizeof(Word);

  BlockRunner(const Plan& plan, Scratch& scratch, std::size_t rows)
      : plan_(plan),
        slots_(scratch.slots.data()),
        columns_(scratch.columns<Word>()),
        tile_(scratch.tile.data() + chunk_bytes),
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
  }

  Word* column(std::size_t field) const { return columns_ + field * block_rows; }

  /// A level at a time for all rows, so that their loads overlap.
  void rank(const Ranker& ranker) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      std::uint32_t* const keys = slots_ + ranker.feature;
      std::uint32_t* const at = keys + features_ * plan_.block;  // No lookup has run yet.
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

  /// Writes to `labels`, if that is not null, in place of the lookup's slot.
  void look_up(const Lookup& lookup, std::uint32_t* labels) const {
    with_indices(lookup.terms.size(), [&](auto terms) { this->look_up(lookup, labels, terms); });
  }

  template <std::size_t... T>
  void look_up(const Lookup& lookup, std::uint32_t* labels,
               std::index_sequence<T...> /*terms*/) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      const std::array tables{lookup.terms[T].table.data()...};
      // Counting slots from the first term's spares a register.
      const std::ptrdiff_t first = lookup.terms[0].slot;
      const std::array<std::ptrdiff_t, sizeof...(T)> slots{lookup.terms[T].slot - first...};
      const auto* const classes = lookup.classes.data();
      const auto* row = slots_ + first;
      auto* out = labels == nullptr ? slots_ + lookup.target : labels;
      const auto step = features_;
      const auto out_step = labels == nullptr ? step : 1;
      INNET_DETAIL_UNROLL
      for (auto left = rows_; left > 0; --left, row += step, out += out_step) {
        *out = classes[(tables[T][row[slots[T]]] + ...)];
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
    TileScorer<Isa, Word, Rows>(bank, slots_ + first * features_, features_, columns_ + first,
                                tile_)
        .run();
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
  bool (*double_keys)(const KeyPattern& pattern, const double* values, std::size_t count,
                      std::uint32_t* keys);

  template <class Isa>
  static EntryPoints of(const Plan& plan) {
    using Short = BlockRunner<Isa, std::uint32_t>;
    using Long = BlockRunner<Isa, std::uint64_t>;
    return {plan.short_words ? &Short::run_block : &Long::run_block, Isa::template keys_of<float>,
            Isa::template keys_of<double>};
  }
};

inline EntryPoints entry_points([[maybe_unused]] Kernel kernel, const Plan& plan) {
#if defined(__x86_64__)
  if (kernel == Kernel::avx2) return EntryPoints::of<Avx2>(plan);
#endif
  return EntryPoints::of<Portable>(plan);
}

}  // namespace innet::detail::engine
