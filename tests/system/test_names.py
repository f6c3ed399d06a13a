"""Awkward names, as features, classes and groups, through every output and its real tools."""

import ast
import csv
import io
import json
import os
import shutil
import struct
import subprocess

import numpy as np
import pytest
import xdp_kernel
from acl import EXAMPLE_RULES
from packets import PCAP_HEADER, read_pcap, reply, request
from support import BUILD, ROOT, innet, refusal
from switch import run_switch, why_unavailable
from test_control_p4runtime import Server, Update, WriteRequest, text_format
from test_gpu import host_library, predict_on_host
from test_microc import run_standin
from test_report import reports, score_lines
from tofino import run_on_bmv2, type_check, why_no_p4test

# A CSV file can hold these.
IN_CSV = [
    *(b'a "b', b"'''\"\"\"", b"a,b;c", b"two\n#error lines", b"ends\\", b"what??/", b"*/ x /*"),
    *(b"</title><script>alert(1)</script>", b"<!-- &amp; ' onclick='x", b"]] -- ]==]"),
    *(b"%s %n {} {0} $ $(exit) `exit`", b"1st", b"\x1b[2J"),
    # Keywords, macros and types of the targets, and names that innet makes.
    *(b"table", b"int", b"__global__", b"end", b"lambda", b"SLOTS", b"__LINE__", b"uint32_t"),
    *(b"innet_feature_0", b"v_key_f0", b"f0_a_b", b"valid"),
    # Line breaks, controls of direction, and a noncharacter.
    *(name.encode() for name in ("a\u2028\u0085b", "a\u202e\u2066b", "\uffff")),
    # Each pair is alike once it is folded, cut, mended or escaped.
    *(b"Rate", b"rate", b"a b", b"a_b", "größe".encode(), "grüße".encode()),
    *(b"caf\xe9", b"caf\xe8", b"=1+1", b"'=1+1", b"x" * 4000 + b"1", b"x" * 4000 + b"2"),
]
NAMES = [*IN_CSV, b"nul\0", b"nul\0too", b"cr\r#error", b"a b ", b"splice\\\n"]
CLASSES = [*NAMES, b""]
FILE = os.fsdecode(b"-a \"b' <i>&\n$(exit) `exit` *\\ \xc3\xa9\xff")

# Row k has only feature k set, and is of class k. The last has none.
ROWS = np.eye(len(CLASSES), len(NAMES), dtype=np.uint8)
REQUESTS = [request(row.tobytes()) for row in ROWS]
REPLIES = [reply(struct.pack("!I", k)) for k in range(len(CLASSES))]
P4 = ["--target", "p4-v1model"]


def skip_if(reason):
    if reason:
        pytest.skip(reason)


def as_json(name):
    try:
        return name.decode()
    except UnicodeDecodeError:
        return list(name)


def tree(features, classes):
    """Its label is the position of the first feature that is not 0."""
    nodes = []  # Each has a feature, thresholds, both children, and values.
    for k in range(len(classes)):
        if k < len(features):
            nodes.append((k, [0.5], 2 * k + 2, 2 * k + 1, []))
        nodes.append((0, [], 0, 0, [int(j == k) for j in range(len(classes))]))
    names = ["feature", "thresholds", "left", "right", "values"]
    lists = dict(zip(names, zip(*nodes, strict=True), strict=True))
    return {
        **{"format": "innet-model", "version": 2, "kind": "trees", "notes": []},
        "schema": {"features": [{"name": as_json(name), "type": "u8"} for name in features]},
        "input_steps": [[]] * len(features),
        "classes": list(map(as_json, classes)),
        **{"rule": "argmax", "link": "identity", "bias": [0] * len(classes), "divisor": 1},
        "threshold": 0,
        "trees": [lists | {"first_score": 0, "missing_left": [False] * len(nodes)}],
    }


def cascade(features, classes):
    """The same labels, from a group for each feature that is named like it."""
    groups = [{"classes": [as_json(name)]} for name in classes[:-2]]
    last = tree(features[-1:], classes[-2:])
    return {
        **{"format": "innet-model", "version": 2, "kind": "cascade"},
        "classes": list(map(as_json, classes)),
        "first": tree(features[:-1], features),
        "groups": [*groups, {"classes": last["classes"], "model": last}],
    }


def saved(folder, model):
    (folder / f"{FILE}.json").write_text(json.dumps(model))
    return folder / f"{FILE}.json"


def compiled(folder, *options, make=cascade):
    """The folder of a program, whose files are UTF-8 with no line break or control of a name's."""
    out = folder / FILE
    innet("compile", saved(folder, make(NAMES, CLASSES)), *options, "-o", out, errors="replace")
    for path in out.iterdir():
        if path.suffix != ".json":
            assert not set(path.read_bytes().decode()) & set("\0\r\x1b\x85\u2028\u202e\u2066"), path
    report = json.loads((out / "report.json").read_bytes())
    assert report["classes"] == list(map(as_json, CLASSES))
    assert [feature["name"] for feature in report["features"]] == list(map(as_json, NAMES))
    return out


