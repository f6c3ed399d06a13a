#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <innet/mapping/common/planter_options.hpp>
#include <innet/pipeline/fit.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet {

/// What the search for a fit may not choose for itself.
struct FitOptions {
  std::optional<MatchKind> match{};  ///< Of the feature tables: range or ternary.
  /// By default sums or a table of labels, whichever takes less. It never votes unless told to.
  std::optional<planter::Decision> decision{};
  std::optional<double> epsilon{};  ///< For sums: the error allowed in scores.
  bool own_mapping = false;         ///< Keep to the mapping that `planter::map` would use.
  bool first_that_fits = false;     ///< Stop there, and do not look for a smaller layout.
  /// Nearest neighbours may become a quadtree, and are otherwise refused.
  bool approximate = false;
  bool confidence = false;  ///< Whether the label has a confidence beside it.
  /// Is asked about the layouts that fit by estimate, the best first, until it accepts one. If it
  /// accepts none, the result is the last.
  std::function<bool(const Pipeline&)> accepts{};
  FrameOptions frame{};  ///< What else the switch must have room for.
  /// Throw Error if nothing fits. For a model that is far too large, that is much quicker than to
  /// find the nearest layout.
  bool must_fit = false;
};

/// The layout that `map_to_fit` chose, and its estimate.
struct FittedPipeline {
  Pipeline pipeline;
  Fit fit;
  std::vector<std::string> choices{};  ///< How it differs from the plainest layout, in words.
};

}  // namespace innet
