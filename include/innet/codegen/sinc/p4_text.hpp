#pragma once

#include <string_view>

/// The fixed parts of the SINC switch in P4. They follow sinc/switch.hpp, sinc/detail/function.hpp
/// and sinc/detail/state.hpp, and change with them.
namespace innet::sinc::detail::p4_text {

inline constexpr std::string_view parser = R"p4(
const bit<16> NSH_ETHER_TYPE = 0x894f;
const bit<16> VXLAN_GPE_PORT = 4790;
const bit<8> NEXT_OPERANDS = 0xfe;
const bit<32> RELEASE_SESSION = 1;
const bit<8> RELEASE_FIELDS = 1;
const bit<32> FENCE_KEY = 0xffffffff;

header ethernet_h { bit<48> destination; bit<48> source; bit<16> ether_type; }

// IPv4 with no options, UDP and VXLAN-GPE.
header tunnel_h {
    bit<8> version_length; bit<8> traffic_class; bit<16> ip_length;
    bit<16> id; bit<16> fragment;
    bit<8> ttl; bit<8> protocol; bit<16> ip_checksum;
    bit<32> source; bit<32> destination;
    bit<16> source_port; bit<16> destination_port; bit<16> udp_length; bit<16> udp_checksum;
    bit<8> flags; bit<16> reserved; bit<8> next_protocol; bit<24> network; bit<8> reserved_too;
}

header nsh_h {
    bit<2> version; bit<1> oam; bit<1> unassigned; bit<6> ttl; bit<6> words;
    bit<4> unassigned_too; bit<4> md_type; bit<8> next_protocol;
    bit<24> path; bit<8> index;
}

header sinc_h {
    bit<7> reserved; bit<1> loopback; bit<24> group;
    bit<16> sources; bit<16> source;
    bit<32> sequence;
    bit<16> operation; bit<16> offset;
}

// What lies between the SINC header and the operands: one header for each bit of its size.
header gap4_h { bit<32> bits; }
header gap8_h { bit<64> bits; }
header gap16_h { bit<128> bits; }
header gap32_h { bit<256> bits; }
header gap64_h { bit<512> bits; }

header operands_h {
    bit<1> stamped; bit<3> kind; bit<12> count; bit<16> complement; bit<32> first_key;
}
header word_h { bit<32> bits; }

struct headers_t {
    ethernet_h ethernet;
    tunnel_h tunnel;
    nsh_h nsh;
    sinc_h sinc;
    gap4_h gap4; gap8_h gap8; gap16_h gap16; gap32_h gap32; gap64_h gap64;
    operands_h operands;
    word_h[WORDS] values;
    word_h[WORDS] second;  // The operands of an operation that compares.
}

struct metadata_t {
    // A copy that has come round again, to answer another source of a round that has ended.
    @field_list(RELEASE_FIELDS) bit<1> releasing;
    @field_list(RELEASE_FIELDS) bit<16> release_source;
    bit<16> gap;
    bit<16> words;  // In one vector.
    bit<16> unread;
    bit<32> cut_to;
    bit<16> zero;     // What a checksum comes to over bytes that include a right one.
    bit<1> all_sent;  // The bytes that were not parsed are all in the datagram that leaves.
}

parser SincParser(packet_in packet, out headers_t hdr, inout metadata_t meta,
                  inout standard_metadata_t standard) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            NSH_ETHER_TYPE: nsh;
            0x0800: tunnel;
            default: accept;
        }
    }
    state tunnel { packet.extract(hdr.tunnel); transition nsh; }
    state nsh {
        packet.extract(hdr.nsh);
        transition select(hdr.nsh.md_type) { 4: sinc; default: accept; }
    }
    state sinc {
        packet.extract(hdr.sinc);
        meta.gap = hdr.sinc.offset - 16;
        transition select(meta.gap) { 0: operands; 4 &&& 0xff87: gap4; 0 &&& 0xff87: to_gap8; default: accept; }
    }
    state gap4 { packet.extract(hdr.gap4); transition to_gap8; }
    state to_gap8 { transition select(meta.gap[3:3]) { 1: gap8; default: to_gap16; } }
    state gap8 { packet.extract(hdr.gap8); transition to_gap16; }
    state to_gap16 { transition select(meta.gap[4:4]) { 1: gap16; default: to_gap32; } }
    state gap16 { packet.extract(hdr.gap16); transition to_gap32; }
    state to_gap32 { transition select(meta.gap[5:5]) { 1: gap32; default: to_gap64; } }
    state gap32 { packet.extract(hdr.gap32); transition to_gap64; }
    state to_gap64 { transition select(meta.gap[6:6]) { 1: gap64; default: operands; } }
    state gap64 { packet.extract(hdr.gap64); transition operands; }
    state operands {
        packet.extract(hdr.operands);
        meta.words = (bit<16>)hdr.operands.count + ((bit<16>)hdr.operands.count * (bit<16>)hdr.operands.kind[1:1]);
        meta.unread = meta.words;
        transition select(meta.words) { 1 .. (bit<16>)WORDS: values; default: accept; }
    }
    state values {
        packet.extract(hdr.values.next);
        meta.unread = meta.unread - 1;
        transition select(meta.unread) { 0: to_second; default: values; }
    }
    state to_second {
        meta.unread = meta.words;
        transition select(hdr.sinc.operation) { OP_CAS .. OP_CASUB: second; default: accept; }
    }
    state second {
        packet.extract(hdr.second.next);
        meta.unread = meta.unread - 1;
        transition select(meta.unread) { 0: accept; default: second; }
    }
}

