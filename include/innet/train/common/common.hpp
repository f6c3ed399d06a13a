#pragma once

#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include <innet/core/jobs.hpp>
#include <innet/core/order.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/common/portable.hpp>
#include <innet/train/options.hpp>

namespace innet::detail::training {

template <class Part, class Whole>
double share(Part part, Whole whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

inline void report(const train::Run& run, double done) {
  Watch::poll();
  if (run.progress) run.progress(done);
}

/// A Run whose progress from 0 to 1 is reported to `run` as `from` to `to`. `run` must outlive it.
inline train::Run portion(const train::Run& run, double from, double to) {
  return {run.seed, run.threads,
          [&run, from, to](double done) { report(run, std::lerp(from, to, done)); }};
}

/// Calls `work(job, within)` for each job, on the run's threads. A job may call `within` with the
/// share of itself that is done. After an exception, no further job starts.
template <class Work>
void for_each_job(std::size_t jobs, const train::Run& run, const Work& work) {
  JobQueue(jobs, [&](std::size_t job, bool is_caller) {
    const std::function<void(double)> within = [&](double done) {
      is_caller ? report(run, share(static_cast<double>(job) + done, jobs)) : Watch::poll();
    };
    within(0);
    work(job, within);
  }).run(run.threads);
  report(run, 1);
}

inline void check_between(std::string_view what, std::size_t value, std::size_t least,
                          std::size_t most) {
  if (value < least || value > most) {
    fail(what, " must be from ", least, " to ", most, ", not ", value);
  }
}

/// Keeps an option, and sums of its products, well within a double.
inline void check_positive(std::string_view what, double value) {
  if (!(value >= 1e-30 && value <= 1e30)) fail(what, " must be from 1e-30 to 1e30, not ", value);
}

/// A model of no classes, with the data's schema and no input steps.
template <class Form>
Form start_model(const Dataset& data) {
  Form form;
  form.schema = data.schema();
  form.input_steps.resize(data.features());
  return form;
}

template <class Form>
Form start_classifier(const Dataset& data) {
  if (data.labels().empty()) fail("the rows have no labels, which ", Form::name, " needs");
  if (data.classes().size() == 1) {
    fail("every row has the label ", quote(data.classes()[0]), "; a classifier needs two classes");
  }
  auto form = start_model<Form>(data);
  form.classes = data.classes();
  return form;
}

inline std::vector<double> class_sizes(const Dataset& data) {
  std::vector<double> sizes(data.classes().size());
  for (const auto label : data.labels()) ++sizes[label];
  return sizes;
}

/// Some rows and columns of labelled data.
inline Dataset subset(const Dataset& data, std::span<const std::uint32_t> rows,
                      std::span<const std::uint32_t> columns) {
  Schema schema = data.schema();
  schema.features.clear();
  for (const auto column : columns) schema.features.push_back(data.schema().features[column]);
  Matrix values(std::ssize(rows), std::ssize(columns));
  std::vector<std::string_view> labels;
  labels.reserve(rows.size());
  double* value = values.data();
  for (const auto row : rows) {
    for (const auto column : columns) *value++ = data.row(row)[column];
    labels.emplace_back(data.classes()[data.labels()[row]]);
  }
  return {std::move(schema), values, labels};
}

}  // namespace innet::detail::training
