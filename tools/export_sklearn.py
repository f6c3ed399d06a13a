#!/usr/bin/env python3
"""Write a fitted scikit-learn tree model as an innet model file.

From a shell:   python3 export_sklearn.py model.joblib -o model.json
From Python:    export_sklearn.export(estimator, "model.json")

Loading a joblib or pickle file runs code from it, so export only files that you trust.
"""

from __future__ import annotations

import argparse
import contextlib
import ipaddress
import json
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

try:
    import joblib
    import numpy as np
    import sklearn
    from sklearn import dummy, ensemble, pipeline, preprocessing, tree
except ImportError as missing:
    if __name__ != "__main__":
        raise
    sys.exit(f"export_sklearn: {missing}; run it with the Python that trained the model")

__all__ = ["ExportError", "export"]

_Step = list[Any]
_ROUND: _Step = ["round_to_f32"]


class ExportError(ValueError):
    """The estimator uses something that innet would not reproduce."""


@dataclass
class _Tree:
    """One tree in the file's form: a list for each property, with an element for each node."""

    first_score: int = 0
    feature: list[int] = field(default_factory=list)
    thresholds: list[list[float]] = field(default_factory=list)
    missing_left: list[bool] = field(default_factory=list)
    left: list[int] = field(default_factory=list)
    right: list[int] = field(default_factory=list)
    values: list[list[float]] = field(default_factory=list)

    def add_split(
        self, feature: int, thresholds: Iterable[float], missing_left: bool, left: int, right: int
    ) -> None:
        self.feature.append(int(feature))
        # An infinite threshold parts missing values from all others. No threshold does the same.
        self.thresholds.append([float(t) for t in thresholds if t != math.inf])
        self.missing_left.append(bool(missing_left))
        self.left.append(int(left))
        self.right.append(int(right))
        self.values.append([])

    def add_leaf(self, values: Iterable[float]) -> None:
        self.add_split(0, [], False, 0, 0)
        self.values[-1] = [float(value) for value in values]


@dataclass
class _Ensemble:
    trees: list[_Tree]
    bias: list[float]
    rule: str = "values"
    classes: list[str] = field(default_factory=list)
    threshold: float = 0.0
    divisor: float = 1.0
    link: str = "identity"
    notes: list[str] = field(default_factory=list)


def _cart(
    fitted: Any, values: Any, first_score: int = 0, features: Sequence[int] | None = None
) -> _Tree:
    """A scikit-learn tree, with `values` for its nodes and `features` for its columns."""
    nodes = fitted.tree_
    if getattr(fitted, "is_categorical_", None) is not None:
        raise ExportError("categorical splits are supported only in histogram boosting")
    missing_left = getattr(nodes, "missing_go_to_left", np.zeros(nodes.node_count))
    columns = (nodes.feature, nodes.threshold, nodes.children_left, nodes.children_right)
    out = _Tree(first_score)
    for i, (column, threshold, left, right) in enumerate(zip(*columns, strict=True)):
        if left < 0:
            out.add_leaf(values[i])
        else:
            feature = column if features is None else features[column]
            out.add_split(feature, [threshold], missing_left[i], left, right)
    return out


def _classes(model: Any) -> list[str]:
    return [str(label) for label in model.classes_]


def _forest(model: Any) -> _Ensemble:
    members = getattr(model, "estimators_", [model])
    if not hasattr(model, "classes_"):
        trees = [_cart(member, member.tree_.value[:, :, 0]) for member in members]
        return _Ensemble(trees, [0.0] * model.n_outputs_, divisor=len(members))
    if model.n_outputs_ != 1:
        raise ExportError("multi-output classification is not supported")

    def shares(member: Any) -> Any:
        values = member.tree_.value[:, 0, :]
        totals = values.sum(axis=1, keepdims=True)
        # Before 1.4 a node holds counts. Dividing shares again would move their last bits.
        return values if np.allclose(totals, 1) else values / np.where(totals == 0, 1, totals)

    trees = [_cart(member, shares(member)) for member in members]
    classes = _classes(model)
    return _Ensemble(trees, [0.0] * len(classes), "argmax", classes, divisor=len(members))


