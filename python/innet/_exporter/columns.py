"""The columns that a pipeline's stages hand on, each a function of one feature."""

from __future__ import annotations

import contextlib
import datetime
import ipaddress
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .common import ROUND, ExportError, Members, Step
from .functions import Array, Function, as_type

LARGEST = np.finfo(float).max

OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "at_least": np.maximum,
    "at_most": np.minimum,
    "above": lambda x, threshold: np.where(np.isnan(x), x, x > threshold),
    "round_to_f32": lambda x: as_type(x, float32=True),
}


def _as_function(op: Step | Function) -> Function:
    if isinstance(op, Function):
        return op
    name, *operands = op
    is_above = name == "above"
    turns = np.array(operands if is_above else [], float)
    return Function(name, lambda x: OPERATIONS[name](x, *operands), turns, is_discrete=is_above)


@dataclass(frozen=True)
class Column:
    """A feature after some operations: input steps, which innet can do, and other functions."""

    feature: int
    float32: bool  # Whether it is in a float32 array, where every step rounds.
    ops: tuple[Step | Function, ...] = ()
    is_typed: bool = True  # False while it has the rows' type, and float64 is only assumed.
    is_sparse: bool = False
    name: str = ""  # The feature's, for messages.

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(op for op in self.ops if not isinstance(op, Function))

    @property
    def functions(self) -> list[Function]:
        return [op for op in self.ops if isinstance(op, Function)]

    def then(self, steps: Iterable[Step]) -> Column:
        rounding = [ROUND] if self.float32 else []
        return self.through(*(each for op, x in steps for each in ((op, float(x)), *rounding)))

    def through(self, *ops: Step | Function) -> Column:
        return replace(self, ops=(*self.ops, *ops))

    def typed(self, dtype: Any, is_sparse: bool = False) -> Column:
        return replace(
            self, float32=np.dtype(dtype) == np.float32, is_typed=True, is_sparse=is_sparse
        )

    def rounded(self) -> Column:
        return self if self.ops[-1:] == (ROUND,) else self.through(ROUND)

    def is_scaled(self) -> bool:
        return any(step != ROUND for step in self.steps)

    def is_raw(self) -> bool:
        """Whether it holds what the rows hold, but for any gaps that are filled."""
        return not self.is_scaled() and all(each.is_fill for each in self.functions)

    def is_discrete(self) -> bool:
        return any(_as_function(op).is_discrete for op in self.ops)

    def at(self, values: Any) -> Array:
        """The column's values for some of the feature's."""
        values = np.asarray(values, float)
        for op in self.ops:
            values = _as_function(op)(values)
        return values

    def keeps_missing(self) -> bool:
        return math.isnan(self.at([np.nan])[0])

    def edges(self, cuts: Iterable[float] = ()) -> Array:
        """Cuts on the feature, between which the column passes none of `cuts` and makes no jump."""
        edges = np.unique(np.array(list(cuts), float))
        for op in reversed(self.ops):
            edges = _as_function(op).pull_back(edges)
        return edges[np.abs(edges) < LARGEST]  # An infinity goes with the last finite value.


def one_of_each(edges: Array) -> Array:
    """A value from each interval."""
    return np.append(edges, LARGEST)


def is_lossless_in_float32(edges: Array) -> bool:
    """Whether rounding takes no value across an edge. The feature can then be an f32."""
    return bool((as_type(edges, True) != as_type(np.nextafter(edges, np.inf), True)).all())


def is_missing(value: Any) -> bool:
    """For None, NaN, and pandas' NA, which cannot be compared."""
    return value is None or ((value == value) is not True and (value == value) is not np.True_)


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


def _check_categories(known: Sequence[Any], column: Column) -> None:
    times = (np.datetime64, np.timedelta64, datetime.date, datetime.timedelta)
    if any(isinstance(name, times) for name in known):
        raise ExportError(
            f"feature {column.name} has dates or times as categories; train on numbers or text"
        )
    # An imputer fills only one of None and NaN, and to an encoder they are two categories.
    is_filled = column.is_raw() and not column.keeps_missing()
    if sum(map(is_missing, known)) + is_filled > 1:
        raise none_and_nan(column)


def none_and_nan(column: Column) -> ExportError:
    return ExportError(
        f"the pipeline tells None from NaN in feature {column.name}, and to innet both are "
        "missing; train on frame.fillna(np.nan), so that every gap is NaN"
    )


def has_fraction(values: Iterable[float]) -> bool:
    """Such categories are compared as float32, since a float32 column's 0.1 is 0.1 in rows too."""
    return not all(value.is_integer() for value in values)


