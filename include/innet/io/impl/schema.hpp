#pragma once

#include <innet/core/limits.hpp>
#include <innet/io/json/schema.hpp>
#include <innet/io/schema.hpp>
#include <innet/io/text/file.hpp>

namespace innet {

INNET_API Schema load_schema(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    const auto document =
        detail::parse_json(detail::read_file(path, detail::limits::settings_bytes));
    return detail::read_schema(detail::JsonView(document));
  });
}

}  // namespace innet
