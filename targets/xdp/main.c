/// docs/reference/xdp.md says how it behaves, and `innet xdp` reads its maps by their names.
/// Requests are as in io/wire_frames.hpp.
#include "./prelude.h"

static long (*const bpf_xdp_adjust_head)(struct xdp_md *context, int bytes) = (void *)44;

// The address at an offset from `t`, worked out in one register.
#define ROW(name, offset)   \
    LET(u64, name, offset); \
    asm volatile("%0 += %1" : "+r"(name) : "r"(t))

#define FEATURES INNET_FEATURES
#define CLASSES INNET_CLASSES
#define MODEL_CLASSES INNET_MODEL_CLASSES  // Any others are those of the lists.
#define REQUEST_BYTES INNET_REQUEST_BYTES
#define REPLY_BYTES INNET_REPLY_BYTES
#define READS_HEADERS INNET_READS_HEADERS
#define ONLY_IP INNET_ONLY_IP
#define TCP_BYTES INNET_TCP_BYTES
#define SLOTS INNET_SLOTS

struct scratch {
    struct notes {
        u64 zero;
        u64 ip_at, udp_at;  // Of a request. For any other packet, the second is 0.
#if INNET_ACTS
        // The packet in hand, for the state and the policy. Then `ip_at` is any IP header's.
        u8 source[16], destination[16];  // An IPv4 address is the last four bytes.
        u64 now, label, flow_slot;
        u64 slot, gap;  // Of the latest claim.
        // INNET_NOTED_MEMBERS: fields by their names. `ip_version` is 0 unless the rest are set.
#endif
    } notes;
    u64 slot[SLOTS];
};
MAP(innet_scratch, BPF_MAP_TYPE_PERCPU_ARRAY, 1, struct scratch);

// Both are by label, with a last entry for packets that get none.
MAP(innet_counts, BPF_MAP_TYPE_PERCPU_ARRAY, CLASSES + 1, unsigned long long);
MAP(innet_drops, BPF_MAP_TYPE_ARRAY, CLASSES + 1, unsigned);  // 0 passes, and all else drops.

// Each class's name, after its length and a colon.
// INNET_CLASS_NAMES: the string `innet_classes`.
#if INNET_NEEDS_TAGS
// Its presence tells a loader that the features change if a card strips VLAN tags.
const char innet_needs_tags __attribute__((section(".rodata.tags"), used)) = 1;
#endif

#include "./parser.h"
#if INNET_ACTS

#include "./runtime.h"
#endif
#if INNET_KEEPS_STATE

#include "./state.h"
#endif
#if INNET_HAS_POLICY

#include "./policy.h"
#endif

// These put the features' keys in the first slots, and give 0 if all are in range.
INLINE u64 read_fields(const struct fields *f, volatile u64 *slot) {
    u64 key = 0, bad = 0;
    // INNET_READ_FIELDS
    return (void)key, bad;
}

INLINE u64 read_request(const u8 *bytes, volatile u64 *slot) {
    u64 key, bad = 0;
    // INNET_READ_REQUEST
    return (void)key, bad;
}

// INNET_MODEL: any lists' rules.h, the tables, the macro PART and the function `model`.

// The features of a whole, unfragmented request, or null.
INLINE const u8 *find_request(struct parser *p) {
    const u64 start = p->at;
    const u8 *ip = take(p, 20);
    if (!ip || ip[0] < 0x45 || ip[0] > 0x4f || ip[9] != UDP || (be16(ip + 6) & 0x3fff)) return 0;
    if (start + be16(ip + 2) > p->end) return 0;
    p->end = start + be16(ip + 2);
    p->at = start + (ip[0] & 15) * 4;
    const u8 *udp = peek(p, 8 + REQUEST_BYTES);
    if (!udp || be16(udp + 2) != REQUEST_PORT) return 0;
    return be16(udp + 4) >= 8 + REQUEST_BYTES && p->at + be16(udp + 4) <= p->end ? udp + 8 : 0;
}

