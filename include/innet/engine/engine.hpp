#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/engine/detail/batch.hpp>
#include <innet/engine/detail/kernel.hpp>
#include <innet/engine/detail/keys.hpp>
#include <innet/pipeline/flat/flatten.hpp>

namespace innet {

struct EngineOptions {
  std::optional<Kernel> kernel{};  ///< By default the fastest that the processor has.
  unsigned threads = 1;            ///< Large batches are divided among this many.
  /// The most bytes for bit vectors, trees and indexes that are larger than their tables.
  /// A pipeline that needs more runs without them, and more slowly.
  std::size_t memory = detail::flat::default_memory;
};

/// Runs a pipeline on the host, with exactly the answers of `interpret`.
///
/// It keeps no reference to the pipeline, copies cheaply, and may be called from many threads.
/// After a thread's first call with a batch it allocates nothing, except to start its own threads.
/// A value outside its feature's type or range throws Error, which names the row; the results are
/// then unspecified. Rows of `float` and of `double` are the fastest.
class Engine {
 public:
  INNET_API explicit Engine(const Pipeline& pipeline, const EngineOptions& options = {});

  /// For the library's own use, with a plan that needed no pipeline.
  INNET_API Engine(detail::engine::Plan plan, const EngineOptions& options);

  /// A classifier's label for each row.
  template <RowValues Rows>
  void classify(const Rows& rows, std::span<std::uint32_t> labels) const {
    run(std::data(rows), std::size(rows), labels);
  }

  /// The same with each row's confidence, for a pipeline that `has_confidence`.
  template <RowValues Rows>
  void classify(const Rows& rows, std::span<std::uint32_t> labels,
                std::span<std::uint8_t> confidences) const {
    if (plan_->classifies && plan_->program.outputs.size() != 2)
      detail::fail("the pipeline has no confidence; map the model with one");
    if (confidences.size() != labels.size())
      detail::fail("there are ", labels.size(), " labels and ", confidences.size(), " confidences");
    run(std::data(rows), std::size(rows), labels, confidences.data());
  }

  /// A classifier's label for one row.
  template <RowValues Row>
  std::uint32_t classify(const Row& row) const {
    using Value = std::remove_cvref_t<decltype(*std::data(row))>;
    if constexpr (is_real<Value>) {
      const auto labeller = entry_.on<Value>().label;
      if (labeller != nullptr && std::size(row) == width_) {
        const auto label = labeller(*plan_, std::data(row));
        if (label != detail::engine::no_label) return label;
      }
    }
    std::uint32_t label = 0;
    classify(row, {&label, 1});
    return label;
  }

  /// A regressor's outputs for each row, row after row.
  template <RowValues Rows>
  void regress(const Rows& rows, std::span<double> values) const {
    run(std::data(rows), std::size(rows), values);
  }

 private:
  using Plan = detail::engine::Plan;
  using Scratch = detail::engine::Scratch;
  static constexpr std::size_t rows_worth_a_thread = 8192;
  template <class Value>
  static constexpr bool is_real = std::is_same_v<Value, float> || std::is_same_v<Value, double>;

  std::size_t results_per_row() const {
    return plan_->classifies ? 1 : plan_->program.outputs.size();
  }

  template <class Value, class Result>
  void run(const Value* values, std::size_t count, std::span<Result> results,
           std::uint8_t* confidences = nullptr) const {
    const auto rows = detail::engine::count_rows<Result>(plan_->classifies, width_,
                                                         results_per_row(), count, results.size());
    const auto parts = std::min<std::size_t>(threads_, rows / rows_worth_a_thread);
    if (parts <= 1) return run_rows(values, 0, rows, results.data(), confidences);

    std::vector<std::future<void>> others;
    for (std::size_t part = 1; part < parts; ++part) {
      others.push_back(std::async(std::launch::async, [=, this] {
        run_rows(values, rows * part / parts, rows * (part + 1) / parts, results.data(),
                 confidences);
      }));
    }
    run_rows(values, 0, rows / parts, results.data(), confidences);
    for (auto& other : others) other.get();
  }

