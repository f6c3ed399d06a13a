#pragma once

#include <algorithm>
#include <array>

#include <boost/algorithm/string/replace.hpp>

#include <innet/io/firewall.hpp>
#include <innet/io/firewall/cisco.hpp>
#include <innet/io/firewall/iptables.hpp>
#include <innet/io/firewall/nftables.hpp>
#include <innet/io/firewall/openflow.hpp>
#include <innet/io/firewall/prefix_list.hpp>
#include <innet/io/firewall/tuples.hpp>

namespace innet {
namespace detail::firewall {

/// The options that only some syntaxes have a use for.
struct Takes {
  bool chain = false;
  bool otherwise = false;
  bool prefixes = false;
};

struct Syntax {
  std::string_view name;
  bool (*looks_like)(std::string_view text);
  Firewall (*read)(std::string_view text, const FirewallOptions& options);
  Takes takes;
};

/// The first that the text looks like reads it. ClassBench's rules are what is left.
inline constexpr std::array syntaxes{
    Syntax{
        "iptables' rules", looks_like_iptables, read_iptables, {.chain = true, .otherwise = true}},
    Syntax{
        "nftables' rules", looks_like_nftables, read_nftables, {.chain = true, .otherwise = true}},
    Syntax{"Cisco's access lists", looks_like_cisco, read_cisco, {.chain = true}},
    Syntax{"OpenFlow's flows", looks_like_openflow, read_openflow, {}},
    Syntax{"a list of prefixes",
           looks_like_prefix_list,
           read_prefix_list,
           {.otherwise = true, .prefixes = true}},
};

inline void check_options(const FirewallOptions& options, std::string_view syntax, Takes takes) {
  if (options.is_shared) return;
  const auto refuse = [&](std::string_view option) { fail(option, " is not for ", syntax); };
  if (options.chain && !takes.chain) refuse("--chain");
  if (options.otherwise && !takes.otherwise) refuse("--otherwise");
  if (options.prefixes && !takes.prefixes) refuse("--prefixes");
}

/// Binary models, and LightGBM's, may hold any words.
inline bool is_model(std::string_view text) {
  const auto start = text.substr(0, 64);
  const auto is_binary = [](char c) { return static_cast<unsigned char>(c) < '\t'; };
  return std::any_of(start.begin(), start.end(), is_binary) || start.starts_with("tree\n") ||
         start.starts_with("tree\r");
}

/// Null for ClassBench's rules, whatever their title says, and for text that is no rules at all.
inline const Syntax* syntax_of(std::string_view text) {
  if (is_model(text)) return nullptr;
  for (const Syntax& syntax : syntaxes) {
    if (syntax.looks_like(text)) return begins_with_tuple(text) ? nullptr : &syntax;
  }
  return nullptr;
}

/// The text without a byte order mark, and with spaces for the no-break ones that come from web
/// pages. It is in `copy` if any space changes.
inline std::string_view plain_text(std::string_view text, std::string& copy) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (is_model(text) || text.find(no_break_space) == std::string_view::npos) return text;
  boost::algorithm::replace_all_copy(std::back_inserter(copy), text, no_break_space, " ");
  return copy;
}

}  // namespace detail::firewall

INNET_API bool detail::needs_firewall(std::string_view text) {
  std::string copy;
  text = firewall::plain_text(text, copy);
  return firewall::syntax_of(text) != nullptr ||
         (!firewall::is_model(text) && firewall::has_tuples_of_both_versions(text));
}

INNET_API Firewall parse_firewall(std::string_view text, const FirewallOptions& options,
                                  const RuleOptions& columns) {
  using namespace detail::firewall;
  detail::limits::rule_bytes.check(text.size());
  std::string copy;
  text = plain_text(text, copy);
  const Syntax* const syntax = syntax_of(text);
  if (syntax == nullptr) return firewall_of(read_tuples(text, columns), options);
  if (columns.priority || !columns.ignored.empty()) {
    detail::fail("--priority and --ignore are not for ", syntax->name);
  }
  check_options(options, syntax->name, syntax->takes);
  return syntax->read(text, options);
}

INNET_API Firewall load_firewall(const std::filesystem::path& path, const FirewallOptions& options,
                                 const RuleOptions& columns) {
  return detail::at_place(path.string(), [&] {
    return parse_firewall(detail::read_file(path, detail::limits::rule_bytes), options, columns);
  });
}

INNET_API Firewall firewall_of(const RuleFile& file, const FirewallOptions& options) {
  using namespace detail::firewall;
  const bool is_empty = file.rules.size() + file.disabled == 0;  // It may be an empty list.
  check_options(options, "ClassBench's rules", {.otherwise = true, .prefixes = is_empty});
  return firewall_of_tuples(with_tcp_flags(file), options);
}

}  // namespace innet
