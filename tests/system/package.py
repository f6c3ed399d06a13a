"""The Python package of the build directory."""

import importlib
import os
import subprocess
import sys

import pytest
from support import BUILD

FOLDER = BUILD / "python"
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(FOLDER)}

if not list(FOLDER.glob("innet/_core.*.so")):
    pytest.skip("the build has no Python package: see INNET_BUILD_PYTHON", allow_module_level=True)
sys.path.insert(0, str(FOLDER))
innet = importlib.import_module("innet")


def python(*arguments, **options):
    """What another Python prints, with that package."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, env=ENVIRONMENT, capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
