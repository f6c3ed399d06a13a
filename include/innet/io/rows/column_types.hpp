#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <innet/models/detail/eigen.hpp>
#include <innet/schema/data_frame.hpp>
#include <innet/schema/schema.hpp>

/// The features that columns make, where no schema says.
namespace innet::detail {

/// A column named like a packet field is that field, in any letter case.
inline Schema schema_of_columns(std::vector<std::string> names) {
  const bool all_are_fields = std::all_of(names.begin(), names.end(), [](const auto& name) {
    return find_packet_field(fold_name(name)) != nullptr;
  });
  for (auto& name : names) {
    const auto field = fold_name(name);
    if (!all_are_fields && header_field_index(field) == packet_fields.size()) continue;
    if (std::find(names.begin(), names.end(), field) == names.end()) name = field;
  }
  return schema_from_names(names);
}

/// For columns that have no names.
inline Schema unnamed_schema(std::size_t width) {
  limits::features.check(width);
  Schema schema{{}, false};
  while (schema.features.size() < width)
    schema.features.push_back({concat('f', schema.features.size())});
  return schema;
}

/// An integer type for the column if that is wanted. Whole numbers are never rounded, and nor are
/// values that lie close together for their size, as times do.
inline FeatureType choose_type(const Eigen::Ref<const Matrix>& rows, Eigen::Index column,
                               bool integers) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  bool whole = true;
  bool rounds = false;
  double rounding = 0;  // The most that an f32 moves a value.
  for (const double value : rows.col(column)) {
    low = std::min(low, value);
    high = std::max(high, value);
    whole = whole && value == std::floor(value);
    rounds = rounds || (value == std::floor(value) && static_cast<float>(value) != value);
    rounding = std::max(rounding, std::abs(static_cast<float>(value) - value));
  }
  // Ports need all of 16 bits. Of 32, one can go to a sign, for a later -1 that means unknown.
  for (const auto* candidate : {"u16", "i16", "i32", "u32"}) {
    const FeatureType type(candidate);
    if (whole && (integers || rounds) && type.key(low) && type.key(high)) return type;
  }
  const auto fraction = [](double value) { return value - std::floor(value) > 0; };
  const bool has_fraction = std::any_of(rows.col(column).begin(), rows.col(column).end(), fraction);
  const bool blurs = high > low && rounding > (high - low) * 0x1p-16;
  return FeatureType((rounds && !has_fraction) || blurs ? "f64" : "f32");
}

/// For the features that are not packet fields.
inline void choose_types(Schema& schema, const Eigen::Ref<const Matrix>& rows, bool integers) {
  for (Eigen::Index f = 0; f < rows.cols(); ++f) {
    Feature& feature = schema.features[unsigned_index(f)];
    if (feature.field.empty()) feature.type = choose_type(rows, f, integers);
  }
}

/// Nothing unless the column has only whole numbers. A narrow type of its own is kept.
inline std::optional<FeatureType> integer_type_of(const Column& column, std::size_t rows) {
  if (column.words) return std::nullopt;
  if (column.type == Column::Type::boolean) return FeatureType("u1");
  if (column.type == Column::Type::u8) return FeatureType("u8");
  if (column.type == Column::Type::i8) return FeatureType("i8");
  Matrix values(static_cast<Eigen::Index>(rows), 1);
  column.read(0, rows, values.data());
  const FeatureType type = choose_type(values, 0, true);
  return type.is_integer() ? std::optional(type) : std::nullopt;
}

}  // namespace innet::detail
