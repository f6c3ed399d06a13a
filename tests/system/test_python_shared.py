"""The cases in ../shared from Python, against their libraries' answers and the command's."""

import json

import joblib
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import support
import xgboost
from package import innet
from support import SHARED, labels_of, landsat_sample, shared_case, table

CASES = [path.parent.name for path in sorted(SHARED.glob("models/*/rows.csv"))] or ["absent"]
INPUTS = [path.parent.name for path in sorted(SHARED.glob("inputs/*/command.txt"))] or ["absent"]

pytestmark = pytest.mark.filterwarnings("ignore::innet.Note")


def live(path):
    if path.suffix == ".joblib":
        return joblib.load(path)
    if path.suffix == ".txt":
        return lightgbm.Booster(model_file=path)
    booster = xgboost.Booster(model_file=path)
    if booster.attr("best_iteration") is None:
        return booster
    classifier = xgboost.XGBClassifier()  # Unlike a Booster, it stops there, as the answers do.
    classifier.load_model(path)
    return classifier


def check(answers, folder):
    expected = pd.read_csv(folder / "expected.csv", dtype={"label": str}, keep_default_na=False)
    if "label" not in expected:
        values = expected.to_numpy().squeeze()
        assert answers.shape == values.shape
        assert np.abs(answers - values).max() <= 1e-4 * np.abs(values).max()
        return
    agrees = (answers.astype(str) == expected["label"]) | (expected["near_tie"] == 1)
    assert agrees.mean() >= (0.98 if "-knn" in folder.name else 1)


@pytest.mark.parametrize("form", ["file", "estimator"])
@pytest.mark.parametrize("case", CASES)
def test_a_shared_model(case, form, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    path = next(folder.glob("model.*"))
    if (case, form) == ("trap-xgb-dart", "estimator") and xgboost.__version__ < "3.4":
        pytest.skip("XGBoost before 3.4 itself misreads this file, which 3.4 wrote")
    given = path if form == "file" else live(path)
    if (folder / "refuse.txt").exists():
        with pytest.raises(innet.Error, match=(folder / "refuse.txt").read_text().strip()):
            innet.load(given, folder / "schema.json")
        return

    model = innet.load(given, folder / "schema.json")
    frame = pd.read_csv(folder / "rows.csv")
    answers = model.predict(frame)
    check(answers, folder)
    polars = pl.read_csv(folder / "rows.csv", infer_schema_length=None)
    array = np.ascontiguousarray(frame[model.feature_names], float)
    for rows in (polars, array, folder / "rows.csv"):
        assert np.array_equal(model.predict(rows), answers)
    if form == "file" and model.classes_.size:
        done = support.innet("predict", arguments[0], folder / "rows.csv", *arguments[1:])
        assert list(answers.astype(str)) == labels_of(done)
    if form == "estimator" and "-knn" not in case:
        assert innet.verify(model)


def test_a_quadtree(tmp_path):
    folder, _ = shared_case("peer-sat4-knn", tmp_path)
    sample = pd.read_csv(landsat_sample(tmp_path))
    model = innet.load(
        folder / "model.joblib", folder / "schema.json", mapping="encode", sample=sample
    )
    agreement = np.mean(
        model.predict(folder / "rows.csv") == pd.read_csv(folder / "expected.csv")["label"]
    )
    assert 0.88 <= agreement < 1
    assert any("of 554 rows" in note for note in model.notes)
    assert innet.verify(model).status != "exact"


def run_as_the_command(name, first, *rest):
    if name == "features":
        return innet.features(first, rest[1]).to_numpy()
    if name == "classify":
        return innet.load_rules(first).classify(rest[0])
    first = first if (SHARED / first).exists() else first.with_suffix(".joblib")
    return innet.load(first, *rest[2:]).predict(rest[0])


@pytest.mark.parametrize("case", INPUTS)
def test_a_shared_input(case, monkeypatch):
    folder = SHARED / "inputs" / case
    if not folder.is_dir():
        pytest.skip("../shared/inputs is absent")
    monkeypatch.chdir(folder)
    name, first, *rest = (folder / "command.txt").read_text().split()
    try:
        answers = run_as_the_command(name, folder / first, *rest)
    except innet.Error as error:
        assert (folder / "refuse.txt").read_text().strip() in str(error)
        return
    _, expected = table("rule\n" * (name == "classify") + (folder / "expected.txt").read_text())
    assert len(answers) == len(expected)
    for answer, cells in zip(answers, expected, strict=True):
        if answer is np.ma.masked or isinstance(answer, str):
            assert cells == ["" if answer is np.ma.masked else answer]
        else:
            assert np.allclose(answer, [json.loads(cell) for cell in cells], rtol=0, atol=1e-3)
