#pragma once

#include <algorithm>
#include <cmath>

#include <innet/driver/predict.hpp>
#include <innet/engine/engine.hpp>
#include <innet/models/detail/wider_schema.hpp>
#include <innet/schema/detail/packet_schema.hpp>

namespace innet {
namespace detail {

/// Whether `model` does arithmetic on a feature, and so has no answer where it is missing.
inline bool computes_on(const Model& model, std::size_t feature) {
  const auto* cascade = as_cascade(model);
  if (cascade == nullptr) {
    return !is_of_trees(model) && !model.is<BinaryNetwork>();
  }
  for (std::size_t p = 0; p < cascade->parts.size(); ++p) {
    const auto& columns = cascade->columns[p];
    const auto own = std::find(columns.begin(), columns.end(), feature);
    if (own != columns.end() && computes_on(*cascade->parts[p], std::size_t(own - columns.begin())))
      return true;
  }
  return false;
}

}  // namespace detail

INNET_API Predictor::Predictor(const Mapped& mapped, Origin origin, const PredictOptions& options)
    : mapped_(mapped), schema_(mapped.model.schema()) {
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
  if (mapped.has_tables())
    engine_ =
        std::make_shared<Engine>(mapped.pipeline, EngineOptions{options.kernel, options.threads});
  if (!mapped.model.classes().empty()) return;
  outputs_ = detail::ModelAccess::visit(mapped.model, [](const auto& form) -> std::size_t {
    if constexpr (requires { form.bias.size(); }) return static_cast<std::size_t>(form.bias.size());
    return 1;
  });
}

template <class Result>
void Predictor::answer(std::span<const double> rows, std::vector<Result>& results) {
  const auto width = schema_.features.size();
  if (rows.size() % width != 0) detail::fail(rows.size(), " values are not whole rows of ", width);
  answer_as_read(rows, results);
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
  answer_as_read(zeroed, if_zero);
  for (std::size_t r = 0; r < rows.size() / width; ++r) {
    const auto own = results.begin() + static_cast<std::ptrdiff_t>(r * outputs_);
    if (std::equal(&if_zero[r * outputs_], &if_zero[r * outputs_] + outputs_, own)) continue;
    // The tables and the model round differently, so the model has the last word.
    const auto missing = ask_model(rows.subspan(r * width, width));
    const auto zero = ask_model(std::span(zeroed).subspan(r * width, width));
    if (missing.label != zero.label || missing.values != zero.values) refuse(rows, r);
  }
}

INNET_API void Predictor::classify(std::span<const double> rows,
                                   std::vector<std::uint32_t>& labels) {
  if (mapped_.model.classes().empty()) detail::fail("the model gives values, not classes");
  answer(rows, labels);
}

INNET_API void Predictor::regress(std::span<const double> rows, std::vector<double>& values) {
  if (!mapped_.model.classes().empty()) detail::fail("the model gives classes, not values");
  answer(rows, values);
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

INNET_API bool Predictor::fits_tables(std::span<const double> row) const {
  const auto& features = mapped_.pipeline.schema.features;
  return engine_ && std::equal(features.begin(), features.end(), row.begin(),
                               [](const Feature& feature, double value) {
                                 return detail::valid_key(feature, value).has_value();
                               });
}

INNET_API Prediction Predictor::ask_model(std::span<const double> row) {
  if (!wide_model_) wide_model_ = detail::with_wider_schema(mapped_.model, schema_);
  return wide_model_->predict(row);
}

template <class Result>
void Predictor::answer_as_read(std::span<const double> rows, std::vector<Result>& results) {
  constexpr bool classifies = std::is_same_v<Result, std::uint32_t>;
  const auto width = schema_.features.size();
  const auto count = rows.size() / width;
  results.resize(count * outputs_);
  const auto run_tables = [&](std::size_t first, std::size_t end) {
    const auto own = rows.subspan(first * width, (end - first) * width);
    const auto out = std::span(results).subspan(first * outputs_, (end - first) * outputs_);
    if constexpr (classifies) {
      engine_->classify(own, out);
    } else {
      engine_->regress(own, out);
    }
  };
  try {
    if (engine_) return run_tables(0, count);
  } catch (const Error&) {
    // Some value is beyond the tables. That is rare, so only now is each row looked at.
  }
  for (std::size_t r = 0; r < count; ++r) {
    const auto first = r;
    while (r < count && fits_tables(rows.subspan(r * width, width))) ++r;
    if (r > first) run_tables(first, r);
    if (r == count) break;
    const Prediction prediction = ask_model(rows.subspan(r * width, width));
    if constexpr (classifies) {
      results[r] = prediction.label;
    } else {
      std::copy(prediction.values.begin(), prediction.values.end(), &results[r * outputs_]);
    }
  }
}

}  // namespace innet
