#pragma once

#include <stdio_ext.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <exception>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/core/limits.hpp>
#include <innet/net/detail/cursor.hpp>

namespace innet::detail {

enum class CaptureFormat { none, pcap, pcapng };

/// How much of a file tells its format.
inline constexpr std::size_t capture_magic_size = 12;

inline CaptureFormat capture_format(std::string_view start) {
  const auto has = [&](std::size_t offset, std::string_view magic) {
    if (start.size() < offset + magic.size()) return false;
    const auto found = start.substr(offset, magic.size());
    return found == magic || std::equal(found.begin(), found.end(), magic.rbegin());
  };
  // Microseconds, nanoseconds, and the longer records of some Linux tools.
  if (has(0, "\xA1\xB2\xC3\xD4") || has(0, "\xA1\xB2\x3C\x4D") || has(0, "\xA1\xB2\xCD\x34")) {
    return CaptureFormat::pcap;
  }
  // Text could begin with the first four bytes.
  if (has(0, "\n\r\r\n") && has(8, "\x1A\x2B\x3C\x4D")) return CaptureFormat::pcapng;
  return CaptureFormat::none;
}

/// Passes a stream on to libpcap, which reads only a FILE.
///
/// libpcap refuses a pcapng file whose interfaces differ in link type or snap length, and does not
/// say which interface a packet came from. So it is shown every interface as Ethernet with no snap
/// length, and the truth is noted here for each packet. Only the start of a block is looked at:
/// checking the file is left to libpcap.
class CaptureSource {
 public:
  /// What libpcap cannot tell of a pcapng packet.
  struct Origin {
    int link_type = 0;
    std::optional<std::uint32_t> wire_length{};
  };

  explicit CaptureSource(std::streambuf& in) : in_(in) {
    hold(capture_magic_size);
    if (held_.empty()) fail("the file is empty");
    if (held_.starts_with("\x1F\x8B")) fail("the file is compressed; pipe it through gzip -dc");
    format_ = capture_format(held_);
    if (format_ == CaptureFormat::none) fail("this is not a pcap or pcapng capture");
    if (format_ == CaptureFormat::pcapng) {
      look_at_block();
      return;
    }
    // libpcap would silently cut packets down to an understated snap length.
    if (hold(20)) set_word(16, 0);
    block_ = endless;
  }
  CaptureSource(const CaptureSource&) = delete;
  CaptureSource& operator=(const CaptureSource&) = delete;

  bool is_pcapng() const { return format_ == CaptureFormat::pcapng; }

  /// The caller closes the file, before the source is destroyed.
  std::FILE* open() {
    cookie_io_functions_t functions{};
    functions.read = [](void* source, char* out, std::size_t size) -> ssize_t {
      try {
        return static_cast<ssize_t>(static_cast<CaptureSource*>(source)->read(out, size));
      } catch (...) {  // It must not pass through C.
        static_cast<CaptureSource*>(source)->failure_ = std::current_exception();
        errno = EIO;
        return -1;
      }
    };
    std::FILE* const file = fopencookie(this, "r", functions);
    if (file == nullptr) throw std::bad_alloc();
    __fsetlocking(file, FSETLOCKING_BYCALLER);  // libpcap reads twice for each packet.
    return file;
  }

  /// Throws what made a read fail, of which libpcap knows only that it did.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  /// Call it once for each packet that libpcap gives from a pcapng file.
  Origin next_origin() {
    if (origins_.empty()) fail("its kind of pcapng block is not supported");
    const Origin origin = origins_.front();
    origins_.pop_front();
    return origin;
  }

 private:
  enum Block : std::uint32_t {
    interface_description = 1,
    obsolete_packet = 2,
    simple_packet = 3,
    enhanced_packet = 6,
    section_header = 0x0a0d'0d0a,
  };

  struct Interface {
    int link_type = 0;
    std::uint32_t snap_length = 0;
  };

  static constexpr std::size_t endless = SIZE_MAX / 2;
  static constexpr std::size_t longest_head = 16;

