/// The flows, or the hosts. `look_at` follows `claim` in flow/detail/slots.hpp.

// A slot has its owner's tag in bits 31:0, the tick of that owner's latest packet in 63:32, and
// then the cells. A tag of 0 means that it was never used.
register<bit<INNET_SLOT_BITS>>(INNET_SLOTS) INNET_TABLE_slots;

// Finds the packet's slot from its two hashes, and folds the packet into the cells.
control INNET_TABLE_table(in INNET_NAME_packet_t packet, in bit<32> own, in bit<32> swapped,
        in bit<1> direction, inout INNET_NAME_values_t values, out INNET_NAME_slot_t claim) {
    const bit<32> BUCKETS = INNET_BUCKETS;
    const bit<32> IDLE_TICKS = INNET_IDLE_TICKS;

    counter(1, CounterType.packets) INNET_NAME_without_INNET_SCOPE_slot;
    bit<32> tag;
    bit<32> gap;                // Ticks since the owner's latest packet.
    bit<INNET_SLOT_BITS> slot;  // What the claimed slot is to hold.
    bool is_own;                // Whether the packet's flow or host had it already.

    // The packet gets the first live way that has its tag, or else the first that is free. A live
    // slot is never taken from its owner.
    action look_at(in bit<32> index) {
        bit<INNET_SLOT_BITS> way;
        INNET_TABLE_slots.read(way, index);
        // The clock wraps, and may run backwards, so a slot is live within the idle time either way.
        bit<32> since = packet.tick - way[63:32];
        bool is_live = way[31:0] != 0 && since + IDLE_TICKS <= 2 * IDLE_TICKS;
        if (is_live && way[31:0] == tag && !is_own) {
            gap = since <= IDLE_TICKS ? since : 0;
            way[63:32] = way[63:32] + gap;
            slot = way;
            claim = { true, index };
            is_own = true;
        } else if (!is_live && !claim.is_found) {
            slot = (bit<INNET_SLOT_BITS>) (packet.tick ++ tag);
            claim = { true, index };
        }
    }

    action fold() {
        // INNET_FOLDS
        INNET_TABLE_slots.write(claim.index, slot);
    }

    apply {
        bit<32> bucket = (own < swapped ? own : swapped) & (BUCKETS - 1);
        tag = own < swapped ? swapped : own;
        gap = 0;
        slot = 0;
        is_own = false;
        claim = { false, 0 };
        @atomic {
            // INNET_WAYS
            if (claim.is_found) {
                fold();
            } else {
                INNET_NAME_without_INNET_SCOPE_slot.count(0);
            }
        }
    }
}
