"""The model file's one object."""

from __future__ import annotations

from typing import Any

import sklearn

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
)
from .matrices import MATRICES, matrix_members
from .trees import TREES, tree_members


def _check_supported(model: Any, encoder: bool) -> None:
    name, kind = type(model).__name__, kind_of(model)
    if type(model).__module__.split(".")[0] in ("xgboost", "lightgbm"):
        raise ExportError(f"{name} needs no export: give innet the file from save_model")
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
    if kind not in TREES and kind not in MATRICES:
        reason = "innet has no tables for it" if kind else "it is not one of scikit-learn's classes"
        raise ExportError(
            f"{name} is not supported: {reason}; use a tree, forest or gradient boosting model, a "
            "linear model, naive Bayes, KMeans, PCA or KNeighborsClassifier"
        )


def document_of(estimator: Any, float32: bool | None, encoder: bool) -> Members:
    stages = stages_of(estimator) or [estimator]
    _check_supported(stages[-1], encoder)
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
        "source": f"scikit-learn {sklearn.__version__} {kind}",
        "notes": [],
        "feature_names": list(getattr(stages[0], "feature_names_in_", [])),
        "categories": [{"feature": f, **vars(words[f])} for f in sorted(words)],
        **members,
    }
