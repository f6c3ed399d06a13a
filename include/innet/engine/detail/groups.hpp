#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include <innet/engine/detail/plan.hpp>
#include <innet/pipeline/analysis/steps.hpp>

namespace innet::detail::engine {

/// A lookup gives a class in 16 bits.
inline constexpr std::size_t max_classes = std::size_t{1} << 16U;

/// Numbers the distinct bit vectors of one size.
class VectorSet {
 public:
  std::uint16_t id(const std::string& bits) {
    return static_cast<std::uint16_t>(ids_.try_emplace(bits, ids_.size()).first->second);
  }

  std::size_t size() const { return ids_.size(); }

  /// The vectors end to end, by id.
  AlignedVector<std::uint8_t> packed(std::size_t bytes) const {
    AlignedVector<std::uint8_t> out(ids_.size() * bytes);
    for (const auto& [bits, id] : ids_) std::copy(bits.begin(), bits.end(), &out[id * bytes]);
    return out;
  }

 private:
  std::unordered_map<std::string, std::size_t> ids_;
};

/// Features that are looked up together, and a bit vector for each class of their values.
struct Group {
  Lookup lookup;
  AlignedVector<std::uint8_t> vectors;
};

/// Merges a bank's groups while their vectors stay small, so that a row ANDs fewer of them.
/// For one tree this usually ends in a single group, whose class decides the row.
class GroupMerger {
 public:
  /// If no other bank reads the keys, a lookup's result takes the slot of its first term.
  GroupMerger(Bank& bank, std::size_t features, bool is_only_bank)
      : bank_(bank), features_(features), is_only_bank_(is_only_bank) {}

  void run(std::vector<Group> groups) {
    while (groups.size() > 1) {
      std::sort(groups.begin(), groups.end(),
                [](const Group& a, const Group& b) { return a.vectors.size() > b.vectors.size(); });
      if (!merge(groups[groups.size() - 2], groups.back())) break;
      groups.pop_back();
    }
    for (Group& group : groups) {
      shrink(group);
      Term& offset = group.lookup.terms[0];
      for (auto& id : offset.table) id *= to_index(bank_.bytes);
      bank_.vectors.push_back({std::move(offset), std::move(group.vectors)});
    }
  }

 private:
  static constexpr std::size_t most_bytes = std::size_t{512} << 10U;  // A small L2 cache.
  static constexpr std::size_t most_pairs = std::size_t{1} << 18U;
  static constexpr std::size_t most_work = std::size_t{8} << 20U;
  static constexpr std::size_t most_flat = 32'768;  // Cells of a lookup with more than two terms.

  std::size_t classes(const Group& group) const { return group.vectors.size() / bank_.bytes; }

  /// Looks `group` up in a step of its own, so that from then on it is one term: its class.
  void shrink(Group& group) {
    if (group.lookup.terms.size() == 1) return;
    // Results have a row of their own, and there are never more lookups than features.
    const auto slot = group.lookup.target =
        is_only_bank_ ? group.lookup.terms[0].slot
                      : to_index(features_ * block_rows + bank_.lookups.size());
    bank_.lookups.push_back(std::move(group.lookup));
    group.lookup.terms = {Term{slot, identity_order(classes(group))}};
    group.lookup.classes = identity_order<std::uint16_t>(classes(group));
  }

  /// Makes `a` the product of both, if that is small enough.
  bool merge(Group& a, Group& b) {
    const auto bytes = bank_.bytes;
    const auto pairs = classes(a) * classes(b);
    if (pairs > most_pairs || pairs * bytes > most_work) return false;
    VectorSet distinct;
    std::vector<std::uint16_t> class_of_pair;
    std::string bits(bytes, 0);
    for (std::size_t i = 0; i < a.vectors.size(); i += bytes) {
      for (std::size_t j = 0; j < b.vectors.size(); j += bytes) {
        std::transform(&a.vectors[i], &a.vectors[i] + bytes, &b.vectors[j], bits.begin(),
                       std::bit_and{});
        class_of_pair.push_back(distinct.id(bits));
        if (distinct.size() * bytes > most_bytes) return false;
      }
    }

    const auto too_large = [&] {
      return a.lookup.classes.size() * b.lookup.classes.size() > most_flat ||
             a.lookup.terms.size() + b.lookup.terms.size() > max_terms;
    };
    const bool a_is_larger = a.lookup.classes.size() >= b.lookup.classes.size();
    if (too_large()) shrink(a_is_larger ? a : b);
    if (too_large()) shrink(a_is_larger ? b : a);

    Lookup product{std::move(a.lookup.terms), {}};
    for (auto& term : product.terms) {
      for (auto& cell : term.table) cell *= to_index(b.lookup.classes.size());
    }
    for (auto& term : b.lookup.terms) product.terms.push_back(std::move(term));
    for (const auto i : a.lookup.classes) {
      for (const auto j : b.lookup.classes)
        product.classes.push_back(class_of_pair[i * classes(b) + j]);
    }
    a = {std::move(product), distinct.packed(bytes)};
    return true;
  }

  Bank& bank_;
  std::size_t features_;
  bool is_only_bank_;
};

}  // namespace innet::detail::engine
