"""deploy, status and events, on our own servers. test_bmv2_deploy.py has the real ones."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import pytest
from certificates import make_certificates
from mock_switch import MockSwitch, grpc
from support import BUILD, innet, refusal
from test_control import FILES, NEW, OLD, P4, deploy
from test_control_p4runtime import needs_p4c, read_p4info, run_p4c
from test_control_policy import compiled, model_in, written
from xdp_rules import iptables

needs_grpc = pytest.mark.usefixtures("grpc_part")
pytestmark = needs_grpc
NARROW_RULES = FILES / "narrow.rules"
QUICK = ["--drain", 0]


def with_p4info(folder, name):
    """As if p4c had run, which wrote the stored P4Info. Our server does not read the JSON."""
    shutil.copy(FILES / name, folder / "main.txtpb")
    tables = [{"name": table.preamble.name} for table in read_p4info(FILES / name).tables]
    deep = json.loads("[" * 200 + "]" * 200)  # As the expressions of a flow table are.
    written(folder / "main.json", {"pipelines": [{"tables": tables}], "actions": deep})
    return folder


def make_v1(folder):
    deploy(folder / "v1")
    return with_p4info(folder / "v1", "p4info.txtpb")


def make_acl(folder):
    innet("compile", NARROW_RULES, *P4, "-o", folder / "acl")
    return with_p4info(folder / "acl", "p4info-rules.txtpb")


def make_acting(folder):
    first = {"classes": {"a": {"mirror": 3, "stick": True}}, "other": "controller"}
    v1 = compiled(folder, model_in(folder), first, "--headroom", "classes=3")
    return with_p4info(v1, "p4info-policy.txtpb")


@pytest.fixture(scope="module")
def v1(tmp_path_factory):
    return make_v1(tmp_path_factory.mktemp("v1"))


@pytest.fixture(scope="module")
def acl(tmp_path_factory):
    return make_acl(tmp_path_factory.mktemp("acl"))


@pytest.fixture(scope="module")
def acting(tmp_path_factory):
    return make_acting(tmp_path_factory.mktemp("acting"))


class Fleet(list):
    def __init__(self, stack, folder, count):
        super().__init__(MockSwitch(stack, device_id) for device_id in range(1, count + 1))
        listed = [
            {"name": f"s{own.device_id}", "address": own.address, "device_id": own.device_id}
            for own in self
        ]
        inventory = {"defaults": {"plaintext": True}, "switches": listed}
        self.flags = ["--inventory", written(folder / "switches.json", inventory)]

    def deploy(self, *arguments, status=0):
        return innet("deploy", *arguments, *self.flags, *QUICK, status=status)

    def status(self, *arguments, status=0):
        return innet("status", *arguments, *self.flags, status=status).stdout

    def refusal(self, *arguments, **options):
        before = [(len(own.writes), own.staged, own.program) for own in self]
        said = refusal("deploy", *arguments, *self.flags, **options)
        assert [(len(own.writes), own.staged, own.program) for own in self] == before
        return said

    @contextmanager
    def running(self, *arguments):
        command = [BUILD / "bin" / "innet", *map(str, arguments), *self.flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as process:
            watchdog = threading.Timer(120, process.kill)
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                process.kill()

    def at_write(self, number, act):
        """Calls `act(context)` before the fleet's write of that number. The list then has it."""
        counter, done = itertools.count(), []

        def hook(method, context):
            if method in ("write", "set_program") and next(counter) == number:
                done.append(method)
                act(context)

        for own in self:
            own.hook = hook
        return done


@pytest.fixture
def stack():
    with ExitStack() as own:
        yield own


@pytest.fixture
def fleet(stack, tmp_path):
    return Fleet(stack, tmp_path, 2)


def model_of(folder):
    """What the lines for BMv2 put in version 0, as MockSwitch.served has it."""
    entries = []
    for line in (folder / "commands.txt").read_text().splitlines():
        left, right = (side.split() for side in line.split("=>"))
        *values, rank = map(int, right)
        entries.append((left[1], rank, " ".join(left[3:-1]), (left[2], values)))
    return [(table, keys, action) for table, _, keys, action in sorted(entries)]


@pytest.fixture(scope="module")
def models(v1):
    deploy(v1.parent / "new", NEW)
    return model_of(v1), model_of(v1.parent / "new")


