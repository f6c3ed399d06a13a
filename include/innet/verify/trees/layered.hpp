#pragma once

#include <optional>
#include <random>
#include <set>

#include <innet/verify/common/dataflow.hpp>
#include <innet/verify/trees/bundles.hpp>
#include <innet/verify/trees/regions.hpp>

namespace innet::detail {

/// Trees, and a pipeline of feature tables, code tables and a decision.
class LayeredTrees : public Subject {
 public:
  LayeredTrees(const Forest& ensemble, const Pipeline& tables, Layers layered,
               const Dataflow& dataflow)
      : Subject(ensemble, tables, std::move(layered)),
        flow(dataflow),
        code_tables_(layers.code_tables.begin(), layers.code_tables.end()) {}

  Regions regions(const Bundle& bundle) const {
    std::vector<const Tree<double>*> trees;
    for (const auto t : bundle.trees) trees.push_back(&model.trees[t]);
    std::vector<const Table*> tables;
    for (const auto lookup : bundle.lookups) {
      tables.push_back(flow.lookup(lookup).table);
      if (!code_tables_.contains(tables.back())) throw NoProof{"a table decides, not a sum"};
    }
    return {*this, std::move(trees), tables};
  }

  /// Nothing if they would not fit in memory: Regions holds a bit for each cell of a feature, in
  /// each condition of each entry.
  std::optional<Regions> all_regions() const {
    std::size_t bits = 0;
    for (const Table* table : code_tables_) {
      for (const Entry& entry : table->entries) {
        for (const Match& match : entry.matches) {
          bits += cells[layers.sources[table->keys[match.key].field]->feature].size();
        }
      }
    }
    if (bits >= std::size_t{1} << 32U) return std::nullopt;
    std::vector<const Tree<double>*> trees;
    for (const auto& tree : model.trees) trees.push_back(&tree);
    return Regions(*this, std::move(trees), layers.code_tables);
  }

  std::uint64_t random_key(std::size_t feature, std::mt19937_64& random) const {
    const auto& own = cells[feature];
    return own[random() % own.size()].key;
  }

  const Dataflow& flow;

 private:
  std::set<const Table*> code_tables_;
};

}  // namespace innet::detail
