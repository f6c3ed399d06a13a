#pragma once

#include <string_view>

/// The parts of the standalone v1model program that are the same for every pipeline.
namespace innet::detail::p4 {

/// Between request_constants and ip_headers.
inline constexpr std::string_view link_headers = R"(const bit<8> TCP = 6;
const bit<8> UDP = 17;

header ethernet_t {
    bit<48> destination;
    bit<48> source;
    bit<16> ether_type;
}

header vlan_t {
    bit<4> priority_and_dei;
    bit<12> id;
    bit<16> ether_type;
}

header mpls_t {
    bit<23> label_and_class;
    bit<1> bottom;
    bit<8> ttl;
}

// LLC with SNAP, or PPPoE with PPP.
header shim_t {
    bit<48> start;
    bit<16> protocol;
}

header control_word_t {
    bit<32> word;
}

header nsh_t {
    bit<10> flags_and_ttl;
    bit<6> length;
    bit<8> metadata_type;
    bit<8> next_protocol;
    bit<32> path;
}

header nsh_context_t {
    varbit<1952> context;
}
)";

/// Follows ip_headers, and ends inside headers_t.
inline constexpr std::string_view later_headers = R"(    bit<256> addresses;
}

// Four bytes of an IPv6 extension header, or of an authentication header.
header extension_t {
    bit<32> word;
}

header ports_t {
    bit<16> source;
    bit<16> destination;
}

header tcp_t {
    bit<64> sequence_numbers;
    bit<4> data_offset;
    bit<4> reserved;
    bit<8> flags;
    bit<16> window;
}

header udp_t {
    bit<16> length;
    bit<16> checksum;
}

struct headers_t {
    ethernet_t ethernet;
    vlan_t[4] vlan;
    shim_t shim;
    mpls_t[8] mpls;
    control_word_t control_word;
    nsh_t nsh;
    nsh_context_t nsh_context;
    ethernet_t inner_ethernet;
    vlan_t[4] inner_vlan;
    ipv4_t ipv4;
    ipv4_options_t ipv4_options;
    ipv6_t ipv6;
    extension_t[128] extensions;
    ports_t ports;
    tcp_t tcp;
    udp_t udp;
    request_t request;
    reply_t reply;
)";

inline constexpr std::string_view parser_and_reply = R"(}

struct metadata_t {
    bit<16> ether_type;  // After the VLAN tags.
    bit<16> inner_type;  // After SNAP or an inner Ethernet header.
    bit<12> vlan_id;     // Of the first tag that is not 802.1ad's.
    bit<1> has_vlan_id;
    bit<1> is_ipv6;
    bit<32> ip_length;
    bit<32> bytes_left;  // Of the frame, and then of the IP packet, which a trailer may follow.
    bit<8> protocol;     // After the extension headers.
    bit<64> extension;   // The start of the current extension header,
    bit<16> words_left;  // and how much of that header is still to be extracted.
}

