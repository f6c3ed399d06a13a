"""XDP programs on other kernels than the running one, which QEMU boots with no network device."""

import json
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from acl import EXAMPLE_RULES, Rules, shared_rules
from packets import PCAP_HEADER, pcap_records, reply, request, varied_frames
from support import EXAMPLE, ROOT, innet, table, write_schema
from test_bmv2 import packet_for, request_for
from test_xdp_state import host_rows
from tshark import FIELDS
from xdp_kernel import DROP, FIRST_RULE, NOT_IP, PASS, TX, counted_rules
from xdp_models import branches_case, compile_xdp, field, memo_case, stump_model
from xdp_rules import (
    frame_for,
    host_decisions,
    prefix_list,
    random_frames,
    random_rules,
    tangled_rules,
)
from xgboost import XGBClassifier

FOLDER = Path(os.environ.get("INNET_TEST_KERNELS", ROOT / "build" / "kernels"))
KERNELS = sorted(FOLDER.glob("vmlinuz-*"))
ROWS, SCHEMA = EXAMPLE / "rows.csv", EXAMPLE / "schema.json"


def why_unavailable():
    for tool in ("qemu-system-x86_64", "clang", "cpio", "pkg-config"):
        if not shutil.which(tool):
            return f"{tool} is not on PATH"
    if subprocess.run(["pkg-config", "--exists", "libbpf >= 1"]).returncode != 0:
        return "libbpf-dev is not installed"
    return None if KERNELS else f"{FOLDER} holds no vmlinuz-*; scripts/fetch-kernel puts one there"


UNAVAILABLE = why_unavailable()
pytestmark = pytest.mark.skipif(UNAVAILABLE is not None, reason=str(UNAVAILABLE))


def host_labels(arguments, rows, classes):
    return [[*classes, ""].index(row["label"]) for row in host_rows(arguments, rows)]


def classifier_case(arguments, folder):
    """An object file, and frames with the verdict, the count and the reply that each should get."""
    path, report = compile_xdp(arguments, folder), json.loads((folder / "report.json").read_text())
    features, rows = report["features"], table(ROWS.read_text())[1][:40]
    labels = host_labels(arguments, ROWS, report["classes"])[:40]
    assert len(set(labels)) > 1
    runs = [
        (request_for(features, row), (TX, label, reply(struct.pack("!I", label))))
        for row, label in zip(rows, labels, strict=True)
    ]
    if all("field" in feature for feature in features):
        frames = [packet_for(features, row, i) for i, row in enumerate(rows)]
        runs += header_runs(arguments, [*filter(None, frames), *varied_frames()], folder)
    return path, runs


