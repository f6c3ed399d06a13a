"""The forms of ONNX that no converter writes, against ONNX Runtime, and the files to refuse."""

import itertools
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from model_checks import check
from onnx_files import Runtime, agree, graph, node, onnx, refusal_of, saved
from support import ROOT, innet, table, write_schema

MODES = [f"BRANCH_{mode}" for mode in ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]]
VALUES = [-np.inf, -1, -0.0, 0.1, 1, 2, 7, np.inf, np.nan]
ROWS = np.array(list(itertools.product([*VALUES, 0.5, 3], repeat=2)))


def trees_by_id(seed, prefix, scores, dtype=np.float32, low=-1, count=6):
    """Full trees of depth 2, with every mode and ids in no order. Each leaf weighs `scores`."""
    random = np.random.default_rng(seed)
    ids = np.array([random.permutation(7) for _ in range(count)])
    modes = [[*random.choice(MODES, 3), *["LEAF"] * 4] for _ in range(count)]
    leaves = [(t, leaf, k) for t in range(count) for leaf in ids[t, 3:] for k in scores]
    lists = {
        "nodes_treeids": np.repeat(np.arange(count) * 3, 7),
        "nodes_nodeids": ids,
        "nodes_modes": modes,
        "nodes_featureids": random.integers(0, 2, 7 * count),
        "nodes_truenodeids": ids[:, [1, 3, 5, 0, 0, 0, 0]],
        "nodes_falsenodeids": ids[:, [2, 4, 6, 0, 0, 0, 0]],
        "nodes_missing_value_tracks_true": random.integers(0, 2, 7 * count),
        f"{prefix}_treeids": [3 * t for t, _, _ in leaves],
        f"{prefix}_nodeids": [leaf for _, leaf, _ in leaves],
        f"{prefix}_ids": [k for _, _, k in leaves],
    }
    reals = {
        "nodes_values": random.choice(VALUES, 7 * count),
        f"{prefix}_weights": random.uniform(low, 1, len(leaves)) / count,
    }
    if dtype == np.float64:
        reals = {f"{name}_as_tensor": values for name, values in reals.items()}
    else:
        lists, reals = lists | reals, {}
    return {name: np.ravel(values).tolist() for name, values in lists.items()} | reals


def regressor(seed=0, targets=1, dtype=np.float32, count=6, **attributes):
    lists = trees_by_id(seed, "target", range(targets), dtype, count=count) | attributes
    return graph(node("TreeEnsembleRegressor", n_targets=targets, **lists), dtype=dtype)


def classifier(scores, labels, low=-1, dtype=np.float32, **attributes):
    name = "classlabels_strings" if isinstance(labels[0], str) else "classlabels_int64s"
    lists = trees_by_id(1, "class", scores, dtype, low) | {name: labels} | attributes
    return graph(node("TreeEnsembleClassifier", outputs=["L", "P"], **lists), dtype=dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(4))
def test_every_mode(seed, dtype, tmp_path):
    agree(regressor(seed, 1 + seed % 2, dtype, count=12), ROWS, tmp_path)


@pytest.mark.parametrize(
    "attributes",
    [
        {"aggregate_function": "AVERAGE", "base_values": [3.0]},
        {"aggregate_function": "MAX", "count": 1},
        {"targets": 2, "post_transform": "LOGISTIC", "base_values": [0.5, -1.0]},
        {"dtype": np.float64, "base_values_as_tensor": np.array([0.1])},
        {"post_transform": "LOGISTIC"},
    ],
)
def test_regressors(attributes, tmp_path):
    notes = agree(regressor(**attributes), ROWS, tmp_path)
    assert ("ignores the post_transform" in notes) == (len(attributes) == 1)


