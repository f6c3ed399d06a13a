/// What main.p4 needs around the state and the policy.
control DescribePacket(in headers_t hdr, in metadata_t meta, in standard_metadata_t std,
                       out INNET_NAME_packet_t packet) {
    apply {
        packet.ip_version = 0;
        packet.source = 0;
        packet.destination = 0;
        if (hdr.ipv4.isValid()) {
            packet.ip_version = 4;
            packet.source = (bit<128>) hdr.ipv4.source;
            packet.destination = (bit<128>) hdr.ipv4.destination;
        } else if (hdr.ipv6.isValid()) {
            packet.ip_version = 6;
            packet.source = hdr.ipv6.source;
            packet.destination = hdr.ipv6.destination;
        }
        packet.protocol = hdr.ipv4.isValid() ? hdr.ipv4.protocol : meta.protocol;
        packet.source_port = hdr.ports.isValid() ? hdr.ports.source : 0;
        packet.destination_port = hdr.ports.isValid() ? hdr.ports.destination : 0;
#ifdef CLOCK_IN_MAC
        packet.tick = hdr.ethernet.destination[31:0];  // For a replay, with its capture's clock.
#else
        packet.tick = (bit<32>) (((bit<64>) std.ingress_global_timestamp * 1000) >> 20);
#endif
        // INNET_READ_INPUTS
    }
}

#if INNET_HAS_POLICY
control SetDscp(inout headers_t hdr, in bit<6> dscp) {
    apply {
        if (hdr.ipv4.isValid()) {
            // RFC 1624's update, which holds whatever options the header has.
            bit<32> sum = (bit<32>) ~hdr.ipv4.checksum + (bit<32>) ~(bit<16>) hdr.ipv4.dsfield;
            hdr.ipv4.dsfield[7:2] = dscp;
            sum = sum + (bit<32>) hdr.ipv4.dsfield;
            sum = (sum & 0xffff) + (sum >> 16);
            hdr.ipv4.checksum = ~(sum[15:0] + sum[31:16]);
        } else if (hdr.ipv6.isValid()) {
            hdr.ipv6.traffic_class[7:2] = dscp;
        }
    }
}

#endif
