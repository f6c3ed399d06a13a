"""Keyword arguments, in the forms that the compiled module reads."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from ._options import existing, file_or_json
from ._tables import rows_of


def _class_weights(given: Any) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name}={weight}" for name, weight in given.items()]
    return [given]


_FORMS: dict[str, Callable[[Any], Any]] = {
    "allow": existing,
    "block": existing,
    "class_weight": _class_weights,
    "devices": existing,
    "groups": existing,
    "policy": file_or_json,
    "profile": os.fspath,
    "rows": rows_of,
    "sample": lambda given: given if isinstance(given, bytes) else rows_of(given),
    "schema": file_or_json,
}


def keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _FORMS[name](value) if name in _FORMS and value is not None else value
        for name, value in options.items()
    }
