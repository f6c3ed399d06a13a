"""Flow and host state in the TNA program.

Its values are compared with the host's on BMv2, behind our stand-in for TNA. Only the tests that
need p4c-barefoot show that a Tofino has room for it.
"""

import json
import re
import struct

import pytest
from flows import SECOND, STATE_FIELDS, TICK, Sent, capture_of, ideal_fields, traffic
from packets import ethernet
from support import refusal
from test_bmv2_policy import feature, values_in
from test_tna import UNLIMITED, compile_tna, needs_switch
from test_tna_compiler import needs_compiler
from tofino import fates_on_bmv2
from xdp_models import stump_model

CLOCK = 2**48  # Nanoseconds, after which a Tofino's clock wraps.
SMALL = {"flow_slots": 16, "host_slots": 8, "ways": 1}
ONE, OTHER = (Sent(0, bytes([n] * 4), bytes([9] * 4), n, 443, 6) for n in (1, 2))


def features_of(words):
    pairs = (word.split(":") for word in words.split())
    return [feature(field, kind) | {"name": f"f{n}"} for n, (field, kind) in enumerate(pairs)]


def model_of(folder, schema):
    """One tree that splits on every feature, so that no compiler can leave one out."""
    model = stump_model(folder, schema["features"])
    document, count = json.loads(model.read_text()), len(schema["features"])
    nodes = []
    for f in range(count):
        nodes += [(f, [0.5], False, 2 * f + 1, 2 * f + 2, []), (0, [], False, 0, 0, [f % 2 - 0.5])]
    nodes.append((0, [], False, 0, 0, [count % 2 - 0.5]))
    keys = ["feature", "thresholds", "missing_left", "left", "right", "values"]
    document["trees"][0] |= dict(zip(keys, zip(*nodes, strict=True), strict=True))
    model.write_text(json.dumps(document | {"version": 3, "schema": schema}))
    return model


def keys_on_bmv2(folder, schema, frames, times):
    """Each packet's features. The program is made to send their keys in place of the packet."""
    compile_tna([model_of(folder, schema), *UNLIMITED], folder / "out")
    program = folder / "out" / "main.p4"
    text, count = program.read_text(), len(schema["features"])
    keys = [re.search(rf"\S+\.v_key_f{f}\b(?=\S* = )", text)[0] for f in range(count)]
    members = " ".join(f"bit<32> f{f};" for f in range(count))
    shown = f"hdr.shown = {{ {', '.join(f'(bit<32>) {key}' for key in keys)} }};"
    last = re.findall(r".*\b(?:track_|do_finish_key_)\w+\.apply.*", text)[-1]
    for old, new in {
        "struct headers_t {": f"header shown_t {{ {members} }}\nstruct headers_t {{ shown_t shown;",
        last: f"{last}\n{shown}",
        "packet.emit(": "packet.emit(hdr.shown);\npacket.emit(",
    }.items():
        assert old in text
        text = text.replace(old, new, 1)
    program.write_text(text)
    fates = fates_on_bmv2(folder / "out", frames, times)
    return [[*struct.unpack_from(f"!{count}I", fate.frame)] for fate in fates]


def values_on_bmv2(folder, schema, packets):
    """A signed feature's key has a bias. A frame that is not IP goes first, and must get none."""
    types = [own["type"] for own in schema["features"]]
    biases = [2 ** (int(own[1:]) - 1) * (own[0] == "i") for own in types]
    frames, times = [p.frame() for p in packets], [p.time for p in packets]
    not_ip, *rows = keys_on_bmv2(
        folder, schema, [ethernet(0x0806, bytes(46)), *frames], [0, *times]
    )
    assert not any(not_ip)
    return [[key - bias for key, bias in zip(row, biases, strict=True)] for row in rows]


def as_on_a_switch(packets, idle_seconds):
    """A Tofino's clock runs back only a little, between ports. So this keeps it within the idle
    time of the latest so far."""
    latest = shift = 0
    for packet in packets:
        if packet.time + shift < latest - idle_seconds * SECOND + TICK:
            shift = latest - packet.time
        latest = max(latest, packet.time + shift)
        yield packet._replace(time=packet.time + shift)


# The state, the time that the clock passes, and fields of each fold, input and kind of condition.
CASES = {
    "narrow": (
        SMALL | {"idle_seconds": 20},
        CLOCK,
        "host.len.prev:u7 host.udp.len.max:u8 host.ttl.min:u7 flow.hosts.udp.len.max:u10 "
        "flow.reverse:u1 flow.bytes:u12 flow.gap.2:i5 flow.duration:u10 flow.push.len.2:u10",
    ),
    "wide": (
        SMALL | {"flow_slots": 65536, "idle_seconds": 100},
        CLOCK // 2,
        "flow.bytes:u32 flow.gap:u17 flow.duration:u16 flow.len.min:u16 flow.opener.packets:u8 "
        "flow.len.min:u16",
    ),
}


