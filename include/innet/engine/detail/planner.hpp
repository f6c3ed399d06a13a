#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/engine/detail/axis.hpp>
#include <innet/engine/detail/groups.hpp>
#include <innet/engine/detail/member.hpp>
#include <innet/engine/detail/sums.hpp>
#include <innet/pipeline/interpreter.hpp>

namespace innet::detail::engine {

/// Turns a graph in layers into banks of bit vectors.
class Planner {
 public:
  /// `start` is what `sums` began.
  Planner(const Schema& schema, const Layers& layers, const Sums& sums, Plan start,
          std::size_t memory)
      : features_(schema.features),
        layers_(layers),
        sums_(sums),
        memory_left_(memory),
        plan_(std::move(start)) {}

  /// Nothing if a feature table is not made of intervals, or the vectors need too much memory.
  std::optional<Plan> run() {
    const auto members = assign_banks();
    for (std::uint32_t f = 0; f < features_.size(); ++f) {
      const auto width = features_[f].type.width();
      auto axis = make_axis(layers_.feature_tables[f], width);
      if (!axis) return std::nullopt;
      direct_.push_back(width <= (members.size() <= 4 ? 16 : 8));
      auto& firsts = plan_.wide_firsts.emplace_back();
      if (width > 32) {
        firsts.assign(axis->edges.begin(), axis->edges.end() - 1);
      } else if (!direct_[f] && (f == 0 || !axis->actions.empty())) {
        plan_.rankers.push_back(axis->ranker(f));
      }
      axes_.push_back(*std::move(axis));
    }
    for (const auto& tables : members) {
      if (!add_bank(tables, members.size() == 1)) return std::nullopt;
    }
    plan_.layered = true;
    if (members.size() == 1) look_up_label(members[0]);
    return std::move(plan_);
  }

 private:
  std::vector<std::vector<Member>> assign_banks() const {
    std::vector<std::vector<Member>> banks;
    std::size_t bytes = bank_bytes;
    for (std::uint32_t t = 0; t < layers_.code_tables.size(); ++t) {
      if (sums_.outputs_by_sum[t].empty()) continue;
      const Member member{t, layers_.code_tables[t]};
      if (bytes + member.bytes() > bank_bytes) {
        banks.emplace_back();
        bytes = 0;
      }
      bytes += member.bytes();
      banks.back().push_back(member);
    }
    for (auto& bank : banks) {
      // Wide tables go first, which keeps their ends at multiples of 8.
      std::stable_partition(bank.begin(), bank.end(), [](const Member& m) { return m.wide(); });
      std::size_t end = 0;
      for (Member& member : bank) member.end_byte = end += member.bytes();
    }
    return banks;
  }

  bool add_bank(const std::vector<Member>& members, bool is_only_bank) {
    Watch::poll();
    Bank& bank = plan_.banks.emplace_back();
    bank.bytes = round_up(members.back().end_byte, chunk_bytes);
    plan_.tile_bytes = std::max(plan_.tile_bytes, bank.bytes + bank.bytes / 8);
    std::map<std::uint32_t, std::vector<Reader>> readers;
    for (const Member& member : members) {
      plan_.short_words ? add_to_scans<std::uint32_t>(bank, member)
                        : add_to_scans<std::uint64_t>(bank, member);
      std::set<std::uint32_t> features;
      for (const Key& key : member.table->keys)
        features.insert(layers_.sources[key.field]->feature);
      for (const auto f : features) readers[f].emplace_back(member, layers_, f);
    }
    if (readers.empty()) readers[0];  // Constant tables still need a vector, and get feature 0's.

    std::vector<Group> groups;
    for (auto& [feature, own] : readers) {
      auto group = make_group(feature, own, bank.bytes);
      if (!group) return false;
      groups.push_back(*std::move(group));
    }
    GroupMerger(bank, features_.size(), is_only_bank).run(std::move(groups));
    for (const auto& vectors : bank.vectors)
      memory_left_ -= std::min(memory_left_, vectors.bytes.size());
    return true;
  }

