#pragma once

#include <map>
#include <optional>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/verify/common/dataflow.hpp>
#include <innet/verify/common/dyadic.hpp>

namespace innet::detail {

/// A table whose outputs are added to scores.
struct AddedTable {
  const Dataflow::Lookup* lookup;
  std::multimap<std::uint32_t, std::uint32_t> outputs{};  ///< By score.

  /// What an action adds to a score, in units. The sum does not overflow.
  std::uint64_t added(std::uint32_t action, std::size_t score) const {
    std::uint64_t sum = 0;
    for (auto [own, end] = outputs.equal_range(to_index(score)); own != end; ++own) {
      sum += lookup->table->actions[action][own->second];
    }
    return sum;
  }
};

/// Tables on slices of one value n, and on sums of two slices, that together stand for a polynomial
/// in n. Members throw NoProof.
class Slices {
 public:
  Slices(const Dataflow& flow, const std::vector<const AddedTable*>& tables) {
    std::map<Dataflow::Id, std::uint64_t> positions;
    for (const AddedTable* table : tables) {
      const auto id = table->lookup->keys[0];
      const auto& key = flow[id];
      if (key.is(Alu::Op::add)) continue;
      if (!key.is(Alu::Op::shift_right) || key.a != value_.value_or(key.a)) throw not_slices();
      value_ = key.a;
      positions[id] = flow[key.b].largest;
      if (!slices_.emplace(positions[id], Part{table, flow.width(id)}).second) throw not_slices();
    }
    for (const AddedTable* table : tables) {
      const auto id = table->lookup->keys[0];
      if (positions.contains(id)) continue;
      const auto& key = flow.whole(id);
      if (key.a == key.b || !positions.contains(key.a) || !positions.contains(key.b))
        throw not_slices();
      const auto pair = std::minmax(positions[key.a], positions[key.b]);
      if (!pairs_.emplace(pair, Part{table, flow.width(id)}).second) throw not_slices();
    }
  }

  Dataflow::Id value() const { return *value_; }

  /// What the tables add to `score`, less `linear * n + square * n^2`, for n up to `largest`.
  ///
  /// With n as the sum of w * s over the slices, that polynomial is the sum of linear * w * s +
  /// square * w^2 * s^2 over the slices and of square * w * v * 2 * s * t over the pairs. Where a
  /// pair has a table, 2 * s * t is written as (s + t)^2 - s^2 - t^2.
  Bounds error(std::size_t score, const Dyadic& unit, const Dyadic& linear, const Dyadic& square,
               std::uint64_t largest) const {
    const auto weight = [](std::uint64_t position) { return Dyadic(std::uint64_t{1} << position); };
    const auto most = [&](std::uint64_t position) {
      return std::min(largest >> position, low_bits(slices_.at(position).width));
    };
    Bounds total;
    std::uint64_t covered = 0;
    for (const auto& [i, slice] : slices_) {
      if (i != covered) throw not_slices();
      covered += slice.width;
      Dyadic own_square = square * weight(i) * weight(i);
      for (const auto& [j, other] : slices_) {
        const Dyadic product = square * weight(i) * weight(j);
        const auto pair = pairs_.find(std::minmax(i, j));
        if (pair != pairs_.end()) own_square = own_square - product;
        if (j <= i) continue;
        if (pair != pairs_.end()) {
          total = total + table_error(pair->second, score, unit, {}, product, most(i) + most(j));
        } else {
          const Dyadic left_out = product * Dyadic(most(i)) * Dyadic(most(j));
          total = total - Bounds::between({}, left_out + left_out);
        }
      }
      total = total + table_error(slice, score, unit, linear * weight(i), own_square, most(i));
    }
    if (width_for(largest) > covered) throw not_slices();
    return total;
  }

 private:
  struct Part {
    const AddedTable* table;
    unsigned width;  ///< Of its key.
  };

  static NoProof not_slices() { return {"a feature's tables are not on slices of one value"}; }

  static Bounds table_error(const Part& part, std::size_t score, const Dyadic& unit,
                            const Dyadic& linear, const Dyadic& square, std::uint64_t largest) {
    const auto runs = runs_of(*part.table->lookup->table, part.width);
    if (!runs || largest > limits::entries.most) throw not_slices();
    const auto error_at = [&](std::uint64_t key) {
      const Dyadic n(key);
      return unit * Dyadic(part.table->added(run_at(*runs, key).value, score)) -
             (linear + square * n) * n;
    };
    auto bounds = Bounds::point(error_at(0));
    for (std::uint64_t key = 1; key <= largest; ++key) bounds.include(error_at(key));
    return bounds;
  }

  std::optional<Dataflow::Id> value_;
  std::map<std::uint64_t, Part> slices_;  ///< By the position of the lowest bit.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Part> pairs_;
};

}  // namespace innet::detail
