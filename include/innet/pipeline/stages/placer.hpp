#pragma once

#include <map>
#include <vector>

#include <innet/pipeline/stages/demands.hpp>
#include <innet/pipeline/stages/stage_list.hpp>

namespace innet::detail::stages {

/// A table with its action, the action that holds a stage's other instructions, or an `if`.
struct Unit {
  /// The entries that one stage holds.
  struct Part {
    std::size_t stage;
    std::size_t entries = 0;
  };
  const Table* table;
  std::vector<Part> parts;
  std::vector<Instruction> instructions;  ///< For a table, one for each output.

  std::size_t first() const { return parts.front().stage; }
  std::size_t last() const { return parts.back().stage; }
};

/// Puts each task of one section in the first stage that has its inputs and room for it.
///
/// Only one table of a stage can write to a container. So a sum has a few running totals, called
/// lanes, to which its tables add side by side, and it ends by adding the lanes in pairs.
class SectionPlacer {
 public:
  /// `ready` has the first stage that can read each value. `values` and `links` gain the lanes.
  SectionPlacer(const Pipeline& lowered, Work& work, Links& links, StageList& stages,
                bool in_egress, std::vector<std::size_t> ready, std::size_t most_lanes)
      : pipeline_(lowered),
        work_(work),
        links_(links),
        stages_(stages),
        in_egress_(in_egress),
        ready_(std::move(ready)),
        most_lanes_(most_lanes) {
    for (const Task& task : work.sections.at(in_egress ? 1 : 0)) {
      const auto* table = std::get_if<const Table*>(&task);
      if (table == nullptr || !makes_codes(**table)) {
        place(task);
      } else {
        for (const FieldId id : (*table)->outputs) deferred_[id] = *table;
      }
    }
    while (!deferred_.empty()) place(deferred_.begin()->second);
  }

  std::size_t ready(FieldId id) const { return ready_[work_.values[id].base]; }
  std::size_t lanes_used() const { return lanes_used_; }

  /// By their first stage.
  std::vector<Unit> take_units() {
    std::stable_sort(units_.begin(), units_.end(),
                     [](const Unit& a, const Unit& b) { return a.first() < b.first(); });
    return std::move(units_);
  }

 private:
  using Kind = Instruction::Op;
  using Position = std::pair<std::size_t, std::size_t>;  ///< A unit, and one of its instructions.

  /// Such a table is placed just before its first reader. If the codes of all trees cannot be made
  /// in one stage, the first trees then need not wait for those of the last.
  bool makes_codes(const Table& table) const {
    const auto is_feature = [&](const Key& key) {
      return key.field < pipeline_.schema.features.size();
    };
    const auto is_term = [&](FieldId id) { return work_.sum_of.contains(id); };
    return std::all_of(table.keys.begin(), table.keys.end(), is_feature) &&
           !table.outputs.empty() &&
           std::none_of(table.outputs.begin(), table.outputs.end(), is_term);
  }

  void place(const Task& task) {
    // In ingress, stage 0 makes the features' keys. The version of an update need not wait for
    // that.
    const auto* table = std::get_if<const Table*>(&task);
    const bool is_free = table != nullptr && (*table)->keys.empty() && makes_codes(**table);
    std::size_t at = in_egress_ || is_free ? 0 : 1;
    for (const FieldId id : reads_of(task)) {
      const auto writer = deferred_.find(work_.values[id].base);
      if (writer != deferred_.end()) place(writer->second);
      at = std::max(at, ready(id));
    }
    if (table != nullptr) return place_table(**table, at);
    if (const auto* sum = std::get_if<Sum>(&task)) return place_sum(*sum);
    for (at = stages_.first_to_try(at); !try_place(std::get<Instruction>(task), at);) ++at;
  }

  bool try_place(const Instruction& instruction, std::size_t at) {
    const bool is_new = instruction.op == Kind::choose || !actions_.contains(at);
    const auto demand = instruction_demand(instruction, is_new, work_.values, links_);
    if (!stages_.try_place(at, demand, {work_.values[instruction.target].name, false, in_egress_}))
      return false;
    const auto unit = is_new ? units_.size() : actions_[at];
    if (is_new) units_.push_back({nullptr, {{at}}, {}});
    if (instruction.op != Kind::choose) actions_[at] = unit;
    append(unit, instruction);
    return true;
  }

  void append(std::size_t unit, const Instruction& instruction) {
    writers_[instruction.target] = {unit, units_[unit].instructions.size()};
    units_[unit].instructions.push_back(instruction);
    ready_[instruction.target] = units_[unit].last() + 1;
  }

