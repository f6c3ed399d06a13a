/// It finds the headers as the host does in net/detail/headers.hpp, and the tests compare the two.
struct metadata_t {
    bit<16> ether_type;  // After the VLAN tags.
    bit<16> inner_type;  // After SNAP or an inner Ethernet header.
    bit<16> vlan;        // The priority, DEI and ID of the first tag that is not 802.1ad's.
    bit<1> has_vlan;
    bit<1> is_ipv6;
    bit<32> ip_length;
    bit<32> bytes_left;  // Of the frame, and then of the IP packet, which a trailer may follow.
    bit<8> protocol;     // After the extension headers.
    bit<64> extension;   // The start of the current extension header,
    bit<16> words_left;  // and how much of that header is still to be extracted.
#if INNET_READS_FIREWALL
    bit<16> fragments;  // The offsets and flags of IPv6's fragment headers so far, in one.
    // The payload is what follows IP's own extension headers. An authentication header begins it.
    bit<1> has_payload;
    bit<8> payload_protocol;
    bit<16> payload_fragments;
    bit<1> has_payload_start;
    bit<32> payload_start;
#endif
}

parser PacketParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t std) {
    state start {
#if INNET_READS_FIREWALL
        meta = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
#else
        meta = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
#endif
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
        transition select(meta.has_vlan) {
            0: first_dot1q;
            default: vlan;
        }
    }
    state first_dot1q {
        meta.vlan = packet.lookahead<bit<16>>();
        meta.has_vlan = 1;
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
        transition select(meta.has_vlan) {
            0: first_inner_dot1q;
            default: inner_vlan;
        }
    }
    state first_inner_dot1q {
        meta.vlan = packet.lookahead<bit<16>>();
        meta.has_vlan = 1;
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
#if INNET_IS_FIREWALL
        meta.ether_type = 0x0800;  // A firewall answers no request, and filters it like any packet.
#endif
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
#if INNET_READS_FIREWALL
        transition select(meta.has_payload, meta.is_ipv6, meta.protocol) {
            (1, _, _): any_header;
            (0, 1, 0): extension;
            (0, 1, 43): extension;
            (0, 1, 44): extension;
            (0, 1, 60): extension;
            default: payload;
        }
    }
    state payload {
        meta.has_payload = 1;
        meta.payload_protocol = meta.protocol;
        meta.payload_fragments = meta.fragments;
        verify(meta.bytes_left >= 4, error.PacketTooShort);
        meta.payload_start = packet.lookahead<bit<32>>();
        meta.has_payload_start = 1;
        transition any_header;
    }
    state any_header {
#endif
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
#if INNET_READS_FIREWALL
        meta.fragments = meta.fragments | meta.extension[47:32];
#endif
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
        verify(meta.bytes_left >= 20, error.PacketTooShort);
        packet.extract(hdr.tcp_end);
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
