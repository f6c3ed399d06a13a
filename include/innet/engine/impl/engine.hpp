#pragma once

#include <innet/engine/detail/make_plan.hpp>
#include <innet/engine/engine.hpp>

namespace innet {

INNET_API Engine::Engine(const Pipeline& pipeline, const EngineOptions& options)
    : threads_(std::max(1U, options.threads)) {
  const Kernel kernel = detail::choose_kernel(options.kernel);
  plan_ = std::make_shared<const Plan>(detail::engine::make_plan(pipeline, options.memory));
  entry_ = detail::engine::entry_points(kernel, *plan_);
}

}  // namespace innet
