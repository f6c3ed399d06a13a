"""Usage: streaming.py [rows|rules]. Peak memory and CPU time as the input grows tenfold."""

import lzma
import os
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INNET = Path(os.environ.get("INNET_BUILD_DIR", ROOT / "build")) / "bin" / "innet"
CLASSBENCH = ROOT.parent / "shared" / "rules" / "classbench"
TRAFFIC = ROOT / "examples" / "traffic"
MODEL: list[Path | str] = [TRAFFIC / "model.json", "--schema", TRAFFIC / "schema.json"]
RULES = ROOT / "examples" / "acl" / "office.rules"
BLOCK = 1000  # Rows that differ. A file repeats them.

Flow = tuple[int, int, int, int, int]  # The two addresses, the two ports, and the IP length.


def frame(flow: Flow) -> bytes:
    """The headers alone, as a short snap length leaves them."""
    ip = struct.pack("!HHIBBHII", 0x4500, flow[4], 0, 64, 6, 0, *flow[:2])
    tcp = struct.pack("!HHQBBHI", *flow[2:4], 0, 0x50, 0x18, 512, 0)
    return bytes(12) + b"\x08\x00" + ip + tcp


def pcapng_block(kind: int, body: bytes) -> bytes:
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size


# Each format's start, and its record for a flow.
FORMATS: dict[str, tuple[bytes, Callable[[Flow], bytes]]] = {
    "CSV": (
        b"length,src_port,dst_port,protocol,tcp_flags\n",
        lambda flow: b"%d,%d,%d,6,24\n" % (flow[4], *flow[2:4]),
    ),
    "trace": (b"", lambda flow: b"%d\t%d\t%d\t%d\t6\n" % flow[:4]),
    "pcap": (
        struct.pack("<IHHQII", 0xA1B2C3D4, 2, 4, 0, 54, 1),
        lambda flow: struct.pack("<4I", 1, 0, 54, flow[4] + 14) + frame(flow),
    ),
    "pcapng": (
        pcapng_block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
        + pcapng_block(1, struct.pack("<II", 1, 54)),
        lambda flow: pcapng_block(
            6, struct.pack("<5I", 0, 0, 0, 54, flow[4] + 14) + frame(flow) + bytes(2)
        ),
    ),
}

FIELDS: list[Path | str] = ["--fields", "ip.len,l4.srcport,l4.dstport,ip.proto,tcp.flags"]
JOBS: list[tuple[str, str, list[Path | str]]] = [
    ("predict", "CSV", [*MODEL, "--threads", "1"]),
    ("predict", "pcap", [*MODEL, "--threads", "1"]),
    ("features", "pcap", FIELDS),
    ("features", "pcapng", FIELDS),
    ("classify", "trace", [RULES, "--threads", "1"]),
    ("classify", "pcap", [RULES, "--threads", "1"]),
]


@dataclass
class Cost:
    peak_mib: float
    seconds: float
    lines: int


def write_input(path: Path, form: str, rows: int) -> None:
    pick = random.Random(0).randrange
    start, record = FORMATS[form]
    block = b"".join(
        record((pick(2**32), 0xC0000200 + pick(256), pick(2**16), pick(1024), pick(40, 1500)))
        for _ in range(BLOCK)
    )
    with path.open("wb") as file:
        file.write(start)
        file.writelines([block] * (rows // BLOCK))


def peak_kib(pid: int) -> int:
    """0 once the process has ended."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)


def cost_of(*arguments: Path | str, long_output: bool = True) -> Cost:
    """The kernel's final figure for the peak is never below Python's own memory. So where the
    output is longer than a pipe holds, the peak is read while the command waits to write it."""
    command = [INNET, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        peak = lines = 0
        while chunk := process.stdout.read(1 << 15):
            lines += chunk.count(b"\n")
            peak = max(peak, peak_kib(process.pid))
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(messages)
    peak = peak if long_output else usage.ru_maxrss
    return Cost(peak / 1024, usage.ru_utime + usage.ru_stime, lines)


def stream(job: tuple[str, str, list[Path | str]], rows: int, scratch: Path) -> Cost:
    command, form, arguments = job
    write_input(scratch / "input", form, rows)
    return cost_of(command, *arguments, scratch / "input")


def print_line(name: str, small: Cost, large: Cost) -> None:
    memory = f"{small.peak_mib:.1f} | {large.peak_mib:.1f}"
    time = f"{small.seconds:.2f} | {large.seconds:.2f} | {large.seconds / small.seconds:.1f}"
    print(f"| {name} | {memory} | {time} |", flush=True)


def print_header(small: str, large: str) -> None:
    print(f"\n| | MiB, {small} | MiB, {large} | s, {small} | s, {large} | Ratio of times |")
    print("|---|--:|--:|--:|--:|--:|")


def rows_table(scratch: Path) -> None:
    print_header("1M", "10M")
    for job in JOBS:
        print_line(f"`{job[0]}`, {job[1]}", *(stream(job, 10**n, scratch) for n in (6, 7)))


def rules_table(scratch: Path) -> None:
    print_header("10k", "100k")
    write_input(scratch / "trace", "trace", 100 * BLOCK)
    target: list[Path | str] = ["--target", "p4-v1model", "-o", scratch / "out"]
    for seed in ("acl1", "fw1", "ipc1"):
        (scratch / seed).write_bytes(lzma.decompress((CLASSBENCH / f"{seed}_100k.xz").read_bytes()))
        sets = CLASSBENCH / f"{seed}_10k", scratch / seed
        print_line(
            f"`classify`, {seed}", *(cost_of("classify", s, scratch / "trace") for s in sets)
        )
        costs = (cost_of("compile", s, *target, long_output=False) for s in sets)
        print_line(f"`compile`, {seed}", *costs)


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["rows", "rules"]
    with tempfile.TemporaryDirectory() as folder:
        if "rows" in wanted:
            rows_table(Path(folder))
        if "rules" in wanted and CLASSBENCH.is_dir():
            rules_table(Path(folder))
        elif "rules" in wanted:
            print("Skipped the rules: ../shared/rules/classbench is absent")
