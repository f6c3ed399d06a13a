#pragma once

#include <optional>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

namespace innet::detail {

/// A pipeline's steps, sorted by what they read. The engine and the verifier both start here.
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
  std::vector<const Step*> rest;
};

/// Nothing if the pipeline is not in layers: if another step reads a feature or a code, or if a
/// feature table's or code table's output has a second writer.
inline std::optional<Layers> find_layers(const Pipeline& pipeline) {
  const auto features = pipeline.schema.features.size();
  Layers layers;
  layers.feature_tables.resize(features);
  layers.sources.resize(pipeline.fields.size());
  std::vector<unsigned> writers(pipeline.fields.size());
  std::vector<FieldId> written_once;
  bool layered = true;
  const auto is_code = [&](const Key& key) { return layers.sources[key.field].has_value(); };
  const auto read_late = [&](std::uint64_t field) {
    layered = layered && field >= features && !layers.sources[field];
  };

  for (const Step* step : steps_of(pipeline)) {
    if (const auto* alu = std::get_if<Alu>(step)) {
      for (const Operand& operand : {alu->a, alu->b, alu->c}) {
        if (operand.is_field) read_late(operand.value);
      }
      ++writers[alu->target];
      layers.rest.push_back(step);
      continue;
    }
    const auto& table = std::get<Table>(*step);
    for (const FieldId field : table.outputs) ++writers[field];
    if (table.keys.size() == 1 && table.keys[0].field < features) {
      auto& siblings = layers.feature_tables[table.keys[0].field];
      for (std::uint32_t i = 0; i < table.outputs.size(); ++i) {
        layers.sources[table.outputs[i]] = {table.keys[0].field, to_index(siblings.size()), i};
      }
      siblings.push_back(&table);
    } else if (std::all_of(table.keys.begin(), table.keys.end(), is_code)) {
      layers.code_tables.push_back(&table);
    } else {
      for (const Key& key : table.keys) read_late(key.field);
      layers.rest.push_back(step);
      continue;
    }
    written_once.insert(written_once.end(), table.outputs.begin(), table.outputs.end());
  }
  for (const Output& output : pipeline.outputs) read_late(output.field);
  for (const FieldId field : written_once) layered = layered && writers[field] == 1;
  return layered ? std::optional(std::move(layers)) : std::nullopt;
}

}  // namespace innet::detail
