#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <innet/core/api.hpp>
#include <innet/p4runtime/channel.hpp>

namespace innet {
namespace detail::p4runtime {
class Session;
}

namespace control {

/// A compiled P4 program, as P4Runtime carries it.
struct P4Program {
  std::string p4info;           ///< A serialised `p4.config.v1.P4Info`.
  std::string device_config{};  ///< For BMv2, p4c's JSON.
  std::uint64_t cookie = 0;     ///< The controller's own mark, which the switch keeps with it.
};

/// Reads p4c's output. The P4Info is in text format, JSON or binary. Throws Error.
INNET_API P4Program load_p4_program(const std::filesystem::path& device_config,
                                    const std::filesystem::path& p4info);

/// One device of a P4Runtime server, for one thread at a time. Copies share the connection.
/// Each call has the endpoint's deadline, and throws Error if the switch refuses it or is silent.
class P4RuntimeSwitch {
 public:
  INNET_API P4RuntimeSwitch(const Endpoint& endpoint, const Connector& connect);

  /// Becomes the primary controller, as all but reads need, until the last copy is destroyed.
  /// Throws Error if another is, unless `takes_over`, which outbids it.
  INNET_API void take_mastership(bool takes_over = false);

  /// Empty if it has none. It may be one that was staged, and not committed.
  INNET_API std::optional<P4Program> program(bool with_device_config = false);

  /// Reads and writes now go to this program, whose tables are empty. Packets go on through the
  /// one before, until `commit`. Multicast groups and clone sessions are carried over, with a gap.
  INNET_API void stage(const P4Program& program);
  /// Gives packets the staged program, with all that has been written to it. False if none is.
  INNET_API bool commit();

  detail::p4runtime::Session& session() const { return *session_; }

 private:
  std::shared_ptr<detail::p4runtime::Session> session_;
};

}  // namespace control
}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/p4runtime/impl/switch.hpp>
#endif
