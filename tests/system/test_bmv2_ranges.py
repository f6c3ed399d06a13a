"""What the standalone program does at the ends of a feature's range."""

import json
import math
import struct

import pytest
from packets import ethernet, ipv4, reply, request, udp
from support import ROOT, innet
from switch import run_switch, why_unavailable

UNAVAILABLE = why_unavailable()
pytestmark = pytest.mark.skipif(UNAVAILABLE is not None, reason=str(UNAVAILABLE))


def compile_constant(features, folder):
    """A program that gives label 1 to whatever it does not drop."""
    leaf = {"feature": [0], "thresholds": [[]], "missing_left": [False], "left": [0], "right": [0]}
    model = json.loads((ROOT / "tests" / "io" / "files" / "innet-v1.json").read_text())
    model.update(trees=[leaf | {"first_score": 0, "values": [[0, 1]]}], feature_names=[])
    model.update(input_steps=[[]] * len(features), rule="argmax", classes=["a", "b"], bias=[0, 0])
    (folder / "model.json").write_text(json.dumps(model))
    (folder / "schema.json").write_text(json.dumps({"features": features}))
    arguments = [folder / "model.json", "--schema", folder / "schema.json"]
    innet("compile", *arguments, "--target", "p4-v1model", "-o", folder)


def test_a_request_outside_a_range_is_dropped(tmp_path):
    ranges = [("u12", 5, 3000), ("i7", -9, 20), ("f32", -1.5, 0), ("i16", -300, -2)]
    features = [{"name": t, "type": t, "min": low, "max": high} for t, low, high in ranges]
    compile_constant(features, tmp_path)
    inside = [(5, 3000), (-9, 20), (-1.5, -0.0, 0.0), (-300, -2)]
    outside = [
        (4, 3001, 4096 + 5),
        (-10, 21, -128),
        (-1.5000001, 1e-45, math.nan, -math.nan, -math.inf),
        (-301, -1, 2),
    ]

    def payloads(values):
        good = [own[0] for own in inside]
        rows = [[*good[:f], x, *good[f + 1 :]] for f, own in enumerate(values) for x in own]
        return [struct.pack("!Hbfh", *row) for row in rows]

    sent = [request(payload + payload) for payload in payloads(outside) + payloads(inside)]
    expected = [reply(struct.pack("!I", 1) + payload) for payload in payloads(inside)]
    assert run_switch(tmp_path, sent, len(expected)) == [expected, []]


def test_a_header_outside_a_range_is_dropped(tmp_path):
    features = [
        {"name": "ttl", "type": "u8", "field": "ip.ttl", "min": 2, "max": 64},
        {"name": "port", "type": "i16", "field": "l4.dstport", "min": -5, "max": 1000},
    ]
    compile_constant(features, tmp_path)
    rows = [(1, 0), (65, 0), (2, 1001), (2, 65535), (2, 0), (64, 1000)]
    sent = [ethernet(0x0800, ipv4(17, udp(1, port), ttl=ttl)) for ttl, port in rows]
    expected = [packet[:10] + b"\0\1" + packet[12:] for packet in sent[-2:]]
    assert run_switch(tmp_path, sent, 2) == [[], expected]
