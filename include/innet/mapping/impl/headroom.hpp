#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <innet/mapping/headroom.hpp>
#include <innet/mapping/headroom/padding.hpp>
#include <innet/schema/schema.hpp>

namespace innet::detail {

/// Enough, as a rule, for the same training on other rows. docs/reference/updates.md states these.
inline void choose_room(Headroom& room, const Headroom& need, const Schema& schema, double spare) {
  const auto choose = [](std::size_t& own, std::size_t value) { own = own == 0 ? value : own; };
  const auto grown = [&](std::size_t needed, std::size_t more) {
    return needed + static_cast<std::size_t>(std::ceil(spare * static_cast<double>(needed + more)));
  };
  choose(room.trees, need.trees);
  choose(room.classes, need.classes);
  choose(room.leaves, std::min(grown(need.leaves, 8), limits::tree_nodes.most));
  choose(room.intervals, grown(need.intervals * std::max(room.trees, need.trees) / need.trees, 16));
  choose(room.score_bits,
         std::clamp<std::size_t>(need.score_bits + 3, need.scores ? 40 : 32, most_score_bits));
  if (room.code_bits.empty()) {
    for (const auto bits : need.code_bits) {
      // A feature has no more thresholds than it has keys, less one.
      const std::size_t thresholds = schema.features[room.code_bits.size()].type.last_key();
      room.code_bits.push_back(
          std::max(bits, std::min({grown(bits, 4), thresholds, most_code_bits})));
    }
  } else if (room.code_bits.size() == 1) {
    room.code_bits.assign(need.code_bits.size(), std::size_t{room.code_bits[0]});
  }
  if (room.scores && !need.scores) fail("a range of scores is for a regressor");
  if (need.scores && !room.scores) {
    const double min = need.scores->min;
    const double max = need.scores->max;
    const double margin = max > min ? max - min : std::max(1.0, std::abs(max));
    room.scores = {min - margin, max + margin};
  }
}

/// Every reason why a model that needs `need` does not fit.
inline std::vector<std::string> shortfalls(const TreeProgram& program, const Headroom& need) {
  const Headroom& room = program.room;
  std::vector<std::string> found;
  const auto compare = [&](std::size_t needed, std::size_t reserved, const auto&... what) {
    if (needed <= reserved) return;
    found.push_back(
        concat("it needs ", needed, " ", what..., ", and there is room for ", reserved));
  };
  compare(need.trees, room.trees, "trees");
  compare(need.leaves, room.leaves, "leaves in a tree");
  compare(need.classes, room.classes, "classes");
  compare(need.intervals, room.intervals, "intervals of a feature");
  compare(need.score_bits, room.score_bits, "score bits");
  for (std::size_t f = 0, before = found.size(); f < need.code_bits.size(); ++f) {
    if (found.size() == before + 5) break;
    compare(need.code_bits[f], room.code_bits[f], "code bits for ",
            quote(program.schema.features[f].name));
  }
  if (need.scores && (need.scores->min < room.scores->min || need.scores->max > room.scores->max)) {
    found.push_back(concat("its scores run from ", need.scores->min, " to ", need.scores->max,
                           ", and there is room for ", room.scores->min, " to ", room.scores->max));
  }
  return found;
}

}  // namespace innet::detail

namespace innet {

INNET_API Pipeline map_into(const TreeProgram& program, const Model& model) {
  using namespace detail;
  validate(program);
  const auto require = [](bool fits, const auto&... reason) {
    if (!fits) fail("the model does not fit the program: ", reason...);
  };
  require(same_features(program.schema, model.schema()),
          "it has other features: their names, types, fields, ranges or words differ");
  const bool regresses = model.classes().empty();
  require(regresses == program.room.scores.has_value(), "it is a ",
          regresses ? "regressor" : "classifier", ", and the program is not");
  CodedTrees coded = code_trees(model, program.epsilon);
  require(!regresses || (coded.link == program.link && coded.scores == program.room.classes),
          "it has other outputs, or another link");
  require(coded.second_wins_ties.value_or(program.second_wins_ties) == program.second_wins_ties,
          "it gives a tie between classes 0 and 1 to the other");
  const auto reasons = shortfalls(program, room_for(coded, program.schema, program.match));
  require(reasons.empty(), join(reasons, "; "));

  Pipeline pipeline = PaddedProgram(program, std::move(coded)).run();
  pipeline.classes = model.classes();
  require(pipeline.epsilon <= program.epsilon.value_or(pipeline.epsilon),
          "its scores would be off by ", rounded(pipeline.epsilon),
          ", so it needs more score bits");
  return pipeline;
}

INNET_API TreeProgram reserve_program(const Model& model, Headroom room, MatchKind match,
                                      std::optional<double> epsilon, double spare) {
  if (!(spare >= 0 && spare <= 1)) detail::fail("the share of spare room must be from 0 to 1");
  TreeProgram program{model.schema(), std::move(room), match, epsilon};
  const auto coded = detail::code_trees(model, epsilon);
  program.link = coded.link;
  program.second_wins_ties = coded.second_wins_ties.value_or(false);
  detail::choose_room(program.room, detail::room_for(coded, program.schema, match), program.schema,
                      spare);
  detail::validate(program);
  return program;
}

}  // namespace innet
