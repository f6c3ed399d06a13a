#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/core/limits.hpp>
#include <innet/net/fields.hpp>
#include <innet/schema/feature_type.hpp>
#include <innet/schema/state_options.hpp>

namespace innet {

/// What a feature is where a packet lacks its field, or where a row has an empty cell for it. The
/// later an enumerator, the more it states.
///
/// Loaders set `assumed_zero` or `unknown` where 0 and missing go different ways in a model, and
/// nothing says which it learnt.
enum class Absent {
  unstated,      ///< It is 0, but an empty cell is missing in a type that can be.
  assumed_zero,  ///< A packet gives 0, as a schema's fields do. An empty cell could be either.
  unknown,       ///< An empty cell is missing. A packet could give either.
  missing,
  zero,
};

/// What a row's word is, if it is not one of its feature's categories.
enum class Unseen {
  refused,
  missing,
  other,  ///< The code after the last category's.
};

struct Feature {
  /// The least and the greatest value.
  struct Range {
    double min;
    double max;
    bool or_missing = false;  ///< Whether a missing value is taken too.
    bool operator==(const Range&) const = default;
  };

  std::string name;
  FeatureType type{};
  std::string field{};  ///< The packet field that it is read from, or empty.
  /// Narrows any type but q3.13. A value outside it is refused.
  std::optional<Range> range{};
  Absent absent = Absent::unstated;
  /// The words that rows hold, if the model was trained on words. A word's value is its position.
  std::vector<std::string> categories{};
  std::string stands_for{};  ///< The model's name for this feature, if that is not `name`.
  Unseen unseen = Unseen::refused;
  /// The model's pipeline drops it. Its column of rows is not read, and so may hold anything.
  bool is_dropped = false;
};

/// A model's features, in the model's order.
struct Schema {
  std::vector<Feature> features;
  bool named = true;  ///< False if the names are placeholders, for a model that has none.
  bool labels_every_frame = false;  ///< True for rules, which also decide on what is not IP.
  bool typed = true;  ///< False if a loader chose the types, since nothing stated them.
  /// For flow and host fields. Left out, it is the default.
  std::optional<StateOptions> state{};
};

namespace detail {

inline constexpr std::string_view absent_advice =
    R"(give it "absent": "zero" or "absent": "missing" in a schema, as the training rows had it)";

/// The keys from `first` to `last`, both included.
struct KeyRange {
  std::uint64_t first;
  std::uint64_t last;

