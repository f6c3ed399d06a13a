#pragma once

#include <cmath>
#include <cstdlib>
#include <string_view>
#include <vector>

#include <innet/models/model.hpp>

namespace fuzz {

inline void check_refusal(const innet::Error& error) {
  const std::string_view message = error.what();
  if (message.empty() || message.find('\n') != std::string_view::npos) std::abort();
}

/// The model's labels or values for a few rows of its schema. It may refuse none of them.
inline std::vector<double> answers(const innet::Model& model) {
  std::vector<double> all;
  for (const double wanted : {0.0, 1.0, 5.0, 8.0, 255.0, 1e9}) {
    std::vector<double> row;
    for (const auto& feature : model.schema().features) {
      const auto [first, last] = innet::detail::key_range(feature);
      const auto key = feature.type.key(wanted).value_or(last);
      row.push_back(feature.type.value(key < first ? first : key > last ? last : key));
    }
    const auto [label, values, confidence] = model.predict(row);
    if (values.empty() ? label >= model.classes().size() : !model.classes().empty()) std::abort();
    all.push_back(label);
    for (const double value : values) all.push_back(std::isnan(value) ? 0 : value);
  }
  return all;
}

}  // namespace fuzz
