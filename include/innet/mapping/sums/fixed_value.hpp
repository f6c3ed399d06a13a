#pragma once

#include <cmath>
#include <vector>

#include <innet/mapping/common/step_table.hpp>
#include <innet/mapping/sums/rounding.hpp>
#include <innet/models/detail/additive.hpp>
#include <innet/pipeline/graph/operations.hpp>

namespace innet::detail {

/// The keys on a ramp's line as whole numbers from 0. The number n stands for the value
/// `origin() + step() * n`.
class FixedValue {
 public:
  /// A float gets steps of at most `wanted_step`, as far as 62 bits allow.
  FixedValue(const FeatureType& type, const Ramp& ramp, Real wanted_step)
      : type_(type), first_(ramp.first), last_(ramp.end - 1) {
    if (!type.is_float()) return;
    const int mantissa = static_cast<int>(type_.mantissa_bits());
    const int top = std::max(last_place(first_), last_place(last_));
    const int wanted = std::ilogb(std::clamp(wanted_step, 0x1p-200L, 0x1p200L));
    const bool one_sign = (first_ ^ last_) >> (type.width() - 1) == 0;
    const int exact = one_sign ? std::min(last_place(first_), last_place(last_))
                               : last_place(type.key(0).value());
    exponent_ = std::clamp(wanted, std::max(exact, top + mantissa - 60), top + mantissa - 1);
    exact_ = exponent_ == exact;
    lift_ = static_cast<unsigned>(std::max(0, top - exponent_));
  }

  /// In steps: how far a value can be above the one that its number stands for.
  Spread<Real> gap() const {
    if (!type_.is_q3_13()) return {0, exact_ ? 0.0L : 1.0L};
    // Its values are rounded to doubles.
    const Real rounding = std::max(-type_.lowest(), type_.highest()) * 0x1p-51L / step();
    return {-rounding, rounding};
  }

  Real step() const {
    return type_.is_float() ? std::ldexp(Real{1}, exponent_) : key_spacing(type_);
  }
  Real origin() const {
    return type_.is_float() ? static_cast<Real>(count(first_)) * step() : type_.value(first_);
  }
  std::uint64_t largest() const { return static_cast<std::uint64_t>(count(last_) - count(first_)); }

  /// Appends the steps that compute the number, which is 0 for keys off the line.
  Operand add_steps(Graph& graph, ValueId feature, MatchKind match) const {
    const auto key = Operand::field(feature);
    if (first_ == 0 && last_ == type_.last_key()) return key;
    const auto name = concat("f", feature);
    const auto width = width_for(largest());

    // Within a binade, a float is a straight line in the low bits of its key.
    const auto stages = type_.is_float() ? width_for(lift_ + type_.mantissa_bits()) : 0;
    StepTable table;
    std::vector<std::uint64_t> values(2 + stages);
    if (first_ > 0) table.add(0, values);
    for (std::uint64_t own = first_; own <= last_; own = binade_end(own)) {
      const auto base = this->base(own) - count(first_);
      values = {1, static_cast<std::uint64_t>(base) & low_bits(width)};
      for (unsigned s = 0; s < stages; ++s) values.push_back(shift(own) >> s & 1U);
      table.add(own, values);
    }
    if (last_ < type_.last_key()) table.add(last_ + 1, std::vector<std::uint64_t>(2 + stages));

    std::vector outputs{graph.add_value(concat(name, "_inside"), 1),
                        graph.add_value(concat(name, "_base"), width)};
    for (unsigned s = 0; s < stages; ++s) {
      outputs.push_back(graph.add_value(concat(name, "_shift_", 1U << s), 1));
    }
    graph.ingress.emplace_back(
        table.finish(concat("scale_", feature), {feature, match}, type_.width(), outputs));

    const auto rest = type_.is_float() ? add_shifter(graph, name, key, outputs) : key;
    const auto sum = add_step(graph, concat(name, "_sum"), width, Alu::Op::add, rest,
                              Operand::field(outputs[1]));
    return Operand::field(graph.guard(concat(name, "_value"), {{outputs[0], sum}}, {}));
  }

  /// About the most entries that `add_steps` makes.
  std::size_t entries() const {
    if (first_ == 0 && last_ == type_.last_key()) return 0;
    return type_.is_float() ? 2 * (lift_ + type_.mantissa_bits() + 2) : 1;
  }

 private:
  /// The exponent of the distance between neighbouring floats at `key`.
  int last_place(std::uint64_t key) const {
    return std::ilogb(type_.value(key | 1U) - type_.value(key & ~std::uint64_t{1}));
  }

  std::uint64_t binade_end(std::uint64_t key) const {
    return type_.is_float() ? (key | low_bits(type_.mantissa_bits())) + 1 : type_.last_key() + 1;
  }

  /// How far right the lifted mantissa goes.
  unsigned shift(std::uint64_t key) const {
    return std::min(lift_ + static_cast<unsigned>(exponent_ - last_place(key)),
                    lift_ + type_.mantissa_bits());
  }

  /// The steps from 0 to the first key of the binade.
  std::int64_t base(std::uint64_t key) const {
    if (!type_.is_float()) return 0;
    const auto start = key >> type_.mantissa_bits() << type_.mantissa_bits();
    return static_cast<std::int64_t>(std::floor(type_.value(start) / step()));
  }

  /// What the steps compute for `key`, before the first key's is taken off.
  std::int64_t count(std::uint64_t key) const {
    if (!type_.is_float()) return static_cast<std::int64_t>(key);
    return base(key) + static_cast<std::int64_t>((key & low_bits(type_.mantissa_bits())) << lift_ >>
                                                 shift(key));
  }

  /// The ALU shifts only by constants, so each bit of the distance chooses or skips one.
  Operand add_shifter(Graph& graph, const std::string& name, Operand key,
                      const std::vector<ValueId>& outputs) const {
    const auto width = type_.mantissa_bits() + lift_;
    const auto mantissa = add_step(graph, concat(name, "_mantissa"), type_.mantissa_bits(),
                                   Alu::Op::shift_right, key, Operand::constant(0));
    auto kept = graph.compute(concat(name, "_scaled"), width, Alu::Op::shift_left, mantissa,
                              Operand::constant(lift_));
    auto moved = graph.add_value(concat(name, "_moved"), width);
    for (std::size_t s = 0; s + 2 < outputs.size(); ++s) {
      moved = compute_over(graph, moved, Alu::Op::shift_right, Operand::field(kept),
                           Operand::constant(1U << s));
      kept = compute_over(graph, kept, Alu::Op::select, Operand::field(outputs[s + 2]),
                          Operand::field(moved), Operand::field(kept));
    }
    return Operand::field(kept);
  }

  FeatureType type_;
  std::uint64_t first_;
  std::uint64_t last_;
  bool exact_ = true;
  int exponent_ = 0;   ///< Of a float's step.
  unsigned lift_ = 0;  ///< How far left a mantissa goes first, so that all other shifts go right.
};

}  // namespace innet::detail