@pytest.mark.parametrize(
    ("scores", "labels", "attributes", "has_probabilities"),
    [
        ([0], [5, 9], {"low": 0}, True),
        ([0], [5, 9], {"low": 0, "base_values": [0.05]}, False),
        ([0], ["no", "yes"], {}, False),
        ([0], [5, 9], {"post_transform": "LOGISTIC", "base_values": [0.05]}, True),
        ([0], [5, 9], {"post_transform": "LOGISTIC", "low": 0}, True),
        ([0], [5, 9], {"base_values": [-0.05, 0.3]}, False),
        ([1], [5, 9], {"low": 0}, False),
        ([0, 1], ["no", "yes"], {"post_transform": "SOFTMAX"}, False),
        ([0, 1, 2], [7, -1, 2**60 + 1], {"post_transform": "LOGISTIC"}, True),
        ([0, 1, 2], ["a", "b", "c"], {"post_transform": "SOFTMAX", "dtype": np.float64}, True),
        ([0, 2], [1, 2, 3], {"base_values": [0.0, 0.1, 0.0], "post_transform": "PROBIT"}, False),
        ([0, 2], [1, 2, 3], {"low": 0, "post_transform": "SOFTMAX_ZERO"}, False),
    ],
)
def test_classifiers(scores, labels, attributes, has_probabilities, tmp_path):
    agree(classifier(scores, labels, **attributes), ROWS, tmp_path, has_probabilities)
    if not has_probabilities:
        innet("predict", tmp_path / "model", tmp_path / "rows.csv", "--scores", status=2)


def ensemble(seed=0, dtype=np.float32, targets=2, count=8, categories=(0, 1, 2, 7), **attributes):
    """Opset 5: trees of three splits, and a last one that is a leaf."""
    random = np.random.default_rng(seed)
    modes = np.append(random.integers(0, 7, 3 * count), 0).astype(np.uint8)
    modes[1] = 6
    members = [[*random.choice(categories, 3), np.nan] for _ in range((modes == 6).sum())]
    first = np.arange(count)[:, None]
    lists = {
        "tree_roots": np.arange(count + 1) * 3,
        "nodes_featureids": random.integers(0, 2, len(modes)),
        "nodes_truenodeids": np.append(first * [3, 4, 4] + [1, 0, 2], 1),
        "nodes_falsenodeids": np.append(first * [3, 4, 4] + [2, 1, 3], 1),
        "nodes_trueleafs": [0, 1, 1] * count + [1],
        "nodes_falseleafs": [0, 1, 1] * count + [1],
        "nodes_missing_value_tracks_true": random.integers(0, 2, len(modes)),
        "leaf_targetids": random.integers(0, targets, 4 * count),
    }
    tensors = {
        "nodes_modes": modes,
        "nodes_splits": random.choice(VALUES, len(modes)).astype(dtype),
        "membership_values": np.ravel(members).astype(dtype),
        "leaf_weights": random.normal(size=4 * count).astype(dtype),
    }
    lists = {name: np.ravel(values).tolist() for name, values in lists.items()}
    return node("TreeEnsemble", n_targets=targets, **lists | tensors | attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("seed", "attributes"),
    [(0, {}), (1, {"targets": 1}), (2, {"aggregate_function": 0}), (3, {"post_transform": 1})],
)
def test_opset_5(seed, attributes, dtype, tmp_path):
    agree(graph(ensemble(seed, dtype, **attributes), dtype=dtype, opset=5), ROWS, tmp_path)


def test_large_categories_agree_on_whole_numbers(tmp_path):
    """For such a set, ONNX Runtime drops a value's fraction, which the specification does not."""
    model = graph(ensemble(count=16, categories=(-1, 3, 443, 65535)), opset=5)
    rows = np.array(list(itertools.product([-2, -1, 0, 3, 443, 444, 65535, np.nan], repeat=2)))
    agree(model, rows, tmp_path, on_edges=False)


def test_opset_5_as_a_classifier(tmp_path):
    trees = ensemble(targets=3, post_transform=2)
    nodes = (
        node("ArgMax", ["Y"], ["I"], axis=1, keepdims=0),
        node("ArrayFeatureExtractor", ["names", "I"], ["L"]),
    )
    model = graph(trees, *nodes, opset=5, outputs=["L", "Y"], names=np.array(["a", "b", "c"]))
    assert "the other way round" in agree(model, ROWS, tmp_path, probabilities=True)
    alone = graph(trees, opset=5)
    shares, _ = Runtime(alone).run(ROWS)
    assert "is a softmax" in check(saved(alone, tmp_path), ROWS, shares.argmax(axis=1), shares)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_a_scaler_rounds_as_its_input_does(dtype, tmp_path):
    lists = trees_by_id(0, "target", [0], count=12)
    scaler = node("Scaler", outputs=["S"], offset=[2.0**24], scale=[1 / 3])
    model = graph(scaler, node("TreeEnsembleRegressor", ["S"], n_targets=1, **lists), dtype=dtype)
    rows = 2.0**24 + np.array(list(itertools.product(range(-4, 24), repeat=2)))
    agree(model, rows, tmp_path, on_edges=dtype != np.int64)


