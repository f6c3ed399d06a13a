"""Planter's two studies: agreement against action bits, and table sizes against model sizes.

Prints the figures, and draws them into docs/reference/plots.
"""

import json
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import export_sklearn
import numpy as np
from cases import ROOT, SHARED, innet, require_shared
from plots import Panel, draw
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

IOT_WIDTHS = [16, 16, 16, 8, 8, 8]


@dataclass
class Data:
    rows: Any
    labels: Any
    widths: list[int]

    def first(self, features: int) -> "Data":
        return Data(self.rows[:, :features], self.labels, self.widths[:features])

    def top_bits(self, bits: int) -> "Data":
        shifts = np.array(self.widths) - bits
        return Data(self.rows >> shifts, self.labels, [bits] * len(self.widths))


def load(name: str, columns: Sequence[int], widths: list[int]) -> Data:
    """At most 5,000 rows, evenly through the file. The last column is the label."""
    cells = np.loadtxt(SHARED / "data" / f"{name}.csv", str, delimiter=",", skiprows=1)
    cells = cells[:: len(cells) // 5000 + 1]
    return Data(cells[:, columns].astype(int), cells[:, -1], widths)


class Bench:
    """One model at a time, in a scratch folder."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.model = scratch / "model.json"
        self.schema = scratch / "schema.json"
        self.largest: list[int] = []  # If given, each feature's range ends there.

    def innet(self, command: str, *arguments: object) -> str:
        return innet(command, *arguments, "--schema", self.schema).stdout

    def write(self, name: str, data: Data) -> Path:
        names = [f"f{f}" for f in range(len(data.widths))]
        features: list[dict[str, Any]] = [
            {"name": n, "type": f"u{w}"} for n, w in zip(names, data.widths, strict=True)
        ]
        for feature, largest in zip(features, self.largest, strict=False):
            feature |= {"min": 0, "max": largest}
        self.schema.write_text(json.dumps({"features": features}))
        cells = np.column_stack([data.rows, data.labels])
        np.savetxt(
            self.scratch / name, cells, "%s", ",", header=",".join([*names, "label"]), comments=""
        )
        return self.scratch / name

    def fit(self, estimator: Any, data: Data) -> None:
        """With no estimator, innet trains a binary neural network."""
        rows = self.write("train.csv", data)
        if estimator is None:
            self.innet("train", rows, "--model", "bnn", "-o", self.model)
            return
        encoder = isinstance(estimator[-1], MLPRegressor)
        estimator.fit(
            data.rows, StandardScaler().fit_transform(data.rows) if encoder else data.labels
        )
        export_sklearn.export(estimator, self.model, encoder=encoder)

    def size(self, options: str) -> tuple[int, int]:
        target = ["--target", "p4-v1model", "--no-verify", "-o", self.scratch]
        self.innet("compile", self.model, *target, *options.split())
        report = json.loads((self.scratch / "report.json").read_text())
        return report["entries"], report["stages"]

    def agreement(self, estimator: Any, test: Data, *options: object) -> float:
        """In percent. A projection agrees if each value is within 1% of the largest."""
        lines = self.innet("predict", self.model, self.write("test.csv", test), *options).split()
        last = estimator[-1]
        if isinstance(last, MLPRegressor):
            expected = np.maximum(
                estimator[0].transform(test.rows) @ last.coefs_[0] + last.intercepts_[0], 0
            )
        elif isinstance(last, PCA):
            expected = estimator.transform(test.rows)
        else:
            return float(100 * np.mean(estimator.predict(test.rows).astype(str) == lines[1:]))
        errors = np.abs(np.loadtxt(lines[1:], delimiter=",") - expected).max(axis=1)
        return float(100 * np.mean(errors <= np.abs(expected).max() / 100))


def scaled(estimator: Any) -> Any:
    return make_pipeline(StandardScaler(), estimator)


def lookup_models() -> dict[str, Any]:
    return {
        "SVM": scaled(SVC(kernel="linear")),
        "naive Bayes": make_pipeline(GaussianNB()),
        "k-means": make_pipeline(KMeans(5, random_state=0)),
        "logistic regression": scaled(LogisticRegression()),
        "PCA": make_pipeline(PCA(2)),
        "autoencoder": scaled(MLPRegressor(hidden_layer_sizes=[2], random_state=0)),
    }


def agreement_study(bench: Bench) -> list[Panel]:
    train, test = (load(f"iot-{part}", range(6), IOT_WIDTHS) for part in ("train", "test"))
    bits = Panel("action bits (IoT)", "agreement, %", list(range(2, 29, 2)))
    bench.largest = np.vstack([train.rows, test.rows]).max(axis=0).tolist()
    for name, estimator in lookup_models().items():
        bench.fit(estimator, train)
        bits.lines[f"{name}, lookup"] = [
            bench.agreement(estimator, test, "--action-bits", n) for n in bits.xs
        ]

    bench.largest = []
    train, test = (load(f"landsat-{part}", range(16, 20), [8] * 4) for part in ("train", "test"))
    budgets = Panel(
        "entry budget (Landsat)", "agreement, %", [16, 64, 256, 1024, 4096, 16384], log_x=True
    )
    guided = ["--mapping", "encode", "--sample", bench.scratch / "train.csv", "--max-entries"]
    for name, last in {
        "k-means": KMeans(6, random_state=0),
        "k-NN": KNeighborsClassifier(),
    }.items():
        bench.fit(estimator := make_pipeline(last), train)
        budgets.lines[f"{name}, quadtree"] = [
            bench.agreement(estimator, test, *guided, n) for n in budgets.xs
        ]
    return [bits, budgets]


Mappings = list[tuple[Any, dict[str, str]]]
"""Estimators, each with the name and the options of each of its mappings."""


def tree_mappings(depth: int = 5, trees: int = 6) -> Mappings:
    models = {
        "tree": DecisionTreeClassifier(max_depth=depth, random_state=0),
        "forest": RandomForestClassifier(trees, max_depth=depth, random_state=0),
    }
    return [
        (make_pipeline(model), {f"{name}, {m}": f"--mapping {m}" for m in ("encode", "direct")})
        for name, model in models.items()
    ]


def all_mappings() -> Mappings:
    models = lookup_models()
    return [
        *tree_mappings(),
        (
            models["SVM"],
            {"SVM, lookup": "--slice-bits 8", "SVM, an entry a value": "--slice-bits 16"},
        ),
        (models["naive Bayes"], {"naive Bayes, lookup": "--slice-bits 8"}),
        (models["k-means"], {"k-means, quadtree": "--mapping encode"}),
        (None, {"network, direct": ""}),
    ]


def sweep(
    bench: Bench, title: str, xs: list[int], setting: Callable[[int], tuple[Data, Mappings]]
) -> list[Panel]:
    panels = [Panel(title, "entries", xs, log_y=True), Panel(title, "stages", xs)]
    for x in xs:
        data, mappings = setting(x)
        for estimator, variants in mappings:
            bench.fit(estimator, data)
            for name, options in variants.items():
                for panel, y in zip(panels, bench.size(options), strict=True):
                    panel.lines.setdefault(name, []).append(y)
    return panels


def size_study(bench: Bench) -> list[Panel]:
    iot = load("iot-train", range(6), IOT_WIDTHS)
    landsat = load("landsat-train", range(36), [8] * 36)
    return [
        *sweep(bench, "depth (IoT)", [2, 4, 6, 8, 10, 12], lambda x: (iot, tree_mappings(depth=x))),
        *sweep(
            bench, "trees (IoT)", [2, 4, 8, 12, 16], lambda x: (iot, tree_mappings(trees=x)[1:])
        ),
        *sweep(
            bench,
            "features (Landsat)",
            [2, 4, 8, 16, 32],
            lambda x: (landsat.first(x), all_mappings()),
        ),
        *sweep(
            bench,
            "bits in a feature (IoT)",
            [4, 6, 8, 10, 12, 14, 16],
            lambda x: (iot.first(3).top_bits(x), all_mappings()),
        ),
    ]


def main() -> None:
    require_shared()
    warnings.simplefilter("ignore", ConvergenceWarning)
    with tempfile.TemporaryDirectory() as scratch:
        for name, study in {"agreement": agreement_study, "sizes": size_study}.items():
            panels = study(Bench(Path(scratch)))
            print(*(panel.table() for panel in panels), sep="\n\n", end="\n\n", flush=True)
            draw(panels, ROOT / "docs" / "reference" / "plots" / f"{name}.svg")


if __name__ == "__main__":
    main()
