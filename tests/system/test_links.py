"""Captures from links other than Ethernet, against tshark."""

import itertools
import struct

import pytest
from packets import ethernet, ipv4, ipv6, pcapng, tcp, udp
from test_captures import features, needs_tshark, pcap, save
from test_unlabelled import predict, stump
from tshark import tshark_rows

V4, V6 = ipv4(6, tcp(1234, 80, 0x12) + bytes(41)), ipv6(17, udp(4000, 4001, bytes(33)))
TYPED = [(0x0800, V4), (0x86DD, V6)]
MAC = bytes.fromhex("020000000001")


def snap(ether_type, packet):
    return b"\xaa\xaa\3\0\0\0" + struct.pack("!H", ether_type) + packet


def wifi(body, control=0x0108, qos=0, fragment=0, padded=False):
    header = struct.pack("<HH", control, 0) + MAC * 3 + struct.pack("<H", 16 + fragment)
    header += MAC * (control & 0x300 == 0x300)
    if control & 0x80:
        header += struct.pack("<H", qos) + bytes(4 * (control >> 15))
    return header + bytes(-len(header) % 4 * padded) + body


def radiotap(flags=None, timestamp=False, extended=False):
    present = timestamp | (flags is not None) << 1
    rest = struct.pack("<II", present | 1 << 31, 0) if extended else struct.pack("<I", present)
    if timestamp:
        rest += bytes(-(4 + len(rest)) % 8) + b"\xff" * 8
    rest += b"" if flags is None else bytes([flags])
    return struct.pack("<HH", 0, 4 + len(rest)) + rest


def nflog(family, ether_type, packet, order="<"):
    attributes = [(1, struct.pack("!HBx", ether_type, 1)), (10, b"a log\0"), (9, packet)]
    return bytes([family, 0, 0, 1]) + b"".join(
        struct.pack(order + "HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)
        for kind, value in attributes
    )


def with_ip():
    """Pairs of a link type and a frame, each of which holds an IP packet of 81 bytes."""
    for ether_type, packet in TYPED:
        body = snap(ether_type, packet)
        for ds, qos, order in itertools.product(range(4), (0, 0x80), (0, 0x8000)):
            control = 8 | ds << 8 | qos | order
            yield 105, wifi(body, control)
            yield 127, radiotap(0x30) + wifi(body, control, padded=True) + b"sums"
        for options in itertools.product((None, 0), (False, True), (False, True)):
            yield 127, radiotap(*options) + wifi(body, 0x0188)
        for options in itertools.product((False, True), (False, True)):
            yield 127, radiotap(0x20, *options) + wifi(body, 0x0188, padded=True)
        yield 105, wifi(MAC * 2 + struct.pack("!H", len(body)) + body, 0x0188, qos=0x80)
        yield 105, wifi(b"\0\5\1\0\0\0" + body, 0x0388, qos=0x100)  # In a mesh.
        yield 105, wifi(b"\2\5\1\0\0\0" + MAC * 2 + body, 0x0388, qos=0x100)
        yield 119, struct.pack("<II", 0x44, 144).ljust(144, b"\0") + wifi(body)
        for link in (119, 163):
            yield link, struct.pack("!II", 0x80211001, 64).ljust(64, b"\0") + wifi(body)
        yield 192, struct.pack("<HHIHH20x", 0, 32, 105, 2, 20) + wifi(body)
        yield 192, struct.pack("<HHI", 0, 8, 1) + ethernet(ether_type, packet)

        protocol = struct.pack("!H", 0x21 if packet is V4 else 0x57)
        cisco = b"\x0f\0" + struct.pack("!H", ether_type) + packet
        for start in (b"\xff\3" + protocol, protocol, protocol[1:], b"\xff\3" + protocol[1:]):
            yield 9, start + packet
        yield 50, b"\xff\3" + protocol + packet + b"ck"
        yield 204, b"\1\xff\3" + protocol + packet
        yield 51, struct.pack("!HHH", 0x1100, 1, 2 + len(packet)) + protocol + packet
        yield from ((link, cisco) for link in (9, 50, 104, 112))
        yield 239, nflog(2 if packet is V4 else 10, ether_type, packet)
        yield 239, nflog(7, ether_type, packet)  # From a bridge.


WITHOUT_IP = [
    (105, wifi(snap(0x0800, V4), 0x4108)),  # Encrypted.
    (105, wifi(snap(0x0800, V4), 0x0508, fragment=1)),
    (105, wifi(snap(0x0800, V4), 0x0080)),  # A beacon.
    (105, wifi(b"", 0x01C8)),  # No data.
    (105, wifi(snap(0x0806, bytes(28)))),
    (127, radiotap(0) + b"\xd4\0\0\0" + MAC),  # An acknowledgement.
    (9, b"\xff\3\xc0\x21\x09\1\0\x08" + bytes(4)),  # LCP.
    (104, b"\x8f\0\x80\x35" + bytes(18)),  # A keepalive.
    (239, nflog(3, 0x0806, bytes(28))),
]
OTHERS = [
    (127, radiotap(0x10) + wifi(snap(0x0800, ipv4(6, tcp(1, 2, 0), length=0))) + b"sums"),
    (105, wifi(snap(0x0800, V4), fragment=2)),  # Joined by the driver.
    (105, wifi(snap(0x8100, b"\0\7\x08\0" + V4))),
    (9, b"\xff\3\x02\x81\0\1\1\1" + V4),  # MPLS.
    (239, nflog(2, 0x0800, V4[:48])),  # Only the start was logged.
]


@needs_tshark
def test_every_link_reads_as_in_tshark(tmp_path):
    packets = [*with_ip(), *OTHERS, *WITHOUT_IP]
    capture = save(pcapng(packets), tmp_path)
    rows = features(capture)
    for packet, row, expected in zip(packets, rows, tshark_rows(capture), strict=True):
        assert row == expected, packet
        assert (row["l4.dstport"] == 0) == (packet in WITHOUT_IP), packet


def test_a_link_reads_the_same_in_pcap_as_in_pcapng(tmp_path):
    packets = list(dict(with_ip()).items())
    rows = [features(save(pcap([frame], link), tmp_path))[0] for link, frame in packets]
    assert rows == features(save(pcapng(packets), tmp_path))


def test_a_netfilter_log_may_be_big_endian(tmp_path):
    little, big = (pcapng([(239, nflog(2, 0x0800, V4, order))], order) for order in "<>")
    assert features(save(big, tmp_path)) == features(save(little, tmp_path))


def test_a_model_sees_the_length_that_a_frame_would_have_on_ethernet(tmp_path):
    packets = [*with_ip(), (166, b"\1\3\0\x21" + V4), OTHERS[-1]]
    length = len(ethernet(0x0800, V4))
    assert set(predict(stump(tmp_path, "frame.len", length), packets)[0]) == {"low"}
    assert set(predict(stump(tmp_path, "frame.len", length - 1), packets)[0]) == {"high"}


@pytest.mark.parametrize(("field", "arp"), [("ip.len", '""'), ("frame.len", "high")])
def test_what_ethernet_could_not_carry_has_no_label(field, arp, tmp_path):
    """ARP is padded to 60 bytes there."""
    labels, _ = predict(stump(tmp_path, field, 59), WITHOUT_IP)
    assert labels == [*['""'] * 4, arp, *['""'] * 3, arp]


def test_a_field_that_netfilter_did_not_log_leaves_no_label(tmp_path):
    packets = [(239, nflog(2, 0x0800, V4[:size])) for size in (24, 40)]
    assert predict(stump(tmp_path, "tcp.flags", 1), packets)[0] == ['""', "high"]
