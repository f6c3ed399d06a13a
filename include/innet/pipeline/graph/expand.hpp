#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <innet/pipeline/graph/operations.hpp>

/// The passes that replace a graph's whole operations by tables and ALU steps. `lower` runs them
/// all. A target that reads the graph runs those for the operations that it has no use for.
namespace innet::detail::passes {

using Op = Alu::Op;

/// Calls `rule` in place of each operation of one type. What it appends takes the operation's
/// place.
template <class Whole, class Rule>
void replace_each(Graph& graph, const Rule& rule) {
  const auto rebuilt = [&](std::vector<Operation> section) {
    const auto is_whole = [](const Operation& x) { return std::holds_alternative<Whole>(x); };
    if (std::none_of(section.begin(), section.end(), is_whole)) return section;
    graph.ingress.reserve(section.size());
    for (Operation& operation : section) {
      if (auto* whole = std::get_if<Whole>(&operation)) {
        rule(*whole);
      } else {
        graph.ingress.push_back(std::move(operation));
      }
    }
    return std::exchange(graph.ingress, {});
  };
  auto ingress = rebuilt(std::exchange(graph.ingress, {}));
  graph.egress = rebuilt(std::exchange(graph.egress, {}));
  graph.ingress = std::move(ingress);
}

/// Has the field of a new value declared just before that of `next`, and not last.
inline Operand declare_before(Graph& graph, ValueId next, ValueId value) {
  graph.values[value].place = 2 * std::max<std::uint64_t>(next, graph.schema.features.size());
  return Operand::field(value);
}

/// Appends one of the steps that build up `target` in its own field. Only the last writes `target`
/// itself.
inline Operand build_up(Graph& graph, ValueId target, bool is_last, Op op, Operand a,
                        Operand b = {}, Operand c = {}) {
  if (!is_last) return Operand::field(compute_over(graph, target, op, a, b, c));
  graph.ingress.emplace_back(Alu{op, target, a, b, c});
  return Operand::field(target);
}

/// Searches the words from the last to the first, and each takes over if it has a survivor.
///
///     before: p = survivor({a0, b0}, {a1, b1})
///     after:  w1 = intersection(a1, b1);  p' = first_set(w1) + 64
///             w0 = intersection(a0, b0);  p = w0 ? first_set(w0) : p'
inline void expand_survivors(Graph& graph) {
  replace_each<Graph::Survivor>(graph, [&](const Graph::Survivor& search) {
    const auto& [target, words, name] = search;
    const auto first = graph.add_value(concat(name, "_first"), graph.values[target].width);
    declare_before(graph, target + 1, first);
    Operand position;
    for (auto w = words.size(); w-- > 0;) {
      auto word = Operand::field(words[w][0]);
      if (words[w].size() > 1) {
        const auto all =
            graph.add_value(concat(name, "_paths_", w), graph.values[word.value].width);
        graph.append(Graph::Intersection{all, words[w]});
        word = declare_before(graph, words[w].back() + 1, all);
      }
      const bool starts = w + 1 == words.size();
      const auto field = starts ? target : first;
      auto found = build_up(graph, field, words.size() == 1, Op::first_set, word);
      if (w > 0) found = build_up(graph, field, false, Op::add, found, Operand::constant(64 * w));
      position =
          starts ? found : build_up(graph, target, w == 0, Op::select, word, found, position);
    }
  });
}

///     before: w = intersection(a, b, c)
///     after:  w' = a & b;  w = w' & c
inline void expand_intersections(Graph& graph) {
  replace_each<Graph::Intersection>(graph, [&](const Graph::Intersection& whole) {
    const auto& [target, vectors] = whole;
    auto all = Operand::field(vectors[0]);
    for (std::size_t i = vectors.size() > 1 ? 1 : 0; i < vectors.size(); ++i) {
      const auto next = Operand::field(vectors[i]);
      all = build_up(graph, target, i + 1 == vectors.size(), Op::bit_and, all, next);
    }
  });
}

///     before: v = guard(f: a, g: b, otherwise c)
///     after:  v' = f ? a : c;  v = g ? b : v'
inline void expand_guards(Graph& graph) {
  replace_each<Graph::Guard>(graph, [&](const Graph::Guard& guard) {
    auto chosen = guard.otherwise;
    for (const auto& own : guard.cases) {
      chosen = build_up(graph, guard.target, &own == &guard.cases.back(), Op::select,
                        Operand::field(own.condition), own.value, chosen);
    }
  });
}

inline void expand_sum(Graph& graph, Graph::Sum sum) {
  auto& [target, terms, in_pairs] = sum;
  if (in_pairs) std::erase(terms, Operand::constant(0));
  if (terms.size() < 2) terms.resize(2, Operand::constant(0));
  for (std::size_t i = 0; i + 1 < terms.size(); i += in_pairs ? 2 : 1) {
    const auto a = terms[i];
    const auto b = terms[i + 1];
    if (const bool is_last = i + 2 == terms.size(); is_last || !in_pairs) {
      terms[i + 1] = build_up(graph, target, is_last, Op::add, a, b);
      continue;
    }
    const auto part = graph.compute(concat(graph.values[target].name, "_part_", i / 2),
                                    width_for(graph.largest(a) + graph.largest(b)), Op::add, a, b);
    terms.push_back(declare_before(graph, target, part));
  }
}

/// In pairs, the stages grow only with the logarithm of the terms.
///
///     before:     s = sum(a, b, c, d)
///     in pairs:   p0 = a + b;  p1 = c + d;  s = p0 + p1
///     one by one: s' = a + b;  s'' = s' + c;  s = s'' + d
inline void expand_sums(Graph& graph) {
  replace_each<Graph::Sum>(graph, [&](Graph::Sum& sum) { expand_sum(graph, std::move(sum)); });
}

inline void compare_one_by_one(Graph& graph, const Graph::Argmax& argmax) {
  const auto& [target, scores, order, finalists] = argmax;
  auto winner = Operand::constant(order[0]);
  if (order.size() == 1) build_up(graph, target, true, Op::add, winner);
  unsigned width = 1;
  for (const ValueId score : scores) width = std::max(width, graph.values[score].width);
  const auto wins = graph.add_value("wins", 1);
  const auto best = graph.add_value("best", width);
  auto leader = Operand::field(scores[order[0]]);
  for (std::size_t i = 1; i < order.size(); ++i) {
    const bool is_last = i + 1 == order.size();
    const auto score = Operand::field(scores[order[i]]);
    const auto won = build_up(graph, wins, false, Op::less, leader, score);
    winner = build_up(graph, target, is_last, Op::select, won, Operand::constant(order[i]), winner);
    if (!is_last) leader = build_up(graph, best, false, Op::select, won, score, leader);
  }
}

/// Neighbours meet in rounds until only the finalists are left. Those are compared in all pairs at
/// once, and one table reads the label from every comparison.
inline void compare_in_bracket(Graph& graph, const Graph::Argmax& argmax) {
  /// The labels that one score stands for, each with the comparisons that it must win.
  struct Contender {
    Operand score;
    std::vector<Entry> entries;
  };
  const auto& [target, scores, order, finalists] = argmax;
  std::vector<Contender> field;
  field.reserve(order.size());
  for (const auto label : order) field.push_back({Operand::field(scores[label]), {{{}, label}}});
  Table table{"argmax", {}, {target}};
  const auto compare = [&](Contender& earlier, Contender& later) {
    const auto key = to_index(table.keys.size());
    const auto wins = graph.compute(concat("wins_", key), 1, Op::less, earlier.score, later.score);
    table.keys.push_back({wins, MatchKind::ternary});
    for (Entry& entry : earlier.entries) entry.matches.push_back({key, 1, 0, 0});
    for (Entry& entry : later.entries) entry.matches.push_back({key, 1, 1, 1});
    return declare_before(graph, argmax.target, wins);
  };

  while (field.size() > finalists) {
    auto meetings = std::min(field.size() / 2, field.size() - finalists);
    for (auto earlier = field.begin(); meetings > 0; --meetings) {
      Contender& later = earlier[1];
      const auto overtakes = compare(*earlier, later);
      const auto width =
          std::max(graph.values[earlier->score.value].width, graph.values[later.score.value].width);
      const auto best = graph.compute(concat("best_", table.keys.size() - 1), width, Op::select,
                                      overtakes, later.score, earlier->score);
      earlier->score = declare_before(graph, target, best);
      earlier->entries.insert(earlier->entries.end(), later.entries.begin(), later.entries.end());
      earlier = field.erase(earlier + 1);
    }
  }
  for (auto own = field.begin(); own != field.end(); ++own) {
    for (auto other = own + 1; other != field.end(); ++other) compare(*own, *other);
    table.entries.insert(table.entries.end(), own->entries.begin(), own->entries.end());
  }
  for (std::uint64_t k = 0; k < table.entries.size(); ++k) table.actions.push_back({k});
  table.default_action = table.entries.back().action;
  table.entries.pop_back();
  graph.ingress.emplace_back(std::move(table));
}

/// A bracket takes far fewer stages, and is used for three scores or more if there are finalists.
///
///     before:     k = argmax(a, b, c)
///     one by one: w = a < b;  k' = w ? 1 : 0;  best = w ? b : a;  w' = best < c;  k = w' ? 2 : k'
///     bracket:    w0 = a < b;  w1 = a < c;  w2 = b < c;  k = table(w0, w1, w2)
inline void expand_argmax(Graph& graph) {
  replace_each<Graph::Argmax>(graph, [&](const Graph::Argmax& argmax) {
    const bool in_bracket = argmax.finalists > 0 && argmax.scores.size() > 2;
    in_bracket ? compare_in_bracket(graph, argmax) : compare_one_by_one(graph, argmax);
  });
}

/// Leaves only tables and ALU steps.
inline void expand_all(Graph& graph) {
  expand_survivors(graph);
  expand_intersections(graph);
  expand_guards(graph);
  expand_sums(graph);
  expand_argmax(graph);
}

}  // namespace innet::detail::passes