  /// Puts `member` into a scan for each chunk of the sums that it adds to.
  template <class Word>
  void add_to_scans(Bank& bank, const Member& member) const {
    constexpr std::uint32_t lanes = chunk_bytes / sizeof(Word);
    auto& values = std::get<AlignedVector<Word>>(bank.values);
    const auto& outputs = sums_.outputs_by_sum[member.index];
    for (auto first = outputs.begin(); first != outputs.end();) {
      const auto end = outputs.lower_bound(first->first + lanes);
      const Scan own{first->first, std::prev(end)->first - first->first + 1, member.wide()};
      auto scan = std::find_if(bank.scans.begin(), bank.scans.end(), [&](const Scan& other) {
        return other.first_sum == own.first_sum && other.sums == own.sums && other.wide == own.wide;
      });
      if (scan == bank.scans.end()) scan = bank.scans.insert(scan, own);

      const std::size_t stride = own.sums == 1 ? 1 : lanes;
      const auto start = round_up(values.size(), stride);
      scan->tables.push_back({to_index(member.end_byte), to_index(start)});
      values.resize(start + member.bits() * stride);
      for (; first != end; ++first) {
        const auto [sum, output] = *first;
        for (std::size_t bit = 0; bit < member.bits(); ++bit) {
          values[start + bit * stride + (sum - own.first_sum)] +=
              static_cast<Word>(member.action(bit)[output]);
        }
      }
    }
    bank.any_wide = bank.any_wide || member.wide();
  }

  std::optional<Group> make_group(std::uint32_t feature, std::vector<Reader>& readers,
                                  std::size_t bytes) const {
    const Axis& axis = axes_[feature];
    VectorSet distinct;
    std::vector<std::uint32_t> table;
    std::string bits(bytes, '\xff');
    table.reserve(axis.intervals());
    std::uint32_t id = 0;
    for (const auto i : intervals_to_read(axis, readers)) {
      table.resize(i, id);
      bool changed = i == 0;
      for (Reader& reader : readers) changed = reader.update(axis, i, bits) || changed;
      if (changed) id = distinct.id(bits);
      if (distinct.size() > max_classes || distinct.size() * bytes > memory_left_)
        return std::nullopt;
    }
    table.resize(axis.intervals(), id);
    if (direct_[feature]) table = axis.by_key(table);
    return Group{{{{feature, std::move(table)}}, identity_order<std::uint16_t>(distinct.size())},
                 distinct.packed(bytes)};
  }

  /// If one class decides everything, works out each class's label now.
  void look_up_label(const std::vector<Member>& members) {
    Bank& bank = plan_.banks[0];
    const Graph& rest = sums_.rest;
    const FieldId label = rest.outputs[0].field;
    if (bank.vectors.size() > 1 || rest.classes.empty()) return;
    const FieldId confidence = rest.outputs.back().field;
    const auto low = rest.outputs.size() == 2 ? rest.values[confidence].width : 0;
    if (rest.values[label].width + low > 16) return;

    std::vector<std::uint16_t> labels;
    std::vector<std::uint64_t> values(rest.values.size());
    const auto& bytes = bank.vectors[0].bytes;
    for (std::size_t first = 0; first < bytes.size(); first += bank.bytes) {
      for (std::size_t s = 0; s < sums_.values.size(); ++s)
        values[sums_.values[s]] = sums_.starts[s];
      for (const Member& member : members) {
        std::size_t bit = 0;
        while ((bytes[first + member.byte_of(bit)] & Member::mask_of(bit)) == 0) ++bit;
        for (const auto& [sum, output] : sums_.outputs_by_sum[member.index]) {
          values[sums_.values[sum]] += member.action(bit)[output];
        }
      }
      for (const Operation& step : rest.ingress) run_step(rest.values, step, values.data());
      labels.push_back(
          static_cast<std::uint16_t>(values[label] << low | (values[confidence] & low_bits(low))));
    }
    if (bank.lookups.empty()) {  // There is one feature, and its term is the offset of its vector.
      Term term = std::move(bank.vectors[0].offset);
      for (auto& offset : term.table) offset /= to_index(bank.bytes);
      bank.lookups.push_back({{std::move(term)}, labels});
    } else {
      for (auto& id : bank.lookups.back().classes) id = labels[id];
    }
    bank.vectors.clear();
    plan_.looks_up_label = true;
    plan_.confidence_bits = low;
    // With so little to do for a row, starting each loop counts. Only the keys need the L1 cache.
    constexpr std::size_t cached_keys = 6'144;
    plan_.block =
        std::bit_floor(std::clamp(cached_keys / features_.size(), block_rows, most_block_rows));
  }

  const std::vector<Feature>& features_;
  const Layers& layers_;
  const Sums& sums_;
  std::size_t memory_left_;
  std::vector<Axis> axes_;
  std::vector<bool> direct_;  ///< For each feature: whether its tables are by key, not interval.
  Plan plan_;
};

}  // namespace innet::detail::engine
