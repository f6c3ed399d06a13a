#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include <innet/codegen/xdp/code.hpp>
#include <innet/pipeline/analysis/steps.hpp>

namespace innet::detail::xdp {

/// One of a few cases, such as the interval that holds a key, or the entry that won.
struct Choice {
  Term index;
  std::size_t cases;
  std::size_t unit;  ///< The index is the case times this.
  Term row{};        ///< Of its array, once something is read from that.
};

/// The intervals of a feature.
struct Cut {
  std::uint32_t feature;
  Column firsts;  ///< The first key of each.
};

/// What a field holds: a term, or a number for each case of a choice. Whatever depends on one
/// choice alone is worked out here and now, so a feature table's codes never reach the program.
struct Value {
  Term term{};
  std::uint32_t choice = none;
  Column by_case{};
};

/// Builds code from choices, and from the steps that BPF has no instruction for.
class Builder {
 public:
  Code code;
  std::vector<Choice> choices;
  std::map<std::uint32_t, Cut> cuts;  ///< By choice, for those that are a feature's interval.

  std::uint32_t choose(Term index, std::size_t cases, std::size_t unit = 1) {
    choices.push_back({index, cases, unit});
    return to_index(choices.size() - 1);
  }

  Term load(std::uint32_t choice, const Column& by_case) {
    if (std::equal(by_case.begin() + 1, by_case.end(), by_case.begin())) {
      return constant(by_case[0]);
    }
    auto& [index, cases, unit, row] = choices[choice];
    if (index.is_constant()) return constant(by_case[index.largest / unit]);
    if (row.is_constant()) {
      row = code.add_node(Op::row, index, constant(code.arrays.size()), ones);
      code.arrays.push_back({cases, unit});
    }
    return code.load(row, by_case);
  }

  Term term_of(const Value& x) { return x.choice == none ? x.term : load(x.choice, x.by_case); }

  /// The choice of the interval that holds `key`. `firsts` has the first key of each, from 0, and
  /// becomes a key of each case.
  std::uint32_t cut(Term key, Column& firsts) {
    const auto choice = choose_interval(key, firsts);
    if (!key.is_constant() && code.nodes[key.node].op == Op::input) {
      cuts[choice] = {to_index(code.nodes[key.node].b.largest), firsts};
      code.summaries.insert(choices[choice].index.node);
    }
    return choice;
  }

  /// One of 64 cases, by the lowest bit set in `word`, which is not 0. See `case_of_bit`.
  Term hash_lowest_bit(Term word, unsigned bits = 6) {
    const Term lowest = code.apply(Op::bit_and, word, negate(word));
    return code.apply(Op::shift_right, code.apply(Op::multiply, lowest, constant(de_bruijn)),
                      constant(64 - bits));
  }

  static std::size_t case_of_bit(std::size_t bit, unsigned bits = 6) {
    return de_bruijn << bit >> (64 - bits);
  }

  /// As `detail::evaluate`.
  Value evaluate(Alu::Op op, const Value& a, const Value& b, const Value& c) {
    const auto choice = std::min({a.choice, b.choice, c.choice});
    const auto is_known = [&](const Value& x) {
      return x.choice == none ? x.term.is_constant() : x.choice == choice;
    };
    if (is_known(a) && is_known(b) && is_known(c)) {
      const auto in_case = [&](std::size_t i) {
        const auto of = [&](const Value& x) {
          return x.choice == none ? x.term.largest : x.by_case[i];
        };
        return detail::evaluate(op, of(a), of(b), of(c));
      };
      if (choice == none) return {constant(in_case(0))};
      Value result{{}, choice, Column(choices[choice].cases)};
      for (std::size_t i = 0; i < result.by_case.size(); ++i) result.by_case[i] = in_case(i);
      return result;
    }
    const Term x = term_of(a);
    const Term y = term_of(b);
    if (op == Alu::Op::first_set) return first_set(x);
    return {arithmetic(op, x, y, op == Alu::Op::select ? term_of(c) : Term{})};
  }

  /// Tables are made larger to save time only while all of them are within this.
  static constexpr std::size_t spare_bytes = std::size_t{16} << 20U;

 private:
  /// Each six bits in a row differ from every other six, and no seven are all 0.
  static constexpr std::uint64_t de_bruijn = 0x03f7'9d71'b4cb'0a89;

  Term negate(Term x) { return code.apply(Op::subtract, constant(0), x); }

