/// docs/reference/xdp-rules.md says how it behaves, and `innet xdp` reads its maps by their names.
#include "./prelude.h"

#include "./links.h"

// INNET_RULES: rules.h.

MAP(innet_counts, BPF_MAP_TYPE_PERCPU_ARRAY, FIRST_RULE + INNET_COUNTED, unsigned long long);
MAP(innet_drops, BPF_MAP_TYPE_ARRAY, 1, unsigned);  // If it is not 0, unread frames are dropped.

// For each counter from FIRST_RULE on, 32 bits each: the position, the line, and 1 if it denies.
const char innet_rules[] __attribute__((section(".rodata.rules"), used)) =
// INNET_COUNTED_RULES

// In these, each text follows its length and a colon.
// INNET_FOR_THE_LOADER: the strings `innet_caveats`, `innet_hook` and `innet_interfaces`.
#if INNET_LEAVES_WRAPPED

    // Its presence tells a loader that the verdicts change if a card strips VLAN tags.
    const char innet_needs_tags __attribute__((section(".rodata.tags"), used)) = 1;
#endif

INLINE int handle(struct xdp_md *context) {
    const unsigned decision = innet_decide(context), counter = decision / 2;
    u64 *count = bpf_map_lookup_elem(&innet_counts, &counter);
    if (!count) return XDP_ABORTED;
    ++*count;
    if (counter != UNREAD) return XDP_PASS - decision % 2;
#if INNET_DROPS_UNREAD
    return XDP_DROP;  // The kernel may have no rules of its own.
#else
    const unsigned key = 0;
    const u32 *drop = bpf_map_lookup_elem(&innet_drops, &key);
    return drop && *drop ? XDP_DROP : XDP_PASS;
#endif
}

__attribute__((section("xdp"))) int INNET_NAME_xdp(struct xdp_md *context) {
    return handle(context);
}
