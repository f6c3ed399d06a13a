"""innet features, and innet predict on captures."""

import shutil
import struct
import subprocess

import pytest
from packets import (
    NOT_IP,
    PCAP_HEADER,
    ethernet,
    ipv4,
    ipv6,
    pcap_records,
    pcapng,
    tcp,
    udp,
    varied_frames,
)
from support import EXAMPLE, SHARED, innet, labels_of, refusal, table
from tshark import FIELDS, tshark_rows

MODEL, SCHEMA = EXAMPLE / "model.json", EXAMPLE / "schema.json"
V4, V6 = ipv4(6, tcp(1234, 80, 0x12)), ipv6(17, udp(53, 5353, b"data"))
FRAME = ethernet(0x0800, V4)
COOKED, COOKED_V2 = struct.pack("!HHH8x", 0, 1, 6), struct.pack("!HIHBB8x", 0, 2, 1, 0, 6)
OTHER_LINKS = [
    (0, struct.pack("<I", 2) + V4),
    *[(0, struct.pack(order, family) + V6) for order in ("<I", ">I") for family in (24, 28, 30)],
    (108, struct.pack(">I", 2) + V4),
    (101, V4),
    (101, V6),
    (228, V4),
    (229, V6),
    (113, COOKED + b"\x08\x00" + V4),
    (113, COOKED + b"\x81\x00\x00\x05\x86\xdd" + V6),
    (276, b"\x86\xdd" + COOKED_V2 + V6),
]

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="it needs tshark on PATH")


def pcap(packets, link=1, snap_length=262144):
    return PCAP_HEADER[:16] + struct.pack("<II", snap_length, link) + pcap_records(packets)


def save(data, folder, name="capture"):
    (folder / name).write_bytes(data)
    return folder / name


def features(capture, *options):
    header, rows = table(innet("features", capture, *options).stdout)
    return [dict(zip(header, map(int, row), strict=True)) for row in rows]


@needs_tshark
@pytest.mark.parametrize("folder", ["captures", "data/iot-captures"])
def test_real_captures_read_as_in_tshark(folder, tmp_path):
    captures = sorted((SHARED / folder).glob("*.pcap*"))
    if not captures:
        pytest.skip(f"../shared/{folder} is absent")
    merged = tmp_path / "all.pcapng"  # tshark is slow to start.
    subprocess.run(["mergecap", "-a", "-w", merged, *captures], check=True)
    expected = tshark_rows(merged)
    assert len(expected) > 200
    assert [row for capture in captures for row in features(capture)] == expected
    assert features(merged) == expected


@needs_tshark
@pytest.mark.parametrize("order", "<>")
def test_built_frames_read_as_in_tshark(order, tmp_path):
    links = [*((1, frame) for frame in varied_frames()), *OTHER_LINKS]
    # Two sections, which number their interfaces differently.
    capture = save(pcapng(links, order) + pcapng(links[::-1], order), tmp_path)
    rows = features(capture)
    assert len(rows) == 2 * len(links)
    assert rows == tshark_rows(capture)


def test_a_link_type_reads_the_same_in_pcap_as_in_pcapng(tmp_path):
    rows = [features(save(pcap([packet], link), tmp_path))[0] for link, packet in OTHER_LINKS]
    assert rows == features(save(pcapng(OTHER_LINKS), tmp_path))
    assert {row["l4.dstport"] for row in rows} == {80, 5353}


@pytest.mark.parametrize("block", [2, 3, 6])
@pytest.mark.parametrize("order", "<>")
def test_a_snap_length_keeps_the_wire_length_and_gets_a_note(block, order, tmp_path):
    packets = [(1, ethernet(0x0800, ipv4(17, udp(1, 2, bytes(99))))), (1, FRAME)]
    capture = save(pcapng(packets, order, block, snap_length=45), tmp_path)
    done = innet("features", capture, "--fields", "frame.len,l4.dstport,tcp.flags")
    assert done.stdout == "frame.len,l4.dstport,tcp.flags\n141,2,0\n54,80,0\n"
    assert "the snap length cut into the headers, first in packet 2" in done.stderr


def test_ipv6_under_segmentation_offload_fills_its_frame(tmp_path):
    whole, offloaded = (ipv6(6, tcp(1, 2, 0) + bytes(2000), length=n) for n in (None, 40))
    rows = features(save(pcap([ethernet(0x86DD, p) for p in (whole, offloaded)]), tmp_path))
    assert rows[0] == rows[1]


def test_an_understated_snap_length_loses_nothing(tmp_path):
    assert features(save(pcap([FRAME], snap_length=20), tmp_path))[0]["tcp.flags"] == 0x12