parser PacketParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t std) {
    state start {
        meta = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
        packet.extract(hdr.ethernet);
        meta.bytes_left = std.packet_length - 14;
        meta.ether_type = hdr.ethernet.ether_type;
        transition network;
    }
    state network {
        transition select(meta.ether_type) {
            0x8100: dot1q;
            0x9100: dot1q;
            0x88a8: vlan;
            0x8847: mpls;
            0x8848: mpls;
            0x0800: ipv4;
            REQUEST: ipv4;
            0x86dd: ipv6;
            0x8864: pppoe;
            0x894f: nsh;
            0 .. 0x05ff: llc;
            default: accept;
        }
    }
    state dot1q {
        transition select(meta.has_vlan_id) {
            0: first_dot1q;
            default: vlan;
        }
    }
    state first_dot1q {
        meta.vlan_id = packet.lookahead<bit<16>>()[11:0];
        meta.has_vlan_id = 1;
        transition vlan;
    }
    state vlan {
        packet.extract(hdr.vlan.next);
        meta.bytes_left = meta.bytes_left - 4;
        meta.ether_type = hdr.vlan.last.ether_type;
        transition network;
    }
    state mpls {
        packet.extract(hdr.mpls.next);
        meta.bytes_left = meta.bytes_left - 4;
        transition select(hdr.mpls.last.bottom) {
            0: mpls;
            default: mpls_payload;
        }
    }
    state mpls_payload {
        transition select(packet.lookahead<bit<4>>()) {
            4: ipv4;
            6: ipv6;
            0: pseudowire;
            default: accept;
        }
    }
    state pseudowire {
        packet.extract(hdr.control_word);
        meta.bytes_left = meta.bytes_left - 4;
        transition inner_ethernet;
    }
    state llc {
        packet.extract(hdr.shim);
        meta.bytes_left = meta.bytes_left - 8;
        meta.inner_type = hdr.shim.protocol;
        transition select(hdr.shim.start) {
            0xaaaa03000000: inner_network;
            default: accept;
        }
    }
    state pppoe {
        packet.extract(hdr.shim);
        meta.bytes_left = meta.bytes_left - 8;
        transition select(hdr.shim.protocol) {
            0x21: ipv4;
            0x57: ipv6;
            default: accept;
        }
    }
    state nsh {
        packet.extract(hdr.nsh);
        meta.bytes_left = meta.bytes_left - ((bit<32>) hdr.nsh.length << 2);
        transition select(hdr.nsh.length) {
            0 .. 1: accept;
            2: nsh_payload;
            default: nsh_context;
        }
    }
    state nsh_context {
        packet.extract(hdr.nsh_context, ((bit<32>) hdr.nsh.length - 2) << 5);
        transition nsh_payload;
    }
    state nsh_payload {
        transition select(hdr.nsh.next_protocol) {
            1: ipv4;
            2: ipv6;
            3: inner_ethernet;
            default: accept;
        }
    }
    state inner_ethernet {
        packet.extract(hdr.inner_ethernet);
        meta.bytes_left = meta.bytes_left - 14;
        meta.inner_type = hdr.inner_ethernet.ether_type;
        transition inner_network;
    }
    state inner_network {
        transition select(meta.inner_type) {
            0x8100: inner_dot1q;
            0x9100: inner_dot1q;
            0x88a8: inner_vlan;
            0x0800: ipv4;
            0x86dd: ipv6;
            default: accept;
        }
    }
    state inner_dot1q {
        transition select(meta.has_vlan_id) {
            0: first_inner_dot1q;
            default: inner_vlan;
        }
    }
    state first_inner_dot1q {
        meta.vlan_id = packet.lookahead<bit<16>>()[11:0];
        meta.has_vlan_id = 1;
        transition inner_vlan;
    }
    state inner_vlan {
        packet.extract(hdr.inner_vlan.next);
        meta.bytes_left = meta.bytes_left - 4;
        meta.inner_type = hdr.inner_vlan.last.ether_type;
        transition inner_network;
    }
    state ipv4 {
        verify(packet.lookahead<bit<4>>() == 4, error.NoMatch);
        packet.extract(hdr.ipv4);
        meta.protocol = hdr.ipv4.protocol;
        transition select(hdr.ipv4.total_length) {
            0: ipv4_rest;  // Under segmentation offload, the packet fills its frame.
            default: ipv4_length;
        }
    }
    state ipv4_length {
        meta.bytes_left = (bit<32>) hdr.ipv4.total_length;
        transition ipv4_rest;
    }
    state ipv4_rest {
        meta.ip_length = meta.bytes_left;
        verify(meta.bytes_left >= (bit<32>) hdr.ipv4.ihl << 2, error.PacketTooShort);
        meta.bytes_left = meta.bytes_left - ((bit<32>) hdr.ipv4.ihl << 2);
        transition select(hdr.ipv4.fragment_offset, hdr.ipv4.ihl) {
            (0, 5): next_header;
            (0, 6 .. 15): ipv4_options;
            default: accept;
        }
    }
    state ipv4_options {
        packet.extract(hdr.ipv4_options, ((bit<32>) hdr.ipv4.ihl - 5) << 5);
        transition next_header;
    }
    state ipv6 {
        verify(packet.lookahead<bit<4>>() == 6, error.NoMatch);
        packet.extract(hdr.ipv6);
        meta.is_ipv6 = 1;
        meta.protocol = hdr.ipv6.next_header;
        transition select(hdr.ipv6.payload_length, hdr.ipv6.next_header) {
            (0, 59): ipv6_length;  // No next header.
            (0, _): ipv6_rest;     // Segmentation offload, or a jumbogram.
            default: ipv6_length;
        }
    }
    state ipv6_length {
        meta.bytes_left = (bit<32>) hdr.ipv6.payload_length + 40;
        transition ipv6_rest;
    }
    state ipv6_rest {
        meta.ip_length = meta.bytes_left;
        meta.bytes_left = meta.bytes_left - 40;
        transition next_header;
    }
    state next_header {
        transition select(meta.is_ipv6, meta.protocol) {
            (_, TCP): tcp;
            (_, UDP): udp;
            (_, 51): extension;
            (1, 0): extension;
            (1, 43): extension;
            (1, 44): extension;
            (1, 60): extension;
            default: accept;
        }
    }
    state extension {
        verify(meta.bytes_left >= 8, error.PacketTooShort);
        meta.extension = packet.lookahead<bit<64>>();
        transition select(meta.protocol) {
            44: fragment;
            51: authentication;
            default: options_or_route;
        }
    }
    state fragment {
        meta.protocol = meta.extension[63:56];
        meta.words_left = 2;
        transition select(meta.extension[47:35]) {
            0: extension_word;
            default: accept;
        }
    }
    state authentication {
        meta.protocol = meta.extension[63:56];
        meta.words_left = (bit<16>) meta.extension[55:48] + 2;
        transition extension_word;
    }
    state options_or_route {
        meta.protocol = meta.extension[63:56];
        meta.words_left = ((bit<16>) meta.extension[55:48] << 1) + 2;
        transition extension_word;
    }
    state extension_word {
        verify(meta.bytes_left >= 4, error.PacketTooShort);
        packet.extract(hdr.extensions.next);
        meta.bytes_left = meta.bytes_left - 4;
        meta.words_left = meta.words_left - 1;
        transition select(meta.words_left) {
            0: next_header;
            default: extension_word;
        }
    }
    state tcp {
        verify(meta.bytes_left >= 4, error.PacketTooShort);
        packet.extract(hdr.ports);
        verify(meta.bytes_left >= 16, error.PacketTooShort);
        packet.extract(hdr.tcp);
        transition accept;
    }
    state udp {
        verify(meta.bytes_left >= 4, error.PacketTooShort);
        packet.extract(hdr.ports);
        verify(meta.bytes_left >= 8, error.PacketTooShort);
        packet.extract(hdr.udp);
        transition select(meta.ether_type, hdr.ports.destination) {
            (REQUEST, REQUEST_PORT): request;
            default: accept;
        }
    }
    state request {
        packet.extract(hdr.request);
        transition accept;
    }
}

