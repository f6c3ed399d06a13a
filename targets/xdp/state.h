/// It follows flow/detail/hash.hpp and flow/detail/slots.hpp, and the tests compare the two.
// The state of flows and hosts. It has every field, whichever the model reads, so that a loader can
// hand it on to any other model.
#define FLOW_SLOTS INNET_FLOW_SLOTS
#define HOST_SLOTS INNET_HOST_SLOTS
#define WAYS INNET_WAYS
#define IDLE_TICKS INNET_IDLE_TICKS
#define LOCKS 256

struct flow {
    // INNET_FLOW_CELLS
    u32 stuck;  // The policy's generation in the high half, and one more than a label; or 0.
} __attribute__((aligned(8)));

struct host {
    // INNET_HOST_CELLS
} __attribute__((aligned(8)));

struct bucket {
    struct owner {
        u32 tag;     // 0 if the slot was never used.
        u32 latest;  // The tick of its latest packet.
    } way[WAYS];
};

struct lock {
    struct bpf_spin_lock lock;
    u8 rest_of_cache_line[60];
};

MAP(innet_flow_tags, BPF_MAP_TYPE_ARRAY, FLOW_SLOTS / WAYS, struct bucket);
MAP(innet_flows, BPF_MAP_TYPE_ARRAY, FLOW_SLOTS, struct flow);
MAP(innet_host_tags, BPF_MAP_TYPE_ARRAY, HOST_SLOTS / WAYS, struct bucket);
MAP(innet_hosts, BPF_MAP_TYPE_ARRAY, HOST_SLOTS, struct host);
MAP(innet_locks, BPF_MAP_TYPE_ARRAY, LOCKS, struct lock);

// Programs in which this is the same can share those five maps.
// INNET_STATE_LAYOUT: the string `innet_state`.

// The XOR of each subset of some terms, in the order of the numbers whose bits choose them.
#define SPAN1(x, a) (x), (x) ^ (a)
#define SPAN2(x, a, b) SPAN1(x, b), SPAN1((x) ^ (a), b)
#define SPAN4(x, a, b, c, d) \
    SPAN2(x, c, d), SPAN2((x) ^ (b), c, d), SPAN2((x) ^ (a), c, d), SPAN2((x) ^ (a) ^ (b), c, d)
#define SPAN6(x, a, b, ...)                                                              \
    SPAN4(x, __VA_ARGS__), SPAN4((x) ^ (b), __VA_ARGS__), SPAN4((x) ^ (a), __VA_ARGS__), \
        SPAN4((x) ^ (a) ^ (b), __VA_ARGS__)
#define SPAN8(a, b, ...)                                                 \
    SPAN6(0, __VA_ARGS__), SPAN6(b, __VA_ARGS__), SPAN6(a, __VA_ARGS__), \
        SPAN6((a) ^ (b), __VA_ARGS__)

// A slot is found by two CRC-32s of the five-tuple, one with its ends swapped. Each row has one
// byte's part in both: the 16 of a source address, the 2 of its port, and the protocol.
static const u64 hash_terms[19][256] = {
    // INNET_HASH_TERMS
};

// For numbers below 2^63. It has no branch, which the processor could not foresee.
INLINE u64 greater(u64 a, u64 b) {
    LET(long long, difference, a - b);
    LET(u64, is_less, difference >> 63);
    return a - (difference & is_less);
}

// The part of `size` bytes of an address, from byte `first` of its 16 on.
INLINE u64 hash_address(const volatile u8 *address, int first, int size) {
    LET(const u64 *, terms, hash_terms[first]);
    u64 sum = 0;
#pragma unroll
    for (int i = 0; i < size; ++i) sum ^= terms[256 * i + address[first + i]];
    return sum;
}

INLINE u64 hash_port(const volatile u16 *port) {
    const volatile u8 *bytes = (const volatile u8 *)port;
    LET(const u64 *, terms, hash_terms[16]);
    return terms[bytes[1]] ^ terms[256 + bytes[0]];
}

// Makes a free slot `tag`'s, with cells of 0, unless another processor has just taken it.
INLINE int take_slot(volatile u64 *owner, u64 seen, u64 wanted, unsigned bucket,
                     volatile u64 *cells, const int words) {
    const unsigned key = bucket % LOCKS;
    struct lock *lock = bpf_map_lookup_elem(&innet_locks, &key);
    if (!lock) return 0;
    bpf_spin_lock(&lock->lock);
    const int is_free = *owner == seen;
    if (is_free) {
#pragma unroll
        for (int i = 0; i < words; ++i) cells[i] = 0;
        *owner = wanted;
    }
    bpf_spin_unlock(&lock->lock);
    return is_free;
}

