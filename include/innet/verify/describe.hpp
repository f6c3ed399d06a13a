#pragma once

#include <cmath>
#include <string>

#include <innet/pipeline/pipeline.hpp>
#include <innet/verify/verdict.hpp>

namespace innet {
namespace detail {

inline std::string describe(const Prediction& prediction, const Pipeline& pipeline) {
  if (pipeline.classes.empty()) return join(prediction.values, ", ");
  return prediction.label < pipeline.classes.size()
             ? quote(pipeline.classes[prediction.label])
             : concat("label ", prediction.label, ", which is no class");
}

inline std::string describe_row(const std::vector<double>& row, const Schema& schema) {
  std::vector<std::string> parts;
  for (const Feature& feature : schema.features) {
    const double value = row[parts.size()];
    const auto text = std::isnan(value)         ? "missing"
                      : feature.type.is_float() ? concat(static_cast<float>(value))
                                                : concat(static_cast<std::int64_t>(value));
    parts.push_back(concat(quote(feature.name), "=", text));
  }
  return join(parts, ", ");
}

/// `count` as a share of all 2^bits inputs.
inline double share_of(const boost::multiprecision::cpp_int& count, unsigned bits) {
  const unsigned dropped = bits > 512 ? bits - 512 : 0;
  const boost::multiprecision::cpp_int kept = count >> dropped;
  return std::ldexp(kept.convert_to<double>(), -static_cast<int>(bits - dropped));
}

}  // namespace detail

/// The verdict on `pipeline` in words: one line if it is equivalent, and a few if it is not.
inline std::string describe(const Verdict& verdict, const Pipeline& pipeline) {
  using detail::concat;
  using detail::rounded;
  const auto domain = concat("2^", verdict.domain_bits, " inputs");
  if (verdict.status == Verdict::Status::exact) return "equivalent: exact on all " + domain;
  if (verdict.equivalent()) {
    return concat("equivalent: within epsilon ", rounded(verdict.epsilon), " on all ", domain,
                  " (the library's own rounding adds at most ", rounded(verdict.source_rounding),
                  ")");
  }
  if (!verdict.counterexample) return "not proved: " + verdict.reason;

  using Counted = Counterexample::Counted;
  const auto& [row, model, tables, count, counted] = *verdict.counterexample;
  return concat(
      "different: ", counted == Counted::table_scores ? verdict.reason : "the answer differs",
      " on ", counted == Counted::some_answers ? "at least " : "exactly ", count.str(), " of ",
      domain, " (", rounded(100 * detail::share_of(count, verdict.domain_bits)), "%)",
      counted == Counted::table_scores || verdict.reason.empty() ? "" : "; " + verdict.reason,
      "\ncounterexample: ", detail::describe_row(row, pipeline.schema),
      "\nmodel: ", detail::describe(model, pipeline),
      "\ntables: ", detail::describe(tables, pipeline));
}

}  // namespace innet
