#pragma once

#include <map>
#include <string>
#include <vector>

#include <innet/pipeline/stages/placer.hpp>

namespace innet::detail::stages {

/// A member of the program's metadata, which holds one value after another.
struct Variable {
  std::string name;
  unsigned width;
  bool is_key = false;
  bool is_whole = false;  ///< Whether it is a key that must not be cut among containers.
  /// In ingress and in egress: nothing if it is not used there. One that is in both is bridged.
  struct Use {
    FieldId leader;  ///< Of its set of linked values.
    Links::Set set;
  };
  std::array<std::optional<Use>, 2> uses{};
};

/// The variables, and the one in which each value is stored.
struct Storage {
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  std::vector<Variable> variables;  ///< The features' keys come first.
  std::vector<std::uint32_t> of_value;
};

/// Gives each value of a section a variable, by a linear scan over the stages. A variable is reused
/// only within a set of linked values, so no set grows.
class VariableAllocator {
 public:
  /// The values in `kept` are read after the section's last unit.
  VariableAllocator(Storage& storage, const std::vector<Value>& values, const Links& links,
                    const std::vector<Unit>& units, const std::vector<FieldId>& kept,
                    std::size_t section)
      : storage_(storage), values_(values), links_(links), units_(units), section_(section) {
    storage.of_value.resize(values.size(), Storage::none);
    for (const Variable& variable : storage.variables) names_.reserve(variable.name);
    for (std::size_t u = 0; u < units.size(); ++u) note_reads(u);
    for (const FieldId id : kept) reads_[values[id].base].push_back({forever, forever, 0});
    for (const auto& [id, reads] : reads_) {
      if (storage.of_value[id] != Storage::none) use(id, storage.of_value[id], 0);
    }
    for (std::size_t u = 0; u < units.size(); ++u) {
      for (std::size_t i = 0; i < units[u].instructions.size(); ++i) allocate(u, i);
    }
  }

 private:
  using Kind = Instruction::Op;
  static constexpr std::size_t forever = SIZE_MAX;

  struct Read {
    std::size_t stage;
    std::size_t unit;
    std::size_t instruction;
  };

  /// The variables of one set and width, by the last stage that needs what they hold.
  using Pool = std::multimap<std::size_t, std::uint32_t>;

  void note_reads(std::size_t u) {
    const Unit& unit = units_[u];
    for (const FieldId id : unit.table != nullptr ? reads_of(unit.table) : std::vector<FieldId>())
      reads_[values_[id].base].push_back({unit.last(), u, 0});
    for (std::size_t i = 0; i < unit.instructions.size(); ++i) {
      for (const FieldId id : unit.instructions[i].reads())
        reads_[values_[id].base].push_back({unit.last(), u, i});
    }
  }

  /// A value that no instruction touches is in no set, and may follow any other such value. Keys
  /// and answers are apart even then, since they are linked to headers.
  Pool& pool_for(FieldId id) {
    const auto& set = links_.set_of(id);
    const bool is_alone = !set.has_instructions && set.in_headers == 0;
    return pools_[{is_alone ? Storage::none : links_.leader(id), values_[id].stored_width}];
  }

  void use(FieldId id, std::uint32_t variable, std::size_t written) {
    storage_.of_value[id] = variable;
    storage_.variables[variable].uses.at(section_) = {links_.leader(id), links_.set_of(id)};
    for (const Read& read : reads_[id]) written = std::max(written, read.stage);
    holders_[variable] = {id, pool_for(id).emplace(written, variable)};
  }

  /// A move of fewer bits than its target has leaves the others as they were, which must be 0.
  bool needs_zeros(const Instruction& instruction) const {
    const auto& [op, target, a, b, c] = instruction;
    const auto is_short = [&](const Operand& x, std::uint64_t from) {
      return x.is_field && values_[x.value].width < values_[instruction.target].width + from;
    };
    if (op == Kind::choose) return is_short(b, 0) || is_short(c, 0);
    if (op == Kind::move_up) return b.value > 0 || is_short(a, 0);
    return op == Kind::move_down && is_short(a, b.value);
  }

  /// An instruction may write over an operand that nothing needs after it. An action reads as if
  /// its instructions ran in order, and two units of one stage have no order.
  bool dies_at(FieldId id, std::size_t u, std::size_t i) {
    return std::all_of(reads_[id].begin(), reads_[id].end(), [&](const Read& read) {
      return read.stage < units_[u].first() || (read.unit == u && read.instruction <= i);
    });
  }

  std::optional<std::uint32_t> find_free(std::size_t u, std::size_t i) {
    const Instruction& instruction = units_[u].instructions[i];
    if (needs_zeros(instruction)) return std::nullopt;
    Pool& pool = pool_for(instruction.target);
    for (const FieldId read : instruction.reads()) {
      const auto id = values_[read].base;
      const auto variable = storage_.of_value[id];
      if (&pool_for(id) == &pool && holders_.at(variable).first == id && dies_at(id, u, i))
        return variable;
    }
    if (pool.empty() || pool.begin()->first >= units_[u].first()) return std::nullopt;
    return pool.begin()->second;
  }

  void allocate(std::size_t u, std::size_t i) {
    const auto id = units_[u].instructions[i].target;
    auto variable = find_free(u, i);
    if (variable) {
      pool_for(id).erase(holders_.at(*variable).second);
    } else {
      variable = to_index(storage_.variables.size());
      storage_.variables.push_back(
          {names_.fresh(values_[id].name, *variable), values_[id].stored_width});
    }
    use(id, *variable, units_[u].last());
  }

  Storage& storage_;
  const std::vector<Value>& values_;
  const Links& links_;
  const std::vector<Unit>& units_;
  std::size_t section_;
  Names names_;
  std::map<FieldId, std::vector<Read>> reads_;
  std::map<std::pair<FieldId, unsigned>, Pool> pools_;
  /// For each variable, the value in it and its place in its pool.
  std::map<std::uint32_t, std::pair<FieldId, Pool::iterator>> holders_;
};

}  // namespace innet::detail::stages
