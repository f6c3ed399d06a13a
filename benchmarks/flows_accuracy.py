"""The macro F1 of `innet train --flows` on the shared captures."""

import json
import lzma
import random
import resource
import shutil
import struct
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from cases import SHARED, innet, require_shared

HEADERS = "ip.len,ip.proto,ip.ttl,ip.dsfield,ip.flags.df,l4.srcport,l4.dstport,tcp.flags"
HEADERS += ",tcp.hdr_len,tcp.window_size_value"
MODELS = {
    "best": "--flows --model best",
    "best, on headers alone": f"--flows --model best --features {HEADERS}",
    "best, for tofino1": "--flows --model best --profile tofino1",
    "Forest, 30 of 256 leaves": "--flows --model forest --trees 30 --max-depth 0 --max-leaves 256",
    "Tree of 2,048 leaves": "--flows --model tree --max-depth 0 --max-leaves 2048",
}


def joined_late(capture: bytes, rng: random.Random) -> bytes:
    """Removes each flow's packets before one drawn evenly from them all, with no help from innet.
    The shared captures have only IPv4 TCP and UDP, on Ethernet."""
    records, at = [], 24
    while at < len(capture):
        record = capture[at : at + 16 + struct.unpack_from("<I", capture, at + 8)[0]]
        ip = record[16 + 14 :]
        ports = ip[4 * (ip[0] & 15) :]
        records.append(
            ((frozenset([ip[12:16] + ports[:2], ip[16:20] + ports[2:4]]), ip[9]), record)
        )
        at += len(record)
    sizes = Counter(flow for flow, _ in records)
    missed = {flow: rng.randrange(size) for flow, size in sizes.items()}
    kept = [capture[:24]]
    for flow, record in records:
        missed[flow] -= 1
        if missed[flow] < 0:
            kept.append(record)
    return b"".join(kept)


def cut_copy(test: Path, folder: Path) -> Path:
    rng = random.Random(1)
    for path in sorted(test.glob("*/*.xz")):
        copy = folder / path.parent.name / path.stem
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(joined_late(lzma.decompress(path.read_bytes()), rng))
    return folder


def scores(*arguments: object) -> Any:
    return json.loads(innet("evaluate", *arguments, "--json").stdout)


def measure(data: Path, options: str, model: Path, cut: Path) -> str:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    notes = innet("train", data / "train", *options.split(), "-o", model).stderr
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    print(notes, end="", file=sys.stderr)
    whole = scores(model, data / "test")
    columns = [whole, whole["flows"], whole["positions"][0]]
    columns += [scores(model, data / "test", "--join-late", 1), scores(model, cut)]
    columns += [scores(model, data / "test", "--flow-slots", 1, "--host-slots", 1, "--ways", 1)]
    return " | ".join(f"{own['macro']['f1']:.3f}" for own in columns) + f" | {seconds:.0f}"


def on_a_tofino(name: str, model: Path) -> str:
    """What the model takes of a Tofino 1, with a policy that has every kind of action."""
    actions = [{"drop": True, "stick": True, "controller": True}, {"limit": 1000, "dscp": 8}]
    actions.append({"forward": 3, "mirror": 7})
    classes = dict(zip(json.loads(model.read_text())["classes"], actions, strict=False))
    policy, out = model.with_name("policy.json"), model.with_name(f"{name}-tna")
    policy.write_text(json.dumps({"classes": classes, "unsure": "controller", "unsure_below": 0.5}))
    flags = ["--run-compiler"] if shutil.which("p4c-barefoot") else []
    innet("compile", model, "--target", "p4-tna", "--policy", policy, *flags, "-o", out)
    report = json.loads((out / "report.json").read_text())
    state, fit = report["state"], report["fit"]
    compiled = fit.get("compiled", {})
    cells = [name, state["flow_slots"], state["flows_that_fit"], state["host_slots"]]
    for figure in ("stages", "tcam_blocks", "sram_blocks"):
        cells.append(f"{compiled.get(figure, 'no compiler')} ({fit['resources'][figure]['used']})")
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    """Arguments, if any, are words that a line's data or model must hold, one or another."""
    require_shared()
    print(
        "| Data | Model | Packets | Flows | First packets | Joined late | Cut by a script |", end=""
    )
    print(" One slot | CPU, s |\n|---|---|--:|--:|--:|--:|--:|--:|--:|")
    programs = []
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "m.json"
        for name in ("iot", "apps"):
            data = SHARED / "flows" / name
            cut = cut_copy(data / "test", Path(scratch) / name)
            for title, options in MODELS.items():
                line = f"| {name} | {title} |"
                if any(word.lower() in line.lower() for word in sys.argv[1:] or [""]):
                    print(line, measure(data, options, model, cut), "|", flush=True)
                    if "tofino1" in options:
                        programs.append(on_a_tofino(name, model))
    if programs:
        print("\nAs compiled with a policy, and in brackets by estimate:\n")
        print("| Data | Flow slots | Flows that fit | Host slots | Stages | TCAM | SRAM |")
        print("|---|--:|--:|--:|--:|--:|--:|", *programs, sep="\n")


if __name__ == "__main__":
    main()
