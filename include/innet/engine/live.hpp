#pragma once

#include <span>

#include <innet/core/live.hpp>
#include <innet/engine/engine.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// An Engine whose pipeline can be replaced while other threads call it. Each call sees one whole
/// pipeline for all its rows, and never waits for a new one to be built.
class LiveEngine {
 public:
  explicit LiveEngine(const Pipeline& pipeline, const EngineOptions& options = {})
      : engine_(Engine(pipeline, options)),
        options_(options),
        schema_(pipeline.schema),
        values_(values_of(pipeline)) {}

  /// Calls that begin after it returns see `next`, which may be any program. The old pipeline is
  /// freed when the last call on it ends. Throws Error, and changes nothing, if `next` is malformed
  /// or takes other rows or gives another kind of answer.
  void replace(const Pipeline& next) {
    if (!detail::same_features(schema_, next.schema) || values_of(next) != values_) {
      detail::fail("the new pipeline has other features or outputs than the one that runs");
    }
    engine_.update([&](Engine& engine) { engine = Engine(next, options_); });
  }

  /// This and the next three are Engine's.
  template <RowValues Rows>
  void classify(const Rows& rows, std::span<std::uint32_t> labels) const {
    engine_.snapshot()->classify(rows, labels);
  }

  template <RowValues Rows>
  void classify(const Rows& rows, std::span<std::uint32_t> labels,
                std::span<std::uint8_t> confidences) const {
    engine_.snapshot()->classify(rows, labels, confidences);
  }

  template <RowValues Row>
  std::uint32_t classify(const Row& row) const {
    return engine_.snapshot()->classify(row);
  }

  template <RowValues Rows>
  void regress(const Rows& rows, std::span<double> values) const {
    engine_.snapshot()->regress(rows, values);
  }

  /// The engine as it is now, for several calls on one pipeline. It spares each of them a lock.
  Engine snapshot() const { return *engine_.snapshot(); }

 private:
  static std::size_t values_of(const Pipeline& pipeline) {
    return pipeline.classes.empty() ? pipeline.outputs.size() : 0;
  }

  Live<Engine> engine_;
  EngineOptions options_;
  Schema schema_;
  std::size_t values_;  ///< For each row, of a regressor.
};

}  // namespace innet
