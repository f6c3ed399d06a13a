"""Pipelines, and the stages that choose columns or put them side by side."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .columns import Column, Inputs
from .common import ExportError, kind_of, library_of
from .transformers import TRANSFORMERS, indicate_gaps, transform_each, unsupported


def stages_of(estimator: Any) -> list[Any]:
    """The stages that act when it predicts, with pipelines, searches and the like unwrapped."""
    kind = kind_of(estimator)
    if kind == "Pipeline":
        return [stage for _, step in estimator.steps for stage in stages_of(step)]
    if kind == "FrozenEstimator":
        return stages_of(estimator.estimator)
    if kind.endswith("SearchCV"):
        if not hasattr(estimator, "best_estimator_"):
            raise ExportError(f"{kind} is not fitted, or has refit=False")
        return stages_of(estimator.best_estimator_)
    passes = kind == "FunctionTransformer" and estimator.func is None
    is_sampler = hasattr(estimator, "fit_resample") and not hasattr(estimator, "transform")
    skipped = passes or is_sampler or estimator is None or isinstance(estimator, str)
    return [] if skipped else [estimator]


def front_and_model(estimator: Any) -> tuple[list[Any], Any]:
    *front, model = stages_of(estimator) or [estimator]
    if kind_of(model) in ("RFE", "RFECV"):  # It selects, and then predicts too.
        check_fitted(model)
        inner, last = front_and_model(model.estimator_)
        return [*front, model, *inner], last
    return front, model


def described(stage: Any, name: str) -> Any:
    """A stage's `n_features_in_` or `feature_names_in_`, or None."""
    if kind_of(stage) != "FeatureUnion":
        return getattr(stage, name, None)
    firsts = (first for _, part in stage.transformer_list for first in stages_of(part)[:1])
    return next((own for each in firsts if (own := described(each, name)) is not None), None)


def check_fitted(stage: Any) -> None:
    if described(stage, "n_features_in_") is None:
        raise ExportError(f"{type(stage).__name__} is not fitted")


def _side_by_side(stage: Any, columns: list[Column], inputs: Inputs) -> list[Column]:
    is_union = kind_of(stage) == "FeatureUnion"
    out = []
    for name, part, *_ in stage.transformer_list if is_union else stage.transformers_:
        chosen = columns
        if not is_union:
            chosen = [columns[c] for c in stage._transformer_to_input_indices[name]]
        if not chosen or part == "drop":
            continue
        made = transform(stages_of(part), chosen, inputs)
        if (weight := (stage.transformer_weights or {}).get(name)) is not None:
            if not weight > 0 or isinstance(weight, np.generic):
                raise ExportError("transformer_weights must be Python numbers above 0")
            made = [
                c.then([("multiply", np.float32(weight) if c.float32 else weight)]) for c in made
            ]
        out += made
    is_sparse = any(c.is_sparse for c in out) if is_union else stage.sparse_output_
    out = [replace(column, is_sparse=is_sparse) for column in out]
    return out if _gives_frames(stage) else _in_one_array(out)


def _gives_frames(stage: Any) -> bool:
    """In a data frame, each column keeps its own type."""
    default = sys.modules["sklearn"].get_config().get("transform_output", "default")
    return bool(getattr(stage, "_sklearn_output_config", {}).get("transform", default) != "default")


def _in_one_array(columns: list[Column]) -> list[Column]:
    float32 = all(column.float32 for column in columns)
    return [replace(column, float32=float32) for column in columns]


def _was_fitted_on_float32(stage: Any) -> bool:
    """Some stages keep the type of their training data. StandardScaler does not."""
    kept = (getattr(stage, name, None) for name in ("data_min_", "max_abs_", "center_", "lambdas_"))
    types = [getattr(stage, "_fit_dtype", None), *(getattr(each, "dtype", None) for each in kept)]
    return any(each == np.float32 for each in types)


def is_selector(stage: Any) -> bool:
    return library_of(stage) == "sklearn" and hasattr(stage, "get_support")


def transform(stages: Iterable[Any], columns: list[Column], inputs: Inputs) -> list[Column]:
    for stage in stages:
        kind = kind_of(stage)
        joins = kind in ("ColumnTransformer", "FeatureUnion")
        if not (joins or kind in TRANSFORMERS or kind == "MissingIndicator" or is_selector(stage)):
            raise unsupported(stage)
        if kind not in ("FunctionTransformer", "FeatureUnion", "Binarizer"):  # They learn nothing.
            check_fitted(stage)
        if _was_fitted_on_float32(stage):
            inputs.narrow |= {column.feature for column in columns if not column.is_typed}
        keeps_types = kind == "FunctionTransformer" or (is_selector(stage) and _gives_frames(stage))
        if not (joins or keeps_types):
            columns = _in_one_array(columns)
        if joins:
            columns = _side_by_side(stage, columns, inputs)
        elif kind == "MissingIndicator":
            columns = indicate_gaps(stage, columns, inputs)
        elif is_selector(stage):
            columns = [columns[c] for c in stage.get_support(indices=True)]
        else:
            columns = transform_each(stage, columns, inputs)
    return columns
