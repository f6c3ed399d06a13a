// A user's own switch program, with a generated control in it. It routes IPv4 by the longest prefix,
// and marks each TCP or UDP packet with its label as the DSCP. With IN_SECTIONS, egress has the label.
#include <core.p4>
#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif
#include "model.p4"

header ethernet_t {
    bit<48> destination;
    bit<48> source;
    bit<16> ether_type;
}
header ipv4_t {
    bit<4> version;
    bit<4> ihl;
    bit<6> dscp;
    bit<2> ecn;
    bit<16> total_length;
    bit<16> id;
    bit<16> fragment;
    bit<8> ttl;
    bit<8> protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}
header ports_t {
    bit<16> source;
    bit<16> destination;
}
header tcp_t {
    bit<72> skipped;
    bit<8> flags;
}

struct headers_t {
#ifdef IN_SECTIONS
    ids_bridge_t bridge;
#endif
    ethernet_t ethernet;
    ipv4_t ipv4;
    ports_t ports;
    tcp_t tcp;
}

struct ingress_metadata_t {
    bit<8> flags;
#ifdef IN_SECTIONS
    IDS_INGRESS_CONTAINERS(meta.ids, hdr.bridge)
    ids_ingress_work_t ids;
#else
    IDS_CONTAINERS("ingress", meta.ids)
    ids_work_t ids;
#endif
}

struct egress_metadata_t {
#ifdef IN_SECTIONS
    IDS_EGRESS_CONTAINERS(meta.ids, hdr.bridge)
    ids_egress_work_t ids;
#endif
}

@noWarn("uninitialized-out-param")  // The control clears its own work.
parser IngressParser(packet_in packet, out headers_t hdr, out ingress_metadata_t meta,
                     out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            0x0800: ipv4;
            default: no_flags;
        }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl, hdr.ipv4.protocol) {
            (5, 6): tcp;
            (5, 17): udp;
            default: no_flags;
        }
    }
    state tcp {
        packet.extract(hdr.ports);
        packet.extract(hdr.tcp);
        meta.flags = hdr.tcp.flags;
        transition accept;
    }
    state udp {
        packet.extract(hdr.ports);
        transition no_flags;
    }
    state no_flags {
        meta.flags = 0;
        transition accept;
    }
}

control Ingress(inout headers_t hdr, inout ingress_metadata_t meta,
                in ingress_intrinsic_metadata_t intrinsic,
                in ingress_intrinsic_metadata_from_parser_t parsed,
                inout ingress_intrinsic_metadata_for_deparser_t deparser,
                inout ingress_intrinsic_metadata_for_tm_t tm) {
#ifdef IN_SECTIONS
    ids_ingress() model;
#else
    ids_model() model;
#endif

    action drop() {
        deparser.drop_ctl = 1;
    }
    action forward(PortId_t port, bit<48> next_hop) {
        tm.ucast_egress_port = port;
        hdr.ethernet.destination = next_hop;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }
    table routes {
        key = { hdr.ipv4.destination: lpm; }
        size = 4096;
        actions = { forward; @defaultonly drop; }
        const default_action = drop();
    }

    apply {
        if (parsed.parser_err == PARSER_ERROR_OK && hdr.ipv4.isValid() && hdr.ipv4.ttl > 1) {
            routes.apply();
        } else {
            drop();
        }
        tm.bypass_egress = 1;
        if (hdr.ports.isValid()) {
            ids_features_t features = { hdr.ipv4.total_length, hdr.ports.source,
                                        hdr.ports.destination, hdr.ipv4.protocol, meta.flags };
#ifdef IN_SECTIONS
            model.apply(features, meta.ids, hdr.bridge);
            tm.bypass_egress = 0;
#else
            ids_result_t result;
            model.apply(features, meta.ids, result);
            hdr.ipv4.dscp = (bit<6>) result.label;
#endif
        }
    }
}

control IngressDeparser(packet_out packet, inout headers_t hdr, in ingress_metadata_t meta,
                        in ingress_intrinsic_metadata_for_deparser_t deparser) {
    Checksum() checksum;
    apply {
        hdr.ipv4.checksum = checksum.update({
            hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.dscp, hdr.ipv4.ecn, hdr.ipv4.total_length,
            hdr.ipv4.id, hdr.ipv4.fragment, hdr.ipv4.ttl, hdr.ipv4.protocol, hdr.ipv4.source,
            hdr.ipv4.destination });
        packet.emit(hdr);
    }
}

parser EgressParser(packet_in packet, out headers_t hdr, out egress_metadata_t meta,
                    out egress_intrinsic_metadata_t intrinsic) {
#ifdef IN_SECTIONS
    ids_egress_parser() bridge;
#endif
    state start {
        packet.extract(intrinsic);
#ifdef IN_SECTIONS
        bridge.apply(packet, meta.ids, hdr.bridge);
#endif
        packet.extract(hdr.ethernet);
        packet.extract(hdr.ipv4);
        transition accept;
    }
}

control Egress(inout headers_t hdr, inout egress_metadata_t meta,
               in egress_intrinsic_metadata_t intrinsic,
               in egress_intrinsic_metadata_from_parser_t parsed,
               inout egress_intrinsic_metadata_for_deparser_t deparser,
               inout egress_intrinsic_metadata_for_output_port_t port) {
#ifdef IN_SECTIONS
    ids_egress() model;
#endif
    apply {
#ifdef IN_SECTIONS
        ids_result_t result;
        model.apply(meta.ids, hdr.bridge, result);
        hdr.ipv4.dscp = (bit<6>) result.label;
#endif
    }
}

control EgressDeparser(packet_out packet, inout headers_t hdr, in egress_metadata_t meta,
                       in egress_intrinsic_metadata_for_deparser_t deparser) {
    Checksum() checksum;
    apply {
        hdr.ipv4.checksum = checksum.update({
            hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.dscp, hdr.ipv4.ecn, hdr.ipv4.total_length,
            hdr.ipv4.id, hdr.ipv4.fragment, hdr.ipv4.ttl, hdr.ipv4.protocol, hdr.ipv4.source,
            hdr.ipv4.destination });
        packet.emit(hdr.ethernet);
        packet.emit(hdr.ipv4);
    }
}

Pipeline(IngressParser(), Ingress(), IngressDeparser(), EgressParser(), Egress(), EgressDeparser()) pipe;
Switch(pipe) main;
