#pragma once

#include <innet/engine/detail/make_plan.hpp>
#include <innet/engine/engine.hpp>

namespace innet {

INNET_API Engine::Engine(const Pipeline& pipeline, const EngineOptions& options)
    : Engine(detail::engine::make_plan(pipeline, options.memory), options) {}

INNET_API Engine::Engine(detail::engine::Plan plan, const EngineOptions& options)
    : plan_(std::make_shared<const Plan>(std::move(plan))),
      entry_(detail::engine::entry_points(detail::choose_kernel(options.kernel), *plan_)),
      width_(plan_->schema.features.size()),
      threads_(std::max(1U, options.threads)) {}

}  // namespace innet
