"""WriteRequest text, parsed by the p4runtime package and checked against p4c's P4Info.

The server is our stand-in. It keeps the specification's rules for table entries.
"""

import json
import os
import random
import shutil
import subprocess
from collections import defaultdict

# The package's generated code is older than protobuf's compiled back end accepts.
os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"

import pytest
from acl import EXAMPLE_RULES
from google.protobuf import text_format
from p4.config.v1.p4info_pb2 import MatchField, P4Info
from p4.v1.p4runtime_pb2 import Update, WriteRequest
from support import EXAMPLE, ROOT, innet, refusal, write_schema
from test_control import FILES, NEW, P4, deploy

needs_p4c = pytest.mark.skipif(not shutil.which("p4c-bm2-ss"), reason="p4c-bm2-ss is not on PATH")
MODEL = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]


def number(data, width):
    value = int.from_bytes(data, "big")
    assert len(data) == max(1, (value.bit_length() + 7) // 8), "the bytes are not canonical"
    assert value < 2**width
    return value


def read_p4info(path):
    # That back end cannot read the map in `type_info`, which comes last.
    return text_format.Parse(path.read_text().partition("\ntype_info {")[0], P4Info())


class Server:
    def __init__(self, p4info):
        info = p4info if isinstance(p4info, P4Info) else read_p4info(p4info)
        self.tables = {table.preamble.id: table for table in info.tables}
        self.actions = {action.preamble.id: action for action in info.actions}
        self.entries = defaultdict(dict)  # By table, and then by priority and keys.
        self.defaults = {}
        self.digest_names = {digest.preamble.id: digest.preamble.name for digest in info.digests}
        self.sessions, self.digests = {}, set()

    def key(self, field, match):
        """As simple_switch_CLI spells it. `match` is None if the entry leaves the field out."""
        kind, width = MatchField.MatchType.Name(field.match_type).lower(), field.bitwidth
        anything = {"ternary": "0&&&0", "range": f"0->{2**width - 1}"}
        if match is None:
            return anything[kind]
        assert match.WhichOneof("field_match_type") == kind
        if kind == "exact":
            return str(number(match.exact.value, width))
        if kind == "range":
            ends = match.range.low, match.range.high
            assert ends != (b"\0", b"\xff"), "p4lang/PI takes this for a wildcard"
            if ends == (bytes((width + 7) // 8), (255).to_bytes((width + 7) // 8, "big")):
                ends = b"\0", b"\xff"
            low, high = (number(end, width) for end in ends)
            assert low <= high
            text = f"{low}->{high}"
        else:
            value, mask = number(match.ternary.value, width), number(match.ternary.mask, width)
            assert value & mask == value
            text = f"{value}&&&{mask}"
        assert text != anything[kind], "a wildcard must be left out"
        return text

    def action(self, table, call):
        assert call.action_id in [reference.id for reference in table.action_refs]
        action = self.actions[call.action_id]
        assert [p.param_id for p in call.params] == [p.id for p in action.params]
        pairs = zip(call.params, action.params, strict=True)
        return action.preamble.alias, [number(given.value, p.bitwidth) for given, p in pairs]

    def update(self, kind, entry):
        table = self.tables[entry.table_id]
        if entry.is_default_action:
            assert (kind, entry.priority, len(entry.match)) == (Update.MODIFY, 0, 0)
            assert not table.const_default_action_id
            self.defaults[table.preamble.alias] = self.action(table, entry.action.action)[1]
            return
        assert (entry.priority > 0) == any(f.match_type != f.EXACT for f in table.match_fields)
        given = {match.field_id: match for match in entry.match}
        assert len(given) == len(entry.match)
        keys = [self.key(field, given.pop(field.id, None)) for field in table.match_fields]
        assert not given
        held, identity = self.entries[table.preamble.alias], (-entry.priority, " ".join(keys))
        assert (identity in held) == (kind != Update.INSERT)
        if kind == Update.DELETE:
            del held[identity]
        else:
            held[identity] = self.action(table, entry.action.action)
        assert len(held) <= table.size

    def insert(self, entity):
        if entity.HasField("digest_entry"):
            name = self.digest_names[entity.digest_entry.digest_id]
            assert name not in self.digests and entity.digest_entry.HasField("config")
            self.digests.add(name)
        else:
            session = entity.packet_replication_engine_entry.clone_session_entry
            (replica,) = session.replicas
            assert session.session_id > 0
            self.sessions[session.session_id] = replica.egress_port

    def write(self, folder, stem):
        paths = sorted(folder.glob(f"{stem}-*.txtpb"))
        requests = [text_format.Parse(path.read_text(), WriteRequest()) for path in paths]
        assert requests
        for request in requests:
            for update in reversed(request.updates):  # A server may take them in any order.
                if update.entity.HasField("table_entry"):
                    self.update(update.type, update.entity.table_entry)
                else:
                    assert update.type == Update.INSERT
                    self.insert(update.entity)
        return requests

    def check_holds(self, commands):
        """The same entries as the lines for BMv2, in the same order where that matters."""
        expected = defaultdict(list)
        for line in commands.read_text().splitlines():
            if not line.startswith("table_add"):
                continue
            _, table, action, *words = line.split()
            arrow = words.index("=>")
            keys, values = " ".join(words[:arrow]), list(map(int, words[arrow + 1 :]))
            rank = values.pop() if "&&&" in keys or "->" in keys else 0
            expected[table].append((rank, keys, (action, values)))
        assert {name for name, held in self.entries.items() if held} == set(expected)
        for name, entries in expected.items():
            firsts = {}  # Only the first entry with some keys can match.
            for _, keys, action in sorted(entries):
                firsts.setdefault(keys, action)
            held = [(keys, action) for (_, keys), action in sorted(self.entries[name].items())]
            assert held == list(firsts.items())


def run_p4c(folder):
    outputs = ["-o", "main.json", "--p4runtime-files", "main.txtpb,info.json"]
    subprocess.run(["p4c-bm2-ss", "main.p4", *outputs], cwd=folder, check=True)
    return folder / "main.txtpb"


def test_requests_are_batched_and_addressed(tmp_path):
    deploy(tmp_path / "v1")
    entries = ["entries", tmp_path / "v1", "--p4info", FILES / "p4info.txtpb", "-o", tmp_path / "w"]
    assert "plain decimal" in refusal(*entries, "--device-id", "-1")
    innet(*entries, "--batch", 5, "--device-id", 7, "--election-id", 2**63)
    server = Server(FILES / "p4info.txtpb")
    requests = server.write(tmp_path / "w", "write")
    assert [len(request.updates) for request in requests] == [5, 5, 5, 2]
    assert {(r.device_id, r.election_id.low) for r in requests} == {(7, 2**63)}
    server.check_holds(tmp_path / "v1" / "commands.txt")
    assert "is not empty" in refusal(*entries)


def test_no_device_id_is_assumed(tmp_path):
    deploy(tmp_path / "v1")
    p4info = ["--p4info", FILES / "p4info.txtpb"]
    for n, command in enumerate([["entries", tmp_path / "v1"], ["diff", tmp_path / "v1", NEW]]):
        assert "name no device" in innet(*command, *p4info, "-o", tmp_path / str(n)).stderr
        assert not any("device_id" in path.read_text() for path in tmp_path.glob("*/*.txtpb"))


@pytest.mark.parametrize("way", ["hitless", "undone", "in place"])
def test_an_update_as_requests(way, tmp_path):
    v1, v2, p4info = tmp_path / "v1", tmp_path / "v2", ["--p4info", FILES / "p4info.txtpb"]
    deploy(v1)
    innet("entries", v1, *p4info, "-o", tmp_path / "w")
    innet("diff", v1, NEW, *p4info, "-o", v2, *["--in-place"] * (way == "in place"))
    steps, version, last = {
        "hitless": (["1-install", "2-flip", "3-remove"], [1], v2),
        "undone": (["1-install", "2-flip", "undo-1-flip", "undo-2-remove"], [0], v1),
        "in place": (["update"], None, v2),
    }[way]
    server = Server(FILES / "p4info.txtpb")
    server.write(tmp_path / "w", "write")
    for step in steps:
        server.write(v2, step)
    assert server.defaults.get("innet_version") == version
    server.check_holds(last / "commands.txt")


def test_the_runtime_json_has_the_same_entries(tmp_path):
    deploy(tmp_path / "v1")
    innet("diff", tmp_path / "v1", NEW, "--dump", FILES / "dump.txt", "-o", tmp_path / "v2")
    innet("entries", tmp_path / "v2", "--p4info", FILES / "p4info.txtpb", "-o", tmp_path / "w")
    server = Server(FILES / "p4info.txtpb")
    updates = [u for request in server.write(tmp_path / "w", "write") for u in request.updates]
    runtime = json.loads((tmp_path / "w" / "runtime.json").read_text())
    assert (runtime["target"], runtime["p4info"]) == ("bmv2", str(FILES / "p4info.txtpb"))
    for update, flow in zip(updates, runtime["table_entries"], strict=True):
        entry = update.entity.table_entry
        table, call = server.tables[entry.table_id], entry.action.action
        action = server.actions[call.action_id]
        match = {}
        for field, given in ((table.match_fields[m.field_id - 1], m) for m in entry.match):
            words = server.key(field, given).replace("&&&", " ").replace("->", " ").split()
            match[field.name] = list(map(int, words)) if len(words) == 2 else int(words[0])
        names = [parameter.name for parameter in action.params]
        expected = {
            "table": table.preamble.name,
            "default_action": entry.is_default_action,
            "match": match,
            "action_name": action.preamble.name,
            "action_params": dict(zip(names, server.action(table, call)[1], strict=True)),
            "priority": entry.priority,
        }
        assert flow == {name: value for name, value in expected.items() if value}


def test_a_deployment_takes_no_flags_of_a_mapping(tmp_path):
    deploy(tmp_path / "v")
    entries = ["entries", tmp_path / "v", "--p4info", FILES / "p4info.txtpb", "-o", tmp_path / "w"]
    for flag in (["--name", "ids"], ["--match", "ternary"], ["--profile", "bmv2"], MODEL[1:]):
        assert "give no flags for them" in refusal(*entries, *flag)
    assert not (tmp_path / "w").exists()


def test_the_p4info_of_another_program_is_refused(tmp_path):
    entries = ["entries", tmp_path / "v", "--p4info", FILES / "p4info.txtpb", "-o", tmp_path / "w"]
    for change, cause in [
        ("leaves=9", "table innet_tree_0: the size is 18, not 20"),
        ("code-bits=10", "the width of parameter 0 is 9, not 10"),
        ("trees=4", "the number of parameters is 3, not 4"),
    ]:
        deploy(tmp_path / "v", room=f"trees=3,leaves=8,intervals=12,code-bits=9,classes=5,{change}")
        assert cause in refusal(*entries)
    deploy(tmp_path / "v", NEW, "--name", "other")
    assert "other_version is not there" in refusal(*entries)
    assert not (tmp_path / "w").exists()


@needs_p4c
@pytest.mark.parametrize(
    "arguments",
    [
        MODEL,
        [*MODEL, "--match", "ternary", "--name", "ids"],
        [NEW, "--mapping", "direct"],
        [NEW, "--decision", "votes"],
        [EXAMPLE_RULES],
        [ROOT / "tests" / "io" / "files" / "innet-v2-cascade.json"],
    ],
    ids=["range", "ternary", "direct", "votes", "rules", "cascade"],
)
def test_ids_and_priorities_agree_with_p4c(arguments, tmp_path):
    innet("compile", *arguments, *P4, "-o", tmp_path)
    p4info = run_p4c(tmp_path)
    for info, out in ((p4info, "text"), (tmp_path / "info.json", "json")):
        innet("entries", *arguments, "--p4info", info, "-o", tmp_path / out)
        server = Server(p4info)
        server.write(tmp_path / out, "write")
        server.check_holds(tmp_path / "commands.txt")


@needs_p4c
def test_entries_are_laid_out_as_for_a_switch(tmp_path):
    """A switch gets fewer ternary entries for this forest than other targets do."""
    chance = random.Random(0)
    rows = [",".join(str(chance.randrange(n)) for n in (1500, 65536, 256, 4)) for _ in range(4000)]
    schema, model = write_schema(tmp_path / "s.json", "abc", ["u16"] * 3), tmp_path / "forest.json"
    shape = ["--schema", schema, "--model", "forest", "--trees", 3, "--max-depth", 8]
    innet("train", "-", *shape, "-o", model, input="\n".join(["a,b,c,label", *rows]))
    innet("compile", model, "--match", "ternary", *P4, "-o", tmp_path)
    p4info = run_p4c(tmp_path)
    innet("entries", model, "--match", "ternary", "--p4info", p4info, "-o", tmp_path / "w")
    server = Server(p4info)
    server.write(tmp_path / "w", "write")
    server.check_holds(tmp_path / "commands.txt")


@needs_p4c
def test_the_stored_p4info_is_what_p4c_writes(tmp_path):
    deploy(tmp_path)
    fresh, stored = Server(run_p4c(tmp_path)), Server(FILES / "p4info.txtpb")
    assert (fresh.tables, fresh.actions) == (stored.tables, stored.actions)
