"""The package's calls, against the command."""

import ast
import gzip
import inspect
import io
import json
import pickle
import re
import subprocess
import sys
import typing

import html5lib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import support
import xgboost
from package import ENVIRONMENT, innet, python
from packets import PCAP_HEADER, ethernet, ipv4, pcap_records, tcp, varied_frames
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from support import EXAMPLE, ROOT, labels_of
from xdp_models import field, stump_model

MODEL, SCHEMA, ROWS = (EXAMPLE / name for name in ("model.json", "schema.json", "rows.csv"))
RULES = ROOT / "examples" / "acl" / "office.rules"
FRAME = pd.read_csv(ROWS)
POLICY = {"classes": {"1": {"drop": True}}}

pytestmark = pytest.mark.filterwarnings("ignore::innet.Note")


def flags(options):
    return [
        word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)
    ]


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "mixed.pcap.gz"
    path.write_bytes(gzip.compress(PCAP_HEADER + pcap_records(varied_frames())))
    return path


@pytest.mark.parametrize(
    ("target", "options"),
    [
        *((target, {}) for target in typing.get_args(innet._programs.Target)),
        ("p4-v1model", {"match": "ternary", "name": "ids", "headroom": "auto"}),
        ("xdp", {"policy": "policy.json", "rows": ROWS, "label": "xgboost"}),
    ],
)
def test_compile_gives_the_commands_files(target, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "policy.json").write_text(json.dumps(POLICY))
    done = support.innet(
        "compile", MODEL, "--schema", SCHEMA, "--target", target, *flags(options), "-o", "theirs"
    )
    compiled = innet.compile(innet.load(MODEL, SCHEMA), target=target, **options)
    assert compiled.verdict and done.stdout.startswith(compiled.summary)
    assert compiled.report["entries"] > 0
    pickle.loads(pickle.dumps(compiled)).write("ours")
    ours, theirs = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("ours", "theirs")
    )
    assert ours == theirs


def test_a_policy_and_rows_from_memory():
    model = innet.load(MODEL, json.loads(SCHEMA.read_text()))
    compiled = innet.compile(model, "p4-v1model", policy=POLICY, rows=FRAME, label="xgboost")
    assert "policy-tables.json" in compiled.files
    assert compiled.report["scores"]["accuracy"] == 1


def test_a_notebook_shows_the_report_with_names_as_text():
    hostile = '"><script>alert(1)</script>'
    tree = DecisionTreeClassifier().fit([[0], [1]], [hostile, "plain"])
    compiled = innet.compile(tree, "p4-v1model")
    [frame] = html5lib.parseFragment(compiled._repr_html_())
    assert frame.get("srcdoc") == compiled.files["report.html"]
    assert frame.get("sandbox") == ""


def test_writing_keeps_a_users_files(tmp_path):
    (tmp_path / "main.p4").write_text("mine")
    model = innet.load(MODEL, SCHEMA)
    for write in (
        lambda: innet.compile(model, "p4-v1model").write(tmp_path),
        lambda: model.save(tmp_path / "main.p4"),
    ):
        with pytest.raises(innet.Error, match=r"main\.p4"):
            write()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("main.p4", "mine")]


def test_a_verdict_has_a_counterexample():
    rows = FRAME.drop(columns="xgboost")
    labels = np.random.default_rng(0).integers(0, 3, len(rows))
    forest = RandomForestClassifier(3, max_depth=3, random_state=0).fit(rows, labels)
    model = innet.load(forest, SCHEMA)
    assert innet.verify(model).equivalent
    verdict = innet.verify(model, decision="votes")
    assert not verdict and verdict.status == "differs"
    row = pd.DataFrame([verdict.counterexample], columns=rows.columns)
    assert innet.load(forest, SCHEMA, decision="votes").predict(row) != forest.predict(row)


