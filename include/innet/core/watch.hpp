#pragma once

#include <chrono>
#include <functional>
#include <utility>

namespace innet {

/// Lets a caller stop long work, such as mapping, verifying, training or reading a large file.
///
/// While a Watch lives, innet's calls on its thread run `check` now and then. To stop the call,
/// `check` throws an exception that is not an innet::Error. That passes through unchanged, and no
/// output is written. A later Watch hides an earlier one until it ends.
class Watch {
 public:
  using Clock = std::chrono::steady_clock;

  /// `check` runs at most once in each `interval`.
  explicit Watch(std::function<void()> check,
                 Clock::duration interval = std::chrono::milliseconds(50))
      : check_(std::move(check)), interval_(interval), hidden_(std::exchange(current(), this)) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { current() = hidden_; }

  /// Runs the check of this thread's Watch, if there is one and it is due. Long loops call it
  /// between steps of a microsecond or more, since it reads the clock.
  static void poll() {
    if (Watch* const watch = current()) watch->check_if_due();
  }

 private:
  static Watch*& current() {
    thread_local Watch* watch = nullptr;
    return watch;
  }

  [[gnu::noinline]] void check_if_due() {
    const auto now = Clock::now();
    if (due_ == Clock::time_point()) due_ = now + interval_;
    if (now < due_) return;
    check_();
    due_ = Clock::now() + interval_;
  }

  std::function<void()> check_;
  Clock::duration interval_;
  Clock::time_point due_;  ///< The first poll sets it, so that short work never reads the clock.
  Watch* hidden_;
};

}  // namespace innet
