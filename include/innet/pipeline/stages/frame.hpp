#pragma once

#include <innet/pipeline/pipeline.hpp>
#include <innet/pipeline/stages/frame_parts.hpp>
#include <innet/pipeline/stages/frame_state.hpp>

namespace innet::detail {

inline Frame frame_of(const Pipeline& pipeline, const FrameOptions& /*options*/) {
  Frame frame{{{"features", 0}}, {{"result", 0}}, {}, {16, 16, 0}, {16, 16, 0}};
  for (const Feature& feature : pipeline.schema.features)
    frame.key_written.push_back(feature.type.is_float() ? 1 : 0);  // An f32's takes two operations.
  add_state(frame, StateSchedule(pipeline.schema));
  return frame;
}

}  // namespace innet::detail
