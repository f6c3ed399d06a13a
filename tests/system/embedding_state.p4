// A user's own program, with the state, the model and the policy of `--name ids` in it.
#include <core.p4>
#include <v1model.p4>
#include "model.p4"

header sample_t {
    bit<32> tick;
    bit<32> source;
    bit<32> destination;
    bit<16> source_port;
    bit<16> destination_port;
    bit<16> length;
    bit<8> outcome;
    bit<8> dscp;
}
struct headers_t { sample_t s; }
struct metadata_t {}

parser P(packet_in packet, out headers_t h, inout metadata_t m, inout standard_metadata_t std) {
    state start { packet.extract(h.s); transition accept; }
}

control I(inout headers_t h, inout metadata_t m, inout standard_metadata_t std) {
    ids_state() flows;
    ids_model() model;
    ids_policy() policy;
    apply {
        ids_packet_t packet = {
            ip_version = 4, source = (bit<128>) h.s.source, destination = (bit<128>) h.s.destination,
            protocol = 17, source_port = h.s.source_port, destination_port = h.s.destination_port,
            tick = h.s.tick, ip_len = (bit<32>) h.s.length
        };
        ids_features_t features = { h.s.length, 0, 0, 0 };
        ids_slot_t flow;
        ids_result_t result;
        ids_decision_t decision;
        flows.apply(packet, features, flow);
        model.apply(features, result);
        std.egress_spec = 1;
        policy.apply(packet, flow, features, true, result, std, decision);
        h.s.outcome = (bit<8>) decision.outcome;
        if (decision.sets_dscp) { h.s.dscp = (bit<8>) decision.dscp; }
    }
}

control E(inout headers_t h, inout metadata_t m, inout standard_metadata_t std) { apply {} }
control C(inout headers_t h, inout metadata_t m) { apply {} }
control D(packet_out packet, in headers_t h) { apply { packet.emit(h); } }

V1Switch(P(), C(), I(), E(), C(), D()) main;
