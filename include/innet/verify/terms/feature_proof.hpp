#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include <innet/models/detail/additive.hpp>
#include <innet/verify/terms/line.hpp>
#include <innet/verify/terms/slices.hpp>

namespace innet::detail {

/// Bounds what one feature's tables add to each score, less the model's term, over all its keys.
///
/// Tables on the key itself are compared run by run. Tables on slices are compared with the term as
/// a polynomial in the sliced value, and that value with the feature's. Members throw NoProof.
class FeatureProof {
 public:
  FeatureProof(const Dataflow& flow, const Additive& model, const Feature& feature, FieldId f,
               const std::vector<AddedTable>& tables)
      : type_(feature.type),
        terms_(model.terms[f]),
        stairs_(model.stairs_of(f)),
        ramp_(ramp_of(model.base, f, keys_in_range(feature))) {
    std::vector<const AddedTable*> sliced;
    for (const AddedTable& table : tables) {
      if (table.lookup->keys[0] == f) {
        whole_.emplace_back(&table, feature_runs(flow, *table.lookup));
      } else {
        sliced.push_back(&table);
      }
    }
    std::optional<LineFinder> lines;
    if (!sliced.empty()) lines.emplace(flow, slices_.emplace(flow, sliced).value(), f);

    const auto edges = find_edges(feature, lines);
    for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
      const auto first = edges[i];
      const auto last = edges[i + 1] - 1;
      pieces_.push_back({first, last, lines ? lines->on(first, last) : Line{}});
    }
    if (slices_) find_grid();
    for (Piece& piece : pieces_) place(piece);
  }

  Bounds error(std::size_t score, const Dyadic& unit) const {
    const Dyadic weight(terms_[score].weight);
    const Dyadic curvature(terms_[score].curvature);
    const Dyadic centre(terms_[score].centre);
    const Dyadic twice = curvature + curvature;
    const Dyadic start = weight * origin_ + curvature * (origin_ - centre) * (origin_ - centre);

    std::optional<Bounds> total;
    for (const Piece& piece : pieces_) {
      std::uint64_t added = 0;
      for (const auto& [table, runs] : whole_)
        added += table->added(run_at(runs, piece.first).value, score);
      // The term at the true input, less the term at the input that n stands for.
      const Bounds slope = Bounds::point(weight) + twice * (piece.input - Bounds::point(centre));
      const Bounds lost = piece.gap * (slope + curvature * piece.gap);
      const Bounds own =
          Bounds::point(unit * Dyadic(added) - start - stair(piece.first, score)) - lost;
      if (!total) total = own;
      total->include(own.low);
      total->include(own.high);
    }
    if (!slices_) return *total;
    return *total + slices_->error(score, unit, (weight + twice * (origin_ - centre)) * step_,
                                   curvature * step_ * step_, largest_);
  }

 private:
  /// Keys on which the feature's value, the model's input and the sliced value n are each a line.
  struct Piece {
    std::uint64_t first;
    std::uint64_t last;
    Line n;
    Bounds input{};  ///< What n stands for.
    Bounds gap{};    ///< The true input less that.
  };

  std::vector<std::uint64_t> find_edges(const Feature& feature,
                                        const std::optional<LineFinder>& lines) const {
    const KeyRange keys = key_range(feature);
    const auto end = keys.end();
    std::vector<std::uint64_t> edges{keys.first, ramp_.first,         ramp_.end,
                                     end,        ramp_.present.first, ramp_.present.end()};
    for (const Stair& stair : stairs_) edges.push_back(stair.first);
    for (const auto& [table, runs] : whole_) {
      for (const Run& run : runs) edges.push_back(run.first);
    }
    if (lines) {
      lines->gather_edges(edges);
      const auto bits = type_.mantissa_bits();
      const auto [first, last] = keys_in_range(feature);
      for (auto binade = first >> bits; type_.is_float() && binade <= last >> bits; ++binade)
        edges.push_back(binade << bits);
    } else if (ramp_.end - ramp_.first <= 65'536) {
      for (auto key = ramp_.first; key < ramp_.end; ++key) edges.push_back(key);
    }
    std::erase_if(edges, [&](std::uint64_t edge) { return edge < keys.first || edge > end; });
    std::sort(edges.begin(), edges.end());
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    return edges;
  }

  Real value(std::uint64_t key) const { return type_.value(key); }

  Dyadic stair(std::uint64_t key, std::size_t score) const {
    const auto next = std::partition_point(stairs_.begin(), stairs_.end(),
                                           [&](const Stair& own) { return own.first <= key; });
    return next == stairs_.begin() ? Dyadic() : Dyadic(std::prev(next)->values[score]);
  }

  Dyadic input(std::uint64_t key) const {
    if (ramp_.is_missing(key)) return Dyadic(ramp_.missing);
    if (key < ramp_.first) return Dyadic(ramp_.below);
    if (key >= ramp_.end) return Dyadic(ramp_.above);
    return Dyadic(ramp_.scale) * Dyadic(value(key)) + Dyadic(ramp_.offset);
  }

  /// Guesses what n stands for from its steepest piece. A bad guess only makes the bounds worse.
  void find_grid() {
    const Piece& steepest = *std::max_element(
        pieces_.begin(), pieces_.end(),
        [](const Piece& a, const Piece& b) { return a.n.exponent < b.n.exponent; });
    const auto& [outer, exponent, inner] = steepest.n;
    const auto key = steepest.first;
    const Real spacing =
        type_.is_float() ? value(key | 1U) - value(key & ~std::uint64_t{1}) : key_spacing(type_);
    const Real step = std::ldexp(spacing, -std::clamp(exponent.value_or(0), -64, 64));
    Real origin = value(key) - spacing * (inner + key).convert_to<Real>();
    if (type_.is_float()) origin = std::floor(origin / step) * step;
    step_ = Dyadic(ramp_.scale) * Dyadic(step);
    origin_ =
        Dyadic(ramp_.scale) * Dyadic(origin) + Dyadic(ramp_.offset) - step_ * Dyadic(outer, 0);
  }

  void place(Piece& piece) {
    const Line& n = piece.n;
    const BigInt low = n.at(piece.first);
    const BigInt high = n.at(piece.last);
    largest_ = std::max(largest_, high.convert_to<std::uint64_t>());
    piece.input = Bounds::point(origin_) + step_ * Bounds{Dyadic(low, 0), Dyadic(high, 0)};

    // Without its floor, n is a line, and so is the gap. The floor takes off less than one.
    const bool floors = low != high && *n.exponent < 0;
    const auto gap_at = [&](std::uint64_t key) {
      const Dyadic own =
          floors ? Dyadic(n.inner + key, *n.exponent) + Dyadic(n.outer, 0) : Dyadic(n.at(key), 0);
      return input(key) - origin_ - step_ * own;
    };
    piece.gap = Bounds::between(gap_at(piece.first), gap_at(piece.last));
    if (floors) piece.gap = piece.gap + step_ * Bounds{{}, Dyadic(1.0) - Dyadic(1, *n.exponent)};
  }

  FeatureType type_;
  const std::vector<Term>& terms_;
  std::span<const Stair> stairs_;
  Ramp ramp_;
  std::vector<std::pair<const AddedTable*, std::vector<Run>>> whole_;  ///< On the key itself.
  std::optional<Slices> slices_;
  std::vector<Piece> pieces_;
  Dyadic origin_;  ///< n stands for the input `origin_ + step_ * n`. Without slices, it is 0.
  Dyadic step_;
  std::uint64_t largest_ = 0;  ///< Of n.
};

}  // namespace innet::detail
