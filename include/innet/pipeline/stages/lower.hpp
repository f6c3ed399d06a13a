#pragma once

#include <vector>

#include <innet/core/watch.hpp>
#include <innet/pipeline/graph/lifting.hpp>
#include <innet/pipeline/graph/lowering.hpp>
#include <innet/pipeline/stages/lower_codes.hpp>
#include <innet/pipeline/stages/lower_ranges.hpp>
#include <innet/pipeline/stages/lower_steps.hpp>
#include <innet/pipeline/stages/lower_sums.hpp>
#include <innet/pipeline/stages/lower_widths.hpp>
#include <innet/pipeline/stages/table_cost.hpp>

namespace innet::detail {
namespace stages {

/// A table with a capacity may get other entries, so the steps after it must not count on the
/// values that it has now. `split_steps` follows, and works their ranges out anew.
inline void allow_any_entries(Graph& graph) {
  for (const Table* table : tables_of(graph)) {
    if (table->capacity == 0) continue;
    for (const ValueId id : table->outputs)
      graph.values[id].largest = low_bits(graph.values[id].width);
  }
}

/// A Tofino's driver may keep two rows of a table's TCAM, for the default and to modify an entry.
/// It refuses the last entries of a table whose blocks lack them.
inline void leave_drivers_rows(Pipeline& pipeline) {
  constexpr std::size_t kept = 2;
  for_each_table(pipeline, [](Table& table) {
    const auto size = reserved_entries(table);
    const auto is_exact = [](const Key& key) { return key.kind == MatchKind::exact; };
    if (size == 0 || std::all_of(table.keys.begin(), table.keys.end(), is_exact)) return;
    if (size + kept > round_up(size, TableCost::tcam_rows)) table.capacity = size + kept;
  });
}

}  // namespace stages

/// A pipeline that answers as the well-formed `pipeline` does, in the steps of a Tofino's stages.
/// Tables keep their sections and, unless they are joined, their names. In the result:
///
/// - Each field is written once, and there is no popcount or first_set.
/// - An add, and or xnor reads a field, and its fields all have one width.
/// - A less reads a field, its operands have one width, and their top bits are 0. Its target has
///   one bit: the sign of their difference.
/// - A shift moves some bits of a field to one of any width. A shift by 0 is a copy, and only that
///   may be of a constant.
/// - A select tests a field of at most 32 bits, and copies.
/// - What a table writes only for other tables to match is packed into whole containers.
/// - No range key is wider than `range_bits`.
inline Pipeline lower_to_stages(const Pipeline& pipeline, std::size_t range_bits) {
  Watch::poll();
  // Step for step, with no whole operations: the switch runs the steps that the verifier proved.
  Graph graph = Lifter(pipeline, {}).run().value();
  stages::allow_any_entries(graph);
  stages::count_signs(graph);
  stages::split_steps(graph);
  stages::gather_signs(graph);
  stages::join_small_tables(graph);
  stages::pack_codes(graph);
  stages::separate_fields(graph);
  stages::match_widths(graph);
  stages::fold_constants(graph);
  Pipeline lowered = passes::write_steps(std::move(graph));
  stages::expand_ranges(lowered, range_bits);
  stages::leave_drivers_rows(lowered);
  return lowered;
}

/// The bits that each field of a lowered pipeline takes in a switch. The target of a less takes
/// those of the whole difference.
inline std::vector<unsigned> stored_widths(const Pipeline& lowered) {
  std::vector<unsigned> widths;
  widths.reserve(lowered.fields.size());
  for (const Field& field : lowered.fields) widths.push_back(field.width);
  for (const Step* step : steps_of(lowered)) {
    const auto* alu = std::get_if<Alu>(step);
    if (alu == nullptr || alu->op != Alu::Op::less) continue;
    widths[alu->target] = lowered.fields[(alu->a.is_field ? alu->a : alu->b).value].width;
  }
  return widths;
}

}  // namespace innet::detail
