"""What every kind of estimator needs."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

Step = tuple[Any, ...]
Members = dict[str, Any]  # Of the file's one object.
ROUND: Step = ("round_to_f32",)
PROJECTIONS = ("PCA", "IncrementalPCA", "TruncatedSVD")


class ExportError(ValueError):
    """The estimator uses something that innet would not reproduce."""


def sklearn_version() -> tuple[int, ...]:
    return tuple(int(part) for part in version_of("sklearn").split(".")[:2])


def version_of(library: str) -> str:
    """A library is imported by the time that one of its estimators exists."""
    return str(sys.modules[library].__version__)


def library_of(estimator: Any) -> str:
    return type(estimator).__module__.split(".")[0]


def kind_of(estimator: Any) -> str:
    """The name of a class of scikit-learn or imbalanced-learn. Empty for any other, since a
    subclass may do anything."""
    return type(estimator).__name__ if library_of(estimator) in ("sklearn", "imblearn") else ""


def classes_of(model: Any) -> list[str]:
    return [str(label) for label in model.classes_]


def link_of(model: Any) -> str:
    """What a regressor does to its raw score. Before 1.1, the losses had no links."""
    if hasattr(model, "_link_instance"):
        link = type(model._link_instance).__name__
    elif (loss := getattr(model, "_base_loss", getattr(model, "_loss", None))) is None:
        return "identity"
    elif hasattr(loss, "link"):
        link = type(loss.link).__name__
    else:
        link = "LogLink" if type(loss).__name__ == "Poisson" else "IdentityLink"
    links = {"IdentityLink": "identity", "LogLink": "exp", "LogitLink": "sigmoid"}
    if link not in links:
        raise ExportError(f"the loss's link, {link}, is not supported")
    return links[link]


def dense(values: Any) -> Any:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)
