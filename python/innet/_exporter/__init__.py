"""Turns a live estimator into the bytes of a model file.

It imports none of the libraries whose estimators it takes, and needs no compiled code.
Its modules may change in any release.
"""

from __future__ import annotations

import json
from typing import Any

from .arrays import ubjson_parts
from .common import ExportError
from .document import document_of

__all__ = ["ExportError", "bytes_of"]


def bytes_of(
    estimator: Any, *, float32: bool | None = None, encoder: bool = False, binary: bool = False
) -> bytes:
    """The model file for a fitted estimator of scikit-learn, XGBoost, LightGBM or CatBoost.

    A pipeline's steps compute in the type of the array that they are given. `float32` says whether
    that is float32. By default it is if a step shows that it was fitted on that type.
    Set `encoder` for the hidden layer of an MLPRegressor.
    With `binary`, scikit-learn's trees come as UBJSON, which is far quicker to write and to read.
    Raises ExportError if innet cannot reproduce the estimator.
    """
    document = document_of(estimator, float32, encoder)
    try:
        if binary and document["kind"] == "trees":
            return b"".join(ubjson_parts(document))
        text = json.dumps(
            document, separators=(",", ":"), allow_nan=False, default=lambda x: x.tolist()
        )
    except ValueError as error:
        raise ExportError("the model or its scaler holds NaN or infinity") from error
    return (text + "\n").encode()
