#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <innet/sinc/group.hpp>
#include <innet/sinc/link.hpp>
#include <innet/sinc/profile.hpp>

namespace innet::sinc::detail {

template <Integer T>
void put_all(std::uint8_t* out, std::span<const T> values) {
  for (std::size_t i = 0; i < values.size(); ++i) put<T>(out + i * sizeof(T), values[i]);
}

template <Integer T>
void get_all(const std::uint8_t* in, std::span<T> values) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = get<T>(in + i * sizeof(T));
}

template <Integer T>
Operands operands_for(std::size_t count, std::size_t key) {
  return {type_of<T>, static_cast<std::uint16_t>(count), static_cast<std::uint32_t>(key)};
}

/// Sends one source's requests through a sliding window, until each is answered.
/// They are stamped with one epoch, so a switch that has restarted takes none of them.
class Session {
 public:
  Session(Link& link, const Group& group, std::uint16_t source, const ClientOptions& options)
      : link_(&link), group_(group), source_(source), options_(options) {
    validate(group);
    at_place(name(), [&] {
      check_range("the source", source, 0, group.sources - 1U);
      if (options.retry <= Duration() || options.timeout <= Duration()) {
        fail("retry and timeout must be positive");
      }
    });
    // So that a caller's "for ever" can be added to the time.
    constexpr Duration year = std::chrono::hours(24 * 365);
    options_.retry = std::min(options.retry, year);
    options_.timeout = std::min(options.timeout, year);
    slots_.resize(group.window);
    messages_.resize(group.window * stride());
    enter_epoch();
  }
  Session(Session&&) = default;  // A copy would repeat SeqNums.
  Session& operator=(Session&&) = default;

  Link& link() const { return *link_; }
  const Group& group() const { return group_; }
  std::uint16_t source() const { return source_; }
  const ClientOptions& options() const { return options_; }
  std::uint64_t epoch() const { return epoch_; }
  Duration lease() const { return std::chrono::milliseconds(group_.lease_ms); }
  std::string name() const { return concat("group ", group_.id, ", source ", source_); }

  [[noreturn]] void time_out(std::string_view what, std::string_view advice) const {
    const std::chrono::duration<double> seconds = options_.timeout;
    throw Timeout(concat(name(), ": ", what, " in ", seconds.count(), " s; ", advice));
  }

  void pause(Duration length) const {
    const Duration until = link_->now() + length;
    for (Duration now = link_->now(); now < until; now = link_->now()) link_->receive(until - now);
  }

  /// Refuses all later requests.
  void abandon() { unsure_ = true; }

  void check_usable() const {
    if (unsure_) fail(name(), ": an earlier request went unanswered; make a new client");
  }

  /// The SeqNum of a first claim.
  std::uint32_t opening() const {
    return options_.first_sequence.value_or(std::random_device()()) - 2U * group_.window;
  }

  /// Makes one claim, or with no owner only asks. See Stream::claim.
  JoinAnswer join(Operation which, std::uint32_t owner, std::uint32_t sequence) {
    const auto words = ask(which, sequence, std::uint64_t{owner} << 32U, 0);
    const JoinAnswer answer{get<std::uint32_t>(words.data()), get<std::uint32_t>(&words[4]),
                            get<std::uint32_t>(&words[8]), get<std::uint32_t>(&words[12])};
    if (answer.shape != (std::uint32_t{group_.window} << 16U | group_.bytes)) {
      fail(name(), ": the switch has a window of ", answer.shape >> 16U, " and ",
           answer.shape & 0xffffU, " bytes, not ", group_.window, " and ", group_.bytes);
    }
    return answer;
  }

  void start_at(std::uint32_t sequence) { next_ = sequence; }

  /// Sends `values` as the next requests, `most` in each, and replaces them with the answers.
  /// Request i has the key `key + i * key_step`. `expected` is empty, or as long as `values`.
  template <Integer T>
  void exchange(Operation operation, std::span<T> values, std::size_t most, std::size_t key,
                std::size_t key_step, std::string_view advice, std::span<const T> expected = {}) {
    const auto part = [&](auto all, std::size_t i) {
      return all.subspan(i * most, std::min(most, all.size() - i * most));
    };
    const auto write = [&](std::size_t i, std::uint8_t* out) {
      const auto own = part(values, i);
      if (!expected.empty()) put_all<T>(out, part(expected, i));
      put_all<T>(out + (expected.empty() ? 0 : own.size_bytes()), own);
      return operands_for<T>(own.size(), key + i * key_step);
    };
    const auto read = [&](std::size_t i, const std::uint8_t* in) { get_all(in, part(values, i)); };
    const std::size_t count = (values.size() + most - 1) / most;
    check_usable();
    unsure_ = true;
    if (!try_exchange(operation, next_, count, options_.timeout, write, read)) {
      time_out("no answer", advice);
    }
    unsure_ = false;
    next_ += static_cast<std::uint32_t>(count);
  }

