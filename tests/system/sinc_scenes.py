"""Real clients, with default options, around a switch that is killed and started again.

Run as a program, in a network namespace of its own, it plays them on simple_switch behind a veth.
"""

import contextlib
import json
import math
import random
import struct
import subprocess
import time
from fractions import Fraction
from pathlib import Path

from support import BUILD
from switch import control

COUNTERS, LOCKS, SUMS = (
    {"id": number, "sources": 3, "keys": 8, "window": 8, "bytes": 128} for number in (1, 2, 3)
)
GROUPS = [COUNTERS, LOCKS, SUMS]
LEASE = 1.0  # The default, in seconds.

# The codes of a value and of its bits in `struct`, its precision, and its exponents' range.
FORMATS = {"float": ("f", "I", 24, -149, 128), "double": ("d", "Q", 53, -1074, 1024)}


class Puppet:
    """Drives tests/sinc/puppet.cpp."""

    def __init__(self, process):
        self.process = process

    def begin(self, *call):
        print(*call, file=self.process.stdin, flush=True)

    def end(self):
        """The numbers of the result, or an error's line."""
        line = self.process.stdout.readline()
        assert line, "the client has died"
        return line if line.startswith("error") else list(map(int, line.split()))

    def __call__(self, *call):
        self.begin(*call)
        return self.end()


@contextlib.contextmanager
def puppets(folder, address):
    with contextlib.ExitStack() as stack:

        def start(group, source):
            file = folder / f"group{group['id']}.json"
            if not file.exists():
                file.write_text(json.dumps({"groups": [group]}))
            command = [BUILD / "tests" / "sinc" / "sinc_puppet", file, address, str(source)]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
            stack.callback(process.kill)
            return Puppet(process)

        yield start


def bits_of(kind, values):
    code, bits, *_ = FORMATS[kind]
    return [struct.unpack(bits, struct.pack(code, value))[0] for value in values]


def nearest_sum(kind, terms):
    _, _, precision, least, past = FORMATS[kind]
    if specials := [term for term in terms if not math.isfinite(term)]:
        return math.nan if math.isnan(sum(specials)) else sum(specials)
    exact = sum(map(Fraction, terms))
    if exact == 0:
        return -0.0 if all(math.copysign(1, term) < 0 for term in terms) else 0.0
    length = int(abs(exact) / Fraction(2) ** least).bit_length()
    step = Fraction(2) ** (least + max(length - precision, 0))
    rounded = round(exact / step) * step  # Python's ties go to even.
    return float(rounded) if abs(rounded) < 2**past else math.inf if exact > 0 else -math.inf


def awkward_terms(kind, count):
    """For each element, the three sources' values. Neighbours are of unlike scale."""
    _, _, precision, least, past = FORMATS[kind]
    draw = random.Random(1)
    largest = math.ldexp(2**precision - 1, past - precision)
    edges = [0.0, -0.0, 2.0**least, largest, -largest, math.inf, -math.inf, math.nan]

    def near(power):
        power = min(max(power, least), past - precision)
        significand = draw.choice([1, 2**precision - 1, draw.getrandbits(precision)])
        return math.ldexp(draw.choice([-1, 1]) * significand, power)

    yield from ([-0.0] * 3, [1.0, 2.0**-precision, 2.0**least], [largest, -largest, 2.0**least])
    for _ in range(count):
        power = draw.randrange(least - 20, past)
        terms = [near(power - draw.choice([0, 1, precision, draw.randrange(300)])) for _ in "abc"]
        terms[1] = draw.choice([terms[1], terms[1], -terms[0], draw.choice(edges)])
        terms[2] = draw.choice([terms[2]] * 7 + [draw.choice(edges)])
        yield draw.sample(terms, 3)


def floats_are_exact(start, count):
    sources = [start(SUMS, source) for source in range(3)]
    for kind in FORMATS:
        elements = list(awkward_terms(kind, count))
        for source, values in zip(sources, zip(*elements, strict=True), strict=True):
            source.begin(kind, *bits_of(kind, values))
        expected = bits_of(kind, [nearest_sum(kind, terms) for terms in elements])
        for source in sources:
            assert source.end() == expected


def restarts_are_safe(start, restart):
    end = token = promised = 0
    former = []
    for life in range(3):
        counter, holder = start(COUNTERS, life % 2), start(LOCKS, life % 2)
        adders = [start(SUMS, source) for source in range(3)]
        counter.begin("next", 1000)
        for adder in adders:
            adder.begin("float", *bits_of("float", [10**life]))
        assert holder("try", 0) == [1]
        assert time.monotonic() > promised
        [first] = counter.end()
        assert first >= end
        assert counter("next", 1) == [first + 1000]
        end = first + 1001
        assert [adder.end() for adder in adders] == [bits_of("float", [3 * 10**life])] * 3
        assert start(LOCKS, 2)("try", 0) == [0]

        if life == 1:  # The first life's clients now keep trying, until they time out.
            doomed = former[:3]
            for client, call in zip(doomed, [("next", 1), ("held", 0), ("float", 1)], strict=True):
                client.begin(*call)
        promised = time.monotonic() + LEASE
        [new_token] = holder("token", 0)
        assert new_token > token
        token, former = new_token, [counter, holder, *adders]
        if life < 2:
            restart()
            for client in former:
                client("replay")

    counter, holder, adder = (client.end() for client in doomed)
    assert holder == [0]
    assert "restarted" in counter and "restarted" in adder


def main():
    for command in (
        "link set lo up",
        "link add name host type veth peer name port",
        "address add 192.0.2.1/24 dev host",
        "link set host up",
        "link set port up",
        "neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev host",
    ):
        subprocess.run(["ip", *command.split()], check=True)
    with contextlib.ExitStack() as running, puppets(Path(), "192.0.2.2:4790") as start:

        def restart():
            running.close()
            command = ["simple_switch", "-i", "0@port", "main.json"]
            switch = running.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            running.callback(switch.kill)
            control(Path("commands.txt").read_text())

        restart()
        restarts_are_safe(start, restart)
        floats_are_exact(start, 300)


if __name__ == "__main__":
    main()
