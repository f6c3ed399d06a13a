#!/usr/bin/env python3
"""Write a fitted scikit-learn model as an innet model file.

From a shell:   python3 export_sklearn.py model.joblib -o model.json
From Python:    export_sklearn.export(estimator, "model.json")

Loading a joblib or pickle file runs code from it, so export only files that you trust.
"""

from __future__ import annotations

import argparse
import bisect
import contextlib
import ipaddress
import json
import math
import operator
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

try:
    import joblib
    import numpy as np
    import sklearn
    from sklearn import dummy, ensemble
except ImportError as missing:
    if __name__ != "__main__":
        raise
    sys.exit(f"export_sklearn: {missing}; run it with the Python that trained the model")

__all__ = ["ExportError", "export"]

_Step = tuple[Any, ...]
_Members = dict[str, Any]  # Of the file's one object.
_ROUND: _Step = ("round_to_f32",)


class ExportError(ValueError):
    """The estimator uses something that innet would not reproduce."""


def _version() -> tuple[int, ...]:
    return tuple(int(part) for part in sklearn.__version__.split(".")[:2])


def _kind(estimator: Any) -> str:
    """The name of a scikit-learn class. Empty for any other, since a subclass may do anything."""
    kind = type(estimator)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else ""


def _classes(model: Any) -> list[str]:
    return [str(label) for label in model.classes_]


def _link(loss: Any) -> str:
    link = type(loss.link).__name__
    links = {"IdentityLink": "identity", "LogLink": "exp", "LogitLink": "sigmoid"}
    if link not in links:
        raise ExportError(f"the loss's link, {link}, is not supported")
    return links[link]


def _dense(values: Any) -> Any:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)


# What stands in front of the model


@dataclass(frozen=True)
class _Indicator:
    """Where a one-hot column is 1."""

    known: dict[float, bool]  # By the number that rows hold for each category.
    unseen: bool
    missing: bool


@dataclass(frozen=True)
class _Column:
    """A column that a stage sees: a feature, or an indicator of one, after some steps."""

    feature: int
    float32: bool  # Whether it is in a float32 array, where every step rounds.
    steps: tuple[_Step, ...] = ()
    indicator: _Indicator | None = None

    def then(self, steps: Iterable[_Step]) -> _Column:
        rounding = [_ROUND] if self.float32 else []
        added = [each for op, value in steps for each in ((op, float(value)), *rounding)]
        return replace(self, steps=(*self.steps, *added))

    def rounded(self) -> _Column:
        return self if self.steps[-1:] == (_ROUND,) else replace(self, steps=(*self.steps, _ROUND))

    def is_scaled(self) -> bool:
        return any(step != _ROUND for step in self.steps)

    def apply_steps(self, value: float) -> float:
        for op, *operands in self.steps:
            value = float(_OPERATIONS[op](value, *operands))
        return value


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "at_least": max,
    "at_most": min,
    "above": operator.gt,
    "round_to_f32": np.float32,
}


def _stages(estimator: Any) -> list[Any]:
    """The stages that do something, with pipelines and parameter searches unwrapped."""
    kind = _kind(estimator)
    if kind == "Pipeline":
        return [stage for _, step in estimator.steps for stage in _stages(step)]
    if kind and hasattr(estimator, "best_estimator_"):
        return _stages(estimator.best_estimator_)
    passes = kind == "FunctionTransformer" and estimator.func is None
    return [] if passes or estimator is None or isinstance(estimator, str) else [estimator]


def _above(threshold: float, float32: bool) -> _Step:
    """NumPy compares a float32 array with a Python number in float32."""
    return ("above", np.result_type(np.float32 if float32 else float, threshold).type(threshold))


