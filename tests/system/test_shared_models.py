"""The tree models in ../shared, against their libraries' predictions and the peers' tables."""

import csv
import json
import re

import pytest
from support import SHARED, assert_close, innet, labels_of, shared_case, table

OTHER_MODELS = re.compile("-(km|nb|svm|knn|bayes|kmeans|linearsvc|logistic|pca|svc)(-|$)")
CASES = [
    path.parent.name
    for path in sorted(SHARED.glob("models/*/rows.csv"))
    if not OTHER_MODELS.search(path.parent.name)
] or ["absent"]

MOST_ENTRIES = {
    "peer-iot5-dt-d4": {"range": 34, "ternary": 74},
    "peer-iot5-dt-d10": {"range": 396, "ternary": 823},
    "peer-iot5-rf-3x10": {"range": 1217, "ternary": 2026},
    "peer-iot5-rf-6x4": {"range": 1647, "ternary": 1647},
    "peer-iot5-rf-9x5": {"range": 376, "ternary": 662},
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


@pytest.mark.parametrize("match", ["range", "ternary"])
@pytest.mark.parametrize("case", CASES)
def test_case_predicts_and_verifies(case, match, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    arguments += ["--match", match]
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
    innet("compile", *arguments, "--match", match, "--target", "p4-v1model", "-o", tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["entries"] == (tmp_path / "commands.txt").read_text().count("table_add")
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
