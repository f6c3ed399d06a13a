#pragma once

#include <string_view>

/// The parts of the TNA program that are the same for every pipeline.
///
/// A Tofino's parser has no ALU, matches at most 32 bits at once, and cannot write a field again
/// once it is not 0. It reads a part of what net/detail/headers.hpp does, and leaves `kind` UNREAD
/// for any other packet in which that finds fields.
namespace innet::detail::tna {

inline constexpr std::string_view includes = R"(#include <core.p4>
#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif
)";

inline constexpr std::string_view kind_constants = R"(const bit<8> UDP = 17;

// What the parser found. A packet is dropped, not misread, if it is left UNREAD.
const bit<8> UNREAD = 0;
const bit<8> A_REQUEST = 1;
)";

/// For a program that takes features from headers.
inline constexpr std::string_view packet_constants = R"(
const bit<8> TCP = 6;
const PortId_t OUT_PORT = 1;  // For all but replies.
)";

/// For a program with egress steps.
inline constexpr std::string_view bridge_constants = R"(// Where egress puts the result.
const bit<8> IN_MAC = 0;
const bit<8> IN_REPLY = 1;

)";

inline constexpr std::string_view link_headers = R"(
header ethernet_t {
    bit<48> destination;
    bit<48> source;
}

header vlan_t {
    bit<16> ether_type;
    bit<4> priority_and_dei;
    bit<12> id;
}

// After any VLAN tags.
header ether_type_t {
    bit<16> value;
}

header llc_t {
    bit<24> start;
}
)";

/// Follows p4::ip_headers.
inline constexpr std::string_view later_headers = R"(    bit<128> source;
    bit<128> destination;
}

header extension_t {
    bit<8> next_header;
    bit<8> length;
    bit<13> fragment_offset;
    bit<3> fragment_flags;
    bit<32> rest;
}

header tcp_t {
    bit<16> source;
    bit<16> destination;
    bit<64> sequence_numbers;
    bit<4> data_offset;
    bit<4> reserved;
    bit<8> flags;
    bit<16> window;
}

header udp_t {
    bit<16> source;
    bit<16> destination;
    bit<16> length;
    bit<16> checksum;
}
)";

inline constexpr std::string_view header_members = R"(    ethernet_t ethernet;
    vlan_t[4] vlan;
    ether_type_t ether_type;
    llc_t llc;
    ipv4_t ipv4;
    ipv4_options_t ipv4_options;
    ipv6_t ipv6;
    extension_t extension;
    tcp_t tcp;
    udp_t udp;
    reply_t reply;
)";

/// Goes on to the states `network` and `features`.
inline constexpr std::string_view link_and_request_states = R"(    state tags {
        transition select(packet.lookahead<bit<16>>()) {
            0x88a8: service_tag;
            0x8100: first_tag;
            0x9100: first_tag;
            default: network;
        }
    }
    state service_tag {
        packet.extract(hdr.vlan.next);
        transition tags;
    }
    state first_tag {
        packet.extract(hdr.vlan.next);
        meta.vlan_id = hdr.vlan.last.id;
        meta.has_vlan_id = 1;
        transition later_tags;
    }
    state later_tags {
        transition select(packet.lookahead<bit<16>>()) {
            0x88a8: later_tag;
            0x8100: later_tag;
            0x9100: later_tag;
            default: network;
        }
    }
    state later_tag {
        packet.extract(hdr.vlan.next);
        transition later_tags;
    }
    state request_ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl, hdr.ipv4.more_fragments, hdr.ipv4.fragment_offset,
                          hdr.ipv4.protocol) {
            (5, 0, 0, UDP): request_udp;
            default: accept;
        }
    }
    state request_udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.destination, hdr.udp.length) {
            (REQUEST_PORT, 8 + REQUEST_BYTES .. 0xffff): features;
            default: accept;
        }
    }
)";

inline constexpr std::string_view only_request_states = R"(    state network {
        packet.extract(hdr.ether_type);
        transition select(hdr.ether_type.value) {
            REQUEST: request_ipv4;
            default: accept;
        }
    }
)";

