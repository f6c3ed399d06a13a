#pragma once

#include <algorithm>
#include <vector>

#include <innet/engine/detail/make_plan.hpp>
#include <innet/engine/engine.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"

/// Compares engines with the interpreter.
namespace support {

using innet::detail::engine::Ways;

template <class Value>
std::vector<Value> flatten(const std::vector<Row>& rows) {
  std::vector<Value> values;
  for (const Row& row : rows) {
    for (const double value : row) values.push_back(static_cast<Value>(value));
  }
  return values;
}

/// Rows of one type, with the interpreter's answers.
template <class Value>
class Expected {
 public:
  Expected(const innet::Pipeline& pipeline, const std::vector<Row>& rows)
      : values_(flatten<Value>(rows)), rows_(rows.size()) {
    for (std::size_t r = 0; r < rows_; ++r) {
      const auto row = some(values_, r, 1);
      const auto answer = interpret(pipeline, Row(row.begin(), row.end()));
      labels_.push_back(answer.label);
      if (has_confidence(pipeline)) confidences_.push_back(answer.confidence);
      outputs_.insert(outputs_.end(), answer.values.begin(), answer.values.end());
    }
  }

  /// All the rows at once, and then single rows and short batches.
  void check(const innet::Engine& engine) const {
    check(engine, 0, rows_);
    for (std::size_t r = 0; r < std::min<std::size_t>(20, rows_); ++r) {
      check(engine, r, std::min(1 + r % 10, rows_ - r));
    }
    if (!outputs_.empty()) return;
    std::vector<std::uint32_t> singly(rows_);
    for (std::size_t r = 0; r < rows_; ++r) singly[r] = engine.classify(some(values_, r, 1));
    REQUIRE(singly == labels_);
  }

 private:
  /// A copy, so that the sanitizers see a read past its end.
  template <class Item>
  std::vector<Item> some(const std::vector<Item>& all, std::size_t first, std::size_t rows) const {
    const auto each = all.size() / rows_;
    return {all.data() + first * each, all.data() + (first + rows) * each};
  }

  void check(const innet::Engine& engine, std::size_t first, std::size_t rows) const {
    const auto values = some(values_, first, rows);
    if (!outputs_.empty()) {
      Row outputs(outputs_.size() / rows_ * rows);
      engine.regress(values, outputs);
      REQUIRE(outputs == some(outputs_, first, rows));
      return;
    }
    std::vector<std::uint32_t> labels(rows);
    engine.classify(values, labels);
    REQUIRE(labels == some(labels_, first, rows));
    if (confidences_.empty()) return;
    std::vector<std::uint8_t> confidences(rows);
    engine.classify(values, labels, confidences);
    REQUIRE(labels == some(labels_, first, rows));
    REQUIRE(confidences == some(confidences_, first, rows));
  }

  std::vector<Value> values_;
  std::size_t rows_;
  std::vector<std::uint32_t> labels_;
  std::vector<std::uint8_t> confidences_;
  Row outputs_;
};

template <class Value>
void check_engine(const innet::Engine& engine, const innet::Pipeline& pipeline,
                  const std::vector<Row>& rows) {
  Expected<Value>(pipeline, rows).check(engine);
}

inline innet::detail::engine::Plan plan_of(const innet::Pipeline& pipeline,
                                           Ways ways = Ways::cheapest) {
  return innet::detail::engine::make_plan(pipeline, innet::EngineOptions{}.memory, ways);
}

/// On floats and on doubles, and by each way that the pipeline allows.
inline void check_every_kernel(const innet::Pipeline& pipeline, const std::vector<Row>& rows) {
  const Expected<float> floats(pipeline, rows);
  const Expected<double> doubles(pipeline, rows);
  for (const Ways ways : {Ways::walk, Ways::banks, Ways::cheapest}) {
    // It is one of the other two, or both, and a large plan takes long to make.
    if (ways == Ways::cheapest && entry_count(pipeline) > 2000) break;
    const auto plan = plan_of(pipeline, ways);
    for (const innet::Kernel kernel : innet::supported_kernels()) {
      CAPTURE(static_cast<int>(ways), static_cast<int>(kernel));
      const innet::Engine engine(plan, {kernel});
      floats.check(engine);
      doubles.check(engine);
    }
    if (ways == Ways::walk && !plan.walk) break;  // There is no choice.
  }
}

}  // namespace support
