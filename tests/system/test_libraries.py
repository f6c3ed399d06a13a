"""Models that are trained here, against the predictions of the libraries that trained them."""

import json
import pickle
import subprocess
import sys

import export_sklearn
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model, model_selection, preprocessing, tree
from sklearn.pipeline import make_pipeline
from support import ROOT, assert_close, innet, labels_of, refusal, write_schema

NAMES = ["small", "signed", "address", "real", "kind"]
TYPES = ["u8", "i16", "u32", "f32", "f32"]
SMALL = {"n_estimators": 6, "max_depth": 4, "random_state": 0}


def draw(seed, count, missing):
    """Integers that a float cannot hold, zeros, and categories that are not their own codes."""
    random = np.random.default_rng(seed)
    rows = np.column_stack(
        [
            random.integers(0, 40, count),
            random.integers(-20, 20, count),
            3_232_235_000 + random.integers(0, 3000, count),
            (random.normal(size=count) * (random.random(count) > 0.2)).astype(np.float32),
            random.choice([0, 1, 2, 5, 7, 33, 40, 64], count),
        ]
    )
    signal = rows[:, 0] / 20 + rows[:, 1] / 15 + (rows[:, 2] % 1000 > 500) + rows[:, 3]
    signal += 2 * np.isin(rows[:, 4], [0, 5, 33]) + (rows[:, 3] == 0)
    if missing:
        holes = random.random((count, 2)) < 0.1
        rows[:, 3:][holes] = np.nan
        signal += 2 * holes[:, 0]
    return rows, signal


def target(signal, task):
    return {
        "binary": (signal > 2.5).astype(int),
        "multi": np.digitize(signal, [1.5, 3, 4]),
        "names": np.array(["a,b", 'say "x"', "é"])[np.digitize(signal, [2, 3.5])],
        "real": signal,
        "positive": np.exp(signal / 3),
        "share": 1 / (1 + np.exp(2.5 - signal)),
        "two": np.column_stack([signal, 100 - signal**2]),
    }[task]


def probes(missing=True):
    """New rows, some with unseen, negative and fractional categories, and tiny values."""
    rows, _ = draw(1, 1500, missing)
    rows[:600:4, 4] = np.resize([3, -1, -0.5, 0.5, 5.5, 63, 300, 2**24, 3e9], 150)
    rows[1:600:4, 3] = np.resize(np.float32([-0.0, 1e-36, -1e-36, 1e-35, -1e-35, 2e-35, 1e30]), 150)
    return rows


def check(model, rows, expected, scratch, is_label, types=TYPES):
    """Returns what the command noted."""
    pd.DataFrame(rows, columns=NAMES).to_csv(scratch / "rows.csv", index=False)
    schema = ["--schema", write_schema(scratch / "schema.json", NAMES, types)]
    done = innet("predict", model, scratch / "rows.csv", *schema)
    if is_label:
        assert len(set(expected)) > 1
        assert labels_of(done) == [str(label) for label in expected]
    else:
        assert_close(done, expected, 1e-5)
    innet("verify", model, *schema, "--match", "ternary")
    return done.stderr


def histogram(kind, **options):
    return kind(max_iter=6, max_depth=4, learning_rate=0.5, random_state=0, **options)


def scaled(*scalers):
    return make_pipeline(*scalers, tree.DecisionTreeClassifier(random_state=0))


