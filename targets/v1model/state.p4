/// Flow and host fields, as `FlowTable::track` makes them. flow/detail/hash.hpp explains the hash.
#if INNET_HAS_TABLES

// The flow and host fields that the features are made from.
struct INNET_NAME_values_t {
    // INNET_VALUE_MEMBERS
}
// INNET_TABLES
#endif

// Adds a packet to its flow and its host, and sets the features that come from those. Apply it
// once to every packet, before any check that might turn the packet away.
control INNET_NAME_state(in INNET_NAME_packet_t packet, inout INNET_NAME_features_t features,
        out INNET_NAME_slot_t flow) {
#if INNET_HAS_FLOWS
    INNET_NAME_flow_table() flows;
#endif
#if INNET_HAS_HOSTS
    INNET_NAME_host_table() hosts;
#endif
#if INNET_HAS_TABLES

    action crc(out bit<32> sum, in bit<128> a, in bit<16> a_port, in bit<128> b, in bit<16> b_port,
               in bit<8> protocol) {
        hash(sum, HashAlgorithm.crc32, 32w0,
             { a, a_port, b_port, b[31:0], b[63:32], b[95:64], b[127:96], protocol,
               packet.ip_version },
             64w0x100000000);
    }

#endif
    apply {
        flow = { false, 0 };
#if INNET_HAS_TABLES
        INNET_NAME_values_t values = { INNET_ZERO_VALUES };
        if (packet.ip_version != 0) {
            // A reply has the same two hashes, the other way round.
            bit<32> own;
            bit<32> swapped;
            crc(own, packet.source, packet.source_port, packet.destination,
                packet.destination_port, packet.protocol);
            crc(swapped, packet.destination, packet.destination_port, packet.source,
                packet.source_port, packet.protocol);
            bit<1> direction = (bit<1>) (own > swapped);
#if INNET_HAS_HOSTS
            // The host comes first, since a flow's field may read its host's.
            bit<32> host_own;
            bit<32> host_swapped;
            crc(host_own, packet.source, 0, 0, 0, 0);
            crc(host_swapped, 0, 0, packet.source, 0, 0);
            INNET_NAME_slot_t host;
            hosts.apply(packet, host_own, host_swapped, direction, values, host);
#endif
#if INNET_HAS_FLOWS
            flows.apply(packet, own, swapped, direction, values, flow);
#endif
        }
        // INNET_SET_FEATURES
#endif
    }
}
