"""Restates a model for the peers that cannot import it, as sums of trees with one value a leaf."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Tree:
    """A row goes left if `row[feature] <= threshold`. A leaf's children are -1."""

    left: list[int]
    right: list[int]
    feature: list[int]
    threshold: list[float]
    value: list[float]


@dataclass
class Forest:
    """Tree `i` adds to score `i % scores`."""

    trees: list[Tree]
    features: int
    scores: int
    is_label: bool = False

    def labels(self, scores: Any) -> Any:
        if self.scores > 1:
            return scores.reshape(-1, self.scores).argmax(axis=1)
        return scores.ravel().astype(np.int32) if self.is_label else scores.ravel() > 0


def from_sklearn(model: Any) -> Forest:
    """One tree gives its label as its value, which is the least work for any peer."""
    members = [member.tree_ for member in getattr(model, "estimators_", [model])]
    trees = []
    for t in members:
        shares = t.value[:, 0, :]
        for column in shares.T if len(members) > 1 else [shares.argmax(axis=1) + 0.25]:
            parts = (t.children_left, t.children_right, t.feature, t.threshold, column)
            trees.append(Tree(*(part.tolist() for part in parts)))
    return Forest(trees, model.n_features_in_, len(trees) // len(members), len(members) == 1)


def from_xgboost(booster: Any) -> Forest:
    """For a binary model of integer features."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    base = float(learner["learner_model_param"]["base_score"].strip("[]"))
    trees: list[Tree] = []
    for t in learner["gradient_booster"]["model"]["trees"]:
        conditions = np.array(t["split_conditions"])
        values = conditions + (0 if trees else np.log(base / (1 - base)))
        shape = (t["left_children"], t["right_children"], t["split_indices"])
        trees.append(Tree(*shape, (np.ceil(conditions) - 0.5).tolist(), values.tolist()))
    return Forest(trees, booster.num_features(), 1)


def _lightgbm_tree(index: int, tree: Tree) -> str:
    splits = [i for i, child in enumerate(tree.left) if child >= 0]
    leaves = [i for i, child in enumerate(tree.left) if child < 0]
    ids = {node: i for i, node in enumerate(splits)} | {node: ~i for i, node in enumerate(leaves)}
    columns: dict[str, list[Any]] = {
        "num_leaves": [len(leaves)],
        "num_cat": [0],
        "split_feature": [tree.feature[i] for i in splits],
        "threshold": [tree.threshold[i] for i in splits],
        "decision_type": [2] * len(splits),
        "left_child": [ids[tree.left[i]] for i in splits],
        "right_child": [ids[tree.right[i]] for i in splits],
        "leaf_value": [tree.value[i] for i in leaves],
    }
    lines = "".join(f"{key}={' '.join(map(str, values))}\n" for key, values in columns.items())
    return f"Tree={index}\n{lines}\n\n"


def lightgbm_text(forest: Forest) -> str:
    trees = [_lightgbm_tree(i, tree) for i, tree in enumerate(forest.trees)]
    objective = f"multiclass num_class:{forest.scores}" if forest.scores > 1 else "regression"
    return (
        f"tree\nversion=v4\nnum_class={forest.scores}\nnum_tree_per_iteration={forest.scores}\n"
        f"label_index=0\nmax_feature_idx={forest.features - 1}\nobjective={objective}\n"
        f"feature_names={' '.join(f'f{i}' for i in range(forest.features))}\n"
        f"feature_infos={' '.join(['[0:65535]'] * forest.features)}\n"
        f"tree_sizes={' '.join(str(len(tree)) for tree in trees)}\n\n"
        f"{''.join(trees)}end of trees\n\npandas_categorical:null\n"
    )


def _xgboost_tree(index: int, tree: Tree, features: int) -> dict[str, Any]:
    # XGBoost's predictor needs each right child to follow its left one.
    order, parents, left = [0], [2**31 - 1], []
    for position, node in enumerate(order):
        left.append(len(order) if tree.left[node] >= 0 else -1)
        if tree.left[node] >= 0:
            order += [tree.left[node], tree.right[node]]
            parents += [position] * 2
    size = len(order)
    sizes = {"num_deleted": 0, "num_feature": features, "num_nodes": size, "size_leaf_vector": 1}
    return {
        "id": index,
        "tree_param": {key: str(value) for key, value in sizes.items()},
        "left_children": left,
        "right_children": [child + (child >= 0) for child in left],
        "parents": parents,
        "split_indices": [max(0, tree.feature[node]) for node in order],
        "split_conditions": [
            tree.value[node] if tree.left[node] < 0 else tree.threshold[node] // 1 + 0.5
            for node in order
        ],
        "default_left": [0] * size,
        **{key: [1.0] * size for key in ("base_weights", "loss_changes", "sum_hessian")},
    }


def xgboost_json(forest: Forest) -> bytearray:
    trees = [_xgboost_tree(i, tree, forest.features) for i, tree in enumerate(forest.trees)]
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "tree_info": [i % forest.scores for i in range(len(trees))],
        "trees": trees,
    }
    sizes = {"base_score": 0, "num_class": 0, "num_feature": forest.features}
    learner = {
        "attributes": {},
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {
            k: str(v) for k, v in (sizes | {"num_target": forest.scores}).items()
        },
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    return bytearray(json.dumps({"learner": learner, "version": [3, 0, 0]}).encode())