// The cells of the flow or the host with these hashes, or null if every way has another owner. It
// notes the slot and the gap. A live slot is never taken, and of two slots with one owner the later
// counts.
INLINE void *claim(void *tags, void *table, const unsigned buckets, const int words, u64 hashes,
                   volatile struct notes *notes) {
    const u64 own = (u32)hashes, swapped = hashes >> 32, now = notes->now;
    LET(u64, tag, greater(own, swapped));
    const unsigned index = (own ^ swapped ^ tag) & (buckets - 1);
    struct bucket *bucket = bpf_map_lookup_elem(tags, &index);
    if (!bucket) return 0;
    unsigned slot = -1;
#pragma unroll
    for (int way = 0; way < WAYS; ++way) {
        volatile struct owner *owner = &bucket->way[way];
        if (slot != -1 && owner->tag != tag) continue;
        const u64 seen = *(volatile u64 *)owner;
        // The clock wraps, and may run backwards, so a slot is live within the idle time either
        // way.
        const u64 shifted_gap = (u32)(now - (seen >> 32) + IDLE_TICKS);
        if ((u32)seen != 0 && shifted_gap <= 2 * IDLE_TICKS) {
            if ((u32)seen != tag) continue;
            slot = way * buckets + index;
            notes->gap = 0;
            if (shifted_gap >= IDLE_TICKS)
                notes->gap = shifted_gap - IDLE_TICKS, owner->latest = now;
        } else if (slot == -1) {
            const unsigned free = way * buckets + index;
            u64 *cells = bpf_map_lookup_elem(table, &free);
            if (cells &&
                take_slot((volatile u64 *)owner, seen, now << 32 | tag, index, cells, words)) {
                slot = free, notes->gap = 0;
            }
        }
    }
    const unsigned key = notes->slot = slot;
    return bpf_map_lookup_elem(table, &key);
}

// Each of these folds a packet's `x` into a cell, as net/detail/state_descriptor.hpp says, and is
// then the field's value. `most` is all ones in the field's width.
#define SATURATED(x, most)             \
    ({                                 \
        LET(u64, all_, x);             \
        all_ > (most) ? (most) : all_; \
    })
#define FOLD_SUM(cell, x, most, takes_part)                                  \
    ({                                                                       \
        const u64 new_ = SATURATED((cell) + ((takes_part) ? (x) : 0), most); \
        (cell) = new_;                                                       \
        new_;                                                                \
    })
#define FOLD_GREATEST(cell, x, most, takes_part)                \
    ({                                                          \
        const u64 new_ = greater(cell, (takes_part) ? (x) : 0); \
        (cell) = new_;                                          \
        new_;                                                   \
    })
#define FOLD_LEAST(cell, x, most, takes_part) \
    (FOLD_GREATEST(cell, (x) ^ (most), most, takes_part) ^ (most))
#define FOLD_LATEST(cell, x, most, takes_part) \
    ({                                         \
        if (takes_part) (cell) = (x);          \
        (cell);                                \
    })
#define FOLD_PREVIOUS(cell, x, most, takes_part) \
    ({                                           \
        const u64 old_ = (cell);                 \
        if (takes_part) (cell) = (x);            \
        old_;                                    \
    })
#define FOLD_DIFFERS(cell, x, most, takes_part) (FOLD_LATEST(cell, x, most, takes_part) ^ (x))

// Adds the packet that `notes` describe to its host and then its flow, and puts the keys of the
// features that come from them in their slots.
INLINE void track(volatile struct notes *notes, volatile u64 *slot) {
    u64 start = INNET_IPV4_START;
    u64 source = hash_address(notes->source, 12, 4);
    u64 destination = hash_address(notes->destination, 12, 4);
    if (notes->ip_version == 6) {
        start = INNET_IPV6_START;
        source ^= hash_address(notes->source, 0, 12);
        destination ^= hash_address(notes->destination, 0, 12);
    }
    LET(u64, host_hashes, start ^ source);
    destination ^= hash_port(&notes->l4_dstport);
    LET(u64, flow_hashes,
        host_hashes ^ hash_port(&notes->l4_srcport) ^ destination << 32 ^ destination >> 32 ^
            hash_terms[18][notes->ip_proto]);
    LET(u64, borrow, (flow_hashes >> 32) - (u32)flow_hashes);
    const u64 direction = borrow >> 63;

    // INNET_STATE_VALUES: a variable for each field, which is 0 if there is no slot.
    struct host *host = claim(&innet_host_tags, &innet_hosts, HOST_SLOTS / WAYS,
                              sizeof(struct host) / 8, host_hashes, notes);
    if (host) {
        // INNET_FOLD_HOST
    } else {
        add_to(WITHOUT_HOST_SLOT);
    }
    struct flow *flow = claim(&innet_flow_tags, &innet_flows, FLOW_SLOTS / WAYS,
                              sizeof(struct flow) / 8, flow_hashes, notes);
    if (flow) {
        notes->flow_slot = notes->slot;
        // INNET_FOLD_FLOW
        if (flow_packets == 1) add_to(NEW_FLOWS);
    } else {
        add_to(WITHOUT_FLOW_SLOT);
    }
}

// Not 0 if a feature that comes from the state is outside its range.
INLINE u64 check_state(volatile u64 *slot) {
    u64 bad = 0;
    // INNET_CHECK_STATE
    return bad;
}
