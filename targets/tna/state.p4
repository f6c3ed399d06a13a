/// What the slots of flows and of hosts have in common, and the clock.

    // Flow and host fields. A time is in sixteenths of a tick, so that it wraps with the clock.
    const int<32> IDLE = 16 * INNET_IDLE_TICKS;

    // A slot's age: whether any packet came to it lately. It is 0 for a packet with no state.
    const bit<8> STALE = 1;
    const bit<8> RECENT = 2;

    // A claim: what a packet found in its slot. These are the ALU's codes for its two comparisons.
    const bit<8> TAKEN = 1;    // Another's.
    const bit<8> NEW = 2;      // Free, and now the packet's.
    const bit<8> OWN = 4;
    @noWarn("unused")
    const bit<8> RENEWED = 8;  // Its own, but idle for too long. It begins again.

    action read_clock() {
        meta.now = (int<32>) parsed.global_tstamp[47:16] & -16;
    }
#if INNET_READS_DIRECTION

    action set_direction() {
        meta.direction = 1;
    }
#endif
