#pragma once

#include <algorithm>
#include <memory>

#include <innet/models/any_model.hpp>
#include <innet/pipeline/graph/operations.hpp>

namespace innet::detail {

/// Keeps a part's whole operations, so that the graph of the cascade has them too.
inline void splice_origins(Pipeline& pipeline, Pipeline& own, Splicer& splicer) {
  for (const auto& theirs : std::exchange(own.outline.origins, {})) {
    if (widths_in(*theirs, own) != theirs->widths) continue;  // The part was edited.
    Origin ours{splicer.copy(theirs->whole), {}, theirs->widths};
    for (const Step& step : theirs->steps) ours.steps.push_back(splicer.copy(step));
    pipeline.outline.origins.push_back(std::make_shared<const Origin>(std::move(ours)));
  }
}

/// Appends the steps of `own`, which is a part's pipeline, to `section`. Returns its label.
inline FieldId splice_part(Pipeline& pipeline, std::vector<Step>& section, Pipeline own,
                           const std::vector<std::uint32_t>& columns, const std::string& prefix) {
  Splicer splicer(own, pipeline, prefix);
  for (FieldId f = 0; f < columns.size(); ++f) {
    splicer.bind(f, columns[f]);
    Feature& feature = pipeline.schema.features[columns[f]];
    const auto& range = own.schema.features[f].range;
    if (!range) continue;
    const auto before = feature.range.value_or(*range);
    feature.range = {std::max(before.min, range->min), std::min(before.max, range->max),
                     before.or_missing && range->or_missing};
    if (feature.range->min > feature.range->max) {
      fail("the models give feature ", quote(feature.name),
           " ranges that do not meet; give it a min and a max in a schema");
    }
  }
  for (auto* steps : {&own.ingress, &own.egress}) {
    for (Step& step : *steps) section.push_back(splicer.copy(std::move(step)));
    steps->clear();
  }
  const auto label = splicer.field(own.outputs[0].field);
  splice_origins(pipeline, own, splicer);

  pipeline.epsilon = std::max(pipeline.epsilon, own.epsilon);
  pipeline.keeps_ties = pipeline.keeps_ties && own.keeps_ties;
  pipeline.approximate = pipeline.approximate || own.approximate;
  own.fields.clear();
  own.outputs.clear();
  pipeline.outline.parts.push_back(std::make_shared<const Pipeline>(std::move(own)));
  return label;
}

/// The first model runs in ingress. In egress every group's model runs side by side, and the table
/// `route` takes the answer of the group that was picked. A group of one class needs no steps.
///
/// `map_part(p)` gives the pipeline of `cascade.parts[p]`.
template <class MapPart>
Pipeline map_cascade(const Cascade& cascade, const MapPart& map_part) {
  Pipeline pipeline = start_pipeline(cascade.schema);
  pipeline.classes = cascade.classes;
  Table route{"route"};
  const auto add_part = [&](std::size_t p, std::vector<Step>& section, const std::string& prefix) {
    const auto label = at_place(cascade.name_of(p), [&] {
      return splice_part(pipeline, section, map_part(p), cascade.columns[p], prefix);
    });
    route.keys.push_back({label, MatchKind::ternary});
    return to_index(route.keys.size() - 1);
  };
  const auto equals = [&](std::uint32_t key, std::uint64_t value) {
    return Match{key, low_bits(pipeline.fields[route.keys[key].field].width), value, value};
  };
  // A model that never gives its last labels may have no bits for them.
  const auto can_hold = [&](std::uint32_t key, std::uint64_t value) {
    return value <= equals(key, 0).mask;
  };

  add_part(0, pipeline.ingress, "first_");
  for (std::size_t g = 0; g < cascade.labels.size(); ++g) {
    const auto& labels = cascade.labels[g];
    const bool picked = can_hold(0, g);
    if (labels.size() > 1) {
      const auto key = add_part(g + 1, pipeline.egress, concat("group_", g, "_"));
      for (std::size_t k = 1; picked && k < labels.size() && can_hold(key, k); ++k)
        route.entries.push_back({{equals(0, g), equals(key, k)}, labels[k]});
    }
    if (picked && g > 0) route.entries.push_back({{equals(0, g)}, labels[0]});
  }
  route.default_action = cascade.labels[0][0];
  for (std::uint64_t k = 0; k < cascade.classes.size(); ++k) route.actions.push_back({k});
  route.outputs = {add_field(pipeline, "label", width_for(cascade.classes.size() - 1))};
  pipeline.outputs.push_back({route.outputs[0]});
  pipeline.egress.emplace_back(std::move(route));
  return pipeline;
}

}  // namespace innet::detail
