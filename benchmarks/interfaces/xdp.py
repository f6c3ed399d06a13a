"""Models, flow state, a policy and rules in XDP. docs/reference/xdp.md has the harness."""

import csv
import json
import multiprocessing
import random
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import cases
import export_sklearn
import firewall
import firewall_wire
import flow_costs
import xdp  # This is benchmarks/xdp.py.
import xdp_kernel
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from interfaces.rows import Row

UNIT = "ns a packet"
SCHEMA = cases.SHARED / "models" / "sk-tree-iot" / "schema.json"
MOST_LEAVES = 2_000  # With many more, a jump past the `if`s does not fit BPF's 16 bits.
LEAST_RULES = 50  # The time that nftables takes on fewer is lost in the noise of veth.

# The least that a program of one's own keeps: each five-tuple's packets, bytes and latest time.
LRU_HASH = f"""
struct tuple {{ unsigned source, destination, ports, protocol; }};
struct seen {{ unsigned long long packets, bytes, latest; }};
struct {{
    int (*type)[9], (*max_entries)[FLOW_SLOTS];  // LRU_HASH.
    struct tuple *key;
    struct seen *value;
}} tuples __attribute__((section(".maps"), used));
static long (*const bpf_map_update_elem)(void *, const void *, const void *, u64) = (void *)2;

INLINE int count_by_hash(struct xdp_md *context) {{
    const u8 *data = (u8 *)(long)context->data;
    if (data + 38 > (u8 *)(long)context->data_end || be16(data + 12) != IPV4) return XDP_PASS;
    const u32 *words = (const u32 *)(data + 26);
    const struct tuple key = {{words[0], words[1], words[2], data[23]}};
    const struct seen first = {{1, be16(data + 16), bpf_ktime_get_ns()}};
    struct seen *seen = bpf_map_lookup_elem(&tuples, &key);
    if (!seen) return bpf_map_update_elem(&tuples, &key, &first, 0) ? XDP_ABORTED : XDP_PASS;
    seen->packets += 1, seen->bytes += first.bytes, seen->latest = first.latest;
    return XDP_PASS;
}}

{firewall.ENTRY}
"""


def draw_trees(chance: random.Random, trees: int, leaves: int, folder: Path) -> tuple[Path, Path]:
    """A model and its schema, from a random half of iot-train.csv and most of its features."""
    known = json.loads(SCHEMA.read_text())["features"]
    features = chance.sample(known, chance.randint(len(known) - 3, len(known)))
    with (cases.SHARED / "data" / "iot-train.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if chance.random() < 0.5]
    options: dict[str, Any] = {"max_leaf_nodes": leaves, "random_state": chance.randrange(1 << 30)}
    one = trees == 1
    model = DecisionTreeClassifier(**options) if one else RandomForestClassifier(trees, **options)
    values = [[int(row[feature["name"]]) for feature in features] for row in rows]
    model.fit(values, [row["group"] for row in rows])
    folder.mkdir()
    export_sklearn.export(model, folder / "model.json")
    (folder / "schema.json").write_text(json.dumps({"features": features}))
    return folder / "model.json", folder / "schema.json"


def tree_rows(chance: random.Random, scale: float, scratch: Path) -> list[Row]:
    captured, rows = {"as captured": xdp.traffic()["as captured"]}, []
    for number, (trees, usual) in enumerate([(1, 40), (1, 400), (6, 40), (16, 100)]):
        leaves = min(max(2, round(usual * scale * chance.uniform(0.8, 1.2))), MOST_LEAVES // trees)
        folder = scratch / f"trees{number}"
        ((_, ns),) = xdp.beside_ifs(*draw_trees(chance, trees, leaves, folder), folder, captured)
        model, goal = ("A tree", 1) if trees == 1 else (f"A forest of {trees} trees", 2)
        work = f"{model} of {leaves:,} leaves, on captured traffic"
        rows.append(Row(work, "XDP", UNIT, ns["tables"], "Nested `if`s", ns["ifs"], goal))
    return rows


def state_rows(chance: random.Random, scratch: Path) -> list[Row]:
    """Whole programs of one split on a flow's packets, on captures from a random place."""
    model = flow_costs.stump(scratch / "flow", "flow.packets")
    action = {"stick": True, "dscp": chance.randrange(64), "limit": 10**9}
    (scratch / "policy.json").write_text(json.dumps({"other": action}))
    with ExitStack() as stack:
        programs = {}
        for name, options in [("policy", ["--policy", scratch / "policy.json"]), ("state", [])]:
            cases.innet("compile", model, *options, "--target", "xdp", "-o", scratch / name)
            programs[name] = stack.enter_context(xdp.load(scratch / name / "main.c", name))
        source = scratch / "state" / "main.c"
        source.write_text(source.read_text().rpartition(firewall.ENTRY)[0] + LRU_HASH)
        programs |= firewall.in_harness(stack, source, hash="count_by_hash")
        packets = islice(flow_costs.endless("iot"), chance.randrange(xdp.FRAMES), None)
        ns = flow_costs.on_new_flows(programs, packets)
    state, policy, by_hash = (ns[name] - ns["harness"] for name in ("state", "policy", "hash"))
    return [
        Row("Every flow and host field", "XDP", UNIT, state, "An LRU hash of 3 fields", by_hash),
        Row(
            "The same, with a policy that sticks, limits and marks",
            "XDP",
            UNIT,
            policy,
            "No policy",
            state,
        ),
    ]


def rule_rows(seed: int, scale: float, scratch: Path) -> list[Row]:
    """It moves its process to a network namespace of its own."""
    if not shutil.which("nft") or not firewall_wire.make_wire():
        print("Skipped rules in XDP: they need nft, and a network namespace", file=sys.stderr)
        return []
    chance, rows = random.Random(seed), []
    for usual in (100, 5_000):
        name = chance.choice([name for name in firewall.SETS if name.endswith("10k")])
        lines = firewall.classbench_lines(name)
        count = min(max(LEAST_RULES, round(usual * scale)), len(lines))
        chosen = [lines[i] for i in sorted(chance.sample(range(len(lines)), count))]
        with ExitStack() as stack:
            ns = firewall.time_classbench(chosen, seed, scratch / f"rules{usual}", stack)
        work = f"{count:,} rules of `{name}`"
        rows.append(Row(work, "XDP", UNIT, ns.ours, "nftables", ns.with_theirs - ns.empty))
    return rows


def measure(seed: int, scale: float) -> list[Row]:
    reason = xdp_kernel.why_unavailable() if cases.SHARED.is_dir() else "../shared is absent"
    if reason:
        print(f"Skipped XDP: {reason}", file=sys.stderr)
        return []
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        rows = tree_rows(chance, scale, scratch) + state_rows(chance, scratch)
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart:
            return rows + apart.submit(rule_rows, seed, scale, scratch).result()
