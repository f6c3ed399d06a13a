// What the state and the policy share.
#define KEEPS_STATE INNET_KEEPS_STATE
#define HAS_CONFIDENCE INNET_HAS_CONFIDENCE
#define TICK_SHIFT INNET_TICK_SHIFT

struct bpf_spin_lock {
    unsigned value;
};
static unsigned long long (*const bpf_ktime_get_ns)(void) __attribute__((unused)) = (void *)5;
static long (*const bpf_spin_lock)(struct bpf_spin_lock *lock) = (void *)93;
static long (*const bpf_spin_unlock)(struct bpf_spin_lock *lock) = (void *)94;

enum total {
    // INNET_TOTALS
    TOTALS
};
MAP(innet_totals, BPF_MAP_TYPE_PERCPU_ARRAY, TOTALS, unsigned long long);

INLINE void add_to(const unsigned total) {
    u64 *own = bpf_map_lookup_elem(&innet_totals, &total);
    if (own) ++*own;
}

// Built with -DCLOCK_IN_MAC, it takes the tick from the low 32 bits of the destination address, so
// that a replay can carry its capture's clock.
INLINE u64 tick(struct xdp_md *context) {
#ifdef CLOCK_IN_MAC
    const u8 *data = (u8 *)(long)context->data;
    return data + 6 <= (u8 *)(long)context->data_end ? be32(data + 2) : 0;
#else
    return (u32)(bpf_ktime_get_ns() >> TICK_SHIFT);
#endif
}
