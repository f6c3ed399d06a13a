"""Models built into XDP object files."""

import json

import xdp_kernel
from support import innet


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
