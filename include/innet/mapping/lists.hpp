#pragma once

#include <algorithm>
#include <utility>

#include <innet/firewall/lists.hpp>
#include <innet/pipeline/analysis/steps.hpp>
#include <innet/schema/detail/packet_schema.hpp>

namespace innet::detail {

inline bool has_block_list(const Firewall& lists) {
  const auto denies = [](const FirewallEntry& entry) { return entry.access == Access::deny; };
  return std::any_of(lists.entries.begin(), lists.entries.end(), denies);
}

/// A classifier's tables and those of its lists, as one pipeline. `lists` is from `map_firewall`,
/// with `is_list`. Its features follow the model's, as `lists.*`, and so do the two `list_classes`.
/// An IP packet that is on a list has that class, with a confidence of 100.
inline Pipeline with_list_tables(Pipeline model, Pipeline lists) {
  Schema schema = model.schema;
  schema.labels_every_frame = !labels_only_ip(schema);
  const auto first = to_index(schema.features.size());
  for (const Feature& feature : lists.schema.features)
    schema.features.emplace_back(feature).name.insert(0, "lists.");
  Pipeline joined = start_pipeline(schema);

  Splicer of_lists(lists, joined, "lists_");
  for (FieldId f = 0; f < lists.schema.features.size(); ++f) of_lists.bind(f, first + f);
  for (Step& step : lists.ingress) joined.ingress.push_back(of_lists.copy(std::move(step)));
  const auto labels = model.classes.size();
  const auto label_width = width_for(labels + 1);
  const auto is_listed = add_field(joined, "lists_hit", 1);
  const auto list_label = add_field(joined, "lists_class", label_width);
  Table table{
      "lists_classes",
      {{first, MatchKind::ternary}, {of_lists.field(lists.outputs[0].field), MatchKind::ternary}},
      {is_listed, list_label},
      {{0, 0}, {1, labels}, {1, labels + 1}}};
  const Match is_ip{0, 4, 4, 4};  // Both versions have this bit, and any other frame has 0.
  table.entries = {{{is_ip, {1, 3, 0, 0}}, 1}, {{is_ip, {1, 3, 1, 1}}, 2}};
  joined.ingress.emplace_back(std::move(table));

  Splicer of_model(model, joined, "");
  for (FieldId f = 0; f < first; ++f) of_model.bind(f, f);
  for (Step& step : model.ingress) joined.ingress.push_back(of_model.copy(std::move(step)));
  for (Step& step : model.egress) joined.egress.push_back(of_model.copy(std::move(step)));
  const auto choose = [&](std::size_t output, const char* name, unsigned width, Operand listed) {
    const auto own = Operand::field(of_model.field(model.outputs[output].field));
    const auto target = add_field(joined, name, width);
    (joined.egress.empty() ? joined.ingress : joined.egress)
        .emplace_back(Alu{Alu::Op::select, target, Operand::field(is_listed), listed, own});
    model.outputs[output].field = target;
  };
  choose(0, "lists_label", label_width, Operand::field(list_label));
  if (has_confidence(model)) choose(1, "lists_confidence", 8, Operand::constant(100));

  // What the model's mapper claims of its tables holds as before.
  model.schema = std::move(joined.schema);
  model.fields = std::move(joined.fields);
  model.ingress = std::move(joined.ingress);
  model.egress = std::move(joined.egress);
  model.classes.insert(model.classes.end(), list_classes.begin(), list_classes.end());
  model.outline.origins.clear();
  return model;
}

}  // namespace innet::detail
