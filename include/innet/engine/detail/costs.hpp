#pragma once

#include <innet/engine/detail/plan.hpp>
#include <innet/pipeline/analysis/layers.hpp>

/// Rough costs of a row, in cycles, by which a plan takes banks or a walk. No answer depends on
/// them.
namespace innet::detail::engine {

inline double cost_of(const Walk& walk) {
  return 2.5 * walk.steps + 3 * static_cast<double>(walk.trees.size());
}

/// For one row by itself. The steps of a lone tree then wait for each other.
inline double cost_alone(const Walk& walk) {
  return walk.trees.size() == 1 ? 7 * walk.steps : 1.5 * cost_of(walk) + 40;
}

/// Before they are built, which takes far longer than building a walk. Each feature that is tested
/// must be looked up, and however features merge, each entry has a bit in some vectors.
inline double least_cost_of_banks(const Layers& layers) {
  double features = 0;
  for (const auto& tables : layers.feature_tables) features += tables.empty() ? 0 : 1;
  double chunks = 0;
  for (const Table* table : layers.code_tables)
    chunks += static_cast<double>(table->entries.size()) / (8 * chunk_bytes);
  return features + (layers.code_tables.size() == 1 ? 0 : features / 2 * chunks);
}

inline double cost_of_banks(const Plan& plan) {
  std::size_t cost = plan.looks_up_label ? 0 : 12;  // For the sums' columns, and the decision.
  for (const Ranker& ranker : plan.rankers) cost += 2 * ranker.levels.size();
  for (const Bank& bank : plan.banks) {
    for (const Lookup& lookup : bank.lookups) cost += lookup.terms.size() + 1;
    // The vectors of many banks are seldom in a near cache.
    const auto each_chunk = plan.banks.size() > 4 ? 2U : 1U;
    cost += bank.vectors.size() * (2 + each_chunk * bank.bytes / chunk_bytes);
    for (const Scan& scan : bank.scans)
      cost += plan.looks_up_label ? 0 : scan.tables.size() * (scan.wide ? 3 : 1);
  }
  return static_cast<double>(cost);
}

inline double cost_alone_of_banks(const Plan& plan) {
  std::size_t starts = 0;  // Of loops, which a block's rows would share.
  for (const Ranker& ranker : plan.rankers) starts += 2 * ranker.levels.size();
  for (const Bank& bank : plan.banks) starts += 10 * bank.lookups.size() + 3 * bank.vectors.size();
  return 2 * cost_of_banks(plan) + (plan.looks_up_label ? 0 : static_cast<double>(starts));
}

}  // namespace innet::detail::engine
