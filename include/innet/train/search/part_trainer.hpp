#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include <innet/mapping/henna.hpp>
#include <innet/train/search/folds.hpp>
#include <innet/train/trees/cart.hpp>
#include <innet/train/trees/pruning.hpp>

namespace innet::detail::training {

/// What one model of a cascade, or a model on its own, is to tell apart.
struct Task {
  static constexpr std::uint32_t absent = UINT32_MAX;

  std::vector<std::string> classes;
  std::vector<std::uint32_t> label_of;  ///< For each class of the data. It may be `absent`.
  bool final = true;                    ///< False if the labels are groups.
};

/// One point of the search's grid.
struct Shape {
  std::size_t features = 1;  ///< How many, from the top of the ranking.
  std::size_t trees = 1;
  std::size_t depth = 0;  ///< 0 is no limit.
  std::size_t leaves = 2;
  bool by_vote = false;

  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Grows the trees for a task, and cuts models of any shape from them.
class PartTrainer {
 public:
  /// Ranks the features. No shape may have more than `depth` levels or `leaves` leaves.
  PartTrainer(const Folds& folds, Task task, std::size_t depth, std::size_t leaves,
              std::uint64_t seed)
      : folds_(&folds), task_(std::move(task)), depth_(depth), leaves_(leaves), seed_(seed) {
    weigh_classes();
    rank_features();
  }

  const Folds& folds() const { return *folds_; }
  const Task& task() const { return task_; }

  /// The features that a tree has a use for, by its decrease in impurity.
  const std::vector<std::uint32_t>& ranking() const { return ranking_; }

  /// On the rows outside `fold`. A lone tree sees all of them and all the features. In a forest,
  /// each has a bootstrap sample and each split half the features.
  std::vector<GrownTree> grow(std::size_t fold, std::size_t features, std::size_t trees,
                              std::vector<double>* gains = nullptr) const {
    CartProblem problem{{}, std::vector<double>(task_.classes.size(), 1), {}, 1, features};
    if (trees > 1) problem.max_features = (features + 1) / 2;
    for (std::size_t f = 0; f < features; ++f) {
      problem.columns.push_back(folds_->columns()[ranking_[f]]);
    }
    const auto rows = folds_->training(fold, [&](auto k) { return weights_[k] > 0; });
    std::vector<GrownTree> grown;
    for (std::size_t t = 0; t < trees; ++t) {
      Random random(seed_, t);
      auto drawn = rows;
      for (std::size_t i = 0; trees > 1 && i < rows.size(); ++i) {
        drawn[i] = rows[random.below(rows.size())];
      }
      auto samples = folds_->merged(drawn);
      for (auto& [row, label, count] : samples) {
        count *= weights_[label];
        label = task_.label_of[label];
      }
      CartGrower grower(problem, depth_, leaves_, random);
      auto tree = grower.grow(samples, [](double) {});
      for (auto& node : tree.nodes) node.split.feature = ranking_[node.split.feature];
      grown.emplace_back(std::move(tree), folds_->data(), samples, task_.classes.size());
      if (gains != nullptr) *gains = grower.gains();
    }
    return grown;
  }

  /// The top of a grown tree, with leaves as a model has them.
  GrownTree::Top cut(const GrownTree& grown, const Shape& shape) const {
    auto top = grown.top(shape.depth, shape.leaves);
    if (shape.trees == 1 && task_.final) {
      label_for_f1(top.tree, label_weights_);
    } else {
      for (auto& node : top.tree.nodes) normalise(node.values);
    }
    return top;
  }

  Model assemble(std::vector<Tree<double>> trees, Schema schema, bool by_vote) const {
    TreeEnsemble<double> form;
    form.schema = std::move(schema);
    form.classes = task_.classes;
    form.rule = TreeRule::argmax;
    form.probability = Probability::shares;
    form.bias.resize(form.classes.size());
    form.divisor = static_cast<double>(trees.size());
    form.trees = std::move(trees);
    Model model(std::move(form));
    return by_vote ? henna::by_vote(model) : model;
  }

  std::vector<Tree<double>> cut_all(const std::vector<GrownTree>& grown, const Shape& shape) const {
    std::vector<Tree<double>> trees;
    trees.reserve(shape.trees);
    for (std::size_t t = 0; t < shape.trees; ++t) trees.push_back(cut(grown[t], shape).tree);
    return trees;
  }

