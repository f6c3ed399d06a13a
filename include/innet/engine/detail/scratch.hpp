#pragma once

#include <innet/engine/detail/plan.hpp>

namespace innet::detail::engine {

/// One thread's working memory for a block of rows.
class Scratch {
 public:
  /// The calling thread's. It allocates only for a plan that needs more than any before it.
  static Scratch& for_plan(const Plan& plan) {
    thread_local Scratch scratch;
    const auto grow = [](auto& buffer, std::size_t needed) {
      if (buffer.size() < needed) buffer.resize(needed);
    };
    grow(scratch.slots_, plan.scratch.slots);
    grow(scratch.tile_, chunk_bytes + plan.scratch.tile);
    if (plan.short_words) {
      grow(std::get<0>(scratch.columns_), plan.scratch.columns);
    } else {
      grow(std::get<1>(scratch.columns_), plan.scratch.columns);
    }
    return scratch;
  }

  /// Rows of keys, then rows of lookup results.
  std::uint32_t* slots() { return slots_.data(); }

  /// The program's slots, each with a word for every row of a block.
  template <class Word>
  Word* columns() {
    return std::get<AlignedVector<Word>>(columns_).data();
  }

  /// Rows of bit vectors, each followed by its summary. A load may begin a little before it.
  std::uint8_t* tile() { return tile_.data() + chunk_bytes; }

 private:
  AlignedVector<std::uint32_t> slots_;
  Words columns_;
  AlignedVector<std::uint8_t> tile_;
};

}  // namespace innet::detail::engine
