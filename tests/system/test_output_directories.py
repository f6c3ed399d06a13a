"""A run replaces only what innet wrote, and never leaves two runs' files side by side."""

import itertools
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import BUILD, EXAMPLE, innet, refusal
from test_control import FILES, NEW, OLD, P4
from test_output import (
    FILLING_A_DIRECTORY,
    NEEDING_A_NEW_DIRECTORY,
    ROWS,
    TRAIN,
    WRITING_A_FILE,
    contents,
    inputs,  # noqa: F401
)

MANIFEST, MARK = ".innet-manifest", "INNET-INCOMPLETE"
COMMANDS = FILLING_A_DIRECTORY | NEEDING_A_NEW_DIRECTORY
OWN = {"Makefile": b"all:\n", "main.json": b"{}", "notes": False, "notes/main.p4": b"// Mine."}


@pytest.fixture(scope="module")
def fresh(inputs, tmp_path_factory):  # noqa: F811
    """A folder with what each command writes to a new directory."""
    folder = tmp_path_factory.mktemp("fresh")
    for name, arguments in COMMANDS.items():
        innet(*arguments, "-o", folder / name, cwd=inputs)
    return folder


@pytest.fixture(autouse=True)
def among_the_inputs(inputs, monkeypatch):  # noqa: F811
    monkeypatch.chdir(inputs)


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


@pytest.mark.parametrize("name", FILLING_A_DIRECTORY)
def test_neither_the_users_file_nor_an_edited_one_is_replaced(name, fresh, tmp_path):
    first, *_, last = sorted(visible(fresh / name))
    own, edited = tmp_path / "own", shutil.copytree(fresh / name, tmp_path / "edited")
    own.mkdir()
    (own / last).write_text("Mine.")
    (edited / first).write_bytes((edited / first).read_bytes() + b"\n")
    before = contents(tmp_path)
    assert f"{own / last}: is your own file" in refusal(*COMMANDS[name], "-o", own)
    assert f"{edited / first}: was changed after" in refusal(*COMMANDS[name], "-o", edited)
    assert contents(tmp_path) == before


def test_a_link_and_a_copy_of_generated_source_are_the_users(fresh, tmp_path):
    (tmp_path / "main.p4").symlink_to(fresh / "p4-v1model" / "main.p4")
    (tmp_path / "main.c").write_bytes((fresh / "xdp" / "main.c").read_bytes() + b"// Mine.")
    assert "main.p4: is your own" in refusal(*COMMANDS["p4-v1model"], "-o", tmp_path)
    assert "main.c: is your own" in refusal(*COMMANDS["xdp"], "-o", tmp_path)


@pytest.mark.parametrize("listed", [True, False], ids=["manifest", "no-manifest"])
def test_each_run_leaves_only_its_own_files_and_the_users(listed, fresh, tmp_path):
    """innet 0.1 wrote no manifest. A model that none lists is never removed, so train is last."""
    for name, data in OWN.items():
        (tmp_path / name).write_bytes(data) if data else (tmp_path / name).mkdir()
    names = sorted(FILLING_A_DIRECTORY.keys() - {"train-target"})
    for name in [*names, "train-target", "train-target", *(["cuda"] if listed else [])]:
        innet(*COMMANDS[name], "-o", tmp_path)
        assert contents(tmp_path) == contents(fresh / name) | OWN, name
        if not listed:
            (tmp_path / MANIFEST).unlink()


def test_without_a_manifest_an_edit_is_told_by_its_time(fresh, tmp_path):
    out = shutil.copytree(fresh / "p4-v1model", tmp_path / "out")
    (out / MANIFEST).unlink()
    (out / "main.p4").write_text((out / "main.p4").read_text() + "// Mine.")
    os.utime(out / "main.p4", (time.time() + 60,) * 2)
    assert "main.p4: is your own" in refusal("compile", NEW, *P4, "-o", out)


def test_an_edited_file_that_is_not_in_the_way_stays(fresh, tmp_path):
    out = shutil.copytree(fresh / "xdp", tmp_path / "out")
    (out / "main.c").write_text("Mine.")
    assert "main.c: is of an earlier run" in innet(*COMMANDS["cuda"], "-o", out).stderr
    assert contents(out) == contents(fresh / "cuda") | {"main.c": b"Mine."}