// Turns the request whose IP and UDP headers are at `ip_at` and `udp_at` into its reply.
// What follows the features stays where it is, and the headers move.
INLINE int reply(struct xdp_md *context, volatile u64 *slot, u64 ip_at, u64 udp_at) {
    u8 *data = (u8 *)(long)context->data, *data_end = (u8 *)(long)context->data_end;
    LET(u16 *, ip, (u16 *)(data + (ip_at & 31)));
    LET(u16 *, udp, (u16 *)(data + (udp_at & 127)));
    if (data + 28 > data_end || (u8 *)(ip + 10) > data_end || (u8 *)(udp + 4) > data_end) return 0;
    const u64 length = be16((u8 *)(udp + 2)) - REQUEST_BYTES + REPLY_BYTES;

    volatile u16 link[14], rest[15];  // The MACs and any tags; from the EtherType to the payload.
#pragma unroll
    for (int i = 0; i < 14; ++i) link[i] = ((u16 *)data)[i < 6 ? (i + 3) % 6 : i];
    rest[0] = __builtin_bswap16(REPLY);
    rest[1] = (ip[0] & 0xff00) | 0x45;
    rest[2] = __builtin_bswap16(20 + length);
    rest[3] = ip[2], rest[4] = ip[3], rest[5] = ip[4], rest[6] = 0;
    rest[7] = ip[8], rest[8] = ip[9], rest[9] = ip[6], rest[10] = ip[7];
    rest[11] = udp[1], rest[12] = udp[0], rest[13] = __builtin_bswap16(length), rest[14] = 0;
    u64 sum = 0;
#pragma unroll
    for (int i = 1; i <= 10; ++i) sum += rest[i];
    rest[6] = 0xffff - 1 - (sum - 1) % 0xffff;

    if (bpf_xdp_adjust_head(context, udp_at - ip_at - 20 + REQUEST_BYTES - REPLY_BYTES)) return 0;
    data = (u8 *)(long)context->data, data_end = (u8 *)(long)context->data_end;
    LET(u16 *, out, (u16 *)(data + ((ip_at - 2) & 31)));
    if (data + 28 > data_end || (u8 *)(out + 15) + REPLY_BYTES > data_end) return 0;
#pragma unroll
    for (int i = 0; i < 14; ++i) ((u16 *)data)[i] = link[i];
#pragma unroll
    for (int i = 0; i < 15; ++i) out[i] = rest[i];
    if (REPLY_BYTES == 4) *(u32 *)(out + 15) = __builtin_bswap32(slot[FEATURES]);
#pragma unroll
    for (int i = 0; i < REPLY_BYTES / 8; ++i) {
        ((u64 *)(out + 15))[i] = __builtin_bswap64(slot[FEATURES + i]);
    }
    return 1;
}

enum { NOT_FOR_THE_MODEL = 2 };

// Puts the features' keys in the first slots, and gives 0 if the model can take them. It gives
// NOT_FOR_THE_MODEL for a frame that is not IP, if the model labels only IP. That always passes.
PART u64 read_packet(struct xdp_md *context, volatile struct notes *notes, volatile u64 *slot) {
    struct parser p = {(u8 *)(long)context->data, (u8 *)(long)context->data_end};
    struct fields f = {.frame_len = p.data_end - p.data};
    notes->udp_at = 0;
#if INNET_ACTS
    f.notes = notes;
    notes->ip_version = 0;
#endif
    if (READS_HEADERS && parse_plain(&p, &f)) return read_fields(&f, slot);

    // The verifier knows nothing of what a map holds. So with offsets that start from there, it
    // sees that all the ways through the parser come to the same, and checks the model once.
    p.at = notes->zero;
    p.end = p.at + f.frame_len;
    const u8 *bytes = take(&p, 14);
    u64 type = bytes ? be16(bytes + 12) : NO_IP;
    if (bytes) keep_ethernet(&f, bytes, -1);
    if (bytes && type >= 0x0600) f.eth_type = type, f.has_ether_type = -1;
    type = skip_tags(&p, &f, type);
    if (type == REQUEST) {
        notes->ip_at = p.at;
        bytes = find_request(&p);
        notes->udp_at = p.at;
        return bytes ? read_request(bytes, slot) : 1;
    }
    if (!READS_HEADERS) return 1;
    parse(&p, &f, type);
    if (p.too_deep) return 1;
    return ONLY_IP && !f.has_ip ? NOT_FOR_THE_MODEL : read_fields(&f, slot);
}

INLINE int handle(struct xdp_md *context) {
    unsigned key = 0;
    struct scratch *scratch = bpf_map_lookup_elem(&innet_scratch, &key);
    if (!scratch) return XDP_ABORTED;
    volatile u64 *slot = scratch->slot;
    volatile struct notes *notes = &scratch->notes;

    int replied = 0;
    key = CLASSES;
    u64 unusable = read_packet(context, notes, slot);
#if INNET_KEEPS_STATE
    notes->now = tick(context);
    notes->flow_slot = NO_SLOT;
    if (notes->ip_version) track(notes, slot);
    if (!unusable) unusable = check_state(slot);
#endif
#if INNET_HAS_LISTS
    const unsigned decision = innet_decide(context);
    if (decision / 2 == FIRST_RULE) {
        key = MODEL_CLASSES + decision % 2;
        notes->flow_slot = -1;  // So that it neither meets nor leaves a verdict that sticks.
        if (HAS_CONFIDENCE) slot[FEATURES + HAS_CONFIDENCE] = 100;
        unusable = 1;
    }
#endif
    if (!unusable) {
        model(slot);
        if (!notes->udp_at || (replied = reply(context, slot, notes->ip_at, notes->udp_at))) {
            key = REPLY_BYTES != 4 ? 0 : slot[FEATURES] < MODEL_CLASSES ? slot[FEATURES] : CLASSES;
        }
    }
    u64 *count = bpf_map_lookup_elem(&innet_counts, &key);
    const u32 *drop = bpf_map_lookup_elem(&innet_drops, &key);
    if (!count || !drop) return XDP_ABORTED;
    ++*count;
#if INNET_HAS_POLICY
    notes->label = key;
    if (!replied && unusable != NOT_FOR_THE_MODEL) return enforce(context, notes, slot, *drop);
#endif
    return replied ? XDP_TX : *drop && unusable != NOT_FOR_THE_MODEL ? XDP_DROP : XDP_PASS;
}

__attribute__((section("xdp"))) int INNET_NAME_xdp(struct xdp_md *context) {
    return handle(context);
}
