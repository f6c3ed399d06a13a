#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include <innet/models/model.hpp>

namespace innet::detail {

/// The feature that takes every value of both, if they mean the same by the values that they share.
inline std::optional<Feature> widest_of(Feature a, Feature b) {
  const auto takes = [](const FeatureType& wide, const FeatureType& narrow) {
    return wide == narrow || (narrow.is_integer() && wide == narrow.or_missing()) ||
           (narrow.is_float() && wide == FeatureType("f64"));
  };
  const bool may_be_missing = is_missing_when_absent(a) || is_missing_when_absent(b);
  a.absent = std::max(a.absent, b.absent);
  if (b.unseen == Unseen::refused) a.unseen = b.unseen;
  a.is_dropped = a.is_dropped && b.is_dropped;
  if (a.range && b.range)
    a.range->or_missing = b.range->or_missing = a.range->or_missing || b.range->or_missing;
  if (takes(b.type, a.type)) a.type = b.type;
  const bool agree = takes(a.type, b.type) && is_missing_when_absent(a) == may_be_missing &&
                     a.field == b.field && a.range == b.range;
  return agree ? std::optional(std::move(a)) : std::nullopt;
}

/// Adjusts `form` so that its answers stay the same once its feature `f` is widened to `wide`.
template <class Form>
void keep_answers(Form& form, std::size_t f, const Feature& wide) {
  const Feature& own = form.schema.features[f];
  auto& steps = form.input_steps[f];
  if (own.type.is_float() && own.type != wide.type)
    steps.insert(steps.begin(), {InputStep::Op::round_to_f32});

  // An absent field was 0, and is now missing. The models that compute refuse a missing value.
  const bool took_zero =
      own.absent == Absent::unstated && !own.field.empty() && !own.type.may_be_missing();
  if (!took_zero || !is_missing_when_absent(wide)) return;
  if constexpr (TreeForm<Form>) {
    for (auto& tree : form.trees) {
      for (auto& [split, values] : tree.nodes) {
        if (split.feature == f) split.missing_left = split.goes_left(apply_steps(steps, 0));
      }
    }
  } else if constexpr (std::same_as<Form, BinaryNetwork>) {
    fail("feature ", quote(own.name), " is 0 when absent in one model, and may be missing in ",
         "another; ", absent_advice);
  }
}

/// `model` with the features of `schema`, whose types take all that its own do. Its answers stay.
inline Model with_wider_schema(const Model& model, const Schema& schema) {
  if (ModelAccess::is_outside(model)) return model;  // Only its own code knows what it can take.
  return ModelAccess::visit(model, [&]<class Form>(Form form) {
    if constexpr (std::same_as<Form, Cascade>) {
      for (std::size_t p = 0; p < form.parts.size(); ++p) {
        form.parts[p] = std::make_shared<const Model>(
            with_wider_schema(*form.parts[p], form.schema_of(p, schema)));
      }
    } else {
      for (std::size_t f = 0; f < form.features(); ++f) keep_answers(form, f, schema.features[f]);
    }
    form.schema = schema;
    if constexpr (!TreeForm<Form> && !std::same_as<Form, Cascade>) {
      for (std::size_t f = 0; f < form.features(); ++f) {
        auto& range = form.schema.features[f].range;
        if (range && !form.fills_missing(f)) range->or_missing = false;
      }
    }
    return Model(std::move(form), model.notes());
  });
}

}  // namespace innet::detail
