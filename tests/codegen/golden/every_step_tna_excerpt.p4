control Egress(inout headers_t hdr, inout egress_metadata_t meta,
               in egress_intrinsic_metadata_t intrinsic,
               in egress_intrinsic_metadata_from_parser_t parsed,
               inout egress_intrinsic_metadata_for_deparser_t deparser,
               inout egress_intrinsic_metadata_for_output_port_t port) {

    action compute0() {
        meta.v_key_f0_as_16[11:0] = hdr.bridge.v_key_f0;
        meta.v_key_f1_as_16[6:0] = hdr.bridge.v_key_f1;
        meta.v_key_f1_as_12[6:0] = hdr.bridge.v_key_f1;
        meta.v_key_f0_as_14[11:0] = hdr.bridge.v_key_f0;
        meta.v_key_f1_as_14[6:0] = hdr.bridge.v_key_f1;
        meta.v_shift_left[12:3] = hdr.bridge.v_key_f0[9:0];
    }

    action set_innet_popcount_0(bit<8> p0) {
        meta.v_popcount_0 = p0;
    }
    @stage(0) table innet_popcount_0 {
        key = {
            hdr.bridge.v_key_f0[7:0]: exact @name("k0");
        }
        size = 255;
        actions = { set_innet_popcount_0; }
        default_action = set_innet_popcount_0(0);
    }

    action set_innet_popcount_1(bit<8> p0) {
        meta.v_popcount_1 = p0;
    }
    @stage(0) table innet_popcount_1 {
        key = {
            hdr.bridge.v_key_f0[11:8]: exact @name("k0");
        }
        size = 15;
        actions = { set_innet_popcount_1; }
        default_action = set_innet_popcount_1(0);
    }

    action set_innet_first_set(bit<4> p0) {
        meta.v_first_set = p0;
    }
    @stage(0) table innet_first_set {
        key = {
            hdr.bridge.v_key_f1: ternary @name("k0");
        }
        size = 7;
        actions = { set_innet_first_set; }
        default_action = set_innet_first_set(15);
    }

    action compute1() {
        meta.v_add_uncut = meta.v_key_f0_as_16 + meta.v_key_f1_as_16;
        meta.v_key_f0_as_16 = meta.v_key_f0_as_16 - meta.v_key_f1_as_16;
        meta.v_key_f1_as_12 = hdr.bridge.v_key_f0 & meta.v_key_f1_as_12;
        meta.v_key_f0_as_14 = ~(meta.v_key_f0_as_14 ^ meta.v_key_f1_as_14);
        meta.v_popcount_1 = meta.v_popcount_1 + meta.v_popcount_0;
    }

    action compute2() {
        meta.v_add_uncut = meta.v_add_uncut & 16w1023;
    }

    apply {
        compute0();
        if (hdr.bridge.v_key_f0 != 0) {
        } else {
            hdr.bridge.v_key_f2 = 32w3;
        }
        innet_popcount_0.apply();
        innet_popcount_1.apply();
        innet_first_set.apply();
        compute1();
        compute2();
        if (hdr.reply.isValid()) {
            hdr.reply.y0[1:0] = hdr.bridge.v_exact;
            hdr.reply.y1[1:0] = hdr.bridge.v_prefix;
            hdr.reply.y2[1:0] = hdr.bridge.v_mixed;
            hdr.reply.y3[15:0] = meta.v_add_uncut;
            hdr.reply.y4[0:0] = meta.v_key_f0_as_16[15:15];
            hdr.reply.y5[31:0] = hdr.bridge.v_key_f2;
            hdr.reply.y6[11:0] = meta.v_key_f1_as_12;
            hdr.reply.y7[13:0] = meta.v_key_f0_as_14;
            hdr.reply.y8[7:0] = meta.v_popcount_1;
            hdr.reply.y9[3:0] = meta.v_first_set;
            hdr.reply.y10[12:0] = meta.v_shift_left;
            hdr.reply.y11[4:0] = hdr.bridge.v_key_f0[7:3];
        }
    }
}
