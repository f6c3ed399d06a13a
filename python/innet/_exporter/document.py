"""The model file's one object."""

from __future__ import annotations

from typing import Any

from .boosters import BOOSTERS, booster_members
from .columns import (
    Column,
    WordsByFeature,
    stages_of,
)
from .common import (
    ROUND,
    ExportError,
    Members,
    kind_of,
    library_of,
    version_of,
)
from .matrices import MATRICES, matrix_members
from .trees import TREES, tree_members


def _check_supported(model: Any, encoder: bool) -> None:
    name, kind = type(model).__name__, kind_of(model)
    if isinstance(model, type):
        raise ExportError(f"{model.__name__} is a class, not a fitted model")
    if not any(hasattr(model, method) for method in ("fit", "predict")):
        raise ExportError(f"an object of type {name} is not a model")
    if encoder and kind != "MLPRegressor":
        raise ExportError(f"--encoder is for the hidden layer of an MLPRegressor, not for {name}")
    if kind in ("MLPClassifier", "MLPRegressor") and not encoder:
        instead = {
            "MLPClassifier": "train a binary network with `innet train --model bnn`",
            "MLPRegressor": "pass --encoder for an autoencoder's hidden layer, or use trees",
        }
        raise ExportError(
            f"{name} is not supported: a switch cannot multiply between layers; {instead[kind]}"
        )
    if kind not in TREES and kind not in MATRICES and library_of(model) not in BOOSTERS:
        own = "it is not a class of scikit-learn, XGBoost, LightGBM or CatBoost"
        reason = "innet has no tables for it" if kind else own
        raise ExportError(
            f"{name} is not supported: {reason}; use a tree, forest or gradient boosting model, a "
            "linear model, naive Bayes, KMeans, PCA or KNeighborsClassifier"
        )


def document_of(estimator: Any, float32: bool | None, encoder: bool) -> Members:
    stages = stages_of(estimator) or [estimator]
    _check_supported(stages[-1], encoder)
    if library_of(stages[-1]) in BOOSTERS:
        if len(stages) > 1:
            raise ExportError(f"{type(stages[0]).__name__} is not supported in front of a booster")
        return {"format": "innet-model", "version": 3, **booster_members(stages[-1])}
    for stage in stages:
        if not hasattr(stage, "n_features_in_"):
            raise ExportError(f"{type(stage).__name__} is not fitted")

    kind = kind_of(stages[-1])
    steps = (ROUND,) if float32 else ()
    raw = [
        Column(f, bool(float32), steps, is_typed=float32 is not None)
        for f in range(stages[0].n_features_in_)
    ]
    words: WordsByFeature = {}
    members = (tree_members if kind in TREES else matrix_members)(stages, raw, words)
    return {
        "format": "innet-model",
        "version": 3,
        "kind": members["kind"],
        "source": f"scikit-learn {version_of('sklearn')} {kind}",
        "notes": [],
        "feature_names": list(getattr(stages[0], "feature_names_in_", [])),
        "categories": [{"feature": f, **vars(words[f])} for f in sorted(words)],
        **members,
    }
