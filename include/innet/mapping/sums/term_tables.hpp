#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include <innet/mapping/sums/fixed_value.hpp>

namespace innet::detail {

/// A table of addends before they are rounded.
struct TermTable {
  std::string name;
  Key key;
  std::size_t rows;
  std::function<Real(std::size_t row, std::size_t score)> value;
  std::vector<std::uint64_t> firsts{};  ///< The first key of each row. If empty, a row is a key.
  bool is_slice = false;                ///< It stays even if rounding leaves nothing in it.
};

/// A model's terms as tables.
struct TermTables {
  std::vector<TermTable> tables;
  std::vector<Real> bias;
  std::vector<Spread<Real>> errors;  ///< For each score: the tables' sum less the true one.
  std::size_t entries = 0;           ///< About the most, with those of the scaling tables.
};

/// Splits one feature's terms among small tables.
///
/// The value n is cut into slices, n = sum of s_i * 2^k_i. A line is then a sum of a table on each
/// slice. A square also has the products of slices, and 2 * s_i * s_j = (s_i + s_j)^2 - s_i^2 -
/// s_j^2 makes each one more table, on the sum of the two.
class TermSplitter {
 public:
  /// Each score may be off by `tolerance`, before any rounding.
  TermSplitter(Graph& graph, const Additive& model, ValueId feature, Real tolerance,
               TermTables& out)
      : graph_(graph),
        feature_(feature),
        type_(graph.schema.features[feature].type),
        terms_(model.terms[feature]),
        stairs_(model.stairs_of(feature)),
        ramp_(ramp_of(model.base, feature, keys_in_range(graph.schema.features[feature]))),
        tolerance_(tolerance),
        out_(out) {}

  void run(unsigned slice_bits, MatchKind match) {
    if (stairs_.size() > 1) add_stairs(match);
    for (std::size_t k = 0; stairs_.size() == 1 && k < terms_.size(); ++k)
      out_.bias[k] += stairs_[0].values[k];
    if (std::all_of(terms_.begin(), terms_.end(), [](const Term& term) { return term.is_zero(); }))
      return;
    if (ramp_.first == ramp_.end) return add_ends(match, 0);
    if (type_.width() <= slice_bits) {
      return add({concat("feature_", feature_),
                  {feature_, MatchKind::exact},
                  type_.last_key() + 1,
                  [&terms = terms_, ramp = ramp_, type = type_](auto key, auto k) {
                    return terms[k].at(ramp.at(type, key));
                  }});
    }
    const FixedValue value(type_, ramp_, tolerance_ / 2 / steepest());
    const Real origin = ramp_.on_line(value.origin());
    expand(value, origin);
    out_.entries += value.entries();
    add_slices(value.add_steps(graph_, feature_, match), value.largest(), slice_bits);
    if (ramp_.first > 0 || ramp_.end <= type_.last_key()) add_ends(match, origin);
  }

 private:
  /// A term as `linear * n + square * n^2`, above its value at n = 0.
  struct Polynomial {
    Real linear;
    Real square;
  };

  struct Slice {
    Operand field;
    Real weight;  ///< 2 to the power of its position.
    std::uint64_t largest;
    Real partners = 0;  ///< The weights of the slices that it has a table with.
  };

  void add(TermTable table) {
    out_.entries += table.rows - 1;
    out_.tables.push_back(std::move(table));
  }

  /// The most that a term changes for each unit of the feature's value.
  Real steepest() const {
    Real slope = std::numeric_limits<Real>::min();
    for (const Term& term : terms_) {
      for (const auto key : {ramp_.first, ramp_.end - 1}) {
        slope = std::max(slope, std::abs(term.slope(ramp_.at(type_, key)) * ramp_.scale));
      }
    }
    return slope;
  }

  void expand(const FixedValue& value, Real origin) {
    const Real step = value.step() * ramp_.scale;
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      const auto [linear, square] = polynomials_.emplace_back(
          Polynomial{terms_[k].slope(origin) * step, terms_[k].curvature * step * step});
      out_.bias[k] += terms_[k].at(origin);
      Spread<Real> lost;  // With the part of a step that n leaves out.
      for (const Real gap : {value.gap().low, value.gap().high}) {
        lost.include(-gap * linear);
        lost.include(-gap * (linear + 2 * square * static_cast<Real>(value.largest() + 1)));
      }
      out_.errors[k] += lost;
    }
  }

