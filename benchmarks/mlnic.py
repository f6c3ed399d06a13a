"""What Q3.13 and exact keys cost ML-NIC's trees. docs/reference/fixed-point.md has the method."""

import json
import tempfile
from pathlib import Path
from typing import Any

import export_sklearn
import numpy as np
import pandas as pd
from cases import SHARED, innet, require_shared
from sklearn.compose import ColumnTransformer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

SOIL = "S"


def read(name: str, part: str) -> tuple[Any, Any]:
    rows = pd.read_csv(next((SHARED / "data").glob(f"{name.lower()}*-{part}.csv*")))
    if SOIL in rows:
        rows[SOIL] = (rows[SOIL] * 5).round().astype(int)  # The file numbers it in fifths.
    return rows.drop(columns="label"), rows["label"].to_numpy()


def train(rows: Any, labels: Any) -> Any:
    steps = MinMaxScaler(clip=True)
    if SOIL in rows:
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        steps = ColumnTransformer([("soil", one_hot, [SOIL])], remainder=steps)
    tree = DecisionTreeClassifier(max_leaf_nodes=256, random_state=1)
    return make_pipeline(steps, tree).fit(rows, labels)


def feature(column: Any, kind: str) -> dict[str, Any]:
    if column.name == SOIL:
        return {"name": SOIL, "type": "u3"}
    ends = {"min": float(column.min()), "max": float(column.max())} if kind == "q3.13" else {}
    return {"name": column.name, "type": kind} | ends


def through_tables(scratch: Path, training_rows: Any, kind: str) -> Any:
    schema = scratch / "schema.json"
    features = [feature(training_rows[name], kind) for name in training_rows]
    schema.write_text(json.dumps({"features": features}))
    arguments = [scratch / "model.json", scratch / "rows.csv", "--schema", schema]
    return np.array(innet("predict", *arguments).stdout.split()[1:], dtype=int)


def measure(name: str, scratch: Path) -> str:
    training_rows, training_labels = read(name, "train")
    rows, labels = read(name, "test")
    model = train(training_rows, training_labels)
    export_sklearn.export(model, scratch / "model.json")
    rows.to_csv(scratch / "rows.csv", index=False)

    def scores(answers: Any) -> str:
        f1 = f1_score(labels, answers, average="macro")
        return f"{100 * accuracy_score(labels, answers):.2f} / {100 * f1:.2f}"

    floating = model.predict(rows)
    cells = [name, model[-1].get_n_leaves(), f"{len(rows):,}", scores(floating)]
    for kind in ("q3.13", "f32"):
        answers = through_tables(scratch, training_rows, kind)
        cells += [scores(answers), np.count_nonzero(answers != floating)]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    require_shared()
    print("| Data | Leaves | Test rows | Floating point | Q3.13 | Changed | Exact keys | Changed |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("Mine", "Landsat", "Gas", "CICIDS"):
            print(measure(name, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
