"""deploy, status and events on BMv2's simple_switch_grpc, whose server is p4lang/PI."""

import json
import random
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from certificates import make_certificates
from grpc_switches import Network, why_unavailable
from packets import ethernet, ipv4, pcap_records, read_pcap, udp
from support import ROOT, innet, table
from test_control import P4, deploy
from test_control_policy import FIRST, SECOND, compiled, model_in, written
from test_control_switch import labels, noisy_rows, noisy_schema, train, wait_for
from test_deploy import NARROW_RULES, needs_grpc

UNAVAILABLE = why_unavailable()
pytestmark = [pytest.mark.skipif(UNAVAILABLE is not None, reason=str(UNAVAILABLE)), needs_grpc]
QUICK = ["--drain", 0.2]


def run_p4c(folder, p4info="main.txtpb"):
    outputs = ["-o", "main.json", "--p4runtime-files", p4info]
    subprocess.run(["p4c-bm2-ss", "main.p4", *outputs], cwd=folder, check=True)


@pytest.fixture
def stack():
    with ExitStack() as own:
        yield own


@pytest.fixture(scope="module")
def forests(tmp_path_factory):
    """Two models that disagree on most rows, and a program with room for both."""
    folder = tmp_path_factory.mktemp("forests")
    own = SimpleNamespace(schema=noisy_schema(folder), v1=folder / "v1", models=[])
    for seed, name in enumerate(["old.json", "new.json"]):
        rows = noisy_rows(folder / "rows.csv", seed, 4)
        own.models.append(train(rows, own.schema, folder / name, "--trees", 3, "--max-depth", 4))
    own.rows = [row[:3] for row in table(rows.read_text())[1][:40]]
    own.old, own.new = (labels(model, rows)[:40] for model in own.models)
    deploy(own.v1, own.models[0], room="leaves=40,intervals=200,code-bits=40:40:7")
    run_p4c(own.v1, "main.txtpb,main.bin")
    return own


@contextmanager
def traffic(switches, forests):
    with ExitStack() as streams:
        for switch in switches:
            streams.enter_context(switch.traffic(forests.schema, forests.rows))
        yield


def pass_all_rows(switches):
    enough = [switch.sent + len(switch.payloads) for switch in switches]
    wait_for(lambda: all(own.answered() >= n for own, n in zip(switches, enough, strict=True)))


def test_five_switches_take_an_install_and_an_update_under_traffic(forests, stack, tmp_path):
    net, v1, new = Network(stack, tmp_path, 5), forests.v1, forests.models[1]
    assert net.innet("status", v1, status=1).count("has no program") == 5
    with traffic(net.switches, forests):
        assert net.innet("deploy", v1).endswith('5 switches serve "v1"; 5 changed\n')
        pass_all_rows(net.switches)
        assert net.innet("status", v1, new, status=1).count("not this model") == 5
        before = [switch.answered() for switch in net.switches]
        said = net.innet("deploy", v1, new, "--batch", 5, *QUICK).splitlines()
        assert all(own.answered() > n for own, n in zip(net.switches, before, strict=True))
        pass_all_rows(net.switches)
    assert [line.split(":")[0] for line in said[:2]] == ["leaf1"] * 2 and "flipping" in said[1]
    for switch in net.switches:
        switch.check_answers([forests.old, forests.new])
    assert net.innet("status", v1, new).count('serves "new.json"') == 5
    assert net.innet("deploy", v1, new) == '5 switches serve "new.json"; 0 changed\n'


