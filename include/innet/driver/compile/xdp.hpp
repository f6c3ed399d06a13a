#pragma once

#include <innet/codegen/xdp.hpp>
#include <innet/driver/compile/job.hpp>
#include <innet/firewall/assume.hpp>
#include <innet/io/json/json.hpp>
#include <innet/io/report/json_parts.hpp>

namespace innet::detail {

inline void write_xdp(TargetJob& job) {
  XdpOptions options{job.name, job.policy};
  if (job.lists != nullptr) options.lists = *job.lists;
  job.add("main.c", [&](std::ostream& out) { emit_xdp(out, job.pipeline, options); });
  job.state = xdp_state_size(job.pipeline, options);
}

inline void write_xdp_firewall(TargetJob& job) {
  const Source& source = *job.source_rules;
  Firewall firewall = arriving_firewall(source, job.notes);
  XdpOptions options{job.name};
  // The emitter settles the way in again, so that it can tell which other interfaces are alike.
  if (source.firewall) {
    FirewallOptions rest = source.firewall_options;
    std::swap(rest.interface, options.interface);
    firewall = assume(*source.firewall, rest);
  }
  add_notes(job.notes, source.name, firewall.notes);

  XdpFilter filter;
  job.add("main.c", [&](std::ostream& out) { filter = emit_xdp(out, firewall, options); });
  const std::string caveat = describe(filter);
  Json report{{"entries", filter.entries},
              {"rules", firewall.lines.size()},
              {"table_bytes", filter.table_bytes},
              {"exact", caveat.empty()},
              {"denying_rules", filter.denying_rules},
              {"dropping_rules", filter.dropping_rules},
              {"notes", firewall.notes}};
  if (!caveat.empty()) report["not_exact"] = caveat;
  job.add("report.json", [&](std::ostream& out) { write_json(out, report); });
  append(job.summary, "Rules: ", firewall.lines.size(), ", as ", filter.entries, " entries in ",
         round_up(filter.table_bytes, std::size_t{1'024}) / 1'024, " KiB of tables.\n",
         caveat.empty() ? "The filter is exact: it drops just what the rules deny." : caveat, '\n');
}

}  // namespace innet::detail
