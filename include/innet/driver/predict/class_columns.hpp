#pragma once

#include <array>
#include <charconv>
#include <span>
#include <string>
#include <vector>

#include <innet/driver/map.hpp>
#include <innet/io/text/csv.hpp>

namespace innet::detail {

/// The columns that follow `label` in the CSV of `innet predict`: the confidence if the tables have
/// one, and then each class's probability if that is asked for. Each begins with its comma.
class ClassColumns {
 public:
  ClassColumns(const Mapped& mapped, bool scores)
      : has_confidence_(has_confidence(mapped.pipeline)),
        scores_(scores ? mapped.model.classes().size() : 0) {
    if (scores) at_place(mapped.name, [&] { mapped.model.check_probabilities(); });
    const auto add = [&](const std::string& name) {
      header_ += ',' + csv_cell(name);
      blank_ += ",\"\"";
    };
    if (has_confidence_) add("confidence");
    for (std::size_t k = 0; k < scores_; ++k) add(mapped.model.classes()[k]);
  }

  std::size_t size() const { return scores_ + (has_confidence_ ? 1 : 0); }
  const std::string& header() const { return header_; }
  const std::string& blank() const { return blank_; }  ///< For a packet that has no label.

  /// Gets the labels of a batch, and what these columns have for it, from a Predictor. That
  /// class's header includes this one.
  void classify(auto& predictor, std::span<const double> rows, std::vector<std::uint32_t>& labels) {
    has_confidence_ ? predictor.classify(rows, labels, confidences_)
                    : predictor.classify(rows, labels);
    if (scores_ > 0) predictor.probabilities(rows, probabilities_);
  }

  /// The cells of one row of that batch. They last until the next call.
  const std::string& cells(std::size_t row) {
    cells_.clear();
    if (has_confidence_) append(unsigned{confidences_[row]});
    for (std::size_t k = 0; k < scores_; ++k)
      append(probabilities_[row * scores_ + k], std::chars_format::fixed, 6);
    return cells_;
  }

 private:
  void append(auto... number) {
    std::array<char, 16> text{','};  // Enough for 100, and for 0.123456.
    cells_.append(text.data(),
                  std::to_chars(text.data() + 1, text.data() + text.size(), number...).ptr);
  }

  bool has_confidence_;
  std::size_t scores_;
  std::string header_;
  std::string blank_;
  std::vector<std::uint8_t> confidences_;
  std::vector<double> probabilities_;
  std::string cells_;
};

}  // namespace innet::detail
