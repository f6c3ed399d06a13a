#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include <innet/codegen/xdp/factors.hpp>
#include <innet/core/interner.hpp>
#include <innet/pipeline/table.hpp>

namespace innet::detail::xdp {

/// Matches one table by bit vectors, which have a bit for each entry and a last for the default.
class VectorMatcher {
 public:
  VectorMatcher(Builder& builder, const Table& table)
      : builder_(builder), code_(builder.code), table_(table), all_(words_for(table), full_word) {
    all_.back() = low_bits(to_index(table.entries.size() % word_bits + 1));
  }

  static std::size_t words_for(const Table& table) { return table.entries.size() / word_bits + 1; }

  /// What the parts that depend on `choice` rule out.
  Factor factor(std::uint32_t choice, const std::vector<Part>& parts) const {
    const auto cases = builder_.choices[choice].cases;
    limits::table_bytes.check(cases * all_.size() * 8);
    std::vector<Column> by_case(cases, all_);
    for (const Part& part : parts) {
      if (part.choice == choice) rule_out(part, by_case);
    }
    Interner<Column> classes;
    Column class_of;
    for (const Column& vector : by_case) class_of.push_back(classes.id(vector));
    return {choice, std::move(class_of), classes.take()};
  }

  /// The factor of a choice whose case is a's times the number of b's, plus b's.
  Factor joint(std::uint32_t choice, const Factor& a, const Factor& b) const {
    Factor pairs = product(a, b, Column(all_.size()));
    Column class_of;
    for (const auto i : a.class_of) {
      for (const auto j : b.class_of) class_of.push_back(pairs.class_of[i * b.vectors.size() + j]);
    }
    return {choice, std::move(class_of), std::move(pairs.vectors)};
  }

  /// A lookup by two classes costs less than their vectors, so factors are joined to the first one
  /// by one while the tables are small. What is left of them is scanned.
  Outcome match(std::vector<Factor> factors) {
    std::stable_sort(factors.begin(), factors.end(), [&](const Factor& a, const Factor& b) {
      return a.class_of.size() > b.class_of.size();
    });
    for (auto i = factors.size(); i-- > 1;) {
      if (factors[i].vectors.size() > 1) continue;
      for (Column& vector : factors[0].vectors) intersect(vector, factors[i].vectors[0]);
      factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(i));
    }
    while (factors.size() > 1) {
      if (!advance(factors)) return scan(factors);
      ++code_.turn;
    }
    auto& [choice, actions, vectors] = factors[0];
    for (auto& id : actions) id = first_action(vectors[id]);
    return {choice, std::move(actions)};
  }

 private:
  /// The top bit stays clear, so that subtracting 1 tells whether a word is 0.
  static constexpr std::size_t word_bits = 63;
  static constexpr std::uint64_t full_word = low_bits(word_bits);
  static constexpr std::size_t most_pairs = std::size_t{1} << 20U;

  static void intersect(Column& vector, const Column& other) {
    for (std::size_t w = 0; w < vector.size(); ++w) vector[w] &= other[w];
  }

  std::uint32_t action_at(std::size_t bit) const {
    return bit < table_.entries.size() ? table_.entries[bit].action : table_.default_action;
  }

  std::uint32_t first_action(const Column& vector) const {
    std::size_t w = 0;
    while (vector[w] == 0) ++w;
    return action_at(w * word_bits + static_cast<std::size_t>(std::countr_zero(vector[w])));
  }

  /// An entry that nothing further can rule out hides those after it.
  static void drop_hidden(Column& vector, const Column& sure) {
    std::uint64_t visible = ones;
    for (std::size_t w = 0; w < vector.size(); ++w) {
      const auto hits = (vector[w] &= visible) & sure[w];
      if (hits == 0) continue;
      vector[w] &= hits ^ (hits - 1);
      visible = 0;
    }
  }

  void rule_out(const Part& part, std::vector<Column>& by_case) const {
    for (std::size_t e = 0; e < table_.entries.size(); ++e) {
      for (const Match& match : table_.entries[e].matches) {
        if (match.key != part.key) continue;
        for (std::size_t i = 0; i < by_case.size(); ++i) {
          if (part.allows(match, i)) continue;
          by_case[i][e / word_bits] &= ~(std::uint64_t{1} << (e % word_bits));
        }
      }
    }
  }

