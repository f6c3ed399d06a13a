#pragma once

#include <stdexcept>

#include <innet/core/text.hpp>

namespace innet {

/// Bad input. The message is one line that names the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

[[noreturn, gnu::noinline]] inline void throw_error(std::initializer_list<Piece> pieces) {
  throw Error(joined(pieces));
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw_error({parts...});
}

/// Runs `work`, and puts `place` before the message of any Error from it.
template <class Work>
decltype(auto) at_place(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(place, ": ", error.what());
  }
}

}  // namespace detail
}  // namespace innet