  std::uint64_t end() const { return last + 1; }
  std::uint64_t size() const { return end() - first; }
  bool holds(std::uint64_t key) const { return key >= first && key <= last; }
  bool operator==(const KeyRange&) const = default;
};

inline bool has_range_or_missing(const Feature& feature) {
  return feature.range && feature.range->or_missing;
}

/// The keys of a feature's range, or all of its keys if it has none.
inline KeyRange keys_in_range(const Feature& feature) {
  const FeatureType& type = feature.type;
  if (type.is_q3_13()) return {0, type.key(HUGE_VAL).value()};
  if (!feature.range) return {0, type.last_key()};
  const auto [min, max, or_missing] = *feature.range;
  return {type.key(min == 0 ? -0.0 : min).value(), type.key(max == 0 ? 0.0 : max).value()};
}

/// From the first to the last key that a feature may have. It may have any but its `key_gaps`.
inline KeyRange key_range(const Feature& feature) {
  if (!has_range_or_missing(feature)) return keys_in_range(feature);
  const bool begins_missing = std::isnan(feature.type.value(0));
  return {begins_missing ? 0 : keys_in_range(feature).first, feature.type.last_key()};
}

/// The step between the values of neighbouring keys, in any type but a float. Subtracting two
/// values would include their rounding, which a q3.13 would then multiply by up to 8192.
inline long double key_spacing(const FeatureType& type) {
  if (type.is_integer()) return 1;
  return (static_cast<long double>(type.highest()) - type.lowest()) /
         type.key(type.highest()).value();
}

/// What a value takes in a request.
inline std::size_t wire_bytes(const FeatureType& type) { return round_up(type.width(), 8) / 8; }

inline std::size_t wire_bytes(const Schema& schema) {
  std::size_t bytes = 0;
  for (const Feature& feature : schema.features) bytes += wire_bytes(feature.type);
  return bytes;
}

inline bool has_q3_13(const Schema& schema) {
  return std::any_of(schema.features.begin(), schema.features.end(),
                     [](const Feature& feature) { return feature.type.is_q3_13(); });
}

/// The "min" and "max" of a schema file: a q3.13's own, or else any range.
inline std::optional<Feature::Range> stated_range(const Feature& feature) {
  const FeatureType& type = feature.type;
  if (!type.is_q3_13()) return feature.range;
  return Feature::Range{type.lowest(), type.highest()};
}

/// What stands in a row for a feature that `is_dropped`.
inline double dropped_value(const Feature& feature) {
  return feature.range ? feature.range->min : 0;
}

/// What a feature saturates at, if it comes from a flow or host field that can be greater.
inline std::uint32_t saturation_of(const Feature& feature) {
  return feature.type.is_integer() ? static_cast<std::uint32_t>(feature.type.highest()) : ~0U;
}

inline bool is_missing_when_absent(const Feature& feature) {
  return feature.absent == Absent::missing || feature.absent == Absent::unknown;
}

/// Whether a row or a packet means the same under both. A schema need not know a feature's words.
inline bool same_features(const Schema& first, const Schema& second) {
  return std::equal(
      first.features.begin(), first.features.end(), second.features.begin(), second.features.end(),
      [](const Feature& a, const Feature& b) {
        return a.name == b.name && a.type == b.type && a.field == b.field && a.range == b.range &&
               (a.categories == b.categories || a.categories.empty() || b.categories.empty()) &&
               is_missing_when_absent(a) == is_missing_when_absent(b);
      });
}

inline void validate_range(const Feature& feature) {
  if (feature.type.is_q3_13()) {
    fail("feature ", quote(feature.name),
         ": a q3.13 clips to its own min and max, and takes no range");
  }
  const auto [min, max, or_missing] = *feature.range;
  for (const double end : {min, max}) {
    if (std::isfinite(end) && feature.type.key(end)) continue;
    fail("feature ", quote(feature.name), ": its range ends at ", end, ", which is no finite ",
         feature.type.name());
  }
  if (min > max) fail("feature ", quote(feature.name), ": its min is above its max");
  if (or_missing && !feature.type.may_be_missing())
    fail("feature ", quote(feature.name), ": its range takes a missing value, and its type none");
}

inline void validate(const Schema& schema) {
  if (schema.features.empty()) fail("there are no features");
  limits::features.check(schema.features.size());
  if (schema.state) validate(*schema.state);
  std::set<std::string_view> names;
  for (const Feature& feature : schema.features) {
    const auto& name = feature.name;
    const auto& field = feature.field;
    if (trim(name).empty()) fail("feature ", names.size(), " has no name");
    if (!names.insert(name).second) fail("two features are named ", quote(name));
    if (!field.empty() && find_packet_field(field) == nullptr) {
      fail("feature ", quote(name), ": ", quote(field), " is not a known packet field");
    }
    if (feature.range) validate_range(feature);
    if (!feature.type.is_float() &&
        is_missing_when_absent(feature) != feature.type.may_be_missing()) {
      fail("feature ", quote(name), ": Absent::missing and a type's or_missing() go together");
    }
  }
}

/// The schema that names imply: a packet field's type where one is named, and otherwise f32.
///
/// Other tools have columns such as `flow.duration`, in their own units. So the name of a state
/// field counts only where all of the names are of fields.
inline Schema schema_from_names(const std::vector<std::string>& names) {
  const bool all_are_fields = std::all_of(names.begin(), names.end(), find_packet_field);
  Schema schema;
  for (const auto& name : names) {
    const bool may_be_field = all_are_fields || find_state_field(name) == nullptr;
    const auto* field = may_be_field ? find_packet_field(name) : nullptr;
    schema.features.push_back(field == nullptr
                                  ? Feature{name}
                                  : Feature{name, FeatureType(concat('u', field->width)), name});
  }
  return schema;
}

/// The key of `value`, or nothing if the feature's type or range lacks it.
inline std::optional<std::uint64_t> valid_key(const Feature& feature, double value) {
  const auto key = feature.type.key(value);
  if (!key || !feature.range) return key;
  const bool is_taken =
      std::isnan(value) ? feature.range->or_missing : keys_in_range(feature).holds(*key);
  return is_taken ? key : std::nullopt;
}

/// The key of `value`. Throws if the feature's type or range lacks it.
inline std::uint64_t checked_key(const Feature& feature, double value) {
  if (const auto valid = valid_key(feature, value)) return *valid;
  const FeatureType& type = feature.type;
  const auto key = type.key(value);
  const auto subject = concat("feature ", quote(feature.name), ": ");
  if (key && !std::isfinite(value)) {
    fail(subject, "the value is missing or infinite, which these tables cannot take");
  }
  if (key) {
    fail(subject, value, " is outside its range, ", feature.range->min, " to ", feature.range->max,
         "; give it a wider \"min\" and \"max\" in a schema");
  }

  if (type.is_float()) fail(subject, value, " is outside its type, f32");
  if (std::isnan(value)) {
    fail(subject, "the value is missing, which its type, ", type.name(), ", cannot be",
         type.is_integer() ? concat("; ", absent_advice) : "");
  }
  const auto whole = [](double number) { return concat(static_cast<std::int64_t>(number)); };
  const bool is_whole = std::abs(value) < 1e15 && value == std::floor(value);
  fail(subject, is_whole ? whole(value) : concat(value), " is outside its type, ", type.name(),
       " (whole numbers from ", whole(type.lowest()), " to ", whole(type.highest()), ")");
}

inline void check_row_size(const Schema& schema, std::size_t size) {
  if (size != schema.features.size()) {
    fail("the row has ", size, " values, but there are ", schema.features.size(), " features");
  }
}

}  // namespace detail
}  // namespace innet
