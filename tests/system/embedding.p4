// A user's own program, with two generated controls in it.
#include <core.p4>
#include <v1model.p4>
#include "first/model.p4"
#include "second/model.p4"

header sample_t {
    bit<16> length;
    bit<16> source;
    bit<16> destination;
    bit<8> protocol;
    bit<8> flags;
    bit<8> first;
    bit<8> second;
}
struct headers_t { sample_t s; }
struct metadata_t {}

parser P(packet_in packet, out headers_t h, inout metadata_t m, inout standard_metadata_t std) {
    state start { packet.extract(h.s); transition accept; }
}

control I(inout headers_t h, inout metadata_t m, inout standard_metadata_t std) {
    first_model() first;
    second_model() second;
    apply {
        first_result_t a;
        second_result_t b;
        first_features_t x = { h.s.length, h.s.source, h.s.destination, h.s.protocol, h.s.flags };
        second_features_t y = { h.s.length, h.s.source, h.s.destination, h.s.protocol, h.s.flags };
        first.apply(x, a);
        second.apply(y, b);
        h.s.first = (bit<8>) a.label;
        h.s.second = (bit<8>) b.label;
        std.egress_spec = 1;
    }
}

control E(inout headers_t h, inout metadata_t m, inout standard_metadata_t std) { apply {} }
control C(inout headers_t h, inout metadata_t m) { apply {} }
control D(packet_out packet, in headers_t h) { apply { packet.emit(h); } }

V1Switch(P(), C(), I(), E(), C(), D()) main;
