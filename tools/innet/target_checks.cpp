#include <innet/io/json/schema.hpp>
#include <innet/io/models/feature_choices.hpp>
#include <innet/pipeline/analysis/narrow_features.hpp>

#include "commands.hpp"

namespace innet::cli {
namespace {

/// Adds the names of the features that trees split between values that only a u32 tells apart, as
/// they do addresses.
void find_large_integers(const Model& model, std::set<std::string>& names) {
  detail::ModelAccess::visit(model, [&]<class Form>(const Form& form) {
    if constexpr (std::same_as<Form, Cascade>) {
      for (const auto& part : form.parts) find_large_integers(*part, names);
    } else if constexpr (detail::TreeForm<Form>) {
      detail::for_each_split(form, [&](const Split& split) {
        const auto seen = [&](double x) {
          return detail::apply_steps(form.input_steps[split.feature], x);
        };
        for (const double threshold : split.thresholds) {
          if (threshold > seen(0x1p24) && threshold < seen(0x1p32))
            names.insert(form.schema.features[split.feature].name);
        }
      });
    }
  });
}

}  // namespace

void check_target_takes(const Model& model, const std::string& source, const std::string& target) {
  const auto& features = model.schema().features;
  const auto has_field = [](const Feature& feature) { return !feature.field.empty(); };
  if (target != "cuda" && target != "microc" &&
      std::all_of(features.begin(), features.end(), has_field))
    check_no_fillers(model, source);
  if (target != "p4-tna" && target != "microc") return;
  try {
    detail::check_narrow_features(model.schema(), target);
  } catch (const Error& error) {
    std::set<std::string> large;
    find_large_integers(model, large);
    Schema schema = detail::without_assumptions(model.schema());
    schema.typed = true;
    for (Feature& feature : schema.features) {
      if (feature.type.width() <= 32) continue;
      const bool is_whole = feature.type.is_integer() || large.contains(feature.name);
      feature.type = FeatureType(!is_whole ? "f32" : feature.type.is_signed() ? "i32" : "u32");
      if (is_whole && detail::is_missing_when_absent(feature)) feature.absent = Absent::zero;
    }
    detail::fail(source, ": ", error.what(),
                 "; if the values fit its types, this schema would serve: ",
                 detail::schema_json(schema).dump());
  }
}

}  // namespace innet::cli
