#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <mutex>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/core/watch.hpp>

namespace innet::detail {

/// Numbered jobs, which threads take in order.
class JobQueue {
 public:
  /// The flag is true on the thread that called `run`.
  using Work = std::function<void(std::size_t job, bool is_caller)>;

  JobQueue(std::size_t jobs, Work work) : end_(jobs), work_(std::move(work)) {}

  /// If jobs throw, it throws what the first of them did, as one thread would have. The caller's
  /// Watch stops the other threads too.
  void run(std::size_t threads) && {
    std::vector<std::future<void>> others;
    while (others.size() + 1 < std::min(threads, end_.load()))
      others.push_back(std::async(std::launch::async, [this] { help(); }));
    std::size_t job = 0;
    take_jobs(job, true);
    try {
      for (const auto& other : others) {
        while (other.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready)
          Watch::poll();
      }
    } catch (...) {
      end_ = 0;
      throw;
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Abandoned {};

  void help() {
    std::size_t job = 0;
    const Watch watch([&] {
      if (job >= end_) throw Abandoned();
    });
    take_jobs(job, false);
  }

  void take_jobs(std::size_t& job, bool is_caller) {
    try {
      for (job = next_++; job < end_; job = next_++) {
        if (job > 0) Watch::poll();
        work_(job, is_caller);
      }
    } catch (const Error&) {
      fail_at(job);
    } catch (const Abandoned&) {
      if (is_caller) fail_at(0);  // This queue is itself within a job of another.
    } catch (...) {
      fail_at(0);  // Such as a Watch's, which is not about one job.
    }
  }

  /// Keeps the current exception, and abandons the jobs from `job` on.
  void fail_at(std::size_t job) {
    const std::lock_guard lock(mutex_);
    if (job > end_) return;
    end_ = job;
    failure_ = std::current_exception();
  }

  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> end_;
  Work work_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace innet::detail