  /// Makes `count` requests from SeqNum `first`. `write(i, values)` fills in one and returns its
  /// Operands, and `read(i, values)` gets its answer, once, in any order. False once nothing has
  /// been answered for `patience`.
  template <class Write, class Read>
  bool try_exchange(Operation operation, std::uint32_t first, std::size_t count, Duration patience,
                    const Write& write, const Read& read) {
    Duration now = link_->now();
    Duration deadline = now + patience;
    Duration due = deadline;  // No request is to be sent again before this.
    for (std::size_t done = 0, sent = 0; done < count;) {
      for (; sent < count && sent - done < group_.window; ++sent) {
        const Operands operands = write(sent, message(sent) + values_at);
        start(sent, operation, first + static_cast<std::uint32_t>(sent), operands, now);
        due = std::min(due, now + options_.retry);
      }
      const ConstBytes answer = link_->receive(std::min(due, deadline) - now);
      now = link_->now();
      if (const auto header = read_header(answer)) {
        const std::size_t i = done + (header->sequence - first - static_cast<std::uint32_t>(done));
        if (i < sent && is_answer(i, answer)) {
          slot(i).answered = true;
          read(i, &answer[values_at]);
          deadline = now + patience;
          while (done < sent && slot(done).answered) ++done;
        }
      }
      if (now >= deadline) return false;
      if (now >= due) due = send_again(done, sent, now);
    }
    return true;
  }

 private:
  static constexpr std::size_t operands_at = header_bytes + stamp_bytes;
  static constexpr std::size_t values_at = operands_at + operands_bytes;

  struct Slot {
    std::size_t size = 0;
    Duration wait{};
    Duration due{};
    bool answered = false;
  };

  std::size_t stride() const { return values_at + std::size_t{2} * group_.bytes; }
  Slot& slot(std::size_t i) { return slots_[i & (group_.window - 1U)]; }
  std::uint8_t* message(std::size_t i) { return &messages_[(i & (group_.window - 1U)) * stride()]; }

  /// A join or an EPOCH. These change nothing when repeated, and so are outside the window.
  std::array<std::uint8_t, 16> ask(Operation which, std::uint32_t sequence, std::uint64_t first,
                                   std::uint64_t second) {
    std::array<std::uint8_t, 16> answer{};
    const auto write = [&](std::size_t /*request*/, std::uint8_t* values) {
      put_all<std::uint64_t>(values, std::array{first, second});
      return operands_for<std::uint32_t>(JoinAnswer::count, ++join_key_);
    };
    const auto read = [&](std::size_t /*request*/, const std::uint8_t* values) {
      std::memcpy(answer.data(), values, answer.size());
    };
    if (!try_exchange(which, sequence, 1, options_.timeout, write, read)) {
      time_out("no answer from the switch",
               "check its address, and that it has this group, with this path and source count");
    }
    return answer;
  }

  /// Learns the group's epoch. The first client after a start of the switch gives it its date.
  void enter_epoch() {
    const Duration deadline = link_->now() + options_.timeout;
    for (std::uint64_t nonce = 0; epoch_ == 0;) {
      if (link_->now() >= deadline) time_out("found no epoch", "the switch keeps restarting");
      const auto date = static_cast<std::uint64_t>(std::max(link_->date(), Duration(1)).count());
      const auto answer = ask(Operation::epoch, 0, nonce, date);
      nonce = get<std::uint64_t>(answer.data());
      epoch_ = get<std::uint64_t>(&answer[8]);
    }
  }

  void start(std::size_t i, Operation operation, std::uint32_t sequence, Operands operands,
             Duration now) {
    const Bytes out(message(i),
                    values_at + (compares(operation) ? 2 : 1) * operands.vector_bytes());
    write_header(out, {true, group_.id, group_.sources, source_, sequence, operation, operands_at});
    put<std::uint64_t>(&out[header_bytes], epoch_);
    operands.stamped = epoch_ != 0;
    write_operands(out.subspan(operands_at), operands);
    slot(i) = {out.size(), options_.retry, now + options_.retry};
    link_->send(out);
  }

  /// An answer differs from its request only in the complement and the values.
  bool is_answer(std::size_t i, ConstBytes answer) {
    const std::uint8_t* const request = message(i);
    return !slot(i).answered && answer.size() >= slot(i).size &&
           std::memcmp(request, answer.data(), operands_at + 2) == 0 &&
           std::memcmp(request + values_at - 4, &answer[values_at - 4], 4) == 0;
  }

  /// Returns when the next is due.
  Duration send_again(std::size_t first, std::size_t last, Duration now) {
    Duration due = Duration::max();
    for (std::size_t i = first; i < last; ++i) {
      Slot& one = slot(i);
      if (one.answered) continue;
      if (one.due <= now) {
        link_->send({message(i), one.size});
        one.wait = std::min(2 * one.wait, 64 * options_.retry);
        one.due = now + one.wait;
      }
      due = std::min(due, one.due);
    }
    return due;
  }

  Link* link_;
  Group group_;
  std::uint16_t source_;
  ClientOptions options_;
  std::vector<Slot> slots_;
  std::vector<std::uint8_t> messages_;
  std::uint64_t epoch_ = 0;
  std::uint32_t next_ = 0;
  std::uint32_t join_key_ = std::random_device()();  ///< Tells a join's answer from older ones.
  bool unsure_ = false;
};

}  // namespace innet::sinc::detail
