"""What stands in front of a model: scalers, encoders and column transformers."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .common import (
    PROJECTIONS,
    ROUND,
    ExportError,
    Step,
    kind_of,
    sklearn_version,
)


@dataclass(frozen=True)
class _Indicator:
    """Where a one-hot column is 1."""

    known: dict[float, bool]  # By the number that rows hold for each category.
    unseen: bool
    missing: bool


@dataclass(frozen=True)
class Column:
    """A column that a stage sees: a feature, or an indicator of one, after some steps."""

    feature: int
    float32: bool  # Whether it is in a float32 array, where every step rounds.
    steps: tuple[Step, ...] = ()
    indicator: _Indicator | None = None

    def then(self, steps: Iterable[Step]) -> Column:
        rounding = [ROUND] if self.float32 else []
        added = [each for op, value in steps for each in ((op, float(value)), *rounding)]
        return replace(self, steps=(*self.steps, *added))

    def rounded(self) -> Column:
        return self if self.steps[-1:] == (ROUND,) else replace(self, steps=(*self.steps, ROUND))

    def is_scaled(self) -> bool:
        return any(step != ROUND for step in self.steps)

    def apply_steps(self, value: float) -> float:
        for op, *operands in self.steps:
            value = float(OPERATIONS[op](value, *operands))
        return value


OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "at_least": max,
    "at_most": min,
    "above": operator.gt,
    "round_to_f32": np.float32,
}


def stages_of(estimator: Any) -> list[Any]:
    """The stages that do something, with pipelines and parameter searches unwrapped."""
    kind = kind_of(estimator)
    if kind == "Pipeline":
        return [stage for _, step in estimator.steps for stage in stages_of(step)]
    if kind and hasattr(estimator, "best_estimator_"):
        return stages_of(estimator.best_estimator_)
    passes = kind == "FunctionTransformer" and estimator.func is None
    return [] if passes or estimator is None or isinstance(estimator, str) else [estimator]


def above(threshold: float, float32: bool) -> Step:
    """NumPy compares a float32 array with a Python number in float32."""
    return ("above", np.result_type(np.float32 if float32 else float, threshold).type(threshold))


def scaler_steps(scaler: Any, f: int, float32: bool) -> list[Step]:
    """What `scaler.transform` does to column `f`, one rounding operation at a time."""
    kind = kind_of(scaler)
    steps: list[Step] = []
    if kind == "StandardScaler":
        cast = np.float32 if float32 and sklearn_version() >= (1, 8) else np.float64
        steps += [("add", -cast(scaler.mean_[f]))] if scaler.with_mean else []
        steps += [("divide", cast(scaler.scale_[f]))] if scaler.with_std else []
    elif kind == "RobustScaler":
        steps += [("add", -scaler.center_[f])] if scaler.with_centering else []
        steps += [("divide", scaler.scale_[f])] if scaler.with_scaling else []
    elif kind == "MinMaxScaler":
        low, high = scaler.feature_range
        steps += [("multiply", scaler.scale_[f]), ("add", scaler.min_[f])]
        steps += [("at_least", low), ("at_most", high)] if scaler.clip else []
    elif kind == "MaxAbsScaler":
        steps += [("divide", scaler.scale_[f])]
        steps += [("at_least", -1), ("at_most", 1)] if getattr(scaler, "clip", False) else []
    elif kind == "Binarizer":
        steps += [above(scaler.threshold, float32)]
    elif kind in PROJECTIONS:
        raise ExportError(
            f"{kind} is supported only as a step of the pipeline itself, before a linear model or "
            "k-means; train without it"
        )
    else:
        raise ExportError(
            f"{type(scaler).__name__} is not supported at its place in front of the model; "
            "apply it to the rows first and export the steps after it or, for a scaler, "
            "use StandardScaler, MinMaxScaler, MaxAbsScaler or RobustScaler"
        )
    return steps


def _as_cell(category: Any) -> float | None:
    """The value that innet reads from a cell that holds `category`, if that is a number."""
    readers: list[Callable[[str], float]] = [
        float,
        lambda word: int(word, 0),
        ("false", "true").index,
        lambda word: int(ipaddress.IPv4Address(word)),
    ]
    for read in readers:
        with contextlib.suppress(ValueError):
            if math.isfinite(value := float(read(str(category).strip().lower()))):
                return value if value.is_integer() else float(np.float32(value))
    return None


def category_values(known: Iterable[Any], column: Column, notes: list[str]) -> list[float]:
    """What rows hold for each of an encoder's categories, but for the missing, which come last."""
    feature = column.feature
    if column.is_scaled() or column.indicator:
        raise ExportError(
            f"feature {feature} is transformed before it is taken as a category; "
            "leave it out of the scaler with a ColumnTransformer"
        )
    names = [name for name in known if name is not None and name == name]
    values = [value for name in names if (value := _as_cell(name)) is not None]
    if len(values) < len(names):
        codes = ", ".join(f"{code}={json.dumps(str(name))}" for code, name in enumerate(names))
        notes.append(f"feature {feature} takes its categories by code: {codes}")
        values = [float(code) for code in range(len(names))]
    if len(set(values)) < len(values):
        raise ExportError(f"two categories of feature {feature} are one number as an f32")
    return values


