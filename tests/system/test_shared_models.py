"""The models in ../shared, against their libraries' predictions and the peers' tables."""

import csv
import json
import re

import export_sklearn
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import Perceptron, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    SHARED,
    assert_close,
    innet,
    labels_of,
    landsat_sample,
    refusal,
    shared_case,
    shared_data,
    table,
)

ALL_CASES = [path.parent.name for path in sorted(SHARED.glob("models/*/rows.csv"))]
SUMS_OF_TERMS = re.compile("-(km|nb|svm|bayes|kmeans|linearsvc|logistic|pca|svc)(-|$)")
LOOKUP_CASES = [case for case in ALL_CASES if SUMS_OF_TERMS.search(case)] or ["absent"]
TREE_CASES = [c for c in ALL_CASES if c not in LOOKUP_CASES and "-knn" not in c] or ["absent"]

MOST_ENTRIES = {
    "peer-iot5-dt-d4": {"range": 34, "ternary": 74},
    "peer-iot5-dt-d10": {"range": 396, "ternary": 637},
    "peer-iot5-rf-3x10": {"range": 1217, "ternary": 1500},
    "peer-iot5-rf-6x4": {"range": 1647, "ternary": 1647},
    "peer-iot5-rf-9x5": {"range": 376, "ternary": 500},
    "peer-iot5-rf-12x6": {"range": 769, "ternary": 1213},
    "peer-iot5-xgb-30x4": {"range": 582, "ternary": 932},
    "peer-iot5-if-3x128": {"range": 330, "ternary": 634},
}


def check_predictions(folder, arguments):
    done = innet("predict", arguments[0], folder / "rows.csv", *arguments[1:])
    header, expected = table((folder / "expected.csv").read_text())
    if header[0] != "label":
        assert_close(done, expected)
        return
    pairs = zip(labels_of(done), expected, strict=True)
    assert [i for i, (got, (label, tie)) in enumerate(pairs) if got != label and tie == "0"] == []


