"""Fixed point in CUDA."""

import shutil
import subprocess

import pytest
from support import ROOT


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
def test_fixed_compiles_in_a_kernel(tmp_path):
    flags = ["-std=c++20", "-arch=sm_90", "-Werror", "all-warnings", "-Iinclude", "-cubin"]
    command = ["nvcc", *flags, "tests/fixedpoint/kernel.cu", "-o", tmp_path / "kernel.cubin"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
