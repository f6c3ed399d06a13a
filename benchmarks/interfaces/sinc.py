"""SINC's sequencer against Redis's INCR, on loopback. Each has one client and one server thread.

Every number is a request of its own. Redis has no persistence, and its client is redis-benchmark.
"""

import csv
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from cases import BUILD

from interfaces.rows import Row

ROUNDS = 5


@contextmanager
def redis_server() -> Iterator[int]:
    """Gives its port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            if not any("Ready to accept" in line for line in server.stdout or ()):
                sys.exit("redis-server did not start")
            yield port
        finally:
            server.terminate()


def redis_nanoseconds(port: int, depth: int, count: int) -> float:
    command = f"redis-benchmark -h 127.0.0.1 -p {port} -t incr -c 1 -P {depth} -n {count} --csv"
    lines = subprocess.check_output(command.split(), text=True).splitlines()
    return 1e9 / float(next(csv.DictReader(lines))["rps"])


def innet_nanoseconds(depth: int, count: int) -> float:
    return float(subprocess.check_output([BUILD / "sinc_benchmark", str(depth), str(count)]))


def measure(seed: int, scale: float) -> Iterator[Row]:
    with redis_server() as port:
        for depth, usual, goal in ((1, 10_000, None), (64, 320_000, 2)):
            count = int(usual * scale)
            rounds = [
                (innet_nanoseconds(depth, count), redis_nanoseconds(port, depth, count))
                for _ in range(ROUNDS)
            ]
            own, theirs = map(statistics.median, zip(*rounds, strict=True))
            work = f"The sequencer, {depth} in flight"
            yield Row(work, "C++", "ns a number", own, "Redis", theirs, goal)
