#pragma once

#include <innet/models/cascade.hpp>

#include "support/other_models.hpp"

namespace support {

/// Few enough inputs to try them all.
inline const Types cascade_types{"u4", "i3", "u2"};

/// Trees, or for every third seed a model that adds terms.
inline innet::Model random_classifier(unsigned seed) {
  if (seed % 3 == 2) {
    return seed % 2 == 0 ? innet::Model(random_bayes(seed, cascade_types))
                         : innet::Model(random_linear(seed, cascade_types, LinearRule::argmax));
  }
  Shape shape;
  shape.types = cascade_types;
  shape.rule = seed % 5 == 0 ? TreeRule::above : TreeRule::argmax;
  shape.trees = 1 + seed % 4;
  shape.depth = 3;
  return random_model(seed, shape);
}

/// Some groups have one class. With more than two `levels`, the last group is a cascade too.
inline innet::Model random_cascade(unsigned seed, unsigned levels = 2) {
  const auto first = random_classifier(seed);
  std::vector<innet::CascadeGroup> groups(first.classes().size());
  for (unsigned g = 0; g < groups.size(); ++g) {
    auto& [model, classes] = groups[g];
    if (levels > 2 && g + 1 == groups.size()) {
      model = random_cascade(seed + 1, levels - 1);
    } else if ((seed + g) % 4 != 0) {
      model = random_classifier(7 * seed + g);
    }
    while (classes.size() < (model ? model->classes().size() : 1))
      classes.push_back(innet::detail::concat(g, ".", classes.size()));
  }
  return innet::cascade(first, std::move(groups));
}

}  // namespace support