def _scaler_steps(scaler: Any, f: int, float32: bool) -> list[_Step]:
    """What `scaler.transform` does to column `f`, one rounding operation at a time."""
    kind = _kind(scaler)
    steps: list[_Step] = []
    if kind == "StandardScaler":
        cast = np.float32 if float32 and _version() >= (1, 8) else np.float64
        steps += [("add", -cast(scaler.mean_[f]))] if scaler.with_mean else []
        steps += [("divide", cast(scaler.scale_[f]))] if scaler.with_std else []
    elif kind == "RobustScaler":
        steps += [("add", -scaler.center_[f])] if scaler.with_centering else []
        steps += [("divide", scaler.scale_[f])] if scaler.with_scaling else []
    elif kind == "MinMaxScaler":
        low, high = scaler.feature_range
        steps += [("multiply", scaler.scale_[f]), ("add", scaler.min_[f])]
        steps += [("at_least", low), ("at_most", high)] if scaler.clip else []
    elif kind == "MaxAbsScaler":
        steps += [("divide", scaler.scale_[f])]
        steps += [("at_least", -1), ("at_most", 1)] if getattr(scaler, "clip", False) else []
    elif kind == "Binarizer":
        steps += [_above(scaler.threshold, float32)]
    elif kind in _PROJECTIONS:
        raise ExportError(
            f"{kind} is supported only as a step of the pipeline itself, before a linear model or "
            "k-means; train without it"
        )
    else:
        raise ExportError(
            f"{type(scaler).__name__} is not supported at its place in front of the model; "
            "use StandardScaler, MinMaxScaler, MaxAbsScaler or RobustScaler"
        )
    return steps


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


def _category_values(known: Iterable[Any], column: _Column, notes: list[str]) -> list[float]:
    """What rows hold for each of an encoder's categories, but for the missing, which come last."""
    feature = column.feature
    if column.is_scaled() or column.indicator:
        raise ExportError(
            f"feature {feature} is transformed before it is taken as a category; "
            "leave it out of the scaler with a ColumnTransformer"
        )
    names = [name for name in known if name is not None and name == name]
    values = [value for name in names if (value := _as_cell(name)) is not None]
    if len(values) < len(names):
        codes = ", ".join(f"{code}={json.dumps(str(name))}" for code, name in enumerate(names))
        notes.append(f"feature {feature} takes its categories by code: {codes}")
        values = [float(code) for code in range(len(names))]
    if len(set(values)) < len(values):
        raise ExportError(f"two categories of feature {feature} are one number as an f32")
    return values


def _one_hot(encoder: Any, f: int, column: _Column, notes: list[str]) -> list[_Column]:
    """The columns for the encoder's input `f`: one a frequent category, then one for the rest."""
    names = encoder.categories_[f]
    values = _category_values(names, column, notes)
    rare_names = getattr(encoder, "infrequent_categories_", [None] * (f + 1))[f]
    rare_words = set() if rare_names is None else {repr(name) for name in rare_names}
    rare = {code for code, name in enumerate(names) if repr(name) in rare_words}
    groups = [{code} for code in range(len(names)) if code not in rare] + ([rare] if rare else [])
    dropped = None if encoder.drop_idx_ is None else encoder.drop_idx_[f]
    unseen_is_rare = encoder.handle_unknown in ("infrequent_if_exist", "warn")

    def indicator(group: set[int]) -> _Indicator:
        unseen = unseen_is_rare and group is rare
        missing = len(names) - 1 in group if len(values) < len(names) else unseen
        return _Indicator({x: code in group for code, x in enumerate(values)}, unseen, missing)

    return [
        _Column(column.feature, np.dtype(encoder.dtype) == np.float32, (), indicator(group))
        for group in groups
        if dropped not in group
    ]


def _side_by_side(transformer: Any, columns: list[_Column], notes: list[str]) -> list[_Column]:
    if transformer.transformer_weights:
        raise ExportError("transformer_weights is not supported; use a scaler")
    out = []
    for name, part, _ in transformer.transformers_:
        chosen = [columns[c] for c in transformer._transformer_to_input_indices[name]]
        if chosen and part != "drop":
            out += _transform(_stages(part), chosen, notes)
    float32 = all(column.float32 for column in out)
    return [replace(column, float32=float32) for column in out]


def _transform(stages: Iterable[Any], columns: list[_Column], notes: list[str]) -> list[_Column]:
    for stage in stages:
        if _kind(stage) == "ColumnTransformer":
            columns = _side_by_side(stage, columns, notes)
        elif _kind(stage) == "OneHotEncoder":
            columns = [out for f, c in enumerate(columns) for out in _one_hot(stage, f, c, notes)]
        else:
            columns = [c.then(_scaler_steps(stage, f, c.float32)) for f, c in enumerate(columns)]
    return columns


