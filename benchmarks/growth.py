"""How the command's CPU time and memory grow with ten times the trees.

The models are made up, in XGBoost's format: full trees on 16 features of 16 bits. Boosted trees
share a histogram's 256 thresholds for each feature. A forest's each bring their own.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from streaming import INNET

FEATURES = 16
KEYS = 65_536
ROWS = 10_000


def tree(draw: random.Random, depth: int, thresholds: int) -> dict[str, Any]:
    """Every leaf can be reached."""
    splits = 2**depth - 1
    boxes = [dict.fromkeys(range(FEATURES), (0, thresholds))]
    features, conditions = [], []
    for node in range(splits):
        box = boxes[node]
        feature = draw.choice([f for f, (low, high) in box.items() if high - low > 1])
        low, high = box[feature]
        cut = draw.randrange(low + 1, high)
        boxes += [box | {feature: (low, cut)}, box | {feature: (cut, high)}]
        features.append(feature)
        conditions.append(cut * KEYS / thresholds)
    leaves = splits + 1
    return {
        "tree_param": {"num_nodes": str(splits + leaves)},
        "left_children": [2 * node + 1 for node in range(splits)] + [-1] * leaves,
        "right_children": [2 * node + 2 for node in range(splits)] + [-1] * leaves,
        "split_indices": features + [0] * leaves,
        "split_conditions": conditions + [round(draw.uniform(-1, 1), 6) for _ in range(leaves)],
        "default_left": [0] * (splits + leaves),
    }


def write_model(path: Path, trees: int, depth: int, thresholds: int) -> None:
    """Tree by tree, since a child's peak memory starts at that of this process."""
    forest = {"gbtree_model_param": {"num_trees": str(trees)}, "tree_info": [0] * trees}
    learner = {
        "attributes": {},
        "learner_model_param": {"num_feature": str(FEATURES), "num_class": "0", "base_score": ".5"},
        "objective": {"name": "binary:logistic"},
        "gradient_booster": {"name": "gbtree", "model": forest | {"trees": ["TREES"]}},
    }
    before, after = json.dumps({"learner": learner}).split('"TREES"')
    draw = random.Random(1)
    with path.open("w") as out:
        for t in range(trees):
            out.write(("," if t else before) + json.dumps(tree(draw, depth, thresholds)))
        out.write(after)


def write_inputs(folder: Path) -> None:
    names = [f"f{f}" for f in range(FEATURES)]
    schema = {"features": [{"name": name, "type": "u16"} for name in names]}
    (folder / "schema.json").write_text(json.dumps(schema))
    draw = random.Random(2)
    rows = [",".join(str(draw.randrange(KEYS)) for _ in names) for _ in range(ROWS)]
    (folder / "row.csv").write_text("\n".join([",".join(names), rows[0]]))
    (folder / "rows.csv").write_text("\n".join([",".join(names), *rows]))


def cost(folder: Path, command: str, refusal: str = "") -> str:
    """The CPU time and the peak memory of a command, which succeeds or else says `refusal`."""
    verb, *rest = command.split()
    arguments = [str(INNET.resolve()), verb, "model.json", "--schema", "schema.json", *rest]
    child = subprocess.Popen(
        arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    assert child.stderr
    said = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != (2 if refusal else 0) or refusal not in said:
        raise SystemExit(f"innet {command}: {said}")
    return f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, nargs="+", default=[100, 1_000, 10_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_inputs(folder)
        print(f"| Thresholds | Trees | Load | Map, predict a row | {ROWS:,} rows | Map, verify |")
        print("|---|--:|--:|--:|--:|--:|")
        for name, thresholds in ("shared", 256), ("own", KEYS):
            for trees in arguments.trees:
                write_model(folder / "model.json", trees, 5, thresholds)
                costs = [
                    # This mapping is refused as soon as the model is loaded.
                    cost(folder, "verify --mapping lookup", "cannot take"),
                    cost(folder, "predict row.csv"),
                    cost(folder, "predict rows.csv"),
                    cost(folder, "verify"),
                ]
                print(f"| {name} | {trees:,} | {' | '.join(costs)} |", flush=True)
        write_model(folder / "model.json", 100, 9, 256)
        refused = cost(folder, "verify --profile tofino1", "tofino1")
        print(f"\n--profile tofino1 refuses 100 trees of depth 9 in {refused}")


if __name__ == "__main__":
    main()
