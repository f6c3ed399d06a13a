#pragma once

#include <array>
#include <span>
#include <utility>

#include <innet/core/cpu.hpp>
#include <innet/engine/detail/columns.hpp>
#include <innet/engine/detail/isa.hpp>
#include <innet/engine/detail/one_row.hpp>
#include <innet/engine/detail/tile.hpp>
#include <innet/engine/detail/winner.hpp>

namespace innet::detail::engine {

/// One thread's working memory for a block of rows.
struct Scratch {
  /// A block of keys, one for lookups' results or the high words of wide keys, and a spare row that
  /// a loop's pointer may step into at its end.
  AlignedVector<std::uint32_t> slots;
  /// The program's slots, each as a column with a word for every row of a block. After them come
  /// the sums of a walk or of terms, row after row.
  Words words;
  std::vector<std::uint64_t> numbers;  ///< Those of terms, row after row.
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
    if (plan.terms) grow(scratch.numbers, plan.terms->numbers.size() * plan.block);
    // A tree's last chunk may reach up to a chunk past the last row's sums.
    constexpr auto lanes = lanes_of<std::uint32_t>;
    const auto words = (plan.program.slots + round_up(plan.sums, lanes)) * plan.block + lanes;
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
  /// `cells` are the keys in the scratch or, for a walk that `reads_values`, those.
  /// True if it wrote `labels`, which is null for a regressor. Otherwise it leaves its columns.
  template <class Cell>
  static bool run_block(const Plan& plan, Scratch& scratch, const Cell* cells, std::size_t rows,
                        std::uint32_t* labels) {
    const BlockRunner block(plan, scratch, rows);
    if (plan.walks(rows)) return block.walk(cells, labels);
    if (plan.terms) return block.add_up_terms(scratch.numbers.data(), labels);
    if (plan.layered) return block.run_banks(labels);
    const ColumnRunner<Isa, Word> steps(plan, block.columns_, rows);
    steps.load(block.slots_, plan.schema.features);
    steps.run();
    return false;
  }

 private:
  using Lanes = typename Chunk<Word>::Lanes;
  static constexpr std::size_t lanes = lanes_of<Word>;

  BlockRunner(const Plan& plan, Scratch& scratch, std::size_t rows)
      : plan_(plan),
        slots_(scratch.slots.data()),
        columns_(scratch.columns<Word>()),
        tile_(scratch.tile.data() + chunk_bytes),
        features_(plan.schema.features.size()),
        rows_(rows) {}

  const Word* starts() const { return std::get<AlignedVector<Word>>(plan_.starts).data(); }
  Word* row_sums() const { return columns_ + plan_.program.slots * plan_.block; }

  template <class Cell>
  bool walk(const Cell* cells, std::uint32_t* labels) const {
    const Walk& walk = *plan_.walk;
    if (walk.gives_labels) {
      walk_rows(walk, walk.trees[0], cells, features_, rows_, is_cold<Cell>, labels);
      return true;
    }
    Isa::run([&]() INNET_DETAIL_INLINE { sum_leaves(plan_, cells, features_, rows_, row_sums()); });
    return decide_by_rows(labels);
  }

  bool add_up_terms(std::uint64_t* numbers, std::uint32_t* labels) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      sum_terms<Isa>(plan_, slots_, features_, rows_, numbers, row_sums());
    });
    return decide_by_rows(labels);
  }

  bool decide_by_rows(std::uint32_t* labels) const {
    const Word* const sums = row_sums();
    const auto stride = round_up(plan_.sums, lanes);
    if (!plan_.rivals.empty()) {
      Isa::run([&]() INNET_DETAIL_INLINE { write_winners<Isa>(plan_, sums, rows_, labels); });
      return true;
    }
    for (std::size_t sum = 0; sum < plan_.sums; ++sum) {
      Word* const out = columns_ + sum * plan_.block;
      for (std::size_t r = 0, rows = rows_; r < rows; ++r) out[r] = sums[r * stride + sum];
    }
    ColumnRunner<Isa, Word>(plan_, columns_, rows_).run();
    return false;
  }

  bool run_banks(std::uint32_t* labels) const {
    for (const Ranker& ranker : plan_.rankers) rank(ranker);
    if (!plan_.looks_up_label) start_sums();
    for (const Bank& bank : plan_.banks) {
      for (const Lookup& lookup : bank.lookups) {
        look_up(lookup, plan_.looks_up_label && &lookup == &bank.lookups.back() ? labels : nullptr);
      }
      if (plan_.looks_up_label) return true;
      std::size_t row = 0;
      for (; row + tile_rows <= rows_ && bank.bytes <= bank_bytes; row += tile_rows)
        score<tile_rows>(bank, row);
      for (; row < rows_; ++row) score<1>(bank, row);
    }
    if (rows_ < lanes && !plan_.rivals.empty()) {
      for (std::size_t r = 0; r < rows_; ++r)
        labels[r] = winner_among(plan_.rivals, columns_ + r, block_rows);
      return true;
    }
    ColumnRunner<Isa, Word>(plan_, columns_, rows_).run();
    return false;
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
      for (std::size_t sum = 0; sum < plan_.sums; ++sum) {
        const Lanes start = Lanes{} + starts()[sum];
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

template <class Cell>
using BlockFunction = bool (*)(const Plan& plan, Scratch& scratch, const Cell* cells,
                               std::size_t rows, std::uint32_t* labels);

template <class Isa, class Cell>
BlockFunction<Cell> block_function(const Plan& plan) {
  return plan.short_words ? &BlockRunner<Isa, std::uint32_t>::template run_block<Cell>
                          : &BlockRunner<Isa, std::uint64_t>::template run_block<Cell>;
}

/// One kernel's functions for one plan.
struct EntryPoints {
  /// Those for rows of floats, or of doubles.
  template <class Value>
  struct For {
    bool (*keys)(const KeyPattern& pattern, const Value* values, std::size_t count,
                 std::uint32_t* keys);
    bool (*are_floats)(const Value* values, std::size_t count);
    BlockFunction<Value> run;
    bool (*screen)(const Screen& screen, const Value* rows, std::size_t count,
                   std::uint32_t* labels);
    RowLabeller<Value> label;

    template <class Isa>
    static For of(const Plan& plan) {
      return {Isa::template keys_of<Value>, Isa::are_floats, block_function<Isa, Value>(plan),
              screen_rows<Isa, Value>, row_labeller<Isa, Value>(plan)};
    }
  };

  BlockFunction<std::uint32_t> run;
  std::tuple<For<float>, For<double>> by_type;

  template <class Value>
  const For<Value>& on() const {
    return std::get<For<Value>>(by_type);
  }

  template <class Isa>
  static EntryPoints of(const Plan& plan) {
    return {block_function<Isa, std::uint32_t>(plan),
            {For<float>::of<Isa>(plan), For<double>::of<Isa>(plan)}};
  }
};

inline EntryPoints entry_points([[maybe_unused]] Kernel kernel, const Plan& plan) {
#if defined(__x86_64__)
  if (kernel == Kernel::avx2) return EntryPoints::of<Avx2>(plan);
#endif
  return EntryPoints::of<Portable>(plan);
}

}  // namespace innet::detail::engine
