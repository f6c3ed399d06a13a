"""`predict` from Python, against innet's C++ engine and the training library, on the same rows."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import innet
import joblib
import numpy as np
import pandas as pd
import polars as pl
import xgboost
from cases import SHARED, model_files, require_shared
from engine import innet_way, seconds

CASES = ["xgb-binary-iot", "sk-forest-iot", "sk-tree-iot"]
ROWS = 100_000
ROUNDS = 21


def library_predict(path: Path, threads: int) -> Callable[[Any], Any]:
    """Its fastest call that gives labels. `threads` is -1 for all the cores."""
    if path.suffix == ".joblib":
        estimator = joblib.load(path)
        estimator.n_jobs = threads
        return lambda rows: estimator.predict(rows)
    booster = xgboost.Booster({"nthread": threads}, model_file=path)
    return lambda rows: booster.inplace_predict(rows) > 0.5


def compare(case: str, scratch: Path) -> dict[str, float]:
    """Nanoseconds a row, for each way to call."""
    path, schema = model_files(case, scratch)
    original = next((SHARED / "models" / case).glob("model.*"))
    model, threaded = innet.load(path, schema, threads=1), innet.load(path, schema)
    packets = pd.read_csv(SHARED / "data" / "iot-test.csv")[model.feature_names]
    frame = packets.sample(ROWS, replace=True, random_state=0)
    floats = np.ascontiguousarray(frame, np.float32)
    engine = innet_way(path, schema, False).predict
    library = library_predict(original, 1)
    ways: dict[str, tuple[Callable[[Any], Any], Any]] = {
        "C++, float32": (engine, floats),
        "Python, float32": (model.predict, floats),
        "Python, float64": (model.predict, floats.astype(np.float64)),
        "Python, a pandas frame of int64": (model.predict, frame),
        "Python, a Polars frame of int64": (model.predict, pl.from_pandas(frame)),
        "The library, float32": (library, floats),
        "Python, all cores": (threaded.predict, floats),
        "The library, all cores": (library_predict(original, -1), floats),
        "Python, a call for one row": (model.predict, floats[:1]),
        "Python, one row of float64": (model.predict, floats[:1].astype(np.float64)),
        "The library, a call for one row": (library, floats[:1]),
    }
    expected = library(floats)
    for name, (predict, rows) in ways.items():
        labels = model.classes_[predict(rows)] if predict is engine else predict(rows)
        if not np.array_equal(labels, expected[: len(rows)]):
            sys.exit(f"{name} does not give the library's labels")

    def time(predict: Callable[[Any], Any], rows: Any) -> float:
        calls = [rows] * (100 if len(rows) == 1 else 1)
        return 1e9 * seconds(lambda: list(map(predict, calls))) / (len(calls) * len(rows))

    # Rounds take turns, so that a slow spell of the machine falls on all alike.
    rounds = [[time(*way) for way in ways.values()] for _ in range(ROUNDS)]
    return dict(zip(ways, np.median(rounds, axis=0), strict=True))


def main() -> None:
    require_shared()
    cases = sys.argv[1:] or CASES
    with tempfile.TemporaryDirectory() as folder:
        times = [compare(case, Path(folder)) for case in cases]
    print("| Nanoseconds a row |", " | ".join(cases), "|")
    print("|---|" + "--:|" * len(cases))
    for name in times[0]:
        print(f"| {name} |", " | ".join(f"{own[name]:,.1f}" for own in times), "|")


if __name__ == "__main__":
    main()
