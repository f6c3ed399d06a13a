"""Imputers before linear models, Bayes and k-means: every target answers for a missing value."""

import json
import math
import struct
from dataclasses import dataclass
from pathlib import Path

import export_sklearn
import numpy as np
import pandas as pd
import pytest
from packets import reply, request
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import innet, labels_of, refusal
from switch import run_switch, why_unavailable
from test_bmv2 import compile_p4
from test_gpu import compile_model, predict_on_host
from test_microc import compile_microc, replies_to
from test_tna import compile_tna
from tofino import run_on_bmv2, why_no_p4test
from xdp_kernel import PASS, TX, Program
from xdp_models import compile_xdp

NO_SWITCH = why_unavailable()
NO_TNA = NO_SWITCH or why_no_p4test()
needs_switch = pytest.mark.skipif(NO_SWITCH is not None, reason=str(NO_SWITCH))

# Each case: the stages after the imputer, and what the schema says of the two features.
CASES = {
    "logistic": (
        [StandardScaler(), LogisticRegression()],
        [{"type": "f32"}, {"type": "f32", "min": 0, "max": 2000}],
    ),
    "bayes": ([GaussianNB()], [{"type": "f32"}, {"type": "i31", "absent": "missing"}]),
    "kmeans": (
        [StandardScaler(), KMeans(3, random_state=0)],
        [{"type": "f64"}, {"type": "u16", "absent": "missing"}],
    ),
}
NARROW = ["logistic", "bayes"]  # No key has over 32 bits.
# Quiet and signalling NaNs of both signs, and integers outside their types.
MISSING = {
    "f32": ["7fc00000", "ffc00000", "7f800001", "ff800001", "7fffffff", "ffffffff"],
    "f64": ["7ff8000000000000", "fff8000000000000", "7ff0000000000001", "7fffffffffffffff"],
    "i31": ["7fffffff", "80000000", "40000000", "bfffffff"],
    "u16": ["010000", "01ffff"],
}