  /// Gives only the bytes before `block_`. It waits for the stream, or fails, only once libpcap has
  /// used all that came before.
  std::size_t read(char* out, std::size_t size) {
    if (passed_ == std::min(block_, held_.size())) {
      held_.erase(0, passed_);
      block_ -= std::exchange(passed_, 0);
      if (block_ > 0) {
        const auto fetched = fetch(out, std::min(size, block_));
        block_ -= fetched;
        return fetched;
      }
      do {
        look_at_block();
      } while (block_ + longest_head <= held_.size() && number(0, 4) != interface_description);
    }
    const auto copied = held_.copy(out, std::min(size, block_ - passed_), passed_);
    passed_ += copied;
    return copied;
  }

  /// Moves `block_` on to the next. A damaged one goes through as it is, for libpcap to refuse.
  void look_at_block() {
    const auto type = hold(12) ? std::optional(number(0, 4)) : std::nullopt;
    if (type == section_header) {
      big_endian_ = held_[block_ + 8] == '\x1A';
      interfaces_.clear();
    }
    const std::size_t head_size = type == interface_description ? longest_head : 12;
    if (!type || number(4, 4) < head_size || !hold(head_size)) {
      block_ = endless;
      return;
    }

    if (type == interface_description) {
      limits::interfaces.check(interfaces_.size() + 1);
      interfaces_.push_back({static_cast<int>(number(8, 2)), number(12, 4)});
      set_word(8, big_endian_ ? 1U << 16U : 1U);
      set_word(12, 0);
    } else if (type == enhanced_packet || type == obsolete_packet) {
      const auto id = number(8, type == enhanced_packet ? 4 : 2);
      if (id < interfaces_.size()) origins_.push_back({interfaces_[id].link_type});
    } else if (type == simple_packet && !interfaces_.empty()) {
      // It has only a wire length, from which libpcap would work out the captured one.
      const auto [link_type, snap_length] = interfaces_.front();
      origins_.push_back({link_type, number(8, 4)});
      if (snap_length != 0) set_word(8, std::min(number(8, 4), snap_length));
    }
    block_ += number(4, 4);
  }

  std::size_t fetch(char* out, std::size_t size) {
    return static_cast<std::size_t>(in_.sgetn(out, static_cast<std::streamsize>(size)));
  }

  /// False if the stream ends before `size` bytes of the block are held.
  bool hold(std::size_t size) { return block_ + size <= held_.size() || hold_more(block_ + size); }

  /// It also takes some of what the stream has ready.
  [[gnu::noinline]] bool hold_more(std::size_t least) {
    const auto held = held_.size();
    const auto ready = std::clamp<std::streamsize>(in_.in_avail(), 0, 16'384);
    held_.resize(std::max(least, held + static_cast<std::size_t>(ready)));
    held_.resize(held + fetch(held_.data() + held, held_.size() - held));
    return held_.size() >= least;
  }

  /// `offset` is within the block.
  [[gnu::always_inline]] std::uint32_t number(std::size_t offset, std::size_t size) const {
    const Octets bytes(reinterpret_cast<const std::uint8_t*>(&held_[block_ + offset]), size);
    return big_endian_ ? number_at(bytes, 0, size) : little_endian_at(bytes, 0, size);
  }

  void set_word(std::size_t offset, std::uint32_t value) {
    for (std::size_t i = 0; i < 4; ++i, value >>= 8U) {
      held_[block_ + offset + (big_endian_ ? 3 - i : i)] = static_cast<char>(value & 0xffU);
    }
  }

  std::streambuf& in_;
  CaptureFormat format_ = CaptureFormat::none;
  bool big_endian_ = false;
  std::string held_;        ///< Taken from the stream.
  std::size_t passed_ = 0;  ///< How much of that libpcap has.
  /// From the start of `held_` to the first block not looked at. A pcap file is one endless block.
  std::size_t block_ = 0;
  std::vector<Interface> interfaces_;
  std::deque<Origin> origins_;
  std::exception_ptr failure_;
};

}  // namespace innet::detail
