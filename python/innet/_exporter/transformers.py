"""Scalers, imputers, encoders and the other transformers that take each column by itself."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .columns import Column, Inputs, has_fraction, is_missing, none_and_nan
from .common import PROJECTIONS, ExportError, Step, kind_of, sklearn_version
from .functions import Array, Function, around, as_type, just_below, lookup, replacement


def _compared_as(number: Any, float32: bool) -> float:
    """NumPy compares a float32 array with a Python number in float32."""
    return float(np.result_type(np.float32 if float32 else float, number).type(number))


def above(threshold: float, float32: bool) -> Step:
    return ("above", _compared_as(threshold, float32))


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
    else:
        name = type(scaler).__name__
        raise ExportError(f"{name} is not supported after a projection; train without one of them")
    return steps


def unsupported(stage: Any) -> ExportError:
    if kind_of(stage) in PROJECTIONS:
        return ExportError(
            f"{kind_of(stage)} is supported only as a step of the pipeline itself, before a linear "
            "model or k-means; train without it"
        )
    return ExportError(
        f"{type(stage).__name__} is not supported in front of a model; apply it to "
        "the rows first, and export the steps after it"
    )


def _scale(scaler: Any, f: int, column: Column, _: Inputs) -> list[Column]:
    steps = scaler_steps(scaler, f, column.float32)
    if column.is_sparse and steps and steps[0][0] == "divide":  # It then takes the reciprocal.
        steps[0] = ("multiply", 1 / scaler.scale_[f])
    return [column.then(steps)]


def _alone(stage: Any, **members: Any) -> Any:
    """A copy of `stage` for one column, whose `transform` gives an array."""
    alone = copy.copy(stage)
    vars(alone).pop("feature_names_in_", None)
    own = {"n_features_in_": 1, "_sklearn_output_config": {"transform": "default"}}
    vars(alone).update(own | members)
    return alone


def _on_numbers(transform: Callable[[Array], Array], values: Array, least: Any = None) -> Array:
    """Keeps NaN. A value that `transform` would refuse is as the nearest that it takes."""
    largest = np.finfo(values.dtype).max
    taken = np.nan_to_num(values, nan=1).clip(-largest if least is None else least, largest)
    return np.where(np.isnan(values), np.nan, transform(taken[:, None]).ravel())


# NumPy's functions that are monotone between some turns. The first kind round correctly.
_EXACT: dict[str, tuple[float, ...]] = {
    "sqrt": (just_below(0),),
    **dict.fromkeys(["absolute", "fabs", "square"], (0,)),
    **dict.fromkeys(["negative", "sign", "floor", "ceil", "rint", "trunc"], ()),
}
_RAGGED: dict[str, tuple[float, ...]] = {
    "log1p": (just_below(-1),),
    **dict.fromkeys(["log", "log2", "log10"], (just_below(0),)),
    **dict.fromkeys(["cbrt", "exp", "exp2", "expm1", "tanh", "arctan", "arcsinh"], ()),
}


def _function(stage: Any, _f: int, column: Column, _: Inputs) -> list[Column]:
    name = getattr(stage.func, "__name__", type(stage.func).__name__)
    turns = {**_EXACT, **_RAGGED}.get(name)
    if turns is None or stage.func is not getattr(np, name) or stage.kw_args:
        raise ExportError(
            f"FunctionTransformer with the function {name} is not supported: it could do anything; "
            f"use one of NumPy's {', '.join([*_RAGGED, *_EXACT])}, with no kw_args"
        )
    if column.is_sparse and name not in ("log1p", "sqrt"):
        raise _on_sparse(f"FunctionTransformer with {name}")
    function = Function(name, stage.func, np.array(turns, float), column.float32, name in _RAGGED)
    return [column.through(function)]


def _quantiles(stage: Any, f: int, column: Column, _: Inputs) -> list[Column]:
    knots = stage.quantiles_[:, f]

    def compute(values: Array) -> Array:
        return stage._transform_col(values, knots, False).astype(values.dtype)

    # It is two straight lines between knots, which need not meet to the last bit.
    turns, is_normal = around(knots[np.isfinite(knots)]), stage.output_distribution == "normal"
    return [column.through(Function(kind_of(stage), compute, turns, column.float32, is_normal))]


def _power(stage: Any, f: int, column: Column, _: Inputs) -> list[Column]:
    alone = _alone(stage, lambdas_=stage.lambdas_[[f]], standardize=False, copy=True)
    tiniest = np.nextafter(as_type(0, column.float32), as_type(1, column.float32))
    least = tiniest if stage.method == "box-cox" else None

    def compute(values: Array) -> Array:
        return _on_numbers(alone.transform, values, least)

    column = column.through(Function(kind_of(stage), compute, around([0]), column.float32, True))
    steps = scaler_steps(stage._scaler, f, column.float32) if stage.standardize else []
    return [column.then(steps)]


def _bins(stage: Any, f: int, column: Column, _: Inputs) -> list[Column]:
    own = {name: getattr(stage, name)[[f]] for name in ("bin_edges_", "n_bins_")}
    alone = _alone(stage, encode="ordinal", **own)
    if stage.dtype is not None:
        column = column.typed(stage.dtype)
        column = column.rounded() if column.float32 else column
    name, codes = kind_of(stage), range(stage.n_bins_[f])
    binning = Function(name, lambda x: _on_numbers(alone.transform, x), float32=column.float32)
    edges = binning.pull_back(np.array(codes, float))
    found = binning(np.append(edges, np.inf))

    def compute(values: Array) -> Array:
        return np.where(np.isnan(values), np.nan, found[np.searchsorted(edges, values)])

    column = column.through(Function(name, compute, edges, is_discrete=True))
    if stage.encode == "ordinal":
        return [column]
    column = replace(column, is_sparse=stage.encode == "onehot")
    return [column.through(lookup(name, {code: 1}, 0, 0)) for code in codes]


def _categorical(
    encoder: Any, f: int, column: Column, inputs: Inputs
) -> tuple[Column, list[float]]:
    """The column in which to look up the categories, and their values in it."""
    is_closed = encoder.handle_unknown == "error"
    values = inputs.category_values(encoder.categories_[f], column, is_closed)
    if len(values) < len(encoder.categories_[f]) and column.keeps_missing():
        inputs.gaps.add(column.feature)
    # Rounding loses no small category, and lets its feature be an f32, which every target takes.
    is_small = inputs.float32 is not False and all(abs(value) < 2**24 for value in values)
    if not column.is_discrete() and (is_small or has_fraction(values)):
        column = column.rounded()
    is_sparse = getattr(encoder, "sparse_output", getattr(encoder, "sparse", False))
    return column.typed(encoder.dtype, is_sparse), values


def _groups(encoder: Any, f: int) -> tuple[list[set[int]], set[int]]:
    """The positions of the categories that go together: each frequent one, and then the rest."""
    names = encoder.categories_[f]
    rare_names = getattr(encoder, "infrequent_categories_", [None] * (f + 1))[f]
    rare_words = set() if rare_names is None else {repr(name) for name in rare_names}
    rare = {code for code, name in enumerate(names) if repr(name) in rare_words}
    return [{code} for code in range(len(names)) if code not in rare], rare


def _one_hot(encoder: Any, f: int, column: Column, inputs: Inputs) -> list[Column]:
    names = encoder.categories_[f]
    column, values = _categorical(encoder, f, column, inputs)
    groups, rare = _groups(encoder, f)
    groups += [rare] if rare else []
    dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[f]
    if dropped is not None and not hasattr(encoder, "_drop_idx_after_grouping"):
        dropped = min(groups[dropped])  # Before 1.2.2, it counts the groups, not the categories.
    unseen_is_rare = encoder.handle_unknown in ("infrequent_if_exist", "warn")

    def indicator(group: set[int]) -> Function:
        unseen = unseen_is_rare and group is rare
        missing = len(names) - 1 in group if len(values) < len(names) else unseen
        listed = range(len(values)) if unseen else (code for code in group if code < len(values))
        return lookup("OneHotEncoder", {values[c]: c in group for c in listed}, unseen, missing)

    return [column.through(indicator(group)) for group in groups if dropped not in group]


def _ordinal(encoder: Any, f: int, column: Column, inputs: Inputs) -> list[Column]:
    names = encoder.categories_[f]
    column, values = _categorical(encoder, f, column, inputs)
    frequent, rare = _groups(encoder, f)
    nan = encoder._missing_indices.get(f)  # None is a category like any other, but NaN is not.
    groups = [group for group in frequent if nan not in group] + [rare]
    codes: dict[int, Any] = {c: code for code, group in enumerate(groups) for c in group}
    if nan is not None:
        codes[nan] = getattr(encoder, "encoded_missing_value", math.nan)
    unseen = math.nan if encoder.handle_unknown == "error" else encoder.unknown_value
    missing = codes[len(names) - 1] if len(values) < len(names) else unseen
    known = {value: codes[c] for c, value in enumerate(values)}
    column = column.through(lookup("OrdinalEncoder", known, unseen, missing))
    return [column.rounded() if column.float32 else column]


def _marker(imputer: Any, column: Column, inputs: Inputs) -> float:
    """The value that `imputer` takes for a gap."""
    marker = inputs.number(column, imputer.missing_values)
    is_float = isinstance(imputer.missing_values, float)
    return _compared_as(imputer.missing_values, column.float32) if is_float else marker


def indicate_gaps(indicator: Any, columns: list[Column], inputs: Inputs) -> list[Column]:
    """The columns of a MissingIndicator."""
    out = []
    for column in (columns[f] for f in indicator.features_):
        marker = _marker(indicator, column, inputs)
        known = {} if math.isnan(marker) else {marker: 1}
        inputs.gaps |= set() if known else {column.feature}
        out.append(column.through(lookup("MissingIndicator", known, 0, not known)))
    return out


def _impute(imputer: Any, f: int, column: Column, inputs: Inputs) -> list[Column]:
    marker, fill = _marker(imputer, column, inputs), imputer.statistics_[[f]]
    if fill[0] is None:
        raise none_and_nan(column)
    if is_missing(fill[0]) and not getattr(imputer, "keep_empty_features", False):
        return []
    # Only an imputer with indicators shows which columns had gaps.
    if math.isnan(marker) and not imputer.add_indicator:
        inputs.gaps.add(column.feature)
    if getattr(imputer, "_fit_dtype", None) == np.dtype(object):
        column = column.typed(float)
    number = inputs.number(column, fill.astype(getattr(imputer, "_fill_dtype", fill.dtype))[0])
    filling = replacement("SimpleImputer", marker, float(as_type(number, column.float32)))
    return [column.through(filling)]


def _on_sparse(name: str) -> ExportError:
    return ExportError(
        f"{name} is not supported on a sparse matrix; give the steps before it "
        "sparse_output=False or sparse_threshold=0"
    )


_SCALERS = ("StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler", "Binarizer")
TRANSFORMERS: dict[str, Callable[[Any, int, Column, Inputs], list[Column]]] = {
    **dict.fromkeys(_SCALERS, _scale),
    "FunctionTransformer": _function,
    "QuantileTransformer": _quantiles,
    "PowerTransformer": _power,
    "KBinsDiscretizer": _bins,
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": _ordinal,
    "SimpleImputer": _impute,
}


def transform_each(stage: Any, columns: list[Column], inputs: Inputs) -> list[Column]:
    kind = kind_of(stage)
    if kind in ("SimpleImputer", "QuantileTransformer") and any(c.is_sparse for c in columns):
        raise _on_sparse(kind)
    out = [new for f, c in enumerate(columns) for new in TRANSFORMERS[kind](stage, f, c, inputs)]
    if getattr(stage, "add_indicator", False):
        out += indicate_gaps(stage.indicator_, columns, inputs)
    return out
