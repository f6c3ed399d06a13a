/// Part of ingress. It follows `Enforcer::decide`, and policy.py makes the entries. The three tables
/// that act have the same keys, so that they can share one stage.

    // The policy. An outcome is a label, or INNET_LABELS for the unlabelled, or one more for the unsure.
    const bit<32> OUTCOMES = INNET_LABELS + 2;
    Counter<bit<64>, bit<8>>(OUTCOMES, CounterType_t.PACKETS) INNET_NAME_outcomes;
    // The last three numbers are what red, yellow and green read as: a drop_ctl, and a digest_type.
    Meter<bit<8>>(OUTCOMES, MeterType_t.PACKETS, 1, 1, 0) INNET_NAME_limits;
    Meter<bit<8>>(OUTCOMES, MeterType_t.PACKETS, 0, 0, 1) INNET_NAME_event_limits;
#if INNET_HAS_CONFIDENCE

    action set_INNET_NAME_policy_label(bit<8> outcome, bit<8> label, bit<8> confidence) {
        meta.outcome = outcome;
        meta.label = label;
        meta.confidence = confidence;
    }
    table INNET_NAME_policy_label {
        key = {
            INNET_LABEL: exact @name("label");
            INNET_CONFIDENCE: exact @name("confidence");
        }
        size = INNET_ANSWERS;
        actions = { set_INNET_NAME_policy_label; }
    }
#endif
#if INNET_STICKS

    // For each slot: one more than the label that its flow is stuck with, or 0.
    Register<bit<8>, bit<INNET_INDEX_BITS>>(INNET_SLOTS) INNET_NAME_verdicts;
    RegisterAction<bit<8>, bit<INNET_INDEX_BITS>, bit<8>>(INNET_NAME_verdicts) sticker = {
        void apply(inout bit<8> cell, out bit<8> result) {
            result = 0;
            if (meta.flow_claim == OWN) { result = cell; }
            if (meta.flow_claim != OWN || cell == 0) { cell = (bit<8>) INNET_LABEL + 1; }
        }
    };
    RegisterAction<bit<8>, bit<INNET_INDEX_BITS>, bit<8>>(INNET_NAME_verdicts) recaller = {
        void apply(inout bit<8> cell, out bit<8> result) {
            result = 0;
            if (meta.flow_claim == OWN) { result = cell; } else { cell = 0; }
        }
    };
    action policy_stick() {
        meta.stuck = sticker.execute(INNET_INDEX);
    }
    action policy_recall() {
        meta.stuck = recaller.execute(INNET_INDEX);
    }
    table INNET_NAME_policy_stuck {
        key = {
            meta.is_unlabelled: exact @name("is_unlabelled");
            INNET_LABEL: exact @name("label");
#if INNET_HAS_CONFIDENCE
            INNET_CONFIDENCE: exact @name("confidence");
#endif
        }
        size = 2 * INNET_ANSWERS;
        actions = { policy_stick; policy_recall; }
    }
#endif

    action policy_note(bit<8> outcome, MirrorType_t mirror_type, MirrorId_t session) {
        INNET_NAME_outcomes.count(outcome);
        deparser.mirror_type = mirror_type;
        meta.session = session;
    }
    action policy_pass(bit<8> outcome, MirrorType_t mirror_type, MirrorId_t session, bit<3> drop_ctl) {
        policy_note(outcome, mirror_type, session);
        deparser.drop_ctl = drop_ctl;
    }
    action policy_limit(bit<8> outcome, MirrorType_t mirror_type, MirrorId_t session) {
        policy_note(outcome, mirror_type, session);
        deparser.drop_ctl = (bit<3>) INNET_NAME_limits.execute(outcome);
    }
    action policy_forward(bit<8> outcome, MirrorType_t mirror_type, MirrorId_t session, PortId_t port) {
        policy_pass(outcome, mirror_type, session, 0);
        tm.ucast_egress_port = port;
    }
    action policy_limit_forward(bit<8> outcome, MirrorType_t mirror_type, MirrorId_t session,
                                PortId_t port) {
        policy_limit(outcome, mirror_type, session);
        tm.ucast_egress_port = port;
    }
    table INNET_NAME_policy_action {
        key = {
            // INNET_OUTCOME_KEYS
        }
        size = INNET_ROWS;
        actions = { policy_pass; policy_limit; policy_forward; policy_limit_forward; }
    }

    action complement_old_words() {
        meta.old_start = ~meta.old_start;
        meta.old_checksum = ~meta.old_checksum;
    }
    action policy_ipv4_dscp(bit<6> dscp) {
        hdr.ipv4.dsfield[7:2] = dscp;
    }
    action policy_ipv6_dscp(bit<6> dscp) {
        hdr.ipv6.traffic_class[7:2] = dscp;
    }
    table INNET_NAME_policy_dscp {
        key = {
            // INNET_OUTCOME_KEYS
            hdr.ipv4.isValid(): ternary @name("is_ipv4");
            hdr.ipv6.isValid(): ternary @name("is_ipv6");
        }
        size = 2 * INNET_ROWS;
        actions = { policy_ipv4_dscp; policy_ipv6_dscp; NoAction; }
    }

    action policy_event(bit<8> outcome) {
        deparser.digest_type = (DigestType_t) INNET_NAME_event_limits.execute(outcome);
        meta.outcome = outcome;
        meta.time = intrinsic.ingress_mac_tstamp[47:16];
    }
    table INNET_NAME_policy_event {
        key = {
            // INNET_OUTCOME_KEYS
        }
        size = INNET_ROWS;
        actions = { policy_event; NoAction; }
    }
