"""A full disk or a closed pipe gives one line of error, and no half-written output."""

import os
import resource
import shutil
import subprocess

import pytest
from acl import EXAMPLE_RULES
from packets import PCAP_HEADER, pcap_records, varied_frames
from support import BUILD, EXAMPLE, ROOT, innet, refusal
from test_control import FILES, NEW, OLD, P4, ROOM

ROWS = EXAMPLE / "rows.csv"
GROUPS = ROOT / "tests" / "sinc" / "groups-v1.json"
DEPLOYMENT = FILES / "deployment-v1.json"
TRAIN = ["train", ROWS, "--label", "xgboost", "--model", "tree"]

# Each takes -o. They run in the folder `inputs`.
FILLING_A_DIRECTORY = {
    **{
        to: ["compile", OLD, "--target", to]
        for to in ("p4-v1model", "p4-tna", "microc", "cuda", "xdp")
    },
    "ifs": ["compile", "tree.json", *P4, "--nested-ifs"],
    "headroom": ["compile", OLD, *P4, "--headroom", ROOM],
    "rules": ["compile", EXAMPLE_RULES, *P4],
    "train-target": [*TRAIN, *P4],
    "sinc-p4": ["sinc", "p4", GROUPS],
}
NEEDING_A_NEW_DIRECTORY = {
    "entries": ["entries", "v1", "--p4info", FILES / "p4info.txtpb"],
    "diff": ["diff", DEPLOYMENT, NEW, "--dump", FILES / "dump.txt"],
}
WRITING_A_FILE = {
    "train": TRAIN,
    "cascade": ["cascade", "tree.json", *(f"--classes={k}=class{k}" for k in range(4))],
}
WRITING = FILLING_A_DIRECTORY | NEEDING_A_NEW_DIRECTORY | WRITING_A_FILE

PRINTING = {
    "predict": ["predict", OLD, ROWS],
    "predict-with-a-note": ["predict", OLD, ROWS, "--sample", ROWS],
    "features": ["features", "frames.pcap"],
    "classify": ["classify", EXAMPLE_RULES, "frames.pcap"],
    "evaluate": ["evaluate", OLD, ROWS, "--label", "xgboost"],
    "evaluate-json": ["evaluate", OLD, ROWS, "--label", "xgboost", "--json"],
    "verify": ["verify", OLD],
    "compile": ["compile", OLD, *P4, "-o", "out"],
    "importance": [*TRAIN, "--importance", "-o", "again.json"],
    "diff": ["diff", DEPLOYMENT, NEW],
    "dissector": ["sinc", "dissector"],
    "server": ["sinc", "egress", "--listen", "127.0.0.1:0"],
    "help": ["--help"],
    "version": ["--version"],
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    innet(*TRAIN, "-o", folder / "tree.json")
    (folder / "frames.pcap").write_bytes(PCAP_HEADER + pcap_records(varied_frames()))
    (folder / "v1").mkdir()
    shutil.copy(DEPLOYMENT, folder / "v1" / "deployment.json")
    return folder


def contents(folder):
    """Hidden files and empty folders too."""
    found = folder.rglob("*")
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in found}


def files_of_at_most(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def failure(arguments, **options):
    command = [BUILD / "bin" / "innet", *map(str, arguments)]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=60, **options)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    return done.stderr


@pytest.mark.parametrize("name", WRITING)
def test_a_file_that_lacks_room_for_its_last_byte_leaves_all_as_it_was(name, inputs, tmp_path):
    innet(*WRITING[name], "-o", tmp_path / "out", cwd=inputs)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    limit = files_of_at_most(max(path.stat().st_size for path in files) - 1)
    before = contents(tmp_path)

    places = ["new" if name in WRITING_A_FILE else "new/deeper"]
    for place in places if name in NEEDING_A_NEW_DIRECTORY else [*places, "out"]:
        message = refusal(*WRITING[name], "-o", tmp_path / place, cwd=inputs, preexec_fn=limit)
        assert message.startswith(f"innet: {tmp_path / place}")
        assert message.endswith(": cannot be written: File too large\n")
        assert contents(tmp_path) == before


@pytest.mark.parametrize("name", WRITING_A_FILE)
def test_a_model_sent_to_a_full_device_or_a_closed_pipe(name, inputs):
    assert "/dev/full: cannot be written: No space" in refusal(
        *WRITING[name], "-o", "/dev/full", cwd=inputs
    )
    with closed_pipe() as pipe:
        message = failure([*WRITING[name], "-o", "/dev/stdout"], cwd=inputs, stdout=pipe)
    assert message == "innet: /dev/stdout: cannot be written: Broken pipe\n"


def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return open(writing, "wb")


@pytest.mark.parametrize("name", PRINTING)
def test_standard_output_on_a_full_device_or_a_closed_pipe(name, inputs):
    with open("/dev/full", "wb") as full, closed_pipe() as pipe:
        for out, cause in ((full, "No space left on device"), (pipe, "Broken pipe")):
            message = failure(PRINTING[name], cwd=inputs, stdout=out)
            assert message == f"innet: standard output: cannot be written: {cause}\n"


