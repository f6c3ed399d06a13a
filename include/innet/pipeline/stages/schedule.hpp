#pragma once

#include <map>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/pipeline/stages/frame_parts.hpp>
#include <innet/pipeline/stages/variables.hpp>

namespace innet::detail {

/// A lowered pipeline in a switch's stages and containers. The estimate reports it, and the TNA
/// program has the compiler follow it. It refers to the pipeline's tables.
struct Schedule {
  std::vector<stages::Value> values;
  std::array<std::vector<stages::Unit>, 2> units;  ///< Of ingress and egress.
  stages::Storage storage;
  StageList stages;
  HeaderVector header_vector{};
  std::size_t lanes = 0;   ///< The most running totals that a sum has.
  bool has_limits = true;  ///< If not, its stages are only an order.
};

namespace stages {

inline void place_frame(StageList& stages, const std::vector<Frame::Part>& parts, bool in_egress,
                        std::size_t start) {
  std::map<std::size_t, std::vector<const Frame::Part*>> by_stage;
  for (const Frame::Part& part : parts) by_stage[part.stage].push_back(&part);
  for (const auto& [stage, own] : by_stage) {
    const auto first = start + stage;
    for (const Frame::Part* part : own) {
      auto at = first;
      while (!stages.try_place(at, stages.demand_of(*part), {part->name, false, in_egress},
                               part->is_fixed))
        ++at;
      start = std::max(start, at - stage);
    }
  }
}

inline void count_containers(Schedule& schedule, const Frame& frame, const Profile& profile,
                             std::size_t section) {
  const auto& fixed = section == 0 ? frame.ingress_containers : frame.egress_containers;
  schedule.header_vector.add_loose(8, fixed[0]);
  // The compiler chooses the containers of headers and keys, and may take more wide ones than it
  // must.
  const std::size_t spare = section == 0 ? 4 : 2;
  // A share of a switch bears only its share of them, since all its functions need the headers.
  const auto add_fixed = [&](unsigned bits, std::size_t Profile::*member) {
    const auto whole = Profile().*member;
    const auto count =
        (fixed.at(size_index(bits)) + spare) * std::min(profile.*member, whole) / whole;
    for (std::size_t n = 0; n < count; ++n) schedule.header_vector.add_linked(bits, 1);
  };
  add_fixed(16, &Profile::containers_16);
  add_fixed(32, &Profile::containers_32);
  std::map<FieldId, std::pair<unsigned, std::size_t>> linked;
  for (const Variable& variable : schedule.storage.variables) {
    const auto& use = variable.uses.at(section);
    if (!use) continue;
    const auto& [leader, set] = *use;
    const auto count = blocks_for(variable.width, set.container);
    if (set.has_instructions) {
      linked.try_emplace(leader, set.container, set.in_headers).first->second.second += count;
    } else if (set.in_headers > 0 && !variable.is_whole) {
      schedule.header_vector.add_loose(set.container, count);
    } else {
      for (std::size_t n = 0; n < count; ++n) schedule.header_vector.add_linked(set.container, 1);
    }
  }
  for (const auto& [leader, set] : linked) schedule.header_vector.add_linked(set.first, set.second);
}

inline Schedule schedule_in_lanes(const Pipeline& lowered, Work work, const Profile& profile,
                                  const Frame& frame, std::size_t lanes) {
  Schedule schedule{{}, {}, {}, StageList(profile)};
  schedule.has_limits = profile.stages < Profile::unlimited;
  place_frame(schedule.stages, frame.before, false, 0);
  const std::size_t last_section = lowered.egress.empty() ? 0 : 1;
  std::array links{Links(work, lowered, false), Links(work, lowered, true)};
  std::array<std::vector<FieldId>, 2> kept;
  const auto reads = count_reads(lowered, lowered.fields.size());
  for (FieldId f = 0; f < lowered.schema.features.size(); ++f) {
    const auto& [name, width] = lowered.fields[f];
    const bool is_whole = reads[f] > 0 && width > 8 && stays_whole(lowered.schema.features[f]);
    schedule.storage.variables.push_back({name, width, true, is_whole});
    schedule.storage.of_value.push_back(f);
    kept[0].push_back(f);
  }

  for (std::size_t section = 0; section <= last_section; ++section) {
    std::vector<std::size_t> ready(work.values.size());
    for (std::size_t f = 0; section == 0 && f < frame.key_written.size(); ++f)
      ready[f] = frame.key_written[f] + 1;
    SectionPlacer placer(lowered, work, links.at(section), schedule.stages, section == 1,
                         std::move(ready), lanes);
    std::size_t answered = frame.first_after;
    for (const Output& output : lowered.outputs) {
      if (section != last_section) break;
      answered = std::max(answered, placer.ready(output.field));
      kept.at(section).push_back(output.field);
    }
    if (section == last_section) place_frame(schedule.stages, frame.after, section == 1, answered);
    schedule.lanes = std::max(schedule.lanes, placer.lanes_used());
    schedule.units.at(section) = placer.take_units();
  }

  // Ingress keeps whatever egress reads.
  kept[0].insert(kept[0].end(), kept[1].begin(), kept[1].end());
  for (const Task& task : work.sections[1]) {
    for (const FieldId id : reads_of(task)) kept[0].push_back(id);
  }
  for (std::size_t section = 0; section <= last_section; ++section) {
    const VariableAllocator allocator(schedule.storage, work.values, links.at(section),
                                      schedule.units.at(section), kept.at(section), section);
    count_containers(schedule, frame, profile, section);
  }
  schedule.values = std::move(work.values);
  return schedule;
}

}  // namespace stages

/// Whether fields must keep to groups of containers. A software switch has none.
inline bool has_groups(const Profile& profile) {
  return profile.containers_32 < Profile::unlimited;
}

/// With as many lanes for each sum as the containers allow.
inline Schedule make_schedule(const Pipeline& lowered, const Profile& profile, const Frame& frame) {
  Watch::poll();
  const auto work = stages::find_work(lowered);
  const auto has_room = [&](const Schedule& schedule) {
    const auto& vector = schedule.header_vector;
    return !has_groups(profile) ||
           (vector.most_linked() <= group_containers && vector.excess_bits(profile) == 0);
  };
  auto widest = stages::schedule_in_lanes(lowered, work, profile, frame, group_containers);
  if (has_room(widest) || widest.stages.stages().size() > profile.stages) return widest;
  for (auto lanes = widest.lanes; lanes > 1;) {
    auto narrower = stages::schedule_in_lanes(lowered, work, profile, frame, --lanes);
    if (has_room(narrower)) return narrower;
  }
  return widest;
}

}  // namespace innet::detail
