"""Seeded captures of flows, and what their flow and host fields should be.

`ideal_fields` works from the manual's words alone. It keeps every packet of every flow, and shares
no method with innet. `hashed_histories` adds the manual's hash, with zlib's CRC.
"""

import math
import random
import struct
import zlib
from collections import defaultdict
from typing import NamedTuple

from packets import ethernet, ipv4, ipv6, tcp, udp

SECOND, TICK = 10**9, 1 << 20
FLAGS = {"fin": 1, "syn": 2, "reset": 4, "push": 8, "ack": 16}


class Sent(NamedTuple):
    time: int  # In nanoseconds.
    source: bytes
    destination: bytes
    source_port: int = 0
    destination_port: int = 0
    protocol: int = 17
    length: int = 100  # ip.len
    flags: int = 0
    ttl: int = 64
    window: int = 512

    @property
    def tick(self):
        return self.time // TICK

    @property
    def ends(self):
        return (self.source, self.source_port), (self.destination, self.destination_port)

    @property
    def flow(self):
        return frozenset(self.ends), self.protocol

    def frame(self):
        """Its headers, with the tick in the destination MAC, as CLOCK_IN_MAC reads it."""
        ports = self.source_port, self.destination_port
        inner = bytes(20)
        if self.protocol == 6:
            inner = tcp(*ports, self.flags)[:14] + struct.pack("!H4x", self.window)
        elif self.protocol == 17:
            inner = udp(*ports, bytes(12))
        ip, kind = (ipv4, 0x0800) if len(self.source) == 4 else (ipv6, 0x86DD)
        options = {"length": self.length, "ttl": self.ttl}
        packet = ip(self.protocol, inner, addresses=self.source + self.destination, **options)
        return with_clock(ethernet(kind, packet), self.time)


def with_clock(frame, time):
    return b"\2\0" + struct.pack("!I", time // TICK % 2**32) + frame[6:]


def capture_of(packets):
    """A pcap file with nanoseconds."""
    header = struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 262144, 1)
    records = []
    for packet in packets:
        frame = packet.frame()
        sizes = len(frame), max(len(frame), packet.length + 14)
        records += [struct.pack("<IIII", *divmod(packet.time, SECOND), *sizes), frame]
    return header + b"".join(records)


def read_capture(data):
    """The frames, with their clocks, and the packets of a pcap file of IPv4 with microseconds."""
    frames, packets, at = [], [], 24
    while at < len(data):
        seconds, microseconds, size, _ = struct.unpack_from("<IIII", data, at)
        time, frame = seconds * SECOND + microseconds * 1000, data[at + 16 : at + 16 + size]
        length, ttl, protocol, *ends = struct.unpack_from("!H4xBB2x4s4s", frame, 16)
        inner = frame[14 + 4 * (frame[14] & 15) :]
        flags, window = struct.unpack_from("!BH", inner, 13) if protocol == 6 else (0, 0)
        ports = struct.unpack_from("!HH", inner)
        packets.append(Sent(time, *ends, *ports, protocol, length, flags, ttl, window))
        frames.append(with_clock(frame, time))
        at += 16 + size
    return frames, packets


