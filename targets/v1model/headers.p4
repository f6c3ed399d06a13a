/// The emitter finds a packet field's bits by these declarations, so keep one member on a line.
header request_t {
    // INNET_REQUEST_MEMBERS
}

header reply_t {
    // INNET_REPLY_MEMBERS
}

const bit<16> REQUEST_BYTES = INNET_REQUEST_BYTES;
const bit<16> REPLY_BYTES = INNET_REPLY_BYTES;
#include "../p4/requests.p4"
const bit<8> TCP = 6;
const bit<8> UDP = 17;

header ethernet_t {
    bit<48> destination;
    bit<48> source;
    bit<16> ether_type;
}

header vlan_t {
    bit<16> tag;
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

#include "../p4/ip_headers.p4"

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

header tcp_end_t {
    bit<16> checksum;
    bit<16> urgent_pointer;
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
    tcp_end_t tcp_end;
    udp_t udp;
    request_t request;
    reply_t reply;
#if INNET_HAS_EGRESS
    INNET_NAME_bridge_t bridge;
#endif
}
