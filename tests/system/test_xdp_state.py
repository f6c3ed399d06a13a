"""State and policies in the running kernel, against the host, by BPF_PROG_TEST_RUN."""

import json
import lzma
import os
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from flows import SECOND, STATE_FIELDS, TICK, Sent, capture_of, ideal_fields, read_capture, traffic
from packets import (
    NOT_IP,
    PCAP_HEADER,
    ethernet,
    ipv4,
    odd_frames,
    pcap_records,
    reply,
    request,
    udp,
    varied_frames,
)
from support import SHARED, innet, refusal, table
from tshark import FIELDS
from xdp_kernel import DROP, PASS, REDIRECT, TX, Program
from xdp_models import compile_xdp, field, stump_model
from xgboost import XGBClassifier

pytestmark = pytest.mark.usefixtures("kernel")

A, B = bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2])
EVERY_PACKET = {"other": "controller", "unlabelled": "controller", "events_per_second": 10**9}
BUSY = {
    "classes": {
        "0": {"forward": 7, "dscp": 46, "controller": True},
        "1": {"drop": True, "stick": True, "controller": True, "mirror": 3, "unsure_below": 0.65},
        "2": {"limit": 1, "dscp": 1},
    },
    "unsure": {"controller": True, "mirror": 4},
    "unsure_below": 0.5,
    "events_per_second": 3,
}


def with_policy(arguments, policy, folder):
    """The arguments with a policy, and an object file that takes its clock from the packets."""
    folder.mkdir(exist_ok=True)
    (folder / "policy.json").write_text(json.dumps(policy))
    arguments = [*arguments, "--policy", folder / "policy.json"]
    return arguments, compile_xdp(arguments, folder, "-DCLOCK_IN_MAC")


def events_of(program):
    """Each as its five-tuple, outcome, label, confidence and features."""
    for record in program.records("innet_events"):
        source, destination, *ports, version, protocol, confidence, _, outcome, label = (
            struct.unpack_from("<16s16sHHBBBBII", record)
        )
        ends = [address[12 * (version == 4) :] for address in (source, destination)]
        features = [value for (value,) in struct.iter_unpack("<q", record[64:])]
        yield (*ends, *ports, protocol), outcome, label, confidence, features


def with_dscp(frame, dscp):
    """For a frame with no tag. The checksum is worked out afresh."""
    (first,) = struct.unpack_from("!H", frame, 14)
    shift = 2 if first >> 12 == 4 else 6
    header = struct.pack("!H", first & ~(63 << shift) | dscp << shift) + frame[16:]
    if shift == 2:
        words = struct.unpack_from(f"!{2 * (header[0] & 15)}H", header)
        header = header[:10] + struct.pack("!H", -(sum(words) - words[5]) % 0xFFFF) + header[12:]
    return frame[:14] + header


def check_actions(program, frames, rows, classes):
    """Each frame gets the action of its row of `innet predict --policy`. Returns the events."""
    events = []
    for number, (frame, row) in enumerate(zip(frames, rows, strict=True)):
        action = dict(word.partition("=")[::2] for word in row["action"].split())
        verdict = DROP if "drop" in action else REDIRECT if "forward" in action else PASS
        changed = with_dscp(frame, int(action["dscp"])) if "dscp" in action else frame
        assert program.run(frame) == (verdict, changed), (number, row)
        copy = struct.pack("<II", int(action.get("mirror", 0)), len(frame)) + frame
        assert program.records("innet_copies") == [copy] * ("mirror" in action), (number, row)
        own = list(events_of(program))
        outcomes = [*(f"class:{name}" for name in classes), "unlabelled", "unsure"]
        expected = row["outcome"], row["label"], int(row.get("confidence") or 0)
        got = [(outcomes[event[1]], [*classes, ""][event[2]], event[3]) for event in own]
        assert got == [expected] * ("event" in action), (number, row)
        events += own
    return events


