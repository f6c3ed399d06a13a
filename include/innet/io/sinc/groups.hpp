#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/io/sinc/address.hpp>

namespace innet::sinc {

/// Reads `{"groups": [{"id": 1, "sources": 4}, ...]}`, in the file's order.
/// Throws Error, naming the file, the place and the cause.
INNET_API std::vector<Group> load_groups(const std::filesystem::path& path);

namespace detail {
INNET_API std::vector<Group> read_groups(const std::string& text);
}

}  // namespace innet::sinc

#ifndef INNET_COMPILED
#include <innet/io/impl/sinc_groups.hpp>
#endif
