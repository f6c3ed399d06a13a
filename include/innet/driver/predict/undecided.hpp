#pragma once

#include <string>

#include <innet/core/error.hpp>

/// Part of <innet/driver/predict.hpp>.
namespace innet {

/// Thrown for a row whose answer depends on whether an absent value is 0 or missing.
class Undecided : public Error {
 public:
  Undecided(std::size_t row, const std::string& message) : Error(message), row_(row) {}
  std::size_t row() const { return row_; }  ///< In its batch.

 private:
  std::size_t row_;
};

}  // namespace innet
