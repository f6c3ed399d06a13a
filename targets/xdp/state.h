/// It follows flow/detail/hash.hpp and flow/detail/slots.hpp, and the tests compare the two.
// The state of flows and hosts. It has every field, whichever the model reads, so that a loader can
// hand it on to any other model.
#define FLOW_SLOTS INNET_FLOW_SLOTS
#define HOST_SLOTS INNET_HOST_SLOTS
#define WAYS INNET_WAYS
#define IDLE_TICKS INNET_IDLE_TICKS
#define LOCKS 256
#define NO_SLOT 0x7fffffff
#define RARELY(condition) __builtin_expect((condition) != 0, 0)

struct flow {
    // INNET_FLOW_CELLS
    u32 stuck;  // The policy's generation in the high half, and one more than a label; or 0.
} __attribute__((aligned(8)));

struct host {
    // INNET_HOST_CELLS
} __attribute__((aligned(8)));
_Static_assert(sizeof(struct host) <= sizeof(struct flow), "take_slot clears no more than a flow");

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

// The part of word `word` of an address.
INLINE u64 hash_word(const volatile u8 *address, int word) {
    LET(const u64 *, terms, hash_terms[4 * word]);
    const volatile u8 *bytes = address + 4 * word;
    return terms[bytes[0]] ^ terms[256 + bytes[1]] ^ terms[512 + bytes[2]] ^ terms[768 + bytes[3]];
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
        for (int i = 0; i < sizeof(struct flow) / 8; ++i) {
            if (i < words) cells[i] = 0;
        }
        *owner = wanted;
    }
    bpf_spin_unlock(&lock->lock);
    return is_free;
}

// The ticks since an owner's latest packet, plus IDLE_TICKS. The clock wraps, and may run
// backwards, so a slot is live within the idle time either way.
INLINE u64 shifted_gap(u64 owner, u64 now) { return (u32)(now - (owner >> 32) + IDLE_TICKS); }
INLINE int is_live(u64 owner, u64 now) {
    return (u32)owner != 0 && shifted_gap(owner, now) <= 2 * IDLE_TICKS;
}

// Notes the slot and the gap: the first live way that has the tag, or else the first that is free.
// A live slot is never taken from its owner.
INLINE void search(volatile struct bucket *bucket, void *table, const unsigned buckets,
                   const int words, unsigned index, u64 tag, volatile struct notes *notes) {
    notes->slot = NO_SLOT, notes->gap = 0;
#pragma unroll
    for (int way = 0; way < WAYS; ++way) {
        const u64 seen = *(volatile u64 *)&bucket->way[way], now = notes->now;
        if ((u32)seen != tag || !is_live(seen, now)) continue;
        notes->slot = way * buckets + index;
        if (shifted_gap(seen, now) <= IDLE_TICKS) return;
        notes->gap = shifted_gap(seen, now) - IDLE_TICKS;
        bucket->way[way].latest = now;
        return;
    }
#pragma unroll
    for (int way = 0; way < WAYS; ++way) {
        volatile u64 *owner = (volatile u64 *)&bucket->way[way];
        const u64 seen = *owner, now = notes->now;
        if (is_live(seen, now)) continue;
        const unsigned free = way * buckets + index;
        u64 *cells = bpf_map_lookup_elem(table, &free);
        if (!cells || !take_slot(owner, seen, now << 32 | tag, index, cells, words)) continue;
        notes->slot = free;
        return;
    }
}

// The cells of the flow or the host with these hashes, or null if every way has another owner.
INLINE void *claim(void *tags, void *table, const unsigned buckets, const int words, u64 hashes,
                   volatile struct notes *notes) {
    const u64 swapped = hashes >> 32;
    LET(u64, tag, greater((u32)hashes, swapped));
    unsigned key = (hashes ^ swapped ^ tag) & (buckets - 1);  // From the lesser hash.
    volatile struct bucket *bucket = bpf_map_lookup_elem(tags, &key);
    if (RARELY(!bucket)) return 0;

    // A short cut for most packets, whose slot is the first, and whose time runs forwards.
    const u64 now = notes->now, gap = now - bucket->way[0].latest;
    if (RARELY(bucket->way[0].tag != tag || tag == 0 || gap > IDLE_TICKS)) {
        search(bucket, table, buckets, words, key, tag, notes);
        key = notes->slot;
    } else {
        bucket->way[0].latest = now;
        notes->slot = key, notes->gap = gap;
    }
    return bpf_map_lookup_elem(table, &key);
}

INLINE u64 saturated(u64 x, u64 most) {
    if (RARELY(x > most))
        asm volatile("%0 = %1" : "=r"(x) : "r"(most));  // Kept off the usual path.
    return x;
}

// Each of these folds a packet's `x` into a cell, as net/detail/state_descriptor.hpp says, and is
// then the field's value. `most` is all ones in the field's width.
#define STORED(cell, value)     \
    ({                          \
        const u64 new_ = value; \
        (cell) = new_;          \
        new_;                   \
    })
#define FOLD_SUM(cell, x, most, takes_part) \
    STORED(cell, saturated((u64)(cell) + ((takes_part) ? (x) : 0), most))
#define FOLD_GREATEST(cell, x, most, takes_part) STORED(cell, greater(cell, (takes_part) ? (x) : 0))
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
    u64 source = hash_word(notes->source, 3);
    u64 destination = hash_word(notes->destination, 3);
    if (RARELY(notes->ip_version == 6)) {
        start = INNET_IPV6_START;
#pragma unroll
        for (int word = 0; word < 3; ++word) {
            source ^= hash_word(notes->source, word);
            destination ^= hash_word(notes->destination, word);
        }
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
