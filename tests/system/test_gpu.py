"""The GPU code: run on the host, compiled for sm_90, and run on a GPU if there is one."""

import ctypes
import os
import random
import shutil
import subprocess

import numpy as np
import pytest
from acl import EXAMPLE_RULES, Rules
from support import ROOT, innet


def gpu_script(backend, scratch):
    settings = {"BACKEND": backend, "OPTIMIZE": "-O0", "HEADERS": "20000", "SCANNED": "2000"}
    environment = os.environ | settings | {"BUILD_DIR": str(scratch)}
    command = [ROOT / "scripts" / "gpu", EXAMPLE_RULES, "1500"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("standalone, one host thread") == 2
    return done.stdout


def test_the_openmp_back_end(tmp_path):
    assert gpu_script("omp", tmp_path).count("resident") == 4


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
def test_the_cuda_back_end(tmp_path):
    output = gpu_script("cuda", tmp_path)
    if "there is no GPU" in output:
        pytest.skip("both CUDA sources compiled for sm_90 and ran on the host, but there is no GPU")
    assert output.count("resident") == 6


def overlapping(chance):
    """Rules that need several indexes, and folded rows."""
    lows = [chance.randrange(45000) for _ in range(2)]
    ports = " ".join(f"{low} : {low + chance.randrange(20000)}" for low in lows)
    return f"@0.0.0.0/0 0.0.0.0/0 {ports} 0/0\n"


def scattered(chance):
    """IPv6 rules whose addresses are searched."""
    source = f"{chance.getrandbits(chance.choice((1, 16))):x}:{chance.getrandbits(16):x}::"
    return f"@{source}/{chance.choice((32, 70))} ::/0 0 : 65535 {chance.randrange(9)} : 9 6/255\n"


@pytest.mark.parametrize(
    ("make_rule", "count", "reached"),
    [
        (overlapping, 11000, ["if (first == ~0u)", "unfold(left"]),
        (scattered, 5000, ["advance(tables"]),
    ],
)
def test_the_compiled_source_agrees_with_a_linear_scan(make_rule, count, reached, tmp_path):
    chance = random.Random(1)
    path = tmp_path / "rules"
    path.write_text("".join(make_rule(chance) for _ in range(count)))
    innet("compile", path, "--target", "cuda", "--name", "acl", "-o", tmp_path)
    source = (tmp_path / "main.cu").read_text()
    assert all(source.count(text) > 1 for text in reached)
    flags = ["-x", "c++", "-std=c++17", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-fPIC"]
    subprocess.run(["c++", *flags, "-shared", "main.cu", "-o", "acl.so"], cwd=tmp_path, check=True)

    rules = Rules(path)
    headers = rules.probes(500)
    words = [
        value >> shift & 0xFFFFFFFF
        for header in headers
        for value, width in zip(header, rules.widths, strict=True)
        for shift in reversed(range(0, width, 32))
    ]
    words, answers = np.array(words, np.uint32), np.zeros(len(headers), np.int32)
    classify = ctypes.CDLL(tmp_path / "acl.so").acl_classify_on_host
    classify(words.ctypes, ctypes.c_size_t(len(headers)), answers.ctypes)
    assert answers.tolist() == rules.first_matches(headers)
