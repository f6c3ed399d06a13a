#pragma once

#include <set>

#include <innet/pipeline/stages/links.hpp>
#include <innet/pipeline/stages/stage_room.hpp>
#include <innet/pipeline/stages/table_cost.hpp>

/// What the tasks of one section ask of a stage, given the containers of their values.
namespace innet::detail::stages {

inline void add_action_data(Demand& demand, const Value& value, const Links::Set& set) {
  demand.action_data.at(size_index(set.container)) += blocks_for(value.stored_width, set.container);
}

/// All but the memories, which depend on how many of its entries the stage holds.
inline Demand table_demand(const Table& table, bool ternary, const Schema& schema,
                           const std::vector<Value>& values, const Links& links, bool in_egress) {
  Demand demand{{1, ternary ? 1U : 0U}};
  std::vector<KeyByte> bytes;
  std::set<std::uint64_t> seen;
  for (const auto& [field, kind] : table.keys) {
    const Value& value = values[field];
    const auto container = links.set_of(field).container / 8;
    // The parts of a key that is cut may all lie at the bottom of 32-bit containers.
    const bool is_cut =
        value.base < schema.features.size() && !stays_whole(schema.features[value.base]);
    const unsigned step = kind == MatchKind::range ? 4 : 8;
    for (auto bit = value.first / step * step; bit < value.first + value.width; bit += step) {
      const auto id = ((2ULL * value.base + (in_egress ? 1 : 0)) * 64 + bit) * 2 + step / 8;
      if (seen.insert(id).second)
        bytes.push_back(
            {id, is_cut ? 4 : container, bit / 8 % (is_cut ? container / 2 : container)});
    }
  }
  if (ternary) {
    demand.ternary_key = std::move(bytes);
  } else {
    amount(demand.amounts, Resource::exact_key) = exact_crossbar_bytes(bytes);
  }
  for (const FieldId id : table.outputs) add_action_data(demand, values[id], links.set_of(id));
  return demand;
}

/// The instructions of a stage share one table, so only the first asks for it. An `if` has a table
/// for each branch.
inline Demand instruction_demand(const Instruction& instruction, bool is_first,
                                 const std::vector<Value>& values, const Links& links) {
  using Kind = Instruction::Op;
  const auto& [op, target, a, b, c] = instruction;
  Demand demand{{op == Kind::choose ? 2U : is_first ? 1U : 0U}};
  if (op == Kind::choose) amount(demand.amounts, Resource::exact_key) = 4;
  const bool moves = op == Kind::move_up || op == Kind::move_down;
  for (const Operand& x : {a, moves ? Operand() : b, c}) {
    constexpr std::uint64_t in_instruction = 7;  // A greater constant comes as action data.
    if (x.is_field || x.value <= in_instruction) continue;
    add_action_data(demand, values[target], links.set_of(target));
    amount(demand.amounts, Resource::sram) = 1;
  }
  return demand;
}

}  // namespace innet::detail::stages
