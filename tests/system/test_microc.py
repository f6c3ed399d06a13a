"""The generated Micro-C, on its stand-in for a card."""

import json
import os
import shutil
import struct
import subprocess

import export_sklearn
import numpy as np
import pytest
from acl import EXAMPLE_RULES
from packets import (
    PCAP_HEADER,
    ethernet,
    ipv4,
    pcap_records,
    read_pcap,
    reply,
    request,
    udp,
    varied_frames,
)
from sklearn.tree import DecisionTreeClassifier
from support import innet, labels_of, refusal, shared_case, table, write_schema


def compile_microc(arguments, folder):
    done = innet("compile", *arguments, "--target", "microc", "-o", folder)
    report = json.loads((folder / "report.json").read_text())
    assert f"\n{report['placement']['engines_used']} of 60 engines: " in done.stdout
    return report


def run_standin(folder, frames, flags="-Wall -Werror"):
    (folder / "requests.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    command = ["sh", folder / "run.sh", folder / "requests.pcap", folder / "replies.pcap"]
    environment = {**os.environ, "CFLAGS": flags}
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)


def replies_to(folder, frames):
    done = run_standin(folder, frames)
    assert done.returncode == 0, done.stderr
    return read_pcap((folder / "replies.pcap").read_bytes())


def labels_on_standin(folder, report, rows):
    requests = [
        request(
            b"".join(
                struct.pack("!f", float(cell or "nan"))
                if feature["type"] == "f32"
                else int(cell).to_bytes((int(feature["type"][1:]) + 7) // 8, "big")
                for feature, cell in zip(report["features"], row, strict=True)
            )
        )
        for row in rows
    ]
    labels = {reply(struct.pack("!I", i)): name for i, name in enumerate(report["classes"])}
    return [labels[frame] for frame in replies_to(folder, requests)]


def keep_one_copy(folder):
    lines = (folder / "engines.txt").read_text().splitlines(keepends=True)
    (folder / "engines.txt").write_text("".join(line for line in lines if line.endswith(" 0\n")))


@pytest.mark.parametrize(
    ("case", "scheme", "engines"),
    [
        ("sk-tree-mines", "every_island", 50),
        ("sk-tree-landsat", "one_feature", 49),
        ("sk-tree-gas", "several_features", 60),
        ("peer-iot5-rf-6x4", "every_island", 35),
        ("peer-iot5-nb", "every_island", 40),
        ("peer-iot5-svm", "every_island", 40),
    ],
)
def test_the_standin_labels_every_row_as_the_library_does(case, scheme, engines, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    report = compile_microc(arguments, tmp_path)
    assert (report["placement"]["scheme"], report["placement"]["engines_used"]) == (scheme, engines)
    if case.startswith("peer"):
        keep_one_copy(tmp_path)
    labels = labels_on_standin(tmp_path, report, table((folder / "rows.csv").read_text())[1])
    assert labels == labels_of(innet("predict", arguments[0], folder / "rows.csv", *arguments[1:]))
    expected = table((folder / "expected.csv").read_text())[1]
    ties_may_differ = case.startswith("peer")
    for got, (label, tie) in zip(labels, expected, strict=True):
        assert got == label or (ties_may_differ and tie == "1")


def test_a_forest_that_decides_by_a_table(tmp_path):
    folder, arguments = shared_case("peer-iot5-rf-6x4", tmp_path)
    arguments += ["--decision", "votes"]
    report = compile_microc(arguments, tmp_path)
    keep_one_copy(tmp_path)
    rows = table((folder / "rows.csv").read_text())[1][:200]
    host = labels_of(innet("predict", arguments[0], folder / "rows.csv", *arguments[1:]))
    assert labels_on_standin(tmp_path, report, rows) == host[:200]


def test_a_tree_of_480_leaves(tmp_path):
    random = np.random.default_rng(1)
    rows = random.normal(size=(1500, 20)).astype(np.float32)
    tree = DecisionTreeClassifier(max_leaf_nodes=480, random_state=1)
    tree.fit(rows, random.integers(7, size=len(rows)))
    assert tree.get_n_leaves() == 480
    export_sklearn.export(tree, tmp_path / "model.json")
    report = compile_microc([tmp_path / "model.json"], tmp_path)
    assert report["verdict"]["status"] == "exact"
    assert (report["placement"]["vector_words"], report["placement"]["sends"]) == (15, 2)
    assert labels_on_standin(tmp_path, report, rows) == list(map(str, tree.predict(rows)))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A project whose label is (a > 100) + 2 * (b > 0), for a u12 and an i7 from -10 to 20."""
    folder = tmp_path_factory.mktemp("small")
    tree = DecisionTreeClassifier().fit([[100, 0], [101, 0], [100, 1], [101, 1]], range(4))
    export_sklearn.export(tree, folder / "model.json")
    features = [
        {"name": "a */ #error ??/", "type": "u12"},
        {"name": "b", "type": "i7", "min": -10, "max": 20},
    ]
    (folder / "schema.json").write_text(json.dumps({"features": features}))
    compile_microc([folder / "model.json", "--schema", folder / "schema.json"], folder)
    keep_one_copy(folder)
    return folder


def test_only_a_whole_and_valid_request_is_answered(small):
    good, label = struct.pack("!Hb", 101, -10), struct.pack("!I", 1)
    datagram, whole = udp(40000, 5005, good), request(good)
    outside = [(4096, 0), (0, -11), (0, 21), (0, 64), (0, -128)]
    dropped = [
        *(whole[:size] for size in range(len(whole))),
        *(request(struct.pack("!Hb", *row)) for row in outside),
        *(ethernet(0x4D49, ipv4(17, datagram, fragment=bits)) for bits in (0x2000, 1)),
        *varied_frames(),
        request(good[:-1]) + bytes(20),
        request(good + b"more")[:-1],
        request(good, tags=[0x8100] * 5),
        request(good + bytes(3000)),
        reply(label),
        whole[:14] + b"\x65" + whole[15:],
        whole[:14] + b"\x44" + whole[15:],
        ethernet(0x0800, ipv4(17, datagram)),
        ethernet(0x4D49, ipv4(6, datagram)),
        ethernet(0x4D49, ipv4(17, udp(40000, 5006, good))),
        ethernet(0x4D49, ipv4(17, udp(40000, 5005, good[:-1]) + bytes(9))),
        ethernet(0x4D49, ipv4(17, datagram, length=30)),
    ]
    tags, tail = (0x88A8, 0x9100, 0x8100, 0x8100), bytes(range(250)) * 7 + b"end"
    answered = [
        (whole, reply(label)),
        (whole + bytes(15), reply(label) + bytes(15)),
        (request(struct.pack("!Hb", 4095, 20), tags), reply(struct.pack("!I", 3), tags)),
        (request(good + tail, options=bytes(40)), reply(label + tail)),
        *((request(good + tail[:size]), reply(label + tail[:size])) for size in range(144, 150)),
    ]
    frames = [frame for sent, _ in answered for frame in (*dropped, sent)]
    assert replies_to(small, frames) == [expected for _, expected in answered]


INCLUDE = '#include "innet.h"\n'


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("feature_2.c", "SEND(1, from_2, out, 1);", "", "deadlock: "),
        (
            "collect.c",
            "pkt_ctm_free(meta.pkt_info.isl, meta.pkt_info.pnum);",
            "",
            "frame 1 is never",
        ),
        ("feature_2.c", "SEND(1,", "SEND(1, from_2, out, 1); SEND(1,", "signal "),
        ("decide.c", INCLUDE, INCLUDE + "SIGNAL more[14];", "uses 16 signals, and the card has 15"),
        ("decide.c", INCLUDE, INCLUDE + "__xread int more[31];", "uses 33 read transfer registers"),
        ("decide.c", INCLUDE, INCLUDE + "__xwrite int more[32];", "uses 33 write transfer"),
        ("decide.c", INCLUDE, INCLUDE + "__lmem int more[1024];", "words of local memory"),
        ("engines.txt", "32 3 ", "32 12 ", "the card has no engine i32.me12"),
    ],
)
def test_the_standin_fails_on_what_a_card_could_not_run(small, file, old, new, message, tmp_path):
    folder = shutil.copytree(small, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pcap"))
    text = (folder / file).read_text()
    assert old in text
    (folder / file).write_text(text.replace(old, new))
    done = run_standin(folder, [b"foreign", *[request(bytes(3))] * 20], flags="")
    assert done.returncode == 1
    assert message in done.stderr
    assert not list(folder.glob("replies*"))


def test_the_build_script_links_every_engine(small, tmp_path):
    """Netronome's tools are not public, so these only note how they were called."""
    (tmp_path / "me").mkdir()
    (tmp_path / "bin").mkdir()
    for tool in ("nfas", "nfcc", "nfld"):
        (tmp_path / "bin" / tool).write_text(f'#!/bin/sh\necho {tool} "$@"\n')
        (tmp_path / "bin" / tool).chmod(0o755)
    environment = {**os.environ, "SDKHOME": str(tmp_path), "FLOWENV": str(tmp_path)}
    calls = subprocess.check_output(["sh", small / "build.sh"], env=environment, text=True)
    _, *compiles, link = calls.splitlines()
    sources = ["collect.c", "decide.c", "feature_2.c", "feature_3.c"]
    for number, (call, source) in enumerate(zip(compiles, sources, strict=True)):
        assert f"-Febuild/i32.me{number}.list {source} " in call
        assert f"-u i32.me{number} -l build/i32.me{number}.list" in link


def test_what_cannot_be_placed_is_refused(tmp_path):
    tree = DecisionTreeClassifier().fit(np.eye(2, 500), [0, 1])
    export_sklearn.export(tree, tmp_path / "model.json")
    schema = write_schema(tmp_path / "schema.json", [f"x{i}" for i in range(500)], ["f32"] * 500)
    target = ["--target", "microc", "-o", tmp_path / "out"]
    message = refusal("compile", tmp_path / "model.json", "--schema", schema, *target)
    assert "2000 bytes of a packet buffer for its features, 58 more than the 1942" in message
    assert "only models" in refusal("compile", EXAMPLE_RULES, *target)
    assert not (tmp_path / "out").exists()
