"""--profile: the search for tables that fit a switch, and its refusals."""

import json
import re

import pytest
from support import EXAMPLE, ROOT, SHARED, innet, refusal, shared_case
from test_shared_models import check_predictions

MODEL = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
RULES = EXAMPLE.parent / "acl" / "office.rules"
P4 = ["--target", "p4-v1model"]
CASES = [
    path.parent.name
    for path in sorted(SHARED.glob("models/*/rows.csv"))
    if not (path.parent / "refuse.txt").exists() and "-knn" not in path.parent.name
] or ["absent"]


def profile(tmp_path, **members):
    (tmp_path / "edge.json").write_text(json.dumps(members))
    return ["--profile", tmp_path / "edge.json"]


def report_of(tmp_path, *arguments):
    done = innet("compile", *arguments, *P4, "-o", tmp_path / "out")
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["fit"]["description"].startswith("by estimate it fits")
    assert report["fit"]["description"] in done.stdout
    return report


@pytest.mark.parametrize("case", ["peer-iot5-rf-3x10", "peer-iot5-rf-12x6", "peer-iot5-xgb-30x4"])
def test_ensembles_fit_tofino_1_with_exact_decisions(case, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    arguments += ["--profile", "tofino1"]
    report = report_of(tmp_path, *arguments)
    assert report["verdict"]["status"] in ("exact", "within_epsilon")
    assert len(report["fit"]["stages"]) <= 12
    limits = {"tables": 16, "tcam_blocks": 24, "sram_blocks": 80, "ternary_key_bytes": 66}
    for stage in report["fit"]["stages"]:
        assert all(stage["resources"][name]["used"] <= most for name, most in limits.items())
    check_predictions(folder, arguments)


@pytest.mark.parametrize("case", CASES)
def test_whatever_layout_is_found_predicts_as_the_library(case, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    arguments += profile(tmp_path, stages=1000, containers_32=2**30)  # So that all fit.
    check_predictions(folder, arguments)
    assert "\nequivalent: " in innet("verify", *arguments).stdout


def test_a_share_leaves_the_rest_of_each_stage(tmp_path):
    fit = report_of(tmp_path, *MODEL, "--profile", "tofino2", "--share", 0.5)["fit"]
    assert fit["profile"] == "50% of tofino2"
    assert fit["resources"]["tcam_blocks"]["available"] == 20 * 12
    assert all(stage["resources"]["tables"]["used"] <= 8 for stage in fit["stages"])


@pytest.mark.parametrize(
    ("members", "resource", "remedy"),
    [
        ({"stages": 2}, "stages", "fewer trees"),
        ({"tcam_blocks": 0}, "TCAM", "fewer leaves"),
        ({"containers_8": 8, "containers_16": 8, "containers_32": 8}, "header vector", "fewer"),
    ],
)
def test_a_refusal_names_resource_stage_excess_and_remedy(members, resource, remedy, tmp_path):
    message = refusal("compile", *MODEL, *P4, *profile(tmp_path, **members), "-o", tmp_path / "out")
    pattern = rf"model.json: by estimate it does not fit edge: out of {resource} \w+ stage \d+, by "
    assert re.search(rf"{pattern}[1-9]\d* \w+.*; use .*{remedy}", message), message
    assert not (tmp_path / "out").exists()


def test_bad_profiles_are_refused(tmp_path):
    assert "not tofino1, tofino2, bmv2" in refusal("verify", *MODEL, "--profile", "tofino3")
    assert "stages is 0" in refusal("verify", *MODEL, *profile(tmp_path, stages=0))
    assert "needs a --profile" in refusal("verify", *MODEL, "--share", 0.5)
    assert "at most 1" in refusal("verify", *MODEL, "--profile", "bmv2", "--share", 50)


def test_options_hold_under_a_profile(tmp_path):
    network = [ROOT / "tests/io/files/innet-v2-network.json", "--profile", "bmv2"]
    tables = report_of(tmp_path, *network, "--match", "ternary")["tables"]
    assert {table["match"] for table in tables} == {"ternary"}
    assert "no epsilon" in refusal("verify", *network, "--epsilon", 1)
    microc = ["--target", "microc", "--profile", "tofino1", "-o", tmp_path / "nic"]
    assert "no --profile" in refusal("compile", *MODEL, *microc)

    free = report_of(tmp_path, *MODEL, "--profile", "tofino1")
    for option in (["--max-entries", free["entries"]], ["--mapping", "encode"]):
        assert report_of(tmp_path, *MODEL, "--profile", "tofino1", *option) == free
    direct = refusal("verify", *MODEL, "--mapping", "direct", *profile(tmp_path, stages=3))
    assert "so that other layouts are tried" in direct


def test_the_remedy_suits_the_model(tmp_path):
    for kind, remedy in (("bayes", "narrower features"), ("network", "fewer neurons")):
        model = ROOT / f"tests/io/files/innet-v2-{kind}.json"
        assert remedy in refusal("verify", model, *profile(tmp_path, stages=2))


def test_rules_are_fitted_too(tmp_path):
    report_of(tmp_path, *MODEL, "--profile", "tofino1")
    assert report_of(tmp_path, RULES, "--profile", "tofino1")["rules"] > 0
    assert not (tmp_path / "out" / "report.html").exists()
    out = [*P4, "-o", tmp_path / "out"]
    message = refusal("compile", RULES, *out, *profile(tmp_path, tcam_blocks=0))
    assert "out of TCAM in stage 1" in message and "fewer rules" in message
