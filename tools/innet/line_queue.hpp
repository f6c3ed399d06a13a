#pragma once

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <deque>
#include <string>

namespace innet::cli {

/// Writes lines to a descriptor only as fast as it takes them. A reader that stalls or goes away
/// costs lines, which are counted, and never holds the caller up.
class LineQueue {
 public:
  explicit LineQueue(int descriptor) : descriptor_(descriptor) {}

  /// Calls `make` for a line, unless there is no room for one.
  template <class Make>
  void push(const Make& make) {
    constexpr std::size_t most_bytes = std::size_t{16} << 20U;
    if (bytes_ >= most_bytes) return void(++lost_);
    bytes_ += lines_.emplace_back((is_within_line_ && lines_.empty() ? "\n" : "") + make()).size();
  }

  /// For `poll`.
  pollfd wait() const { return {lines_.empty() ? -1 : descriptor_, POLLOUT, 0}; }

  /// Writes until the reader has taken nothing for `patience` milliseconds.
  void write_some(int patience = 0) {
    for (pollfd ready = wait(); ready.fd >= 0 && poll(&ready, 1, patience) > 0; ready = wait()) {
      // A pipe that is ready takes this much at once, and keeps it apart from other writers'.
      std::string& line = lines_.front();
      const auto size =
          write(descriptor_, line.data(), std::min<std::size_t>(line.size(), PIPE_BUF));
      if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
      if (size < 0) return give_up();
      bytes_ -= static_cast<std::size_t>(size);
      is_within_line_ = !line.erase(0, static_cast<std::size_t>(size)).empty();
      if (!is_within_line_) lines_.pop_front();
    }
  }

  /// Those that were lost, and with `waiting` those that are not written yet.
  std::uint64_t lost(bool waiting = false) const { return lost_ + (waiting ? lines_.size() : 0); }

 private:
  /// A disk may have room again later. `push` then ends any line that was begun.
  void give_up() {
    lost_ += lines_.size();
    lines_.clear();
    bytes_ = 0;
  }

  int descriptor_;
  std::deque<std::string> lines_;
  std::size_t bytes_ = 0;
  std::uint64_t lost_ = 0;
  bool is_within_line_ = false;
};

}  // namespace innet::cli
