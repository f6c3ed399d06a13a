"""A field that a packet lacks, for a model that learnt it as missing, on the host and the targets.

The right labels are XGBoost's, for the fields that tshark finds.
"""

import json
import random
import shutil
import subprocess

import numpy as np
import pytest
from packets import NOT_IP, PCAP_HEADER, ethernet, ipv4, ipv6, pcap_records, tcp, udp
from support import innet, labels_of
from switch import run_switch, why_unavailable
from test_bmv2 import compile_p4, labelled
from test_tna import UNLIMITED, compile_tna, needs_switch
from test_xdp import label_of
from tofino import run_on_bmv2
from tshark import number
from xdp_kernel import Program
from xdp_models import compile_xdp
from xgboost import XGBClassifier

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="it needs tshark on PATH")

TYPES = {
    "eth.type": "u16",
    "vlan.id": "u12",
    "ip.src": "u32",
    "ip.dsfield": "u8",
    "tcp.srcport": "i9",
    "tcp.flags.syn": "u1",
    "udp.dstport": "u8",
    "udp.length": "i32",
}


def random_frame(chance):
    """Each field is absent, 0 or something else."""
    port, address = chance.choice([0, 200]), chance.choice([bytes(4), b"\x7f" * 4])
    segment, datagram = tcp(port, 1, chance.choice([0, 2])), udp(1, port)
    protocol, payload = chance.choice([(6, segment), (17, datagram), (253, bytes(20))])
    later = chance.choice([0, 0, 0, 1])
    frame = chance.choice(
        [
            *[ethernet(0x0800, ipv4(protocol, payload, fragment=later, addresses=address * 2))] * 3,
            *[ethernet(0x86DD, ipv6(protocol, payload))] * 2,
            chance.choice(NOT_IP[:2]),
        ]
    )
    tag = chance.choice([b"", b"", b"\x88\xa8\0\7", b"\x81\0\0\0", b"\x81\0\0\7"])
    return frame if frame in NOT_IP else frame[:12] + tag + frame[12:]


def tshark_values(capture):
    names = [*TYPES, "ipv6.tclass"]
    command = ["tshark", "-nr", capture, "-T", "fields", "-o", "ip.defragment:FALSE"]
    lines = subprocess.check_output([*command, *(f"-e{name}" for name in names)], text=True)
    cells = [line.split("\t") for line in lines.splitlines()]
    rows = np.array([[number(cell) if cell else np.nan for cell in row] for row in cells])
    rows[:, 3] = np.fmax(rows[:, 3], rows[:, -1])
    return rows[:, :-1]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """The arguments that name the model, the frames, and XGBoost's labels."""
    folder, chance = tmp_path_factory.mktemp("absent"), random.Random(1)
    frames = sorted({random_frame(chance) for _ in range(2000)})
    (folder / "frames.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    rows = tshark_values(folder / "frames.pcap")
    # Training sees each field absent on its own, so that the model tests every one.
    gaps = np.random.default_rng(1).random((3000, len(TYPES))) < 0.5
    training = np.where(gaps, np.nan, np.nan_to_num(np.resize(rows, gaps.shape)))
    model = XGBClassifier(n_estimators=1, max_depth=8, min_child_weight=0, tree_method="exact")
    model.fit(training, gaps.sum(axis=1)).save_model(folder / "model.json")
    labels = model.predict(rows)
    for column in range(len(TYPES)):
        zeroed = rows.copy()
        zeroed[:, column] = np.nan_to_num(rows[:, column])
        assert (model.predict(zeroed) != labels).any(), column
    features = [{"name": n, "type": t, "field": n, "absent": "missing"} for n, t in TYPES.items()]
    (folder / "schema.json").write_text(json.dumps({"features": features}))
    return [folder / "model.json", "--schema", folder / "schema.json"], frames, labels.tolist()


def test_on_the_host(case):
    arguments, _, labels = case
    done = innet("predict", *arguments, arguments[0].with_name("frames.pcap"))
    assert labels_of(done) == list(map(str, labels))


def test_in_the_kernel(kernel, case, tmp_path):
    arguments, frames, labels = case
    with Program(compile_xdp(arguments, tmp_path)) as program:
        assert [label_of(program, frame) for frame in frames] == labels


def test_on_v1model(case, tmp_path):
    if reason := why_unavailable():
        pytest.skip(reason)
    arguments, frames, labels = case
    compile_p4(arguments, tmp_path)
    assert run_switch(tmp_path, frames, len(frames)) == [[], [*map(labelled, frames, labels)]]


@needs_switch
def test_on_the_stand_in_for_tna(case, tmp_path):
    arguments, frames, labels = case
    schema = tmp_path / "schema.json"  # With its missing value, a key must fit 32 bits there.
    schema.write_text(arguments[2].read_text().replace('32"', '31"'))
    compile_tna([arguments[0], "--schema", schema, *UNLIMITED], tmp_path)
    assert run_on_bmv2(tmp_path, frames, len(frames)) == [[], [*map(labelled, frames, labels)]]
