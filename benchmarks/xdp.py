"""Times XDP programs in the kernel, and prints the table of docs/reference/xdp.md."""

import csv
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import cases
import xdp_kernel
from xdp_kernel import Program

CASES = ["sk-tree-iot", "sk-forest-iot", "xgb-binary-iot", "peer-iot5-nb"]
FRAMES, FRAME_BYTES, ROUNDS = 1 << 17, 64, 11

# BPF_PROG_TEST_RUN repeats one frame, on which every branch is foreseen. So this program first
# overwrites it with the next of a long list, which is in the cache as a received frame is.
HARNESS = f"""
struct frames {{ u64 next, words[{FRAMES}][{FRAME_BYTES // 8}]; }};
MAP(frames, BPF_MAP_TYPE_ARRAY, 1, struct frames);

__attribute__((section("xdp"))) int timed(struct xdp_md *context) {{
    unsigned key = 0;
    struct frames *list = bpf_map_lookup_elem(&frames, &key);
    volatile u64 *data = (u64 *)(long)context->data;
    if (!list || (u8 *)data + {FRAME_BYTES} > (u8 *)(long)context->data_end) return XDP_ABORTED;
    const u64 *words = list->words[list->next++ % {FRAMES}];
#pragma unroll
    for (int i = 0; i < {FRAME_BYTES // 8}; ++i) data[i] = words[i];
    return ACTION;
}}
"""


def frame_of(row: dict[str, str]) -> bytes:
    """A packet's headers. No model reads frame.len, so the payload is left out."""
    length, protocol, ttl = int(row["ip_len"]), int(row["ip_proto"]), int(row["ttl"])
    ip = struct.pack("!BxH4xBB10x", 0x45, length, ttl, protocol)
    ports = struct.pack("!HH", int(row["srcport"]), int(row["dstport"]))
    rest = struct.pack("!8xBB", 0x50, int(row["tcp_flags"])) if protocol == 6 else b""
    return (bytes(12) + b"\x08\0" + ip + ports + rest).ljust(FRAME_BYTES, b"\0")


def traffic() -> dict[str, bytes]:
    with (cases.SHARED / "data" / "iot-test.csv").open() as file:
        rows = list(csv.DictReader(file))
    frames, chance = [*map(frame_of, rows)], random.Random(1)

    def scrambled(row: dict[str, str]) -> bytes:
        ports = {name: str(chance.randrange(1 << 16)) for name in ("srcport", "dstport")}
        return frame_of(row | ports | {"ip_len": str(chance.randint(40, 1500))})

    return {
        "random": b"".join(map(scrambled, chance.choices(rows, k=FRAMES))),
        "shuffled": b"".join(random.Random(1).choices(frames, k=FRAMES)),
        "as captured": b"".join(frames[i % len(frames)] for i in range(FRAMES)),
        "one packet": frames[len(frames) // 2] * FRAMES,
    }


def load(source: Path, name: str, action: str = "handle(context)") -> Program:
    timed = source.with_name(f"timed_{name}.c")
    all_but_entry, _, _ = source.read_text().rpartition('__attribute__((section("xdp")))')
    timed.write_text(all_but_entry + HARNESS.replace("ACTION", action))
    return Program(xdp_kernel.build(timed))


def nanoseconds(program: Program) -> float:
    start = time.thread_time_ns()
    verdict, _ = program.run(bytes(FRAME_BYTES), FRAMES)
    spent = time.thread_time_ns() - start
    if verdict != xdp_kernel.PASS:
        sys.exit(f"a program gave the verdict {verdict}")
    return spent / FRAMES


def measure(programs: dict[str, Program], frames: bytes) -> dict[str, float]:
    """Medians, less the harness's. The programs take turns, each after a pass to warm it."""
    times: dict[str, list[float]] = {name: [] for name in programs}
    for program in programs.values():
        program.write("frames", 0, bytes(8) + frames)
    for _ in range(ROUNDS):
        for name, program in programs.items():
            nanoseconds(program)
            times[name].append(nanoseconds(program))
    medians = {name: statistics.median(own) for name, own in times.items()}
    return {name: t - (name != "harness") * medians["harness"] for name, t in medians.items()}


def beside_ifs(
    model: Path, schema: Path, scratch: Path, lists: dict[str, bytes]
) -> Iterator[tuple[str, dict[str, float]]]:
    """For each list of frames, the programs' times. For trees, "ifs" has the better form's."""
    subprocess.run([cases.BUILD / "xdp_sources", model, schema, scratch], check=True)
    with ExitStack() as stack:
        sources = sorted(scratch.glob("*.c"))
        programs = {path.stem: stack.enter_context(load(path, path.stem)) for path in sources}
        programs["harness"] = stack.enter_context(load(scratch / "parse.c", "harness", "XDP_PASS"))
        rivals = [name for name in programs if name.startswith("ifs")]
        for order, frames in lists.items():
            ns = measure(programs, frames)
            if any(programs[name].counts() != programs["tables"].counts() for name in rivals):
                sys.exit(f"{model}: the ifs and the tables count differently")
            if rivals:
                ns["ifs"] = min(ns[name] for name in rivals)
            yield order, ns


def report(case: str, scratch: Path, lists: dict[str, bytes]) -> None:
    for order, ns in beside_ifs(*cases.model_files(case, scratch), scratch, lists):
        cells = [f"{ns[name]:.0f}" for name in ("harness", "parse", "tables")]
        if "ifs" in ns:
            ifs, harness = ns["ifs"], ns["harness"]
            ratios = ifs / ns["tables"], (ifs + harness) / (ns["tables"] + harness)
            cells += [f"{ifs:.0f}", *(f"{ratio:.1f}" for ratio in ratios)]
        print(f"| `{case}` | {order} |", " | ".join((cells + [""] * 3)[:6]), "|", flush=True)


def main() -> None:
    cases.require_shared()
    if reason := xdp_kernel.why_unavailable():
        print(f"Skipped: {reason}")
        return
    lists = traffic()
    print("| Model | Packets | Harness | Parse only | innet | `if`s | Ratio | With the harness |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            report(case, Path(scratch), lists)


if __name__ == "__main__":
    main()
