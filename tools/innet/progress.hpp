#pragma once

#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string>

#include <innet/core/text.hpp>

namespace innet::cli {

/// A line on standard error, if that is a terminal and the work takes long. It is erased at the
/// end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (width_ > 0) std::cerr << '\r' << std::string(width_, ' ') << '\r';
  }

  /// A later text must be no shorter.
  template <class... Parts>
  void show(const Parts&... parts) {
    if (!terminal_ || Clock::now() < due_) return;
    due_ = Clock::now() + interval;
    const auto text = detail::concat("innet: ", parts...);
    width_ = text.size();
    std::cerr << '\r' << text;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{250};

  bool terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point due_ = Clock::now() + interval;
  std::size_t width_ = 0;
};

}  // namespace innet::cli
