"""The generated SINC switch on BMv2, beside the host's."""

import collections
import itertools
import random
import struct

import pytest
from packets import CLIENT_IP, CLIENT_MAC, SERVER_IP, SERVER_MAC, ethernet, pcap_records, udp
from sinc import (
    BXOR,
    CAS,
    CASUB,
    EPOCH,
    FA,
    FENCE_KEY,
    JOIN,
    JOIN_ROUNDS,
    READ,
    TYPES,
    WRITE,
    host_parts,
    join,
    message,
    nsh,
    vxlan_gpe,
    write_groups,
)
from sinc_switch import reasons, run_in_step
from support import innet
from switch import why_unavailable

GROUPS = [
    {"id": 7, "sources": 3, "keys": 40, "window": 2, "bytes": 32, "path": 5},
    {"id": 0xABCDEF, "sources": 1, "keys": 8, "window": 4, "bytes": 16, "path": 5},
    {"id": 9, "sources": 2, "keys": 32, "window": 1, "bytes": 128, "path": 0xFFFFFF},
]
FIRST = 2**32 - 20
DATE = 0x1234_5678_9ABC_DEF0
NEXT_IP, NEXT_PORT = bytes([192, 0, 2, 9]), 4792
ETHERNET = 2  # The host's name for the peer that sends no tunnel. The others are UDP ports.


def tunnel(macs, addresses, ports, payload, udp_checksum="right"):
    datagram = udp(*ports, payload)
    pseudo = int.from_bytes(addresses, "big") + 17 + len(datagram)
    whole = pseudo + int.from_bytes(datagram + bytes(len(datagram) % 2), "big")
    # Linux leaves it unfinished where it expects a card to do the rest.
    sums = {"right": -whole % 0xFFFF, "absent": 0, "unfinished": pseudo % 0xFFFF}
    datagram = datagram[:6] + struct.pack("!H", sums[udp_checksum]) + payload
    start = struct.pack("!HHHHBB", 0x4500, 20 + len(datagram), 0, 0x4000, 64, 17)
    checksum = struct.pack("!H", -int.from_bytes(start + addresses, "big") % 0xFFFF)
    return ethernet(0x0800, start + checksum + addresses + datagram, addresses=macs)


def inbound(port, payload, udp_checksum):
    ends = (SERVER_MAC + CLIENT_MAC, CLIENT_IP + SERVER_IP, (port, 4790))
    return tunnel(*ends, payload, udp_checksum)


class Traffic:
    """Gives packets to the host's switch, and keeps the frames that BMv2 must take and send."""

    def __init__(self, give):
        self.give, self.random = give, random.Random(1)
        self.steps, self.sent, self.drops = [], ([], []), collections.Counter()
        self.history, self.nonces = [], {}

    def offer(self, packet, peer=None):
        """`packet` begins with NSH or, if `peer` is a UDP port, with VXLAN-GPE."""
        if peer is None:
            peer = self.random.choice([ETHERNET, 5000, 5001])
            packet = packet if peer == ETHERNET else vxlan_gpe(packet, peer + 7)
        self.history.append((packet, peer))
        if peer == ETHERNET:
            frame = ethernet(0x894F, packet)
            reason, answers = self.give(f"switch {peer}", frame)
        else:
            frame = inbound(peer, packet, self.random.choice(["right", "absent", "unfinished"]))
            reason, answers = self.give(f"tunnel {peer}", packet)
        self.drops[reason] += 1
        frames = [self.expect(to >> 16, to & 0xFFFF, answer) for to, answer in answers]
        self.steps.append((frame, len(pcap_records(frames))))
        return reason

    def expect(self, network, peer, answer):
        onward = peer == 1
        macs = (b"\xff" * 6 if onward else CLIENT_MAC) + SERVER_MAC
        if network == 0:  # Every tunnel here has another.
            frame = ethernet(0x894F, answer, addresses=macs)
        else:
            address, port = (NEXT_IP, NEXT_PORT) if onward else (CLIENT_IP, peer)
            frame = tunnel(macs, SERVER_IP + address, (4790, port), vxlan_gpe(answer, network))
        self.sent[onward].append(frame)
        return frame

    def request(self, group, source, sequence, operation, count, kind, **options):
        bits = 8 * struct.calcsize(kind)
        low = -(2 ** (bits - 1)) if kind.islower() else 0
        choices = [0, 0, 1, 1, 2, low, low + 2**bits - 1, low + self.random.getrandbits(bits)]
        values = self.random.choices(choices, k=count * (2 if CAS <= operation <= CASUB else 1))
        longest = 32 if options.get("epoch") is None else 30
        gap = self.random.randbytes(self.random.choice([0, 4 * self.random.randrange(longest)]))
        body = message(group, source, sequence, operation, values, kind=kind, gap=gap, **options)
        return nsh(
            body,
            group["path"],
            ttl=self.random.choice([0, 2, 63]),
            next_protocol=self.random.choice([0xFE, 0xFE, 1]),
            unassigned=self.random.randrange(32),
        )

    def offer_with_repeats(self, packet):
        assert self.offer(packet) == "none"
        while self.random.random() < 0.35:
            self.offer(*self.random.choice(self.history[-self.random.choice([1, 4, 12]) :]))


