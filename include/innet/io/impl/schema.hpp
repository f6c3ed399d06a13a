#pragma once

#include <innet/core/limits.hpp>
#include <innet/io/json/schema.hpp>
#include <innet/io/schema.hpp>
#include <innet/io/text/file.hpp>

namespace innet {

INNET_API Schema parse_schema(std::string_view text) {
  const auto document = detail::parse_json(text);
  return detail::read_schema(detail::JsonView(document));
}

INNET_API Schema load_schema(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    return parse_schema(detail::read_file(path, detail::limits::settings_bytes));
  });
}

INNET_API std::string schema_text(const Schema& schema) {
  return detail::schema_json(schema).dump();
}

}  // namespace innet
