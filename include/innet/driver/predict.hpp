#pragma once

#include <functional>
#include <mutex>
#include <ostream>
#include <span>

#include <innet/core/cpu.hpp>
#include <innet/driver/map.hpp>
#include <innet/driver/predict/undecided.hpp>
#include <innet/train/metrics.hpp>

/// A model's answers and scores on the host. An Input streams, so memory does not grow with it.
namespace innet {

class Dataset;
class Engine;

namespace detail {
class LinearScreen;
class ProbabilityEngine;
}  // namespace detail

struct PredictOptions {
  std::optional<Kernel> kernel{};  ///< As in EngineOptions.
  unsigned threads = 1;            ///< A large batch or input is divided among this many.
  bool scores = false;             ///< Whether `write_predictions` adds each class's probability.
};

/// Where values come from, which decides what an absent one may mean.
enum class Origin { rows, packets };

/// Answers rows on the host. The tables do the work, and the model itself takes what they cannot:
/// a value outside a range or a type that innet chose, or every row if there are no tables.
/// Many threads may call it at once.
class Predictor {
 public:
  /// `mapped` must outlive this.
  INNET_API explicit Predictor(const Mapped& mapped, Origin origin = Origin::rows,
                               const PredictOptions& options = {});
  explicit Predictor(const Mapped&&, Origin = Origin::rows, const PredictOptions& = {}) = delete;

  /// To read the input with: it takes every value that may have an answer.
  const Schema& schema() const { return schema_; }
  /// The results of one row: a label, or a regressor's values.
  std::size_t outputs() const { return outputs_; }

  /// `rows` are one after another, with NaN for an absent value. Each gets `outputs()` results.
  INNET_API void classify(std::span<const double> rows, std::vector<std::uint32_t>& labels);
  INNET_API void regress(std::span<const double> rows, std::vector<double>& values);

  /// The same as `classify`, with each row's confidence. The tables must have one.
  INNET_API void classify(std::span<const double> rows, std::vector<std::uint32_t>& labels,
                          std::vector<std::uint8_t>& confidences);

  /// For each row, the probability of each class, as its library's `predict_proba` gives them.
  /// Throws Error if the model has none. The first call makes tables for the scores.
  INNET_API void probabilities(std::span<const double> rows, std::vector<double>& values);

  /// The model's own answer.
  INNET_API Prediction ask_model(std::span<const double> row);

 private:
  friend class HostModel;

  /// One kind of answer, and the two ways to get it.
  template <class Result>
  struct Question {
    std::size_t results;  ///< For each row.
    const Schema* taken;  ///< The values that the tables take, or null if there are no tables.
    std::function<void(std::span<const double>, std::span<Result>)> ask_tables;
    std::function<std::vector<Result>(std::span<const double>)> ask_model;
  };

  template <class Result>
  void answer(const Question<Result>& question, std::span<const double> rows,
              std::vector<Result>& results) const;
  template <class Result>
  void answer_as_read(const Question<Result>& question, std::span<const double> rows,
                      std::vector<Result>& results) const;
  /// `classify`, for a model that has `screen_`. It may refuse a row with no word of its number.
  INNET_API void screen(std::span<const float> rows, std::span<std::uint32_t> labels);
  INNET_API void screen(std::span<const double> rows, std::span<std::uint32_t> labels);
  INNET_API std::uint32_t unscreened_label(std::span<const double> row);
  INNET_API const Model& wide_model();
  const Schema* taken() const {
    if (!engine_) return nullptr;
    return mapped_.has_tables() ? &mapped_.pipeline.schema : &mapped_.model.schema();
  }
  [[noreturn]] INNET_API void refuse(std::span<const double> rows, std::size_t row) const;

  const Mapped& mapped_;
  Schema schema_;
  std::vector<std::size_t> doubtful_;  ///< The features that are read as missing, but may be 0.
  std::size_t outputs_ = 1;
  std::shared_ptr<const Engine> engine_;  ///< Null if the model answers every row.
  std::optional<Model> wide_model_;       ///< The model with `schema_`, once a row has needed it.
  std::shared_ptr<const detail::LinearScreen> screen_;  ///< Null if the model has none.
  PredictOptions options_;
  std::shared_ptr<const detail::ProbabilityEngine> probability_engine_;
  /// For the two members that are made when they are first needed.
  std::shared_ptr<std::mutex> mutex_ = std::make_shared<std::mutex>();
};

/// Writes the CSV of `innet predict`: a header, and a line for each row or packet.
INNET_API Notes write_predictions(std::ostream& out, const Mapped& mapped, const Input& input,
                                  const PredictOptions& options = {});

/// A classifier's answers on the flows of labelled captures.
struct ScoredFlows {
  /// The packets at some positions in their flows, where a flow's first is at 1.
  struct Positions {
    std::uint64_t first;
    std::optional<std::uint64_t> last;  ///< With none, all from `first` on.
    train::Confusion confusion;
  };

  train::Confusion by_flow;            ///< Each flow counts once, as its last labelled packet.
  std::vector<Positions> by_position;  ///< Only those that some packet has.
};

/// A classifier's answers on labelled rows or packets.
struct Scored {
  std::string rows;  ///< What to call them.
  train::Confusion confusion;
  Notes notes{};
  std::optional<ScoredFlows> flows{};  ///< For captures.
};

/// Captures that are labelled as for `train_model`.
struct LabelledCaptures {
  std::string path;                      ///< Of a folder, or of one capture.
  std::optional<std::string> devices{};  ///< The path of a list for `read_devices`.
  std::string label = "label";           ///< Its column of labels.
  /// A seed. Each flow then loses its packets before one that is drawn evenly from them all.
  std::optional<std::uint64_t> join_late{};
  Unpacker unpack = nullptr;
};

/// Scores CSV, whose column `label` has the classes. `progress` gets the rows that are done.
INNET_API Scored score(const Mapped& mapped, const Input& input, const std::string& label = "label",
                       const std::function<void(std::size_t)>& progress = {});

/// Scores `data`, which has labels, and the model's features among its own.
INNET_API Scored score(const Mapped& mapped, const Dataset& data, const std::string& name = "rows");

/// Scores each packet, through state that has the model's options and is empty for each capture.
INNET_API Scored score(const Mapped& mapped, const LabelledCaptures& captures,
                       const std::function<void(std::size_t)>& progress = {});

/// `rows.path` is CSV, unless it is a folder or there is an option that only captures take.
INNET_API Scored score_file(const Mapped& mapped, const LabelledCaptures& rows,
                            const std::function<void(std::size_t)>& progress = {});

/// What `innet evaluate` prints, without and with `--json`.
INNET_API std::string scores_as_table(const Scored& scored);
INNET_API std::string scores_as_json(const Scored& scored);
/// The same, without the flows.
INNET_API std::string scores_as_table(const train::Confusion& confusion);
INNET_API std::string scores_as_json(const train::Confusion& confusion);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/predict.hpp>
#include <innet/driver/impl/predictor.hpp>
#include <innet/driver/impl/score.hpp>
#endif