def begin_epoch(traffic, group):
    def propose(nonce, date):
        words = struct.unpack("!4I", struct.pack("!QQ", nonce, date))
        return nsh(message(group, 0, 0, EPOCH, words), group["path"])

    traffic.offer(propose(0, DATE + 1), ETHERNET)
    nonce = traffic.nonces[group["id"]] = int.from_bytes(traffic.sent[0][-1][-16:-8], "big")
    assert traffic.offer(traffic.request(group, 0, 0, JOIN, 4, "I", epoch=0)) == "epoch"
    for quoted, date in [(nonce ^ 2**63, DATE + 2), (nonce, DATE), (nonce, DATE + 3)]:
        traffic.offer_with_repeats(propose(quoted, date))
    for wrong in (DATE + 1, DATE ^ 2**63):
        assert traffic.offer(traffic.request(group, 0, 0, JOIN, 4, "I", epoch=wrong)) == "epoch"


def every_operation(traffic, group):
    """In every type, while SeqNum wraps. Returns the next for each source, and for rounds."""
    draw, sources = traffic.random, range(group["sources"])
    begin_epoch(traffic, group)
    traffic.offer(traffic.request(group, 0, 0, WRITE, 1, "I"))  # It has not joined.
    for source, operation in [(0, JOIN_ROUNDS), *((source, JOIN) for source in sources)]:
        traffic.offer_with_repeats(nsh(join(group, source, operation, FIRST), group["path"]))
    updates, rounds = [FIRST for _ in sources], FIRST
    cases = [(operation, kind) for operation in range(1, JOIN) for kind in TYPES]
    for operation, kind in draw.sample(cases, len(cases)):
        most = group["bytes"] // struct.calcsize(kind)
        shape = (operation, draw.choice([most, draw.randint(1, most)]), kind)
        options = {
            "key": draw.randrange(group["keys"] - shape[1] + 1),
            "loopback": draw.random() < 0.7,
            "epoch": draw.choice([None, DATE]),
        }
        if operation <= BXOR:
            for source in draw.sample(sources, len(sources)):
                traffic.offer_with_repeats(
                    traffic.request(group, source, rounds, *shape, **options)
                )
            rounds += 1
            continue
        source = draw.choice(sources)
        for step in (shape, (READ, *shape[1:])):  # That shows what it did.
            traffic.offer_with_repeats(
                traffic.request(group, source, updates[source], *step, **options)
            )
            updates[source] += 1
        if draw.random() < 0.2:
            fence = traffic.request(group, source, updates[source], FA, 1, "Q", key=FENCE_KEY)
            traffic.offer_with_repeats(fence)
            updates[source] += 1
    return updates, rounds


