#pragma once

#include <nlohmann/json.hpp>

#include <innet/io/json/json.hpp>
#include <innet/models/detail/metrics.hpp>

namespace innet::detail {

inline nlohmann::ordered_json report_on(const train::Confusion& confusion) {
  using Json = nlohmann::ordered_json;
  const auto json_of = [](const train::Scores& own) {
    return Json{
        {"precision", own.precision}, {"recall", own.recall}, {"f1", own.f1}, {"rows", own.rows}};
  };
  const auto metrics = confusion.metrics();
  Json json{{"accuracy", metrics.accuracy},
            {"macro", json_of(metrics.macro)},
            {"weighted", json_of(metrics.weighted)}};
  for (std::size_t k = 0; k < metrics.classes.size(); ++k) {
    json["classes"][k] = json_of(metrics.classes[k]);
    json["classes"][k]["name"] = text_json(confusion.classes()[k]);
  }
  json["confusion"] = confusion.counts();
  return json;
}

}  // namespace innet::detail
