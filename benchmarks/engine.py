"""The host engine against other predictors: one thread, one run, the same rows."""

import ctypes
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import xgboost
from cases import BUILD, SHARED, model_files, require_shared
from conversions import from_sklearn, from_xgboost
from peers import PEERS, Subject, Way

CASES = ["xgb-binary-iot", "sk-forest-iot", "sk-tree-iot"]
ROUNDS = 15


def innet_way(model: Path, schema: Path, portable: bool, call: str = "engine_batch") -> Way:
    bridge = ctypes.CDLL(str(BUILD / "libengine_bridge.so"))
    bridge.engine_open.restype = ctypes.c_void_p
    engine = bridge.engine_open(bytes(model), bytes(schema), portable)
    run = getattr(bridge, call)
    run.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_size_t] * 2 + [ctypes.c_void_p]

    def predict(rows: Any) -> Any:
        labels = np.empty(len(rows), np.uint32)
        run(engine, rows.ctypes.data, *rows.shape, labels.ctypes.data)
        return labels

    return Way(predict, lambda labels: labels)


def load(case: str, scratch: Path) -> Subject:
    path = next((SHARED / "models" / case).glob("model.*"))
    if path.suffix == ".joblib":
        estimator = joblib.load(path)
        return Subject(estimator, from_sklearn(estimator), scratch)
    booster = xgboost.Booster(model_file=path)
    return Subject(booster, from_xgboost(booster), scratch)


def seconds(work: Callable[[], Any]) -> float:
    """The mean of the calls that fill 20 ms. One pass of a fast predictor is too short to time."""
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 0.02:
        work()
        calls += 1
    return elapsed / calls


def one_round(way: Way, rows: Any) -> list[float]:
    """Nanoseconds a row: from values to labels, for the predict call alone, and one row a call."""
    prepared, singles = way.prepare(rows), np.split(rows[:100], 100)
    way.predict(prepared)
    return [
        1e9 * seconds(lambda: way.labels(way.predict(way.prepare(rows)))) / len(rows),
        1e9 * seconds(lambda: way.predict(prepared)) / len(rows),
        1e9 * seconds(lambda: [way.labels(way.predict(way.prepare(x))) for x in singles]) / 100,
    ]


def compare(case: str, scratch: Path) -> None:
    model, schema = model_files(case, scratch)
    names = [feature["name"] for feature in json.loads(schema.read_text())["features"]]
    table = pd.read_csv(SHARED / "data" / "iot-test.csv")[names].to_numpy(np.float32)
    rows = np.random.default_rng(0).permutation(table)
    subject = load(case, scratch)
    if subject.is_sklearn:
        expected = subject.native.predict_proba(rows).argmax(axis=1)
    else:
        expected = subject.native.inplace_predict(rows) > 0.5

    ways = [
        ("innet", innet_way(model, schema, False)),
        ("innet, portable", innet_way(model, schema, True)),
        ("innet, a C++ call a row", innet_way(model, schema, False, "engine_row_by_row")),
    ]
    for name, make in PEERS.items():
        try:
            ways += [(name, way) for way in make(subject)]
        except ImportError as error:
            print(f"{name} is left out: {error}")
    for name, way in ways:
        agreement = np.mean(way.labels(way.predict(way.prepare(rows))) == expected)
        if agreement < (1 if name.startswith("innet") else 0.999):
            sys.exit(f"{name} gives the source's label on only {agreement:.2%} of the rows")

    # Rounds take turns, so that a slow spell of the machine falls on all alike.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    rounds = [[one_round(way, rows) for _, way in ways] for _ in range(ROUNDS)]
    os.sched_setaffinity(0, cores)
    best: dict[str, Any] = {}
    for (name, _), times in zip(ways, np.median(rounds, axis=0), strict=True):
        best[name] = np.minimum(best.get(name, times), times)

    print(f"\n{case}, {len(rows):,} rows\n")
    print("| Predictor | ns a row | Times innet's | Predict call alone | One row from Python, us |")
    print("|---|--:|--:|--:|--:|")
    for name, (whole, alone, single) in best.items():
        ratio = whole / best["innet"][0]
        print(
            f"| {name} | {whole:.1f} | {ratio:.1f} | {alone:.1f} | {single / 1000:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    require_shared()
    for each in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            compare(each, Path(folder))
