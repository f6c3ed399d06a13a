#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <innet/engine/engine.hpp>

#include "commands.hpp"

namespace innet::cli {

enum class Origin { rows, packets };

/// Thrown for a row whose answer depends on whether an absent value is 0 or missing.
class Undecided : public Error {
 public:
  Undecided(std::size_t row, const std::string& message) : Error(message), row_(row) {}
  std::size_t row() const { return row_; }  ///< In its batch.

 private:
  std::size_t row_;
};

/// Answers rows on the host. The tables do the work, and the model itself takes what they cannot:
/// a value outside a range or a type that innet chose, or every row if there are no tables.
class Answers {
 public:
  /// `mapped` must outlive this.
  Answers(const Mapped& mapped, Origin origin, const EngineOptions& options = {});

  /// To read the input with: it takes every value that may have an answer.
  const Schema& schema() const { return schema_; }
  const std::vector<std::string>& classes() const { return mapped_.model.classes(); }
  /// The results of one row: a label, or a regressor's values.
  std::size_t outputs() const { return outputs_; }

  /// `results` gets `outputs()` for each row. `Result` is a label's `std::uint32_t`, or `double`.
  template <class Result>
  void answer(std::span<const double> rows, std::vector<Result>& results);

  /// The model's own answer.
  Prediction ask_model(std::span<const double> row);

 private:
  template <class Result>
  void answer_as_read(std::span<const double> rows, std::vector<Result>& results);
  bool fits_tables(std::span<const double> row) const;
  [[noreturn]] void refuse(std::span<const double> rows, std::size_t row) const;

  const Mapped& mapped_;
  Schema schema_;
  std::vector<std::size_t> doubtful_;  ///< The features that are read as missing, but may be 0.
  std::size_t outputs_ = 1;
  std::optional<Engine> engine_;
  std::optional<Model> wide_model_;  ///< The model with `schema_`, once a row has needed it.
};

}  // namespace innet::cli
