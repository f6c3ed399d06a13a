#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include <innet/sinc/detail/state.hpp>
#include <innet/sinc/operations.hpp>

namespace innet::sinc::detail {

/// A request, which becomes its answer in place. The header and operands are references for speed:
/// copying a struct whose fields were just written one by one stalls the processor.
struct Request {
  Bytes packet;  ///< From the start of NSH.
  const Header& header;
  const Operands& operands;
  bool inner = false;  ///< Whether the operands are in a packet, which may have a checksum.

  std::size_t head_bytes() const { return nsh_bytes + header.offset; }
  std::size_t type() const { return static_cast<std::size_t>(operands.type); }
  Bytes values() const {
    return packet.subspan(head_bytes() + operands_bytes, operands.vector_bytes());
  }

  /// For stamped operands.
  std::uint64_t stamp() const { return get<std::uint64_t>(&packet[head_bytes() - stamp_bytes]); }

  Tag tag() const {
    const std::uint64_t operation = static_cast<std::uint16_t>(header.operation);
    const auto shape = get<std::uint16_t>(&packet[head_bytes()]);
    return {operation << 32U | (packet[nsh_bytes] & 1U) << 16U | shape, header.sequence,
            operands.key};
  }

  /// What the answer's values and complement must add up to.
  std::uint16_t sum() const { return inner ? ones_sum(values(), operands.complement) : 0; }
};

/// Sets the operands' complement so that it and `values` add up to `sum`, which keeps the inner
/// packet's checksum right.
inline void restore_sum(Bytes values, std::uint16_t sum) {
  put<std::uint16_t>(values.data() - 6, fold(sum + 0xffffU - ones_sum(values)));
}

/// The service function. The P4 in targets/sinc/main.p4 does the same, step for step.
class Function {
 public:
  /// The groups are `checked`.
  Function(const std::vector<Group>& groups, Operations operations)
      : operations_(std::move(operations)), released_(1, values_at + max_vector_bytes) {
    check_state_size(groups);
    groups_.reserve(groups.size());
    for (const Group& group : groups) groups_.emplace_back(group);
  }

  /// Calls `send(peer, packet)` for each answer. This request's goes to `to`, now or later.
  /// Every check comes before any change of state.
  template <class Send>
  Drop process(const Request& request, const Peer& to, Counters& counters, Send& send) {
    const Header& header = request.header;
    GroupState* const group = find_id(groups_, header.group);
    if (group == nullptr) return Drop::unknown_group;
    if (header.sources != group->sources || header.source >= group->sources) return Drop::sources;
    const Definition* const definition = operations_.find(header.operation);
    if (definition == nullptr) return Drop::unknown_operation;
    if (request.operands.vector_bytes() > group->bytes) return Drop::operands;
    if (request.operands.stamped && !group->epoch.admits(request.stamp())) return Drop::epoch;

    --request.packet[7];  // The service index.
    if (definition->rest[0] != nullptr) {
      return reduce(*group, *definition, request, to, counters, send);
    }
    const std::uint16_t sum = request.sum();
    const Drop drop = definition->update[0] != nullptr
                          ? update(*group, *definition, request, counters)
                          : join(*group, request);
    if (drop != Drop::none) return drop;
    if (request.inner) restore_sum(request.values(), sum);
    send(to, ConstBytes(request.packet));
    return Drop::none;
  }

 private:
  /// In `released_`, with room before it for any contribution's headers.
  static constexpr std::size_t values_at = 192;
  static_assert(values_at >= nsh_bytes + max_offset + operands_bytes);

  /// The joins and EPOCH, which all have four u32.
  static Drop join(GroupState& group, const Request& request) {
    if (request.operands.type != Type::u32 || request.operands.count != JoinAnswer::count) {
      return Drop::operands;
    }
    const Header& header = request.header;
    std::uint8_t* const values = request.values().data();
    if (header.operation == Operation::epoch) {
      group.epoch.propose(get<std::uint64_t>(values), get<std::uint64_t>(values + 8));
      put<std::uint64_t>(values, group.epoch.nonce);
      put<std::uint64_t>(values + 8, group.epoch.date);
      return Drop::none;
    }
    Stream& stream =
        header.operation == Operation::join ? group.streams[header.source] : group.round_stream;
    stream.claim(get<std::uint32_t>(values), header.sequence, group.window);
    put<std::uint32_t>(values, stream.owner);
    put<std::uint32_t>(values + 4, stream.base);
    put<std::uint32_t>(values + 8, stream.next);
    put<std::uint32_t>(values + 12, group.window << 16U | group.bytes);
    return Drop::none;
  }

