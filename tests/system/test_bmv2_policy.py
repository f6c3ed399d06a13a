"""Flow state, the policy and its events on BMv2's simple_switch, against the host."""

import json
import lzma
import os
import random
import struct
import time
import zlib
from collections import Counter
from pathlib import Path

import pytest
from acting_switch import PORTS, compile_p4, running_switch, why_unavailable
from cascades import cascade
from flows import SECOND, STATE_FIELDS, TICK, Sent, capture_of, falling_back, traffic, with_clock
from packets import ethernet, ipv4, ipv6, odd_frames, reply, request, udp, varied_frames
from support import SHARED, innet, labels_of, table

UNAVAILABLE = why_unavailable()
pytestmark = pytest.mark.skipif(UNAVAILABLE is not None, reason=str(UNAVAILABLE))

P4 = ["--target", "p4-v1model"]
START = 1_700_000_000 * SECOND
LAST = ethernet(0x0806, b"the last frame".ljust(46))  # It is not IP, and so always passes.


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def write_capture(path, records):
    """`records` has a time and a frame for each packet. The frames get their clocks."""
    sizes = ((divmod(at, SECOND), len(frame), with_clock(frame, at)) for at, frame in records)
    body = (struct.pack("<IIII", *at, size, size) + frame for at, size, frame in sizes)
    path.write_bytes(capture_of([]) + b"".join(body))
    return path


def records_of(packets):
    return [(packet.time, packet.frame()) for packet in packets]


def feature(field, kind, **more):
    return {"name": field, "field": field, "type": kind, **more}


def values_in(capture, schema):
    """Each packet's features, from `innet features`, with the state's saturated at their types."""
    features = schema["features"]
    flags = [f"--{name.replace('_', '-')}={n}" for name, n in schema.get("state", {}).items()]
    fields = ",".join(own["field"] for own in features)
    _, rows = table(innet("features", capture, "--fields", fields, *flags).stdout)
    most = [
        2 ** (int(own["type"][1:]) - (own["type"][0] == "i")) - 1
        if own["field"] in STATE_FIELDS
        else 2**32
        for own in features
    ]
    return [[min(int(cell or 0), m) for cell, m in zip(row, most, strict=True)] for row in rows]


def trained(folder, schema, records, *options, classes="abcd", name="model.json"):
    """A model whose labels depend on every feature, so that its tree uses many of them."""
    features = schema["features"]
    lines = [",".join(own["name"] for own in features) + ",label"]
    for row in values_in(write_capture(folder / "train.pcap", records), schema):
        if all(value <= own.get("max", value) for value, own in zip(row, features, strict=True)):
            label = classes[zlib.crc32(repr(row).encode()) % len(classes)]
            lines.append(",".join([*map(str, row), label]))
    arguments = ["--schema", write_json(folder / "schema.json", schema), "-o", folder / name]
    options = options or ["--model", "tree", "--max-leaves", 60]
    innet("train", "-", *arguments, *options, input="\n".join(lines))
    return folder / name


def every_action(classes, unsure_below=0.0):
    """Each packet has an event, which shows its features."""
    kinds = [{"dscp": 46, "mirror": 3}, {"forward": 2, "limit": 2}, {"drop": True, "mirror": 2}, {}]
    policy = {
        "classes": {name: kinds[k % 4] | {"controller": True} for k, name in enumerate(classes)},
        "unlabelled": {"forward": 3, "dscp": 0, "controller": True},
        "events_per_second": 10**9,
    }
    unsure = {"unsure_below": unsure_below, "unsure": {"forward": 0, "controller": True}}
    return policy | (unsure if unsure_below else {})


def sticky(classes, unsure_below=0.0):
    """Some verdicts stick, and there are more events than are let through."""
    kinds = [
        {"drop": True, "stick": True, "controller": True},
        {"dscp": 63, "controller": True} | ({"unsure_below": 0.6} if unsure_below else {}),
        {"forward": 3, "limit": 3, "mirror": 0, "stick": True},
    ]
    policy = {"classes": dict(zip(classes, kinds, strict=False)), "events_per_second": 1}
    policy |= {"other": {"mirror": 2}, "unlabelled": "drop"}
    unsure = {"unsure_below": unsure_below, "unsure": {"limit": 1, "controller": True}}
    return policy | (unsure if unsure_below else {})