@pytest.mark.parametrize("form", ["tables", "ifs"])
def test_p4_for_v1model(form, tmp_path):
    options = {"tables": [], "ifs": ["--nested-ifs"]}[form]
    out = compiled(tmp_path, *P4, *options, make=tree if options else cascade)
    skip_if(why_unavailable())
    assert run_switch(out, REQUESTS, len(REQUESTS)) == [REPLIES, []]


def test_a_deployment_and_its_p4runtime_text(tmp_path):
    out = compiled(tmp_path, *P4, "--headroom", "auto", make=tree)
    done = innet("diff", out, tmp_path / f"{FILE}.json", "--in-place")
    assert "update: 0 to insert, 0 to change, 0 to delete" in done.stdout
    assert done.stderr == ""  # No class has changed its name on the way.

    skip_if(not shutil.which("p4c-bm2-ss") and "p4c-bm2-ss is not on PATH")
    command = ["p4c-bm2-ss", "main.p4", "--p4runtime-files", "main.txtpb"]
    subprocess.run(command, cwd=out, check=True)
    innet("entries", out, "--p4info", out / "main.txtpb", "-o", tmp_path / "requests")
    server, inserts = Server(out / "main.txtpb"), 0
    for path in sorted(tmp_path.glob("requests/*.txtpb")):
        for update in text_format.Parse(path.read_text(), WriteRequest()).updates:
            server.update(update.type, update.entity.table_entry)
            inserts += update.type == Update.INSERT
    assert inserts == (out / "commands.txt").read_text().count("table_add")
    assert (
        len(json.loads((tmp_path / "requests/runtime.json").read_bytes())["table_entries"])
        == inserts
    )


def test_p4_for_tna_and_its_python(tmp_path):
    out = compiled(tmp_path, "--target", "p4-tna", "--profile", "bmv2")
    script = ast.parse((out / "entries.py").read_bytes())
    calls = [line.value for line in script.body if isinstance(line, ast.Expr)]
    entries = sum(len(ast.literal_eval(call.args[-1])) for call in calls if call.func.id == "load")
    assert entries == json.loads((out / "report.json").read_bytes())["entries"]
    skip_if(why_no_p4test())
    if reason := why_unavailable():
        type_check(out)  # Otherwise the run does.
        pytest.skip(f"it type-checks, but {reason}")
    assert run_on_bmv2(out, REQUESTS, len(REQUESTS)) == [REPLIES, []]


def test_micro_c_and_its_scripts(tmp_path):
    out = compiled(tmp_path, "--target", "microc")
    subprocess.run(["sh", "-n", out / "build.sh"], check=True)
    skip_if(not shutil.which("cc") and "cc is not on PATH")
    done = run_standin(out, REQUESTS)
    assert done.returncode == 0, done.stderr
    assert read_pcap((out / "replies.pcap").read_bytes()) == REPLIES


def test_xdp(tmp_path):
    out = compiled(tmp_path, "--target", "xdp")
    skip_if(not shutil.which("clang") and "clang is not on PATH")
    built = xdp_kernel.build(out / "main.c")
    assert b"".join(b"%d:%s" % (len(name), name) for name in CLASSES) in built.read_bytes()
    skip_if(xdp_kernel.why_unavailable())
    with xdp_kernel.Program(built) as program:
        assert [program.run(frame) for frame in REQUESTS] == [(xdp_kernel.TX, r) for r in REPLIES]


def test_cuda(tmp_path):
    out = compiled(tmp_path, "--target", "cuda", "--name", "m")
    skip_if(not shutil.which("c++") and "c++ is not on PATH")
    labels = predict_on_host(host_library(out), ROWS.astype(float), np.zeros(len(ROWS), np.int32))
    assert labels.tolist() == list(range(len(CLASSES)))


