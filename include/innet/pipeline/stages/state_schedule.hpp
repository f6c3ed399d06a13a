#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include <innet/net/fields.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/schema/schema.hpp>

namespace innet::detail {

/// The stages in which the TNA program finds the slot of a flow or of a host.
struct SlotStages {
  std::size_t hash;

  std::size_t order() const { return hash + 1; }  ///< Sorts the two hashes.
  std::size_t touch() const { return hash + 2; }  ///< Asks if any packet came to the slot lately.
  std::size_t claim() const { return hash + 3; }
  std::size_t folds() const { return hash + 4; }  ///< The first that knows whose the slot is.
};

/// A host's hashes need only what the parser gives. A flow's wait for its ports and protocol.
inline SlotStages slot_stages(Scope scope) { return {scope == Scope::host ? 0U : 1U}; }

/// The SRAM blocks of a register, which has a spare one to write back through.
inline std::size_t register_blocks(std::size_t slots, unsigned bits) {
  constexpr std::size_t block_bits = std::size_t{128} * 1024;
  return round_up(slots * bits, block_bits) / block_bits + 1;
}

/// A flow or host field on a Tofino: one register, and one table that runs its stateful ALU.
struct StateCell {
  StateField field;         ///< As the descriptor has it, but for what `for_tofino` changes.
  bool only_first = false;  ///< Whether only the packet that takes the slot takes part.
  unsigned width = 0;       ///< The bits at which it saturates.
  std::size_t stage = 0;
  bool is_kept = false;  ///< Whether a later stage reads its value, which is then in the metadata.
  std::optional<std::uint32_t> key{};  ///< The feature that gets its value as it is.
  /// Its other features, which the next stage finishes. They mostly saturate sooner.
  std::vector<std::uint32_t> late_keys{};

  bool is_cut_for(const Feature& feature) const { return saturation_of(feature) < low_bits(width); }
  /// Its cell is the time of the latest packet.
  bool is_gap() const { return field.input == input::gap; }
  unsigned value_bits() const { return width > 16 ? 32 : field.width > 8 ? 16 : 8; }
  unsigned cell_bits() const { return is_gap() ? 32 : value_bits(); }
};

/// The same field, with fewer stages or ALUs before it.
inline StateCell for_tofino(const StateField& field) {
  StateCell cell{field};
  FoldCondition& condition = cell.field.condition;
  if (condition.field == "flow.packets" && condition.number == 1 && condition.equal) {
    cell.only_first = true;
    condition = {};
  }
  if (field.input == input::gap && field.name != "flow.gap") cell.field.input = "flow.gap";
  // A table can match a single bit, which an ALU cannot read.
  const auto header = header_field_index(field.input);
  const bool is_flag = header < packet_fields.size() && packet_fields[header].width == 1;
  if (is_flag && field.fold == Fold::sum && field.condition.field.empty()) {
    cell.field.input = input::one;
    condition = when(field.input, 1);
  }
  return cell;
}

static_assert(std::none_of(state_fields.begin(), state_fields.end(),
                           [](const StateField& field) {
                             return field.scope == Scope::host && field.input == input::gap;
                           }),
              "for_tofino takes every gap from flow.gap");

/// Where the TNA program keeps a schema's state. The emitter and the estimate both follow it.
class StateSchedule {
 public:
  static constexpr std::size_t clock_stage = 1;  ///< Stage 0 is short of tables.
  static constexpr unsigned touch_bits = 16;
  static constexpr unsigned owner_bits = 64;
  static constexpr std::size_t counter_blocks = 2;

  /// It is empty if a feature has no field, since all then come in requests. With `keeps_flows`, it
  /// finds each flow's slot even if no feature needs that.
  explicit StateSchedule(const Schema& schema, bool keeps_flows = false)
      : options_(schema.state.value_or(StateOptions())), has_flows_(keeps_flows) {
    const auto is_sent = [](const Feature& feature) { return feature.field.empty(); };
    if (std::none_of(schema.features.begin(), schema.features.end(), is_sent)) choose_cells(schema);
    if (!cells_.empty()) place_cells();
  }