def header_runs(arguments, frames, folder, classes=None):
    (folder / "frames.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    classes = classes or json.loads((folder / "report.json").read_text())["classes"]
    labels = host_labels(arguments, folder / "frames.pcap", classes)
    return [(frame, (PASS, label, b"")) for frame, label in zip(frames, labels, strict=True)]


def trained_case(kind, folder):
    folder.mkdir()
    options = ["--model", kind, "--schema", SCHEMA, "--label", "xgboost"]
    innet("train", ROWS, *options, "-o", folder / "model.json")
    return classifier_case([folder / "model.json"], folder)


def large_case(folder):
    """It reads every field, and takes several functions."""
    folder.mkdir()
    rows = np.random.default_rng(1).integers(0, 256, (150, len(FIELDS)))
    model = XGBClassifier(n_estimators=150, max_depth=4, learning_rate=0.01, colsample_bytree=0.8)
    model.set_params(min_child_weight=0).fit(rows, np.arange(150) % 2).save_model(folder / "m.json")
    schema = write_schema(folder / "s.json", FIELDS, ["u32"] * len(FIELDS), FIELDS)
    arguments = [folder / "m.json", "--schema", schema]
    path = compile_xdp(arguments, folder)
    assert "part_1" in (folder / "main.c").read_text()
    runs = [
        (request(row.astype(">u4").tobytes()), (TX, label, reply(struct.pack("!I", label))))
        for row, label in zip(rows[:40], model.predict(rows[:40]), strict=True)
    ]
    return path, runs + header_runs(arguments, varied_frames(), folder)


def policy_case(folder):
    """It has state, and a policy with every kind of action."""
    model = stump_model(folder, [field("flow.packets"), field("host.packets")], threshold=2.5)
    high = {"drop": True, "stick": True, "controller": True, "mirror": 1}
    policy = {"classes": {"low": {"limit": 10**9, "dscp": 5}, "high": high}}
    (folder / "policy.json").write_text(json.dumps(policy))
    arguments = [model, "--flow-slots", 64, "--host-slots", 64]
    path = compile_xdp([*arguments, "--policy", folder / "policy.json"], folder)
    runs = header_runs(arguments, varied_frames(), folder)
    assert {label for _, (_, label, _) in runs} == {0, 1, 2}
    return path, [(frame, (DROP if own[1] == 1 else PASS, *own[1:])) for frame, own in runs]


def regressor_case(folder):
    folder.mkdir()
    innet("train", ROWS, "--model", "pca", "--schema", SCHEMA, "-o", folder / "model.json")
    path = compile_xdp([folder / "model.json"], folder)
    report = json.loads((folder / "report.json").read_text())
    values = table(innet("predict", folder / "model.json", ROWS, "--mapping", "lookup").stdout)[1]
    runs = []
    for row, own in zip(table(ROWS.read_text())[1][:10], values, strict=False):
        pairs = zip(own, report["outputs"], strict=True)
        fields = [round((float(y) - output["offset"]) / output["scale"]) for y, output in pairs]
        answer = reply(struct.pack(f"!{len(fields)}Q", *fields))
        runs.append((request_for(report["features"], row), (TX, 0, answer)))
    return path, runs


def rules_case(rules, frames, folder):
    """It leaves out the frames that no rule decides, which have several counters."""
    path = compile_xdp([rules], folder)
    counters = {rule[0]: counter for counter, rule in enumerate(counted_rules(path), FIRST_RULE)}
    pairs = zip(frames, host_decisions(rules, frames, folder), strict=True)
    runs = [(f, (DROP if denied else PASS, counters[p], b"")) for f, (p, denied) in pairs if p >= 0]
    assert len({counter for _, (_, counter, _) in runs}) > 3
    return path, [*runs[:60], (bytes(60), (PASS, NOT_IP, b""))]


def rules_cases(folder):
    """Between them they have every step of a lookup, and a chain of indexes."""
    folder.mkdir()
    sources = {"example": EXAMPLE_RULES, "tangled": tangled_rules(folder / "tangled.rules")}
    for name in os.environ.get("INNET_TEST_RULES", "").split():
        sources[name] = shared_rules(f"classbench/{name}", folder)
    frames = {name: [*map(frame_for, Rules(path).probes(60))] for name, path in sources.items()}
    sources["prefixes"] = folder / "prefixes.txt"
    frames["prefixes"] = prefix_list(sources["prefixes"], 100_000 if len(frames) > 2 else 8_000)
    for version in (4, 6):
        sources[f"ipv{version}"] = path = folder / f"ipv{version}.rules"
        path.write_text(random_rules(version, 100))
        frames[f"ipv{version}"] = varied_frames() + random_frames(300)
    return {n: rules_case(path, frames[n], folder / f"{n}.out") for n, path in sources.items()}


def lists_case(folder):
    """Lists on ports and on addresses, before a model with state."""
    model = stump_model(folder, [field("flow.packets")], threshold=2.5)
    (folder / "allow").write_text("@0.0.0.0/0 0.0.0.0/0 0 : 65535 80 : 80 0x06/0xFF\n")
    (folder / "block").write_text("::/1\n")
    arguments = [
        model,
        "--flow-slots",
        64,
        "--allow",
        folder / "allow",
        "--block",
        folder / "block",
    ]
    path = compile_xdp(arguments, folder)
    runs = header_runs(
        arguments, varied_frames(), folder, ["low", "high", "allow-listed", "block-listed"]
    )
    assert {label for _, (_, label, _) in runs} == {0, 1, 2, 3, 4}
    return path, [(frame, (DROP if own[1] == 3 else PASS, *own[1:])) for frame, own in runs]


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    """An initramfs, and for each of its programs, by name, what its frames should give."""
    folder = tmp_path_factory.mktemp("guest")
    cases = {kind: trained_case(kind, folder / kind) for kind in ("tree", "forest", "bayes")}
    cases["boosting"] = classifier_case([EXAMPLE / "model.json", "--schema", SCHEMA], folder / "b")
    cases["floats"] = classifier_case([EXAMPLE / "model.json"], folder / "floats")
    cases["large"] = large_case(folder / "large")
    cases["branches"] = branches_case(folder / "branches", 50)
    cases["memo"] = memo_case(folder / "memo", 50)
    cases["policy"] = policy_case(folder / "policy")
    cases["regressor"] = regressor_case(folder / "regressor")
    cases["lists"] = lists_case(folder / "lists")
    cases |= rules_cases(folder / "rules")

    root = folder / "root"
    root.mkdir()
    for number, (path, runs) in enumerate(cases.values()):
        shutil.copy(path, root / f"{number}.o")
        records = (struct.pack("<I", len(frame)) + frame for frame, _ in runs)
        (root / f"{number}.frames").write_bytes(b"".join(records))
    source = Path(__file__).with_name("xdp_guest.c")
    subprocess.run(["clang", "-Wall", "-Werror", source, "-lbpf", "-o", root / "init"], check=True)
    for library in re.findall(r"/\S+", subprocess.check_output(["ldd", root / "init"], text=True)):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    names = "\n".join(sorted(str(path.relative_to(root)) for path in root.rglob("*")))
    command = ["cpio", "--quiet", "-o", "-H", "newc", "-O", folder / "initramfs"]
    subprocess.run(command, input=names, text=True, cwd=root, check=True)
    return folder / "initramfs", {name: [x for _, x in runs] for name, (_, runs) in cases.items()}


@pytest.mark.parametrize("image", KERNELS or [None], ids=lambda path: path and path.name)
def test_every_shape_of_program_loads_and_labels(image, guest):
    initramfs, expected = guest
    command = ["qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nodefaults", "-nic", "none"]
    command += ["-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", image]
    command += ["-initrd", initramfs, "-append", "console=ttyS0 loglevel=1 panic=-1"]
    printed = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, timeout=600)
    lines = re.findall(r"^frame (\d+) (\d+) (\d+) (\w*)$", printed, re.MULTILINE)
    complaints = re.sub(r"(?m)^frame .*\n", "", printed)[-3000:]
    for number, (name, runs) in enumerate(expected.items()):
        got = [(int(v), int(k), bytes.fromhex(out)) for n, v, k, out in lines if int(n) == number]
        assert got == runs, f"{name}: {complaints}"
