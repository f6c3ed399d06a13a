#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <innet/driver/update.hpp>
#include <innet/p4runtime/channel.hpp>

/// What the calls of <innet/driver/deploy.hpp> take.
namespace innet {

/// What the switches are to hold.
struct Release {
  std::string directory;  ///< What `compile` wrote for p4-v1model.
  /// With headroom: a model from `load_for_program`, in place of the one that was compiled.
  std::optional<Source> model{};
  /// Without one, a switch keeps its policy. One that has none gets the others', or else the first.
  std::optional<Policy> policy{};
  /// p4c's JSON and P4Info, together, for a program of your own that includes model.p4. Otherwise
  /// they are those beside main.p4, or p4c is run.
  std::optional<std::string> program{};
  std::optional<std::string> p4info{};
};

/// The switches, and the way to them.
struct Fleet {
  std::vector<control::Endpoint> switches;
  control::Connector connect;
  std::size_t parallel = 16;  ///< The most that are worked on at once.
  bool take_over = false;     ///< Outbids a controller that is primary.
  /// Gets a line as each step begins on a switch, from one thread at a time.
  std::function<void(const std::string&)> progress{};
};

struct DeployOptions {
  bool replace = false;      ///< Lets another program be replaced, and its state lost.
  bool renumber = false;     ///< Lets the model give a label's number to another class.
  double drain_seconds = 1;  ///< The longest that a packet stays in a switch.
  /// Is called once the first switch has changed, and before any other does. It throws to roll
  /// back.
  std::function<void(const control::Endpoint&)> check_canary{};
};

}  // namespace innet
