#pragma once

#include <innet/codegen/xdp.hpp>
#include <innet/driver/compile/job.hpp>

namespace innet::detail {

inline void write_xdp(TargetJob& job) {
  const XdpOptions options{job.name, job.policy};
  job.add("main.c", [&](std::ostream& out) { emit_xdp(out, job.pipeline, options); });
  job.state = xdp_state_size(job.pipeline, options);
}

inline void write_xdp_firewall(TargetJob& job) { fail(job.source, ": only models compile to XDP"); }

}  // namespace innet::detail
