#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <innet/train/boost/histogram.hpp>
#include <innet/train/common/common.hpp>

namespace innet::detail::training {

/// What all the boosted models on one dataset share.
struct BoostProblem {
  /// Only the ratios of the weights matter.
  BoostProblem(const Dataset& own, std::vector<float> row_weights)
      : data(own),
        start(start_classifier<TreeEnsemble<double>>(own)),
        weights(std::move(row_weights)) {
    limits::boosted_values.check(data.size() * data.classes().size());
    const double mean = share(std::accumulate(weights.begin(), weights.end(), 0.0), data.size());
    for (float& weight : weights) weight = static_cast<float>(weight / mean);
    columns = bin_columns(data, weights);
    start.rule = TreeRule::argmax;
    start.probability = Probability::softmax;
    start.bias.resize(start.classes.size());
  }

  const Dataset& data;
  TreeEnsemble<double> start;  ///< The model before its first tree.
  std::vector<float> weights;  ///< For each row. Their mean is 1.
  std::vector<BinnedColumn> columns;
};

inline void check_boosting(const train::BoostOptions& options, std::size_t classes) {
  check_between("the number of trees", options.trees, 1, limits::trees.most);
  check_between("the most leaves", options.max_leaves, 2, limits::depth.most);
  if (options.min_leaf == 0) fail("a leaf needs at least 1 row");
  if (!(options.learning_rate >= 0.001 && options.learning_rate <= 1))
    fail("the learning rate must be from 0.001 to 1, not ", options.learning_rate);
  limits::nodes.check(options.trees * (2 * options.max_leaves - 1));
  limits::leaf_values.check(options.trees * options.max_leaves * classes);
}

/// Gradient boosting on the softmax loss. Each leaf adds to every class's score, so a model has far
/// fewer trees, and so fewer tables, than with a tree for each class in each round.
class Booster {
 public:
  /// It learns from the first `learnt` of `rows`. The others are held out, and give the `gains`.
  Booster(const BoostProblem& problem, std::vector<std::uint32_t> rows, std::size_t learnt,
          std::vector<Splittable> features, const train::BoostOptions& options, Random random)
      : problem_(problem),
        rows_(std::move(rows)),
        learnt_(learnt),
        features_(std::move(features)),
        options_(options),
        random_(random) {
    chances_.resize(rows_.size() * quads_);
    for (std::size_t r = 0; r < rows_.size(); ++r) {
      for (std::size_t k = 0; k < classes_; ++k)
        chances_[r * quads_ + k / 4][k % 4] = 1 / static_cast<float>(classes_);
    }
    gains_.reserve(problem.columns.size());
    for (const BinnedColumn& column : problem.columns) gains_.emplace_back(column.missing());
  }

  /// Call it once. `progress` gets the share of the trees that are done.
  TreeEnsemble<double> run(const std::function<void(double)>& progress) {
    auto model = problem_.start;
    while (model.trees.size() < options_.trees) {
      draw_rows();
      grow();
      model.trees.push_back(finish_tree());
      progress(share(model.trees.size(), options_.trees));
    }
    return model;
  }

  /// For each column and each of its edges, how far the splits there lowered the loss on the
  /// held-out rows. On the others a field such as a client's port gains much, by learning them.
  const std::vector<std::vector<double>>& gains() const { return gains_; }

 private:
  static constexpr double sampled_rows = 12'000;
  static constexpr float least_gain = 0.01F;

  struct Node {
    std::span<std::uint32_t> members;  ///< Positions in the gradients.
    std::size_t depth = 0;
    BinCut cut{};
    std::uint32_t left = 0;  ///< 0 in a leaf. The right child comes next.
  };

  /// Adds the gradients, negated, and the curvatures of the row at position `r`.
  void add_gradients(std::size_t r, float weight, Quad* sums) const {
    const Quad* const chances = chances_.data() + r * quads_;
    for (std::size_t q = 0; q < quads_; ++q) {
      const Quad weighted = weight * chances[q];
      sums[2 * q] -= weighted;
      sums[2 * q + 1] += weighted * (1 - chances[q]);
    }
    const std::size_t label = labels_[rows_[r]];
    sums[label / 4 * 2][label % 4] += weight;
  }