def _boosted(model: Any, trees: list[_Tree], bias: Any, binary_rule: str) -> _Ensemble:
    out = _Ensemble(trees, [float(value) for value in np.ravel(bias)])
    if hasattr(model, "classes_"):
        out.classes = _classes(model)
        out.rule = binary_rule if len(out.bias) == 1 else "argmax"
    return out


def _gradient_boosting(model: Any) -> _Ensemble:
    start = model.init_
    constant = type(start) is dummy.DummyRegressor or (
        type(start) is dummy.DummyClassifier and start.strategy != "stratified"
    )
    if not constant and not isinstance(start, str):
        raise ExportError(f"init={type(start).__name__} is not supported: it is not a constant")
    trees = [
        _cart(member, model.learning_rate * member.tree_.value[:, :, 0], score)
        for stage in model.estimators_
        for score, member in enumerate(stage)
    ]
    bias = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))
    return _boosted(model, trees, bias, "at_least" if _version() >= (1, 4) else "above")


def _histogram_tree(
    predictor: Any, score: int, features: Sequence[int], categories: dict[int, list[float]]
) -> _Tree:
    out = _Tree(score)
    for node in predictor.nodes:
        if node["is_leaf"]:
            out.add_leaf([node["value"]])
            continue
        feature = features[node["feature_idx"]]
        missing_left, left, right = bool(node["missing_go_to_left"]), node["left"], node["right"]
        if not node["is_categorical"]:
            out.add_split(feature, [node["num_threshold"]], missing_left, left, right)
            continue
        # An unknown category goes where a missing value does, so that child is made the left.
        words = predictor.raw_left_cat_bitsets[node["bitset_idx"]]
        edges = [
            edge
            for code, value in enumerate(categories[feature])
            if bool(int(words[code // 32]) >> (code % 32) & 1) != missing_left
            for edge in (math.nextafter(value, -math.inf), value)
        ]
        children = (left, right) if missing_left else (right, left)
        out.add_split(feature, sorted(edges), True, *children)
    return out


def _as_cell(category: Any) -> float | None:
    """The value that innet reads from a cell that holds `category`, if that is a number."""
    readers: list[Callable[[str], float]] = [
        float,
        lambda word: int(word, 0),
        ("false", "true").index,
        lambda word: int(ipaddress.IPv4Address(word)),
    ]
    for read in readers:
        with contextlib.suppress(ValueError):
            if math.isfinite(value := float(read(str(category).strip().lower()))):
                return value if value.is_integer() else float(np.float32(value))
    return None


def _histogram_boosting(model: Any) -> _Ensemble:
    features = list(range(model.n_features_in_))
    categories: dict[int, list[float]] = {}
    notes = []
    if model.is_categorical_ is not None:
        if not hasattr(model, "_preprocessor"):
            raise ExportError("categorical features need scikit-learn 1.4 or later")
        # The trees see the categorical columns first, as codes.
        features.sort(key=lambda f: not model.is_categorical_[f])
        encoder = model._preprocessor.named_transformers_["encoder"]
        for feature, known in zip(features, encoder.categories_, strict=False):
            names = [name for name in known if name is not None and name == name]
            values = [value for name in names if (value := _as_cell(name)) is not None]
            if len(values) < len(names):
                codes = ", ".join(f"{code}={json.dumps(name)}" for code, name in enumerate(names))
                notes.append(f"feature {feature} takes its categories by code: {codes}")
                values = [float(code) for code in range(len(names))]
            if len(set(values)) < len(values):
                raise ExportError(f"two categories of feature {feature} are one number as an f32")
            categories[feature] = values
    trees = [
        _histogram_tree(predictor, score, features, categories)
        for stage in model._predictors
        for score, predictor in enumerate(stage)
    ]
    out = _boosted(model, trees, model._baseline_prediction, "above")
    out.notes = notes
    if out.rule == "values":
        link = type(model._loss.link).__name__
        links = {"IdentityLink": "identity", "LogLink": "exp", "LogitLink": "sigmoid"}
        if link not in links:
            raise ExportError(f"the loss's link, {link}, is not supported")
        out.link = links[link]
    return out


def _isolation_forest(model: Any) -> _Ensemble:
    """The score is the sum of path lengths, and an inlier's is at least a threshold."""
    average_path = ensemble._iforest._average_path_length
    subsampled = model._max_features != model.n_features_in_
    trees = []
    for member, features in zip(model.estimators_, model.estimators_features_, strict=True):
        nodes = member.tree_
        depths = np.ones(nodes.node_count)
        for i in np.flatnonzero(nodes.children_left >= 0):  # Parents come before their children.
            depths[[nodes.children_left[i], nodes.children_right[i]]] = depths[i] + 1
        lengths = depths + average_path(nodes.n_node_samples)
        trees.append(_cart(member, lengths[:, None] - 1.0, 0, features if subsampled else None))

    scale = len(trees) * average_path([model._max_samples])

    def is_inlier(total: float) -> bool:
        ratio = np.array([total]) / scale if scale[0] != 0 else np.ones(1)
        return bool((-(2**-ratio) - model.offset_)[0] >= 0)

    # Bisect on the library's own formula: its offset is often exactly the score of many rows.
    low, high = -1.0, 1.0 + sum(max(v[0] for v in each.values if v) for each in trees)
    while (middle := (low + high) / 2) not in (low, high):
        low, high = (low, middle) if is_inlier(middle) else (middle, high)
    return _Ensemble(trees, [0.0], "at_least", ["-1", "1"], threshold=high)


_READERS: dict[type, Callable[[Any], _Ensemble]] = {
    tree.DecisionTreeClassifier: _forest,
    tree.DecisionTreeRegressor: _forest,
    tree.ExtraTreeClassifier: _forest,
    tree.ExtraTreeRegressor: _forest,
    ensemble.RandomForestClassifier: _forest,
    ensemble.RandomForestRegressor: _forest,
    ensemble.ExtraTreesClassifier: _forest,
    ensemble.ExtraTreesRegressor: _forest,
    ensemble.GradientBoostingClassifier: _gradient_boosting,
    ensemble.GradientBoostingRegressor: _gradient_boosting,
    ensemble.HistGradientBoostingClassifier: _histogram_boosting,
    ensemble.HistGradientBoostingRegressor: _histogram_boosting,
    ensemble.IsolationForest: _isolation_forest,
}


def _version() -> tuple[int, ...]:
    return tuple(int(part) for part in sklearn.__version__.split(".")[:2])


def _scaler_steps(scaler: Any, f: int, float32: bool) -> list[_Step]:
    """What `scaler.transform` does to column `f`, one rounding operation at a time."""
    kind = type(scaler)
    steps: list[tuple[str, float]] = []
    if kind is preprocessing.StandardScaler:
        cast = np.float32 if float32 and _version() >= (1, 8) else np.float64
        steps += [("add", float(-cast(scaler.mean_[f])))] if scaler.with_mean else []
        steps += [("divide", float(cast(scaler.scale_[f])))] if scaler.with_std else []
    elif kind is preprocessing.RobustScaler:
        steps += [("add", -scaler.center_[f])] if scaler.with_centering else []
        steps += [("divide", scaler.scale_[f])] if scaler.with_scaling else []
    elif kind is preprocessing.MinMaxScaler:
        low, high = scaler.feature_range
        steps += [("multiply", scaler.scale_[f]), ("add", scaler.min_[f])]
        steps += [("at_least", low), ("at_most", high)] if scaler.clip else []
    elif kind is preprocessing.MaxAbsScaler:
        steps += [("divide", scaler.scale_[f])]
        steps += [("at_least", -1), ("at_most", 1)] if getattr(scaler, "clip", False) else []
    else:
        raise ExportError(
            f"{kind.__name__} in front of the model is not supported; "
            "use StandardScaler, MinMaxScaler, MaxAbsScaler or RobustScaler"
        )
    rounding = [_ROUND] if float32 else []
    return rounding + [each for op, value in steps for each in ([op, float(value)], *rounding)]


def _stages(estimator: Any) -> list[Any]:
    """The transformers and the final model, with pipelines and parameter searches unwrapped."""
    if type(estimator) is pipeline.Pipeline:
        return [stage for _, step in estimator.steps for stage in _stages(step)]
    if type(estimator).__module__.startswith("sklearn.") and hasattr(estimator, "best_estimator_"):
        return _stages(estimator.best_estimator_)
    return [] if estimator is None or isinstance(estimator, str) else [estimator]


def _document(estimator: Any, float32: bool) -> dict[str, Any]:
    *scalers, model = _stages(estimator) or [estimator]
    kind = type(model)
    if kind.__module__.split(".")[0] in ("xgboost", "lightgbm"):
        raise ExportError(f"{kind.__name__} needs no export: give innet the file from save_model")
    if kind not in _READERS:
        raise ExportError(f"{kind.__name__} is not supported")
    for stage in [*scalers, model]:
        if not hasattr(stage, "n_features_in_"):
            raise ExportError(f"{type(stage).__name__} is not fitted")

    cast = [] if _READERS[kind] is _histogram_boosting else [_ROUND]
    steps = [
        [step for scaler in scalers for step in _scaler_steps(scaler, f, float32)] + cast
        for f in range(model.n_features_in_)
    ]
    content = _READERS[kind](model)
    return {
        "format": "innet-model",
        "version": 1,
        "kind": "trees",
        "source": f"scikit-learn {sklearn.__version__} {kind.__name__}",
        "feature_names": list(getattr([*scalers, model][0], "feature_names_in_", [])),
        "input_steps": steps,
        **vars(content),
        "trees": [vars(each) for each in content.trees],
    }


def export(estimator: Any, path: str | os.PathLike[str], *, float32: bool = False) -> None:
    """Write a fitted estimator, or a pipeline of scalers and one, to `path`.

    A scaler computes in the type of the array that it is given. Set `float32` if you predict on
    float32 arrays. Raises ExportError, and writes nothing, if innet cannot reproduce the model.
    """
    document = _document(estimator, float32)
    try:
        text = json.dumps(document, separators=(",", ":"), allow_nan=False)
    except ValueError as error:
        raise ExportError("the model or its scaler holds NaN or infinity") from error
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.write_text(text + "\n", encoding="utf-8")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _load(path: Path) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            estimator = joblib.load(path)
        except OSError:
            raise
        except Exception as error:  # Unpickling raises whatever the file's code does.
            raise ExportError(f"not a whole joblib or pickle file that loads: {error!r}") from error
    for version in {getattr(each.message, "original_sklearn_version", None) for each in caught}:
        if version:
            print(
                f"export_sklearn: note: {path} is from scikit-learn {version}, and this is "
                f"{sklearn.__version__}; export with the version that trained it to be sure",
                file=sys.stderr,
            )
    return estimator


def _main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path, help="a joblib or pickle file")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the file to write")
    parser.add_argument(
        "--float32", action="store_true", help="the scaler is given float32 arrays, not float64"
    )
    arguments = parser.parse_args()
    place = arguments.model
    try:
        estimator = _load(arguments.model)
        if arguments.output.exists() and arguments.output.samefile(arguments.model):
            raise ExportError("the output would overwrite it")
        place = arguments.output
        export(estimator, arguments.output, float32=arguments.float32)
    except ExportError as error:
        print(f"export_sklearn: {arguments.model}: {error}", file=sys.stderr)
    except OSError as error:
        print(f"export_sklearn: {place}: {error.strerror or error}", file=sys.stderr)
    else:
        return 0
    return 2


if __name__ == "__main__":
    sys.exit(_main())
