/// It reads the fields as firewall/header.hpp does, and the tests compare the two.
// A decision is twice the number of a counter, and one more if the packet is denied.
enum { NOT_IP, WRAPPED, UNREAD, FIRST_RULE };
#define NO_MATCH 0xffffffff

enum field {
    // INNET_FIELDS
    FIELDS
};
// A bit for each field that the rules of an IP version test.
#define TESTED(version) ((version) == 4 ? INNET_TESTED_IN_IPV4 : INNET_TESTED_IN_IPV6)
#define FIELDS_FROM(first, last) ((2 << (last)) - (1 << (first)))

// The verifier knows nothing of what a map holds. So with the fields in one, and offsets that start
// from its `zero`, it sees that all the ways through the headers come to the same.
struct header {
    u64 zero;
    u32 field[FIELDS];
    u32 src[4], dst[4];  // An IPv4 address is the first word.
    u32 class[64];       // On each axis of the classifier.
};
MAP(innet_header, BPF_MAP_TYPE_PERCPU_ARRAY, 1, struct header);

INLINE volatile struct header *own_header(void) {
    const unsigned key = 0;
    return bpf_map_lookup_elem(&innet_header, &key);
}

#include "./lookup.h"

// The verifier checks a global function once, however many ways lead to it.
#define GLOBAL __attribute__((noinline))
// INNET_LOOK_UP: the functions `decide_ipv4` and `decide_ipv6`.

#define SET(name, value) \
    if (TESTED(version) >> (name)&1) h->field[name] = (value)

INLINE void read_addresses(volatile struct header *h, const u8 *source, const int version) {
    const int words = version == 4 ? 1 : 4;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        if (i >= words) continue;
        if (TESTED(version) >> FIELD_SRC & 1) h->src[i] = be32(source + 4 * i);
        if (TESTED(version) >> FIELD_DST & 1) h->dst[i] = be32(source + 4 * (words + i));
    }
}

INLINE void read_transport(struct parser *p, volatile struct header *h, const int version) {
    SET(FIELD_PROTO, p->protocol);
    LET(u64, is_tcp, equal(p->protocol, TCP));
    LET(u64, has_ports, is_tcp | equal(p->protocol, UDP));
    const u8 *bytes = peek(p, 4);
    u64 level = 0, words = 0, flags = 0;
    if (bytes) level = 1, words = be32(bytes);
    if (TESTED(version) & (1 << FIELD_TRANSPORT | FIELDS_FROM(FIELD_FIN, FIELD_CWR))) {
        if ((bytes = peek(p, 16))) level += is_tcp & 1, flags = bytes[13] & is_tcp;
    }
    SET(FIELD_TRANSPORT, level);
    SET(FIELD_SPORT, words >> 16 & has_ports);
    SET(FIELD_DPORT, words & 0xffff & has_ports);
    SET(FIELD_WORD1, words >> 16 & ~has_ports);
    SET(FIELD_WORD2, words & 0xffff & ~has_ports);
#pragma unroll
    for (int bit = 0; bit < 8; ++bit) SET(FIELD_FIN + bit, flags >> bit & 1);
}

enum { WHOLE, FIRST_FRAGMENT, LATER_FRAGMENT };

// A `stated` length of 0 is of a packet that fills its frame, as under segmentation offload.
INLINE void read_length(struct parser *p, volatile struct header *h, u64 start, u64 stated,
                        const int version) {
    const u64 length = stated ? stated : p->end - start;
    SET(FIELD_LENGTH, length < 0xffff ? length : 0xffff);
    end_at(p, start + length);
}

