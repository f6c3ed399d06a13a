#pragma once

#include <cmath>
#include <set>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

namespace innet::detail {

/// Checks what the interpreter, the engine, the verifier and the emitters all rely on.
class PipelineChecker {
 public:
  explicit PipelineChecker(const Pipeline& pipeline)
      : pipeline_(pipeline), written_(pipeline.fields.size()) {}

  void run() {
    check_fields();
    std::set<std::string_view> names;
    for (const Step* step : steps_of(pipeline_)) {
      if (const auto* table = std::get_if<Table>(step)) {
        check_name(table->name, names);
        at_place(concat("table ", table->name), [&] { check(*table); });
      } else {
        check(std::get<Alu>(*step));
      }
    }
    check_outputs();
  }

 private:
  static void check_name(std::string_view name, std::set<std::string_view>& taken) {
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_";
    if (name.empty() || name.find_first_not_of(allowed) != std::string_view::npos) {
      fail("the name ", quote(name), " must be of a-z, 0-9 and _");
    }
    if (!taken.insert(name).second) fail("the name ", name, " is used twice");
  }

  void check_fields() {
    validate(pipeline_.schema);
    std::set<std::string_view> names;
    for (const auto& [name, width] : pipeline_.fields) {
      check_name(name, names);
      if (width < 1 || width > 64) fail("field ", name, " has ", width, " bits, not 1 to 64");
    }
    const auto& features = pipeline_.schema.features;
    for (std::size_t f = 0; f < features.size(); ++f) {
      if (f >= written_.size() || pipeline_.fields[f].width != features[f].type.width()) {
        fail("field ", f, " does not hold the key of feature ", quote(features[f].name));
      }
      written_[f] = true;
    }
  }

  void check_outputs() const {
    const auto& outputs = pipeline_.outputs;
    if (outputs.empty() || (!pipeline_.classes.empty() && outputs.size() > 2)) {
      fail("it has ", outputs.size(), " outputs");
    }
    for (const auto& [field, scale, offset] : outputs) {
      read(field);
      if (!std::isfinite(scale) || !std::isfinite(offset)) fail("an output's scale is not finite");
    }
    if (has_confidence(pipeline_) && read(outputs[1].field) > 255)
      fail("its confidence has more than 8 bits");
    for (const double claim :
         {pipeline_.epsilon, pipeline_.sum_unit, pipeline_.confidence_epsilon}) {
      if (!std::isfinite(claim) || claim < 0) fail("its epsilon or sum unit is ", claim);
    }
  }

  /// `read` and `write` check one use of a field, and return the largest value that it holds.
  std::uint64_t read(std::uint64_t field) const {
    if (field >= written_.size() || !written_[field]) fail("field ", field, " is read unwritten");
    return low_bits(pipeline_.fields[field].width);
  }
  std::uint64_t write(FieldId field) {
    if (field >= written_.size() || field < pipeline_.schema.features.size()) {
      fail("field ", field, " cannot be written");
    }
    written_[field] = true;
    return read(field);
  }

  void check(const Alu& alu) {
    for (const Operand& operand : {alu.a, alu.b, alu.c}) {
      if (operand.is_field) read(operand.value);
    }
    const bool shifts = alu.op == Alu::Op::shift_left || alu.op == Alu::Op::shift_right;
    if (shifts && (alu.b.is_field || alu.b.value > 63)) fail("a shift needs a constant below 64");
    write(alu.target);
  }

  void check(const Table& table) {
    std::size_t exact_keys = 0;
    for (const Key& key : table.keys) {
      read(key.field);
      exact_keys += key.kind == MatchKind::exact ? 1 : 0;
    }
    if (table.keys.empty() && !table.entries.empty()) fail("it has entries but no key");
    for (const Entry& entry : table.entries) check(table, entry, exact_keys);
    if (table.default_action >= table.actions.size()) fail("its default action does not exist");

    std::vector<std::uint64_t> largest;
    largest.reserve(table.outputs.size());
    for (const FieldId field : table.outputs) largest.push_back(write(field));
    if (std::set(table.outputs.begin(), table.outputs.end()).size() != largest.size()) {
      fail("it writes a field twice");
    }
    for (const auto& action : table.actions) {
      if (!std::equal(action.begin(), action.end(), largest.begin(), largest.end(),
                      std::less_equal{})) {
        fail("an action's values do not fit its outputs");
      }
    }
  }

  void check(const Table& table, const Entry& entry, std::size_t exact_keys) const {
    if (entry.action >= table.actions.size()) fail("an entry's action does not exist");
    std::size_t next_key = 0;
    for (const auto& [key, mask, low, high] : entry.matches) {
      if (key < next_key || key >= table.keys.size()) fail("an entry's keys are out of order");
      next_key = key + 1;
      const auto [field, kind] = table.keys[key];
      const auto all = read(field);
      const bool masked = kind == MatchKind::ternary ||
                          (kind == MatchKind::prefix && ((all ^ mask) & ((all ^ mask) + 1)) == 0);
      if ((masked ? mask > all : mask != all) || ((low | high) & ~mask) != 0 ||
          (kind == MatchKind::range ? low > high : low != high)) {
        fail("an entry does not suit the kind or width of key ", key);
      }
      exact_keys -= kind == MatchKind::exact ? 1 : 0;
    }
    if (exact_keys != 0) fail("an entry leaves out an exact key");
  }

  const Pipeline& pipeline_;
  std::vector<bool> written_;
};

inline void validate(const Pipeline& pipeline) {
  at_place("malformed pipeline", [&] { PipelineChecker(pipeline).run(); });
}

/// For the targets whose words have 32 bits.
inline void check_narrow_features(const Schema& schema, std::string_view target) {
  for (const Feature& feature : schema.features) {
    if (feature.type.width() <= 32) continue;
    fail("feature ", quote(feature.name), " is ",
         feature.type.is_float() ? "an f64" : "32 bits and a missing value", ", but ", target,
         " takes at most 32 bits");
  }
}

}  // namespace innet::detail