@dataclass
class Inputs:
    """What the stages show of the pipeline's inputs. A late stage can show what an early one
    needed to know, so they are gone through again until this no longer changes."""

    count: int
    float32: bool | None  # As the caller stated it.
    names: Sequence[str] = ()
    narrow: set[int] = field(default_factory=set)  # The features that were float32 in training.
    gaps: set[int] = field(default_factory=set)  # Those that may have had gaps.
    closed: set[int] = field(default_factory=set)  # Those whose unseen words are refused.
    used: set[int] = field(default_factory=set)  # Those that reach the model.
    # The features of words: their categories, and the words that only an imputer names.
    categories: dict[int, dict[str, None]] = field(default_factory=dict)
    fillers: dict[int, dict[str, None]] = field(default_factory=dict)

    def columns(self) -> list[Column]:
        names = [f'"{name}"' for name in self.names] or map(str, range(self.count))
        return [
            Column(f, True, (ROUND,), name=name)
            if self.float32 or f in self.narrow
            else Column(f, False, is_typed=self.float32 is not None, name=name)
            for f, name in enumerate(names)
        ]

    def words(self, feature: int) -> list[str]:
        """In the order of their codes."""
        return list({**self.categories.get(feature, {}), **self.fillers.get(feature, {})})

    def number(self, column: Column, value: Any) -> float:
        """What stands in `column` for an imputer's marker or fill."""
        if is_missing(value):
            return math.nan
        number = float(value) if isinstance(value, numbers.Real) else _as_cell(value)
        if number is not None and not (column.is_raw() and self.words(column.feature)):
            return number
        if not column.is_raw():
            raise ExportError(f"feature {column.name} is a number, but is imputed with {value!r}")
        self.fillers.setdefault(column.feature, {})[str(value)] = None
        return float(self.words(column.feature).index(str(value)))

    def category_values(
        self, known: Sequence[Any], column: Column, is_closed: bool = False
    ) -> list[float]:
        """The column's value for each category but the missing, which come last.

        That is the category itself if all are different numbers, and otherwise its word's code.
        """
        feature, names = column.feature, [name for name in known if not is_missing(name)]
        _check_categories(known, column)
        if column.is_discrete():
            return [float(name) for name in names]
        if not column.is_raw():
            raise ExportError(
                f"feature {column.name} is transformed before it is taken as a category; "
                "leave it out of the scaler with a ColumnTransformer"
            )
        values = [value for name in names if (value := _as_cell(name)) is not None]
        if has_fraction(values):
            values = [float(np.float32(value)) for value in values]
        if len(set(values)) == len(names) and not self.words(feature):
            return values
        self.categories.setdefault(feature, {}).update(dict.fromkeys(map(str, names)))
        self.closed |= {feature} if is_closed else set()
        codes = {word: float(code) for code, word in enumerate(self.words(feature))}
        return [codes[str(name)] for name in names]

    def settle(self, walk: Callable[[list[Column]], Any]) -> Any:
        """What `walk` makes of the features' columns, once it shows nothing new."""
        while True:
            before = (set(self.narrow), self.members()["categories"])
            result = walk(self.columns())
            if before == (self.narrow, self.members()["categories"]):
                return result

    def members(self) -> Members:
        unseen = ("other", "refused")
        return {
            "categories": [
                {"feature": f, "words": self.words(f), "unseen": unseen[f in self.closed]}
                for f in sorted({*self.categories, *self.fillers})
            ],
            "learnt_missing": sorted(self.gaps),
            "dropped": sorted(set(range(self.count)) - self.used),
        }


def by_feature(columns: Sequence[Column], features: int) -> list[list[int]]:
    """The positions of each feature's columns."""
    groups: list[list[int]] = [[] for _ in range(features)]
    for c, column in enumerate(columns):
        groups[column.feature].append(c)
    return groups


def tree_columns(
    columns: Sequence[Column], cuts: Sequence[Iterable[float]], features: int, rounds: bool = False
) -> Members:
    """`input_steps` and `columns`, for trees that compare each column only with its `cuts`, and
    that round it to float32 first if `rounds`."""
    steps: list[Sequence[Step]] = []
    stated: list[Members] = [{"feature": column.feature} for column in columns]
    for group in by_feature(columns, features):
        if len(group) == 1 and not columns[group[0]].functions:
            steps.append(columns[group[0]].steps)
            continue
        for c in group:
            stated[c] |= _intervals(
                columns[c].rounded() if rounds else columns[c],
                np.unique(np.array(list(cuts[c]), float)),
            )
        narrow = all(is_lossless_in_float32(stated[c]["edges"]) for c in group)
        steps.append([ROUND] if narrow else [])
    return {"input_steps": steps, "columns": stated}


def _intervals(column: Column, cuts: Array) -> Members:
    edges = column.edges(cuts)
    values = column.at(np.append(one_of_each(edges), np.nan))
    ranks = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))[:-1]
    matters = ranks[:-1] != ranks[1:]
    kept = values[np.append(matters, [True, True])].clip(-LARGEST, LARGEST)
    *written, missing = (None if math.isnan(value) else value for value in kept.tolist())
    return {"edges": edges[matters], "values": written, "missing": missing}
