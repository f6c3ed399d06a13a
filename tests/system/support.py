"""What the system tests share: the built command, the shared models, and CSV."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

import export_sklearn
import joblib
import numpy as np
import pytest
import sklearn

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("INNET_BUILD_DIR", ROOT / "build"))
SHARED = ROOT.parent / "shared"
EXAMPLE = ROOT / "examples" / "traffic"


def innet(*arguments, status=0, **options):
    command = [BUILD / "bin" / "innet", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def refusal(*arguments, **options):
    done = innet(*arguments, status=2, **options)
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    return done.stderr


def table(text):
    """The header and the rows of a CSV."""
    header, *rows = csv.reader(io.StringIO(text))
    return header, rows


def labels_of(done):
    header, rows = table(done.stdout)
    assert header == ["label"]
    return [row[0] for row in rows]


def assert_close(done, expected, tolerance=1e-4):
    """Values within `tolerance`, relative to the largest."""
    header, rows = table(done.stdout)
    expected = np.asarray(expected, float).reshape(len(rows), -1)
    assert header == [f"y{i}" for i in range(expected.shape[1])]
    assert np.abs(np.array(rows, float) - expected).max() <= tolerance * np.abs(expected).max()


def write_schema(path, names, types, fields=None):
    features = [{"name": name, "type": kind} for name, kind in zip(names, types, strict=True)]
    for feature, field in zip(features, fields or [], strict=False):
        feature["field"] = field
    path.write_text(json.dumps({"features": features}))
    return path


def shared_case(name, scratch):
    """A shared case's folder, and the arguments that name its model and schema."""
    folder = SHARED / "models" / name
    if not folder.is_dir():
        pytest.skip("../shared/models is absent")
    model = next(folder.glob("model.*"))
    if model.suffix == ".joblib":
        if sklearn.__version__ != "1.9.1":
            pytest.skip("the shared joblib files need scikit-learn 1.9.1")
        export_sklearn.export(joblib.load(model), scratch / "model.json")
        model = scratch / "model.json"
    return folder, [model, "--schema", folder / "schema.json"]


def shared_data(name):
    if not (SHARED / "data" / name).exists():
        pytest.skip("../shared/data is absent")
    return SHARED / "data" / name


def landsat_sample(scratch):
    """The training rows of the peer-sat4 cases."""
    _, rows = table(shared_data("landsat-train.csv").read_text())
    lines = ["f0,f1,f2,f3", *(",".join(row[16:20]) for row in rows)]
    (scratch / "sample.csv").write_text("\n".join(lines))
    return scratch / "sample.csv"


def check_finds_grpc(command):
    """An installed command loads its module for gRPC, if the one in the build has any."""
    done = subprocess.run([command, "status", "absent"], capture_output=True, text=True)
    assert done.stderr == refusal("status", "absent")
    assert "give --inventory or --switch" in done.stderr or "without gRPC" in done.stderr
