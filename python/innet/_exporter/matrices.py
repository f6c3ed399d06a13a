"""Models that are made of matrices."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .columns import OPERATIONS, Column, Inputs
from .common import (
    PROJECTIONS,
    ExportError,
    Members,
    classes_of,
    dense,
    kind_of,
    link_of,
)
from .stages import check_fitted, is_selector, transform
from .stairs import needs_stairs, on_features
from .transformers import above, scaler_steps


def _linear(
    weights: Any, bias: Any, rule: str, classes: Sequence[str] = (), **more: Any
) -> Members:
    weights = np.atleast_2d(dense(weights))
    own = {"weights": weights, "bias": np.zeros(len(weights)) + np.ravel(bias)}
    return {"kind": "linear", "rule": rule, "classes": classes, "link": "identity", **own, **more}


def _root_mean(squares: Any) -> float:
    return math.sqrt(np.mean(squares)) or 1.0


def _probability(model: Any, scores: int) -> Members:
    """How predict_proba treats the scores. That depends on parameters whose meaning has changed
    between versions, so this hands the estimator some scores, and sees what it makes of them."""
    if not hasattr(model, "predict_proba"):
        return {"probability": "none"}
    given = np.random.default_rng(0).uniform(-1.5, 1.5, (16, scores))
    probe = copy.copy(model)
    probe.decision_function = lambda _: (given if scores > 1 else given[:, 0]).copy()
    seen = probe.predict_proba(np.zeros((len(given), model.n_features_in_)))
    for steepness in (1.0, 2.0):
        x = steepness * given
        rules = {"softmax": np.exp(x)} if scores > 1 else {}
        rules["one_vs_rest" if scores > 1 else "sigmoid"] = 1 / (1 + np.exp(-x))
        rules["huber"] = (np.clip(x, -1, 1) + 1) / 2
        for rule, weights in rules.items():
            if scores == 1:
                weights = np.column_stack([1 - weights, weights])
            if np.allclose(seen * weights.sum(axis=1, keepdims=True), weights):
                return {"probability": rule, "steepness": steepness}
    return {"probability": "unstated"}


def _linear_classifier(model: Any) -> Members:
    if hasattr(model, "_label_binarizer") and "multilabel" in model._label_binarizer.y_type_:
        raise ExportError("multi-label classification is not supported; train one model a label")
    out = _linear(model.coef_, model.intercept_, "argmax", classes_of(model))
    out |= _probability(model, len(out["bias"]))
    return out | {"rule": "above"} if len(out["bias"]) < len(out["classes"]) else out


def _linear_regressor(model: Any) -> Members:
    return _linear(model.coef_, model.intercept_, "values", link=link_of(model))


def _support_vectors(model: Any) -> Members:
    if model.kernel != "linear":
        raise ExportError(
            f"{kind_of(model)} with kernel={model.kernel!r} is not supported: a kernel does not "
            "split into a table for each feature; use kernel='linear', or a random forest"
        )
    if not hasattr(model, "classes_"):
        return _linear_regressor(model)
    classes = classes_of(model)
    if model.break_ties and len(classes) > 2:
        raise ExportError(
            "break_ties=True is not supported: the tables count votes only; set it to False"
        )
    sign = -1 if len(classes) == 2 else 1  # scikit-learn turns libsvm's one score round.
    out = _linear(sign * dense(model.coef_), sign * model.intercept_, "pairwise", classes)
    if not hasattr(model, "predict_proba") or len(model._probA) == 0:
        return out | {"probability": "none"}
    platt = {"platt_slopes": dense(model._probA), "platt_offsets": dense(model._probB)}
    return out | {"probability": "pairwise", **platt}


def _gaussian_bayes(model: Any) -> Members:
    if not (model.class_prior_ > 0).all():
        raise ExportError("a class has the prior 0; train without that class")
    if not (model.var_ > 0).all():
        raise ExportError("a variance is 0; train with var_smoothing above 0")
    return {
        "kind": "gaussian_bayes",
        "classes": classes_of(model),
        "means": dense(model.theta_),
        "variances": dense(model.var_),
        "log_priors": np.log(dense(model.class_prior_)),
    }


def _discrete_bayes(model: Any) -> Members:
    weights, bias = dense(model.feature_log_prob_), dense(model.class_log_prior_)
    if kind_of(model) == "BernoulliNB":
        with np.errstate(divide="ignore"):
            absent = np.log(1 - np.exp(weights))
        weights, bias = weights - absent, bias + absent.sum(axis=1)
    if kind_of(model) == "ComplementNB":
        bias = 0
    if not (np.isfinite(weights).all() and np.isfinite(bias).all()):
        raise ExportError("a probability is 0; train with alpha and every prior above 0")
    return _linear(weights, bias, "argmax", classes_of(model), probability="softmax")


def _kmeans(model: Any) -> Members:
    centres = dense(model.cluster_centers_)
    return {"kind": "kmeans", "classes": [str(k) for k in range(len(centres))], "centres": centres}


def _neighbours(model: Any) -> Members:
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
        "classes": classes_of(model),
        "k": model.n_neighbors,
        "metric": metrics[metric],
        "by_distance": model.weights == "distance",
        "points": dense(model._fit_X),
        "labels": model._y,
    }


def _projection(model: Any) -> Members:
    weights, variances = dense(model.components_), model.explained_variance_
    if getattr(model, "whiten", False):
        deviations = np.maximum(np.sqrt(variances), np.finfo(variances.dtype).eps)
        weights, variances = weights / deviations[:, None], 1.0
    bias = -weights @ dense(model.mean_) if hasattr(model, "mean_") else 0
    return _linear(weights, bias, "values", scale=_root_mean(variances))


def _encoder(model: Any) -> Members:
    if (hidden := len(model.coefs_) - 1) != 1:
        raise ExportError(f"the encoder must have one hidden layer, not {hidden}; or use PCA")
    link = "sigmoid" if model.activation == "logistic" else model.activation
    return _linear(model.coefs_[0].T, model.intercepts_[0], "values", link=link)


MATRICES: dict[str, Callable[[Any], Members]] = {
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
        _projection: " ".join(PROJECTIONS),
        _encoder: "MLPRegressor",
    }.items()
    for name in names.split()
}


def _as_linear(members: Members) -> Members:
    """For k-means, whose nearest centre has the greatest 2 c.x - c.c."""
    if members["kind"] != "kmeans":
        return members
    centres = members["centres"]
    scale = min(1.0, float(centres.var(axis=0).sum())) or 1.0
    bias = -(centres**2).sum(axis=1)
    return _linear(2 * centres, bias, "argmax", members["classes"], scale=scale, probability="none")


def _fold(stage: Any, members: Members) -> Members:
    """The linear model that equals `stage` and then `members`, in real arithmetic."""
    members = _as_linear(members)
    weights, bias = members["weights"].copy(), members["bias"]
    if kind_of(stage) in PROJECTIONS:
        inner = _projection(stage)
        weights, bias = weights @ inner["weights"], bias + weights @ inner["bias"]
        return members | {"weights": weights, "bias": bias}
    if is_selector(stage):
        whole = np.zeros((len(weights), stage.n_features_in_))
        whole[:, stage.get_support()] = weights
        return members | {"weights": whole}
    for f in range(weights.shape[1]):
        for op, value in reversed(scaler_steps(stage, f, float32=False)):
            if op == "add":
                bias = bias + weights[:, f] * value
            elif op in ("multiply", "divide"):
                weights[:, f] = OPERATIONS[op](weights[:, f], value)
            else:
                raise ExportError("clipping or binarizing after PCA is not supported; do it before")
    return members | {"weights": weights, "bias": bias}


def matrix_members(front: list[Any], model: Any, inputs: Inputs) -> Members:
    members = MATRICES[kind_of(model)](model)
    threshold = model.binarize if kind_of(model) == "BernoulliNB" else None
    if members["kind"] in ("linear", "kmeans") and threshold is None:
        while any(kind_of(stage) in PROJECTIONS for stage in front):
            *front, stage = front
            check_fitted(stage)
            members = _fold(stage, members)
    columns: list[Column] = inputs.settle(lambda raw: transform(front, raw, inputs))
    if threshold is not None:
        columns = [column.then([above(threshold, column.float32)]) for column in columns]
    if needs_stairs(columns):
        members = _as_linear(members)

    if members.get("rule") == "values" and "scale" not in members:
        # A scaled input varies by about 1. Of others nothing is known, so this errs low.
        scale = _root_mean((members["weights"] ** 2).sum(axis=1))
        scaled = all(column.is_scaled() for column in columns)
        members["scale"] = scale if scaled else min(scale, 1.0)

    return on_features(members, columns, inputs, kind_of(model))
