"""SINC's frames and inner packets, as tshark reads them."""

import ipaddress
import shutil
import struct
import subprocess
import zlib

import pytest
from packets import PCAP_HEADER, ethernet, ipv4, ipv6, pcap_records, tcp, udp
from sinc import (
    CAS,
    EVERY_MEMBER,
    FA,
    JOIN,
    JOIN_ROUNDS,
    SUM,
    host_parts,
    join,
    message,
    nsh,
    vxlan_gpe,
)
from support import innet

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not on PATH")

GROUP = {"id": 1, "sources": 2, "window": 4}
QUEUE_PAIR = 0x123456


@pytest.fixture
def give():
    """The parts, where SeqNums begin at 100."""
    with host_parts(EVERY_MEMBER) as parts:
        for source, operation in ((0, JOIN), (1, JOIN), (0, JOIN_ROUNDS)):
            parts("switch 2", ethernet(0x894F, nsh(join(GROUP, source, operation, 100), 77)))
        yield parts


def only(outcome):
    reason, [(_, packet)] = outcome
    assert reason == "none"
    return packet


def decoded(folder, frames, fields, *options):
    (folder / "frames.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    command = ["tshark", "-nr", folder / "frames.pcap", "-Tfields", *options]
    command += [f"-e{field}" for field in fields]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [dict(zip(fields, line.split("\t"), strict=True)) for line in done.stdout.splitlines()]


@pytest.fixture
def dissector(tmp_path):
    (tmp_path / "sinc.lua").write_text(innet("sinc", "dissector").stdout)
    return f"-Xlua_script:{tmp_path / 'sinc.lua'}"


def with_checksum(version, protocol, segment):
    ends = ("192.0.2.1", "192.0.2.2") if version == 4 else ("2001:db8::1", "2001:db8::2")
    addresses = b"".join(ipaddress.ip_address(end).packed for end in ends)
    covered = addresses + struct.pack("!HH", protocol, len(segment)) + segment
    total = int.from_bytes(covered + bytes(len(covered) % 2), "big")
    at = 16 if protocol == 6 else 6
    segment = segment[:at] + struct.pack("!H", -total % 0xFFFF or 0xFFFF) + segment[at + 2 :]
    return (ipv4 if version == 4 else ipv6)(protocol, segment, addresses=addresses)


def invariant_crc(packet):
    """Of a RoCEv2 packet, whose own last four bytes it ignores."""
    v4 = packet[0] >> 4 == 4
    masked, ports = bytearray(packet[:-4]), 20 if v4 else 40
    masked[0] |= 0 if v4 else 15
    for at in (*((1, 8, 10, 11) if v4 else (1, 2, 3, 7)), ports + 6, ports + 7, ports + 12):
        masked[at] = 0xFF
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))


def inner_packet(version, transport, payload, queue_pair=QUEUE_PAIR, port=40000):
    if transport == "tcp":
        return with_checksum(version, 6, tcp(port, 40001, 0x18) + payload)
    if transport == "udp":
        return with_checksum(version, 17, udp(port, 40001, payload))
    opcode, extended = {"send": (0x04, 0), "write": (0x0A, 16), "datagram": (0x65, 12)}[transport]
    body = struct.pack("!BxHII", opcode, 0xFFFF, queue_pair, 9) + bytes(extended) + payload
    crc = invariant_crc(with_checksum(version, 17, udp(port, 4791, body + bytes(4))))
    return with_checksum(version, 17, udp(port, 4791, body + crc))


def test_tshark_reads_our_nsh_over_ethernet_and_vxlan_gpe(give, tmp_path):
    wrapped = only(give("ingress", inner_packet(4, "udp", message(GROUP, 0, 100, FA, [1]))))
    frames = [
        only(give("ethernet", wrapped)),
        ethernet(0x0800, ipv4(17, udp(1, 4790, only(give("vxlan", wrapped))))),
    ]
    expected = {"nsh.version": 0, "nsh.Obit": 0, "nsh.ttl": 63, "nsh.length": 6, "nsh.mdtype": 4}
    expected |= {"nsh.nextproto": 1, "nsh.spi": 77, "nsh.si": 255}
    direct, tunnelled = decoded(tmp_path, frames, [*expected, "vxlan.vni", "frame.protocols"])
    for row in (direct, tunnelled):
        assert {name: int(row[name], 0) for name in expected} == expected
    assert direct["frame.protocols"].startswith("eth:ethertype:nsh")
    assert tunnelled["frame.protocols"].startswith("eth:ethertype:ip:udp:nsh")
    assert int(tunnelled["vxlan.vni"]) == 0x010203


def test_the_dissector_shows_every_field(give, tmp_path, dissector):
    group = {"id": 0xABCDEF, "sources": 0x8765}
    swap = message(
        group, 0x4321, 0xFEDCBA98, CAS, [-1, 2, -(2**63), 4], key=9, kind="q", gap=b"1234"
    )
    swap = b"\xab" + swap[1:22] + b"\xbe\xef" + swap[24:]
    adding = message(GROUP, 1, 100, SUM, [7, 2**32 - 1], loopback=0)
    wrapped = only(give("ingress", inner_packet(6, "tcp", adding)))
    frames = [
        only(give("ethernet", nsh(swap, 1))),
        ethernet(0x0800, ipv4(17, udp(1, 4790, only(give("vxlan", nsh(swap, 1)))))),
        only(give("ethernet", wrapped)),
        ethernet(0x0800, ipv4(17, udp(1, 4000, message(GROUP, 0, 5, FA, [-3], kind="i")))),
        ethernet(0x894F, nsh(message(GROUP, 0, 5, 0x8001, [2**64 - 1], kind="Q"), 1)),
    ]
    header = ["reserved", "loopback", "group", "sources", "source", "sequence", "operation"]
    names = [*header, "offset", "type", "count", "complement", "key", "u32", "i32", "u64", "i64"]
    fields = [f"sinc.{name}" for name in (*names, "malformed")]
    rows = decoded(tmp_path, frames, fields, dissector, "-dudp.port==4000,sinc_udp")
    swapped = f"85 1 11259375 34661 17185 4275878552 14 20 3 2 0xbeef 9 - - - -1,2,{-(2**63)},4 -"
    assert [" ".join(cell or "-" for cell in row.values()) for row in rows] == [
        swapped,
        swapped,
        "0 0 1 2 1 100 3 92 0 2 0x0000 0 7,4294967295 - - - -",
        "0 1 1 2 0 5 17 16 1 1 0x0000 0 - -3 - - -",
        f"0 1 1 2 0 5 32769 16 2 1 0x0000 0 - - {2**64 - 1} - -",
    ]


