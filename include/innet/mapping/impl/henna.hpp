#pragma once

#include <innet/mapping/common/cascade.hpp>
#include <innet/mapping/henna.hpp>

namespace innet::henna {

INNET_API Pipeline map(const Model& model, const std::function<Pipeline(const Model&)>& map_one) {
  const auto* form = detail::as_cascade(model);
  if (form == nullptr) return map_one(model);
  return detail::map_cascade(*form, [&](std::size_t p) { return map(*form->parts[p], map_one); });
}

INNET_API Model by_vote(const Model& forest) {
  if (!detail::is_of_trees(forest)) {
    detail::fail("voting needs a forest, not ", forest.kind());
  }
  return Model(detail::with_certain_votes(detail::forest_of(forest)), forest.notes());
}

}  // namespace innet::henna
