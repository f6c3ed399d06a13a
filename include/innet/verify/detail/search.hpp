#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/detail/regions.hpp>
#include <innet/verify/verdict.hpp>

namespace innet::detail {

/// How far the model's own floating-point additions, in any order, can move one score of a
/// regressor, or two scores of a classifier against each other.
template <class Scalar>
double source_rounding(const TreeEnsemble<Scalar>& model) {
  std::vector<double> magnitudes;
  for (const double bias : model.bias) magnitudes.push_back(std::abs(bias));
  std::vector<double> roundings(model.bias.size(), 1);  // The division.
  for (const auto& tree : model.trees) {
    std::vector<double> largest;
    for (const auto& [split, values] : tree.nodes) {
      largest.resize(std::max(largest.size(), values.size()));
      for (std::size_t i = 0; i < values.size(); ++i) {
        largest[i] = std::max(largest[i], std::abs(double{values[i]}));
      }
    }
    for (std::size_t i = 0; i < largest.size(); ++i) {
      magnitudes[tree.first_score + i] += largest[i];
      ++roundings[tree.first_score + i];
    }
  }
  constexpr double unit = std::numeric_limits<Scalar>::epsilon() / 2;
  double worst = 0;
  for (std::size_t k = 0; k < magnitudes.size(); ++k) {
    worst = std::max(worst, magnitudes[k] * roundings[k] * unit / (1 - roundings[k] * unit));
  }
  // A classifier compares probabilities, which can round to one value for scores a little apart.
  const double rounding = worst / model.divisor;
  return model.rule == Rule::values ? rounding
                                    : (model.rule == Rule::argmax ? 2 : 1) * rounding + 4 * unit;
}

/// Compares the model's and the interpreter's own answers, on single inputs or on all of them.
template <class Scalar>
class Search {
 public:
  /// Differences in scores of up to `allowed` are not counted.
  Search(const Subject<Scalar>& subject, double allowed) : subject_(subject), allowed_(allowed) {}

  /// Tries one input of every region, which stands for all of it. False if there are more than
  /// `most` regions; what was found until then is kept.
  bool try_everything(std::size_t most) {
    if (!fits_in_memory()) return false;
    Regions<Scalar> regions(subject_, subject_.model.trees, subject_.layers.code_tables);
    return regions.for_each([&](const auto& region) {
      if (most-- == 0) return false;
      const auto row = regions.row(region);
      if (is_wrong(row)) {
        if (!found_) found_ = example(row);
        found_->count += regions.count(region);
      }
      return true;
    });
  }

  /// Tries inputs that are drawn from all over the domain, until one is wrong.
  void try_at_random(std::size_t tries) {
    const auto& features = subject_.model.schema.features;
    std::mt19937 random(1);
    std::vector<double> row(features.size());
    for (; tries > 0 && !found_; --tries) {
      for (std::size_t f = 0; f < row.size(); ++f) {
        const auto& cells = subject_.cells[f];
        row[f] = features[f].type.value(cells[random() % cells.size()].key);
      }
      if (is_wrong(row)) found_ = example(row, 1);
    }
  }

  bool is_wrong(const std::vector<double>& row) {
    const auto& model = subject_.model;
    const auto& outputs = subject_.pipeline.outputs;
    const auto sums = model.sums(row);
    const auto fields = final_fields(subject_.pipeline, row);
    double gap = 0;
    if (model.rule == Rule::values) {
      for (std::size_t k = 0; k < sums.size(); ++k) {
        const double score = score_of(outputs[k], fields[outputs[k].field]);
        gap = std::max(gap, std::abs(score - sums[k] / model.divisor));
      }
    } else if (const auto label = fields[outputs[0].field]; label != model.label(sums)) {
      if (label >= model.classes.size()) return true;
      gap = model.rule == Rule::argmax ? sums[model.label(sums)] - sums[label]
                                       : std::abs(sums[0] - model.threshold);
      gap /= model.divisor;
      if (gap == 0) return true;  // An exact tie must go as in the model.
    }
    exact_ = exact_ && gap == 0;
    return gap > allowed_;
  }

  Counterexample example(const std::vector<double>& row, unsigned count = 0) const {
    const auto& model = subject_.model;
    return {row, model.answer(model.sums(row)), interpret(subject_.pipeline, row), count};
  }

  const std::optional<Counterexample>& found() const { return found_; }

  /// Whether no input that was tried had even an allowed difference.
  bool exact() const { return exact_; }

 private:
  /// Regions holds a bit for each cell of a feature, in each condition of each entry.
  bool fits_in_memory() const {
    std::size_t bits = 0;
    for (const Table* table : subject_.layers.code_tables) {
      for (const Entry& entry : table->entries) {
        for (const Match& match : entry.matches) {
          const auto feature = subject_.layers.sources[table->keys[match.key].field]->feature;
          bits += subject_.cells[feature].size();
        }
      }
    }
    return bits < std::size_t{1} << 32U;
  }

  const Subject<Scalar>& subject_;
  double allowed_;
  std::optional<Counterexample> found_;
  bool exact_ = true;
};

}  // namespace innet::detail
