#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <innet/codegen/xdp/choices.hpp>
#include <innet/pipeline/ssa.hpp>

namespace innet::detail::xdp {

/// Holds back a run of the graph's sums. Those that draw on the same tables, as the classes of a
/// forest do, are then made side by side in the lanes of one word.
class Sums {
 public:
  Sums(Builder& builder, std::vector<Value>& fields) : builder_(builder), fields_(fields) {}

  /// Each term is a constant or a table's output.
  void hold(const Graph::Sum& whole) {
    Sum& sum = held_[whole.target];
    for (const Operand& term : whole.terms) {
      if (!term.is_field) {
        sum.start += term.value;
        sum.largest += term.value;
        continue;
      }
      const Value& output = fields_[term.value];
      add_to(sum.addends[output.choice], output.by_case, 0);
      sum.largest += *std::max_element(output.by_case.begin(), output.by_case.end());
    }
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
      choices.reserve(sum.addends.size());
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
    ValueId field;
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
  static void add_lane(Word& word, ValueId field, const Sum& sum, unsigned first,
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
  static void pack(ValueId field, const Sum& sum, std::vector<Word>& words) {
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

  /// Each addend is added as soon as it is known, so that few values wait.
  void write(const std::vector<std::uint32_t>& choices, const std::vector<Word>& words) {
    Code& code = builder_.code;
    const auto turn = code.turn;
    std::vector<Term> totals(words.size());
    for (std::size_t w = 0; w < words.size(); ++w) totals[w] = constant(words[w].all.start);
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

  Builder& builder_;
  std::vector<Value>& fields_;
  std::map<ValueId, Sum> held_;
};

}  // namespace innet::detail::xdp
