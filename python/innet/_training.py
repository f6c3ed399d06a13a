"""innet's own trainers, and scores."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._errors import Error
from ._keywords import keywords
from ._labels import labels_like
from ._model import Model, infer_schema, loaded
from ._options import ScoreOptions, TrainOptions, is_schema
from ._tables import Table, rows_of, with_labels

if TYPE_CHECKING:
    from typing_extensions import Unpack


def train(
    X: Any, y: Any = None, *, model: str = "forest", **options: Unpack[TrainOptions]
) -> Model:
    """Trains a model, as `innet train` does.

    Args:
        X: An array or a frame, or the path of a CSV file, a capture or a folder of captures.
        y: The labels of an array or a frame. Without it, they are in the column `label`.
        model: The kind, such as "tree", "forest", "boost", or "best" for the best that fits.
        options: The command's flags, such as `max_depth=8` or `flows=True`.
    """
    rows = _labelled(X, y, options.get("label"))
    if not is_schema(options.get("schema")):
        options["schema"] = infer_schema(options["schema"])
    source, notes, summary, importances = _core.train(rows, keywords({"model": model, **options}))
    trained = Model(source, {})
    trained.notes = [note.removeprefix("model.json: ") for note in notes] + summary.splitlines()
    trained.feature_importances_ = importances if importances.size else None
    if y is not None:
        import pandas

        distinct = pandas.unique(np.asarray(y))
        trained.classes_ = labels_like(trained.classes_, source.classes, distinct)
    return trained


def evaluate(model: Any, X: Any, y: Any = None, **options: Unpack[ScoreOptions]) -> Any:
    """Scores a model's tables on `X` and `y`, which are as in `train`.

    Returns what `innet evaluate --json` prints, as a dict: the accuracy, each class's precision,
    recall and F1, their means, and the confusion matrix.
    """
    rows = _labelled(X, y, options.get("label"))
    return json.loads(_core.evaluate(loaded(model)._tables(), rows, keywords(options)))


def _labelled(X: Any, y: Any, label: str | None) -> Table | str:
    rows = rows_of(X)
    if y is None:
        return rows
    if isinstance(rows, str):
        raise Error(f"{rows}: a file has its own labels, so give no y")
    return with_labels(rows, label or "label", y)
