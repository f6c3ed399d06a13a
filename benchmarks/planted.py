"""ClassBench's rules as iptables text, changes planted in them, and a scan that judges a diff."""

import ipaddress
import random
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FIELDS = {"src": 32, "dst": 32, "sport": 16, "dport": 16, "proto": 8}  # With their widths.
PROTOCOL_NAMES = {"icmp": 1, "tcp": 6, "udp": 17, "gre": 47, "esp": 50, "ah": 51}
POLICY_LINE, FIRST_LINE = 2, 3
Header = list[int]


@dataclass
class Table:
    boxes: NDArray[np.int64]  # By rule, by field, and then the least and the greatest value.
    denies: list[bool]  # The policy allows.

    @staticmethod
    def of_classbench(path: Path, chance: random.Random) -> "Table":
        """Each rule gets a random action. Only TCP's and UDP's keep their ports."""
        boxes = []
        for line in path.read_text().splitlines():
            source, destination, low, _, high, first, _, last, protocol = line[1:].split()[:9]
            value, mask = (int(part, 0) for part in protocol.split("/"))
            has_ports = mask and value in (6, 17)
            ports = [(int(low), int(high)), (int(first), int(last))]
            box = [span(source), span(destination), *(ports if has_ports else [(0, 65_535)] * 2)]
            boxes.append([*box, (value, value) if mask and value else (0, 255)])
        return Table(np.array(boxes), [chance.random() < 0.5 for _ in boxes])

    def text(self) -> str:
        def rule(box: list[list[int]], denies: bool) -> str:
            words = [
                f"-{end} {ipaddress.ip_address(low)}/{32 - (high - low).bit_length()}"
                for end, (low, high) in zip("sd", box, strict=False)
            ]
            words += [f"-p {box[4][0]}"] * (box[4][0] == box[4][1])
            for end, (low, high) in zip("sd", box[2:], strict=False):
                words += [f"--{end}port {low}:{high}"] * (high - low < 65_535)
            return f"-A INPUT {' '.join(words)} -j {'DROP' if denies else 'ACCEPT'}\n"

        rules = "".join(map(rule, self.boxes.tolist(), self.denies))
        return f"*filter\n:INPUT ACCEPT [0:0]\n{rules}COMMIT\n"

    def decide(self, header: Header) -> tuple[bool, int]:
        """Whether it is denied, and by which line."""
        inside = (self.boxes[..., 0] <= header) & (header <= self.boxes[..., 1])
        found = np.flatnonzero(inside.all(axis=1))
        if len(found) == 0:
            return False, POLICY_LINE
        return self.denies[found[0]], int(found[0]) + FIRST_LINE

    def check_diff(self, new: "Table", printed: str, witnesses: list[Header]) -> int:
        """Each witness's pair of lines must be printed, and each printed packet must change so.

        Returns the number of those pairs.
        """
        pairs = set()
        pattern = r"(\w+) by .* line (\d+), now (\w+) by .* line (\d+): ipv4 ?(.*)"
        for was, old_line, now, new_line, packets in re.findall(pattern, printed):
            pair = (was == "deny", int(old_line)), (now == "deny", int(new_line))
            pairs.add(pair)
            # The scan knows nothing of packets that lack their ports.
            if "transport=none" in packets or "fragment=" in packets:
                continue
            for header in corners(packets):
                assert (self.decide(header), new.decide(header)) == pair, packets
        planted = {(self.decide(header), new.decide(header)) for header in witnesses}
        assert planted <= pairs, planted - pairs
        return len(planted)


def span(text: str) -> tuple[int, int]:
    """Of a prefix, a number, an address, a protocol's name, or two of them and a dash."""
    if "-" in text:
        low, high = text.split("-")
        return span(low)[0], span(high)[1]
    if "." in text:
        network = ipaddress.ip_network(text, strict=False)
        return int(network[0]), int(network[-1])
    value = PROTOCOL_NAMES.get(text) or int(text)
    return value, value


def corners(packets: str) -> list[Header]:
    given = dict(word.split("=") for word in packets.split())
    spans = [span(given[f]) if f in given else (0, 2**bits - 1) for f, bits in FIELDS.items()]
    return [list(ends) for ends in zip(*spans, strict=True)]


def plant(old: Table, count: int, chance: random.Random) -> tuple[Table, list[Header]]:
    """Flips, deletes, narrows, moves and adds rules. Gives headers whose action then changes."""
    rules = list(zip(old.boxes.tolist(), old.denies, strict=True))
    probes = []
    for change in range(count):
        at = chance.randrange(len(rules))
        box, denies = rules.pop(at)
        header = [chance.randint(low, high) for low, high in box]
        probes += [header, [high for _, high in box]]
        if change % 5 == 0:
            rules.insert(at, (box, not denies))
        elif change % 5 == 1:  # The lower half of its sources.
            rules.insert(at, ([[box[0][0], sum(box[0]) // 2], *box[1:]], denies))
        elif change % 5 == 2:
            rules.insert(chance.randrange(len(rules)), (box, denies))
        elif change % 5 == 3:  # An exception for one pair of hosts and ports.
            point = [[value, value] for value in header]
            narrow = point if box[4][0] in (6, 17) else point[:2] + box[2:]
            rules[at:at] = [(narrow, not denies), (box, denies)]
    new = Table(np.array([box for box, _ in rules]), [denies for _, denies in rules])
    return new, [own for own in probes if old.decide(own)[0] != new.decide(own)[0]]
