#pragma once

#include <cstdint>
#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include <innet/models/labels.hpp>

/// Users include this as <innet/train/metrics.hpp>. It is here because the reports need it too.
namespace innet::train {

/// 0 / 0 counts as 0.
struct Scores {
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  std::size_t rows = 0;  ///< Those that truly have the class, or all of them for a mean.
};

/// The scores of a Confusion. `classes` are in the order of its own.
struct Metrics {
  double accuracy = 0;
  std::vector<Scores> classes;
  Scores macro;     ///< The mean over the classes that some row has, or is predicted to have.
  Scores weighted;  ///< The mean with each class weighted by its rows.
};

/// Macro F1 over the packets of the validation splits of captures, for each Sight.
struct SightScores {
  double whole = 0;
  double joined_late = 0;
  double without_slot = 0;
};

/// Counts rows by their true and their predicted class.
class Confusion {
 public:
  /// `classes` are the model's.
  explicit Confusion(std::vector<std::string> classes)
      : classes_(std::move(classes)),
        predictable_(classes_.size()),
        counts_(predictable_, std::vector<std::size_t>(predictable_)) {
    for (std::size_t k = 0; k < classes_.size(); ++k) {
      by_text_.emplace(classes_[k], k);
      by_key_.emplace(key_of(classes_[k]), k);
    }
  }

  /// Counts a row. `truth` names a class, and "1.0" or "TRUE" names the class "1". A label that the
  /// model lacks becomes a further class, which is never predicted.
  void add(const std::string& truth, std::uint32_t predicted) {
    if (predicted >= predictable_) {
      detail::fail("the prediction is ", predicted, ", but there are ", predictable_, " classes");
    }
    const auto found = by_text_.find(truth);
    ++counts_[found != by_text_.end() ? found->second : class_of_new(truth)][predicted];
  }

  /// The model's classes, then the labels that it lacks, in the order in which they came.
  const std::vector<std::string>& classes() const { return classes_; }

  /// A row for each true class, with a column for each of the model's.
  const std::vector<std::vector<std::size_t>>& counts() const { return counts_; }

  bool is_empty() const {
    for (std::size_t k = 0; k < counts_.size(); ++k) {
      if (rows_of(k) > 0) return false;
    }
    return true;
  }

  /// Throws Error if there are no rows.
  Metrics metrics() const {
    Metrics out;
    std::size_t rows = 0;
    std::size_t right = 0;
    std::size_t occurring = 0;
    for (std::size_t k = 0; k < classes_.size(); ++k) {
      std::size_t predicted = 0;
      for (const auto& row : counts_) predicted += k < predictable_ ? row[k] : 0;
      const auto own = rows_of(k);
      const auto hits = k < predictable_ ? counts_[k][k] : 0;
      out.classes.push_back(
          {ratio(hits, predicted), ratio(hits, own), ratio(2 * hits, own + predicted), own});
      rows += own;
      right += hits;
      occurring += own + predicted > 0 ? 1 : 0;
    }
    if (rows == 0) detail::fail("there are no rows");
    out.accuracy = ratio(right, rows);
    out.macro.rows = out.weighted.rows = rows;
    for (const Scores& own : out.classes) {
      for (const auto score : {&Scores::precision, &Scores::recall, &Scores::f1}) {
        out.macro.*score += own.*score * ratio(1, occurring);
        out.weighted.*score += own.*score * ratio(own.rows, rows);
      }
    }
    return out;
  }

  /// What a user should be told of the labels.
  std::vector<std::string> notes() const {
    if (classes_.size() == predictable_) return {};
    std::size_t rows = 0;
    std::vector<std::string> names;
    for (auto k = predictable_; k < classes_.size(); ++k) {
      rows += rows_of(k);
      if (names.size() <= 5) names.push_back(names.size() < 5 ? detail::quote(classes_[k]) : "...");
    }
    return {detail::concat("labels that the model lacks count as errors, in ", rows,
                           rows == 1 ? " row: " : " rows: ", detail::join(names, ", "),
                           has_positions() ? positions_advice : "")};
  }

 private:
  static constexpr std::string_view positions_advice =
      "; its classes are positions from 0, as XGBoost and LightGBM save them, so all the scores "
      "may be wrong: name them with innet cascade MODEL --classes 0=NAME --classes 1=NAME ...";

  /// Spreadsheets and libraries each spell a boolean in their own way.
  static detail::LabelKey key_of(const std::string& label) {
    const auto word = detail::fold_name(label);
    return detail::label_key(word == "true" ? "1" : word == "false" ? "0" : label);
  }

  /// Whether the model's classes are "0", "1", and so on.
  bool has_positions() const {
    std::size_t k = 0;
    while (k < predictable_ && classes_[k] == detail::concat(k)) ++k;
    return k == predictable_;
  }

  static double ratio(std::size_t part, std::size_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  }

  std::size_t rows_of(std::size_t k) const {
    return std::accumulate(counts_[k].begin(), counts_[k].end(), std::size_t{0});
  }

  std::size_t class_of_new(const std::string& truth) {
    auto key = key_of(truth);
    if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second;
    detail::at_place("labels that the model lacks",
                     [&] { detail::limits::scores.check(classes_.size() - predictable_ + 1); });
    by_key_.emplace(std::move(key), classes_.size());
    classes_.push_back(truth);
    counts_.emplace_back(predictable_);
    return classes_.size() - 1;
  }

  std::vector<std::string> classes_;
  std::size_t predictable_;
  std::vector<std::vector<std::size_t>> counts_;
  std::map<std::string, std::size_t> by_text_;  ///< Tried first: a model may have "1" and "1.0".
  std::map<detail::LabelKey, std::size_t> by_key_;
};

}  // namespace innet::train
