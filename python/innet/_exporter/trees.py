"""Trees, forests and boosting."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from .columns import Column, Inputs, has_fraction, tree_columns
from .common import (
    ExportError,
    Members,
    classes_of,
    kind_of,
    link_of,
    sklearn_version,
)

ALL_PRESENT = 1e300  # A threshold from here up parts missing values from all others.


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

    def __post_init__(self) -> None:
        self.learnt_missing: set[int] = set()  # Of columns. The file has one list for all trees.
        self.columns: Sequence[Column] = ()  # What `feature` counts, until the file is written.

    def check_missing(self, threshold: float, left_rows: int, right_rows: int) -> None:
        """Notes if the last split shows missing values. With none, they go to the larger child."""
        if threshold >= ALL_PRESENT or self.missing_left[-1] != (left_rows > right_rows):
            self.learnt_missing.add(self.feature[-1])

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


def _category_set(values: Iterable[float]) -> list[float]:
    """The thresholds that send just `values` right."""
    return sorted(edge for value in values for edge in (math.nextafter(value, -math.inf), value))


@dataclass
class Ensemble:
    trees: list[_Tree]
    bias: list[float]
    rule: str = "values"
    classes: list[str] = field(default_factory=list)
    threshold: float = 0.0
    divisor: float = 1.0
    link: str = "identity"
    probability: str = "none"
    steepness: float = 1.0


def _cart(
    fitted: Any, values: Any, first_score: int = 0, features: Sequence[int] | None = None
) -> _Tree:
    """A scikit-learn tree, with `values` for its nodes and `features` for its columns."""
    nodes = fitted.tree_
    if getattr(fitted, "is_categorical_", None) is not None:
        raise ExportError("categorical splits are supported only in histogram boosting")
    missing_left = getattr(nodes, "missing_go_to_left", np.zeros(nodes.node_count))
    sides_are_set, rows = missing_left.any() or math.inf in nodes.threshold, nodes.n_node_samples
    columns = (nodes.feature, nodes.threshold, nodes.children_left, nodes.children_right)
    out = _Tree(first_score)
    for i, (column, threshold, left, right) in enumerate(zip(*columns)):
        if left < 0:
            out.add_leaf(values[i])
        else:
            feature = column if features is None else features[column]
            out.add_split(feature, [threshold], missing_left[i], left, right)
            if sides_are_set:
                out.check_missing(threshold, rows[left], rows[right])
    return out


def _forest(model: Any) -> Ensemble:
    members = getattr(model, "estimators_", [model])
    if not hasattr(model, "classes_"):
        trees = [_cart(member, member.tree_.value[:, :, 0]) for member in members]
        return Ensemble(trees, [0.0] * model.n_outputs_, divisor=len(members))
    if model.n_outputs_ != 1:
        raise ExportError("multi-output classification is not supported")

    def shares(member: Any) -> Any:
        values = member.tree_.value[:, 0, :]
        totals = values.sum(axis=1, keepdims=True)
        # Before 1.4 a node holds counts. Dividing shares again would move their last bits.
        return values if np.allclose(totals, 1) else values / np.where(totals == 0, 1, totals)

    trees = [_cart(member, shares(member)) for member in members]
    classes = classes_of(model)
    return Ensemble(
        trees, [0.0] * len(classes), "argmax", classes, divisor=len(members), probability="shares"
    )


def _boosted(model: Any, trees: list[_Tree], bias: Any, binary_rule: str) -> Ensemble:
    out = Ensemble(trees, [float(value) for value in np.ravel(bias)])
    if hasattr(model, "classes_"):
        out.classes = classes_of(model)
        out.rule = binary_rule if len(out.bias) == 1 else "argmax"
        out.probability = "sigmoid" if len(out.bias) == 1 else "softmax"
        out.steepness = 2.0 if model.loss == "exponential" else 1.0
    return out


def _gradient_boosting(model: Any) -> Ensemble:
    start = model.init_
    constant = kind_of(start) == "DummyRegressor" or (
        kind_of(start) == "DummyClassifier" and start.strategy != "stratified"
    )
    if not constant and not isinstance(start, str):
        raise ExportError(f"init={type(start).__name__} is not supported: it is not a constant")
    trees = [
        _cart(member, model.learning_rate * member.tree_.value[:, :, 0], score)
        for stage in model.estimators_
        for score, member in enumerate(stage)
    ]
    bias = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))
    return _boosted(model, trees, bias, "at_least" if sklearn_version() >= (1, 4) else "above")


def _histogram_tree(
    predictor: Any, score: int, features: Sequence[int], categories: dict[int, dict[int, float]]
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
            out.check_missing(node["num_threshold"], *predictor.nodes["count"][[left, right]])
            continue
        # An unknown category goes where a missing value does, so that child is made the left.
        words = predictor.raw_left_cat_bitsets[node["bitset_idx"]]
        others = [
            value
            for code, value in categories[feature].items()
            if bool(int(words[code // 32]) >> (code % 32) & 1) != missing_left
        ]
        children = (left, right) if missing_left else (right, left)
        out.add_split(feature, _category_set(others), True, *children)
    return out


def _histogram_boosting(model: Any, columns: list[Column], inputs: Inputs) -> Ensemble:
    features = list(range(model.n_features_in_))
    categories: dict[int, dict[int, float]] = {}  # By feature, each code's value.
    if model.is_categorical_ is not None and hasattr(model, "_preprocessor"):
        # The trees see the categorical columns first, as codes.
        features.sort(key=lambda f: not model.is_categorical_[f])
        encoder = model._preprocessor.named_transformers_["encoder"]
        for feature, known in zip(features, encoder.categories_):
            values = inputs.category_values(known, columns[feature])
            categories[feature] = dict(enumerate(values))
            is_inexact = has_fraction(values) or inputs.words(columns[feature].feature)
            if is_inexact and not columns[feature].is_discrete():
                columns[feature] = columns[feature].rounded()
    elif model.is_categorical_ is not None:  # Before 1.4, a category is its own code.
        for feature in np.flatnonzero(model.is_categorical_).tolist():
            known = model._bin_mapper.bin_thresholds_[feature]
            categories[feature] = {
                int(x): x for x in inputs.category_values(known, columns[feature])
            }
    trees = [
        _histogram_tree(predictor, score, features, categories)
        for stage in model._predictors
        for score, predictor in enumerate(stage)
    ]
    out = _boosted(model, trees, model._baseline_prediction, "above")
    if out.rule == "values":
        out.link = link_of(model)
    return out


def _isolation_forest(model: Any) -> Ensemble:
    """The score is the sum of path lengths, and an inlier's is at least a threshold."""
    average_path = sys.modules[type(model).__module__]._average_path_length
    subsampled = model._max_features != model.n_features_in_
    trees = []
    for member, features in zip(model.estimators_, model.estimators_features_):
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
    return Ensemble(trees, [0.0], "at_least", ["-1", "1"], threshold=high)


