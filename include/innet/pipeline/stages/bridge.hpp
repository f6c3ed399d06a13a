#pragma once

#include <vector>

#include <innet/pipeline/analysis/steps.hpp>

namespace innet::detail {

/// For each field, whether egress needs the value that ingress leaves in it. None does if there
/// are no egress steps, since ingress then gives the result.
inline std::vector<bool> bridged_fields(const Pipeline& pipeline) {
  std::vector<bool> live(pipeline.fields.size());
  if (pipeline.egress.empty()) return live;
  for (const Output& output : pipeline.outputs) live[output.field] = true;
  for (auto step = pipeline.egress.rbegin(); step != pipeline.egress.rend(); ++step) {
    for (const FieldId field : ids_written(*step)) live[field] = false;
    for (const FieldId field : ids_read(*step)) live[field] = true;
  }
  return live;
}

}  // namespace innet::detail
