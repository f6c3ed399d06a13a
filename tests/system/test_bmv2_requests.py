"""The host's codec and a tree as nested ifs, each against BMv2."""

import json
import math
import random
import struct
import subprocess

import pytest
from packets import bad_requests, ethernet, ipv4, request, udp
from support import BUILD, EXAMPLE, refusal, shared_case, table
from switch import run_switch, why_unavailable
from test_bmv2 import check_labels

UNAVAILABLE = why_unavailable()
pytestmark = pytest.mark.skipif(UNAVAILABLE is not None, reason=str(UNAVAILABLE))


def test_the_codec_answers_and_drops_as_the_switch_does(tmp_path):
    def payload(a=1, b=-1, c=0.5, d=77, e=-9):
        return struct.pack("!HbfH", a, b, c, d) + e.to_bytes(3, "big", signed=True)

    chance = random.Random(1)
    ends = [(0, 4095), (-64, 63), (-1e6, 8), (0, 8192), (-(2**19), 2**19 - 1)]
    rows = [
        *zip(*ends, strict=True),
        *([chance.randint(*map(int, e)) for e in ends] for _ in range(40)),
    ]
    good = [request(payload(*row) + chance.randbytes(i % 3)) for i, row in enumerate(rows)]
    good += [
        request(payload(c=-0.1), tags=(0x88A8, 0x9100, 0x8100, 0x8100)),
        request(payload(c=-0.0), options=bytes(40)),
        ethernet(0x4D49, ipv4(17, udp(9, 5005, payload()), ttl=3, fragment=0x4000)),
    ]
    outside = {"a": [4096], "b": [-65, 64], "c": [8.001, -math.inf, math.nan], "d": [8193, 65535]}
    outside["e"] = [2**19, -(2**19) - 1]
    bad = [
        *(request(payload(**{name: x})) for name, values in outside.items() for x in values),
        *bad_requests(payload()),
    ]
    text = "".join(" ".join(map(str, frame)) + "\n" for frame in bad + good)
    command = [BUILD / "tests" / "answer_frames"]
    lines = subprocess.check_output(command, input=text, text=True, cwd=tmp_path).splitlines()
    host = [bytes(map(int, line.split())) for line in lines]
    assert [bool(frame) for frame in host] == [False] * len(bad) + [True] * len(good)
    assert run_switch(tmp_path, bad + good, len(good)) == [host[len(bad) :], []]


def test_nested_ifs_label_requests_and_headers(tmp_path):
    folder, arguments = shared_case("sk-tree-iot", tmp_path)
    check_labels(arguments, folder / "rows.csv", tmp_path, "--nested-ifs")
    assert "table " not in (tmp_path / "model.p4").read_text()
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["entries"], report["tables"], report["verdict"]["status"]) == (0, [], "exact")


@pytest.mark.parametrize("form", [["--nested-ifs"], ["--match", "ternary"]])
def test_the_mine_tree_with_two_q3_13_features(form, tmp_path):
    folder, (model, *_) = shared_case("sk-tree-mines", tmp_path)
    features = json.loads((folder / "schema.json").read_text())["features"]
    for feature in features[:2]:
        feature.update(type="q3.13", min=0, max=1)
    (tmp_path / "schema.json").write_text(json.dumps({"features": features}))
    rows = [row for row in table((folder / "rows.csv").read_text())[1] if row[0] and row[1]]
    rows += [[*row[:2], ""] for row in rows[:50]]
    (tmp_path / "rows.csv").write_text("\n".join(map(",".join, ["VHS", *rows])))
    arguments = [model, "--schema", tmp_path / "schema.json"]
    check_labels(arguments, tmp_path / "rows.csv", tmp_path, *form)


def test_nested_ifs_refuse_a_forest(tmp_path):
    arguments = ["compile", EXAMPLE / "model.json", "--nested-ifs", "-o", tmp_path / "out"]
    assert "one tree, not " in refusal(*arguments, "--target", "p4-v1model")
    assert "needs --target p4-v1model" in refusal(*arguments, "--target", "cuda")
    assert not (tmp_path / "out").exists()
