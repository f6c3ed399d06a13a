#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace innet {

/// Values that lie in the caller's memory, with NaN for a missing one.
struct Column {
  enum class Type { f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean };

  Type type = Type::f64;
  const void* first = nullptr;
  std::ptrdiff_t stride = sizeof(double);  ///< In bytes. It may be 0 or negative.
  /// For a column of text. Each value is then a position among these, or is negative if missing.
  std::optional<std::vector<std::string>> words{};

  /// `Value` is the C++ type for `type`. It need not be aligned.
  template <class Value>
  Value at(std::size_t row) const {
    Value value{};
    std::memcpy(&value, static_cast<const char*>(first) + static_cast<std::ptrdiff_t>(row) * stride,
                sizeof value);
    return value;
  }

  /// Writes `count` values, from `row` on, to every `step`th place of `out`.
  void read(std::size_t row, std::size_t count, double* out, std::size_t step = 1) const {
    with_type([&]<class Value>(Value /*type*/) {
      for (std::size_t r = 0; r < count; ++r)
        out[r * step] = static_cast<double>(at<Value>(row + r));
    });
  }

  /// Calls `use` with a value of the C++ type for `type`.
  template <class Use>
  void with_type(const Use& use) const {
    switch (type) {
      case Type::f32:
        return use(float{});
      case Type::f64:
        return use(double{});
      case Type::i8:
        return use(std::int8_t{});
      case Type::i16:
        return use(std::int16_t{});
      case Type::i32:
        return use(std::int32_t{});
      case Type::i64:
        return use(std::int64_t{});
      case Type::boolean:
      case Type::u8:
        return use(std::uint8_t{});
      case Type::u16:
        return use(std::uint16_t{});
      case Type::u32:
        return use(std::uint32_t{});
      case Type::u64:
        return use(std::uint64_t{});
    }
  }
};

/// A view of a table in memory, such as a NumPy array or a pandas frame. It is read as the same
/// table in CSV would be: see docs/reference/python.md.
struct DataFrame {
  std::size_t rows = 0;
  std::size_t width = 0;
  std::vector<std::string> names{};  ///< With none, the columns are taken in order.
  /// It is called only for the columns that are needed, and on the caller's thread.
  std::function<Column(std::size_t)> column{};
  /// All the values, if they lie row after row and have no names. They are then read in place.
  std::variant<std::monostate, std::span<const float>, std::span<const double>> packed{};
};

}  // namespace innet
