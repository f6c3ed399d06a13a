#pragma once

#include <array>
#include <optional>
#include <string>

#include <innet/io/detail/draft.hpp>
#include <innet/io/detail/native_matrices.hpp>
#include <innet/io/detail/native_trees.hpp>
#include <innet/io/detail/schema_json.hpp>

/// innet's own model file. docs/model-file.md defines it.
/// Each kind of model has a `read_members` and a `write_members`, and a line in `read`.
namespace innet::detail::native {

inline constexpr std::uint32_t latest_version = 2;

template <class Form>
Model read_as(const JsonView& json, const std::optional<Schema>& given) {
  Draft<Form> draft;
  const auto steps = json["input_steps"];
  draft.set_features(steps.size(), {});
  for (std::size_t f = 0; f < steps.size(); ++f) draft.model.input_steps[f] = read_steps(steps[f]);
  read_members(json, draft.model);
  draft.model.classes = read_texts(json["classes"]);
  draft.notes = read_texts(json["notes"]);
  if (const auto schema = json.find("schema")) draft.stored = read_schema(*schema);
  if (!draft.stored || json.find("feature_names")) draft.names = read_texts(json["feature_names"]);
  return finish(std::move(draft), given);
}

inline Model read(const JsonView& json, const std::optional<Schema>& given) {
  json["format"].one_of(std::array{"innet-model"});
  if (const auto version = json["version"].as<std::uint32_t>();
      version < 1 || version > latest_version) {
    fail("the model file has version ", version, ", and this innet reads up to ", latest_version);
  }
  constexpr std::array kinds{"trees",  "linear",     "gaussian_bayes",
                             "kmeans", "neighbours", "binary_network"};
  const std::string_view kind = kinds.at(json["kind"].one_of(kinds));
  if (kind == "linear") return read_as<LinearModel>(json, given);
  if (kind == "gaussian_bayes") return read_as<GaussianBayes>(json, given);
  if (kind == "kmeans") return read_as<KMeans>(json, given);
  if (kind == "neighbours") return read_as<Neighbours>(json, given);
  if (kind == "binary_network") return read_as<BinaryNetwork>(json, given);
  const auto sums = json.find("sums");
  const bool in_float = sums && sums->one_of(std::array{"float", "double"}) == 0;
  return in_float ? read_as<TreeEnsemble<float>>(json, given)
                  : read_as<TreeEnsemble<double>>(json, given);
}

/// The file's text. Throws Error if it is too large to be read again.
inline std::string write(const Model& model) {
  Json json{{"format", "innet-model"},
            {"version", latest_version},
            {"kind", nullptr},  // Holds its place near the top.
            {"notes", texts_json(model.notes())},
            {"schema", schema_json(model.schema())},
            {"classes", texts_json(model.classes())}};
  ModelAccess::visit(model, [&](const auto& form) {
    for (const auto& steps : form.input_steps) json["input_steps"].push_back(steps_json(steps));
    write_members(json, form);
  });
  auto text = json.dump();
  text += '\n';
  limits::file_bytes.check(text.size());
  JsonGuard guard(text.size());
  nlohmann::json::sax_parse(text, &guard);
  return text;
}

}  // namespace innet::detail::native
