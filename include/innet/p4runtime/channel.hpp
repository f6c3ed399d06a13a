#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

/// The way to a switch, with no word of gRPC. See docs/reference/p4runtime.md.
namespace innet::control {

/// Where a switch is, and how to talk to it.
struct Endpoint {
  std::string address;                       ///< HOST:PORT, with an IPv6 address in brackets.
  std::optional<std::uint64_t> device_id{};  ///< It must be given.
  std::string name{};                        ///< For messages. By default, the address.

  bool plaintext = false;     ///< Turns TLS off.
  std::string ca{};           ///< A PEM file. By default, the system's authorities.
  std::string certificate{};  ///< A PEM file, for a switch that asks who calls,
  std::string key{};          ///< and its key.
  std::string server_name{};  ///< In the switch's certificate. By default, the address's host.

  std::uint64_t election_id = 1;  ///< The first bid for mastership.
  double timeout_seconds = 30;    ///< For each call.
  std::size_t batch = 1000;       ///< The most updates in one request.
};

/// How a call ended. The codes are gRPC's, in which 0 is success.
struct CallStatus {
  int code = 0;
  std::string message{};
  std::string details{};  ///< A serialised `google.rpc.Status`, or nothing.
};

/// One call of any of gRPC's kinds, as serialised messages. Destroying it cancels it.
class Call {
 public:
  virtual ~Call() = default;

  /// Queues the message. It is lost if the call has ended.
  virtual void send(const std::string& message, bool is_last) = 0;
  /// The next message. Empty if none has come within `seconds`, or the call has ended.
  virtual std::optional<std::string> receive(double seconds) = 0;
  /// Empty until the call has ended, and all its messages have been received.
  virtual std::optional<CallStatus> status() = 0;
};

/// A connection to one server.
class Channel {
 public:
  virtual ~Channel() = default;

  /// `method` is such as "/p4.v1.P4Runtime/Write". A call with no deadline may drop its oldest
  /// messages if they are not received.
  virtual std::unique_ptr<Call> start(const std::string& method,
                                      std::optional<double> deadline_seconds) = 0;
};

/// As a rule, `connect_grpc` from <innet/p4runtime/grpc.hpp>. Several threads may call it at once.
using Connector = std::function<std::unique_ptr<Channel>(const Endpoint&)>;

}  // namespace innet::control
