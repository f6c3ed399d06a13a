"""Builds ONNX files, and compares the command with ONNX Runtime on them."""

import numpy as np
import pandas as pd
import pytest
from model_checks import beside, check
from support import refusal

onnx = pytest.importorskip("onnx", reason="the ONNX packages need Python 3.11")
onnxruntime = pytest.importorskip("onnxruntime")
helper = onnx.helper
onnxruntime.set_default_logger_severity(4)


def node(op, inputs=("X",), outputs=("Y",), **attributes):
    """An array becomes a tensor."""
    for name, value in attributes.items():
        if isinstance(value, np.ndarray):
            attributes[name] = onnx.numpy_helper.from_array(value)
    domain = "" if onnx.defs.has(op) else "ai.onnx.ml"
    return helper.make_node(op, inputs, outputs, domain=domain, **attributes)


def graph(*nodes, width=2, dtype=np.float32, opset=3, outputs=None, **constants):
    """The input is X, and the outputs are the last node's."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    body = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("X", kind, [None, width])],
        [helper.make_empty_tensor_value_info(name) for name in outputs or nodes[-1].output],
        [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", opset)]
    return helper.make_model(body, opset_imports=opsets, ir_version=10)


def saved(model, scratch):
    (scratch / "model").write_bytes(model.SerializeToString())
    return scratch / "model"


def refusal_of(model, scratch):
    return refusal("verify", saved(model, scratch))


class Runtime:
    def __init__(self, model):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        self.inputs = model.graph.input

    def run(self, rows):
        """The labels or the values, and a classifier's second output."""
        feeds, start = {}, 0
        for port in self.inputs:
            tensor = port.type.tensor_type
            own = rows[:, start : start + tensor.shape.dim[1].dim_value]
            feeds[port.name] = own.astype(helper.tensor_dtype_to_np_dtype(tensor.elem_type))
            start += own.shape[1]
        outputs = self.session.run(None, feeds)
        if isinstance(outputs[-1], list):
            outputs[-1] = np.array([list(row.values()) for row in outputs[-1]])
        return outputs[0], outputs[-1]

    def edges(self, rows):
        """Pairs of rows a double apart in one feature, between which the outputs jump."""
        low = np.nan_to_num(rows[:120], posinf=9, neginf=-9)
        high, changed = low.copy(), np.eye(rows.shape[1], dtype=bool)
        changed = changed[np.arange(len(low)) % len(changed)]
        high[changed] = np.roll(low, 1, axis=0)[changed]
        start = self.run(low)[1].reshape(len(low), -1)
        for _ in range(64):
            middle = (low + high) / 2
            same = (self.run(middle)[1].reshape(len(low), -1) == start).all(axis=1, keepdims=True)
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        return np.vstack([low, high])


def thresholds_of(model):
    for own in model.graph.node:
        values = {a.name: helper.get_attribute_value(a) for a in own.attribute}
        for name in ("nodes_values", "nodes_values_as_tensor", "nodes_splits"):
            if isinstance(found := values.get(name, []), onnx.TensorProto):
                found = onnx.numpy_helper.to_array(found)
            pairs = zip(values.get("nodes_featureids", []), found, strict=False)
            yield from ((f, x) for f, x in pairs if abs(x) < 1e38)


def agree(model, rows, scratch, probabilities=False, on_edges=True):
    """Trees are also tried on and beside their thresholds. Returns what the command noted."""
    runtime = Runtime(model)
    if on_edges and any(own.op_type.startswith("Tree") for own in model.graph.node):
        rows = np.vstack([beside(rows, thresholds_of(model)), runtime.edges(rows)])
    expected, second = runtime.run(rows)
    if len(model.graph.input) > 1:
        rows = pd.DataFrame(rows, columns=[port.name for port in model.graph.input])
    return check(saved(model, scratch), rows, expected, second if probabilities else None)
