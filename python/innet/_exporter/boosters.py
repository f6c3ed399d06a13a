"""XGBoost, LightGBM and CatBoost. innet reads their own files, so this only adds what a live
estimator knows and its file does not."""

from __future__ import annotations

import json
import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .columns import Column, Inputs, tree_columns
from .common import ExportError, Members, classes_of, library_of, version_of
from .functions import around, just_below, replacement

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


def check_booster_fitted(model: Any) -> None:
    if not _is_fitted(model):
        raise ExportError(f"{type(model).__name__} is not fitted")


def _xgboost(model: Any, is_in_pipeline: bool = False) -> tuple[str, Members]:
    if not hasattr(model, "get_booster"):
        booster = model.copy()
        booster.set_attr(best_iteration=None)  # Booster.predict takes no notice of it.
        return _saved(booster.save_model), {}
    booster = model.get_booster().copy()
    is_classifier = hasattr(model, "predict_proba")
    kind = "classifier" if is_classifier else "regressor"
    booster.set_attr(scikit_learn=json.dumps({"_estimator_type": kind}))
    # Without this attribute, innet looks for signs of a sparse matrix. A pipeline leaves no doubt.
    missing = math.nan if model.missing is None else float(model.missing)
    if is_in_pipeline or not math.isnan(missing):
        booster.set_attr(missing=repr(missing))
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
    if model.get_cat_feature_indices():
        raise ExportError(
            f"{type(model).__name__} with cat_features holds only hashes of its categories; load "
            'the file from save_model(path, format="json", pool=the_training_pool), or put an '
            "encoder in front of it instead"
        )
    try:
        return _saved(lambda path: model.save_model(path, format="json")), {}
    except Exception as error:  # CatBoostError has no narrower base.
        raise ExportError(f"CatBoost cannot save this model as JSON: {error}") from error


BOOSTERS: dict[str, Callable[[Any], tuple[str, Members]]] = {
    "xgboost": _xgboost,
    "lightgbm": _lightgbm,
    "catboost": _catboost,
}


def _members(model: Any, text: str, members: Members) -> Members:
    library, name = library_of(model), type(model).__name__
    return {
        "kind": "library",
        "source": f"{library} {version_of(library)} {name}",
        "library": library,
        **members,
        "file": [text[i : i + _PIECE] for i in range(0, len(text), _PIECE)],
    }


def booster_members(model: Any) -> Members:
    return _members(model, *BOOSTERS[library_of(model)](model))


Cuts = dict[int, list[float]]  # By column: all places where a split may change sides, or more.


def _xgboost_cuts(text: str) -> Cuts:
    learner = json.loads(text)["learner"]
    booster = learner["gradient_booster"]
    cuts: Cuts = defaultdict(list)
    for tree in booster.get("gbtree", booster).get("model", {}).get("trees", []):
        conditions = just_below(np.array(tree["split_conditions"], np.float32))
        codes = np.unique(tree.get("categories", []))
        for i in np.flatnonzero(np.array(tree["left_children"]) >= 0):
            is_categorical = len(codes) and tree["split_type"][i]
            own = just_below([*codes, *(codes + 1)]) if is_categorical else [conditions[i]]
            cuts[tree["split_indices"][i]].extend(own)
    missing = float(np.float32(learner["attributes"].get("missing", "nan")))
    return {c: [*own, *around([missing])] for c, own in cuts.items()}


def _lightgbm_cuts(text: str) -> Cuts:
    zero = float(np.float32(1e-35))  # A value this near to 0 is 0.
    cuts: Cuts = defaultdict(lambda: [*around([-zero, 0, zero])])
    codes: dict[int, int] = {}
    for tree in text.split("\nend of trees")[0].split("\nTree=")[1:]:
        lists = {key: own.split() for key, own in re.findall(r"^(\w+)=(.*)", tree, re.MULTILINE)}
        words = np.diff(np.array(lists.get("cat_boundaries", [0, 0]), int)).max()
        names = ("split_feature", "threshold", "decision_type")
        for column, threshold, kind in zip(*(lists.get(name, []) for name in names)):
            if int(kind) & 1:
                codes[int(column)] = max(codes.get(int(column), 0), 32 * words)
            else:
                cuts[int(column)].append(float(threshold))
    for c, count in codes.items():
        cuts[c] += [-1, *just_below(range(1, count + 1))]
    return cuts


def _catboost_cuts(text: str) -> Cuts:
    features = json.loads(text)["features_info"].get("float_features") or []
    return {
        each["flat_feature_index"]: np.array(each.get("borders") or [], np.float32).tolist()
        for each in features
    }


def booster_members_on(model: Any, columns: list[Column], inputs: Inputs) -> Members:
    """For a booster that is given `columns`."""
    inputs.used |= {column.feature for column in columns}
    library = library_of(model)
    if library == "xgboost":
        text, members = _xgboost(model, is_in_pipeline=True)
        absent = replacement("a sparse matrix", 0, math.nan)  # It leaves out its zeros.
        columns = [column.through(absent) if column.is_sparse else column for column in columns]
    else:
        text, members = BOOSTERS[library](model)
    find_cuts = {"xgboost": _xgboost_cuts, "lightgbm": _lightgbm_cuts, "catboost": _catboost_cuts}
    found = find_cuts[library](text)
    cuts = [[x for x in found.get(c, []) if not math.isnan(x)] for c in range(len(columns))]
    front = tree_columns(columns, cuts, inputs.count, rounds=library != "lightgbm")
    return _members(model, text, members | front)
