#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <innet/pipeline/stages/frame_parts.hpp>
#include <innet/pipeline/stages/state_schedule.hpp>

namespace innet::detail {

/// A member of the metadata that the TNA program has for its state.
struct StateMember {
  std::string name;  ///< With an underscore for each dot.
  unsigned width;
  /// The size of a container that it must have to itself, or 0 if the compiler may choose. Tables
  /// that write one container cannot share a stage, and an ALU reads 32 bits only from one.
  unsigned container = 0;
  bool is_signed = false;
};

inline std::vector<StateMember> members_of(const StateSchedule& state) {
  if (state.empty()) return {};
  std::vector<StateMember> members{{"now", 32, 32, true}, {"ip_version", 8}};
  for (unsigned word = 0; word < 4; ++word) {
    members.push_back({concat("source_", word), 32});
    if (state.has(Scope::flow)) members.push_back({concat("destination_", word), 32});
  }
  for (const PacketField* field : state.inputs())
    members.push_back({std::string(field->name), field->width});
  for (const Scope scope : state.scopes()) {
    for (const auto* name : {"_place", "_tag"})
      members.push_back({concat(name_of(scope), name), 32, 32});
    for (const auto* name : {"_age", "_claim"})
      members.push_back({concat(name_of(scope), name), 8, 8});
  }
  if (state.reads_direction())
    members.insert(members.end(), {{"hash_excess", 32}, {"direction", 8, 8}});
  for (const StateCell& cell : state.cells()) {
    if (cell.is_kept)
      members.push_back({std::string(cell.field.name), cell.value_bits(), cell.cell_bits()});
  }
  return members;
}

/// Adds the tables and the containers of codegen/tna/state.hpp, and when they write their keys.
inline void add_state(Frame& frame, const StateSchedule& state) {
  using enum Resource;
  const auto add = [&](std::string name, std::size_t stage,
                       std::initializer_list<std::pair<Resource, std::size_t>> amounts = {}) {
    frame.before.emplace_back(frame_part(std::move(name), stage, amounts)).is_fixed = true;
  };
  // An ALU's operands have fixed places in a group of 16 bytes of the exact key input.
  constexpr std::size_t alu_bytes = 16;
  const auto add_matched = [&](std::string name, std::size_t stage, std::size_t blocks) {
    add(std::move(name), stage,
        {{ternary_tables, 1},
         {tcam, 1},
         {sram, blocks + 1},
         {ternary_key, 5},
         {exact_key, alu_bytes},
         {action_data, 4}});
  };

  if (!state.empty()) add("clock", StateSchedule::clock_stage);
  for (const Scope scope : state.scopes()) {
    const auto own = slot_stages(scope);
    const auto slots = state.slots(scope);
    const auto name = [&](const char* part) { return concat(name_of(scope), " ", part); };
    add(name("hashes"), own.hash,
        {{tables, 2}, {exact_key, scope == Scope::flow ? 80 : 48}, {action_data, 8}});
    add(name("place"), own.order());
    add(name("age"), own.touch(),
        {{sram, register_blocks(slots, StateSchedule::touch_bits)},
         {exact_key, alu_bytes},
         {action_data, 4}});
    add_matched(name("slots"), own.claim(), register_blocks(slots, StateSchedule::owner_bits));
    add(name("counter"), own.folds(), {{sram, StateSchedule::counter_blocks}, {exact_key, 1}});
  }
  if (state.reads_direction())
    add("flow direction", slot_stages(Scope::flow).touch(), {{exact_key, 4}});
  for (const StateCell& cell : state.cells()) {
    const std::string name(cell.field.name);
    add_matched(name, cell.stage, register_blocks(state.slots(cell.field.scope), cell.cell_bits()));
    // A gap lies across the halves of its ALU's word, and so can go only to a whole word.
    if (cell.is_gap()) frame.ingress_containers[2] += 1 + cell.late_keys.size();
    if (cell.key) frame.key_written.at(*cell.key) = cell.stage;
    for (const auto f : cell.late_keys) {
      add(name + " key", cell.stage + 1, {{exact_key, 4}});
      frame.key_written.at(f) = cell.stage + 1;
    }
  }
  for (const StateMember& member : members_of(state))
    add_container(frame.ingress_containers, std::max(member.width, member.container));
}

}  // namespace innet::detail