// In 16-bit ones' complement, for a sum below 2^48.
bit<16> fold(in bit<64> sum) {
    bit<32> once = (bit<32>)sum[15:0] + (bit<32>)sum[31:16] + (bit<32>)sum[47:32];
    bit<32> twice = (once & 0xffff) + (once >> 16);
    return (bit<16>)(twice + (twice >> 16));
}

// Linux leaves the pseudo-header's sum in a UDP checksum for a card to finish, and a veth never does.
bool is_damaged(in tunnel_h t, in bit<1> udp_error) {
    bit<64> addresses = (bit<64>)t.source + (bit<64>)t.destination;
    bit<16> ip_sum = fold(addresses + (bit<64>)(t.version_length ++ t.traffic_class ++ t.ip_length) +
                          (bit<64>)(t.id ++ t.fragment) +
                          (bit<64>)(t.ttl ++ t.protocol ++ t.ip_checksum));
    bit<16> unfinished = fold(addresses + 17 + (bit<64>)t.udp_length);
    return ip_sum != 0xffff || (udp_error == 1 && t.udp_checksum != unfinished);
}

)p4";

/// The start of the ingress control, up to what depends on the groups.
inline constexpr std::string_view declarations = R"p4(
control SincIngress(inout headers_t hdr, inout metadata_t meta,
                    inout standard_metadata_t standard) {
    counter(DROP_REASONS, CounterType.packets) drops;  // Index 0 has those not dropped.
    counter(1, CounterType.packets) duplicates;

    register<bit<64>>(CELLS) cells;          // Each group's keys, fence, answers and totals.
    register<bit<64>>(GROUPS) nonces;        // What a proposal of an epoch must quote.
    register<bit<64>>(GROUPS) epochs;
    register<bit<96>>(STREAMS) streams;      // owner, base, next: each source's, then the rounds'.
    register<bit<97>>(SLOTS) tags;           // Each source's requests, then the rounds.
    register<bit<16>>(SLOTS) arrivals;
    register<bit<33>>(CONTRIBUTIONS) marks;  // 1 and SeqNum, once a source is in a round.
    register<bit<226>>(CONTRIBUTIONS) kept_routes;
    register<bit<16>>(CONTRIBUTIONS) kept_sums;
    register<bit<74>>(CONTRIBUTIONS) kept_heads;  // What can differ between sources' headers.
    register<bit<992>>(CONTRIBUTIONS) kept_gaps;

    bit<32> drop = DROP_NONE;
    bool computing = false;
    bool routed = false;
    bool answering = false;
    // The port, whether it is tunnelled, and the source's and destination's MAC, IP and UDP, and VNI.
    bit<226> route = 0;

    bit<32> group_at = 0;
    bit<32> sources = 0;
    bit<32> keys = 0;
    bit<32> window = 0;
    bit<32> words = 0;
    bit<32> first_cell = 0;
    bit<32> first_stream = 0;
    bit<32> first_slot = 0;
    bit<32> first_contribution = 0;

    bit<32> slot = 0;      // Within the group.
    bit<32> saved = 0;     // The first cell of the slot's answer or total.
    bit<32> target = 0;    // The first cell that the operation changes.
    bit<16> operation = 0;
    bit<64> width = 0;     // The bits of a cell that the type has.
    bit<64> sign = 0;
    bit<16> sum = 0;
    bit<64> cell = 0;

    action compute() { computing = true; }

    action forward(bit<9> port, bit<48> mac, bit<32> address, bit<16> udp_port) {
        routed = true;
        route = port ++ (bit<1>)hdr.tunnel.isValid() ++ hdr.ethernet.destination ++ mac ++
                hdr.tunnel.destination ++ address ++ VXLAN_GPE_PORT ++ udp_port ++
                hdr.tunnel.network;
    }

    action turn_back() {
        route = standard.ingress_port ++ (bit<1>)hdr.tunnel.isValid() ++
                hdr.ethernet.destination ++ hdr.ethernet.source ++
                hdr.tunnel.destination ++ hdr.tunnel.source ++
                VXLAN_GPE_PORT ++ hdr.tunnel.source_port ++ hdr.tunnel.network;
    }

    table hops {
        key = { hdr.nsh.path: exact; hdr.nsh.index: exact; }
        actions = { compute; forward; NoAction; }
        const default_action = NoAction();
        size = 8192;
    }

    // Where the function's answers go, unless they turn back.
    table answer_hops {
        key = { hdr.nsh.path: exact; }
        actions = { forward; NoAction; }
        const default_action = NoAction();
        size = 4096;
    }

    action set_group(bit<32> its_sources, bit<32> its_keys, bit<32> its_window, bit<32> its_words,
                     bit<32> its_cell, bit<32> its_stream, bit<32> its_slot,
                     bit<32> its_contribution, bit<32> its_place) {
        sources = its_sources; keys = its_keys; window = its_window; words = its_words;
        first_cell = its_cell; first_stream = its_stream; first_slot = its_slot;
        first_contribution = its_contribution; group_at = its_place;
    }

    // Value i of a request. `b` is from the second vector. An update saves the old value.
    action step(in bit<32> i, in bit<64> a, in bit<64> b) {
        cells.read(cell, target + i);
        bit<64> x = cell & width;
        bit<64> y = (bit<64>)(bit<1>)(a != 0);  // The first value of a logical reduction.
        y = operation == OP_MAX ? ((x ^ sign) < (a ^ sign) ? a : x) : y;
        y = operation == OP_MIN ? ((x ^ sign) < (a ^ sign) ? x : a) : y;
        y = operation == OP_SUM || operation == OP_FA ? x + a : y;
        y = operation == OP_PROD ? x * a : y;
        y = operation == OP_LAND ? (bit<64>)(bit<1>)(x != 0 && a != 0) : y;
        y = operation == OP_LOR ? (bit<64>)(bit<1>)(x != 0 || a != 0) : y;
        y = operation == OP_LXOR ? (bit<64>)(bit<1>)((x != 0) != (a != 0)) : y;
        y = operation == OP_BAND || operation == OP_FAAND ? x & a : y;
        y = operation == OP_BOR || operation == OP_FAOR ? x | a : y;
        y = operation == OP_BXOR || operation == OP_FAXOR ? x ^ a : y;
        y = operation == OP_WRITE ? a : y;
        y = operation == OP_READ ? x : y;
        y = operation == OP_DELETE ? 0 : y;
        y = operation == OP_CAS ? (x == a ? b : x) : y;
        y = operation == OP_CAADD ? (x == a ? x + b : x) : y;
        y = operation == OP_CASUB ? (x == a ? x - b : x) : y;
        y = operation == OP_FASUB ? x - a : y;
        y = operation == OP_FANAND ? ~(x & a) : y;
        cells.write(saved + i, x);
        cells.write(target + i, (cell & ~width) | (y & width));
    }

    action load32(in bit<32> i, out bit<32> word) {
        cells.read(cell, saved + i);
        word = cell[31:0];
    }

    action load64(in bit<32> i, out bit<32> high, out bit<32> low) {
        cells.read(cell, saved + i);
        high = cell[63:32];
        low = cell[31:0];
    }

)p4";

