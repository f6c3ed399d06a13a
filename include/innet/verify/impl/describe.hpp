#pragma once

#include <algorithm>
#include <cmath>

#include <innet/schema/detail/domain.hpp>
#include <innet/verify/describe.hpp>

namespace innet {
namespace detail {

inline std::string describe(const Prediction& prediction, const Pipeline& pipeline) {
  if (pipeline.classes.empty()) return join(prediction.values, ", ");
  auto label = prediction.label < pipeline.classes.size()
                   ? quote(pipeline.classes[prediction.label])
                   : concat("label ", prediction.label, ", which is no class");
  if (!has_confidence(pipeline)) return label;
  return concat(label, ", with confidence ", unsigned{prediction.confidence});
}

inline std::string confidence_line(double epsilon, double source_rounding) {
  if (epsilon == 0) return "confidence: exact, for every threshold";
  return concat("confidence: right for every threshold that is over ", rounded(100 * epsilon),
                " percentage points from the probability (the library's own rounding adds at most ",
                rounded(100 * source_rounding), ")");
}

inline std::string describe_row(const std::vector<double>& row, const Schema& schema) {
  std::vector<std::string> parts;
  for (const Feature& feature : schema.features) {
    const double value = row[parts.size()];
    const auto text = std::isnan(value)           ? "missing"
                      : feature.type.is_integer() ? concat(static_cast<std::int64_t>(value))
                      : feature.type == FeatureType("f32") ? concat(static_cast<float>(value))
                                                           : concat(value);
    parts.push_back(concat(quote(feature.name), "=", text));
  }
  return join(parts, ", ");
}

inline double share_of(boost::multiprecision::cpp_int count, boost::multiprecision::cpp_int all) {
  const auto dropped = std::max<std::size_t>(msb(all), 512) - 512;
  count >>= dropped;
  all >>= dropped;
  return count.convert_to<double>() / all.convert_to<double>();
}

INNET_API std::string describe(const Share& share, std::string_view inputs) {
  const double part = static_cast<double>(share.different) /
                      static_cast<double>(std::max<std::size_t>(share.tried, 1));
  return concat(share.different, " of ", share.tried, " ", inputs, " (", rounded(100 * part), "%)");
}

INNET_API std::string sample_line(const Share& sample) {
  return concat("sample: the answer differs on ", describe(sample, "rows"));
}

inline std::string narrowed_line(const std::vector<std::size_t>& narrowed, const Schema& schema) {
  constexpr std::size_t most = 3;
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(most, narrowed.size()); ++i) {
    const Feature& feature = schema.features[narrowed[i]];
    const auto [min, max, or_missing] = *feature.range;
    parts.push_back(concat(quote(feature.name), " ", rounded(min), " to ", rounded(max),
                           or_missing ? " or missing" : ""));
  }
  if (narrowed.size() > most) parts.push_back(concat("and ", narrowed.size() - most, " more"));
  return concat("ranges that the mapping chose, since the schema has none: ", join(parts, ", "));
}

/// The verdict's first line.
INNET_API std::string headline(const Verdict& verdict, const Pipeline& pipeline) {
  boost::multiprecision::cpp_int inputs = 1;
  bool narrowed = false;
  bool any_float = false;
  for (const Feature& feature : pipeline.schema.features) {
    inputs *= key_count(feature);
    narrowed = narrowed || key_count(feature) <= feature.type.last_key();
    any_float = any_float || feature.type.is_float();
  }
  const auto domain =
      concat(narrowed ? inputs.str() : concat("2^", verdict.domain_bits), " inputs");
  const auto all = narrowed ? "inputs within the features' ranges" : domain;
  if (verdict.status == Verdict::Status::exact) return concat("equivalent: exact on all ", all);
  if (verdict.equivalent()) {
    return concat("equivalent: within epsilon ", rounded(verdict.epsilon), " on all ", all,
                  " (the library's own rounding adds at most ", rounded(verdict.source_rounding),
                  ")");
  }
  const auto reason = verdict.reason.empty() ? "" : concat("; ", verdict.reason);
  // Most keys of a float are absurdly large or small, so a share of them would say nothing of rows.
  if (verdict.drawn && pipeline.approximate && any_float) {
    return "approximate: the tables do not always answer as the model does";
  }
  if (verdict.drawn) {
    return concat(verdict.counterexample ? "different" : "not proved", ": the answer differs on ",
                  describe(*verdict.drawn, "inputs drawn from the whole domain"), reason);
  }
  if (!verdict.counterexample) return concat("not proved: ", verdict.reason);

  using Counted = Counterexample::Counted;
  const auto& [row, model, tables, count, counted] = *verdict.counterexample;
  return concat(
      "different: ", counted == Counted::table_scores ? verdict.reason : "the answer differs",
      " on ", counted == Counted::some_answers ? "at least " : "exactly ", count.str(), " of ",
      domain, " (", rounded(100 * share_of(count, inputs)), "%)",
      counted == Counted::table_scores ? "" : reason);
}

}  // namespace detail

INNET_API std::string describe(const Verdict& verdict, const Pipeline& pipeline) {
  using detail::concat;
  auto text = detail::headline(verdict, pipeline);
  if (const auto epsilon = verdict.confidence_epsilon)
    text += concat("\n", detail::confidence_line(*epsilon, verdict.confidence_rounding));
  if (!verdict.narrowed.empty())
    text += concat("\n", detail::narrowed_line(verdict.narrowed, pipeline.schema));
  if (verdict.sample) text += concat("\n", detail::sample_line(*verdict.sample));
  if (verdict.q3_13) {
    text += concat("\nsample: Q3.13 changes the model's answer on ",
                   detail::describe(*verdict.q3_13, "rows"));
  }
  if (const auto& example = verdict.counterexample) {
    text += concat("\ncounterexample: ", detail::describe_row(example->row, pipeline.schema),
                   "\nmodel: ", detail::describe(example->model, pipeline),
                   "\ntables: ", detail::describe(example->pipeline, pipeline));
  }
  return text;
}

}  // namespace innet
