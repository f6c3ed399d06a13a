// Any bytes are a packet on every link, a request and a reply, and a capture or an Error.
#include <algorithm>
#include <sstream>

#include <innet/flow/table.hpp>
#include <innet/io/capture.hpp>
#include <innet/io/wire_frames.hpp>

#include "readers.hpp"
#include "target.hpp"

namespace packets_fuzzer {

using namespace innet;
using fuzz::require;
using wire::View;

bool same_bytes(View a, View b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

void check_fields(const Packet& packet) {
  static const auto names = HeaderField::names();
  static const std::vector<HeaderField> fields(names.begin(), names.end());
  for (std::size_t f = 0; f < fields.size(); ++f) {
    const bool may_be_wider = names[f] == "frame.len" || names[f] == "ip.len";
    require(packet.read(fields[f]) <= detail::low_bits(detail::packet_fields[f].width) ||
            may_be_wider);
  }
  const auto version = packet.ip_version();
  static FlowTable flows({.flow_slots = 4, .host_slots = 4});
  flows.clear();
  const bool is_tracked = version != 0 && !packet.is_cut_off(HeaderField("l4.srcport"));
  require(flows.track(packet).read(FlowField("flow.bytes")) ==
          (is_tracked ? packet.read(HeaderField("ip.len")) : 0));
  const std::size_t address_size = version == 4 ? 4 : version == 6 ? 16 : 0;
  require(packet.source_address().size() == address_size);
  require(packet.destination_address().size() == address_size);
  require(packet.read(HeaderField("ip.version")) == version);
  const bool has_ports =
      packet.protocol() == 6 || packet.protocol() == 17 || packet.protocol() == 51;
  require(has_ports || (packet.source_port() == 0 && packet.destination_port() == 0));
}

void try_links(View bytes) {
  for (int number = 0; number <= static_cast<int>(LinkType::ppi); ++number) {
    const auto link = static_cast<LinkType>(number);
    const Packet whole(link, bytes, bytes.size());
    // Netfilter's log, which PPI may hold, is cut short in a way of its own.
    require(!whole.headers_cut_short() || link == LinkType::nflog || link == LinkType::ppi);
    check_fields(whole);

    // A snap length changes no port without saying so.
    const Packet cut(link, bytes.first(bytes.size() * 3 / 4), bytes.size());
    check_fields(cut);
    static const HeaderField port("l4.srcport");
    require(cut.is_cut_off(port) || cut.source_port() == whole.source_port());
    if (const auto converted = cut.on_ethernet()) check_fields(*converted);
  }
}

void try_capture(View bytes) {
  std::istringstream in(std::string(bytes.begin(), bytes.end()));
  fuzz::accepts([&] {
    CaptureReader reader(in);
    while (const auto packet = reader.next()) check_fields(*packet);
  });
}

void try_payload(View payload) {
  static const Schema schema{{{"u", FeatureType("u12")},
                              {"i", FeatureType("i9")},
                              {"q", FeatureType::q3_13(-1, 3)},
                              {"f", FeatureType("f32"), "", Feature::Range{-1e9, 1e9}}}};
  if (const auto request = wire::decode_request(schema, payload)) {
    require(same_bytes(wire::encode_request(schema, request->row, request->rest), payload));
  }
  if (const auto reply = wire::decode_reply(payload)) {
    require(same_bytes(wire::encode_reply(reply->prediction.label, reply->rest), payload));
  }
  static const Pipeline regressor = [] {
    Pipeline pipeline = detail::start_pipeline(schema);
    pipeline.outputs = {{detail::add_field(pipeline, "score", 40)}};
    return pipeline;
  }();
  if (const auto reply = wire::decode_reply(regressor, payload)) {
    require(reply->prediction.values.size() == 1 && reply->rest.size() + 8 == payload.size());
  }
}

void try_frame(View frame) {
  if (const auto payload = wire::reply_payload(frame)) try_payload(*payload);
  const auto payload = wire::request_payload(frame);
  const auto reply = wire::reply_frame(frame, payload.value_or(View()));
  require(reply.has_value() == payload.has_value());
  if (!payload || !reply) return;
  try_payload(*payload);
  const auto returned = wire::reply_payload(*reply);
  require(returned && same_bytes(*returned, *payload));
}

}  // namespace packets_fuzzer

const fuzz::Target packets_target("packets", [](const std::uint8_t* data, std::size_t size) {
  packets_fuzzer::try_links({data, size});
  packets_fuzzer::try_capture({data, size});
  packets_fuzzer::try_payload({data, size});
  packets_fuzzer::try_frame({data, size});
});
