#pragma once

#include <map>
#include <random>
#include <span>
#include <vector>

#include <innet/verify/common/dyadic.hpp>
#include <innet/verify/common/judge.hpp>
#include <innet/verify/trees/bundles.hpp>
#include <innet/verify/trees/sides.hpp>
#include <innet/verify/trees/stepper.hpp>

namespace innet::detail {

/// Divides the domain as Regions does, for a pipeline that finds its way by comparisons.
/// A box is divided wherever one of those, or a split of the trees, could go either way.
class Walks {
 public:
  struct Region {
    std::map<std::uint32_t, IntervalSet> box;  ///< A feature that is left out has all its keys.
    std::size_t step = 0;                      ///< The steps before this one have run.
    std::uint32_t tree = 0;                    ///< The trees before this one are settled,
    std::uint32_t node = 0;   ///< and this one has come so far. In the end, its leaf.
    std::uint32_t taken = 0;  ///< In a finished region, the action of the one lookup.

    std::uint32_t action(std::size_t /*table*/) const { return taken; }
  };

  /// With a `lookup`, the regions are those of its keys. Otherwise they are those of the answer.
  Walks(const ModelBase& model, std::span<const Tree<double>> trees, const Dataflow& flow,
        const std::vector<Dataflow::Id>& roots, std::optional<std::uint32_t> lookup)
      : model_(model), trees_(trees), roots_(roots), lookup_(lookup), stepper_(flow, roots) {}

  /// Calls `visit(region)` for each region, until it returns false. True if it never did.
  template <class Visit>
  bool for_each(const Visit& visit) {
    // The newest region comes first, so the stepper still has the values of its earlier steps.
    for (std::vector<Region> pending(1); !pending.empty();) {
      Region region = std::move(pending.back());
      pending.pop_back();
      if (region.step > 0 && region.step <= stepper_.steps())
        stepper_.answer(region.step - 1, false);
      settle_steps(region, pending);
      settle_trees(region, pending);
      if (!visit(region)) return false;
    }
    return true;
  }

  /// The number of inputs in `region`.
  BigInt count(const Region& region) const {
    BigInt inputs = 1;
    for (std::uint32_t f = 0; f < model_.features(); ++f) {
      const auto edges = keys(region, f).edges();
      std::uint64_t own = 0;
      for (std::size_t i = 0; i < edges.size(); i += 2) own += edges[i + 1] - edges[i];
      inputs *= own;
    }
    return inputs;
  }

  /// An input in `region`: the first, or one drawn with `random`.
  std::vector<double> row(const Region& region, std::mt19937_64* random = nullptr) const {
    const auto draw = [&](std::uint64_t size) {
      return random == nullptr ? 0 : (*random)() % size;
    };
    std::vector<double> values;
    for (std::uint32_t f = 0; f < model_.features(); ++f) {
      const auto edges = keys(region, f).edges();
      const auto i = 2 * draw(edges.size() / 2);
      const auto key = edges[i] + draw(edges[i + 1] - edges[i]);
      values.push_back(model_.schema.features[f].type.value(key));
    }
    return values;
  }

 private:
  IntervalSet keys(const Region& region, std::uint32_t feature) const {
    const auto own = region.box.find(feature);
    if (own != region.box.end()) return own->second;
    const auto [first, last] = key_range(model_.schema.features[feature]);
    return {first, last + 1};
  }

  /// Whether any of `region` has the keys `yes`. If so it keeps that part, and any rest is pending.
  bool divide(Region& region, std::uint32_t feature, const IntervalSet& yes,
              std::vector<Region>& pending) const {
    const auto scope = keys(region, feature);
    auto kept = scope & yes;
    if (kept.empty()) return false;
    if (auto rest = scope - yes; !rest.empty()) {
      pending.emplace_back(region).box[feature] = std::move(rest);
      region.box[feature] = std::move(kept);
    }
    return true;
  }

  void settle_steps(Region& region, std::vector<Region>& pending) {
    if (region.step > stepper_.steps()) return;
    while (region.step < stepper_.steps()) {
      if (const auto question = stepper_.run(region.step++)) {
        stepper_.answer(region.step - 1, divide(region, question->feature, question->yes, pending));
      }
    }
    ++region.step;
    for (const auto root : roots_) stepper_.number(root);  // It throws unless they are settled.
    if (lookup_) region.taken = stepper_.action(*lookup_);
  }

  void settle_trees(Region& region, std::vector<Region>& pending) {
    while (region.tree < trees_.size()) {
      const auto& node = trees_[region.tree].nodes[region.node];
      if (node.is_leaf()) {
        if (++region.tree < trees_.size()) region.node = 0;
        continue;
      }
      const auto [left, added] = lefts_.try_emplace(&node.split);
      if (added) left->second = keys_going_left(model_, node.split);
      region.node = node.split.right;
      if (divide(region, node.split.feature, left->second, pending)) region.node = node.split.left;
    }
  }

  const ModelBase& model_;
  std::span<const Tree<double>> trees_;
  std::vector<Dataflow::Id> roots_;
  std::optional<std::uint32_t> lookup_;
  Stepper stepper_;
  std::map<const Split*, IntervalSet> lefts_;
};

/// Trees, and a pipeline that compares its way to their leaves.
struct WalkedTrees {
  const Forest& model;
  const Pipeline& pipeline;
  const Dataflow& flow;

  Walks regions(const Bundle& bundle) const {
    if (bundle.trees.size() + bundle.lookups.size() != 2) throw not_a_table_each();
    const auto lookup = bundle.lookups[0];
    return {model, std::span(model.trees).subspan(bundle.trees[0], 1), flow,
            flow.lookup(lookup).keys, lookup};
  }

  std::optional<Walks> all_regions() const {
    return Walks{model, model.trees, flow, flow.outputs(), std::nullopt};
  }

  std::uint64_t random_key(std::size_t feature, std::mt19937_64& random) const {
    return draw_key(model.schema.features[feature], random);
  }
};

}  // namespace innet::detail