  /// A tree's splits are chosen on a sample. A row's chance of being in it follows its error, and
  /// its weight makes up for that chance.
  void draw_rows() {
    std::vector<double> needs(learnt_);
    for (std::size_t r = 0; r < learnt_; ++r) {
      const auto label = labels_[rows_[r]];
      needs[r] = problem_.weights[rows_[r]] * (1.02 - chances_[r * quads_ + label / 4][label % 4]);
    }
    const double scale = sampled_rows / std::accumulate(needs.begin(), needs.end(), 0.0);
    gradients_.rows.clear();
    gradients_.quads.clear();
    for (std::size_t r = 0; r < learnt_; ++r) {
      const double chance = std::min(1.0, needs[r] * scale);
      if (random_.uniform() >= chance) continue;
      gradients_.rows.push_back(rows_[r]);
      const auto start = gradients_.quads.size();
      gradients_.quads.resize(start + gradients_.width);
      add_gradients(r, static_cast<float>(problem_.weights[rows_[r]] / chance),
                    &gradients_.quads[start]);
    }
  }

  /// Swaps into place `f` one of the features from there to `end`.
  const Splittable& draw_feature(std::size_t f, std::size_t end) {
    std::swap(features_[f], features_[f + random_.below(end - f)]);
    return features_[f];
  }

  /// A split chooses among a third of its tree's features, or more if none of those gains anything.
  void add_node(std::span<std::uint32_t> members, std::size_t depth, std::size_t features) {
    Node node{members, depth};
    const bool may_split = options_.max_depth == 0 || depth < options_.max_depth;
    const auto tried = std::max<std::size_t>((features + 2) / 3, 5);
    for (std::size_t f = 0; may_split && f < features; ++f) {
      if (f >= tried && node.cut.gain >= least_gain) break;
      const auto [column, edges] = draw_feature(f, features);
      BinCut cut = histogram_.best_cut(problem_.columns[column], edges, members);
      cut.feature = column;
      if (cut.gain > node.cut.gain) node.cut = cut;
    }
    nodes_.push_back(node);
  }

  /// Always splits the leaf with the greatest gain. Of many features, a tree gets half, which makes
  /// the trees differ and their keys narrower.
  void grow() {
    const auto all = features_.size();
    const auto features = std::max((all + 1) / 2, std::min<std::size_t>(all, 12));
    for (std::size_t f = 0; f < features; ++f) draw_feature(f, all);
    members_ = identity_order(gradients_.rows.size());
    nodes_.clear();
    add_node(members_, 0, features);
    const auto gain_of = [](const Node& node) { return node.left == 0 ? node.cut.gain : 0; };
    const auto by_gain = [&](const Node& a, const Node& b) { return gain_of(a) < gain_of(b); };
    for (std::size_t leaves = 1; leaves < options_.max_leaves; ++leaves) {
      Node& best = *std::max_element(nodes_.begin(), nodes_.end(), by_gain);
      if (gain_of(best) < least_gain) break;
      best.left = to_index(nodes_.size());
      const Node parent = best;
      const BinCut& cut = parent.cut;
      const auto goes_left = [&](std::uint32_t member) {
        return cut.goes_left(problem_.columns[cut.feature], gradients_.rows[member]);
      };
      const auto members = parent.members;
      const auto middle = std::stable_partition(members.begin(), members.end(), goes_left);
      add_node({members.begin(), middle}, parent.depth + 1, features);
      add_node({middle, members.end()}, parent.depth + 1, features);
    }
  }

  std::uint32_t leaf_of(std::uint32_t row) const {
    std::uint32_t id = 0;
    for (const Node* node = nodes_.data(); node->left != 0; node = nodes_.data() + id) {
      id = node->left + (node->cut.goes_left(problem_.columns[node->cut.feature], row) ? 0 : 1);
    }
    return id;
  }

  /// Each value is a multiple of a power of two, so the tables' sums are narrow, and exact.
  std::vector<double> leaf_values(const Quad* sums) const {
    const double unit = std::ldexp(1, std::ilogb(options_.learning_rate) - 4);
    std::vector<double> values(classes_);
    for (std::size_t k = 0; k < classes_; ++k) {
      const double step = newton_step(sums[k / 4 * 2], sums[k / 4 * 2 + 1])[k % 4];
      values[k] = std::round(rate_ * step / unit) * unit + 0.0;  // -0 becomes 0.
    }
    return values;
  }

