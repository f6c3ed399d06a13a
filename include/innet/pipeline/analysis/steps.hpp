#pragma once

#include <optional>
#include <string>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

namespace innet::detail {

inline std::vector<FieldId> fields_read(const Step& step) {
  std::vector<FieldId> fields;
  if (const auto* table = std::get_if<Table>(&step)) {
    for (const Key& key : table->keys) fields.push_back(key.field);
  } else {
    const auto& alu = std::get<Alu>(step);
    for (const Operand& x : {alu.a, alu.b, alu.c}) {
      if (x.is_field) fields.push_back(to_index(x.value));
    }
  }
  return fields;
}

inline std::vector<FieldId> fields_written(const Step& step) {
  const auto* table = std::get_if<Table>(&step);
  return table != nullptr ? table->outputs : std::vector{std::get<Alu>(step).target};
}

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

  Step copy(Step step) {
    if (auto* table = std::get_if<Table>(&step)) {
      table->name.insert(0, prefix_);
      for (Key& key : table->keys) key.field = field(key.field);
      for (FieldId& output : table->outputs) output = field(output);
      return step;
    }
    auto& alu = std::get<Alu>(step);
    for (Operand* x : {&alu.a, &alu.b, &alu.c}) {
      if (x->is_field) x->value = field(to_index(x->value));
    }
    alu.target = field(alu.target);
    return step;
  }

 private:
  const Pipeline& from_;
  Pipeline& to_;
  std::string prefix_;
  std::vector<std::optional<FieldId>> fields_;
};

}  // namespace innet::detail
