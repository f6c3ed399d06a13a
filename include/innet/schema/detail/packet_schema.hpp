#pragma once

#include <innet/net/fields.hpp>
#include <innet/schema/schema.hpp>

/// Which packets a schema labels, on the host and in every target.
namespace innet::detail {

/// True if a frame that is not IP gets no label. That is so where the model reads an IP or
/// transport field, unless it also reads `eth.type`, by which it can tell such frames apart.
inline bool labels_only_ip(const Schema& schema) {
  if (schema.labels_every_frame) return false;
  bool reads_ip = false;
  for (const Feature& feature : schema.features) {
    const PacketField* const field = find_packet_field(feature.field);
    if (field == nullptr) continue;
    if (field->part == PacketPart::ether_type) return false;
    reads_ip = reads_ip || field->needs_ip();
  }
  return reads_ip;
}

/// True if a packet that gets a label can lack the field of `feature`, which is one of `schema`'s.
inline bool may_lack(const Schema& schema, const Feature& feature) {
  const PacketField* const field = find_packet_field(feature.field);
  if (field == nullptr) return false;
  return field->may_be_absent() || (field->needs_ip() && !labels_only_ip(schema));
}

}  // namespace innet::detail
