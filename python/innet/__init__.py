"""Maps trained models and rule sets to match-action tables, proves them, and writes programs.

    model = innet.load(estimator)                      # or a model's file
    labels = model.predict(rows)                       # runs the tables
    program = innet.compile(model, target="p4-v1model")
    program.write("out")

An option is named as the command's flag is, so that `--max-entries 100` is `max_entries=100`.
"""

from ._core import version as __version__
from ._errors import Error, Note, Unproved
from ._model import Model, infer_schema, load
from ._packets import features
from ._programs import Compiled, compile, verify
from ._rules import Diff, Rules, diff, load_rules
from ._training import evaluate, train
from ._verdict import Verdict

__all__ = [
    "Compiled",
    "Diff",
    "Error",
    "Model",
    "Note",
    "Rules",
    "Unproved",
    "Verdict",
    "__version__",
    "compile",
    "diff",
    "evaluate",
    "features",
    "infer_schema",
    "load",
    "load_rules",
    "train",
    "verify",
]

# Tracebacks and pickles then have the public names, which stay when the modules change.
for _class in (Compiled, Diff, Error, Model, Note, Rules, Unproved, Verdict):
    _class.__module__ = __name__
