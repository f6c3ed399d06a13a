#pragma once

#include <cstdint>
#include <list>
#include <optional>

#include <innet/schema/data_frame.hpp>

#include "python.hpp"

namespace innet::python {

/// From a format of Python's `struct` module.
inline Column::Type type_of(const Buffer& buffer) {
  using enum Column::Type;
  std::string_view format = buffer->format;
  if (format.starts_with('=')) format.remove_prefix(1);  // NumPy's mark for unaligned values.
  const auto is = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  const auto bytes = buffer->itemsize;
  if (is("fd")) return bytes == 4 ? f32 : f64;
  if (is("bhilq")) return bytes == 1 ? i8 : bytes == 2 ? i16 : bytes == 4 ? i32 : i64;
  if (is("BHILQ")) return bytes == 1 ? u8 : bytes == 2 ? u16 : bytes == 4 ? u32 : u64;
  if (is("?")) return boolean;
  throw nb::type_error("the values are not numbers");
}

/// What innet._tables.table_of gives, as a DataFrame. No value is copied.
class Table {
 public:
  /// An array of one dimension is one row of `row_width` values, or a column if that is 1.
  /// With none, such an array is refused.
  explicit Table(nb::handle table, std::optional<std::size_t> row_width = {}) {
    nb::isinstance<nb::tuple>(table) ? view_columns(table) : view_array(table, row_width);
  }

  const DataFrame& frame() const { return frame_; }

 private:
  void view_columns(nb::handle table) {
    frame_.rows = nb::cast<std::size_t>(table.attr("rows"));
    frame_.names = texts_of(table.attr("names"));
    frame_.width = frame_.names.size();
    frame_.column = [this, table](std::size_t c) {
      const WithGil held;
      const nb::object values_and_words = call(table.attr("column"), nb::int_(c));
      const Buffer& values = columns_.emplace_back(values_and_words[0]);
      if (values->ndim != 1 || std::cmp_not_equal(values->shape[0], frame_.rows))
        throw Error("each column must have one value for each row");
      Column column{type_of(values), values->buf, values->strides[0]};
      if (const nb::object words = values_and_words[1]; !words.is_none())
        column.words = texts_of(words);
      return column;
    };
  }

  void view_array(nb::handle array, std::optional<std::size_t> row_width) {
    const Buffer& values = array_.emplace(array);
    const auto length = [&](int axis) { return static_cast<std::size_t>(values->shape[axis]); };
    if (values->ndim == 2) {
      set_shape(length(0), length(1), values->strides[0], values->strides[1]);
    } else if (values->ndim == 1 && row_width == 1) {
      set_shape(length(0), 1, values->strides[0], 0);
    } else if (values->ndim == 1 && row_width) {
      set_shape(1, length(0), 0, values->strides[0]);
    } else {
      throw Error("the rows must have two dimensions, and these have " +
                  std::to_string(values->ndim));
    }
    first_column_.type = type_of(values);
    first_column_.first = values->buf;
    frame_.column = [this](std::size_t c) {
      Column column = first_column_;
      column.first =
          static_cast<const char*>(column.first) + static_cast<std::ptrdiff_t>(c) * column_stride_;
      return column;
    };
    const auto address = reinterpret_cast<std::uintptr_t>(values->buf);
    const bool is_aligned = address % static_cast<std::size_t>(values->itemsize) == 0;
    if (!is_aligned || PyBuffer_IsContiguous(values.operator->(), 'C') == 0) return;
    if (first_column_.type == Column::Type::f32) frame_.packed = values.values<const float>();
    if (first_column_.type == Column::Type::f64) frame_.packed = values.values<const double>();
  }

  void set_shape(std::size_t rows, std::size_t width, std::ptrdiff_t row_stride,
                 std::ptrdiff_t column_stride) {
    frame_.rows = rows;
    frame_.width = width;
    first_column_.stride = row_stride;
    column_stride_ = column_stride;
  }

  DataFrame frame_;
  std::optional<Buffer> array_;
  Column first_column_;
  std::ptrdiff_t column_stride_ = 0;
  std::list<Buffer> columns_;  ///< Those that have been asked for, if there is no one array.
};

}  // namespace innet::python
