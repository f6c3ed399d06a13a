"""A model, and its answers on the host."""

from __future__ import annotations

import json
import operator
import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import Error
from ._keywords import keywords
from ._labels import labels_like, typed_labels
from ._options import MapOptions, Path, StateOptions, existing, file_name, file_or_json, is_schema
from ._tables import rows_of, table_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Model:
    """A trained model, from `load` or `train`. It pickles, and many threads may use it at once."""

    classes_: NDArray[Any]
    """The labels, in the order of their numbers in the data plane. A regressor has none."""
    notes: list[str]
    """What to know of how the model was read or trained."""
    feature_importances_: NDArray[np.float64] | None = None
    """For a tree or a forest from `train`: each feature's share of the decrease in impurity."""
    _host: _core.HostModel | None = None

    def __init__(
        self, source: _core.Source, options: Mapping[str, Any], threads: int | None = None
    ) -> None:
        self.classes_ = typed_labels(source.classes)
        self.notes = source.notes
        self._source = source
        self._options = dict(options)
        self._threads = threads
        self._has_one_feature = len(source.feature_names) == 1

    @property
    def schema(self) -> dict[str, Any]:
        """The features' names, types and packet fields, as in a schema's file. It is a copy."""
        return dict(json.loads(self._source.schema))

    @property
    def feature_names(self) -> list[str]:
        """In the order of an array's columns."""
        return self._source.feature_names

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's label, or a regressor's value. With several outputs, each has a column.

        `X` is an array, a pandas or Polars frame, or the path of a CSV file or a capture. A frame's
        columns are found by name. NaN, None and NA are missing values. For a capture the result is
        a masked array, with an item for each packet, since some packets get no label.
        """
        host, rows = self._host or self._tables(), rows_of(X, self._has_one_feature)
        classes = self.classes_
        if not classes.size:
            values, answered = (
                host.regress_file(rows) if isinstance(rows, str) else (host.regress(rows), None)
            )
            return _masked(
                values if host.outputs == 1 else values.reshape(-1, host.outputs), answered
            )
        if isinstance(rows, str):
            labels, answered = host.classify_file(rows)
            return _masked(classes.take(labels), answered)
        dtype = classes.dtype
        if dtype.kind in "iUfbu":
            return host.classify(rows, classes, dtype)
        numbers = np.arange(classes.size)
        return classes.take(host.classify(rows, numbers, numbers.dtype))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each row of `X`, as in `predict`, the probability of each of `classes_`."""
        host, rows = self._tables(), rows_of(X, self._has_one_feature)
        values, answered = (
            host.probabilities_file(rows)
            if isinstance(rows, str)
            else (host.probabilities(rows), None)
        )
        return _masked(values.reshape(-1, self.classes_.size), answered)

    def save(self, path: Path) -> None:
        """Writes innet's model file, with the schema. It replaces no file of another kind."""
        self._source.save(file_name(path))

    def _tables(self) -> _core.HostModel:
        """They are made when they are first needed. A lock here could be held across a fork."""
        if self._host is None:
            options = keywords(self._options)
            self._host = _core.HostModel(self._source, options, self._threads or _cores())
        return self._host

    def __repr__(self) -> str:
        results = f"{self.classes_.size} classes" if self.classes_.size else "values"
        return f"<innet.Model: {self._source.kind}, {len(self.feature_names)} features, {results}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_host"}
        return {**state, "_source": (self._source.saved(), self._source.name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        content, name = state["_source"]
        vars(self).update(state, _source=_core.parse_source(content, name, None))


def load(
    path_or_estimator: Any,
    schema: Any = None,
    *,
    threads: int | None = None,
    float32: bool | None = None,
    encoder: bool = False,
    **options: Unpack[MapOptions],
) -> Model:
    """Reads a model's file, or a fitted scikit-learn, XGBoost, LightGBM or CatBoost estimator.

    A file whose name ends in .joblib, .pkl or .pickle is unpickled, which runs code from it.

    Args:
        schema: The features' types and packet fields: a schema's file, the same as a dict, or rows
            from which to learn which features are integers.
        threads: The most for one call of `predict`. By default OMP_NUM_THREADS, or all the cores.
        float32: Whether a pipeline's steps are given float32 arrays, and so compute in that type.
            By default they are if they show that they were fitted on it.
        encoder: Takes the hidden layer of an MLPRegressor.
        options: How the model becomes tables. They are also the defaults of `verify` and `compile`.
    """
    if threads is not None and not 1 <= operator.index(threads) <= 1024:
        raise Error(f"threads must be from 1 to 1024, not {threads}")
    estimator = _estimator_in(path_or_estimator)
    if estimator is None:
        read = partial(_core.load_source, existing(path_or_estimator))
    else:
        name = type(estimator).__name__
        read = partial(_core.parse_source, _export(estimator, float32, encoder), name)

    if is_schema(schema):
        source = read(file_or_json(schema))
    else:
        source = read(_core.infer_schema(table_of(schema), read(None)).encode())

    given = {**(estimator._options if isinstance(estimator, Model) else {}), **options}
    # The model keeps its state, and its own copy of just the sample's features.
    source, sample = source.settled(keywords(given))
    kept = {name: own for name, own in given.items() if name not in StateOptions.__annotations__}
    model = Model(source, {**kept, "sample": sample} if sample else kept, threads)
    model.classes_ = labels_like(model.classes_, source.classes, getattr(estimator, "classes_", ()))
    if kept:  # Tables that cannot be made show now, and so does what they cost in accuracy.
        model.notes = [note.removeprefix(f"{source.name}: ") for note in model._tables().notes()]
    return model


def loaded(model: Any) -> Model:
    return model if isinstance(model, Model) else load(model)


def infer_schema(rows: Any) -> dict[str, Any]:
    """A schema with a feature for each column, to edit or to give to `load` or `train`.

    A column that is named like a packet field is that field. One of whole numbers is an integer,
    and any other is a float that does not round it.
    """
    return dict(json.loads(_core.infer_schema(table_of(rows), None)))


def _estimator_in(given: Any) -> Any:
    """None for a file that the driver reads."""
    if given is None:
        raise TypeError("give a model's file or a fitted estimator, not None")
    if not isinstance(given, str | os.PathLike):
        return given
    if not os.fspath(given).endswith((".joblib", ".pkl", ".pickle")):
        return None
    with open(given, "rb") as file:
        if file.read(1) == b"{":  # Model.save wrote it.
            return None
    import joblib

    try:
        return joblib.load(given)
    except OSError:
        raise
    except Exception as error:  # Unpickling raises whatever the file's code does.
        raise Error(f"{given}: not a whole joblib or pickle file that loads: {error!r}") from error


def _export(estimator: Any, float32: bool | None, encoder: bool) -> bytes:
    if isinstance(estimator, Model):
        return estimator._source.saved()
    from . import _exporter

    try:
        return _exporter.bytes_of(estimator, float32=float32, encoder=encoder, binary=True)
    except _exporter.ExportError as error:
        raise Error(str(error)) from None


def _cores() -> int:
    """Dask and joblib set OMP_NUM_THREADS in their workers, which already share the cores."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return (int(allowed) if allowed.isdecimal() else 0) or len(os.sched_getaffinity(0))


def _masked(results: NDArray[Any], answered: NDArray[np.uint8] | None) -> NDArray[Any]:
    if answered is None:
        return results
    masked = np.ma.MaskedArray(results, mask=False)
    masked[answered == 0] = np.ma.masked
    return masked