def with_dscp(frame, dscp, header):
    """`header` is how the IP header begins. A checksum that was right is worked out afresh."""
    at = frame.index(header, 14)
    if header[0] >> 4 == 6:
        word = int.from_bytes(header[:2], "big") & ~0x0FC0 | dscp << 6
        return frame[:at] + word.to_bytes(2, "big") + frame[at + 2 :]
    size = 4 * (header[0] & 15)
    old = frame[at : at + size]
    new = old[:1] + bytes([dscp << 2 | old[1] & 3]) + old[2:10] + bytes(2) + old[12:]
    error = int.from_bytes(old, "big") % 0xFFFF  # It is 0 unless the checksum was wrong.
    checksum = (error - int.from_bytes(new, "big")) % 0xFFFF
    return frame[:at] + new[:10] + checksum.to_bytes(2, "big") + new[12:] + frame[at + size :]


def ip_header(frame, version, dsfield, length):
    """The first bytes of the frame's IP header, wherever that is."""
    for at in range(14, len(frame) - 19):
        word, stated, payload = struct.unpack_from("!3H", frame, at)
        if version == 4 and word & 0xF0FF == 0x4000 | dsfield and stated in (0, length):
            return frame[at : at + 20]
        if version == 6 and word >> 4 == 0x600 | dsfield and payload in (0, length - 40):
            return frame[at : at + 40]
    raise AssertionError("it has no IP header")


