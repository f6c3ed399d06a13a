"""Programs with headroom for TNA, and the scripts that update them."""

import json
import random
import re
import struct
import time

import pytest
from bfrt import Bfrt
from cascades import trained
from packets import reply, request
from support import EXAMPLE, innet, labels_of, refusal, table, write_schema
from test_control import NEW, OLD
from test_tna import compile_tna, needs_p4test, needs_switch
from test_tna_compiler import needs_compiler
from tofino import fates_on_bmv2, type_check

ROOM = ["--headroom", "trees=3,leaves=10,intervals=64,code-bits=9,classes=5"]
ROWS = EXAMPLE / "rows.csv"


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """v1 has the old model's program, and v2 the update to the new. v3 goes back."""
    folder = tmp_path_factory.mktemp("versions")
    compile_tna([OLD, *ROOM], folder / "v1")
    innet("diff", folder / "v1", NEW, "-o", folder / "v2")
    innet("diff", folder / "v2", OLD, "-o", folder / "v3")
    return folder


@pytest.fixture(scope="module")
def p4info(versions):
    type_check(versions / "v1")
    return json.loads((versions / "v1" / "p4info.json").read_text())


def view(bfrt, version=None):
    """The entries that a packet meets, in their order. By default it is one that enters now."""
    tables = dict(bfrt.tables["Ingress"])
    [serving] = tables.pop("innet_version").default or [0]
    wanted = (serving if version is None else version,)
    return {
        name: sorted((k[-1], k[:-2], data) for k, data in own.entries.items() if k[-2] == wanted)
        for name, own in tables.items()
    }


def loaded(p4info, folder):
    bfrt = Bfrt(p4info)
    bfrt.run(folder / "entries.py")
    return bfrt


@pytest.mark.parametrize(
    ("types", "options"),
    [
        ("u16 u16 u16 u8 u8", []),
        ("u16 u16 u16 u8 u8", ["--match", "range"]),
        ("f32 u32 i32 u8 u8", []),
    ],
)
def test_every_model_within_the_headroom_has_one_program(types, options, tmp_path):
    """Among them are a lone tree, whose scores are 0 or 1, and forests that use other features."""
    schema = write_schema(tmp_path / "schema.json", table(ROWS.read_text())[0][:5], types.split())
    programs, scripts = set(), set()
    for i, kind in enumerate(["tree 1", "tree 3", "forest 2 --trees 2", "forest 3 --trees 3"]):
        model, depth, *more = kind.split()
        flags = ["--model", model, "--max-depth", depth, *more, "--label", "xgboost"]
        innet("train", ROWS, *flags, "--schema", schema, "-o", tmp_path / f"{i}.json")
        room = ["--headroom", "trees=3,leaves=12,intervals=200,code-bits=8"]
        compile_tna([tmp_path / f"{i}.json", *room, *options], tmp_path / f"{i}")
        programs.add(tuple((tmp_path / f"{i}" / x).read_text() for x in ("main.p4", "model.p4")))
        scripts.add((tmp_path / f"{i}" / "entries.py").read_text())
        innet("diff", tmp_path / "0", tmp_path / f"{i}.json")
    assert (len(programs), len(scripts)) == (1, 4)


@needs_p4test
def test_after_each_write_every_packet_meets_one_whole_model(versions, p4info, monkeypatch):
    models = [view(loaded(p4info, versions / name)) for name in ("v1", "v2")]
    assert models[0] != models[1] and all(models[0].values())
    bfrt = loaded(p4info, versions / "v1")
    in_flight, unsent, seen = {0}, [], []

    def look():
        [serving] = bfrt.tables["Ingress"]["innet_version"].default
        assert serving in in_flight or not unsent  # The chip had all the entries before the flip.
        in_flight.add(serving)
        assert all(view(bfrt, version) in models for version in in_flight)
        seen.append(models.index(view(bfrt)))
        unsent.append(True)

    def drain(_):
        assert not unsent
        in_flight.intersection_update(bfrt.tables["Ingress"]["innet_version"].default)

    bfrt.after_write, bfrt.node.complete_operations = look, unsent.clear
    monkeypatch.setattr(time, "sleep", drain)
    for name, order in (("v2", [0, 1]), ("v3", [1, 0])):
        seen.clear()
        bfrt.run(versions / name / "update.py")
        assert seen == sorted(seen, key=order.index) and set(seen) == {0, 1}
        assert (
            bfrt.entry_count()
            == json.loads((versions / name / "report.json").read_text())["entries"]
        )


