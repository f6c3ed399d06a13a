#pragma once

#include <bit>

#include <innet/flow/detail/folds.hpp>
#include <innet/flow/detail/slots.hpp>
#include <innet/flow/table.hpp>

namespace innet {

class FlowTable::Tables {
 public:
  explicit Tables(const StateOptions& options)
      : flow_slots_(options.flow_slots, options),
        host_slots_(options.host_slots, options),
        flows_(options.flow_slots),
        hosts_(options.host_slots) {}

  /// A packet takes three steps, and each starts to fetch the memory of the next. Other packets'
  /// steps come in between, so the waits overlap with work.
  [[gnu::flatten]] void track(std::span<const Packet> packets, std::span<FlowState> states) {
    const auto count = packets.size();
    const auto lead = std::min(count, most_lead);
    const auto pending = [&](std::size_t p) -> Pending& { return pending_[p % pending_.size()]; };
    for (std::size_t p = 0; p < count + 2 * lead; ++p) {
      if (const auto q = p - 2 * lead; q < count) update(packets[q], pending(q), states[q]);
      if (p < count) hash(packets[p], pending(p));
      if (const auto q = p - lead; q < count) claim(packets[q], pending(q));
    }
  }

  /// With no other packet to work on, it fetches the first way's cells together with the buckets.
  [[gnu::flatten]] FlowState track(const Packet& packet) {
    FlowState state;
    Pending& own = pending_[0];
    hash(packet, own);
    __builtin_prefetch(&flows_[flow_slots_.bucket_of(own.flow_hashes)]);
    __builtin_prefetch(&hosts_[host_slots_.bucket_of(own.host_hashes)]);
    claim(packet, own);
    update(packet, own, state);
    return state;
  }

  void clear() {
    flow_slots_.clear();
    host_slots_.clear();
  }

  Counts counts;

 private:
  using Scope = detail::Scope;
  static constexpr std::size_t most_lead = 16;
  static constexpr auto none = detail::Slots::none;
  static_assert(FlowState::no_slot == none);

  struct Pending {
    bool is_tracked;
    detail::HashPair flow_hashes;
    detail::HashPair host_hashes;
    detail::Slots::Claim flow;
    detail::Slots::Claim host;
  };

  void hash(const Packet& packet, Pending& own) const {
    const detail::PacketHeaders& headers = packet.headers_;
    own.is_tracked =
        packet.ip_version() != 0 && !detail::host::is_cut_off(headers, detail::PacketPart::ports);
    if (!own.is_tracked) return;
    std::uint64_t source = 0;
    std::uint64_t destination = 0;
    if (!headers.ipv4.empty()) {
      source = hash_.ipv4_start ^ hash_.of_address(headers.ipv4.subspan(12, 4));
      destination = hash_.of_address(headers.ipv4.subspan(16, 4));
    } else {
      source = hash_.ipv6_start ^ hash_.of_address(headers.ipv6.subspan(8, 16));
      destination = hash_.of_address(headers.ipv6.subspan(24, 16));
    }
    own.host_hashes = {source};
    if (!headers.ports.empty()) {
      source ^= hash_.of_port(headers.ports.data());
      destination ^= hash_.of_port(headers.ports.data() + 2);
    }
    own.flow_hashes = {source ^ std::rotl(destination, 32) ^
                       hash_.terms[detail::FlowHash::protocol_row][packet.protocol()]};
    flow_slots_.prefetch(own.flow_hashes);
    host_slots_.prefetch(own.host_hashes);
  }

  void claim(const Packet& packet, Pending& own) {
    if (!own.is_tracked) {
      own.flow = own.host = {};
      return;
    }
    const auto now = static_cast<std::uint32_t>(packet.time() >> tick_shift);
    own.flow = flow_slots_.claim(own.flow_hashes, now);
    own.host = host_slots_.claim(own.host_hashes, now);
    if (own.flow.slot == none) ++counts.without_flow_slot;
    if (own.flow.slot != none) __builtin_prefetch(&flows_[own.flow.slot]);
    if (own.host.slot == none) ++counts.without_host_slot;
    if (own.host.slot != none) __builtin_prefetch(&hosts_[own.host.slot]);
  }

  void update(const Packet& packet, const Pending& own, FlowState& state) {
    constexpr auto all = std::make_index_sequence<detail::state_fields.size()>();
    detail::host::Folder folder(packet.headers_, own.flow_hashes.direction(), all);
    if (own.host.slot == none) {
      state.host_ = {};
    } else {
      auto& record = hosts_[own.host.slot];
      if (own.host.is_new) record = detail::host::new_record<Scope::host>;
      folder.fold<Scope::host>(record, state.host_, own.host.gap, all);
    }
    state.slot_ = own.flow.slot;
    if (own.flow.slot == none) {
      state.flow_ = {};
    } else {
      auto& record = flows_[own.flow.slot];
      if (own.flow.is_new) {
        record = detail::host::new_record<Scope::flow>;
        ++counts.new_flows;
      }
      folder.fold<Scope::flow>(record, state.flow_, own.flow.gap, all);
    }
  }

  const detail::FlowHash& hash_ = detail::FlowHash::get();
  detail::Slots flow_slots_;
  detail::Slots host_slots_;
  detail::ZeroedArray<detail::host::Record<Scope::flow>> flows_;
  detail::ZeroedArray<detail::host::Record<Scope::host>> hosts_;
  std::array<Pending, 2 * most_lead> pending_{};
};

INNET_API FlowTable::FlowTable(const StateOptions& options) {
  detail::validate(options);
  tables_ = std::make_unique<Tables>(options);
}

INNET_API FlowTable::FlowTable(FlowTable&& other) noexcept = default;
INNET_API FlowTable& FlowTable::operator=(FlowTable&& other) noexcept = default;
INNET_API FlowTable::~FlowTable() = default;

INNET_API FlowState FlowTable::track(const Packet& packet) { return tables_->track(packet); }

INNET_API void FlowTable::track(std::span<const Packet> packets, std::span<FlowState> states) {
  if (packets.size() != states.size())
    detail::fail("there are ", packets.size(), " packets, but room for ", states.size(), " states");
  tables_->track(packets, states);
}

INNET_API void FlowTable::clear() { tables_->clear(); }

INNET_API const FlowTable::Counts& FlowTable::counts() const { return tables_->counts; }

}  // namespace innet
