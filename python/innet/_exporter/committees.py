"""Estimators that combine others: AdaBoost, bagging and voting. Their members must be trees."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .columns import Column, Inputs
from .common import ExportError, classes_of, kind_of, sklearn_version
from .stages import front_and_model, transform
from .trees import FORESTS, SINGLE_TREES, TREES, Ensemble, ensemble_of_trees

_BAGS = ("BaggingClassifier", "BalancedBaggingClassifier")


def ensemble_of(estimator: Any, columns: list[Column], inputs: Inputs) -> Ensemble:
    """For trees or a committee of them, with any stages in front."""
    front, model = front_and_model(estimator)
    columns = transform(front, columns, inputs)
    read = COMMITTEES.get(kind_of(model), ensemble_of_trees)
    return read(model, columns, inputs)


def _members(
    model: Any, columns: list[Column], inputs: Inputs, allowed: Sequence[str], advice: str
) -> list[Ensemble]:
    chosen = getattr(model, "estimators_features_", [range(len(columns))] * len(model.estimators_))
    members = []
    for member, own in zip(model.estimators_, chosen):
        last = front_and_model(member)[1]
        name = type(last).__name__
        is_bag = kind_of(last) in _BAGS and kind_of(last) in allowed
        if is_bag and kind_of(front_and_model(last.estimators_[0])[1]) not in SINGLE_TREES:
            name = f"{name} of anything but single trees"
        if name not in allowed or not kind_of(last):
            raise ExportError(f"{kind_of(model)} of {name} is not supported: {advice}")
        members.append(ensemble_of(member, [columns[c] for c in own], inputs))
    return members


def _joined(
    members: list[Ensemble], leaf: Callable[[int, Any], Any], scores: int, divisor: float
) -> Ensemble:
    """The members' trees, in order. `leaf(m, values)` gives new values for a leaf of member m."""
    # The file takes no divisor below 1, and a power of two changes no rounding.
    lift = 2.0 ** max(0, 1 - math.frexp(divisor)[1])
    for m, member in enumerate(members):
        for tree in member.trees:
            tree.values = np.array([lift * leaf(m, own) for own in tree.values])
    trees = [tree for member in members for tree in member.trees]
    return Ensemble(trees, [0.0] * scores, divisor=lift * divisor)


def _widener(model: Any) -> Callable[[int, Any], Any]:
    """Gives a member's shares for all classes. It may have seen only some, as their positions."""

    def widened(m: int, shares: Any) -> Any:
        if len(shares) == len(model.classes_):
            return shares
        out = np.zeros(len(model.classes_))
        out[model.estimators_[m].classes_] = shares
        return out

    return widened


def _weights_of(model: Any) -> list[float]:
    stated = getattr(model, "_weights_not_none", None)
    return [1.0] * len(model.estimators_) if stated is None else [float(w) for w in stated]


def _factors(members: list[Ensemble], weights: list[float]) -> tuple[list[float], float]:
    """What each member's sums count for, and the divisor. They are whole numbers where the weights
    are, so that votes that tie still tie."""
    common = math.lcm(*(round(member.divisor) for member in members))
    if common * sum(weights) > 1e9:
        common = 1
    factors = [w * (common / member.divisor) for w, member in zip(weights, members)]
    return factors, common * float(np.sum(weights))


def _mean_of_shares(model: Any, columns: list[Column], inputs: Inputs) -> Ensemble:
    allowed = (*SINGLE_TREES, *FORESTS, *_BAGS)
    advice = "its probabilities are no sum of leaves; use decision trees and forests"
    members = _members(model, columns, inputs, allowed, advice)
    factors, divisor = _factors(members, _weights_of(model))
    classes, widened = classes_of(model), _widener(model)
    out = _joined(members, lambda m, own: widened(m, own) * factors[m], len(classes), divisor)
    out.rule, out.classes, out.probability = "argmax", classes, "shares"
    return out


def _voting(model: Any, columns: list[Column], inputs: Inputs) -> Ensemble:
    if model.voting == "soft":
        return _mean_of_shares(model, columns, inputs)
    advice = "a hard vote is a leaf's only in a single tree; use voting='soft'"
    members = _members(model, columns, inputs, SINGLE_TREES, advice)
    weights, classes = _weights_of(model), classes_of(model)
    votes = np.eye(len(classes))
    out = _joined(members, lambda m, own: votes[own.argmax()] * weights[m], len(classes), 1)
    out.rule, out.classes = "argmax", classes
    return out


def _mean_of_values(model: Any, columns: list[Column], inputs: Inputs) -> Ensemble:
    allowed = (*TREES, "BaggingRegressor", "VotingRegressor")
    members = _members(model, columns, inputs, allowed, "use trees, forests or gradient boosting")
    if links := {member.link for member in members} - {"identity"}:
        raise ExportError(
            f"{kind_of(model)} of a model with the link {min(links)} is not supported"
        )
    factors, divisor = _factors(members, _weights_of(model))
    out = _joined(members, lambda m, own: own * factors[m], len(members[0].bias), divisor)
    biases = [np.multiply(member.bias, factor) for member, factor in zip(members, factors)]
    out.bias = (np.sum(biases, axis=0) * (out.divisor / divisor)).tolist()
    return out


def _adaboost(model: Any, columns: list[Column], inputs: Inputs) -> Ensemble:
    members = _members(model, columns, inputs, SINGLE_TREES, "boost single trees")
    classes, weights = classes_of(model), model.estimator_weights_
    count, is_real = len(classes), getattr(model, "algorithm", "") == "SAMME.R"
    if count < 2:
        raise ExportError(f"{kind_of(model)} of one class is not supported")
    if not is_real and sklearn_version() < (1, 4):
        raise ExportError(f"{kind_of(model)} with SAMME needs scikit-learn 1.4 or later")

    def leaf(m: int, shares: Any) -> Any:
        if is_real:
            logs = np.log(shares.clip(np.finfo(float).eps))
            return (count - 1) * (logs - (1.0 / count) * logs.sum())
        wins = np.array(classes) == members[m].classes[shares.argmax()]
        scores = np.where(wins, weights[m], -1 / (count - 1) * weights[m])
        return scores[1:] if count == 2 else scores  # The first is then minus the second.

    is_binary = count == 2 and not is_real
    out = _joined(members, leaf, 1 if is_binary else count, float(weights.sum()))
    out.classes, out.steepness = classes, 2 if is_binary else 1 / (count - 1)
    out.rule, out.probability = ("above", "sigmoid") if is_binary else ("argmax", "softmax")
    return out


COMMITTEES: dict[str, Callable[[Any, list[Column], Inputs], Ensemble]] = {
    "AdaBoostClassifier": _adaboost,
    "RUSBoostClassifier": _adaboost,
    **dict.fromkeys(_BAGS, _mean_of_shares),
    "BaggingRegressor": _mean_of_values,
    "VotingClassifier": _voting,
    "VotingRegressor": _mean_of_values,
}
