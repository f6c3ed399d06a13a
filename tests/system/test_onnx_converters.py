"""The files of skl2onnx, onnxmltools and CatBoost, against ONNX Runtime and their estimators."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from model_checks import NAMES, check, draw, target
from onnx_files import Runtime, agree, onnx, refusal_of, saved
from sklearn import (
    compose,
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_selection,
    impute,
    linear_model,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.pipeline import make_pipeline
from support import innet, write_schema

onnxmltools = pytest.importorskip("onnxmltools")
skl2onnx = pytest.importorskip("skl2onnx")
pytestmark = pytest.mark.filterwarnings("ignore")

SMALL = {"n_estimators": 5, "max_depth": 3, "random_state": 0}
LIGHT = SMALL | {"verbose": -1, "n_jobs": 1}
CAT = {"iterations": 5, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


def data(seed=0, missing=False):
    """Floats, so that the estimator and the file are given the same numbers."""
    rows, signal = draw(300, seed, missing)
    rows[:, 1] %= 1000
    rows[:, :2] += np.random.default_rng(seed).random((300, 2))  # No row is on a threshold.
    return rows.astype(np.float32).astype(float), signal


def convert(model, scratch, dtype=np.float32, **options):
    library = type(model).__module__.split(".")[0]
    if library == "catboost":
        model.save_model(scratch / "catboost.onnx", format="onnx")
        return onnx.load(scratch / "catboost.onnx")
    if library == "sklearn":
        return skl2onnx.to_onnx(model, np.zeros((1, 4), dtype), **options)
    types = [("X", onnxmltools.convert.common.data_types.FloatTensorType([None, 4]))]
    return getattr(onnxmltools, f"convert_{library}")(model, initial_types=types, **options)


def fitted(model, task, missing=False):
    rows, signal = data(missing=missing)
    return model.fit(rows, target(signal, task))


def agree_with_both(model, scratch, missing=False, **options):
    converted, (rows, _) = convert(model, scratch, **options), data(1, missing)
    has_probabilities = hasattr(model, "predict_proba")
    assert "ONNX" not in agree(converted, rows, scratch, has_probabilities)
    probabilities = model.predict_proba(rows) if has_probabilities else None
    expected = model.transform(rows) if not hasattr(model, "predict") else model.predict(rows)
    check(saved(converted, scratch), rows, expected, probabilities)


def name_of(value):
    return value if isinstance(value, str) else type(value).__name__


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (tree.DecisionTreeClassifier(max_depth=5, random_state=0), "names"),
        (tree.DecisionTreeRegressor(max_depth=4), "two"),
        (ensemble.RandomForestClassifier(**SMALL), "binary"),
        (ensemble.ExtraTreesClassifier(**SMALL), "multi"),
        (ensemble.RandomForestRegressor(**SMALL), "real"),
        (ensemble.GradientBoostingClassifier(**SMALL), "binary"),
        (ensemble.GradientBoostingClassifier(**SMALL), "names"),
        (ensemble.GradientBoostingRegressor(**SMALL), "real"),
    ],
    ids=name_of,
)
def test_scikit_learns_trees(model, task, tmp_path):
    agree_with_both(fitted(model, task), tmp_path)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (ensemble.HistGradientBoostingClassifier(max_iter=5, max_depth=3), "binary"),
        (xgboost.XGBClassifier(**SMALL), "binary"),
        (xgboost.XGBClassifier(**SMALL), "multi"),
        (xgboost.XGBRegressor(**SMALL), "real"),
        (xgboost.XGBRegressor(objective="count:poisson", **SMALL), "positive"),
        (lightgbm.LGBMClassifier(learning_rate=0.5, **LIGHT), "binary"),
        (lightgbm.LGBMClassifier(**LIGHT), "names"),
        (lightgbm.LGBMRegressor(**LIGHT), "real"),
        (lightgbm.LGBMRegressor(objective="poisson", **LIGHT), "positive"),
        (catboost.CatBoostClassifier(**CAT), "binary"),
        (catboost.CatBoostClassifier(loss_function="MultiClass", **CAT), "binary"),
        (catboost.CatBoostClassifier(nan_mode="Max", **CAT), "names"),
        (catboost.CatBoostRegressor(**CAT), "real"),
    ],
    ids=name_of,
)
def test_boosted_trees_with_missing_values(model, task, tmp_path):
    agree_with_both(fitted(model, task, missing=True), tmp_path, missing=True)


@pytest.mark.parametrize("kind", [lightgbm.LGBMRegressor, xgboost.XGBRegressor])
def test_sets_of_categories(kind, tmp_path):
    rows, signal = data()
    rows[:, 0] = rows[:, 0] // 1 % 12
    signal += 5 * np.isin(rows[:, 0], [1, 4, 5, 9])
    if kind is xgboost.XGBRegressor:
        model = kind(feature_types=["c", "q", "q", "q"], enable_categorical=True, **SMALL)
        model.fit(rows, signal)
    else:
        model = kind(min_data_per_group=5, cat_smooth=1, **LIGHT)
        model.fit(rows, signal, categorical_feature=[0])
    converted = convert(model, tmp_path)
    assert b"BRANCH_EQ" in converted.SerializeToString()
    agree(converted, rows, tmp_path)
    check(saved(converted, tmp_path), rows, model.predict(rows))


def scaled(model):
    return make_pipeline(preprocessing.StandardScaler(), model)


@pytest.mark.parametrize(
    ("model", "task", "dtype"),
    [
        (linear_model.LogisticRegression(), "binary", np.float32),
        (linear_model.LogisticRegression(), "names", np.float32),
        (linear_model.LogisticRegression(), "binary", np.float64),
        (linear_model.LogisticRegression(), "multi", np.float64),
        (linear_model.SGDClassifier(loss="log_loss", alpha=0.1), "binary", np.float32),
        (linear_model.SGDClassifier(random_state=0), "binary", np.float32),
        (linear_model.SGDClassifier(random_state=0), "names", np.float32),
        (linear_model.RidgeClassifier(), "multi", np.float32),
        (linear_model.RidgeClassifier(), "binary", np.float32),
        (discriminant_analysis.LinearDiscriminantAnalysis(), "multi", np.float32),
        (linear_model.Ridge(), "two", np.float32),
        (linear_model.Ridge(), "two", np.float64),
        (linear_model.PoissonRegressor(), "positive", np.float32),
        (decomposition.PCA(2), "real", np.float32),
    ],
    ids=name_of,
)
def test_linear_models(model, task, dtype, tmp_path):
    # ONNX Runtime has no ZipMap for doubles.
    options = {id(model): {"zipmap": False}} if dtype == np.float64 and task != "two" else None
    agree_with_both(fitted(scaled(model), task), tmp_path, dtype=dtype, options=options)


@pytest.mark.parametrize(
    "steps",
    [
        [preprocessing.StandardScaler()],
        [preprocessing.MinMaxScaler((-1, 3), clip=True), preprocessing.RobustScaler()],
        [preprocessing.MaxAbsScaler(), feature_selection.SelectKBest(k=3)],
        [preprocessing.StandardScaler(), preprocessing.Binarizer(threshold=0.3)],
        [impute.SimpleImputer(strategy="constant", fill_value=0.7), preprocessing.MinMaxScaler()],
        [
            compose.make_column_transformer(
                (preprocessing.RobustScaler(), [3, 0]), ("drop", [1]), remainder="passthrough"
            )
        ],
    ],
)
@pytest.mark.parametrize(
    "last",
    [ensemble.GradientBoostingClassifier(**SMALL), linear_model.LogisticRegression()],
    ids=name_of,
)
def test_what_stands_in_front(steps, last, tmp_path):
    missing = isinstance(steps[0], impute.SimpleImputer)
    agree_with_both(fitted(make_pipeline(*steps, last), "binary", missing), tmp_path, missing)


def test_doubles_in_front_of_trees(tmp_path):
    model = fitted(scaled(ensemble.RandomForestClassifier(**SMALL)), "multi")
    agree(convert(model, tmp_path, np.float64), draw(200, 1, False)[0] % 1000, tmp_path, True)


def test_a_frames_columns_are_named_inputs(tmp_path):
    rows, signal = data()
    rows[:, 0] //= 1
    frame = pd.DataFrame(rows, columns=NAMES).astype(np.float32).astype({"small": np.int64})
    columns = (preprocessing.StandardScaler(), ["real", "small"]), ("passthrough", NAMES[1::2])
    model = make_pipeline(
        compose.make_column_transformer(*columns), tree.DecisionTreeRegressor(max_depth=4)
    )
    converted = skl2onnx.to_onnx(model.fit(frame, signal), frame[:1])
    agree(converted, rows, tmp_path, on_edges=False)
    check(saved(converted, tmp_path), frame[NAMES[::-1]], model.predict(frame))


@pytest.mark.parametrize(
    ("model", "task", "link"),
    [
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=3), "positive", np.exp),
        (xgboost.XGBRegressor(objective="reg:logistic", **SMALL), "binary", None),
    ],
    ids=name_of,
)
def test_a_converter_that_drops_a_link_is_followed(model, task, link, tmp_path):
    """Nothing in such a file shows it."""
    converted, (rows, _) = convert(fitted(model, task), tmp_path), data(1)
    agree(converted, rows, tmp_path)
    raw = Runtime(converted).run(rows)[0].ravel()
    assert not np.allclose(raw, model.predict(rows), rtol=0.1)
    assert link is None or np.allclose(link(raw), model.predict(rows), rtol=1e-4)


def test_the_probabilities_of_a_binary_discriminant_are_the_files(tmp_path):
    model = fitted(discriminant_analysis.LinearDiscriminantAnalysis(), "binary")
    converted, (rows, _) = convert(model, tmp_path), data(1)
    agree(converted, rows, tmp_path, probabilities=True)
    assert np.abs(Runtime(converted).run(rows)[1] - model.predict_proba(rows)).max() > 0.1


def test_a_forest_of_lightgbm_is_noted_or_refused(tmp_path):
    options = LIGHT | {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}
    model, (rows, _) = fitted(lightgbm.LGBMRegressor(**options), "real"), data(1)
    converted = convert(model, tmp_path)
    assert "sum of 5 trees by 100" in agree(converted, rows, tmp_path)
    assert np.allclose(Runtime(converted).run(rows)[0].ravel() * 20, model.predict(rows), atol=1e-4)
    model = fitted(lightgbm.LGBMClassifier(**options), "binary")
    assert "(Div): it is not supported" in refusal_of(convert(model, tmp_path), tmp_path)


def test_boosting_with_no_negative_leaf_is_noted(tmp_path):
    rows, signal = data()
    model = lightgbm.LGBMClassifier(**LIGHT | {"n_estimators": 1, "learning_rate": 0.2})
    converted = convert(model.fit(rows, 1 * (signal > 0.8)), tmp_path)
    assert (Runtime(converted).run(rows)[0] != model.predict(rows)).any()
    assert "no leaf is negative" in agree(converted, rows, tmp_path, probabilities=True)


def test_two_classes_of_catboost_keep_their_numbers(tmp_path):
    rows, signal = data()
    model = catboost.CatBoostClassifier(**CAT).fit(rows, np.where(signal > 1.5, 7, 3))
    converted = convert(model, tmp_path)
    assert set(Runtime(converted).run(rows)[0]) == {0, 1}
    assert "calls the classes 0 and 1" in check(
        saved(converted, tmp_path), rows, model.predict(rows)
    )


def test_two_classes_of_catboost_with_a_bias_are_refused(tmp_path):
    model = fitted(catboost.CatBoostClassifier(boost_from_average=True, **CAT), "binary")
    converted, (rows, _) = convert(model, tmp_path), data(1)
    assert (Runtime(converted).run(rows)[0] != model.predict(rows)).mean() > 0.5
    assert "base_values are not supported" in refusal_of(converted, tmp_path)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (svm.SVC(), "SVMClassifier"),
        (neural_network.MLPClassifier(max_iter=1), "Relu"),
        (make_pipeline(preprocessing.Normalizer(), linear_model.Ridge()), "(Normalizer)"),
        (make_pipeline(decomposition.PCA(2), linear_model.Ridge()), "second model"),
    ],
    ids=name_of,
)
def test_other_estimators_are_refused_by_name(model, cause, tmp_path):
    assert cause in refusal_of(convert(fitted(model, "binary"), tmp_path), tmp_path)


@pytest.mark.parametrize("goal", ["p4-v1model", "p4-tna", "microc", "cuda", "xdp"])
def test_they_compile_for_every_target(goal, tmp_path):
    rows, signal = draw(missing=False)
    rows = (rows[:, [0, 0, 2, 3]] * [1, 3, 20, 20] + [0, 0, 100, 100]).round()
    fields = ["ip.ttl", "ip.len", "l4.srcport", "l4.dstport"]
    types = ["u8", "u16", "u16", "u16"]
    schema = write_schema(tmp_path / "schema.json", fields, types, fields)
    labels = target(signal, "binary")
    boosted = catboost.CatBoostClassifier(**CAT).fit(rows, labels)
    boosted.save_model(tmp_path / "catboost.json", format="json")
    innet(
        "compile",
        tmp_path / "catboost.json",
        "--schema",
        schema,
        "--target",
        goal,
        "-o",
        tmp_path / "out",
    )
    for model in ensemble.GradientBoostingClassifier(**SMALL), linear_model.LogisticRegression():
        path = saved(convert(scaled(model).fit(rows, labels), tmp_path), tmp_path)
        innet("compile", path, "--schema", schema, "--target", goal, "-o", tmp_path / "out")
