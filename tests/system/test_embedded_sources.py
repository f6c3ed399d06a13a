"""The headers that scripts/embed-sources makes of the files in targets/."""

import shutil
import subprocess
import sys

from support import ROOT


def embed(root, *options):
    command = [sys.executable, root / "scripts" / "embed-sources", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stderr


def test_the_committed_headers_are_current():
    assert embed(ROOT, "--check") == (0, "")


def test_an_edit_and_a_header_left_over_are_found_and_mended(tmp_path):
    for folder in ("scripts", "targets", "include/innet/codegen", "include/innet/io"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    generated = tmp_path / "include" / "innet" / "codegen" / "generated"
    with (tmp_path / "targets" / "p4" / "requests.p4").open("a") as shared:
        shared.write("/// A note.\nconst bit<8> ADDED = 1;\n")
    shutil.rmtree(tmp_path / "targets" / "cuda")

    status, complaints = embed(tmp_path, "--check")
    assert status == 1
    assert [line.split("/generated/")[1].split(";")[0] for line in complaints.splitlines()] == [
        "cuda.hpp has no source",
        "tna.hpp is out of date",
        "v1model.hpp is out of date",
    ]
    assert (generated / "cuda.hpp").exists()

    assert embed(tmp_path) == embed(tmp_path, "--check") == (0, "")
    assert not (generated / "cuda.hpp").exists()
    assert "5005;\nconst bit<8> ADDED = 1;\n" in (generated / "tna.hpp").read_text()