@pytest.mark.parametrize(
    ("scores", "transform", "has_probabilities"),
    [(1, "NONE", False), (1, "LOGISTIC", True), (2, "SOFTMAX", True), (3, "LOGISTIC", True)],
)
def test_linear_classifiers(scores, transform, has_probabilities, tmp_path):
    random = np.random.default_rng(0)
    linear = node(
        "LinearClassifier",
        outputs=["L", "P"],
        coefficients=random.normal(size=2 * scores).tolist(),
        intercepts=random.normal(size=scores).tolist(),
        classlabels_strings=["10.0.0.0/8", " 10.1.0.0/16 ", "c"][: max(2, scores)],
        post_transform=transform,
    )
    rows = random.normal(size=(200, 2)) * 3
    agree(graph(linear), rows, tmp_path, has_probabilities)
    if scores == 3:
        normalised = graph(linear, node("Normalizer", ["P"], ["N"], norm="L1"), outputs=["L", "N"])
        agree(normalised, rows, tmp_path, probabilities=True)


def test_constant_nodes_and_a_column_that_is_taken_twice(tmp_path):
    nodes = [
        node("Constant", [], ["columns"], value=np.array([1, 0, 1])),
        node("Gather", ["X", "columns"], ["G"], axis=1),
        node("LinearRegressor", ["G"], coefficients=[1.0, 2.0, 4.0]),
    ]
    agree(graph(*nodes), np.random.default_rng(0).normal(size=(50, 2)), tmp_path)


@pytest.mark.parametrize("kind", ["trees", "linear"])
def test_the_proved_bound_allows_for_sums_of_floats(kind, tmp_path):
    """Large terms cancel, so that the runtime is further from the tables than their epsilon."""
    random = np.random.default_rng(0)
    width = 2 if kind == "trees" else 64
    if kind == "trees":
        model = regressor(
            count=200, target_weights=(random.random(800) + 1e3).tolist(), base_values=[-2e5]
        )
    else:
        model = graph(linear(coefficients=(random.random(width) + 1e3).tolist()), width=width)
    rows = random.integers(0, 8, (200, width))
    names = [f"f{i}" for i in range(width)]
    np.savetxt(tmp_path / "rows.csv", rows, "%d", ",", header=",".join(names), comments="")
    options = [
        "--schema",
        write_schema(tmp_path / "schema.json", names, ["u3"] * width),
        "--epsilon",
        1e-4,
    ]
    verdict = innet("verify", saved(model, tmp_path), *options).stdout
    epsilon, rounding = map(float, re.search(r"epsilon (\S+) .* at most (\S+)\)", verdict).groups())
    _, given = table(innet("predict", tmp_path / "model", tmp_path / "rows.csv", *options).stdout)
    error = np.abs(np.array(given, float) - Runtime(model).run(rows)[0]).max()
    assert 10 * epsilon < error < epsilon + rounding


def linear(source="X", **attributes):
    return node("LinearRegressor", [source], **{"coefficients": [1.0, 2.0]} | attributes)


def with_trees(**changes):
    """A regressor whose node ids are positions, with some lists changed."""
    lists = {
        "nodes_treeids": [0] * 5,
        "nodes_nodeids": [0, 1, 2, 3, 4],
        "nodes_modes": ["BRANCH_LT", "BRANCH_LT", "LEAF", "LEAF", "LEAF"],
        "nodes_featureids": [0] * 5,
        "nodes_values": [1.0] * 5,
        "nodes_truenodeids": [1, 3, 0, 0, 0],
        "nodes_falsenodeids": [2, 4, 0, 0, 0],
        "target_treeids": [0] * 3,
        "target_nodeids": [2, 3, 4],
        "target_ids": [0] * 3,
        "target_weights": [1.0, 2.0, 3.0],
        "n_targets": 1,
    }
    return graph(node("TreeEnsembleRegressor", **lists | changes))


