#pragma once

#include <array>

#include <innet/codegen/cuda.hpp>
#include <innet/codegen/tna.hpp>
#include <innet/codegen/tna/layout.hpp>
#include <innet/codegen/tna/state.hpp>
#include <innet/driver/compile/job.hpp>
#include <innet/driver/compile/microc.hpp>
#include <innet/driver/compile/v1model.hpp>
#include <innet/driver/compile/xdp.hpp>
#include <innet/driver/targets.hpp>
#include <innet/driver/tofino/update.hpp>

namespace innet {
namespace detail {

inline void write_tna(TargetJob& job) {
  const TnaOptions options{job.name, job.profile.value(), job.policy, job.most_classes};
  job.add("main.p4", [&](std::ostream& out) { emit_tna(out, job.pipeline, options); });
  if (!job.policy)
    job.add("model.p4", [&](std::ostream& out) { emit_tna_control(out, job.pipeline, options); });
  job.add("entries.py", [&](std::ostream& out) { emit_bfrt_entries(out, job.pipeline, options); });
  if (const auto program = tna::policy_program(job.pipeline, options))
    add_policy_tables(job.files, *program);
  job.state = tna::state_size(job.pipeline, job.policy && job.policy->sticks());
  job.pipeline = tna::lowered(job.pipeline, options);
}

inline void write_tna_deployed(TargetJob& job, Deployment& deployment) {
  write_tna(job);
  deployment.tables.clear();
  deployment.tofino = {job.profile.value(), checksum_of(job.pipeline)};
  job.add("deployment.json", [&](std::ostream& out) { write_deployment(out, deployment); });
}

inline void write_cuda(TargetJob& job) {
  job.add("main.cu", [&](std::ostream& out) { emit_cuda(out, job.pipeline, {job.name}); });
}

inline void write_cuda_rules(TargetJob& job) {
  job.add("main.cu", [&](std::ostream& out) {
    emit_cuda(out, Classifier(job.rules->rules), {job.name, job.rules->positions});
  });
}

/// The table of targets. The command's `--target`, its help and its messages are made from it.
inline constexpr std::array target_table{
    Target{.name = "p4-v1model",
           .language = "P4",
           .write = write_v1model,
           .write_rules = write_v1model,
           .hardware = Target::Hardware::network_switch,
           .reads_packets = true,
           .gives_confidence = true,
           .takes_policy = true,
           .check_policy = p4::check_ports,
           .write_deployed = write_v1model_deployed,
           .takes_nested_ifs = true,
           .takes_firewall_tables = true},
    Target{.name = "p4-tna",
           .language = "P4",
           .write = write_tna,
           .write_rules = write_tna,
           .hardware = Target::Hardware::network_switch,
           .profile = "tofino1",
           .reads_packets = true,
           .needs_32_bits = true,
           .gives_confidence = true,
           .takes_policy = true,
           .fits_policy = true,
           .check_policy = tna::check_ports,
           .write_deployed = write_tna_deployed,
           .has_compiler = true},
    Target{.name = "microc",
           .language = "Micro-C",
           .write = write_microc,
           .hardware = Target::Hardware::smartnic,
           .needs_32_bits = true},
    Target{
        .name = "cuda", .language = "CUDA", .write = write_cuda, .write_rules = write_cuda_rules},
    Target{.name = "xdp",
           .language = "XDP",
           .write = write_xdp,
           .reads_packets = true,
           .gives_confidence = true,
           .takes_policy = true,
           .write_firewall = write_xdp_firewall},
};

}  // namespace detail

INNET_API std::span<const Target> targets() { return detail::target_table; }

INNET_API const Target& find_target(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Target& target : targets()) {
    if (target.name == name) return target;
    names.push_back(target.name);
  }
  detail::fail(detail::quote(name), " is not a target; use ", detail::join(names, ", "));
}

}  // namespace innet
