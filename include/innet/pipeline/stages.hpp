#pragma once

#include <algorithm>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

namespace innet {

/// The longest chain of tables and ALU steps in which each reads what the one before it wrote.
/// A switch that does one step to a field in a stage needs at least this many stages.
inline std::size_t stage_count(const Pipeline& pipeline) {
  std::vector<std::size_t> ready(pipeline.fields.size());  // The stage that wrote each field.
  std::size_t stages = 0;
  for (const Step* step : detail::steps_of(pipeline)) {
    std::size_t after = 0;
    if (const auto* table = std::get_if<Table>(step)) {
      for (const Key& key : table->keys) after = std::max(after, ready[key.field]);
      for (const FieldId field : table->outputs) ready[field] = after + 1;
    } else {
      const auto& alu = std::get<Alu>(*step);
      for (const Operand& x : {alu.a, alu.b, alu.c}) {
        if (x.is_field) after = std::max(after, ready[x.value]);
      }
      ready[alu.target] = after + 1;
    }
    stages = std::max(stages, after + 1);
  }
  return stages;
}

}  // namespace innet