/// Within `apply`, up to the steps over the values.
inline constexpr std::string_view checks = R"p4(
    apply @atomic {
        groups.apply();
        bool wide = hdr.operands.kind[1:1] == 1;
        bool reducing = hdr.sinc.operation <= OP_BXOR;
        bool joining = hdr.sinc.operation >= OP_JOIN;  // A join, or EPOCH.
        bool stepping = false;
        bit<32> source = (bit<32>)hdr.sinc.source;
        bit<32> sequence = hdr.sinc.sequence;
        bit<32> vector_bytes = (bit<32>)meta.words << 2;
        bit<32> values_end = 16 + (bit<32>)hdr.sinc.offset + vector_bytes;
        bit<97> tag = sequence ++ hdr.operands.first_key ++ hdr.sinc.operation ++
                      hdr.sinc.loopback ++ hdr.operands.stamped ++ hdr.operands.kind ++
                      hdr.operands.count;
        bit<32> round = sequence & (2 * window - 1);
        slot = reducing ? sources * window + round : source * window + (sequence & (window - 1));
        saved = first_cell + keys + 1 + slot * words;
        bit<97> slot_tag = 0;

        // The bytes from the start of NSH.
        bit<32> size = hdr.tunnel.isValid() ? (bit<32>)hdr.tunnel.udp_length - 16
                                            : standard.packet_length - 14;

        meta.all_sent = (bit<1>)(meta.releasing == 0 && size + 50 == standard.packet_length);

        if (meta.releasing == 1) {
            // It was checked the first time round.
        } else if (!hdr.ethernet.isValid()) {
            drop = DROP_TRUNCATED;
        } else if (hdr.ethernet.ether_type != NSH_ETHER_TYPE && !(hdr.tunnel.isValid() &&
                   hdr.tunnel.version_length == 0x45 && hdr.tunnel.protocol == 17 &&
                   hdr.tunnel.fragment & 0x3fff == 0 &&
                   hdr.tunnel.destination_port == VXLAN_GPE_PORT)) {
            drop = DROP_ENCAPSULATION;
        } else if (hdr.tunnel.isValid() && (hdr.tunnel.udp_length < 16 ||
                   (bit<32>)hdr.tunnel.udp_length + 34 > standard.packet_length)) {
            drop = DROP_TRUNCATED;
        } else if (hdr.tunnel.isValid() && is_damaged(hdr.tunnel, standard.checksum_error)) {
            drop = DROP_CHECKSUM;
        } else if (hdr.tunnel.isValid() && hdr.tunnel.flags & 0x30 != 0) {
            drop = DROP_VERSION;
        } else if (hdr.tunnel.isValid() && hdr.tunnel.flags & 0x01 != 0) {
            drop = DROP_OAM;
        } else if (hdr.tunnel.isValid() &&
                   (hdr.tunnel.flags & 0x0c != 0x0c || hdr.tunnel.next_protocol != 4)) {
            drop = DROP_ENCAPSULATION;
        } else if (size < 8) {
            drop = DROP_TRUNCATED;
        } else if (hdr.nsh.version != 0) {
            drop = DROP_VERSION;
        } else if (hdr.nsh.md_type != 1 && hdr.nsh.md_type != 2 && hdr.nsh.md_type != 4) {
            drop = DROP_MD_TYPE;
        } else if (hdr.nsh.words < 2 || (hdr.nsh.md_type != 2 && hdr.nsh.words != 6)) {
            drop = DROP_LENGTH;
        } else if (size < (bit<32>)hdr.nsh.words << 2) {
            drop = DROP_TRUNCATED;
        } else if (hdr.nsh.oam == 1) {
            drop = DROP_OAM;
        } else if (hdr.nsh.next_protocol - 1 > 4 && hdr.nsh.next_protocol != NEXT_OPERANDS) {
            drop = DROP_NEXT_PROTOCOL;
        } else if (hdr.nsh.ttl == 1) {
            drop = DROP_TTL;
        } else {
            hdr.nsh.ttl = hdr.nsh.ttl - 1;
            hops.apply();
            if (!computing && !routed) { drop = DROP_UNKNOWN_PATH; }
        }

        if (computing) {
            bool inner = hdr.nsh.next_protocol != NEXT_OPERANDS;
            bool compares = hdr.sinc.operation >= OP_CAS && hdr.sinc.operation <= OP_CASUB;
            if (hdr.sinc.loopback == 1 && !inner) {
                turn_back();
                routed = true;
            } else {
                answer_hops.apply();
            }

            bit<32> stream_at = first_stream +
                (reducing || hdr.sinc.operation == OP_JOIN_ROUNDS ? sources : source);
            bit<96> stream = 0;
            bit<64> epoch = 0;
            bit<16> arrived = 0;
            if (source < sources) {
                epochs.read(epoch, group_at);
                streams.read(stream, stream_at);
                tags.read(slot_tag, first_slot + slot);
                arrivals.read(arrived, first_slot + slot);
            }
            bit<32> next = stream[31:0];
            bool seen = slot_tag[96:65] == sequence && slot_tag[11:0] != 0;
            // A result of the last run, while the next has yet to end a round.
            bool owed = reducing && next == stream[63:32] && slot_tag == tag &&
                        (bit<32>)arrived == sources;
            bool fence = hdr.operands.first_key == FENCE_KEY && hdr.operands.count == 1;
            bit<64> stamp = hdr.gap8.bits;  // The gap ends with its longest header.
            if (hdr.gap16.isValid()) { stamp = hdr.gap16.bits[63:0]; }
            if (hdr.gap32.isValid()) { stamp = hdr.gap32.bits[63:0]; }
            if (hdr.gap64.isValid()) { stamp = hdr.gap64.bits[63:0]; }

            if (hdr.nsh.md_type != 4) {
                drop = DROP_MD_TYPE;
            } else if (meta.gap & 0xff83 != 0 || (bit<32>)hdr.sinc.offset + 8 > size) {
                drop = DROP_OFFSET;
            } else if ((bit<32>)hdr.sinc.offset + 16 > size) {
                drop = DROP_TRUNCATED;
            } else if (hdr.operands.stamped == 1 && meta.gap < 8) {
                drop = DROP_OFFSET;
            } else if (hdr.operands.kind > 3 || hdr.operands.count == 0) {
                drop = DROP_OPERANDS;
            } else if (values_end + (compares ? vector_bytes : 0) > size) {
                drop = DROP_TRUNCATED;
            } else if (!routed) {
                drop = DROP_UNKNOWN_PATH;
            } else if (sources == 0) {
                drop = DROP_UNKNOWN_GROUP;
            } else if ((bit<32>)hdr.sinc.sources != sources || source >= sources) {
                drop = DROP_SOURCES;
            } else if (hdr.sinc.operation == 0 || hdr.sinc.operation > OP_EPOCH) {
                drop = DROP_UNKNOWN_OPERATION;
            } else if ((bit<32>)meta.words > words) {
                drop = DROP_OPERANDS;
            } else if (hdr.operands.stamped == 1 && (epoch == 0 || stamp != epoch)) {
                drop = DROP_EPOCH;
            } else if (joining && (hdr.operands.kind != 0 || hdr.operands.count != 4)) {
                drop = DROP_OPERANDS;
            } else if (!reducing && !joining && !fence &&
                       (bit<64>)hdr.operands.first_key + (bit<64>)hdr.operands.count > (bit<64>)keys) {
                drop = DROP_KEY;
            } else if (reducing && inner && hdr.sinc.loopback == 1 && values_end != size) {
                drop = DROP_LENGTH;
            } else if (!joining && !owed &&
                       (stream[95:64] == 0 || sequence - next + window >= 2 * window)) {
                drop = DROP_WINDOW;
            } else if (!joining && seen && slot_tag != tag) {
                drop = DROP_CONFLICT;
            } else {
                hdr.nsh.index = hdr.nsh.index - 1;
                sum = fold(sum_of_values(hdr, meta.words) + (bit<64>)hdr.operands.complement);
                operation = hdr.sinc.operation;
                answering = true;
                if (operation == OP_EPOCH) {
                    bit<64> nonce;
                    nonces.read(nonce, group_at);
                    if (nonce == 0) {
                        // BMv2 seeds `random` by a thread's address, which may recur.
                        random(nonce, 0, 0xffffffffffffffff);
                        nonce = (nonce ^ (standard.ingress_global_timestamp ++ 16w0)) | 1;
                        nonces.write(group_at, nonce);
                    }
                    if (epoch == 0 && hdr.values[0].bits ++ hdr.values[1].bits == nonce) {
                        epoch = hdr.values[2].bits ++ hdr.values[3].bits;
                        epochs.write(group_at, epoch);
                    }
                    hdr.values[0].bits = nonce[63:32];
                    hdr.values[1].bits = nonce[31:0];
                    hdr.values[2].bits = epoch[63:32];
                    hdr.values[3].bits = epoch[31:0];
                } else if (joining) {
                    bit<32> claimant = hdr.values[0].bits;
                    if (claimant != 0 && (stream[95:64] == 0 || sequence == next)) {
                        stream = claimant ++ (sequence + 2 * window) ++ (sequence + 2 * window);
                    }
                    hdr.values[0].bits = stream[95:64];
                    hdr.values[1].bits = stream[63:32];
                    hdr.values[2].bits = stream[31:0];
                    hdr.values[3].bits = window << 16 | words << 2;
                } else if (!reducing) {
                    stepping = !seen;
                    target = first_cell + (fence ? keys : hdr.operands.first_key);
                } else {
                    bit<32> own = first_contribution + round * sources + source;
                    bit<33> mark = 0;
                    marks.read(mark, own);
                    if (!seen) { arrived = 0; }
                    stepping = mark != 1w1 ++ sequence;
                    target = saved;
                    if (stepping) {
                        if (arrived == 0) {
                            bool logical = operation == OP_LAND || operation == OP_LOR || operation == OP_LXOR;
                            operation = logical ? 0 : OP_WRITE;
                        }
                        arrived = arrived + 1;
                        arrivals.write(first_slot + slot, arrived);
                        marks.write(own, 1w1 ++ sequence);
                        kept_routes.write(own, route);
                        kept_sums.write(own, sum);
                        kept_heads.write(own, hdr.nsh.unassigned ++ hdr.nsh.ttl ++
                                         hdr.nsh.unassigned_too ++ hdr.nsh.next_protocol ++
                                         hdr.nsh.path ++ hdr.nsh.index ++
                                         hdr.sinc.reserved ++ hdr.sinc.offset);
                        kept_gaps.write(own, hdr.gap4.bits ++ hdr.gap8.bits ++ hdr.gap16.bits ++
                                        hdr.gap32.bits ++ hdr.gap64.bits);
                    }
                    answering = (bit<32>)arrived == sources;
                }
                if (stepping) {
                    tags.write(first_slot + slot, tag);
                } else if (!joining) {
                    duplicates.count(0);
                }
                if (answering && !joining && sequence - next < window) {
                    stream[31:0] = sequence + 1;
                }
                streams.write(stream_at, stream);
            }
        }
        if (meta.releasing == 0) { drops.count(drop); }

        // The packet that ends a round is copied, and each copy answers one more source.
        bool passing_on = stepping && answering && reducing && hdr.sinc.loopback == 1;
        if (meta.releasing == 1) {
            tags.read(slot_tag, first_slot + slot);
            answering = slot_tag == tag;  // Otherwise every source has gone on to later rounds.
            passing_on = answering;
        }
        if (meta.releasing == 1 && answering) {
            bit<32> other = first_contribution + round * sources + (bit<32>)meta.release_source;
            bit<74> head;
            bit<992> gap;
            kept_routes.read(route, other);
            kept_sums.read(sum, other);
            kept_heads.read(head, other);
            kept_gaps.read(gap, other);
            hdr.nsh.unassigned = head[73:73];
            hdr.nsh.ttl = head[72:67];
            hdr.nsh.unassigned_too = head[66:63];
            hdr.nsh.next_protocol = head[62:55];
            hdr.nsh.path = head[54:31];
            hdr.nsh.index = head[30:23];
            hdr.sinc.reserved = head[22:16];
            hdr.sinc.source = meta.release_source;
            hdr.sinc.offset = head[15:0];
            meta.gap = hdr.sinc.offset - 16;
            if (meta.gap[2:2] == 1) { hdr.gap4 = { gap[991:960] }; } else { hdr.gap4.setInvalid(); }
            if (meta.gap[3:3] == 1) { hdr.gap8 = { gap[959:896] }; } else { hdr.gap8.setInvalid(); }
            if (meta.gap[4:4] == 1) { hdr.gap16 = { gap[895:768] }; } else { hdr.gap16.setInvalid(); }
            if (meta.gap[5:5] == 1) { hdr.gap32 = { gap[767:512] }; } else { hdr.gap32.setInvalid(); }
            if (meta.gap[6:6] == 1) { hdr.gap64 = { gap[511:0] }; } else { hdr.gap64.setInvalid(); }
            hdr.operands.complement = 0;
            size = 16 + (bit<32>)hdr.sinc.offset + vector_bytes;
        }
        if (passing_on) {
            meta.release_source = (bit<32>)hdr.sinc.source + 1 == sources ? 0 : hdr.sinc.source + 1;
            if ((bit<32>)meta.release_source != source) {
                clone_preserving_field_list(CloneType.I2E, RELEASE_SESSION, RELEASE_FIELDS);
            }
        }

        width = wide ? 64w0xffffffffffffffff : 64w0xffffffff;
        sign = hdr.operands.kind[0:0] == 1 ? width ^ (width >> 1) : 0;
)p4";

