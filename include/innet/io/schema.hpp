#pragma once

#include <filesystem>

#include <innet/core/api.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// Reads `{"features": [{"name": "dport", "type": "u16", "field": "l4.dstport"}, ...]}`.
/// Throws Error, naming the file, the place and the cause.
INNET_API Schema load_schema(const std::filesystem::path& path);

/// The same for the text of such a file, and the text that gives a schema.
INNET_API Schema parse_schema(std::string_view text);
INNET_API std::string schema_text(const Schema& schema);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/schema.hpp>
#endif
