/// It finds the headers as the host does in net/detail/headers.hpp, and the tests compare the two.
struct fields {
    u64 frame_len, eth_type, ip_len, ip_proto;  // The derived fields, by their names.
    // INNET_FIELDS: the bytes that the model's other fields lie in.
    // Each that the program reads is all ones if the packet has that part, and otherwise 0.
    u64 has_ether_type, has_vlan, has_ethernet, has_ip, has_ipv4, has_ipv6;
    u64 has_ports, has_tcp_ports, has_tcp, has_tcp_end, has_udp_ports, has_udp;
#if INNET_ACTS
    volatile struct notes *notes;
#endif
};

// Each of these keeps what the model needs of one part of a packet, which begins at `h`.
// `present` is all ones if the packet has the part, and otherwise 0.
// INNET_KEEP_FUNCTIONS: `keep_ipv4` and so on, for each PacketPart that has places.

#include "./links.h"

// Notes where an IP header is, and its two addresses, of which each has `words` words.
INLINE void note_ip(struct fields *f, u64 at, const u8 *addresses, const int words) {
#if INNET_ACTS
    f->notes->ip_at = at;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        if (i >= words) continue;
        ((volatile u32 *)f->notes->source)[4 - words + i] = ((const u32 *)addresses)[i];
        ((volatile u32 *)f->notes->destination)[4 - words + i] =
            ((const u32 *)addresses)[words + i];
    }
#endif
}

INLINE void ipv4_fields(struct fields *f, u64 at, const u8 *h) {
    keep_ipv4(f, h, -1);
    note_ip(f, at, h + 12, 1);
    f->has_ip = -1;
    f->ip_len = be16(h + 2);
    f->ip_proto = h[9];
}

INLINE void port_fields(struct fields *f, const u8 *h, u64 tcp, u64 udp) {
    keep_ports(f, h, tcp | udp);
    keep_tcp_ports(f, h, tcp);
    keep_udp_ports(f, h, udp);
}

// These say whether a transport header may follow.
INLINE int ipv4(struct parser *p, struct fields *f) {
    const u64 start = p->at;
    const u8 *h = take(p, 20);
    if (!h || h[0] >> 4 != 4) return 0;
    ipv4_fields(f, start, h);
    // Under segmentation offload, the packet fills its frame.
    if (f->ip_len == 0) f->ip_len = p->end - start;
    end_at(p, start + f->ip_len);
    p->protocol = h[9];
    const u64 size = (h[0] & 15) * 4;
    p->at = start + size;
    return size >= 20 && (be16(h + 6) & 0x1fff) == 0;
}

INLINE int ipv6(struct parser *p, struct fields *f) {
    const u8 *h = take(p, 40);
    if (!h || h[0] >> 4 != 6) return 0;
    keep_ipv6(f, h, -1);
    note_ip(f, p->at - 40, h + 8, 4);
    f->has_ip = -1;
    p->protocol = h[6];
    // Segmentation offload leaves the length 0, and so does a jumbogram.
    if (be16(h + 4) != 0 || h[6] == NO_NEXT_HEADER) {
        f->ip_len = be16(h + 4) + 40;
        end_at(p, p->at + be16(h + 4));
    } else {
        f->ip_len = p->end - p->at + 40;
    }
    return 1;
}

// IPv4 has only the authentication header.
INLINE int skip_extensions(struct parser *p, int is_ipv6) {
#pragma unroll
    for (int headers = 0; headers <= 8; ++headers) {
        const u64 kind = p->protocol;
        const int of_ipv6 = kind == 0 || kind == 43 || kind == 60 || kind == 44;
        if (kind != AUTHENTICATION && !(is_ipv6 && of_ipv6)) return 1;
        const u8 *h = take(p, 8);
        if (!h) return 0;
        if (headers == 8) break;
        p->protocol = h[0];
        if (kind == 44 && be16(h + 2) >> 3 != 0) return 0;  // A later fragment.
        if (kind != 44) p->at += h[1] * (kind == AUTHENTICATION ? 4 : 8);
    }
    p->too_deep = 1;
    return 0;
}

INLINE void transport(struct parser *p, struct fields *f) {
    const u8 *h = peek(p, 4);
    if (h && p->protocol == TCP) {
        port_fields(f, h, -1, 0);
        if ((h = peek(p, 16))) keep_tcp(f, h + 4, -1);
        if (TCP_BYTES > 16 && (h = peek(p, 20))) keep_tcp_end(f, h + 16, -1);
    } else if (h && p->protocol == UDP) {
        port_fields(f, h, 0, -1);
        if ((h = peek(p, 8))) keep_udp(f, h + 4, -1);
    }
}

// Reads all that follows the outer tags.
INLINE void parse(struct parser *p, struct fields *f, u64 type) {
    if (type != IPV4) type = skip_tags(p, f, unwrap(p, type));
    const int more = type == IPV4 ? ipv4(p, f) : type == IPV6 && ipv6(p, f);
    if (more && skip_extensions(p, type == IPV6)) transport(p, f);
    if (type == IPV6) f->ip_proto = p->protocol;
}

// A short cut for most packets: IPv4 with no tag or option, and TCP_BYTES after it. It has no
// branch between TCP and UDP, which the processor could not foresee.
INLINE int parse_plain(const struct parser *p, struct fields *f) {
    const u8 *ip = p->data + 14, *h = ip + 20;
    if (h + TCP_BYTES > p->data_end || be16(ip - 2) != IPV4 || ip[0] != 0x45) return 0;
    if (be16(ip + 2) < 20 + TCP_BYTES) return 0;
    if ((be16(ip + 6) & 0x1fff) != 0 || ip[9] == AUTHENTICATION) return 0;
    const u64 tcp = equal(ip[9], TCP), udp = equal(ip[9], UDP);
    f->eth_type = IPV4, f->has_ether_type = -1;
    keep_ethernet(f, p->data, -1);
    ipv4_fields(f, 14, ip);
    port_fields(f, h, tcp, udp);
    keep_tcp(f, h + 4, tcp);
    keep_tcp_end(f, h + 16, tcp);
    keep_udp(f, h + 4, udp);
    return 1;
}

// Not 0 if `key` is outside the range.
INLINE u64 outside(u64 key, u64 first, u64 last) {
    LET(u64, borrows, (key - first) | (last - key));
    return borrows >> 63;
}

INLINE u64 float_key(u64 bits) {
    LET(u64, sign, bits >> 31);
    return bits ^ (0x80000000 + sign * 0x7fffffff);
}

// 1 if a < b, for all 64 bits, with no branch for the kernel's verifier to follow.
INLINE u64 below(u64 a, u64 b) {
    LET(u64, differing, a ^ b);
    LET(u64, borrow, (differing & b) | (~differing & (a - b)));
    return borrow >> 63;
}

// The NaN whose key would be all ones shares its neighbour's.
INLINE u64 double_key(u64 bits) {
    LET(u64, sign, bits >> 63);
    const u64 key = bits ^ (1ULL << 63 | -sign);
    return key - below(~1ULL, key);
}