  static Drop update(GroupState& group, const Definition& definition, const Request& request,
                     Counters& counters) {
    const Header& header = request.header;
    const Operands& operands = request.operands;
    const std::size_t keys = group.keys.size() - 1;
    const bool fence = operands.key == fence_key && operands.count == 1;
    if (!fence && std::uint64_t{operands.key} + operands.count > keys) return Drop::key;
    Stream& stream = group.streams[header.source];
    if (!stream.admits(header.sequence, group.window)) return Drop::window;

    const std::size_t slot = header.source * group.window + (header.sequence & (group.window - 1));
    const Tag tag = request.tag();
    const Bytes values = request.values();
    if (group.requests[slot].is_for(header.sequence)) {
      if (group.requests[slot] != tag) return Drop::conflict;
      ++counters.duplicates;
      std::memcpy(values.data(), group.answers[slot], values.size());
      return Drop::none;
    }
    std::uint64_t* const first = &group.keys[fence ? keys : operands.key];
    definition.update[request.type()](first, values.data(), values.size());
    std::memcpy(group.answers[slot], values.data(), values.size());
    group.requests[slot] = tag;
    stream.answered(header.sequence, group.window);
    return Drop::none;
  }

  template <class Send>
  Drop reduce(GroupState& group, const Definition& definition, const Request& request,
              const Peer& to, Counters& counters, Send& send) {
    const Header& header = request.header;
    const Bytes values = request.values();
    // An answer that is made later has no bytes after its values, but the inner headers count them.
    if (header.loopback && request.inner && values.end() != request.packet.end()) {
      return Drop::length;
    }
    const std::size_t slot = header.sequence & (2 * group.window - 1);
    const Tag tag = request.tag();
    Round& round = group.rounds[slot];
    // After a rejoin, a source that missed a result of the last run may still fetch it.
    const Stream& run = group.round_stream;
    const bool owed = run.next == run.base && round.tag == tag && round.arrived == group.sources;
    if (!owed && !run.admits(header.sequence, group.window)) return Drop::window;
    if (!round.tag.is_for(header.sequence)) {
      round = {tag, 0};
    } else if (round.tag != tag) {
      return Drop::conflict;
    }

    const std::uint16_t sum = request.sum();
    Contribution* const all = &group.contributions[slot * group.sources];
    Contribution& own = all[header.source];
    const bool duplicate = own.made && own.sequence == header.sequence;
    if (duplicate) {
      ++counters.duplicates;
    } else {
      record(own, request, to, sum);
      const auto& loops = round.arrived++ == 0 ? definition.first : definition.rest;
      loops[request.type()](group.totals[slot], values.data(), values.size());
    }
    if (round.arrived < group.sources) return Drop::none;

    group.round_stream.answered(header.sequence, group.window);
    operations_.reorder_[request.type()](values.data(), group.totals[slot], values.size());
    if (request.inner) restore_sum(values, sum);
    send(to, ConstBytes(request.packet));
    if (header.loopback && !duplicate) release({all, group.sources}, request, send);
    return Drop::none;
  }

  static void record(Contribution& own, const Request& request, const Peer& to, std::uint16_t sum) {
    own.sequence = request.header.sequence;
    own.made = true;
    if (!request.header.loopback) return;
    own.to = to;
    own.sum = sum;
    own.head_bytes = static_cast<std::uint8_t>(request.head_bytes());
    copy_head(own.head.data(), request.packet.data(), own.head_bytes);
  }

  /// Most heads are NSH, the SINC header and perhaps a stamp, which are copied with no call.
  static void copy_head(std::uint8_t* to, const std::uint8_t* from, std::size_t bytes) {
    constexpr std::size_t least = nsh_bytes + header_bytes;
    std::memcpy(to, from, least);
    if (bytes == least + stamp_bytes) {
      std::memcpy(to + least, from + least, stamp_bytes);
    } else if (bytes > least) {
      std::memcpy(to + least, from + least, bytes - least);
    }
  }

  /// Answers the other sources, each under its own headers. `last` holds the result.
  template <class Send>
  void release(std::span<const Contribution> all, const Request& last, Send& send) {
    const Bytes values(released_[0] + values_at, last.values().size());
    std::memcpy(values.data(), last.values().data(), values.size());
    std::uint8_t* const operands = values.data() - operands_bytes;
    std::memcpy(operands, last.values().data() - operands_bytes, operands_bytes);
    for (const Contribution& other : all) {
      if (&other == &all[last.header.source]) continue;
      std::uint8_t* const start = operands - other.head_bytes;
      copy_head(start, other.head.data(), other.head_bytes);
      put<std::uint16_t>(operands + 2, 0);  // The complement.
      if (NextProtocol{other.head[3]} != NextProtocol::operands) restore_sum(values, other.sum);
      send(other.to, ConstBytes(start, values.data() + values.size()));
    }
  }

  Operations operations_;
  std::vector<GroupState> groups_;
  Vectors released_;
};

}  // namespace innet::sinc::detail
