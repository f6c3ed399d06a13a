"""ClassBench rules and traces, read and answered without innet's code."""

import ipaddress
import lzma
import random

import numpy as np
import pytest
from support import ROOT, SHARED

EXAMPLE_RULES = ROOT / "examples" / "acl" / "office.rules"


def shared_rules(name, scratch):
    path = SHARED / "rules" / name
    if not path.exists():
        pytest.skip("../shared/rules is absent")
    if path.suffix != ".xz":
        return path
    (scratch / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
    return scratch / path.stem


def address_range(text):
    address, length = text.split("/")
    address = ipaddress.ip_address(address)
    host_bits = (1 << address.max_prefixlen - int(length)) - 1
    return int(address) & ~host_bits, int(address) | host_bits


class Rules:
    def __init__(self, path):
        lines = [line.split("#")[0] for line in path.read_text().splitlines()]
        rows = [line[1:].split() for line in lines if line.strip()]
        self.ipv6 = ":" in rows[0][0]
        self.widths = [128 if self.ipv6 else 32] * 2 + [16, 16, 8]
        self.ranges = []
        self.flags = [[int(part, 0) >> 8 for part in [*row, "0/0"][9].split("/")] for row in rows]
        for source, destination, low, _, high, first, _, last, protocol, *_ in rows:
            value, mask = (int(part, 0) for part in protocol.split("/"))
            ports = [(int(low), int(high)), (int(first), int(last))]
            protocols = (value & mask, value | 255 - mask)
            self.ranges.append([*map(address_range, (source, destination)), *ports, protocols])

    def probes(self, count):
        """Corners of rules, half of them moved by one in a field."""
        chance = random.Random(1)
        headers = []
        for rule in chance.choices(self.ranges, k=count):
            header = [chance.choice(ends) for ends in rule]
            if (f := chance.randrange(10)) < 5:
                header[f] = (header[f] + chance.choice((-1, 1))) % (1 << self.widths[f])
            headers.append(header)
        return headers

    def matches(self, headers):
        """For each header, every rule that it matches."""
        ends = np.array(self.ranges, object if self.ipv6 else np.uint32).transpose(1, 2, 0).copy()
        for header in headers:
            left = np.flatnonzero((ends[0, 0] <= header[0]) & (header[0] <= ends[0, 1]))
            for (low, high), value in zip(ends[1:], header[1:], strict=True):
                left = left[(low[left] <= value) & (value <= high[left])]
            yield left.tolist()

    def first_matches(self, headers, flags=None):
        """`flags` are those of each header that is TCP's, if there are any."""
        firsts = []
        for n, (header, rules) in enumerate(zip(headers, self.matches(headers), strict=True)):
            if flags and header[4] == 6:
                rules = [r for r in rules if flags[n] & self.flags[r][1] == self.flags[r][0]]
            firsts.append(rules[0] if rules else -1)
        return firsts

    def trace(self, headers):
        address = ipaddress.IPv6Address if self.ipv6 else int
        rows = [[*map(address, header[:2]), *header[2:]] for header in headers]
        return "".join("\t".join(map(str, row)) + "\n" for row in rows)
