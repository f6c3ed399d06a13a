"""Models that old versions of the libraries trained, against those versions' own predictions.

old_models/train.py made the archives. INNET_OLD_MODELS names a folder of others to try instead.
"""

import json
import os
import zipfile
from pathlib import Path

import pytest
from support import assert_close, innet, labels_of, refusal, table

FOLDER = Path(os.environ.get("INNET_OLD_MODELS", Path(__file__).parent / "old_models"))
CASES = [
    pytest.param(archive, case, id=f"{archive.stem}-{case}")
    for archive in sorted(FOLDER.glob("*.zip"))
    for case in (folder.name for folder in zipfile.Path(archive).iterdir())
]


@pytest.mark.parametrize(("archive", "case"), CASES)
def test_the_answers_are_those_of_the_version_that_trained_it(archive, case, tmp_path):
    with zipfile.ZipFile(archive) as files:
        model, rows = (files.extract(f"{case}/{name}", tmp_path) for name in ("model", "rows.csv"))
        expected = files.read(f"{case}/expected.csv").decode()
    if archive.stem.startswith("xgboost") and case.startswith("sparse"):
        # The file could be a dense array's, until it has what booster.set_attr adds.
        assert "sparse matrix" in refusal("predict", model, rows)
        document = json.loads(Path(model).read_text())
        document["learner"]["attributes"]["missing"] = "0"
        Path(model).write_text(json.dumps(document))
    done = innet("predict", model, rows)
    if expected.startswith("label"):
        assert labels_of(done) == [label for (label,) in table(expected)[1]]
    else:
        assert_close(done, table(expected)[1])
