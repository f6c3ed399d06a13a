#pragma once

#include <optional>
#include <random>
#include <set>

#include <innet/verify/common/dataflow.hpp>
#include <innet/verify/trees/bundles.hpp>
#include <innet/verify/trees/regions.hpp>

namespace innet::detail {

/// Trees, and a pipeline of feature tables, code tables and a decision.
template <class Scalar>
class LayeredTrees : public Subject<Scalar> {
 public:
  LayeredTrees(const TreeEnsemble<Scalar>& ensemble, const Pipeline& tables, Layers layered,
               const Dataflow& dataflow)
      : Subject<Scalar>(ensemble, tables, std::move(layered)),
        flow(dataflow),
        code_tables_(this->layers.code_tables.begin(), this->layers.code_tables.end()) {}

  Regions<Scalar> regions(const Bundle& bundle) const {
    std::vector<const Tree<Scalar>*> trees;
    for (const auto t : bundle.trees) trees.push_back(&this->model.trees[t]);
    std::vector<const Table*> tables;
    for (const auto lookup : bundle.lookups) {
      tables.push_back(flow.lookup(lookup).table);
      if (!code_tables_.contains(tables.back())) throw NoProof{"a table decides, not a sum"};
    }
    return {*this, std::move(trees), tables};
  }

  /// Nothing if they would not fit in memory: Regions holds a bit for each cell of a feature, in
  /// each condition of each entry.
  std::optional<Regions<Scalar>> all_regions() const {
    std::size_t bits = 0;
    for (const Table* table : code_tables_) {
      for (const Entry& entry : table->entries) {
        for (const Match& match : entry.matches) {
          bits += this->cells[this->layers.sources[table->keys[match.key].field]->feature].size();
        }
      }
    }
    if (bits >= std::size_t{1} << 32U) return std::nullopt;
    std::vector<const Tree<Scalar>*> trees;
    for (const auto& tree : this->model.trees) trees.push_back(&tree);
    return Regions<Scalar>(*this, std::move(trees), this->layers.code_tables);
  }

  std::uint64_t random_key(std::size_t feature, std::mt19937_64& random) const {
    const auto& own = this->cells[feature];
    return own[random() % own.size()].key;
  }

  const Dataflow& flow;

 private:
  std::set<const Table*> code_tables_;
};

}  // namespace innet::detail