@needs_p4test
def test_an_update_that_stopped_can_be_run_again_or_undone(versions, p4info, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    models = {name: loaded(p4info, versions / name) for name in ("v2", "v3")}
    writes = models["v2"].entry_count() + 1 + models["v3"].entry_count()
    for stop in sorted({*range(1, writes, 9), models["v2"].entry_count() + 1}):
        for name, wanted in models.items():
            bfrt = loaded(p4info, versions / "v1")
            bfrt.after_write = iter(range(stop - 1)).__next__
            with pytest.raises(StopIteration):
                bfrt.run(versions / "v2" / "update.py")
            assert view(bfrt) in map(view, models.values())
            bfrt.after_write = lambda: None
            bfrt.run(versions / name / "update.py")
            assert (view(bfrt), bfrt.entry_count()) == (view(wanted), wanted.entry_count())
    # entries.py starts afresh, whichever version serves.
    bfrt = loaded(p4info, versions / "v1")
    bfrt.run(versions / "v2" / "update.py")
    bfrt.run(versions / "v1" / "entries.py")
    assert view(bfrt) == view(models["v3"])


@needs_switch
def test_a_switch_that_holds_both_models_answers_as_the_new_after_the_flip(versions, tmp_path):
    rows = table(ROWS.read_text())[1]
    requests = [request(struct.pack("!HH", int(row[0]), int(row[2]))) for row in rows]
    old, new = (labels_of(innet("predict", model, ROWS)) for model in (OLD, NEW))
    assert old != new
    script = (versions / "v2" / "update.py").read_text()
    keeping = script.replace("update.finish()", "update.tables.clear()\nupdate.finish()")
    (tmp_path / "update.py").write_text(keeping)
    fates = fates_on_bmv2(versions / "v1", requests, scripts=[tmp_path / "update.py"])
    assert [fate.frame for fate in fates] == [reply(struct.pack("!I", int(x))) for x in new]


def test_the_usual_room_shrinks_until_it_fits(tmp_path):
    draw = random.Random(1).randrange
    rows = [[str(draw(60_000)), str(draw(60_000)), str(draw(2))] for _ in range(260)]
    schema = write_schema(tmp_path / "schema.json", "xy", ["u16"] * 2)
    trained(
        [[*"xy", "label"], *rows], schema, "label", ["--model", "tree", "--max-depth", 30], tmp_path
    )

    def code_bits(*options):
        flags = ["--target", "p4-tna", "--headroom", "auto", "-o", tmp_path / "out", *options]
        summary = innet("compile", tmp_path / "part.json", *flags).stdout
        return sum(map(int, re.search(r"code-bits=(.*)", summary)[1].split(":")))

    profile = tmp_path / "narrow.json"
    profile.write_text('{"ternary_key_bytes": 11}')
    assert code_bits("--profile", profile) < code_bits()


def test_what_headroom_and_diff_refuse(versions, tmp_path):
    out = ["--target", "p4-tna", "-o", tmp_path / "out"]
    message = refusal("compile", OLD, "--headroom", "trees=200", *out)
    assert "does not fit tofino1" in message and "ask for less headroom" in message
    wide = [EXAMPLE / "model.json", "--headroom", "auto", "--match", "range"]
    assert "too wide for a range key" in refusal("compile", *wide, *out)
    assert "takes no --dump" in refusal("diff", versions / "v1", NEW, "--in-place")
    assert "in entries.py" in refusal("entries", versions / "v1", "--p4info", OLD, *out[2:])
    deployment = json.loads((versions / "v1" / "deployment.json").read_text())
    deployment["tofino"]["checksum"] ^= 1
    (tmp_path / "deployment.json").write_text(json.dumps(deployment))
    assert "compile a new one" in refusal("diff", tmp_path, NEW, *out[2:])
    assert not (tmp_path / "out").exists()


def test_a_policy_keeps_room_for_later_classes_and_outlives_an_update(tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text('{"classes": {"1": {"drop": true}}}')
    compile_tna([OLD, *ROOM, "--policy", policy], tmp_path / "v1")
    innet("diff", tmp_path / "v1", NEW, "-o", tmp_path / "v2")
    assert "set_policy(" not in (tmp_path / "v2" / "update.py").read_text()
    first, second = (innet("policy", tmp_path / name, policy).stdout for name in ("v1", "v2"))
    assert first == second and first.count("    Outcome(") == 5 + 2
    assert first.endswith((tmp_path / "v2" / "entries.py").read_text()[-100:])


@needs_compiler
@pytest.mark.parametrize("has_policy", [False, True])
def test_the_compiler_places_a_program_with_headroom_as_estimated(has_policy, tmp_path):
    (tmp_path / "policy.json").write_text('{"classes": {"1": {"drop": true}}}')
    policy = ["--policy", tmp_path / "policy.json"] * has_policy
    fit = compile_tna([OLD, *ROOM, *policy, "--run-compiler"], tmp_path / "out")["fit"]
    for name in ("stages", "tcam_blocks"):
        assert fit["compiled"][name] <= fit["resources"][name]["used"]
