#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>

#include <innet/io/catboost/catboost.hpp>
#include <innet/io/models/lightgbm.hpp>
#include <innet/io/models/native_columns.hpp>
#include <innet/io/models/native_common.hpp>
#include <innet/io/models/xgboost.hpp>

/// The kind "library": a library's own file, with what its estimator knew and the file does not.
namespace innet::detail::native {

/// The file is in pieces, since a JSON string has a limit of its own.
inline std::string joined_text(const JsonView& pieces) {
  std::string text;
  for (std::size_t i = 0; i < pieces.size(); ++i) text += pieces[i].as<std::string>();
  return text;
}

/// Makes a draft whose features are a pipeline's columns into one on the pipeline's inputs.
template <class Scalar>
void restate_on_inputs(const JsonView& json, TreeDraft<Scalar>& draft) {
  const DraftBase inner = std::exchange<DraftBase>(draft, {});
  auto inner_steps = std::move(draft.model.input_steps);
  read_features(json, draft);
  read_common(json, draft);
  draft.notes.insert(draft.notes.end(), inner.notes.begin(), inner.notes.end());
  const auto columns = read_columns(json["columns"], draft.features, std::move(inner_steps));
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const Column& column = columns[c];
    const auto f = column.feature();
    if (inner.learnt_missing.contains(c) && column.keeps_missing()) draft.learnt_missing.insert(f);
    if (column.is_plain()) {
      auto& steps = draft.model.input_steps[f];
      steps.insert(steps.end(), column.steps().begin(), column.steps().end());
    }
    if (!inner.categories.contains(c)) continue;
    if (!column.is_plain()) {
      fail(draft.describe_feature(f), " reaches the booster as a category, and is transformed too");
    }
    draft.categories[f] = inner.categories.at(c);
  }
  restate_splits(draft.model.trees, columns);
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
  if (json.has("columns")) restate_on_inputs(json, draft);
  return finish(std::move(draft), given);
}

inline Model read_library(const JsonView& json, const std::optional<Schema>& given) {
  allow_members(json, {"library", "file", "columns"});
  for (const auto* member : {"notes", "feature_names", "schema", "input_steps", "learnt_missing",
                             "dropped", "categories"}) {
    if (json.has(member) && !json.has("columns")) fail(quote(member), " needs \"columns\"");
  }
  const auto inner = json.has("columns") ? std::nullopt : given;
  const auto library = json["library"].one_of(std::array{"xgboost", "lightgbm", "catboost"});
  auto text = joined_text(json["file"]);
  if (library == 1) return finish_library(json, lightgbm::read(text, inner), given);
  xgboost::make_strict_json(text);
  const auto document = at_place("file", [&] { return parse_json(text); });
  const JsonView file(document, "file");
  if (library == 2) return finish_library(json, catboost::read(file), given);
  return finish_library(json, xgboost::read(file, inner), given);
}

}  // namespace innet::detail::native
