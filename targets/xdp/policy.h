/// It follows policy/enforcer.hpp, and the tests compare the two. The structs that a loader shares
/// are those of codegen/xdp_maps.hpp.
// The policy. Its outcomes are the labels, and then these two.
enum { UNLABELLED = CLASSES, UNSURE, OUTCOMES };

enum { BPF_MAP_TYPE_RINGBUF = 27 };
static long (*const bpf_redirect)(unsigned interface, u64 flags) = (void *)23;
static long (*const bpf_ringbuf_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;
static void *(*const bpf_ringbuf_reserve)(void *ring, u64 size, u64 flags) = (void *)131;
static void (*const bpf_ringbuf_submit)(void *data, u64 flags) = (void *)132;

struct rule {
    u32 limit, events;    // In packets a second, or 0 for no limit and no events.
    u32 forward, mirror;  // An interface's index, or 0.
    u8 drop, stick, sure_from, sets_dscp, dscp, unused[3];
    char forward_name[16], mirror_name[16];  // For the loader to turn into indices.
};

// A loader changes the policy at one stroke: it fills the other bank, and then switches.
volatile struct {
    u32 bank;
    u32 generation;  // A change releases every verdict that has stuck.
    struct rule rules[2][OUTCOMES];
} innet_policy __attribute__((section(".data.policy"), used)) = {0,
                                                                 0,
                                                                 {{
                                                                     // INNET_RULES
                                                                 }}};

struct event {
    u8 source[16], destination[16];
    u16 source_port, destination_port;
    u8 ip_version, protocol, confidence, dropped;
    u32 outcome, label, interface, unused;
    u64 time;
    u64 features[FEATURES];  // All ones for a missing value.
};

struct copy {
    u32 interface, length;
    u8 bytes[4096];
};

struct token_bucket {
    struct bpf_spin_lock lock;
    u32 latest;
    u64 debt;  // What it lacks of being full, where a packet costs 10^9.
};

#define RING(name, bytes)                  \
    struct {                               \
        int (*type)[BPF_MAP_TYPE_RINGBUF]; \
        int (*max_entries)[bytes];         \
    } name __attribute__((section(".maps"), used))

RING(innet_events, 4 << 20);
RING(innet_copies, 4 << 20);  // XDP cannot clone a packet, so the loader sends these on.
MAP(innet_copy, BPF_MAP_TYPE_PERCPU_ARRAY, 1, struct copy);
MAP(innet_buckets, BPF_MAP_TYPE_ARRAY, 2 * OUTCOMES, struct token_bucket);

// Each feature's name, after its length and a colon.
// INNET_FEATURE_NAMES: the string `innet_features`.
#if INNET_HAS_CONFIDENCE
// Its presence tells a loader that a policy may have a threshold.
const char innet_has_confidence __attribute__((section(".rodata.confidence"), used)) = 1;
#endif

// A bucket holds a second's worth.
INLINE int allows(const unsigned key, u64 now, u64 rate) {
    enum { PACKET = 1000000000, REFILL_TICKS = 1024 };
    struct token_bucket *bucket = bpf_map_lookup_elem(&innet_buckets, &key);
    if (!bucket) return 0;
    const u64 size = rate * PACKET;
    if (bucket->latest == now && bucket->debt + PACKET > size) return 0;  // A flood takes no lock.
    bpf_spin_lock(&bucket->lock);
    u64 debt = bucket->debt < size ? bucket->debt : size;
    const u32 elapsed = now - bucket->latest;
    if (elapsed < 0u - REFILL_TICKS) {  // Otherwise time runs backwards.
        const u64 repaid = (elapsed < REFILL_TICKS ? elapsed : REFILL_TICKS) * (rate << TICK_SHIFT);
        debt = debt > repaid ? debt - repaid : 0;
        bucket->latest = now;
    }
    const int is_allowed = debt + PACKET <= size;
    bucket->debt = is_allowed ? debt + PACKET : debt;
    bpf_spin_unlock(&bucket->lock);
    return is_allowed;
}

INLINE void send_event(struct xdp_md *context, volatile struct notes *notes, volatile u64 *slot,
                       u64 outcome, u64 dropped) {
    struct event *event = bpf_ringbuf_reserve(&innet_events, sizeof(struct event), 0);
    if (!event) return add_to(LOST_EVENTS);
    // The scratch space still holds what a packet lacks of an earlier one, so that is masked.
    LET(u64, is_ip, notes->ip_version ? -1 : 0);
    LET(u64, is_ipv6, notes->ip_version == 6 ? -1 : 0);
    LET(u64, is_labelled, notes->label < CLASSES ? -1 : 0);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        const u64 mask = i < 3 ? is_ipv6 : is_ip;
        ((u32 *)event->source)[i] = ((volatile u32 *)notes->source)[i] & mask;
        ((u32 *)event->destination)[i] = ((volatile u32 *)notes->destination)[i] & mask;
    }
    event->source_port = notes->l4_srcport & is_ip;
    event->destination_port = notes->l4_dstport & is_ip;
    event->ip_version = notes->ip_version;
    event->protocol = notes->ip_proto & is_ip;
    event->confidence = HAS_CONFIDENCE ? slot[FEATURES + HAS_CONFIDENCE] & is_labelled : 0;
    event->dropped = dropped;
    event->outcome = outcome, event->label = notes->label;
    event->interface = context->ingress_ifindex, event->unused = 0;
    event->time = bpf_ktime_get_ns();
#if INNET_HAS_LISTS
    LET(long long, past_model, notes->label - MODEL_CLASSES);
    is_labelled = past_model >> 63;  // A listed packet has no features.
#endif
    // INNET_EVENT_FEATURES
    bpf_ringbuf_submit(event, 0);
    add_to(EVENTS);
}

