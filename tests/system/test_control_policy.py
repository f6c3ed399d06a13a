"""A v1model program's state and policy through the commands, with no switch."""

import json

import pytest
from support import innet, refusal
from test_control import FILES, P4, lines
from test_control_p4runtime import Server, needs_p4c, run_p4c

FIRST = {"classes": {"a": {"mirror": 3, "stick": True}, "b": {"limit": 9}}, "other": {"dscp": 8}}
SECOND = {"classes": {"b": {"drop": True, "mirror": 2}}, "unlabelled": "controller"}
STATE = {"flow_slots": 64, "host_slots": 16, "ways": 2, "idle_seconds": 60}


def written(path, value):
    path.write_text(json.dumps(value))
    return path


def schema_in(folder, field="flow.packets", kind="u8", state=STATE):
    schema = {"features": [{"name": "x", "type": kind, "field": field}]}
    return written(folder / "schema.json", schema | ({"state": state} if state else {}))


def model_in(folder, name="model", classes="ab", **schema):
    rows = "\n".join(["x,label", *(f"{n},{own}" for n, own in enumerate(classes))])
    options = ["--schema", schema_in(folder, **schema), "--model", "tree"]
    innet("train", "-", *options, "-o", folder / f"{name}.json", input=rows)
    return folder / f"{name}.json"


def compiled(folder, model, policy, *options):
    path = written(folder / "first.json", policy)
    innet("compile", model, *P4, "--policy", path, *options, "-o", folder / "v1")
    return folder / "v1"


def policy_lines(path):
    return [line for line in lines(path) if "_policy_" in line or line.startswith("mirroring")]


@pytest.mark.parametrize("form", [[], ["--nested-ifs"], ["--headroom", "auto"]])
def test_every_form_reports_its_state_and_installs_its_policy(form, tmp_path):
    out = compiled(tmp_path, model_in(tmp_path), FIRST, *form)
    # The owner, 8 bits of packets, and 2 for a stuck label.
    assert json.loads((out / "report.json").read_text())["state"]["flow_bits"] == 64 + 8 + 2
    assert "register<bit<74>>(64) innet_flow_slots;" in lines(out / "model.p4")
    first = innet("policy", out, tmp_path / "first.json", "--first").stdout
    assert first.splitlines() == policy_lines(out / "commands.txt") != []
    second = written(tmp_path / "second.json", SECOND)
    innet("policy", out, second, "-o", tmp_path / "next")
    assert (tmp_path / "next" / "policy.txt").read_text() == innet("policy", out, second).stdout


def test_a_policy_that_the_program_cannot_follow_is_refused(tmp_path):
    model = model_in(tmp_path, field="ip.ttl", state=None)
    out = compiled(tmp_path, model, {"other": "drop"})
    assert "state" not in json.loads((out / "report.json").read_text())
    for policy, cause in [
        ({"classes": {"z": "drop"}}, 'the model has no class "z"'),
        ({"unsure_below": 0.5}, "needs a confidence, which the program lacks"),
        (FIRST, "stick needs a table of flows, which the program lacks"),
        ({"other": {"forward": "eth0"}}, 'ports are the numbers from 0 to 510, not "eth0"'),
    ]:
        path = written(tmp_path / "second.json", policy)
        said = refusal("policy", out, path)
        assert str(path) in said and cause in said
    assert "0 to 510" in refusal("compile", model, *P4, "--policy", path, "-o", out)
    tables = json.loads((out / "policy-tables.json").read_text())
    for change, cause in [({"labels": 1}, "more elements"), ({"name": "a b"}, "the name")]:
        written(out / "policy-tables.json", tables | change)
        assert cause in refusal("policy", out, path)
    innet("compile", model, *P4, "-o", tmp_path / "plain")
    assert "has no policy-tables.json" in refusal("policy", tmp_path / "plain", path)
    entries = ["entries", model, "--p4info", FILES / "p4info.txtpb", "-o", tmp_path / "w"]
    assert "without a policy" in refusal(*entries, "--policy", tmp_path / "first.json")


def test_a_new_model_must_suit_the_programs_state(tmp_path):
    out = compiled(tmp_path, model_in(tmp_path), FIRST, "--headroom", "auto")
    other = model_in(tmp_path, "other", state=STATE | {"idle_seconds": 5})
    assert "and 5 idle seconds, and the program has" in refusal("diff", out, other)
    assert "schema.json: it asks for" in refusal(
        "diff", out, other, "--schema", tmp_path / "schema.json"
    )
    innet("diff", out, other, "--schema", schema_in(tmp_path))
    innet("diff", out, model_in(tmp_path, "unstated", state=None))
    assert "saturates it as a u8" in refusal("diff", out, model_in(tmp_path, "wide", kind="u9"))


@needs_p4c
@pytest.mark.parametrize("form", [[], ["--headroom", "classes=4,leaves=4,intervals=4"]])
def test_p4runtime_installs_and_changes_the_policy(form, tmp_path):
    model = model_in(tmp_path)
    out = compiled(tmp_path, model, FIRST | {"unlabelled": "controller"}, *form)
    p4info = ["--p4info", run_p4c(out)]
    entries = ["entries", out if form else model, *p4info, "-o", tmp_path / "w"]
    if not form:
        assert "give the --policy that compile had" in refusal(*entries)
        entries += ["--policy", tmp_path / "first.json"]
    innet(*entries)
    server = Server(p4info[1])
    server.write(tmp_path / "w", "write")
    server.check_holds(out / "commands.txt")
    assert (server.sessions, server.digests) == ({1003: 3}, {"innet_event_t"})
    runtime = json.loads((tmp_path / "w" / "runtime.json").read_text())
    assert len(runtime["table_entries"]) == sum(map(len, server.entries.values()))
    replicas = [{"egress_port": 3, "instance": 1}]
    assert runtime["clone_session_entries"] == [{"clone_session_id": 1003, "replicas": replicas}]

    second = written(tmp_path / "second.json", SECOND)
    innet("policy", out, second, *p4info, "-o", tmp_path / "next")
    server.write(tmp_path / "next", "policy")
    model_lines = [line for line in lines(out / "commands.txt") if "_policy_" not in line]
    expected = "\n".join([*model_lines, innet("policy", out, second, "--first").stdout])
    (tmp_path / "expected.txt").write_text(expected)
    server.check_holds(tmp_path / "expected.txt")
    assert server.sessions == {1002: 2, 1003: 3}
    if not form:
        return

    # A switch that starts with the next model has the first policy, by the classes' names.
    new = model_in(tmp_path, "new", classes="bcd")
    done = innet("diff", out, new, "--renumber", *p4info, "-o", tmp_path / "v2")
    assert "send it the policy again" in done.stderr
    written(second, FIRST | {"unlabelled": "controller", "classes": {"b": {"limit": 9}}})
    first = innet("policy", tmp_path / "v2", second, "--first").stdout
    assert first.splitlines() == policy_lines(tmp_path / "v2" / "commands.txt")
    assert "set_innet_policy_label 0 => 0 511 64 9 " in first
