#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>

#include <innet/io/models/lightgbm.hpp>
#include <innet/io/models/native_members.hpp>
#include <innet/io/models/xgboost.hpp>

/// The kind "library": a library's own file, with what its estimator knew and the file does not.
namespace innet::detail::native {

/// The file is in pieces, since a JSON string has a limit of its own.
inline std::string joined_text(const JsonView& pieces) {
  std::string text;
  for (std::size_t i = 0; i < pieces.size(); ++i) text += pieces[i].as<std::string>();
  return text;
}

template <class Scalar>
Model finish_library(const JsonView& json, TreeDraft<Scalar> draft,
                     const std::optional<Schema>& given) {
  if (const auto stated = json.find("classes")) {
    auto classes = read_texts(*stated, limits::scores);
    if (classes.size() != draft.model.classes.size()) {
      fail("the estimator has ", classes.size(), " classes, but its objective gives ",
           draft.model.classes.size());
    }
    draft.model.classes = std::move(classes);
  }
  return finish(std::move(draft), given);
}

inline Model read_library(const JsonView& json, const std::optional<Schema>& given) {
  json.allow_only({"format", "version", "kind", "source", "library", "file", "classes"});
  const auto library = json["library"].one_of(std::array{"xgboost", "lightgbm"});
  auto text = joined_text(json["file"]);
  if (library == 1) return finish_library(json, lightgbm::read(text, given), given);
  xgboost::make_strict_json(text);
  const auto document = at_place("file", [&] { return parse_json(text); });
  return finish_library(json, xgboost::read(JsonView(document, "file"), given), given);
}

}  // namespace innet::detail::native
