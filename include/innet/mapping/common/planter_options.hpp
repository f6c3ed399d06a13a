#pragma once

#include <optional>
#include <span>

#include <innet/core/error.hpp>
#include <innet/pipeline/table.hpp>

namespace innet::planter {

/// How the trees' results become the answer.
enum class Decision {
  sum,        ///< Fixed-point sums and an argmax. Right within epsilon, and linear in the trees.
  labels,     ///< One table from every tree's leaf to the label. Exact, but it can be huge.
  votes,      ///< One table from every tree's vote to the majority. It changes some answers.
  certainty,  ///< A majority by sums, whose ties go to the most certain. It changes some answers.
};

struct EncodeOptions {
  MatchKind match = MatchKind::range;  ///< Of the trees' feature tables: range or ternary.
  Decision decision = Decision::sum;
  std::optional<double> epsilon{};  ///< For sums: the error allowed in scores.
  double max_combinations = 1e6;    ///< For labels and votes: more are refused.
  /// Trees that need more are refused. A quadtree refines until it has them: by default 16,384.
  std::optional<std::size_t> max_entries{};
  /// Rows like those to come, one after another. A quadtree is finest where they lie.
  std::span<const double> sample{};
  bool confidence = false;  ///< Whether the label has a confidence beside it.
  /// Whether a ternary feature table may find only the nearest threshold, and leave the comparison
  /// to later steps. That takes far fewer entries, and two more stages.
  bool few_entries = false;
};

struct DirectOptions {
  MatchKind match = MatchKind::range;  ///< Of the tables for categories and a network's inputs.
  Decision decision = Decision::sum;
  std::optional<double> epsilon{};
  double max_combinations = 1e6;
  std::optional<std::size_t> max_entries{};
  bool confidence = false;
};

struct LookupOptions {
  MatchKind match = MatchKind::range;  ///< Of the tables for floats and clipped features.
  std::optional<double> epsilon{};     ///< The error allowed in scores.
  /// The width of the widest addend, in place of an epsilon. By default, the fewest that meet it.
  std::optional<unsigned> action_bits{};
  unsigned slice_bits = 8;  ///< The widest slice of a feature. Fewer make more, smaller tables.
  std::optional<std::size_t> max_entries{};
  bool confidence = false;
  /// Whether slices have at most 6 bits, unless that many tables would round too much for epsilon.
  bool few_entries = false;
};

}  // namespace innet::planter

namespace innet::detail {

template <class Options>
void check_options(const Options& options) {
  if (options.match != MatchKind::range && options.match != MatchKind::ternary) {
    fail("feature tables match by range or ternary");
  }
  if (options.epsilon && !(*options.epsilon >= 0)) fail("epsilon must be 0 or more");
}

inline void check_no_sums(const planter::EncodeOptions& options, std::string_view subject) {
  if (options.epsilon || options.decision != planter::Decision::sum) {
    fail(subject, " has no epsilon and no choice of decision");
  }
}

}  // namespace innet::detail
