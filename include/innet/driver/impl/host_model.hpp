#pragma once

#include <algorithm>
#include <mutex>
#include <optional>

#include <innet/core/jobs.hpp>
#include <innet/driver/compile/checks.hpp>
#include <innet/driver/host_model.hpp>
#include <innet/driver/predict/batches.hpp>
#include <innet/driver/predict/capture_scorer.hpp>
#include <innet/engine/engine.hpp>
#include <innet/io/rows/frame_rows.hpp>

namespace innet {

class HostModel::Parts {
 public:
  /// One kind of answer.
  template <class Result>
  struct Question {
    std::size_t results;  ///< For each row.
    void (Predictor::*ask)(std::span<const double>, std::vector<Result>&);
    bool is_of_tables = true;  ///< Whether the model's tables give just this.
  };

  Parts(Mapped own, const PredictOptions& options)
      : mapped(std::move(own)),
        rows(mapped, Origin::rows, {options.kernel}),
        options_(options),
        reads_in_place_(takes_rows_as_they_are()) {}

  Question<std::uint32_t> labels() const {
    if (mapped.model.classes().empty()) detail::fail("the model gives values, not classes");
    return {1, &Predictor::classify};
  }

  Question<double> values() const {
    if (!mapped.model.classes().empty()) detail::fail("the model gives classes, not values");
    return {rows.outputs(), &Predictor::regress};
  }

  Question<double> probabilities() const {
    mapped.model.check_probabilities();
    return {mapped.model.classes().size(), &Predictor::probabilities, false};
  }

  template <class Result>
  Notes answer(const Question<Result>& question, const DataFrame& frame,
               std::span<Result> results) {
    const auto each = question.results;
    if (results.size() != frame.rows * each)
      detail::fail(frame.rows, " rows have ", frame.rows * each, " results, not ", results.size());
    const auto width = rows.schema().features.size();
    const bool in_place = reads_in_place_ && question.is_of_tables && frame.width == width;
    // A block's values stay in the cache between being gathered and being used.
    const auto block = std::clamp<std::size_t>(32'768 / width, 128, 4'096);
    if (frame.rows <= block && in_place && run_in_place(frame, 0, frame.rows, results)) return {};

    const detail::FrameRows reader(frame, rows.schema());
    const auto answer_block = [&](std::size_t job, bool /*is_caller*/) {
      const auto first = job * block;
      const auto count = std::min(block, frame.rows - first);
      const auto out = results.subspan(first * each, count * each);
      if (!in_place || !run_in_place(frame, first, count, out))
        gather_and_run(question, reader, first, count, out);
    };
    constexpr std::size_t values_worth_a_thread = 32'768;
    const auto threads = frame.rows * width / values_worth_a_thread;
    detail::JobQueue((frame.rows + block - 1) / block, answer_block)
        .run(std::min<std::size_t>(threads, options_.threads));
    return reader.notes();
  }

  template <class Result>
  Answers<Result> answer(const Question<Result>& question, const Input& input) {
    Predictor& predictor = input.is_capture() ? for_packets() : rows;
    const auto each = question.results;
    Answers<Result> all;
    using Batch = detail::RowBatch<std::vector<Result>>;
    const auto ask = [&](Batch& batch) { (predictor.*question.ask)(batch.rows, batch.answers); };
    const auto keep = [&](const Batch& batch) {
      const auto& own = batch.answers;
      const auto& has_row = batch.has_row;
      auto end = all.results.size();
      all.results.resize(end + has_row.size() * each);
      for (std::size_t r = 0, next = 0; r < has_row.size(); ++r, end += each) {
        if (has_row[r]) std::copy_n(&own[next++ * each], each, &all.results[end]);
      }
      all.answered.insert(all.answered.end(), has_row.begin(), has_row.end());
    };
    all.notes = detail::for_each_batch<std::vector<Result>>(input, predictor.schema(),
                                                            {ask, keep, each, options_.threads});
    return all;
  }

  const Mapped mapped;
  Predictor rows;

