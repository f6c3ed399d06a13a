#pragma once

#include <filesystem>

#include <innet/io/json/schema.hpp>
#include <innet/io/text/file.hpp>
#include <innet/io/text/reader_limits.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// Reads `{"features": [{"name": "dport", "type": "u16", "field": "l4.dstport"}, ...]}`.
/// Throws Error, naming the file, the place and the cause.
inline Schema load_schema(const std::filesystem::path& path) {
  return detail::at_place(path.string(), [&] {
    const auto document =
        detail::parse_json(detail::read_file(path, detail::limits::settings_bytes));
    return detail::read_schema(detail::JsonView(document));
  });
}

}  // namespace innet
