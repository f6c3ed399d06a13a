#pragma once

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>

#include <span>
#include <vector>

#include <innet/engine/detail/batch.hpp>
#include <innet/pipeline/flat/flatten.hpp>
#include <innet/pipeline/flat/row.hpp>

namespace innet {
namespace detail::engine {

/// One thread's share of a batch. It returns its first invalid row, or else the number of rows.
template <class Value, class Result>
struct RunRows {
  flat::View view;
  std::uint64_t* slots;
  std::size_t threads;
  std::size_t rows;
  const Value* values;
  Result* results;

  INNET_DETAIL_HOST_DEVICE std::size_t operator()(std::size_t thread) const {
    const flat::RowRunner runner(view, slots, thread);
    for (auto row = thread; row < rows; row += threads) {
      if (!runner.run(values + row * view.input_count, results + row * view.output_count)) {
        return row;
      }
    }
    return rows;
  }
};

}  // namespace detail::engine

/// Runs any pipeline on Thrust's device: a GPU under nvcc, or the host with THRUST_DEVICE_SYSTEM
/// set to OpenMP or serial C++. It keeps no reference to the pipeline, and one thread may use it at
/// a time. A value outside its feature's type or range throws Error, which names the row; the
/// results are then unspecified. See docs/reference/gpu.md.
class DeviceEngine {
 public:
  explicit DeviceEngine(const Pipeline& pipeline)
      : schema_(pipeline.schema), classifies_(!pipeline.classes.empty()), link_(pipeline.link) {
    detail::check_no_confidence(has_confidence(pipeline), "DeviceEngine");
    const auto program = detail::flat::flatten(graph_of(pipeline));
    upload(detail::flat::inputs_of(schema_), inputs_);
    upload(program.steps, steps_);
    upload(program.tables, tables_);
    upload(program.branches, branches_);
    upload(program.numbers, numbers_);
    upload(program.words, words_);
    upload(program.outputs, outputs_);
    slot_count_ = program.slots;
  }

  /// A classifier's label for each row, where both are on the device.
  template <class Value>
  void classify(const thrust::device_vector<Value>& rows,
                thrust::device_vector<std::uint32_t>& labels) {
    run(rows, labels, 0);
  }

  /// A regressor's outputs for each row, likewise.
  template <class Value>
  void regress(const thrust::device_vector<Value>& rows, thrust::device_vector<double>& values) {
    run(rows, values, 0);
  }

  /// The same two for memory on the host, which travels a chunk at a time.
  template <RowValues Rows>
  void classify(const Rows& rows, std::span<std::uint32_t> labels) {
    run_chunks(std::data(rows), std::size(rows), labels);
  }

  template <RowValues Rows>
  void regress(const Rows& rows, std::span<double> values) {
    run_chunks(std::data(rows), std::size(rows), values);
  }

 private:
  static constexpr std::size_t chunk_values = std::size_t{1} << 23U;

  template <class Vector>
  static auto raw(Vector& vector) -> decltype(thrust::raw_pointer_cast(vector.data())) {
    return thrust::raw_pointer_cast(vector.data());
  }

  template <class T>
  static void upload(const std::vector<T>& from, thrust::device_vector<T>& to) {
    if (!from.empty()) to = from;  // Thrust 1.17 would give memmove a null pointer.
  }

  template <class Result>
  std::size_t count_rows(std::size_t values, std::size_t results) const {
    return detail::engine::count_rows<Result>(classifies_, inputs_.size(), outputs_.size(), values,
                                              results);
  }

  template <class Value, class Result>
  void run_chunks(const Value* values, std::size_t count, std::span<Result> results) {
    const auto rows = count_rows<Result>(count, results.size());
    const auto chunk = std::max<std::size_t>(1, chunk_values / (inputs_.size() + outputs_.size()));
    for (std::size_t first = 0; first < rows; first += chunk) {
      const auto end = std::min(rows, first + chunk);
      const thrust::device_vector<Value> in(values + first * inputs_.size(),
                                            values + end * inputs_.size());
      thrust::device_vector<Result> out((end - first) * outputs_.size());
      run(in, out, first);
      thrust::copy(out.begin(), out.end(), results.data() + first * outputs_.size());
    }
  }

  /// `first` is the number of the first row, for a message.
  template <class Value, class Result>
  void run(const thrust::device_vector<Value>& values, thrust::device_vector<Result>& results,
           std::size_t first) {
    const auto rows = count_rows<Result>(values.size(), results.size());
    const auto threads = detail::flat::threads_for(rows, slot_count_);
    if (stops_.size() < threads) {
      slots_ = thrust::device_vector<std::uint64_t>(threads * slot_count_);
      stops_ = thrust::device_vector<std::size_t>(threads);
    }
    const detail::flat::View view{raw(inputs_),  raw(steps_),     raw(tables_),  raw(branches_),
                                  raw(numbers_), raw(words_),     raw(outputs_), inputs_.size(),
                                  steps_.size(), outputs_.size(), slot_count_,   link_};
    using Counter = thrust::counting_iterator<std::size_t>;
    thrust::transform(thrust::device, Counter(0), Counter(threads), raw(stops_),
                      detail::engine::RunRows<Value, Result>{view, raw(slots_), threads, rows,
                                                             raw(values), raw(results)});
    const std::size_t stop = thrust::reduce(thrust::device, raw(stops_), raw(stops_) + threads,
                                            rows, thrust::minimum<std::size_t>{});
    if (stop == rows) return;
    std::vector<Value> row(inputs_.size());
    thrust::copy_n(&values[stop * row.size()], row.size(), row.data());
    detail::engine::refuse_rows(schema_, row.data(), first + stop, 1);
  }

  Schema schema_;
  bool classifies_;
  Link link_;
  std::size_t slot_count_ = 0;
  thrust::device_vector<detail::flat::Input> inputs_;
  thrust::device_vector<detail::flat::Step> steps_;
  thrust::device_vector<detail::flat::Table> tables_;
  thrust::device_vector<detail::flat::Branch> branches_;
  thrust::device_vector<std::uint32_t> numbers_;
  thrust::device_vector<std::uint64_t> words_;
  thrust::device_vector<Output> outputs_;
  thrust::device_vector<std::uint64_t> slots_;
  thrust::device_vector<std::size_t> stops_;  ///< What each thread returned.
};

}  // namespace innet
