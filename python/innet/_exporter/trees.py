"""Trees, forests and boosting."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .arrays import Lists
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
    """One tree, as arrays with an element for each node. A leaf has 0 in each of them."""

    first_score: int
    feature: Any
    thresholds: Lists
    missing_left: Any
    left: Any
    right: Any
    values: Any  # A row for each leaf.
    learnt_missing: set[int]  # Of columns. The file has one list for all trees.
    columns: Sequence[Column] = ()  # What `feature` counts, until the file is written.

    def members(self) -> Members:
        sizes = np.where(self.left == 0, self.values.shape[1], 0)
        return {
            "first_score": self.first_score,
            "feature": self.feature.astype(np.int32),
            "thresholds": self.thresholds,
            "missing_left": self.missing_left.astype(bool),
            "left": self.left.astype(np.int32),
            "right": self.right.astype(np.int32),
            "values": Lists(self.values.astype(np.float64, copy=False).ravel(), sizes),
        }


def _shows_missing(threshold: Any, missing_left: Any, left_rows: Any, right_rows: Any) -> Any:
    """For each split, whether it saw missing values. With none, they go to the larger child."""
    return (threshold >= ALL_PRESENT) | ((missing_left != 0) != (left_rows > right_rows))


def _thresholds(threshold: Any, is_split: Any) -> Lists:
    """An infinite threshold parts missing values from all others. No threshold does the same."""
    is_kept = is_split & (threshold != math.inf)
    return Lists(threshold[is_kept].astype(np.float64), is_kept.astype(np.int32))


def _category_set(values: Iterable[float]) -> list[float]:
    """The thresholds that send just `values` right."""
    edges = (edge for value in values for edge in (math.nextafter(value, -math.inf), value))
    return sorted(float(edge) for edge in edges if edge != math.inf)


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
    is_split, threshold, rows = nodes.children_left >= 0, nodes.threshold, nodes.n_node_samples
    feature, left, right = (
        np.where(is_split, own, 0).astype(np.int32)
        for own in (nodes.feature, nodes.children_left, nodes.children_right)
    )
    if features is not None:
        feature = np.asarray(features)[feature] * is_split
    learnt = set()
    if missing_left.any() or math.inf in threshold:  # Otherwise the sides were never set.
        shown = is_split & _shows_missing(threshold, missing_left, rows[left], rows[right])
        learnt = set(feature[shown].tolist())
    thresholds, missing_left = _thresholds(threshold, is_split), is_split & (missing_left != 0)
    return _Tree(
        first_score, feature, thresholds, missing_left, left, right, values[~is_split], learnt
    )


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
    nodes = predictor.nodes
    is_split, threshold, rows = nodes["is_leaf"] == 0, nodes["num_threshold"], nodes["count"]
    is_set = is_split & (nodes["is_categorical"] != 0)
    feature, left, right, missing_left = (
        np.where(is_split, nodes[name], 0)
        for name in ("feature_idx", "left", "right", "missing_go_to_left")
    )
    feature = np.asarray(features)[feature] * is_split
    shown = is_split & ~is_set & _shows_missing(threshold, missing_left, rows[left], rows[right])
    edges = _thresholds(threshold, is_split).tolist()
    for i in np.flatnonzero(is_set):
        # An unknown category goes where a missing value does, so that child is made the left.
        words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][i]]
        edges[i] = _category_set(
            value
            for code, value in categories[feature[i]].items()
            if int(words[code // 32]) >> (code % 32) & 1 != missing_left[i]
        )
        if not missing_left[i]:
            left[i], right[i], missing_left[i] = right[i], left[i], 1
    thresholds = Lists(np.concatenate(edges), np.array([len(own) for own in edges]))
    values, learnt = nodes["value"][~is_split, None], set(feature[shown].tolist())
    return _Tree(score, feature, thresholds, missing_left, left, right, values, learnt)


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
    low, high = -1.0, 1.0 + sum(float(each.values.max()) for each in trees)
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


def _cuts(trees: list[_Tree], columns: int) -> list[Any]:
    """Each column's thresholds."""
    owners = np.concatenate([np.repeat(tree.feature, tree.thresholds.sizes) for tree in trees])
    thresholds = np.concatenate([tree.thresholds.values for tree in trees])
    ends = np.cumsum(np.bincount(owners, minlength=columns))
    return np.split(thresholds[np.argsort(owners)], ends[:-1])


def tree_members(content: Ensemble, inputs: Inputs) -> Members:
    shared = {id(tree.columns): tree.columns for tree in content.trees}
    columns = list(dict.fromkeys(column for own in shared.values() for column in own))
    position = {column: c for c, column in enumerate(columns)}
    places = {key: np.array([position[column] for column in own]) for key, own in shared.items()}
    learnt = set()
    for tree in content.trees:
        place = places[id(tree.columns)]
        learnt |= {int(place[c]) for c in tree.learnt_missing}
        tree.feature = np.where(tree.left == 0, 0, place[tree.feature])
    cuts = _cuts(content.trees, len(columns))
    inputs.used |= {column.feature for column in columns}
    inputs.gaps |= {columns[c].feature for c in learnt if columns[c].keeps_missing()}
    front = tree_columns(columns, cuts, inputs.count)
    if front["columns"] == [{"feature": f} for f in range(inputs.count)]:
        del front["columns"]
    return {
        "kind": "trees",
        **front,
        **vars(content),
        "trees": [tree.members() for tree in content.trees],
    }
