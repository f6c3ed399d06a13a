#pragma once

#include <span>

#include <innet/sinc/detail/session.hpp>

namespace innet::sinc {

/// Updates a group's keys. Each request is applied once, however the link treats it.
/// After a Timeout the last call may have been applied or not, and the client refuses more.
/// It is for one thread. The link must outlive it, and serve no other client meanwhile.
class Client {
 public:
  /// Joins as `source`. The switch then drops all from any earlier client that was that source.
  Client(Link& link, const Group& group, std::uint16_t source, const ClientOptions& options = {})
      : session_(link, group, source, options) {
    const std::uint32_t owner = std::random_device()() | 1U;
    const Duration deadline = link.now() + session_.options().timeout;
    auto answer = session_.join(Operation::join, owner, session_.opening());
    while (answer.owner != owner) {
      if (link.now() >= deadline) session_.time_out("could not join", "another client is using it");
      answer = session_.join(Operation::join, owner, answer.next);
    }
    session_.start_at(answer.base);
  }

  /// When the group's keys were last all 0, in nanoseconds since 1970. A client that finds
  /// another epoch than its forerunner did knows that the switch has restarted.
  std::uint64_t epoch() const { return session_.epoch(); }

  /// Returns the key's old value. Only the operations that compare use `expected`.
  template <Integer T>
  T apply(Operation operation, std::uint32_t key, T operand, std::type_identity_t<T> expected = 0) {
    apply<T>(operation, key, std::span(&operand, 1),
             std::span(&expected, compares(operation) ? 1 : 0));
    return operand;
  }

  /// The same for the keys from `key` on, whose old values replace the operands in `values`.
  /// They travel in requests of the group's `bytes`, and each request is atomic.
  template <Integer T>
  void apply(Operation operation, std::uint32_t key, std::span<T> values,
             std::span<const std::type_identity_t<T>> expected = {}) {
    check(operation, key, values.size());
    if (const auto needed = compares(operation) ? values.size() : 0; expected.size() != needed) {
      detail::fail(session_.name(), ": the operation takes ", needed, " expected values, not ",
                   expected.size());
    }
    const std::size_t most = session_.group().bytes / sizeof(T);
    session_.exchange<T>(operation, values, most, key, most, advice, expected);
  }

 private:
  friend class NetLock;
  friend class NetSequencer;

  static constexpr std::string_view advice =
      "the switch has stopped or restarted, lacks the operation or key, or has let another client "
      "join as this source";

  void check(Operation operation, std::uint32_t key, std::size_t count) const {
    if (operation < Operation::write ||
        (operation > Operation::fetch_xor && operation < Operation::first_custom)) {
      detail::fail(session_.name(), ": operation ", static_cast<unsigned>(operation),
                   " is no update of keys");
    }
    if (key + std::uint64_t{count} > session_.group().keys) {
      detail::fail(session_.name(), ": key ", key + std::uint64_t{count} - 1,
                   " is past the group's ", session_.group().keys, " keys");
    }
  }

  /// The epoch, for numbers that must rise from one epoch to the next.
  std::uint64_t dated_epoch() const {
    constexpr std::uint64_t year_2006 = std::uint64_t{1} << 60U;
    constexpr std::uint64_t year_2116 = std::uint64_t{1} << 62U;
    if (epoch() < year_2006 || epoch() > year_2116) {
      detail::fail(session_.name(), ": the epoch was begun by a host whose clock is not set; ",
                   "set it, and restart the switch");
    }
    return epoch();
  }

  /// Adds to `fence_key`, and returns its old value.
  std::uint64_t fence(std::uint64_t addend) {
    session_.exchange<std::uint64_t>(Operation::fetch_add, {&addend, 1}, 1, fence_key, 0, advice);
    return addend;
  }

  detail::Session session_;
};

}  // namespace innet::sinc
