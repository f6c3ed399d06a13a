#pragma once

#include <string>
#include <vector>

#include <innet/models/model.hpp>

namespace innet::detail {

inline constexpr std::string_view q3_13_note =
    "q3.13 features are clipped and rounded first, which can change answers; innet verify "
    "--sample ROWS counts them";

/// A key seldom stands for a category exactly, so its rows would silently count as unknown.
template <class Scalar>
void refuse_q3_13_categories(const TreeEnsemble<Scalar>& model) {
  const auto& features = model.schema.features;
  for (const auto& tree : model.trees) {
    for (const auto& [split, values] : tree.nodes) {
      if (split.thresholds.size() < 2 || split.feature >= features.size()) continue;
      if (!features[split.feature].type.is_q3_13()) continue;
      fail("feature ", quote(features[split.feature].name),
           " is split by category, which a q3.13 cannot keep; give it an integer type or f32");
    }
  }
}

/// For a model that has just been given its schema. A saved one may hold the note already.
template <class Form>
void note_q3_13(const Form& model, std::vector<std::string>& notes) {
  std::erase(notes, q3_13_note);
  if (!has_q3_13(model.schema)) return;
  if constexpr (TreeForm<Form>) refuse_q3_13_categories(model);
  notes.emplace_back(q3_13_note);
}

}  // namespace innet::detail
