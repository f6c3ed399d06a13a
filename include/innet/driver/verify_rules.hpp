#pragma once

#include <string>

#include <innet/driver/map.hpp>

namespace innet {

struct RuleProof {
  Verdict verdict{};      ///< Its `reason` names any packets that the tables get wrong.
  std::string summary{};  ///< Whole lines: the tables' size, the verdict, and any fit.
  Notes notes{};
};

/// Maps rules as `compile` does for a switch, and proves the tables against them. `actions` is as
/// in CompileOptions. A state or an interface that the source's options leave open is one more key.
/// Throws Error for a model, and for rules that cannot be mapped.
INNET_API RuleProof verify_rules(const Source& source, const MapOptions& options = {},
                                 bool actions = false);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/verify_rules.hpp>
#endif
