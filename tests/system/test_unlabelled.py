"""Which packets of a capture get no label, and what the others' features are."""

import json

import pytest
from packets import ethernet, ipv4, ipv6, pcapng, tcp, udp
from support import innet, refusal

TCP, UDP = ipv4(6, tcp(1234, 80, 0x12) + bytes(100)), ipv6(17, udp(53, 5353, bytes(100)))
ARP, LLDP = ethernet(0x0806, bytes(46)), ethernet(0x88CC, bytes(46))


def stump(folder, field, threshold, *others):
    """A model that says "low" up to the threshold, and "high" above it."""
    names = [field, *others]
    tree = {
        "first_score": 0,
        "feature": [0, 0, 0],
        "thresholds": [[threshold], [], []],
        "missing_left": [False] * 3,
        "left": [1, 0, 0],
        "right": [2, 0, 0],
        "values": [[], [1, 0], [0, 1]],
    }
    model = {
        "format": "innet-model",
        "version": 2,
        "kind": "trees",
        "notes": [],
        "schema": {"features": [{"name": name, "type": "u16", "field": name} for name in names]},
        "classes": ["low", "high"],
        "input_steps": [[] for _ in names],
        "sums": "double",
        "rule": "argmax",
        "threshold": 0,
        "link": "identity",
        "bias": [0, 0],
        "divisor": 1,
        "trees": [tree],
    }
    (folder / "model.json").write_text(json.dumps(model))
    return folder / "model.json"


def predict(model, packets, **options):
    capture = model.with_name("capture.pcapng")
    capture.write_bytes(pcapng(packets, **options))
    done = innet("predict", model, capture)
    return done.stdout.split()[1:], done.stderr


@pytest.mark.parametrize(
    ("fields", "not_ip"),
    [
        (["ip.len"], '""'),
        (["frame.len", "ip.ttl"], '""'),
        (["frame.len"], "low"),
        (["ip.len", "eth.type"], "low"),
    ],
)
def test_a_frame_that_is_not_ip_has_no_label(fields, not_ip, tmp_path):
    frames = [ARP, ethernet(0x0800, TCP), LLDP, ethernet(0x86DD, UDP), ARP]
    labels, notes = predict(stump(tmp_path, fields[0], 100, *fields[1:]), [(1, f) for f in frames])
    assert labels == [not_ip, "high", not_ip, "high", not_ip]
    assert ("not IP, and have no label: 3" in notes) == (not_ip == '""')


def test_a_capture_with_no_ip_has_a_line_for_each_frame(tmp_path):
    assert predict(stump(tmp_path, "ip.len", 100), [(1, ARP)] * 2)[0] == ['""'] * 2


@pytest.mark.parametrize(
    ("field", "snap_length", "expected"),
    [
        ("ip.len", 40, ["high", '""']),
        ("l4.dstport", 40, ["high", '""']),
        ("l4.dstport", 58, ["high", "high"]),
        ("tcp.flags", 40, ['""', '""']),
        ("udp.length", 58, ["low", '""']),
    ],
)
def test_a_feature_beyond_the_snap_length_leaves_no_label(field, snap_length, expected, tmp_path):
    packets = [(1, ethernet(0x0800, TCP)), (1, ethernet(0x86DD, UDP))]
    assert predict(stump(tmp_path, field, 1), packets, snap_length=snap_length)[0] == expected


@pytest.mark.parametrize(
    ("field", "value"), [("frame.len", len(ethernet(0x0800, TCP))), ("eth.type", 0x0800)]
)
def test_other_links_are_read_as_ethernet(field, value, tmp_path):
    packets = [(1, ethernet(0x0800, TCP)), (101, TCP), (0, b"\2\0\0\0" + TCP)]
    packets += [(113, bytes(14) + b"\x08\0" + TCP), (276, b"\x08\0" + bytes(18) + TCP)]
    assert predict(stump(tmp_path, field, value), packets)[0] == ["low"] * 5
    assert predict(stump(tmp_path, field, value - 1), packets)[0] == ["high"] * 5


def test_training_leaves_out_and_counts_what_is_not_ip(tmp_path):
    folder = tmp_path / "captures"
    folder.mkdir()
    (folder / "a.pcapng").write_bytes(pcapng([(1, ARP)] * 3))
    command = ["train", folder, "--model", "tree", "-o", tmp_path / "model.json"]
    assert "no packet makes a row; frames that are not IP" in refusal(*command)
    for name, frame in [("b", ethernet(0x0800, TCP)), ("c", ethernet(0x86DD, UDP))]:
        (folder / f"{name}.pcapng").write_bytes(pcapng([(1, frame), (1, LLDP)] * 10))
    assert "not IP, and have no label: 23" in innet(*command).stderr
    assert json.loads((tmp_path / "model.json").read_text())["classes"] == ["b", "c"]
