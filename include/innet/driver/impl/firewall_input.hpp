#pragma once

#include <innet/driver/input.hpp>
#include <innet/firewall/assume.hpp>
#include <innet/firewall/lists.hpp>
#include <innet/io/firewall.hpp>

namespace innet {

INNET_API Firewall firewall_of(const Source& source) {
  return detail::at_place(source.name, [&] {
    if (source.model) detail::fail("this is a model, not rules");
    const FirewallOptions& options = source.firewall_options;
    return assume(source.firewall ? *source.firewall : firewall_of(source.rules.value(), options),
                  options);
  });
}

INNET_API Firewall arriving_firewall(const Source& source, Notes& notes) {
  Firewall firewall = firewall_of(source);
  if (!firewall.tested().has(FirewallField::in_interface)) return firewall;
  const auto name = default_interface(firewall);
  if (!name) {
    detail::fail(source.name, ": the rules name the interfaces ",
                 detail::first_few_quoted(firewall.interfaces),
                 "; say with --interface which one the packets come in on");
  }
  notes.push_back(detail::concat(source.name, ": the packets are taken to come in on ",
                                 name->empty() ? "another interface than lo" : detail::quote(*name),
                                 "; --interface names one"));
  return assume(std::move(firewall), {.interface = name});
}

INNET_API Firewall load_lists(const std::optional<std::string>& allow,
                              const std::optional<std::string>& block, LoadOptions options,
                              Notes& notes) {
  options.firewall.is_shared = allow && block;
  const auto load = [&](const std::optional<std::string>& path, Access access) {
    if (!path) return std::optional<Firewall>();
    options.firewall.action = access;
    Firewall list = arriving_firewall(load_rules_source(*path, options), notes);
    detail::add_notes(notes, *path, list.notes);
    return std::optional(std::move(list));
  };
  const auto allowed = load(allow, Access::allow);
  return join_lists(allowed, load(block, Access::deny));
}

}  // namespace innet
