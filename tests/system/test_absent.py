"""Doubles and missing integers in rows, in captures and in each target, against the libraries."""

import json
import math
import struct

import numpy as np
import pandas as pd
import pytest
from frames import labels, save, save_rows, traffic
from lightgbm import LGBMClassifier
from packets import PCAP_HEADER, ethernet, ipv4, pcap_records, reply, request, tcp, udp
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import innet, labels_of, refusal
from switch import run_switch, why_unavailable
from test_gpu import compile_model, predict_on_host
from test_microc import compile_microc, replies_to
from tofino import run_on_bmv2, why_no_p4test
from xdp_kernel import TX, Program
from xdp_models import compile_xdp
from xgboost import XGBClassifier

TREES = {
    "xgboost": lambda: XGBClassifier(n_estimators=5),
    "lightgbm": lambda: LGBMClassifier(n_estimators=5, verbose=-1),
    "forest": lambda: RandomForestClassifier(5, random_state=0),
}


def packets_and_rows():
    """UDP packets lack TCP's flags, and are of another class than packets with no flag set."""
    chance = np.random.default_rng(1)
    frame = pd.DataFrame({"tcp.flags": chance.choice([0, 2, 16, 24, np.nan], 300)})
    frame["ip.ttl"] = chance.choice([32, 64], len(frame))
    packets = [
        ipv4(17, udp(1, 2), ttl=ttl)
        if math.isnan(flags)
        else ipv4(6, tcp(1, 2, int(flags)), ttl=ttl)
        for flags, ttl in frame.itertuples(index=False)
    ]
    classes = (~(frame["tcp.flags"] < 20)) ^ (frame["ip.ttl"] == 32) & (frame["tcp.flags"] == 2)
    return [ethernet(0x0800, packet) for packet in packets], frame, classes.astype(int)


def schema_with(folder, **members):
    features = [{"name": name, "type": "u8", "field": name} for name in ("tcp.flags", "ip.ttl")]
    features[0] |= members
    (folder / "schema.json").write_text(json.dumps({"features": features}))
    return "--schema", folder / "schema.json"


@pytest.mark.parametrize("kind", TREES)
def test_a_field_that_a_packet_lacks_is_what_the_schema_says(kind, tmp_path):
    packets, frame, classes = packets_and_rows()
    model = TREES[kind]().fit(frame, classes)
    path, rows, capture = save(model, tmp_path), save_rows(frame, tmp_path), tmp_path / "a.pcap"
    capture.write_bytes(PCAP_HEADER + pcap_records(packets))
    as_missing, as_zero = labels(model, frame), labels(model, frame.fillna(0))
    assert as_missing != as_zero

    for absent, expected in ("missing", as_missing), ("zero", as_zero):
        schema = schema_with(tmp_path, absent=absent)
        assert labels_of(innet("predict", path, capture, *schema)) == expected
        assert labels_of(innet("predict", path, rows, *schema)) == expected
    first = frame["tcp.flags"].isna().argmax() + 1
    # These XGBoost trees send missing values right, as they would if they had seen none.
    shows_missing = kind != "xgboost"
    for schema in (), schema_with(tmp_path):
        if schema and not shows_missing:
            said = refusal("predict", path, rows, *schema)
            assert f'row {first}: it lacks "tcp.flags"' in said and '"absent"' in said
            continue
        assert labels_of(innet("predict", path, rows, *schema)) == as_missing
        said = refusal("predict", path, capture, *schema)
        assert f'packet {first}: it lacks "tcp.flags"' in said and '"absent"' in said
        assert '"absent"' in refusal("compile", path, *schema, "--target=xdp", "-o", tmp_path / "o")

    whole = frame["tcp.flags"].notna()
    capture.write_bytes(PCAP_HEADER + pcap_records(np.array(packets, object)[whole]))
    assert labels_of(innet("predict", path, capture)) == labels(model, frame[whole])


@pytest.mark.parametrize("kind", TREES)
def test_a_model_that_saw_zeros_needs_no_more_than_its_schema(kind, tmp_path):
    packets, frame, classes = packets_and_rows()
    model = TREES[kind]().fit(frame.fillna(0), classes)
    (tmp_path / "a.pcap").write_bytes(PCAP_HEADER + pcap_records(packets))
    done = innet("predict", save(model, tmp_path), tmp_path / "a.pcap", *schema_with(tmp_path))
    assert labels_of(done) == labels(model, frame.fillna(0))


@pytest.mark.parametrize("kind", TREES)
def test_a_model_that_saw_minus_one_takes_rows_but_no_packets(kind, tmp_path):
    packets, frame, classes = packets_and_rows()
    frame = frame.fillna(-1)
    model = TREES[kind]().fit(frame, classes)
    path = save(model, tmp_path)
    (tmp_path / "a.pcap").write_bytes(PCAP_HEADER + pcap_records(packets))
    assert labels_of(innet("predict", path, save_rows(frame, tmp_path))) == labels(model, frame)
    assert "below 0" in refusal("predict", path, tmp_path / "a.pcap")
    assert "below 0" in refusal("compile", path, "--target", "xdp", "-o", tmp_path / "out")


