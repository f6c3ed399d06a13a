#pragma once

#include <innet/io/captures/flow_rows.hpp>
#include <innet/io/labelled_captures.hpp>

namespace innet {
namespace detail {

/// A feature with no field is read from the field of its own name.
inline Schema with_own_fields(Schema schema) {
  validate(schema);
  for (Feature& feature : schema.features) {
    if (feature.field.empty()) feature.field = feature.name;
    at_place(concat("feature ", quote(feature.name), " needs a packet field"),
             [&] { check_field_name(feature.field); });
  }
  return schema;
}

inline bool is_address(std::string_view field) {
  const auto names = {"ip.src", "ip.dst", "ipv6.src", "ipv6.dst"};
  return std::any_of(names.begin(), names.end(), [&](auto own) { return field.starts_with(own); });
}

}  // namespace detail

INNET_API Dataset read_captures(const std::filesystem::path& path, const CaptureOptions& options) {
  using namespace detail;
  PacketRows features(with_own_fields(options.schema));
  LabelledFiles files(path, options);
  TrainingRows rows(options.schema.features.size());
  std::vector<double> row;
  for (std::size_t capture = 0; capture < files.size(); ++capture) {
    features.restart();
    const auto before = rows.size();
    files.read(capture, [&](const Packet& packet, const std::string* label) {
      if (label == nullptr) return features.track(packet);
      row.clear();
      if (features.append(packet, row)) rows.add(row, *label);
    });
    if (rows.size() == before) files.leave_out(capture);
  }
  return at_place(path.string(), [&] {
    auto notes = files.finish(rows.size(), features.notes());
    rows.add_notes(notes);
    return Dataset(options.schema, rows.take_values(), rows.labels(), notes);
  });
}

INNET_API Schema flow_schema() {
  std::vector<std::string> names{
      "ip.len",     "ip.proto",   "ip.ttl",    "ip.dsfield",  "ip.flags.df",
      "l4.srcport", "l4.dstport", "tcp.flags", "tcp.hdr_len", "tcp.window_size_value"};
  const auto of_state = FlowField::names();
  names.insert(names.end(), of_state.begin(), of_state.end());
  return detail::schema_from_names(names);
}

INNET_API FlowDataset read_flows(const std::filesystem::path& path, const CaptureOptions& options,
                                 std::uint64_t seed) {
  using namespace detail;
  const Schema schema = with_own_fields(options.schema);
  for (const Feature& feature : schema.features) {
    if (!is_address(feature.field)) continue;
    fail("feature ", quote(feature.name),
         " is an address, from which a model of flows would learn ",
         "only where the captures were made");
  }
  LabelledFiles files(path, options);
  FlowRows rows(files, schema, seed);
  return at_place(path.string(), [&] { return rows.finish(); });
}

}  // namespace innet
