#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <innet/pipeline/graph/operations.hpp>

namespace innet::detail {

/// For each stub in a graph, by its first output, the pipeline's table that has its entries.
using StubbedTables = std::map<ValueId, const Table*>;

/// Puts a well-formed pipeline into SSA form, step for step. It matches no patterns: a whole
/// operation comes back only where the steps are exactly those that `lower` noted for it.
class Lifter {
 public:
  Lifter(const Pipeline& pipeline, std::span<const std::shared_ptr<const Origin>> origins,
         std::set<const Table*> left_out = {}, StubbedTables* stubbed = nullptr)
      : pipeline_(pipeline),
        left_out_(std::move(left_out)),
        stubbed_(stubbed),
        graph_(pipeline.schema),
        holds_(identity_order(graph_.values.size())) {
    if (stubbed != nullptr) stubbed->clear();
    copy_claims(pipeline, graph_);
    graph_.values.clear();
    graph_.values.reserve(pipeline.fields.size());
    for (const auto& [name, width] : pipeline.fields) graph_.add_value(name, width);
    holds_.resize(pipeline.fields.size(), unwritten);
    for (const auto& origin : origins) origins_[ids_written(origin->steps[0])[0]] = origin.get();
  }

  /// Nothing if some step reads a field that was only a temporary of a whole operation.
  std::optional<Graph> run() {
    auto ingress = lift(pipeline_.ingress);
    graph_.egress = lift(pipeline_.egress);
    graph_.ingress = std::move(ingress);
    for (Output& output : graph_.outputs) output.field = read(output.field);
    return reads_temporary_ ? std::nullopt : std::optional(std::move(graph_));
  }

 private:
  static constexpr ValueId unwritten = ~ValueId{0};
  static constexpr ValueId temporary = unwritten - 1;

  bool has_value(FieldId field) const { return holds_[field] < temporary; }

  ValueId read(FieldId field) {
    reads_temporary_ = reads_temporary_ || !has_value(field);
    return has_value(field) ? holds_[field] : field;
  }

  /// A field's first value has the field's own number.
  ValueId write(FieldId field) {
    if (holds_[field] == unwritten) return holds_[field] = field;
    const auto& [name, width] = pipeline_.fields[field];
    return holds_[field] = reuse_field(graph_, field, graph_.add_value(name, width));
  }

  /// Whether a sum's additions still fit their fields, now that its tables may have other entries.
  bool never_overflows(const Origin& origin) const {
    std::map<std::uint64_t, std::uint64_t> partial;
    const auto largest = [&](const Operand& x) {
      if (!x.is_field) return x.value;
      return partial.contains(x.value) ? partial[x.value] : graph_.values[holds_[x.value]].largest;
    };
    for (const Step& step : origin.steps) {
      const auto& [op, target, a, b, c] = std::get<Alu>(step);
      const auto room = low_bits(pipeline_.fields[target].width);
      if (largest(a) > room || largest(b) > room - largest(a)) return false;
      const auto total = largest(a) + largest(b);
      partial[target] = total;
    }
    return true;
  }

  /// The whole operation that `steps` begin with, if there is one and it still holds.
  const Origin* origin_of(std::span<const Step> steps) const {
    const auto* first = std::get_if<Alu>(steps.data());
    if (first == nullptr || !origins_.contains(first->target)) return nullptr;
    const Origin& origin = *origins_.at(first->target);
    bool holds = origin.steps.size() <= steps.size() &&
                 std::equal(origin.steps.begin(), origin.steps.end(), steps.begin(), same_step) &&
                 widths_in(origin, pipeline_) == origin.widths;
    for (const FieldId field : ids_read(origin.whole)) holds = holds && has_value(field);
    const bool is_sum = std::holds_alternative<Graph::Sum>(origin.whole);
    return holds && (!is_sum || never_overflows(origin)) ? &origin : nullptr;
  }

  /// A table may have been renamed.
  static bool same_step(const Step& first, const Step& second) {
    const auto* a = std::get_if<Table>(&first);
    const auto* b = std::get_if<Table>(&second);
    if (a == nullptr || b == nullptr)
      return a == b && std::get<Alu>(first) == std::get<Alu>(second);
    return a->keys == b->keys && a->outputs == b->outputs && a->actions == b->actions &&
           a->entries == b->entries && a->default_action == b->default_action;
  }

  /// Gives the outputs of a table that is left out their values and ranges.
  void take_as_inputs(const Table& table) {
    const auto ranges = largest_outputs(table);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const ValueId id = write(table.outputs[i]);
      graph_.values[id].largest = ranges[i];
    }
  }

  std::vector<Operation> lift(std::span<const Step> steps) {
    while (!steps.empty()) {
      const Origin* origin = origin_of(steps);
      const auto own = steps.first(origin != nullptr ? origin->steps.size() : 1);
      const auto* table = std::get_if<Table>(own.data());
      steps = steps.subspan(own.size());
      if (table != nullptr && left_out_.contains(table)) {
        take_as_inputs(*table);
        continue;
      }
      const bool is_stub =
          stubbed_ != nullptr && table != nullptr && origin == nullptr && !table->outputs.empty();
      auto operation =
          origin != nullptr  ? origin->whole
          : is_stub          ? Operation(Table{
                          table->name, table->keys, table->outputs, {largest_outputs(*table)}})
          : table != nullptr ? Operation(*table)
                             : Operation(std::get<Alu>(own[0]));
      const auto result = ids_written(own.back());
      for_each_id(
          operation, [&](auto& id) { id = read(to_index(id)); }, [&](auto& id) { id = write(id); });
      for (const Step& step : own.first(own.size() - 1)) {
        if (const auto field = ids_written(step)[0]; field != result[0]) holds_[field] = temporary;
      }
      if (is_stub) stubbed_->emplace(ids_written(operation)[0], table);
      graph_.append(std::move(operation));
    }
    return std::exchange(graph_.ingress, {});
  }

  const Pipeline& pipeline_;
  std::set<const Table*> left_out_;
  StubbedTables* stubbed_;
  Graph graph_;
  std::vector<ValueId> holds_;                ///< For each field, the value in it now.
  std::map<FieldId, const Origin*> origins_;  ///< By the field that their first step writes.
  bool reads_temporary_ = false;
};

/// The graph of a well-formed pipeline. The tables in `left_out` are not copied: their outputs are
/// values that no operation writes. The first value in each field has that field's number.
///
/// Given `stubbed`, the other tables are not copied either. Each becomes a stub, which has its
/// keys, its outputs and their ranges, and no entries.
inline Graph lift_pipeline(const Pipeline& pipeline, const std::set<const Table*>& left_out = {},
                           StubbedTables* stubbed = nullptr) {
  auto graph = Lifter(pipeline, pipeline.outline.origins, left_out, stubbed).run();
  return graph ? *std::move(graph) : Lifter(pipeline, {}, left_out, stubbed).run().value();
}

}  // namespace innet::detail
