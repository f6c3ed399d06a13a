"""XGBoost, LightGBM and CatBoost. innet reads their own files, so this only adds what a live
estimator knows and its file does not."""

from __future__ import annotations

import json
import math
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .common import ExportError, Members, classes_of, library_of, version_of

_PIECE = 2**19  # Characters. Even if each is escaped, a piece is within innet's limit on strings.


def _saved(save: Callable[[str], Any]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        save(str(path))
        return path.read_text(encoding="utf-8")


def _is_fitted(model: Any) -> bool:
    if library_of(model) == "catboost":
        return bool(model.is_fitted())
    if type(model).__name__ != "Booster":
        return getattr(model, "_Booster", None) is not None
    try:
        return bool(model.num_features() if library_of(model) == "xgboost" else model.num_trees())
    except ValueError:  # XGBoost's own error is one.
        return False


def _xgboost(model: Any) -> tuple[str, Members]:
    if not hasattr(model, "get_booster"):
        booster = model.copy()
        booster.set_attr(best_iteration=None)  # Booster.predict takes no notice of it.
        return _saved(booster.save_model), {}
    booster = model.get_booster().copy()
    is_classifier = hasattr(model, "predict_proba")
    kind = "classifier" if is_classifier else "regressor"
    booster.set_attr(scikit_learn=json.dumps({"_estimator_type": kind}))
    if model.missing is not None and not math.isnan(model.missing):
        booster.set_attr(missing=repr(float(model.missing)))
    named = is_classifier and hasattr(model, "_le")  # Later classes are always 0, 1, ...
    return _saved(booster.save_model), {"classes": classes_of(model)} if named else {}


def _lightgbm(model: Any) -> tuple[str, Members]:
    if not hasattr(model, "booster_"):
        return model.model_to_string(), {}
    text = model.booster_.model_to_string()
    found = re.search(r"^objective=(\w+).*", text, re.MULTILINE)
    if found is None or found[1] == "custom":  # Even a classifier then predicts raw scores.
        return text, {}
    is_classifier = hasattr(model, "predict_proba")
    if is_classifier and found[1] == "cross_entropy":
        text = text.replace(found[0], "objective=binary sigmoid:1", 1)
    elif not is_classifier and found[0] == "objective=binary sigmoid:1":
        text = text.replace(found[0], "objective=cross_entropy", 1)
    elif is_classifier != (found[1] in ("binary", "multiclass", "multiclassova")):
        raise ExportError(
            f"{type(model).__name__} with the objective {found[1]!r} is not supported; "
            "export its booster_"
        )
    return text, {"classes": classes_of(model)} if is_classifier else {}


def _catboost(model: Any) -> tuple[str, Members]:
    try:
        return _saved(lambda path: model.save_model(path, format="json")), {}
    except Exception as error:  # CatBoostError has no narrower base.
        raise ExportError(f"CatBoost cannot save this model as JSON: {error}") from error


BOOSTERS: dict[str, Callable[[Any], tuple[str, Members]]] = {
    "xgboost": _xgboost,
    "lightgbm": _lightgbm,
    "catboost": _catboost,
}


def booster_members(model: Any) -> Members:
    library, name = library_of(model), type(model).__name__
    if not _is_fitted(model):
        raise ExportError(f"{name} is not fitted")
    text, members = BOOSTERS[library](model)
    return {
        "kind": "library",
        "source": f"{library} {version_of(library)} {name}",
        "library": library,
        **members,
        "file": [text[i : i + _PIECE] for i in range(0, len(text), _PIECE)],
    }
