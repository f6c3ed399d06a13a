"""Models for the engine's part, each with its schema and with rows that it was not trained on."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from cases import SHARED
from numpy.typing import NDArray
from random_models import draw_column
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

TRAINING_ROWS = 4000
VALUES = 2_000_000  # In a case's rows, at scale 1.
HEADER_TYPES = ["u1", "u8", "u8", "u16", "u16"]
SHARED_CASES = ["sk-tree-gas", "sk-tree-iot", "sk-forest-iot", "sk-logistic-iot"]


@dataclass(frozen=True)
class Case:
    name: str
    estimator: Any
    schema: dict[str, Any]
    rows: NDArray[np.float32]

    @property
    def is_of_trees(self) -> bool:
        return isinstance(self.estimator, DecisionTreeClassifier | RandomForestClassifier)


def draw_rows(random: np.random.Generator, types: list[str], count: int) -> tuple[Any, Any]:
    """Rows, and their labels."""
    labels = random.integers(random.integers(3, 9), size=count)
    columns = [draw_column(random, own, labels) for own in types]
    return np.column_stack(columns).astype(np.float32), labels


def drawn_cases(random: np.random.Generator, scale: float) -> Iterator[Case]:
    """A tree, a forest and logistic regression, on a few integers and then on many floats."""
    for is_wide in (False, True):
        width = int(random.integers(64, 129) if is_wide else random.integers(6, 17))
        types = ["f32"] * width if is_wide else random.choice(HEADER_TYPES, width).tolist()
        rows, labels = draw_rows(random, types, TRAINING_ROWS + int(VALUES * scale / width))
        features = [{"name": f"f{i}", "type": own} for i, own in enumerate(types)]
        # A sum of floats has tables only within ranges.
        ranges = [{"min": float(own.min()), "max": float(own.max())} for own in rows.T]
        ranged = [feature | own for feature, own in zip(features, ranges, strict=True)]
        seed = int(random.integers(1 << 30))
        for kind, estimator in {
            "tree": DecisionTreeClassifier(max_leaf_nodes=256, random_state=seed),
            "forest": RandomForestClassifier(10, max_depth=8, random_state=seed),
            "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
        }.items():
            estimator.fit(rows[:TRAINING_ROWS].astype(np.float64), labels[:TRAINING_ROWS])
            own = ranged if is_wide and kind == "logistic regression" else features
            name = f"{kind} on {width} {'floats' if is_wide else 'integers'}"
            yield Case(name, estimator, {"features": own}, rows[TRAINING_ROWS:])


def shared_cases(random: np.random.Generator, scale: float) -> Iterator[Case]:
    """None without ../shared. The rows are drawn from the test set, so no order can be learnt."""
    for name in SHARED_CASES if SHARED.is_dir() else []:
        folder = SHARED / "models" / name
        schema = json.loads((folder / "schema.json").read_text())
        table = pd.read_csv(next((SHARED / "data").glob(f"{name.split('-')[-1]}-test.csv*")))
        rows = table[[feature["name"] for feature in schema["features"]]].to_numpy(np.float32)
        rows = random.choice(rows, int(VALUES * scale / rows.shape[1]))
        estimator = joblib.load(folder / "model.joblib")
        yield Case(f"`{name}`", estimator, schema, np.ascontiguousarray(rows))
