#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <innet/engine/detail/plan.hpp>

namespace innet::detail::engine {

/// Runs a flat program on a block of rows, a step at a time. Each slot is a column of the block.
/// Every loop copies what it needs, so that no store can be taken to change it.
template <class Isa, class Word>
class ColumnRunner {
 public:
  ColumnRunner(const Plan& plan, Word* columns, std::size_t rows)
      : program_(plan.program), columns_(columns), stride_(plan.block), rows_(rows) {}

  /// Fills the first columns from keys that lie row after row. The high words of wide keys lie
  /// likewise, a block further on.
  void load(const std::uint32_t* keys, const std::vector<Feature>& features) const {
    const auto width = features.size();
    for (std::size_t f = 0; f < width; ++f) {
      Word* const out = column(f);
      for (std::size_t r = 0, rows = rows_; r < rows; ++r) out[r] = keys[r * width + f];
      if constexpr (sizeof(Word) == 8) {
        for (std::size_t r = 0; features[f].type.width() > 32 && r < rows_; ++r) {
          out[r] |= Word{keys[(stride_ + r) * width + f]} << 32U;
        }
      }
    }
  }

  void run() const {
    Isa::run([self = *this]() INNET_DETAIL_INLINE {
      for (const flat::Step& step : self.program_.steps) {
        step.is_table ? self.apply(self.program_.tables[step.target]) : self.compute(step);
      }
    });
  }

 private:
  using Lanes = typename Chunk<Word>::Lanes;
  using Op = Alu::Op;
  static constexpr std::size_t lanes = chunk_bytes / sizeof(Word);

  [[gnu::always_inline]] Word* column(std::size_t slot) const { return columns_ + slot * stride_; }

  [[gnu::always_inline]] void compute(const flat::Step& step) const {
    // A few rows go one by one, since a chunk cannot be loaded until its words' stores are done.
    const auto done = rows_ < lanes ? 0 : compute_chunks(step);
    const auto [is_table, op, target, mask, a, b, c] = step;
    Word* const out = column(target);
    for (auto row = done; row < rows_; ++row) {
      const auto read = [&](const Operand& x) {
        return x.is_field ? column(x.value)[row] : x.value;
      };
      out[row] = static_cast<Word>(evaluate(op, read(a), read(b), read(c)) & mask);
    }
  }

  /// Returns the number of rows that it did.
  [[gnu::always_inline]] std::size_t compute_chunks(const flat::Step& step) const {
    // An operand is a column, or one chunk of a constant that is read again and again.
    Lanes constants[3];
    const Lanes* from[3];
    std::size_t moves[3];
    const auto prepare = [&](std::size_t i, const Operand& x) INNET_DETAIL_INLINE {
      constants[i] = Lanes{} + static_cast<Word>(x.value);
      from[i] = x.is_field ? reinterpret_cast<const Lanes*>(column(x.value)) : &constants[i];
      moves[i] = x.is_field ? ~std::size_t{0} : 0;
    };
    prepare(0, step.a);
    prepare(1, step.b);
    prepare(2, step.c);
    auto* const out = reinterpret_cast<Lanes*>(column(step.target));
    const auto mask = static_cast<Word>(step.mask);
    const auto shift = static_cast<unsigned>(step.b.value);
    const auto chunks = rows_ / lanes;
    const auto each = [&](auto change) INNET_DETAIL_INLINE {
      for (std::size_t i = 0; i < chunks; ++i) {
        Lanes a = from[0][i & moves[0]];
        change(a, from[1][i & moves[1]], from[2][i & moves[2]]);
        out[i] = a & mask;
      }
      return chunks * lanes;
    };
    using In = const Lanes&;
    switch (step.op) {
      case Op::add:
        return each([](Lanes& a, In b, In) { a += b; });
      case Op::less:
        return each([](Lanes& a, In b, In) { a = Lanes(a < b) & 1; });
      case Op::select:
        return each([](Lanes& a, In b, In c) { a = a != 0 ? b : c; });
      case Op::bit_and:
        return each([](Lanes& a, In b, In) { a &= b; });
      case Op::xnor:
        return each([](Lanes& a, In b, In) { a = ~(a ^ b); });
      case Op::popcount:
        return each([](Lanes& a, In, In) { count_bits(a); });
      case Op::first_set:
        return each([](Lanes& a, In, In) {
          const auto empty = Lanes(a == 0);
          a = ~a & (a - 1);
          count_bits(a);
          a |= empty;
        });
      case Op::shift_left:
        return each([shift](Lanes& a, In, In) { a <<= shift; });
      case Op::shift_right:
        return each([shift](Lanes& a, In, In) { a >>= shift; });
    }
    return 0;
  }

