"""The innet command, as a user meets it."""

import json
import os

import pytest
from support import EXAMPLE, innet, labels_of, refusal, table

MODEL, ROWS, SCHEMA = (EXAMPLE / name for name in ("model.json", "rows.csv", "schema.json"))
P4 = ["--target", "p4-v1model"]


@pytest.mark.parametrize(
    "options",
    [[], ["--schema", SCHEMA, "--kernel", "portable"], ["--threads", 2, "--mapping", "encode"]],
)
def test_predict_gives_xgboosts_labels(options):
    expected = [row[-1] for row in table(ROWS.read_text())[1]]
    assert labels_of(innet("predict", MODEL, ROWS, *options)) == expected
    assert labels_of(innet("predict", MODEL, "-", *options, input=ROWS.read_text())) == expected


def test_compile_writes_a_program_its_entries_and_a_report(tmp_path):
    out = tmp_path / "new" / "out"
    innet("compile", MODEL, "--schema", SCHEMA, *P4, "--name", "ids", "-o", out)
    files = ["commands.txt", "main.p4", "model.p4", "report.html", "report.json"]
    assert sorted(os.listdir(out)) == [".innet-manifest", *files]
    report = json.loads((out / "report.json").read_text())
    assert report["entries"] == (out / "commands.txt").read_text().count("table_add ids_")
    assert report["verdict"]["status"] == "within_epsilon"
    assert 0 < report["verdict"]["epsilon"] <= 5e-6


@pytest.mark.parametrize("command", [[], ["predict"], ["compile"], ["verify"], ["features"]])
def test_help_has_examples(command):
    assert "Examples:\n  innet " in innet(*command, "--help").stdout


def test_help_begins_with_every_language_that_is_written():
    summary = innet("--help").stdout.partition("innet")[0]
    assert all(name in summary for name in ("P4", "Micro-C", "CUDA", "XDP"))


def test_a_bad_last_row_gives_no_output(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text(ROWS.read_text() + "40,1,2,6,0,0\n" * 200_000 + "40,70000,2,6,0,0\n")
    message = refusal("predict", MODEL, rows, "--schema", SCHEMA)
    assert f'{rows}: line 200202: feature "src_port": 70000 is outside its type, u16' in message


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:5000], "truncated"),
        (lambda text: "", "empty"),
        (lambda text: text.replace('"left_children":[1,', '"left_children":[0,'), "cycle"),
        (lambda text: text.replace('"length","src_port"', '"src_port","length"'), "order"),
    ],
)
def test_a_bad_model_leaves_nothing(change, cause, tmp_path):
    model = tmp_path / "model.json"
    model.write_text(change(MODEL.read_text()))
    message = refusal("compile", model, "--schema", SCHEMA, *P4, "-o", tmp_path / "a" / "b")
    assert message.startswith(f"innet: {model}: ")
    assert cause in message.split(": ", 2)[2]
    assert os.listdir(tmp_path) == ["model.json"]


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 40)
    assert "past the limit of 268435456 bytes" in refusal("verify", tmp_path / "huge")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"u16"', '"q3.13"', 'feature "length": type q3.13 needs a min and a max'),
        ('"u16"', '"q4.12"', 'feature "length": type "q4.12" is not supported'),
        ('"field"', '"feild"', 'features[0] has the unknown member "feild"'),
        ('"src_port"', '"length"', 'two features are named "length"'),
        ('"u16"', '"f32"', "P4 cannot convert it"),
        ('"ip.len"},', '"ip.len"}', "line 4"),
    ],
)
def test_a_bad_schema_is_refused(old, new, cause, tmp_path):
    schema = tmp_path / "schema.json"
    schema.write_text(SCHEMA.read_text().replace(old, new, 1))
    assert cause in refusal("compile", MODEL, "--schema", schema, *P4, "-o", tmp_path / "out")
    assert os.listdir(tmp_path) == ["schema.json"]


@pytest.mark.parametrize(
    "arguments",
    [[], ["train"], ["predict", MODEL], ["compile", MODEL, "--target", "fpga", "-o", "out"]],
)
def test_bad_arguments_get_one_line(arguments, tmp_path):
    assert refusal(*arguments, cwd=tmp_path).startswith("innet: ")
