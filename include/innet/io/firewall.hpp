#pragma once

#include <filesystem>
#include <string_view>

#include <innet/core/api.hpp>
#include <innet/firewall/firewall.hpp>
#include <innet/io/rules.hpp>

/// Reading rules with actions. See docs/reference/firewall-files.md.
namespace innet {

/// Reads rules in any syntax that innet knows, which it tells from the text. `columns` is for
/// ClassBench's rules under a header. An Error names the line and the cause.
INNET_API Firewall parse_firewall(std::string_view text, const FirewallOptions& options = {},
                                  const RuleOptions& columns = {});

/// The same, from a file, which an Error then names too.
INNET_API Firewall load_firewall(const std::filesystem::path& path,
                                 const FirewallOptions& options = {},
                                 const RuleOptions& columns = {});

/// The rules with their actions. Each packet meets the same rule as in a classifier. Throws Error
/// for an action that neither allows nor denies, and for a field that no firewall has.
INNET_API Firewall firewall_of(const RuleFile& file, const FirewallOptions& options = {});

namespace detail {

/// Whether the text is rules that `parse_firewall` is for, and `read_rules` is not.
INNET_API bool needs_firewall(std::string_view text);

}  // namespace detail
}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/firewall.hpp>
#endif
