#pragma once

#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

/// What the mappings that add scores have in common.
namespace innet::detail {

/// The least and the greatest of some numbers.
template <class Number>
struct Spread {
  Number low = std::numeric_limits<Number>::infinity();
  Number high = -std::numeric_limits<Number>::infinity();

  void include(Number x) {
    low = std::min(low, x);
    high = std::max(high, x);
  }
  void operator+=(const Spread& other) {
    low += other.low;
    high += other.high;
  }
  Number size() const { return high - low; }
  Number middle() const { return (low + high) / 2; }
  Number magnitude() const { return std::max(-low, high); }
};

/// The classes in order, where the first wins a tie.
inline std::vector<std::uint32_t> class_order(std::size_t classes) {
  std::vector<std::uint32_t> order(classes);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Rounding could turn an exact tie either way. So each class starts where its least error is above
/// the greatest of any that loses a tie to it, which costs no step.
///
/// All is in units: `errors` are rounded less true. Adds each class's whole bias to its start, and
/// returns the spread of all the errors.
template <class Number>
Number stagger(const std::vector<std::uint32_t>& order, const std::vector<Number>& biases,
               const std::vector<Spread<Number>>& errors, Number slack,
               std::vector<Number>& starts) {
  Spread<Number> all;
  for (auto k = order.rbegin(); k != order.rend(); ++k) {
    const Number bias = biases[*k];
    const Number whole = std::round(bias);
    const Number low = errors[*k].low + (whole - bias);
    const Number lead = k == order.rbegin() ? 0 : std::ceil(all.high + slack - low);
    starts[*k] += whole + lead;
    all.include(lead + low);
    all.include(lead + errors[*k].high + (whole - bias));
  }
  return all.size() + slack;
}

/// An operand, and the most that it can be.
struct Bounded {
  Operand operand;
  std::uint64_t largest;

  static Bounded constant(std::uint64_t value) { return {Operand::constant(value), value}; }
};

/// Appends `target = op(a, b, c)` for a new field.
inline Operand add_step(Pipeline& pipeline, std::string name, unsigned width, Alu::Op op, Operand a,
                        Operand b = {}, Operand c = {}) {
  const auto target = add_field(pipeline, std::move(name), width);
  pipeline.ingress.emplace_back(Alu{op, target, a, b, c});
  return Operand::field(target);
}

/// A new field for the sum of `parts`, too wide to overflow. They are added in pairs, so that the
/// stages grow with the logarithm of their number.
inline FieldId add_total(Pipeline& pipeline, const std::string& name, std::vector<Bounded> parts) {
  std::erase_if(parts, [](const Bounded& x) { return !x.operand.is_field && x.largest == 0; });
  if (parts.size() < 2) parts.resize(2, Bounded::constant(0));
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
    const auto largest = parts[i].largest + parts[i + 1].largest;
    const auto own = i + 2 == parts.size() ? name : concat(name, "_part_", i / 2);
    parts.push_back({add_step(pipeline, own, width_for(largest), Alu::Op::add, parts[i].operand,
                              parts[i + 1].operand),
                     largest});
  }
  return to_index(parts.back().operand.value);
}

/// Makes the output the class with the greatest sum. Of several, it is the first in `order`.
inline void add_argmax(Pipeline& pipeline, const std::vector<FieldId>& sums,
                       const std::vector<std::uint32_t>& order) {
  const auto label = add_field(pipeline, "label", width_for(sums.size() - 1));
  pipeline.outputs.push_back({label});
  auto winner = Operand::constant(order[0]);
  if (sums.size() == 1) {
    pipeline.ingress.emplace_back(Alu{Alu::Op::add, label, winner});
    return;
  }

  unsigned width = 1;
  for (const FieldId sum : sums) width = std::max(width, pipeline.fields[sum].width);
  const auto wins = add_field(pipeline, "wins", 1);
  const auto best = sums.size() > 2 ? add_field(pipeline, "best", width) : 0;
  auto leader = Operand::field(sums[order[0]]);
  for (std::size_t i = 1; i < order.size(); ++i) {
    const auto sum = Operand::field(sums[order[i]]);
    const auto won = Operand::field(wins);
    auto& steps = pipeline.ingress;
    steps.emplace_back(Alu{Alu::Op::less, wins, leader, sum});
    steps.emplace_back(Alu{Alu::Op::select, label, won, Operand::constant(order[i]), winner});
    if (i + 1 < order.size()) steps.emplace_back(Alu{Alu::Op::select, best, won, sum, leader});
    winner = Operand::field(label);
    leader = Operand::field(best);
  }
}

}  // namespace innet::detail