def test_fields_come_in_the_order_asked_for(tmp_path):
    done = innet("features", save(pcap([FRAME]), tmp_path), "--fields", "tcp.flags, ip.src")
    assert (done.stdout, done.stderr) == ("tcp.flags,ip.src\n18,3221225985\n", "")
    assert table(innet("features", save(pcap([]), tmp_path)).stdout)[1] == []


@pytest.mark.parametrize("write", [pcap, lambda frames: pcapng([(1, f) for f in frames])])
def test_predict_on_a_capture_equals_predict_on_its_features(write, tmp_path):
    rows = [map(int, row[:5]) for row in table((EXAMPLE / "rows.csv").read_text())[1]]
    frames = [
        ethernet(0x0800, ipv4(kind, tcp(*ports, flags), length=length))
        for length, *ports, kind, flags in rows
    ]
    ip_frames = [frame for frame in varied_frames() if frame not in NOT_IP]
    capture = save(write((frames + ip_frames) * 20), tmp_path, "named.csv")
    text = save(innet("features", capture).stdout.encode(), tmp_path, "named.pcap")

    def predict(source, **options):
        return labels_of(innet("predict", MODEL, source, "--schema", SCHEMA, **options))

    expected = predict(text)
    assert len(set(expected)) > 1
    assert predict(capture) == expected
    for source in ("-", "/dev/stdin"):
        with subprocess.Popen(["cat", capture], stdout=subprocess.PIPE) as pipe:
            assert predict(source, stdin=pipe.stdout) == expected


BAD_CAPTURES = {
    "packet 3: truncated dump": pcap([FRAME] * 3)[:-1],
    "packet 2: truncated dump": pcap([FRAME]) + bytes(5),
    "packet 3: truncated pcapng": pcapng([(1, FRAME)] * 3)[:-9],
    "packet 2: truncated pcapng": pcapng([(1, FRAME)]) + b"\6\0\0",
    "packet 2: invalid packet capture length": pcap([FRAME]) + b"\x7f" * 16,
    "packet 2: its record is all zeros": pcap([FRAME]) + bytes(64),
    "packet 2: block in pcapng": pcapng([(1, FRAME)]) + bytes(64),
    "packet 2: a packet arrived on interface 9": pcapng([(1, FRAME)])
    + struct.pack("<8I", 6, 32, 9, 0, 0, 0, 0, 32),
    "the capture's header: truncated": pcap([])[:10],
    "link type 107 (FRELAY) is not supported": pcap([FRAME], link=107),
    "packet 2: link type 10 (FDDI) is not supported": pcapng([(1, FRAME), (10, FRAME)]),
    "link type 4000 is not supported": pcap([FRAME], link=4000),
    "the file is empty": b"",
}


@pytest.mark.parametrize("cause", BAD_CAPTURES)
@pytest.mark.parametrize("command", [["features"], ["predict", MODEL, "--schema", SCHEMA]])
def test_a_bad_capture_is_refused(command, cause, tmp_path):
    capture = save(BAD_CAPTURES[cause], tmp_path)
    assert refusal(*command, capture).startswith(f"innet: {capture}: {cause}")


def test_features_refuses_what_is_not_a_capture(tmp_path):
    assert "standard input: this is not a pcap" in refusal("features", "-", input="a,b\n1,2\n")
    assert f"{tmp_path}: is a directory" in refusal("features", tmp_path)
    assert "absent: cannot be read" in refusal("features", tmp_path / "absent")


def test_an_unknown_field_is_refused_with_the_known_ones(tmp_path):
    capture = save(pcap([FRAME]), tmp_path)
    message = refusal("features", capture, "--fields", "ip.len,ip.size")
    assert '"ip.size" is not a known packet field' in message
    assert all(field in message for field in FIELDS)
    assert set(FIELDS) <= set(innet("features", "--help").stdout.split())
    assert "no field is named" in refusal("features", capture, "--fields", ",")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (', "field": "ip.proto"', "", 'feature "protocol" has no packet field'),
        ('"ip.len"', '"frame.len"', 'packet 2: feature "length": 70054 is outside its type, u16'),
    ],
)
def test_predict_refuses_a_feature_that_a_packet_cannot_supply(old, new, cause, tmp_path):
    schema = save(SCHEMA.read_text().replace(old, new).encode(), tmp_path, "schema.json")
    capture = save(pcap([FRAME, FRAME + bytes(70_000)]), tmp_path)
    assert f"{capture}: {cause}" in refusal("predict", MODEL, capture, "--schema", schema)
