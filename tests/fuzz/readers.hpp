#pragma once

#include <cstdlib>
#include <string_view>

#include <innet/core/error.hpp>

namespace fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Runs `read`, which may throw only an Error of one line. False if it did.
template <class Read>
bool accepts(const Read& read) {
  try {
    read();
    return true;
  } catch (const innet::Error& error) {
    const std::string_view message = error.what();
    require(!message.empty() && message.find_first_of("\r\n") == std::string_view::npos);
    return false;
  }
}

}  // namespace fuzz