/// From the end of those steps.
inline constexpr std::string_view ending = R"p4(
        if (answering && hdr.nsh.next_protocol != NEXT_OPERANDS) {
            bit<16> now = fold(sum_of_values(hdr, meta.words));
            hdr.operands.complement = fold((bit<64>)sum + (bit<64>)~now);
        }

        if (answering || (routed && !computing)) {
            standard.egress_spec = route[225:217];
            hdr.ethernet = { route[167:120], route[215:168], NSH_ETHER_TYPE };
            hdr.tunnel.setInvalid();
            meta.cut_to = 14 + size;
            if (route[216:216] == 1) {
                hdr.ethernet.ether_type = 0x0800;
                hdr.tunnel = { 0x45, 0, (bit<16>)size + 36, 0, 0x4000, 64, 17, 0,
                               route[119:88], route[87:56],
                               route[55:40], route[39:24], (bit<16>)size + 16, 0,
                               0x0c, 0, 4, route[23:0], 0 };
                meta.cut_to = 50 + size;
            }
        } else {
            mark_to_drop(standard);
        }
    }
}

control SincEgress(inout headers_t hdr, inout metadata_t meta,
                   inout standard_metadata_t standard) {
    apply {
        if (standard.instance_type == 1) {  // A clone from the ingress.
            meta.releasing = 1;
            recirculate_preserving_field_list(RELEASE_FIELDS);
        } else {
            truncate(meta.cut_to);
        }
    }
}

