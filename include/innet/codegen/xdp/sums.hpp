#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <innet/codegen/xdp/choices.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet::detail::xdp {

/// Holds back a run of additions of tables' outputs. Sums that draw on the same tables, as the
/// classes of a forest do, are then made side by side in the lanes of one word.
class Sums {
 public:
  Sums(const Pipeline& pipeline, Builder& builder, std::vector<Value>& fields)
      : pipeline_(pipeline), builder_(builder), fields_(fields), reads_(fields.size()) {
    for (const Step* step : steps_of(pipeline)) {
      if (const auto* alu = std::get_if<Alu>(step)) {
        for (const Operand& x : {alu->a, alu->b, alu->c}) {
          if (x.is_field) ++reads_[x.value];
        }
      } else {
        for (const Key& key : std::get<Table>(*step).keys) ++reads_[key.field];
      }
    }
    for (const Output& output : pipeline.outputs) ++reads_[output.field];
  }

  /// Takes the step over, if it is such an addition and cannot overflow.
  bool hold(const Alu& alu) {
    if (alu.op != Alu::Op::add) return false;
    const auto a = largest_of(alu.a);
    const auto b = largest_of(alu.b);
    const auto room = low_bits(pipeline_.fields[alu.target].width);
    if (!a || !b || *a > room || *b > room - *a) return false;
    Sum sum = take(alu.a);
    Sum other = take(alu.b);
    if (sum.addends.size() < other.addends.size()) std::swap(sum, other);
    sum.addends.merge(other.addends);
    for (const auto& [choice, column] : other.addends) add_to(sum.addends[choice], column, 0);
    held_[alu.target] = {std::move(sum.addends), sum.start + other.start, *a + *b};
    return true;
  }

  /// Makes the code for all that is held, and writes the fields.
  void release() {
    std::map<std::vector<std::uint32_t>, std::vector<Word>> by_choices;
    for (auto& [field, sum] : std::exchange(held_, {})) {
      if (sum.addends.size() <= 1) {
        fields_[field] = plain_value(std::move(sum));
        continue;
      }
      std::vector<std::uint32_t> choices;
      for (const auto& addend : sum.addends) choices.push_back(addend.first);
      fields_[field] = {};
      pack(field, sum, by_choices[choices]);
    }
    for (const auto& [choices, words] : by_choices) write(choices, words);
  }

 private:
  struct Sum {
    std::map<std::uint32_t, Column> addends;  ///< By choice.
    std::uint64_t start = 0;
    std::uint64_t largest = 0;
  };

  struct Lane {
    FieldId field;
    unsigned shift;
    std::uint64_t largest;
    unsigned weight;  ///< The position in the field of the lane's lowest bit.
  };

  struct Word {
    Sum all;
    std::vector<Lane> lanes;
    unsigned used = 0;  ///< Bits.
  };

  static void add_to(Column& sums, const Column& column, unsigned shift) {
    sums.resize(column.size());
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += column[i] << shift;
  }

  /// Gives the next lane to the bits of the addends that `mask` has, counted from bit `first`.
  static void add_lane(Word& word, FieldId field, const Sum& sum, unsigned first,
                       std::uint64_t mask) {
    auto largest = sum.start >> first & mask;
    word.all.start += largest << word.used;
    for (auto [choice, column] : sum.addends) {
      for (auto& value : column) value = value >> first & mask;
      largest += *std::max_element(column.begin(), column.end());
      add_to(word.all.addends[choice], column, word.used);
    }
    word.lanes.push_back({field, word.used, largest, first});
    word.used += width_for(largest);
  }

  /// A sum that is too wide for the rest of a word leaves its low bits there, with room to carry.
  static void pack(FieldId field, const Sum& sum, std::vector<Word>& words) {
    const unsigned spare = words.empty() ? 0 : 64 - words.back().used;
    const unsigned carries = width_for(sum.addends.size());
    unsigned first = 0;
    if (width_for(sum.largest) > spare) {
      if (sum.addends.size() >= 4 && spare >= 2 * carries) {
        first = spare - carries;
        add_lane(words.back(), field, sum, 0, low_bits(first));
      }
      words.emplace_back();
    }
    add_lane(words.back(), field, sum, first, ones);
  }

  static Value plain_value(Sum sum) {
    if (sum.addends.empty()) return {constant(sum.start)};
    auto& [choice, column] = *sum.addends.begin();
    for (auto& value : column) value += sum.start;
    return {{}, choice, std::move(column)};
  }

  /// Nothing if `x` is neither a constant, a table's output nor a held sum.
  std::optional<std::uint64_t> largest_of(Operand x) const {
    if (!x.is_field) return x.value;
    if (const auto sum = held_.find(to_index(x.value)); sum != held_.end()) {
      return sum->second.largest;
    }
    const auto& [term, choice, by_case] = fields_[x.value];
    if (choice != none) return *std::max_element(by_case.begin(), by_case.end());
    return term.is_constant() ? std::optional(term.largest) : std::nullopt;
  }

  /// A partial sum that nothing else reads needs no code of its own.
  Sum take(Operand x) {
    if (!x.is_field) return {{}, x.value};
    if (const auto sum = held_.find(to_index(x.value)); sum != held_.end()) {
      return --reads_[x.value] == 0 ? std::move(held_.extract(sum).mapped()) : sum->second;
    }
    --reads_[x.value];
    const auto& [term, choice, by_case] = fields_[x.value];
    return choice == none ? Sum{{}, term.largest} : Sum{{{choice, by_case}}};
  }

  /// Each addend is added as soon as it is known, so that few values wait.
  void write(const std::vector<std::uint32_t>& choices, const std::vector<Word>& words) {
    Code& code = builder_.code;
    const auto turn = code.turn;
    std::vector<Term> totals;
    totals.reserve(words.size());
    for (const Word& word : words) totals.push_back(constant(word.all.start));
    for (const auto choice : choices) {
      code.turn = code.turn_of(builder_.choices[choice].index) + 1;
      for (std::size_t w = 0; w < words.size(); ++w) {
        const Term addend = builder_.load(choice, words[w].all.addends.at(choice));
        totals[w] = code.apply(Op::add, totals[w], addend);
      }
    }
    code.turn = turn;
    for (std::size_t w = 0; w < words.size(); ++w) unpack(words[w], totals[w]);
  }

  void unpack(const Word& word, Term total) {
    Code& code = builder_.code;
    for (const auto& [field, shift, largest, weight] : word.lanes) {
      const Term high = code.apply(Op::shift_right, total, constant(shift));
      const Term lane = code.apply(Op::bit_and, high, constant(low_bits(width_for(largest))));
      const Term part = code.apply(Op::shift_left, lane.at_most(largest), constant(weight));
      fields_[field].term = code.apply(Op::add, fields_[field].term, part);
    }
  }

  const Pipeline& pipeline_;
  Builder& builder_;
  std::vector<Value>& fields_;
  std::vector<std::size_t> reads_;  ///< For each field, at least as many as are still to come.
  std::map<FieldId, Sum> held_;
};

}  // namespace innet::detail::xdp