  /// A table that is too long for one stage goes on in the next.
  void place_table(const Table& table, std::size_t at) {
    const TableCost cost(pipeline_, table);
    auto demand =
        table_demand(table, cost.ternary(), pipeline_.schema, work_.values, links_, in_egress_);
    const auto with_rows = [&](std::size_t rows) -> const Demand& {
      demand.tcam_depth = cost.tcam_depth(rows);
      amount(demand.amounts, Resource::sram) = cost.sram_blocks(rows);
      return demand;
    };
    auto most_rows = cost.rows();
    constexpr auto step = TableCost::tcam_rows;
    if (!stages_.fits_a_stage(with_rows(most_rows)) && stages_.fits_a_stage(with_rows(step))) {
      most_rows = step;
      while (stages_.fits_a_stage(with_rows(most_rows + step))) most_rows += step;
    }

    Unit unit{&table, {}, {}};
    at = stages_.first_to_try(at);
    for (auto left = cost.rows(); unit.parts.empty() || left > 0; ++at) {
      const auto rows = std::min(left, most_rows);
      const auto entries =
          std::min(cost.entries_in(left) - cost.entries_in(left - rows), reserved_entries(table));
      if (!has_lanes(table, at) ||
          !stages_.try_place(at, with_rows(rows), {table.name, true, in_egress_, entries}))
        continue;
      take_lanes(table, at);
      unit.parts.push_back({at, entries});
      left -= rows;
    }
    units_.push_back(std::move(unit));
    for (const FieldId id : table.outputs) {
      deferred_.erase(id);
      append(units_.size() - 1, {Kind::set, id});
    }
  }

  /// The sums whose results meet share what is left of their group of containers.
  bool has_lanes(const Table& table, std::size_t at) {
    return std::all_of(table.outputs.begin(), table.outputs.end(), [&](FieldId id) {
      const auto sum = work_.sum_of.find(id);
      if (sum == work_.sum_of.end()) return true;
      const auto& set = links_.set_of(id);
      const auto room = group_containers - std::min(group_containers, set.in_headers);
      return lanes_[{sum->second, at}] <
             std::clamp<std::size_t>(room / set.in_sums, 1, most_lanes_);
    });
  }

  void take_lanes(const Table& table, std::size_t at) {
    for (const FieldId id : table.outputs) {
      if (const auto sum = work_.sum_of.find(id); sum != work_.sum_of.end())
        lanes_used_ = std::max(lanes_used_, ++lanes_[{sum->second, at}]);
    }
  }

  /// Goes through the stages. Each table adds to a total that is ready, or else begins a new one,
  /// and the totals that are left over are added in pairs.
  void place_sum(const Sum& sum) {
    std::multimap<std::size_t, FieldId> from_tables;  // By their first stage.
    std::multimap<std::size_t, Operand> totals;       // By the stage in which each is ready.
    std::uint64_t constant = 0;
    for (const Operand& term : sum.terms) {
      const auto id = to_index(term.value);
      if (!term.is_field) {
        constant += term.value;
      } else if (work_.sum_of.contains(id)) {
        from_tables.emplace(units_[writers_.at(id).first].first(), id);
      } else {
        totals.emplace(ready(id), term);
      }
    }
    std::optional<FieldId> latest;
    for (std::size_t at = in_egress_ ? 0 : 1;
         !from_tables.empty() || totals.size() > 1 || constant != 0 || !latest; ++at) {
      std::vector<Operand> idle;
      for (; !totals.empty() && totals.begin()->first <= at; totals.erase(totals.begin()))
        idle.push_back(totals.begin()->second);
      for (; from_tables.contains(at); from_tables.erase(from_tables.begin())) {
        latest = from_tables.begin()->second;
        if (!idle.empty()) writer_of(*latest) = {Kind::accumulate, *latest, idle.back()};
        if (!idle.empty()) idle.pop_back();
        totals.emplace(ready(*latest), Operand::field(*latest));
      }
      // A lone term that no table of this sum wrote still needs an instruction to copy it.
      const auto has_pair = [&] {
        return idle.size() > 1 ||
               (!idle.empty() &&
                (constant != 0 || (!latest && totals.empty() && from_tables.empty())));
      };
      while (has_pair()) {
        const bool both = idle.size() > 1;
        const auto other = both ? idle[idle.size() - 2] : Operand::constant(constant);
        const auto total = add_partial(sum.target);
        if (!try_place({Kind::add, total, idle.back(), other}, at)) break;
        idle.resize(idle.size() - (both ? 2 : 1));
        if (!both) constant = 0;
        totals.emplace(at + 1, Operand::field(*(latest = total)));
      }
      for (const Operand& total : idle) totals.emplace(at, total);
    }
    const auto last = to_index(totals.begin()->second.value);
    writer_of(last).target = sum.target;
    ready_[sum.target] = ready_[last];
  }

  Instruction& writer_of(FieldId id) {
    const auto [unit, instruction] = writers_.at(id);
    return units_[unit].instructions[instruction];
  }

  FieldId add_partial(FieldId total) {
    Value partial = work_.values[total];
    partial.base = to_index(work_.values.size());
    work_.values.push_back(partial);
    ready_.resize(work_.values.size());
    links_.add_partial(partial.base, total);
    return partial.base;
  }

  const Pipeline& pipeline_;
  Work& work_;
  Links& links_;
  StageList& stages_;
  bool in_egress_;
  std::vector<std::size_t> ready_;
  std::size_t most_lanes_;
  std::size_t lanes_used_ = 0;
  std::vector<Unit> units_;
  std::map<FieldId, const Table*> deferred_;  ///< By each of their outputs.
  std::map<FieldId, Position> writers_;
  std::map<std::size_t, std::size_t>
      actions_;  ///< For a stage, the unit of its other instructions.
  std::map<std::pair<FieldId, std::size_t>, std::size_t> lanes_;  ///< In use, by sum and stage.
};

}  // namespace innet::detail::stages
