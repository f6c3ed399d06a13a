// Runs the ingress of a TNA program on v1model if INGRESS is defined, and otherwise its egress.
// Each packet begins with that side's intrinsic metadata, and leaves by port 0 behind a report_t.
// tofino.py prepares program.p4, and is the traffic manager.
#include <core.p4>
#include <v1model.p4>

typedef bit<9> PortId_t;
typedef bit<3> MirrorType_t;
typedef bit<10> MirrorId_t;
typedef bit<3> DigestType_t;
const bit<32> PORT_METADATA_SIZE = 64;
const bit<16> PARSER_ERROR_OK = 0;
const PortId_t NO_PORT = 511;

header ingress_intrinsic_metadata_t {
    bit<7> padding;
    PortId_t ingress_port;
    bit<48> ingress_mac_tstamp;
}
struct ingress_intrinsic_metadata_from_parser_t { bit<48> global_tstamp; bit<16> parser_err; }
struct ingress_intrinsic_metadata_for_deparser_t {
    bit<3> drop_ctl;
    DigestType_t digest_type;
    MirrorType_t mirror_type;
    bit<8> counted;  // One more than the outcome, or 0.
}
struct ingress_intrinsic_metadata_for_tm_t { PortId_t ucast_egress_port; bit<1> bypass_egress; }
header egress_intrinsic_metadata_t { bit<7> padding; PortId_t egress_port; }
struct egress_intrinsic_metadata_from_parser_t { bit<16> parser_err; }
struct egress_intrinsic_metadata_for_deparser_t { bit<3> drop_ctl; }
struct egress_intrinsic_metadata_for_output_port_t { bit<1> unused; }

// v1model has these names.
#define Ingress TnaIngress
#define Egress TnaEgress
#include "program.p4"

header report_t {
    bit<16> port;
    bit<8> drop;
    bit<8> bypass_egress;
    bit<8> counted;
    bit<16> session;  // Or 0 for no mirror.
    bit<8> has_event;
    bit<376> event;
}

struct all_headers_t {
    report_t report;
    headers_t own;
}

struct all_t {
    ingress_metadata_t ingress;
    egress_metadata_t egress;
    PortId_t port;
    bit<48> time;
}

parser Parse(packet_in packet, out all_headers_t hdr, inout all_t all, inout standard_metadata_t std) {
#ifdef INGRESS
    ingress_intrinsic_metadata_t intrinsic;
    IngressParser() own;
    state start {
        all.port = packet.lookahead<ingress_intrinsic_metadata_t>().ingress_port;
        all.time = packet.lookahead<ingress_intrinsic_metadata_t>().ingress_mac_tstamp;
        own.apply(packet, hdr.own, all.ingress, intrinsic);
        transition accept;
    }
#else
    egress_intrinsic_metadata_t intrinsic;
    EgressParser() own;
    state start {
        own.apply(packet, hdr.own, all.egress, intrinsic);
        all.port = intrinsic.egress_port;
        transition accept;
    }
#endif
}

control Process(inout all_headers_t hdr, inout all_t all, inout standard_metadata_t std) {
#ifdef INGRESS
    Ingress() own;
    apply {
        ingress_intrinsic_metadata_t intrinsic = { 0, all.port, all.time };
        ingress_intrinsic_metadata_from_parser_t parsed = { all.time, PARSER_ERROR_OK };
        ingress_intrinsic_metadata_for_deparser_t deparser = { 0, 0, 0, 0 };
        ingress_intrinsic_metadata_for_tm_t tm = { NO_PORT, 0 };
        if (std.parser_error != error.NoError) { parsed.parser_err = 1; }
        own.apply(hdr.own, all.ingress, intrinsic, parsed, deparser, tm);
        hdr.report = { (bit<16>) tm.ucast_egress_port, (bit<8>) deparser.drop_ctl,
                       (bit<8>) tm.bypass_egress, deparser.counted, 0, 0, 0 };
        NOTIFIES
    }
#else
    Egress() own;
    apply {
        egress_intrinsic_metadata_t intrinsic = { 0, all.port };
        egress_intrinsic_metadata_from_parser_t parsed = { PARSER_ERROR_OK };
        egress_intrinsic_metadata_for_deparser_t deparser = { 0 };
        egress_intrinsic_metadata_for_output_port_t output = { 0 };
        own.apply(hdr.own, all.egress, intrinsic, parsed, deparser, output);
        hdr.report = { (bit<16>) all.port, 0, 1, 0, 0, 0, 0 };
    }
#endif
}

control Verify(inout all_headers_t hdr, inout all_t all) {
    apply {}
}

control Pass(inout all_headers_t hdr, inout all_t all, inout standard_metadata_t std) {
    apply {}
}

control Update(inout all_headers_t hdr, inout all_t all) {
    apply {
        CHECKSUMS
    }
}

control Deparse(packet_out packet, in all_headers_t hdr) {
    apply {
        packet.emit(hdr.report);
        EMITS
    }
}

V1Switch(Parse(), Verify(), Process(), Pass(), Update(), Deparse()) main;
