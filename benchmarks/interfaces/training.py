"""From rows to a model on one thread, against a library with the same settings.

The rows are make_classification's, with 16 features and 5 classes, as whole numbers of 16 bits and
as floats. The command's time includes reading the CSV and writing the model, and its peer's
includes reading it with Polars. docs/reference/training.md compares the scores.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cases
import innet
import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from interfaces.rows import Row, median_seconds

PEERS: dict[str, tuple[str, Any]] = {
    "tree": ("scikit-learn", DecisionTreeClassifier(max_depth=10)),
    "forest": ("scikit-learn", RandomForestClassifier(10, max_depth=10)),
    "boost": ("LightGBM", LGBMClassifier(n_estimators=60, reg_lambda=1, n_jobs=1, verbose=-1)),
}


def compare(kind: str, name: str, frame: pl.DataFrame, folder: Path) -> Iterator[Row]:
    peer, estimator = PEERS[kind]
    rows, labels = frame.drop("label").to_numpy(), frame["label"].to_numpy()
    path = folder / "rows.csv"
    frame.write_csv(path)
    options: dict[str, Any] = {"threads": 1} if kind == "forest" else {}
    flags = [f"--{flag}={value}" for flag, value in options.items()]

    def read_and_fit() -> None:
        read = pl.read_csv(path)
        estimator.fit(read.drop("label").to_numpy(), read["label"].to_numpy())

    times = median_seconds(
        lambda: innet.train(rows, labels, model=kind, **options),
        lambda: estimator.fit(rows, labels),
        lambda: cases.innet("train", path, "--model", kind, *flags, "-o", folder / "model.json"),
        read_and_fit,
        rounds=3,
    )
    work = f"`{kind}`, {len(frame):,} rows of {name}"
    yield Row(work, "Python", "ms", 1e3 * times[0], peer, 1e3 * times[1], 2)
    yield Row(work, "command", "ms", 1e3 * times[2], peer, 1e3 * times[3], 2)


def measure(seed: int, scale: float) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, count in (("floats", int(5_000 * scale)), ("integers", int(100_000 * scale))):
            rows, labels = make_classification(
                count, 16, n_informative=10, n_classes=5, random_state=seed
            )
            if name == "integers":
                rows = np.interp(rows, (rows.min(), rows.max()), (0, 65_535)).astype(np.int64)
            frame = pl.DataFrame(rows).with_columns(label=labels)
            for kind in PEERS:
                yield from compare(kind, name, frame, Path(folder))
