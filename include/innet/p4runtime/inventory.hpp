#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/p4runtime/channel.hpp>

/// The file that names the switches. docs/reference/deploy.md defines it.
namespace innet {

/// The PEM files that it names are found from `folder`. Throws Error, with the place and the cause.
INNET_API std::vector<control::Endpoint> parse_inventory(std::string_view text,
                                                         const std::filesystem::path& folder = {});

/// The same from a file, and from that file's folder.
INNET_API std::vector<control::Endpoint> load_inventory(const std::filesystem::path& path);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/p4runtime/impl/inventory.hpp>
#endif
