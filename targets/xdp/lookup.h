/// The steps of ImageView in classify/image/layout.hpp, with no branch and no loop.
// A classifier's tables, and the steps through them.
// INNET_TABLES: the array `rule_tables`.

// Each mask changes no offset, and only shows the verifier that it is within `rule_tables`.
INLINE const u8 *within(const u8 *table, u64 mask, u64 offset) {
    LET(u64, unknown, offset);
    LET(const u8 *, place, table + (unknown & mask));
    return place;
}

INLINE u64 narrow(const u8 *table, u64 mask, u64 i) {
    return *(const u16 *)within(table, mask, 2 * i);
}
INLINE u64 wide(const u8 *table, u64 mask, u64 i) {
    return *(const u32 *)within(table, mask, 4 * i);
}

// Moves on by as many of the next eight runs as start at or below `value`.
INLINE u64 advance(const u8 *table, u64 mask, u64 run, u64 value) {
    const volatile u32 *after = (const u32 *)within(table, mask, 4 * run) + 1;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        LET(u64, difference, after[i] - value);
        LET(u64, next, run + (difference >> 63));
        run = next;
    }
    return run;
}

// For numbers of 32 bits.
INLINE u64 earlier(u64 a, u64 b) {
    LET(long long, difference, a - b);
    LET(u64, is_less, difference >> 63);
    LET(u64, least, b + (difference & is_less));
    return least;
}

// A bit for each box of a block that may yet match. The last 32 bits are never all 0.
struct boxes {
    u64 words[4];
    const u8 *block;
};

// `first` is the place of the layer's first block in `layer`, and `stated` what its vectors say.
INLINE void start_layer(struct boxes *left, const u8 *layer, u64 mask, u64 key, u64 first,
                        u64 stated) {
    const volatile u64 *vector = (const u64 *)within(layer, mask, 32 * key);
#pragma unroll
    for (int w = 0; w < 4; ++w) left->words[w] = vector[w];
    left->block = within(layer + first, mask, (left->words[3] >> 32) - stated);
}

// Where a class is in a row that is stored as pieces of 16.
INLINE u64 unfold(const struct boxes *left, u64 guide, u64 class) {
    return narrow(left->block - guide, 0x1ffff, class / 16) + class % 16;
}

INLINE void intersect(struct boxes *left, u64 row, u64 class) {
    const u64 place = narrow(left->block - row, 0x1ffff, class);
    LET(const volatile u64 *, vector, (const u64 *)left->block + place);
#pragma unroll
    for (int w = 0; w < 4; ++w) {
        LET(u64, both, left->words[w] & vector[w]);
        left->words[w] = both;
    }
}

// BPF cannot count zeros. A de Bruijn sequence has other top bits after each shift.
#define SEQUENCE 0x03f79d71b4cb0a89ULL
#define SHIFTS1(n) [SEQUENCE << (n) >> 58] = (n)
#define SHIFTS4(n) SHIFTS1(n), SHIFTS1(n + 1), SHIFTS1(n + 2), SHIFTS1(n + 3)
#define SHIFTS16(n) SHIFTS4(n), SHIFTS4(n + 4), SHIFTS4(n + 8), SHIFTS4(n + 12)
static const u8 shifts[64] = {SHIFTS16(0), SHIFTS16(16), SHIFTS16(32), SHIFTS16(48)};

// The rule of the first box that is left, or NO_MATCH.
INLINE u64 first_left(const struct boxes *left) {
    u64 word = left->words[3], skipped = 0;
#pragma unroll
    for (int w = 2; w >= 0; --w) {
        LET(u64, less_one, left->words[w] - 1);
        LET(long long, below_lowest, less_one & ~left->words[w]);
        LET(u64, is_empty, below_lowest >> 63);
        word = left->words[w] | (word & is_empty);
        skipped = (skipped + 64) & is_empty;
    }
    LET(u64, lowest, word & -word);
    LET(u64, top, lowest * SEQUENCE >> 58);
    return wide(left->block - 1024, 1023, skipped + shifts[top]);
}
