/// What a firewall's rules test, as `firewall_header` reads it. The parser notes what follows the IP
/// header, since it goes on through an authentication header, and a firewall does not.
struct firewall_t {
    bit<6> dscp;
    bit<8> protocol;
    bit<2> fragment;   // 0 for a whole packet, 1 for a first fragment, and 2 for a later one.
    bit<3> extension;  // After IPv6's header: 0 for none, or 1 to 4 for the types 0, 43, 44 and 60.
    bit<16> length;
    bit<1> lacks_ports;  // It has under 4 bytes of a transport header.
    bit<1> lacks_flags;  // It has under 16 bytes of TCP.
    bit<16> source_port;  // Of TCP and UDP.
    bit<16> destination_port;
    bit<16> first_word;  // Of any other protocol, such as ICMP's type and code.
    bit<16> second_word;
    bit<1> fin;
    bit<1> syn;
    bit<1> rst;
    bit<1> psh;
    bit<1> ack;
    bit<1> urg;
    bit<1> ece;
    bit<1> cwr;
}

control ReadFirewall(in headers_t hdr, in metadata_t meta, out firewall_t firewall) {
    apply {
        bit<8> protocol = meta.has_payload == 1 ? meta.payload_protocol : meta.protocol;
        bit<16> fragments = meta.has_payload == 1 ? meta.payload_fragments : meta.fragments;
        bit<3> extension = 0;
        bit<6> dscp = 0;
        if (hdr.ipv4.isValid()) {
            dscp = hdr.ipv4.dsfield[7:2];
            fragments = hdr.ipv4.fragment_offset ++ 2w0 ++ hdr.ipv4.more_fragments;
        } else if (hdr.ipv6.isValid()) {
            dscp = hdr.ipv6.traffic_class[7:2];
            bit<8> next = hdr.ipv6.next_header;
            if (next == 0) { extension = 1; }
            if (next == 43) { extension = 2; }
            if (next == 44) { extension = 3; }
            if (next == 60) { extension = 4; }
        }
        bool has_ports = protocol == TCP || protocol == UDP;
        bool has_flags = protocol == TCP && hdr.tcp.isValid();
        bit<32> ports = has_ports ? meta.payload_start : 0;
        bit<32> words = has_ports ? 0 : meta.payload_start;
        bit<8> flags = has_flags ? hdr.tcp.flags : 0;
        firewall = {
            dscp, protocol, fragments[15:3] != 0 ? 2w2 : (bit<2>) fragments[0:0], extension,
            meta.ip_length > 0xffff ? 16w0xffff : meta.ip_length[15:0],
            ~meta.has_payload_start, has_flags ? 1w0 : 1w1,
            ports[31:16], ports[15:0], words[31:16], words[15:0],
            flags[0:0], flags[1:1], flags[2:2], flags[3:3], flags[4:4], flags[5:5], flags[6:6], flags[7:7]
        };
    }
}

