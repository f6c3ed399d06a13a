#pragma once

#include <algorithm>
#include <optional>

#include <innet/io/policy.hpp>

#include "xdp_firewall.hpp"
#include "xdp_policy.hpp"
#include "xdp_rings.hpp"

namespace innet::cli {

/// One object in the kernel, with the verdicts and the policy that the arguments ask for.
struct Served {
  Served(const XdpArguments& arguments, const Served* earlier, LineQueue& events)
      : object(about(arguments.object, [&] {
          return XdpObject(arguments.object, earlier == nullptr ? nullptr : &earlier->object);
        })) {
    about(arguments.object, [&] {
      if (earlier != nullptr && earlier->object.is_firewall() != object.is_firewall())
        throw Error("it is a " + kind() + ", which cannot take the place of a " + earlier->kind());
      if (object.is_firewall()) take_firewall(arguments);
      set_drops(arguments);
      if (!object.has_policy() && (arguments.policy || (earlier != nullptr && earlier->rings)))
        throw Error("it has no policy; compile it with --policy");
      if (object.has_policy()) rings.emplace(object, events);
    });
    // A verdict that has stuck is a label, which means something else among other classes.
    if (earlier != nullptr)
      generation =
          earlier->generation + (earlier->object.model().classes == object.model().classes ? 0 : 1);
    if (rings) set_policy(arguments);
  }

  std::string kind() const { return object.is_firewall() ? "rule set" : "model"; }

  void take_firewall(const XdpArguments& arguments) {
    if (arguments.policy || !arguments.drop.empty())
      throw Error("it is a rule set, and --policy and --drop are for a model");
    caveats = object.names_in(".rodata.caveats");
    std::erase(caveats, "");
    XdpRuleCounts none;
    add_rule_counts(none, object);  // So that a damaged object is refused before it goes in.
  }

  void set_drops(const XdpArguments& arguments) {
    const auto& classes = object.model().classes;
    for (const auto& name : arguments.drop) {
      if (std::count(classes.begin(), classes.end(), name) == 0) {
        throw Error("it has no class " + printable_name(name) + " to drop");
      }
      for (std::uint32_t label = 0; label < classes.size(); ++label) {
        if (classes[label] == name) object.drop(label);
      }
    }
    if (arguments.drop_unlabelled) object.drop(static_cast<std::uint32_t>(classes.size()));
  }

  void set_policy(const XdpArguments& arguments) {
    XdpPolicy policy(object);
    const auto rules =
        arguments.policy ? policy.rules_for(load_policy(*arguments.policy)) : policy.rules();
    for (const XdpRule& rule : rules) {
      if (rule.mirror != 0) rings.value().prepare_to_mirror();
    }
    about(arguments.policy.value_or(arguments.object), [&] { policy.install(rules, generation); });
  }

  void add_to(XdpCounts& counts) const {
    if (object.is_firewall())
      return add_rule_counts(counts.firewall ? *counts.firewall : counts.firewall.emplace(),
                             object);
    std::uint32_t label = 0;
    for (const auto& name : object.model().classes) counts.classes[name] += object.count(label++);
    counts.unlabelled += object.count(label);
    for (std::uint32_t t = 0; t < xdp_totals.size(); ++t) counts.totals.at(t) += object.total(t);
    static_assert(xdp_totals.back().name == "lost_copies");
    if (rings) counts.totals.back() += rings->unsent();
  }

  XdpObject object;
  std::optional<XdpRings> rings;  ///< If it has a policy.
  std::uint32_t generation = 0;
  std::vector<std::string> caveats;  ///< What a rule set leaves to the kernel.
};

}  // namespace innet::cli
