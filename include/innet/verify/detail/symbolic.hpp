#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/pipeline/detail/layers.hpp>

namespace innet::detail {

/// Why a pipeline's arithmetic could not be proved right. It may be right all the same.
struct NoProof {
  std::string reason;
};

/// A constant plus outputs of code tables, with no overflow on the way.
struct LinearSum {
  struct Term {
    std::uint32_t table;
    std::uint32_t output;
  };
  std::uint64_t constant = 0;
  std::vector<Term> terms;
};

/// Runs the steps after the code tables on symbols in place of values, to learn what they compute.
/// Every member throws NoProof on finding anything else than it is asked for.
class SymbolicRun {
 public:
  /// The label of a sum that wins if it is the first of the greatest.
  struct Candidate {
    std::uint64_t label;
    LinearSum sum;
  };

  SymbolicRun(const Pipeline& pipeline, const Layers& layers) : holds_(pipeline.fields.size()) {
    for (std::uint32_t t = 0; t < layers.code_tables.size(); ++t) {
      const Table& table = *layers.code_tables[t];
      for (std::uint32_t i = 0; i < table.outputs.size(); ++i) {
        std::uint64_t largest = 0;
        for (const auto& action : table.actions) largest = std::max(largest, action[i]);
        holds_[table.outputs[i]] = add({Kind::term, largest, t, i});
      }
    }
    for (const Step* step : layers.rest) {
      const auto* alu = std::get_if<Alu>(step);
      if (alu == nullptr) throw NoProof{"a table decides, not a sum"};
      run(*alu, pipeline.fields[alu->target]);
    }
  }

  LinearSum sum_in(FieldId field) const { return sum_of(holds_[field]); }

  /// Reads `field` as `label = wins ? k : label`, repeated, where `wins = best < sum` and `best` is
  /// the greatest of exactly the sums that came before.
  std::vector<Candidate> argmax_in(FieldId field) const {
    std::vector<const Value*> rounds;
    const Value* label = &values_[holds_[field]];
    for (; label->kind == Kind::select; label = &values_[label->c]) rounds.push_back(label);
    if (label->kind != Kind::constant) throw not_an_argmax();
    if (rounds.empty()) return {{label->largest, {}}};

    std::vector<Candidate> candidates;
    std::optional<Value> before;  // The comparison in the round before.
    for (auto round = rounds.rbegin(); round != rounds.rend(); ++round) {
      const Value& wins = values_[(*round)->a];
      const Value& winner = values_[(*round)->b];
      if (wins.kind != Kind::less || winner.kind != Kind::constant) throw not_an_argmax();
      if (!before) {
        candidates.push_back({label->largest, sum_of(wins.a)});
      } else if (!is_greater_of(values_[wins.a], *before)) {
        throw not_an_argmax();
      }
      candidates.push_back({winner.largest, sum_of(wins.b)});
      before = wins;
    }
    return candidates;
  }

 private:
  enum class Kind { constant, term, add, less, select };

  /// `a`, `b` and `c` are earlier values; in a term, a table and one of its outputs.
  struct Value {
    Kind kind;
    std::uint64_t largest;
    std::uint32_t a = 0;
    std::uint32_t b = 0;
    std::uint32_t c = 0;
  };

  static NoProof not_an_argmax() { return {"the label is not the argmax of the sums"}; }

  std::uint32_t add(Value value) {
    values_.push_back(value);
    return to_index(values_.size() - 1);
  }

  void run(const Alu& alu, const Field& target) {
    const auto read = [&](const Operand& x) {
      return x.is_field ? holds_[x.value] : add({Kind::constant, x.value});
    };
    Value value{Kind::less, 1, read(alu.a), read(alu.b), read(alu.c)};
    const auto a = values_[value.a].largest;
    const auto b = values_[value.b].largest;
    if (alu.op == Alu::Op::add) {
      value.kind = Kind::add;
      value.largest = a + b;
    } else if (alu.op == Alu::Op::select) {
      value.kind = Kind::select;
      value.largest = std::max(b, values_[value.c].largest);
    } else if (alu.op != Alu::Op::less) {
      throw NoProof{concat("field ", target.name, " is not a sum or a comparison")};
    }
    if (value.largest > low_bits(target.width) || (value.kind == Kind::add && a + b < a)) {
      throw NoProof{concat("field ", target.name, " can overflow its ", target.width, " bits")};
    }
    const bool folds = value.kind == Kind::add && values_[value.a].kind == Kind::constant &&
                       values_[value.b].kind == Kind::constant;
    holds_[alu.target] = add(folds ? Value{Kind::constant, value.largest} : value);
  }

  /// Whether `value` is `x < y ? y : x`, for the x and y of `comparison`.
  bool is_greater_of(const Value& value, const Value& comparison) const {
    if (value.kind != Kind::select) return false;
    const Value& test = values_[value.a];
    return test.kind == Kind::less && test.a == comparison.a && test.b == comparison.b &&
           value.b == comparison.b && value.c == comparison.a;
  }

  LinearSum sum_of(std::uint32_t root) const {
    LinearSum sum;
    std::size_t visits = 0;
    for (std::vector<std::uint32_t> pending{root}; !pending.empty();) {
      const Value& value = values_[pending.back()];
      pending.pop_back();
      if (++visits > values_.size()) throw NoProof{"a sum adds one value twice"};
      if (value.kind == Kind::add) {
        pending.insert(pending.end(), {value.a, value.b});
      } else if (value.kind == Kind::term) {
        sum.terms.push_back({value.a, value.b});
      } else if (value.kind == Kind::constant) {
        sum.constant += value.largest;
      } else {
        throw NoProof{"a score is not a sum"};
      }
    }
    return sum;
  }

  std::vector<Value> values_;
  std::vector<std::uint32_t> holds_;  ///< For each field, its current value.
};

}  // namespace innet::detail
