/// The way from an Ethernet header to the outermost IP header, as in net/detail/headers.hpp.
struct parser {
    u8 *data, *data_end;
    u64 at, end;   // Offsets. A trailer is past the end.
    u64 too_deep;  // There are more tags, labels or extension headers than the loops take.
    u64 protocol;  // After the extension headers.
};

enum { NO_IP = 0xffff, IPV4 = 0x0800, IPV6 = 0x86dd, REQUEST = 0x4d49, REPLY = 0x4d4f };
enum { TCP = 6, UDP = 17, AUTHENTICATION = 51, NO_NEXT_HEADER = 59, REQUEST_PORT = 5005 };

// The next `size` bytes, or null.
INLINE u8 *peek(struct parser *p, u64 size) {
    if (p->at + size > p->end) return 0;
    LET(u64, at, p->at);
    LET(u8 *, bytes, p->data + (at & 0x7fff));  // The loops keep every header below this.
    return bytes + size <= p->data_end ? bytes : 0;
}

INLINE u8 *take(struct parser *p, u64 size) {
    u8 *bytes = peek(p, size);
    p->at += size;
    return bytes;
}

INLINE void end_at(struct parser *p, u64 end) {
    if (end < p->end) p->end = end;
}

INLINE int is_tag(u64 type) { return type == 0x8100 || type == 0x9100 || type == 0x88a8; }

struct fields;

// These give the EtherType of what follows. `f` is null if no model reads the tags.
// Every loop is unrolled, since the verifiers of Linux 5.10 and 6.1 refuse clang's loops.
INLINE u64 skip_tags(struct parser *p, struct fields *f, u64 type) {
#pragma unroll
    for (int tags = 0; tags < 4; ++tags) {
        if (!is_tag(type)) return type;
        const u8 *tag = peek(p, 2);
        if (!tag) return NO_IP;
#if INNET_HAS_MODEL
        if (f && !f->has_vlan && type != 0x88a8) keep_vlan(f, tag, -1);
#endif
        if (!(tag = take(p, 4))) return NO_IP;
        type = be16(tag + 2);
    }
    return is_tag(type) ? p->too_deep = NO_IP : type;
}

INLINE u64 inner_ethernet(struct parser *p) {
    const u8 *h = take(p, 14);
    return h ? be16(h + 12) : NO_IP;
}

INLINE u64 mpls(struct parser *p) {
    const u8 *h;
#pragma unroll
    for (int labels = 0; labels <= 8; ++labels) {
        if (!(h = take(p, 4))) return NO_IP;
        if (labels == 8) return p->too_deep = NO_IP;
        if (h[2] & 1) break;
    }
    if (!(h = peek(p, 1))) return NO_IP;
    if (h[0] >> 4 != 0) return h[0] >> 4 == 4 ? IPV4 : IPV6;
    p->at += 4;  // A pseudowire's control word.
    return inner_ethernet(p);
}

INLINE u64 unwrap(struct parser *p, u64 type) {
    if (type == 0x8847 || type == 0x8848) return mpls(p);
    if (type >= 0x0600 && type != 0x8864 && type != 0x894f) return type;
    const u8 *h = take(p, 8);
    if (!h) return NO_IP;
    if (type == 0x8864) return be16(h + 6) == 0x21 ? IPV4 : be16(h + 6) == 0x57 ? IPV6 : NO_IP;
    if (type != 0x894f) return be32(h) == 0xaaaa0300 && be16(h + 4) == 0 ? be16(h + 6) : NO_IP;
    const u64 words = h[1] & 63;  // NSH.
    if (words < 2) return NO_IP;
    p->at += (words - 2) * 4;
    return h[3] == 1 ? IPV4 : h[3] == 2 ? IPV6 : h[3] == 3 ? inner_ethernet(p) : NO_IP;
}
