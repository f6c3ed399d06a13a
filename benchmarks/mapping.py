"""Table sizes, and the time and memory that mapping and verifying take."""

import csv
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import export_sklearn
import numpy as np
import xgboost
from cases import BUILD, SHARED, model_files, require_shared
from sklearn.ensemble import RandomForestClassifier

CASES = ["dt-d4", "dt-d10", "rf-3x10", "rf-6x4", "rf-9x5", "rf-12x6", "xgb-30x4", "if-3x128"]


def measure(model: Path, schema: Path) -> str:
    runs = []
    for match in ("range", "prefixes", "ternary"):
        command = [str(BUILD / "map_and_verify"), str(model), str(schema), match]
        runs.append([float(word) for word in subprocess.check_output(command).split()])
    _, key, mapping, megabytes, verifying = np.max(runs, axis=0)
    sizes = " | ".join(f"{size:,.0f}" for size in [*(run[0] for run in runs), key])
    return f"{sizes} | {mapping:.3f} | {verifying:.3f} | {megabytes:.0f}"


def large_models(scratch: Path) -> Iterator[tuple[str, Path, Path]]:
    """1,000 trees of depth 8. Noisy labels fill the trees, and real values vary the thresholds."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 12)).astype(np.float32)
    labels = np.digitize(rows.sum(axis=1) + random.normal(0, 3, len(rows)), [-2, 2])
    schema = scratch / "schema.json"
    schema.write_text(
        json.dumps({"features": [{"name": f"f{i}", "type": "f32"} for i in range(12)]})
    )

    booster = xgboost.XGBClassifier(n_estimators=1000, max_depth=8, learning_rate=0.05)
    booster.set_params(min_child_weight=0).fit(rows, labels == 0).save_model(scratch / "large.ubj")
    yield "XGBoost 1000x8", scratch / "large.ubj", schema
    forest = RandomForestClassifier(1000, max_depth=8, n_jobs=-1, random_state=0)
    export_sklearn.export(forest.fit(rows, labels), scratch / "large.json")
    yield "random forest 1000x8", scratch / "large.json", schema


def main() -> None:
    require_shared()
    peers = list(csv.DictReader((SHARED / "models" / "peers.csv").read_text().splitlines()))
    print(
        "| Case | Range | Prefixes | Ternary | Key bits | Map, s | Verify, s | MB "
        "| Fewest of a peer |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for case in (f"peer-iot5-{name}" for name in CASES):
            own = [peer for peer in peers if peer["case"] == case and peer["entries"]]
            best = min(own, key=lambda peer: int(peer["entries"]), default=None)
            peer = f"{int(best['entries']):,} {best['match']} ({best['tool']})" if best else "none"
            print(f"| {case} | {measure(*model_files(case, Path(scratch)))} | {peer} |")
        for name, model, schema in large_models(Path(scratch)):
            print(f"| {name} | {measure(model, schema)} | |", flush=True)


if __name__ == "__main__":
    main()
