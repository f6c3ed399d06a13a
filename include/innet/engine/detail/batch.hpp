#pragma once

#include <iterator>
#include <type_traits>

#include <innet/schema/schema.hpp>

/// What the host's engine and the device's ask of a batch.
namespace innet {

/// Feature values that lie row after row in memory: a vector, an array or a span of numbers.
template <class Rows>
concept RowValues = requires(const Rows& rows) {
  requires std::contiguous_iterator<decltype(std::begin(rows))>;
  requires std::is_arithmetic_v<std::remove_pointer_t<decltype(std::data(rows))>>;
  requires !requires { rows.rows(); };  // A matrix may lie column after column.
  std::size(rows);
};

namespace detail::engine {

/// Throws if the results are of the wrong kind, or are for another number of rows.
template <class Result>
std::size_t count_rows(bool classifies, std::size_t features, std::size_t outputs,
                       std::size_t values, std::size_t results) {
  if (classifies == std::is_same_v<Result, double>) {
    fail(classifies ? "this is a classifier; call classify" : "this is a regressor; call regress");
  }
  const auto rows = outputs == 1 ? results : results / outputs;
  if (values != rows * features || results != rows * outputs) {
    fail(values, " values and ", results, " results are not the same number of rows, at ", features,
         " features and ", outputs, " outputs a row");
  }
  return rows;
}

/// Throws for the first invalid value in `rows` rows, which are numbered from `first`.
template <class Value>
[[noreturn]] void refuse_rows(const Schema& schema, const Value* values, std::size_t first,
                              std::size_t rows) {
  for (auto row = first; row < first + rows; ++row) {
    at_place(concat("row ", row), [&] {
      for (const Feature& feature : schema.features) {
        checked_key(feature, static_cast<double>(*values++));
      }
    });
  }
  fail("row ", first, ": the values changed while they were read");
}

}  // namespace detail::engine
}  // namespace innet
