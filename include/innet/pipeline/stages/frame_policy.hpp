#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <innet/pipeline/pipeline.hpp>
#include <innet/pipeline/stages/frame_state.hpp>

/// What targets/tna/policy.p4 takes of a switch.
namespace innet::detail {

/// Only ingress can choose a port or send a digest, so with a policy it runs the egress steps too.
inline Pipeline all_in_ingress(Pipeline pipeline) {
  for (Step& step : pipeline.egress) pipeline.ingress.push_back(std::move(step));
  pipeline.egress.clear();
  return pipeline;
}

/// The header fields that the state or an event needs in the metadata.
inline std::vector<const PacketField*> metadata_fields(const StateSchedule& state, bool policy) {
  auto fields = state.inputs();
  for (const auto* name : {"ip.proto", "l4.srcport", "l4.dstport"}) {
    const PacketField* const field = find_packet_field(name);
    if (policy && std::count(fields.begin(), fields.end(), field) == 0) fields.push_back(field);
  }
  return fields;
}

/// The parts of an event's five-tuple that the state does not have in the metadata already.
inline std::vector<StateMember> event_members(const StateSchedule& state) {
  std::vector<StateMember> members{
      {"ip_version", 8}, {"ip.proto", 8}, {"l4.srcport", 16}, {"l4.dstport", 16}};
  for (const auto* end : {"source_", "destination_"}) {
    for (unsigned word = 0; word < 4; ++word) members.push_back({concat(end, word), 32});
  }
  for (const StateMember& own : members_of(state))
    std::erase_if(members, [&](const StateMember& member) { return member.name == own.name; });
  return members;
}

/// The sizes of the policy's tables, for this many labels.
struct PolicySizes {
  PolicySizes(std::size_t labels, bool has_confidence, bool sticks)
      : answers(labels * (has_confidence ? 101 : 1) * 5 / 4 + 1),
        rows((sticks ? 2 : 1) * labels + 4) {}

  std::size_t answers;  ///< Labels with confidences, and room for the hashes to collide.
  std::size_t rows;     ///< Outcomes and stuck labels, and the two that the driver keeps.
};

inline void add_policy(Frame& frame, const Pipeline& pipeline, const StateSchedule& state,
                       bool sticks) {
  using enum Resource;
  const bool confident = has_confidence(pipeline);
  const PolicySizes sizes(pipeline.classes.size(), confident, sticks);
  const auto exact_blocks = [](std::size_t entries) { return 4 + entries / 2'048; };
  frame.before.push_back(frame_part("before the policy", 1, {{tables, 2}, {exact_key, 3}}));
  // It waits for the guards, and a verdict that sticks waits for the flow's slot.
  frame.first_after = sticks ? slot_stages(Scope::flow).folds() : 2;
  for (const Frame::Part& part : frame.before) {
    if (part.name == "guard") frame.first_after = std::max(frame.first_after, part.stage + 1);
  }
  if (confident) {
    frame.after.push_back(
        frame_part("policy label", 0,
                   {{sram, exact_blocks(sizes.answers)}, {exact_key, 4}, {action_data, 4}}));
  }
  if (sticks) {
    const auto blocks =
        exact_blocks(2 * sizes.answers) + register_blocks(state.slots(Scope::flow), 8);
    frame.after.push_back(
        frame_part("policy stuck", 0, {{sram, blocks}, {exact_key, 32}, {action_data, 4}}));
  }
  const auto blocks_of = [](std::size_t rows) { return round_up(rows, 512) / 512; };
  // With a stuck label, the keys of the DSCP's table may pass five bytes.
  const auto blocks = 2 * blocks_of(sizes.rows) + (sticks ? 2 : 1) * blocks_of(2 * sizes.rows);
  frame.after.push_back(frame_part("policy", confident || sticks ? 1 : 0,
                                   {{tables, 3},
                                    {ternary_tables, 3},
                                    {tcam, blocks},
                                    {sram, 12},
                                    {ternary_key, 16},
                                    {exact_key, 1},
                                    {action_data, 24}}));
  for (const StateMember& member : event_members(state))
    add_container(frame.ingress_containers, member.width);
  constexpr ContainerCounts own{8, 3, 1};
  for (std::size_t i = 0; i < own.size(); ++i) frame.ingress_containers.at(i) += own.at(i);
}

}  // namespace innet::detail
