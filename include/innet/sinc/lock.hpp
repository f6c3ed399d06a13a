#pragma once

#include <map>
#include <random>
#include <vector>

#include <innet/sinc/client.hpp>

namespace innet::sinc {

/// A lock has one exclusive holder, or any number of shared ones.
enum class LockMode { exclusive, shared };

/// Shared and exclusive locks, numbered from 0, over all of a group's keys. Client's rules apply.
/// A lock has no lease. It is held until its source unlocks it, even if that process dies.
/// Waiters retry in no order, so readers can starve a writer.
class NetLock {
 public:
  /// Inherits the locks that an earlier client of this source left, which `held` then lists.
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
    inherit();
  }

  /// How many locks the group's keys make.
  std::uint32_t size() const {
    return session().group().keys / static_cast<std::uint32_t>(words_.size());
  }

  const std::map<std::uint32_t, LockMode>& held() const { return held_; }

  /// Throws Error if this source holds it already, in either mode.
  [[nodiscard]] bool try_lock(std::uint32_t lock, LockMode mode = LockMode::exclusive) {
    if (lock >= size()) refuse(lock, detail::concat(" is past the group's ", size(), " locks"));
    if (held_.contains(lock)) refuse(lock, " is already held by this source");
    if (mode == LockMode::exclusive) {
      seen_ = client_.apply(Operation::compare_swap, key(lock), own_mark(), 0);
      if (seen_ != 0) return false;
    } else {
      seen_ = count_reader(Operation::fetch_add, lock);
      if (writer(seen_) != 0) {
        count_reader(Operation::fetch_subtract, lock);
        return false;
      }
    }
    held_.emplace(lock, mode);
    return true;
  }

  /// Throws a Timeout that names the holder, after which this object is still good to use.
  void lock(std::uint32_t lock, LockMode mode = LockMode::exclusive) {
    Link& link = session().link();
    const ClientOptions& options = session().options();
    const Duration deadline = link.now() + options.timeout;
    for (Duration most = options.retry / 16 + Duration(1); !try_lock(lock, mode);) {
      Duration now = link.now();
      if (now >= deadline) {
        session().time_out(detail::concat("did not get lock ", lock),
                           writer(seen_) != 0
                               ? detail::concat("source ", writer(seen_) - 1, " has it")
                               : "it is shared");
      }
      const auto pause = std::uniform_int_distribution<Duration::rep>(0, most.count())(jitter_);
      const Duration until = std::min(now + Duration(pause), deadline);
      for (; now < until; now = link.now()) link.receive(until - now);
      most = std::min(2 * most, 8 * options.retry);
    }
  }

  void unlock(std::uint32_t lock) {
    const auto own = held_.extract(lock);
    if (!own) refuse(lock, " is not held by this source");
    if (own.mapped() == LockMode::shared) {
      count_reader(Operation::fetch_subtract, lock);
    } else {  // Readers that are about to back out may be in the count, so CAS could fail.
      client_.apply(Operation::fetch_subtract, key(lock), own_mark());
    }
  }

 private:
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
      } else {  // It died while backing out.
        count_reader(Operation::fetch_subtract, lock);
      }
    }
  }

  Client client_;
  std::vector<std::uint64_t> words_;
  std::map<std::uint32_t, LockMode> held_;
  std::uint64_t seen_ = 0;  ///< The first key, at the last attempt.
  std::minstd_rand jitter_;
};

}  // namespace innet::sinc