  bool worth_pairing(const Factor& a, const Factor& b) const {
    const auto pairs = a.vectors.size() * b.vectors.size();
    return all_.size() > 1 && pairs <= most_pairs && pairs * all_.size() <= 16 * most_pairs &&
           code_.table_bytes + 2 * pairs <= Builder::spare_bytes;
  }

  /// Its cases are the pairs of classes, and it has no choice yet.
  static Factor product(const Factor& a, const Factor& b, const Column& sure) {
    Interner<Column> classes;
    Column class_of;
    Column both;
    std::uint32_t id = 0;
    Column before;
    for (const Column& one : a.vectors) {
      for (const Column& other : b.vectors) {
        intersect(both = one, other);
        drop_hidden(both, sure);
        if (both != before) id = classes.id(before = both);
        class_of.push_back(id);
      }
    }
    return {none, std::move(class_of), classes.take()};
  }

  /// Joins to the first factor whichever of the next few leaves the fewest classes.
  bool advance(std::vector<Factor>& factors) {
    std::size_t next = 0;
    Factor best;
    for (std::size_t i = 1; i < std::min<std::size_t>(factors.size(), 4); ++i) {
      if (!worth_pairing(factors[0], factors[i])) continue;
      Column sure = all_;
      for (std::size_t later = 1; later < factors.size(); ++later) {
        if (later == i) continue;
        for (const Column& vector : factors[later].vectors) intersect(sure, vector);
      }
      Factor both = product(factors[0], factors[i], sure);
      if (next != 0 && both.vectors.size() >= best.vectors.size()) continue;
      best = std::move(both);
      next = i;
    }
    if (next == 0) return false;
    best.choice = choose_pair(factors[0], factors[next], factors.size() == 2);
    factors[0] = std::move(best);
    factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(next));
    return true;
  }

  /// Before the last step a row has two bytes or more, so doubled numbers spare a shift.
  std::uint32_t choose_pair(const Factor& a, const Factor& b, bool last) {
    const auto pairs = a.vectors.size() * b.vectors.size();
    const std::size_t unit = last || (pairs > 0x8000 && pairs <= 0x1'0000) ? 1 : 2;
    const auto load = [&](const Factor& factor, std::size_t times) {
      Column column = factor.class_of;
      for (auto& id : column) id *= times;
      return builder_.load(factor.choice, column);
    };
    const Term start = load(a, unit * b.vectors.size());
    return builder_.choose(code_.apply(Op::add, start, load(b, unit)), pairs, unit);
  }

  Term intersection(const std::vector<Factor>& factors, std::size_t w) {
    Term word = constant(all_[w]);
    for (const auto& [choice, class_of, vectors] : factors) {
      Column words;
      for (const auto id : class_of) words.push_back(vectors[id][w]);
      word = code_.apply(Op::bit_and, builder_.load(choice, words), word);
    }
    return word;
  }

  /// Goes from the last word to the first, and keeps the latest that is not 0.
  Outcome scan(const std::vector<Factor>& factors) {
    Term found = intersection(factors, all_.size() - 1);
    Term skipped = constant(0);
    for (auto w = all_.size() - 1; w-- > 0;) {
      const Term word = intersection(factors, w);
      const Term empty = code_.apply(Op::sign, code_.apply(Op::subtract, word, constant(1)));
      found = code_.apply(Op::bit_or, code_.apply(Op::bit_and, found, empty), word);
      skipped = code_.apply(Op::bit_and, code_.apply(Op::add, skipped, constant(64)), empty);
    }
    Column actions(64 * all_.size(), table_.default_action);
    for (std::size_t bit = 0; bit < table_.entries.size(); ++bit) {
      actions[bit / word_bits * 64 + Builder::case_of_bit(bit % word_bits)] = action_at(bit);
    }
    const Term index = code_.apply(Op::add, builder_.hash_lowest_bit(found), skipped);
    return {builder_.choose(index, actions.size()), std::move(actions)};
  }

  Builder& builder_;
  Code& code_;
  const Table& table_;
  Column all_;
};

}  // namespace innet::detail::xdp
