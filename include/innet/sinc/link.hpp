#pragma once

#include <chrono>
#include <optional>

#include <innet/core/error.hpp>
#include <innet/sinc/detail/bytes.hpp>

namespace innet::sinc {

/// Of every wait and timeout.
using Duration = std::chrono::nanoseconds;

/// How one client reaches its switch. A message is a SINC header, operands and values.
/// A link may lose, repeat and reorder messages, but must not damage them.
class Link {
 public:
  virtual ~Link() = default;

  /// It may hold the message until the next `receive`.
  virtual void send(ConstBytes message) = 0;

  /// A message that lasts until the next call, or nothing. It waits for at most `wait`.
  virtual ConstBytes receive(Duration wait) = 0;

  virtual Duration now() { return std::chrono::steady_clock::now().time_since_epoch(); }

  /// The time since 1970. Epochs are dated by it, so that each is later than the last.
  virtual Duration date() { return std::chrono::system_clock::now().time_since_epoch(); }
};

struct ClientOptions {
  /// When a request is first sent again. The wait doubles, up to 64 times this.
  Duration retry = std::chrono::milliseconds(2);
  /// How long a call waits with no answer, or for a lock, before it throws Timeout.
  Duration timeout = std::chrono::seconds(10);
  /// Where SeqNum begins, if the switch has seen no earlier client. By default, at random.
  std::optional<std::uint32_t> first_sequence{};
};

class Timeout : public Error {
 public:
  using Error::Error;
};

}  // namespace innet::sinc
