#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include <innet/core/bits.hpp>

namespace innet::detail {

/// Numbers distinct values from 0, in the order in which they first come.
template <class Value>
class Interner {
 public:
  std::uint32_t id(const Value& value) {
    return ids_.try_emplace(value, to_index(ids_.size())).first->second;
  }

  std::size_t size() const { return ids_.size(); }

  /// Hands over the values, by id.
  std::vector<Value> take() {
    std::vector<Value> values(ids_.size());
    while (!ids_.empty()) {
      auto node = ids_.extract(ids_.begin());
      values[node.mapped()] = std::move(node.key());
    }
    return values;
  }

 private:
  std::map<Value, std::uint32_t> ids_;
};

}  // namespace innet::detail
