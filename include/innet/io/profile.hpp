#pragma once

#include <filesystem>

#include <innet/core/api.hpp>
#include <innet/pipeline/profile.hpp>

namespace innet {

/// Reads `{"name": "edge", "base": "tofino2", "stages": 8, "tcam_blocks": 12, ...}`, with any of
/// Profile's members. One that is left out is the base's, and the base is by default Tofino 1.
/// The name is by default the file's. Throws Error, naming the file, the member and the cause.
INNET_API Profile load_profile(const std::filesystem::path& path);

namespace detail {
INNET_API Profile read_profile(std::string_view text, const std::string& default_name);
}  // namespace detail

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/profile.hpp>
#endif
