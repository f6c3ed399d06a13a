#pragma once

#include <ostream>

#include <innet/core/error.hpp>

namespace innet::detail {

/// Ends every function that writes to a caller's stream, so that a full disk does not go unnoticed.
inline void finish_output(std::ostream& out) {
  if (!out.flush()) fail("the output cannot be written");
}

}  // namespace innet::detail