SKLEARN = [
    (tree.DecisionTreeClassifier(random_state=0), "names"),
    (tree.DecisionTreeRegressor(max_depth=8), "two"),
    (tree.ExtraTreeClassifier(max_depth=8, random_state=0), "multi"),
    (ensemble.RandomForestClassifier(4, random_state=0), "multi"),
    (ensemble.RandomForestClassifier(class_weight="balanced", **SMALL), "binary"),
    (ensemble.RandomForestRegressor(**SMALL), "two"),
    (ensemble.ExtraTreesClassifier(**SMALL), "names"),
    (ensemble.ExtraTreesRegressor(**SMALL), "real"),
    (ensemble.GradientBoostingClassifier(**SMALL), "multi"),
    (ensemble.GradientBoostingClassifier(loss="exponential", **SMALL), "binary"),
    (ensemble.GradientBoostingClassifier(init="zero", **SMALL), "binary"),
    (ensemble.GradientBoostingRegressor(loss="huber", **SMALL), "real"),
    (histogram(ensemble.HistGradientBoostingClassifier), "binary"),
    (histogram(ensemble.HistGradientBoostingClassifier, categorical_features=[0, 4]), "names"),
    (histogram(ensemble.HistGradientBoostingRegressor, categorical_features=[4]), "real"),
    (histogram(ensemble.HistGradientBoostingRegressor, loss="poisson"), "positive"),
    (ensemble.IsolationForest(n_estimators=8, random_state=0), "binary"),
    (ensemble.IsolationForest(n_estimators=1, contamination=0.2, random_state=0), "binary"),
    (ensemble.IsolationForest(n_estimators=3, max_samples=8, contamination=0.3), "binary"),
    (ensemble.IsolationForest(n_estimators=9, max_features=3, contamination=0.1), "binary"),
    (scaled(preprocessing.StandardScaler()), "multi"),
    (scaled(preprocessing.StandardScaler(with_mean=False), "passthrough"), "multi"),
    (scaled(preprocessing.MinMaxScaler((-1, 3), clip=True)), "multi"),
    (scaled(preprocessing.RobustScaler(), preprocessing.MaxAbsScaler()), "multi"),
    (
        make_pipeline(
            preprocessing.StandardScaler(), histogram(ensemble.HistGradientBoostingRegressor)
        ),
        "real",
    ),
    (model_selection.GridSearchCV(scaled(), {"decisiontreeclassifier__max_depth": [4]}), "binary"),
]


@pytest.mark.parametrize(("estimator", "task"), SKLEARN, ids=lambda x: str(x)[:30])
def test_scikit_learn(estimator, task, tmp_path):
    missing = not type(estimator).__name__.startswith("GradientBoosting")
    if isinstance(estimator, ensemble.IsolationForest):
        estimator.set_params(random_state=0)
    rows, signal = draw(0, 1500, missing)
    estimator.fit(rows, target(signal, task))
    export_sklearn.export(estimator, tmp_path / "model")
    rows = np.vstack([rows, probes(missing)])
    is_label = task in ("binary", "multi", "names")
    check(tmp_path / "model", rows, estimator.predict(rows), tmp_path, is_label)


@pytest.mark.parametrize("name", ["StandardScaler", "MinMaxScaler", "RobustScaler"])
def test_a_scaler_that_is_given_float32(name, tmp_path):
    rows, signal = draw(0, 1500, True)
    estimator = scaled(getattr(preprocessing, name)()).fit(rows, target(signal, "multi"))
    export_sklearn.export(estimator, tmp_path / "model", float32=True)
    rows = probes()
    check(tmp_path / "model", rows, estimator.predict(rows.astype(np.float32)), tmp_path, True)


XGBOOST = [
    ({"objective": "binary:logistic"}, "binary"),
    ({"objective": "binary:logistic", "booster": "dart", "rate_drop": 0.5}, "binary"),
    ({"objective": "binary:logistic", "max_cat_to_onehot": 20}, "binary"),
    ({"objective": "binary:hinge"}, "binary"),
    ({"objective": "binary:logitraw"}, "binary"),
    ({"objective": "multi:softprob", "num_parallel_tree": 2, "subsample": 0.7}, "multi"),
    ({"objective": "multi:softmax", "multi_strategy": "multi_output_tree"}, "multi"),
    ({"objective": "reg:squarederror"}, "two"),
    ({"objective": "reg:squarederror", "multi_strategy": "multi_output_tree"}, "two"),
    ({"objective": "reg:squarederror", "tree_method": "exact", "gamma": 20}, "real"),
    ({"objective": "reg:absoluteerror"}, "real"),
    ({"objective": "reg:pseudohubererror"}, "real"),
    ({"objective": "reg:quantileerror", "quantile_alpha": 0.3}, "real"),
    ({"objective": "reg:logistic"}, "share"),
    ({"objective": "reg:squaredlogerror"}, "positive"),
    ({"objective": "reg:gamma"}, "positive"),
    ({"objective": "reg:tweedie"}, "positive"),
    ({"objective": "count:poisson"}, "positive"),
    ({"objective": "survival:cox"}, "positive"),
]


