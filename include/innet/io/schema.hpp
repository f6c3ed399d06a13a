#pragma once

#include <cmath>
#include <filesystem>
#include <string>
#include <utility>

#include <innet/io/detail/cell.hpp>
#include <innet/io/detail/file.hpp>
#include <innet/io/detail/reader_limits.hpp>
#include <innet/io/detail/schema_json.hpp>
#include <innet/schema/schema.hpp>

namespace innet {
namespace detail {

/// A schema that was typed, as we would have written it: with members in lower case, and with a
/// `min` or `max` in quotes, such as "0x3f", as a number.
inline void tidy_schema(nlohmann::json& json) {
  if (json.is_array()) {
    for (auto& element : json) tidy_schema(element);
  }
  if (!json.is_object()) return;
  auto tidy = nlohmann::json::object();
  for (auto member = json.begin(); member != json.end(); ++member) {
    const auto key = fold_name(member.key());
    if (tidy.contains(key)) fail("the key ", quote(key), " is given twice");
    auto& value = tidy[key] = std::move(member.value());
    if (key == "features") tidy_schema(value);
    if ((key != "min" && key != "max") || !value.is_string()) continue;
    const auto number = parse_cell(trim(value.get_ref<const std::string&>()));
    if (number && !std::isnan(*number)) value = *number;
  }
  json = std::move(tidy);
}

inline Schema parse_schema(const std::string& text) {
  auto document = parse_json(text);
  tidy_schema(document);
  return read_schema(JsonView(document));
}

}  // namespace detail

/// Reads `{"features": [{"name": "dport", "type": "u16", "field": "l4.dstport"}, ...]}`.
/// Throws Error, naming the file, the place and the cause.
inline Schema load_schema(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    return detail::parse_schema(detail::read_file(path, detail::limits::settings_bytes));
  });
}

}  // namespace innet