@pytest.mark.parametrize("options", ["--match range", "--match ternary", "--mapping direct"])
@pytest.mark.parametrize("case", TREE_CASES)
def test_trees_predict_and_verify(case, options, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    arguments += options.split()
    if (folder / "refuse.txt").exists():
        word = (folder / "refuse.txt").read_text().strip()
        assert word in innet("verify", *arguments, status=2).stderr.split(": ", 2)[2]
        return
    check_predictions(folder, arguments)
    assert "\nequivalent: " in innet("verify", *arguments).stdout


@pytest.mark.parametrize("match", ["range", "ternary"])
@pytest.mark.parametrize("case", MOST_ENTRIES)
def test_tables_are_no_larger_than_the_targets(case, match, tmp_path):
    _, arguments = shared_case(case, tmp_path)
    report = compile_report([*arguments, "--match", match], tmp_path)
    assert report["entries"] <= MOST_ENTRIES[case][match]

    # The peers' widths are of their code tables. A feature table's key is the feature itself.
    widest = max(t["key_bits"] for t in report["tables"] if not t["name"].startswith("feature"))
    for peer in csv.DictReader((SHARED / "models" / "peers.csv").read_text().splitlines()):
        if peer["case"] == case and peer["widest_key_bits"]:
            assert widest <= int(peer["widest_key_bits"])


@pytest.mark.parametrize("case", ["peer-iot5-rf-6x4", "peer-iot5-xgb-5x4", "peer-iot5-if-3x128"])
def test_a_table_of_labels_is_exact(case, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    arguments += ["--decision", "labels"]
    check_predictions(folder, arguments)
    assert "equivalent: exact" in innet("verify", *arguments).stdout


def test_votes_report_how_many_inputs_they_change(tmp_path):
    _, arguments = shared_case("peer-iot5-rf-3x10", tmp_path)
    verdict = innet("verify", *arguments, "--decision", "votes", status=1).stdout
    assert re.search(r"differs on exactly \d+ of 2\^64 inputs .*\ncounterexample: ", verdict)


@pytest.mark.parametrize("case", LOOKUP_CASES)
def test_lookup_tables_predict_and_verify(case, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    check_predictions(folder, arguments)
    assert "\nequivalent: within epsilon" in innet("verify", *arguments).stdout


def compile_report(arguments, folder):
    innet("compile", *arguments, "--target", "p4-v1model", "-o", folder)
    report = json.loads((folder / "report.json").read_text())
    assert report["entries"] == (folder / "commands.txt").read_text().count("table_add")
    return report


@pytest.mark.parametrize(("case", "most"), [("svm", 500), ("km", 500), ("nb", 1500)])
def test_wide_features_take_few_entries(case, most, tmp_path):
    _, arguments = shared_case(f"peer-iot5-{case}", tmp_path)
    assert compile_report(arguments, tmp_path)["entries"] <= most


@pytest.mark.parametrize(("case", "least"), [("peer-sat4-km", 0.95), ("peer-sat4-knn", 0.88)])
def test_a_quadtree_agrees_on_most_rows_and_says_how_many(case, least, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    arguments += ["--mapping", "encode", "--sample", landsat_sample(tmp_path)]
    done = innet("predict", arguments[0], folder / "rows.csv", *arguments[1:])
    expected = [label for label, _ in table((folder / "expected.csv").read_text())[1]]
    assert np.mean(np.array(labels_of(done)) == expected) >= least
    assert re.search(r"model on \d+ of 2000 rows .*\n.* on \d+ of 554 rows", done.stderr)

    report = compile_report(arguments, tmp_path)
    assert report["entries"] <= 16384
    assert report["verdict"]["sample"]["tried"] == 4435 // 8
    assert 0 < report["verdict"]["drawn"]["different"] < 2000


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ("peer-iot5-nb", "--max-entries 3000", "3570 entries, past the limit of 3000; use fewer"),
        ("peer-iot5-nb", "--mapping encode", 'cannot take naive Bayes; use "lookup"'),
        ("peer-iot5-nb", "--decision votes", 'not for the mapping "lookup"'),
        ("peer-sat4-knn", "--mapping lookup", 'k-nearest neighbours; use "encode"'),
        ("sk-forest-iot", "--mapping direct --max-entries 100", "past the limit of 100; try"),
        ("sk-forest-iot", "--action-bits 8", 'for the mapping "lookup"'),
    ],
)
def test_a_mapping_that_cannot_be_made_is_refused(case, options, message, tmp_path):
    _, arguments = shared_case(case, tmp_path)
    assert message in refusal("verify", *arguments, *options.split())


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    "estimator", [GaussianNB(), RidgeClassifier(), KMeans(4, random_state=0), PCA(3)], ids=str
)
@pytest.mark.filterwarnings("ignore:.*ll-conditioned")
def test_real_features_with_long_tails_need_no_schema(estimator, scaled, tmp_path):
    train, test = (shared_data(f"cicids-{part}.csv") for part in ("train", "test"))
    (*names, _), _ = table(test.read_text())
    known, unseen = (np.loadtxt(path, delimiter=",", skiprows=1) for path in (train, test))
    model = make_pipeline(StandardScaler() if scaled else None, clone(estimator))
    export_sklearn.export(model.fit(known[:, :-1], known[:, -1].astype(int)), tmp_path / "m.json")
    rows = unseen[:, :-1].astype(np.float32).astype(float)
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header=",".join(names), comments="")

    done = innet("predict", tmp_path / "m.json", tmp_path / "rows.csv")
    if isinstance(estimator, PCA):
        assert_close(done, model.transform(rows), 1e-7)
    else:
        assert labels_of(done) == [str(label) for label in model.predict(rows)]
    assert "within the features' ranges" in innet("verify", tmp_path / "m.json").stdout


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_trained_bayes_keeps_its_answers_on_features_that_hardly_vary(scale, tmp_path):
    rows, labels = load_digits(return_X_y=True)
    header = ",".join([*(f"p{i}" for i in range(64)), "label"])
    cells = np.column_stack([rows, labels])
    np.savetxt(tmp_path / "rows.csv", cells, "%d", ",", header=header, comments="")
    innet(
        "train",
        tmp_path / "rows.csv",
        "--model",
        "bayes",
        "--scale",
        scale,
        "-o",
        tmp_path / "m.json",
    )
    scaler = StandardScaler() if scale == "standard" else None
    expected = make_pipeline(scaler, GaussianNB()).fit(rows, labels).predict(rows)
    assert labels_of(innet("predict", tmp_path / "m.json", tmp_path / "rows.csv")) == list(
        map(str, expected)
    )


@pytest.mark.parametrize("estimator", [Perceptron(random_state=0), MultinomialNB()], ids=str)
def test_large_weights_leave_room_for_unscaled_values(estimator, tmp_path):
    rows, labels = load_breast_cancer(return_X_y=True)
    export_sklearn.export(estimator.fit(rows, labels), tmp_path / "m.json")
    header = ",".join(f"f{i}" for i in range(30))
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header=header, comments="")
    done = innet("predict", tmp_path / "m.json", tmp_path / "rows.csv")
    assert labels_of(done) == list(map(str, estimator.predict(rows)))
    done = innet("predict", tmp_path / "m.json", tmp_path / "rows.csv", "--action-bits", 8)
    assert "scores can be off by" in done.stderr
