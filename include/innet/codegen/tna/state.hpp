#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <innet/codegen/generated/tna.hpp>
#include <innet/codegen/tna/state_cells.hpp>
#include <innet/flow/size.hpp>
#include <innet/pipeline/stages/frame_state.hpp>

namespace innet::detail::tna {

/// What the program's registers hold, if it has any.
inline std::optional<StateSize> state_size(const Pipeline& pipeline, bool keeps_flows = false) {
  const StateSchedule state(pipeline.schema, keeps_flows);
  if (state.empty() || !p4::reads_headers(pipeline)) return std::nullopt;
  return StateSize{state.options(), state.bits(Scope::flow), state.bits(Scope::host)};
}

/// Writes the flow and host state, from targets/tna/state.p4 and slots.p4.
///
/// The rest of the program gives it `meta.ip_version` and the addresses in the parser, and the
/// header fields of `StateSchedule::inputs` in stage 0, each in its `state_member`. From the stage
/// `slot_stages(Scope::flow).folds()` on, it may read `slot_index` and `meta.flow_claim`.
class StateWriter {
 public:
  StateWriter(Writer& out, const StateSchedule& state, const Schema& schema, const Layout& layout,
              std::string name)
      : out_(out), state_(state), schema_(schema), layout_(layout), name_(std::move(name)) {
    check_tofino_state(state);
  }

  /// These go before the struct of the metadata.
  void declare_types() const {
    if (state_.empty()) return;
    out_.open("struct owner_t");
    out_.line("int<32> tag;");
    out_.line("int<32> latest;  // The time of its latest packet.");
    out_.close();
    out_.line();
    for (const StateMember& member : members_) {
      if (member.container == 0) continue;
      const auto place = concat("(\"ingress\", \"meta.", name_of(member), "\"");
      out_.line("@pa_solitary", place, ") @pa_container_size", place, ", ", member.container, ")");
    }
    for (FieldId f = 0; f < schema_.features.size(); ++f) {
      const Slice& key = layout_.value(f);
      if (state_.find(schema_.features[f].field) != nullptr && can_be_solitary(key))
        out_.line("@pa_solitary(\"ingress\", \"", key.field, "\")");
    }
  }

  void declare_members() const {
    for (const StateMember& member : members_)
      out_.line(member.is_signed ? "int<" : "bit<", member.width, "> ", name_of(member), ";");
  }

  void start_members() const {
    for (const StateMember& member : members_) out_.line("meta.", name_of(member), " = 0;");
  }

  /// The registers, actions and tables of ingress.
  void declare() const {
    if (state_.empty()) return;
    out_.fill(generated::tna_state_p4, {{"IDLE_TICKS", state_.options().idle_ticks()},
                                        {"READS_DIRECTION", state_.reads_direction()}});
    for (const Scope scope : state_.scopes()) declare_slots(scope);
    for (const StateCell& cell : state_.cells())
      CellWriter(out_, state_, cell, schema_, layout_).run();
    out_.line();
    for (const Call& call : calls()) {
      if (call.action.empty()) continue;
      out_.line("@stage(", call.stage, ") table ", call.table, " { size = 1; actions = { ",
                call.action, "; } const default_action = ", call.action, "(); }");
    }
  }

  /// Only a packet that meets `is_read` changes the state. Write this outside any `if`: a Tofino 1
  /// begins no later table until all those of a branch are done.
  void apply(std::string_view is_read) const {
    for (const Call& call : calls(is_read)) {
      if (call.condition.empty()) {
        out_.line(call.table, ".apply();");
      } else {
        out_.line("if (", call.condition, ") { ", call.table, ".apply(); }");
      }
    }
  }

 private:
  struct Call {
    std::size_t stage;
    std::string table;
    std::string action;  ///< If the table has no key, and does nothing but this.
    std::string condition;
  };

  static std::string name_of(const StateMember& member) { return identifier_part(member.name); }

  std::vector<Call> calls(std::string_view is_read = "") const {
    std::vector<Call> all;
    const auto run = [&](std::size_t stage, const std::string& action, std::string condition = "") {
      all.push_back({stage, "do_" + action, action, std::move(condition)});
    };
    if (!state_.empty()) run(StateSchedule::clock_stage, "read_clock");
    for (const Scope scope : state_.scopes()) {
      const auto stages = slot_stages(scope);
      const std::string own(detail::name_of(scope));
      run(stages.hash, "hash_" + own + "_own");
      run(stages.hash, "hash_" + own + "_swapped");
      run(stages.order(), "order_" + own + "_hashes");
      run(stages.touch(), "touch_" + own, concat(is_read, " && meta.ip_version != 0"));
      all.push_back({stages.claim(), "claim_" + own, "", ""});
      run(stages.folds(), "count_without_" + own + "_slot", "meta." + own + "_claim == TAKEN");
    }
    if (state_.reads_direction())
      run(slot_stages(Scope::flow).touch(), "set_direction", "meta.hash_excess != 0");
    for (const StateCell& cell : state_.cells()) {
      all.push_back({cell.stage, "track_" + identifier_part(cell.field.name), "", ""});
      const Slice value{state_member(cell.field.name), cell.value_bits()};
      for (const FieldId f : cell.late_keys) {
        const Feature& feature = schema_.features[f];
        const auto room = width_for(saturation_of(feature));
        run(cell.stage + 1, concat("finish_key_", f),
            cell.is_cut_for(feature) ? value.part(room, value.width).text() + " != 0" : "");
      }
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const Call& a, const Call& b) { return a.stage < b.stage; });
    return all;
  }

  void declare_slots(Scope scope) const {
    // A slot is stale only if its owner is surely idle, though time has run back by the idle time.
    constexpr unsigned quarter = 0x4000;
    const auto idle_steps = state_.options().idle_ticks() / 4'096 + 1;
    const auto slots = state_.slots(scope);
    out_.fill(generated::tna_slots_p4,
              {{"NAME", name_},
               {"SCOPE", detail::name_of(scope)},
               {"IS_FLOW", scope == Scope::flow},
               {"READS_DIRECTION", scope == Scope::flow && state_.reads_direction()},
               {"SLOTS", slots},
               {"INDEX_BITS", index_bits(slots)},
               {"INDEX", slot_index(scope, slots)},
               {"LATEST", quarter + 2 * idle_steps},
               {"EARLIEST", quarter - idle_steps},
               {"CLAIM_STAGE", slot_stages(scope).claim()}});
  }

  Writer& out_;
  const StateSchedule& state_;
  const Schema& schema_;
  const Layout& layout_;
  std::string name_;
  std::vector<StateMember> members_ = members_of(state_);
};

}  // namespace innet::detail::tna
