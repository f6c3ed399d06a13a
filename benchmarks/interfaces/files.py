"""`predict`, `classify` and `features` on files, beside a peer that only reads the same file.

Models, rules and files are drawn from the seed, and the files are in the page cache. A time is the
median of five by the wall clock. The command's is of its whole process: it starts, loads and maps
the model, reads the file, and writes every answer to another file.

- Polars has one thread. On a large file it is already imported, and keeps what it reads. On a small
  one it starts as a process too, since starting is then most of the cost.
- The libpcap loop is a C program that calls `pcap_next_ex`, and counts the packets.
- On two threads the peer is the command on one, and their outputs must be the same.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import export_sklearn
import innet
import numpy as np
import polars as pl
from numpy.typing import NDArray
from random_models import draw_column, draw_estimator
from streaming import INNET, pcapng_block

from interfaces.rows import Row, median_seconds

ROUNDS = 5
TRAINING_ROWS = 4000
BLOCK = 100_000  # Rows or packets that differ, which is more than a processor can learn.
FIELDS = {"ip.len": "u16", "ip.proto": "u8", "l4.srcport": "u16", "l4.dstport": "u16"}
FIELDS |= {"tcp.flags": "u8", "ip.ttl": "u8"}
PCAP_LOOP = """
#include <pcap/pcap.h>
int main(int argc, char** argv) {
  char cause[PCAP_ERRBUF_SIZE];
  pcap_t* capture = pcap_open_offline(argv[argc - 1], cause);
  struct pcap_pkthdr* record;
  const unsigned char* bytes;
  long packets = 0;
  while (capture && pcap_next_ex(capture, &record, &bytes) == 1) ++packets;
  return packets == 0;
}
"""
Peer = tuple[str, Callable[[], object], float]  # Its name, its work, and the goal.


@dataclass(frozen=True)
class Table:
    name: str
    model: str  # A kind of `draw_estimator`.
    width: int
    rows: int
    places: int | None  # After the point. With None, all the digits that pandas would write.


TABLES = [
    Table("5 integers", "xgboost", 5, 4_000_000, 0),
    Table("60 integers", "forest", 60, 400_000, 0),
    Table("8 long decimals", "lightgbm", 8, 800_000, None),
    Table("100 short decimals", "tree", 100, 200_000, 4),
    Table("5 integers, small file", "xgboost", 5, 5_000, 0),
]


def run(*command: object, output: Path) -> None:
    with output.open("wb") as out:
        subprocess.run(list(map(str, command)), stdout=out, stderr=subprocess.DEVNULL, check=True)


def write_repeated(path: Path, start: bytes, records: list[bytes], count: int) -> None:
    block = b"".join(records)
    with path.open("wb") as file:
        file.write(start)
        file.writelines([block] * (count // len(records)) + records[: count % len(records)])


def write_table(path: Path, frame: pl.DataFrame, count: int, **form: Any) -> None:
    lines = frame.write_csv(**form).encode().splitlines(keepends=True)
    header = lines.pop(0) if form.get("include_header", True) else b""
    write_repeated(path, header, lines, count)


def command_rows(work: str, unit: str, count: int, peer: Peer, *arguments: Any) -> Iterator[Row]:
    """The last argument is the input, beside which the outputs go."""
    outputs = {threads: arguments[-1].with_name(f"output{threads}") for threads in (1, 2)}

    def on(threads: int) -> Callable[[], None]:
        return lambda: run(INNET, *arguments, "--threads", threads, output=outputs[threads])

    name, their_way, goal = peer
    times = median_seconds(on(1), on(2), their_way, rounds=ROUNDS)
    answers = outputs[1].read_bytes()
    if answers != outputs[2].read_bytes() or answers.count(b"\n") not in (count, count + 1):
        raise RuntimeError(f"{work}: the answers are not one for each, on any threads")
    one, two, theirs = (seconds * 1e9 / count for seconds in times)
    yield Row(work, "command", unit, one, name, theirs, goal)
    yield Row(f"{work}, two threads", "command", unit, two, "one thread", one)


def polars_peer(path: Path, count: int, **form: Any) -> Peer:
    if count > 50_000:
        return "Polars reading", lambda: pl.read_csv(path, **form), 1
    script = f"import polars; polars.read_csv({str(path)!r}, **{form!r})"
    output = path.with_name("nothing")
    return "Polars as a process", lambda: run(sys.executable, "-c", script, output=output), 1


def train(
    random: np.random.Generator, kind: str, rows: NDArray[Any], labels: NDArray[Any], path: Path
) -> Path:
    estimator = draw_estimator(random, kind, int(labels.max()) + 1)
    estimator.fit(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS])
    if kind == "lightgbm":
        estimator.booster_.save_model(path)
    elif kind == "xgboost":
        estimator.save_model(path)
    else:
        export_sklearn.export(estimator, path)
    return path


def write_schema(path: Path, features: list[dict[str, str]]) -> Path:
    path.write_text(json.dumps({"features": features}))
    return path


def draw_table(random: np.random.Generator, table: Table, count: int, folder: Path) -> list[Any]:
    """Returns the arguments of `predict`."""
    labels = random.integers(0, random.integers(2, 6), min(BLOCK, max(count, TRAINING_ROWS)))
    types = random.choice(
        ["u8", "u16", "u16", "u32"] if table.places == 0 else ["f32"], table.width
    )
    rows = np.column_stack([draw_column(random, own, labels) for own in types])
    if table.places is not None:
        rows = rows.round(table.places)
    names = [f"f{column}" for column in range(table.width)]
    frame = pl.DataFrame(rows.astype(np.int64) if table.places == 0 else rows, names, orient="row")
    write_table(folder / "rows.csv", frame, count)
    features = [{"name": name, "type": str(own)} for name, own in zip(names, types, strict=True)]
    model = train(random, table.model, rows, labels, folder / "model.json")
    return [model, "--schema", write_schema(folder / "schema.json", features), folder / "rows.csv"]


def csv_rows(random: np.random.Generator, scale: float, folder: Path) -> Iterator[Row]:
    for table in TABLES:
        count = max(1, round(table.rows * scale))
        arguments = draw_table(random, table, count, folder)
        work = f"`predict`, {table.model}, CSV of {table.name}"
        peer = polars_peer(arguments[-1], count)
        yield from command_rows(work, "ns a row", count, peer, "predict", *arguments)


def draw_packets(random: np.random.Generator) -> NDArray[np.int64]:
    """A row for each packet, with the values of FIELDS."""
    is_tcp = random.random(BLOCK) < 0.7
    is_short = random.random(BLOCK) < 0.6
    length = np.where(is_short, random.integers(46, 120, BLOCK), random.integers(120, 1501, BLOCK))
    ports = random.integers(1024, 65536, BLOCK), random.choice(random.integers(1, 9000, 40), BLOCK)
    flags = random.choice([2, 16, 17, 18, 24], BLOCK) * is_tcp
    ttl = random.integers(30, 129, BLOCK)
    return np.column_stack([length, np.where(is_tcp, 6, 17), *ports, flags, ttl])


def frame_of(length: int, protocol: int, source: int, port: int, flags: int, ttl: int) -> bytes:
    ip = struct.pack("!HHIBBHII", 0x4500, length, 0, ttl, protocol, 0, 0xC0000201, 0xC6336401)
    tcp, udp = struct.pack("!QBBHI", 0, 0x50, flags, 512, 0), struct.pack("!HH", length - 20, 0)
    transport = struct.pack("!HH", source, port) + (tcp if protocol == 6 else udp)
    return (bytes(12) + b"\x08\x00" + ip + transport).ljust(length + 14, b"\0")


def write_capture(path: Path, frames: list[bytes], snap: int, count: int) -> None:
    def record(frame: bytes) -> bytes:
        kept = frame[:snap]
        if path.suffix == ".pcap":
            return struct.pack("<4I", 1, 0, len(kept), len(frame)) + kept
        head = struct.pack("<5I", 0, 0, 0, len(kept), len(frame))
        return pcapng_block(6, head + kept + bytes(-len(kept) % 4))

    start = struct.pack("<IHHQII", 0xA1B2C3D4, 2, 4, 0, snap, 1)
    if path.suffix == ".pcapng":
        start = pcapng_block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
        start += pcapng_block(1, struct.pack("<II", 1, snap))
    write_repeated(path, start, list(map(record, frames)), count)


def capture_rows(random: np.random.Generator, scale: float, folder: Path) -> Iterator[Row]:
    loop = folder / "loop"
    compiler = [os.environ.get("CC", "cc"), "-O2", "-xc", "-", "-o", str(loop), "-lpcap"]
    subprocess.run(compiler, input=PCAP_LOOP, text=True, check=True)
    packets = draw_packets(random)
    frames = [frame_of(*packet) for packet in packets.tolist()]
    labels = (packets / packets.std(axis=0) @ random.normal(size=len(FIELDS))).argsort().argsort()
    model = train(random, "xgboost", packets, labels * 3 // BLOCK, folder / "model.json")
    features = [{"name": name, "type": own, "field": name} for name, own in FIELDS.items()]
    predict = ["predict", model, "--schema", write_schema(folder / "schema.json", features)]

    def rows_of(name: str, path: Path, snap: int, count: int) -> Iterator[Row]:
        write_capture(path, frames, snap, count)
        peer: Peer = "libpcap loop", lambda: run(loop, path, output=folder / "nothing"), 0.5
        work = f"`predict`, xgboost, {name}"
        yield from command_rows(work, "ns a packet", count, peer, *predict, path)
        times = median_seconds(lambda: innet.features(path, list(FIELDS)), peer[1], rounds=ROUNDS)
        own, theirs = (seconds * 1e9 / count for seconds in times)
        yield Row(f"`features`, {name}", "Python", "ns a packet", own, peer[0], theirs)
        path.unlink()

    for name, suffix, snap, usual in [
        ("pcap of headers", ".pcap", 64, 3_000_000),
        ("pcapng of headers", ".pcapng", 64, 3_000_000),
        ("pcap of whole packets", ".pcap", 65535, 1_000_000),
    ]:
        yield from rows_of(name, folder / f"packets{suffix}", snap, max(1, round(usual * scale)))


def dotted(address: int) -> str:
    return ".".join(map(str, address.to_bytes(4, "big")))


def draw_rules(random: np.random.Generator, count: int, path: Path) -> pl.DataFrame:
    """Writes rules in ClassBench's format. Returns headers, of which each is within some rule."""
    lengths = random.choice([8, 16, 24, 24, 28, 32, 32], (count, 2))
    sizes = 1 << 32 - lengths
    firsts = random.integers(0, 1 << 32, (count, 2)) // sizes * sizes
    ports, protocols = random.integers(1, 9000, count), random.choice([6, 6, 17], count)
    with path.open("w") as file:
        for r in range(count):
            ends = "\t".join(f"{dotted(int(firsts[r, e]))}/{lengths[r, e]}" for e in (0, 1))
            print(
                f"@{ends}\t0 : 65535\t{ports[r]} : {ports[r]}\t{protocols[r]:#04x}/0xFF", file=file
            )
    own = random.integers(0, count, BLOCK)
    addresses = firsts[own] + random.integers(0, sizes[own])
    columns = [*addresses.T, random.integers(0, 65536, BLOCK), ports[own], protocols[own]]
    return pl.DataFrame(columns, ["src_ip", "dst_ip", "src_port", "dst_port", "protocol"])


