/// A Tofino's parser has no ALU, matches at most 32 bits at once, and cannot write a field again
/// once it is not 0. So it reads only some of the packets that the host does in
/// net/detail/headers.hpp, and leaves `kind` UNREAD for any other in which the host finds fields.
parser IngressParser(packet_in packet, out headers_t hdr, out ingress_metadata_t meta,
                     out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        meta.kind = UNREAD;
        meta.vlan = 0;
        meta.has_vlan = 0;
        // INNET_START_INGRESS_MEMBERS
#if INNET_HAS_EGRESS
        hdr.bridge.setValid();
        hdr.bridge.result_goes = IN_MAC;
        // INNET_START_BRIDGE_MEMBERS
#endif
        packet.extract(hdr.ethernet);
        transition tags;
    }
    state tags {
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
        meta.vlan = hdr.vlan.last.tag;
        meta.has_vlan = 1;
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
    state features {
        // INNET_EXTRACT_FEATURES
        meta.kind = A_REQUEST;
        transition accept;
    }
#if !INNET_READS_HEADERS
    state network {
        packet.extract(hdr.ether_type);
        transition select(hdr.ether_type.value) {
            REQUEST: request_ipv4;
            default: accept;
        }
    }
#else
    state network {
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
#if INNET_HAS_STATE
        meta.ip_version = 4;
        meta.source_3 = hdr.ipv4.source;
#endif
#if INNET_HAS_FLOWS
        meta.destination_3 = hdr.ipv4.destination;
#endif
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
#if INNET_HAS_STATE
        meta.ip_version = 6;
        meta.source_0 = hdr.ipv6.source[127:96];
        meta.source_1 = hdr.ipv6.source[95:64];
        meta.source_2 = hdr.ipv6.source[63:32];
        meta.source_3 = hdr.ipv6.source[31:0];
#endif
#if INNET_HAS_FLOWS
        meta.destination_0 = hdr.ipv6.destination[127:96];
        meta.destination_1 = hdr.ipv6.destination[95:64];
        meta.destination_2 = hdr.ipv6.destination[63:32];
        meta.destination_3 = hdr.ipv6.destination[31:0];
#endif
        transition select(hdr.ipv6.payload_length, hdr.ipv6.next_header) {
            (65496 .. 65535, _): accept;  // ip.len would pass 16 bits.
            (_, 59): done;                // No next header.
            (0 .. 7, _): accept;          // The length ends inside the next header.
            (0 .. INNET_TCP_BYTES - 1, TCP): accept;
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
            (0 .. INNET_TCP_BYTES + 7, TCP): accept;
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
    // If the length ends inside the transport's fields, a trailer would be read as them.
    state ipv4_length {
        transition select(hdr.ipv4.ihl, hdr.ipv4.protocol, hdr.ipv4.total_length) {
            // INNET_SHORT_LENGTHS: they go to `accept`.
            default: ipv4_payload;
        }
    }
#endif
}
