#pragma once

#include <queue>
#include <span>
#include <vector>

#include <innet/train/trees/splitter.hpp>

namespace innet::detail::training {

/// Turns weights into shares of their sum.
inline void normalise(std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value = sum > 0 ? value / sum : 0;
}

/// Grows one tree, always at the leaf with the greatest gain. So children come in the order in
/// which their parents were split, and a tree with fewer leaves is the top of one with more.
class CartGrower {
 public:
  /// For the limits, 0 is none.
  CartGrower(const CartProblem& problem, std::size_t max_depth, std::size_t max_leaves,
             Random random)
      : problem_(problem),
        splitter_(problem),
        max_depth_(max_depth),
        max_leaves_(max_leaves),
        random_(random),
        gains_(problem.columns.size()) {}

  /// Call it once. `progress` gets the share of the samples that are in finished leaves.
  Tree<double> grow(std::vector<Sample> samples, const std::function<void(double)>& progress) {
    add_node(samples, 0);
    for (std::size_t leaves = 1; !open_.empty() && leaves != max_leaves_; ++leaves) {
      const Open node = open_.top();
      open_.pop();
      split(node);
      progress(share(finished_, samples.size()));
    }
    for (; !open_.empty(); open_.pop()) make_leaf(open_.top().id, open_.top().samples);
    return std::move(tree_);
  }

  /// For each feature, the sum over the splits on it.
  const std::vector<double>& gains() const { return gains_; }

 private:
  struct Open {
    std::uint32_t id;
    std::size_t depth;
    std::span<Sample> samples;
    Cut cut;

    /// No two are equal, so every library's heap gives the same order.
    bool operator<(const Open& other) const {
      return cut.gain != other.cut.gain ? cut.gain < other.cut.gain : id > other.id;
    }
  };

  std::uint32_t add_node(std::span<Sample> samples, std::size_t depth) {
    const auto id = to_index(tree_.nodes.size());
    tree_.nodes.emplace_back();
    if (id >= limits::tree_nodes.most || depth > limits::depth.most) {
      fail("a tree grows past the limit of ", limits::tree_nodes.most, " nodes or ",
           limits::depth.most, " levels; limit its depth or its leaves");
    }
    const bool may_split = max_depth_ == 0 || depth < max_depth_;
    if (const auto cut = may_split ? splitter_.best_cut(samples, random_) : std::nullopt) {
      open_.push({id, depth, samples, *cut});
    } else {
      make_leaf(id, samples);
    }
    return id;
  }

  void split(const Open& node) {
    const Cut& cut = node.cut;
    const RankedColumn& column = problem_.columns[cut.feature];
    // Keeping the rows in order keeps the reads of the columns in order.
    std::size_t left = 0;
    right_.clear();
    for (const Sample sample : node.samples) {
      const auto rank = column.ranks[sample.row];
      if (rank == column.missing() ? cut.missing_left : rank <= cut.last_left) {
        node.samples[left++] = sample;
      } else {
        right_.push_back(sample);
      }
    }
    std::copy(right_.begin(), right_.end(), node.samples.data() + left);

    Split test{cut.feature, {}, cut.missing_left};
    if (cut.first_right != column.missing()) {
      test.thresholds = {(column.values[cut.last_left] + column.values[cut.first_right]) / 2};
    }
    test.left = add_node(node.samples.first(left), node.depth + 1);
    test.right = add_node(node.samples.subspan(left), node.depth + 1);
    tree_.nodes[node.id].split = std::move(test);
    gains_[cut.feature] += cut.gain;
  }

  /// A leaf holds each class's share of its weight.
  void make_leaf(std::uint32_t id, std::span<const Sample> samples) {
    auto& values = tree_.nodes[id].values;
    values.resize(problem_.class_weights.size());
    for (const Sample& sample : samples) values[sample.label] += sample.count;
    for (std::size_t k = 0; k < values.size(); ++k) values[k] *= problem_.class_weights[k];
    normalise(values);
    finished_ += samples.size();
  }

  const CartProblem& problem_;
  Splitter splitter_;
  std::size_t max_depth_;
  std::size_t max_leaves_;
  Random random_;
  std::vector<double> gains_;
  Tree<double> tree_;
  std::priority_queue<Open> open_;
  std::vector<Sample> right_;
  std::size_t finished_ = 0;
};

/// Every row once or, with `random`, as many draws as there are rows.
inline std::vector<Sample> draw_samples(const Dataset& data, Random* random) {
  std::vector<std::uint32_t> counts(data.size(), random == nullptr ? 1 : 0);
  for (std::size_t i = 0; random != nullptr && i < counts.size(); ++i) {
    ++counts[random->below(counts.size())];
  }
  return samples_of(data, counts);
}

inline std::vector<double> class_weights(const Dataset& data, const train::TreeOptions& options) {
  const auto& classes = data.classes();
  auto weights = class_sizes(data);
  for (double& weight : weights) {
    weight = options.balanced ? share(data.size(), classes.size()) / weight : 1;
  }
  for (const auto& [name, weight] : options.class_weights) {
    const auto key = label_key(name);
    std::size_t k = 0;
    while (k < classes.size() && label_key(classes[k]) != key) ++k;
    if (k == classes.size()) fail("there is a weight for ", quote(name), ", which no row has");
    check_positive(concat("the weight of class ", quote(name)), weight);
    weights[k] *= weight;
  }
  return weights;
}

inline CartProblem cart_problem(const Dataset& data, const train::TreeOptions& options) {
  if (options.max_leaves == 1) fail("a tree needs at least 2 leaves");
  if (options.min_leaf == 0) fail("a leaf needs at least 1 row");
  const auto tried = options.max_features == 0 ? data.features() : options.max_features;
  check_between("the features for each split", tried, 1, data.features());
  CartProblem problem{{}, class_weights(data, options), {}, options.min_leaf, tried};
  problem.columns = rank_columns(data);
  for (std::size_t n = 0; options.criterion == train::Criterion::entropy && n <= data.size(); ++n) {
    const auto count = static_cast<double>(n);
    problem.n_log_n.push_back(n == 0 ? 0 : count * portable_log(count));
  }
  return problem;
}

}  // namespace innet::detail::training
