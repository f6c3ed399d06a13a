#pragma once

#include <optional>
#include <vector>

#include <innet/core/prediction.hpp>
#include <innet/mapping/common/planter_options.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// The room in a program for tree models. `reserve_program` chooses each that is 0 or empty.
struct Headroom {
  std::size_t trees = 0;
  std::size_t leaves = 0;     ///< The entries of a tree's table. A tree needs at most one a leaf.
  std::size_t classes = 0;    ///< For a regressor, its outputs.
  std::size_t intervals = 0;  ///< The entries of a feature's table.
  /// A tree's code for each feature, or one number for all. A feature with 0 has no table.
  std::vector<std::size_t> code_bits{};
  std::size_t score_bits = 0;  ///< What a tree adds to one score.
  /// For a regressor: the least and the greatest score, before the link.
  std::optional<Feature::Range> scores{};
};

/// All that a running program fixes. Whatever else a model has goes into entries.
struct TreeProgram {
  Schema schema;
  Headroom room{};  ///< With code bits for each feature. It has `scores` just if it regresses.
  MatchKind match = MatchKind::range;
  std::optional<double> epsilon{};  ///< The error allowed in every model's sums.
  Link link = Link::identity;
  bool second_wins_ties = false;  ///< Whether class 1 wins a tie with class 0.
  std::size_t finalists = 0;      ///< How the classes are compared, as in Graph::Argmax.
};

namespace detail {

/// So that the sum of any number of trees fits 64 bits.
inline constexpr std::size_t most_score_bits = 48;
inline constexpr std::size_t most_code_bits = 4096;

inline std::size_t code_words(std::size_t bits) { return round_up(bits, 64) / 64; }

/// A narrow feature needs no more than an entry for each key, and one for the default.
inline std::size_t feature_capacity(const TreeProgram& program, std::size_t f) {
  return std::min(program.room.intervals,
                  std::min(program.schema.features[f].type.last_key(), low_bits(32)) + 2);
}

inline void validate(const TreeProgram& program) {
  validate(program.schema);
  const Headroom& room = program.room;
  const auto within = [](std::string_view name, std::size_t value, std::size_t least,
                         std::size_t most) {
    if (value >= least && value <= most) return;
    fail("the headroom's ", name, " must be from ", least, " to ", most, ", not ", value);
  };
  within("trees", room.trees, 1, limits::trees.most);
  within("leaves", room.leaves, 1, limits::tree_nodes.most);
  within("classes", room.classes, program.second_wins_ties ? 2 : 1, limits::scores.most);
  within("intervals", room.intervals, 1, limits::entries.most);
  within("finalists", program.finalists, program.finalists == 0 ? 0 : 2, 16);
  within("score bits", room.score_bits, 1, most_score_bits);
  if (room.code_bits.size() != program.schema.features.size()) {
    fail("the headroom has code bits for ", room.code_bits.size(), " features, not ",
         program.schema.features.size());
  }
  if (room.scores && !(room.scores->max - room.scores->min > 1e-200 &&
                       std::max(-room.scores->min, room.scores->max) < 1e200)) {
    fail("the headroom's least score must be below its greatest, and both finite");
  }
  check_options(program);

  std::size_t words = 0;
  std::size_t entries = room.trees * room.leaves;
  std::size_t values = entries * room.classes;
  for (std::size_t f = 0; f < room.code_bits.size(); ++f) {
    within("code bits", room.code_bits[f], 0, most_code_bits);
    const auto own = code_words(room.code_bits[f]);
    words += own;
    entries += own == 0 ? 0 : feature_capacity(program, f);
    values += own * room.trees * feature_capacity(program, f);
  }
  if (words == 0) fail("the headroom has no code bits for any feature");
  at_place("the headroom", [&] {
    Limit{std::size_t{1} << 20U, "codes and scores in all trees"}.check(room.trees *
                                                                        (words + room.classes));
    limits::entries.check(entries);
    limits::action_values.check(values);
  });
}

}  // namespace detail
}  // namespace innet
