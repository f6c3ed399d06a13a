"""The model file's one object."""

from __future__ import annotations

from typing import Any

from .boosters import BOOSTERS, booster_members, booster_members_on, check_booster_fitted
from .columns import Inputs
from .committees import COMMITTEES, ensemble_of
from .common import ExportError, Members, kind_of, library_of, version_of
from .matrices import MATRICES, matrix_members
from .stages import check_fitted, described, front_and_model, transform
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
    if kind == "AdaBoostRegressor":
        raise ExportError(
            f"{name} is not supported: it takes a median, and tables add; use gradient boosting"
        )
    if kind not in (*TREES, *COMMITTEES, *MATRICES) and library_of(model) not in BOOSTERS:
        own = "it is not a class of scikit-learn, XGBoost, LightGBM or CatBoost"
        reason = "innet has no tables for it" if kind else own
        raise ExportError(
            f"{name} is not supported: {reason}; use a tree, forest or gradient boosting model, a "
            "linear model, naive Bayes, KMeans, PCA or KNeighborsClassifier"
        )


def _of_inputs(stages: list[Any], name: str) -> Any:
    """What the first stage knows of its inputs. One that learns nothing may not know."""
    for stage in stages:
        if described(stage, "n_features_in_") is not None:
            return described(stage, name)
        if kind_of(stage) not in ("FunctionTransformer", "Binarizer"):
            transform([stage], [], Inputs(0, None))  # Names one that is not supported at all.
            check_fitted(stage)
    return None


def document_of(estimator: Any, float32: bool | None, encoder: bool) -> Members:
    front, model = front_and_model(estimator)
    _check_supported(model, encoder)
    start = {"format": "innet-model", "version": 3}
    is_booster = library_of(model) in BOOSTERS
    (check_booster_fitted if is_booster else check_fitted)(model)
    if is_booster and not front:
        return start | booster_members(model)

    count = _of_inputs([*front, model], "n_features_in_")
    names = _of_inputs([*front, model], "feature_names_in_")
    inputs = Inputs(count, float32, [] if names is None else list(names))
    if is_booster:
        columns = inputs.settle(lambda raw: transform(front, raw, inputs))
        members = booster_members_on(model, columns, inputs)
    elif kind_of(model) in MATRICES:
        members = matrix_members(front, model, inputs)
    else:
        content = inputs.settle(lambda raw: ensemble_of(estimator, raw, inputs))
        members = tree_members(content, inputs)
    return {
        **start,
        "kind": members["kind"],
        "source": f"scikit-learn {version_of('sklearn')} {kind_of(model)}",
        "notes": [],
        "feature_names": inputs.names,
        **inputs.members(),
        **members,
    }