@needs_switch
@pytest.mark.parametrize("case", CASES)
def test_every_packet_has_the_hosts_fields(case, tmp_path):
    """With collisions, expiry and saturation, as the clock passes its end or its middle."""
    state, passed, fields = CASES[case]
    schema = {"features": features_of(f"{fields} host.packets:u2")}
    schema["state"] = state
    sent = traffic(1, packets=700, start=passed - 20 * SECOND)
    sent = list(as_on_a_switch(sent, state["idle_seconds"]))
    assert sent[0].time < passed < sent[-1].time
    (tmp_path / "sent.pcap").write_bytes(capture_of(sent))
    expected = values_in(tmp_path / "sent.pcap", schema)
    assert {row[-1] for row in expected} == {0, 1, 2, 3}
    assert values_on_bmv2(tmp_path, schema, sent) == expected


@needs_switch
def test_the_clock_wraps_and_slots_are_freed_after_any_silence(tmp_path):
    """Two flows share one slot. They come just after the switch starts, after silences of up to
    nearly all of the clock, and as it wraps and runs back over the wrap."""
    idle = 60 * SECOND // TICK * TICK
    sent, time = [], 5 * SECOND
    for silence in [CLOCK - 15 * SECOND - 2 * idle, *(CLOCK * n // 8 for n in range(1, 8)), 0]:
        steps = [(ONE, 0), (OTHER, TICK), (ONE, idle - TICK), (OTHER, idle), (OTHER, TICK)]
        sent += [packet._replace(time=(time := time + step)) for packet, step in steps]
        time += silence
    # New hosts find unused slots free, whatever the clock says.
    wrap = (time // CLOCK + 1) * CLOCK
    sent += [Sent(wrap + n * CLOCK // 16, bytes([10, 0, 0, n]), bytes(4)) for n in range(16)]
    wrap += CLOCK
    times = [wrap - TICK, wrap, wrap - TICK, wrap + idle, wrap + 2 * idle + TICK]
    sent += [ONE._replace(time=time) for time in times]
    names = ["flow.packets", "flow.gap", "host.packets"]
    state = {"flow_slots": 1, "host_slots": 4096, "ways": 1}
    schema = {"features": [feature(name, "u16") for name in names], "state": state}
    rows = zip(ideal_fields(sent, slots=1, ways=1), ideal_fields(sent), strict=True)
    expected = [[own["flow.packets"], own["flow.gap"], free["host.packets"]] for own, free in rows]
    assert [row[0] for row in expected[-5:]] == [1, 2, 3, 4, 1]

    # Here it differs from the host: after a silence of just the clock's length, a flow goes on.
    sent.append(ONE._replace(time=times[-1] + CLOCK + 7 * TICK))
    assert values_on_bmv2(tmp_path, schema, sent) == [*expected, [2, 7, 2]]


@pytest.mark.parametrize(
    ("name", "state", "flags"),
    [
        ("flow.packets", {}, "--ways 1 --flow-slots 65536"),
        ("host.packets", {"ways": 1}, "--host-slots 16384"),
        ("flow.opener.packets", SMALL | {"ways": 2}, "--ways 1"),
        ("flow.gap", SMALL | {"idle_seconds": 20_000}, "--idle-seconds 14400"),
    ],
)
def test_state_that_a_tofino_cannot_keep_is_refused_with_flags_that_mend_it(
    name, state, flags, tmp_path
):
    model = model_of(tmp_path, {"features": [feature(name, "u8")], "state": state})
    for profile in ([], UNLIMITED):
        message = refusal("compile", model, "--target", "p4-tna", *profile, "-o", tmp_path / "out")
        assert message.rstrip().endswith(f"; give {flags}")
    assert not (tmp_path / "out").exists()
    assert compile_tna([model, *flags.split()], tmp_path / "out")["state"]["ways"] == 1


def test_more_fields_than_there_are_stages_for_do_not_fit(tmp_path):
    features = [feature(name, "u16") for name in STATE_FIELDS]
    model = model_of(tmp_path, {"features": features, "state": SMALL})
    message = refusal("compile", model, "--target", "p4-tna", "-o", tmp_path / "out")
    assert "does not fit tofino1" in message


@needs_compiler
def test_the_compiler_places_state_within_the_estimate(tmp_path):
    features = features_of(
        "host.len.max:u9 flow.opener.len.max:u11 flow.reverse:u1 flow.gap:u16 flow.bytes:u20 "
        "flow.packets:u16 flow.packets:u32 flow.len.2:u8 host.ttl.min:u7"
    )
    state = {"flow_slots": 65536, "host_slots": 65536, "ways": 1}
    model = model_of(tmp_path, {"features": features, "state": state})
    fit = compile_tna([model, "--run-compiler"], tmp_path / "out")["fit"]
    assert fit["compiled"]["refused"] == 0
    for name in ("stages", "tcam_blocks"):
        assert fit["compiled"][name] <= fit["resources"][name]["used"]
