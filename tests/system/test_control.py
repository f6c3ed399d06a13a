"""compile --headroom and diff, with no switch."""

import json
import re

import pytest
from acl import EXAMPLE_RULES
from support import EXAMPLE, ROOT, innet, refusal, shared_case

FILES = ROOT / "tests" / "control" / "files"
OLD, NEW = FILES / "old.json", FILES / "new.json"
# The P4Info and the dump in FILES are of this program, from p4c and simple_switch_CLI.
ROOM = "trees=3,leaves=8,intervals=12,code-bits=9,classes=5"
P4 = ["--target", "p4-v1model"]


def deploy(folder, *model, room=ROOM):
    return innet("compile", *(model or [OLD]), *P4, "--headroom", room, "-o", folder)


def counts(done):
    """The inserts, changes and deletes of each step."""
    found = re.findall(r"(\S+): (\d+) to insert, (\d+) to change, (\d+) to delete", done.stdout)
    return {step: tuple(map(int, numbers)) for step, *numbers in found}


def lines(path):
    return path.read_text().splitlines()


def test_two_models_with_one_headroom_have_one_program(tmp_path):
    printed = re.search("headroom: (.*)", deploy(tmp_path / "a", room="auto").stdout)[1]
    deploy(tmp_path / "b", NEW, room=printed.replace(",", ", ").replace("=", " = "))
    a, b = tmp_path / "a", tmp_path / "b"
    assert lines(a / "main.p4") == lines(b / "main.p4")
    assert lines(a / "commands.txt") != lines(b / "commands.txt")
    report = json.loads((a / "report.json").read_text())
    assert report["entries"] == len(lines(a / "commands.txt"))
    assert report["verdict"]["status"] == "within_epsilon"


def test_a_diff_from_a_dump_names_entries_by_their_handles(tmp_path):
    v1, v2 = tmp_path / "v1", tmp_path / "v2"
    deploy(v1)
    done = innet("diff", v1, NEW, "--dump", FILES / "dump.txt", "-o", v2)
    installs, removals = lines(v2 / "1-install.txt"), lines(v2 / "3-remove.txt")
    assert counts(done) == {
        "1-install": (len(installs), 0, 0),
        "2-flip": (0, 1, 0),
        "3-remove": (0, 0, len(lines(v1 / "commands.txt"))),
    }
    assert lines(v2 / "2-flip.txt") == ["table_set_default innet_version set_innet_version 1"]
    assert removals[:5] == [f"table_delete innet_feature_0 {handle}" for handle in range(5)]
    assert lines(v2 / "commands.txt") == installs + lines(v2 / "2-flip.txt")

    assert counts(innet("diff", v2, NEW, "--in-place")) == {"update": (0, 0, 0)}
    assert sum(counts(innet("diff", v2, OLD, "--in-place"))["update"]) < len(installs + removals)


def test_the_report_scores_rows_as_without_headroom(tmp_path):
    arguments = [OLD, "--rows", EXAMPLE / "rows.csv", "--label", "xgboost"]
    deploy(tmp_path / "a", *arguments)
    innet("compile", *arguments, *P4, "-o", tmp_path / "b")
    a, b = (json.loads((tmp_path / name / "report.json").read_text()) for name in "ab")
    assert a["scores"] == b["scores"]


def test_a_change_of_classes_must_be_asked_for(tmp_path):
    deploy(tmp_path / "v1")
    model = json.loads(NEW.read_text()) | {"classes": ["0", "web", "2", "3"]}
    (tmp_path / "new.json").write_text(json.dumps(model))
    command = ["diff", tmp_path / "v1", tmp_path / "new.json"]
    assert '1 was "1", and is now "web"' in refusal(*command)
    assert counts(innet(*command, "--renumber")) == counts(innet("diff", tmp_path / "v1", NEW))


