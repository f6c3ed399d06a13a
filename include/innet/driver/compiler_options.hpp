#pragma once

#include <cstddef>

namespace innet {

/// How to run the target's own compiler. See docs/reference/tna-control.md.
struct CompilerOptions {
  double seconds = 900;   ///< For each try. One that takes longer counts as refused.
  std::size_t tries = 3;  ///< The most layouts to give it, the best first.
};

}  // namespace innet