def test_an_install_and_an_update(fleet, v1, models):
    assert fleet.status(v1, status=1) == "s1: has no program\ns2: has no program\n"
    fleet.deploy(v1, "--batch", 5)
    assert fleet[0].writes[:4] == [5, 5, 5, 2] and fleet[0].program.info == fleet[1].program.info
    sent, given = fleet[0].program.info, read_p4info(v1 / "main.txtpb")
    for table in given.tables:
        table.ClearField("initial_default_action")
    assert sent == given
    assert 's2: serves "v1" in 17 entries, which is not' in fleet.status(v1, NEW, status=1)

    lines = fleet.deploy(v1, NEW, "--check", 'echo "$INNET_SWITCH is well"').stdout.splitlines()
    assert lines[1:3] == ["s1: flipping to the model", "s1 is well"] and lines[3].startswith("s2")
    assert lines[-1] == '2 switches serve "new.json"; 2 changed'
    for own in fleet:
        assert own.served == list(models)
        assert sum(map(len, own.program.rules.entries.values())) == len(models[1])
        own.writes.clear()
    assert "0 changed" in fleet.deploy(v1.parent / "new").stdout and not fleet[0].writes

    fleet[0].restart()  # It is not the canary, since it has nothing to go back to.
    assert "s2 is well" in fleet.deploy(v1, "--check", 'echo "$INNET_SWITCH is well"').stdout
    assert (fleet[0].served, fleet[1].served[2:]) == ([models[0]], [models[0]])


def kill_at_write(fleet, number, *arguments):
    """The switch still makes that write. Returns whether the run came to it."""
    started = threading.Event()
    killed = fleet.at_write(number, lambda _: started.wait() and controller.kill())
    with fleet.running("deploy", *arguments, *QUICK) as controller:
        started.set()
        controller.wait()
    return bool(killed)


@pytest.mark.parametrize("is_update", [False, True], ids=["install", "update"])
def test_a_run_finishes_what_a_kill_at_each_write_has_left(is_update, fleet, v1, models):
    for number in itertools.count():
        for own in fleet:
            own.restart()
        if is_update:
            fleet.deploy(v1)
        if not kill_at_write(fleet, number, v1, NEW, "--batch", 12):
            break
        fleet.deploy(v1, NEW)
        for own in fleet:
            assert own.served == list(models[not is_update :]) and not own.staged
            assert sum(map(len, own.program.rules.entries.values())) == len(models[1])
    assert number >= 10


def fail(context):
    context.abort(grpc.StatusCode.INTERNAL, "on fire")


def test_a_failure_at_each_write_rolls_the_model_and_the_policy_back(fleet, acting, tmp_path):
    fleet.deploy(acting)
    old = fleet[0].served[0]
    policy = {name: dict(held) for name, held in fleet[0].program.policy().items()}
    change = [acting, model_in(tmp_path, classes="abc")]
    change += ["--policy", written(tmp_path / "next.json", {"classes": {"c": "drop"}})]
    for number in itertools.count():
        fleet.at_write(number, fail)
        said = fleet.deploy(*change, status=2).stderr
        assert 'INTERNAL "on fire"' in said and said.count("\n") == 1
        if "another run will clear up" in said:
            break
        assert said.endswith("; every switch serves what it did before\n")
        for own in fleet:
            assert (own.served[-1], own.program.policy()) == (old, policy)
            assert sum(map(len, own.program.rules.entries.values())) == len(old) + 7
    assert number >= 8 and "unfinished" in fleet.status(*change, status=1)
    assert "0 changed" in fleet.deploy(*change).stdout and fleet.status(*change)
    assert all(len({str(model) for model in own.served}) == 2 for own in fleet)


@pytest.fixture
def alone(stack, tmp_path):
    return Fleet(stack, tmp_path, 1)


def test_a_model_that_was_only_staged_is_nothing_to_go_back_to(alone, v1, models):
    assert kill_at_write(alone, 2, v1) and alone[0].staged  # At the flip.
    said = alone.deploy(v1, NEW, "--check", "false", status=2).stderr
    assert alone[0].served == [models[1]] and "has nothing to go back to" in said


def test_a_kill_in_a_rollback_does_not_pass_for_its_end(alone, v1, acl, models):
    for number in itertools.count():
        alone[0].restart()
        alone.deploy(v1)
        if not kill_at_write(alone, number, acl, "--replace", "--check", "false"):
            break
        alone.deploy(v1, "--replace")
        assert alone[0].served[-1] == models[0] and not alone[0].staged
    assert number >= 8