def _input_steps(
    columns: Iterable[_Column], features: int, unused: Sequence[_Step], float32: bool
) -> list[Sequence[_Step]]:
    """The file has one list of steps for each feature, so its columns must agree."""
    found: dict[int, Sequence[_Step]] = {}
    for column in columns:
        steps = column.steps
        if column.indicator:
            # Rounding changes no match of a small category, and spares a note on precision.
            small = all(abs(value) < 2**24 for value in column.indicator.known)
            steps = (_ROUND,) if small or float32 else ()
        if found.setdefault(column.feature, steps) != steps:
            raise ExportError(
                f"feature {column.feature} is transformed in two ways; give it one transformer"
            )
    return [found.get(f, unused) for f in range(features)]


# Trees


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

    def restate(self, columns: Sequence[_Column]) -> None:
        """Turns splits on columns into splits on features."""
        for i in (i for i, values in enumerate(self.values) if not values):
            column = columns[self.feature[i]]
            self.feature[i] = column.feature
            if (indicator := column.indicator) is None:
                continue
            goes_left = [
                bisect.bisect_left(self.thresholds[i], column.apply_steps(bit)) % 2 == 0
                for bit in (0, 1)
            ]
            usual = goes_left[indicator.unseen]  # That child is made the left.
            others = [x for x, bit in indicator.known.items() if goes_left[bit] != usual]
            self.thresholds[i] = _category_set(others)
            self.missing_left[i] = goes_left[indicator.missing] == usual
            if not usual:
                self.left[i], self.right[i] = self.right[i], self.left[i]


def _category_set(values: Iterable[float]) -> list[float]:
    """The thresholds that send just `values` right."""
    return sorted(edge for value in values for edge in (math.nextafter(value, -math.inf), value))