@pytest.mark.filterwarnings("ignore:.*dart")
@pytest.mark.parametrize("suffix", ["json", "ubj"])
@pytest.mark.parametrize(("options", "task"), XGBOOST, ids=lambda x: str(x)[14:70])
def test_xgboost(options, task, suffix, tmp_path):
    rows, signal = draw(0, 1500, True)
    if "multi_strategy" not in options and "tree_method" not in options:
        options = {**options, "enable_categorical": True, "feature_types": [*"qqqqc"]}
    is_label = task in ("binary", "multi")
    kind = xgboost.XGBClassifier if is_label else xgboost.XGBRegressor
    model = kind(**SMALL, **options).fit(rows, target(signal, task))
    model.save_model(tmp_path / f"model.{suffix}")
    check(tmp_path / f"model.{suffix}", probes(), model.predict(probes()), tmp_path, is_label)


def test_xgboost_uses_the_best_iteration_and_says_so(tmp_path):
    rows, signal = draw(0, 600, True)
    labels = target(signal + np.random.default_rng(0).normal(size=600), "multi")
    model = xgboost.XGBClassifier(learning_rate=1, early_stopping_rounds=4, num_parallel_tree=2)
    model.fit(rows[:300], labels[:300], eval_set=[(rows[300:], labels[300:])], verbose=False)
    model.save_model(tmp_path / "model.json")
    notes = check(tmp_path / "model.json", probes(), model.predict(probes()), tmp_path, True)
    assert f"using the best iteration, {model.best_iteration}:" in notes