def _one_hot(encoder: Any, f: int, column: Column, notes: list[str]) -> list[Column]:
    """The columns for the encoder's input `f`: one a frequent category, then one for the rest."""
    names = encoder.categories_[f]
    values = category_values(names, column, notes)
    rare_names = getattr(encoder, "infrequent_categories_", [None] * (f + 1))[f]
    rare_words = set() if rare_names is None else {repr(name) for name in rare_names}
    rare = {code for code, name in enumerate(names) if repr(name) in rare_words}
    groups = [{code} for code in range(len(names)) if code not in rare] + ([rare] if rare else [])
    dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[f]
    unseen_is_rare = encoder.handle_unknown in ("infrequent_if_exist", "warn")

    def indicator(group: set[int]) -> _Indicator:
        unseen = unseen_is_rare and group is rare
        missing = len(names) - 1 in group if len(values) < len(names) else unseen
        return _Indicator({x: code in group for code, x in enumerate(values)}, unseen, missing)

    return [
        Column(column.feature, np.dtype(encoder.dtype) == np.float32, (), indicator(group))
        for group in groups
        if dropped not in group
    ]


def _side_by_side(transformer: Any, columns: list[Column], notes: list[str]) -> list[Column]:
    if transformer.transformer_weights:
        raise ExportError("transformer_weights is not supported; use a scaler")
    out = []
    for name, part, _ in transformer.transformers_:
        chosen = [columns[c] for c in transformer._transformer_to_input_indices[name]]
        if chosen and part != "drop":
            out += transform(stages_of(part), chosen, notes)
    float32 = all(column.float32 for column in out)
    return [replace(column, float32=float32) for column in out]


def transform(stages: Iterable[Any], columns: list[Column], notes: list[str]) -> list[Column]:
    for stage in stages:
        if kind_of(stage) == "ColumnTransformer":
            columns = _side_by_side(stage, columns, notes)
        elif kind_of(stage) == "OneHotEncoder":
            columns = [out for f, c in enumerate(columns) for out in _one_hot(stage, f, c, notes)]
        else:
            columns = [c.then(scaler_steps(stage, f, c.float32)) for f, c in enumerate(columns)]
    return columns


def input_steps(
    columns: Iterable[Column], features: int, unused: Sequence[Step], float32: bool
) -> list[Sequence[Step]]:
    """The file has one list of steps for each feature, so its columns must agree."""
    found: dict[int, Sequence[Step]] = {}
    for column in columns:
        steps = column.steps
        if column.indicator:
            # Rounding changes no match of a small category, and spares a note on precision.
            small = all(abs(value) < 2**24 for value in column.indicator.known)
            steps = (ROUND,) if small or float32 else ()
        if found.setdefault(column.feature, steps) != steps:
            raise ExportError(
                f"feature {column.feature} is transformed in two ways; give it one transformer"
            )
    return [found.get(f, unused) for f in range(features)]