def test_a_check_that_was_killed_is_run_again(alone, v1):
    alone.deploy(v1)
    alone.deploy(v1, NEW, "--check", "kill -9 $PPID", status=-9)
    assert "failed the --check" in alone.deploy(v1, NEW, "--check", "false", status=2).stderr


def test_a_switch_that_restarts_after_its_turn_is_not_done(fleet, v1):
    fleet.deploy(v1)
    fleet[1].restart()
    fleet.at_write(0, lambda _: fleet[0].restart())
    assert "s1: it has lost its program; every other" in fleet.deploy(v1, status=2).stderr


def test_a_rollback_leaves_the_work_of_a_run_that_took_over(alone, acting, tmp_path):
    alone.deploy(acting)
    policy = ["--policy", written(tmp_path / "next.json", {"classes": {"b": "drop"}})]
    change = [acting, model_in(tmp_path, classes="abc")]
    other = [BUILD / "bin" / "innet", "deploy", *change, *policy, *alone.flags, *QUICK]
    check = shlex.join(map(str, other)) + " --take-over; false"
    assert "has taken over meanwhile" in alone.deploy(*change, "--check", check, status=2).stderr
    alone.status(*change, *policy)


def test_a_batch_that_fails_in_part_is_named_and_undone(fleet, v1, models):
    fleet.deploy(v1)
    fleet[1].full = True
    said = fleet.deploy(v1, NEW, status=2).stderr
    assert said.startswith("innet: s2: it refused a write to table ") and "RESOURCE_EXH" in said
    assert [own.served for own in fleet] == [[*models, models[0]], [models[0]]]
    fleet.status(v1)


def test_a_switch_that_is_lost_on_the_way_is_named(fleet, v1, models):
    fleet.deploy(v1)
    fleet[1].hook = lambda method, _: method == "write" and fleet[1].server.stop(0)
    said = fleet.deploy(v1, NEW, status=2).stderr
    assert '"s2" could not be rolled back: it cannot be reached' in said
    assert fleet[0].served == [*models, models[0]]


def test_what_is_refused_changes_nothing(fleet, v1, acl, tmp_path):
    no_p4c = {"env": os.environ | {"PATH": ""}}
    stale = shutil.copytree(v1, tmp_path / "stale")
    os.utime(stale / "main.json", (0, 0))
    assert "p4c-bm2-ss is not on PATH" in fleet.refusal(stale, **no_p4c)
    assert "main.json: it lacks the P4Info's table" in fleet.refusal(
        v1, "--program", acl / "main.json", "--p4info", v1 / "main.txtpb"
    )
    for text in ["{", "[" * 100_000 + "]" * 100_000, '{"pipelines": [{"tables": [{"name": 1}]}]}']:
        (tmp_path / "bad.json").write_text(text)
        own = ["--program", tmp_path / "bad.json", "--p4info", v1 / "main.txtpb"]
        assert "bad.json: it is not the JSON that p4c-bm2-ss writes" in fleet.refusal(v1, *own)
    fleet.deploy(v1)
    innet("deploy", stale, NEW, *fleet.flags, *QUICK, **no_p4c)  # An update needs no p4c.

    innet("compile", OLD, "--target", "p4-tna", "-o", tmp_path / "tna")
    for arguments, cause in [
        ([v1, model_in(tmp_path)], "model.json"),
        ([acl], "s1: it has another program, or other entries; to replace that"),
        ([acl, NEW], "compile the first model with --headroom"),
        ([tmp_path / "tna"], "it is for a Tofino"),
        ([tmp_path], "it has no main.p4"),
        ([tmp_path / "absent"], "No such file"),
        ([v1, "--policy", written(tmp_path / "p.json", {})], "compiled without a policy"),
        ([v1, "--drain", -1], "time to drain"),
        ([v1, "--timeout", 0], "the timeout"),
    ]:
        assert cause in fleet.refusal(*arguments)

    fleet[1].add_controller(5)
    assert "s2: another controller is its primary" in fleet.refusal(v1)
    fleet.status(v1, NEW)
    fleet.deploy(v1, "--take-over")
    fleet.deploy(v1, NEW)  # The switch has no primary now, and wants a bid of 6.

    silence = threading.Event()
    fleet[1].hook = lambda *_: silence.wait(60)
    assert "did not answer within 0.5 seconds" in fleet.refusal(v1, "--timeout", 0.5)
    silence.set()
    fleet[1].stop()
    said = fleet.refusal(v1)
    assert f"s2: it cannot be reached at {fleet[1].address}" in said and "no switch was" in said
    assert "s2: it cannot be reached" in fleet.status(v1, NEW, status=1)


