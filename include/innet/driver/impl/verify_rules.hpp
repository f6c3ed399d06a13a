#pragma once

#include <innet/driver/compile/firewall.hpp>
#include <innet/driver/verify_rules.hpp>
#include <innet/verify/rules.hpp>

namespace innet {

INNET_API RuleProof verify_rules(const Source& source, const MapOptions& options, bool actions) {
  if (source.model) detail::fail(source.name, ": this is a model, and --actions is for rules");
  MapOptions map = options;
  detail::settle_profile(map, nullptr);
  detail::at_place(source.name, [&] { detail::check_options_for_rules(map); });
  RuleProof proof;
  const auto conclude = [&](const RuleVerdict& verdict, const std::string& size,
                            const std::optional<Fit>& fit) {
    proof.verdict = detail::as_verdict(verdict);
    proof.summary = detail::concat(size, verdict.description, '\n', detail::summary_of(fit, {}));
  };
  if (source.rules && !actions) {
    detail::at_place(source.name, [&] {
      const RuleFile file = with_tcp_flags(*source.rules);
      const auto [pipeline, fit] = detail::rule_tables(file, map);
      const auto verdict = verify_tables(file.rules, pipeline, file.positions, file.lines);
      if (!verdict) detail::fail("only rules on a five-tuple and TCP's flags can be proved");
      conclude(*verdict, detail::summary_of(file, &pipeline, find_shadowed(file.rules)), fit);
      detail::add_notes(proof.notes, source.name, file.notes);
    });
    return proof;
  }
  const Firewall rules = firewall_of(source);
  detail::add_notes(proof.notes, source.name, rules.notes);
  detail::at_place(source.name, [&] {
    const auto tables = detail::firewall_tables(rules, map, false);
    conclude(verify_tables(tables.rules, tables.pipeline), detail::summary_of(tables), tables.fit);
  });
  return proof;
}

}  // namespace innet
