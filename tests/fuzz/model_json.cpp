// XGBoost's JSON and UBJSON, and innet's own file. Any bytes are refused with an Error of one line,
// or give a model that predicts, and predicts the same once it is saved and loaded.
#include <innet/io/model.hpp>
#include <innet/io/models/native.hpp>

#include "model_checks.hpp"
#include "target.hpp"

const fuzz::Target model_json_target("model_json", [](const std::uint8_t* data, std::size_t size) {
  using innet::parse_model;
  std::optional<innet::Model> model;
  try {
    model = parse_model({data, data + size}, {});
  } catch (const innet::Error& error) {
    fuzz::check_refusal(error);
    return;
  }
  const auto again = parse_model(innet::detail::native::write(*model), model->schema());
  if (fuzz::answers(again) != fuzz::answers(*model)) std::abort();
});