// Turns a request into its reply. Whatever followed the features follows the result.
control ReturnToSender(inout headers_t hdr, inout standard_metadata_t std) {
    apply {
        bit<48> mac = hdr.ethernet.source;
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;
        bit<32> address = hdr.ipv4.source;
        hdr.ipv4.source = hdr.ipv4.destination;
        hdr.ipv4.destination = address;
        hdr.ports.destination = hdr.ports.source;
        hdr.ports.source = REQUEST_PORT;

        if (hdr.vlan[3].isValid()) {
            hdr.vlan[3].ether_type = REPLY;
        } else if (hdr.vlan[2].isValid()) {
            hdr.vlan[2].ether_type = REPLY;
        } else if (hdr.vlan[1].isValid()) {
            hdr.vlan[1].ether_type = REPLY;
        } else if (hdr.vlan[0].isValid()) {
            hdr.vlan[0].ether_type = REPLY;
        } else {
            hdr.ethernet.ether_type = REPLY;
        }

        hdr.request.setInvalid();
        hdr.ipv4_options.setInvalid();
        hdr.ipv4.ihl = 5;
        hdr.udp.length = hdr.udp.length - REQUEST_BYTES + REPLY_BYTES;
        hdr.udp.checksum = 0;
        hdr.ipv4.total_length = hdr.udp.length + 20;
        std.egress_spec = std.ingress_port;
    }
}
)";

/// Follows the control IngressPipe.
inline constexpr std::string_view verify_checksums =
    R"(control VerifyChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

)";

/// Follows the control EgressPipe.
inline constexpr std::string_view rest_of_the_switch = R"(
control UpdateChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(
            hdr.reply.isValid(),
            { hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.dsfield, hdr.ipv4.total_length, hdr.ipv4.id,
              hdr.ipv4.reserved, hdr.ipv4.dont_fragment, hdr.ipv4.more_fragments,
              hdr.ipv4.fragment_offset, hdr.ipv4.ttl, hdr.ipv4.protocol, hdr.ipv4.source,
              hdr.ipv4.destination },
            hdr.ipv4.checksum, HashAlgorithm.csum16);
    }
}

control PacketDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(PacketParser(), VerifyChecksums(), IngressPipe(), EgressPipe(), UpdateChecksums(),
         PacketDeparser()) main;
)";

}  // namespace innet::detail::p4