  /// Adds neighbouring bits, then pairs, and so on. AVX2 has no instruction for it.
  [[gnu::always_inline]] static void count_bits(Lanes& x) {
    constexpr Word ones = ~Word{0};
    x -= (x >> 1) & (ones / 3);
    x = (x & (ones / 5)) + ((x >> 2) & (ones / 5));
    x = (x + (x >> 4)) & (ones / 17);
    x += x >> 8;
    x += x >> 16;
    if constexpr (sizeof(Word) == 8) x += x >> 32;
    x &= 127;
  }

  /// Every row finds its action before any output is written, since one may take a key's slot.
  [[gnu::always_inline]] void apply(const flat::Table table) const {
    std::array<std::uint32_t, most_block_rows> at;
    const auto rows = rows_;
    const std::uint32_t* const numbers = program_.numbers.data();
    const Word* const keys = column(table.slot);
    if (table.index == flat::Index::direct) {
      for (std::size_t r = 0; r < rows; ++r) {
        // From std::max, GCC would make a branch that cannot be predicted.
        const auto above = (keys[r] - table.base) & -std::uint64_t{keys[r] > table.base};
        at[r] =
            numbers[table.first + std::min<std::uint64_t>(above, table.count - 1)] * table.outputs;
      }
    } else if (table.index == flat::Index::search) {
      search(program_.words.data() + table.base, table.count, keys, at.data());
      for (std::size_t r = 0; r < rows; ++r) at[r] = numbers[table.first + at[r]] * table.outputs;
    } else {
      descend(table.first, at.data());
      for (std::size_t r = 0; r < rows; ++r) at[r] = (at[r] - flat::leaf) * table.outputs;
    }
    for (std::size_t i = 0; i < table.outputs; ++i) {
      const std::uint64_t* const values = program_.words.data() + table.first_value + i;
      Word* const out = column(numbers[table.first_target + i]);
      INNET_DETAIL_UNROLL
      for (std::size_t r = 0; r < rows; ++r) out[r] = static_cast<Word>(values[at[r]]);
    }
  }

  /// This and the next go a level at a time for all rows, so that their loads overlap.
  [[gnu::always_inline]] void search(const std::uint64_t* firsts, std::uint32_t count,
                                     const Word* keys, std::uint32_t* at) const {
    std::fill_n(at, rows_, 0);
    for (; count > 1; count -= count / 2) {
      const auto half = count / 2;
      for (std::size_t r = 0, rows = rows_; r < rows; ++r) {
        at[r] += half & -static_cast<std::uint32_t>(firsts[at[r] + half] <= keys[r]);
      }
    }
  }

  [[gnu::always_inline]] void descend(std::uint32_t root, std::uint32_t* links) const {
    const flat::Branch* const branches = program_.branches.data();
    std::array<std::uint32_t, most_block_rows> open;  // The rows that are not at a leaf yet.
    std::iota(open.data(), open.data() + rows_, 0U);
    std::fill_n(links, rows_, root);
    for (auto count = root < flat::leaf ? rows_ : 0; count > 0;) {
      for (std::size_t i = 0, end = std::exchange(count, 0); i < end; ++i) {
        const auto r = open[i];
        const flat::Branch& branch = branches[links[r]];
        const bool holds = (column(branch.slot)[r] & branch.mask) - branch.low <= branch.span;
        const auto link = links[r] = branch.next[static_cast<unsigned>(holds)];
        open[count] = r;
        count += static_cast<unsigned>(link < flat::leaf);
      }
    }
  }

  const flat::Program& program_;
  Word* columns_;
  std::size_t stride_;
  std::size_t rows_;
};

}  // namespace innet::detail::engine
