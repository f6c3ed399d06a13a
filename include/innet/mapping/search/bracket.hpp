#pragma once

#include <algorithm>
#include <vector>

#include <innet/mapping/sums/decision.hpp>
#include <innet/models/detail/additive.hpp>

namespace innet::detail {

/// The classes that one value stands for in a bracket, each with the comparisons that it must win.
struct Contender {
  Operand score;
  std::vector<Entry> entries;
};

/// As add_argmax, in far fewer stages. Neighbours meet in rounds until at most `finalists` are
/// left. Those are compared in all pairs at once, and one table reads the label from every
/// comparison.
inline void add_bracket(Pipeline& pipeline, std::vector<Contender> field, std::size_t finalists) {
  Table table{"argmax"};
  const auto width_of = [&](const Contender& x) { return pipeline.fields[x.score.value].width; };
  const auto compare = [&](Contender& earlier, Contender& later) {
    const auto key = to_index(table.keys.size());
    const auto overtakes =
        add_step(pipeline, concat("wins_", key), 1, Alu::Op::less, earlier.score, later.score);
    table.keys.push_back({to_index(overtakes.value), MatchKind::ternary});
    for (Entry& entry : earlier.entries) entry.matches.push_back({key, 1, 0, 0});
    for (Entry& entry : later.entries) entry.matches.push_back({key, 1, 1, 1});
    return overtakes;
  };

  while (field.size() > finalists) {
    auto meetings = std::min(field.size() / 2, field.size() - finalists);
    for (auto earlier = field.begin(); meetings > 0; --meetings) {
      Contender& later = earlier[1];
      const auto overtakes = compare(*earlier, later);
      earlier->score = add_step(pipeline, concat("best_", table.keys.size() - 1),
                                std::max(width_of(*earlier), width_of(later)), Alu::Op::select,
                                overtakes, later.score, earlier->score);
      earlier->entries.insert(earlier->entries.end(), later.entries.begin(), later.entries.end());
      earlier = field.erase(earlier + 1);
    }
  }
  for_each_pair(field.size(), [&](std::size_t, std::size_t first, std::size_t second) {
    compare(field[first], field[second]);
  });

  for (Contender& contender : field)
    table.entries.insert(table.entries.end(), contender.entries.begin(), contender.entries.end());
  for (std::uint64_t k = 0; k < table.entries.size(); ++k) table.actions.push_back({k});
  table.default_action = table.entries.back().action;
  table.entries.pop_back();
  table.outputs = {add_field(pipeline, "label", width_for(table.actions.size() - 1))};
  pipeline.outputs = {{table.outputs[0]}};
  pipeline.ingress.emplace_back(std::move(table));
}

/// If a mapper ended `pipeline` with add_argmax among three or more classes, puts a bracket there.
inline void replace_argmax(Pipeline& pipeline, std::size_t finalists) {
  const auto classes = pipeline.classes.size();
  if (classes < 3 || pipeline.fields.back().name != "best") return;
  auto& steps = pipeline.ingress;
  const auto first = steps.size() - (3 * (classes - 1) - 1);
  std::vector<Contender> field;
  for (auto i = first; i < steps.size(); i += 3) {
    const auto& less = std::get<Alu>(steps[i]);
    const auto& label = std::get<Alu>(steps[i + 1]);
    if (i == first) field.push_back({less.a, {{{}, to_index(label.c.value)}}});
    field.push_back({less.b, {{{}, to_index(label.b.value)}}});
  }
  steps.resize(first);
  pipeline.fields.resize(pipeline.outputs[0].field);
  add_bracket(pipeline, std::move(field), finalists);
}

}  // namespace innet::detail
