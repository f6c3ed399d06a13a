#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/mapping/common/planter_options.hpp>
#include <innet/mapping/quadtrees/probes.hpp>
#include <innet/models/any_model.hpp>
#include <innet/pipeline/graph/operations.hpp>

namespace innet::detail {

/// Halves the domain, one bit of one key at a time, until the probes in each cell have one label.
/// A cell is a prefix of every key. Halving all the features at once would make 2^n cells a step.
class Quadtree {
 public:
  Quadtree(const Probes& probes, std::size_t classes)
      : probes_(probes), classes_(classes), order_(probes.labels.size()), tallies_(classes) {
    std::iota(order_.begin(), order_.end(), 0);
    grow({}, order_);
  }

  /// The table of at most `budget` entries that gets the most weight right.
  /// An entry stands for a cell, and the entries for exceptions within it come first.
  void fill(Table& table, const Graph& graph, std::size_t budget) const {
    // An entry is made where it gains more than a price. Find the least price that is enough.
    double low = 1e-12;
    double high = 4;
    std::vector<std::optional<std::uint32_t>> marks;
    const auto fits = [&](double price) {
      marks = mark(price);
      const auto entries =
          std::count_if(marks.begin() + 1, marks.end(), [](auto own) { return own; });
      return static_cast<std::size_t>(entries) <= budget;
    };
    if (!fits(low)) {
      for (int round = 0; round < 20; ++round) {
        const double middle = std::sqrt(low * high);
        (fits(middle) ? high : low) = middle;
      }
      marks = mark(high);
    }
    table.default_action = *marks[0];
    for (auto c = cells_.size(); c-- > 1;) {
      if (marks[c]) table.entries.push_back({matches_of(c, graph), *marks[c]});
    }
  }

 private:
  /// Its parent, narrowed to the keys of `feature` that begin as `key` does, down to `bit`.
  struct Cell {
    std::uint32_t parent = 0;
    std::uint32_t feature = 0;
    std::uint64_t key = 0;
    unsigned bit = 0;
    std::uint32_t label = 0;  ///< In a cell that is not divided: that of its probes,
    double weight = 0;        ///< and their weight.
  };

  using Members = std::span<std::uint32_t>;

  void grow(const Cell& cell, Members members) {
    Watch::poll();
    const auto self = to_index(cells_.size());
    cells_.push_back(cell);
    const auto label = probes_.labels[members[0]];
    if (std::all_of(members.begin(), members.end(),
                    [&](auto p) { return probes_.labels[p] == label; })) {
      cells_[self].label = label;
      for (const auto probe : members) cells_[self].weight += probes_.weights[probe];
      return;
    }
    Cell half{self};
    double best = -1;
    for (std::uint32_t f = 0; f < probes_.features; ++f) {
      std::uint64_t differing = 0;
      for (const auto probe : members)
        differing |= probes_.key(probe, f) ^ probes_.key(members[0], f);
      if (differing == 0) continue;
      const auto bit = width_for(differing) - 1;
      if (const double own = purity(members, f, bit); own > best) {
        best = own;
        half = {self, f, 0, bit};
      }
    }
    const auto upper = std::stable_partition(members.begin(), members.end(), [&](auto probe) {
      return (probes_.key(probe, half.feature) >> half.bit & 1U) == 0;
    });
    for (const Members part : {Members(members.begin(), upper), Members(upper, members.end())}) {
      half.key = probes_.key(part[0], half.feature);
      grow(half, part);
    }
  }

  /// Higher for a split with less Gini impurity.
  double purity(Members members, std::size_t feature, unsigned bit) {
    std::array<double, 2> totals{};
    std::array<double, 2> squares{};
    for (const auto probe : members) {
      const auto side = probes_.key(probe, feature) >> bit & 1U;
      const double weight = probes_.weights[probe];
      double& tally = tallies_[probes_.labels[probe]][side];
      squares[side] += weight * (2 * tally + weight);
      tally += weight;
      totals[side] += weight;
    }
    for (const auto probe : members) tallies_[probes_.labels[probe]] = {};
    return squares[0] / totals[0] + squares[1] / totals[1];
  }

