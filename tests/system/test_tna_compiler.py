"""innet compile --run-compiler: with a script in the compiler's place, and with the real one."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from acl import EXAMPLE_RULES
from bfrt import Bfrt
from support import BUILD, EXAMPLE, innet, refusal
from tofino import find_includes

XGBOOST = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
needs_compiler = pytest.mark.skipif(
    not shutil.which("p4c-barefoot"), reason="p4c-barefoot is not on PATH"
)

# It keeps each program, and does to the nth what the nth of ANSWERS says.
FAKE = """
import os, pathlib, shutil, sys, time
here = pathlib.Path(sys.argv[0]).parent
turn = len(list(here.glob("*.p4")))
shutil.copy("main.p4", here / f"{turn}.p4")
answer = ANSWERS[turn]
if answer == "hang":
    (here / "new").write_text(str(os.getpid()))
    (here / "new").rename(here / "pid")
    time.sleep(200)
if isinstance(answer, str):
    sys.exit(answer)
os.makedirs("out/pipe")
pathlib.Path("out/pipe/main.bfa").write_text(f'''
stage 0 ingress:
  ternary_match a 0:
    row: [ 0, 1 ]
    column:
    - [ 0, 1 ]
    - 0
    input_xbar:
      column: 7
  action a$action_data:
    column: 4
    home_row:
    - 15
stage {answer - 1} egress:
  exact_match b 0:
    column: [ 2, 3, 4 ]
''')
"""


class Fake:
    def __init__(self, folder, *answers):
        self.folder, self.scratch, self.out = folder / "bin", folder / "a b;c", folder / "out"
        self.folder.mkdir()
        self.scratch.mkdir()
        script = self.folder / "p4c-barefoot"
        script.write_text(f"#!{sys.executable} -S\nANSWERS = {answers!r}{FAKE}")
        script.chmod(0o755)
        self.env = os.environ | {"PATH": str(self.folder), "TMPDIR": str(self.scratch)}
        self.flags = ["--target", "p4-tna", "--run-compiler", "-o", self.out]

    def programs(self):
        assert list(self.scratch.iterdir()) == []
        return [path.read_text() for path in sorted(self.folder.glob("*.p4"))]


@pytest.mark.parametrize("source", [XGBOOST, [EXAMPLE_RULES]])
def test_the_compilers_figures_stand_beside_the_estimate(source, tmp_path):
    fake = Fake(tmp_path, 7)
    summary = innet("compile", *source, *fake.flags, env=fake.env).stdout
    line = "the compiler places it in 7 stages, with 3 blocks of TCAM and 4 of SRAM"
    assert "by estimate it fits" in summary and line + "\n" in summary
    figures = json.loads((fake.out / "report.json").read_text())["fit"]["compiled"]
    assert figures == {"stages": 7, "tcam_blocks": 3, "sram_blocks": 4, "refused": 0}
    assert source != XGBOOST or line in (fake.out / "report.html").read_text()
    innet("compile", *source, "--target", "p4-tna", "-o", tmp_path / "plain")
    for folder in (fake.out, tmp_path / "plain"):
        assert fake.programs() == [(folder / "main.p4").read_text()]


def test_a_refused_layout_gives_way_to_the_next(tmp_path):
    fake = Fake(tmp_path, "error: PHV allocation was not successful", 13, 12)
    summary = innet("compile", *XGBOOST, *fake.flags, env=fake.env).stdout
    assert "in 12 stages" in summary and "after it refused 2 other layouts" in summary
    assert "equivalent: " in summary
    assert len(set(fake.programs())) == 3
    assert fake.programs()[2] == (fake.out / "main.p4").read_text()


@pytest.mark.parametrize(
    ("source", "answers", "cause"),
    [
        (XGBOOST, [16, 13], "refuses 2 layouts, the first: it takes 16 stages, and tofino1 has 12"),
        ([*XGBOOST, "--mapping", "paths"], ["a: error: b\nc"], "refuses the program: error: b\n"),
        ([EXAMPLE_RULES], ["no more"], "refuses the program: it exited with 1"),
        ([EXAMPLE_RULES, "--compiler-seconds", 1], ["hang"], "did not end within 1 seconds"),
    ],
)
def test_nothing_is_written_if_the_compiler_refuses(source, answers, cause, tmp_path):
    fake = Fake(tmp_path, *answers)
    message = refusal("compile", *source, *fake.flags, "--compiler-tries", 2, env=fake.env)
    assert message.count(source[0].name) == 1 and cause in message
    assert len(fake.programs()) <= len(answers) and not fake.out.exists()


def test_a_signal_ends_the_compiler_and_leaves_no_files(tmp_path):
    fake = Fake(tmp_path, "hang")
    command = [BUILD / "bin" / "innet", "compile", EXAMPLE_RULES, *fake.flags]
    with subprocess.Popen(command, env=fake.env) as process:
        while not (fake.folder / "pid").exists() and process.poll() is None:
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    with pytest.raises(ProcessLookupError):
        os.kill(int((fake.folder / "pid").read_text()), 0)
    assert len(fake.programs()) == 1 and not fake.out.exists()


def test_what_has_no_compiler_is_refused(tmp_path):
    def cause(*options):
        flags = ["--run-compiler", "-o", tmp_path / "out", *options]
        return refusal("compile", *XGBOOST, *flags, env=os.environ | {"PATH": str(tmp_path)})

    assert "needs p4c-barefoot" in cause("--target", "p4-tna")
    assert "needs --target p4-tna" in cause("--target", "p4-v1model")
    assert "needs the profile of a Tofino" in cause("--target", "p4-tna", "--profile", "bmv2")
    assert "a time limit above 0" in cause("--target", "p4-tna", "--compiler-seconds", 0)


def place(folder):
    """Compiles main.p4, leaving bf-rt.json. Returns the stages of the compiler's own report."""
    command = ["p4c-barefoot", "--target", "tofino", "--arch", "tna", "-I", find_includes()]
    command += ["-g", "-o", "bf", "--bf-rt-schema", "bf-rt.json", "main.p4"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=900)
    log = json.loads((folder / "bf" / "pipe" / "logs" / "resources.json").read_text())
    return log["resources"]["mau"]["mau_stages"]


@needs_compiler
def test_the_figures_are_those_of_the_compilers_own_report_and_the_entries_load(tmp_path):
    innet("compile", *XGBOOST, "--target", "p4-tna", "--run-compiler", "-o", tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    stages = place(tmp_path)
    assert report["fit"]["compiled"] == {
        "stages": len(stages),
        "tcam_blocks": sum(len(stage["tcams"]["tcams"]) for stage in stages),
        "sram_blocks": sum(len(stage["rams"]["srams"]) for stage in stages),
        "refused": 0,
    }
    bfrt = Bfrt.of_file(tmp_path / "bf-rt.json")
    bfrt.run(tmp_path / "entries.py")
    assert bfrt.entry_count() == report["entries"]
