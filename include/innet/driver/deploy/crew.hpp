#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <optional>

#include <innet/driver/deploy_options.hpp>
#include <innet/p4runtime/detail/endpoint.hpp>

namespace innet::detail::rollout {

/// The threads that work on a fleet.
class Crew {
 public:
  explicit Crew(const Fleet& own) : fleet(own) {
    p4runtime::validate(fleet.switches);
    if (fleet.parallel == 0 || !fleet.connect) fail("a fleet needs a connector and a thread");
  }

  /// Calls `work(0)`, `work(1)` and so on, on up to `fleet.parallel` threads. It must not throw.
  void run(std::size_t count, const std::function<void(std::size_t)>& work) const {
    std::atomic<std::size_t> next = 0;
    std::vector<std::future<void>> threads(std::min(count, fleet.parallel));
    for (auto& thread : threads) {
      thread = std::async(std::launch::async, [&] {
        for (std::size_t own = 0; (own = next++) < count;) work(own);
      });
    }
    for (auto& thread : threads) thread.get();
  }

  /// A reader that has gone away must not stop a rollout, or its rollback.
  void say(const control::Endpoint& about, std::string_view text) try {
    const std::lock_guard lock(callbacks);
    if (fleet.progress) fleet.progress(concat(p4runtime::name_of(about), ": ", text));
  } catch (const std::exception&) {
  }

  const Fleet& fleet;
  std::mutex callbacks;  ///< Is held in each call of the user's, since they may share a stream.
};

}  // namespace innet::detail::rollout