def test_one_switch_needs_its_device_id(stack, v1):
    one = ["deploy", v1, "--switch", MockSwitch(stack, 7).address, "--plaintext"]
    assert "needs a device id" in refusal(*one)
    assert "it has no device 0" in refusal(*one, "--device-id", 0)
    assert "give --inventory or --switch" in refusal(*one[:2])
    assert "1 switch serves" in innet(*one, "--device-id", 7).stdout


def test_rules_replace_a_program_only_when_told(fleet, v1, acl, models):
    fleet.deploy(v1)
    fleet.deploy(acl, "--replace", "--check", "false", status=2)
    assert fleet[0].served[2:] == fleet[1].served == [models[0]]
    fleet.deploy(acl, "--replace")
    for own in fleet:
        own.program.rules.check_holds(acl / "commands.txt")
    assert "0 changed" in fleet.deploy(acl).stdout
    assert fleet.status(v1, status=1).count("has another program") == 2


def test_labels_and_policies_are_compared_with_the_switches(fleet, acting, tmp_path):
    abc, abd = (model_in(tmp_path, name, name) for name in ("abc", "abd"))
    policy = ["--policy", written(tmp_path / "next.json", {"classes": {"b": {"mirror": 5}}})]
    fleet.deploy(acting, abc, *policy)
    assert '2 is "c", and would be "d"' in fleet.refusal(acting, abd)
    assert "give --policy" in fleet.refusal(acting, abd, "--renumber")

    fleet[0].restart()
    fleet.deploy(acting, abc)
    assert fleet[0].program.policy() == fleet[1].program.policy()
    assert ("packet_replication_engine_entry", "clone_session_entry", 1005) in fleet[
        0
    ].program.entities
    assert "a later one" in fleet.status(acting, abc)
    fleet.deploy(acting, abd, "--renumber", *policy)


def test_events_go_on_after_an_update(fleet, acting, tmp_path):
    fleet.deploy(acting)
    header = [4, 0xC0000201, 0xC0000202, 17, 1234, 53, 99]
    with fleet.running("events", acting) as events:
        assert [events.stderr.readline()[-10:] for _ in fleet] == ["listening\n"] * 2
        fleet[1].send_event(40, 7, *header, 3, 0, 0, 0)
        event = json.loads(events.stdout.readline())
        assert event.pop("time") > 1e9
        assert event == {
            **{"switch": "s2", "number": 7, "src": "192.0.2.1", "dst": "192.0.2.2", "proto": 17},
            **{"srcport": 1234, "dstport": 53, "outcome": "unlabelled"},
            **{"class": None, "confidence": None},
        }
        fleet.deploy(acting, model_in(tmp_path, classes="abc"), "--take-over")
        while (line := events.stderr.readline()) != "innet: s1: listening again\n":
            assert line
        fleet[0].send_event(41, 8, 6, 1 << 125, 1, *header[3:], 2, 2, 0, 200)
        event = json.loads(events.stdout.readline())
        assert (event["src"], event["class"], event["features"]) == ("2000::", "c", {"x": 200})
        events.terminate()
        assert events.wait() == 0
    assert fleet[1].acknowledged == [40]


def test_tls_is_the_default_and_checks_both_ends(stack, v1, tmp_path):
    make_certificates(tmp_path)
    key, chain, ca = ((tmp_path / n).read_bytes() for n in ("switch.key", "switch.pem", "ca.pem"))
    secure = MockSwitch(stack, 1, grpc.ssl_server_credentials([(key, chain)], ca, True))
    plain = MockSwitch(stack)
    right = {"--ca": "ca.pem", "--certificate": "client.pem", "--key": "client.key"}
    right |= {"--server-name": "switch.test", "--switch": secure.address, "--device-id": 1}

    def flags(changes):
        return [word for pair in (right | changes).items() if pair[1] for word in pair]

    for changes, cause in [
        ({"--switch": plain.address}, "whether it is plaintext"),
        ({"--ca": None}, "check the ca"),
        ({"--ca": "stranger.pem"}, "check the ca"),
        ({"--server-name": None}, "the server_name"),
        ({"--certificate": None, "--key": None}, "certificate"),
        ({"--key": "stranger.key"}, "the certificate"),
        ({"--key": None}, "go together"),
        ({"--key": "\n" + key.decode()}, "paths of PEM files, and not their text\n"),
        ({"--ca": "ca.key"}, "ca.key: it is not a PEM file with a CERTIFICATE"),
    ]:
        assert cause in refusal("deploy", v1, *flags(changes), cwd=tmp_path)
    assert not plain.staged and not secure.staged
    innet("deploy", v1, *flags({}), cwd=tmp_path)
    assert len(secure.served) == 1


