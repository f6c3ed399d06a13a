/// The emitter finds a packet field's bits by these declarations, so keep one member on a line.
const bit<16> REQUEST_BYTES = INNET_REQUEST_BYTES;
const bit<16> REPLY_BYTES = INNET_REPLY_BYTES;
const bit<16> UDP_GROWTH = REPLY_BYTES - REQUEST_BYTES;
const bit<16> IP_GROWTH = UDP_GROWTH + 20;
#include "../p4/requests.p4"
const bit<8> UDP = 17;

// What the parser found. A packet that it might misread is left UNREAD.
const bit<8> UNREAD = 0;
const bit<8> A_REQUEST = 1;  // By its EtherType. If it is whole, `hdr.reply` is valid.
#if INNET_READS_HEADERS
const bit<8> A_PACKET = 2;
#if INNET_ONLY_IP
const bit<8> NOT_IP = 3;
#endif

const bit<8> TCP = 6;
const PortId_t OUT_PORT = 1;  // For all but replies.
#if INNET_HAS_POLICY
const PortId_t BACK_PORT = 0;  // For what came in by OUT_PORT, so the switch can sit in a wire.
#endif
#endif

header ethernet_t {
    bit<48> destination;
    bit<48> source;
}

header vlan_t {
    bit<16> ether_type;
    bit<16> tag;
}

// After any VLAN tags.
header ether_type_t {
    bit<16> value;
}

header llc_t {
    bit<24> start;
}

#include "../p4/ip_headers.p4"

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
#if INNET_READS_TCP_END
    bit<16> checksum;
    bit<16> urgent_pointer;
#endif
}

header udp_t {
    bit<16> source;
    bit<16> destination;
    bit<16> length;
    bit<16> checksum;
}

// A reply's IPv4 and UDP headers. The parser makes them of the request's.
header envelope_t {
    bit<16> start;
    bit<16> total_length;
    bit<32> id_and_flags;
    bit<16> ttl_and_protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
    bit<16> source_port;
    bit<16> destination_port;
    bit<16> udp_length;
    bit<16> udp_checksum;
}

header reply_t {
    // INNET_REPLY_MEMBERS
}

// A Tofino 1's egress must parse 65 bytes, of which its metadata is 27.
header filler_t {
    bit<208> bytes;
}

#if INNET_HAS_EGRESS
// Where egress puts the result.
const bit<8> IN_MAC = 0;
const bit<8> IN_REPLY = 1;

// What egress needs of ingress. It never leaves the switch.
header bridge_t {
    bit<8> result_goes;
    // INNET_BRIDGE_MEMBERS
}

#endif
struct headers_t {
#if INNET_HAS_EGRESS
    bridge_t bridge;
#endif
    ethernet_t ethernet;
    vlan_t[4] vlan;
    ether_type_t ether_type;
#if INNET_READS_HEADERS
    llc_t llc;
    ipv4_t ipv4;
    ipv4_options_t ipv4_options;
    ipv6_t ipv6;
    extension_t extension;
    tcp_t tcp;
    udp_t udp;
#endif
    envelope_t envelope;
    reply_t reply;
    filler_t filler;
}

// INNET_STATE_TYPES
// INNET_KEYS_APART: pragmas.
#include "./compiler_faults.p4"
#if INNET_HAS_POLICY
@pa_solitary("ingress", "meta.is_unlabelled")
#endif
struct ingress_metadata_t {
    bit<8> kind;
#if INNET_READS_VLAN
    bit<16> vlan;  // The priority, DEI and ID of the first tag that is not 802.1ad's.
    bit<1> has_vlan;
#endif
#if INNET_HAS_POLICY
    bit<1> is_unlabelled;
    bit<8> outcome;
#if INNET_HAS_CONFIDENCE
    bit<8> label;
    bit<8> confidence;
#endif
#if INNET_STICKS
    bit<8> stuck;  // One more than the label that the flow is stuck with, or 0.
#endif
    MirrorId_t session;
    bit<32> time;
    // With their complements, the deparser adjusts IPv4's checksum to any new DSCP (RFC 1624).
    bit<16> old_start;
    bit<16> old_checksum;
#endif
    // INNET_INGRESS_MEMBERS
}
#if INNET_HAS_POLICY

// What the controller gets, as a digest. One holds at most 47 bytes.
struct INNET_NAME_event_t {
    bit<8> ip_version;
    bit<32> source_0;
    bit<32> source_1;
    bit<32> source_2;
    bit<32> source_3;
    bit<32> destination_0;
    bit<32> destination_1;
    bit<32> destination_2;
    bit<32> destination_3;
    bit<8> protocol;
    bit<16> source_port;
    bit<16> destination_port;
    bit<32> time;  // In nanoseconds, shifted right by 16 bits.
    bit<8> outcome;
#if INNET_HAS_CONFIDENCE
    bit<8> label;
    bit<8> confidence;
#endif
}
#endif

struct egress_metadata_t {
    // INNET_EGRESS_MEMBERS
}
