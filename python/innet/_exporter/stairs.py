"""Columns in front of a model that adds a term for each.

The file has one term for each feature, on its input steps. Whatever else a feature's columns add is
constant on intervals of it, and becomes its stairs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .columns import Column, Inputs, by_feature, is_lossless_in_float32, one_of_each
from .common import ROUND, ExportError, Members, Step
from .functions import Array

# A feature with no term is held at 0, where it adds the same to every score.
_HELD: tuple[Step, ...] = (("at_least", 0), ("at_most", 0))
_NEUTRAL = {"weights": 0, "centres": 0, "points": 0, "means": 0, "variances": 1}


def _line_of(columns: Sequence[Column], group: list[int], model: str) -> int | None:
    """Which of a feature's columns keeps its term."""
    is_simple = len(group) == 1 and all(each.is_fill for each in columns[group[0]].functions)
    lines = [c for c in group if is_simple or not columns[c].is_discrete()]
    for function in (each for c in lines for each in columns[c].functions if not each.is_fill):
        raise ExportError(
            f"{function.name} is supported only in front of trees or bins, since {model}'s tables "
            "need straight lines; follow it with a KBinsDiscretizer, or use a tree model"
        )
    if len(lines) > 1:
        raise ExportError(f"feature {columns[lines[0]].name} is used twice; give it one scaler")
    return lines[0] if lines else None


def _term(members: Members, c: int, values: Array) -> Array:
    """What column `c` adds to each score, with a row for each of its values."""
    if members["kind"] == "linear":
        return values[:, None] * members["weights"][:, c]
    return -0.5 * (values[:, None] - members["means"][:, c]) ** 2 / members["variances"][:, c]


def _stairs(
    members: Members, columns: Sequence[Column], group: list[int], line: int | None
) -> Members:
    edges = np.unique(np.concatenate([[], *(columns[c].edges() for c in group)]))
    points = np.append(one_of_each(edges), np.nan)
    heights = np.zeros((len(points), len(members["bias" if "bias" in members else "log_priors"])))
    missing_input, fills = 0.0, True
    for c in group:
        values = columns[c].at(points)
        fills &= not math.isnan(values[-1])
        if c != line:
            # The estimator refuses NaN. Tables must answer, so there it adds nothing.
            heights += np.nan_to_num(_term(members, c, values))
            if members["kind"] == "gaussian_bayes":
                heights -= 0.5 * np.log(2 * np.pi * members["variances"][:, c])
            continue
        missing_input = float(np.nan_to_num(values[-1]))
        unfilled = Column(0, False, columns[c].steps).at(points[:-1])
        marked = np.flatnonzero(values[:-1] != unfilled)
        undone = _term(members, c, unfilled[marked])
        if (np.abs(undone) > 1e9).any():
            raise ExportError(
                f"SimpleImputer's missing_values is too far from feature {columns[c].name}'s "
                "other values to be taken out of a score exactly; mark the gaps with NaN"
            )
        heights[marked] += _term(members, c, values[marked]) - undone
    matters = (heights[:-2] != heights[1:-1]).any(axis=1)
    return {
        "edges": edges[matters],
        "values": heights[:-1][np.append(matters, True)],
        "missing": heights[-1] if fills else [],
        "missing_input": missing_input,
    }


def needs_stairs(columns: Sequence[Column]) -> bool:
    features = {column.feature for column in columns}
    return len(features) < len(columns) or any(column.functions for column in columns)


def on_features(members: Members, columns: Sequence[Column], inputs: Inputs, model: str) -> Members:
    """`members`, whose matrices are on `columns`, with those on the features instead."""
    inputs.used |= {column.feature for column in columns}
    groups = by_feature(columns, inputs.count)
    lines = [_line_of(columns, group, model) for group in groups]
    steps = [(ROUND, *_HELD) if c is None else columns[c].steps for c in lines]
    out: Members = {"input_steps": steps}
    # Stairs also let a request leave a dropped feature missing.
    if needs_stairs(columns) or (
        not all(groups) and members["kind"] in ("linear", "gaussian_bayes")
    ):
        if members["kind"] == "neighbours":
            name = next((each.name for c in columns for each in c.functions), "a repeated feature")
            raise ExportError(f"{name} is not supported in front of {model}; use a tree model")
        out["stairs"] = []
        for f, (group, line) in enumerate(zip(groups, lines)):
            if group == [line] and not columns[group[0]].functions:
                continue
            stairs = _stairs(members, columns, group, line)
            out["stairs"].append({"feature": f, **stairs})
            if is_lossless_in_float32(stairs["edges"]):
                continue
            if line is None:
                steps[f] = _HELD
            elif steps[f][:1] == (ROUND,):
                raise ExportError(
                    f"feature {columns[line].name} is used as float32 and as float64; use one type"
                )

    kept = [f for f, c in enumerate(lines) if c is not None]
    for name in (name for name in _NEUTRAL if name in members):
        out[name] = np.full((len(members[name]), inputs.count), float(_NEUTRAL[name]))
        out[name][:, kept] = members[name][:, [lines[f] for f in kept]]
    return members | out