// The part of a frame that one bit of its length stands for.
#define COPY_PART(Word, size)                                                             \
    if (copy->length & (size)) {                                                          \
        LET(u64, at, copy->length);                                                       \
        at &= sizeof copy->bytes - 2 * (size);                                            \
        const volatile u8 *from = (u8 *)(long)context->data + at;                         \
        if (from + (size) > (u8 *)(long)context->data_end) return add_to(LOST_COPIES), 0; \
        _Pragma("unroll") for (int i = 0; i < (size) / sizeof(Word); ++i) {               \
            ((volatile Word *)(copy->bytes + at))[i] = ((const volatile Word *)from)[i];  \
        }                                                                                 \
    }

// The verifier checks a global function once, however many ways lead to it.
__attribute__((noinline)) int innet_mirror(struct xdp_md *context, unsigned interface) {
    const unsigned key = 0;
    volatile struct copy *copy = bpf_map_lookup_elem(&innet_copy, &key);
    const u64 length = (u8 *)(long)context->data_end - (u8 *)(long)context->data;
    if (!copy || length >= sizeof copy->bytes) return add_to(LOST_COPIES), 0;
    copy->interface = interface, copy->length = length;
    COPY_PART(u64, 2048);
    COPY_PART(u64, 1024);
    COPY_PART(u64, 512);
    COPY_PART(u64, 256);
    COPY_PART(u64, 128);
    COPY_PART(u64, 64);
    COPY_PART(u64, 32);
    COPY_PART(u64, 16);
    COPY_PART(u64, 8);
    COPY_PART(u32, 4);
    COPY_PART(u16, 2);
    COPY_PART(u8, 1);
    LET(u64, bytes, copy->length);
    bytes = 8 + (bytes & (sizeof copy->bytes - 1));
    if (bpf_ringbuf_output(&innet_copies, (void *)copy, bytes, 0)) add_to(LOST_COPIES);
    return 0;
}

INLINE void set_dscp(struct xdp_md *context, volatile struct notes *notes, u64 dscp) {
    LET(u64, at, notes->ip_at);
    LET(u8 *, ip, (u8 *)(long)context->data + (at & 0x7fff));
    if (!notes->ip_version || ip + 20 > (u8 *)(long)context->data_end) return;
    const u64 old = be16(ip), shift = notes->ip_version == 4 ? 2 : 6;
    const u64 new = (old & ~(63 << shift)) | (dscp & 63) << shift;
    if (new == old) return;
    *(u16 *)ip = __builtin_bswap16(new);
    if (notes->ip_version != 4) return;
    u64 sum = (be16(ip + 10) ^ 0xffff) + (old ^ 0xffff) + new;  // RFC 1624's third equation.
    sum = (sum & 0xffff) + (sum >> 16);
    *(u16 *)(ip + 10) = __builtin_bswap16(~(sum + (sum >> 16)));
}

// `outcome` is within the rules, which the verifier must be shown.
INLINE volatile struct rule *rule_of(u64 bank, u64 outcome) {
    LET(u64, index, outcome);
    if (index >= OUTCOMES) index = UNLABELLED;
    return &innet_policy.rules[bank][index];
}

// Follows the policy for the packet that `notes` describe. With `drop`, it is dropped in any case.
INLINE int enforce(struct xdp_md *context, volatile struct notes *notes, volatile u64 *slot,
                   u64 drop) {
    const u64 bank = innet_policy.bank & 1;
    u64 outcome = notes->label, is_stuck = 0;
    if (HAS_CONFIDENCE && slot[FEATURES + HAS_CONFIDENCE] < rule_of(bank, outcome)->sure_from) {
        outcome = UNSURE;
    }
#if INNET_KEEPS_STATE
    const unsigned flow_slot = notes->flow_slot;
    struct flow *flow = bpf_map_lookup_elem(&innet_flows, &flow_slot);
    if (flow) {
        const u32 first = (innet_policy.generation << 16) + 1, held = flow->stuck - first;
        is_stuck = held < CLASSES && rule_of(bank, held)->stick;
        if (is_stuck) outcome = held;
        flow->stuck = rule_of(bank, outcome)->stick ? first + outcome : 0;
    }
    if (is_stuck) add_to(STUCK_PACKETS);
#endif
    if (outcome == UNSURE) add_to(UNSURE_PACKETS);

    volatile struct rule *rule = rule_of(bank, outcome);
    if (!KEEPS_STATE && (rule->limit || rule->events)) notes->now = tick(context);
    drop |= rule->drop;
    if (rule->limit && !allows(2 * outcome, notes->now, rule->limit)) drop = 1;
    if (rule->events && !is_stuck) {
        if (allows(2 * outcome + 1, notes->now, rule->events)) {
            send_event(context, notes, slot, outcome, drop != 0);
        } else {
            add_to(SUPPRESSED_EVENTS);
        }
    }
    if (rule->mirror) innet_mirror(context, rule->mirror);
    if (drop) return add_to(DROPPED_PACKETS), XDP_DROP;
    if (rule->sets_dscp) set_dscp(context, notes, rule->dscp);
    return rule->forward ? bpf_redirect(rule->forward, 0) : XDP_PASS;
}
