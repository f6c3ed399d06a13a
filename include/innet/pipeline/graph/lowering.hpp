#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <innet/pipeline/graph/operations.hpp>

/// The passes with which `lower` begins and ends. Those between them are in expand.hpp.
namespace innet::detail::passes {

/// Throws Error unless the expansion of `operation` is defined.
inline void check_shape(const Graph& graph, const Operation& operation) {
  const auto reads = ids_read(operation).size();
  bool valid = true;
  if (const auto* argmax = std::get_if<Graph::Argmax>(&operation)) {
    auto sorted = argmax->order;
    std::sort(sorted.begin(), sorted.end());
    valid = reads > 0 && sorted == identity_order(reads);
  } else if (const auto* search = std::get_if<Graph::Survivor>(&operation)) {
    valid = reads > 0;
    for (const auto& word : search->words) valid = valid && !word.empty();
  } else if (std::holds_alternative<Graph::Guard>(operation)) {
    valid = !std::get<Graph::Guard>(operation).cases.empty();
  } else if (std::holds_alternative<Graph::Intersection>(operation)) {
    valid = reads > 0;
  }
  if (valid) return;
  fail("value ", graph.values[ids_written(operation)[0]].name,
       " lacks inputs, or its order does not list each score once");
}

/// Checks what every pass relies on: each value is written once, before it is read, and stays
/// within its range. It changes nothing.
inline void check_graph(const Graph& graph) {
  std::vector<bool> written(graph.schema.features.size(), true);
  written.resize(graph.values.size());
  const auto read = [&](std::uint64_t id) {
    if (id >= written.size() || !written[id]) fail("value ", id, " is read unwritten");
  };
  const auto write = [&](ValueId id) {
    if (id >= written.size() || written[id]) fail("value ", id, " is written twice, or is none");
    written[id] = true;
  };
  for (const auto& [name, width, largest, home, place] : graph.values) {
    if (width < 1 || width > 64) fail("value ", name, " has ", width, " bits, not 1 to 64");
    if (largest > low_bits(width) || home >= written.size() || graph.values[home].width != width) {
      fail("value ", name, " does not fit its field");
    }
  }
  for (const Operation* operation : steps_of(graph)) {
    for_each_id(*operation, read, write);
    check_shape(graph, *operation);
    const bool is_never_cut = std::holds_alternative<Graph::Sum>(*operation) ||
                              std::holds_alternative<Graph::Argmax>(*operation);
    const auto ranges =
        is_never_cut ? std::vector{graph.uncut_range(*operation)} : graph.ranges_of(*operation);
    const auto targets = ids_written(*operation);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const Graph::Value& value = graph.values[targets[i]];
      if (ranges[i] <= value.largest) continue;
      fail("value ", value.name, " can be ", ranges[i], ", past its range of ", value.largest);
    }
  }
  for (const Output& output : graph.outputs) read(output.field);
}

/// The whole operations of `graph`, in order, before they have any steps.
inline std::vector<Origin> whole_operations(const Graph& graph) {
  std::vector<Origin> origins;
  for (const Operation* operation : steps_of(graph)) {
    if (std::holds_alternative<Table>(*operation) || std::holds_alternative<Alu>(*operation))
      continue;
    origins.push_back({*operation, {}, {}});
  }
  return origins;
}

/// Gives a field to each value that is written and reuses none, and returns every value's field.
///
///     before: values  s', s (both at home in s), wins, wins
///     after:  fields  s, wins, wins_3
inline std::vector<FieldId> assign_fields(const Graph& graph, Pipeline& pipeline) {
  std::vector<bool> has_field(graph.schema.features.size(), true);
  has_field.resize(graph.values.size());
  for (const Operation* operation : steps_of(graph)) {
    for (const ValueId id : ids_written(*operation)) has_field[graph.values[id].home] = true;
  }
  std::vector<std::pair<std::uint64_t, ValueId>> homes;
  for (ValueId id = 0; id < has_field.size(); ++id) {
    if (has_field[id]) homes.emplace_back(graph.values[id].place, id);
  }
  std::sort(homes.begin(), homes.end());

  Names names;
  std::vector<FieldId> of_home(graph.values.size());
  for (const auto& [place, id] : homes) {
    const auto name = names.fresh(graph.values[id].name, pipeline.fields.size());
    of_home[id] = add_field(pipeline, name, graph.values[id].width);
  }
  std::vector<FieldId> fields;
  fields.reserve(graph.values.size());
  for (const Graph::Value& value : graph.values) fields.push_back(of_home[value.home]);
  return fields;
}

/// Writes an expanded graph as a pipeline, and notes in its outline which steps each of `origins`
/// became. The values from `first_temporary` on are those that the expansion added.
///
///     before: s' = a + b;  s = s' + c
///     after:  s = a + b;   s = s + c     outline: these two steps are s = sum(a, b, c)
inline Pipeline write_steps(Graph graph, std::vector<Origin> origins = {},
                            std::size_t first_temporary = SIZE_MAX) {
  Pipeline pipeline;
  pipeline.schema = graph.schema;
  copy_claims(graph, pipeline);
  const auto fields = assign_fields(graph, pipeline);
  auto holds = identity_order(pipeline.fields.size());  // For each field, the value in it now.
  const auto rename = [&](auto& id) { id = fields[id]; };
  const auto read = [&](auto& id) {
    if (holds[fields[id]] != id) fail("value ", id, " is read after its field was reused");
    rename(id);
  };
  const auto write = [&](ValueId& id) {
    holds[fields[id]] = id;
    rename(id);
  };

  Names table_names;
  auto origin = origins.begin();
  const auto add = [&](Operation& operation, std::vector<Step>& section) {
    const auto targets = ids_written(operation);
    for_each_id(operation, read, write);
    if (auto* table = std::get_if<Table>(&operation)) {
      table->name =
          table_names.fresh(table->name, pipeline.ingress.size() + pipeline.egress.size());
      section.emplace_back(std::move(*table));
    } else {
      section.emplace_back(std::get<Alu>(operation));
    }
    const bool ends_origin = origin != origins.end() && targets == ids_written(origin->whole);
    if (!ends_origin && (targets.empty() || targets[0] < first_temporary)) return;
    origin->steps.push_back(section.back());
    if (!ends_origin) return;
    for_each_id(origin->whole, rename, rename);
    origin->widths = widths_in(*origin, pipeline);
    pipeline.outline.origins.push_back(std::make_shared<const Origin>(std::move(*origin++)));
  };
  for (Operation& operation : graph.ingress) add(operation, pipeline.ingress);
  for (Operation& operation : graph.egress) add(operation, pipeline.egress);
  for (Output& output : pipeline.outputs) read(output.field);
  return pipeline;
}

}  // namespace innet::detail::passes
