/// What the state and the policy are told of a packet, and what the one passes to the other.

// A packet, as your parser found it.
struct INNET_NAME_packet_t {
    bit<8> ip_version;  // 4 or 6. With 0, the packet has no flow and no host.
    bit<128> source;    // An IPv4 address is the low 32 bits.
    bit<128> destination;
    bit<8> protocol;      // For IPv6, the one after the extension headers.
    bit<16> source_port;  // Both are 0 unless it has a TCP or UDP header.
    bit<16> destination_port;
    bit<32> tick;  // The time in nanoseconds, shifted right by 20 bits.
    // INNET_INPUT_MEMBERS
}

// Which slot of a table belongs to the packet's flow, or to its host.
struct INNET_NAME_slot_t {
    bool is_found;
    bit<32> index;
}