def test_a_model_with_other_names_needs_a_schema_that_pairs_them(tmp_path):
    deploy(tmp_path / "v1")
    model = json.loads(NEW.read_text())
    first = model["schema"]["features"][0]
    paired = {"features": [first | {"stands_for": "size"}, *model["schema"]["features"][1:]]}
    (tmp_path / "schema.json").write_text(json.dumps(paired))
    model["schema"]["features"][0] = {"name": "size", "type": first["type"]}
    (tmp_path / "new.json").write_text(json.dumps(model))
    command = ["diff", tmp_path / "v1", tmp_path / "new.json"]
    assert '"stands_for": "size"' in refusal(*command)
    done = innet(*command, "--schema", tmp_path / "schema.json")
    assert counts(done) == counts(innet("diff", tmp_path / "v1", NEW))


def test_a_model_of_other_packet_fields_is_refused(tmp_path):
    v1, other = tmp_path / "v1", tmp_path / "other.json"
    deploy(v1)
    other.write_text(NEW.read_text().replace('"ip.len"', '"frame.len"'))
    message = refusal("diff", v1, other)
    assert "other.json: the model does not fit" in message
    assert "feature 0 is the packet field frame.len, and the program reads ip.len" in message

    # A column's name only implies a field, and the first model's schema may have said otherwise.
    named = json.loads(NEW.read_text().replace('"length"', '"ip.len"'))
    other.write_text(json.dumps(named))
    named["schema"]["features"][0]["field"] = "frame.len"
    (tmp_path / "schema.json").write_text(json.dumps(named["schema"]))
    deploy(v1, other, "--schema", tmp_path / "schema.json")
    assert counts(innet("diff", v1, other, "--in-place")) == {"update": (0, 0, 0)}


def test_what_diff_and_headroom_refuse(tmp_path):
    v1, out = tmp_path / "v1", tmp_path / "out"
    deploy(v1)
    model = json.loads(NEW.read_text())
    (tmp_path / "big.json").write_text(json.dumps(model | {"trees": 2 * model["trees"]}))
    dump = ["--dump", FILES / "dump.txt"]
    message = refusal("diff", v1, tmp_path / "big.json", *dump, "-o", out)
    assert "big.json: the model does not fit" in message
    assert "needs 4 trees, and there is room for 3" in message
    assert "-o needs --dump" in refusal("diff", v1, NEW, "-o", out)
    assert "is not empty" in refusal("diff", v1, NEW, *dump, "-o", v1)
    assert "has no deployment.json" in refusal("diff", tmp_path, NEW)
    assert "old.json: " in refusal("diff", OLD, NEW)
    assert "dump lacks table" in refusal("diff", v1, NEW, "--dump", v1 / "dump.txt")

    compiling = ["compile", OLD, "-o", out, "--headroom"]
    for room in ("trees", "trees=0", "trees=-1", "tree=3", "leaves=1,000", "scores=1"):
        assert "--headroom: " in refusal(*compiling, room, *P4)
    assert "room for 1" in refusal(*compiling, "trees=1", *P4)
    assert "past the limit" in refusal(*compiling, "trees=50000,leaves=100000", *P4)
    assert "needs --target p4-v1model" in refusal(*compiling, "auto", "--target", "cuda")
    assert "needs --target p4-v1model" in refusal(*compiling, "auto", *P4, "--decision", "votes")
    assert "rules" in refusal("compile", EXAMPLE_RULES, "-o", out, "--headroom", "auto", *P4)
    innet("train", EXAMPLE / "rows.csv", "--label", "xgboost", "--model", "bayes", "-o", v1 / "m")
    assert "not naive Bayes" in refusal("compile", v1 / "m", "-o", out, "--headroom", "auto", *P4)
    assert not out.exists()


@pytest.mark.parametrize(
    "case",
    ["sk-tree-iot", "peer-iot5-if-3x128", "trap-sk-exact-ties", "trap-xgb-regression"],
)
def test_a_library_s_model_is_proved_with_room_to_spare(case, tmp_path):
    _, arguments = shared_case(case, tmp_path)
    done = deploy(tmp_path / "v1", *arguments, room="auto")
    trees = int(re.search(r"trees=(\d+)", done.stdout)[1])
    assert "equivalent" in deploy(tmp_path / "v1", *arguments, room=f"trees={trees + 2}").stdout
    assert counts(innet("diff", tmp_path / "v1", arguments[0], "--in-place"))["update"] == (0, 0, 0)
