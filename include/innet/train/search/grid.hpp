#pragma once

#include <functional>
#include <vector>

#include <innet/train/search/part_trainer.hpp>

namespace innet::detail::training {

struct Candidate {
  Shape shape;
  double score = 0;  ///< Its part of the macro F1, over all the folds.
  double size = 0;   ///< The leaves of all its trees, as a mean over the folds.
};

/// The class of the data that a label means, for a sample of a fold's validation rows.
using Meaning =
    std::function<std::uint32_t(std::size_t fold, std::size_t sample, std::uint32_t label)>;

/// 1, 3, 5, 7, 11, 17, ... and `most`.
inline std::vector<std::size_t> tree_ladder(std::size_t most) {
  std::vector<std::size_t> ladder;
  for (std::size_t n = 1; n < most; n = std::max(n + 2, n * 3 / 2) | 1U) ladder.push_back(n);
  ladder.push_back(most);
  return ladder;
}

/// 2, 3, 4, 6, 8, 12, ... and `most`.
inline std::vector<std::size_t> leaf_ladder(std::size_t most) {
  std::vector<std::size_t> ladder;
  for (std::size_t n = 2; n < most; n += std::bit_floor(n) / 2) ladder.push_back(n);
  ladder.push_back(most);
  return ladder;
}

/// Every shape within `most`, but for its features. Shapes that differ only in their trees and
/// their decision are neighbours. No tree of the task can have more leaves than `rows`.
inline std::vector<Shape> grid_of(const Shape& most, std::size_t rows, bool with_votes) {
  std::vector<Shape> grid;
  const auto add = [&](std::size_t depth, std::size_t leaves) {
    for (const auto trees : tree_ladder(most.trees)) {
      grid.push_back({0, trees, depth, leaves, false});
      if (trees > 1 && with_votes) grid.push_back({0, trees, depth, leaves, true});
    }
  };
  for (const auto leaves : leaf_ladder(std::clamp<std::size_t>(rows, 2, most.leaves))) {
    add(most.depth, leaves);
  }
  for (const std::size_t depth : {4U, 6U, 8U, 10U, 14U}) {
    if (most.depth == 0 || depth < most.depth) add(depth, most.leaves);
  }
  return grid;
}

/// Scores shapes on one fold. The rows go down each tree once, however it is then cut.
class FoldScorer {
 public:
  FoldScorer(const PartTrainer& trainer, std::size_t fold, std::size_t features, std::size_t trees)
      : trainer_(trainer), fold_(fold), grown_(trainer.grow(fold, features, 1)) {
    if (trees > 1) {
      for (auto& tree : trainer.grow(fold, features, trees)) grown_.push_back(std::move(tree));
    }
    const auto& samples = trainer.folds().validation(fold);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (trainer.task().label_of[samples[i].label] == Task::absent) continue;
      std::vector<std::uint32_t> leaves;
      leaves.reserve(grown_.size());
      for (const auto& tree : grown_) {
        leaves.push_back(tree.whole().leaf_id(trainer.folds().data().row(samples[i].row)));
      }
      cells_[std::move(leaves)].push_back(i);
    }
  }

  /// Returns the number of leaves.
  std::size_t score(const Shape& shape, const Meaning& meaning, F1Counts& tally) const {
    const std::size_t first = shape.trees > 1 ? 1 : 0;
    std::vector<Tree<double>> trees;
    std::vector<std::vector<std::uint32_t>> leaf_of;
    std::size_t size = 0;
    for (std::size_t t = 0; t < shape.trees; ++t) {
      auto top = trainer_.cut(grown_[first + t], shape);
      size += (top.tree.nodes.size() + 1) / 2;
      trees.push_back(std::move(top.tree));
      leaf_of.push_back(std::move(top.leaf_of));
    }
    const Folds& folds = trainer_.folds();
    const Model model = trainer_.assemble(std::move(trees), folds.data().schema(), shape.by_vote);
    const auto& form = model.as<TreeEnsemble<double>>();
    std::vector<double> sums;
    for (const auto& [leaves, samples] : cells_) {
      sums = form.bias;
      for (std::size_t t = 0; t < shape.trees; ++t) {
        form.add_leaf(sums, 0, form.trees[t].nodes[leaf_of[t][leaves[first + t]]].values);
      }
      const auto label = form.label(sums);
      for (const auto i : samples) tally.add(folds.validation(fold_)[i], meaning(fold_, i, label));
    }
    return size;
  }

 private:
  const PartTrainer& trainer_;
  std::size_t fold_;
  std::vector<GrownTree> grown_;  ///< The lone tree, and then the forest.
  /// The validation samples that reach the same leaves.
  std::map<std::vector<std::uint32_t>, std::vector<std::size_t>> cells_;
};

/// Adds the ranked features one at a time, and scores the whole grid with each. It stops once
/// several in a row have not helped.
inline std::vector<Candidate> search_grid(const PartTrainer& trainer, const Shape& most,
                                          const Meaning& meaning, const train::Run& run,
                                          bool with_votes = true) {
  constexpr std::size_t patience = 3;
  const Folds& folds = trainer.folds();
  const auto grid = grid_of(most, folds.data().size(), with_votes);
  const auto ranked = trainer.ranking().size();
  std::vector<Candidate> candidates;
  double best = -1;
  for (std::size_t features = 1, helped = 0; features <= std::min(ranked, helped + patience);
       ++features) {
    std::vector tallies(folds.count(), std::vector(grid.size(), F1Counts(folds.sizes().size())));
    std::vector sizes(folds.count(), std::vector<std::size_t>(grid.size()));
    const auto score_fold = [&](std::size_t fold, const auto& /*within*/) {
      const FoldScorer scorer(trainer, fold, features, most.trees);
      for (std::size_t s = 0; s < grid.size(); ++s) {
        sizes[fold][s] = scorer.score(grid[s], meaning, tallies[fold][s]);
      }
    };
    for_each_job(folds.count(), portion(run, share(features - 1, ranked), share(features, ranked)),
                 score_fold);

    for (std::size_t s = 0; s < grid.size(); ++s) {
      for (std::size_t fold = 1; fold < folds.count(); ++fold) {
        tallies[0][s] += tallies[fold][s];
        sizes[0][s] += sizes[fold][s];
      }
      const double score = tallies[0][s].macro_f1(folds.sizes());
      candidates.push_back({grid[s], score, share(sizes[0][s], folds.count())});
      candidates.back().shape.features = features;
      if (score > best) helped = features;
      best = std::max(best, score);
    }
  }
  return candidates;
}

/// For each fold, a shape's label for each validation sample, whatever its class.
inline std::vector<std::vector<std::uint32_t>> validation_labels(const PartTrainer& trainer,
                                                                 const Shape& shape,
                                                                 const train::Run& run) {
  const Folds& folds = trainer.folds();
  std::vector<std::vector<std::uint32_t>> labels(folds.count());
  for_each_job(folds.count(), run, [&](std::size_t fold, const auto& /*within*/) {
    const auto trees = trainer.cut_all(trainer.grow(fold, shape.features, shape.trees), shape);
    const Model model = trainer.assemble(trees, folds.data().schema(), shape.by_vote);
    for (const Sample& sample : folds.validation(fold)) {
      labels[fold].push_back(model.predict(folds.data().row(sample.row)).label);
    }
  });
  return labels;
}

}  // namespace innet::detail::training
