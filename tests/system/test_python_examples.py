"""The package as users get it and as the manual shows it."""

import io
import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from collections import Counter
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import support
from package import FOLDER, innet, python
from support import ROOT, check_finds_grpc, labels_of

EXAMPLES = ROOT / "examples"


def code_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_runs_the_readmes_example_in_a_new_environment(tmp_path):
    """It is not optimised, which would take minutes. NumPy and the rest are this environment's."""
    options = ["--no-build-isolation", "--no-deps", "--no-index"]
    options += ["-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"]
    options += ["-Ccmake.define.CMAKE_CXX_COMPILER=clang++"]
    run(sys.executable, "-m", "pip", "wheel", ROOT, *options, "-w", tmp_path)
    [wheel] = tmp_path.glob("innet-*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"innet/py.typed", "innet/_core.pyi"} <= set(names)
    assert all(name.startswith(("innet/", "innet-")) and ".pyc" not in name for name in names)

    prefix = tmp_path / "new"
    venv.create(prefix)
    own_python = prefix / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", own_python, "install", "--no-deps", wheel)
    [packages] = prefix.glob("lib/*/site-packages")
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
    assert "equivalent" in run(own_python, "-I", "-c", code_in("README.md"), cwd=tmp_path)
    assert "V1Switch" in (tmp_path / "out" / "main.p4").read_text()
    assert run(prefix / "bin" / "innet", "--version") == f"innet {innet.__version__}\n"
    check_finds_grpc(prefix / "bin" / "innet")


def test_the_guides_code_runs(tmp_path):
    python(EXAMPLES / "defence" / "make_captures.py", tmp_path / "captures")
    (tmp_path / "examples").symlink_to(EXAMPLES)
    python("-c", code_in("docs/python.md"), cwd=tmp_path)
    assert "V1Switch" in (tmp_path / "out" / "main.p4").read_text()


def test_the_notebook_goes_from_captures_to_p4(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(FOLDER))
    for name in ("TMPDIR", "IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(EXAMPLES / "captures_to_p4.ipynb", 4)
    nbclient.execute(notebook, cwd=EXAMPLES, timeout=600, startup_timeout=300)
    *_, accuracy, verdict, report, files = (
        cell.outputs[-1] for cell in notebook.cells if cell.get("outputs")
    )
    assert float(accuracy.data["text/plain"]) > 0.85
    assert "\nequivalent: " in verdict.data["text/plain"]
    assert report.data["text/html"].startswith("<iframe")
    [program] = [Path(line) for line in files.text.splitlines() if line.endswith("main.p4")]
    assert "V1Switch" in program.read_text()


def test_dask_scores_a_folder_as_the_command_does(tmp_path):
    python(EXAMPLES / "defence" / "make_captures.py", tmp_path)
    innet.train(tmp_path / "train", model="tree", flows=True).save(tmp_path / "model.json")
    printed = python(EXAMPLES / "score_with_dask.py", tmp_path / "model.json", tmp_path / "test")
    counts = pd.read_csv(io.StringIO(printed), index_col="capture")
    assert list(counts.index) == ["bot/0.pcap", "sensor/0.pcap"]
    for name, own in counts.iterrows():
        done = support.innet("predict", tmp_path / "model.json", tmp_path / "test" / name)
        assert Counter(dict(own)) == Counter(labels_of(done))
