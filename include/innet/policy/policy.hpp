#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/core/api.hpp>

/// What a data plane does with each class. See docs/reference/policy.md.
namespace innet {

/// A switch's port or, for XDP, an interface's index or name.
struct Port {
  Port(std::uint32_t own_number) : number(own_number) {}
  Port(std::string own_name) : name(std::move(own_name)) {}

  std::uint32_t number = 0;
  std::string name;  ///< Empty if it goes by number.

  bool operator==(const Port&) const = default;
};

/// What happens to a packet. By default it passes unchanged.
struct Action {
  bool drop = false;
  std::optional<Port> forward{};
  std::optional<std::uint32_t> dscp{};   ///< From 0 to 63.
  std::optional<std::uint32_t> limit{};  ///< Packets a second. The rest are dropped.
  std::optional<Port> mirror{};          ///< Gets a copy as it came, even of one that is dropped.
  bool controller = false;               ///< Sends an event.
  /// For a class only: the flow's later packets get this action too, whatever their own label.
  bool stick = false;
  /// For a class only: takes the place of the policy's.
  std::optional<double> unsure_below{};

  bool operator==(const Action&) const = default;
};

struct Policy {
  std::map<std::string, Action> classes{};
  Action other{};  ///< For the classes that are not listed.
  Action unsure{};
  Action unlabelled{};
  /// A packet is unsure if its class is less likely than this, which is a whole percent: 0.8.
  double unsure_below = 0;
  /// The most events from each class, and from each of the unsure and the unlabelled.
  std::uint32_t events_per_second = 100;
  std::string name = "the policy";  ///< For messages.

  /// Whether any verdict sticks to its flow, which takes a table of flows.
  INNET_API bool sticks() const;
  /// Whether any packet can be unsure, which takes the model's confidence.
  INNET_API bool needs_confidence() const;
  INNET_API bool sends_events() const;
};

/// A policy for one model: an action for each *outcome*. The outcomes are the model's labels, then
/// `unlabelled()`, then `unsure()`.
class PolicyTable {
 public:
  /// What the program that is to follow the policy has.
  struct Program {
    std::vector<std::string> classes;
    bool has_confidence = false;
    bool keeps_flows = false;
    bool is_firewall = false;  ///< Then the class "deny" is dropped, unless the policy names it.
  };

  /// Throws Error for a class that the model lacks, an action that contradicts itself, a number
  /// past its limit, and a need that the program cannot meet.
  INNET_API PolicyTable(const Policy& policy, const Program& program);

  std::uint32_t size() const { return static_cast<std::uint32_t>(actions_.size()); }
  std::uint32_t unlabelled() const { return size() - 2; }
  std::uint32_t unsure() const { return size() - 1; }

  const Action& action(std::uint32_t outcome) const { return actions_.at(outcome); }
  /// The least confidence, in percent, at which a label is its own outcome. It is 0 for the rest.
  std::uint32_t sure_from(std::uint32_t outcome) const { return sure_from_.at(outcome); }
  std::uint32_t events_per_second() const { return events_per_second_; }

 private:
  std::vector<Action> actions_;
  std::vector<std::uint32_t> sure_from_;
  std::uint32_t events_per_second_;
};

namespace detail {
/// Makes the checks that need no model.
INNET_API void validate(const Policy& policy);
}  // namespace detail

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/policy/impl/policy.hpp>
#endif