 private:
  /// False if the tables would take a value that must first be read as another: a category, or a
  /// missing value that may stand for 0.
  bool takes_rows_as_they_are() const {
    const auto is_plain = [](const Feature& feature) {
      const bool may_be_zero =
          feature.absent == Absent::zero || feature.absent == Absent::assumed_zero;
      return feature.categories.empty() && !(may_be_zero && feature.type.may_be_missing());
    };
    const auto& features = mapped.model.schema().features;
    return (rows.engine_ || rows.screen_) &&
           std::all_of(features.begin(), features.end(), is_plain);
  }

  /// False if the frame is not packed, or if some value is beyond the tables.
  template <class Result>
  bool run_in_place(const DataFrame& frame, std::size_t first, std::size_t count,
                    std::span<Result> out) try {
    const auto run = [&](const auto* all) {
      if (all == nullptr || !frame.names.empty()) return false;
      const auto some = all->subspan(first * frame.width, count * frame.width);
      if constexpr (std::is_same_v<Result, double>) {
        rows.engine_->regress(some, out);
      } else if (rows.screen_) {
        rows.screen(some, out);
      } else {
        rows.engine_->classify(some, out);
      }
      return true;
    };
    return run(std::get_if<std::span<const float>>(&frame.packed)) ||
           run(std::get_if<std::span<const double>>(&frame.packed));
  } catch (const Error&) {
    return false;
  }

  template <class Result>
  void gather_and_run(const Question<Result>& question, const detail::FrameRows& reader,
                      std::size_t first, std::size_t count, std::span<Result> out) {
    thread_local std::vector<double> values;
    thread_local std::vector<Result> results;
    reader.read(first, count, values);
    try {
      (rows.*question.ask)(values, results);
    } catch (const Undecided& undecided) {
      detail::fail("row ", first + undecided.row(), ": ", undecided.what());
    } catch (const Error&) {
      reader.check(first, values);  // It finds the row.
      throw;
    }
    std::copy(results.begin(), results.end(), out.begin());
  }

  Predictor& for_packets() {
    detail::check_no_fillers(mapped.model, mapped.name);
    const std::lock_guard lock(mutex_);
    if (!packets_) packets_.emplace(mapped, Origin::packets, options_);
    return *packets_;
  }

  PredictOptions options_;
  bool reads_in_place_;
  std::mutex mutex_;
  std::optional<Predictor> packets_;  ///< Once a capture has needed it.
};

INNET_API HostModel::HostModel(Mapped mapped, const PredictOptions& options)
    : parts_(std::make_unique<Parts>(std::move(mapped), options)) {}

INNET_API HostModel::~HostModel() = default;

INNET_API const Mapped& HostModel::mapped() const { return parts_->mapped; }

INNET_API std::size_t HostModel::outputs() const { return parts_->rows.outputs(); }

INNET_API Notes HostModel::classify(const DataFrame& frame,
                                    std::span<std::uint32_t> results) const {
  return parts_->answer(parts_->labels(), frame, results);
}

INNET_API Notes HostModel::regress(const DataFrame& frame, std::span<double> results) const {
  return parts_->answer(parts_->values(), frame, results);
}

INNET_API Notes HostModel::probabilities(const DataFrame& frame, std::span<double> results) const {
  return parts_->answer(parts_->probabilities(), frame, results);
}

INNET_API Answers<std::uint32_t> HostModel::classify(const Input& input) const {
  return parts_->answer(parts_->labels(), input);
}

INNET_API Answers<double> HostModel::regress(const Input& input) const {
  return parts_->answer(parts_->values(), input);
}

INNET_API Answers<double> HostModel::probabilities(const Input& input) const {
  return parts_->answer(parts_->probabilities(), input);
}

INNET_API Scored HostModel::score(const DataFrame& frame, const std::string& label) const {
  Scored scored = detail::nothing_scored(mapped(), "the rows");
  if (frame.rows == 0) detail::fail("there are no rows");
  const auto truths = detail::labels_in(frame, label);
  std::vector<std::uint32_t> answers(frame.rows);
  scored.notes = classify(detail::without_column(frame, label), answers);
  for (std::size_t r = 0; r < frame.rows; ++r) scored.confusion.add(truths[r], answers[r]);
  for (const auto& note : scored.confusion.notes()) scored.notes.push_back(note);
  return scored;
}

}  // namespace innet
