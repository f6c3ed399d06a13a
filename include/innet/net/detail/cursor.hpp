#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace innet::detail {

using Octets = std::span<const std::uint8_t>;

/// The big-endian number in up to four bytes at `offset`, or 0 if `bytes` ends too soon.
constexpr std::uint32_t number_at(Octets bytes, std::size_t offset, std::size_t size) {
  if (bytes.size() < offset + size) return 0;
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < size; ++i) number = number << 8U | bytes[offset + i];
  return number;
}

/// The same for a little-endian number.
constexpr std::uint32_t little_endian_at(Octets bytes, std::size_t offset, std::size_t size) {
  std::uint32_t number = 0;
  if (bytes.size() < offset + size) return 0;
  for (std::size_t i = size; i > 0; --i) number = number << 8U | bytes[offset + i - 1];
  return number;
}

/// Walks through a packet, of which only the start may have been captured.
class PacketCursor {
 public:
  PacketCursor(Octets captured, std::size_t wire_length)
      : rest_(captured), on_wire_(std::max(wire_length, captured.size())) {}

  /// The next `size` bytes. If there are fewer it gives none, now and from then on.
  Octets peek(std::size_t size) {
    if (size <= rest_.size()) return rest_.first(size);
    if (size <= on_wire_) cut_short_ = true;
    end_after(0);
    return {};
  }

  Octets take(std::size_t size) {
    const auto taken = peek(size);
    rest_ = rest_.subspan(taken.size());
    on_wire_ -= taken.size();
    return taken;
  }

  /// Leaves out the padding or trailer that follows the next `size` bytes.
  void end_after(std::size_t size) { set_on_wire(std::min(size, on_wire_)); }

  /// For where a header knows the length better than the capture's record does.
  void set_on_wire(std::size_t size) {
    rest_ = rest_.first(std::min(size, rest_.size()));
    on_wire_ = size;
  }

  /// The captured bytes that are left.
  Octets rest() const { return rest_; }

  /// The bytes that are left, captured or not.
  std::size_t on_wire() const { return on_wire_; }

  /// True if something that was asked for was on the wire, but is not all in the capture.
  bool cut_short() const { return cut_short_; }

 private:
  Octets rest_;
  std::size_t on_wire_;
  bool cut_short_ = false;
};

}  // namespace innet::detail
