"""Models built into XDP object files."""

import json
import struct

import export_sklearn
import numpy as np
import xdp_kernel
from packets import reply, request
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from support import innet, write_schema


def compile_xdp(arguments, folder, *flags):
    innet("compile", *arguments, "--target", "xdp", "-o", folder)
    return xdp_kernel.build(folder / "main.c", *flags)


def stump_model(folder, features, classes=("low", "high"), threshold=1000):
    """The file of a model with one split, on the first feature."""
    tree = {"first_score": 0, "feature": [0] * 3, "thresholds": [[threshold], [], []]}
    tree |= {"missing_left": [False] * 3, "left": [1, 0, 0], "right": [2, 0, 0]}
    model = {"format": "innet-model", "version": 2, "kind": "trees", "notes": []}
    model |= {"schema": {"features": features}, "input_steps": [[]] * len(features)}
    model |= {"classes": classes, "sums": "float", "rule": "above", "threshold": 0}
    model |= {"link": "identity", "bias": [0], "divisor": 1}
    folder.mkdir(exist_ok=True)
    trees = [tree | {"values": [[], [-1], [1]]}]
    (folder / "model.json").write_text(json.dumps(model | {"trees": trees}))
    return folder / "model.json"


def stump(folder, *arguments, **options):
    """The object file of a `stump_model`."""
    return compile_xdp([stump_model(folder, *arguments, **options)], folder)


def field(name, kind="u16"):
    return {"name": name, "type": kind, "field": name}


def noise_case(model, policy, folder, requests):
    """Fits a model to noise, and compiles it with a policy.

    It returns the object file, and requests, each twice, with their verdicts, labels and replies.
    """
    folder.mkdir()
    random = np.random.default_rng(1)
    rows = random.integers(0, 1 << 16, (6000, 3))
    export_sklearn.export(model.fit(rows, random.integers(0, 3, 6000)), folder / "m.json")
    fields = ["ip.len", "l4.srcport", "l4.dstport"]
    schema = write_schema(folder / "s.json", fields, ["u16"] * 3, fields)
    (folder / "policy.json").write_text(json.dumps(policy))
    options = ["--schema", schema, "--flow-slots", 64, "--policy", folder / "policy.json"]
    runs = [
        (request(row.astype(">u2").tobytes()), (xdp_kernel.TX, k, reply(struct.pack("!I", k))))
        for row, k in zip(rows[:requests], model.predict(rows[:requests]), strict=True)
    ]
    return compile_xdp([folder / "m.json", *options], folder), runs * 2


def branches_case(folder, requests=3000):
    """A tree with nearly the most tests that become branches."""
    model = DecisionTreeClassifier(max_leaf_nodes=1700, max_depth=40, random_state=1)
    case = noise_case(model, {"other": {"stick": True}}, folder, requests)
    source = (folder / "main.c").read_text()
    assert source.count("} else {") + source.count("LET(u64, m") > 1500
    return case


def memo_case(folder, requests=3000):
    """A forest in several functions, whose memo has a label and a confidence."""
    model = RandomForestClassifier(120, max_depth=3, random_state=1)
    case = noise_case(model, {"unsure_below": 0.5}, folder, requests)
    source = (folder / "main.c").read_text()
    assert "part_1" in source and source.count("= known >>") == 2
    return case