def host_rows(arguments, capture):
    header, rows = table(innet("predict", arguments[0], capture, *arguments[1:]).stdout)
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def boosted(tmp_path_factory):
    """A model of XGBoost's that has every state field, and three classes."""
    folder, packets = tmp_path_factory.mktemp("boosted"), traffic(1)
    rows = np.array([list(row.values()) for row in ideal_fields(packets)])
    labels = [(packet.length // 500 + packet.flags % 2) % 3 for packet in packets]
    model = XGBClassifier(n_estimators=4, max_depth=3, learning_rate=0.8).fit(rows, labels)
    model.save_model(folder / "model.json")
    schema = {"features": [field(name, "u32") for name in STATE_FIELDS]}
    (folder / "schema.json").write_text(json.dumps(schema))
    return [folder / "model.json", "--schema", folder / "schema.json"]


@pytest.mark.parametrize(("slots", "ways"), [(2**20, 4), (8, 4), (8, 2), (8, 1)])
def test_every_field_is_the_scripts_and_every_label_the_hosts(slots, ways, boosted, tmp_path):
    packets = traffic(slots + ways, start=2**32 * TICK - 40 * SECOND)  # The clock soon wraps.
    (tmp_path / "c.pcap").write_bytes(capture_of(packets))
    sizes = ["--flow-slots", slots, "--host-slots", slots, "--ways", ways]
    arguments, path = with_policy([*boosted, *sizes], EVERY_PACKET, tmp_path)
    rows, fields = host_rows(arguments, tmp_path / "c.pcap"), ideal_fields(packets, 60, slots, ways)
    with Program(path) as program:
        events = check_actions(program, [packet.frame() for packet in packets], rows, "012")
        totals = program.counts("innet_totals")
    assert [event[0] for event in events] == [packet[1:6] for packet in packets]
    assert [event[4] for event in events] == [list(row.values()) for row in fields]
    counts = {
        scope: Counter(row[f"{scope}.packets"] for row in fields) for scope in ("flow", "host")
    }
    assert totals[:3] == [counts["flow"][1], counts["flow"][0], counts["host"][0]]


@pytest.mark.parametrize("slots", [2**20, 16])
def test_every_action_is_the_hosts(slots, boosted, tmp_path):
    packets = traffic(slots, start=2**32 * TICK - 40 * SECOND)
    (tmp_path / "c.pcap").write_bytes(capture_of(packets))
    arguments, path = with_policy([*boosted, "--flow-slots", slots], BUSY, tmp_path)
    rows = host_rows(arguments, tmp_path / "c.pcap")
    seen = {(row["outcome"], row["action"]) for row in rows}
    assert len(seen) == 8, seen  # Each outcome, within its rate and past it.
    assert any(row["outcome"] == "class:1" and row["label"] != "1" for row in rows)  # It stuck.
    with Program(path) as program:
        check_actions(program, [packet.frame() for packet in packets], rows, "012")


def test_every_kind_of_frame_has_the_hosts_state_beside_every_header_field(tmp_path):
    """Features may also be narrow, signed and missing."""
    features = [field(name, "u32") for name in FIELDS] + [
        field(name, "u3") for name in STATE_FIELDS
    ]
    features += [field("flow.len.1", "i8") | {"name": "signed", "absent": "missing"}]
    model = stump_model(tmp_path, features)
    frames = [bytes(6) + frame[6:] for frame in (varied_frames() + odd_frames()) * 2]
    (tmp_path / "c.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    names = ",".join([*FIELDS, *STATE_FIELDS, "flow.len.1"])
    expected = []
    for row in table(innet("features", tmp_path / "c.pcap", "--fields", names).stdout)[1]:
        values = [int(cell) for cell in row]
        narrowed = [min(value, 7) for value in values[len(FIELDS) : -1]]
        expected.append([*values[: len(FIELDS)], *narrowed, min(values[-1], 127) or -1])
    with Program(with_policy([model], EVERY_PACKET, tmp_path)[1]) as program:
        assert [program.run(frame) for frame in frames] == [(PASS, frame) for frame in frames]
        assert [event[4] for event in events_of(program)] == expected


def test_the_dscp_is_set_behind_any_header_and_all_of_a_frame_is_mirrored(tmp_path):
    model = stump_model(tmp_path, [field("ip.dsfield", "u8")])
    frames = varied_frames() + [
        ethernet(0x0800, ipv4(17, os.urandom(n))) for n in (*range(66), 3300)
    ]
    with Program(
        with_policy([model], {"other": {"dscp": 45, "mirror": 1}}, tmp_path)[1]
    ) as program:
        changed = [program.run(frame)[1] for frame in frames]
        copies = [record[8:] for record in program.records("innet_copies")]

    def fields_of(own):
        (tmp_path / "c.pcap").write_bytes(PCAP_HEADER + pcap_records(own))
        header, rows = table(innet("features", tmp_path / "c.pcap").stdout)
        return [dict(zip(header, map(int, row), strict=True)) for row in rows]

    before = fields_of(frames)
    marked = [row | {"ip.dsfield": 45 << 2 | row["ip.dsfield"] & 3} for row in before]
    is_ip = [row["ip.version"] != 0 for row in before]
    assert fields_of(changed) == [
        (b, a)[ip] for a, b, ip in zip(marked, before, is_ip, strict=True)
    ]
    assert copies == [frame for frame, ip in zip(frames, is_ip, strict=True) if ip]
    assert changed[-67:] == [with_dscp(frame, 45) for frame in frames[-67:]]


def test_what_gets_no_label(tmp_path):
    model = stump_model(tmp_path, [field("flow.packets") | {"min": 0, "max": 2}])
    policy = {"other": "pass", "unlabelled": {"drop": True, "controller": True}}
    frame = Sent(0, A, B, 5, 6).frame()
    arguments, path = with_policy([model], policy, tmp_path)
    frames = [frame, NOT_IP[0], frame, frame]
    (tmp_path / "c.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    rows = host_rows(arguments, tmp_path / "c.pcap")
    assert [row["action"] for row in rows] == ["pass", "pass", "pass", "drop event"]
    with Program(path) as program:
        (event,) = check_actions(program, frames, rows, ["low", "high"])
        assert (event[0], event[4]) == ((A, B, 5, 6, 17), [0])
        assert program.run(request(b"\0\1")) == (TX, reply(bytes(4)))
        # Its event has nothing of the packet before.
        assert program.run(ethernet(0x0800, ipv4(17, udp(1, 2)), (0x8100,) * 5))[0] == DROP
        assert [event[0] for event in events_of(program)] == [(bytes(16), bytes(16), 0, 0, 0)]


def test_a_flood_does_not_evict_live_flows(tmp_path):
    model = stump_model(tmp_path, [field("flow.packets")], threshold=1.5)
    sizes = ["--flow-slots", 1024, "--host-slots", 1024]
    _, path = with_policy([model, *sizes], {"classes": {"high": "drop"}}, tmp_path)
    live = [Sent(0, A, B, port, 80).frame() for port in range(20)]
    with Program(path) as program:
        assert {program.run(frame)[0] for frame in live} == {PASS}
        flood = (Sent(0, struct.pack("!I", n), B).frame() for n in range(20_000))
        assert {program.run(frame)[0] for frame in flood} == {PASS}
        assert {program.run(frame)[0] for frame in live} == {DROP}
        assert program.counts("innet_totals")[:2] == [1024, 20_020 - 1024]


def test_ports_that_are_no_interfaces_are_refused(tmp_path):
    model = stump_model(tmp_path, [field("ip.len")])
    for port, words in [(0, "no interface's index"), ("a" * 16, "up to 15 bytes")]:
        (tmp_path / "p.json").write_text(json.dumps({"other": {"forward": port}}))
        options = ["--policy", tmp_path / "p.json", "--target", "xdp", "-o", tmp_path / "out"]
        assert words in refusal("compile", model, *options)


@pytest.mark.parametrize("slots", [2**20, 16])
def test_the_shared_captures(slots, boosted, tmp_path):
    """Every packet of their test sets with INNET_FLOW_MODELS, a folder that has iot.json and
    apps.json, and otherwise a sample."""
    if not (SHARED / "flows").is_dir():
        pytest.skip("../shared/flows is absent")
    models = os.environ.get("INNET_FLOW_MODELS")
    for name in ("iot", "apps")[0 if models else 1 :]:
        paths = sorted(SHARED.glob(f"flows/{name}/test/*/*.pcap.xz"))[:: 1 if models else 6]
        model = [Path(models) / f"{name}.json"] if models else boosted
        arguments = [*model, "--flow-slots", slots, "--host-slots", slots]
        policy = EVERY_PACKET | {"unsure_below": 0.6, "unsure": {"controller": True, "limit": 5}}
        policy["other"] = {"controller": True, "dscp": 9, "limit": 20}
        arguments, path = with_policy(arguments, policy, tmp_path / name)
        report = json.loads((tmp_path / name / "report.json").read_text())

        # Each capture begins after the last one's state has gone, with its ticks as they were.
        packets = []
        for own in (read_capture(lzma.decompress(path.read_bytes()))[1] for path in paths):
            shift = ((packets[-1].tick if packets else 0) + 10**5 - own[0].tick) * TICK
            packets += [packet._replace(time=packet.time + shift) for packet in own]
        (tmp_path / "c.pcap").write_bytes(capture_of(packets))
        rows = host_rows(arguments, tmp_path / "c.pcap")
        with Program(path) as program:
            events = check_actions(program, [p.frame() for p in packets], rows, report["classes"])
        names = ",".join(feature["field"] for feature in report["features"])
        sizes = ["--flow-slots", slots, "--host-slots", slots]
        fields = table(innet("features", tmp_path / "c.pcap", "--fields", names, *sizes).stdout)[1]
        most = [2 ** int(feature["type"][1:]) - 1 for feature in report["features"]]
        assert [event[4] for event in events] == np.minimum(np.array(fields, int), most).tolist()
        print(f"{name}: {len(packets)} packets agree")
