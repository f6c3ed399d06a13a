/// What a model's program and a firewall's both begin with.
// An XDP program, written by innet.
// Build it with: clang -O2 -g -target bpf -c main.c
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the tables are little-endian"
#endif

typedef unsigned char u8;
typedef unsigned short __attribute__((may_alias)) u16;
typedef unsigned int __attribute__((may_alias)) u32;
typedef unsigned long long __attribute__((may_alias)) u64;

// What it needs of the kernel's interface, so that it includes no header.
struct xdp_md {
    unsigned data, data_end, data_meta, ingress_ifindex;
};
enum { XDP_ABORTED, XDP_DROP, XDP_PASS, XDP_TX };
enum { BPF_MAP_TYPE_ARRAY = 2, BPF_MAP_TYPE_PERCPU_ARRAY = 6 };
static void *(*const bpf_map_lookup_elem)(void *map, const void *key) = (void *)1;

#define INLINE static inline __attribute__((always_inline, unused))
#define MAP(name, kind, entries, Value) \
    struct {                            \
        int (*type)[kind];              \
        int (*max_entries)[entries];    \
        unsigned *key;                  \
        Value *value;                   \
    } name __attribute__((section(".maps"), used))

// A variable that the compiler computes here, and then knows nothing of. Otherwise it would bring
// back branches, drop the masks that the verifier needs, and keep more than the stack holds.
#define LET(Type, name, value) \
    Type name = value;         \
    asm volatile("" : "+r"(name))

INLINE u64 be8(const u8 *p) { return *p; }
INLINE u64 be16(const u8 *p) { return __builtin_bswap16(*(const u16 *)p); }
INLINE u64 be24(const u8 *p) { return be16(p) << 8 | p[2]; }
INLINE u64 be32(const u8 *p) { return __builtin_bswap32(*(const u32 *)p); }
INLINE u64 be40(const u8 *p) { return (u64)p[0] << 32 | be32(p + 1); }
INLINE u64 be64(const u8 *p) { return be32(p) << 32 | be32(p + 4); }

// All ones if two small numbers are equal, and otherwise 0.
INLINE u64 equal(u64 a, u64 b) {
    LET(long long, less_one, (a ^ b) - 1);
    return less_one >> 63;
}