def test_the_check_for_a_mix_fails_on_an_update_in_place(forests, stack, tmp_path):
    net, v1 = Network(stack, tmp_path, 1), forests.v1
    (switch,) = net.switches
    address = ["--p4info", v1 / "main.txtpb", "--device-id", 1, "--batch", 5]
    innet("entries", v1, *address, "-o", tmp_path / "w")
    innet("diff", v1, forests.models[1], *address, "--in-place", "-o", tmp_path / "v2")
    program = [v1 / "main.json", v1 / "main.bin"]
    assert net.send_files(switch, *program, *sorted(tmp_path.glob("w/write-*"))) == []
    with traffic([switch], forests):
        pass_all_rows([switch])
        assert net.send_files(switch, *sorted(tmp_path.glob("v2/update-*"))) == []
        pass_all_rows([switch])
        pass_all_rows([switch])
    answers = switch.labels()
    last = (len(answers) // 40 - 1) * 40
    assert (answers[:40], answers[last : last + 40]) == (forests.old, forests.new)
    with pytest.raises(AssertionError):
        switch.check_answers([forests.old, forests.new])


def kill_at(net, step, *arguments):
    """Kills the controller as it begins a step. Returns its line, or nothing if there is none."""
    with net.running(*arguments, "--batch", 2, *QUICK) as controller:
        for _ in range(step + 1):
            line = controller.stdout.readline()
        return line if line.startswith("leaf") else None


def test_an_update_is_finished_after_a_kill_at_each_step(forests, stack, tmp_path):
    net, v1 = Network(stack, tmp_path, 5), forests.v1
    net.innet("deploy", v1)
    served, left = [forests.old], set()
    with traffic(net.switches, forests):
        for step in range(15):  # Each switch is written to, flipped and cleared.
            pass_all_rows(net.switches)
            model = forests.models[(step + 1) % 2]
            assert kill_at(net, step, "deploy", v1, model)
            states = subprocess.run(
                net.command("status", v1, model), capture_output=True, text=True
            )
            left.add(states.stdout)
            net.innet("deploy", v1, model, *QUICK)
            net.innet("status", v1, model)
            served.append([forests.old, forests.new][(step + 1) % 2])
        pass_all_rows(net.switches)
    assert len(left) > 5
    for switch in net.switches:
        switch.check_answers(served)


def test_an_install_is_finished_after_a_kill_at_each_step(forests, stack, tmp_path):
    net, v1 = Network(stack, tmp_path, 5), forests.v1
    for step in range(20):  # Each switch is staged, written to, flipped and committed.
        with traffic(net.switches, forests):
            assert kill_at(net, step, "deploy", v1, forests.models[1])
            net.innet("deploy", v1, forests.models[1], *QUICK)
            pass_all_rows(net.switches)
        net.innet("status", v1, forests.models[1])
        for switch in net.switches:
            switch.check_answers([forests.new])
            switch.kill()
            switch.start()
        for switch in net.switches:
            switch.wait_until_listening()


def test_a_switch_that_is_down_stops_all_and_is_then_brought_up(forests, stack, tmp_path):
    net, v1, new = Network(stack, tmp_path, 5), forests.v1, forests.models[1]
    net.innet("deploy", v1)
    down, others = net.switches[3], net.switches[:3] + net.switches[4:]
    with traffic(others, forests):
        pass_all_rows(others)
        down.kill()
        said = net.innet("deploy", v1, new, status=2)
        assert said.startswith("innet: leaf4: it cannot be reached at 10.0.4.2:9559")
        assert said.endswith("no switch was changed\n") and said.count("\n") == 1
        down.restart()
        down.end.ip("link set link4 down")
        assert "leaf4: it " in net.innet("deploy", v1, new, "--timeout", 2, status=2)
        assert net.innet("status", v1, "--timeout", 2, status=1).count('serves "v1"') == 4
        down.end.ip("link set link4 up")
        net.hub.ip("neighbour flush dev link4")

        assert kill_at(net, 5, "deploy", v1, new)
        down.restart()
        net.innet("deploy", v1, new, *QUICK)
        pass_all_rows(others)
    with traffic([down], forests):
        pass_all_rows([down])
    down.check_answers([forests.new])
    for switch in others:
        switch.check_answers([forests.old, forests.new])
    net.innet("status", v1, new)


def test_a_failure_rolls_all_back(forests, stack, tmp_path):
    net, v1, new = Network(stack, tmp_path, 5), forests.v1, forests.models[1]
    net.innet("deploy", v1)
    canary, *rest, last = net.switches
    with traffic([canary, *rest], forests):
        for check, cause in [
            ("sleep 1; false", "leaf1: it failed the --check; every switch serves what it did"),
            (f"sleep 1; kill -9 {last.process.pid}", '"leaf5" could not be rolled back'),
        ]:
            pass_all_rows([canary, *rest])
            assert cause in net.innet("deploy", v1, new, "--check", check, *QUICK, status=2)
        pass_all_rows([canary, *rest])
    canary.check_answers([forests.old, forests.new, forests.old, forests.new, forests.old])
    for switch in rest:
        switch.check_answers([forests.old])
    said = net.innet("status", v1, status=1)
    assert said.count('serves "v1"') == 4 and "unfinished" not in said


def test_a_program_with_no_headroom_is_replaced_whole_and_put_back(forests, stack, tmp_path):
    net = Network(stack, tmp_path, 2)
    first, second = tmp_path / "first", tmp_path / "second"
    innet("compile", forests.models[0], *P4, "-o", first)  # deploy runs p4c for it.
    innet("compile", forests.models[1], *P4, "--match", "ternary", "--name", "a_b", "-o", second)
    run_p4c(second, "info.json")
    own = ["--program", second / "main.json", "--p4info", second / "info.json"]
    with traffic(net.switches, forests):
        net.innet("deploy", first)
        pass_all_rows(net.switches)
        assert "give --replace" in net.innet("deploy", second, *own, status=2)
        said = net.innet("deploy", second, *own, "--replace", "--check", "sleep 1; false", status=2)
        assert "every switch serves what it did before" in said
        net.innet("status", first)
        pass_all_rows(net.switches)
        net.innet("deploy", second, *own, "--replace", "--batch", 3)
        pass_all_rows(net.switches)
    net.switches[0].check_answers([forests.old, forests.new, forests.old, forests.new])
    net.switches[1].check_answers([forests.old, forests.new])
    net.innet("status", second, *own)


def test_rules_cascades_and_nested_ifs_install(stack, tmp_path):
    net = Network(stack, tmp_path, 1)
    for n, arguments in enumerate(
        [
            [NARROW_RULES],
            [ROOT / "tests" / "io" / "files" / "innet-v2-cascade.json"],
            [model_in(tmp_path, field="ip.ttl", state=None), "--nested-ifs"],
        ]
    ):
        innet("compile", *arguments, *P4, "-o", tmp_path / str(n))
        assert "1 changed" in net.innet("deploy", tmp_path / str(n), "--replace")
        assert "0 changed" in net.innet("deploy", tmp_path / str(n))
    # A program that was left staged is in the way of the next, and must not be committed for it.
    assert "writing" in kill_at(net, 1, "deploy", tmp_path / "1", "--replace")
    assert "deploy that one first" in net.innet("deploy", tmp_path / "0", "--replace", status=2)
    net.innet("deploy", tmp_path / "1")
    assert "1 changed" in net.innet("deploy", tmp_path / "0", "--replace")
    wrong = ["--switch", net.switches[0].address, "--plaintext", "--device-id", 9]
    assert "it has no device 9" in net.innet("deploy", tmp_path / "0", *wrong, status=2)
    net.innet("status", tmp_path / "0")


def test_tls_with_a_client_certificate(forests, stack, tmp_path):
    make_certificates(tmp_path)
    options = ["--grpc-server-ssl", "--grpc-server-with-client-auth"]
    for flag, name in [("cacert", "ca.pem"), ("cert", "switch.pem"), ("key", "switch.key")]:
        options += [f"--grpc-server-{flag}", tmp_path / name]
    tls = {"ca": "ca.pem", "certificate": "client.pem", "key": "client.key"}
    net = Network(stack, tmp_path, 1, options, tls | {"server_name": "switch.test"})
    one = ["deploy", forests.v1, "--switch", net.switches[0].address, "--device-id", 1]
    for flags in (["--plaintext"], ["--ca", tmp_path / "ca.pem", "--server-name", "switch.test"]):
        assert "cannot be reached" in net.innet(*one, *flags, status=2)
    assert "1 changed" in net.innet("deploy", forests.v1)


def frames_out(switch, port):
    return read_pcap((switch.folder / f"{port}_out.pcap").read_bytes())


@pytest.mark.parametrize("form", [[], ["--headroom", "classes=3"]])
def test_the_policy_and_its_events(form, stack, tmp_path):
    net = Network(stack, tmp_path, 2)
    model = model_in(tmp_path, field="ip.ttl", state=None)  # A TTL of 0 is "a", and any other "b".
    v1 = compiled(tmp_path, model, {"classes": {"a": "drop"}}, *form)
    run_p4c(v1, "main.txtpb" if form else "main.bin")
    a, b = (ethernet(0x800, ipv4(17, udp(1234, 53), ttl=ttl)) for ttl in (0, 7))
    net.innet("deploy", v1)
    first, second = net.switches
    first.wire.write(pcap_records([a, b]))
    wait_for(lambda: frames_out(first, 1) == [b])

    policy = {"classes": {"b": {"drop": True, "mirror": 2, "controller": True}}}
    with net.running("events", v1, "--count", 2) as events:
        assert "listening" in events.stderr.readline() + events.stderr.readline()
        change = ["deploy", v1, "--policy", written(tmp_path / "next.json", policy)]
        assert "another controller is its primary" in net.innet(*change, status=2)
        net.innet(*change, "--take-over")
        while (line := events.stderr.readline()) != "innet: leaf1: listening again\n":
            assert line
        first.wire.write(pcap_records([b, a]))
        event = json.loads(events.stdout.readline())
        assert event.items() >= {"switch": "leaf1", "class": "b", "features": {"x": 7}}.items()
        assert (event["src"], event["dstport"], event["outcome"]) == ("192.0.2.1", 53, "class")
        wait_for(lambda: frames_out(first, 1) == [b, a] and frames_out(first, 2) == [b])

        second.restart()  # It gets the policy that the other has, and is listened to again.
        while "leaf2" not in (line := events.stderr.readline()) or "trying again" not in line:
            assert line
        net.innet("deploy", v1, "--take-over")
        while (line := events.stderr.readline()) != "innet: leaf2: listening again\n":
            assert line
        second.wire.write(pcap_records([b]))
        assert json.loads(events.stdout.readline())["switch"] == "leaf2"
        assert events.wait(60) == 0

    # A clone session outlives its program in BMv2, and must not send each copy twice.
    other = shutil.copytree(v1, tmp_path / "other")
    run_p4c(other, "info.json")
    own = ["--program", other / "main.json", "--p4info", other / "info.json"]
    assert "did before" in net.innet("deploy", other, *own, "--replace", "--check=false", status=2)
    assert "later one" in net.innet("status", v1)
    net.innet("deploy", other, *own, "--replace", *change[2:])
    with net.running("events", other, *own, "--count", 1) as events:
        assert "listening" in events.stderr.readline() + events.stderr.readline()
        first.wire.write(pcap_records([b, a]))
        assert json.loads(events.stdout.readline())["features"] == {"x": 7}
    wait_for(lambda: frames_out(first, 1) == [b, a, a] and len(frames_out(first, 2)) > 1)
    assert frames_out(first, 2) == [b, b]


def test_an_update_keeps_the_flows(stack, tmp_path):
    net = Network(stack, tmp_path, 1)
    (switch,) = net.switches
    old, new = (model_in(tmp_path, classes, classes) for classes in ("aaaaab", "aaabbb"))
    v1 = compiled(tmp_path, old, {"classes": {"b": {"forward": 2}}}, "--headroom", "auto")
    packet = ethernet(0x800, ipv4(17, udp(1234, 53)))
    net.innet("deploy", v1)
    switch.wire.write(pcap_records([packet] * 2))
    wait_for(lambda: len(frames_out(switch, 1)) == 2)
    net.innet("deploy", v1, new, *QUICK)
    switch.wire.write(pcap_records([packet]))  # Only the new model calls a third packet "b".
    wait_for(lambda: frames_out(switch, 2) == [packet])


def test_the_request_files_are_taken(stack, tmp_path):
    """0 to 255 on a wider key, and a step that is sent twice, both failed on this server."""
    net, chance = Network(stack, tmp_path, 1), random.Random(1)
    (switch,) = net.switches
    schema = {"features": [{"name": "x", "type": "u16", "field": "flow.packets"}]}
    schema = written(tmp_path / "schema.json", schema)
    for name in ("old", "new"):
        rows = [f"{n},{chance.choice('ab')}" for n in range(300, 700)]
        options = ["--schema", schema, "--model", "tree", "--max-depth", 60]
        innet("train", "-", *options, "-o", tmp_path / name, input="\n".join(["x,label", *rows]))
    v1 = compiled(tmp_path, tmp_path / "old", FIRST, "--headroom", "auto", "--flow-slots", 64)
    run_p4c(v1, "main.txtpb,main.bin")
    address = ["--p4info", v1 / "main.txtpb", "--device-id", 1]
    innet("entries", v1, *address, "-o", tmp_path / "w")
    innet("diff", v1, tmp_path / "new", *address, "-o", tmp_path / "v2")
    innet("policy", v1, written(tmp_path / "second.json", SECOND), *address, "-o", tmp_path / "p")

    def send(*patterns):
        files = [path for pattern in patterns for path in sorted(tmp_path.glob(pattern))]
        return net.send_files(switch, *files)

    assert send("v1/main.json", "v1/main.bin", "w/write-*", "v2/1-install-*") == []
    inserts = sum(path.read_text().count("INSERT") for path in tmp_path.glob("v2/1-install-*"))
    assert send("v2/1-install-*") == ["ALREADY_EXISTS"] * inserts and inserts > 200
    assert send("v2/2-flip-*", "v2/undo-1-*", "v2/undo-2-*", "v2/[123]-*", "p/policy-*") == []

    innet("compile", NARROW_RULES, *P4, "-o", tmp_path / "acl")
    assert " 0->255 " in (tmp_path / "acl" / "commands.txt").read_text()
    run_p4c(tmp_path / "acl", "main.txtpb,main.bin")
    address[1] = tmp_path / "acl" / "main.txtpb"
    innet("entries", NARROW_RULES, *address, "-o", tmp_path / "rules")
    assert send("acl/main.json", "acl/main.bin", "rules/write-*") == []
    request = tmp_path / "rules" / "write-0001.txtpb"
    request.write_text(request.read_text().replace(r'\x00" high: "\x00', '" high: "'))
    assert "INVALID_ARGUMENT" in send("acl/main.json", "acl/main.bin", "rules/write-*")
