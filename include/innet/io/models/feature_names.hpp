#pragma once

#include <algorithm>
#include <string>

#include <innet/schema/schema.hpp>

/// Whether a schema's features are a model's. Going by position alone could swap two of them.
namespace innet::detail {

/// LightGBM writes `_` for the spaces around a name, which are not part of it.
inline std::string unpadded(const std::string& name) {
  const auto first = std::min(name.find_first_not_of('_'), name.size());
  return name.substr(first, name.find_last_not_of('_') + 1 - first);
}

/// A feature is known by what it says that it stands for, or else by its name and its field.
inline bool stands_for(const Feature& feature, const Feature& original) {
  const auto names_it = [&](const std::string& name) {
    const auto is = [&](const std::string& other) {
      return !other.empty() && unpadded(fold_name(other)) == unpadded(fold_name(name));
    };
    return !name.empty() && (is(original.name) || is(original.stands_for) || is(original.field));
  };
  return feature.stands_for.empty() ? names_it(feature.name) || names_it(feature.field)
                                    : names_it(feature.stands_for);
}

inline void check_feature_count(const Schema& schema, std::size_t features) {
  if (schema.features.size() != features) {
    fail("the model has ", features, " features, but the schema has ", schema.features.size());
  }
}

/// Refuses `schema` unless it lists the features of `model` in their order.
inline void check_schema_fits(const Schema& schema, const Schema& model) {
  const auto& originals = model.features;
  check_feature_count(schema, originals.size());
  for (std::size_t f = 0; model.named && f < originals.size(); ++f) {
    const Feature& feature = schema.features[f];
    const auto& claimed = feature.stands_for.empty() ? feature.name : feature.stands_for;
    const auto is_claimed = [&](const Feature& other) { return other.name == claimed; };
    if (is_claimed(originals[f])) continue;
    // Another feature's exact name counts for more than a likeness to this one's.
    auto other = std::find_if(originals.begin(), originals.end(), is_claimed);
    if (other == originals.end()) {
      if (stands_for(feature, originals[f])) continue;
      other = std::find_if(originals.begin(), originals.end(),
                           [&](const Feature& one) { return stands_for(feature, one); });
    }
    if (other != originals.end()) {
      fail(quote(claimed), " is the model's feature ", other - originals.begin(),
           " but the schema's feature ", f, "; list the features in the model's order");
    }
    fail("the schema's feature ", f, " is ", quote(claimed), ", but the model's is ",
         quote(originals[f].name),
         R"(; use that name or, if they are the same, add "stands_for": )",
         quote(originals[f].name));
  }
}

}  // namespace innet::detail