def test_the_example_writes_in_batches(stack, v1, models):
    switch = MockSwitch(stack)

    def run(model):
        command = [BUILD / "examples" / "live_switch", switch.address, "1", v1, model]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    assert run(OLD).stdout == f"the switch holds {len(models[0])} entries\n"
    assert switch.writes == [len(models[0]), 1]
    switch.full = True
    assert "RESOURCE_EXHAUSTED" in run(NEW).stderr
    switch.full = False
    assert run(NEW).stdout == f"the switch holds {len(models[1])} entries\n"
    assert switch.served == list(models)


def test_an_inventory_is_read_strictly(v1, tmp_path):
    one = {"address": "127.0.0.1:1", "device_id": 1}
    path = tmp_path / "switches.json"
    for switches, cause in [
        ([], "there are no switches"),
        ([{"address": "127.0.0.1:1"}], "needs a device id"),
        ([one | {"tls": False}], 'switches[0] has the unknown member "tls"'),
        ([one | {"address": "127.0.0.1"}], "is not like 192.0.2.1:9559"),
        ([one | {"address": "unix:/run/x:1"}], "is not like"),
        ([one | {"device_id": -1}], "switches[0].device_id must hold whole numbers"),
        ([one | {"device_id": 2**53 + 1}], "quotation marks"),
        ([one | {"name": "a'b"}], "is not of letters"),
        ([one | {"plaintext": True, "ca": "ca.pem"}], "switches[0].ca is for TLS"),
        ([one, one | {"name": "b"}], "the same address and device id"),
        ([one, one | {"device_id": 2}], "the same name"),
    ]:
        said = refusal("deploy", v1, "--inventory", written(path, {"switches": switches}))
        assert said.startswith(f"innet: {path}: ") and cause in said
    written(path, {"defaults": {"ca": "ca.pem"}, "switches": [one]})
    assert f"{tmp_path}/ca.pem: cannot be read" in refusal("deploy", v1, "--inventory", path)


def test_commands_that_do_not_suit_the_program_are_refused(fleet, acl, tmp_path):
    own, text = shutil.copytree(acl, tmp_path / "acl"), (acl / "commands.txt").read_text()
    for changed, cause in [
        (text[:-1], "line 3: it has no end"),
        (text + text, "line 4: it does not suit"),
        (text.replace("0->255", "0->65536"), "line 1: it does not suit"),
        (text.replace("0->255", "255->0"), "can match nothing"),
        ("table_clear innet_rules\n", "line 1: it is not a table_add"),
    ]:
        (own / "commands.txt").write_text(changed)
        assert cause in fleet.refusal(own)
    (own / "commands.txt").write_text(text.partition("\n")[2])
    assert "its entries are not verified" in fleet.deploy(own).stderr


@needs_p4c
def test_a_firewall_is_deployed_and_a_later_policy_still_drops_what_it_denies(fleet, tmp_path):
    out = tmp_path / "out"
    rules = iptables("-p tcp --dport 1024:65535 -j DROP", "-p udp --dport 1024:65535 -j DROP")
    (tmp_path / "rules").write_text(rules)
    innet("compile", tmp_path / "rules", *P4, "--match", "ternary", "-o", out)
    run_p4c(out)
    fleet.deploy(out)
    for own in fleet:
        own.program.rules.check_holds(out / "commands.txt")
    fleet.deploy(out, "--policy", written(tmp_path / "policy.json", {"other": {"dscp": 9}}))
    held = fleet[0].program.policy()["innet_policy_label"]
    drop_and_dscp = {label: values[:3:2] for (_, label), (_, values) in held.items()}
    assert (drop_and_dscp["0"], drop_and_dscp["1"]) == ([0, 9], [1, 64])


@needs_p4c
@pytest.mark.parametrize("make", [make_acl, make_acting])
def test_the_stored_p4infos_are_what_p4c_writes(make, tmp_path):
    folder = make(tmp_path)
    stored = read_p4info(folder / "main.txtpb")
    assert read_p4info(run_p4c(folder)) == stored