  /// Trained on all the rows. It has only the features that it reads.
  Model model(const Shape& shape) {
    auto& grown = on_all_rows_[{shape.features, shape.trees > 1}];
    if (grown.size() < shape.trees) grown = grow(folds_->count(), shape.features, shape.trees);
    auto trees = cut_all(grown, shape);

    std::map<std::uint32_t, std::uint32_t> places{{ranking_[0], 0}};
    const auto for_each_split = [&](const auto& visit) {
      for (auto& tree : trees) {
        for (auto& node : tree.nodes) {
          if (!node.is_leaf()) visit(node.split);
        }
      }
    };
    for_each_split([&](const Split& split) { places.emplace(split.feature, 0); });
    const Schema& whole = folds_->data().schema();
    Schema schema{.features = {}, .named = whole.named, .state = whole.state};
    for (auto& [feature, place] : places) {
      place = to_index(schema.features.size());
      schema.features.push_back(whole.features[feature]);
    }
    for_each_split([&](Split& split) { split.feature = places[split.feature]; });
    return assemble(std::move(trees), std::move(schema), shape.by_vote);
  }

  /// Its size, and its features by rank.
  std::string describe(const Shape& shape) {
    const Model own = model(shape);
    std::size_t leaves = 0;
    for (const auto& tree : own.as<TreeEnsemble<double>>().trees) {
      leaves += (tree.nodes.size() + 1) / 2;
    }
    std::vector<std::string> names;
    const auto& used = own.schema().features;
    for (const auto f : ranking_) {
      const auto& name = folds_->data().schema().features[f].name;
      const auto same = [&](const Feature& feature) { return feature.name == name; };
      if (std::any_of(used.begin(), used.end(), same)) names.push_back(quote(name));
    }
    return concat(shape.trees, shape.trees == 1 ? " tree" : " trees",
                  shape.depth == 0 ? "" : concat(" of depth up to ", shape.depth),
                  shape.by_vote ? ", by vote" : "", ", ", leaves, leaves == 1 ? " leaf" : " leaves",
                  ", on ", join(names, ", "));
  }

 private:
  /// A row weighs the inverse square root of its class's size: unweighted trees spend no leaves on
  /// rare classes, and balanced ones answer them too often. Whole weights let a first stage weigh
  /// the classes within its groups. All of them together stay well within 32 bits.
  void weigh_classes() {
    const auto& sizes = folds_->sizes();
    double largest = 0;
    double total = 0;
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      if (task_.label_of[k] == Task::absent) continue;
      largest = std::max(largest, sizes[k]);
      total += std::sqrt(sizes[k]);
    }
    const double scale = std::min(16 * std::sqrt(largest), 0x1p30 / total);
    weights_.resize(sizes.size());
    label_weights_.resize(task_.classes.size());
    for (std::size_t k = 0; k < sizes.size(); ++k) {
      if (task_.label_of[k] == Task::absent) continue;
      weights_[k] = static_cast<std::uint32_t>(std::ceil(scale / std::sqrt(sizes[k])));
      label_weights_[task_.label_of[k]] = weights_[k];
    }
  }

  void rank_features() {
    ranking_.resize(folds_->data().features());
    std::iota(ranking_.begin(), ranking_.end(), 0);
    std::vector<double> gains;
    grow(folds_->count(), ranking_.size(), 1, &gains);
    std::stable_sort(ranking_.begin(), ranking_.end(),
                     [&](auto a, auto b) { return gains[a] > gains[b]; });
    while (ranking_.size() > 1 && gains[ranking_.back()] == 0) ranking_.pop_back();
  }

  const Folds* folds_;
  Task task_;
  std::size_t depth_;
  std::size_t leaves_;
  std::uint64_t seed_;
  std::vector<std::uint32_t> weights_;  ///< For each class of the data; 0 if it is absent.
  std::vector<double> label_weights_;   ///< The same for each label of a final task.
  std::vector<std::uint32_t> ranking_;
  std::map<std::pair<std::size_t, bool>, std::vector<GrownTree>> on_all_rows_;
};

}  // namespace innet::detail::training
