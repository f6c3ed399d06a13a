#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <innet/pipeline/stages/stage_room.hpp>

namespace innet::detail {

/// As many stages as a program needs, and what lies in each.
class StageList {
 public:
  struct Stage {
    StageRoom room;
    std::vector<Fit::Item> items{};
  };

  explicit StageList(const Profile& profile) : capacity_(stage_capacity(profile)) {}

  bool fits_a_stage(const Demand& demand) const { return !StageRoom(capacity_).take(demand); }

  /// Puts `item` in stage `at` if that has room for it. What no stage could hold overfills an empty
  /// one, and with `must` it overfills any.
  bool try_place(std::size_t at, const Demand& demand, Fit::Item item, bool must = false) {
    while (stages_.size() <= at) stages_.push_back({StageRoom(capacity_)});
    Stage& stage = stages_[at];
    const auto waits_for = [&](std::optional<Resource> lacking) {
      if (!lacking || must || stage.items.empty()) return false;
      ++amount(waits_, *lacking);
      return true;
    };
    if (waits_for(stage.room.plainly_lacks(demand))) return false;
    StageRoom room = stage.room;
    const auto lacks = room.take(demand);
    if (waits_for(lacks)) return false;
    auto before = stage.room.used();
    auto after = room.used();
    if (lacks && !too_large_) {
      const auto have = amount(capacity_, *lacks);
      too_large_ = {*lacks, at, std::max(amount(after, *lacks), have + 1) - have, item.name};
    }
    item.tcam_blocks = amount(after, Resource::tcam) - amount(before, Resource::tcam);
    item.sram_blocks = amount(after, Resource::sram) - amount(before, Resource::sram);
    stage.room = std::move(room);
    stage.items.push_back(std::move(item));
    return true;
  }

  /// What a part of the frame takes of this profile, which may be a share of a switch.
  Demand demand_of(const Frame::Part& part) const {
    const auto whole = stage_capacity(Profile());
    const auto borne = [&](std::size_t needed, std::size_t r) {
      return part.is_common ? needed * std::min(capacity_[r], whole[r]) / whole[r] : needed;
    };
    Demand demand;
    for (std::size_t r = 0; r < whole.size(); ++r) demand.amounts[r] = borne(part.needs[r], r);
    demand.action_data[1] =
        borne(part.data_for_16_bits, static_cast<std::size_t>(Resource::action_data)) / 2;
    return demand;
  }

  /// The first stage to try for what is ready at `at`. Looking no further back keeps the time
  /// linear for a model of many times the switch's size.
  std::size_t first_to_try(std::size_t at) const {
    constexpr std::size_t window = 64;
    return std::max(at, stages_.size() - std::min(stages_.size(), window));
  }

  const std::vector<Stage>& stages() const { return stages_; }
  /// How often something passed a stage by for lack of each resource.
  const StageAmounts& waits() const { return waits_; }
  const std::optional<Fit::Shortfall>& too_large() const { return too_large_; }

 private:
  StageAmounts capacity_;
  std::vector<Stage> stages_;
  StageAmounts waits_{};
  std::optional<Fit::Shortfall> too_large_;
};

}  // namespace innet::detail
