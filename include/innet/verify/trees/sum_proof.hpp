#pragma once

#include <map>
#include <optional>
#include <random>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/models/detail/forest.hpp>
#include <innet/verify/common/confidence_proof.hpp>
#include <innet/verify/common/dataflow.hpp>
#include <innet/verify/common/dyadic.hpp>
#include <innet/verify/trees/bundles.hpp>

namespace innet::detail {

/// Inputs on which one table is further from its tree than rounding explains.
struct TableFault {
  std::string table;
  BigInt count;
  std::vector<std::vector<double>> rows;  ///< Some of them.
};

/// Bounds the error of a pipeline that adds tables for trees, in exact arithmetic.
///
/// Each table is compared with its tree, or each bundle of them, over the whole domain, which
/// bounds the error of each addend. The bounds add up, so the work is linear in the trees. Members
/// throw NoProof.
template <class Trees>
class SumProof {
 public:
  explicit SumProof(const Trees& subject) : subject_(subject), model_(subject.model) {
    read_scores();
    for (std::size_t t = 0; t < bundles_.size(); ++t) add_errors(t);
  }

  /// For a regressor, the greatest error of a score. For a classifier, the greatest lead that the
  /// model's class can have over the pipeline's.
  double epsilon() const {
    Dyadic worst;
    if (model_.rule == TreeRule::values) {
      for (const Score& score : scores_) {
        worst = std::max({worst, score.error.high, Dyadic() - score.error.low});
      }
    } else {
      // check_ties orders the errors, so that the two ends are the furthest apart.
      check_ties();
      if (scores_.size() > 1) worst = scores_.front().error.high - scores_.back().error.low;
    }
    return worst.over_at_most(model_.divisor);
  }

  /// For a classifier whose `epsilon` holds: the bound on its confidence.
  double confidence_epsilon() const {
    // The first class has the highest errors. The offset is its error's negation, as a double.
    const Dyadic& error = scores_.front().error.high;
    const double offset = error < Dyadic() ? (Dyadic() - error).over_at_most(model_.divisor)
                                           : -error.over_at_most(model_.divisor);
    return prove_confidence(subject_.flow, model_.rule == TreeRule::at_least, model_.calibration(),
                            {subject_.pipeline.sum_unit / model_.divisor, epsilon(), offset});
  }

