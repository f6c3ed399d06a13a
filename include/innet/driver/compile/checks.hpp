#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include <innet/io/json/schema.hpp>
#include <innet/io/models/feature_choices.hpp>
#include <innet/models/any_model.hpp>
#include <innet/pipeline/analysis/validate.hpp>
#include <innet/schema/detail/packet_schema.hpp>

/// Whether a model's features can come from where a target takes them.
namespace innet::detail {

/// Calls `visit` with each split of a model's trees, and the model or part of a cascade that has
/// it.
inline void for_all_splits(const Model& model,
                           const std::function<void(const ModelBase&, const Split&)>& visit) {
  Splits splits;
  if (const auto* form = ModelAccess::get<TreeEnsemble<float>>(model)) splits = splits_of(*form);
  if (const auto* form = ModelAccess::get<TreeEnsemble<double>>(model)) splits = splits_of(*form);
  for (const Split* split : splits) visit(ModelAccess::base(model), *split);
  if (const auto* form = as_cascade(model)) {
    for (const auto& part : form->parts) for_all_splits(*part, visit);
  }
}

/// For a model that is to read packets. Refuses one that learnt an absent field as -1 or the like.
inline void check_no_fillers(const Model& model, const std::string& source) {
  if (model.schema().typed) return;  // A schema says what an absent field is.
  for_all_splits(model, [&](const ModelBase& part, const Split& split) {
    const Feature& feature = part.schema.features[split.feature];
    if (part.schema.typed || split.thresholds.size() != 1 || !may_lack(part.schema, feature))
      return;
    // A split of the missing values from all others can lie below 0 too, and sends 0 right.
    const bool parts_missing = split.missing_left && feature.absent == Absent::unknown;
    const double threshold = split.thresholds[0];
    const double zero = apply_steps(part.input_steps[split.feature], 0);
    if (parts_missing || threshold >= zero || std::isinf(threshold)) return;
    fail(source, ": feature ", quote(feature.name),
         " was trained on values below 0, which no packet has; if they stood for an absent field, ",
         R"(train on 0 or NaN instead, and otherwise give it "absent" in a schema)");
  });
}

/// The model's schema with no type over 32 bits. A float becomes a u32 if trees split it between
/// values that only a u32 tells apart, as they do addresses.
inline Schema narrowed_schema(const Model& model) {
  std::set<std::string> large;
  for_all_splits(model, [&](const ModelBase& part, const Split& split) {
    const auto& steps = part.input_steps[split.feature];
    for (const double threshold : split.thresholds) {
      if (threshold > apply_steps(steps, 0x1p24) && threshold < apply_steps(steps, 0x1p32))
        large.insert(part.schema.features[split.feature].name);
    }
  });
  Schema schema = without_assumptions(model.schema());
  schema.typed = true;
  for (Feature& feature : schema.features) {
    if (feature.type.width() <= 32) continue;
    const bool is_whole = feature.type.is_integer() || large.contains(feature.name);
    feature.type = FeatureType(!is_whole ? "f32" : feature.type.is_signed() ? "i32" : "u32");
    if (is_whole && is_missing_when_absent(feature)) feature.absent = Absent::zero;
  }
  return schema;
}

/// Refuses features of over 32 bits, and names a schema that would serve.
inline void check_narrow(const Model& model, const std::string& source, std::string_view target) {
  try {
    check_narrow_features(model.schema(), target);
  } catch (const Error& error) {
    fail(source, ": ", error.what(), "; if the values fit its types, this schema would serve: ",
         schema_json(narrowed_schema(model)).dump());
  }
}

}  // namespace innet::detail
