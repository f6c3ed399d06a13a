#pragma once

#include <map>
#include <utility>
#include <vector>

#include <innet/verify/rules/key_tracer.hpp>

/// From a pipeline's tables back to a firewall. It shares nothing with the mappers.
namespace innet::detail::firewall {

/// The values of a field whose words, by their first bit, have those values. A word that is left
/// out has any.
inline Ranges join_words(const std::map<unsigned, Ranges>& words, unsigned width) {
  Ranges below{{0, 0}};
  for (unsigned shift = 0; shift < width; shift += 32) {
    const auto own = words.find(shift);
    const Ranges any{{0, low_bits(std::min(32U, width - shift))}};
    const bool rest_is_free = below == Ranges{{0, wide_low_bits(shift)}};
    Ranges values;
    for (const auto& [low, high] : own == words.end() ? any : own->second) {
      if (rest_is_free) values.push_back({low << shift, high << shift | wide_low_bits(shift)});
      for (auto word = low; !rest_is_free && !below.empty() && word <= high; ++word) {
        limits::mask_ranges.check(values.size() + below.size());
        for (const ValueRange& rest : below)
          values.push_back({word << shift | rest.low, word << shift | rest.high});
      }
    }
    below = std::move(values);
  }
  return below;
}

/// Those of `packets` for which a bit that tells of the transport header has one of the values.
inline Packets where_lacking(const Packets& packets, const Reading& reading, const Ranges& bits) {
  const bool may_have = !bits.empty() && bits.front().low == 0;
  const bool may_lack = !bits.empty() && bits.back().high == 1;
  const auto level = static_cast<Uint128>(reading.level);
  Ranges levels;
  if (may_lack) levels.push_back({0, level - 1});
  if (may_have) levels.push_back({level, 2});
  return where(packets, FirewallField::transport, levels);
}

inline Packets packets_of(const Table& table, const Entry& entry, KeyTracer& tracer,
                          unsigned version) {
  Packets packets{PacketBox(version)};
  std::map<FirewallField, std::map<unsigned, Ranges>> wide;
  for (const Match& match : entry.matches) {
    const FieldId key = table.keys[match.key].field;
    if (const auto value = tracer.constant(Operand::field(key))) {
      if (!match.holds(*value)) return {};
      continue;
    }
    auto [feature, values] = tracer.trace(key, match);
    const Reading& reading = tracer.reading(feature);
    if (const auto value = tracer.constant(Operand::field(feature))) {
      const auto holds = [&](ValueRange range) {
        return range.low <= value && value <= range.high;
      };
      if (std::none_of(values.begin(), values.end(), holds)) return {};
    } else if (reading.field == FirewallField::transport) {
      packets = where_lacking(packets, reading, values);
    } else if (PacketBox::domain(reading.field, version).high <= low_bits(32)) {
      packets = where(packets, reading.field, std::move(values));
    } else if (const auto [word, is_new] = wide[reading.field].emplace(reading.shift, values);
               !is_new) {
      auto outside = complement(word->second, 32);
      for (const ValueRange& range : complement(values, 32)) outside.push_back(range);
      word->second = complement(std::move(outside), 32);
    }
  }
  for (const auto& [field, words] : wide)
    packets = where(packets, field, join_words(words, field < FirewallField::source ? 120 : 128));
  return packets;
}

/// Whether the two boxes together are their hull.
inline bool are_one_box(const PacketBox& a, const PacketBox& b) {
  std::size_t differences = 0;
  for (const FirewallField field : firewall_fields) {
    if (a[field] == b[field]) continue;
    const auto gap = std::max(a[field].low, b[field].low);
    if (++differences > 1 || gap - 1 != std::min(a[field].high, b[field].high)) return false;
  }
  return a.version() == b.version();
}

/// The pipeline's label for every packet, as each entry's `rule`. Every entry allows. The pieces of
/// a range are joined again, which leaves `diff` little to search. Throws Error for a pipeline that
/// is not of rules.
inline Firewall lift(const Pipeline& pipeline) {
  Firewall lifted;
  auto& entries = lifted.entries;
  for (const unsigned version : {4U, 6U}) {
    KeyTracer tracer(pipeline, version);
    const Table& table = tracer.table_for(pipeline.outputs[0].field);
    const auto add = [&](PacketBox box, std::uint32_t action) {
      const auto label =
          static_cast<std::int32_t>(std::min<std::uint64_t>(table.actions[action][0], INT32_MAX));
      for (; !entries.empty() && entries.back().rule == label; entries.pop_back()) {
        if (!are_one_box(entries.back().box, box)) break;
        box = box.hull(entries.back().box);
      }
      limits::firewall_entries.check(entries.size() + 1);
      entries.push_back({box, Access::allow, label});
    };
    for (const Entry& entry : table.entries) {
      Watch::poll();
      for (const PacketBox& box : packets_of(table, entry, tracer, version)) add(box, entry.action);
    }
    add(PacketBox(version), table.default_action);
  }
  return lifted;
}

}  // namespace innet::detail::firewall
