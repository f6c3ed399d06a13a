"""Henna's workflow: labelled captures, the search within a switch, and innet cascade."""

import json

import export_sklearn
import lightgbm
import numpy as np
import packets
import pandas as pd
import pytest
import xgboost
from sklearn import datasets, metrics
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from support import innet, labels_of, refusal, shared_data, table, write_schema

QUICK = ["--trees", 1, "--max-leaves", 16]
PORTS = {"cam": 554, "door": 8883, "lamp": 5683, "plug": 9999}
MACS = {name: bytes([2, 0, 0, 0, 0, 0xA0 + i]) for i, name in enumerate(PORTS)}
GROUPS = "class,group\ncam,safety\ndoor,safety\nlamp,power\nplug,power\n"


def exchanges(name, ports):
    """A device's packets, each with the gateway's answer."""
    for port in ports:
        for source, pair in ((MACS[name], (40000, port)), (packets.SERVER_MAC, (port, 40000))):
            yield packets.ethernet(
                0x800, packets.ipv4(17, packets.udp(*pair)), (), bytes(6) + source
            )


def write_capture(path, frames):
    path.write_bytes(packets.PCAP_HEADER + packets.pcap_records(frames))


@pytest.fixture
def home(tmp_path):
    """A folder with a capture of 20 exchanges for each device, and their addresses."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name, port in PORTS.items():
        write_capture(folder / f"{name}.pcap", exchanges(name, [port] * 20))
    lines = [f"{name}.pcap,{mac.hex(':')}\n" for name, mac in MACS.items()]
    (folder / "devices.csv").write_text("file,mac\n" + "".join(lines))
    (tmp_path / "groups.csv").write_text(GROUPS)
    return folder


@pytest.mark.parametrize(
    ("target", "entries"), [("p4-v1model", "commands.txt"), ("p4-tna", "entries.py")]
)
def test_one_command_goes_from_captures_to_what_compile_writes(home, tmp_path, target, entries):
    out, switch = tmp_path / "out", ["--target", target, "--profile", "tofino1", "--share", 0.5]
    rows = [home, "--devices", home / "devices.csv", "--groups", tmp_path / "groups.csv"]
    done = innet("train", *rows, "--model", "cascade", "--hold-out", 0.25, *switch, "-o", out)
    assert "macro F1 1 on 20 held-out rows" in done.stdout
    assert "packets from other sources left out: 80" in done.stderr
    assert 'group "power" ("lamp", "plug"): 1 tree, 2 leaves, on "l4.dstport"' in done.stderr
    report = json.loads((out / "report.json").read_text())
    assert report["classes"] == list(PORTS)
    assert report["scores"]["confusion"] == (5 * np.eye(4)).tolist()
    assert report["fit"]["fits"] and report["fit"]["profile"] == "50% of tofino1"
    assert "Macro F1" in (out / "report.html").read_text()

    innet("compile", out / "model.json", *switch, "-o", tmp_path / "again")
    for name in ("main.p4", entries):
        assert (out / name).read_text() == (tmp_path / "again" / name).read_text()
    assert labels_of(innet("predict", out / "model.json", home / "door.pcap"))[::2] == ["door"] * 20


def test_held_out_rows_steer_no_choice(home, tmp_path):
    def train():
        options = ["--devices", home / "devices.csv", "--model", "best", "--hold-out", 0.25]
        done = innet("train", home, *options, *QUICK, "-o", tmp_path / "model.json")
        return done.stdout, (tmp_path / "model.json").read_bytes()

    score, model = train()
    write_capture(home / "cam.pcap", exchanges("cam", [554] * 15 + [20000] * 5))
    other_score, other_model = train()
    assert other_model == model and other_score != score


def test_packets_are_labelled_by_file_or_by_source(home, tmp_path):
    model = tmp_path / "model.json"
    done = innet("train", home, "--model", "tree", "-o", model)
    assert "160 rows for 4 classes" in done.stderr
    assert 'files left out: "devices.csv"' in done.stderr
    assert labels_of(innet("predict", model, home / "lamp.pcap")) == ["lamp"] * 40

    mixed = [frame for name, port in PORTS.items() for frame in exchanges(name, [port] * 3)]
    (tmp_path / "all.pcapng").write_bytes(packets.pcapng([(1, frame) for frame in mixed]))
    lines = [f"{name[0]};{mac.hex('-').upper()}\r\n" for name, mac in MACS.items()]
    (tmp_path / "macs.csv").write_text(f"Kind;MAC\r\n{''.join(lines)}tv;02-00-00-00-00-01\r\n")
    options = ["--devices", tmp_path / "macs.csv", "--label", "kind", "--features", "udp.dstport"]
    done = innet("train", tmp_path / "all.pcapng", *options, "--model", "tree", "-o", model)
    assert '12 rows for 4 classes, with the features "udp.dstport" u16' in done.stderr
    assert 'devices with no packets: "tv"' in done.stderr
    assert labels_of(innet("predict", model, tmp_path / "all.pcapng"))[::6] == list("cdlp")


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("groups", GROUPS + "cam,power\n", 'line 6: class "cam" is in group "safety" and again'),
        ("groups", GROUPS.replace("plug", "Plug"), 'groups.csv: class "plug" is in no group'),
        ("devices", "label,file\na,cam.pcap\nb,lost.pcap\n", "lost.pcap: cannot be"),
        ("devices", "label,file\na,cam.pcap\nb,cam.pcap\n", 'listed for "a" and again for "b"'),
        ("devices", "label,mac\na,02:00:00:00:00:01\n", "no packet is from one of the devices"),
        ("devices", "label,mac\na,02:00\n", "devices.csv: line 2"),
    ],
)
def test_bad_labels_are_refused_and_nothing_is_written(home, tmp_path, file, text, cause):
    (tmp_path / f"{file}.csv").write_text(text)
    options = [f"--{file}", tmp_path / f"{file}.csv", "--target", "p4-v1model"]
    assert cause in refusal("train", home, "--model", "cascade", *options, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            "cascade --share 0.01",
            "even with trees of two leaves, by estimate it does not fit 1% of",
        ),
        ("cascade --share 2", "a share must be"),
        ("cascade --group-count 5", "groups must be from 2 to 4"),
        ("cascade --features rate", 'feature "rate" needs a packet field'),
        ("cascade --ignore ip.id", "not one of the default packet fields"),
        ("cascade --hold-out 25", "between 0 and 1"),
        ("forest --profile tofino1 --min-leaf 2", "--min-leaf does not apply to the search"),
        ("forest --folds 2", "--folds is for a search"),
        ("forest --group-count 2", "only to cascade, best"),
        ("svm --profile tofino1", "only to tree, forest"),
        ("kmeans --hold-out 0.5", "does not learn"),
    ],
)
def test_bad_options_are_refused(home, tmp_path, options, cause):
    assert cause in refusal("train", home, "-o", tmp_path / "m.json", "--model", *options.split())
    assert not (tmp_path / "m.json").exists()


def test_bad_captures_are_refused_by_name(home, tmp_path):
    train = ["train", home, "--model", "tree", "--devices", home / "devices.csv", "-o"]
    assert "replace its own devices" in refusal(*train, home / "devices.csv")
    (home / "cam.pcap").write_bytes((home / "cam.pcap").read_bytes()[:-3])
    assert "cam.pcap: packet 40: " in refusal(*train, tmp_path / "m.json")
    (home / "cam.pcap").write_bytes(packets.pcapng([(101, packets.ipv4(17, packets.udp(1, 2)))]))
    assert "cam.pcap: packet 1: it has no Ethernet header" in refusal(*train, tmp_path / "m.json")


def test_imported_models_join_into_a_cascade_of_three_levels(tmp_path):
    values, classes = datasets.make_blobs(700, 3, centers=7, cluster_std=3, random_state=1)
    rows = pd.DataFrame(np.round(values * 10 + 500), columns=["a", "b", "c"])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    schema = ["--schema", write_schema(tmp_path / "schema.json", "abc", ["u10"] * 3)]
    names = np.array(["idle", "x=1", "y,z", "p", "q", "r", "s"])

    def fitted(model, labels, among):
        return model.fit(rows[np.isin(classes, among)], labels[np.isin(classes, among)])

    groups = np.array([0, 1, 1, 2, 2, 2, 2])[classes]
    first = fitted(xgboost.XGBClassifier(n_estimators=5, max_depth=4), groups, range(7))
    first.save_model(tmp_path / "first.ubj")
    pair = fitted(lightgbm.LGBMClassifier(n_estimators=3, verbose=-1), classes - 1, [1, 2])
    pair.booster_.save_model(tmp_path / "pair.txt")
    halves = np.where(classes == 3, "p", "not=p")
    inner = fitted(DecisionTreeClassifier(max_depth=3), halves, [3, 4, 5, 6])
    export_sklearn.export(inner, tmp_path / "inner.json")
    last = fitted(GaussianNB(), names[classes], [4, 5, 6])
    export_sklearn.export(last, tmp_path / "last.json")

    def join(*words):
        return innet("cascade", *words, *schema, cwd=tmp_path)

    join("inner.json", "--classes", "p=p", "--group", "not=p=last.json", "-o", "rest.json")
    named = ["--classes", "0=idle", "--group", "1=pair.txt", "--classes", '1=x=1,"y,z"']
    join("first.ubj", *named, "--group", "2=rest.json", "-o", "all.json")

    rest = np.where(inner.predict(rows) == "p", "p", last.predict(rows))
    expected = np.choose(first.predict(rows), ["idle", names[1 + pair.predict(rows)], rest])
    assert set(expected) == set(names)
    assert labels_of(innet("predict", "all.json", "rows.csv", cwd=tmp_path)) == list(expected)
    innet("verify", tmp_path / "all.json")

    for words, cause in [
        ([], 'group "2": it needs a model, or else one class'),
        (["--classes", "2=idle"], 'class "idle" is in group "0" and again in group "2"'),
        (["--group", "2=rest.json", "--classes", "2=a,b"], "2 classes, but its model has 4"),
        (["--group", "3=rest.json"], "does not begin with a class of the first model"),
        (["--group", "1=rest.json"], '--group names "1" twice'),
        (["--classes", "2=a,,b"], "is not a list of names"),
        (["--group", "2=all.json"], "would replace one of its models"),
    ]:
        command = ["cascade", "first.ubj", *named, *words, *schema, "-o", "all.json"]
        assert cause in refusal(*command, cwd=tmp_path)


def test_the_shared_captures_give_a_cascade_for_a_tofino(tmp_path):
    folder = shared_data("iot-captures")
    options = ["--devices", folder / "devices.csv", "--model", "cascade", "--hold-out", 0.25]
    done = innet("train", folder, *options, "--trees", 1, "--target", "p4-v1model", "-o", tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["fit"]["fits"]
    sent = {}
    for file, mac in table((folder / "devices.csv").read_text())[1]:
        frames = packets.read_pcap((folder / file).read_bytes())
        frames = [frame for frame in frames if frame[12:14] in (b"\x08\0", b"\x86\xdd")]
        sent[file.removesuffix(".pcap")] = sum(frame[6:12].hex(":") == mac for frame in frames)
    held = [sum(line) for line in report["scores"]["confusion"]]
    assert held == [sent[name] // 4 for name in report["classes"]]
    assert f"trained on {sum(sent.values()) - sum(held)} rows for 8 classes" in done.stderr


def test_a_cascade_on_27_devices_reaches_its_score_within_a_tofino(tmp_path):
    training, test = shared_data("iot-train.csv"), shared_data("iot-test.csv")
    columns = ["--label", "device", "--ignore", "group", "--groups", training]
    innet(
        "train", training, *columns, "--model", "cascade", "--trees", 1, "-o", tmp_path / "m.json"
    )
    answers = labels_of(innet("predict", tmp_path / "m.json", test, "--profile", "tofino1"))
    assert metrics.f1_score(pd.read_csv(test)["device"], answers, average="macro") >= 0.625
