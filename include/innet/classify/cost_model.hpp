#pragma once

#include <algorithm>
#include <cmath>

#include <innet/core/error.hpp>

/// The paper's equations 1 to 3, with each O(x) read as x and logarithms to base 2. Times are in
/// steps, and are the worst case. See docs/reference/classifier.md.
namespace innet::abv {

/// A GPU. The cores, threads and latency given here are the paper's, for a GT 730.
struct Device {
  double cores = 384;           ///< P
  double threads_per_core = 8;  ///< τ
  double latency = 100;         ///< L: the steps that a read of global memory takes.
  double word_bits = 32;        ///< W
  double chunk_bits = 32;       ///< C: what one read of global memory brings.
};

/// A batch to classify, and the shape of the classifier.
struct Workload {
  double rules;             ///< N
  double packets;           ///< a
  double aggregation = 10;  ///< A
  double levels = 1;        ///< k, of aggregates.
};

/// What the model predicts.
struct Cost {
  double sequential;  ///< T1, by equation 1.
  double parallel;    ///< TP, by equation 2.
  double reads;       ///< M, for one packet, by equation 3.
  double speedup;     ///< T1 / TP.
};

/// Evaluates the three equations. Throws Error if a parameter is below 1.
inline Cost cost(const Workload& work, const Device& device = {}) {
  for (const double value :
       {work.rules, work.packets, work.aggregation, work.levels, device.cores,
        device.threads_per_core, device.latency, device.word_bits, device.chunk_bits}) {
    if (!(value >= 1)) detail::fail("the cost model takes no parameter below 1");
  }
  const double trie = std::log2(work.rules);
  const auto per_packet = [&](double bits_at_once) {
    const double aggregate = work.rules / std::pow(work.aggregation, work.levels);
    return 2 * (trie + std::ceil(aggregate / bits_at_once) + work.rules);
  };
  const double sequential = work.packets * per_packet(device.word_bits);
  const double reads = per_packet(device.chunk_bits);
  const double rounds = std::ceil(work.packets / (device.threads_per_core * device.cores));
  const double parallel =
      std::max({sequential / device.cores, 2 * trie + work.rules / work.aggregation,
                rounds * reads * device.latency});
  return {sequential, parallel, reads, sequential / parallel};
}

}  // namespace innet::abv