def traffic(seed, packets=1500, flows=60, start=1_700_000_000 * SECOND):
    """Both directions of TCP, UDP and ICMP over both versions of IP. Time stands still, runs
    backwards, and passes the idle time."""
    rng = random.Random(seed)
    hosts = {size: [rng.randbytes(size) for _ in range(max(flows // 8, 2))] for size in (4, 16)}
    openers = []
    for _ in range(flows):
        ends, protocol = rng.choices(hosts[rng.choice([4, 4, 16])], k=2), rng.choice([6, 6, 17, 1])
        ports = [rng.choice([53, 443, rng.randrange(65536)]) * (protocol != 1) for _ in ends]
        openers.append(Sent(0, *ends, *ports, protocol))
    steps = [0, TICK // 3, 5 * TICK, 300 * TICK, -7 * TICK, 25 * SECOND, 61 * SECOND, -70 * SECOND]
    sent, time = [], start
    for _ in range(packets):
        time += rng.choices(steps, [200, 300, 300, 150, 40, 6, 2, 1])[0]
        packet = openers[int(flows * rng.random() ** 2)]
        if rng.random() < 0.4:
            packet = Sent(0, packet[2], packet[1], packet[4], packet[3], packet.protocol)
        varied = {"length": rng.choice([60, 61, 1500, 65535, rng.randrange(60, 1500)])}
        varied |= {"time": time, "ttl": rng.choice([64, 128, 255])}
        is_tcp = packet.protocol == 6
        varied |= {"flags": rng.randrange(64) * is_tcp, "window": rng.randrange(65536) * is_tcp}
        sent.append(packet._replace(**varied))
    return sent


def falling_back(start, slots=2, ways=2, idle_seconds=60):
    """Time runs back past the idle time of a flow's neighbour in its bucket, and then past its own.
    It then takes the neighbour's way, which must not hold the neighbour's values."""
    own = Sent(0, bytes([1] * 4), bytes([2] * 4), 1, 1)

    def bucket(p):
        return hashes_of(p.source, p.destination, (p.source_port, 1), 17)[0] % (slots // ways)

    others = (own._replace(source_port=port, length=999) for port in range(2, 65536))
    other = next(p for p in others if bucket(p) == bucket(own))
    steps = [(other, 0.8), (other, 0.8), (own, 0), (own, -0.3), (own, -1.2)]
    return [p._replace(time=start + int(idle * idle_seconds * SECOND)) for p, idle in steps]


def gaps_of(history):
    """A packet that is stamped before the latest counts as coming with it."""
    gaps, latest = [], history[0].tick
    for packet in history:
        gaps.append(max(packet.tick - latest, 0))
        latest += gaps[-1]
    return gaps


def flow_fields(history, hosts):
    """`hosts` has the host fields that each packet of the history had."""
    lengths, gaps = [packet.length for packet in history], gaps_of(history)
    pushed = [packet.length for packet in history if packet.flags & FLAGS["push"]]
    fields = {
        "reverse": int(history[-1].ends != history[0].ends),
        "packets": len(history),
        "bytes": sum(lengths),
        "len.min": min(lengths),
        "len.max": max(lengths),
        "len.prev": [0, *lengths][-2],
        "gap": gaps[-1],
        "gap.2": [*gaps, 0][1],
        "gap.max": max(gaps),
        "duration": max(packet.tick for packet in history) - history[0].tick,
        "push.len": [0, *pushed][-1],
        "opener.packets": hosts[0]["host.packets"],
        "opener.len.max": hosts[0]["host.len.max"],
        "hosts.udp.len.max": max(host["host.udp.len.max"] for host in hosts),
        "hosts.tcp.syn": max(host["host.tcp.syn"] for host in hosts),
    }
    fields |= {f"len.{n + 1}": [*lengths, 0, 0, 0][n] for n in range(4)}
    fields |= {f"push.len.{n + 1}": [*pushed, 0, 0][n] for n in range(2)}
    for name, bit in FLAGS.items():
        fields[f"tcp.{name}"] = sum(packet.flags & bit != 0 for packet in history)
    return fields


def host_fields(history):
    lengths = [packet.length for packet in history]
    return {
        "packets": len(history),
        "len.prev": [0, *lengths][-2],
        "len.max": max(lengths),
        "udp.len.max": max((p.length for p in history if p.protocol == 17), default=0),
        "dns.len": [0, *(p.length for p in history if p.destination_port == 53)][-1],
        "ttl.min": min(packet.ttl for packet in history),
        "dstport.min": min(packet.destination_port for packet in history),
        "tcp.syn": sum(packet.flags & FLAGS["syn"] != 0 for packet in history),
    }


def named(scope, fields, has_slot):
    """They saturate, and are 0 with no slot."""
    most = {name: 2**32 - 1 if name == "bytes" else 65535 for name in fields}
    return {f"{scope}.{name}": min(value, most[name]) * has_slot for name, value in fields.items()}


def hashes_of(source, destination=bytes(16), ports=(0, 0), protocol=0):
    def crc(first, second, own_ports):
        words = struct.unpack("!4I", second.rjust(16, b"\0"))
        rest = struct.pack("!HH4IBB", *own_ports, *words[::-1], protocol, version)
        return zlib.crc32(first.rjust(16, b"\0") + rest)

    version = 4 if len(source) == 4 else 6
    return sorted([crc(source, destination, ports), crc(destination, source, ports[::-1])])


def ideal_histories(packets, scope, idle):
    """For each packet, those of its flow or host so far, by their numbers."""
    histories = defaultdict(list)
    for number, packet in enumerate(packets):
        history = histories[packet.flow if scope == "flow" else packet.source]
        if history and abs(packet.tick - max(packets[n].tick for n in history)) > idle:
            history.clear()
        history.append(number)
        yield history


def hashed_histories(packets, scope, idle, slots, ways):
    """The same where they compete for slots. A packet that finds none has an empty list."""
    buckets = defaultdict(lambda: [(None, [])] * ways)
    for number, p in enumerate(packets):
        whole = (p.destination, (p.source_port, p.destination_port), p.protocol)
        place, tag = hashes_of(p.source, *(whole if scope == "flow" else ()))
        bucket = buckets[place % (slots // ways)]
        latest = [max((packets[n].tick for n in own), default=-math.inf) for _, own in bucket]
        free = [way for way in range(ways) if abs(p.tick - latest[way]) > idle]
        owned = [way for way in range(ways) if way not in free and bucket[way][0] == tag]
        if free and not owned:
            bucket[free[0]] = tag, []
        history = bucket[(owned or free)[0]][1] if owned or free else None
        if history is not None:
            history.append(number)
        yield history or []


def ideal_fields(packets, idle_seconds=60, slots=None, ways=4):
    """For each packet, every field by its name. With `slots`, flows and hosts compete for them."""
    idle = int(idle_seconds * SECOND) // TICK

    def histories(scope):
        if slots:
            return hashed_histories(packets, scope, idle, slots, ways)
        return ideal_histories(packets, scope, idle)

    rows = []
    pairs = zip(histories("flow"), histories("host"), strict=True)
    for number, (of_flow, of_host) in enumerate(pairs):
        host = host_fields([packets[n] for n in of_host or [number]])
        rows.append(named("host", host, bool(of_host)))
        own = of_flow or [number]
        flow = flow_fields([packets[n] for n in own], [rows[n] for n in own])
        rows[-1] |= named("flow", flow, bool(of_flow))
    return rows


STATE_FIELDS = list(ideal_fields([Sent(0, bytes(4), bytes(4))])[0])