  /// The fault of the first table that has one.
  std::optional<TableFault> find_fault() const {
    if (!faulty_tree_) return std::nullopt;
    const auto t = *faulty_tree_;
    auto regions = subject_.regions(bundles_[t]);
    std::vector<typename decltype(regions)::Region> all;
    regions.for_each([&](const auto& region) { return all.push_back(region), true; });

    // A table may store its values above any base, so go by the error that most leaves have.
    std::vector<bool> faulty(all.size());
    for (const auto& [score, outputs] : terms_[t]) {
      std::vector<Dyadic> errors;
      std::map<std::uint32_t, std::uint32_t> one_of_leaf;
      for (const auto& region : all) {
        one_of_leaf[region.node] = to_index(errors.size());
        errors.push_back(error_in(t, score, region, leaves_in(t, regions, region)));
      }
      std::vector<Dyadic> usual;
      usual.reserve(one_of_leaf.size());
      for (const auto& [leaf, index] : one_of_leaf) usual.push_back(errors[index]);
      std::sort(usual.begin(), usual.end());
      const Dyadic& median = usual[usual.size() / 2];
      for (std::size_t i = 0; i < all.size(); ++i) {
        const auto distance = std::max(errors[i] - median, median - errors[i]);
        if (beyond_rounding(t, score, distance)) faulty[i] = true;
      }
    }

    TableFault fault{table(t, 0).name, 0, {}};
    const auto count = static_cast<std::size_t>(std::count(faulty.begin(), faulty.end(), true));
    std::mt19937_64 random(1);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!faulty[i]) continue;
      fault.count += regions.count(all[i]);
      for (std::size_t n = 0; n <= 2000 / count; ++n)
        fault.rows.push_back(regions.row(all[i], &random));
    }
    return count == 0 ? std::nullopt : std::optional(std::move(fault));
  }

 private:
  /// A sum in the pipeline, and the sum in the model that it should follow.
  struct Score {
    std::uint64_t label;
    std::optional<std::size_t> in_model;  ///< None for the threshold of a binary model.
    Dyadic unit;
    Bounds error{};  ///< The pipeline's less the model's, before the model's divisor.
  };

  void read_scores() {
    const Pipeline& pipeline = subject_.pipeline;
    const Dataflow& flow = subject_.flow;
    const bool values = model_.rule == TreeRule::values;
    const bool reversed = model_.rule == TreeRule::at_least;
    const auto sums = score_sums(flow, reversed);
    lookups_ = flow.lookups_in(sums);
    bundles_ = find_bundles(pipeline.outline, model_.trees.size(), lookups_);
    terms_.resize(bundles_.size());
    for (std::size_t t = 0; t < bundles_.size(); ++t) {
      for (std::size_t n = 0; n < bundles_[t].lookups.size(); ++n) places_.emplace_back(t, n);
    }

    const Dyadic divisor(model_.divisor);
    for (std::size_t s = 0; s < sums.size(); ++s) {
      if (values) {
        const auto& [field, scale, offset] = pipeline.outputs[s];
        add_score({0, s, Dyadic(scale) * divisor}, Dyadic(offset) * divisor, sums[s]);
        continue;
      }
      const auto label = reversed ? 1 - s : s;
      std::optional<std::size_t> in_model;
      if (model_.rule == TreeRule::argmax || label == 1) in_model = label % model_.bias.size();
      add_score({label, in_model, Dyadic(pipeline.sum_unit)}, {}, sums[label]);
    }
  }

  void add_score(Score score, const Dyadic& offset, const Dataflow::Sum& sum) {
    const double start = score.in_model ? model_.bias[*score.in_model] : model_.threshold;
    score.error = Bounds::point(offset + score.unit * Dyadic(sum.constant) - Dyadic(start));
    for (const auto id : sum.terms) {
      const auto& term = subject_.flow[id];
      const auto [t, n] = places_[place_in(lookups_, term.a)];
      terms_[t][scores_.size()].emplace_back(n, term.b);
    }
    // A tree that the pipeline leaves out of this sum is still compared, with nothing.
    for (std::size_t t = 0; score.in_model && t < bundles_.size(); ++t) {
      for (const auto id : bundles_[t].trees) {
        const auto& tree = model_.trees[id];
        const auto leaf = std::find_if(tree.nodes.begin(), tree.nodes.end(),
                                       [](const auto& node) { return node.is_leaf(); });
        if (*score.in_model - tree.first_score < leaf->values.size()) terms_[t][scores_.size()];
      }
    }
    scores_.push_back(std::move(score));
  }

  const Table& table(std::size_t t, std::size_t n) const {
    return *subject_.flow.lookup(bundles_[t].lookups[n]).table;
  }

  /// The leaf of each tree of bundle `t`. A region records only the last tree's, so the others are
  /// found by running one of its rows.
  template <class All, class Region>
  auto leaves_in(std::size_t t, const All& regions, const Region& region) const {
    const auto& trees = bundles_[t].trees;
    std::vector leaves(trees.size(), &model_.trees[trees.back()].nodes[region.node]);
    const auto inputs =
        trees.size() > 1 ? model_.inputs(regions.row(region)) : std::vector<double>();
    for (std::size_t i = 0; i + 1 < trees.size(); ++i)
      leaves[i] = &model_.trees[trees[i]].leaf(inputs);
    return leaves;
  }

  /// What the tables of bundle `t` add to a score in `region`, less what its trees add.
  template <class Region, class Leaves>
  Dyadic error_in(std::size_t t, std::size_t s, const Region& region, const Leaves& leaves) const {
    std::uint64_t stored = 0;
    for (const auto& [n, output] : terms_[t].at(s))
      stored += table(t, n).actions[region.action(n)][output];
    auto error = scores_[s].unit * Dyadic(stored);
    for (std::size_t i = 0; scores_[s].in_model && i < leaves.size(); ++i) {
      const auto& values = leaves[i]->values;
      const auto position = *scores_[s].in_model - model_.trees[bundles_[t].trees[i]].first_score;
      if (position < values.size()) error = error - Dyadic(values[position]);
    }
    return error;
  }

  bool beyond_rounding(std::size_t t, std::size_t s, const Dyadic& difference) const {
    return scores_[s].unit * Dyadic(std::uint64_t{bundles_[t].trees.size()}) < difference;
  }

  void add_errors(std::size_t t) {
    Watch::poll();
    std::map<std::size_t, Bounds> errors;
    auto regions = subject_.regions(bundles_[t]);
    regions.for_each([&](const auto& region) {
      const auto leaves = leaves_in(t, regions, region);
      for (const auto& [s, outputs] : terms_[t]) {
        const auto error = error_in(t, s, region, leaves);
        errors.try_emplace(s, Bounds{error, error}).first->second.include(error);
      }
      return true;
    });
    for (const auto& [s, bounds] : errors) {
      scores_[s].error = scores_[s].error + bounds;
      if (!faulty_tree_ && beyond_rounding(t, s, bounds.high - bounds.low)) faulty_tree_ = t;
    }
  }

  /// A class that wins a tie in the model must never lose more to rounding than those it beats.
  void check_ties() const {
    for (std::size_t s = 1; s < scores_.size(); ++s) {
      if (scores_[s - 1].error.low < scores_[s].error.high) {
        throw NoProof{concat("class ", scores_[s].label, " can overtake class ",
                             scores_[s - 1].label, " where the model ties them")};
      }
    }
  }

  const Trees& subject_;
  const Forest& model_;
  std::vector<Bundle> bundles_;
  std::vector<std::uint32_t> lookups_;  ///< Those of all the bundles, in order.
  std::vector<std::pair<std::size_t, std::size_t>>
      places_;                 ///< Each one's bundle, and place in it.
  std::vector<Score> scores_;  ///< For a classifier, in the order that breaks ties.
  /// For each bundle and each score that it adds to, the tables and their outputs that are added.
  std::vector<std::map<std::size_t, std::vector<std::pair<std::size_t, std::uint32_t>>>> terms_;
  std::optional<std::size_t> faulty_tree_;
};

}  // namespace innet::detail
