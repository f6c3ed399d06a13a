#pragma once

#include <algorithm>
#include <vector>

#include <innet/net/fields.hpp>
#include <innet/pipeline/stages/tasks.hpp>

namespace innet::detail::stages {

/// Whether the compiler can be told to keep a feature's key in one container. It cannot if the key
/// is a copy of a header field of another width, which may have to lie in a smaller one.
inline bool stays_whole(const Feature& feature) {
  const PacketField* const field = find_packet_field(feature.field);
  return field == nullptr || container_bits(field->width) >= container_bits(feature.type.width());
}

/// Which values of one section must lie in one group of containers, because instructions link them.
/// Tables link nothing, since a key can come from any container and action data can go to any.
class Links {
 public:
  struct Set {
    unsigned container = 8;  ///< The bits of each container.
    bool has_instructions = false;
    /// The containers of packet headers that a feature's key or the answer brings into the set.
    /// The compiler must be left to choose the size of those.
    std::size_t in_headers = 0;
    std::size_t in_sums = 0;  ///< The containers for one running total of each sum.
  };

  Links(const Work& work, const Pipeline& lowered, bool in_egress)
      : parent_(identity_order(work.values.size())), sets_(parent_.size()) {
    for (FieldId id = 0; id < parent_.size(); ++id) {
      sets_[id].container = std::min(32U, container_bits(work.values[id].stored_width));
      if (work.values[id].base != id) parent_[id] = work.values[id].base;
    }
    for (FieldId f = 0; !in_egress && f < lowered.schema.features.size(); ++f)
      sets_[f].in_headers = header_containers;
    for (const Output& output : lowered.outputs) {
      if (in_egress != lowered.egress.empty())
        sets_[root(output.field)].in_headers += header_containers;
    }
    for (const Task& task : work.sections.at(in_egress ? 1 : 0)) {
      if (const auto* sum = std::get_if<Sum>(&task)) {
        join(sum->target, sum->terms);
        sets_[root(sum->target)].in_sums += blocks_for(work.values[sum->target].width, 32);
      } else if (const auto* own = std::get_if<Instruction>(&task)) {
        join(own->target,
             {own->op == Instruction::Op::choose ? Operand() : own->a, own->b, own->c});
      }
    }
    for (FieldId id = 0; id < parent_.size(); ++id) parent_[id] = root(id);
  }

  /// The same for all the values of a set.
  FieldId leader(FieldId id) const { return parent_[id]; }
  const Set& set_of(FieldId id) const { return sets_[leader(id)]; }
  /// Puts a new value in the set of `total`.
  void add_partial(FieldId id, FieldId total) {
    parent_.resize(id + 1);
    parent_[id] = leader(total);
  }

 private:
  static constexpr std::size_t header_containers = 3;

  FieldId root(FieldId id) {
    while (parent_[id] != id) id = parent_[id] = parent_[parent_[id]];
    return id;
  }

  void join(FieldId target, const std::vector<Operand>& operands) {
    const auto own = root(target);
    Set& set = sets_[own];
    set.has_instructions = true;
    for (const Operand& x : operands) {
      const auto other = x.is_field ? root(to_index(x.value)) : own;
      if (other == own) continue;
      parent_[other] = own;
      set.container = std::max(set.container, sets_[other].container);
      set.in_headers += sets_[other].in_headers;
      set.in_sums += sets_[other].in_sums;
    }
  }

  std::vector<FieldId> parent_;  ///< The sets, as a forest.
  std::vector<Set> sets_;        ///< By root.
};

}  // namespace innet::detail::stages
