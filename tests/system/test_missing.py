"""What a model's file shows of missing values, against the library that was given them."""

import json

import export_sklearn
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn import ensemble, tree
from support import assert_close, innet, refusal, write_schema


def draw():
    random = np.random.default_rng(0)
    rows = random.integers(0, 30, (400, 3)) * 1.0
    return rows, (rows[:, 0] > 12) + rows[:, 1] / 9 + 3 * (rows[:, 2] % 7 == 0)


def predict(model, rows):
    return innet("predict", model, "-", input=pd.DataFrame(rows).add_prefix("f").to_csv())


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(),
        ensemble.RandomForestRegressor(3, random_state=0),
        ensemble.ExtraTreesRegressor(3, random_state=0),
        ensemble.HistGradientBoostingRegressor(max_iter=3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_exporter_lists_the_features_that_had_gaps(model, tmp_path):
    rows, signal = draw()
    for expected in ([], [1]):
        export_sklearn.export(model.fit(rows, signal), tmp_path / "model")
        assert json.loads((tmp_path / "model").read_text())["learnt_missing"] == expected
        rows[rows[:, 1] < 4, 1] = np.nan


@pytest.mark.parametrize("method", ["hist", "approx", "exact", "lightgbm"])
def test_a_file_shows_if_a_packet_field_had_gaps(method, tmp_path):
    """With a schema that does not choose, an empty cell is missing only if that was learnt."""
    path = tmp_path / "model.json"
    names = ["tcp.flags", "b", "c"]
    schema = write_schema(tmp_path / "schema", names, ["u8", "f32", "f32"], names[:1])
    rows, signal = draw()
    dense = pd.DataFrame(rows, columns=names)
    # These go the way that XGBoost would not have sent them unless it had seen them.
    gaps = dense.copy()
    gaps.loc[rows[:, 0] > 24 if method in ("exact", "lightgbm") else rows[:, 0] < 5, names[0]] = (
        None
    )

    def fit(frame):
        if method == "lightgbm":
            model = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(frame, signal)
            model.booster_.save_model(path)
        else:
            model = xgboost.XGBRegressor(n_estimators=3, tree_method=method).fit(frame, signal)
            model.save_model(path)
        return model

    arguments = ["predict", path, "-", "--schema", schema]
    fit(dense)
    # The library, which never saw a gap, cannot say what one means.
    if method in ("hist", "approx"):
        assert "absent" in refusal(*arguments, input=gaps.to_csv())
    expected = fit(gaps).predict(gaps)
    assert_close(innet(*arguments, input=gaps.to_csv()), expected)


@pytest.mark.parametrize("missing", [-1, 0, 7, np.inf, -np.inf])
def test_xgboost_with_a_missing_value_of_its_own(missing, tmp_path):
    rows, signal = draw()
    rows[rows % 7 == 0] = missing
    model = xgboost.XGBRegressor(n_estimators=3, missing=missing).fit(rows, signal)
    model.get_booster().set_attr(missing=str(missing))
    model.save_model(tmp_path / "model.json")
    assert_close(predict(tmp_path / "model.json", rows), model.predict(rows))


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_xgboost_on_a_sparse_matrix(method, tmp_path):
    path = tmp_path / "model.json"
    rows, signal = draw()
    rows[:, 1] *= 5
    ones = np.column_stack([rows[:, 1], rows[:, 0] > 12, rows[:, 2] % 7 == 0])

    def fit(dense):
        model = xgboost.XGBRegressor(n_estimators=3, tree_method=method)
        model.fit(sparse.csr_matrix(dense), signal).save_model(path)
        return model, model.predict(sparse.csr_matrix(dense))

    model, expected = fit(ones[:, 1:])
    assert not np.allclose(model.predict(ones[:, 1:]), expected)
    assert_close(predict(path, ones[:, 1:]), expected)

    # With a number beside them, the flags could as well be a dense array's 1 or NaN.
    dense = np.column_stack([ones[:, 0], np.where(ones[:, 1:] == 1, 1, np.nan)])
    xgboost.XGBRegressor(n_estimators=3, tree_method="hist").fit(dense, signal).save_model(path)
    assert "sparse matrix" in refusal("verify", path)

    model, expected = fit(ones[:, :2])
    assert "sparse matrix" in refusal("verify", path)
    model.get_booster().set_attr(missing="0")
    model.save_model(path)
    assert_close(predict(path, ones[:, :2]), expected)
