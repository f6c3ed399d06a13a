#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <innet/models/flow_dataset.hpp>
#include <innet/train/common/common.hpp>

namespace innet::detail::training {

/// The validation splits of captures. Packets of one capture are much alike, so a class is split by
/// whole captures. With one capture it is split by flows, and with one flow by time.
class CaptureSplits {
 public:
  /// The fold of a class's only packet.
  static constexpr std::uint32_t never_held_out = UINT32_MAX;

  CaptureSplits(const FlowDataset& data, std::size_t folds)
      : data_(data), fold_of_(data.rows.size(), never_held_out) {
    start_classifier<TreeEnsemble<double>>(data.rows);
    check_between("the number of folds", folds, 2, 100);
    if (data.origins.size() != data.rows.size())
      fail("there are ", data.rows.size(), " rows, but ", data.origins.size(), " origins");
    const auto& classes = data.rows.classes();
    limits::searched_classes.check(classes.size());
    std::vector<std::vector<std::uint32_t>> rows_of(classes.size());
    for (std::uint32_t row = 0; row < fold_of_.size(); ++row) {
      check_positive("a row's weight", data.origins[row].weight);
      rows_of[data.rows.labels()[row]].push_back(row);
    }
    for (std::size_t k = 0; k < classes.size(); ++k) {
      if (split(rows_of[k], Unit::capture, folds)) continue;
      const bool has_flows = split(rows_of[k], Unit::flow, folds);
      if (!has_flows) split(rows_of[k], Unit::packet, folds);
      (has_flows ? by_flow_ : by_packet_).push_back(classes[k]);
    }
  }

  /// It is less than was asked for if no class has that many parts.
  std::size_t count() const { return count_; }
  std::uint32_t fold_of(std::size_t row) const { return fold_of_[row]; }

  /// Those of `rows` outside `fold`. The fold `count()` leaves none out.
  std::vector<std::uint32_t> training(std::size_t fold, std::vector<std::uint32_t> rows) const {
    std::erase_if(rows, [&](auto row) { return fold_of_[row] == fold; });
    return rows;
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const auto note = [&](const auto& classes, const char* have, const char* on) {
      if (classes.empty()) return;
      notes.push_back(concat("classes with one ", have, " are validated on ", on,
                             ", and may score much less on others: ", first_few_quoted(classes)));
    };
    note(by_flow_, "capture", "whole flows of it");
    note(by_packet_, "flow", "parts of it");
    return notes;
  }

 private:
  enum class Unit { capture, flow, packet };

  /// Captures are dealt in turn, and smaller units in unbroken blocks. False if there is only one.
  bool split(const std::vector<std::uint32_t>& rows, Unit unit, std::size_t folds) {
    const auto unit_of = [&](std::uint32_t row) -> std::uint64_t {
      const RowOrigin& own = data_.origins[row];
      return unit == Unit::capture ? own.capture : unit == Unit::flow ? own.flow : own.packet;
    };
    std::map<std::uint64_t, std::uint32_t> fold_of_unit;
    for (const auto row : rows) fold_of_unit.emplace(unit_of(row), 0);
    const auto units = fold_of_unit.size();
    if (units < 2) return false;
    folds = std::min(folds, units);
    count_ = std::max(count_, folds);
    std::size_t u = 0;
    for (auto& [own, fold] : fold_of_unit) {
      fold = to_index(unit == Unit::capture ? u % folds : u * folds / units);
      ++u;
    }
    for (const auto row : rows) fold_of_[row] = fold_of_unit[unit_of(row)];
    return true;
  }

  const FlowDataset& data_;
  std::vector<std::uint32_t> fold_of_;
  std::size_t count_ = 0;
  std::vector<std::string> by_flow_;
  std::vector<std::string> by_packet_;
};

/// For a trainer that takes no weights: the rows, with those that weigh less than others of their
/// class thinned out in proportion.
inline std::vector<std::uint32_t> rows_of_equal_weight(const FlowDataset& data, Random random) {
  const auto& labels = data.rows.labels();
  std::vector<float> heaviest(data.rows.classes().size());
  for (std::size_t row = 0; row < labels.size(); ++row)
    heaviest[labels[row]] = std::max(heaviest[labels[row]], data.origins[row].weight);
  auto rows = identity_order(labels.size());
  std::erase_if(rows, [&](auto row) {
    return random.uniform() * heaviest[labels[row]] >= data.origins[row].weight;
  });
  return rows;
}

/// For one that does. A packet weighs the inverse square root of its class's size: unweighted trees
/// spend no leaves on rare classes, and balanced ones answer them too often.
inline std::vector<float> weights_for_macro_f1(const FlowDataset& data) {
  const auto& labels = data.rows.labels();
  std::vector<double> sizes(data.rows.classes().size());
  for (std::size_t row = 0; row < labels.size(); ++row)
    sizes[labels[row]] += data.origins[row].weight;
  std::vector<float> weights(labels.size());
  for (std::size_t row = 0; row < labels.size(); ++row)
    weights[row] = static_cast<float>(data.origins[row].weight / std::sqrt(sizes[labels[row]]));
  return weights;
}

}  // namespace innet::detail::training
