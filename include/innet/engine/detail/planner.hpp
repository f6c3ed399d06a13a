#pragma once

#include <bit>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include <innet/engine/detail/axis.hpp>
#include <innet/engine/detail/groups.hpp>
#include <innet/engine/detail/sums.hpp>
#include <innet/pipeline/interpreter.hpp>

namespace innet::detail::engine {

/// Turns a pipeline in layers into banks of bit vectors.
class Planner {
 public:
  Planner(const Pipeline& pipeline, const Layers& layers, std::size_t memory)
      : features_(pipeline.schema.features),
        layers_(layers),
        sums_(SumFolder(pipeline, layers).run()),
        memory_left_(memory) {}

  /// Nothing if a feature table is not made of intervals, or the vectors need too much memory.
  std::optional<Plan> run() {
    const auto members = assign_banks();
    for (std::uint32_t f = 0; f < features_.size(); ++f) {
      auto axis = make_axis(layers_.feature_tables[f], features_[f].type.last_key());
      if (!axis) return std::nullopt;
      direct_.push_back(features_[f].type.width() <= (members.size() <= 4 ? 16 : 8));
      if (!direct_[f] && (f == 0 || !axis->actions.empty()))
        plan_.rankers.push_back(axis->ranker(f));
      axes_.push_back(*std::move(axis));
    }
    for (const auto& tables : members) {
      if (!add_bank(tables)) return std::nullopt;
    }
    plan_.starts = std::move(sums_.starts);
    plan_.rest = std::move(sums_.rest);
    if (members.size() == 1) look_up_label(members[0]);
    return std::move(plan_);
  }

 private:
  /// Vectors grow with a bank's entries and so does their number, so banks stay small.
  static constexpr std::size_t bank_bytes = 1024;

  /// A code table's place in its bank.
  struct Member {
    std::uint32_t index;
    const Table* table;
    std::size_t first_byte = 0;

    std::size_t bits() const { return table->entries.size() + 1; }
    std::size_t bytes() const { return round_up(bits(), 8) / 8; }
    bool wide() const { return bits() > 64; }
    const std::vector<std::uint64_t>& action(std::size_t bit) const {
      return table->actions[bit + 1 < bits() ? table->entries[bit].action : table->default_action];
    }
  };

  /// A member's keys that one feature decides, and their values in the interval last looked at.
  struct Reader {
    const Member* member;
    std::vector<std::uint32_t> keys{};
    std::vector<std::optional<std::uint64_t>> codes{};  ///< For every key; only its own are set.
  };

