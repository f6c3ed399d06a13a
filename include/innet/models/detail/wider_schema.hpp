#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include <innet/models/model.hpp>

namespace innet::detail {

/// The feature that takes every value of both, if they mean the same by the values that they share.
inline std::optional<Feature> widest_of(Feature a, const Feature& b) {
  const auto takes = [](const FeatureType& wide, const FeatureType& narrow) {
    return wide == narrow || (narrow.is_integer() && wide == narrow.or_missing()) ||
           (narrow.is_float() && wide == FeatureType("f64"));
  };
  const bool may_be_missing = is_missing_when_absent(a) || is_missing_when_absent(b);
  a.absent = std::max(a.absent, b.absent);
  if (takes(b.type, a.type)) a.type = b.type;
  const bool agree = takes(a.type, b.type) && is_missing_when_absent(a) == may_be_missing &&
                     a.field == b.field && a.range == b.range;
  return agree ? std::optional(std::move(a)) : std::nullopt;
}

/// `model` with the features of `schema`, whose types take all that its own do. Its answers stay.
inline Model with_wider_schema(const Model& model, const Schema& schema) {
  return ModelAccess::visit(model, [&]<class Form>(Form form) {
    if constexpr (std::same_as<Form, Cascade>) {
      for (std::size_t p = 0; p < form.parts.size(); ++p) {
        form.parts[p] = std::make_shared<const Model>(
            with_wider_schema(*form.parts[p], form.schema_of(p, schema)));
      }
    } else {
      for (std::size_t f = 0; f < form.features(); ++f) {
        const FeatureType& type = form.schema.features[f].type;
        if (!type.is_float() || type == schema.features[f].type) continue;
        auto& steps = form.input_steps[f];
        steps.insert(steps.begin(), {InputStep::Op::round_to_f32});
      }
    }
    form.schema = schema;
    return Model(std::move(form), model.notes());
  });
}

}  // namespace innet::detail
