"""Flow state in XDP and under a flood, for docs/reference/flows.md."""

import json
import lzma
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import cases
import xdp
import xdp_kernel

INNET = cases.BUILD.parent / "bin" / "innet"
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1)
Record = tuple[int, bytes, int]  # Microseconds, the captured bytes, and the length on the wire.


def captures(name: str) -> list[list[Record]]:
    found = []
    for path in sorted(cases.SHARED.glob(f"flows/{name}/test/*/*.pcap.xz")):
        data, at, records = lzma.decompress(path.read_bytes()), len(PCAP_HEADER), []
        while at < len(data):
            seconds, rest, size, on_wire = struct.unpack_from("<IIII", data, at)
            records.append((seconds * 10**6 + rest, data[at + 16 : at + 16 + size], on_wire))
            at += 16 + size
        found.append(records)
    return found


def endless(name: str) -> Iterator[Record]:
    """A set's captures, one after another and over again, each time with other addresses."""
    clock = 10**15
    for number, records in enumerate(cycle(captures(name))):
        mask = number * 0x9E3779B1 % 2**32 * (2**32 + 1)
        for moment, frame, on_wire in records:
            addresses = (int.from_bytes(frame[26:34], "big") ^ mask).to_bytes(8, "big")
            yield clock + moment - records[0][0], frame[:26] + addresses + frame[34:], on_wire
        clock += records[-1][0] - records[0][0]


def write_capture(path: Path, records: Iterator[Record]) -> Path:
    with path.open("wb") as file:
        file.write(PCAP_HEADER)
        for moment, frame, on_wire in records:
            file.write(struct.pack("<IIII", *divmod(moment, 10**6), len(frame), on_wire) + frame)
    return path


def run(*arguments: object) -> tuple[float, int, bytes]:
    """The command's seconds, its peak memory in MiB, and its output."""
    with tempfile.TemporaryFile() as out:
        start = time.perf_counter()
        command = [str(word) for word in ("/usr/bin/time", "-f", "%M", INNET, *arguments)]
        done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, check=True)
        seconds = time.perf_counter() - start
        out.seek(0)
        return seconds, int(done.stderr.split()[-1]) // 1024, out.read()


def stump(folder: Path, field: str) -> Path:
    """A model that tells whether a field is 3 or more."""
    folder.mkdir()
    (folder / "rows.csv").write_text(
        f"{field},label\n" + "".join(f"{n},{int(n > 2)}\n" for n in range(6))
    )
    cases.innet("train", folder / "rows.csv", "--model", "tree", "-o", folder / "model.json")
    return folder / "model.json"


def under_a_flood(scratch: Path) -> None:
    """10,000 flows send two packets, then new flows come, and then each sends its third."""
    model, live = stump(scratch / "flood", "flow.packets"), 10_000

    def packets(new_flows: int) -> Iterator[Record]:
        head = bytes(12) + struct.pack("!HBxH4xBB2x", 0x0800, 0x45, 28, 64, 17)
        for number, flow in enumerate([*range(live), *range(live + new_flows), *range(live)]):
            yield 10**15 + number, head + struct.pack("!IIHHI", flow, 1, 5000, 53, 8 << 16), 42

    print("| New flows | Peak MiB | Live flows that kept their label |\n|--:|--:|--:|")
    for new_flows in (1_000_000, 2_000_000, 4_000_000):
        _, peak, out = run("predict", model, write_capture(scratch / "c.pcap", packets(new_flows)))
        print(f"| {new_flows:,} | {peak} | {out.split()[-live:].count(b'1'):,} of {live:,} |")


def on_new_flows(
    programs: dict[str, xdp_kernel.Program], source: Iterator[Record]
) -> dict[str, float]:
    """Medians, with the harness. Each round has new flows, which a pass to warm it would spoil."""
    times: dict[str, list[float]] = {name: [] for name in programs}
    frames = (frame[: xdp.FRAME_BYTES].ljust(xdp.FRAME_BYTES, b"\0") for _, frame, _ in source)
    for _ in range(xdp.ROUNDS):
        own = bytes(8) + b"".join(islice(frames, xdp.FRAMES))
        for name, program in programs.items():
            program.write("frames", 0, own)
            times[name].append(xdp.nanoseconds(program))
    return {name: statistics.median(own) for name, own in times.items()}


def in_xdp(scratch: Path) -> None:
    if reason := xdp_kernel.why_unavailable():
        print(f"Skipped: {reason}")
        return
    forest, schema = cases.model_files("sk-forest-iot", scratch)
    policy = scratch / "policy.json"
    policy.write_text(json.dumps({"other": {"stick": True}}))
    with_state = stump(scratch / "flow", "flow.packets")
    models: dict[str, list[object]] = {
        "parse": [stump(scratch / "header", "ip.len")],
        "state": [with_state],
        "policy": [with_state, "--policy", policy],
        "forest": [forest, "--schema", schema],
    }
    with ExitStack() as stack:
        programs = {}
        for name, arguments in models.items():
            cases.innet("compile", *arguments, "--target", "xdp", "-o", scratch / name)
            programs[name] = stack.enter_context(xdp.load(scratch / name / "main.c", name))
        for name, action in [("harness", "XDP_PASS"), ("clock", "tick(context), XDP_PASS")]:
            programs[name] = stack.enter_context(
                xdp.load(scratch / "state" / "main.c", name, action)
            )
        ns = on_new_flows(programs, endless("iot"))
    state, of_forest = ns["state"] - ns["parse"], ns["forest"] - ns["harness"]
    cells = [state, ns["clock"] - ns["harness"], ns["policy"] - ns["state"], of_forest]
    print("| State | Of which the clock | A policy that sticks | `sk-forest-iot` | Share |")
    print("|--:|--:|--:|--:|--:|")
    print("|", " | ".join(f"{cell:.0f}" for cell in cells), f"| {state / of_forest:.2f} |")


def main() -> None:
    cases.require_shared()
    parts = {"xdp": in_xdp, "flood": under_a_flood}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
        print()


if __name__ == "__main__":
    main()
