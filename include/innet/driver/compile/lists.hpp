#pragma once

#include <innet/driver/compile/firewall.hpp>
#include <innet/mapping/lists.hpp>

/// Lists before a model, as a switch's tables.
namespace innet::detail {

/// The tables of lists that are to go before a model.
inline Pipeline list_tables(Firewall lists, std::optional<MatchKind> match) {
  // All that matters of a rule is that it is one, and no policy.
  for (FirewallEntry& entry : lists.entries) entry.rule = entry.rule == no_rule ? no_rule : 0;
  return at_place("the lists", [&] {
    return map_firewall(minimise(std::move(lists), true), {match.value_or(MatchKind::range), true});
  });
}

/// Both in one pipeline, within the options' limits. With a profile, `fit` becomes that of both.
inline Pipeline join_for_switch(Pipeline model, Pipeline lists, const MapOptions& map,
                                std::optional<Fit>& fit) {
  Pipeline joined = within_entries(with_list_tables(std::move(model), std::move(lists)),
                                   map.max_entries, "use shorter lists");
  if (!map.profile) return joined;
  Fit own = estimate_fit(joined, *map.profile, map.frame);
  if (own.shortfall) {
    own.shortfall->remedy = "use shorter lists, or a smaller model";
    fail(innet::describe(own));
  }
  fit = std::move(own);
  return joined;
}

}  // namespace innet::detail