// What a UDP checksum covers, up to the bytes that were not parsed. Invalid headers are left out.
#define DATAGRAM { hdr.tunnel.source, hdr.tunnel.destination, 8w0, hdr.tunnel.protocol, \
    hdr.tunnel.udp_length, hdr.tunnel.source_port, hdr.tunnel.destination_port, \
    hdr.tunnel.udp_length, hdr.tunnel.udp_checksum, hdr.tunnel.flags, hdr.tunnel.reserved, \
    hdr.tunnel.next_protocol, hdr.tunnel.network, hdr.tunnel.reserved_too, hdr.nsh, hdr.sinc, \
    hdr.gap4, hdr.gap8, hdr.gap16, hdr.gap32, hdr.gap64, hdr.operands, VECTORS }

control SincVerifyChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {
        verify_checksum_with_payload(hdr.tunnel.isValid() && hdr.tunnel.udp_checksum != 0,
                                     DATAGRAM, meta.zero, HashAlgorithm.csum16);
    }
}

control SincComputeChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(hdr.tunnel.isValid(),
            { hdr.tunnel.version_length, hdr.tunnel.traffic_class, hdr.tunnel.ip_length,
              hdr.tunnel.id, hdr.tunnel.fragment, hdr.tunnel.ttl, hdr.tunnel.protocol,
              hdr.tunnel.source, hdr.tunnel.destination },
            hdr.tunnel.ip_checksum, HashAlgorithm.csum16);
        update_checksum_with_payload(hdr.tunnel.isValid() && meta.all_sent == 1,
                                     DATAGRAM, hdr.tunnel.udp_checksum, HashAlgorithm.csum16);
        update_checksum(hdr.tunnel.isValid() && meta.releasing == 1,
                        DATAGRAM, hdr.tunnel.udp_checksum, HashAlgorithm.csum16);
    }
}

control SincDeparser(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(SincParser(), SincVerifyChecksum(), SincIngress(), SincEgress(), SincComputeChecksum(),
         SincDeparser()) main;
)p4";

}  // namespace innet::sinc::detail::p4_text