def encoded(kind, value, turn):
    if math.isnan(value):
        return bytes.fromhex(MISSING[kind][turn % len(MISSING[kind])])
    if kind[0] == "f":
        return struct.pack("!f" if kind == "f32" else "!d", value)
    return int(value).to_bytes(len(MISSING[kind][0]) // 2, "big", signed=True)


@dataclass
class Case:
    arguments: list[Path | str]
    types: list[str]
    rows: np.ndarray
    labels: list[int]  # The pipeline's own.
    beyond: np.ndarray  # Rows that are outside the tables' ranges.

    def payloads(self, rows):
        return [
            b"".join(encoded(kind, x, turn) for kind, x in zip(self.types, row, strict=True))
            for turn, row in enumerate(rows)
        ]

    def requests(self):
        return [request(payload) for payload in self.payloads([*self.beyond, *self.rows])]

    def replies(self):
        return [reply(struct.pack("!I", label)) for label in self.labels]


def make_case(name, folder):
    stages, features = CASES[name]
    random = np.random.default_rng(0)
    labels = np.arange(90) % 3
    values = random.normal([-5, 600], [3, 120], (90, 2)) + labels[:, None] * [5, 200]
    values = np.column_stack([values[:, 0].astype(np.float32), values[:, 1].round()])
    frame = pd.DataFrame(np.where(random.random((90, 2)) < 0.3, np.nan, values), columns=["a", "b"])
    pipeline = make_pipeline(SimpleImputer(add_indicator=name == "logistic"), *stages)
    export_sklearn.export(pipeline.fit(frame, labels), folder / "model.json")
    named = [{"name": name, **own} for name, own in zip(frame, features, strict=True)]
    (folder / "schema.json").write_text(json.dumps({"features": named}))
    frame.to_csv(folder / "rows.csv", index=False)

    expected = pipeline.predict(frame)
    for end in (-1e4, 1e4):  # Tables that took NaN for an end of the range would be seen.
        assert (pipeline.predict(frame.fillna(end)) != expected).any()
    beyond = [[x, 600] for x in (-math.inf, -1e30, 1e30, math.inf)]
    beyond += [] if name == "kmeans" else [[0, -(2**30)], [math.nan, 2**30 - 64]]
    arguments = [folder / "model.json", "--schema", folder / "schema.json"]
    types = [own["type"] for own in features]
    return Case(arguments, types, frame.to_numpy(), expected.tolist(), np.array(beyond))


@pytest.fixture(params=CASES)
def case(request, tmp_path):
    return make_case(request.param, tmp_path)


def test_the_proof_covers_missing_values(case, tmp_path):
    verdict = innet("verify", *case.arguments, "--sample", tmp_path / "rows.csv").stdout
    assert "equivalent" in verdict and "or missing" in verdict and "0 of 90 rows" in verdict
    done = innet("predict", case.arguments[0], tmp_path / "rows.csv", *case.arguments[1:])
    assert labels_of(done) == [str(label) for label in case.labels]


@needs_switch
def test_on_bmv2(case, tmp_path):
    compile_p4(case.arguments, tmp_path / "out")
    assert run_switch(tmp_path / "out", case.requests(), len(case.rows)) == [case.replies(), []]


@needs_switch
@pytest.mark.parametrize("name", NARROW)
def test_embedded_on_bmv2(name, tmp_path):
    case = make_case(name, tmp_path)
    compile_p4([*case.arguments, "--name", "own"], tmp_path / "own")
    (tmp_path / "commands.txt").write_text((tmp_path / "own" / "commands.txt").read_text())
    (tmp_path / "main.p4").write_text(Path(__file__).with_name("embedding_pair.p4").read_text())
    packets = [payload + bytes(1) for payload in case.payloads(case.rows)]
    _, forwarded = run_switch(tmp_path, packets, len(packets))
    assert [packet[-1] for packet in forwarded] == case.labels


@pytest.mark.skipif(NO_TNA is not None, reason=str(NO_TNA))
def test_the_tna_program_on_bmv2(tmp_path):
    case = make_case("logistic", tmp_path)
    compile_tna([*case.arguments, "--profile", "bmv2"], tmp_path / "out")
    replies, _ = run_on_bmv2(tmp_path / "out", case.requests(), len(case.rows))
    assert replies == case.replies()


def test_in_xdp(kernel, case, tmp_path):
    with Program(compile_xdp(case.arguments, tmp_path / "out")) as program:
        got = [program.run(frame) for frame in case.requests()]
    unanswered = [(PASS, frame) for frame in case.requests()[: len(case.beyond)]]
    assert got == unanswered + [(TX, frame) for frame in case.replies()]


def test_the_cuda_source_on_the_host(case, tmp_path):
    library, _ = compile_model(case.arguments, tmp_path / "out")
    rows = np.vstack([case.beyond, case.rows])
    labels = predict_on_host(library, rows, np.zeros(len(rows), np.int32))
    assert labels.tolist() == [-1] * len(case.beyond) + case.labels


@pytest.mark.parametrize("name", NARROW)
def test_on_the_microc_standin(name, tmp_path):
    case = make_case(name, tmp_path)
    compile_microc(case.arguments, tmp_path / "out")
    assert replies_to(tmp_path / "out", case.requests()) == case.replies()


def test_a_cascade_keeps_the_missing_value(tmp_path):
    case = make_case("logistic", tmp_path)
    groups = [word for k in range(3) for word in ("--classes", f"{k}={k}")]
    innet("cascade", case.arguments[0], *groups, "-o", tmp_path / "all.json")
    arguments = [tmp_path / "all.json", *case.arguments[1:], "--sample", tmp_path / "rows.csv"]
    assert "0 of 90 rows" in innet("verify", *arguments).stdout


def test_a_schema_cannot_give_a_model_a_missing_value(tmp_path):
    export_sklearn.export(LogisticRegression().fit([[0], [1]], [0, 1]), tmp_path / "model.json")
    feature = {"name": "a", "type": "f32", "min": 0, "max": 1, "or_missing": True}
    (tmp_path / "schema.json").write_text(json.dumps({"features": [feature]}))
    line = refusal("verify", tmp_path / "model.json", "--schema", tmp_path / "schema.json")
    assert "takes no missing value" in line
