"""The driver knows a class by its text. These give it the type that a user's labels have."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _whole(name: str) -> np.int64:
    return np.int64(int(name))


def _truth(name: str) -> bool:
    return name == "True"


def typed_labels(names: list[str]) -> NDArray[Any]:
    """Integers, floats or truth values, if each is spelt as Python spells it. Otherwise text."""
    readers: list[Callable[[str], Any]] = [_whole, float, _truth]
    for read in readers:
        try:
            values = [read(name) for name in names]
        except (ValueError, OverflowError):
            continue
        if [str(value) for value in values] == names and "nan" not in names:
            return np.array(values)
    return np.array(names, object)


def labels_like(labels: NDArray[Any], names: list[str], originals: Any) -> NDArray[Any]:
    """The `originals` that are spelt as `names`, in that order. If one is lacking, `labels`."""
    own = np.asarray(originals)
    positions = {str(value).strip(): p for p, value in enumerate(own)}
    found = [positions.get(name.strip(), -1) for name in names]
    return own[found] if found and -1 not in found and len(set(found)) == len(found) else labels
