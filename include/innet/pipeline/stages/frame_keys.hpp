#pragma once

#include <algorithm>
#include <vector>

#include <innet/net/fields.hpp>
#include <innet/pipeline/analysis/steps.hpp>
#include <innet/pipeline/stages/lower_ranges.hpp>
#include <innet/schema/detail/domain.hpp>

/// The tables in which the TNA program makes and checks the features' keys. The emitter writes
/// them, and the estimate counts them.
namespace innet::detail {

/// For each feature, whether the program holds its key: if the model reads it, or a guard does.
inline std::vector<bool> held_keys(const Pipeline& pipeline) {
  const auto reads = count_reads(pipeline, pipeline.fields.size());
  const auto& features = pipeline.schema.features;
  std::vector<bool> held(features.size());
  for (FieldId f = 0; f < features.size(); ++f)
    held[f] = reads[f] > 0 || key_count(features[f]) <= features[f].type.last_key();
  return held;
}

/// An exact table on the sign bits of some f32s, which turns their IEEE bits into keys in place.
struct SignTable {
  std::vector<FieldId> features;
  std::size_t stage;
};

inline std::vector<SignTable> sign_tables(const Schema& schema, const std::vector<bool>& held) {
  constexpr std::size_t in_a_table = 4;  // Their masks fill a row of action data.
  constexpr std::size_t in_a_stage = 6;
  std::vector<SignTable> tables;
  for (FieldId f = 0; f < held.size(); ++f) {
    if (!held[f] || !schema.features[f].type.is_float()) continue;
    if (tables.empty() || tables.back().features.size() == in_a_table)
      tables.push_back({{}, tables.size() / in_a_stage});
    tables.back().features.push_back(f);
  }
  return tables;
}

/// The bits of a key that a packet field may fill. No field is negative, so the key keeps its bits
/// for a sign and for a missing value.
inline unsigned room_for_field(const Feature& feature) {
  return width_for(static_cast<std::uint64_t>(feature.type.highest()));
}

/// The width of the feature's header field if that can pass the feature's type, and otherwise 0.
inline unsigned uncut_width(const Feature& feature) {
  const PacketField* const field = find_packet_field(feature.field);
  if (field == nullptr || field->derived == Derived::state || !feature.type.is_integer()) return 0;
  return field->width > room_for_field(feature) ? field->width : 0;
}

/// A ternary table that matches the values which the schema does not allow. An `if` can compare
/// only 12 bits with a bound.
struct GuardTable {
  struct Key {
    FieldId feature;
    bool is_uncut;  ///< It is the feature's whole header field, and not its key.
    unsigned width;
  };

  std::vector<Key> keys;
  std::vector<Match> entries;  ///< Each looks at one key.
  std::size_t key_bytes = 0;   ///< With the places between them that stay empty.
  std::size_t stage = 0;
};

/// They lie beside the model's tables, two in a stage, from the first that has their keys.
inline std::vector<GuardTable> guard_tables(const Schema& schema, bool from_headers,
                                            const std::vector<std::size_t>& key_written) {
  constexpr std::size_t most_bytes = 21;  // Four TCAM blocks.
  constexpr std::size_t most_entries = 500;
  std::vector<GuardTable> tables;
  const auto allow = [&](const GuardTable::Key& key, const KeyRange& range, std::uint64_t last,
                         std::vector<KeyRange> refused = {}) {
    if (range.first > 0) refused.push_back({0, range.first - 1});
    if (range.last < last) refused.push_back({range.last + 1, last});
    std::vector<Match> outside;
    for (const KeyRange& run : refused) {
      const auto prefixes = stages::as_prefixes({0, low_bits(key.width), run.first, run.last});
      outside.insert(outside.end(), prefixes.begin(), prefixes.end());
    }
    if (outside.empty()) return;
    // The compiler may put a narrow key low in a wide container, and a byte of one of those can
    // have only every second or fourth place of a TCAM's input.
    const std::size_t bytes = key.width > 24 ? 4 : 3;
    if (tables.empty() || tables.back().key_bytes + bytes > most_bytes ||
        tables.back().entries.size() + outside.size() > most_entries)
      tables.emplace_back();
    GuardTable& table = tables.back();
    for (Match& match : outside) match.key = to_index(table.keys.size());
    table.entries.insert(table.entries.end(), outside.begin(), outside.end());
    table.keys.push_back(key);
    table.key_bytes += bytes;
    table.stage = std::max(table.stage, key_written[key.feature] + 1);
  };
  for (FieldId f = 0; f < schema.features.size(); ++f) {
    const Feature& feature = schema.features[f];
    allow({f, false, feature.type.width()}, key_range(feature), feature.type.last_key(),
          key_gaps(feature));
    if (const auto width = from_headers ? uncut_width(feature) : 0; width > 0)
      allow({f, true, width}, {0, low_bits(room_for_field(feature))}, low_bits(width));
  }
  for (std::size_t t = 1; t < tables.size(); ++t)
    tables[t].stage =
        std::max({tables[t].stage, tables[t - 1].stage, t < 2 ? 0 : tables[t - 2].stage + 1});
  return tables;
}

}  // namespace innet::detail
