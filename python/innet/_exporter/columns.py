"""What stands in front of a model: scalers, encoders and column transformers."""

from __future__ import annotations

import contextlib
import ipaddress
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
class Words:
    """A feature's categories, where they are not all numbers."""

    words: list[str]
    unseen: str  # What innet makes of any other word.


WordsByFeature = dict[int, Words]


@dataclass(frozen=True)
class Column:
    """A column that a stage sees: a feature, or an indicator of one, after some steps."""

    feature: int
    float32: bool  # Whether it is in a float32 array, where every step rounds.
    steps: tuple[Step, ...] = ()
    indicator: _Indicator | None = None
    is_typed: bool = True  # False while float64 is only assumed.

    def as_float32(self) -> Column:
        return replace(self, float32=True, steps=(ROUND,))

    def then(self, steps: Iterable[Step]) -> Column:
        rounding = [ROUND] if self.float32 else []
        added = [each for op, value in steps for each in ((op, float(value)), *rounding)]
        return replace(self, steps=(*self.steps, *added), is_typed=True)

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
    text = str(category).strip().lower()
    if "_" in text or not text.isascii():  # Python alone takes such numbers.
        return None
    readers: list[Callable[[str], float]] = [
        float,
        lambda word: int(word, 16) if word.startswith("0x") else math.nan,
        ("false", "true").index,
        lambda word: int(ipaddress.IPv4Address(word)),
    ]
    for read in readers:
        with contextlib.suppress(ValueError):
            if math.isfinite(value := float(read(text))):
                return value
    return None


def has_fraction(values: Iterable[float]) -> bool:
    """Such categories are compared as float32, since a float32 column's 0.1 is 0.1 in rows too."""
    return not all(value.is_integer() for value in values)


def category_values(
    known: Iterable[Any], column: Column, found: WordsByFeature, unseen: str = "other"
) -> list[float]:
    """The feature's value for each category but the missing, which come last.

    That is the category itself if all are different numbers. Otherwise it is the category's
    position, and the words go into `found`.
    """
    feature = column.feature
    if column.is_scaled() or column.indicator:
        raise ExportError(
            f"feature {feature} is transformed before it is taken as a category; "
            "leave it out of the scaler with a ColumnTransformer"
        )
    names = [name for name in known if name is not None and name == name]
    values = [value for name in names if (value := _as_cell(name)) is not None]
    if has_fraction(values):
        values = [float(np.float32(value)) for value in values]
    if len(set(values)) == len(names):
        return values
    words = Words([str(name) for name in names], unseen)
    if found.setdefault(feature, words) != words:
        raise ExportError(f"feature {feature} is encoded in two ways; give it one encoder")
    return [float(code) for code in range(len(names))]


def _one_hot(encoder: Any, f: int, column: Column, words: WordsByFeature) -> list[Column]:
    """The columns for the encoder's input `f`: one a frequent category, then one for the rest."""
    names = encoder.categories_[f]
    unseen = "refused" if encoder.handle_unknown == "error" else "other"
    values = category_values(names, column, words, unseen)
    rare_names = getattr(encoder, "infrequent_categories_", [None] * (f + 1))[f]
    rare_words = set() if rare_names is None else {repr(name) for name in rare_names}
    rare = {code for code, name in enumerate(names) if repr(name) in rare_words}
    groups = [{code} for code in range(len(names)) if code not in rare] + ([rare] if rare else [])
    dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[f]
    if dropped is not None and not hasattr(encoder, "_drop_idx_after_grouping"):
        dropped = min(groups[dropped])  # Before 1.2.2, it counts the groups, not the categories.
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


def _side_by_side(transformer: Any, columns: list[Column], words: WordsByFeature) -> list[Column]:
    if transformer.transformer_weights:
        raise ExportError("transformer_weights is not supported; use a scaler")
    out = []
    for name, part, _ in transformer.transformers_:
        chosen = [columns[c] for c in transformer._transformer_to_input_indices[name]]
        if chosen and part != "drop":
            out += transform(stages_of(part), chosen, words)
    float32 = all(column.float32 for column in out)
    return [replace(column, float32=float32) for column in out]


def _was_fitted_on_float32(scaler: Any) -> bool:
    """Some scalers keep the type of their training data. StandardScaler does not."""
    kept = (getattr(scaler, name, None) for name in ("data_min_", "max_abs_", "center_"))
    return any(values is not None and values.dtype == np.float32 for values in kept)


def transform(stages: Iterable[Any], columns: list[Column], words: WordsByFeature) -> list[Column]:
    for stage in stages:
        if kind_of(stage) == "ColumnTransformer":
            columns = _side_by_side(stage, columns, words)
        elif kind_of(stage) == "OneHotEncoder":
            columns = [out for f, c in enumerate(columns) for out in _one_hot(stage, f, c, words)]
        else:
            if _was_fitted_on_float32(stage):
                columns = [c if c.is_typed else c.as_float32() for c in columns]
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
            # Rounding changes no match of a small category, and lets its feature be narrower.
            known = column.indicator.known
            small = all(abs(value) < 2**24 for value in known)
            steps = (ROUND,) if small or float32 or has_fraction(known) else ()
        if found.setdefault(column.feature, steps) != steps:
            raise ExportError(
                f"feature {column.feature} is transformed in two ways; give it one transformer"
            )
    return [found.get(f, unused) for f in range(features)]
