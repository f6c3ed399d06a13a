"""TreeBuilder, given the nodes that a library lists, against that library's own predictions."""

import json
import subprocess

import numpy as np
import xgboost
from sklearn.ensemble import RandomForestClassifier
from support import BUILD


def rows_and_labels():
    """Small whole numbers, so that many lie exactly on XGBoost's thresholds."""
    random = np.random.default_rng(1)
    rows = random.integers(0, 12, (600, 3)).astype(float)
    labels = (rows[:, 0] // 3 + np.isin(rows[:, 2], [1, 4, 9]) + (rows[:, 1] > 7)).astype(int) % 3
    rows[random.random(rows.shape) < 0.1] = np.nan
    return rows, labels


def scores_of(nodes, rows):
    lines = [*nodes, *(["row", *row] for row in rows)]
    text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
    command = [BUILD / "tests" / "build_trees", "3", "3"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return np.loadtxt(done.stdout.splitlines())


def xgboost_nodes(node):
    """Children come before their parents."""
    if "leaf" in node:
        yield ["leaf", node["nodeid"], node["leaf"]]
        return
    for child in node["children"]:
        yield from xgboost_nodes(child)
    head = [node["nodeid"], node["split"][1:], node["yes"], node["no"]]
    head.append(int(node["missing"] == node["yes"]))
    condition = node["split_condition"]
    yield ["in", *head, *condition] if isinstance(condition, list) else ["below", *head, condition]


def test_xgboosts_dump():
    rows, labels = rows_and_labels()
    data = xgboost.DMatrix(rows, labels, feature_types=["q", "q", "c"], enable_categorical=True)
    data.set_base_margin(np.zeros((len(rows), 3)))
    booster = xgboost.train({"objective": "multi:softprob", "num_class": 3}, data, 4)
    nodes = []
    for t, tree in enumerate(booster.get_dump(dump_format="json")):
        nodes += [["tree", t % 3], *xgboost_nodes(json.loads(tree))]
    assert {"in", "below"} <= {node[0] for node in nodes}
    expected = booster.predict(data, output_margin=True)
    np.testing.assert_allclose(scores_of(nodes, rows), expected, atol=1e-6)


def test_scikit_learns_arrays():
    rows, labels = rows_and_labels()
    forest = RandomForestClassifier(4, max_depth=6, random_state=1).fit(rows, labels)
    nodes = []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        nodes.append(["tree", 0])
        for i, children in enumerate(zip(tree.children_left, tree.children_right, strict=True)):
            split = [tree.feature[i], *children, tree.missing_go_to_left[i], tree.threshold[i]]
            is_leaf = children[0] < 0
            nodes.append(["leaf", i, *tree.value[i, 0]] if is_leaf else ["at_most", i, *split])
    rows = np.vstack([rows, rows + 0.5])  # Its thresholds lie midway between two values.
    np.testing.assert_allclose(scores_of(nodes, rows) / 4, forest.predict_proba(rows), atol=1e-6)
