"""XDP programs in the running kernel, by BPF_PROG_TEST_RUN."""

import itertools
import json
import math
import os
import random
import re
import struct
import subprocess

import numpy as np
import pytest
import xdp_kernel
from packets import (
    NOT_IP,
    PCAP_HEADER,
    bad_requests,
    ethernet,
    ipv4,
    ipv6,
    odd_frames,
    pcap_records,
    reply,
    request,
    tcp,
    varied_frames,
)
from support import (
    BUILD,
    EXAMPLE,
    SHARED,
    innet,
    labels_of,
    refusal,
    shared_case,
    table,
    write_schema,
)
from test_bmv2 import packet_for, request_for
from tshark import FIELDS
from xdp_kernel import DROP, PASS, TX, Program
from xdp_models import branches_case, compile_xdp, field, memo_case, stump
from xgboost import XGBClassifier


def label_of(program, frame):
    """The count that a frame adds to. It must pass unchanged."""
    before = program.counts()
    assert program.run(frame) == (PASS, frame)
    changes = [new - old for old, new in zip(before, program.counts(), strict=True)]
    assert sum(changes) == 1
    return changes.index(1)


def check_labels(arguments, rows_file, folder):
    """Sends every row as a request and, where a packet can hold it, as headers too."""
    path = compile_xdp(arguments, folder)
    report = json.loads((folder / "report.json").read_text())

    def host(rows):
        names = labels_of(innet("predict", arguments[0], rows, *arguments[1:]))
        return [report["classes"].index(name) for name in names]

    labels = host(rows_file)
    features, rows = report["features"], table(rows_file.read_text())[1]
    assert len(set(labels)) > 1
    with Program(path) as program:
        got = [program.run(request_for(features, row)) for row in rows]
        assert got == [(TX, reply(struct.pack("!I", label))) for label in labels]
        assert program.counts() == [labels.count(k) for k in range(len(report["classes"]) + 1)]
        if not all("field" in feature for feature in features):
            return
        # Each goes in some wrapping, and as plain IPv4.
        frames = [packet_for(features, row, v) for i, row in enumerate(rows) for v in (i, 0)]
        frames = [frame.ljust(60, b"\xff") for frame in frames if frame]
        assert len(frames) > len(rows) / 2
        (folder / "rows.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
        assert [label_of(program, frame) for frame in frames] == host(folder / "rows.pcap")


@pytest.mark.parametrize(
    "case",
    [
        "sk-tree-iot",
        "sk-forest-iot",
        "xgb-binary-iot",
        "peer-iot5-nb",
        "trap-xgb-missing",
        "xgb-multi-iot",
        "peer-iot5-rf-6x4 --profile tofino1",
    ],
)
def test_the_kernel_labels_every_row_as_the_host_does(kernel, case, tmp_path):
    name, *options = case.split()
    folder, arguments = shared_case(name, tmp_path)
    check_labels(arguments + options, folder / "rows.csv", tmp_path)


def test_the_example_runs_in_the_kernel(kernel, tmp_path):
    arguments = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
    check_labels(arguments, EXAMPLE / "rows.csv", tmp_path)


def test_a_large_model_on_every_field_keeps_within_the_stack(kernel, tmp_path):
    """Some kernels allow more than 512 bytes, so it also adds up the functions' frames."""
    rows = np.random.default_rng(1).integers(0, 256, (150, len(FIELDS)))
    model = XGBClassifier(n_estimators=150, max_depth=4, learning_rate=0.01, colsample_bytree=0.8)
    model.set_params(min_child_weight=0).fit(rows, np.arange(150) % 2).save_model(
        tmp_path / "m.json"
    )
    schema = write_schema(tmp_path / "s.json", FIELDS, ["u32"] * len(FIELDS), FIELDS)
    with Program(compile_xdp([tmp_path / "m.json", "--schema", schema], tmp_path)) as program:
        got = [program.run(request(row.astype(">u4").tobytes())) for row in rows]
        assert got == [(TX, reply(struct.pack("!I", label))) for label in model.predict(rows)]
    command = ["clang", "-O2", "-target", "bpf", "-S", "-o", "-", tmp_path / "main.c"]
    *called, entry = sorted(
        ("innet_xdp:" in text, max(map(int, re.findall(r"r10 - (\d+)", text)), default=0))
        for text in subprocess.check_output(command, text=True).split(".Lfunc_end")
    )
    assert "part_2" in (tmp_path / "main.c").read_text()
    assert sum(-(-size // 32) * 32 for _, size in (entry, max(called))) <= 512


@pytest.mark.parametrize("kind", ["branches", "memo"])
def test_the_most_branches_and_a_memo_give_the_hosts_labels(kernel, kind, tmp_path):
    path, runs = (branches_case if kind == "branches" else memo_case)(tmp_path / kind)
    with Program(path) as program:
        assert [program.run(frame) for frame, _ in runs] == [(TX, x[2]) for _, x in runs]


def test_cascades_layouts_and_random_pipelines_answer_as_the_interpreter_does(kernel, tmp_path):
    subprocess.run([BUILD / "tests" / "unit_tests", "[xdp_programs]"], cwd=tmp_path, check=True)
    sources = sorted(tmp_path.glob("*.c"))
    assert len(sources) == 13
    for source in sources:
        with Program(xdp_kernel.build(source)) as program:
            # The second time, a program with a memo answers from that.
            for line in source.with_suffix(".txt").read_text().splitlines() * 2:
                payload, size, outputs = line.split(":")
                answer = b"".join(int(y).to_bytes(int(size), "big") for y in outputs.split())
                got = program.run(request(bytes(map(int, payload.split())) + b"rest"))
                assert got == (TX, reply(answer + b"rest")), source.name


def captured_frames(path):
    """A capture's packets. XDP sees only Ethernet, so those of other links are put in that."""
    data = path.read_bytes()
    if data[:4] == b"\n\r\r\n":
        links, packets, at = [], [], 0
        while at < len(data):
            kind, size, first = struct.unpack_from("<III", data, at)
            if kind == 1:
                links.append(first & 0xFFFF)
            if kind == 6:
                length = struct.unpack_from("<I", data, at + 20)[0]
                packets.append((links[first], data[at + 28 : at + 28 + length]))
            at += size
    else:
        word = struct.Struct(">I" if data[0] == 0xA1 else "<I")
        link, packets, at = word.unpack_from(data, 20)[0], [], 24
        while at < len(data):
            end = at + 16 + word.unpack_from(data, at + 8)[0]
            packets.append((link, data[at + 16 : end]))
            at = end
    for link, packet in packets:
        inner = packet[{0: 4, 113: 16, 276: 20}.get(link, 0) :]
        yield packet if link == 1 else ethernet(0x86DD if inner[0] >> 4 == 6 else 0x0800, inner)


def check_fields(frames, folder):
    """Compares all fields with the host's. The program keeps them in its scratch map."""
    frames = [frame[:3000] for frame in frames]  # A test run has one page.
    (folder / "frames.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    names, rows = table(innet("features", folder / "frames.pcap").stdout)
    processors = os.sched_getaffinity(0)
    with Program(stump(folder, [field(name, "u32") for name in names])) as program:
        try:
            os.sched_setaffinity(0, {min(processors)})
            for frame, row in zip(frames, rows, strict=True):
                assert label_of(program, frame) < 2, frame.hex()
                got = program.read("innet_scratch", 0)[min(processors)][3 : 3 + len(names)]
                assert list(map(str, got)) == row, frame.hex()
        finally:
            os.sched_setaffinity(0, processors)


def test_forty_fields_can_be_missing_within_the_stack(kernel, tmp_path):
    features = [field(name, "u32") | {"absent": "missing"} for name in list(FIELDS)[:40]]
    with Program(stump(tmp_path, features, threshold=60)) as program:
        frames = [ethernet(0x0800, ipv4(6, tcp(1, 2, 0) + bytes(size))) for size in (0, 100)]
        assert [label_of(program, frame) for frame in frames] == [0, 1]


def test_the_parser_reads_real_captures_as_the_host_does(kernel, tmp_path):
    if not (SHARED / "captures").is_dir():
        pytest.skip("../shared/captures is absent")
    frames = [f for path in sorted(SHARED.glob("captures/*.pcap*")) for f in captured_frames(path)]
    assert len(frames) > 250
    check_fields(frames, tmp_path)


def test_the_parser_reads_cut_and_damaged_frames_as_the_host_does(kernel, tmp_path):
    chance = random.Random(1)
    whole = [frame[:500] for frame in varied_frames() + odd_frames()]
    frames = whole + [frame[:size] for frame in whole[7:] for size in range(14, len(frame))]
    for protocol, length in itertools.product((1, 6, 17), range(42)):
        frames.append(ethernet(0x0800, ipv4(protocol, chance.randbytes(30), length=length)))
    for frame in whole * 100:
        at, byte = chance.randrange(12, len(frame)), chance.choice([0, 1, chance.randrange(256)])
        frames.append(frame[:at] + bytes([byte]) + frame[at + 1 :] + chance.randbytes(8))
    check_fields(frames, tmp_path)


def test_what_the_model_cannot_take_is_unlabelled_and_each_label_has_a_verdict(kernel, tmp_path):
    def deep(tags=0, labels=0, extensions=0):
        packet = ipv6(6, tcp(1, 2000, 0), extensions=[(60, 8)] * extensions)
        stack = bytes(4 * labels)[4:] + b"\0\0\1\0" * (labels > 0)
        return ethernet(0x8847 if labels else 0x86DD, stack + packet, (0x8100,) * tags)

    low, outside = (ethernet(0x0800, ipv4(6, tcp(1, port, 0))) for port in (80, 4096))
    with Program(stump(tmp_path, [field("l4.dstport", "u12")])) as program:
        assert label_of(program, deep(4, 8, 8)) == 1
        for frame in (deep(tags=5), deep(labels=9), deep(extensions=9), outside):
            assert label_of(program, frame) == 2
        for label in range(3):
            program.write("innet_drops", label, struct.pack("I", 1))
            verdicts = [program.run(frame)[0] for frame in (low, deep(), outside)]
            assert verdicts == [DROP if k <= label else PASS for k in range(3)]
        assert {label_of(program, frame) for frame in NOT_IP} == {2}  # These still pass.


def test_requests_are_answered_and_bad_ones_left_alone(kernel, tmp_path):
    def payload(a=1, b=-1, c=0.5):
        return struct.pack("!Hbf", a, b, c)

    features = [{"name": "a", "type": "u12"}, {"name": "b", "type": "i7"}]
    features.append({"name": "c", "type": "f32", "min": -9, "max": 8})
    outside = {"a": [4096], "b": [-65, 64], "c": [8.001, -math.inf, math.nan]}
    bad = [
        *(request(payload(**{name: x})) for name, values in outside.items() for x in values),
        *bad_requests(payload()),
    ]
    with Program(stump(tmp_path, features)) as program:
        assert {label_of(program, frame) for frame in bad} == {2}
        for tags, words, rest in itertools.product(range(5), (0, 1, 10), (b"", b"odd")):
            vlans = (0x88A8, 0x9100, 0x8100, 0x8100)[:tags]
            frame = request(payload(4095, -64, 8) + rest, vlans, bytes(4 * words))
            assert program.run(frame) == (TX, reply(b"\0\0\0\1" + rest, vlans))


def test_compile_refuses_what_xdp_cannot_take(tmp_path):
    target = ["--target", "xdp", "-o", tmp_path / "out"]
    schema = tmp_path / "schema.json"
    schema.write_text((EXAMPLE / "schema.json").read_text().replace("u16", "f32"))
    message = refusal("compile", EXAMPLE / "model.json", "--schema", schema, *target)
    assert 'model.json: feature "length" is an f32' in message
    assert not (tmp_path / "out").exists()
