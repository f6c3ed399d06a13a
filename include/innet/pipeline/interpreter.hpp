#pragma once

#include <span>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

namespace innet {
namespace detail {

/// `declared` has the width of each field. The step may also be an expanded graph's.
template <class Declared, class AnyStep>
void run_step(const Declared& declared, const AnyStep& step, std::uint64_t* fields) {
  if (const auto* table = std::get_if<Table>(&step)) {
    const auto& values = look_up(*table, [&](FieldId field) { return fields[field]; });
    for (std::size_t i = 0; i < values.size(); ++i) fields[table->outputs[i]] = values[i];
    return;
  }
  const auto& [op, target, a, b, c] = std::get<Alu>(step);
  const auto read = [&](const Operand& x) { return x.is_field ? fields[x.value] : x.value; };
  fields[target] = evaluate(op, read(a), read(b), read(c)) & low_bits(declared[target].width);
}

/// The value of every field once `row` has been through the pipeline.
inline std::vector<std::uint64_t> final_fields(const Pipeline& pipeline,
                                               std::span<const double> row) {
  check_row_size(pipeline.schema, row.size());
  std::vector<std::uint64_t> fields(pipeline.fields.size());
  for (std::size_t f = 0; f < row.size(); ++f) {
    fields[f] = checked_key(pipeline.schema.features[f], row[f]);
  }
  for (const Step& step : pipeline.ingress) run_step(pipeline.fields, step, fields.data());
  for (const Step& step : pipeline.egress) run_step(pipeline.fields, step, fields.data());
  return fields;
}

}  // namespace detail

/// Runs one row through the tables in the plainest way. This is the definition of a pipeline;
/// Engine gives the same answers fast. The pipeline is well formed, as every mapper's is.
inline Prediction interpret(const Pipeline& pipeline, std::span<const double> row) {
  const auto fields = detail::final_fields(pipeline, row);
  Prediction prediction;
  if (!pipeline.classes.empty()) {
    prediction.label = detail::to_index(fields[pipeline.outputs[0].field]);
    if (has_confidence(pipeline))
      prediction.confidence = static_cast<std::uint8_t>(fields[pipeline.outputs[1].field]);
    return prediction;
  }
  for (const Output& output : pipeline.outputs) {
    const double score = detail::score_of(output, fields[output.field]);
    prediction.values.push_back(detail::apply_link(pipeline.link, score));
  }
  return prediction;
}

}  // namespace innet