def trace_rows(random: np.random.Generator, scale: float, folder: Path) -> Iterator[Row]:
    rules, path = folder / "rules", folder / "trace"
    for name, size, usual in [
        ("ClassBench trace", 1000, 4_000_000),
        ("CSV with dotted addresses", 1000, 4_000_000),
        ("ClassBench trace, small file", 100, 5_000),
    ]:
        count = max(1, round(usual * scale))
        frame = draw_rules(random, size, rules)
        if name.startswith("CSV"):
            write_table(
                path, frame.with_columns(pl.nth(0, 1).map_elements(dotted, pl.String)), count
            )
            peer = polars_peer(path, count)
        else:
            write_table(path, frame, count, separator="\t", include_header=False)
            peer = polars_peer(path, count, separator="\t", has_header=False)
        work = f"`classify`, {size:,} rules, {name}"
        yield from command_rows(work, "ns a header", count, peer, "classify", rules, path)


def measure(seed: int, scale: float) -> list[Row]:
    if pl.thread_pool_size() != 1:
        raise RuntimeError("set POLARS_MAX_THREADS=1")
    rows: list[Row] = []
    for number, part in enumerate([csv_rows, capture_rows, trace_rows]):
        with tempfile.TemporaryDirectory() as folder:
            rows += part(np.random.default_rng([seed, number]), scale, Path(folder))
    return rows
