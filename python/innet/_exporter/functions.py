"""Functions of one value, and where their results cross given numbers.

A *cut* parts the values up to and including it from those above. Given cuts on a function's
results, `Function.pull_back` finds those on its arguments by bisecting on the function itself, so
the library's own rounding decides each one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Array = Any  # One of NumPy's.

# How a function that is not quite monotone is searched around each crossing.
_ERROR = 16  # The most that it is off by, in units of its type's epsilon.
_SAMPLES = 256  # Spread over the arguments whose results are within that error.
_NEIGHBOURS = 32  # On each side.
_BATCH = 2048  # Crossings at a time.


def just_below(values: Any) -> Array:
    return np.nextafter(np.asarray(values, float), -np.inf)


def around(values: Iterable[float]) -> Array:
    """The cuts that set each value apart."""
    own = np.array(list(values), float)
    return np.union1d(just_below(own), own)


def as_type(values: Any, float32: bool) -> Array:
    with np.errstate(over="ignore"):
        return np.array(values, np.float32 if float32 else np.float64)


@dataclass(frozen=True, eq=False)
class Function:
    """Between two turns it is monotone, or it is NaN throughout."""

    name: str
    compute: Callable[[Array], Array]  # It may change its argument.
    turns: Array = field(default_factory=lambda: np.empty(0))
    float32: bool = False  # Whether its argument is.
    is_ragged: bool = False  # It rises, but rounding can make it fall by a last bit or so.
    is_discrete: bool = False  # It is constant between two turns.
    is_fill: bool = False  # It changes only missing values.

    def __call__(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.compute(as_type(values, self.float32)), float)

    def pull_back(self, cuts: Array) -> Array:
        """Cuts on the argument, between which the result passes none of the ascending `cuts`."""
        if self.is_discrete:
            return self.turns
        top = self._keys([np.inf])
        lasts = np.union1d(self._keys(self.turns), top)
        firsts = np.concatenate([-top, lasts[:-1] + 1])
        ends = np.searchsorted(cuts, [self(self._values(keys)) for keys in (firsts, lasts)])
        counts = ends.max(axis=0) - ends.min(axis=0)  # Of the cuts that each stretch crosses.
        stretch = np.repeat(np.arange(len(counts)), counts)
        crossed = cuts[np.arange(counts.sum()) + (ends.max(axis=0) - counts.cumsum())[stretch]]
        first, last = firsts[stretch], lasts[stretch]
        edges = [self._bisect(first, last, crossed, ends[0, stretch] > ends[1, stretch])]
        for i in range(0, len(crossed) if self.is_ragged else 0, _BATCH):
            some = slice(i, i + _BATCH)
            edges.append(self._ragged(first[some], edges[0][some], last[some], crossed[some]))
        return np.union1d(self.turns, self._values(np.concatenate(edges)))

    def _bisect(self, low: Array, high: Array, cuts: Array, falls: Any = False) -> Array:
        """The last key from `low` to before `high` whose result is not yet across its cut."""
        while ((middle := (low >> 1) + (high >> 1) + (low & high & 1)) != low).any():
            across = (self(self._values(middle)) > cuts) != falls
            low, high = np.where(across, low, middle), np.where(across, middle, high)
        return low

    def _ragged(self, first: Array, edge: Array, last: Array, cuts: Array) -> Array:
        """Every crossing near `edge`, which is one of them."""
        error = _ERROR * np.finfo(np.float32 if self.float32 else float).eps * np.abs(cuts)
        with np.errstate(all="ignore"):
            low = self._bisect(first, edge, cuts - error)
            high = self._bisect(edge, last, cuts + error) + 1
        stride = (high // _SAMPLES - low // _SAMPLES + 1)[:, None]
        spread = low[:, None] + stride * np.arange(_SAMPLES + 1)
        beside = edge[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
        keys = np.sort(np.hstack([spread, beside]).clip(low[:, None], high[:, None]))
        across = self(self._values(keys.ravel())).reshape(keys.shape) > cuts[:, None]
        row, i = np.nonzero(across[:, 1:] != across[:, :-1])
        return self._bisect(keys[row, i], keys[row, i + 1], cuts[row], across[row, i])

    def _keys(self, values: Any) -> Array:
        """Whole numbers that count the floats, for the greatest float up to each value."""
        own = as_type(values, self.float32)
        keys = np.abs(own).view(np.int32 if self.float32 else np.int64).astype(np.int64)
        return np.where(own < 0, -keys, keys) - (own > np.asarray(values, float))

    def _values(self, keys: Array) -> Array:
        whole, real = (np.int32, np.float32) if self.float32 else (np.int64, np.float64)
        return np.copysign(np.abs(keys).astype(whole).view(real).astype(float), keys)


def lookup(name: str, known: Mapping[float, float], unseen: float, missing: float) -> Function:
    """The function that gives each known value its own result."""
    keys = np.array(sorted(x for x, result in known.items() if result != unseen), float)
    results = np.array([*(known[x] for x in keys), missing], float)
    ends = np.append(keys, np.nan)  # NaN sorts last.

    def compute(values: Array) -> Array:
        place = np.searchsorted(ends, values)
        return np.where((ends[place] == values) | np.isnan(values), results[place], unseen)

    return Function(name, compute, around(keys), is_discrete=True)


def replacement(name: str, marker: float, fill: float) -> Function:
    """The function that gives `fill` for `marker`, which may be NaN, and keeps any other value."""
    if np.isnan(marker):
        return Function(name, lambda x: np.where(np.isnan(x), fill, x), is_fill=True)
    return Function(name, lambda x: np.where(x == marker, fill, x), around([marker]), is_fill=True)