def next_run(traffic, group, rounds):
    """The last run's result is there until the next has one of its own."""

    def give(sequence):
        bodies = [message(group, s, sequence, BXOR, [s + 1]) for s in range(group["sources"])]
        return {traffic.offer(nsh(body, group["path"])) for body in bodies}

    assert give(rounds) == {"none"}
    first = rounds + 1 + 2 * group["window"]
    traffic.offer(nsh(join(group, 0, JOIN_ROUNDS, first), group["path"]))
    assert [give(n) for n in (rounds, first, rounds)] == [{"none"}, {"none"}, {"window"}]


def faults(traffic, group, updates, rounds):
    """Every truncation, and changes to every byte of the headers."""
    inner_sum = nsh(message(group, 0, rounds, BXOR, [1]), group["path"], next_protocol=1)
    traffic.offer(inner_sum + b"more")
    for body in (
        message(group, 1, updates[1], CAS, [0, 1, 2, 3]),
        message(group, 2, rounds, BXOR, [1, 2], kind="Q"),
        message(group, 0, updates[0], JOIN, [5, 0, 0, 0]),
    ):
        good = nsh(body, group["path"])
        for size in range(len(good)):
            traffic.offer(good[:size])
        for at in range(32):
            for flip in (0x01, 0x04, 0x20, 0x80):
                traffic.offer(good[:at] + bytes([good[at] ^ flip]) + good[at + 1 :])
        traffic.offer(nsh(body, group["path"], ttl=1))
        traffic.offer_with_repeats(nsh(body, group["path"], index=254))
    for flags in (0x08, 0x0D, 0x1C, 0xCC):
        traffic.offer(bytes([flags]) + vxlan_gpe(good, 1)[1:], 5000)
    # The kernel makes these checks for the host's switch.
    whole = inbound(5000, vxlan_gpe(good + b"odd", 1), "right")
    for at in [18, 22, 24, *range(26, 36), 40, *range(42, len(whole))]:
        traffic.steps.append((whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :], 0))
        traffic.drops["checksum"] += 1
    for source in range(group["sources"]):
        traffic.offer_with_repeats(nsh(message(group, source, 0, JOIN, [0] * 4), group["path"]))


def test_bmv2_answers_byte_for_byte_as_the_host_does(tmp_path):
    groups = write_groups(tmp_path, *GROUPS)
    innet("sinc", "p4", groups, "-o", tmp_path, "--next", f"192.0.2.9:{NEXT_PORT}")
    with host_parts(groups) as give:
        traffic = Traffic(give)
        reached = [every_operation(traffic, group) for group in GROUPS]
        faults(traffic, GROUPS[0], *reached[0])
        next_run(traffic, GROUPS[2], reached[2][1])
        # It has an answer, so BMv2 has counted all the others by then.
        traffic.offer(nsh(message(GROUPS[0], 0, 0, JOIN, [0] * 4), GROUPS[0]["path"]))
        _, [(duplicates, _)] = give("duplicates")
    assert set(traffic.drops) == set(reasons(tmp_path))
    assert duplicates > 100

    if reason := why_unavailable():
        pytest.skip(reason)
    with open(tmp_path / "commands.txt", "a") as commands:  # Each switch would draw its own.
        for place, group in enumerate(sorted(traffic.nonces)):
            [signed] = struct.unpack("q", struct.pack("Q", traffic.nonces[group]))  # For Thrift.
            print("register_write nonces", place, signed, file=commands)
    sent, drops, repeated = run_in_step(tmp_path, traffic.steps)
    for port in (0, 1):
        assert in_source_order(sent[port]) == in_source_order(traffic.sent[port])
    assert (drops, repeated) == (traffic.drops, duplicates)


def in_source_order(frames):
    """The answers that end a round may leave in any order."""

    def header(frame):
        return frame[22:38] if frame[12:14] == b"\x89\x4f" else frame[58:74]

    runs = itertools.groupby(frames, lambda frame: header(frame)[1:4] + header(frame)[8:14])
    return [frame.hex() for _, run in runs for frame in sorted(run)]
