#pragma once

#include <map>
#include <utility>
#include <vector>

#include <innet/pipeline/nic/sites.hpp>

namespace innet::detail::nic {

/// The bits of the vector that bring one value to the last engine. A value that is no reduction
/// travels as an intersection of itself alone.
struct Lane {
  bool adds;
  std::uint64_t constant;  ///< One more term, which the last engine brings in.
  unsigned width = 0;
  std::vector<ValueId> terms{};
  std::uint32_t slot = 0;
  unsigned shift = 0;

  /// What `term` adds to its slot, or intersects it with.
  std::uint64_t in_slot(std::uint64_t term) const {
    return adds ? term << shift : ~((~term & low_bits(width)) << shift);
  }
};

/// 64 bits of the vector, which aggregators add or intersect whole.
struct Slot {
  bool adds;
  unsigned bits = 0;

  std::uint64_t identity() const { return adds ? 0 : low_bits(64); }
};

/// What feature engines send towards the last engine, and which values must be computed at all.
class Vector {
 public:
  using Site = Value::Site;

  explicit Vector(const Sites& sites) : computed(sites.values.size()) {
    for (const ValueId output : sites.outputs) bring(sites, output);
    for (auto id = sites.values.size(); id-- > 0;) {
      if (!computed[id]) continue;
      for (const ValueId input : sites.values[id].inputs) {
        sites.values[id].site == Site::last ? bring(sites, input) : void(computed[input] = true);
      }
    }
    if (lanes.empty()) bring(sites, 0);  // A constant answer still needs a request to reach it.
    pack();
  }

  std::size_t words() const { return 2 * slots.size() - (slots.back().bits <= 32 ? 1 : 0); }
  std::size_t words_in(std::size_t slot) const {
    return std::min<std::size_t>(2, words() - 2 * slot);
  }

  std::map<ValueId, Lane> lanes;  ///< By the value that each brings.
  std::vector<Slot> slots;
  /// For each value, whether an engine needs it on its own. A column that is only a term is not
  /// among them: its table holds it already in its place in the slot.
  std::vector<bool> computed;

 private:
  /// Makes a value known to the last engine.
  void bring(const Sites& sites, ValueId id) {
    const Value& root = sites.values[id];
    if (root.site == Site::last) computed[id] = true;
    if (root.site == Site::last || root.site == Site::anywhere || lanes.contains(id)) return;

    const bool adds = root.site == Site::reduction && root.op == Alu::Op::add;
    Lane lane{adds, adds ? 0 : low_bits(64)};
    for (const ValueId next : root.site == Site::reduction ? root.inputs : std::vector{id}) {
      const Value& value = sites.values[next];
      if (value.site == Site::anywhere) {
        lane.constant = adds ? lane.constant + value.largest : lane.constant & value.largest;
      } else {
        lane.terms.push_back(next);
        computed[value.kind == Value::Kind::column ? value.inputs[0] : next] = true;
      }
    }
    lane.width = width_for(root.largest - (adds ? lane.constant : 0));
    lanes.emplace(id, std::move(lane));
  }

  void pack() {
    std::vector<Lane*> order;
    order.reserve(lanes.size());
    for (auto& [id, lane] : lanes) order.push_back(&lane);
    std::stable_sort(order.begin(), order.end(), [](const Lane* a, const Lane* b) {
      return std::pair(a->adds, a->width) > std::pair(b->adds, b->width);
    });
    for (Lane* lane : order) {
      if (slots.empty() || slots.back().adds != lane->adds ||
          slots.back().bits + lane->width > 64) {
        slots.push_back({lane->adds});
      }
      lane->slot = to_index(slots.size() - 1);
      lane->shift = std::exchange(slots.back().bits, slots.back().bits + lane->width);
    }
  }
};

}  // namespace innet::detail::nic