@dataclass
class _Ensemble:
    trees: list[_Tree]
    bias: list[float]
    rule: str = "values"
    classes: list[str] = field(default_factory=list)
    threshold: float = 0.0
    divisor: float = 1.0
    link: str = "identity"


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
        others = [
            value
            for code, value in enumerate(categories[feature])
            if bool(int(words[code // 32]) >> (code % 32) & 1) != missing_left
        ]
        children = (left, right) if missing_left else (right, left)
        out.add_split(feature, _category_set(others), True, *children)
    return out


def _histogram_boosting(model: Any, columns: Sequence[_Column], notes: list[str]) -> _Ensemble:
    features = list(range(model.n_features_in_))
    categories: dict[int, list[float]] = {}
    if model.is_categorical_ is not None:
        if not hasattr(model, "_preprocessor"):
            raise ExportError("categorical features need scikit-learn 1.4 or later")
        # The trees see the categorical columns first, as codes.
        features.sort(key=lambda f: not model.is_categorical_[f])
        encoder = model._preprocessor.named_transformers_["encoder"]
        for feature, known in zip(features, encoder.categories_, strict=False):
            categories[feature] = _category_values(known, columns[feature], notes)
    trees = [
        _histogram_tree(predictor, score, features, categories)
        for stage in model._predictors
        for score, predictor in enumerate(stage)
    ]
    out = _boosted(model, trees, model._baseline_prediction, "above")
    if out.rule == "values":
        out.link = _link(model._loss)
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


_CARTS: dict[str, Callable[[Any], _Ensemble]] = {
    "DecisionTreeClassifier": _forest,
    "DecisionTreeRegressor": _forest,
    "ExtraTreeClassifier": _forest,
    "ExtraTreeRegressor": _forest,
    "RandomForestClassifier": _forest,
    "RandomForestRegressor": _forest,
    "ExtraTreesClassifier": _forest,
    "ExtraTreesRegressor": _forest,
    "GradientBoostingClassifier": _gradient_boosting,
    "GradientBoostingRegressor": _gradient_boosting,
    "IsolationForest": _isolation_forest,
}
_TREES = (*_CARTS, "HistGradientBoostingClassifier", "HistGradientBoostingRegressor")


def _tree_members(stages: list[Any], raw: list[_Column], notes: list[str]) -> _Members:
    *front, model = stages
    columns = _transform(front, raw, notes)
    if _kind(model) in _CARTS:
        columns = [column.rounded() for column in columns]
        content = _CARTS[_kind(model)](model)
    else:
        content = _histogram_boosting(model, columns, notes)
    for each in content.trees:
        each.restate(columns)
    return {
        "kind": "trees",
        "input_steps": _input_steps(columns, len(raw), [_ROUND], raw[0].float32),
        **vars(content),
        "trees": [vars(each) for each in content.trees],
    }


# Models that are made of matrices


def _linear(
    weights: Any, bias: Any, rule: str, classes: Sequence[str] = (), **more: Any
) -> _Members:
    weights = np.atleast_2d(_dense(weights))
    own = {"weights": weights, "bias": np.zeros(len(weights)) + np.ravel(bias)}
    return {"kind": "linear", "rule": rule, "classes": classes, "link": "identity", **own, **more}


def _root_mean(squares: Any) -> float:
    return math.sqrt(np.mean(squares)) or 1.0


def _linear_classifier(model: Any) -> _Members:
    if hasattr(model, "_label_binarizer") and "multilabel" in model._label_binarizer.y_type_:
        raise ExportError("multi-label classification is not supported; train one model a label")
    out = _linear(model.coef_, model.intercept_, "argmax", _classes(model))
    return out | {"rule": "above"} if len(out["bias"]) < len(out["classes"]) else out


def _linear_regressor(model: Any) -> _Members:
    link = _link(model._base_loss) if hasattr(model, "_base_loss") else "identity"
    return _linear(model.coef_, model.intercept_, "values", link=link)


def _support_vectors(model: Any) -> _Members:
    if model.kernel != "linear":
        raise ExportError(
            f"{_kind(model)} with kernel={model.kernel!r} is not supported: a kernel does not "
            "split into a table for each feature; use kernel='linear', or a random forest"
        )
    if not hasattr(model, "classes_"):
        return _linear_regressor(model)
    classes = _classes(model)
    if model.break_ties and len(classes) > 2:
        raise ExportError(
            "break_ties=True is not supported: the tables count votes only; set it to False"
        )
    sign = -1 if len(classes) == 2 else 1  # scikit-learn turns libsvm's one score round.
    return _linear(sign * _dense(model.coef_), sign * model.intercept_, "pairwise", classes)


def _gaussian_bayes(model: Any) -> _Members:
    if not (model.class_prior_ > 0).all():
        raise ExportError("a class has the prior 0; train without that class")
    if not (model.var_ > 0).all():
        raise ExportError("a variance is 0; train with var_smoothing above 0")
    return {
        "kind": "gaussian_bayes",
        "classes": _classes(model),
        "means": _dense(model.theta_),
        "variances": _dense(model.var_),
        "log_priors": np.log(_dense(model.class_prior_)),
    }


def _discrete_bayes(model: Any) -> _Members:
    weights, bias = _dense(model.feature_log_prob_), _dense(model.class_log_prior_)
    if _kind(model) == "BernoulliNB":
        with np.errstate(divide="ignore"):
            absent = np.log(1 - np.exp(weights))
        weights, bias = weights - absent, bias + absent.sum(axis=1)
    if _kind(model) == "ComplementNB":
        bias = 0
    if not (np.isfinite(weights).all() and np.isfinite(bias).all()):
        raise ExportError("a probability is 0; train with alpha and every prior above 0")
    return _linear(weights, bias, "argmax", _classes(model))


def _kmeans(model: Any) -> _Members:
    centres = _dense(model.cluster_centers_)
    return {"kind": "kmeans", "classes": [str(k) for k in range(len(centres))], "centres": centres}


def _neighbours(model: Any) -> _Members:
    metrics = dict.fromkeys(["euclidean", "l2"], "euclidean")
    metrics |= dict.fromkeys(["manhattan", "l1", "cityblock"], "manhattan")
    if (metric := model.effective_metric_) not in metrics:
        raise ExportError(f"the metric {metric!r} is not supported; use euclidean or manhattan")
    if callable(model.weights):
        raise ExportError("a function as weights is not supported; use 'uniform' or 'distance'")
    if model.outputs_2d_:
        raise ExportError("multi-output classification is not supported; train one model an output")
    return {
        "kind": "neighbours",
        "classes": _classes(model),
        "k": model.n_neighbors,
        "metric": metrics[metric],
        "by_distance": model.weights == "distance",
        "points": _dense(model._fit_X),
        "labels": model._y,
    }


def _projection(model: Any) -> _Members:
    weights, variances = _dense(model.components_), model.explained_variance_
    if getattr(model, "whiten", False):
        deviations = np.maximum(np.sqrt(variances), np.finfo(variances.dtype).eps)
        weights, variances = weights / deviations[:, None], 1.0
    bias = -weights @ _dense(model.mean_) if hasattr(model, "mean_") else 0
    return _linear(weights, bias, "values", scale=_root_mean(variances))


def _encoder(model: Any) -> _Members:
    if (hidden := len(model.coefs_) - 1) != 1:
        raise ExportError(f"the encoder must have one hidden layer, not {hidden}; or use PCA")
    link = "sigmoid" if model.activation == "logistic" else model.activation
    return _linear(model.coefs_[0].T, model.intercepts_[0], "values", link=link)


_PROJECTIONS = ("PCA", "IncrementalPCA", "TruncatedSVD")
_MATRICES: dict[str, Callable[[Any], _Members]] = {
    name: read
    for read, names in {
        _linear_classifier: """LinearSVC LogisticRegression LogisticRegressionCV SGDClassifier
            Perceptron RidgeClassifier RidgeClassifierCV LinearDiscriminantAnalysis""",
        _linear_regressor: """LinearRegression LinearSVR SGDRegressor
            Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV Lars LarsCV LassoLars LassoLarsCV
            BayesianRidge ARDRegression HuberRegressor QuantileRegressor TheilSenRegressor
            PoissonRegressor GammaRegressor TweedieRegressor""",
        _support_vectors: "SVC NuSVC SVR NuSVR",
        _gaussian_bayes: "GaussianNB",
        _discrete_bayes: "BernoulliNB MultinomialNB ComplementNB",
        _kmeans: "KMeans MiniBatchKMeans",
        _neighbours: "KNeighborsClassifier",
        _projection: " ".join(_PROJECTIONS),
        _encoder: "MLPRegressor",
    }.items()
    for name in names.split()
}


def _fold(stage: Any, members: _Members) -> _Members:
    """The linear model that equals `stage` and then `members`, in real arithmetic."""
    if members["kind"] == "kmeans":  # The nearest centre has the greatest 2 c.x - c.c.
        centres = members["centres"]
        scale = min(1.0, float(centres.var(axis=0).sum())) or 1.0
        bias = -(centres**2).sum(axis=1)
        members = _linear(2 * centres, bias, "argmax", members["classes"], scale=scale)
    weights, bias = members["weights"].copy(), members["bias"]
    if _kind(stage) in _PROJECTIONS:
        inner = _projection(stage)
        weights, bias = weights @ inner["weights"], bias + weights @ inner["bias"]
        return members | {"weights": weights, "bias": bias}
    for f in range(weights.shape[1]):
        for op, value in reversed(_scaler_steps(stage, f, float32=False)):
            if op == "add":
                bias = bias + weights[:, f] * value
            elif op in ("multiply", "divide"):
                weights[:, f] = _OPERATIONS[op](weights[:, f], value)
            else:
                raise ExportError("clipping or binarizing after PCA is not supported; do it before")
    return members | {"weights": weights, "bias": bias}


def _matrix_members(stages: list[Any], raw: list[_Column], notes: list[str]) -> _Members:
    *front, model = stages
    members = _MATRICES[_kind(model)](model)
    threshold = model.binarize if _kind(model) == "BernoulliNB" else None
    if members["kind"] in ("linear", "kmeans") and threshold is None:
        while any(_kind(stage) in _PROJECTIONS for stage in front):
            members = _fold(front.pop(), members)
    columns = _transform(front, raw, notes)
    if threshold is not None:
        columns = [column.then([_above(threshold, column.float32)]) for column in columns]
    if any(column.indicator for column in columns):
        raise ExportError(
            f"OneHotEncoder is supported only in front of trees; train {_kind(model)} on features "
            "that are already 0 or 1 for each category, or use a tree model"
        )
    used = [column.feature for column in columns]
    if len(set(used)) < len(used):
        raise ExportError("a feature is used twice; give it one transformer")

    if members.get("rule") == "values" and "scale" not in members:
        # A scaled input varies by about 1. Of others nothing is known, so this errs low.
        scale = _root_mean((members["weights"] ** 2).sum(axis=1))
        scaled = all(column.is_scaled() for column in columns)
        members["scale"] = scale if scaled else min(scale, 1.0)

    # A feature that is dropped is held at 0, where it adds the same to every score.
    for name, fill in {"weights": 0, "centres": 0, "points": 0, "means": 0, "variances": 1}.items():
        if name in members:
            whole = np.full((len(members[name]), len(raw)), float(fill))
            whole[:, used] = members[name]
            members[name] = whole
    zero = [_ROUND, ("at_least", 0), ("at_most", 0)]
    return members | {"input_steps": _input_steps(columns, len(raw), zero, raw[0].float32)}


# The file


def _check_supported(model: Any, encoder: bool) -> None:
    name, kind = type(model).__name__, _kind(model)
    if type(model).__module__.split(".")[0] in ("xgboost", "lightgbm"):
        raise ExportError(f"{name} needs no export: give innet the file from save_model")
    if encoder and kind != "MLPRegressor":
        raise ExportError(f"--encoder is for the hidden layer of an MLPRegressor, not for {name}")
    if kind in ("MLPClassifier", "MLPRegressor") and not encoder:
        instead = {
            "MLPClassifier": "train a binary network with `innet train --model bnn`",
            "MLPRegressor": "pass --encoder for an autoencoder's hidden layer, or use trees",
        }
        raise ExportError(
            f"{name} is not supported: a switch cannot multiply between layers; {instead[kind]}"
        )
    if kind not in _TREES and kind not in _MATRICES:
        reason = "innet has no tables for it" if kind else "it is not one of scikit-learn's classes"
        raise ExportError(
            f"{name} is not supported: {reason}; use a tree, forest or gradient boosting model, a "
            "linear model, naive Bayes, KMeans, PCA or KNeighborsClassifier"
        )


def _document(estimator: Any, float32: bool, encoder: bool) -> _Members:
    stages = _stages(estimator) or [estimator]
    _check_supported(stages[-1], encoder)
    for stage in stages:
        if not hasattr(stage, "n_features_in_"):
            raise ExportError(f"{type(stage).__name__} is not fitted")

    kind = _kind(stages[-1])
    steps = (_ROUND,) if float32 else ()
    raw = [_Column(f, float32, steps) for f in range(stages[0].n_features_in_)]
    notes: list[str] = []
    members = (_tree_members if kind in _TREES else _matrix_members)(stages, raw, notes)
    return {
        "format": "innet-model",
        "version": 2,
        "kind": members["kind"],
        "source": f"scikit-learn {sklearn.__version__} {kind}",
        "notes": notes,
        "feature_names": list(getattr(stages[0], "feature_names_in_", [])),
        **members,
    }


def export(
    estimator: Any, path: str | os.PathLike[str], *, float32: bool = False, encoder: bool = False
) -> None:
    """Write a fitted estimator, or a pipeline of scalers and one, to `path`.

    A scaler computes in the type of the array that it is given. Set `float32` if you predict on
    float32 arrays. Set `encoder` for the hidden layer of an MLPRegressor.
    Raises ExportError, and writes nothing, if innet cannot reproduce the model.
    """
    document = _document(estimator, float32, encoder)
    try:
        text = json.dumps(
            document, separators=(",", ":"), allow_nan=False, default=lambda x: x.tolist()
        )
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
    parser.add_argument(
        "--encoder", action="store_true", help="write the hidden layer of an MLPRegressor"
    )
    arguments = parser.parse_args()
    place = arguments.model
    try:
        estimator = _load(arguments.model)
        if arguments.output.exists() and arguments.output.samefile(arguments.model):
            raise ExportError("the output would overwrite it")
        place = arguments.output
        export(estimator, arguments.output, float32=arguments.float32, encoder=arguments.encoder)
    except ExportError as error:
        print(f"export_sklearn: {arguments.model}: {error}", file=sys.stderr)
    except OSError as error:
        print(f"export_sklearn: {place}: {error.strerror or error}", file=sys.stderr)
    else:
        return 0
    return 2


if __name__ == "__main__":
    sys.exit(_main())
