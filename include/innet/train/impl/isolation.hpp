#pragma once

#include <algorithm>
#include <numbers>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <innet/train/common/common.hpp>
#include <innet/train/isolation.hpp>
#include <innet/train/trees/ranks.hpp>

namespace innet::detail::training {

/// The mean depth of a row in a random tree that isolates each of `rows`.
inline double expected_path(std::size_t rows) {
  const auto n = static_cast<double>(rows);
  return rows <= 2 ? n - 1 : 2 * (portable_log(n - 1) + std::numbers::egamma) - 2 * (n - 1) / n;
}

/// Floyd's sample of `count` distinct rows, ascending.
inline std::vector<std::size_t> draw_distinct(std::size_t count, std::size_t rows, Random& random) {
  std::set<std::size_t> drawn;
  for (auto last = rows - count; last < rows; ++last) {
    if (!drawn.insert(random.below(last + 1)).second) drawn.insert(last);
  }
  return {drawn.begin(), drawn.end()};
}

/// A split at a random place in a random feature that varies. Nothing if all the rows are equal.
inline std::optional<Split> random_split(const Dataset& data, std::span<const std::size_t> rows,
                                         Random& random) {
  std::vector<std::uint32_t> order(data.features());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 0; i < order.size(); ++i) {
    std::swap(order[i], order[i + random.below(order.size() - i)]);
    double low = past_every_value;
    double high = -past_every_value;
    bool missing = false;
    for (const auto row : rows) {
      const double value = without_infinity(data.row(row)[order[i]]);
      missing = missing || std::isnan(value);
      if (value < low) low = value;
      if (value > high) high = value;
    }
    if (low == high && missing) return Split{order[i]};  // Missing values go right, alone.
    if (low >= high) continue;
    const double threshold = low + random.uniform() * (high - low);
    return Split{order[i], {threshold < high ? threshold : low}, random.below(2) == 0};
  }
  return std::nullopt;
}

/// Adds the subtree for `rows`, and returns its root. A leaf holds the length of its rows' paths.
inline std::uint32_t isolate(Tree<double>& tree, const Dataset& data, std::span<std::size_t> rows,
                             std::size_t depth, std::size_t max_depth, Random& random) {
  const auto id = to_index(tree.nodes.size());
  tree.nodes.emplace_back();
  auto split = depth < max_depth ? random_split(data, rows, random) : std::nullopt;
  if (!split) {
    tree.nodes[id].values = {static_cast<double>(depth) + expected_path(rows.size())};
    return id;
  }
  const auto right = std::partition(rows.begin(), rows.end(), [&](std::size_t row) {
    return split->goes_left(data.row(row)[split->feature]);
  });
  split->left = isolate(tree, data, {rows.begin(), right}, depth + 1, max_depth, random);
  split->right = isolate(tree, data, {right, rows.end()}, depth + 1, max_depth, random);
  tree.nodes[id].split = std::move(*split);
  return id;
}

}  // namespace innet::detail::training

namespace innet::train {

INNET_API Model isolation_forest(const Dataset& data, const IsolationOptions& options,
                                 const Run& run) {
  using namespace detail;
  using namespace detail::training;
  check_between("the number of trees", options.trees, 1, limits::trees.most);
  check_between("the rows for each tree", options.samples, 2, (limits::tree_nodes.most + 1) / 2);
  if (!(options.contamination >= 0 && options.contamination <= 0.5)) {
    fail("the contamination must be from 0 to 0.5, not ", options.contamination);
  }
  const auto samples = std::min(options.samples, data.size());
  if (samples < 2) fail("an isolation forest needs at least 2 rows");
  limits::nodes.check(options.trees * (2 * samples - 1));

  auto model = start_model<TreeEnsemble<double>>(data);
  model.classes = {"-1", "1"};
  model.rule = TreeRule::at_least;
  model.probability = Probability::none;
  model.bias = {0};
  model.trees.resize(options.trees);
  for_each_job(options.trees, run, [&](std::size_t t, const auto&) {
    Random random(run.seed, t);
    auto rows = draw_distinct(samples, data.size(), random);
    isolate(model.trees[t], data, rows, 0, width_for(samples - 1), random);
  });

  // Rows that are all alike have exactly the expected sum, but for rounding, and are inliers.
  constexpr double slack = 1 - 1e-9;
  model.threshold = slack * static_cast<double>(options.trees) * expected_path(samples);
  if (options.contamination > 0) {
    std::vector<double> sums;
    sums.reserve(data.size());
    for (std::size_t r = 0; r < data.size(); ++r) sums.push_back(model.sums(data.row(r))[0]);
    std::sort(sums.begin(), sums.end());
    const double outliers = std::ceil(options.contamination * static_cast<double>(sums.size() - 1));
    const auto inlier = std::lower_bound(sums.begin(), sums.end(), sums[std::size_t(outliers)]);
    // Midway between two rows, the rounding in mapped tables moves neither across it.
    model.threshold = inlier == sums.begin() ? slack * *inlier : (inlier[-1] + *inlier) / 2;
  }
  return Model(std::move(model));
}

}  // namespace innet::train