  /// The labels to give cells, so that the weight that is right less `price` for each is greatest.
  std::vector<std::optional<std::uint32_t>> mark(double price) const {
    Watch::poll();
    // By cell and by the label in force in it: the most that it gains.
    std::vector<double> gains(cells_.size() * classes_);
    const auto gains_of = [&](std::size_t c) {
      return std::span<const double>(&gains[c * classes_], classes_);
    };
    for (auto c = cells_.size(); c-- > 0;) {
      const Cell& cell = cells_[c];
      gains[c * classes_ + cell.label] += cell.weight;
      const auto own = gains_of(c);
      const double marked = own[first_greatest(own)] - price;
      for (std::size_t k = 0; c > 0 && k < classes_; ++k) {
        gains[cell.parent * classes_ + k] += std::max(own[k], marked);
      }
    }
    std::vector<std::optional<std::uint32_t>> marks(cells_.size());
    std::vector<std::uint32_t> in_force(cells_.size());
    for (std::size_t c = 0; c < cells_.size(); ++c) {
      const auto own = gains_of(c);
      const auto best = first_greatest(own);
      const auto inherited = in_force[cells_[c].parent];
      if (c == 0 || own[best] - price > own[inherited]) marks[c] = best;
      in_force[c] = marks[c].value_or(inherited);
    }
    return marks;
  }

  std::vector<Match> matches_of(std::size_t c, const Graph& graph) const {
    std::vector<Match> matches;
    for (; c != 0; c = cells_[c].parent) {
      const Cell& cell = cells_[c];
      const auto place = std::partition_point(matches.begin(), matches.end(),
                                              [&](const Match& m) { return m.key < cell.feature; });
      if (place != matches.end() && place->key == cell.feature) continue;  // A longer prefix.
      const auto mask = low_bits(graph.values[cell.feature].width) ^ low_bits(cell.bit);
      matches.insert(place, {cell.feature, mask, cell.key & mask, cell.key & mask});
    }
    return matches;
  }

  const Probes& probes_;
  std::size_t classes_;
  std::vector<std::uint32_t> order_;
  std::vector<std::array<double, 2>> tallies_;  ///< For `purity`: by label and side.
  std::vector<Cell> cells_;                     ///< Parents first.
};

/// `model` is k-means or k-nearest neighbours.
inline Graph map_quadtree(const Model& model, const planter::EncodeOptions& options) {
  check_no_sums(options, "a quadtree");
  const auto budget = options.max_entries.value_or(16'384);
  limits::entries.check(budget);
  Graph graph(model.schema());
  graph.classes = model.classes();
  for (Feature& feature : graph.schema.features) feature.range = finite_range(feature);
  for_each_row(graph.schema, options.sample, [](auto /*row*/) {});

  const auto features = graph.schema.features.size();
  const auto classes = graph.classes.size();
  const auto points = ModelAccess::view(model).points;
  const bool centres = model.is<KMeans>();
  auto room = (std::size_t{1} << 25U) / std::max(features, 4 * classes);
  if (!centres && features > 16) {
    // Among many features, a search for neighbours visits every point.
    room = std::min(room, std::max<std::size_t>((std::size_t{1} << 32U) / points.size(), 8192));
  }

  // With no sample, the model's own points say where the rows lie. Centres say only roughly.
  std::vector<double> own;
  if (options.sample.empty()) own = rows_at(ModelAccess::base(model), graph.schema, points);
  const bool rough = options.sample.empty() && centres;
  const Probes probes =
      ProbeDrawer(model, graph.schema, own.empty() ? options.sample : own)
          .run(std::min(32 * budget + 32'768, room), rough ? 1 : 0.25, rough ? 0.6 : 0.9);

  const auto label = graph.add_value("label", width_for(classes - 1));
  Table table{"quadtree", {}, {label}};
  for (ValueId f = 0; f < features; ++f) table.keys.push_back({f, MatchKind::ternary});
  for (std::uint64_t k = 0; k < classes; ++k) table.actions.push_back({k});
  Quadtree(probes, classes).fill(table, graph, budget);
  graph.ingress.emplace_back(std::move(table));
  graph.outputs.push_back({label});
  graph.approximate = true;
  return graph;
}

}  // namespace innet::detail
