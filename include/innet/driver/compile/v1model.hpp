#pragma once

#include <innet/codegen/p4.hpp>
#include <innet/driver/compile/job.hpp>
#include <innet/driver/compile/policy_tables.hpp>
#include <innet/driver/compile/reports.hpp>
#include <innet/mapping/lists.hpp>

namespace innet::detail {

/// For every form of the program, once its source is written.
inline void note_state(TargetJob& job, const Pipeline& pipeline, const P4Options& options) {
  job.state = p4::AroundModel(pipeline, options).size();
  if (options.policy && !pipeline.egress.empty())
    job.summary += "the egress steps run in ingress, where a policy must act\n";
}

inline void write_v1model(TargetJob& job) {
  const bool blocks = job.lists != nullptr && has_block_list(*job.lists);
  const P4Options options{job.name, job.policy, 0, job.rule_features, blocks};
  job.add("main.p4", [&](std::ostream& out) { emit_p4(out, job.pipeline, options); });
  job.add("model.p4", [&](std::ostream& out) { emit_p4_control(out, job.pipeline, options); });
  job.add("commands.txt",
          [&](std::ostream& out) { emit_bmv2_commands(out, job.pipeline, options); });
  if (const auto program = p4::policy_program(job.pipeline, options))
    add_policy_tables(job.files, *program);
  note_state(job, job.pipeline, options);
}

inline void write_v1model_deployed(TargetJob& job, Deployment& deployment) {
  const P4Options options = p4_options(deployment);
  job.add("main.p4", [&](std::ostream& out) { emit_p4(out, job.pipeline, options); });
  job.add("model.p4", [&](std::ostream& out) { emit_p4_control(out, job.pipeline, options); });
  note_state(job, job.pipeline, options);
  job.pipeline = add_deployment(job.files, deployment);
}

}  // namespace innet::detail