def test_the_dissector_shows_each_message_of_a_run(tmp_path, dissector):
    run = [message(GROUP, 0, sequence, FA, [1]) for sequence in (5, 6, 7)]
    tunnelled = b"".join(vxlan_gpe(nsh(own, 1)) for own in run)
    payloads = [(4790, tunnelled), (4000, b"".join(run)), (4000, run[0] + bytes(60))]
    frames = [ethernet(0x0800, ipv4(17, udp(1, port, payload))) for port, payload in payloads]
    fields = ["sinc.sequence", "sinc.malformed"]
    rows = decoded(tmp_path, frames, fields, dissector, "-dudp.port==4000,sinc_udp")
    assert [list(row.values()) for row in rows] == [["5,6,7", ""], ["5,6,7", ""], ["5", ""]]


def test_the_dissector_shows_a_stamp(tmp_path, dissector):
    body = message(GROUP, 0, 5, FA, [-3], kind="q", gap=b"skip", epoch=2**60 + 1)
    fields = ["sinc.stamped", "sinc.epoch", "sinc.type", "sinc.i64"]
    [row] = decoded(tmp_path, [ethernet(0x894F, nsh(body, 1))], fields, dissector)
    assert list(row.values()) == ["1", str(2**60 + 1), "3", "-3"]


def test_the_dissector_marks_every_truncation(tmp_path, dissector):
    frame = ethernet(0x894F, nsh(message(GROUP, 0, 5, CAS, [1, 2]), 1))
    frames = [frame[:size] for size in range(14 + 8 + 1, len(frame) + 1)]
    rows = decoded(tmp_path, frames, ["sinc.malformed", "_ws.lua.error"], dissector)
    assert [row["sinc.malformed"] != "" for row in rows] == [True] * (len(frames) - 1) + [False]
    assert {row["_ws.lua.error"] for row in rows} == {""}


def test_inner_checksums_are_right_after_the_payload_changes(give, tmp_path):
    delivered, expected = [], []
    cases = [(v, t) for v in (4, 6) for t in ("udp", "tcp", "send", "write", "datagram")]
    for sequence, (version, transport) in enumerate(cases, 100):
        loopback = int(transport == "udp")
        for source in (0, 1):
            values = [0x9E3779B9 * (sequence + source) % 2**32, source]
            payload = message(GROUP, source, sequence, SUM, values, loopback=loopback)
            payload += b"" if transport != "tcp" else b"odd"
            wrapped = only(give("ingress", inner_packet(version, transport, payload)))
            reason, answers = give("switch 2", only(give("ethernet", wrapped)))
            assert (reason, len(answers)) == ("none", source * (1 + loopback))
        for _, answer in answers:
            packet = only(give("egress", answer))
            assert struct.pack("!II", 0x9E3779B9 * (2 * sequence + 1) % 2**32, 1) in packet
            roce = transport not in ("udp", "tcp")
            assert not roce or packet[-4:] == invariant_crc(packet)
            delivered.append(ethernet(0x0800 if version == 4 else 0x86DD, packet))
            good = ["1" if version == 4 else "", *(("1", "") if transport == "tcp" else ("", "1"))]
            port = "" if transport == "tcp" else "4791" if roce else "40000"
            expected.append([*good, port, f"{QUEUE_PAIR:#08x}" if roce else ""])
    layers = ("ip", "tcp", "udp")
    fields = [
        *(f"{name}.checksum.status" for name in layers),
        "udp.dstport",
        "infiniband.bth.destqp",
    ]
    rows = decoded(tmp_path, delivered, fields, *(f"-o{x}.check_checksum:TRUE" for x in layers))
    assert [list(row.values()) for row in rows] == expected


def test_a_roce_flow_is_known_by_its_queue_pair(give):
    def reason(packet):
        return give("ingress", packet)[0]

    payload = message(GROUP, 0, 100, SUM, [1], loopback=0)
    assert reason(inner_packet(4, "send", payload, port=1)) == "none"
    assert reason(inner_packet(4, "send", payload, queue_pair=5)) == "unknown_flow"
    assert reason(inner_packet(4, "udp", payload, port=1)) == "unknown_flow"
    whole = inner_packet(4, "send", payload)
    assert reason(whole[:26] + bytes(2) + whole[28:]) == "none"  # It may have no UDP checksum.
    assert reason(whole[:26] + bytes(2) + whole[28:-1] + bytes([whole[-1] ^ 1])) == "checksum"
    for transport in ("send", "tcp"):
        assert (
            reason(inner_packet(4, transport, message(GROUP, 0, 100, SUM, [1]))) == "cannot_return"
        )
