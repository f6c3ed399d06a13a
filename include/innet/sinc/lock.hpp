#pragma once

#include <map>
#include <random>
#include <vector>

#include <innet/sinc/client.hpp>

namespace innet::sinc {

/// A lock has one exclusive holder, or any number of shared ones.
enum class LockMode { exclusive, shared };

/// Shared and exclusive locks, numbered from 0, over all of a group's keys. Client's rules apply.
/// A lock is held until its source unlocks it, even if that process dies, or until the switch
/// restarts. Waiters retry in no order, so readers can starve a writer.
///
/// When `lock`, `try_lock`, `held` or `token` says that a lock is held, no rival gets it for the
/// group's lease, whatever restarts. That is because they rest on a request sent at most half a
/// lease ago, and a client that may have displaced a holder first waits two leases. The other half
/// is for clocks that run at unlike rates.
class NetLock {
 public:
  /// Inherits the locks that an earlier client of this source left, which `held` then lists.
  /// It waits two leases if there are any, or if no client has yet done so in this epoch.
  NetLock(Link& link, const Group& group, std::uint16_t source, const ClientOptions& options = {})
      : client_(link, group, source, options),
        words_(1 + (group.sources + 63U) / 64),
        jitter_(source + 1U) {
    if (words_.size() * 8 > detail::max_vector_bytes) {
      detail::fail(session().name(), ": locks are past the limit of ",
                   (detail::max_vector_bytes / 8 - 1) * 64, " sources");
    }
    if (words_.size() * 8 > group.bytes) {
      detail::fail(session().name(), ": locks among ", group.sources,
                   " sources need the group's bytes to be ", words_.size() * 8, " or more");
    }
    const bool new_epoch = client_.fence(0) == 0;
    inherit();
    if (new_epoch || !held_.empty()) session().pause(2 * session().lease());
    renewing([&] { return client_.fence(1); });
  }

  /// How many locks the group's keys make.
  std::uint32_t size() const {
    return session().group().keys / static_cast<std::uint32_t>(words_.size());
  }

  /// Renews the lease if that is due. If it cannot, which takes until the timeout, the locks are
  /// lost: this is then empty, and the client refuses more calls.
  const std::map<std::uint32_t, LockMode>& held() const {
    try {
      if (!held_.empty()) keep_lease();
    } catch (const Error&) {
      held_.clear();
    }
    return held_;
  }

  /// A fencing token for a lock that is held: above all that its earlier holders got, in any epoch.
  /// A resource that refuses tokens below its highest is safe from a holder that has stalled.
  std::uint64_t token(std::uint32_t lock) {
    check_held(lock);
    const std::uint64_t count = renewing([&] { return client_.fence(1); });
    keep_lease();
    return client_.dated_epoch() + count;
  }

  /// Throws Error if this source holds it already, in either mode.
  [[nodiscard]] bool try_lock(std::uint32_t lock, LockMode mode = LockMode::exclusive) {
    session().check_usable();
    if (lock >= size()) refuse(lock, detail::concat(" is past the group's ", size(), " locks"));
    if (held_.contains(lock)) refuse(lock, " is already held by this source");
    if (mode == LockMode::exclusive) {
      seen_ = renewing(
          [&] { return client_.apply(Operation::compare_swap, key(lock), own_mark(), 0); });
      if (seen_ != 0) return false;
    } else {
      seen_ = renewing([&] { return count_reader(Operation::fetch_add, lock); });
      if (writer(seen_) != 0) {
        count_reader(Operation::fetch_subtract, lock);
        return false;
      }
    }
    keep_lease();  // The answer may have been long on its way.
    held_.emplace(lock, mode);
    return true;
  }

  /// Throws a Timeout that names the holder, after which this object is still good to use.
  void lock(std::uint32_t lock, LockMode mode = LockMode::exclusive) {
    Link& link = session().link();
    const ClientOptions& options = session().options();
    const Duration deadline = link.now() + options.timeout;
    for (Duration most = options.retry / 16 + Duration(1); !try_lock(lock, mode);) {
      const Duration now = link.now();
      if (now >= deadline) {
        session().time_out(detail::concat("did not get lock ", lock),
                           writer(seen_) != 0
                               ? detail::concat("source ", writer(seen_) - 1, " has it")
                               : "it is shared");
      }
      const auto pause = std::uniform_int_distribution<Duration::rep>(0, most.count())(jitter_);
      session().pause(std::min(Duration(pause), deadline - now));
      most = std::min(2 * most, 8 * options.retry);
    }
  }

