// A user's own program, with a generated control of two 32-bit features in it.
#include <core.p4>
#include <v1model.p4>
#include "own/model.p4"

header sample_t { bit<32> a; bit<32> b; bit<8> label; }
struct headers_t { sample_t s; }
struct metadata_t {}

parser P(packet_in packet, out headers_t h, inout metadata_t m, inout standard_metadata_t std) {
    state start { packet.extract(h.s); transition accept; }
}

control I(inout headers_t h, inout metadata_t m, inout standard_metadata_t std) {
    own_model() model;
    apply {
        own_features_t features = { h.s.a, h.s.b };
        own_result_t result;
        model.apply(features, result);
        h.s.label = (bit<8>) result.label;
        std.egress_spec = 1;
    }
}

control E(inout headers_t h, inout metadata_t m, inout standard_metadata_t std) { apply {} }
control C(inout headers_t h, inout metadata_t m) { apply {} }
control D(packet_out packet, in headers_t h) { apply { packet.emit(h); } }

V1Switch(P(), C(), I(), E(), C(), D()) main;
