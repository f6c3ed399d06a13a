"""Asks the real netfilter, in namespaces of our own, what it does with each of some frames."""

import json
import random
import struct
import subprocess
from contextlib import ExitStack

import packets
from netfilter_rules import ADDRESSES, ICMP, LOCAL, PORTS, TTLS
from veth import End, join

STATES = ["new", "established", "related", "invalid", "untracked"]
MAC = "02:00:00:00:00:bb"


def transport(rng, version):
    """A protocol, and its header with some payload."""
    protocol = rng.choice([6, 6, 6, 17, 17, 1, 58, 1 if version == 4 else 58, 132, 33, 136, 47])
    ports = rng.choice(PORTS), rng.choice(PORTS)
    payload = bytes(rng.choice([24, 32, 40, 200]))
    if protocol == 6:
        flags = rng.choice([0, 2, 2, 16, 18, 17, 4, 41, rng.randrange(256)])
        return protocol, packets.tcp(*ports, flags) + payload
    if protocol in (1, 58):
        return protocol, bytes([rng.choice(ICMP), rng.choice([0, 0, 1, 3, 4])]) + bytes(6) + payload
    return protocol, packets.udp(*ports, payload)


def ipv4_pieces(rng, protocol, body, cut, number, ttl, dscp, addresses):
    options = rng.choice([b"", b"", b"\1" * 4, b"\1" * 12])
    whole = [(body, rng.choice([0, 0x4000]))]
    for piece, word in [(body[:cut], 0x2000), (body[cut:], cut // 8)] if cut else whole:
        size = 20 + len(options)
        fields = 0x40 | size // 4, dscp << 2, size + len(piece), number, word, ttl, protocol
        start, rest = struct.pack("!BBHHHBB", *fields), addresses + options
        total = sum(struct.unpack(f"!{size // 2 - 1}H", start + rest))
        yield 0x0800, start + struct.pack("!H", -total % 0xFFFF) + rest + piece


def ipv6_pieces(rng, protocol, body, cut, number, ttl, dscp, addresses):
    extensions = rng.choice([[], [], [], [0], [60], [0, 60], [43]])
    whole = [(body, 0 if cut == 0 else None)]
    for piece, word in [(body[:cut], 1), (body[cut:], cut)] if cut else whole:
        following, rest = protocol, piece
        if word is not None:
            following, rest = 44, struct.pack("!BBHI", protocol, 0, word, number) + piece
        for kind in reversed(extensions):
            following, rest = kind, bytes([following]) + bytes(7) + rest
        start = struct.pack("!IHBB", 6 << 28 | dscp << 22, len(rest), following, ttl)
        yield 0x86DD, start + addresses + rest


def random_datagrams(seed, count, hook, tracks):
    """Each is a list of one frame, or of two fragments. A frame's source MAC is its number."""
    rng = random.Random(seed)
    datagrams, history, frames = [], [], 0
    for number in range(count):
        if history and hook != "input" and rng.random() < 0.15:  # A reply, for the state's sake.
            version, protocol, body, destination, source = rng.choice(history)
            body = body[2:4] + body[:2] + body[4:]
        else:
            version = rng.choice([4, 6])
            protocol, body = transport(rng, version)
            source = rng.choice(ADDRESSES[version])
            destination = rng.choice((LOCAL if hook == "input" else ADDRESSES)[version])
        if protocol in (6, 17):
            history.append((version, protocol, body, source, destination))
        # With 0, IPv6 has a fragment header and yet is whole. Tracking would take that header off.
        cut = rng.choice([24, 24, None if tracks else 0, *[None] * 7])
        fields = rng.choice(TTLS), rng.choice([0, 0, 10, 46]), source.packed + destination.packed
        pieces = ipv4_pieces if version == 4 else ipv6_pieces
        datagrams.append([])
        for kind, packet in pieces(rng, protocol, body, cut, number, *fields):
            macs = packets.SERVER_MAC + b"\2\1" + frames.to_bytes(4, "big")
            datagrams[-1].append(packets.ethernet(kind, packet, addresses=macs))
            frames += 1
    return datagrams


class Kernel(ExitStack):
    """A router that gets frames on `wire`, and forwards them on `out` to a host that drops them."""

    def __enter__(self):
        with ExitStack() as stack:
            self.router, self.far = End(stack, "router"), End(stack, "far")
            join(self.router, self.far, "wire")
            join(self.router, self.far, "out")
            self.run(
                "cd /proc/sys/net; echo 1 >ipv4/ip_forward; echo 1 >ipv6/conf/all/forwarding\n"
                "for name in all wire; do echo 0 >ipv4/conf/$name/rp_filter; done\n"
                f"ip link set wire address {MAC}; ip link set lo up\n"
                "ip route add default via 192.0.2.1 dev out onlink\n"
                "ip route add default via fe80::1 dev out\n"
                "for next in 192.0.2.1 fe80::1; do\n"
                "  ip neighbour add $next lladdr 02:00:00:00:00:cc dev out\n"
                "done\n"
                "ip route add local 10.9.0.0/16 dev lo; ip route add local fd00:9::/32 dev lo"
            )
            self.push(stack.pop_all())
        return self

    def run(self, script):
        command = ["ip", "netns", "exec", self.router.name, "sh", "-ec", script]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def watch(self, frames, hook, tracks):
        """The numbers of the frames that "reached" the hook and that "passed" it, and if the rules
        track connections, of those in each state. Chains before and after the rules' record them.
        """
        family, device = ("netdev", "device wire") if hook == "ingress" else ("inet", "")
        states = STATES if tracks else []
        names = ["received", "reached", "passed", *states]

        def chain(name, place, priority, more=""):
            rules = f"add @{name} {{ ether saddr }}; {more}"
            return f"chain {name} {{ type filter hook {place} priority {priority}; {rules} }}\n"

        by_state = "".join(f"ct state {s} add @{s}_ {{ ether saddr }}; " for s in states)
        names = [name + "_" * (name in states) for name in names]
        self.run(
            f"nft -f - <<END\ntable {family} witness {{\n"
            + "".join(f"set {name} {{ type ether_addr; flags dynamic; }}\n" for name in names)
            + chain("received", f"{hook} {device}" if device else "prerouting", -1000)
            + chain("reached", f"{hook} {device}", -190 if tracks else -350, by_state)
            + chain("passed", f"{hook} {device}", 1000)
            + "}\nEND\n"
            + "echo 0 >/proc/sys/net/netfilter/nf_conntrack_checksum" * tracks
        )
        last = (
            frames[0][:8] + len(frames).to_bytes(4, "big") + frames[0][12:]
        )  # It says that all are done.
        with self.far.open_socket() as wire:
            for frame in [*frames, last]:
                wire.send(frame)
        for _ in range(100):
            listed = json.loads(self.run(f"nft -j list table {family} witness"))["nftables"]
            seen = {
                item["set"]["name"].rstrip("_"): {
                    int(mac[6:].replace(":", ""), 16)
                    for mac in item["set"].get("elem", [])
                    if mac.startswith("02:01:")
                }
                for item in listed
                if "set" in item
            }
            if len(seen["received"]) > len(frames):
                return {name: numbers - {len(frames)} for name, numbers in seen.items()}
        raise AssertionError("some frames never came")