def test_a_trained_model_that_is_compiled_in_place_stays_from_then_on(fresh, tmp_path):
    out = shutil.copytree(fresh / "train-target", tmp_path / "out")
    model = (out / "model.json").read_bytes()
    innet("compile", out / "model.json", "--target", "cuda", "-o", out)
    innet(*COMMANDS["cuda"], "-o", out)
    assert contents(out) == contents(fresh / "cuda") | {"model.json": model}
    innet(*TRAIN, "--max-depth", 1, *P4, "-o", out)
    assert (out / "model.json").read_bytes() != model


@pytest.mark.parametrize("name", WRITING_A_FILE)
def test_a_model_replaces_only_a_model(name, tmp_path):
    for file in (ROWS, EXAMPLE / "model.json"):  # The second is XGBoost's.
        own = shutil.copy(file, tmp_path / "own")
        assert f"{own}: is not an innet model" in refusal(*WRITING_A_FILE[name], "-o", own)
        assert own.read_bytes() == file.read_bytes()
    older = shutil.copy(OLD, tmp_path / "older")
    innet(*WRITING_A_FILE[name], "-o", older)
    assert older.read_bytes() != OLD.read_bytes()


def test_rows_on_standard_input_are_not_replaced(tmp_path):
    rows = shutil.copy(ROWS, tmp_path / "rows.csv")
    with open(rows) as stream:
        assert "not an innet model" in refusal("train", "-", *TRAIN[2:], "-o", rows, stdin=stream)


def test_overlapping_runs_take_turns(fresh, tmp_path):
    names = ["p4-v1model", "microc", "headroom", "rules", "sinc-p4", "xdp"]
    wholes = [contents(fresh / name) for name in names]

    def run(name, out):
        if name != "failing":
            return innet(*COMMANDS[name], "-o", out)
        return refusal(*COMMANDS["cuda"], "--name", "Bad", "-o", out)  # It removes what it made.

    with ThreadPoolExecutor(len(names) + 1) as pool:
        for turn in range(int(os.environ.get("INNET_OVERLAP_ROUNDS", "5"))):
            out = tmp_path / str(turn) / "out"
            list(pool.map(run, ["failing", *names], itertools.repeat(out)))
            assert contents(out) in wholes


def killed_at_rename(number, arguments):
    """Runs innet, and has strace kill it as it begins that rename. False if it made fewer."""
    probe = ["strace", "-o", os.devnull, "true"]
    if not shutil.which("strace") or subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip("it needs strace, and the right to trace")
    injection = f"inject=/^rename:signal=KILL:when={number}"
    command = [*probe[:3], "-e", injection, BUILD / "bin" / "innet", *arguments]
    quiet = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # LeakSanitizer cannot be traced.
    done = subprocess.run(command, capture_output=True, env=quiet, timeout=60)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


@pytest.mark.parametrize(
    ("earlier", "killed", "mending"),
    [("p4-tna", "headroom", "rules"), (None, "diff", "entries")],
)
def test_a_run_killed_at_any_step_is_recognised_and_mended(
    earlier, killed, mending, fresh, tmp_path
):
    old, new = visible(fresh / earlier) if earlier else {}, visible(fresh / killed)
    for step in itertools.count(1):
        out = tmp_path / str(step)
        if earlier:
            shutil.copytree(fresh / earlier, out)
        if not killed_at_rename(step, [*COMMANDS[killed], "-o", out]):
            break
        left = visible(out)
        if left.pop(MARK, None):
            assert left.items() <= old.items() or left.items() <= new.items()
            assert "report.json" not in left or left in (old, new)
            for source in (out, out / "deployment.json"):
                assert "incomplete" in refusal("diff", source, NEW)
            p4info = ["--p4info", FILES / "p4info.txtpb"]
            assert "incomplete" in refusal("entries", out, *p4info, "-o", tmp_path / "unused")
        else:
            assert left == old
        killed_at_rename(3, [*COMMANDS[mending], "-o", out])  # The mending is interrupted too.
        innet(*COMMANDS[mending], "-o", out)
        assert contents(out) == contents(fresh / mending)
    assert step > len(old) + len(new)
