/// The slots of flows, or of hosts. They follow flow/detail/hash.hpp and flow/detail/slots.hpp.

    // The lesser of two hashes is a INNET_SCOPE's place, and the greater is its tag.
    Hash<bit<32>>(HashAlgorithm_t.CRC32) INNET_SCOPE_own_crc;
    Hash<bit<32>>(HashAlgorithm_t.CRC32) INNET_SCOPE_swapped_crc;
    action hash_INNET_SCOPE_own() {
        meta.INNET_SCOPE_place = INNET_SCOPE_own_crc.get({
            meta.source_0, meta.source_1, meta.source_2, meta.source_3,
#if INNET_IS_FLOW
            meta.l4_srcport, meta.l4_dstport,
            meta.destination_3, meta.destination_2, meta.destination_1, meta.destination_0,
            meta.ip_proto, meta.ip_version });
#else
            32w0, 32w0, 32w0, 32w0, 32w0, 8w0, meta.ip_version });
#endif
    }
    action hash_INNET_SCOPE_swapped() {
        meta.INNET_SCOPE_tag = INNET_SCOPE_swapped_crc.get({
#if INNET_IS_FLOW
            meta.destination_0, meta.destination_1, meta.destination_2, meta.destination_3,
            meta.l4_dstport, meta.l4_srcport,
            meta.source_3, meta.source_2, meta.source_1, meta.source_0,
            meta.ip_proto, meta.ip_version });
#else
            32w0, 32w0, 32w0, 32w0, 32w0,
            meta.source_3, meta.source_2, meta.source_1, meta.source_0, 8w0, meta.ip_version });
#endif
    }
    action order_INNET_SCOPE_hashes() {
#if INNET_READS_DIRECTION
        meta.hash_excess = meta.INNET_SCOPE_place |-| meta.INNET_SCOPE_tag;
#endif
        bit<32> own = meta.INNET_SCOPE_place;
        meta.INNET_SCOPE_place = min(own, meta.INNET_SCOPE_tag);
        meta.INNET_SCOPE_tag = max(own, meta.INNET_SCOPE_tag);
    }

    // An ALU has two comparisons, and one is for the tag. The other cannot tell an owner of half
    // a clock ago from one of a moment ahead. So this first notes, in steps of 4.3 s, when any
    // packet came to the slot. One that was never used counts as touched a quarter of the way
    // round the clock, when its owner's time of 0 is long past.
    Register<int<16>, bit<INNET_INDEX_BITS>>(INNET_SLOTS) INNET_SCOPE_touched;
    RegisterAction<int<16>, bit<INNET_INDEX_BITS>, bit<16>>(INNET_SCOPE_touched)
            INNET_SCOPE_toucher = {
        void apply(inout int<16> cell, out bit<16> result) {
            if ((int<16>) meta.now[31:16] - cell > INNET_LATEST ||
                    (int<16>) meta.now[31:16] - cell < INNET_EARLIEST) {
                result = (bit<16>) STALE;
            } else {
                result = (bit<16>) RECENT;
            }
            cell = (int<16>) meta.now[31:16] - 0x4000;
        }
    };
    action touch_INNET_SCOPE() {
        meta.INNET_SCOPE_age = (bit<8>) INNET_SCOPE_toucher.execute(INNET_INDEX);
    }

    // A live slot is never taken from its owner. Time may run a little backwards between ports,
    // so the owner keeps the later time: the greater as a signed number near the clock's wrap, and
    // as an unsigned one near its middle.
    Register<owner_t, bit<INNET_INDEX_BITS>>(INNET_SLOTS) INNET_SCOPE_owners;
    RegisterAction<owner_t, bit<INNET_INDEX_BITS>, bit<8>>(INNET_SCOPE_owners) INNET_SCOPE_taker = {
        void apply(inout owner_t cell) {
            cell.tag = (int<32>) meta.INNET_SCOPE_tag;
            cell.latest = meta.now;
        }
    };
    RegisterAction<owner_t, bit<INNET_INDEX_BITS>, bit<8>>(INNET_SCOPE_owners)
            INNET_SCOPE_wrap_claimer = {
        void apply(inout owner_t cell, out bit<8> result) {
            result = this.predicate(meta.now - cell.latest > IDLE,
                                    cell.tag == (int<32>) meta.INNET_SCOPE_tag);
            if (meta.now - cell.latest > IDLE || cell.tag == (int<32>) meta.INNET_SCOPE_tag) {
                cell.tag = (int<32>) meta.INNET_SCOPE_tag;
                cell.latest = max(cell.latest, meta.now);
            }
        }
    };
    RegisterAction<owner_t, bit<INNET_INDEX_BITS>, bit<8>>(INNET_SCOPE_owners)
            INNET_SCOPE_middle_claimer = {
        void apply(inout owner_t cell, out bit<8> result) {
            result = this.predicate(meta.now - cell.latest > IDLE,
                                    cell.tag == (int<32>) meta.INNET_SCOPE_tag);
            if (meta.now - cell.latest > IDLE || cell.tag == (int<32>) meta.INNET_SCOPE_tag) {
                cell.tag = (int<32>) meta.INNET_SCOPE_tag;
                cell.latest = (int<32>) max((bit<32>) cell.latest, (bit<32>) meta.now);
            }
        }
    };
    action take_INNET_SCOPE() {
        INNET_SCOPE_taker.execute(INNET_INDEX);
        meta.INNET_SCOPE_claim = NEW;
    }
    action claim_INNET_SCOPE_near_wrap() {
        meta.INNET_SCOPE_claim = INNET_SCOPE_wrap_claimer.execute(INNET_INDEX);
    }
    action claim_INNET_SCOPE_near_middle() {
        meta.INNET_SCOPE_claim = INNET_SCOPE_middle_claimer.execute(INNET_INDEX);
    }
    @stage(INNET_CLAIM_STAGE)
    table claim_INNET_SCOPE {
        key = {
            meta.INNET_SCOPE_age: ternary;
            meta.now[31:30]: ternary @name("quarter");
        }
        size = 4;
        actions = { take_INNET_SCOPE; claim_INNET_SCOPE_near_wrap;
                    claim_INNET_SCOPE_near_middle; NoAction; }
        const default_action = NoAction();
        const entries = {
            (STALE, _): take_INNET_SCOPE();
            (RECENT, 0): claim_INNET_SCOPE_near_wrap();
            (RECENT, 3): claim_INNET_SCOPE_near_wrap();
            (RECENT, _): claim_INNET_SCOPE_near_middle();
        }
    }

    Counter<bit<64>, bit<1>>(1, CounterType_t.PACKETS) INNET_NAME_without_INNET_SCOPE_slot;
    action count_without_INNET_SCOPE_slot() {
        INNET_NAME_without_INNET_SCOPE_slot.count(0);
    }
