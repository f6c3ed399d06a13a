#pragma once

#include <numeric>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include <innet/core/order.hpp>
#include <innet/pipeline/pipeline.hpp>

/// What is asked of a pipeline's Step and a graph's Operation alike. An id is a field's in the one,
/// and a value's in the other.
namespace innet::detail {

/// Calls `read(id)` for each id that `step` reads, and then `write(id)` for each that it writes.
/// Both get references, so they can renumber the step.
template <class AnyStep, class Read, class Write>
void for_each_id(AnyStep& step, const Read& read, const Write& write) {
  const auto operand = [&](auto& x) {
    if (x.is_field) read(x.value);
  };
  const auto visit = [&](auto& own) {
    if constexpr (requires { own.keys; }) {
      for (auto& key : own.keys) read(key.field);
      for (auto& id : own.outputs) write(id);
    } else if constexpr (requires { own.op; }) {
      for (auto* x : {&own.a, &own.b, &own.c}) operand(*x);
    } else if constexpr (requires { own.terms; }) {
      for (auto& term : own.terms) operand(term);
    } else if constexpr (requires { own.scores; }) {
      for (auto& id : own.scores) read(id);
    } else if constexpr (requires { own.cases; }) {
      for (auto& one : own.cases) read(one.condition), operand(one.value);
      operand(own.otherwise);
    } else if constexpr (requires { own.vectors; }) {
      for (auto& id : own.vectors) read(id);
    } else {
      for (auto& word : own.words) std::for_each(word.begin(), word.end(), read);
    }
    if constexpr (requires { own.target; }) write(own.target);
  };
  std::visit(visit, step);
}

template <class AnyStep>
std::vector<FieldId> ids_read(const AnyStep& step) {
  std::vector<FieldId> ids;
  for_each_id(
      step, [&](std::uint64_t id) { ids.push_back(to_index(id)); }, [](FieldId) {});
  return ids;
}

template <class AnyStep>
std::vector<FieldId> ids_written(const AnyStep& step) {
  if (const auto* table = std::get_if<Table>(&step)) return table->outputs;
  FieldId target = 0;
  for_each_id(
      step, [](std::uint64_t) {}, [&](FieldId id) { target = id; });
  return {target};
}

/// For each of the `ids` of a Pipeline or a Graph, how many operands, keys and outputs read it.
template <class Program>
std::vector<std::size_t> count_reads(const Program& program, std::size_t ids) {
  std::vector<std::size_t> reads(ids);
  for (const auto* step : steps_of(program)) {
    for (const FieldId id : ids_read(*step)) ++reads[id];
  }
  for (const Output& output : program.outputs) ++reads[output.field];
  return reads;
}

/// Lets `visit` change each table of a Pipeline or a Graph.
template <class Program, class Visit>
void for_each_table(Program& program, const Visit& visit) {
  for (auto* section : {&program.ingress, &program.egress}) {
    for (auto& step : *section) {
      if (auto* table = std::get_if<Table>(&step)) visit(*table);
    }
  }
}

/// For each field, whether egress needs the value that ingress leaves in it. None does if there
/// are no egress steps, since ingress then gives the result.
inline std::vector<bool> bridged_fields(const Pipeline& pipeline) {
  std::vector<bool> live(pipeline.fields.size());
  if (pipeline.egress.empty()) return live;
  for (const Output& output : pipeline.outputs) live[output.field] = true;
  for (auto step = pipeline.egress.rbegin(); step != pipeline.egress.rend(); ++step) {
    for (const FieldId field : ids_written(*step)) live[field] = false;
    for (const FieldId field : ids_read(*step)) live[field] = true;
  }
  return live;
}

/// Keeps the names of fields, or of tables, distinct.
class Names {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }

  /// `name` if it is free. No two callers pass the same `number`.
  std::string fresh(std::string name, std::size_t number) {
    while (!taken_.insert(name).second) name += concat("_", number);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
};

/// Copies steps from one pipeline for another, which gains each field when it is first used.
class Splicer {
 public:
  /// `prefix` begins the name of each new field and table.
  Splicer(const Pipeline& from, Pipeline& to, std::string prefix)
      : from_(from), to_(to), prefix_(std::move(prefix)), fields_(from.fields.size()) {}

  /// Makes a field stand for one that the other pipeline has already.
  void bind(FieldId theirs, FieldId ours) { fields_[theirs] = ours; }

  FieldId field(FieldId theirs) {
    auto& ours = fields_[theirs];
    const auto& [name, width] = from_.fields[theirs];
    if (!ours) ours = add_field(to_, concat(prefix_, name), width);
    return *ours;
  }

  template <class AnyStep>
  AnyStep copy(AnyStep step) {
    if (auto* table = std::get_if<Table>(&step)) table->name.insert(0, prefix_);
    const auto rename = [&](auto& id) { id = field(to_index(id)); };
    for_each_id(step, rename, rename);
    return step;
  }

 private:
  const Pipeline& from_;
  Pipeline& to_;
  std::string prefix_;
  std::vector<std::optional<FieldId>> fields_;
};

}  // namespace innet::detail
