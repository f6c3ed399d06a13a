#pragma once

#include <array>
#include <random>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/sinc/group.hpp>
#include <innet/sinc/nsh.hpp>
#include <innet/sinc/profile.hpp>

/// What the function keeps. The registers in targets/sinc/main.p4 hold the same, and
/// change with it. All of it starts as zeros, but for an epoch's nonce.
namespace innet::sinc::detail {

/// One life of a group's state, named by the date at which a client began it.
struct Epoch {
  std::uint64_t nonce = std::uint64_t{std::random_device()()} << 32U | std::random_device()() | 1U;
  std::uint64_t date = 0;  ///< 0 until it has begun.

  /// A proposal must quote the nonce, so one from before a restart cannot bring back its epoch.
  void propose(std::uint64_t quoted, std::uint64_t proposed) {
    if (date == 0 && quoted == nonce) date = proposed;
  }

  bool admits(std::uint64_t stamp) const { return date != 0 && stamp == date; }
};

/// One run of SeqNums: a source's for its updates, or a group's for its rounds.
/// A sender sends n only once all up to n - window are answered. So every request that it can be
/// waiting on is within a window of `next`, and any other is stale, even after SeqNum wraps.
struct Stream {
  std::uint32_t owner = 0;
  std::uint32_t base = 0;
  std::uint32_t next = 0;

  bool admits(std::uint32_t sequence, std::uint32_t window) const {
    return owner != 0 && sequence - next + window < 2 * window;
  }

  void answered(std::uint32_t sequence, std::uint32_t window) {
    if (sequence - next < window) next = sequence + 1;
  }

  /// A claim must name `next`, so a late copy of it does nothing. It moves the window past all
  /// that the last owner can have sent.
  void claim(std::uint32_t claimant, std::uint32_t sequence, std::uint32_t window) {
    if (claimant == 0 || (owner != 0 && sequence != next)) return;
    owner = claimant;
    base = next = sequence + 2 * window;
  }
};

/// What a request's copies, or a round's contributions, have in common.
struct Tag {
  std::uint64_t kind = 0;  ///< The operation, L, E, type and count. Never 0 for a request.
  std::uint32_t sequence = 0;
  std::uint32_t key = 0;

  bool is_for(std::uint32_t number) const { return sequence == number && kind != 0; }
  bool operator==(const Tag&) const = default;
};

struct Round {
  Tag tag;
  std::uint32_t arrived = 0;
};

/// Records that a source has contributed to a round. With L set, it keeps what its answer needs.
struct Contribution {
  std::uint32_t sequence = 0;
  bool made = false;
  std::uint8_t head_bytes = 0;
  std::uint16_t sum = 0;  ///< Of its values and complement, which the answer's must match.
  Peer to;
  std::array<std::uint8_t, nsh_bytes + max_offset> head{};  ///< All before the operands.
};

/// Vectors of one size, each at the start of a cache line.
class Vectors {
 public:
  Vectors(std::size_t count, std::size_t bytes)
      : stride_(stride(bytes)), lines_(count * stride_ / sizeof(Line)) {}

  static std::size_t stride(std::size_t bytes) {
    return innet::detail::round_up(bytes, sizeof(Line));
  }

  std::uint8_t* operator[](std::size_t i) {
    return reinterpret_cast<std::uint8_t*>(lines_.data()) + i * stride_;
  }

 private:
  struct alignas(64) Line {
    std::array<std::uint8_t, 64> bytes;
  };

  std::size_t stride_;
  std::vector<Line> lines_;
};

struct GroupState {
  explicit GroupState(const Group& group)
      : id(group.id),
        sources(group.sources),
        window(group.window),
        bytes(group.bytes),
        keys(group.keys + 1),
        streams(sources),
        requests(std::size_t{sources} * window),
        answers(requests.size(), bytes),
        rounds(std::size_t{2} * window),
        totals(rounds.size(), bytes),
        contributions(rounds.size() * sources) {}

  /// The bytes that the constructor allocates.
  static std::uint64_t size(const Group& group) {
    const std::uint64_t vector = Vectors::stride(group.bytes);
    const std::uint64_t source = sizeof(Tag) + vector + 2 * sizeof(Contribution);
    return (group.keys + 1) * sizeof(std::uint64_t) + group.sources * sizeof(Stream) +
           group.window * (group.sources * source + 2 * (sizeof(Round) + vector));
  }

  std::uint32_t id;
  std::uint32_t sources;
  std::uint32_t window;
  std::uint32_t bytes;

  Epoch epoch;
  std::vector<std::uint64_t> keys;  ///< The last is `fence_key`.
  std::vector<Stream> streams;
  std::vector<Tag> requests;  ///< By source, and then by SeqNum within the window.
  Vectors answers;            ///< The answer to each of `requests`, kept for duplicates.

  /// Rounds are kept for two windows: one source may lack a result when others are a window on.
  Stream round_stream;
  std::vector<Round> rounds;
  Vectors totals;
  std::vector<Contribution> contributions;  ///< By round, and then by source.
};

inline void check_state_size(const std::vector<Group>& groups) {
  constexpr std::uint64_t most = std::uint64_t{1} << 30U;
  std::uint64_t bytes = 0;
  for (const Group& group : groups) bytes += GroupState::size(group);
  if (bytes > most) {
    fail("the groups need ", bytes, " bytes of state, past the limit of ", most,
         "; lower sources, window or bytes");
  }
}

}  // namespace innet::sinc::detail
