"""Rows as users hold them, in the forms that the compiled module reads in place."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import Error
from ._options import existing

# Numbers and no words, or the positions of words. A negative position is a missing value.
Column = tuple[NDArray[Any], list[str] | None]


class Columns(NamedTuple):
    """A table whose columns are fetched only if they are needed."""

    rows: int
    width: int
    names: list[str]
    column: Callable[[int], Column]


Table = NDArray[Any] | Columns

_NUMBERS = frozenset(map(np.dtype, "?bhilqBHILQfd"))


def rows_of(data: Any) -> Table | str:
    """A table, or the name of a file that exists."""
    if type(data) is np.ndarray and data.dtype in _NUMBERS:
        return data
    return existing(data) if isinstance(data, str | os.PathLike) else table_of(data)


def table_of(data: Any) -> Table:
    """Takes NumPy's arrays, pandas' and Polars' frames, a dict of columns, or a list of rows."""
    if _is(data, "pandas", "Series"):  # One row, whose index has the names.
        data = data.to_frame().T
    if _is(data, "pandas", "DataFrame"):
        names = [] if list(data.columns) == list(range(data.shape[1])) else data.columns
        return _columns(len(data), data.shape[1], names, lambda c: data.iloc[:, c])
    if _is(data, "polars", "DataFrame"):
        return _columns(data.height, data.width, data.columns, data.to_series)
    if _is(data, "pyarrow", "Table"):
        return _columns(data.num_rows, data.num_columns, data.column_names, data.column)
    if isinstance(data, Mapping):
        return _named_columns({name: _at_least_1d(values) for name, values in data.items()})
    if hasattr(data, "toarray"):
        raise TypeError("a sparse matrix's empty cells could be 0 or missing; give a dense one")
    if isinstance(data, str | bytes) or not (
        isinstance(data, Sequence) or hasattr(data, "__array__")
    ):
        raise TypeError(f"the rows must be an array or a data frame, not {type(data).__name__}")
    return _array_table(_array_of(data))


def with_labels(table: Table, name: str, labels: Any) -> Columns:
    """`table` with one more column. It takes the place of any other of that name."""
    if not isinstance(table, Columns):
        if table.ndim != 2:
            raise Error(f"the rows must have two dimensions, and these have {table.ndim}")
        array = table
        table = _columns(len(array), array.shape[1], [], lambda c: array[:, c])
    if np.shape(labels) != (table.rows,):
        raise Error(
            f"there are {table.rows} rows, but the labels have the shape {np.shape(labels)}"
        )
    names, others = table.names or [""] * table.width, table.column
    kept = [c for c in range(table.width) if names[c] != name]
    return Columns(
        table.rows,
        len(kept) + 1,
        [*(names[c] for c in kept), name],
        lambda c: others(kept[c]) if c < len(kept) else _words(labels),
    )


def _is(value: Any, package: str, kind: str) -> bool:
    """It imports nothing, since no value is of a package that has not been imported."""
    return isinstance(value, getattr(sys.modules.get(package), kind, ()))


def _at_least_1d(values: Any) -> Any:
    return values if np.ndim(values) > 0 else [values]


def _array_of(data: Any) -> NDArray[Any]:
    if isinstance(data, np.ma.MaskedArray):
        kind = np.float64 if data.dtype.kind in "biuf" else object
        return np.where(np.ma.getmaskarray(data), np.nan, data.data.astype(kind))
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise Error("the rows do not all have the same length") from error
    # Beside text, NumPy would turn a list's numbers and its NaN into text too.
    return np.asarray(data, object) if array.dtype.kind == "U" else array


def _array_table(array: NDArray[Any]) -> Table:
    if array.dtype.names:
        return _named_columns({name: _at_least_1d(array[name]) for name in array.dtype.names})
    if array.dtype.kind in "biuf":
        return _numbers(array)
    if array.ndim not in (1, 2):
        raise Error(f"the rows must have two dimensions, and these have {array.ndim}")
    rows = np.atleast_2d(array)
    return _columns(len(rows), rows.shape[1], [], lambda c: rows[:, c])


def _named_columns(columns: dict[Any, Any]) -> Columns:
    values = list(columns.values())
    return _columns(len(values[0]) if values else 0, len(values), columns, values.__getitem__)


def _columns(rows: int, width: int, names: Any, values_of: Callable[[int], Any]) -> Columns:
    texts = [str(name) for name in names]

    def column(c: int) -> Column:
        try:
            return _column(values_of(c))
        except TypeError as error:
            raise TypeError(f"column {texts[c] if texts else c!r}: {error}") from None

    return Columns(rows, width, texts, column)


def _column(values: Any) -> Column:
    if _is(values, "pandas", "Series") and not isinstance(values.dtype, np.dtype):
        if values.dtype.kind not in "biuf":
            return _words(values)
        values = values.to_numpy(np.float64, na_value=np.nan)
    array = _array_of(values)
    if array.dtype.kind in "biuf":
        return _numbers(array), None
    if array.dtype.kind not in "OUT":
        raise TypeError(f"values of type {array.dtype} are neither numbers nor text")
    return _words(array)


def _numbers(array: NDArray[Any]) -> NDArray[Any]:
    """Only rare types are copied: those in another byte order, and floats of other widths."""
    return array if array.dtype in _NUMBERS else array.astype(np.float64)


def _words(values: Any) -> Column:
    import pandas

    codes, words = pandas.factorize(
        values if _is(values, "pandas", "Series") else _array_of(values)
    )
    # A float32 is the double that it equals, and not the shortest decimal that rounds to it.
    return codes, [str(float(w) if isinstance(w, np.floating) else w) for w in words]
