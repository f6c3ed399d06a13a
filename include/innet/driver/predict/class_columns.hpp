#pragma once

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

  std::size_t room() const { return size() * cell_room; }  ///< The most bytes in a row's cells.

  /// For a batch of rows.
  struct Answers {
    std::vector<std::uint32_t> labels;
    std::vector<std::uint8_t> confidences;
    std::vector<double> probabilities;
  };

  /// Gets them from a Predictor. That class's header includes this one.
  void classify(auto& predictor, std::span<const double> rows, Answers& answers) const {
    has_confidence_ ? predictor.classify(rows, answers.labels, answers.confidences)
                    : predictor.classify(rows, answers.labels);
    if (scores_ > 0) predictor.probabilities(rows, answers.probabilities);
  }

  /// Writes the cells of one row, and returns their end.
  char* write(const Answers& answers, std::size_t row, char* out) const {
    if (has_confidence_) out = write_cell(out, unsigned{answers.confidences[row]});
    for (std::size_t k = 0; k < scores_; ++k)
      out = write_cell(out, answers.probabilities[row * scores_ + k], std::chars_format::fixed, 6);
    return out;
  }

 private:
  static constexpr std::size_t cell_room = 16;  ///< Enough for 100, and for 0.123456.

  static char* write_cell(char* out, auto... number) {
    *out = ',';
    return std::to_chars(out + 1, out + cell_room, number...).ptr;
  }

  bool has_confidence_;
  std::size_t scores_;
  std::string header_;
  std::string blank_;
};

}  // namespace innet::detail