  /// What the tables of one Scan have in common.
  std::tuple<bool, std::uint32_t, std::uint32_t> scan_of(const Member& member) const {
    const auto& outputs = sums_.outputs_by_sum[member.index];
    const auto first = outputs.begin()->first;
    return {member.wide(), first, outputs.rbegin()->first - first + 1};
  }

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
      std::stable_sort(bank.begin(), bank.end(),
                       [&](const Member& a, const Member& b) { return scan_of(a) < scan_of(b); });
      std::size_t next = 0;
      for (Member& member : bank) {
        member.first_byte = round_up(next, member.wide() ? 8 : 1);
        next = member.first_byte + member.bytes();
      }
    }
    return banks;
  }

  bool add_bank(const std::vector<Member>& members) {
    Bank& bank = plan_.banks.emplace_back();
    bank.bytes = round_up(members.back().first_byte + members.back().bytes(), chunk_bytes);
    std::map<std::uint32_t, std::vector<Reader>> readers;
    for (const Member& member : members) {
      add_to_scan(bank, member);
      const auto& keys = member.table->keys;
      for (std::uint32_t k = 0; k < keys.size(); ++k) {
        auto& own = readers[layers_.sources[keys[k].field]->feature];
        if (own.empty() || own.back().member != &member) own.push_back({&member});
        own.back().keys.push_back(k);
        own.back().codes.resize(keys.size());
      }
    }
    if (readers.empty()) readers[0];  // Constant tables still need a vector, and get feature 0's.

    std::vector<Group> groups;
    for (auto& [feature, own] : readers) {
      auto group = make_group(feature, own, bank.bytes);
      if (!group) return false;
      groups.push_back(*std::move(group));
    }
    GroupMerger(bank, features_.size()).run(std::move(groups));
    for (const auto& vectors : bank.vectors)
      memory_left_ -= std::min(memory_left_, vectors.bytes.size());
    return true;
  }

  void add_to_scan(Bank& bank, const Member& member) const {
    const auto [wide, first_sum, sums] = scan_of(member);
    const auto* last = bank.scans.empty() ? nullptr : &bank.scans.back();
    if (last == nullptr || std::tie(last->wide, last->first_sum, last->sums) != scan_of(member)) {
      bank.scans.push_back({first_sum, sums, wide});
    }
    bank.any_wide = bank.any_wide || wide;

    const auto stride = sums == 1 ? 1 : round_up(sums, chunk_lanes);
    const auto first = round_up(bank.values.size(), sums == 1 ? 1 : chunk_lanes);
    bank.scans.back().tables.push_back({to_index(member.first_byte), to_index(first)});
    bank.values.resize(first + member.bits() * stride);
    for (std::size_t bit = 0; bit < member.bits(); ++bit) {
      for (const auto& [sum, output] : sums_.outputs_by_sum[member.index]) {
        bank.values[first + bit * stride + (sum - first_sum)] += member.action(bit)[output];
      }
    }
  }

  /// Rewrites a reader's bits in `bits` if its codes have changed in this interval.
  bool update(Reader& reader, const Axis& axis, std::size_t interval, std::string& bits) const {
    const auto& [index, table, first_byte] = *reader.member;
    bool changed = false;
    for (const auto k : reader.keys) {
      const auto [feature, source, output] = *layers_.sources[table->keys[k].field];
      const auto action = axis.actions[source][interval];
      if (interval > 0 && action == axis.actions[source][interval - 1]) continue;
      const auto code = layers_.feature_tables[feature][source]->actions[action][output];
      if (std::exchange(reader.codes[k], code) != code) changed = true;
    }
    if (!changed) return false;
    std::fill_n(&bits[first_byte], reader.member->bytes(), '\xff');
    for (std::size_t e = 0; e < table->entries.size(); ++e) {
      for (const Match& match : table->entries[e].matches) {
        if (!reader.codes[match.key] || match.holds(*reader.codes[match.key])) continue;
        bits[first_byte + e / 8] = static_cast<char>(bits[first_byte + e / 8] & ~(1 << (e % 8)));
      }
    }
    return true;
  }

  std::optional<Group> make_group(std::uint32_t feature, std::vector<Reader>& readers,
                                  std::size_t bytes) const {
    const Axis& axis = axes_[feature];
    VectorSet distinct;
    std::vector<std::uint16_t> table;
    std::string bits(bytes, '\xff');
    for (std::size_t i = 0; i < axis.intervals(); ++i) {
      bool changed = i == 0;
      for (Reader& reader : readers) changed = update(reader, axis, i, bits) || changed;
      table.push_back(changed ? distinct.id(bits) : table.back());
      if (distinct.size() > max_classes || distinct.size() * bytes > memory_left_)
        return std::nullopt;
    }
    if (direct_[feature]) table = axis.by_key(table);
    return Group{{{{feature, std::move(table)}}, identity_table(distinct.size())},
                 distinct.packed(bytes)};
  }

  /// If one class decides everything, works out each class's label now.
  void look_up_label(const std::vector<Member>& members) {
    Bank& bank = plan_.banks[0];
    const Pipeline& rest = plan_.rest;
    const FieldId label = rest.outputs[0].field;
    if (bank.vectors.size() > 1 || rest.classes.empty() || rest.fields[label].width > 16) return;

    std::vector<std::uint16_t> labels;
    const auto& bytes = bank.vectors[0].bytes;
    for (std::size_t first = 0; first < bytes.size(); first += bank.bytes) {
      auto fields = plan_.starts;
      for (const Member& member : members) {
        const auto* const own = &bytes[first + member.first_byte];
        const auto* const byte =
            std::find_if(own, own + member.bytes(), [](auto b) { return b != 0; });
        const auto bit = static_cast<std::size_t>((byte - own) * 8 + std::countr_zero(*byte));
        for (const auto& [sum, output] : sums_.outputs_by_sum[member.index]) {
          fields[sum] += member.action(bit)[output];
        }
      }
      for (std::size_t s = 0; s < fields.size(); ++s) fields[s] &= low_bits(rest.fields[s].width);
      fields.resize(rest.fields.size());
      run_steps(rest, fields.data());
      labels.push_back(static_cast<std::uint16_t>(fields[label]));
    }
    for (auto& id : bank.lookups.back().classes) id = labels[id];
    bank.vectors.clear();
    plan_.looks_up_label = true;
  }

  const std::vector<Feature>& features_;
  const Layers& layers_;
  Sums sums_;
  std::size_t memory_left_;
  std::vector<Axis> axes_;
  std::vector<bool> direct_;  ///< For each feature: whether its tables are by key, not interval.
  Plan plan_;
};

/// Any well-formed pipeline gets a plan. One that does not suit bit vectors is interpreted.
inline Plan make_plan(const Pipeline& pipeline, std::size_t memory) {
  const auto layers =
      std::endian::native == std::endian::little ? find_layers(pipeline) : std::nullopt;
  auto planned = layers ? Planner(pipeline, *layers, memory).run() : std::nullopt;
  Plan plan = planned ? *std::move(planned) : Plan{};
  if (!planned) {
    plan.rest = pipeline;
    plan.interpreted = true;
  }
  plan.rest.schema = pipeline.schema;

  auto& [slots, columns, tile, addends] = plan.scratch;
  slots = 2 * block_rows * pipeline.schema.features.size() + 8;  // Keys are stored 8 at a time.
  columns = plan.rest.fields.size() * (plan.interpreted ? 1 : block_rows);
  for (const Bank& bank : plan.banks) {
    tile = std::max(tile, tile_rows * tile_stride(bank));
    for (const Scan& scan : bank.scans) addends = std::max(addends, tile_rows * scan.tables.size());
  }

  auto& [bias, last, is_float, any_float] = plan.pattern;
  for (std::size_t row = 0; row < 8; ++row) {
    for (const Feature& feature : pipeline.schema.features) {
      const FeatureType& type = feature.type;
      bias.push_back(*type.key(0));
      // A u32 from 2^31 on is beyond the kernel's conversion, and must not pass as one.
      last.push_back(type.is_signed() ? type.last_key() : std::min(type.last_key(), 0x7fff'ffffU));
      is_float.push_back(type.is_float() ? ~std::uint32_t{0} : 0);
      any_float = any_float || type.is_float();
    }
  }
  return plan;
}

}  // namespace innet::detail::engine