def test_tables_that_are_not_proved_are_not_compiled():
    rows = FRAME.drop(columns="xgboost")
    booster = xgboost.XGBClassifier(n_estimators=2, max_depth=2).fit(rows, FRAME["xgboost"] > 1)
    with pytest.raises(innet.Unproved) as raised:
        innet.compile(innet.load(booster, SCHEMA), "p4-v1model", decision="labels", effort=0)
    assert pickle.loads(pickle.dumps(raised.value)).verdict.status == "unproved"


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("tree", {"max_depth": 4, "criterion": "entropy", "class_weight": "balanced"}),
        ("forest", {"trees": 3, "seed": 5, "threads": 2, "hold_out": 0.25}),
        ("boost", {"trees": 4, "learning_rate": 0.5}),
        ("bayes", {"scale": "standard"}),
        ("kmeans", {"clusters": 3, "restarts": 1}),
    ],
)
def test_train_gives_the_commands_model(kind, options, tmp_path):
    theirs, ours = tmp_path / "theirs.json", tmp_path / "ours.json"
    support.innet(
        "train", ROWS, "--model", kind, "--label", "xgboost", *flags(options), "-o", theirs
    )
    for trained in (
        innet.train(ROWS, model=kind, label="xgboost", **options),
        innet.train(pl.from_pandas(FRAME), model=kind, label="xgboost", **options),
        innet.train(FRAME.drop(columns="xgboost"), FRAME["xgboost"], model=kind, **options),
    ):
        trained.save(ours)
        assert ours.read_text() == theirs.read_text()


def test_train_and_evaluate_on_arrays():
    rows = FRAME.drop(columns="xgboost").to_numpy()
    labels = np.array(["1", "2", "3", "NA"])[FRAME["xgboost"]]
    model = innet.train(rows, labels, model="tree", max_depth=2, class_weight={"NA": 2})
    assert model.predict(rows).dtype.kind in "UO" and model.feature_importances_.shape == (5,)
    expected = f1_score(labels, model.predict(rows), average="macro")
    assert 0 < expected < 1
    assert innet.evaluate(model, rows, labels)["macro"]["f1"] == pytest.approx(expected)


def test_labels_that_are_not_learnt_or_are_truth_values():
    rows = FRAME[["length", "protocol"]].set_axis(["ip.len", "ip.proto"], axis=1)
    alone, labelled = (innet.train(rows.to_numpy(), y, model="pca") for y in (None, rows["ip.len"]))
    assert np.array_equal(alone.predict(rows.to_numpy()), labelled.predict(rows.to_numpy()))
    model = innet.train(
        rows.assign(label=rows["ip.len"] > 500), class_weight={True: 2}, schema=rows
    )
    assert model.classes_.tolist() == [False, True] and model.classes_.dtype == bool
    policy = {"classes": {model.classes_[1]: {"drop": np.True_}}}
    assert "policy-tables.json" in innet.compile(model, "p4-v1model", policy=policy).files


def test_a_model_keeps_its_options_and_nothing_of_the_callers(tmp_path):
    flows = DecisionTreeClassifier().fit(pd.DataFrame({"flow.packets": [1, 2]}), [0, 1])
    innet.load(flows, flow_slots=4, ways=1).save(tmp_path / "model.pkl")
    assert innet.load(tmp_path / "model.pkl").schema["state"]["flow_slots"] == 4

    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 64, (80, 2)), columns=["a", "b"])
    near = KNeighborsClassifier(1).fit(rows, rows["a"] % 3)
    sample = rows.assign(password="hunter2")
    model = innet.load(near, rows.astype("u1"), mapping="encode", max_entries=9, sample=sample)
    sample.loc[:, "a"] = 0
    assert b"hunter2" not in pickle.dumps(model)
    (tmp_path / "whole.pkl").write_bytes(pickle.dumps(model))
    assert np.array_equal(innet.load(tmp_path / "whole.pkl").predict(rows), model.predict(rows))
    assert not np.array_equal(model.predict(rows), near.predict(rows))


