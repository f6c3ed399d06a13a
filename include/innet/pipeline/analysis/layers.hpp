#pragma once

#include <optional>
#include <vector>

#include <innet/pipeline/analysis/steps.hpp>

namespace innet::detail {

/// The tables of a graph or a pipeline, sorted by what they read. The engine and the verifier both
/// start here.
///
/// A feature table is keyed on one feature alone. A code table is keyed on nothing but what
/// feature tables wrote. The other steps see the features only through the code tables.
struct Layers {
  /// Where a code comes from: `feature_tables[feature][table]->outputs[output]`.
  struct Source {
    std::uint32_t feature;
    std::uint32_t table;
    std::uint32_t output;
  };

  std::vector<std::vector<const Table*>> feature_tables;  ///< For each feature.
  std::vector<std::optional<Source>> sources;             ///< For each field.
  std::vector<const Table*> code_tables;
  std::vector<std::size_t> rest;  ///< The other steps, by position in `steps_of`.
};

/// `program` is a Graph or a Pipeline, and has `ids` values or fields. Nothing if it is not in
/// layers: if another step reads a feature or a code, or if a feature table's or code table's
/// output has a second writer.
template <class Program>
std::optional<Layers> find_layers(const Program& program, std::size_t ids) {
  const auto features = program.schema.features.size();
  Layers layers;
  layers.feature_tables.resize(features);
  layers.sources.resize(ids);
  std::vector<unsigned> writers(ids);
  std::vector<FieldId> written_once;
  bool layered = true;
  const auto is_code = [&](const Key& key) { return layers.sources[key.field].has_value(); };
  const auto read_late = [&](FieldId id) {
    layered = layered && id >= features && !layers.sources[id];
  };

  const auto steps = steps_of(program);
  for (std::size_t n = 0; n < steps.size(); ++n) {
    for (const FieldId id : ids_written(*steps[n])) ++writers[id];
    const auto* table = std::get_if<Table>(steps[n]);
    if (table != nullptr && table->keys.size() == 1 && table->keys[0].field < features) {
      auto& siblings = layers.feature_tables[table->keys[0].field];
      for (std::uint32_t i = 0; i < table->outputs.size(); ++i) {
        layers.sources[table->outputs[i]] = {table->keys[0].field, to_index(siblings.size()), i};
      }
      siblings.push_back(table);
    } else if (table != nullptr && std::all_of(table->keys.begin(), table->keys.end(), is_code)) {
      layers.code_tables.push_back(table);
    } else {
      for (const FieldId id : ids_read(*steps[n])) read_late(id);
      layers.rest.push_back(n);
      continue;
    }
    written_once.insert(written_once.end(), table->outputs.begin(), table->outputs.end());
  }
  for (const Output& output : program.outputs) read_late(output.field);
  for (const FieldId id : written_once) layered = layered && writers[id] == 1;
  return layered ? std::optional(std::move(layers)) : std::nullopt;
}

}  // namespace innet::detail
