"""A scikit-learn tree or forest as nested ifs, compiled at -O2."""

import ctypes
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

# The call for each row is kept, as it is for innet.
LOOP = """
void engine_each_row(void* unused, const float* values, size_t rows, size_t features,
                     unsigned* labels) {
  for (size_t r = 0; r < rows; ++r) labels[r] = classify(values + r * features);
}
"""


def branches(tree: Any, node: int, alone: bool) -> str:
    if tree.children_left[node] < 0:
        shares = tree.value[node, 0]
        if alone:
            return f"return {shares.argmax()};"
        return "".join(f"sums[{k}] += {float(x).hex()};" for k, x in enumerate(shares) if x)
    # The greatest float that goes left, so that no value is widened to a double.
    bound = np.float32(tree.threshold[node])
    if bound > tree.threshold[node]:
        bound = np.nextafter(bound, np.float32(-np.inf))
    left = branches(tree, tree.children_left[node], alone)
    right = branches(tree, tree.children_right[node], alone)
    return f"if (x[{tree.feature[node]}] <= {float(bound).hex()}f) {{{left}}} else {{{right}}}\n"


def compile_ifs(estimator: Any, folder: Path) -> ctypes.CDLL:
    """A library with `engine_each_row`, as engine_bridge.cpp has it."""
    source = "#include <stddef.h>\n"
    if hasattr(estimator, "tree_"):
        body = branches(estimator.tree_, 0, True)
    else:
        classes = len(estimator.classes_)
        body = f"double sums[{classes}] = {{0}}; unsigned best = 0;"
        for t, member in enumerate(estimator.estimators_):
            own = branches(member.tree_, 0, False)
            source += f"static void tree_{t}(const float* x, double* sums) {{{own}}}"
            body += f"tree_{t}(x, sums);"
        body += f"for (unsigned k = 1; k < {classes}; ++k) if (sums[k] > sums[best]) best = k;"
        body += "return best;"
    source += f"__attribute__((noinline)) static unsigned classify(const float* x) {{{body}}}{LOOP}"
    library = folder / "ifs.so"
    command = ["cc", "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", str(library)]
    subprocess.run(command, input=source, text=True, check=True)
    return ctypes.CDLL(str(library))
