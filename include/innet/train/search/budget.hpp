#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include <innet/pipeline/fit.hpp>
#include <innet/train/search/grid.hpp>

namespace innet::detail::training {

/// A shape for each part of a model. The first picks the group, if there are more.
using Plan = std::vector<Shape>;

inline void check_largest(std::size_t trees, std::size_t leaves) {
  check_between("the most trees", trees, 1, 256);
  check_between("the most leaves", leaves, 2, (limits::tree_nodes.most + 1) / 2);
}

/// For the model that a search ends with, which is the smallest if none fits.
inline void check_fits(Fit fit) {
  if (fit.fits()) return;
  fit.shortfall.value().remedy = "allow more of the switch";
  fail("even with trees of two leaves, ", describe(fit));
}

/// Shares a switch between the parts. To learn whether a plan fits, its model must be mapped, which
/// is slow. So plans are put in chains, from small to accurate, and each chain is bisected.
class BudgetSearch {
 public:
  using Fits = std::function<bool(const Plan&)>;

  /// Each part needs a candidate of one tree, one feature and two leaves.
  BudgetSearch(const std::vector<std::vector<Candidate>>& parts, Fits fits)
      : parts_(parts), fits_(std::move(fits)) {}

  /// A part's most accurate candidate, or one that is much smaller and almost as good.
  static const Candidate& best_of(const std::vector<Candidate>& part) {
    return pick(part, unlimited, least_price);
  }

  /// The best plan that is found to fit, or else the smallest.
  Plan run(const Shape& most, const train::Run& run) {
    const Scored top = plan_for(unlimited, unlimited, least_price);
    if (fits(top.plan)) return top.plan;
    Plan smallest(parts_.size(), {1, 1, most.depth, 2});
    if (!fits(smallest)) return smallest;

    const auto caps = caps_within(most);
    std::size_t done = 0;
    for (const bool alike : {false, true}) {
      for (const auto& [first, others] : caps) {
        report(run, share(done++, 2 * caps.size()));
        climb(alike ? by_leaves(first, others, most.leaves) : by_price(first, others));
      }
      if (best_) spend_the_rest();
    }
    return best_ ? best_->plan : smallest;
  }

 private:
  struct Scored {
    Plan plan;
    double score = 0;
  };

  /// A leaf must raise the macro F1 by this much to be worth its room.
  static constexpr double least_price = 2e-7;
  /// As a cap, `by_vote` rules out the wide scores of a forest that adds its classes' shares.
  static constexpr Shape unlimited{SIZE_MAX, SIZE_MAX, 0, SIZE_MAX, false};

  /// Prices to try, descending. A price is the macro F1 that a leaf must add to be worth keeping.
  static std::vector<double> prices() {
    std::vector<double> all;
    for (int step = 70; step >= 0; --step) all.push_back(least_price * portable_exp(0.2 * step));
    return all;
  }

  static const Candidate& pick(const std::vector<Candidate>& part, const Shape& cap, double price) {
    const auto worth = [&](const Candidate& own) {
      const Shape& shape = own.shape;
      const bool allowed = shape.features <= cap.features && shape.trees <= cap.trees &&
                           shape.leaves <= cap.leaves &&
                           (shape.by_vote || shape.trees == 1 || !cap.by_vote);
      return allowed ? own.score - price * own.size : -HUGE_VAL;
    };
    return *std::max_element(part.begin(), part.end(),
                             [&](const auto& a, const auto& b) { return worth(a) < worth(b); });
  }

  Scored plan_for(const Shape& first, const Shape& others, double price) const {
    Scored out;
    for (const auto& part : parts_) {
      const Candidate& chosen = pick(part, out.plan.empty() ? first : others, price);
      out.plan.push_back(chosen.shape);
      out.score += chosen.score;
    }
    return out;
  }

  /// Trees take stages and tables, and features take tables, however few the leaves are.
  /// The caps are for the first part and for the others, with the likeliest to fit first.
  std::vector<std::pair<Shape, Shape>> caps_within(const Shape& most) const {
    std::vector<std::pair<Shape, Shape>> caps;
    for (const auto trees : tree_ladder(most.trees)) {
      for (const auto features : std::initializer_list<std::size_t>{SIZE_MAX, 8, 5, 4, 3, 2, 1}) {
        for (const bool by_vote : {true, false}) {
          const Shape cap{features, trees, 0, SIZE_MAX, by_vote};
          if (parts_.size() > 1) caps.emplace_back(cap, Shape{features, 1, 0, SIZE_MAX});
          caps.emplace_back(cap, cap);
        }
      }
    }
    return caps;
  }

  /// A chain that gives leaves to the parts that gain most from them. It helps if memory is short.
  std::vector<Scored> by_price(const Shape& first, const Shape& others) const {
    std::vector<Scored> chain;
    for (const double price : prices()) chain.push_back(plan_for(first, others, price));
    return chain;
  }

  /// A chain that limits all trees to the same leaves. It helps if the keys are too wide.
  std::vector<Scored> by_leaves(Shape first, Shape others, std::size_t most) const {
    std::vector<Scored> chain;
    for (const auto leaves : leaf_ladder(most)) {
      first.leaves = others.leaves = leaves;
      chain.push_back(plan_for(first, others, least_price));
    }
    return chain;
  }

  /// A chain that grows part `p` of the best plan, without adding trees, to use leftover room.
  std::vector<Scored> by_one_part(std::size_t p) const {
    const auto& part = parts_[p];
    const Scored& own = best_.value();
    const auto is_own = [&](const Candidate& other) { return other.shape == own.plan[p]; };
    const double rest = own.score - std::find_if(part.begin(), part.end(), is_own)->score;
    const Shape cap{SIZE_MAX, own.plan[p].trees, 0, SIZE_MAX, own.plan[p].by_vote};
    std::vector<Scored> chain;
    for (const double price : prices()) {
      const Candidate& chosen = pick(part, cap, price);
      if (is_own(chosen)) continue;
      chain.push_back({own.plan, rest + chosen.score});
      chain.back().plan[p] = chosen.shape;
    }
    return chain;
  }

  /// The parts that have the most to gain go first.
  void spend_the_rest() {
    std::multimap<double, std::size_t, std::greater<>> order;
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      if (const auto chain = by_one_part(p); !chain.empty()) order.emplace(chain.back().score, p);
    }
    for (const auto& [most, p] : order) climb(by_one_part(p));
  }

  /// Bisects for the best plan that fits. The smallest goes first, since usually even that fails.
  void climb(std::vector<Scored> chain) {
    std::erase_if(chain, [&](const Scored& own) { return best_ && own.score <= best_->score; });
    const auto same = [](const Scored& a, const Scored& b) { return a.plan == b.plan; };
    chain.erase(std::unique(chain.begin(), chain.end(), same), chain.end());
    for (std::size_t low = 0, high = chain.size(); low < high;) {
      const auto middle = low == 0 ? 0 : (low + high) / 2;
      if (!fits(chain[middle].plan)) {
        high = middle;
        continue;
      }
      if (!best_ || chain[middle].score > best_->score) best_ = chain[middle];
      low = middle + 1;
    }
  }

  bool fits(const Plan& plan) {
    if (const auto known = tried_.find(plan); known != tried_.end()) return known->second;
    return tried_[plan] = fits_(plan);
  }

  const std::vector<std::vector<Candidate>>& parts_;
  Fits fits_;
  std::map<Plan, bool> tried_;
  std::optional<Scored> best_;
};

}  // namespace innet::detail::training
