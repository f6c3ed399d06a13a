#pragma once

#include <innet/io/model.hpp>
#include <innet/io/models/native.hpp>

#include "model_checks.hpp"

namespace fuzz {

/// Any bytes are refused with an Error of one line, or give a model that predicts, and predicts the
/// same once it is saved and loaded.
inline void check_model_file(const std::uint8_t* data, std::size_t size) {
  using innet::parse_model;
  std::optional<innet::Model> model;
  try {
    model = parse_model({data, data + size}, {});
  } catch (const innet::Error& error) {
    check_refusal(error);
    return;
  }
  const auto again = parse_model(innet::detail::native::write(*model), model->schema());
  if (answers(again) != answers(*model)) std::abort();
}

}  // namespace fuzz
