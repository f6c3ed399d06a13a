control Egress(inout headers_t hdr, inout egress_metadata_t meta,
               in egress_intrinsic_metadata_t intrinsic,
               in egress_intrinsic_metadata_from_parser_t parsed,
               inout egress_intrinsic_metadata_for_deparser_t deparser,
               inout egress_intrinsic_metadata_for_output_port_t port) {

    action set_innet_first_set(bit<4> p0) {
        meta.v_first_set = p0;
    }
    table innet_first_set {
        key = {
            hdr.bridge.v_key_f1: ternary @name("k0");
        }
        size = 7;
        actions = { set_innet_first_set; }
        default_action = set_innet_first_set(15);
    }

    action compute1() {
        meta.v_key_f0_as_10 = hdr.bridge.v_key_f0[9:0];
        meta.v_key_f1_as_10[6:0] = hdr.bridge.v_key_f1;
        meta.v_key_f0_as_13[11:0] = hdr.bridge.v_key_f0;
        meta.v_key_f1_as_13[6:0] = hdr.bridge.v_key_f1;
        meta.v_key_f1_as_12[6:0] = hdr.bridge.v_key_f1;
        meta.v_key_f0_as_14[11:0] = hdr.bridge.v_key_f0;
        meta.v_key_f1_as_14[6:0] = hdr.bridge.v_key_f1;
        meta.v_popcount_0_bits = hdr.bridge.v_key_f0[7:0];
        meta.v_popcount_1_bits = hdr.bridge.v_key_f0[11:8];
        meta.v_shift_left[12:3] = hdr.bridge.v_key_f0[9:0];
        meta.v_shift_right = hdr.bridge.v_key_f0[7:3];
    }

    action set_innet_popcount_0(bit<4> p0) {
        meta.v_popcount_0 = p0;
    }
    table innet_popcount_0 {
        key = {
            meta.v_popcount_0_bits: exact @name("k0");
        }
        size = 255;
        actions = { set_innet_popcount_0; }
        default_action = set_innet_popcount_0(0);
    }

    action set_innet_popcount_1(bit<4> p0) {
        meta.v_popcount_1 = p0;
    }
    table innet_popcount_1 {
        key = {
            meta.v_popcount_1_bits: exact @name("k0");
        }
        size = 15;
        actions = { set_innet_popcount_1; }
        default_action = set_innet_popcount_1(0);
    }

    action compute2() {
        meta.v_add = meta.v_key_f0_as_10 + meta.v_key_f1_as_10;
        meta.v_less = meta.v_key_f0_as_13 - meta.v_key_f1_as_13;
        meta.v_bit_and = hdr.bridge.v_key_f0 & meta.v_key_f1_as_12;
        meta.v_xnor = ~(meta.v_key_f0_as_14 ^ meta.v_key_f1_as_14);
    }

    action compute3() {
        meta.v_popcount = meta.v_popcount_0 + meta.v_popcount_1;
    }

    apply {
        innet_first_set.apply();
        compute1();
        if (hdr.bridge.v_key_f0 != 0) {
            meta.v_select = hdr.bridge.v_key_f2;
        } else {
            meta.v_select = 32w3;
        }
        innet_popcount_0.apply();
        innet_popcount_1.apply();
        compute2();
        compute3();
        if (hdr.reply.isValid()) {
            hdr.reply.y0[1:0] = hdr.bridge.v_exact;
            hdr.reply.y1[1:0] = hdr.bridge.v_prefix;
            hdr.reply.y2[1:0] = hdr.bridge.v_mixed;
            hdr.reply.y3[9:0] = meta.v_add;
            hdr.reply.y4[0:0] = meta.v_less[12:12];
            hdr.reply.y5[31:0] = meta.v_select;
            hdr.reply.y6[11:0] = meta.v_bit_and;
            hdr.reply.y7[13:0] = meta.v_xnor;
            hdr.reply.y8[3:0] = meta.v_popcount;
            hdr.reply.y9[3:0] = meta.v_first_set;
            hdr.reply.y10[12:0] = meta.v_shift_left;
            hdr.reply.y11[4:0] = meta.v_shift_right;
        }
    }
}
