/// The standalone program, around a model's control. docs/reference/p4.md says how it behaves.
// INNET_BANNER
#include <core.p4>
#include <v1model.p4>

// INNET_MODEL: its structs, one control or one for each pipe, and any state and policy.

#include "./headers.p4"

#include "./parser.p4"

// Turns a request into its reply. Whatever followed the features follows the result.
control ReturnToSender(inout headers_t hdr, inout standard_metadata_t std) {
    apply {
        bit<48> mac = hdr.ethernet.source;
        hdr.ethernet.source = hdr.ethernet.destination;
        hdr.ethernet.destination = mac;
        bit<32> address = hdr.ipv4.source;
        hdr.ipv4.source = hdr.ipv4.destination;
        hdr.ipv4.destination = address;
        hdr.ports.destination = hdr.ports.source;
        hdr.ports.source = REQUEST_PORT;

        if (hdr.vlan[3].isValid()) {
            hdr.vlan[3].ether_type = REPLY;
        } else if (hdr.vlan[2].isValid()) {
            hdr.vlan[2].ether_type = REPLY;
        } else if (hdr.vlan[1].isValid()) {
            hdr.vlan[1].ether_type = REPLY;
        } else if (hdr.vlan[0].isValid()) {
            hdr.vlan[0].ether_type = REPLY;
        } else {
            hdr.ethernet.ether_type = REPLY;
        }

        hdr.request.setInvalid();
        hdr.ipv4_options.setInvalid();
        hdr.ipv4.ihl = 5;
        hdr.udp.length = hdr.udp.length - REQUEST_BYTES + REPLY_BYTES;
        hdr.udp.checksum = 0;
        hdr.ipv4.total_length = hdr.udp.length + 20;
        std.egress_spec = std.ingress_port;
    }
}

#if INNET_READS_FIREWALL
#include "./firewall.p4"
#endif
#if INNET_HAS_STATE
#include "./around_state.p4"
#endif
control IngressPipe(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    INNET_INGRESS_CONTROL() model;
    ReturnToSender() return_to_sender;
#if INNET_READS_FIREWALL
    ReadFirewall() read_firewall;
#endif
#if INNET_HAS_STATE
    DescribePacket() describe;
    INNET_NAME_state() flows_and_hosts;
#endif
#if INNET_HAS_POLICY
    INNET_NAME_policy() policy;
    SetDscp() set_dscp;
#endif

    apply {
#if INNET_HAS_POLICY
        std.egress_spec = std.ingress_port == 1 ? 9w0 : 9w1;  // So the switch can sit in a wire.
#endif
#if INNET_ONLY_IP
        // A frame that is not IP goes on as it came, with no label.
        bool is_ip = hdr.ipv4.isValid() || hdr.ipv6.isValid() || meta.ether_type == REQUEST;
        if (!is_ip && std.parser_error != error.StackOutOfBounds) {
#if !INNET_HAS_POLICY
            std.egress_spec = 1;
#endif
            exit;
        }
#endif
#if INNET_HAS_STATE
        INNET_NAME_features_t features = { INNET_ZERO_FEATURES };
        INNET_NAME_slot_t flow = { false, 0 };
        INNET_NAME_packet_t packet;
        describe.apply(hdr, meta, std, packet);
#else
        INNET_NAME_features_t features;
#endif
#if !INNET_HAS_EGRESS
        INNET_NAME_result_t result;
#endif
#if INNET_READS_FIREWALL
        firewall_t firewall;
        read_firewall.apply(hdr, meta, firewall);
#endif
        // A packet is dropped, not misread, if a value is outside its type or range.
        bool usable;
#if INNET_READS_HEADERS
        if (meta.ether_type == REQUEST) {
            // INNET_READ_REQUEST
        } else {
            usable = hdr.ethernet.isValid() && std.parser_error != error.StackOutOfBounds;
#if INNET_HAS_STATE
            if (usable) { flows_and_hosts.apply(packet, features, flow); }
#endif
            bit<32> value;
            // INNET_READ_FIELDS
        }
#else
        // INNET_READ_REQUEST
#endif
#if INNET_HAS_POLICY
        result = { INNET_ZERO_RESULT };
#if INNET_HAS_RULES
        // Whether the parser ran out of room before it reached all that the rules test.
        bool is_unread = std.parser_error == error.StackOutOfBounds &&
#if INNET_READS_FIREWALL
                         meta.has_payload == 0;
#else
                         !hdr.ipv4.isValid() && !hdr.ipv6.isValid();
#endif
#endif
#if INNET_HAS_LISTS
        // The lists decide even where the model cannot, but a whole request is for the model alone.
        if (!usable || meta.ether_type != REQUEST) {
            bit<32> value;
            // INNET_READ_LIST_FIELDS
        }
        model.apply(features, result);
        bool is_listed = result.label >= INNET_ALLOW_LISTED;
        if (is_unread) {
#if INNET_BLOCKS
            result = { INNET_BLOCKED_RESULT };  // It may be on the block list.
#endif
            is_listed = INNET_IS_BLOCKED;
        }
        flow.is_found = flow.is_found && !is_listed;  // So no verdict sticks to it, or comes off.
#else
#if INNET_IS_FIREWALL
        result.label = 1;  // Denied.
        if (!is_unread) { model.apply(features, result); }
#else
        if (usable) { model.apply(features, result); }
#endif
#endif
        if (!usable || meta.ether_type != REQUEST) {
            INNET_NAME_decision_t decision;
            policy.apply(packet, flow, features, INNET_IS_LABELLED, result, std, decision);
            if (decision.sets_dscp) { set_dscp.apply(hdr, decision.dscp); }
            exit;
        }
#else
        if (!usable) {
            mark_to_drop(std);
            exit;
        }
        model.apply(features, INNET_INGRESS_OUTPUT);
#if INNET_READS_HEADERS
        if (meta.ether_type != REQUEST) {
#if !INNET_HAS_EGRESS
            // INNET_RESULT_TO_MAC
#endif
            std.egress_spec = 1;
            exit;
        }
#endif
#endif
        hdr.reply.setValid();
#if !INNET_HAS_EGRESS
        // INNET_RESULT_TO_REPLY
#endif
        return_to_sender.apply(hdr, std);
    }
}

control VerifyChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

control EgressPipe(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
#if INNET_HAS_EGRESS
    INNET_NAME_egress() model;

    apply {
        INNET_NAME_result_t result;
#if INNET_ONLY_IP
        if (!hdr.bridge.isValid()) { exit; }  // It has no label.
#endif
        model.apply(hdr.bridge, result);
        hdr.bridge.setInvalid();
        if (hdr.reply.isValid()) {
            // INNET_RESULT_TO_REPLY
#if INNET_READS_HEADERS
        } else {
            // INNET_RESULT_TO_MAC
#endif
        }
    }
#else
    apply {}
#endif
}

control UpdateChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(
            hdr.reply.isValid(),
            { hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.dsfield, hdr.ipv4.total_length, hdr.ipv4.id,
              hdr.ipv4.reserved, hdr.ipv4.dont_fragment, hdr.ipv4.more_fragments,
              hdr.ipv4.fragment_offset, hdr.ipv4.ttl, hdr.ipv4.protocol, hdr.ipv4.source,
              hdr.ipv4.destination },
            hdr.ipv4.checksum, HashAlgorithm.csum16);
    }
}

control PacketDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(PacketParser(), VerifyChecksums(), IngressPipe(), EgressPipe(), UpdateChecksums(),
         PacketDeparser()) main;
