"""Compares the command with a library's own answers, for a model file of any format."""

import numpy as np
import pandas as pd
from support import assert_close, innet, labels_of, table

NAMES = ["small", "address", "real", "holed"]


def draw(count=400, seed=0, missing=True):
    """Rows with integers that a float cannot hold and with missing values, and a signal in them."""
    random = np.random.default_rng(seed)
    rows = np.column_stack(
        [
            random.integers(0, 40, count),
            3_232_235_000 + random.integers(0, 3000, count),
            random.normal(size=(count, 2)),
        ]
    )
    signal = rows[:, 0] / 20 + (rows[:, 1] % 1000 > 500) + rows[:, 2] + rows[:, 3] / 2
    if missing:
        holes = random.random(count) < 0.15
        rows[holes, 3] = np.nan
        signal += 2 * holes
    return rows, signal


def target(signal, task):
    return {
        "binary": (signal > 1.5).astype(int),
        "multi": np.digitize(signal, [1, 2.5]),
        "names": np.array(["b,c", 'say "x"', "é"])[np.digitize(signal, [1, 2.5])],
        "real": signal,
        "positive": np.exp(signal / 3),
        "two": np.column_stack([signal, 100 - signal**2]),
    }[task]


def beside(rows, thresholds):
    """`rows`, and copies with a feature on each (feature, threshold), a float and a double away."""
    probes = []
    for feature, threshold in sorted(set(thresholds)):
        single, double = np.float32(threshold), np.float64(threshold)
        with np.errstate(over="ignore"):
            around = [
                np.nextafter(x, type(x)(way)) for x in (single, double) for way in (-np.inf, np.inf)
            ]
        for value in [single, double, *around] * 2:
            probes.append(rows[len(probes) % len(rows)].copy())
            probes[-1][feature] = value
    return np.vstack([rows, *probes])


def check(model, rows, expected, probabilities=None, tolerance=1e-5):
    """`expected` are labels unless they are floats. Returns what the command noted."""
    path = model.with_name("rows.csv")
    if not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(rows, columns=[f"f{i}" for i in range(rows.shape[1])])
    rows.to_csv(path, index=False)
    expected = np.asarray(expected)
    done = innet("predict", model, path)
    if expected.dtype.kind == "f":
        assert_close(done, expected, tolerance)
    else:
        assert len(set(expected.ravel())) > 1
        assert labels_of(done) == [str(label) for label in expected.ravel()]
    if probabilities is not None:
        _, given = table(innet("predict", model, path, "--scores").stdout)
        given = np.array([row[-probabilities.shape[1] :] for row in given], float)
        assert np.abs(given - probabilities).max() < 2e-5
    innet("verify", model, "--match", "ternary")
    return done.stderr