  void add_stairs(MatchKind match) {
    std::vector<std::uint64_t> firsts;
    firsts.reserve(stairs_.size());
    for (const Stair& stair : stairs_) firsts.push_back(stair.first);
    add({concat("feature_", feature_, "_stairs"),
         {feature_, match},
         stairs_.size(),
         [stairs = stairs_](auto row, auto k) { return stairs[row].values[k]; },
         firsts});
  }

  /// Off the line, this table makes up the difference from the term at `origin`.
  void add_ends(MatchKind match, Real origin) {
    std::vector<std::uint64_t> firsts;
    std::vector<Real> inputs;
    const auto add_run = [&](std::uint64_t first, std::uint64_t end, Real input) {
      if (first == end) return;
      firsts.push_back(first);
      inputs.push_back(input);
    };
    const auto present_end = std::min(ramp_.present.last, type_.last_key()) + 1;
    add_run(0, ramp_.present.first, ramp_.missing);
    add_run(ramp_.present.first, ramp_.first, ramp_.below);
    add_run(ramp_.first, ramp_.end, origin);
    add_run(ramp_.end, present_end, ramp_.above);
    add_run(present_end, type_.last_key() + 1, ramp_.missing);
    const bool has_line = ramp_.first < ramp_.end;
    add({concat("feature_", feature_),
         {feature_, match},
         inputs.size(),
         [&terms = terms_, inputs, origin, has_line](auto row, auto k) {
           return terms[k].at(inputs[row]) - (has_line ? terms[k].at(origin) : 0);
         },
         firsts});
  }

  void add_slices(Operand value, std::uint64_t largest, unsigned slice_bits) {
    const auto width = width_for(largest);
    const auto count = (width + slice_bits - 1) / slice_bits;
    std::vector<Slice> slices;
    for (unsigned i = 0; i < count; ++i) {
      const auto first = width * i / count;
      const auto bits = width * (i + 1) / count - first;
      slices.push_back({add_step(graph_, concat("f", feature_, "_slice_", i), bits,
                                 Alu::Op::shift_right, value, Operand::constant(first)),
                        std::ldexp(Real{1}, static_cast<int>(first)),
                        std::min(largest >> first, low_bits(bits))});
    }
    for (unsigned i = 0; i < count; ++i) {
      for (auto j = i + 1; j < count; ++j) {
        add_product(concat(i, "_", j), slices[i], slices[j], tolerance_ / (count * count));
      }
    }
    for (unsigned i = 0; i < count; ++i) {
      const Slice& slice = slices[i];
      add_slice_table(concat(i), slice.field, slice.largest, slice.weight,
                      slice.weight * (slice.weight - slice.partners));
    }
  }

  /// A product that is too small to matter gets no table.
  void add_product(const std::string& name, Slice& a, Slice& b, Real negligible) {
    const Real most = 2 * a.weight * b.weight * static_cast<Real>(a.largest * b.largest);
    const auto matters = [&](const Polynomial& p) {
      return std::abs(p.square) * most > negligible;
    };
    if (std::none_of(polynomials_.begin(), polynomials_.end(), matters)) {
      for (std::size_t k = 0; k < terms_.size(); ++k) {
        Spread<Real> lost{0, 0};
        lost.include(-polynomials_[k].square * most);
        out_.errors[k] += lost;
      }
      return;
    }
    a.partners += b.weight;
    b.partners += a.weight;
    const auto room =
        low_bits(graph_.values[a.field.value].width) + low_bits(graph_.values[b.field.value].width);
    const auto sum = add_step(graph_, concat("f", feature_, "_slice_", name), width_for(room),
                              Alu::Op::add, a.field, b.field);
    add_slice_table(name, sum, a.largest + b.largest, 0, a.weight * b.weight);
  }

  void add_slice_table(const std::string& name, Operand key, std::uint64_t largest, Real linear,
                       Real square) {
    add({concat("feature_", feature_, "_", name),
         {to_index(key.value), MatchKind::exact},
         largest + 1,
         [polynomials = polynomials_, linear, square](auto row, auto k) {
           const auto n = static_cast<Real>(row);
           return (polynomials[k].linear * linear + polynomials[k].square * square * n) * n;
         },
         {},
         true});
  }

  Graph& graph_;
  ValueId feature_;
  FeatureType type_;
  const std::vector<Term>& terms_;
  std::span<const Stair> stairs_;
  Ramp ramp_;
  Real tolerance_;
  TermTables& out_;
  std::vector<Polynomial> polynomials_;  ///< For each score.
};

}  // namespace innet::detail