def test_a_capture_as_a_frame_and_as_labels(capture):
    fields = ["ip.src", "ip.len", "flow.packets"]
    for names, given in ([], None), (["--fields", ",".join(fields)], fields):
        expected = pd.read_csv(io.StringIO(support.innet("features", capture, *names).stdout))
        pd.testing.assert_frame_equal(innet.features(capture, given), expected)

    expected = labels_of(support.innet("predict", MODEL, capture, "--schema", SCHEMA))
    with pytest.warns(innet.Note, match="not IP") as notes:
        labels = innet.load(MODEL, SCHEMA).predict(capture)
    assert notes[0].filename == __file__
    assert "" in expected and list(labels.astype(str).filled("")) == expected
    probabilities = innet.load(MODEL, SCHEMA).predict_proba(capture)
    assert np.array_equal(probabilities.mask.all(axis=1), labels.mask)


def test_rules_on_every_form_of_headers(tmp_path):
    chance = np.random.default_rng(0)
    blocks = np.array([0xC0000200, 0xC6336400, 0xCB007100])
    addresses = chance.choice(blocks, (3000, 2)) + chance.choice([22, 53, 81, 200], (3000, 2))
    ports = chance.choice([20, 22, 53, 443, 6000], (3000, 2))
    headers = np.column_stack([addresses, ports, chance.choice([1, 6, 17], 3000)])
    np.savetxt(tmp_path / "trace", headers, "%d")
    expected = np.array(support.innet("classify", RULES, tmp_path / "trace").stdout.split(), int)
    assert len(set(expected)) > 6

    frame = pd.DataFrame(headers, columns=["src", "dst", "sport", "dport", "proto"])
    dotted = frame.assign(src=[".".join(map(str, int(a).to_bytes(4, "big"))) for a in frame["src"]])
    rules = pickle.loads(pickle.dumps(innet.load_rules(RULES)))
    for form in (tmp_path / "trace", headers, headers.astype(float), frame.iloc[:, ::-1], dotted):
        assert np.array_equal(rules.classify(form), expected)
    assert list(rules.classify(headers[5])) == [expected[5]]
    assert "main.p4" in innet.compile(rules, "p4-v1model").files
    with pytest.raises(innet.Error, match='row 0: the port "70000" is not a whole number'):
        rules.classify(frame.assign(dport=70_000))
    with pytest.raises(innet.Error, match=r"no column for ip\.proto"):
        rules.classify(frame.drop(columns="proto"))
    for kind in (np.uint32, np.int64, np.uint64, np.float64):
        assert np.array_equal(
            rules.classify(np.tile(headers.astype(kind), (3, 1))), [*expected] * 3
        )
    for column, value in ((0, 2**32), (1, -1), (2, 65_536), (3, 0.5), (4, 256), (4, np.nan)):
        bad = headers.astype(type(value))
        bad[2_000, column] = value
        with pytest.raises(innet.Error, match="row 2000: "):
            rules.classify(bad)
    frame.loc[2_500, ["src", "dst"]] = 0
    with pytest.raises(innet.Error, match="row 2500: both addresses are 0"):
        rules.classify(frame)


