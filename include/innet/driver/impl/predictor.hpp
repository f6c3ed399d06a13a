#pragma once

#include <algorithm>
#include <cmath>

#include <innet/core/watch.hpp>
#include <innet/driver/predict.hpp>
#include <innet/driver/predict/deep_forests.hpp>
#include <innet/driver/predict/linear_screen.hpp>
#include <innet/driver/predict/probability_engine.hpp>
#include <innet/engine/engine.hpp>
#include <innet/models/detail/wider_schema.hpp>
#include <innet/schema/detail/packet_schema.hpp>

namespace innet {
namespace detail {

/// Whether `model` does arithmetic on a feature, and so has no answer where it is missing.
inline bool computes_on(const Model& model, std::size_t feature) {
  const auto* cascade = as_cascade(model);
  if (cascade == nullptr) {
    return !is_of_trees(model) && !model.is<BinaryNetwork>() &&
           !ModelAccess::base(model).fills_missing(feature);
  }
  for (std::size_t p = 0; p < cascade->parts.size(); ++p) {
    const auto& columns = cascade->columns[p];
    const auto own = std::find(columns.begin(), columns.end(), feature);
    if (own != columns.end() && computes_on(*cascade->parts[p], std::size_t(own - columns.begin())))
      return true;
  }
  return false;
}

/// False if there is no schema.
inline bool takes_row(const Schema* schema, std::span<const double> row) {
  const auto takes = [](const Feature& feature, double x) {
    return valid_key(feature, x).has_value();
  };
  return schema != nullptr &&
         std::equal(schema->features.begin(), schema->features.end(), row.begin(), takes);
}

}  // namespace detail

INNET_API Predictor::Predictor(const Mapped& mapped, Origin origin, const PredictOptions& options)
    : mapped_(mapped), schema_(mapped.model.schema()), options_(options) {
  const Absent in_doubt = origin == Origin::rows ? Absent::assumed_zero : Absent::unknown;
  for (std::size_t f = 0; f < schema_.features.size(); ++f) {
    Feature& feature = schema_.features[f];
    if (feature.absent == in_doubt && !feature.range) {
      doubtful_.push_back(f);
      feature.absent = Absent::unknown;
      feature.type = feature.type.or_missing();
    }
    // A column that is only named like a packet field may hold what that field cannot, such as -1.
    if (!schema_.typed && feature.type.is_integer()) {
      if (!feature.type.may_be_missing() && detail::may_lack(schema_, feature))
        feature.absent = Absent::zero;
      feature.type = FeatureType("f64");
    }
    if (detail::computes_on(mapped.model, f)) feature.range = detail::finite_range(feature);
  }
  const EngineOptions for_engine{options.kernel, options.threads};
  if (mapped.has_tables()) {
    engine_ = std::make_shared<Engine>(mapped.pipeline, for_engine);
  } else if (detail::is_deep_forest(mapped.model)) {
    engine_ = std::make_shared<Engine>(detail::plan_forest(mapped.model), for_engine);
  }
  if (auto own = detail::LinearScreen::of(mapped, schema_, options.kernel))
    screen_ = std::make_shared<detail::LinearScreen>(*std::move(own));
  if (!mapped.model.classes().empty()) return;
  outputs_ = detail::ModelAccess::visit(mapped.model, [](const auto& form) -> std::size_t {
    if constexpr (requires { form.bias.size(); }) return static_cast<std::size_t>(form.bias.size());
    return 1;
  });
}

template <class Result>
void Predictor::answer(const Question<Result>& question, std::span<const double> rows,
                       std::vector<Result>& results) const {
  const auto width = schema_.features.size();
  if (rows.size() % width != 0) detail::fail(rows.size(), " values are not whole rows of ", width);
  answer_as_read(question, rows, results);
  std::vector<double> zeroed;
  for (const auto f : doubtful_) {
    for (auto i = f; i < rows.size(); i += width) {
      if (!std::isnan(rows[i])) continue;
      if (zeroed.empty()) zeroed.assign(rows.begin(), rows.end());
      zeroed[i] = 0;
    }
  }
  if (zeroed.empty()) return;

  std::vector<Result> if_zero;
  answer_as_read(question, zeroed, if_zero);
  for (std::size_t r = 0; r < rows.size() / width; ++r) {
    const Result* const own = &results[r * question.results];
    if (std::equal(own, own + question.results, &if_zero[r * question.results])) continue;
    // The tables and the model round differently, so the model has the last word.
    const auto if_missing = question.ask_model(rows.subspan(r * width, width));
    if (if_missing != question.ask_model(std::span(zeroed).subspan(r * width, width)))
      refuse(rows, r);
  }
}

template <class Result>
void Predictor::answer_as_read(const Question<Result>& question, std::span<const double> rows,
                               std::vector<Result>& results) const {
  const auto width = schema_.features.size();
  const auto count = rows.size() / width;
  const auto each = question.results;
  results.resize(count * each);
  const auto run_tables = [&](std::size_t first, std::size_t end) {
    question.ask_tables(rows.subspan(first * width, (end - first) * width),
                        std::span(results).subspan(first * each, (end - first) * each));
  };
  try {
    if (question.taken != nullptr) return run_tables(0, count);
  } catch (const Error&) {
    // Some value is beyond the tables. That is rare, so only now is each row looked at.
  }
  for (std::size_t r = 0; r < count; ++r) {
    const auto first = r;
    while (r < count && detail::takes_row(question.taken, rows.subspan(r * width, width))) ++r;
    if (r > first) run_tables(first, r);
    if (r == count) break;
    if (r % 16 == 0) Watch::poll();
    const auto own = question.ask_model(rows.subspan(r * width, width));
    std::copy(own.begin(), own.end(), &results[r * each]);
  }
}

INNET_API void Predictor::classify(std::span<const double> rows,
                                   std::vector<std::uint32_t>& labels) {
  if (mapped_.model.classes().empty()) detail::fail("the model gives values, not classes");
  const auto ask_tables = [&](auto some, auto out) {
    screen_ ? screen(some, out) : engine_->classify(some, out);
  };
  answer<std::uint32_t>({1, screen_ ? &schema_ : taken(), ask_tables,
                         [&](auto row) { return std::vector{ask_model(row).label}; }},
                        rows, labels);
}

INNET_API void Predictor::classify(std::span<const double> rows, std::vector<std::uint32_t>& labels,
                                   std::vector<std::uint8_t>& confidences) {
  if (!has_confidence(mapped_.pipeline))
    detail::fail("the tables have no confidence; map the model with MapOptions::confidence");
  // Until the end, each label has its confidence in the byte below it.
  const auto ask_tables = [&](std::span<const double> some, std::span<std::uint32_t> out) {
    confidences.resize(out.size());
    engine_->classify(some, out, confidences);
    for (std::size_t r = 0; r < out.size(); ++r) out[r] = out[r] << 8U | confidences[r];
  };
  const auto ask_both = [&](std::span<const double> row) {
    const auto label = ask_model(row).label;
    return std::vector{label << 8U | detail::whole_percent(wide_model().probabilities(row)[label])};
  };
  answer<std::uint32_t>({1, taken(), std::cref(ask_tables), std::cref(ask_both)}, rows, labels);
  confidences.resize(labels.size());
  for (std::size_t r = 0; r < labels.size(); ++r) {
    confidences[r] = static_cast<std::uint8_t>(labels[r]);
    labels[r] >>= 8U;
  }
}

INNET_API void Predictor::regress(std::span<const double> rows, std::vector<double>& values) {
  if (!mapped_.model.classes().empty()) detail::fail("the model gives classes, not values");
  answer<double>({outputs_, taken(), [&](auto some, auto out) { engine_->regress(some, out); },
                  [&](auto row) { return ask_model(row).values; }},
                 rows, values);
}

INNET_API void Predictor::probabilities(std::span<const double> rows, std::vector<double>& values) {
  const Model& model = mapped_.model;
  if (const std::lock_guard lock(*mutex_); !probability_engine_) {
    model.check_probabilities();
    probability_engine_ = std::make_shared<detail::ProbabilityEngine>(
        model, EngineOptions{options_.kernel, options_.threads});
  }
  answer<double>({model.classes().size(), &model.schema(),
                  [&](auto some, auto out) { probability_engine_->run(some, out); },
                  [&](auto row) { return wide_model().probabilities(row); }},
                 rows, values);
}

INNET_API void Predictor::screen(std::span<const float> rows, std::span<std::uint32_t> labels) {
  screen_->classify(rows, labels, [&](const auto& row) { return unscreened_label(row); });
}

INNET_API void Predictor::screen(std::span<const double> rows, std::span<std::uint32_t> labels) {
  screen_->classify(rows, labels, [&](const auto& row) { return unscreened_label(row); });
}

INNET_API std::uint32_t Predictor::unscreened_label(std::span<const double> row) {
  return detail::takes_row(taken(), row) ? engine_->classify(row) : ask_model(row).label;
}

INNET_API void Predictor::refuse(std::span<const double> rows, std::size_t row) const {
  std::vector<std::string> names;
  for (const auto f : doubtful_) {
    if (std::isnan(rows[row * schema_.features.size() + f]))
      names.push_back(detail::quote(schema_.features[f].name));
  }
  throw Undecided(row, detail::concat("it lacks ", detail::join(names, ", "),
                                      ", and the model answers 0 and missing differently; ",
                                      detail::absent_advice));
}

INNET_API const Model& Predictor::wide_model() {
  const std::lock_guard lock(*mutex_);
  if (!wide_model_) wide_model_ = detail::with_wider_schema(mapped_.model, schema_);
  return *wide_model_;
}

INNET_API Prediction Predictor::ask_model(std::span<const double> row) {
  return wide_model().predict(row);
}

}  // namespace innet
