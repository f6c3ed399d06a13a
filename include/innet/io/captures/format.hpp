#pragma once

#include <algorithm>
#include <string_view>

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

}  // namespace innet::detail