  const StateOptions& options() const { return options_; }
  bool empty() const { return !has_flows_ && !has_hosts_; }
  bool has(Scope scope) const { return scope == Scope::flow ? has_flows_ : has_hosts_; }
  std::size_t slots(Scope scope) const {
    return scope == Scope::flow ? options_.flow_slots : options_.host_slots;
  }

  /// Those that it has. Hosts come first, since a flow's field may read its host's.
  std::vector<Scope> scopes() const {
    std::vector all{Scope::host, Scope::flow};
    std::erase_if(all, [&](Scope scope) { return !has(scope); });
    return all;
  }

  /// In the order of their stages.
  const std::vector<StateCell>& cells() const { return cells_; }

  /// Null unless `name` is one of them.
  const StateCell* find(std::string_view name) const {
    const auto same = [&](const StateCell& cell) { return cell.field.name == name; };
    const auto found = std::find_if(cells_.begin(), cells_.end(), same);
    return found == cells_.end() ? nullptr : &*found;
  }

  /// The header fields that the hashes and the cells read.
  std::vector<const PacketField*> inputs() const {
    std::vector<std::string_view> names;
    if (has_flows_) names = {"ip.proto", "l4.srcport", "l4.dstport"};
    for (const StateCell& cell : cells_)
      names.insert(names.end(), {cell.field.input, cell.field.condition.field});
    std::vector<const PacketField*> fields;
    for (const PacketField& field : packet_fields) {
      if (std::count(names.begin(), names.end(), field.name) > 0) fields.push_back(&field);
    }
    return fields;
  }

  bool reads_direction() const {
    const auto reads = [](const StateCell& cell) { return cell.field.input == input::direction; };
    return std::any_of(cells_.begin(), cells_.end(), reads);
  }

  /// How many pass before every key that comes from the state can be read.
  std::size_t stages() const {
    std::size_t count = 0;
    for (const StateCell& cell : cells_)
      count = std::max(count, cell.stage + (cell.late_keys.empty() ? 1 : 2));
    return count;
  }

  /// What the registers hold for each slot, or 0 if it has no such table.
  unsigned bits(Scope scope) const {
    unsigned sum = has(scope) ? touch_bits + owner_bits : 0;
    for (const StateCell& cell : cells_) sum += cell.field.scope == scope ? cell.cell_bits() : 0;
    return sum;
  }

 private:
  static constexpr std::size_t alus_in_a_stage = 4;

  /// Each ALU has two rows of six blocks. A larger register takes the rows of the ALUs below it.
  std::size_t alus_for(Scope scope, unsigned bits) const {
    constexpr std::size_t blocks = 12;
    return std::min(alus_in_a_stage,
                    round_up(register_blocks(slots(scope), bits), blocks) / blocks);
  }

  void choose_cells(const Schema& schema) {
    std::array<unsigned, state_fields.size() + 1> widths{};  // The last is for any other name.
    std::array<bool, state_fields.size() + 1> is_read{};
    const auto need = [&](std::string_view name, unsigned bits, bool by_cell) {
      const auto f = state_field_index(name);
      widths[f] = std::max(widths[f], bits);
      is_read[f] = is_read[f] || by_cell;
    };
    for (const Feature& feature : schema.features)
      need(feature.field, width_for(saturation_of(feature)), false);
    // As in StatePlan, but by what the cells read here.
    for (std::size_t f = state_fields.size(); f-- > 0;) {
      if (widths[f] == 0) continue;
      StateCell cell = for_tofino(state_fields[f]);
      const auto& [tested, number, equal] = cell.field.condition;
      cell.width = std::min(widths[f], cell.field.width);
      need(cell.field.input, cell.width, true);
      need(tested, width_for(std::uint64_t{number} + 1), true);
      for (std::uint32_t k = 0; k < schema.features.size(); ++k) {
        if (schema.features[k].field != cell.field.name) continue;
        if (cell.key || cell.is_cut_for(schema.features[k])) {
          cell.late_keys.push_back(k);
        } else {
          cell.key = k;
        }
      }
      cell.is_kept = is_read[f] || !cell.late_keys.empty();
      (cell.field.scope == Scope::flow ? has_flows_ : has_hosts_) = true;
      cells_.insert(cells_.begin(), std::move(cell));
    }
  }

