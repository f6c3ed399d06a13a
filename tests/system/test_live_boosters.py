"""Live estimators of the boosting libraries, against their own `predict`."""

import subprocess
import sys

import catboost
import export_sklearn
import lightgbm
import numpy as np
import pytest
import xgboost
from frames import labels, save_rows, traffic
from support import ROOT, assert_close, innet, labels_of

pytestmark = pytest.mark.filterwarnings("ignore")

FRAME, SIGNAL = traffic(0, 300)
NAMES = np.array(["benign", "scan", "flood"])


def predicted(model, folder, frame=FRAME):
    export_sklearn.export(model, folder / "model")
    return innet("predict", folder / "model", save_rows(frame, folder))


@pytest.mark.parametrize(
    ("objective", "classes"), [(None, 3), (None, 2), ("multiclassova", 3), ("cross_entropy", 2)]
)
def test_lightgbm_keeps_its_class_names(objective, classes, tmp_path):
    model = lightgbm.LGBMClassifier(n_estimators=5, objective=objective, verbose=-1)
    model.fit(FRAME, NAMES[SIGNAL % classes])
    assert labels_of(predicted(model, tmp_path)) == labels(model, FRAME)


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(n_estimators=5, objective="binary", verbose=-1),
        xgboost.XGBRegressor(n_estimators=5, objective="binary:logistic", enable_categorical=True),
        xgboost.XGBRegressor(n_estimators=5, missing=-1, enable_categorical=True),
    ],
    ids=["lightgbm", "xgboost", "missing"],
)
def test_a_regressor_gives_values(model, tmp_path):
    model.fit(FRAME, SIGNAL > 0)
    assert_close(predicted(model, tmp_path), model.predict(FRAME), 1e-6)


@pytest.mark.parametrize("names", [NAMES, np.array([5, 3, 9]), np.array([True, False, True])])
def test_catboost_keeps_its_class_names(names, tmp_path):
    rows = FRAME.select_dtypes("number")
    model = catboost.CatBoostClassifier(iterations=5, verbose=0, allow_writing_files=False)
    expected = model.fit(rows, names[SIGNAL]).predict(rows).ravel()
    assert labels_of(predicted(model, tmp_path, rows)) == [str(label) for label in expected]


def test_catboosts_hashed_categories_are_refused():
    model = catboost.CatBoostRegressor(iterations=1, verbose=0, allow_writing_files=False)
    with pytest.raises(export_sklearn.ExportError, match="cat_features holds only hashes"):
        export_sklearn.bytes_of(model.fit(FRAME, SIGNAL, cat_features=["proto", "service"]))


def test_early_stopping_counts_where_predict_heeds_it(tmp_path):
    noise = np.random.default_rng(0).normal(size=len(FRAME))
    stop = {"eval_set": [(FRAME[200:], noise[200:])]}
    model = xgboost.XGBRegressor(early_stopping_rounds=3, enable_categorical=True)
    model.fit(FRAME[:200], noise[:200], verbose=False, **stop)
    assert_close(predicted(model, tmp_path), model.predict(FRAME), 1e-6)
    booster, matrix = model.get_booster(), xgboost.DMatrix(FRAME, enable_categorical=True)
    assert_close(predicted(booster, tmp_path), booster.predict(matrix), 1e-6)
    assert booster.best_iteration + 1 < booster.num_boosted_rounds()

    model = lightgbm.LGBMRegressor(early_stopping_rounds=3, verbose=-1)
    model.fit(FRAME[:200], noise[:200], **stop)
    for each in (model, model.booster_):
        assert_close(predicted(each, tmp_path), each.predict(FRAME), 1e-6)


@pytest.mark.parametrize(
    ("thing", "words"),
    [
        (xgboost.Booster(), "Booster is not fitted"),
        (lightgbm.LGBMClassifier(), "LGBMClassifier is not fitted"),
        (catboost.CatBoostClassifier(), "CatBoostClassifier is not fitted"),
        (xgboost.XGBClassifier, "XGBClassifier is a class"),
        (xgboost.DMatrix(np.eye(2)), "DMatrix is not a model"),
        (FRAME, "DataFrame is not a model"),
        (None, "NoneType is not a model"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_no_fitted_model_is_refused(thing, words):
    with pytest.raises(export_sklearn.ExportError, match=words):
        export_sklearn.bytes_of(thing)


def test_a_pickled_booster_needs_no_other_library(tmp_path):
    script = """
import pickle, runpy, sys
sys.modules.update(dict.fromkeys(["sklearn", "joblib", "xgboost", "catboost", "pandas"]))
import lightgbm, numpy
rows = numpy.arange(100.0)[:, None]
booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(rows, rows[:, 0]), 2)
with open("model.pickle", "wb") as file:
    pickle.dump(booster, file)
sys.argv = [sys.argv[1], "model.pickle", "-o", "model"]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
    command = [sys.executable, "-c", script, ROOT / "tools" / "export_sklearn.py"]
    subprocess.run(command, cwd=tmp_path, check=True)
    (tmp_path / "rows.csv").write_text("f0\n1\n")
    innet("predict", tmp_path / "model", tmp_path / "rows.csv")
