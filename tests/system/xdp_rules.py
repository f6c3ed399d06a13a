"""Seeded rules for XDP, frames that come near them, and what the host makes of both."""

import ipaddress
import random
import struct

from packets import PCAP_HEADER, ethernet, ipv4, ipv6, pcap_records, tcp, udp
from support import innet
from xdp_models import compile_xdp

PORTS = [0, 1, 53, 80, 0x0303, 0x0800, 1234, 40001, 65535]
ADDRESSES = {
    4: ["192.0.2.1", "192.0.2.2", "192.0.2.130", "10.1.2.3", "255.255.255.255"],
    6: ["::", "2001:db8::1", "2001:db8::1:0:1", "2001:db8:0:1::1", "2001:db9::1"],
}


def iptables(*rules, policy="ACCEPT"):
    lines = ["*filter", f":INPUT {policy} [0:0]", *(f"-A INPUT {rule}" for rule in rules), "COMMIT"]
    return "\n".join(lines) + "\n"


def raw_table(*rules, **options):
    """Unlike INPUT, its chain sees each of IPv4's fragments by itself."""
    return iptables(*rules, **options).replace("*filter", "*raw").replace("INPUT", "PREROUTING")


def random_rules(version, count, seed=1):
    """For iptables or ip6tables. Together they test every field that a packet shows."""
    chance = random.Random(seed)
    icmp = "icmp --icmp-type" if version == 4 else "icmpv6 --icmpv6-type"

    def prefix():
        length = chance.choice((8, 25, 32) if version == 4 else (32, 64, 96, 128))
        return ipaddress.ip_network((chance.choice(ADDRESSES[version]), length), strict=False)

    def ports():
        return ":".join(map(str, sorted(chance.sample(PORTS, 2))))

    def rule():
        flag = chance.choice(["FIN", "SYN", "RST", "PSH", "ACK", "URG"])
        protocols = [f"{p} --{e}port {ports()}" for p in ("tcp", "udp", "sctp") for e in "sd"]
        protocols += [f"tcp --tcp-flags {flag} {flag}", f"{icmp} 3/3", f"{icmp} 8", "ah", "47"]
        rest = [f"-s {prefix()}", f"-d {prefix()}", f"-m dscp --dscp {chance.choice((0, 46))}"]
        rest += ["-m ttl --ttl-lt 64" if version == 4 else "-m hl --hl-lt 64"]
        rest += ["-m length --length " + chance.choice(("0:39", "40", "41:60", "61:65535"))]
        words = [f"-p {chance.choice(protocols)}"] if chance.random() < 0.9 else []
        words += chance.sample(rest, 2 if words else 4) + ["-f"] * (version == 4 and not words)
        return " ".join([*words, "-j", chance.choice(("ACCEPT", "DROP"))])

    return raw_table(*(rule() for _ in range(count)), policy=chance.choice(("ACCEPT", "DROP")))


def tangled_rules(path, count=4_000):
    """Writes ClassBench rules whose ports overlap so much that one index cannot hold them."""
    chance = random.Random(1)

    def ports():
        low = chance.randrange(30_000)
        return f"{low} : {low + chance.randrange(25_000, 35_000)}"

    lines = (f"@0.0.0.0/0 0.0.0.0/0 {ports()} {ports()} 0x11/0xFF\n" for _ in range(count))
    path.write_text("".join(lines))
    return path


def random_frames(count, seed=1):
    """Some are fragments, have options or extension headers, or end early."""
    chance = random.Random(seed)

    def frame():
        version, protocol = chance.choice((4, 6)), chance.choice((6, 6, 6, 17, 132, 1, 58, 51, 47))
        ends = chance.choices(ADDRESSES[version], k=2)
        fields = {"addresses": b"".join(ipaddress.ip_address(end).packed for end in ends)}
        fields["ttl"], dscp = chance.choice((3, 64)), chance.choice((0, 46))
        payload = tcp(*chance.choices(PORTS, k=2), chance.randrange(256))
        payload = payload[: chance.choice((0, 3, 4, 15, 16, 20, 20, 20, 20))]
        offset, more = chance.choice([(0, 0)] * 6 + [(0, 1), (1, 0), (1, 1)])
        if version == 4:
            fields |= {"options": bytes(chance.choice((0, 0, 8))), "fragment": more << 13 | offset}
            packet = ipv4(protocol, payload, **fields)
            start = packet[:1] + bytes([dscp << 2])
        else:
            if offset or more or chance.random() < 0.1:
                payload = struct.pack("!BxHI", protocol, offset << 3 | more, 1) + payload
                protocol = 44
            chain = chance.sample([(0, 8), (43, 24), (60, 16)], chance.choice((0, 0, 1, 3)))
            packet = ipv6(protocol, payload, extensions=chain, **fields)
            start = struct.pack("!H", 6 << 12 | dscp << 6)
        whole = ethernet(0x0800 if version == 4 else 0x86DD, start + packet[2:])
        return chance.choice([whole] * 8 + [whole + bytes(20), whole[: chance.randrange(14, 90)]])

    return [frame() for _ in range(count)]


def frame_for(header, is_ipv6=False):
    """A packet with a five-tuple of ClassBench's."""
    source, destination, *ports, protocol = header
    size, payload = 16 if is_ipv6 else 4, tcp(*ports, 0x10)
    addresses = source.to_bytes(size, "big") + destination.to_bytes(size, "big")
    if is_ipv6:
        return ethernet(0x86DD, ipv6(protocol, payload, addresses=addresses))
    return ethernet(0x0800, ipv4(protocol, payload, addresses=addresses))


def prefix_list(path, count, seed=1):
    """Writes random IPv4 prefixes. Returns frames from both sides of the edges of some."""
    chance = random.Random(seed)
    sizes = [1 << chance.choice((0, 0, 8, 8, 12)) for _ in range(count)]
    firsts = [chance.randrange(1 << 24, 224 << 24, size) for size in sizes]
    pairs = list(zip(firsts, sizes, strict=True))
    path.write_text("".join(f"{ipaddress.ip_address(a)}/{33 - n.bit_length()}\n" for a, n in pairs))
    edges = [a + step for a, n in chance.sample(pairs, 50) for step in (-1, 0, n - 1, n)]
    return [frame_for((source, 1, 2, 3, 17)) for source in edges]


def datagram_to(port, tags=(), payload=b"", **fields):
    return ethernet(0x0800, ipv4(17, udp(1, port, payload), **fields), tags)


def host_decisions(rules, frames, folder, *options):
    """For each frame, the position of its rule and whether it is denied."""
    capture = folder / "frames.pcap"
    capture.write_bytes(PCAP_HEADER + pcap_records(frames))
    positions, actions = (
        innet("classify", rules, capture, *options, *more).stdout.splitlines()
        for more in ([], ["--actions"])
    )
    return [(int(p), a == "deny") for p, a in zip(positions, actions, strict=True)]


def rules_object(text, folder, *options):
    """The object file of the rules in `text`, which go in folder/rules."""
    folder.mkdir(exist_ok=True)
    (folder / "rules").write_text(text)
    return compile_xdp([folder / "rules", *options], folder)
