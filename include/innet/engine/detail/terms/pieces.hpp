#pragma once

#include <map>
#include <optional>
#include <vector>

#include <innet/engine/detail/axis.hpp>
#include <innet/pipeline/graph/operations.hpp>

namespace innet::detail::engine {

/// Folds the steps that lead from a feature's key to a value into one Piece, for the keys of one
/// interval. There the feature's tables give constants, and so most steps fall away.
class PieceFolder {
 public:
  /// `steps` has the ALU step that writes each value, or null. `constants` has what the tables
  /// give.
  PieceFolder(const Graph& graph, const std::vector<const Alu*>& steps,
              const std::map<ValueId, std::uint64_t>& constants)
      : graph_(graph), steps_(steps), constants_(constants) {}

  /// Nothing if no Piece can say it.
  std::optional<Piece> fold(const Operand& x) {
    if (!x.is_field) return constant(x.value);
    const auto id = to_index(x.value);
    const auto all = low_bits(graph_.values[id].width);
    if (id < graph_.schema.features.size()) return Piece{.mask = all};
    if (const auto found = constants_.find(id); found != constants_.end())
      return constant(found->second);
    if (steps_[id] == nullptr || ++steps_taken_ > most_steps) return std::nullopt;
    auto piece = fold(*steps_[id]);
    if (!piece) return std::nullopt;
    if (piece->add == 0) {
      piece->mask &= (all << piece->right) >> piece->left;
    } else {
      piece->cut &= all;
    }
    return piece->mask == 0 ? constant(piece->of(0)) : *piece;
  }

 private:
  static constexpr std::size_t most_steps = 64;

  static Piece constant(std::uint64_t value) { return {.add = value}; }

  std::optional<Piece> fold(const Alu& step) {
    auto a = fold(step.a);
    if (!a) return std::nullopt;
    if (step.op == Alu::Op::select)
      return a->mask == 0 ? fold(a->add != 0 ? step.b : step.c) : std::nullopt;
    const auto b = fold(step.b);
    if (!b || b->mask != 0) return std::nullopt;
    if (a->mask == 0) return constant(evaluate(step.op, a->add, b->add, 0));

    // A Piece adds after it shifts, and shifts left before it shifts right.
    const bool is_uncut = a->cut == low_bits(64);
    const bool may_shift = is_uncut && a->add == 0;
    if (step.op == Alu::Op::add && is_uncut) {
      a->add += b->add;
    } else if (step.op == Alu::Op::shift_right && may_shift) {
      a->right += to_index(b->add);
    } else if (step.op == Alu::Op::shift_left && may_shift && a->right == 0) {
      a->left += to_index(b->add);
    } else {
      return std::nullopt;
    }
    return a->left < 64 && a->right < 64 ? *a : constant(0);
  }

  const Graph& graph_;
  const std::vector<const Alu*>& steps_;
  const std::map<ValueId, std::uint64_t>& constants_;
  std::size_t steps_taken_ = 0;
};

}  // namespace innet::detail::engine
