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
    names: list[str]
    column: Callable[[int], Column]


Table = NDArray[Any] | Columns

_NUMBERS = frozenset(map(np.dtype, "?bhilqBHILQfd"))


def rows_of(data: Any, has_one_feature: bool = False) -> Table | str:
    """A table, or the name of a file that exists."""
    if type(data) is np.ndarray and data.dtype in _NUMBERS:
        return data
    if isinstance(data, str | os.PathLike):
        return existing(data)
    return table_of(data, has_one_feature)


def table_of(data: Any, has_one_feature: bool = False) -> Table:
    """Values in one dimension are one row, or with `has_one_feature` a column."""
    data = _as_frame(data, has_one_feature)
    if _is(data, "pandas", "DataFrame"):
        return _columns(len(data), data.columns, lambda c: data.iloc[:, c])
    if _is(data, "polars", "DataFrame"):
        return _columns(data.height, data.columns, data.to_series)
    if _is(data, "pyarrow", "Table") or _is(data, "pyarrow", "RecordBatch"):
        return _columns(data.num_rows, data.column_names, data.column)
    if isinstance(data, Mapping):
        return _named_columns({name: _at_least_1d(values) for name, values in data.items()})
    if hasattr(data, "toarray"):
        raise TypeError("a sparse matrix's empty cells could be 0 or missing; give a dense one")
    # As an array, another library's frame would lose its names.
    is_array = isinstance(data, Sequence) or hasattr(type(data), "__array__")
    if (
        not is_array
        or isinstance(data, str | bytes)
        or {"columns", "column_names"} & set(dir(type(data)))
    ):
        kind = f"{type(data).__module__}.{type(data).__name__}".removeprefix("builtins.")
        raise TypeError(
            f"the rows must be an array, or a pandas, Polars or Arrow frame, not {kind}"
        )
    return _array_table(_array_of(data), has_one_feature)


def _as_frame(data: Any, has_one_feature: bool) -> Any:
    """A frame for the other things whose values have names. All else stays as it is."""
    if _is(data, "pandas", "Series"):
        is_column = has_one_feature and not (len(data) == 1 and isinstance(data.index[0], str))
        return data.to_frame() if is_column else data.to_frame().T
    if _is(data, "polars", "Series") and hasattr(data.dtype, "fields"):
        return data.struct.unnest()
    if hasattr(data, "_asdict"):
        return data._asdict()
    first = data[0] if isinstance(data, list | tuple) and data else None
    if isinstance(first, Mapping) or hasattr(first, "_fields") or _is(first, "pandas", "Series"):
        import pandas

        return pandas.DataFrame(data)
    return data


def with_labels(table: Table, name: str, labels: Any) -> Columns:
    """`table` with one more column. It takes the place of any other of that name."""
    if not isinstance(table, Columns):
        if table.ndim != 2:
            raise Error(f"the rows must have two dimensions, and these have {table.ndim}")
        array = table
        table = _columns(len(array), range(array.shape[1]), lambda c: array[:, c])
    if np.shape(labels) != (table.rows,):
        raise Error(
            f"there are {table.rows} rows, but the labels have the shape {np.shape(labels)}"
        )
    names, others = table.names, table.column
    kept = [c for c in range(len(names)) if names[c] != name]
    return Columns(
        table.rows,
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


def _array_table(array: NDArray[Any], has_one_feature: bool) -> Table:
    if array.dtype.names:
        return _named_columns({name: _at_least_1d(array[name]) for name in array.dtype.names})
    if array.dtype.kind in "biuf":
        return _numbers(array)
    if array.ndim not in (1, 2):
        raise Error(f"the rows must have two dimensions, and these have {array.ndim}")
    rows = array[:, None] if array.ndim == 1 and has_one_feature else np.atleast_2d(array)
    return _columns(len(rows), range(rows.shape[1]), lambda c: rows[:, c])


def _named_columns(columns: dict[Any, Any]) -> Columns:
    values = list(columns.values())
    return _columns(len(values[0]) if values else 0, columns, values.__getitem__)


def _columns(rows: int, names: Any, values_of: Callable[[int], Any]) -> Columns:
    # XGBoost names the columns of a MultiIndex in this way.
    texts = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in names]

    def column(c: int) -> Column:
        try:
            return _column(values_of(c))
        except TypeError as error:
            raise TypeError(f"column {texts[c]!r}: {error}") from None

    return Columns(rows, texts, column)


def _column(values: Any) -> Column:
    """Integers among nulls go as words if a double would round them, since they may be names."""
    if _is(values, "pyarrow", "ChunkedArray") or _is(values, "pyarrow", "Array"):
        values = values.to_pandas(integer_object_nulls=True)  # NumPy would lose a category's nulls.
    elif _is(values, "polars", "Series") and values.dtype.is_integer():
        is_long = values.null_count() and (values.cast(float).abs() >= 2**53).any()
        values = values.cast(str) if is_long or "128" in str(values.dtype) else values
    if _is(values, "pandas", "Series") and isinstance(values.dtype, np.dtype):
        values = values.to_numpy()
    elif _is(values, "pandas", "Series"):
        if values.dtype.kind not in "biuf":
            return _words(values)
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        is_long = values.dtype.kind != "f" and (np.abs(numbers) >= 2**53).any()
        return _words(values) if is_long else (numbers, None)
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
