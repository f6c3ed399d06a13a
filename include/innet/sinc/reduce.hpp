#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include <innet/sinc/detail/digits.hpp>
#include <innet/sinc/detail/session.hpp>

namespace innet::sinc {

/// All-reduce among a group's sources, which make the same calls in the same order.
/// After a Timeout the values are unchanged, and every source needs a new NetReduce.
/// It is for one thread. The link must outlive it, and serve no other client meanwhile.
class NetReduce {
 public:
  /// Waits for all the sources. The switch then takes nothing from any earlier run of the group.
  NetReduce(Link& link, const Group& group, std::uint16_t source, const ClientOptions& options = {})
      : session_(link, group, source, options) {
    session_.start_at(meet());
  }

  /// Replaces each value with its reduction over the sources.
  template <Integer T>
  void all_reduce(std::span<T> values, Operation operation = Operation::sum) {
    if (operation < Operation::max ||
        (operation > Operation::bitwise_xor && operation < Operation::first_custom)) {
      detail::fail(session_.name(), ": operation ", static_cast<unsigned>(operation),
                   " is no reduction");
    }
    std::vector<T> results(values.begin(), values.end());
    reduce(results, operation, values.size());
    std::copy(results.begin(), results.end(), values.begin());
  }

  /// Replaces each float or double with its exact sum, rounded once to the nearest, and so the
  /// same to the bit at every source. NaNs, infinities and zeros add as in IEEE 754.
  template <class Float>
  requires std::same_as<Float, float> || std::same_as<Float, double>
  void all_reduce(std::span<Float> values) {
    using Digits = detail::Digits<Float>;
    const Digits digits(session_.group().sources);
    const std::size_t key = ~values.size();  // Unlike an integer call of the same size.
    std::vector<typename Digits::Mask> masks(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) masks[i] = digits.mask_of(values[i]);
    reduce(masks, Operation::bitwise_or, key);

    std::size_t count = 0;
    for (const auto mask : masks) count += Digits::count(mask);
    std::vector<typename Digits::Digit> sums(count);
    for (std::size_t i = 0, at = 0; i < values.size(); at += Digits::count(masks[i++])) {
      digits.write(values[i], masks[i], sums.data() + at);
    }
    reduce(sums, Operation::sum, key);
    for (std::size_t i = 0, at = 0; i < values.size(); at += Digits::count(masks[i++])) {
      values[i] = digits.read(masks[i], sums.data() + at);
    }
  }

 private:
  static constexpr std::string_view advice =
      "a source has stopped, restarted or made another call, or the switch has restarted";

  /// `key` comes from the call's whole size, so that the switch refuses sources whose sizes differ.
  template <Integer T>
  void reduce(std::vector<T>& values, Operation operation, std::size_t key) {
    session_.exchange<T>(operation, values, session_.group().bytes / sizeof(T), key, 0, advice);
  }

  /// Agrees on a first SeqNum with the other sources, by two empty rounds.
  /// A source that finds that rounds have ended without it starts the run anew, and those that are
  /// waiting here follow. A dead process can have left its mark in the first round of a run that
  /// looks new, but not in the second, which therefore ends only among the living.
  std::uint32_t meet() {
    constexpr Operation join = Operation::join_rounds;
    const Duration deadline = session_.link().now() + session_.options().timeout;
    auto run = session_.join(join, 1, session_.opening());
    std::optional<std::uint32_t> base;
    while (session_.link().now() < deadline) {
      // Rounds ended, by the switch's count: an answer may come after `empty_round` has given up.
      std::uint32_t passed = run.next - run.base;
      if (run.owner == 0 || passed > (run.base == base ? 2U : 0U)) {
        run = session_.join(join, 1, run.owner == 0 ? session_.opening() : run.next);
        continue;
      }
      base = run.base;
      while (passed < 2 && empty_round(run.base + passed)) ++passed;
      if (passed == 2) return run.base + passed;
      run = session_.join(join, 0, 0);
    }
    session_.time_out("the other sources did not all join", "start one NetReduce for each");
  }

  bool empty_round(std::uint32_t sequence) {
    const ClientOptions& options = session_.options();
    return session_.try_exchange(
        Operation::sum, sequence, 1, std::min(32 * options.retry, options.timeout),
        [](std::size_t /*request*/, std::uint8_t* out) {
          detail::put<std::uint32_t>(out, 0);
          return detail::operands_for<std::uint32_t>(1, 0);
        },
        [](std::size_t /*request*/, const std::uint8_t* /*values*/) {});
  }

  detail::Session session_;
};

}  // namespace innet::sinc
