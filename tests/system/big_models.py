"""Quick writers of large models, in each format that innet reads."""

import json
from dataclasses import dataclass

import numpy as np


@dataclass
class Tree:
    """Splits come first, and then the leaves. A split sends left what is below its threshold."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray

    @property
    def splits(self):
        return len(self.left)

    @property
    def values(self):
        return [leaf % 2 * 2 - 1 for leaf in range(self.splits + 1)]

    def padded(self, column, filler=0):
        return column.tolist() + [filler] * (self.splits + 1)


def chain(depth, features=1):
    """Split i sends the value i to leaf i, so the class of a value is its lowest bit."""
    ids = np.arange(depth)
    return Tree(ids + depth, np.append(ids[1:], 2 * depth), ids % features, ids + 0.5)


def bush(splits, features=1):
    """As shallow as can be. With enough features, no path tests one twice."""
    ids = np.arange(splits)
    return Tree(2 * ids + 1, 2 * ids + 2, ids % features, np.ones(splits, int))


def ubjson(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return b"SL" + len(value).to_bytes(8, "big") + value.encode()
    if isinstance(value, dict):
        return b"{" + b"".join(ubjson(key)[1:] + ubjson(own) for key, own in value.items()) + b"}"
    size = b"#L" + len(value).to_bytes(8, "big")
    if value and isinstance(value[0], int | float):
        return b"[$d" + size + np.array(value, ">f4").tobytes()
    return b"[" + size + b"".join(map(ubjson, value))


def as_json(value):
    return json.dumps(value, separators=(",", ":")).encode()


def with_trees(document, tree, copies):
    """JSON in which the list ["TREES"] holds `copies` of `tree`."""
    return as_json(document).replace(b'"TREES"', b",".join([as_json(tree)] * copies))


def xgboost_tree(tree):
    return {
        "tree_param": {"num_nodes": str(2 * tree.splits + 1)},
        "left_children": tree.padded(tree.left, -1),
        "right_children": tree.padded(tree.right, -1),
        "split_indices": tree.padded(tree.feature),
        "split_conditions": tree.threshold.tolist() + tree.values,
        "default_left": [0] * (2 * tree.splits + 1),
    }


def xgboost_document(trees, copies, features, classes):
    forest = {"gbtree_model_param": {"num_trees": str(copies)}, "tree_info": [0] * copies}
    counts = {"num_feature": str(features), "num_class": str(classes), "base_score": "0.5"}
    return {
        "learner": {
            "attributes": {},
            "learner_model_param": counts,
            "objective": {"name": "multi:softmax" if classes else "binary:logistic"},
            "gradient_booster": {"name": "gbtree", "model": forest | {"trees": trees}},
        }
    }


def xgboost_json(tree, copies=1, features=1, classes=0):
    document = xgboost_document(["TREES"], copies, features, classes)
    return with_trees(document, xgboost_tree(tree), copies)


def xgboost_ubjson(tree, copies=1, features=1, classes=0):
    trees = [ubjson(xgboost_tree(tree))] * copies
    return ubjson(xgboost_document(trees, copies, features, classes))


def lightgbm(tree, copies=1, features=1, classes=0, **changes):
    def lines(section):
        return "".join(f"{key}={' '.join(map(str, own))}\n" for key, own in section.items())

    def children(ids):
        return np.where(ids < tree.splits, ids, tree.splits - 1 - ids).tolist()

    header = {
        "version": ["v4"],
        "num_tree_per_iteration": [classes or 1],
        "max_feature_idx": [features - 1],
        "objective": ["multiclass" if classes else "binary"],
        "feature_names": [f"f{f}" for f in range(features)],
    }
    section = {
        "Tree": [0],
        "num_leaves": [tree.splits + 1],
        "num_cat": [0],
        "split_feature": tree.feature.tolist(),
        "threshold": tree.threshold.tolist(),
        "decision_type": [0] * tree.splits,
        "left_child": children(tree.left),
        "right_child": children(tree.right),
        "leaf_value": tree.values,
    }
    return f"tree\n{lines(header)}{lines(section | changes) * copies}end of trees\n".encode()


def own_document(kind, features=1, classes=2, **members):
    return {
        "format": "innet-model",
        "version": 2,
        "kind": kind,
        "notes": [],
        "feature_names": [],
        "input_steps": [[]] * features,
        "classes": [str(k) for k in range(classes)],
    } | members


def own_tree(tree):
    leaves = tree.splits + 1
    return {
        "first_score": 0,
        "feature": tree.padded(tree.feature),
        "thresholds": tree.threshold.reshape(tree.splits, -1).tolist() + [[]] * leaves,
        "missing_left": [0] * (tree.splits + leaves),
        "left": tree.padded(tree.left),
        "right": tree.padded(tree.right),
        "values": [[]] * tree.splits + [[value] for value in tree.values],
    }


def own_forest(trees, features=1, classes=0):
    return own_document(
        "trees",
        features,
        classes or 2,
        rule="argmax" if classes else "above",
        threshold=0,
        link="identity",
        divisor=1,
        bias=[0] * (classes or 1),
        trees=trees,
    )


def own(tree, copies=1, features=1, classes=0):
    return with_trees(own_forest(["TREES"], features, classes), own_tree(tree), copies)


def network(thresholds, neurons=2):
    """`thresholds` has a row for each feature."""
    layer = {"weights": [[0] * thresholds.size] * neurons, "bias": [0] * neurons}
    members = {"thresholds": thresholds.tolist(), "layers": [layer]}
    return as_json(own_document("binary_network", len(thresholds), neurons, **members))


def cascade(levels, features=1, groups=1):
    """Each level's first model is the level below, and no group has a model."""
    model = own_forest([own_tree(chain(1))], features, groups)
    for _ in range(levels - 1):
        model = {"format": "innet-model", "version": 2, "kind": "cascade", "first": model}
        model |= {"classes": [], "groups": [{"classes": [str(g)]} for g in range(groups)]}
    return as_json(model)
