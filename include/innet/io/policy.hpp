#pragma once

#include <filesystem>
#include <string_view>

#include <innet/core/api.hpp>
#include <innet/policy/policy.hpp>

namespace innet {

/// Reads a policy's JSON, which docs/reference/policy.md defines. Throws Error, naming the member
/// and the cause.
INNET_API Policy parse_policy(std::string_view text);

/// The same for a file, which the Error names too.
INNET_API Policy load_policy(const std::filesystem::path& path);

namespace detail {
class JsonView;
/// For a policy inside another file.
INNET_API Policy read_policy(const JsonView& json);
}  // namespace detail

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/policy.hpp>
#endif