/// Goes on to the state `ipv4_length`.
inline constexpr std::string_view packet_states = R"(    state network {
        packet.extract(hdr.ether_type);
        transition select(hdr.ether_type.value) {
            REQUEST: request_ipv4;
            0x0800: ipv4;
            0x86dd: ipv6;
            0x8847: accept;  // MPLS
            0x8848: accept;
            0x8864: pppoe;
            0x894f: accept;  // NSH
            0 .. 0x05ff: llc;
            default: not_ip;
        }
    }
    state pppoe {
        transition select(packet.lookahead<bit<64>>()[15:0]) {
            0x21: accept;  // IPv4
            0x57: accept;  // IPv6
            default: not_ip;
        }
    }
    state llc {
        packet.extract(hdr.llc);
        transition select(hdr.llc.start) {
            0xaaaa03: snap;
            default: not_ip;
        }
    }
    state snap {
        transition select(packet.lookahead<bit<24>>()) {
            0: snap_ether_type;
            default: not_ip;
        }
    }
    state snap_ether_type {
        transition select(packet.lookahead<bit<40>>()[15:0]) {
            0x0800: accept;
            0x86dd: accept;
            0x88a8: accept;
            0x8100: accept;
            0x9100: accept;
            default: not_ip;
        }
    }
    state not_ip {
        meta.kind = NOT_IP;
        transition accept;
    }
    state ipv4 {
        transition select(packet.lookahead<bit<4>>()) {
            4: ipv4_header;
            default: not_ip;
        }
    }
    state ipv4_header {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.total_length, hdr.ipv4.fragment_offset) {
            (0, _): accept;  // Segmentation offload, and ingress is not told the frame's length.
            (_, 0): ipv4_length;
            default: done;
        }
    }
    state ipv4_payload {
        transition select(hdr.ipv4.ihl, hdr.ipv4.protocol) {
            (5, TCP): tcp;
            (5, UDP): udp;
            (5, 51): authentication;
            (6 .. 15, _): ipv4_options;
            default: done;
        }
    }
    state ipv4_options {
        packet.extract(hdr.ipv4_options, ((bit<32>) hdr.ipv4.ihl - 5) * 32);
        transition select(hdr.ipv4.protocol) {
            TCP: tcp;
            UDP: udp;
            51: authentication;
            default: done;
        }
    }
    state authentication {
        transition select(packet.lookahead<bit<8>>()) {
            TCP: accept;
            UDP: accept;
            51: accept;
            default: done;
        }
    }
    state ipv6 {
        transition select(packet.lookahead<bit<4>>()) {
            6: ipv6_header;
            default: not_ip;
        }
    }
    state ipv6_header {
        packet.extract(hdr.ipv6);
        transition select(hdr.ipv6.payload_length, hdr.ipv6.next_header) {
            (65496 .. 65535, _): accept;  // ip.len would pass 16 bits.
            (_, 59): done;                // No next header.
            (0 .. 7, _): accept;          // The length ends inside the next header.
            (0 .. 15, TCP): accept;
            (_, TCP): tcp;
            (_, UDP): udp;
            (_, 0): extension;
            (_, 43): extension;
            (_, 60): extension;
            (_, 44): fragment;
            (_, 51): accept;
            default: done;
        }
    }
    state extension {
        packet.extract(hdr.extension);
        transition select(hdr.extension.length) {
            0: after_extension;
            default: accept;
        }
    }
    state fragment {
        packet.extract(hdr.extension);
        transition select(hdr.extension.fragment_offset) {
            0: after_extension;
            default: done;
        }
    }
    state after_extension {
        transition select(hdr.ipv6.payload_length, hdr.extension.next_header) {
            (0 .. 23, TCP): accept;
            (0 .. 15, UDP): accept;
            (_, TCP): tcp;
            (_, UDP): udp;
            (_, 0): accept;
            (_, 43): accept;
            (_, 44): accept;
            (_, 51): accept;
            (_, 60): accept;
            default: done;
        }
    }
    state tcp {
        packet.extract(hdr.tcp);
        transition done;
    }
    state udp {
        packet.extract(hdr.udp);
        transition done;
    }
    state done {
        meta.kind = A_PACKET;
        transition accept;
    }
)";

