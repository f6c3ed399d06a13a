#pragma once

#include <string_view>

/// The parts of a Micro-C project that no pipeline changes.
namespace innet::detail::microc {

inline constexpr std::string_view common_text = R"(
#include "card.h"

#ifdef __NFP_LANG_MICROC
#include <nfp.h>
#include <stdint.h>

#include <nfp/me.h>
#include <nfp/mem_bulk.h>
#include <nfp6000/nfp_me.h>
#include <pkt/pkt.h>

#include <blm.h>

/* Writes to another engine's registers, and then raises the signal that `indirect` names there. */
__intrinsic void remote_write(volatile __xwrite void *data, uint32_t address, uint32_t indirect,
                              uint32_t words) {
    local_csr_write(local_csr_cmd_indirect_ref_0, indirect);
    /* The two bits take the signal's number and its thread from that register. */
    __asm {
        alu[--, --, B, 3, <<NFP_MECSR_PREV_ALU_OV_SIG_NUM_bit];
        ct[reflect_write_sig_remote, *data, address, 0, __ct_const_val(words)], indirect_ref;
    }
}

__intrinsic void remote_signal(uint32_t address) {
    __asm ct[interthread_signal, --, address, 0, --];
}
#else
#include "standin.h"
#endif

/* START, from the command line, is the place on the card of this copy's engine 0. */
#define ISLAND_OF(engine) (FIRST_ISLAND + (START + (engine)) / ENGINES_PER_ISLAND)
#define NUMBER_OF(engine) ((START + (engine)) % ENGINES_PER_ISLAND)
#define MEID_OF(engine) __nfp_meid(ISLAND_OF(engine), NUMBER_OF(engine))

/* Both reach the thread of `engine` that has this thread's number. SEND does not wait: `data`
   must stay as it is until something shows that it has arrived. */
#define SEND(engine, name, data, words)                                                     \
    remote_write(data,                                                                      \
                 ISLAND_OF(engine) << 24 | (NUMBER_OF(engine) + 4) << 10 | ctx() << 7 |     \
                     (__xfer_reg_number(&name, MEID_OF(engine)) & 31) << 2,                 \
                 ctx() << 13 | __signal_number(&name##_ready, MEID_OF(engine)) << 9, words)
#define RAISE(engine, name)                                                                 \
    remote_signal(ISLAND_OF(engine) << 24 | (NUMBER_OF(engine) + 4) << 9 | ctx() << 6 |     \
                  __signal_number(&name, MEID_OF(engine)) << 2)

/* One word tells a feature engine where in which packet the features are. */
#define PLACE(island, packet, offset) ((uint32_t)(island) << 26 | (packet) << 16 | (offset))
#define FEATURES_OF(place) pkt_ctm_ptr40((place) >> 26, (place) >> 16 & 0x3ff, (place) & 0xffff)

/* Leaves the bytes before `end` in the low end of in[0], and so never reads past a packet. */
#define READ_ENDING_AT(end) mem_read32(in, (end) - 4, 4)

#define JOIN(high, low) ((uint64_t)(high) << 32 | (low))
#define HIGH(value) ((uint32_t)((uint64_t)(value) >> 32))
#define LOW(value) ((uint32_t)(value))

/* The last of `count` ascending words that is not above `key`. The first is 0. */
#define SEARCH(row, starts, count, key)                                                     \
    do {                                                                                    \
        uint32_t left;                                                                      \
        for (row = 0, left = count; left > 1; left -= left >> 1) {                          \
            if (starts[row + (left >> 1)] <= key) row += left >> 1;                         \
        }                                                                                   \
    } while (0)

__intrinsic uint32_t count_bits(uint64_t bits) {
    uint32_t count = 0;
    for (; bits != 0; bits &= bits - 1) count++;
    return count;
}
)";

inline constexpr std::string_view collector_registers_text = R"(
/* How the card's network interface must be set up. A frame that is split is dropped. */
#define FRAME 64                    /* Where a frame begins in its buffer. */
#define TX_QUEUE(port) ((port) * 8) /* The queue that leads out of the port that it came in on. */

__xread struct nbi_meta_catamaran meta;
__xread uint32_t in[5];
__xwrite uint32_t out[8];
volatile __xwrite uint32_t place[1];
)";

/// Follows features_are_valid, ask_feature_engines and write_answer.
inline constexpr std::string_view collector_text = R"(
#define REQUEST 0x4d49
#define REPLY 0x4d4f
#define REQUEST_PORT 5005

/* A reply that is longer than its request begins earlier, and so needs no larger buffer. */
#define GROWTH (ANSWER_BYTES > REQUEST_BYTES ? ANSWER_BYTES - REQUEST_BYTES : 0)

/* `to` is not after `from`. */
__intrinsic void move_bytes(__mem40 char *to, __mem40 char *from, uint32_t bytes) {
    uint32_t at = 0;
    if (to == from) return;
    for (; at + 4 <= bytes; at += 4) {
        mem_read32(in, from + at, 4);
        out[0] = in[0];
        mem_write32(out, to + at, 4);
    }
    for (; at < bytes; at++) {
        READ_ENDING_AT(from + at + 1);
        out[0] = in[0] << 24;
        mem_write8(out, to + at, 1);
    }
}

/* Where the IP header begins, or 0 if the EtherType is not a request's. */
__intrinsic uint32_t find_ip(__mem40 char *frame, uint32_t length) {
    uint32_t ip, type;
    for (ip = 14; ip <= 14 + 4 * 4 && ip + 28 <= length; ip += 4) {
        READ_ENDING_AT(frame + ip);
        type = in[0] & 0xffff;
        if (type == REQUEST) return ip;
        if (type != 0x8100 && type != 0x88a8 && type != 0x9100) break;
    }
    return 0;
}

__intrinsic void write_ethernet(__mem40 char *reply, __mem40 char *frame, uint32_t ip) {
    mem_read32(in, frame, 12);
    out[0] = in[1] << 16 | in[2] >> 16;
    out[1] = in[2] << 16 | in[0] >> 16;
    out[2] = in[0] << 16 | in[1] >> 16;
    mem_write32(out, reply, 12);
    move_bytes(reply + 12, frame + 12, ip - 14);
    out[0] = (uint32_t)REPLY << 16;
    mem_write8(out, reply + ip - 2, 2);
}

/* Writes the headers without the request's IP options, and with no UDP checksum. */
__intrinsic void write_ip_and_udp(__mem40 char *to, __mem40 char *from, uint32_t client_port,
                                  uint32_t udp_length) {
    uint32_t first, third, sum;
    mem_read32(in, from, 20);
    first = 0x45000000 | (in[0] & 0x00ff0000) | (20 + udp_length);
    third = in[2] & 0xffff0000;
    sum = (first >> 16) + (first & 0xffff) + (in[1] >> 16) + (in[1] & 0xffff) + (third >> 16) +
          (in[3] >> 16) + (in[3] & 0xffff) + (in[4] >> 16) + (in[4] & 0xffff);
    sum = (sum >> 16) + (sum & 0xffff);
    sum += sum >> 16;
    out[0] = first;
    out[1] = in[1];
    out[2] = third | (~sum & 0xffff);
    out[3] = in[4];
    out[4] = in[3];
    out[5] = (uint32_t)REQUEST_PORT << 16 | client_port;
    out[6] = udp_length << 16;
    mem_write32(out, to, 28);
}

/* Turns a request into its reply and returns the reply's length, or returns 0. */
__intrinsic uint32_t answer(__mem40 char *frame, uint32_t length) {
    __mem40 char *reply = frame - GROWTH;
    uint32_t ip, ip_end, udp, udp_length, client_port, rest;

    ip = find_ip(frame, length);
    if (ip == 0) return 0;
    mem_read32(in, frame + ip, 12);
    udp = ip + 4 * (in[0] >> 24 & 15);
    ip_end = ip + (in[0] & 0xffff);
    rest = udp + 8 + REQUEST_BYTES;
    if (in[0] >> 28 != 4 || udp < ip + 20 || rest > ip_end || ip_end > length) return 0;
    if ((in[1] & 0x3fff) != 0 || (in[2] >> 16 & 0xff) != 17) return 0; /* A fragment, or not UDP. */
    mem_read32(in, frame + udp, 8);
    client_port = in[0] >> 16;
    udp_length = in[1] >> 16;
    if ((in[0] & 0xffff) != REQUEST_PORT) return 0;
    if (udp + udp_length < rest || udp + udp_length > ip_end) return 0;
    if (!features_are_valid(frame + udp + 8)) return 0;

    place[0] = PLACE(meta.pkt_info.isl, meta.pkt_info.pnum, FRAME + udp + 8);
    ask_feature_engines();
    /* The headers end before the features, which the other engines are reading now. */
    write_ethernet(reply, frame, ip);
    write_ip_and_udp(reply + ip, frame + ip, client_port,
                     udp_length - REQUEST_BYTES + ANSWER_BYTES);
    write_answer(reply + ip + 28);
    move_bytes(reply + ip + 28 + ANSWER_BYTES, frame + rest, length - rest);
    return ip + 28 + ANSWER_BYTES + length - rest;
}

/* A frame comes in the smallest buffer that holds it. */
__intrinsic enum PKT_CTM_SIZE buffer_size(uint32_t length) {
    if (FRAME + length <= 256) return PKT_CTM_SIZE_256;
    if (FRAME + length <= 512) return PKT_CTM_SIZE_512;
    return FRAME + length <= 1024 ? PKT_CTM_SIZE_1024 : PKT_CTM_SIZE_2048;
}

int main(void) {
    if (ctx() >= THREADS) return 0;
    for (;;) {
        __gpr struct pkt_ms_info script = {0, 0};
        __mem40 char *buffer;
        uint32_t length = 0;

        pkt_nbi_recv(&meta, sizeof(meta));
        buffer = pkt_ctm_ptr40(meta.pkt_info.isl, meta.pkt_info.pnum, 0);
        if (!meta.pkt_info.split && !meta.ie) length = answer(buffer + FRAME, meta.pkt_info.len);
        if (length != 0) {
            script = pkt_msd_write(buffer, FRAME - GROWTH);
            pkt_nbi_send(meta.pkt_info.isl, meta.pkt_info.pnum, &script, length, meta.meta_type,
                         TX_QUEUE(meta.port), meta.seqr, meta.seq, buffer_size(meta.pkt_info.len));
            continue;
        }
        blm_buf_free(meta.pkt_info.muptr, meta.pkt_info.bls);
        pkt_ctm_free(meta.pkt_info.isl, meta.pkt_info.pnum);
        if (meta.seqr != 0) { /* Or the later replies would wait for this one. */
            pkt_nbi_drop_seq(meta.pkt_info.isl, meta.pkt_info.pnum, &script, meta.pkt_info.len,
                             meta.meta_type, 0, meta.seqr, meta.seq,
                             buffer_size(meta.pkt_info.len));
        }
    }
}
)";

