"""The scenes of sinc_scenes.py, on `innet sinc serve` and on BMv2."""

import contextlib
import math
import os
import subprocess
import sys

import pytest
import sinc_scenes
from sinc import write_groups
from support import BUILD, innet
from switch import ISOLATE, why_unavailable


@pytest.fixture
def served(tmp_path):
    """Gives a function that starts a client, and one that kills the switch and starts another."""
    groups = write_groups(tmp_path, *sinc_scenes.GROUPS)
    with contextlib.ExitStack() as running:

        def serve(address):
            running.close()
            command = [BUILD / "bin" / "innet", "sinc", "serve", groups, "--listen", address]
            switch = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            running.enter_context(switch)
            running.callback(switch.kill)
            return switch.stdout.readline().split()[-1]

        address = serve("0")
        with sinc_scenes.puppets(tmp_path, address) as start:
            yield start, lambda: serve(address)


def test_a_killed_switch_repeats_no_number_and_grants_no_lock_twice(served):
    sinc_scenes.restarts_are_safe(*served)


def test_each_float_sum_is_the_exact_one_rounded_once(served):
    sinc_scenes.floats_are_exact(served[0], 3000)


def test_the_expected_sums_are_those_of_fsum():
    for terms in sinc_scenes.awkward_terms("double", 3000):
        if all(abs(term) < 1e307 for term in terms):
            assert sinc_scenes.nearest_sum("double", terms) == math.fsum(terms)


def test_bmv2_restarts_as_safely_and_sums_as_exactly(tmp_path):
    if reason := why_unavailable():
        pytest.skip(reason)
    veth = [*ISOLATE, "ip", "link", "add", "type", "veth"]
    if subprocess.run(veth, capture_output=True).returncode != 0:
        pytest.skip("a veth cannot be made")
    innet("sinc", "p4", write_groups(tmp_path, *sinc_scenes.GROUPS), "-o", tmp_path)
    subprocess.run(["p4c-bm2-ss", "main.p4", "-o", "main.json"], cwd=tmp_path, check=True)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [*ISOLATE, sys.executable, sinc_scenes.__file__]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)
