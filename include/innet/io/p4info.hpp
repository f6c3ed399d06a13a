#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <innet/control/p4info.hpp>
#include <innet/control/tables.hpp>
#include <innet/core/api.hpp>

namespace innet {

/// Finds each of the tables in p4c's P4Info, which is in text format or JSON. `name` is that of
/// P4Options. Throws Error if one is absent, too small, or has other keys or parameters.
INNET_API control::P4Info load_p4info(const std::filesystem::path& path,
                                      const control::SwitchTables& tables,
                                      const std::string& name = "innet");

/// The same for some tables, such as those of `policy_layouts`.
INNET_API control::P4Info load_p4info(
    const std::filesystem::path& path,
    const std::vector<std::shared_ptr<const control::TableLayout>>& layouts,
    const std::string& name = "innet");

namespace detail::p4info {
INNET_API control::P4Info read(const std::string& text, const control::SwitchTables& tables,
                               const std::string& name);
}

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/p4info.hpp>
#endif