def test_a_standard_output_that_is_not_open():
    arguments = ["predict", OLD, "-"]
    message = failure(arguments, input=ROWS.read_text(), preexec_fn=lambda: os.close(1))
    assert message == "innet: standard output: cannot be written: Bad file descriptor\n"


@pytest.mark.parametrize("name", ["predict", "features", "classify", "evaluate", "dissector"])
def test_a_file_as_standard_output_loses_the_part_that_was_written(name, inputs, tmp_path):
    before = b"an earlier line\n" * 1000
    (tmp_path / "log").write_bytes(before)
    with open(tmp_path / "log", "ab") as log:
        limit = files_of_at_most(len(before) + 10)
        assert "standard output" in failure(
            PRINTING[name], cwd=inputs, stdout=log, preexec_fn=limit
        )
    assert (tmp_path / "log").read_bytes() == before


def test_no_room_to_hold_standard_output_back(tmp_path):
    options = {"env": os.environ | {"TMPDIR": str(tmp_path)}, "preexec_fn": files_of_at_most(100)}
    header, rows = ROWS.read_text().split("\n", 1)
    for copies in (1, 50):  # The write fails at the end, and on the way.
        message = refusal("predict", OLD, "-", input=f"{header}\n{rows * copies}", **options)
        assert message.startswith(f"innet: {tmp_path} (TMPDIR): ")
        assert contents(tmp_path) == {}


def with_own_mounts(folder, script, *arguments):
    """Runs a script in which "$@" is innet with the arguments. Returns its standard error."""
    isolate = ["unshare", "--map-root-user", "--mount"]
    probe = [*isolate, "mount", "-t", "tmpfs", "none", folder]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip("this user cannot mount a tmpfs in a namespace of its own")
    command = [*isolate, "sh", "-ec", script, "sh", BUILD / "bin" / "innet", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "", 1), done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("ending", "arguments", "emptied"),
    [
        ("-o disk", FILLING_A_DIRECTORY["microc"], {}),
        ("-o disk/new", FILLING_A_DIRECTORY["train-target"], {}),
        ("-o disk/old.json", ["train", ROWS, "--label", "xgboost", "--model", "forest"], {}),
        ("> disk/labels.csv", ["predict", OLD, "many.csv"], {"labels.csv": b""}),
    ],
)
def test_a_disk_that_fills_up(ending, arguments, emptied, tmp_path):
    header, rows = ROWS.read_text().split("\n", 1)
    (tmp_path / "many.csv").write_text(f"{header}\n{rows * 200}")
    script = f"""
        mkdir disk && mount -t tmpfs -o size=12k none disk
        echo '{{"format":"innet-model"}}' > disk/old.json
        "$@" {ending} && exit 1 || test $? = 2
        cp -r disk after"""
    assert "No space left on device" in with_own_mounts(tmp_path, script, *arguments)
    assert contents(tmp_path / "after") == {"old.json": b'{"format":"innet-model"}\n'} | emptied


def test_a_last_file_that_cannot_be_replaced_brings_the_others_back(tmp_path):
    innet("compile", NEW, *P4, "-o", tmp_path)
    before = contents(tmp_path)
    script = 'mount --bind report.html report.html; "$@" && exit 1 || test $? = 2'
    message = with_own_mounts(tmp_path, script, "compile", OLD, *P4, "-o", ".")
    assert "report.html: cannot be written: Device or resource busy" in message
    assert contents(tmp_path) == before


def test_compiling_again_removes_only_the_earlier_models_engines(tmp_path):
    out, fresh, microc = tmp_path / "out", tmp_path / "fresh", ["--target", "microc"]
    innet("compile", OLD, *microc, "-o", fresh)
    innet("compile", EXAMPLE / "model.json", *microc, "-o", out)
    first, second, *others = sorted(contents(out).keys() - contents(fresh).keys())
    assert others
    copy = (out / second).read_bytes()
    own = {first: b"/* Rewritten. */", "feature_59.c": copy, "kept.c": copy}
    for name, text in own.items():
        (out / name).write_bytes(text)
    (out / "run.sh").chmod(0o700)

    innet("compile", OLD, *microc, "-o", out)
    assert contents(out) == contents(fresh) | own
    assert (out / "run.sh").stat().st_mode & 0o777 == 0o700


def test_rules_remove_a_models_page_but_not_the_users(tmp_path):
    innet("compile", OLD, *P4, "-o", tmp_path)
    innet("compile", EXAMPLE_RULES, *P4, "-o", tmp_path)
    assert contents(tmp_path).keys() == {
        "main.p4",
        "model.p4",
        "commands.txt",
        "report.json",
        ".innet-manifest",
    }
    (tmp_path / "report.html").write_text("<title>Mine</title>")
    innet("compile", EXAMPLE_RULES, *P4, "-o", tmp_path)
    assert (tmp_path / "report.html").read_text() == "<title>Mine</title>"