def test_cuda_under_nvcc(tmp_path):
    skip_if(not shutil.which("nvcc") and "nvcc is not on PATH")
    shutil.copy(compiled(tmp_path, "--target", "cuda") / "main.cu", tmp_path)
    command = ["nvcc", "-arch=sm_90", "-Werror", "all-warnings", "-c", "main.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)


def write_csv(path, header, rows):
    """Latin-1 keeps every byte."""
    with open(path, "w", newline="", encoding="latin-1") as file:
        cells = [
            [x.decode("latin-1") if isinstance(x, bytes) else x for x in row]
            for row in [header, *rows]
        ]
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
    return path


def printed(*arguments):
    done = subprocess.run([BUILD / "bin" / "innet", *arguments], capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def printed_csv(*arguments):
    text = io.StringIO(printed(*arguments).decode("latin-1"), newline="")
    return [[cell.encode("latin-1") for cell in row] for row in csv.reader(text, strict=True)]


def as_cell(name):
    return b"'" + name if name.lstrip(b"'").startswith(b"=") else name


@pytest.fixture
def labelled(tmp_path):
    """Rows of the names that CSV can hold, and their classes. The columns are in reverse."""
    classes = [*IN_CSV, b"other"]
    values = np.eye(len(classes), len(IN_CSV), dtype=int).tolist()
    rows = [[name, *row[::-1]] for name, row in zip(classes, values, strict=True)]
    return write_csv(tmp_path / f"{FILE}.csv", [b"label", *IN_CSV[::-1]], rows), classes


def test_predict_prints_every_class(tmp_path):
    features = [b"f%d" % k for k in range(len(NAMES))]
    rows = write_csv(tmp_path / "rows.csv", features, ROWS.tolist())
    cells = printed_csv("predict", saved(tmp_path, tree(features, CLASSES)), rows)
    assert cells == [[b"label"], *([as_cell(name)] for name in CLASSES)]


def test_train_and_evaluate_read_every_column_and_label(labelled, tmp_path):
    (rows, classes), model = labelled, tmp_path / FILE
    options = ["--model", "tree", "--max-depth", "64", "--importance", "-o", model]
    _, *importance = printed_csv("train", rows, *options)
    assert [name for name, _ in importance] == list(map(as_cell, IN_CSV[::-1]))
    assert printed_csv("predict", model, rows)[1:] == [[as_cell(name)] for name in classes]

    model = saved(tmp_path, cascade(IN_CSV, classes))
    scores = json.loads(printed("evaluate", model, rows, "--json"))
    assert [own["name"] for own in scores["classes"]] == list(map(as_json, classes))
    assert scores["confusion"] == np.eye(len(classes)).tolist()
    lines = printed("evaluate", model, rows).decode().splitlines()
    assert len(lines) == 2 * len(classes) + 7


def test_the_page_tells_every_class_and_group_apart(labelled, tmp_path):
    rows, classes = labelled
    model = saved(tmp_path, cascade(IN_CSV, classes))
    page, _ = reports(tmp_path / FILE, model, *P4, "--rows", rows)
    lines = score_lines(page)
    assert [line[0] for line in lines[:2]] == ['0: a "b', "1: '''\"\"\""]
    assert lines[classes.index("a\u202e\u2066b".encode())][0].endswith(r"a\u{202e}\u{2066}b")
    assert len({line[0] for line in lines}) == len({line[1] for line in lines}) == len(lines) == 40


def test_a_feature_needs_a_name(tmp_path):
    for name in (b"", b" \n"):
        model = saved(tmp_path, tree([name], [b"a", b"b"]))
        assert "feature 0 has no name" in refusal("verify", model, errors="replace")


def test_a_files_name_reaches_no_program(tmp_path):
    """SINC's groups have numbers and no names, and its dissector takes no input."""
    groups = ROOT / "tests" / "sinc" / "groups-v1.json"
    for command, source in ((["sinc", "p4"], groups), (["compile", *P4], EXAMPLE_RULES)):
        plain, awkward = (tmp_path / command[0] / name for name in ("plain", FILE))
        innet(*command, source, "-o", plain)
        innet(*command, shutil.copy(source, tmp_path / FILE), "-o", awkward, errors="replace")
        assert all(own.read_bytes() == (awkward / own.name).read_bytes() for own in plain.iterdir())


def test_a_message_or_a_note_is_one_line(tmp_path):
    assert "a\\x0ab: cannot be read" in refusal("verify", "a\nb", cwd=tmp_path)
    (tmp_path / "empty.pcap").write_bytes(PCAP_HEADER)
    assert "a\\x0ab" in refusal("features", tmp_path / "empty.pcap", "--fields", "a\nb")
    assert "a\\x0ab" in refusal("verify", "model.json", "--match", "a\nb")
    model = saved(tmp_path, tree([b"a"], [b"a", b"b"]) | {"notes": ["two\nlines\x1b[2J"]})
    notes = innet("verify", model, errors="replace").stderr
    assert notes.endswith(": two\\x0alines\\x1b[2J\n") and notes.count("\n") == 1


@pytest.mark.parametrize("name", ["", "1st", "Ids", "a b", "a;exit", "é", "x" * 41, "v"])
def test_a_programs_name_that_would_break_it_is_refused(name, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(tree([b"a"], [b"a", b"b"])))
    options = [*P4, "--headroom", "auto", "--name", name, "-o", tmp_path / "out"]
    assert "the name " in refusal("compile", tmp_path / "model.json", *options)
    assert not (tmp_path / "out").exists()