def doubling(levels):
    """Each Concat doubles the columns."""
    return [node("Concat", [f"X{i or ''}"] * 2, [f"X{i + 1}"], axis=1) for i in range(levels)]


def external():
    model = graph(node("MatMul", ["X", "W"]), W=np.ones((2, 1), np.float32))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")
    return model


ONE = np.float32([1])
REFUSED = {
    '"Relu" is not supported': graph(linear(), node("Relu", ["Y"], ["Z"]), outputs=["Y"]),
    'the attribute "bias" is not supported': graph(linear(bias=1.0)),
    "coefficients has the wrong type": graph(linear(coefficients=[1, 2])),
    "coefficients has 1 values, not 2": graph(linear(coefficients=[1.0])),
    "PROBIT is not supported": graph(linear(post_transform="PROBIT")),
    "opset 6": graph(linear(), opset=6),
    "must have the shape": graph(linear(), width=None),
    "is of string": graph(linear(), dtype=object),
    "external data": external(),
    'nothing gives "Z"': graph(linear("Z")),
    "neither trees nor a linear model": graph(node("Scaler", offset=[0.0], scale=[2.0])),
    "the factor -2": graph(node("Scaler", outputs=["S"], offset=[0.0], scale=[-2.0]), linear("S")),
    "from float to int64": graph(node("Cast", outputs=["S"], to=7), linear("S")),
    "where it replaces NaN": graph(
        node("Imputer", outputs=["S"], imputed_value_floats=[1.0]), linear("S")
    ),
    "leaves each row": graph(
        node("Reshape", ["X", "to"], ["S"]), linear("S"), to=np.array([-1, 1])
    ),
    "in two forms": graph(
        node("Add", ["X", "one"], ["A"]),
        node("Concat", ["X", "A"], ["S"], axis=1),
        linear("S"),
        width=1,
        one=ONE,
    ),
    "select_last_index = 1": graph(
        ensemble(), node("ArgMax", ["Y"], ["L"], axis=1, select_last_index=1), opset=5
    ),
    "MIN is not supported": regressor(aggregate_function="MIN"),
    "give a class no weight": classifier([0, 2], [1, 2, 3]),
    "these base_values": classifier([1], [0, 1], base_values=[0.1]),
    "a cycle or a shared child": with_trees(nodes_truenodeids=[1, 0, 0, 0, 0]),
    "reached twice": with_trees(nodes_falsenodeids=[1, 4, 0, 0, 0]),
    "tree 1: a split is reached twice": graph(ensemble(tree_roots=[0, 0]), opset=5),
    "tree 0 has no node 9": with_trees(nodes_falsenodeids=[9, 4, 0, 0, 0]),
    "has node 3 twice": with_trees(nodes_nodeids=[0, 1, 2, 3, 3]),
    "two weights": with_trees(target_nodeids=[2, 3, 3]),
    "nodes_featureids holds 2": with_trees(nodes_featureids=[2] * 5),
    '"BRANCH_NEW" is not supported': with_trees(nodes_modes=["BRANCH_NEW"] * 5),
    "limit of 4096 classes": with_trees(n_targets=2**40),
    "limit of 16384 features": graph(linear(), width=2**40),
    "(Concat): past the limit of 16384": graph(*doubling(40)),
    "4194304 columns and steps": graph(
        *[node("Identity", outputs=[f"I{i}"]) for i in range(200)], width=16384
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals(cause, tmp_path):
    assert cause in refusal_of(REFUSED[cause], tmp_path)


def test_a_build_without_protozero_names_it(tmp_path):
    headers = tmp_path / "usr" / "include"
    headers.mkdir(parents=True)
    for entry in Path("/usr/include").iterdir():
        if entry.name != "protozero":
            (headers / entry.name).symlink_to(entry)
    (tmp_path / "main.cpp").write_text(
        """#include <cstdio>
        #include <innet/io/onnx/wire.hpp>
        int main() try {
          innet::detail::onnx::for_each_field("", {});
        } catch (const innet::Error& error) { std::puts(error.what()); }"""
    )
    flags = [
        "-std=c++20",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-isysroot",
        tmp_path,
        f"-I{ROOT}/include",
    ]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, "main.cpp"], cwd=tmp_path, check=True)
    assert b"libprotozero-dev" in subprocess.check_output([tmp_path / "a.out"])