  std::uint32_t choose_interval(Term key, Column& firsts) {
    if (key.is_constant()) firsts = {key.largest};
    std::erase_if(firsts, [&](auto first) { return first > key.largest; });
    if (firsts.size() == 1) return choose(constant(0), 1);
    if (key.largest < firsts.size() + firsts.size() / 2) {
      firsts = identity_order<std::uint64_t>(key.largest + 1);
      return choose(key, firsts.size());
    }
    const bool direct =
        firsts.size() > 2 && key.largest <= 0xffff && code.table_bytes + key.largest < spare_bytes;
    return choose(direct ? rank_directly(key, firsts) : search(key, firsts), firsts.size());
  }

  Term rank_directly(Term key, const Column& firsts) {
    Column ranks;
    for (std::size_t i = 1; i < firsts.size(); ++i) ranks.resize(firsts[i], i - 1);
    ranks.resize(key.largest + 1, firsts.size() - 1);
    return load(choose(key, ranks.size()), ranks);
  }

  /// A binary search, which finds the bits of the rank from the top.
  Term search(Term key, const Column& firsts) {
    Term rank = constant(0);
    for (auto step = std::bit_ceil(firsts.size()) / 2; step > 0; step /= 2) {
      Column lasts;  // Of the lower half, for each rank so far.
      for (std::size_t first = 0; first < firsts.size(); first += 2 * step) {
        lasts.push_back(first + step < firsts.size() ? firsts[first + step] - 1 : key.largest);
      }
      const Term above = less(load(choose(rank, lasts.size()), lasts), key);
      rank = code.apply(Op::add, code.apply(Op::shift_left, rank, constant(1)), above);
    }
    return rank.at_most(firsts.size() - 1);
  }

  Term less(Term a, Term b) {
    Term borrow = code.apply(Op::subtract, a, b);
    if ((a.largest | b.largest) >> 63U != 0) {  // Where the top bits differ, b's is the answer.
      borrow = blend(code.apply(Op::bit_xor, a, b), b, borrow);
    }
    return code.apply(Op::shift_right, borrow, constant(63));
  }

  /// The bits of `set` where `mask` has a 1, and elsewhere those of `clear`.
  Term blend(Term mask, Term set, Term clear) {
    const Term changes = code.apply(Op::bit_xor, set, clear);
    return code.apply(Op::bit_xor, code.apply(Op::bit_and, changes, mask), clear);
  }

  /// All ones, unless `x` is 0.
  Term mask_of(Term x) {
    if (x.is_constant()) return constant(x.is(0) ? 0 : ones);
    const Node node = code.nodes[x.node];
    if (node.op == Op::shift_right && node.b.is(63)) return code.apply(Op::sign, node.a);
    const Term minus = negate(x);
    return x.largest <= 1 ? minus : code.apply(Op::sign, code.apply(Op::bit_or, x, minus));
  }

  Term popcount(Term x) {
    for (const unsigned shift : {1U, 2U, 4U}) {
      const Term mask = constant(ones / ((1U << shift) + 1));  // 0x55..., 0x33... and 0x0f...
      const Term high = code.apply(Op::shift_right, x, constant(shift));
      const Term low = code.apply(Op::bit_and, x, mask);
      x = code.apply(Op::add, low, code.apply(Op::bit_and, high, mask));
    }
    const Term sums = code.apply(Op::multiply, x, constant(ones / 255));
    return code.apply(Op::shift_right, sums, constant(56)).at_most(64);
  }

  /// A seventh bit of the hash tells 0 from the rest.
  Value first_set(Term x) {
    Value result{{}, choose(hash_lowest_bit(x, 7), 128), Column(128, ones)};
    for (std::size_t bit = 0; bit < 64; ++bit) result.by_case[case_of_bit(bit, 7)] = bit;
    return result;
  }

  Term arithmetic(Alu::Op op, Term a, Term b, Term c) {
    switch (op) {
      case Alu::Op::add:
        return code.apply(Op::add, a, b);
      case Alu::Op::less:
        return less(a, b);
      case Alu::Op::select:
        return blend(mask_of(a), b, c).at_most(std::max(b.largest, c.largest));
      case Alu::Op::bit_and:
        return code.apply(Op::bit_and, a, b);
      case Alu::Op::xnor:
        return code.apply(Op::bit_xor, a, code.apply(Op::bit_xor, b, constant(ones)));
      case Alu::Op::shift_left:
        return code.apply(Op::shift_left, a, b);
      case Alu::Op::shift_right:
        return code.apply(Op::shift_right, a, b);
      default:
        return popcount(a);
    }
  }
};

}  // namespace innet::detail::xdp
