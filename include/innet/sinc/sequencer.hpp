#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <innet/sinc/client.hpp>

namespace innet::sinc {

/// Rising numbers, which the switch gives out once each among a group's sources. They have no gaps
/// but at a restart of the switch, or where a call threw. Client's rules apply.
///
/// A number is the epoch, a date in nanoseconds, plus a counter that starts at 0. A number is held
/// back until, read as a date, it is a lease in the past. So the next epoch is above them all, even
/// by a clock that is a lease behind.
class NetSequencer {
 public:
  /// Waits until the epoch is one lease old.
  NetSequencer(Link& link, const Group& group, std::uint16_t source,
               const ClientOptions& options = {})
      : client_(link, group, source, options),
        first_(client_.dated_epoch()),
        date_at_zero_(link.date() - link.now()) {
    wait_for(0);
  }

  /// The first number of each counter in this epoch.
  std::uint64_t epoch() const { return first_; }

  /// Takes `count` consecutive numbers from the counter at `key`, and returns the first.
  std::uint64_t next(std::uint32_t key = 0, std::uint64_t count = 1) {
    if (count > static_cast<std::uint64_t>(session().options().timeout.count())) {
      detail::fail(session().name(), ": ", count, " numbers would take longer than the timeout, ",
                   "at one a nanosecond");
    }
    const std::uint64_t counter = client_.apply(Operation::fetch_add, key, count);
    wait_for(std::max(counter, counter + count));
    return first_ + counter;
  }

  /// Takes each number by its own request, a window of them at a time, and sorts them.
  /// If it throws, `numbers` is unchanged.
  void fill(std::span<std::uint64_t> numbers, std::uint32_t key = 0) {
    client_.check(Operation::fetch_add, key, 1);
    std::vector<std::uint64_t> counters(numbers.size(), 1);
    client_.session_.exchange<std::uint64_t>(Operation::fetch_add, counters, 1, key, 0,
                                             Client::advice);
    std::sort(counters.begin(), counters.end());
    if (!counters.empty()) wait_for(std::max(counters.back(), counters.back() + 1));
    for (std::size_t i = 0; i < counters.size(); ++i) numbers[i] = first_ + counters[i];
  }

 private:
  const detail::Session& session() const { return client_.session_; }

  /// Waits until the numbers for counters below `end` are a lease in the past.
  void wait_for(std::uint64_t end) const {
    constexpr std::uint64_t most = std::uint64_t{1} << 61U;  // So that no sum here overflows.
    const Duration date(static_cast<Duration::rep>(first_ + std::min(end, most)));
    const Duration ahead = date - (date_at_zero_ + session().link().now());
    if (ahead > session().lease() + session().options().timeout) {
      detail::fail(session().name(), ": the numbers are ",
                   std::chrono::duration<double>(ahead).count(), " s ahead of this host's clock; ",
                   "the hosts' clocks must agree, and only sequencers may change a counter");
    }
    if (ahead + session().lease() > Duration()) session().pause(ahead + session().lease());
  }

  Client client_;
  std::uint64_t first_;
  Duration date_at_zero_;  ///< The date when the link's `now` was 0.
};

}  // namespace innet::sinc
