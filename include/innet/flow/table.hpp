#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/flow/detail/layout.hpp>
#include <innet/net/packet.hpp>
#include <innet/schema/state_options.hpp>

/// Flow and host fields on the host. See docs/reference/flows.md.
namespace innet {

/// A flow or host field, looked up once to be read for many packets.
class FlowField {
 public:
  /// Throws an Error that lists the known names, if `name` is not among them.
  explicit FlowField(std::string_view name) {
    using namespace detail;
    const auto index = state_field_index(name);
    if (index == state_fields.size())
      fail(quote(name), " is not a flow or host field; use ", join(names(), ", "));
    const StateField& field = state_fields[index];
    is_of_flow_ = field.scope == Scope::flow;
    is_wide_ = host::words_in_value(field) > 1;
    word_ = host::words_before(field.scope, index);
  }

  static std::vector<std::string_view> names() {
    std::vector<std::string_view> all(detail::state_fields.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = detail::state_fields[i].name;
    return all;
  }

 private:
  friend class FlowState;
  std::size_t word_;
  bool is_of_flow_;
  bool is_wide_;
};

/// What one packet's flow and host have been so far, with that packet.
class FlowState {
 public:
  /// It is 0 if the flow or the host has no slot, or the packet is not IP.
  std::uint32_t read(FlowField field) const {
    const std::uint16_t* const word =
        (field.is_of_flow_ ? flow_.data() : host_.data()) + field.word_;
    std::uint32_t value = *word;
    if (field.is_wide_) std::memcpy(&value, word, sizeof value);
    return value;
  }

  /// Below `StateOptions::flow_slots`, so a program can keep more about a flow in an array.
  std::optional<std::uint32_t> slot() const {
    return slot_ == no_slot ? std::nullopt : std::optional(slot_);
  }

  /// Whether the flow took its slot with this packet. What a program kept there is then stale.
  bool is_new() const { return flow_[packets_at] == 1; }

 private:
  friend class FlowTable;
  static constexpr auto packets_at =
      detail::host::words_before(detail::Scope::flow, detail::state_field_index("flow.packets"));
  static constexpr std::uint32_t no_slot = ~0U;

  detail::host::Record<detail::Scope::flow> flow_{};
  detail::host::Record<detail::Scope::host> host_{};
  std::uint32_t slot_ = no_slot;
};

/// The state of flows and hosts, in a fixed amount of memory. It has the hash, the collisions and
/// the saturation of the generated programs. One thread may use it at a time.
class FlowTable {
 public:
  /// Packets since the table was made.
  struct Counts {
    std::uint64_t new_flows = 0;
    std::uint64_t without_flow_slot = 0;
    std::uint64_t without_host_slot = 0;
  };

  /// Throws Error for options past their limits.
  INNET_API explicit FlowTable(const StateOptions& options = {});
  INNET_API FlowTable(FlowTable&& other) noexcept;
  INNET_API FlowTable& operator=(FlowTable&& other) noexcept;
  INNET_API ~FlowTable();

  /// Adds a packet, at its own `time()`, to its flow and its host. One that is not IP changes
  /// nothing, nor does one whose ports the snap length cut off.
  INNET_API FlowState track(const Packet& packet);

  /// The same for each packet in order. It is faster with many flows, since it fetches their slots
  /// from memory together. Throws Error if the sizes differ.
  INNET_API void track(std::span<const Packet> packets, std::span<FlowState> states);

  /// Forgets every flow and host, and keeps the counts.
  INNET_API void clear();

  INNET_API const Counts& counts() const;

 private:
  class Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/flow/impl/table.hpp>
#endif
