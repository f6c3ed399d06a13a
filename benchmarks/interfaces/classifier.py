"""The rule classifier against DPDK's rte_acl, on ClassBench's sets.

benchmarks/classifier.cpp takes the times in C++, in its quick mode, and checks every answer. Past
2,000 rules that mode gives rte_acl every kernel, but only its default build.
"""

import lzma
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import innet
import numpy as np
from cases import BUILD, SHARED

from interfaces.rows import Row, median_seconds

SETS = SHARED / "rules" / "classbench"
UNIT = "ns a header"


def read_tables(markdown: str) -> dict[str, list[dict[str, list[str]]]]:
    """For each set, its line of each table: the cells under each heading, of which some repeat."""
    lines: dict[str, list[dict[str, list[str]]]] = {}
    headings: list[str] = []
    for line in markdown.splitlines():
        if not line.startswith("| "):
            continue
        name, *cells = (cell.strip() for cell in line.strip("|").split("|"))
        if name == "Rules":
            headings = cells
            continue
        by_heading: dict[str, list[str]] = {}
        for heading, cell in zip(headings, cells, strict=True):
            by_heading.setdefault(heading, []).append(cell)
        lines.setdefault(name, []).append(by_heading)
    return lines


def python_nanoseconds(path: Path, seed: int, count: int) -> float:
    """For a uniform trace in an array."""
    ends = [1 << 32, 1 << 32, 1 << 16, 1 << 16, 1 << 8]
    headers = np.random.default_rng(seed).integers(ends, size=(count, 5)).astype(np.uint32)
    rules = innet.load_rules(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", innet.Note)  # That an array has no TCP flags.
        return 1e9 * median_seconds(lambda: rules.classify(headers))[0] / count


def rows_for(paths: list[Path], seed: int, count: int) -> Iterator[Row]:
    command = [BUILD / "classifier", "--quick", f"--seed={seed}", f"--headers={count}", *paths]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    tables = read_tables(done.stdout)
    own_corners, their_corners = [], []
    for path in paths:
        race, building, updates = tables[path.name]
        corners, uniform = float(race["Corners: ns"][0]), float(race["Uniform: ns"][0])
        theirs = [float(cell) for cell in race["rte_acl"]]
        own_corners.append(corners)
        their_corners.append(theirs[0])
        work = f"{path.name}, uniform"
        peer = "rte_acl" if path.name.endswith("_1k") else "rte_acl's default build"
        yield Row(work, "C++", UNIT, uniform, peer, theirs[1], 4)
        yield Row(work, "Python", UNIT, python_nanoseconds(path, seed, count), peer, theirs[1])
        for trace, fresh in (("Uniform", uniform), ("Corners", corners)):
            changed = fresh * float(updates[f"{trace}: slowdown"][0])
            work = f"{path.name}, {trace.lower()}, after updates"
            yield Row(work, "C++", UNIT, changed, "a fresh build", fresh, 1 / 1.5)
        own_build, their_build = float(building["Build: ms"][0]), float(building["rte_acl"][0])
        yield Row(f"{path.name}, building", "C++", "ms", own_build, "rte_acl", their_build)
    own, their = map(statistics.geometric_mean, (own_corners, their_corners))
    work = f"Corners, mean of {len(paths)} sets"
    yield Row(work, "C++", UNIT, own, "rte_acl, as above", their, 5)


def measure(seed: int, scale: float) -> Iterator[Row]:
    if not SETS.is_dir():
        print("Skipped: the classifier's part reads ../shared, which is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        paths = [*sorted(SETS.glob("*_1k")), *sorted(SETS.glob("*_10k"))]
        for packed in sorted(SETS.glob("*_100k.xz")):
            paths.append(Path(folder) / packed.stem)
            paths[-1].write_bytes(lzma.decompress(packed.read_bytes()))
        yield from rows_for(paths, seed, max(256, int(131_072 * scale)))
