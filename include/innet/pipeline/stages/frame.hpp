#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <innet/pipeline/pipeline.hpp>
#include <innet/pipeline/stages/frame_keys.hpp>
#include <innet/pipeline/stages/frame_parts.hpp>
#include <innet/pipeline/stages/frame_policy.hpp>
#include <innet/pipeline/stages/frame_state.hpp>
#include <innet/pipeline/stages/header_vector.hpp>
#include <innet/schema/detail/packet_schema.hpp>

/// What targets/tna/main.p4 takes of a switch. The figures are from p4c-barefoot's logs.
namespace innet::detail {

/// Stage 0 copies header fields, with a table for each of `tna::cases` that it needs. Returns how
/// many that is, and counts the containers of the headers that they read.
inline std::size_t add_header_reads(Frame& frame, const Schema& schema,
                                    std::vector<const PacketField*> fields) {
  const auto chain_of = [](PacketPart part) -> std::size_t {
    if (part < PacketPart::ip) return part == PacketPart::vlan ? 1 : 0;
    return part < PacketPart::ports ? 2 : 3;
  };
  constexpr std::array<std::size_t, 4> cases{2, 1, 3, 2};  // And one more if a field is missing.
  std::array<std::size_t, 4> tables{};
  for (const Feature& feature : schema.features) {
    const PacketField* const field = find_packet_field(feature.field);
    if (field == nullptr) continue;
    if (field->derived != Derived::state) fields.push_back(field);
    const auto chain = chain_of(field->part);
    if (feature.absent == Absent::missing && may_lack(schema, feature))
      tables.at(chain) = cases.at(chain) + 1;
  }
  std::set<std::pair<PacketPart, unsigned>> seen;
  for (const PacketField* field : fields) {
    const auto chain = chain_of(field->part);
    tables.at(chain) = std::max(tables.at(chain), cases.at(chain));
    const auto byte = field->derived == Derived::no ? field->place.first / 8 : 64;
    if (seen.emplace(field->part, byte).second)
      add_container(frame.ingress_containers, field->width);
  }
  return tables[0] + tables[1] + tables[2] + tables[3];
}

inline void add_sign_tables(Frame& frame, const Pipeline& pipeline) {
  using enum Resource;
  for (const auto& [floats, stage] : sign_tables(pipeline.schema, held_keys(pipeline))) {
    frame.before.push_back(
        frame_part("f32 keys", stage, {{sram, 2}, {exact_key, 4}, {action_data, 16}}));
    for (const FieldId f : floats) frame.key_written[f] = stage;
  }
}

inline void add_guards(Frame& frame, const Pipeline& pipeline, bool from_headers) {
  using enum Resource;
  const auto reads = count_reads(pipeline, pipeline.fields.size());
  for (const GuardTable& table : guard_tables(pipeline.schema, from_headers, frame.key_written)) {
    for (const auto& [feature, is_uncut, width] : table.keys) {
      if (is_uncut || reads[feature] == 0) add_container(frame.ingress_containers, width);
    }
    // A block has 11 nibbles, and a table needs one more than its keys, for the version.
    const auto blocks = round_up(2 * table.key_bytes + 1, 11) / 11;
    frame.before.push_back(frame_part("guard", table.stage,
                                      {{ternary_tables, 1},
                                       {tcam, blocks},
                                       {sram, 1},
                                       {ternary_key, round_up(11 * blocks, 2) / 2},
                                       {exact_key, 1}}));
  }
}

inline Frame frame_of(const Pipeline& pipeline, const FrameOptions& options) {
  using enum Resource;
  const Schema& schema = pipeline.schema;
  const bool from_headers = reads_headers(pipeline);
  const StateSchedule state(from_headers ? schema : Schema(), options.sticks);
  // The MAC addresses, a reply's lengths, the ports, the parser's error, the flags, and the
  // compiler's own mirror session.
  Frame frame{.key_written = std::vector<std::size_t>(schema.features.size()),
              .ingress_containers = {5, 11, 2},
              .egress_containers = {4, 2, 1}};
  std::size_t branches = 2;  // Each of the first `if` in ingress is a table, with its condition.
  if (from_headers) {
    branches = options.policy && labels_only_ip(schema) ? 5 : 4;
    branches += add_header_reads(frame, schema, metadata_fields(state, options.policy));
  }
  frame.before.push_back(frame_part("features", 0, {{tables, branches}, {exact_key, 8}}));
  frame.before.back().data_for_16_bits = 16;
  add_sign_tables(frame, pipeline);
  for (auto& part : frame.before) part.is_common = true;
  add_state(frame, state);
  add_guards(frame, pipeline, from_headers);

  frame.after.push_back(frame_part("result", 0, {{tables, 1}, {exact_key, 2}}));
  if (from_headers && !options.policy) {  // The answer may reach the MAC through a hash.
    const auto parts = blocks_for(pipeline.fields[pipeline.outputs[0].field].width, 16);
    frame.after.push_back(frame_part("result in the MAC", 0,
                                     {{tables, parts}, {exact_key, 16}, {action_data, 4 * parts}}));
  }
  for (auto& part : frame.after) part.is_common = true;
  const bool in_ingress = pipeline.egress.empty() || options.policy;
  for (std::size_t i = 0; i < reply_outputs(pipeline); ++i) {
    add_container(in_ingress ? frame.ingress_containers : frame.egress_containers,
                  pipeline.fields[pipeline.outputs[i].field].width);
  }
  if (options.policy) add_policy(frame, pipeline, state, options.sticks);
  return frame;
}

}  // namespace innet::detail
