#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <innet/driver/map.hpp>
#include <innet/engine/engine.hpp>

namespace innet {

/// Where values come from, which decides what an absent one may mean.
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
class Predictor {
 public:
  /// `mapped` must outlive this.
  INNET_API explicit Predictor(const Mapped& mapped, Origin origin = Origin::rows,
                               const EngineOptions& options = {});

  /// To read the input with: it takes every value that may have an answer.
  const Schema& schema() const { return schema_; }
  /// The results of one row: a label, or a regressor's values.
  std::size_t outputs() const { return outputs_; }

  /// `rows` are one after another, with NaN for an absent value. Each gets `outputs()` results.
  INNET_API void classify(std::span<const double> rows, std::vector<std::uint32_t>& labels);
  INNET_API void regress(std::span<const double> rows, std::vector<double>& values);

  /// The model's own answer.
  INNET_API Prediction ask_model(std::span<const double> row);

 private:
  template <class Result>
  void answer(std::span<const double> rows, std::vector<Result>& results);
  template <class Result>
  void answer_as_read(std::span<const double> rows, std::vector<Result>& results);
  INNET_API bool fits_tables(std::span<const double> row) const;
  [[noreturn]] INNET_API void refuse(std::span<const double> rows, std::size_t row) const;

  const Mapped& mapped_;
  Schema schema_;
  std::vector<std::size_t> doubtful_;  ///< The features that are read as missing, but may be 0.
  std::size_t outputs_ = 1;
  std::optional<Engine> engine_;
  std::optional<Model> wide_model_;  ///< The model with `schema_`, once a row has needed it.
};

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/predictor.hpp>
#endif