  /// A split gains what its children's steps do for the held-out rows, beyond their parent's. It
  /// is given the leaves' sums, and adds those of the other nodes.
  void credit_splits(std::vector<Quad>& learnt, std::vector<Quad>& held_out) {
    const auto width = gradients_.width;
    std::vector<double> falls(nodes_.size());
    for (auto id = nodes_.size(); id-- > 0;) {
      const std::size_t left = nodes_[id].left;
      for (std::size_t q = 0; left != 0 && q < width; ++q) {
        for (auto* sums : {learnt.data(), held_out.data()})
          sums[id * width + q] = sums[left * width + q] + sums[(left + 1) * width + q];
      }
      for (auto q = id * width; q < (id + 1) * width; q += 2) {
        const Quad step = static_cast<float>(rate_) * newton_step(learnt[q], learnt[q + 1]);
        falls[id] += sum_of(step * (held_out[q] - step * held_out[q + 1] / 2));
      }
      const BinCut& cut = nodes_[id].cut;
      if (left != 0)
        gains_[cut.feature][cut.last_left] += falls[left] + falls[left + 1] - falls[id];
    }
  }

  /// Sets the leaves' values from all the rows, and adds them to each row's scores.
  Tree<double> finish_tree() {
    std::vector<std::uint32_t> leaves(rows_.size());
    std::vector<Quad> sums(nodes_.size() * gradients_.width);
    auto held_out = sums;
    for (std::size_t r = 0; r < rows_.size(); ++r) {
      leaves[r] = leaf_of(rows_[r]);
      auto& own = r < learnt_ ? sums : held_out;
      add_gradients(r, problem_.weights[rows_[r]], &own[leaves[r] * gradients_.width]);
    }
    if (learnt_ < rows_.size()) credit_splits(sums, held_out);
    Tree<double> tree{std::vector<TreeNode<double>>(nodes_.size())};
    std::vector<Quad> factors(nodes_.size() * quads_);
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      const auto& [members, depth, cut, left] = nodes_[id];
      auto& [split, values] = tree.nodes[id];
      if (left != 0) {
        const auto& edges = problem_.columns[cut.feature].edges;
        split = {cut.feature, {}, cut.missing_left, left, left + 1};
        if (cut.last_left < edges.size()) split.thresholds = {edges[cut.last_left]};
        continue;
      }
      values = leaf_values(&sums[id * gradients_.width]);
      for (std::size_t k = 0; k < classes_; ++k)
        factors[id * quads_ + k / 4][k % 4] = static_cast<float>(portable_exp(values[k]));
    }
    for (std::size_t r = 0; r < rows_.size(); ++r)
      multiply(&chances_[r * quads_], &factors[leaves[r] * quads_]);
    return tree;
  }

  /// Adding to a score multiplies its exponential, so no row needs one taken. The floor keeps a
  /// probability from becoming subnormal, which is slow.
  void multiply(Quad* chances, const Quad* factors) const {
    Quad total{};
    for (std::size_t q = 0; q < quads_; ++q) {
      chances[q] = (chances[q] + 1e-15F) * factors[q];
      total += chances[q];
    }
    const float scale = 1 / sum_of(total);
    for (std::size_t q = 0; q < quads_; ++q) chances[q] *= scale;
  }

  const BoostProblem& problem_;
  const std::vector<std::uint32_t>& labels_ = problem_.data.labels();
  std::size_t classes_ = problem_.data.classes().size();
  std::size_t quads_ = (classes_ + 3) / 4;
  std::vector<std::uint32_t> rows_;
  std::size_t learnt_;
  std::vector<Splittable> features_;  ///< Those of the tree in hand come first.
  const train::BoostOptions& options_;
  /// Friedman's factor allows for all the classes stepping at once.
  double rate_ = options_.learning_rate * share(classes_ - 1, classes_);
  Random random_;
  std::vector<Quad> chances_;  ///< For each of `rows_`, the probabilities by the trees so far.
  std::vector<std::vector<double>> gains_;

  Gradients gradients_{2 * quads_, {}, {}};
  Histogram histogram_{gradients_, options_.min_leaf};
  std::vector<std::uint32_t> members_;
  std::vector<Node> nodes_;
};

}  // namespace innet::detail::training
