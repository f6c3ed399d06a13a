// Any text is refused with an Error of one line, or gives a model that predicts.
#include <innet/io/models/lightgbm.hpp>

#include "model_checks.hpp"
#include "target.hpp"

const fuzz::Target lightgbm_target("lightgbm", [](const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  std::optional<innet::Model> model;
  try {
    model = finish(innet::detail::lightgbm::read(text, {}), {});
  } catch (const innet::Error& error) {
    fuzz::check_refusal(error);
    return;
  }
  fuzz::answers(*model);
});