LIGHTGBM = [
    ({"objective": "binary", "sigmoid": 2}, "binary"),
    ({"objective": "binary", "boosting_type": "dart"}, "binary"),
    (
        {"objective": "binary", "boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1},
        "binary",
    ),
    ({"objective": "multiclass"}, "multi"),
    ({"objective": "multiclassova"}, "multi"),
    ({"objective": "regression", "zero_as_missing": True}, "real"),
    ({"objective": "regression", "use_missing": False}, "real"),
    ({"objective": "regression", "reg_sqrt": True}, "real"),
    ({"objective": "regression_l1", "max_cat_to_onehot": 20}, "real"),
    ({"objective": "quantile"}, "real"),
    ({"objective": lambda y, p: (p - y, np.ones_like(y))}, "real"),
    ({"objective": "poisson", "boosting_type": "rf", "colsample_bytree": 0.6}, "positive"),
    ({"objective": "tweedie"}, "positive"),
    ({"objective": "cross_entropy"}, "share"),
    ({"objective": "cross_entropy_lambda"}, "share"),
]


@pytest.mark.parametrize("missing", [True, False])
@pytest.mark.parametrize(("options", "task"), LIGHTGBM, ids=lambda x: str(x)[14:30])
def test_lightgbm(options, task, missing, tmp_path):
    rows, signal = draw(0, 1500, missing)
    is_label = task in ("binary", "multi")
    kind = lightgbm.LGBMClassifier if is_label else lightgbm.LGBMRegressor
    model = kind(**SMALL, learning_rate=0.5, min_data_per_group=10, verbose=-1, **options)
    model.fit(rows, target(signal, task), categorical_feature=[4])
    model.booster_.save_model(tmp_path / "model")
    check(tmp_path / "model", probes(), model.predict(probes()), tmp_path, is_label)


CATEGORIES = {
    "integers": (lambda kind: kind.astype(int), "u8"),
    "ports": (lambda kind: (kind * 1000).astype(np.uint16), "u16"),
    "large": (lambda kind: (kind * 60_000_001).astype(np.uint32), "u32"),
    "digits": (lambda kind: kind.astype(int).astype(str), "u8"),
    "flags": (lambda kind: kind.astype(int).map(hex), "u8"),
    "words": (lambda kind: "k" + kind.astype(int).astype(str), "u8"),
    "fractions": (lambda kind: kind / 10, "f32"),
    "booleans": (lambda kind: pd.Categorical(kind < 3, categories=[True, False]), "u1"),
}


def train_on_frame(library, frame, signal, path):
    if library == "xgboost":
        model = xgboost.XGBRegressor(**SMALL, enable_categorical=True).fit(frame, signal)
        path.write_bytes(model.get_booster().save_raw("ubj"))
    elif library == "lightgbm":
        model = lightgbm.LGBMRegressor(**SMALL, verbose=-1).fit(frame, signal)
        model.booster_.save_model(path)
    else:
        model = histogram(ensemble.HistGradientBoostingRegressor).fit(frame, signal)
        export_sklearn.export(model, path)
    return model.predict(frame)


@pytest.mark.parametrize(
    ("library", "form"),
    [
        (library, form)
        for library in ("xgboost", "lightgbm", "sklearn")
        for form in CATEGORIES
        if library != "xgboost" or form not in ("fractions", "booleans")  # It refuses those.
    ],
)
def test_pandas_categories(library, form, tmp_path):
    if library == "xgboost" and form in ("ports", "large") and xgboost.__version__ < "3.4":
        pytest.skip("this XGBoost cannot train on unsigned categories; 3.4 needs Python 3.12")
    rows, signal = draw(0, 1500, False)
    frame = pd.DataFrame(rows, columns=NAMES)
    convert, kind = CATEGORIES[form]
    frame["kind"] = pd.Categorical(convert(frame["kind"]))
    expected = train_on_frame(library, frame, signal, tmp_path / "model")
    check(tmp_path / "model", frame, expected, tmp_path, False, [*TYPES[:4], kind])
    if form == "large":
        floats = write_schema(tmp_path / "floats.json", NAMES, ["f32"] * len(NAMES))
        assert "an f32 cannot hold" in refusal("verify", tmp_path / "model", "--schema", floats)


def test_lightgbm_categories_are_not_given_to_the_wrong_feature(tmp_path):
    rows, signal = draw(0, 1500, False)
    frame = pd.DataFrame(rows, columns=NAMES)
    frame["kind"] = pd.Categorical(frame["kind"].astype(int), ordered=True)
    model = lightgbm.LGBMRegressor(**SMALL, verbose=-1)
    model.fit(frame, signal, categorical_feature=["small"]).booster_.save_model(tmp_path / "model")
    check(tmp_path / "model", frame, model.predict(frame), tmp_path, False)


def run_exporter(model, output, *flags):
    command = [sys.executable, ROOT / "tools" / "export_sklearn.py", model, "-o", output]
    return subprocess.run([*command, *flags], capture_output=True, text=True)


def test_the_exporter_reads_joblib_and_pickle_and_refuses_half_a_file(tmp_path):
    estimator = tree.DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    joblib.dump(estimator, tmp_path / "a", compress=3)
    (tmp_path / "b").write_bytes(pickle.dumps(estimator))
    (tmp_path / "c").write_bytes(pickle.dumps(estimator)[:200])
    for name in "ab":
        assert run_exporter(tmp_path / name, tmp_path / f"{name}.json").returncode == 0
        assert json.loads((tmp_path / f"{name}.json").read_text())["classes"] == ["no", "yes"]
    done = run_exporter(tmp_path / "c", tmp_path / "c.json")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "not a whole joblib or pickle file" in done.stderr
    assert not (tmp_path / "c.json").exists()


class Overriding(tree.DecisionTreeClassifier):
    """A subclass may predict in any way."""


@pytest.mark.parametrize(
    ("estimator", "task", "word"),
    [
        (ensemble.AdaBoostRegressor(n_estimators=2), "real", "AdaBoostRegressor"),
        (Overriding(), "binary", "Overriding"),
        (scaled(preprocessing.Normalizer()), "binary", "Normalizer"),
        (ensemble.GradientBoostingRegressor(init=linear_model.Ridge()), "real", "init=Ridge"),
        (tree.DecisionTreeClassifier(), "both", "multi-output"),
        (xgboost.XGBRegressor(), None, "XGBRegressor is not fitted"),
        (ensemble.RandomForestClassifier(), None, "not fitted"),
    ],
)
def test_the_exporter_refuses_by_name(estimator, task, word, tmp_path):
    rows, signal = draw(0, 50, False)
    if task:
        estimator.fit(rows, target(signal, task) if task != "both" else rows[:, :2] > 5)
    with pytest.raises(export_sklearn.ExportError, match=word):
        export_sklearn.export(estimator, tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
