"""Each peer's fastest known way, on one thread, from a float32 array to scores and to labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from conversions import Forest, Tree, lightgbm_text, xgboost_json


@dataclass
class Subject:
    native: Any  # An XGBoost booster or a scikit-learn estimator.
    forest: Forest
    scratch: Path

    @property
    def is_sklearn(self) -> bool:
        return hasattr(self.native, "classes_")

    def lightgbm_file(self) -> Path:
        path = self.scratch / "lightgbm.txt"
        path.write_text(lightgbm_text(self.forest))
        return path


@dataclass
class Way:
    predict: Callable[[Any], Any]
    labels: Callable[[Any], Any]
    prepare: Callable[[Any], Any] = lambda rows: rows  # Into the peer's own input type.


def _argmax(scores: Any) -> Any:
    return scores.reshape(len(scores), -1).argmax(axis=1)


def _xgboost(subject: Subject) -> Iterator[Way]:
    import xgboost

    booster = subject.native
    if subject.is_sklearn:
        booster = xgboost.Booster(model_file=xgboost_json(subject.forest))
    booster.set_param({"nthread": 1})
    options = {"predict_type": "margin", "validate_features": False}
    yield Way(lambda rows: booster.inplace_predict(rows, **options), subject.forest.labels)


def _lightgbm(subject: Subject) -> Iterator[Way]:
    import lightgbm

    booster = lightgbm.Booster(model_file=subject.lightgbm_file())
    yield Way(lambda x: booster.predict(x, raw_score=True, num_threads=1), subject.forest.labels)


def _onnx_runtime(subject: Subject) -> Iterator[Way]:
    import onnxruntime
    from onnx import TensorProto, helper

    def way(model: Any, labels: Callable[[Any], Any]) -> Way:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        first, name = [session.get_outputs()[0].name], session.get_inputs()[0].name
        return Way(lambda rows: session.run(first, {name: rows})[0], labels)

    forest = subject.forest
    nodes = [(t, i, tree) for t, tree in enumerate(forest.trees) for i in range(len(tree.left))]
    leaves = [(t, i, tree) for t, i, tree in nodes if tree.left[i] < 0]
    operator = helper.make_node(
        "TreeEnsembleRegressor",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=forest.scores,
        nodes_treeids=[t for t, _, _ in nodes],
        nodes_nodeids=[i for _, i, _ in nodes],
        nodes_modes=["LEAF" if tree.left[i] < 0 else "BRANCH_LEQ" for _, i, tree in nodes],
        nodes_featureids=[max(0, tree.feature[i]) for _, i, tree in nodes],
        nodes_values=[tree.threshold[i] for _, i, tree in nodes],
        nodes_truenodeids=[max(0, tree.left[i]) for _, i, tree in nodes],
        nodes_falsenodeids=[max(0, tree.right[i]) for _, i, tree in nodes],
        target_treeids=[t for t, _, _ in leaves],
        target_nodeids=[i for _, i, _ in leaves],
        target_ids=[t % forest.scores for t, _, _ in leaves],
        target_weights=[tree.value[i] for _, i, tree in leaves],
    )
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "xy")
    sets = [helper.make_opsetid("ai.onnx.ml", 3), helper.make_opsetid("", 17)]
    graph = helper.make_graph([operator], "trees", [x], [y])
    yield way(helper.make_model(graph, opset_imports=sets, ir_version=8), forest.labels)

    if subject.is_sklearn:
        import copy

        import skl2onnx

        numbered = copy.deepcopy(subject.native)
        numbered.classes_ = np.arange(len(numbered.classes_))
        sample = np.zeros((1, forest.features), np.float32)
        yield way(skl2onnx.to_onnx(numbered, sample, options={"zipmap": False}), lambda x: x)


def _tl2cgen(subject: Subject) -> Iterator[Way]:
    import tl2cgen
    import treelite
    import xgboost

    def way(model: Any, name: str, quantize: int, labels: Callable[[Any], Any]) -> Way:
        library = subject.scratch / f"{name}{quantize}.so"
        options = {"quantize": quantize, "parallel_comp": 2}
        tl2cgen.export_lib(model, "gcc", library, options, options=["-march=native"])
        predictor = tl2cgen.Predictor(library, nthread=1)
        return Way(
            lambda matrix: predictor.predict(matrix, pred_margin=True),
            labels,
            lambda rows: tl2cgen.DMatrix(rows.astype(predictor.threshold_type, copy=False)),
        )

    booster = xgboost.Booster(model_file=xgboost_json(subject.forest))
    for quantize in (0, 1):
        yield way(treelite.frontend.from_xgboost(booster), "sums", quantize, subject.forest.labels)
        if subject.is_sklearn and subject.forest.scores > 1:
            yield way(treelite.sklearn.import_model(subject.native), "own", quantize, _argmax)


def _lleaves(subject: Subject) -> Iterator[Way]:
    import lleaves

    model = lleaves.Model(str(subject.lightgbm_file()))
    model.compile(raw_score=True, use_fp64=False)
    yield Way(lambda rows: model.predict(rows, n_jobs=1), subject.forest.labels)


def _ydf(subject: Subject) -> Iterator[Way]:
    import ydf

    ydf.verbose(0)
    forest = subject.forest
    names = [f"f{i}" for i in range(forest.features)]

    def node(tree: Tree, i: int, first_column: int) -> Any:
        if tree.left[i] < 0:
            return ydf.tree.Leaf(ydf.tree.RegressionValue(num_examples=1, value=tree.value[i]))
        column, threshold = first_column + tree.feature[i], tree.threshold[i] // 1 + 0.5
        return ydf.tree.NonLeaf(
            condition=ydf.tree.NumericalHigherThanCondition(False, 0.0, column, threshold),
            pos_child=node(tree, tree.right[i], first_column),
            neg_child=node(tree, tree.left[i], first_column),
        )

    # YDF has no way to build a model from nothing, so one is trained and its trees replaced.
    data = {name: np.arange(50, dtype=np.float32) for name in names}
    several = forest.scores > 1
    model = ydf.GradientBoostedTreesLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if several else ydf.Task.REGRESSION,
        num_trees=1,
        validation_ratio=0.0,
        apply_link_function=False,
    ).train(data | {"y": np.arange(50) % forest.scores if several else np.arange(50.0)})
    while model.num_trees():
        model.remove_tree(0)
    first_column = min(feature.column_idx for feature in model.input_features())
    order = [feature.name for feature in model.input_features()]
    for tree in forest.trees:
        model.add_tree(ydf.tree.Tree(node(tree, 0, first_column)))
    model.set_initial_predictions([0.0] * forest.scores)
    yield Way(
        lambda columns: model.predict(columns, num_threads=1),
        forest.labels,
        lambda rows: dict(zip(order, np.ascontiguousarray(rows.T), strict=True)),
    )


PEERS: dict[str, Callable[[Subject], Iterator[Way]]] = {
    "XGBoost": _xgboost,
    "LightGBM": _lightgbm,
    "ONNX Runtime": _onnx_runtime,
    "TL2cgen": _tl2cgen,
    "lleaves": _lleaves,
    "YDF": _ydf,
}