  template <class Value, class Result>
  void run_rows(const Value* values, std::size_t first, std::size_t end, Result* results,
                std::uint8_t* confidences) const {
    Scratch& scratch = Scratch::for_plan(*plan_);
    const auto step = plan_->block;
    for (; first < end; first += step) {
      const auto rows = std::min(step, end - first);
      Result* const out = results + first * results_per_row();
      std::uint8_t* const percents = confidences == nullptr ? nullptr : confidences + first;
      if constexpr (std::is_same_v<Result, double>) {
        run_block(values, first, rows, scratch, nullptr);
      } else if (run_block(values, first, rows, scratch, out)) {
        if (plan_->confidence_bits > 0) split_labels(rows, out, percents);
        continue;
      }
      if (plan_->short_words) {
        write_results(scratch.columns<std::uint32_t>(), step, rows, out, percents);
      } else {
        write_results(scratch.columns<std::uint64_t>(), step, rows, out, percents);
      }
    }
  }

  /// True if it wrote `labels`. Otherwise the results are in the scratch.
  template <class Value>
  bool run_block(const Value* values, std::size_t first, std::size_t rows, Scratch& scratch,
                 std::uint32_t* labels) const {
    const Plan& plan = *plan_;
    values += first * width_;
    std::uint32_t* const keys = scratch.slots.data();
    bool has_keys = false;
    if constexpr (is_real<Value>) {
      const auto& own = entry_.on<Value>();
      if (plan.walks(rows) && plan.walk->reads_values && own.are_floats(values, rows * width_))
        return own.run(plan, scratch, values, rows, labels);
      has_keys = plan.pattern && own.keys(*plan.pattern, values, rows * width_, keys);
    }
    for (std::size_t f = 0; !has_keys && f < width_; ++f) {
      if (!detail::engine::read_column(plan, f, values, rows, keys))
        detail::engine::refuse_rows(plan.schema, values, first, rows);
    }
    if constexpr (is_real<Value>) {
      if (plan.screen) return screen_block(values, rows, scratch, labels);
    }
    return entry_.run(plan, scratch, keys, rows, labels);
  }

  /// The rows' keys are in the scratch. Those of the few that the screen leaves move to its start.
  template <class Value>
  bool screen_block(const Value* values, std::size_t rows, Scratch& scratch,
                    std::uint32_t* labels) const {
    if (entry_.on<Value>().screen(*plan_->screen, values, rows, labels)) return true;
    std::uint32_t* const keys = scratch.slots.data();
    std::size_t left = 0;
    for (std::size_t r = 0; r < rows; ++r) {
      if (labels[r] == detail::engine::no_label)
        std::memmove(keys + left++ * width_, keys + r * width_, width_ * sizeof *keys);
    }
    std::array<std::uint32_t, detail::engine::most_block_rows> exact;
    entry_.run(*plan_, scratch, keys, left, exact.data());
    for (std::size_t r = 0, next = 0; next < left; ++r) {
      if (labels[r] == detail::engine::no_label) labels[r] = exact[next++];
    }
    return true;
  }

  void split_labels(std::size_t rows, std::uint32_t* labels, std::uint8_t* confidences) const {
    const auto bits = plan_->confidence_bits;
    for (std::size_t r = 0; confidences != nullptr && r < rows; ++r)
      confidences[r] = static_cast<std::uint8_t>(labels[r] & detail::low_bits(bits));
    for (std::size_t r = 0; r < rows; ++r) labels[r] >>= bits;
  }

  template <class Word>
  void write_results(const Word* columns, std::size_t column_size, std::size_t rows,
                     std::uint32_t* labels, std::uint8_t* confidences) const {
    const Word* const column = columns + plan_->program.outputs[0].field * column_size;
    std::transform(column, column + rows, labels,
                   [](Word label) { return detail::to_index(label); });
    if (confidences == nullptr) return;
    const Word* const percents = columns + plan_->program.outputs[1].field * column_size;
    std::transform(percents, percents + rows, confidences,
                   [](Word percent) { return static_cast<std::uint8_t>(percent); });
  }

  template <class Word>
  void write_results(const Word* columns, std::size_t column_size, std::size_t rows, double* values,
                     std::uint8_t* /*confidences*/) const {
    for (std::size_t r = 0; r < rows; ++r) {
      for (const Output& output : plan_->program.outputs) {
        const Word field = columns[output.field * column_size + r];
        *values++ = detail::apply_link(plan_->link, detail::score_of(output, field));
      }
    }
  }

  std::shared_ptr<const Plan> plan_;
  detail::engine::EntryPoints entry_{};
  std::size_t width_;  ///< Of a row.
  unsigned threads_;
};

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/engine/impl/engine.hpp>
#endif