def test_each_model_of_a_cascade_keeps_its_own_absent_value(tmp_path):
    _, frame, classes = packets_and_rows()
    low = (frame["tcp.flags"].fillna(0) < 1).map({True: "low", False: "high"})
    rows, first = save_rows(frame.assign(label=low), tmp_path), tmp_path / "first.json"
    innet("train", rows, "--model", "tree", "-o", first)
    second = TREES["xgboost"]().fit(frame, classes)
    groups = ["--group", f"low={save(second, tmp_path)}", "--classes", "high=high"]
    innet("cascade", first, *groups, "-o", tmp_path / "joined.json")
    expected = np.where(low == "low", labels(second, frame), "high").tolist()
    assert labels_of(innet("predict", tmp_path / "joined.json", rows)) == expected


def test_an_update_is_as_undecided_as_a_compilation(tmp_path):
    _, frame, classes = packets_and_rows()
    old = save(TREES["lightgbm"]().fit(frame.fillna(0), classes), tmp_path)
    innet("compile", old, "--target", "p4-v1model", "--headroom", "auto", "-o", tmp_path / "v1")
    innet("diff", tmp_path / "v1", old)
    new = save(TREES["xgboost"]().fit(frame, classes), tmp_path)
    assert '"absent"' in refusal("diff", tmp_path / "v1", new)


class Case:
    """A model, its rows, and those rows as requests in the documented format."""

    def __init__(self, folder, kind):
        frame, classes = traffic(8, 240)
        frame["offset"] = (frame["jitter"] * 20).round()
        frame["source address"] = frame["source address"].where(frame["rate"] > 0)
        types = {"tcp.flags": "u8", "offset": "i8"}
        model = LGBMClassifier(n_estimators=2, num_leaves=12, min_child_samples=4, verbose=-1)
        if kind == "linear":
            types = {"rate": "f64", "time": "f64"}
            model = make_pipeline(StandardScaler(), LogisticRegression())
        elif kind != "narrow":
            types |= {"source address": "u32", "time": "f64", "jitter": "f64"}
        self.frame = frame[list(types)]
        self.labels = model.fit(self.frame, classes > 0).predict(self.frame).astype(int).tolist()
        assert len(set(self.labels)) == 2

        absent = {} if kind == "linear" else {"absent": "missing"}
        features = [{"name": name, "type": kind} | absent for name, kind in types.items()]
        (folder / "schema.json").write_text(json.dumps({"features": features}))
        self.arguments = [save(model, folder), "--schema", folder / "schema.json"]
        self.arguments += ["--mapping", "direct"] if kind == "direct" else []
        self.requests = [
            request(
                b"".join(self.encode(t, x, i) for t, x in zip(types.values(), row, strict=True))
            )
            for i, row in enumerate(self.frame.to_numpy())
        ]
        self.replies = [reply(struct.pack("!I", label)) for label in self.labels]

    @staticmethod
    def encode(kind, value, variant):
        """A missing value goes in several of the forms that it can take."""
        if kind == "f64":
            nans = ["7ff8000000000000", "fff8000000000000", "7fffffffffffffff", "f" * 16]
            return (
                bytes.fromhex(nans[variant % 4]) if math.isnan(value) else struct.pack("!d", value)
            )
        bits, signed = int(kind[1:]), kind[0] == "i"
        outside = [128, -129, 255] if signed else [2**bits, 2 ** (bits + 1) - 1]
        number = outside[variant % len(outside)] if math.isnan(value) else int(value)
        return number.to_bytes(bits // 8 + 1, "big", signed=signed)


WIDE = ["encode", "direct", "linear"]


@pytest.mark.parametrize("kind", WIDE)
def test_bmv2(kind, tmp_path):
    if reason := why_unavailable():
        pytest.skip(reason)
    case = Case(tmp_path, kind)
    innet("compile", *case.arguments, "--target", "p4-v1model", "-o", tmp_path)
    assert run_switch(tmp_path, case.requests, len(case.requests)) == [case.replies, []]


@pytest.mark.parametrize("kind", WIDE)
def test_the_kernel(kernel, kind, tmp_path):
    case = Case(tmp_path, kind)
    with Program(compile_xdp(case.arguments, tmp_path)) as program:
        assert list(map(program.run, case.requests)) == [(TX, own) for own in case.replies]


@pytest.mark.parametrize("kind", WIDE)
def test_the_cuda_source_on_the_host(kind, tmp_path):
    case = Case(tmp_path, kind)
    rows = np.ascontiguousarray(case.frame.to_numpy())
    library, _ = compile_model(case.arguments, tmp_path)
    assert predict_on_host(library, rows, np.zeros(len(rows), np.int32)).tolist() == case.labels


def test_the_micro_c_standin(tmp_path):
    case = Case(tmp_path, "narrow")
    compile_microc(case.arguments, tmp_path)
    assert replies_to(tmp_path, case.requests) == case.replies


def test_the_tna_program_on_bmv2(tmp_path):
    if reason := why_unavailable() or why_no_p4test():
        pytest.skip(reason)
    case = Case(tmp_path, "narrow")
    innet("compile", *case.arguments, "--target", "p4-tna", "-o", tmp_path)
    assert run_on_bmv2(tmp_path, case.requests, len(case.requests)) == [case.replies, []]
