#pragma once

#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/nic/plan.hpp>
#include <innet/pipeline/placement.hpp>

namespace innet {

INNET_API Placement place(const Pipeline& pipeline, const SmartNic& card) {
  detail::validate(pipeline);
  detail::nic::validate(card);
  return detail::nic::Plan(pipeline, card).placement;
}

}  // namespace innet