  /// The cell with the longest chain of others after it chooses its stage first.
  void place_cells() {
    std::array<std::size_t, state_fields.size() + 1> chains{};
    const auto chain = [&](std::string_view name) -> auto& {
      return chains[state_field_index(name)];
    };
    for (auto cell = cells_.rbegin(); cell != cells_.rend(); ++cell) {
      auto& own = chain(cell->field.name);
      if (!cell->late_keys.empty()) own = std::max<std::size_t>(own, 1);
      for (const auto name : {cell->field.input, cell->field.condition.field})
        chain(name) = std::max(chain(name), own + 1);
    }
    std::stable_sort(cells_.begin(), cells_.end(), [&](const StateCell& a, const StateCell& b) {
      return chain(a.field.name) > chain(b.field.name);
    });

    std::vector<std::size_t> taken(slot_stages(Scope::flow).folds() + cells_.size());
    if (has_flows_) taken[slot_stages(Scope::flow).claim()] = alus_for(Scope::flow, owner_bits);
    for (StateCell& cell : cells_) {
      cell.stage = slot_stages(cell.field.scope).folds();
      for (const auto name : {cell.field.input, cell.field.condition.field}) {
        if (const StateCell* read = find(name)) cell.stage = std::max(cell.stage, read->stage + 1);
      }
      const auto alus = alus_for(cell.field.scope, cell.cell_bits());
      while (taken.at(cell.stage) + alus > alus_in_a_stage) ++cell.stage;
      taken[cell.stage] += alus;
    }
    std::stable_sort(cells_.begin(), cells_.end(),
                     [](const StateCell& a, const StateCell& b) { return a.stage < b.stage; });
  }

  StateOptions options_;
  bool has_flows_;
  bool has_hosts_ = false;
  std::vector<StateCell> cells_;
};

/// The most that a Tofino keeps. A slot's owner is 64 bits of one register, which has at most 35
/// blocks.
inline constexpr std::size_t most_tofino_slots = 65'536;
/// The program compares times within a quarter of its clock's 78 hours.
inline constexpr double most_tofino_idle_seconds = 14'400;

/// The state to train for, unless the user gives another. On a part of a Tofino it is smaller, so
/// that the flows' owners leave a third of their stage's memory.
inline StateOptions tofino_state(const Profile& profile = {}) {
  auto slots = most_tofino_slots;
  while (slots > 4 &&
         3 * register_blocks(slots, StateSchedule::owner_bits) > 2 * profile.sram_blocks)
    slots /= 2;
  return {slots, slots / 4, 1};
}

/// Throws Error, with the flags to give, unless a Tofino can keep state of this size.
inline void check_tofino_state(const StateSchedule& state) {
  if (state.empty()) return;
  std::vector<std::string> has;
  std::vector<std::string> flags;
  const auto refuse = [&](auto amount, std::string_view what, std::string_view flag, auto most) {
    has.push_back(concat(amount, " ", what));
    flags.push_back(concat(flag, " ", most));
  };
  const auto& [flows, hosts, ways, idle] = state.options();
  if (ways > 1) refuse(ways, "ways", "--ways", 1);
  if (state.has(Scope::flow) && flows > most_tofino_slots)
    refuse(flows, "flow slots", "--flow-slots", tofino_state().flow_slots);
  if (state.has(Scope::host) && hosts > most_tofino_slots)
    refuse(hosts, "host slots", "--host-slots", tofino_state().host_slots);
  if (idle > most_tofino_idle_seconds)
    refuse(idle, "idle seconds", "--idle-seconds", most_tofino_idle_seconds);
  if (has.empty()) return;
  fail("the state has ", join(has, ", "), ", and a Tofino keeps 1 way of at most ",
       most_tofino_slots, " slots, for at most ", most_tofino_idle_seconds, " idle seconds; give ",
       join(flags, " "));
}

/// A profile with a limit on memory is a Tofino's, or a part of one.
inline bool limits_state(const Profile& profile) {
  return profile.sram_blocks < Profile::unlimited;
}

inline void check_state_fits(const Schema& schema, const Profile& profile,
                             bool keeps_flows = false) {
  if (limits_state(profile)) check_tofino_state(StateSchedule(schema, keeps_flows));
}

}  // namespace innet::detail
