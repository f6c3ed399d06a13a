#pragma once

#include <functional>
#include <string>
#include <vector>

#include <innet/driver/deploy_options.hpp>

/// What `innet deploy`, `innet status` and `innet events` do. See docs/reference/deploy.md.
namespace innet {

/// Brings every switch to the release, from whatever it holds. Each packet sees one whole model.
///
/// Throws Error, with no switch changed, if one cannot be reached or will not take the release.
/// After a later failure it rolls back, and the message says what each switch is left with.
INNET_API Product deploy(const Release& release, const Fleet& fleet,
                         const DeployOptions& options = {});

struct SwitchState {
  enum class Kind {
    current,        ///< `deploy` would change nothing.
    behind,         ///< It has the program, and another model or policy, or an unfinished update.
    other_program,  ///< `deploy` needs `replace`.
    empty,
    unreachable,  ///< Or it would not be read.
  };

  std::string name;
  Kind kind;
  std::string description;
};

/// How each switch stands to the release. It only reads, and takes no mastership.
INNET_API std::vector<SwitchState> switch_states(const Release& release, const Fleet& fleet);

/// Gives `take` each event of the switches as a line of JSON, until `stops()`, which it asks a few
/// times a second. It throws Error if a switch fails at the start. Later it tells `progress`, and
/// keeps trying. No two calls of those three overlap.
INNET_API void watch_events(const Release& release, const Fleet& fleet,
                            const std::function<void(const std::string&)>& take,
                            const std::function<bool()>& stops);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/deploy.hpp>
#endif