INLINE unsigned read_ipv4(struct parser *p, volatile struct header *h) {
    const int version = 4;
    const u8 *ip = peek(p, 20);
    if (!ip || ip[0] >> 4 != 4) return 2 * NOT_IP;
    read_addresses(h, ip + 12, version);
    SET(FIELD_TTL, ip[8]);
    SET(FIELD_DSCP, ip[1] >> 2);
    const u64 size = (ip[0] & 15) * 4, offset = be16(ip + 6) & 0x1fff;
    SET(FIELD_FRAGMENT, offset ? LATER_FRAGMENT : ip[6] >> 5 & FIRST_FRAGMENT);
    read_length(p, h, p->at, be16(ip + 2), version);
    p->protocol = ip[9];
    p->at += size;
    if (size < 20 || offset) p->end = h->zero;  // No transport header follows.
    read_transport(p, h, version);
    return decide_ipv4();
}

// As Extension in firewall/packet_box.hpp. An authentication header is a protocol.
INLINE u64 extension(u64 next) {
    return next == 0 ? 1 : next == 43 ? 2 : next == 44 ? 3 : next == 60 ? 4 : 0;
}

INLINE void pass_extensions(struct parser *p, volatile struct header *h) {
    const int version = 6;
    SET(FIELD_FRAGMENT, WHOLE);
#pragma unroll
    for (int headers = 0; headers <= 8; ++headers) {
        const u64 kind = p->protocol;
        if (!extension(kind)) return;
        const u8 *start = take(p, 8);
        if (!start) return;
        if (headers == 8) break;
        p->protocol = start[0];
        if (kind != 44) {
            p->at += start[1] * 8;
        } else if (be16(start + 2) >> 3 != 0) {
            SET(FIELD_FRAGMENT, LATER_FRAGMENT);
            p->end = h->zero;
            return;
        } else if (start[3] & 1) {
            SET(FIELD_FRAGMENT, FIRST_FRAGMENT);
        }
    }
    p->too_deep = 1;
}

INLINE unsigned read_ipv6(struct parser *p, volatile struct header *h) {
    const int version = 6;
    const u8 *ip = take(p, 40);
    if (!ip || ip[0] >> 4 != 6) return 2 * NOT_IP;
    read_addresses(h, ip + 8, version);
    SET(FIELD_TTL, ip[7]);
    SET(FIELD_DSCP, be16(ip) >> 6 & 63);
    SET(FIELD_EXTENSION, extension(ip[6]));
    const u64 payload = be16(ip + 4);
    read_length(p, h, p->at - 40, payload || ip[6] == NO_NEXT_HEADER ? payload + 40 : 0, version);
    // Rules on the fixed header alone are not put off by a long chain of extensions.
    const unsigned fixed = 1 << FIELD_EXTENSION | FIELDS_FROM(FIELD_TTL, FIELD_LENGTH) |
                           FIELDS_FROM(FIELD_SRC, FIELD_DST);
    if (TESTED(version) & ~fixed) {
        p->protocol = ip[6];
        pass_extensions(p, h);
        if (p->too_deep) return 2 * UNREAD;
        read_transport(p, h, version);
    }
    return decide_ipv6();
}

GLOBAL unsigned innet_decide(struct xdp_md *context) {
    volatile struct header *h = own_header();
    if (!h) return 2 * UNREAD;
    struct parser p = {(u8 *)(long)context->data, (u8 *)(long)context->data_end, h->zero};
    p.end = p.at + (p.data_end - p.data);
    u64 type = inner_ethernet(&p);
    if (type != IPV4 && type != IPV6) {
        type = skip_tags(&p, 0, type);
#if INNET_HAS_MODEL
        if (type == REQUEST) return 2 * NOT_IP;  // It is for the model, whoever sent it.
#endif
        type = type == REQUEST ? IPV4 : skip_tags(&p, 0, unwrap(&p, type));
#if INNET_LEAVES_WRAPPED
        // It reaches netfilter on another interface, where other rules may apply.
        return type == IPV4 || type == IPV6 || p.too_deep ? 2 * WRAPPED : 2 * NOT_IP;
#else
        if (p.too_deep) return 2 * UNREAD;
#endif
    }
    return type == IPV4 ? read_ipv4(&p, h) : type == IPV6 ? read_ipv6(&p, h) : 2 * NOT_IP;
}
