/// It follows `Enforcer::decide` and `RateLimit::allows`. codegen/p4_policy.hpp makes the entries.

// What the controller gets, as a digest.
struct INNET_NAME_event_t {
    bit<32> number;  // It counts the events, since a switch may leave out a digest that repeats.
    bit<8> ip_version;
    bit<128> source;
    bit<128> destination;
    bit<8> protocol;
    bit<16> source_port;
    bit<16> destination_port;
    bit<32> tick;
    bit<32> outcome;
    bit<32> label;
    bit<8> confidence;
    // INNET_EVENT_FEATURES
}

struct INNET_NAME_action_t {
    bit<1> drop;
    bit<9> port;      // 511 leaves it as it is.
    bit<7> dscp;      // 64 leaves it as it is.
    bit<32> limit;    // Packets a second, or 0 for no limit.
    bit<16> session;  // The clone session of the mirror, or 0 for none.
    bit<32> events;   // Events a second.
}

struct INNET_NAME_decision_t {
    bit<32> outcome;  // The label, or INNET_LABELS for the unlabelled, or one more for the unsure.
    bool drop;
    bool sets_dscp;
    bit<6> dscp;
}

// A token bucket for each outcome, which holds one second's worth and begins full.
control INNET_NAME_rate_limit(in bit<32> outcome, in bit<32> now, in bit<32> rate, out bool allows) {
    const bit<64> PACKET = 1000000000;  // A rate of 1 repays one unit a nanosecond.
    const bit<32> REFILL_TICKS = 1024;  // Over a second, which fills any bucket.

    // The tick of its latest packet, and then what it lacks of being full.
    register<bit<96>>(INNET_LABELS + 2) buckets;

    action take() {
        bit<96> bucket;
        buckets.read(bucket, outcome);
        bit<64> size = (bit<64>) rate * PACKET;
        bit<64> debt = bucket[63:0] < size ? bucket[63:0] : size;
        bit<32> elapsed = now - bucket[95:64];
        if (elapsed < 0 - REFILL_TICKS) {  // Otherwise time has run backwards.
            bucket[95:64] = now;
            if (elapsed > REFILL_TICKS) { elapsed = REFILL_TICKS; }
            debt = debt |-| ((bit<64>) elapsed * ((bit<64>) rate << 20));
        }
        allows = debt + PACKET <= size;
        bucket[63:0] = allows ? debt + PACKET : debt;
        buckets.write(outcome, bucket);
    }

    apply {
        @atomic { take(); }
    }
}

