"""examples/compile.cpp, on the public library alone, does what `innet compile` does."""

import re
import subprocess

import pytest
from support import BUILD, EXAMPLE, ROOT, innet, refusal
from test_output import contents

MODEL, SCHEMA = EXAMPLE / "model.json", EXAMPLE / "schema.json"
RULES = ROOT / "examples" / "acl" / "office.rules"
FOR_RULES = ["p4-v1model", "p4-tna", "cuda"]


def targets():
    """From the command, so that a new row of the table is tested with no edit here."""
    return re.search(r"--target TEXT:\{(.*?)\}", innet("compile", "--help").stdout)[1].split(",")


def library(*arguments):
    command = [BUILD / "examples" / "compile", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)


def assert_same(tmp_path, source, target, *schema):
    theirs, ours = tmp_path / f"{target}-command", tmp_path / f"{target}-library"
    flags = ["--schema", *schema] if schema else []
    printed = innet("compile", source, "--target", target, "-o", theirs, *flags).stdout
    summary = library(source, target, ours, *schema).stdout
    assert "report.json" in contents(ours)
    assert contents(ours) == contents(theirs)
    assert summary == printed.rpartition("wrote ")[0]


def test_a_model_gives_the_same_bytes_for_every_target(tmp_path):
    assert set(targets()) >= {*FOR_RULES, "microc", "xdp"}
    for target in targets():
        assert_same(tmp_path, MODEL, target, SCHEMA)


@pytest.mark.parametrize("target", FOR_RULES)
def test_rules_give_the_same_bytes(target, tmp_path):
    assert_same(tmp_path, RULES, target)


def test_an_unknown_target_is_refused_with_the_tables_names(tmp_path):
    assert ",".join(targets()) in refusal("compile", MODEL, "--target", "x", "-o", tmp_path)


def test_the_library_keeps_a_trained_model_that_it_compiles_in_place(tmp_path):
    training = [EXAMPLE / "rows.csv", "--label", "xgboost", "--model", "tree", "--max-depth", 2]
    innet("train", *training, "--target", "p4-v1model", "-o", tmp_path)
    library(tmp_path / "model.json", "cuda", tmp_path)
    names = {".innet-manifest", "model.json", "main.cu", "report.json", "report.html"}
    assert set(contents(tmp_path)) == names
