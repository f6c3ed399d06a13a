#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace innet {

/// A value that threads keep reading while others change it. Each change is made on a copy, so it
/// suits a type that copies cheaply, as Classifier and Engine do.
template <class Value>
class Live {
 public:
  explicit Live(Value value) : current_(std::make_shared<const Value>(std::move(value))) {}

  /// The value as it is now. It never changes, and this call never waits for a change to be made.
  std::shared_ptr<const Value> snapshot() const {
    const std::lock_guard lock(reading_);
    return current_;
  }

  /// Calls `change` on a copy, and then publishes that: readers see all of the change or none.
  /// If `change` throws, nothing is published.
  template <class Change>
  void update(Change&& change) {
    const std::lock_guard one_writer(writing_);
    auto copy = std::make_shared<Value>(*current_);
    std::forward<Change>(change)(*copy);
    std::shared_ptr<const Value> other = std::move(copy);  // The old one dies outside the lock.
    const std::lock_guard lock(reading_);
    current_.swap(other);
  }

 private:
  mutable std::mutex reading_;
  std::mutex writing_;
  std::shared_ptr<const Value> current_;
};

}  // namespace innet
