/// A Tofino's parser has no ALU, matches at most 32 bits at once, and cannot write a field again
/// once it is not 0. So it reads only some of the packets that the host does in
/// net/detail/headers.hpp, and leaves `kind` UNREAD for any other in which the host finds fields.
parser IngressParser(packet_in packet, out headers_t hdr, out ingress_metadata_t meta,
                     out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        meta.kind = UNREAD;
#if INNET_READS_VLAN
        meta.vlan = 0;
        meta.has_vlan = 0;
#endif
#if INNET_HAS_POLICY
        meta.is_unlabelled = 0;
        meta.outcome = 0;
#if INNET_HAS_CONFIDENCE
        meta.label = 0;
        meta.confidence = 0;
#endif
#if INNET_STICKS
        meta.stuck = 0;
#endif
        meta.session = 0;
        meta.time = 0;
        meta.old_start = 0;
        meta.old_checksum = 0;
#endif
        // INNET_START_INGRESS_MEMBERS
#if INNET_HAS_EGRESS
        hdr.bridge.setValid();
        hdr.bridge.result_goes = IN_MAC;
        // INNET_START_BRIDGE_MEMBERS
#endif
        packet.extract(hdr.ethernet);
#if INNET_READS_VLAN
        transition select(packet.lookahead<bit<16>>()) {
            0x88a8: service_tag;
            0x8100: first_tag;
            0x9100: first_tag;
            default: network;
        }
    }
    state service_tag {
        packet.extract(hdr.vlan.next);
        transition select(packet.lookahead<bit<16>>()) {
            0x88a8: service_tag;
            0x8100: first_tag;
            0x9100: first_tag;
            default: network;
        }
    }
    state first_tag {
        meta.vlan = packet.lookahead<bit<32>>()[15:0];
        meta.has_vlan = 1;
        transition tag;
    }
#else
        transition select(packet.lookahead<bit<16>>()) {
            0x88a8: tag;
            0x8100: tag;
            0x9100: tag;
            default: network;
        }
    }
#endif
    state tag {
        packet.extract(hdr.vlan.next);
        transition select(packet.lookahead<bit<16>>()) {
            0x88a8: tag;
            0x8100: tag;
            0x9100: tag;
            default: network;
        }
    }
    state network {
        packet.extract(hdr.ether_type);
        transition select(hdr.ether_type.value) {
            REQUEST: request_ipv4;
#if INNET_READS_HEADERS
            0x0800: ipv4;
            0x86dd: ipv6;
            0x8847: accept;  // MPLS
            0x8848: accept;
            0x8864: pppoe;
            0x894f: accept;  // NSH
            0 .. 0x05ff: llc;
            default: not_ip;
#else
            default: accept;
#endif
        }
    }
    state request_ipv4 {
        meta.kind = A_REQUEST;
        transition select(packet.lookahead<ipv4_t>().ihl, packet.lookahead<ipv4_t>().more_fragments,
                          packet.lookahead<ipv4_t>().fragment_offset,
                          packet.lookahead<ipv4_t>().protocol) {
            (5, 0, 0, UDP): request_udp;
            default: accept;
        }
    }
    state request_udp {
        transition select(packet.lookahead<envelope_t>().destination_port,
                          packet.lookahead<envelope_t>().udp_length) {
            (REQUEST_PORT, 8 + REQUEST_BYTES .. 0xffff): envelope;
            default: accept;
        }
    }
    state envelope {
        hdr.envelope.setValid();
        hdr.envelope.start = packet.lookahead<envelope_t>().start;
        hdr.envelope.total_length = packet.lookahead<envelope_t>().udp_length;
        hdr.envelope.id_and_flags = packet.lookahead<envelope_t>().id_and_flags;
        hdr.envelope.ttl_and_protocol = packet.lookahead<envelope_t>().ttl_and_protocol;
        hdr.envelope.checksum = 0;
        hdr.envelope.source = packet.lookahead<envelope_t>().destination;
        hdr.envelope.destination = packet.lookahead<envelope_t>().source;
        hdr.envelope.source_port = packet.lookahead<envelope_t>().destination_port;
        hdr.envelope.destination_port = packet.lookahead<envelope_t>().source_port;
        hdr.envelope.udp_length = packet.lookahead<envelope_t>().udp_length;
        hdr.envelope.udp_checksum = 0;
        packet.advance(224);
        transition features0;
    }
    // A value that its type lacks matches no case, which is an error.
    // INNET_FEATURE_STATES: they take the features out of the packet, and into their keys.
    state whole_request {
        hdr.reply.setValid();
        // INNET_START_REPLY
        transition accept;
    }
#if INNET_READS_HEADERS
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
#if INNET_ONLY_IP
        meta.kind = NOT_IP;
        transition accept;
#else
        transition done;
#endif
    }
    state ipv4 {
        transition select(packet.lookahead<bit<4>>()) {
            4: ipv4_offset;
            default: not_ip;
        }
    }
    /// A field that a later state selects on holds one of the three match registers until then.
    /// So these look ahead, and extract the header last.
    state ipv4_offset {
#if INNET_KEEPS_SOURCE
        meta.ip_version = 4;
        meta.source_3 = packet.lookahead<ipv4_t>().source;
#endif
#if INNET_KEEPS_DESTINATION
        meta.destination_3 = packet.lookahead<ipv4_t>().destination;
#endif
#if INNET_HAS_POLICY
        meta.old_start = packet.lookahead<bit<16>>();
        meta.old_checksum = packet.lookahead<ipv4_t>().checksum;
#endif
        transition select(packet.lookahead<ipv4_t>().fragment_offset) {
            0: ipv4_length;
            default: ipv4_fragment;
        }
    }
    state ipv4_fragment {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.total_length) {
            0: accept;
            default: done;
        }
    }
    state ipv4_length {
        transition select(packet.lookahead<ipv4_t>().ihl, packet.lookahead<ipv4_t>().protocol,
                          packet.lookahead<ipv4_t>().total_length) {
            (_, _, 0): accept;  // Segmentation offload, and ingress is not told the frame's length.
            // If the length ends inside the transport's fields, a trailer would be read as them.
            // INNET_SHORT_LENGTHS: they go to `accept`.
            default: ipv4_header;
        }
    }
    state ipv4_header {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl, hdr.ipv4.protocol) {
            (5, TCP): tcp;
            (5, UDP): udp;
            (5, 51): authentication;
            (6 .. 15, _): ipv4_options;
            default: done;
        }
    }
    state ipv4_options {
        packet.extract(hdr.ipv4_options, (bit<32>) (hdr.ipv4.ihl - 5) * 32);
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
#if INNET_KEEPS_SOURCE
        meta.ip_version = 6;
        meta.source_0 = hdr.ipv6.source[127:96];
        meta.source_1 = hdr.ipv6.source[95:64];
        meta.source_2 = hdr.ipv6.source[63:32];
        meta.source_3 = hdr.ipv6.source[31:0];
#endif
#if INNET_KEEPS_DESTINATION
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
        transition select(packet.lookahead<extension_t>().length) {
            0: whole_extension;
            default: accept;
        }
    }
    state fragment {
        transition select(packet.lookahead<extension_t>().fragment_offset) {
            0: whole_extension;
            default: later_fragment;
        }
    }
    state later_fragment {
        packet.extract(hdr.extension);
        transition done;
    }
    state whole_extension {
        packet.extract(hdr.extension);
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
        // INNET_BIASES: the key of a signed feature starts as that of 0.
        transition accept;
    }
#endif
}
