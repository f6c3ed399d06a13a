"""The GPU code: run on the host, compiled for sm_90, and run on a GPU if there is one."""

import ctypes
import json
import os
import random
import shutil
import subprocess

import lightgbm
import numpy as np
import pytest
from acl import EXAMPLE_RULES, Rules
from support import EXAMPLE, ROOT, innet, labels_of, shared_case, table


def gpu_script(backend, scratch):
    settings = {"BACKEND": backend, "OPTIMIZE": "-O0", "HEADERS": "20000", "SCANNED": "2000"}
    environment = os.environ | settings | {"BUILD_DIR": str(scratch), "ROWS": "3000"}
    command = [ROOT / "scripts" / "gpu", EXAMPLE_RULES, "1500", "trie", "steps"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("standalone, one host thread") == 4
    source = (scratch / f"gpu-{backend}" / "main.cu").read_text()
    reached = "add less select bit_and xnor popcount first_set shift_left shift_right"
    assert all(f"::{word}," in source for word in [*reached.split(), "direct", "search", "tree"])
    return done.stdout


def test_the_openmp_back_end(tmp_path):
    assert gpu_script("omp", tmp_path).count("resident") == 6


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
def test_the_cuda_back_end(tmp_path):
    output = gpu_script("cuda", tmp_path)
    if "there is no GPU" in output:
        pytest.skip("the CUDA sources compiled for sm_90 and ran on the host, but there is no GPU")
    assert output.count("resident") == 10


def host_library(folder):
    """The folder's main.cu, compiled as C++."""
    flags = ["-x", "c++", "-std=c++17", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-fPIC"]
    subprocess.run(["c++", *flags, "-shared", "main.cu", "-o", "main.so"], cwd=folder, check=True)
    return ctypes.CDLL(folder / "main.so")


def overlapping(chance):
    """Rules that need several indexes, and folded rows."""
    lows = [chance.randrange(45000) for _ in range(2)]
    ports = " ".join(f"{low} : {low + chance.randrange(20000)}" for low in lows)
    return f"@0.0.0.0/0 0.0.0.0/0 {ports} 0/0\n"


def scattered(chance):
    """IPv6 rules whose addresses are searched."""
    source = f"{chance.getrandbits(chance.choice((1, 16))):x}:{chance.getrandbits(16):x}::"
    return f"@{source}/{chance.choice((32, 70))} ::/0 0 : 65535 {chance.randrange(9)} : 9 6/255\n"


@pytest.mark.parametrize(
    ("make_rule", "count", "reached"),
    [
        (overlapping, 11000, ["if (first == ~0u)", "unfold(left"]),
        (scattered, 5000, ["advance(tables"]),
    ],
)
def test_the_compiled_source_agrees_with_a_linear_scan(make_rule, count, reached, tmp_path):
    chance = random.Random(1)
    path = tmp_path / "rules"
    path.write_text("".join(make_rule(chance) for _ in range(count)))
    innet("compile", path, "--target", "cuda", "--name", "acl", "-o", tmp_path)
    source = (tmp_path / "main.cu").read_text()
    assert all(source.count(text) > 1 for text in reached)

    rules = Rules(path)
    headers = rules.probes(500)
    words = [
        value >> shift & 0xFFFFFFFF
        for header in headers
        for value, width in zip(header, rules.widths, strict=True)
        for shift in reversed(range(0, width, 32))
    ]
    words, answers = np.array(words, np.uint32), np.zeros(len(headers), np.int32)
    classify = host_library(tmp_path).acl_classify_on_host
    classify(words.ctypes, ctypes.c_size_t(len(headers)), answers.ctypes)
    assert answers.tolist() == rules.first_matches(headers)


def predict_on_host(library, rows, results):
    name = "m_predict_on_host_f32" if rows.dtype == np.float32 else "m_predict_on_host"
    getattr(library, name)(rows.ctypes, ctypes.c_size_t(len(rows)), results.ctypes)
    return results


def compile_model(arguments, folder):
    innet("compile", *arguments, "--target", "cuda", "--name", "m", "-o", folder)
    return host_library(folder), json.loads((folder / "report.json").read_text())


def check_source(arguments, folder, scratch):
    """The source against `innet predict`, on the folder's rows."""
    library, report = compile_model(arguments, scratch)
    header, cells = table((folder / "rows.csv").read_text())
    columns = [header.index(feature["name"]) for feature in report["features"]]
    rows = np.array([[float(row[c] or "nan") for c in columns] for row in cells])
    done = innet("predict", arguments[0], folder / "rows.csv", *arguments[1:])
    if report.get("classes"):
        labels = predict_on_host(library, rows, np.zeros(len(rows), np.int32))
        assert labels.min() >= 0
        assert [report["classes"][label] for label in labels] == labels_of(done)
        rows[0, -1] = 1e300
        assert predict_on_host(library, rows, labels.copy()).tolist() == [-1, *labels[1:]]
    else:
        expected = np.array(table(done.stdout)[1], float)
        assert (predict_on_host(library, rows, np.zeros_like(expected)) == expected).all()
        rows[0, -1], expected[0] = 1e300, np.nan
        np.testing.assert_equal(predict_on_host(library, rows, np.zeros_like(expected)), expected)


def test_the_example_model_as_a_source(tmp_path):
    check_source([EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"], EXAMPLE, tmp_path)


@pytest.mark.parametrize(
    "case",
    [
        "sk-tree-iot",
        "xgb-multi-iot",
        "trap-xgb-missing",
        "trap-xgb-big-integers",
        "trap-xgb-regression",
        "sk-logistic-iot",
        "sk-pca-landsat",
        "peer-sat4-knn",
    ],
)
def test_a_shared_model_as_a_source(case, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    quadtree = ["--mapping", "encode", "--max-entries", 1000]
    check_source(arguments + quadtree * case.endswith("knn"), folder, tmp_path)


@pytest.mark.parametrize(
    ("link", "settings"),
    [
        ("exp", {"objective": "poisson"}),
        ("sigmoid", {"objective": "cross_entropy"}),
        ("softplus", {"objective": "cross_entropy_lambda"}),
        ("signed_square", {"objective": "regression", "reg_sqrt": True}),
    ],
)
def test_the_source_applies_a_link(link, settings, tmp_path):
    rows = np.random.default_rng(1).random((200, 2), np.float32)
    targets = rows.mean(axis=1) - (0.5 if link == "signed_square" else 0)
    booster = lightgbm.train(settings | {"verbose": -1}, lightgbm.Dataset(rows, targets), 5)
    booster.save_model(tmp_path / "model.txt")
    library, report = compile_model([tmp_path / "model.txt"], tmp_path)
    assert report["link"] == link
    values = predict_on_host(library, rows, np.zeros(len(rows)))
    np.testing.assert_allclose(values, booster.predict(rows), atol=1e-4)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_an_encoder_of_q3_13_features_as_a_source(activation, tmp_path):
    schema = json.loads((EXAMPLE / "schema.json").read_text())
    schema["features"][0] |= {"type": "q3.13", "min": 100.5, "max": 1000}
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    options = ["--model", "autoencoder", "--activation", activation, "--scale", "standard"]
    options += ["--steps", 200, "--schema", tmp_path / "schema.json"]
    innet("train", EXAMPLE / "rows.csv", *options, "-o", tmp_path / "model.json")
    check_source([tmp_path / "model.json"], EXAMPLE, tmp_path)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_the_source_gives_no_label_to_a_value_outside_its_type_or_range(precision, tmp_path):
    schema = json.loads((EXAMPLE / "schema.json").read_text())
    kinds = [
        {"type": "i8"},
        {"type": "u8", "min": 3, "max": 9},
        {"type": "f32", "min": 1, "max": 8},
    ]
    for feature, kind in zip(schema["features"], kinds, strict=False):
        feature |= kind
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    library, _ = compile_model(
        [EXAMPLE / "model.json", "--schema", tmp_path / "schema.json"], tmp_path
    )

    good = [(0, -128), (0, 127), (1, 3), (1, 9), (2, 1), (2, 8)]
    bad = [(0, -129), (0, 128), (0, 1e-30), (0, np.nan), (0, np.inf), (1, 2), (1, 10), (1, 3.5)]
    bad += [(2, 0.99), (2, 8.01), (2, np.nan), (2, -np.inf)]
    rows = np.zeros((len(good + bad), len(schema["features"])), precision)
    rows[:, 1:3] = 5
    for row, (feature, value) in zip(rows, good + bad, strict=True):
        row[feature] = value
    labels = predict_on_host(library, rows, np.zeros(len(rows), np.int32))
    assert (labels == -1).tolist() == [False] * len(good) + [True] * len(bad)