inline constexpr std::string_view ingress_signature =
    R"(control Ingress(inout headers_t hdr, inout ingress_metadata_t meta,
                in ingress_intrinsic_metadata_t intrinsic,
                in ingress_intrinsic_metadata_from_parser_t parsed,
                inout ingress_intrinsic_metadata_for_deparser_t deparser,
                inout ingress_intrinsic_metadata_for_tm_t tm))";

/// The statements that turn a request into its reply. A stage reads all before it writes any.
inline constexpr std::string_view return_to_sender = R"(        bit<48> mac = hdr.ethernet.source;
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;
        hdr.ether_type.value = REPLY;
        bit<32> address = hdr.ipv4.source;
        hdr.ipv4.source = hdr.ipv4.destination;
        hdr.ipv4.destination = address;
        hdr.ipv4.total_length = hdr.udp.length + IP_GROWTH;
        hdr.udp.length = hdr.udp.length + UDP_GROWTH;
        hdr.udp.destination = hdr.udp.source;
        hdr.udp.source = REQUEST_PORT;
        hdr.udp.checksum = 0;
        hdr.reply.setValid();
        tm.ucast_egress_port = intrinsic.ingress_port;
)";

/// The first of two parts, which any bridge header is emitted between.
inline constexpr std::string_view ingress_deparser = R"(
control IngressDeparser(packet_out packet, inout headers_t hdr, in ingress_metadata_t meta,
                        in ingress_intrinsic_metadata_for_deparser_t deparser) {
    Checksum() checksum;

    apply {
        if (hdr.reply.isValid()) {
            hdr.ipv4.checksum = checksum.update({
                hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.dsfield, hdr.ipv4.total_length,
                hdr.ipv4.id, hdr.ipv4.reserved, hdr.ipv4.dont_fragment, hdr.ipv4.more_fragments,
                hdr.ipv4.fragment_offset, hdr.ipv4.ttl, hdr.ipv4.protocol, hdr.ipv4.source,
                hdr.ipv4.destination });
        }
)";

inline constexpr std::string_view ingress_emits = R"(        packet.emit(hdr.ethernet);
        packet.emit(hdr.vlan);
        packet.emit(hdr.ether_type);
        packet.emit(hdr.llc);
        packet.emit(hdr.ipv4);
        packet.emit(hdr.ipv4_options);
        packet.emit(hdr.ipv6);
        packet.emit(hdr.extension);
        packet.emit(hdr.tcp);
        packet.emit(hdr.udp);
        packet.emit(hdr.reply);
    }
}

)";

/// Goes only as far as the place for the result.
inline constexpr std::string_view egress_states = R"(    state bridge {
        packet.extract(hdr.bridge);
        packet.extract(hdr.ethernet);
        transition select(hdr.bridge.result_goes) {
            IN_REPLY: tags;
            default: accept;
        }
    }
    state tags {
        transition select(packet.lookahead<bit<16>>()) {
            REPLY: reply;
            default: tag;
        }
    }
    state tag {
        packet.extract(hdr.vlan.next);
        transition tags;
    }
    state reply {
        packet.extract(hdr.ether_type);
        packet.extract(hdr.ipv4);
        packet.extract(hdr.udp);
        packet.extract(hdr.reply);
        transition accept;
    }
)";

inline constexpr std::string_view egress_signature =
    R"(control Egress(inout headers_t hdr, inout egress_metadata_t meta,
               in egress_intrinsic_metadata_t intrinsic,
               in egress_intrinsic_metadata_from_parser_t parsed,
               inout egress_intrinsic_metadata_for_deparser_t deparser,
               inout egress_intrinsic_metadata_for_output_port_t port))";

inline constexpr std::string_view rest_of_the_switch = R"(
control EgressDeparser(packet_out packet, inout headers_t hdr, in egress_metadata_t meta,
                       in egress_intrinsic_metadata_for_deparser_t deparser) {
    apply {
        packet.emit(hdr.ethernet);
        packet.emit(hdr.vlan);
        packet.emit(hdr.ether_type);
        packet.emit(hdr.ipv4);
        packet.emit(hdr.udp);
        packet.emit(hdr.reply);
    }
}

Pipeline(IngressParser(), Ingress(), IngressDeparser(), EgressParser(), Egress(), EgressDeparser()) pipe;
Switch(pipe) main;
)";

}  // namespace innet::detail::tna
