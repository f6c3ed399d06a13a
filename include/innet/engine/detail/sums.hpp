#pragma once

#include <map>
#include <optional>
#include <vector>

#include <innet/pipeline/analysis/layers.hpp>

namespace innet::detail::engine {

/// The steps after the code tables, with the additions of their outputs taken out.
struct Sums {
  /// For each code table: which of its outputs add to which sum.
  std::vector<std::multimap<std::uint32_t, std::uint32_t>> outputs_by_sum;
  std::vector<std::uint64_t> starts;
  Pipeline rest;  ///< Its first fields are the sums, which may need cutting to their width.
};

class SumFolder {
 public:
  SumFolder(const Pipeline& pipeline, const Layers& layers)
      : pipeline_(pipeline), layers_(layers), forms_(pipeline.fields.size()) {
    for (std::uint32_t t = 0; t < layers.code_tables.size(); ++t) {
      const auto& outputs = layers.code_tables[t]->outputs;
      for (std::uint32_t i = 0; i < outputs.size(); ++i) forms_[outputs[i]] = {0, {{t, i}}, true};
    }
    sums_.outputs_by_sum.resize(layers.code_tables.size());
  }

  Sums run() {
    auto step = layers_.rest.begin();
    while (step != layers_.rest.end() && fold(**step)) ++step;
    Pipeline& rest = sums_.rest;
    for (; step != layers_.rest.end(); ++step) rest.ingress.push_back(**step);
    rest.classes = pipeline_.classes;
    rest.outputs = pipeline_.outputs;
    rest.link = pipeline_.link;

    // Sums keep the order of their fields, so that a tree's sums stay next to each other.
    std::vector<bool> used(forms_.size());
    for_each_field([&](auto& field) { used[field] = true; });
    std::vector<FieldId> new_ids(forms_.size());
    for (const bool sums : {true, false}) {
      for (FieldId field = 0; field < forms_.size(); ++field) {
        if (!used[field] || forms_[field].has_value() != sums) continue;
        new_ids[field] = add_field(rest, "", pipeline_.fields[field].width);
        if (!sums) continue;
        sums_.starts.push_back(forms_[field]->constant);
        for (const auto& [table, output] : forms_[field]->terms) {
          sums_.outputs_by_sum[table].emplace(new_ids[field], output);
        }
      }
    }
    for_each_field([&](auto& field) { field = new_ids[field]; });
    return std::move(sums_);
  }

 private:
  /// A field's value, but for the cut to its width.
  struct Form {
    std::uint64_t constant = 0;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> terms{};
    bool is_output = false;  ///< Of a code table, so that it is never cut.
  };

  /// Takes `sum = x + y`, where y is a constant or a table's output, and x is that or the sum.
  bool fold(const Step& step) {
    const auto* alu = std::get_if<Alu>(&step);
    if (alu == nullptr || alu->op != Alu::Op::add) return false;
    const auto is_plain = [&](const Operand& x) {
      return !x.is_field || forms_[x.value]->is_output;
    };
    const bool continues = alu->a.is_field && alu->a.value == alu->target;
    if (!is_plain(alu->b) || !(continues || is_plain(alu->a))) return false;

    if (!continues) forms_[alu->target] = Form{};
    Form& sum = *forms_[alu->target];
    for (const Operand& x : {continues ? Operand{} : alu->a, alu->b}) {
      if (x.is_field) {
        sum.terms.push_back(forms_[x.value]->terms[0]);
      } else {
        sum.constant += x.value;
      }
    }
    return true;
  }

  template <class Visit>
  void for_each_field(const Visit& visit) {
    for (Output& output : sums_.rest.outputs) visit(output.field);
    for (Step& step : sums_.rest.ingress) {
      if (auto* table = std::get_if<Table>(&step)) {
        for (Key& key : table->keys) visit(key.field);
        for (FieldId& field : table->outputs) visit(field);
        continue;
      }
      auto& [op, target, a, b, c] = std::get<Alu>(step);
      visit(target);
      for (Operand* operand : {&a, &b, &c}) {
        if (operand->is_field) visit(operand->value);
      }
    }
  }

  const Pipeline& pipeline_;
  const Layers& layers_;
  std::vector<std::optional<Form>> forms_;
  Sums sums_;
};

}  // namespace innet::detail::engine
