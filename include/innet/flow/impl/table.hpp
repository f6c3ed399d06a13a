#pragma once

#include <bit>

#include <innet/flow/detail/cells.hpp>
#include <innet/flow/detail/slots.hpp>
#include <innet/flow/table.hpp>

namespace innet {

class FlowTable::Tables {
 public:
  struct Keys {
    detail::HashPair flow{};
    detail::HashPair host{};
    bool is_tracked = false;
  };

  explicit Tables(const StateOptions& options)
      : flow_slots_(options.flow_slots, options),
        host_slots_(options.host_slots, options),
        flows_(options.flow_slots),
        hosts_(options.host_slots) {}

  /// It also starts to fetch the slots that `update` will most likely need.
  [[gnu::always_inline]] Keys keys_of(const Packet& packet) const {
    const detail::PacketHeaders& headers = packet.headers_;
    if (detail::host::is_cut_off(headers, detail::PacketPart::ports)) return {};
    std::uint64_t start = hash_.ipv4_start;
    std::uint64_t source = 0;
    std::uint64_t destination = 0;
    if (!headers.ipv4.empty()) {
      source = hash_.of_address(headers.ipv4.subspan(12, 4));
      destination = hash_.of_address(headers.ipv4.subspan(16, 4));
    } else if (!headers.ipv6.empty()) {
      start = hash_.ipv6_start;
      source = hash_.of_address(headers.ipv6.subspan(8, 16));
      destination = hash_.of_address(headers.ipv6.subspan(24, 16));
    } else {
      return {};
    }
    const detail::HashPair host{start ^ source};
    if (!headers.ports.empty()) {
      source ^= hash_.of_port(headers.ports.data());
      destination ^= hash_.of_port(headers.ports.data() + 2);
    }
    const detail::HashPair flow{start ^ source ^ std::rotl(destination, 32) ^
                                hash_.terms[detail::FlowHash::protocol_row][packet.protocol()]};
    flow_slots_.prefetch(flow);
    host_slots_.prefetch(host);
    __builtin_prefetch(&flows_[flow_slots_.bucket_of(flow)]);
    __builtin_prefetch(&hosts_[host_slots_.bucket_of(host)]);
    return {flow, host, true};
  }

  [[gnu::always_inline]] void update(const Packet& packet, const Keys& keys, FlowState& state) {
    state = {};
    if (!keys.is_tracked) return;
    const auto now = static_cast<std::uint32_t>(packet.time() >> tick_shift);
    const auto flow = flow_slots_.claim(keys.flow, now);
    const auto host = host_slots_.claim(keys.host, now);
    state.slot_ = flow.slot;
    counts.new_flows += flow.is_new ? 1 : 0;
    counts.without_flow_slot += flow.slot == detail::Slots::none ? 1 : 0;
    counts.without_host_slot += host.slot == detail::Slots::none ? 1 : 0;
    fold(hosts_, host, {packet.headers_, state.values_, host.gap, keys.flow.direction()});
    fold(flows_, flow, {packet.headers_, state.values_, flow.gap, keys.flow.direction()});
  }

  Counts counts;

 private:
  static_assert(FlowState::no_slot == detail::Slots::none);

  template <class Cells>
  [[gnu::always_inline]] static void fold(detail::ZeroedArray<Cells>& all,
                                          const detail::Slots::Claim& claim,
                                          const detail::host::FoldInputs& inputs) {
    if (claim.slot == detail::Slots::none) return;
    Cells& cells = all[claim.slot];
    if (claim.is_new) cells = {};
    update_fields(cells, inputs, std::make_index_sequence<detail::state_fields.size()>());
  }

  const detail::FlowHash& hash_ = detail::FlowHash::get();
  detail::Slots flow_slots_;
  detail::Slots host_slots_;
  detail::ZeroedArray<detail::host::Cells<detail::Scope::flow>> flows_;
  detail::ZeroedArray<detail::host::Cells<detail::Scope::host>> hosts_;
};

INNET_API FlowTable::FlowTable(const StateOptions& options) {
  detail::validate(options);
  tables_ = std::make_unique<Tables>(options);
}

INNET_API FlowTable::FlowTable(FlowTable&& other) noexcept = default;
INNET_API FlowTable& FlowTable::operator=(FlowTable&& other) noexcept = default;
INNET_API FlowTable::~FlowTable() = default;

INNET_API FlowState FlowTable::track(const Packet& packet) {
  FlowState state;
  tables_->update(packet, tables_->keys_of(packet), state);
  return state;
}

INNET_API void FlowTable::track(std::span<const Packet> packets, std::span<FlowState> states) {
  if (packets.size() != states.size())
    detail::fail("there are ", packets.size(), " packets, but room for ", states.size(), " states");
  // Hashing runs this many packets ahead, so that their slots have come by their turn.
  constexpr std::size_t ahead = 8;
  std::array<Tables::Keys, ahead> keys;
  Tables& tables = *tables_;
  for (std::size_t p = 0; p < packets.size() + ahead; ++p) {
    if (p >= ahead) tables.update(packets[p - ahead], keys[p % ahead], states[p - ahead]);
    if (p < packets.size()) keys[p % ahead] = tables.keys_of(packets[p]);
  }
}

INNET_API const FlowTable::Counts& FlowTable::counts() const { return tables_->counts; }

}  // namespace innet