SINGLE_TREES = (
    *("DecisionTreeClassifier", "DecisionTreeRegressor"),
    *("ExtraTreeClassifier", "ExtraTreeRegressor"),
)
FORESTS = (
    *("RandomForestClassifier", "RandomForestRegressor", "BalancedRandomForestClassifier"),
    *("ExtraTreesClassifier", "ExtraTreesRegressor"),
)
_CARTS: dict[str, Callable[[Any], Ensemble]] = {
    **dict.fromkeys((*SINGLE_TREES, *FORESTS), _forest),
    "GradientBoostingClassifier": _gradient_boosting,
    "GradientBoostingRegressor": _gradient_boosting,
    "IsolationForest": _isolation_forest,
}
TREES = (*_CARTS, "HistGradientBoostingClassifier", "HistGradientBoostingRegressor")


def ensemble_of_trees(model: Any, columns: list[Column], inputs: Inputs) -> Ensemble:
    if kind_of(model) in _CARTS:
        columns = [column.rounded() for column in columns]
        content = _CARTS[kind_of(model)](model)
    else:
        columns = list(columns)
        content = _histogram_boosting(model, columns, inputs)
    for tree in content.trees:
        tree.columns = columns
    return content


def tree_members(content: Ensemble, inputs: Inputs) -> Members:
    shared = {id(tree.columns): tree.columns for tree in content.trees}
    columns = list(dict.fromkeys(column for own in shared.values() for column in own))
    position = {column: c for c, column in enumerate(columns)}
    places = {key: [position[column] for column in own] for key, own in shared.items()}
    cuts: list[list[float]] = [[] for _ in columns]
    learnt = set()
    for tree in content.trees:
        place = places[id(tree.columns)]
        learnt |= {place[c] for c in tree.learnt_missing}
        for i in (i for i, values in enumerate(tree.values) if not values):
            tree.feature[i] = place[tree.feature[i]]
            cuts[tree.feature[i]] += tree.thresholds[i]
    inputs.used |= {column.feature for column in columns}
    inputs.gaps |= {columns[c].feature for c in learnt if columns[c].keeps_missing()}
    front = tree_columns(columns, cuts, inputs.count)
    if front["columns"] == [{"feature": f} for f in range(inputs.count)]:
        del front["columns"]
    return {
        "kind": "trees",
        **front,
        **vars(content),
        "trees": [{f.name: getattr(each, f.name) for f in fields(each)} for each in content.trees],
    }