// Drops, forwards, mirrors, counts and reports the packet. Apply it in ingress, after setting the
// port that a packet which passes is to leave by. It is for the caller to write the DSCP.
control INNET_NAME_policy(in INNET_NAME_packet_t packet, in INNET_NAME_slot_t flow,
        in INNET_NAME_features_t features, in bool is_labelled, in INNET_NAME_result_t result,
        inout standard_metadata_t std, out INNET_NAME_decision_t decision) {
    const bit<32> UNLABELLED = INNET_LABELS;
    const bit<32> UNSURE = INNET_LABELS + 1;

    counter(INNET_LABELS + 2, CounterType.packets) INNET_NAME_outcomes;
    register<bit<32>>(1) INNET_NAME_events_sent;
    INNET_NAME_rate_limit() packet_limit;
    INNET_NAME_rate_limit() event_limit;
    bit<32> outcome;
    bit<8> confidence;
    INNET_NAME_action_t chosen;
    bool sticks;

    // One entry has all that can become of a label. So while the policy changes, a packet meets the
    // old threshold with the old actions, or the new with the new.
#if !INNET_HAS_FLOWS
    @noWarn("unused")  // Nothing sticks.
#endif
    action set_INNET_NAME_policy_label(
            bit<1> drop, bit<9> port, bit<7> dscp, bit<32> limit, bit<16> session, bit<32> events,
            bit<1> stick, bit<8> sure_from, bit<1> unsure_drop, bit<9> unsure_port,
            bit<7> unsure_dscp, bit<32> unsure_limit, bit<16> unsure_session, bit<32> unsure_events) {
        if (confidence >= sure_from) {
            chosen = { drop, port, dscp, limit, session, events };
            sticks = stick == 1;
        } else {
            outcome = UNSURE;
            chosen = { unsure_drop, unsure_port, unsure_dscp, unsure_limit, unsure_session,
                       unsure_events };
        }
    }
    table INNET_NAME_policy_label {
        key = { outcome: exact @name("label"); }
        size = INNET_LABELS + 1;
        actions = { set_INNET_NAME_policy_label; }
        default_action = set_INNET_NAME_policy_label(0, 511, 64, 0, 0, 0, 0, 0, 0, 511, 64, 0, 0, 0);
    }
#if INNET_HAS_FLOWS

    // A flow that is stuck has had its event.
    bit<32> stuck_label;
    action set_INNET_NAME_policy_stuck(bit<1> drop, bit<9> port, bit<7> dscp, bit<32> limit,
                                       bit<16> session, bit<1> stick) {
        if (stick == 1) {
            outcome = stuck_label;
            chosen = { drop, port, dscp, limit, session, 0 };
            sticks = true;
        }
    }
    table INNET_NAME_policy_stuck {
        key = { stuck_label: exact @name("label"); }
        size = INNET_LABELS;
        actions = { set_INNET_NAME_policy_stuck; }
        default_action = set_INNET_NAME_policy_stuck(0, 511, 64, 0, 0, 0);
    }
#endif

    apply {
        bit<32> label = is_labelled ? result.label : 0;
        outcome = is_labelled ? label : UNLABELLED;
#if INNET_HAS_CONFIDENCE
        confidence = is_labelled ? result.confidence : 0;
#else
        confidence = 0;
#endif
        chosen = { 0, 511, 64, 0, 0, 0 };
        sticks = false;
#if INNET_HAS_FLOWS
        @atomic {
            // These bits of a flow's slot are one more than the label that it is stuck with, or 0.
            bit<INNET_SLOT_BITS> slot;
            INNET_NAME_flow_slots.read(slot, flow.index);
            if (flow.is_found && slot[INNET_STUCK] != 0) {
                stuck_label = (bit<32>) slot[INNET_STUCK] - 1;
                INNET_NAME_policy_stuck.apply();
            }
            if (!sticks) { INNET_NAME_policy_label.apply(); }
            if (flow.is_found) {
                slot[INNET_STUCK] = sticks ? (bit<INNET_STUCK_BITS>) outcome + 1 : 0;
                INNET_NAME_flow_slots.write(flow.index, slot);
            }
        }
#else
        INNET_NAME_policy_label.apply();
#endif
        INNET_NAME_outcomes.count(outcome);

        bool passes = chosen.drop == 0;
        if (chosen.limit != 0) { packet_limit.apply(outcome, packet.tick, chosen.limit, passes); }
        decision = { outcome, !passes, chosen.dscp != 64, chosen.dscp[5:0] };
        if (chosen.port != 511) { std.egress_spec = chosen.port; }
        if (!passes) { mark_to_drop(std); }
        if (chosen.session != 0) { clone(CloneType.I2E, (bit<32>) chosen.session); }

        bool has_event = false;
        if (chosen.events != 0) { event_limit.apply(outcome, packet.tick, chosen.events, has_event); }
        if (has_event) {
            bit<32> number;
            @atomic {
                INNET_NAME_events_sent.read(number, 0);
                INNET_NAME_events_sent.write(0, number + 1);
            }
            digest<INNET_NAME_event_t>(1, {
                number, packet.ip_version, packet.source, packet.destination, packet.protocol,
                packet.source_port, packet.destination_port, packet.tick, outcome, label, confidence,
                // INNET_FEATURE_VALUES
            });
        }
    }
}
