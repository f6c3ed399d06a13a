#pragma once

#include <cmath>
#include <cstddef>
#include <string>

#include <innet/schema/state_options.hpp>

namespace innet {

/// The state that a generated program keeps. Bits of 0 mean that it has no such table.
struct StateSize {
  StateOptions options{};
  unsigned flow_bits = 0;  ///< For each slot, with its tag and its time.
  unsigned host_bits = 0;

  std::size_t bytes() const {
    return (options.flow_slots * flow_bits + options.host_slots * host_bits + 7) / 8;
  }

  /// How many flows can be live at once, if 99 in 100 new ones are to find a slot.
  std::size_t flows_that_fit() const { return flow_bits > 0 ? fitting(options.flow_slots) : 0; }
  std::size_t hosts_that_fit() const { return host_bits > 0 ? fitting(options.host_slots) : 0; }

 private:
  std::size_t fitting(std::size_t slots) const {
    const auto ways = static_cast<double>(options.ways);
    // Erlang's loss formula, for the mean number of live flows that fall to one bucket.
    const auto share_without_slot = [&](double mean) {
      double share = 1;
      for (std::size_t way = 1; way <= options.ways; ++way)
        share = mean * share / (static_cast<double>(way) + mean * share);
      return share;
    };
    double mean = 0;
    for (int bit = 1; bit > -24; --bit) {
      if (share_without_slot(mean + std::ldexp(1, bit)) <= 0.01) mean += std::ldexp(1, bit);
    }
    return static_cast<std::size_t>(std::ceil(mean * static_cast<double>(slots) / ways));
  }
};

/// One line, as `innet compile` prints it.
inline std::string describe(const StateSize& size) {
  std::string text;
  const auto add = [&](unsigned bits, std::size_t slots, std::size_t fitting, const char* kind) {
    if (bits == 0) return;
    detail::append(text, bits, " bits for each of ", slots, " ", kind, " slots, in which ", fitting,
                   " ", kind, "s fit; ");
  };
  add(size.flow_bits, size.options.flow_slots, size.flows_that_fit(), "flow");
  add(size.host_bits, size.options.host_slots, size.hosts_that_fit(), "host");
  return detail::concat(text, (size.bytes() + 1'023) / 1'024, " KiB in all");
}

}  // namespace innet
