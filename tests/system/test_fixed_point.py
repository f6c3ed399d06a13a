"""Fixed point in CUDA, and q3.13 features against scikit-learn."""

import json
import shutil
import struct
import subprocess

import export_sklearn
import lightgbm
import numpy as np
import pytest
from packets import PCAP_HEADER, ethernet, ipv4, pcap_records, reply, request, udp
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier
from support import ROOT, innet, labels_of, refusal
from test_microc import compile_microc, replies_to


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
def test_fixed_compiles_in_a_kernel(tmp_path):
    flags = ["-std=c++20", "-arch=sm_90", "-Werror", "all-warnings", "-Iinclude", "-cubin"]
    command = ["nvcc", *flags, "tests/fixedpoint/kernel.cu", "-o", tmp_path / "kernel.cubin"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def q3_13_schema(path, lows, highs, **more):
    features = [
        {"name": f"f{f}", "type": "q3.13", "min": float(low), "max": float(high), **more}
        for f, (low, high) in enumerate(zip(lows, highs, strict=True))
    ]
    path.write_text(json.dumps({"features": features}))
    return path


@pytest.mark.parametrize("scaled", [False, True])
def test_a_model_sees_the_value_that_a_key_stands_for(scaled, tmp_path):
    random = np.random.default_rng(0)
    train, rows = random.lognormal(0, 3, (300, 2)), random.lognormal(0, 3, (1000, 2)) - 0.01
    steps = [MinMaxScaler()] if scaled else []
    model = make_pipeline(*steps, DecisionTreeClassifier(random_state=0))
    export_sklearn.export(model.fit(train, random.integers(3, size=300)), tmp_path / "model.json")
    low, high = train.min(axis=0), train.max(axis=0)
    fractions = np.round(np.clip((rows - low) / (high - low), 0, 1) * 8192) / 8192
    expected = model[-1].predict(fractions if scaled else low + fractions * (high - low))

    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="f0,f1", comments="")
    schema = q3_13_schema(tmp_path / "schema.json", low, high)
    arguments = [tmp_path / "model.json", "--schema", schema]
    done = innet("predict", *arguments, tmp_path / "rows.csv")
    assert labels_of(done) == list(map(str, expected))
    assert "clipped and rounded" in done.stderr

    changed = np.count_nonzero(expected != model.predict(rows.astype(np.float32).astype(float)))
    assert changed > 0
    lines = innet("verify", *arguments, "--sample", tmp_path / "rows.csv").stdout.splitlines()
    assert lines[1:] == [
        "equivalent: exact on all inputs within the features' ranges",
        "sample: the answer differs on 0 of 1000 rows (0%)",
        f"sample: Q3.13 changes the model's answer on {changed} of 1000 rows ({changed / 10:.3g}%)",
    ]
    innet(
        "compile",
        *arguments,
        "--sample",
        tmp_path / "rows.csv",
        "--target",
        "p4-v1model",
        "-o",
        tmp_path,
    )
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["verdict"]["q3_13"] == {"different": changed, "tried": 1000}
    assert report["features"] == json.loads(schema.read_text())["features"]
    assert "line 2" in refusal("predict", *arguments, "-", input="f0,f1\n1,NaN\n")


def test_a_trained_model_keeps_its_q3_13_and_micro_c_takes_the_key(tmp_path):
    schema, model = q3_13_schema(tmp_path / "schema.json", [10], [20]), tmp_path / "model.json"
    rows = "f0,label\n12,a\n13,b\n"
    innet("train", "-", "--model", "tree", "--schema", schema, "-o", model, input=rows)
    report = compile_microc([model], tmp_path / "out")
    assert report["features"] == json.loads(schema.read_text())["features"]
    requests = [request(struct.pack("!H", key)) for key in (8193, 0, 2048, 2049, 8192)]
    expected = [reply(struct.pack("!I", label)) for label in (0, 0, 1, 1)]
    assert replies_to(tmp_path / "out", requests) == expected


def test_a_packet_field_is_scaled_as_any_value(tmp_path):
    model = DecisionTreeClassifier().fit([[100], [102]], [0, 1])
    export_sklearn.export(model, tmp_path / "model.json")
    schema = q3_13_schema(tmp_path / "schema.json", [0], [65536], field="l4.dstport")
    packets = [ethernet(0x0800, ipv4(17, udp(1, port))) for port in (100, 101, 102)]
    (tmp_path / "in.pcap").write_bytes(PCAP_HEADER + pcap_records(packets))
    arguments = [tmp_path / "model.json", "--schema", schema]
    assert labels_of(innet("predict", *arguments, tmp_path / "in.pcap")) == ["0", "1", "1"]
    assert "on 1 of 3 rows" in innet("verify", *arguments, "--sample", tmp_path / "in.pcap").stdout


def test_what_a_q3_13_cannot_be(tmp_path):
    rows = np.arange(400).reshape(-1, 1) % 4
    data = lightgbm.Dataset(rows, rows[:, 0] == 2, categorical_feature=[0])
    lightgbm.train({"objective": "binary", "verbose": -1}, data, 1).save_model(tmp_path / "m.txt")
    schema = q3_13_schema(tmp_path / "schema.json", [0], [3])
    arguments = ["verify", tmp_path / "m.txt", "--schema", schema]
    assert "is split by category" in refusal(*arguments)
    q3_13_schema(schema, [3], [3])
    assert 'feature "f0": type q3.13 needs a min below its max' in refusal(*arguments)
    schema.write_text('{"features": [{"name": "x", "type": "q3.13"}]}')
    assert "needs a min and a max" in refusal(*arguments)
