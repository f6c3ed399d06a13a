"""The short ways from an estimator to its answers give what the long ones give."""

import numpy as np
import pytest
from package import innet
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(2500, 5))
LABELS = (ROWS[:, :3] + RANDOM.normal(size=(2500, 3))).argmax(axis=1)
GAPS = np.where(RANDOM.random(ROWS.shape) < 0.1, np.nan, ROWS)


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(3, min_samples_leaf=20, random_state=0),
        DecisionTreeRegressor(max_depth=4),
        DecisionTreeRegressor(min_samples_split=10_000),
        HistGradientBoostingClassifier(max_iter=2, categorical_features=[5]),
    ],
)
def test_trees_as_ubjson_are_the_model_that_json_gives(estimator, tmp_path):
    from innet import _exporter

    estimator.fit(np.column_stack([GAPS, LABELS + RANDOM.integers(3, size=len(LABELS))]), LABELS)
    (tmp_path / "text.json").write_bytes(_exporter.bytes_of(estimator))
    innet.load(tmp_path / "text.json").save(tmp_path / "a.json")
    innet.load(estimator).save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


def test_a_deep_forest_answers_as_its_tables_do():
    forest = RandomForestClassifier(52, random_state=0).fit(GAPS[:2400], LABELS[:2400])
    assert sum(member.tree_.node_count for member in forest.estimators_) > 50_000
    model, rows = innet.load(forest), GAPS[2000:]
    assert (model.predict(rows) == innet.load(forest, mapping="encode").predict(rows)).all()
    assert (model.predict(rows) == forest.predict(rows)).all()
    assert np.allclose(model.predict_proba(rows), forest.predict_proba(rows), rtol=0, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_with_no_schema(dtype, classes):
    estimator = make_pipeline(StandardScaler(), LogisticRegression()).fit(ROWS, LABELS % classes)
    model, rows = innet.load(estimator), np.vstack([ROWS, 1e6 * ROWS[:50]]).astype(dtype)
    assert (model.predict(rows) == estimator.predict(rows.astype(np.float64))).all()
    rows[7, 2] = np.nan
    with pytest.raises(innet.Error, match="row 7"):
        model.predict(rows)