def check_replay(switch, model, policy, records, *, values=None, entry=0, labels=None):
    """Every packet must leave as `innet predict --policy` says, with that event and no other.
    Returns how often each outcome and each word of an action came up."""
    document = json.loads(model.read_text())
    classes, schema = document["classes"], document.get("schema") or document["first"]["schema"]
    capture = write_capture(switch.folder / "sent.pcap", records)
    header, rows = table(innet("predict", model, capture, "--policy", policy).stdout)
    values = values or values_in(capture, schema)
    described = ["ip.version", "ip.dsfield", "ip.len", "ip.proto", "l4.srcport", "l4.dstport"]
    headers = values_in(capture, {"features": [feature(name, "u32") for name in described]})
    labels = labels or len(classes)
    numbers = {f"class:{name}": k for k, name in enumerate(classes)}
    numbers |= {"unlabelled": labels, "unsure": labels + 1}
    counted = {name: switch.count("innet_outcomes", k) for name, k in numbers.items()}

    onward, seen, events = int(entry != 1), Counter(), []
    packets = list(zip(records, rows, values, headers, strict=True))
    for first in range(0, len(packets), 256):  # The digests' socket holds only so many.
        frames, leaving = [], {port: [] for port in PORTS}
        for (at, frame), row, own, (version, dsfield, length, *flow) in packets[
            first : first + 256
        ]:
            host = dict(zip(header, row, strict=True))
            words = dict(word.partition("=")[::2] for word in host["action"].split())
            seen.update([host["outcome"], *words])
            frames.append(frame := with_clock(frame, at))
            ip = ip_header(frame, version, dsfield, length) if version else None
            if "mirror" in words:
                leaving[int(words["mirror"])].append(frame)
            if "drop" not in words:
                marked = with_dscp(frame, int(words["dscp"]), ip) if "dscp" in words else frame
                leaving[int(words.get("forward", onward))].append(marked)
            if "event" in words:
                ends = (ip[12:16], ip[16:20]) if version == 4 else (ip[8:24], ip[24:40])
                label = classes.index(host["label"]) if host["label"] else 0
                answer = numbers[host["outcome"]], label, int(host.get("confidence") or 0)
                ends = (int.from_bytes(end, "big") for end in ends)
                events.append([version, *ends, *flow, at // TICK % 2**32, *answer, *own])
        switch.send([*frames, LAST])
        leaving[onward].append(LAST)
        switch.check_events(events, leaving=16)
        for port, expected in leaving.items():
            assert switch.left(port, expected) == expected, (first, port)
    for name, k in numbers.items():
        assert switch.count("innet_outcomes", k) - counted[name] == seen[name]
    switch.check_events(events)
    assert f"= {switch.events}\n" in switch.cli("register_read innet_events_sent 0")
    return seen


def change_policy(switch, compiled, policy):
    path = write_json(compiled.parent / "next.json", policy)
    switch.cli(innet("policy", compiled, path).stdout)
    return path


def compiled_with(folder, model, policy, *options):
    path = write_json(folder / "policy.json", policy)
    innet("compile", model, *P4, "--policy", path, *options, "-o", folder / "out")
    compile_p4(folder / "out")
    return folder / "out", path


def every_field(narrow):
    """A packet with a TTL of 255 is outside its feature's range, and has no label."""
    chance = random.Random(narrow)
    kinds = ["u1", "u2", "u3", "i5", "u7", "u10", "u12"] if narrow else ["u32"]
    features = [feature(name, chance.choice(kinds)) for name in STATE_FIELDS]
    if narrow:
        features.append(feature(STATE_FIELDS[0], "u4") | {"name": "again"})
    return [*features, feature("ip.ttl", "u8", min=0, max=128)]


WRAP = (2**32 << 20) - 200 * SECOND
SIZES = {
    "default": (0, {}, START, 0),
    "1 way": (1, {"flow_slots": 16, "host_slots": 8, "ways": 1}, WRAP, 0),
    "2 ways": (2, {"flow_slots": 16, "host_slots": 4, "ways": 2, "idle_seconds": 2}, START, 1),
    "4 ways": (3, {"flow_slots": 32, "host_slots": 8, "ways": 4, "idle_seconds": 20}, WRAP, 0),
}


@pytest.mark.parametrize("size", SIZES)
def test_every_packet_has_the_hosts_fields_label_and_action(size, tmp_path):
    narrow, state, start, entry = SIZES[size]
    schema = {"features": every_field(narrow), "state": state}
    records = records_of(traffic(narrow, start=start))
    odd = [*varied_frames(), *odd_frames()] * 2
    records += [(records[-1][0] + n * 50 * TICK, frame) for n, frame in enumerate(odd)]
    if state.get("ways", 1) > 1:
        sizes = state["flow_slots"], state["ways"], state["idle_seconds"]
        records += records_of(falling_back(start + 40_000 * SECOND, *sizes))
    assert start != WRAP or records[0][0] < 2**32 * TICK < records[-1][0]
    model = trained(tmp_path, schema, records)
    out, policy = compiled_with(tmp_path, model, every_action("abcd", 0.4))
    with running_switch(out, entry) as switch:
        seen = check_replay(switch, model, policy, records, entry=entry)
        words = {"pass", "drop", "forward", "dscp", "mirror", "event"}
        assert set(seen) == {*words, *(f"class:{c}" for c in "abcd"), "unsure", "unlabelled", ""}
        said = innet("predict", model, out / "sent.pcap", "--policy", policy).stderr
        for scope in ("flow", "host"):
            lacking = switch.count(f"innet_without_{scope}_slot")
            note = f"whose {scope} found no slot, and had its fields as 0: {lacking};"
            assert note in said if state else lacking == 0

        policy = change_policy(switch, out, sticky("abcd", 0.3))
        later = records_of(traffic(10 + narrow, start=start + 86_400 * SECOND))
        assert set(check_replay(switch, model, policy, later, entry=entry)) >= words


FEW = [
    feature("ip.len", "u16"),
    feature("flow.packets", "u3"),
    feature("flow.len.max", "u16"),
    feature("host.len.prev", "u16"),
]
SMALL = {"features": FEW, "state": {"flow_slots": 32, "host_slots": 16, "ways": 1}}


def test_without_a_policy_the_label_goes_in_the_mac(tmp_path):
    """A packet that is dropped for its flow's length still counts in that flow."""
    schema = SMALL | {"features": [*FEW, feature("flow.len.prev", "u16", min=0, max=60_000)]}
    records = records_of(traffic(4, packets=400))
    model = trained(tmp_path, schema, records, "--model", "forest", "--trees", 3)
    innet("compile", model, *P4, "--profile", "tofino1", "-o", tmp_path / "out")
    compile_p4(tmp_path / "out")
    capture, nothing = tmp_path / "train.pcap", write_json(tmp_path / "policy.json", {})
    _, rows = table(innet("predict", model, capture, "--policy", nothing).stdout)
    frames = [with_clock(frame, at) for at, frame in records]
    expected = [
        frame[:10] + struct.pack("!H", "abcd".index(row[0])) + frame[12:]
        for frame, row in zip(frames, rows, strict=True)
        if row[0]
    ]
    assert 0 < len(expected) < len(frames)
    with running_switch(tmp_path / "out") as switch:
        switch.send([*frames, LAST])
        assert switch.left(1, [*expected, LAST]) == [*expected, LAST]


@pytest.mark.parametrize("has_policy", [False, True])
def test_a_cascade_keeps_state(has_policy, tmp_path):
    records = records_of(traffic(5, packets=400))
    first, second = (
        json.loads(trained(tmp_path, SMALL, records, classes=own).read_text())
        for own in (["a", "rest"], "bcd")
    )
    model = write_json(tmp_path / "cascade.json", cascade(first, {"a": "a", "rest": second}))
    if has_policy:
        out, policy = compiled_with(tmp_path, model, sticky("abcd"), "--profile", "tofino2")
        with running_switch(out) as switch:
            assert "class:d" in check_replay(switch, model, policy, records)
        return
    innet("compile", model, *P4, "-o", tmp_path / "out")
    assert "innet_egress" in (tmp_path / "out" / "main.p4").read_text()
    compile_p4(tmp_path / "out")
    frames = [with_clock(frame, at) for at, frame in records]
    labels = labels_of(innet("predict", model, tmp_path / "train.pcap"))
    with running_switch(tmp_path / "out") as switch:
        switch.send(frames)
        assert ["abcd"[frame[11]] for frame in switch.left(1, frames)] == labels


@pytest.mark.parametrize("field", ["ip.ttl", "host.len.prev"])
def test_a_policy_needs_no_table_of_flows(field, tmp_path):
    records = records_of(traffic(12, packets=300))
    model = trained(tmp_path, {"features": [FEW[0], feature(field, "u16")]}, records)
    out, policy = compiled_with(tmp_path, model, every_action("abcd"))
    assert "innet_flow_slots" not in (out / "main.p4").read_text()
    with running_switch(out) as switch:
        assert "drop" in check_replay(switch, model, policy, records)


def test_nested_ifs_keep_state_and_act(tmp_path):
    records = records_of(traffic(6, packets=400))
    model = trained(tmp_path, SMALL, records)
    quiet = {"classes": {"a": {"dscp": 1, "stick": True}, "b": "drop", "c": {"mirror": 3}}}
    out, policy = compiled_with(tmp_path, model, quiet, "--nested-ifs")
    with running_switch(out) as switch:
        assert {"dscp", "drop", "mirror"} < set(check_replay(switch, model, policy, records))


def test_a_new_model_takes_over_the_flows_and_the_policy(tmp_path):
    records = records_of(traffic(7, packets=600))
    old = trained(tmp_path, SMALL, records, classes="abc", name="old.json")
    new = trained(tmp_path, SMALL, records, classes="abcd", name="new.json")
    marks = {
        "classes": {"a": {"dscp": 1}, "b": {"dscp": 2}, "c": {"dscp": 3}},
        "other": {"dscp": 4},
    }
    out, _ = compiled_with(tmp_path, old, marks, "--headroom", "classes=6,leaves=64,intervals=64")
    before, after = (labels_of(innet("predict", m, tmp_path / "train.pcap")) for m in (old, new))
    frames = [with_clock(frame, at) for at, frame in records]

    def labels(switch, own):
        switch.send(own)
        words = (struct.unpack_from("!H", frame, 14)[0] for frame in switch.left(1, own))
        return [" abcd"[word >> (6 if word >> 12 == 6 else 2) & 63] for word in words]

    with running_switch(out) as switch:
        assert labels(switch, frames[:300]) == before[:300]
        held = switch.cli((out / "dump.txt").read_text()).replace("RuntimeCmd: ", "")
        (tmp_path / "held.txt").write_text(held)
        innet("diff", out, new, "--dump", tmp_path / "held.txt", "-o", tmp_path / "v2")
        for step in ("1-install", "2-flip", "3-remove"):
            switch.cli((tmp_path / "v2" / f"{step}.txt").read_text())
        assert labels(switch, frames[300:]) == after[300:]
        assert "d" in after[300:]

        quiet = {"classes": {"d": {"drop": True, "stick": True}}, "other": {"forward": 2}}
        policy = change_policy(switch, tmp_path / "v2", quiet)
        later = records_of(traffic(8, packets=300, start=START + 86_400 * SECOND))
        assert "drop" in check_replay(switch, new, policy, later, labels=6)


def by_length(folder):
    """Lengths of 100, 200 and 300 are surely a, b and c. One of 400 is a, at 60%."""
    rows = ["100,a", "200,b", "300,c"] * 5 + ["400,a"] * 3 + ["400,b"] * 2
    schema = write_json(folder / "schema.json", {"features": FEW[:1], "state": {}})
    arguments = ["--schema", schema, "--model", "tree", "-o", folder / "model.json"]
    innet("train", "-", *arguments, input="\n".join(["ip.len,label", *rows]))
    return folder / "model.json"


def probe(port, length):
    return Sent(START, bytes(4), bytes([1] * 4), port, 9, length=length).frame()


def test_while_a_policy_changes_a_packet_gets_its_old_action_or_its_new(tmp_path):
    """Each action has a DSCP of its own. The packets go in as each line does, and after it."""
    old = {"classes": {"a": {"dscp": 1}, "b": {"dscp": 2, "stick": True}, "c": {"dscp": 3}}}
    old |= {"unsure_below": 0.8, "unsure": {"dscp": 4}}
    new = {"classes": {"a": {"dscp": 11}, "b": {"dscp": 12}, "c": {"dscp": 13, "stick": True}}}
    out, _ = compiled_with(tmp_path, by_length(tmp_path), old)
    ports = iter(range(2, 65536))
    with running_switch(out) as switch:

        def marks(line):
            frames = [probe(next(ports), length) for length in (100, 200, 300, 400) * 10]
            frames.append(probe(1, 100))  # Its flow is stuck as b, while b sticks.
            switch.send(frames)
            switch.cli(line)
            return [frame[15] >> 2 for frame in switch.left(1, frames)]

        switch.send([probe(1, 200)])
        switch.left(1, [probe(1, 200)])
        was, now = [1, 2, 3, 4] * 10 + [2], [11, 12, 13, 11] * 10 + [11]
        assert marks("") == was
        for policy in (new, old):
            lines = innet("policy", out, write_json(tmp_path / "next.json", policy)).stdout
            for line in lines.splitlines():
                for found in (marks(line), marks("")):
                    assert all(own in pair for own, *pair in zip(found, was, now, strict=True))
            assert marks("") == now
            was, now = now, [*was[:-1], 1]  # The flow was let go.


def test_requests_and_what_cannot_be_read_leave_the_state_alone(tmp_path):
    """It runs on the switch's own clock."""
    schema = {"features": [FEW[1], feature("flow.gap", "u16")], "state": {"flow_slots": 16}}
    model = trained(tmp_path, schema, records_of(traffic(9, packets=100)), classes="ab")
    policy = {"other": "controller", "unlabelled": {"forward": 2, "controller": True}}
    path = write_json(tmp_path / "policy.json", policy)
    innet("compile", model, *P4, "--policy", path, "-o", tmp_path / "out")
    compile_p4(tmp_path / "out", clock_in_mac=False)
    (answer,) = labels_of(innet("predict", model, "-", input="flow.packets,flow.gap\n0,0"))
    label = "ab".index(answer)
    packet = ethernet(0x0800, ipv4(17, udp(40000, 5005)))
    unreadable = [
        request(b""),
        ethernet(0x0800, packet[14:], tags=(0x8100,) * 5),
        ethernet(0x86DD, ipv6(17, udp(1, 2), extensions=[(60, 520)])),
    ]
    with running_switch(tmp_path / "out") as switch:
        start = time.monotonic()
        switch.send([packet, request(bytes(3)), *unreadable])
        events = [switch.digests.next() for _ in range(4)]
        time.sleep(0.2)
        switch.send([packet])
        events.append(switch.digests.next())
        passed = (time.monotonic() - start) * SECOND / TICK
        found = [(e["outcome"] == 2, e["ip_version"], e["f0_flow_packets"]) for e in events]
        assert found == [(False, 4, 1), (True, 4, 0), (True, 0, 0), (True, 6, 0), (False, 4, 2)]
        assert 0.2 * SECOND // TICK <= events[-1]["f1_flow_gap"] <= passed + 1
        for port, frames in enumerate(
            [[reply(struct.pack("!I", label))], [packet] * 2, unreadable, []]
        ):
            assert switch.left(port, frames) == frames


def test_a_users_own_program_gets_state_and_the_policy(tmp_path):
    packets = [p._replace(protocol=17) for p in traffic(11, packets=600) if len(p.source) == 4]
    model = trained(tmp_path, SMALL, records_of(packets))
    policy = write_json(tmp_path / "policy.json", sticky("abcd", 0.3))
    innet("compile", model, *P4, "--name", "ids", "--policy", policy, "-o", tmp_path / "out")
    compile_p4(tmp_path / "out", Path(__file__).with_name("embedding_state.p4"))
    _, rows = table(innet("predict", model, tmp_path / "train.pcap", "--policy", policy).stdout)
    outcomes = [*(f"class:{name}" for name in "abcd"), "unlabelled", "unsure"]
    frames, leaving = [], {port: [] for port in PORTS}
    for p, (*_, outcome, action) in zip(packets, rows, strict=True):
        ends = p.source, p.destination, p.source_port, p.destination_port
        frames.append(struct.pack("!I4s4sHHH2x", p.tick % 2**32, *ends, p.length))
        words = dict(word.partition("=")[::2] for word in action.split())
        if "mirror" in words:
            leaving[int(words["mirror"])].append(frames[-1])
        if "drop" not in words:
            written = bytes([outcomes.index(outcome), int(words.get("dscp", 0))])
            leaving[int(words.get("forward", 1))].append(frames[-1][:-2] + written)
    with running_switch(tmp_path / "out") as switch:
        switch.send(frames)
        for port, expected in leaving.items():
            assert expected and switch.left(port, expected) == expected


def shared_records(path, start):
    """With the frames as long as on the wire, and the clock moved by whole ticks to `start`."""
    data, records, at = lzma.decompress(path.read_bytes()), [], 24
    while at < len(data):
        seconds, microseconds, size, wire = struct.unpack_from("<IIII", data, at)
        frame = data[at + 16 : at + 16 + size].ljust(wire, b"\0")
        records.append((seconds * SECOND + microseconds * 1000, frame))
        at += 16 + size
    shift = (start - min(at for at, _ in records)) // TICK * TICK
    return [(at + shift, frame) for at, frame in records]


# A folder with iot.json and apps.json, for a longer run with those models.
MODELS = os.environ.get("INNET_FLOW_MODELS")
TABLES = {"small": {"flow_slots": 16, "host_slots": 4}} | ({"own": {}} if MODELS else {})


@pytest.mark.parametrize("size", TABLES)
@pytest.mark.parametrize("name", ["iot", "apps"])
def test_every_packet_of_the_shared_captures(name, size, tmp_path):
    state = TABLES[size]
    paths = sorted((SHARED / "flows" / name / "test").glob("*/*.pcap.xz"))
    if not paths:
        pytest.skip("../shared/flows is absent")
    records = []
    for path in paths:  # Each begins with no live flow.
        records += shared_records(path, max(records, default=[START])[0] + 3_600 * SECOND)
    model = Path(MODELS, f"{name}.json") if MODELS else trained(tmp_path, SMALL, records[::20])
    document = json.loads(model.read_text())
    schema = document["schema"]
    schema["state"] = schema.get("state", {}) | state
    model = write_json(tmp_path / "sized.json", document)
    values = [row for path in paths for row in values_in(path, schema)]

    out, policy = compiled_with(tmp_path, model, every_action(document["classes"], 0.4))
    with running_switch(out) as switch:
        seen = check_replay(switch, model, policy, records, values=values)
        lacking = switch.count("innet_without_flow_slot")
        assert lacking > 0 or not state
        print(f"{len(paths)} files, {len(records)} packets, {lacking} with no flow slot: {seen}")
        if MODELS and state:
            policy = change_policy(switch, out, sticky(document["classes"], 0.3))
            shift = 2**29 * TICK + (records[-1][0] - START) // TICK * TICK
            later = [(at + shift, frame) for at, frame in records]
            print(check_replay(switch, model, policy, later, values=values))
