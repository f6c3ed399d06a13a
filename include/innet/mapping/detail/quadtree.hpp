#pragma once

#include <bit>
#include <numeric>
#include <optional>
#include <vector>

#include <innet/mapping/detail/planter_options.hpp>
#include <innet/mapping/detail/probes.hpp>
#include <innet/models/kmeans.hpp>
#include <innet/models/neighbours.hpp>
#include <innet/pipeline/pipeline.hpp>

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
  void fill(Table& table, const Pipeline& pipeline, std::size_t budget) const {
    // An entry is made where it gains more than a price. Find the least price that is enough.
    double low = 1e-12;
    double high = 4;
    std::vector<std::optional<std::uint32_t>> marks;
    const auto fits = [&](double price) {
      marks = mark(price);
      const auto entries =
          std::count_if(marks.begin() + 1, marks.end(), [](auto own) { return own; });
      return unsigned_index(entries) <= budget;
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
      if (marks[c]) table.entries.push_back({matches_of(c, pipeline), *marks[c]});
    }
  }

 private:
  /// Its parent, narrowed to the keys of `feature` that begin as `key` does, down to `bit`.
  struct Cell {
    std::uint32_t parent = 0;
    std::uint32_t feature = 0;
    std::uint32_t key = 0;
    unsigned bit = 0;
    std::uint32_t label = 0;  ///< In a cell that is not divided: that of its probes,
    double weight = 0;        ///< and their weight.
  };

  using Members = std::span<std::uint32_t>;

  void grow(const Cell& cell, Members members) {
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
      std::uint32_t differing = 0;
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
    // By cell and by the label in force in it: the most that it gains.
    Matrix gains = Matrix::Zero(signed_index(cells_.size()), signed_index(classes_));
    for (auto c = gains.rows(); c-- > 0;) {
      const Cell& cell = cells_[unsigned_index(c)];
      gains(c, cell.label) += cell.weight;
      if (c > 0) gains.row(cell.parent) += gains.row(c).cwiseMax(gains.row(c).maxCoeff() - price);
    }
    std::vector<std::optional<std::uint32_t>> marks(cells_.size());
    std::vector<std::uint32_t> in_force(cells_.size());
    for (std::size_t c = 0; c < cells_.size(); ++c) {
      const auto own = gains.row(signed_index(c));
      const auto best = first_greatest(own);
      const auto inherited = in_force[cells_[c].parent];
      if (c == 0 || own[best] - price > own[inherited]) marks[c] = best;
      in_force[c] = marks[c].value_or(inherited);
    }
    return marks;
  }

  std::vector<Match> matches_of(std::size_t c, const Pipeline& pipeline) const {
    std::vector<Match> matches;
    for (; c != 0; c = cells_[c].parent) {
      const Cell& cell = cells_[c];
      const auto place = std::partition_point(matches.begin(), matches.end(),
                                              [&](const Match& m) { return m.key < cell.feature; });
      if (place != matches.end() && place->key == cell.feature) continue;  // A longer prefix.
      const auto mask = low_bits(pipeline.fields[cell.feature].width) ^ low_bits(cell.bit);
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

template <class Form>
concept QuadtreeForm = std::same_as<Form, KMeans> || std::same_as<Form, Neighbours>;

template <QuadtreeForm Form>
Pipeline map_quadtree(const Form& model, const planter::EncodeOptions& options) {
  const auto budget = options.max_entries.value_or(16'384);
  limits::entries.check(budget);
  Pipeline pipeline = start_pipeline(model.schema);
  pipeline.classes = model.classes;
  for (Feature& feature : pipeline.schema.features) feature.range = finite_range(feature);
  for_each_row(pipeline.schema, options.sample, [](auto /*row*/) {});

  // With no sample, the model's own points say where the rows lie. Centres say only roughly.
  std::vector<double> own;
  bool rough = false;
  auto room = (std::size_t{1} << 25U) / std::max(model.features(), 4 * model.classes.size());
  if constexpr (std::same_as<Form, Neighbours>) {
    // Among many features, a search for neighbours visits every point.
    const auto affordable = (std::size_t{1} << 32U) / unsigned_index(model.points.size());
    if (model.features() > 16) room = std::min(room, std::max<std::size_t>(affordable, 8192));
  }
  if (options.sample.empty()) {
    if constexpr (std::same_as<Form, KMeans>) {
      own = rows_at(model, pipeline.schema, model.centres);
      rough = true;
    } else {
      own = rows_at(model, pipeline.schema, model.points);
    }
  }

  const Probes probes =
      ProbeDrawer(model, pipeline.schema, own.empty() ? options.sample : own)
          .run(std::min(32 * budget + 32'768, room), rough ? 1 : 0.25, rough ? 0.6 : 0.9);

  const auto label = add_field(pipeline, "label", width_for(model.classes.size() - 1));
  Table table{"quadtree", {}, {label}};
  for (FieldId f = 0; f < model.features(); ++f) table.keys.push_back({f, MatchKind::ternary});
  for (std::uint64_t k = 0; k < model.classes.size(); ++k) table.actions.push_back({k});
  Quadtree(probes, model.classes.size()).fill(table, pipeline, budget);
  pipeline.ingress.emplace_back(std::move(table));
  pipeline.outputs.push_back({label});
  pipeline.approximate = true;
  return pipeline;
}

}  // namespace innet::detail
