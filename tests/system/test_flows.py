"""Flow and host fields on the host, against tests/system/flows.py."""

import json
import lzma
import re

import numpy as np
import pandas as pd
import pytest
from flows import (
    SECOND,
    STATE_FIELDS,
    TICK,
    Sent,
    capture_of,
    falling_back,
    ideal_fields,
    read_capture,
    traffic,
)
from packets import NOT_IP, PCAP_HEADER, ethernet, ipv4, pcap_records, pcapng, udp
from support import ROOT, SHARED, innet, labels_of, refusal, table
from xdp_models import field, stump_model
from xgboost import XGBClassifier

A, B = bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2])
WRAP = 2**32 * TICK * 378  # The 32-bit clock of ticks wraps here, in December 2023.


def fields_of(capture, *options, fields=STATE_FIELDS):
    header, rows = table(innet("features", capture, "--fields", ",".join(fields), *options).stdout)
    return [dict(zip(header, map(int, row), strict=True)) for row in rows]


def column(packets, folder, name, *options):
    (folder / "c.pcap").write_bytes(capture_of(packets))
    return [row[name] for row in fields_of(folder / "c.pcap", *options, fields=[name])]


def test_the_script_and_the_manual_have_every_field():
    listed = re.findall(r"(?:flow|host)\.[\w.]+", refusal("features", __file__, "--fields", "x"))
    assert sorted(listed) == sorted(STATE_FIELDS)
    manual = (ROOT / "docs" / "reference" / "flows.md").read_text()
    assert [name for name in listed if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("start", [1_700_000_000 * SECOND, WRAP - 40 * SECOND, 300 * SECOND])
@pytest.mark.parametrize("idle", [60, 0.5])
def test_fields_are_as_the_manual_says(start, idle, tmp_path):
    packets = traffic(start, start=start)
    (tmp_path / "c.pcap").write_bytes(capture_of(packets))
    assert fields_of(tmp_path / "c.pcap", "--idle-seconds", idle) == ideal_fields(packets, idle)


@pytest.mark.parametrize("ways", [1, 2, 4])
def test_a_small_table_collides_as_the_manual_says(ways, tmp_path):
    packets = traffic(ways)
    (tmp_path / "c.pcap").write_bytes(capture_of(packets))
    options = ["--flow-slots", 8, "--host-slots", 8, "--ways", ways]
    expected = ideal_fields(packets, slots=8, ways=ways)
    assert fields_of(tmp_path / "c.pcap", *options) == expected
    lacking = sum(row["flow.packets"] == 0 for row in expected)
    assert 0 < lacking < len(packets)
    done = innet("features", tmp_path / "c.pcap", "--fields", "flow.gap", *options)
    assert f"flow found no slot, and had its fields as 0: {lacking};" in done.stderr


def test_real_captures():
    paths = sorted(SHARED.glob("flows/*/test/*/*.pcap.xz"))
    if not paths:
        pytest.skip("../shared/flows is absent")
    for path in paths[::12]:
        _, packets = read_capture(lzma.decompress(path.read_bytes()))
        assert fields_of(path)[:400] == ideal_fields(packets[:400]), path


def test_the_idle_time_has_an_exact_edge_in_both_directions(tmp_path):
    idle, start = 57_220, 10**6
    for step, packets in [(idle, 2), (idle + 1, 1), (-idle, 2), (-idle - 1, 1)]:
        pair = [Sent(start * TICK, A, B), Sent((start + step) * TICK, A, B)]
        assert column(pair, tmp_path, "flow.packets") == [1, packets]


def test_a_packet_from_the_past_counts_as_coming_with_the_latest(tmp_path):
    packets = [Sent(tick * TICK, A, B) for tick in (100, 110, 90, 111)]
    assert column(packets, tmp_path, "flow.gap") == [0, 10, 0, 1]
    assert column(packets, tmp_path, "flow.duration") == [0, 10, 10, 11]


def test_a_way_that_is_taken_as_time_runs_back_keeps_nothing_of_its_last_owner(tmp_path):
    packets, sizes = falling_back(1000 * SECOND), ["--flow-slots", 2, "--ways", 2]
    assert column(packets, tmp_path, "flow.packets", *sizes) == [1, 2, 1, 2, 1]
    assert column(packets, tmp_path, "flow.len.max", *sizes) == [999, 999, 100, 100, 100]


def test_a_flow_goes_on_where_the_clock_wraps(tmp_path):
    packets = [Sent(WRAP + tick * TICK, A, B) for tick in (-2, 0, 5)]
    assert column(packets, tmp_path, "flow.gap") == [0, 2, 5]


def test_a_flow_goes_on_where_the_seconds_pass_31_bits(tmp_path):
    packets = [Sent(2**31 * SECOND + tick * TICK, A, B) for tick in (-2, 5)]
    assert column(packets, tmp_path, "flow.gap") == [0, 7]


def test_counters_stop_at_their_greatest(tmp_path):
    frame = Sent(0, A, B, length=65535).frame()
    (tmp_path / "c.pcap").write_bytes(PCAP_HEADER + pcap_records([frame]) * 65_540)
    rows = fields_of(tmp_path / "c.pcap", fields=["flow.packets", "flow.bytes", "flow.len.1"])
    assert [row["flow.packets"] for row in rows[65_533:]] == [65_534, *[65_535] * 6]
    assert [row["flow.bytes"] for row in rows[65_535:]] == [2**32 - 65_536, *[2**32 - 1] * 4]
    assert rows[-1]["flow.len.1"] == 65_535


def test_a_narrow_feature_saturates_and_is_not_refused(tmp_path):
    model = stump_model(tmp_path, [field("flow.packets", "u2")], threshold=2.5)
    (tmp_path / "c.pcap").write_bytes(capture_of([Sent(0, A, B)] * 6))
    assert labels_of(innet("predict", model, tmp_path / "c.pcap")) == ["low"] * 2 + ["high"] * 4


def test_other_frames_have_no_state_and_other_links_have_the_same(tmp_path):
    packet = ipv4(17, udp(1, 2))
    frames = [(1, ethernet(0x0800, packet)), (1, NOT_IP[0]), (101, packet)]
    (tmp_path / "c.pcapng").write_bytes(pcapng(frames))
    assert [row["flow.packets"] for row in fields_of(tmp_path / "c.pcapng")] == [1, 0, 2]


def test_a_packet_whose_ports_are_cut_off_gets_no_label(tmp_path):
    model = stump_model(tmp_path, [field("flow.packets")])
    (tmp_path / "c.pcapng").write_bytes(pcapng([(1, Sent(0, A, B).frame())], snap_length=36))
    assert labels_of(innet("predict", model, tmp_path / "c.pcapng")) == [""]


def test_xgboost_learns_from_the_fields_and_needs_no_schema(tmp_path):
    packets = traffic(3)
    (tmp_path / "c.pcap").write_bytes(capture_of(packets))
    rows = pd.DataFrame(ideal_fields(packets, slots=2**20))
    labels = np.array([packet.length for packet in packets]) // 500 % 3
    model = XGBClassifier(n_estimators=5, max_depth=4).fit(rows, labels)
    model.save_model(tmp_path / "m.json")
    got = labels_of(innet("predict", tmp_path / "m.json", tmp_path / "c.pcap"))
    assert got == [str(label) for label in model.predict(rows)]


def test_another_tools_flow_duration_is_no_field(tmp_path):
    rows = "".join(f"{n * 10**6},{n / 8},{n // 5}\n" for n in range(10))
    (tmp_path / "rows.csv").write_text("Flow.Duration,Flow.Bytes.s,label\n" + rows)
    innet("train", tmp_path / "rows.csv", "--model", "tree", "-o", tmp_path / "m.json")
    features = json.loads((tmp_path / "m.json").read_text())["schema"]["features"]
    assert features[0] == {"name": "Flow.Duration", "type": "f32"}


def test_a_schema_sizes_the_state_and_a_flag_overrides_it(tmp_path):
    model = stump_model(tmp_path, [field("flow.packets")], threshold=1.5)
    (tmp_path / "c.pcap").write_bytes(capture_of([Sent(0, A, B), Sent(2 * SECOND, A, B)]))
    schema = {"features": [field("flow.packets")], "state": {"idle_seconds": 1}}
    (tmp_path / "s.json").write_text(json.dumps(schema))
    arguments = ["predict", model, tmp_path / "c.pcap", "--schema", tmp_path / "s.json"]
    assert labels_of(innet(*arguments[:3])) == ["low", "high"]
    assert labels_of(innet(*arguments)) == ["low", "low"]
    assert labels_of(innet(*arguments, "--ways", 1)) == ["low", "low"]
    assert labels_of(innet(*arguments, "--idle-seconds", 3)) == ["low", "high"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--flow-slots", 100_000], "a power of two"),
        (["--host-slots", 2**25], "to 16777216"),
        (["--ways", 3], "1, 2 or 4"),
        (["--idle-seconds", 0], "from 0.01 to 86400"),
    ],
)
def test_bad_sizes_are_refused(options, words, tmp_path):
    (tmp_path / "c.pcap").write_bytes(PCAP_HEADER)
    assert words in refusal("features", tmp_path / "c.pcap", *options)