/// Follows `chip` and `firmware`.
inline constexpr std::string_view build_text = R"sh(set -eu
sdk=${SDKHOME:-/opt/netronome}
me=$(cd "${FLOWENV:?must name a checkout of Netronome/flowenv}/me" && pwd)
std=$sdk/components/standardlibrary
blm=$me/blocks/blm
cd "$(dirname "$0")"
mkdir -p build

# The buffer list manager gives the buffers of sent packets back to the network interface.
"$sdk/bin/nfas" -chip "$chip" -t -W3 -R -lm 0 -C -DNFP_LIB_ANY_NFAS_VERSION -DSINGLE_NBI -DNBII=8 \
    -DBLM_INSTANCE_ID=0 -DBLM_INIT_EMU_RINGS -I"$blm" -I"$blm/_h" -I"$blm/_uc" -I"$me/include" \
    -I"$std/include" -I"$std/microcode/include" -I"$std/microcode/src" \
    -o build/blm.list "$blm/blm_main.uc"

set -- -u ila0.me0 -l build/blm.list
while read -r island number source start; do
    list=build/i$island.me$number.list
    "$sdk/bin/nfcc" -chip "$chip" -W3 -Qspill=7 -Qnctx_mode=8 -single_dram_signal \
        -DSTART="$start" -I. -I"$me/include" -I"$me/lib" -I"$blm" -I"$std/include" \
        -I"$std/microc/include" -Fe"$list" "$source" "$me/lib/nfp/libnfp.c" \
        "$me/lib/pkt/libpkt.c" "$blm/libblm.c" "$std/microc/src/rtl.c" </dev/null
    set -- "$@" -u "i$island.me$number" -l "$list"
done <engines.txt
"$sdk/bin/nfld" -chip "$chip" -mip -rtsyms -o "$firmware" "$@" \
    -i i8 -e "$std/picocode/nfp6000/catamaran/catamaran.npfw"
)sh";

}  // namespace innet::detail::microc
