"""Flow state and a policy on the host, from a capture of random flows.

innet gives 13 flow fields for each packet, and the command's time includes starting. NFStream gives
its statistics once for each flow, with no dissection and its default processes, and its time leaves
out importing it. A policy has no peer, so it stands beside the same command without one.
"""

import json
import os
import random
import statistics
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cases
import innet
from flow_costs import Record, stump, write_capture

from interfaces.rows import Row, median_seconds

# The fields of which NFStream's statistics have the like.
FIELDS = (
    "flow.reverse,flow.packets,flow.bytes,flow.len.min,flow.len.max,flow.gap,flow.gap.max,"
    "flow.duration,flow.tcp.syn,flow.tcp.ack,flow.tcp.push,flow.tcp.fin,flow.tcp.reset"
)
NFSTREAM = """
import sys, time, nfstream
start = time.perf_counter()
options = {"statistical_analysis": True, "n_dissections": 0, "idle_timeout": 60}
streamer = nfstream.NFStreamer(source=sys.argv[1], decode_tunnels=False, **options)
streamer.to_csv(sys.argv[2])
print(time.perf_counter() - start)
"""


def traffic(count: int, chance: random.Random) -> Iterator[Record]:
    """TCP in both directions, with 50 packets a flow in the mean, in random order."""
    flows = [chance.randbytes(12) for _ in range(count // 50)]
    for number in range(count):
        own, length = chance.choice(flows), chance.randrange(40, 1_500)
        if chance.random() < 0.4:
            own = own[4:8] + own[:4] + own[10:] + own[8:10]
        ip = struct.pack("!HBxH4xBB2x", 0x0800, 0x45, length, 64, 6)
        tcp = struct.pack("!8xBB6x", 0x50, chance.choice((0x10, 0x18)))
        yield 10**15 + number, bytes(12) + ip + own + tcp, length + 14


def compare(count: int, seed: int, folder: Path) -> Iterator[Row]:
    capture = write_capture(folder / "traffic.pcap", traffic(count, random.Random(seed)))
    model, policy = stump(folder / "model", "flow.packets"), folder / "policy.json"
    policy.write_text(json.dumps({"other": {"stick": True}}))

    def run(*arguments: object) -> None:
        command = [str(word) for word in (cases.BUILD.parent / "bin" / "innet", *arguments)]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    seconds = median_seconds(
        lambda: run("features", capture, "--fields", FIELDS),
        lambda: innet.features(capture, FIELDS.split(",")),
        lambda: run("predict", model, capture, "--policy", policy),
        lambda: run("predict", model, capture),
        rounds=5,
    )
    peer = [os.environ["NFSTREAM_PYTHON"], "-c", NFSTREAM, str(capture), str(folder / "flows.csv")]
    seconds.append(statistics.median(float(subprocess.check_output(peer)) for _ in range(3)))
    command, python, with_policy, without, theirs = (1e9 * own / count for own in seconds)
    size, unit = f"{count:,} packets", "ns a packet"
    yield Row(f"Flow fields of {size}", "command", unit, command, "NFStream", theirs, 2)
    yield Row(f"Flow fields of {size}", "Python", unit, python, "NFStream", theirs, 2)
    yield Row(f"A policy on {size}", "command", unit, with_policy, "Labels alone", without)


def measure(seed: int, scale: float) -> Iterator[Row]:
    for count in (20_000, 500_000):
        with tempfile.TemporaryDirectory() as folder:
            yield from compare(int(count * scale), seed, Path(folder))
