#include <atomic>
#include <thread>
#include <vector>

#include <innet/core/jobs.hpp>

#include "support/catch.hpp"

namespace {

struct Stopped {};

[[noreturn]] void poll_for_ever() {
  for (;; std::this_thread::yield()) innet::Watch::poll();
}

}  // namespace

TEST_CASE("a Watch is checked while it lives, and hides the one before") {
  int outer = 0;
  int inner = 0;
  {
    const innet::Watch first([&] { ++outer; }, {});
    {
      const innet::Watch second([&] { ++inner; }, {});
      innet::Watch::poll();
    }
    innet::Watch::poll();
    innet::Watch::poll();
  }
  innet::Watch::poll();
  REQUIRE(inner == 1);
  REQUIRE(outer == 2);
}

TEST_CASE("threads take each job once") {
  std::vector<int> runs(1'000);
  innet::detail::JobQueue(runs.size(), [&](std::size_t job, bool) { ++runs[job]; }).run(4);
  REQUIRE(runs == std::vector<int>(1'000, 1));
}

TEST_CASE("of threads that fail, the first job's error wins, and later jobs are abandoned") {
  std::atomic<bool> later_failed = false;
  const auto work = [&](std::size_t job, bool is_caller) {
    if (job == 1) {
      later_failed = true;
      innet::detail::fail("second");
    }
    while (!later_failed) std::this_thread::yield();
    if (job == 0) innet::detail::fail("first");
    if (!is_caller) poll_for_ever();
  };
  REQUIRE_THROWS_WITH(innet::detail::JobQueue(100, work).run(4), "first");
}

TEST_CASE("a Watch stops every thread, whether the caller works or waits") {
  const bool caller_works = GENERATE(true, false);
  std::atomic<bool> other_works = false;
  const auto work = [&](std::size_t, bool is_caller) {
    if (!is_caller) other_works = true;
    while (!other_works) std::this_thread::yield();
    if (!is_caller || caller_works) poll_for_ever();
  };
  const innet::Watch watch([] { throw Stopped(); });
  REQUIRE_THROWS_AS(innet::detail::JobQueue(3, work).run(3), Stopped);
}
