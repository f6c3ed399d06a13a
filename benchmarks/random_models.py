"""Seeded random models of the kinds and sizes that users train, each with its schema."""

import json
from pathlib import Path
from typing import Any

import export_sklearn
import lightgbm
import numpy as np
import xgboost
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

KINDS = ["tree", "forest", "extra", "xgboost", "lightgbm", "linear", "bayes", "kmeans"]
TYPES = ["u1", "u4", "u8", "u8", "u12", "u16", "u16", "u24", "u32", "i8", "i16", "i32", "f32"]
FIELDS = {
    "ip.len": "u16",
    "ip.proto": "u8",
    "ip.ttl": "u8",
    "ip.id": "u16",
    "ip.flags.df": "u1",
    "ip.src": "u32",
    "ip.dst": "u32",
    "eth.type": "u16",
    "l4.srcport": "u16",
    "l4.dstport": "u16",
    "tcp.flags": "u8",
    "tcp.flags.syn": "u1",
    "tcp.flags.ack": "u1",
    "tcp.flags.fin": "u1",
    "tcp.window_size_value": "u16",
    "udp.length": "u16",
}
ROWS = 2000


def draw_features(random: np.random.Generator) -> list[dict[str, str]]:
    """Half of the schemas read headers, and the others take requests."""
    count = int(random.integers(3, 17))
    if random.random() < 0.5:
        fields = random.choice(list(FIELDS), count, replace=False)
        return [{"name": f"f{i}", "type": FIELDS[x], "field": x} for i, x in enumerate(fields)]
    return [{"name": f"f{i}", "type": x} for i, x in enumerate(random.choice(TYPES, count))]


def draw_column(
    random: np.random.Generator, kind: str, labels: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Each class has its own mean, and the classes overlap."""
    values = random.uniform(0.2, 0.8, labels.max() + 1)[labels]
    values = np.clip(values + random.normal(0, random.uniform(0.08, 0.3), len(labels)), 0, 1)
    if kind == "f32":
        scaled = (values - 0.3) * 10 ** random.uniform(-1, 4)
        return np.array(scaled.astype(np.float32), np.float64)
    # Real values seldom fill a wide field.
    bits = min(int(kind[1:]), int(random.integers(8, 25)))
    lowest = -(1 << bits - 1) if kind[0] == "i" else 0
    return np.array(np.round(values * ((1 << bits) - 1)) + lowest, np.float64)


def draw_estimator(random: np.random.Generator, kind: str, classes: int) -> Any:
    def between(low: int, high: int) -> int:
        return int(random.integers(low, high + 1))

    seeded = {"random_state": between(0, 1 << 30)}
    if kind == "tree":
        return DecisionTreeClassifier(max_depth=between(3, 12), **seeded)
    if kind in ("forest", "extra"):
        forest = RandomForestClassifier if kind == "forest" else ExtraTreesClassifier
        return forest(between(2, 12), max_depth=between(3, 8), **seeded)
    rounds = {"n_estimators": between(2, 30 if classes == 2 else 8), "n_jobs": 1}
    if kind == "xgboost":
        return xgboost.XGBClassifier(max_depth=between(2, 6), **rounds, **seeded)
    if kind == "lightgbm":
        return lightgbm.LGBMModel(
            objective="binary" if classes == 2 else "multiclass",
            num_leaves=between(4, 31),
        ).set_params(num_class=1 if classes == 2 else classes, verbose=-1, **rounds, **seeded)
    if kind == "kmeans":
        return KMeans(classes, n_init=1, **seeded)
    return RidgeClassifier(solver="svd") if kind == "linear" else GaussianNB()


def draw_model(random: np.random.Generator, kind: str, folder: Path) -> tuple[list[object], str]:
    """Writes a model and its schema. Returns the arguments that name them, and a description."""
    classes = int(random.integers(2, 13))
    features = draw_features(random)
    labels = random.permutation(np.arange(ROWS) % classes)
    rows = np.column_stack([draw_column(random, own["type"], labels) for own in features])
    estimator = draw_estimator(random, kind, classes).fit(rows, labels)
    model = folder / ("model.txt" if kind == "lightgbm" else "model.json")
    if kind == "lightgbm":
        estimator.booster_.save_model(model)
    elif kind == "xgboost":
        estimator.save_model(model)
    else:
        export_sklearn.export(estimator, model)
    (folder / "schema.json").write_text(json.dumps({"features": features}))
    source = "headers" if "field" in features[0] else "requests"
    description = f"{kind}, {classes} classes, {len(features)} features from {source}"
    return [model, "--schema", folder / "schema.json"], description
