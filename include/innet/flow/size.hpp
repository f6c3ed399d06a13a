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

  /// How many flows can come within the idle time, if 99 in 100 of them are to find a slot.
  std::size_t flows_that_fit() const { return flow_bits > 0 ? fitting(options.flow_slots) : 0; }
  std::size_t hosts_that_fit() const { return host_bits > 0 ? fitting(options.host_slots) : 0; }

 private:
  std::size_t fitting(std::size_t slots) const {
    const auto ways = static_cast<double>(options.ways);
    // The flows of a bucket have a Poisson distribution, and those past its ways find no slot.
    const auto share_without_slot = [&](double mean) {
      double empty_ways = 0;
      double chance = std::exp(-mean);
      for (std::size_t flows = 0; flows < options.ways; ++flows) {
        empty_ways += (ways - static_cast<double>(flows)) * chance;
        chance *= mean / static_cast<double>(flows + 1);
      }
      return 1 - (ways - empty_ways) / mean;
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