  void unlock(std::uint32_t lock) {
    check_held(lock);
    if (held_.extract(lock).mapped() == LockMode::shared) {
      count_reader(Operation::fetch_subtract, lock);
    } else {  // Readers that are about to back out may be in the count, so CAS could fail.
      client_.apply(Operation::fetch_subtract, key(lock), own_mark());
    }
  }

 private:
  /// A time on both of the link's clocks, because the steady one stops while a host is suspended.
  struct Moment {
    Duration now{};
    Duration date{};
  };

  // A lock's first key has the writer's source plus 1 in its high half, and the count of readers in
  // its low half. The keys after it have a bit for each reader, so that a dead one can be undone.
  static std::uint64_t writer(std::uint64_t first_key) { return first_key >> 32U; }
  std::uint64_t own_mark() const { return (session().source() + std::uint64_t{1}) << 32U; }
  std::size_t own_word() const { return 1U + session().source() / 64U; }
  std::uint64_t own_bit() const { return std::uint64_t{1} << session().source() % 64U; }

  const detail::Session& session() const { return client_.session_; }
  std::uint32_t key(std::uint32_t lock) const {
    return lock * static_cast<std::uint32_t>(words_.size());
  }

  [[noreturn]] void refuse(std::uint32_t lock, std::string_view why) const {
    detail::fail(session().name(), ": lock ", lock, why);
  }

  void check_held(std::uint32_t lock) const {
    session().check_usable();
    if (!held_.contains(lock)) refuse(lock, " is not held by this source");
  }

  /// Makes a request, and renews the lease from when it was sent: an answer proves that this client
  /// had not been replaced by then, nor the switch restarted.
  template <class Request>
  std::uint64_t renewing(const Request& request) const {
    const Moment asked = moment();
    const std::uint64_t answer = request();
    renewed_ = asked;
    return answer;
  }

  Moment moment() const { return {session().link().now(), session().link().date()}; }

  Duration lease_age() const {
    const Moment present = moment();
    return std::max(present.now - renewed_.now, present.date - renewed_.date);
  }

  void keep_lease() const {
    const Duration deadline = session().link().now() + session().options().timeout;
    while (lease_age() > session().lease() / 2) {
      if (session().link().now() >= deadline) {
        client_.session_.abandon();
        session().time_out("could not renew the lease",
                           "a round trip must take under half of the group's lease_ms");
      }
      renewing([&] { return client_.fence(0); });
    }
  }

  /// Changes the count and this source's bit in one request. Returns the old first key.
  std::uint64_t count_reader(Operation change, std::uint32_t lock) {
    std::fill(words_.begin(), words_.end(), 0);
    words_[0] = 1;
    words_[own_word()] = own_bit();
    client_.apply(change, key(lock), std::span(words_).first(own_word() + 1));
    return words_[0];
  }

  void inherit() {
    std::vector<std::uint64_t> keys(key(size()));
    client_.apply(Operation::read, 0, std::span(keys));
    for (std::uint32_t lock = 0; lock < size(); ++lock) {
      const std::uint64_t holder = writer(keys[key(lock)]);
      if (holder == writer(own_mark())) held_.emplace(lock, LockMode::exclusive);
      if ((keys[key(lock) + own_word()] & own_bit()) == 0) continue;
      if (holder == 0) {
        held_.emplace(lock, LockMode::shared);
      } else {  // The earlier client died while withdrawing a failed shared lock.
        count_reader(Operation::fetch_subtract, lock);
      }
    }
  }

  mutable Client client_;  ///< These three change when `held` renews the lease.
  mutable std::map<std::uint32_t, LockMode> held_;
  mutable Moment renewed_;
  std::vector<std::uint64_t> words_;
  std::uint64_t seen_ = 0;  ///< The first key, at the last attempt.
  std::minstd_rand jitter_;
};

}  // namespace innet::sinc
