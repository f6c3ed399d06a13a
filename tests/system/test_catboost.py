"""CatBoost's JSON, against CatBoost's own predictions."""

import catboost
import numpy as np
import pandas as pd
import pytest
from model_checks import NAMES, beside, check, draw, target
from support import refusal

SMALL = {"iterations": 6, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


def classifier(**options):
    return catboost.CatBoostClassifier(**SMALL | options)


def regressor(**options):
    return catboost.CatBoostRegressor(**SMALL | options)


def saved(model, scratch, **options):
    model.save_model(scratch / "model.json", format="json", **options)
    return scratch / "model.json"


def agree(model, scratch, names=None):
    rows, _ = draw(200, seed=1)
    rows[:40] = np.where(np.eye(4)[np.arange(40) % 4], np.nan, rows[:40])
    rows[40:44, 3] = [np.inf, -np.inf, 3e38, -3e38]
    rows = beside(rows, [(f, x) for f, borders in model.get_borders().items() for x in borders])
    rows = pd.DataFrame(rows, columns=names) if names else rows
    expected, probabilities = model.predict(rows), None
    if isinstance(model, catboost.CatBoostClassifier):
        expected, probabilities = expected.astype(str), model.predict_proba(rows)
        probabilities = probabilities[
            :, probabilities.max(axis=0) > 1e-300
        ]  # Some classes had no rows.
    return check(saved(model, scratch), rows, expected, probabilities)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (classifier(depth=6), "binary"),
        (classifier(nan_mode="Max", boost_from_average=True), "binary"),
        (classifier(loss_function="CrossEntropy", grow_policy="Depthwise"), "binary"),
        (classifier(loss_function="Focal:focal_alpha=0.5;focal_gamma=2"), "binary"),
        (classifier(loss_function="MultiClass"), "binary"),
        (classifier(target_border=1.5, loss_function="Logloss"), "real"),
        (classifier(ignored_features=[0]), "names"),
        (classifier(class_names=["é", "unseen", "b,c", 'say "x"']), "names"),
        (classifier(class_names=[1, 0]), "binary"),
        (classifier(loss_function="MultiClassOneVsAll"), "multi"),
        (classifier(grow_policy="Lossguide", nan_mode="Max", depth=8, max_leaves=12), "multi"),
        (regressor(), "real"),
        (regressor(depth=0), "real"),
        (regressor(loss_function="Quantile:alpha=0.8", grow_policy="Lossguide"), "real"),
        (regressor(loss_function="MultiQuantile:alpha=0.2,0.5,0.8"), "real"),
        (regressor(loss_function="LogLinQuantile"), "positive"),
        (regressor(loss_function="Poisson"), "positive"),
        (regressor(loss_function="Tweedie:variance_power=1.5"), "positive"),
        (regressor(loss_function="MultiRMSE"), "two"),
    ],
)
def test_losses_and_trees(model, task, tmp_path):
    rows, signal = draw()
    agree(model.fit(rows, target(signal, task)), tmp_path)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ([False, True], {}),
        ([-1, 7], {}),
        ([1.0, 2.0], {}),
        ([0.5, 2.0, 9.0], {}),
        ([3, 10, 200], {}),
        ([0, 2, 4], {"classes_count": 6}),
    ],
)
def test_class_names_and_feature_names(labels, options, tmp_path):
    rows, signal = draw()
    labels = np.array(labels)[target(signal, "binary" if len(labels) == 2 else "multi")]
    agree(classifier(**options).fit(pd.DataFrame(rows, columns=NAMES), labels), tmp_path, NAMES)


def test_threshold_scale_and_bias(tmp_path):
    rows, signal = draw()
    model = classifier().fit(rows, target(signal, "binary"))
    model.set_probability_threshold(0.3)
    model.set_scale_and_bias(-2.5, 0.25)
    agree(model, tmp_path)


def test_a_ranker_and_a_sum_of_models(tmp_path):
    rows, signal = draw()
    groups = np.arange(len(rows)) // 20
    agree(catboost.CatBoostRanker(**SMALL).fit(rows, signal > 2, group_id=groups), tmp_path)
    parts = [regressor(depth=depth).fit(rows, signal) for depth in (2, 4)]
    agree(catboost.sum_models(parts, [0.3, 2]), tmp_path)


def test_a_sum_of_poisson_models_gives_raw_scores(tmp_path):
    rows, signal = draw()
    part = regressor(loss_function="Poisson").fit(rows, target(signal, "positive"))
    assert "raw scores" in agree(catboost.to_regressor(catboost.sum_models([part, part])), tmp_path)


class SquaredError:
    def calc_ders_range(self, scores, targets, weights):
        return [(targets[i] - scores[i], -1) for i in range(len(scores))]


@pytest.mark.filterwarnings("ignore")
def test_a_custom_loss(tmp_path):
    rows, signal = draw()
    model = regressor(loss_function=SquaredError(), eval_metric="RMSE").fit(rows, signal)
    assert "raw scores" in agree(model, tmp_path)
    model = classifier(loss_function=SquaredError(), eval_metric="Logloss", learning_rate=0.5)
    model.fit(rows, np.where(signal > 1.5, "attack", "benign")).set_scale_and_bias(1, -0.5)
    agree(model, tmp_path)


def categories(seed, protocols=("tcp", "udp", "é", "7"), ports=(22, 443, 2**24 + 1)):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "proto": random.choice(protocols, 300),
            "size": random.normal(size=300),
            "port": random.choice(ports, 300),
            "unused": random.choice(["on", "off"], 300),
        }
    )
    signal = frame["size"] + 2 * frame.proto.isin(["udp", "7"]) + 3 * (frame.port > 443)
    return frame, signal + (frame.proto == "tcp") * (frame.port == 22) * 4


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
def test_one_hot_categories(policy, tmp_path):
    pool = catboost.Pool(*categories(0), cat_features=["proto", "port", "unused"])
    model = regressor(one_hot_max_size=8, depth=5, grow_policy=policy, ignored_features=["unused"])
    model.fit(pool)
    rows, _ = categories(1, ("tcp", "udp", "é", "7", "new", "on"), (22, 23, 443, 2**24, 2**24 + 1))
    check(saved(model, tmp_path, pool=pool), rows, model.predict(rows))
    assert "pool=" in refusal("verify", saved(model, tmp_path))


def test_what_is_refused_says_what_to_do(tmp_path):
    model = regressor().fit(*categories(0), cat_features=["proto", "unused"])
    assert "one_hot_max_size" in refusal("verify", saved(model, tmp_path))
    model.save_model(tmp_path / "model.cbm")
    assert 'format="json"' in refusal("verify", tmp_path / "model.cbm")

    rows, signal = draw()
    model = regressor(loss_function="RMSEWithUncertainty").fit(rows, signal)
    assert "RMSEWithUncertainty" in refusal("verify", saved(model, tmp_path))
    model = classifier(loss_function="MultiLogloss").fit(rows, np.c_[signal > 1, signal > 2])
    assert "one model for each label" in refusal("verify", saved(model, tmp_path))