def test_a_firewall_gives_its_actions_and_its_changes(tmp_path):
    server = ROOT / "examples" / "acl" / "server.iptables"
    frames = [ethernet(0x0800, ipv4(6, tcp(9, port, 0x02))) for port in (443, 22)]
    (tmp_path / "t.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    rules = pickle.loads(pickle.dumps(innet.load_rules(server, state="new", chain="INPUT")))
    assert list(rules.classify(tmp_path / "t.pcap")) == [5, -1]
    assert list(rules.allows(tmp_path / "t.pcap")) == [True, False]
    assert "innet_decide" in innet.compile(rules, "xdp").files["main.c"]

    assert not innet.diff(server, server)
    (tmp_path / "new").write_text(server.read_text().replace("80,443", "80"))
    found = innet.diff(server, tmp_path / "new")
    assert found.summary == support.innet("diff", server, tmp_path / "new", status=1).stdout
    (change,) = found.changes
    assert (change.old, change.new) == (("allow", 5, 12), ("deny", -1, 3))
    assert "dport=443" in change.packets


def test_rules_are_verified_as_by_the_command():
    server = ROOT / "examples" / "acl" / "server.iptables"
    for path, actions in ((server, False), (RULES, False), (RULES, True)):
        verdict = innet.verify(innet.load_rules(path), match="ternary", actions=actions)
        flags = ["--match", "ternary", *["--actions"] * actions]
        assert verdict.status == "exact"
        assert verdict.summary == support.innet("verify", path, *flags).stdout
    assert innet.compile(innet.load_rules(server, state="new"), "p4-v1model").verdict
    with pytest.raises(innet.Error, match="for a model"):
        innet.verify(innet.load_rules(RULES), epsilon=0.1)


def test_lists_are_compiled_as_by_the_command(tmp_path):
    (tmp_path / "foes").write_text("203.0.113.0/24\n")
    model = stump_model(tmp_path, [field("l4.dstport")])
    flags = ["--block", tmp_path / "foes", "--target", "xdp", "-o", tmp_path / "out"]
    support.innet("compile", model, *flags)
    program = innet.compile(innet.load(model), "xdp", block=tmp_path / "foes")
    assert program.files["main.c"] == (tmp_path / "out" / "main.c").read_text()


def test_rules_on_a_frame_of_features_see_flags_and_versions(tmp_path):
    anything = "@0.0.0.0/0\t0.0.0.0/0\t0 : 65535\t0 : 65535\t0x06/0xFF"
    (tmp_path / "rules").write_text(f"{anything}\t0x0002/0x0012\n{anything}\t0x0000/0x0000\n")
    frames = [ethernet(0x0800, ipv4(6, tcp(1, 2, own))) for own in (2, 18)] + varied_frames()
    (tmp_path / "t.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    rules = innet.load_rules(tmp_path / "rules")
    expected = support.innet("classify", tmp_path / "rules", tmp_path / "t.pcap").stdout.split()
    assert expected[:2] == ["0", "1"] and "-1" in expected
    for form in (tmp_path / "t.pcap", innet.features(tmp_path / "t.pcap")):
        assert list(rules.classify(form).astype(str)) == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: innet.load(RandomForestClassifier()), ValueError, "not fitted"),
        (lambda: innet.load(xgboost.XGBClassifier()), ValueError, "not fitted"),
        (lambda: innet.load(None), TypeError, "fitted estimator"),
        (lambda: innet.load("absent.json"), FileNotFoundError, "absent.json"),
        (lambda: innet.load(ROWS), innet.Error, "rows.csv: "),
        (lambda: innet.load(RULES), innet.Error, "load_rules"),
        (lambda: innet.load(MODEL, {"features": []}), innet.Error, "no features"),
        (lambda: innet.load(MODEL, matc="range"), TypeError, 'no option "matc"'),
        (lambda: innet.load(MODEL, match="exact"), innet.Error, 'one of "range", "ternary"'),
        (lambda: innet.load(MODEL, max_entries=-1), TypeError, "max_entries must be a whole"),
        (lambda: innet.load(MODEL, threads=0), innet.Error, "from 1 to 1024"),
        (lambda: innet.load(MODEL, threads=1.5), TypeError, "integer"),
        (lambda: innet.load(MODEL).save("a\0b"), ValueError, "null byte"),
        (lambda: innet.compile(MODEL, "p4-tna", headroom=3), TypeError, "headroom must be a str"),
        (lambda: innet.compile(MODEL, "p5"), innet.Error, "p4-v1model"),
        (lambda: innet.train(FRAME), innet.Error, 'no column "label"'),
        (lambda: innet.train(FRAME, [1, 2]), innet.Error, "labels have the shape"),
        (lambda: innet.train(FRAME, [None] * len(FRAME)), innet.Error, "row 0: the label is miss"),
        (lambda: innet.train(FRAME, model="svm", trees=3), innet.Error, "--trees does not apply"),
        (lambda: innet.features(ROWS), innet.Error, "not a pcap"),
    ],
)
def test_mistakes_raise_ordinary_exceptions(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_typed_options_are_the_commands_flags():
    apart = {"help", "output", "target", "model", "schema", "no_verify", "verify", "importance"}
    apart |= {"devices", "join_late", *innet._options.RuleOptions.__annotations__}  # Of others.
    for name in ("verify", "compile", "train"):
        usage = support.innet(name, "--help").stdout.split("Examples:")[0]
        theirs = {
            flag.replace("-", "_") for flag in re.findall(r"^  (?:-\w,)?--([\w-]+)", usage, re.M)
        }
        typed = getattr(innet._options, f"{name.title()}Options").__annotations__
        assert set(typed) - apart == theirs - apart
    # An option that the compiled module did not read would raise TypeError.
    innet.compile(MODEL, "cuda", **dict.fromkeys(innet._options.VerifyOptions.__annotations__))
    unset = dict.fromkeys(innet._options.TrainOptions.__annotations__)
    innet.train(FRAME, model="tree", **{**unset, "label": "xgboost"})


def test_the_stubs_and_docstrings_cover_the_package():
    stubs = ast.parse((ROOT / "python" / "innet" / "_core.pyi").read_text()).body
    stated = {node.name: node for node in stubs if hasattr(node, "name")}
    assert set(stated) | {"version"} == {name for name in dir(innet._core) if name[0] != "_"}
    for name in ("Source", "HostModel", "RuleMatcher"):
        members = {node.name for node in stated[name].body} - {"__init__"}
        assert members == {own for own in dir(getattr(innet._core, name)) if own[0] != "_"}
    for name in set(innet.__all__) - {"__version__"}:
        own = getattr(innet, name)
        methods = inspect.getmembers(own, inspect.isfunction) if inspect.isclass(own) else []
        assert own.__doc__ and all(body.__doc__ for key, body in methods if key[0] != "_")


def test_importing_brings_in_only_numpy():
    loaded = python("-c", "import sys, innet; print(*sys.modules)").split()
    assert not {"pandas", "polars", "sklearn", "xgboost"} & set(loaded)


def test_python_exits_while_daemon_threads_are_within_calls():
    script = f"""
import threading, time, innet, pandas
frame = pandas.read_csv({str(ROWS)!r}).drop(columns="xgboost")
model = innet.load({str(MODEL)!r}, {str(SCHEMA)!r})
model.predict(frame)

def repeat(rows):
    while True:
        model.predict(rows)

for rows in (frame, frame.to_numpy(float)):
    threading.Thread(target=repeat, args=[rows], daemon=True).start()
time.sleep(0.3)
"""
    done = subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


# Each would take hours, or for ever.
LONG_WORK = {
    "pipe": "os.mkfifo('quiet'); innet.load(KNN().fit(X[:9], y[:9])).predict('quiet')",
    "train": "innet.train(X, y, model='forest', trees=50_000, max_depth=0, threads=2)",
    "search": "innet.train(X, y, model='best', folds=50, threads=2)",
    "predict": "innet.load(KNN().fit(X, y), threads=2).predict(np.tile(X, (20, 1)))",
}


@pytest.mark.parametrize("work", LONG_WORK)
def test_ctrl_c_stops_long_work_while_other_threads_run(work, tmp_path, monkeypatch):
    """The signal comes from a Python thread, once the main one has been in the module a while."""
    monkeypatch.chdir(tmp_path)
    script = f"""
import os, signal, sys, threading, time
import innet, numpy as np, pandas
from sklearn.neighbors import KNeighborsClassifier as KNN
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((100_000, 8))
y = np.arange(len(X)) % 5

def interrupt():
    seen = 0
    while seen < 30:
        time.sleep(0.02)
        name = sys._current_frames()[threading.main_thread().ident].f_code.co_name
        seen += name in ("train", "predict")
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=interrupt, daemon=True).start()
try:
    {LONG_WORK[work]}
except KeyboardInterrupt:
    print(innet.train(X[:5], y[:5], model="tree").predict(X[:5]))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True, text=True, timeout=200
    )
    assert done.stdout == "[0 1 2 3 4]\n", done.stderr
