"""The host engine from C++ and from Python: single rows, batches, and the first answer."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import export_sklearn
import innet
import joblib
import numpy as np
from cases import BUILD
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from interfaces._engine_cases import Case, draw_rows, drawn_cases, shared_cases
from interfaces._nested_ifs import compile_ifs
from interfaces.rows import Row, median_seconds

Way = Callable[[], Any]

# In a process of its own, so that its peak memory is that of this work.
FIRST_ANSWER = """
import sys, time, joblib, numpy, innet
def kilobytes(name):
    return next(int(x.split()[1]) for x in open("/proc/self/status") if x.startswith(name))
forest, rows = joblib.load(sys.argv[1])
before, start = kilobytes("VmRSS"), time.perf_counter()
labels = innet.load(forest, threads=1).predict(rows)
print(time.perf_counter() - start, (kilobytes("VmHWM") - before) / 1024)
sys.exit(0 if numpy.mean(labels == forest.predict(rows)) >= 0.999 else "the labels differ")
"""


def native_way(function: Any, engine: int | None, rows: Any, classes: Any) -> tuple[Way, Way]:
    """A call to time, and one that then gives its labels."""
    function.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_size_t] * 2 + [ctypes.c_void_p]
    numbers = np.zeros(len(rows), np.uint32)
    return (
        lambda: function(engine, rows.ctypes.data, *rows.shape, numbers.ctypes.data),
        lambda: classes[numbers],
    )


def nanoseconds(case: Case, folder: Path) -> dict[str, float]:
    """For a row, by each way. Every way must first give scikit-learn's labels."""
    estimator, floats, doubles = case.estimator, case.rows, case.rows.astype(np.float64)
    export_sklearn.export(estimator, folder / "model.json")
    (folder / "schema.json").write_text(json.dumps(case.schema))
    bridge = ctypes.CDLL(str(BUILD / "libengine_bridge.so"))
    bridge.engine_open.restype = ctypes.c_void_p
    engine = bridge.engine_open(bytes(folder / "model.json"), bytes(folder / "schema.json"), False)
    native = {
        "row": (bridge.engine_each_row, floats),
        "C++": (bridge.engine_batch, floats),
        "C++ doubles": (bridge.engine_batch_of_doubles, doubles),
    }
    if case.is_of_trees:
        native["ifs"] = (compile_ifs(estimator, folder).engine_each_row, floats)
    typed, untyped = (innet.load(estimator, own, threads=1) for own in (case.schema, None))
    ways: dict[str, Way] = {
        "Python": lambda: typed.predict(floats),
        "Python doubles": lambda: typed.predict(doubles),
        "no schema": lambda: untyped.predict(doubles),
        "scikit-learn": lambda: estimator.predict(floats),
        "scikit-learn doubles": lambda: estimator.predict(doubles),
    }
    answers = {name: way() for name, way in ways.items()}
    for name, (function, rows) in native.items():
        ways[name], labels = native_way(function, engine, rows, estimator.classes_)
        ways[name]()
        answers[name] = labels()
    for name, own in answers.items():
        # Sums that tie, or all but tie, may go either way.
        if np.mean(own == answers["scikit-learn doubles"]) < 0.999:
            raise SystemExit(f"{case.name}: the labels of '{name}' are not scikit-learn's")
    times = median_seconds(*ways.values())
    bridge.engine_close(ctypes.c_void_p(engine))
    return {name: 1e9 * own / len(floats) for name, own in zip(ways, times, strict=True)}


def rows_for(case: Case, folder: Path) -> Iterator[Row]:
    costs = nanoseconds(case, folder)

    def row(work: str, interface: str, own: str, peer: str, theirs: str, goal: float) -> Row:
        return Row(
            f"{work}: {case.name}", interface, "ns a row", costs[own], peer, costs[theirs], goal
        )

    lead = 1 if case.is_of_trees else 4
    if case.is_of_trees:
        yield row("One row", "C++", "row", "nested ifs", "ifs", 1)
        yield row("A batch", "C++", "C++", "nested ifs", "ifs", 1)
    else:
        yield row("One row", "C++", "row", "its share of a batch", "C++", 1 / 3)
    for way in ("C++", "Python"):
        yield row("A batch", way, way, "scikit-learn", "scikit-learn", lead)
        yield row("Doubles", way, f"{way} doubles", "floats", way, 1 / 1.5)
    yield row(
        "Doubles, no schema", "Python", "no schema", "scikit-learn", "scikit-learn doubles", lead
    )


def first_answer(random: np.random.Generator, scale: float, folder: Path) -> Iterator[Row]:
    """From a fitted forest, with scikit-learn's defaults, to its labels for a thousand rows."""
    rows, labels = draw_rows(random, ["f32"] * 12, 1000 + int(40_000 * scale))
    # Labels that are partly wrong grow deep trees, as real ones do.
    labels = np.where(random.random(len(labels)) < 0.1, random.permutation(labels), labels)
    forest = RandomForestClassifier(random_state=0, n_jobs=os.cpu_count())
    forest.fit(rows[1000:], labels[1000:])
    joblib.dump((forest, rows[:1000]), folder / "forest.joblib")
    command = [sys.executable, "-c", FIRST_ANSWER, str(folder / "forest.joblib")]
    seconds, megabytes = map(float, subprocess.check_output(command).split())
    nodes = sum(member.tree_.node_count for member in forest.estimators_)
    work = f"First answer: default forest of {nodes:,} nodes"
    yield Row(work, "Python", "s", seconds, "the budget", 2 * scale, 1)
    yield Row(work, "Python", "MB more", megabytes, "the budget", 300 * scale, 1)


def measure(seed: int, scale: float) -> list[Row]:
    random = np.random.default_rng(seed)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as top, threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        for cases in (drawn_cases, shared_cases):
            for case in cases(random, scale):
                rows += rows_for(case, Path(tempfile.mkdtemp(dir=top)))
        rows += first_answer(random, scale, Path(top))
    return rows
