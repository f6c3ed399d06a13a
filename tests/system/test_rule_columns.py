"""Rules with TCP flags, priorities and switches. tshark's filters say what each rule matches."""

import ctypes
import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from packets import PCAP_HEADER, ethernet, ipv4, ipv6, pcap_records, tcp, udp
from support import innet, refusal
from switch import run_switch
from test_bmv2 import UNAVAILABLE, compile_p4
from test_control_p4runtime import Server, needs_p4c, run_p4c
from test_gpu import host_library
from test_tna import NO_SWITCH, compile_tna
from tofino import run_on_bmv2
from tshark import FLAG_BITS

# Priority, enabled, destination ports, protocol and flags; and the same as a filter.
RULES = [
    ("20,yes,22:22,6/255,0x0200/0x1200", "tcp.dstport==22 && tcp.flags.syn==1 && tcp.flags.ack==0"),
    ("5,no,0:65535,0/0,", "!frame"),
    ("30,yes,0:65535,6/255,0x0000/0x0200", "ip.proto#1==6 && !(tcp.flags.syn==1)"),
    ("10,yes,0:79,0/0,0x1000/0x1000", "tcp.dstport<80 && tcp.flags.ack==1"),
    ("20,yes,0:65535,6/255,0x81/0x85", "tcp.flags & 0x85 == 0x81"),
    ("25,yes,0:65535,6/255,0x2900/0xffff", "tcp.flags & 0xff == 0x29"),
    ("40,yes,0:65535,1/255,0x0800/0xff00", "icmp"),
    ("35,yes,22:22,0/0,any", "tcp.dstport==22 || udp.dstport==22"),
    ("15,yes,22:22,6/255,0x1200/0x1200", "tcp.dstport==22 && tcp.flags & 0x12 == 0x12"),
]
PRIORITIES = [int(rule.split(",")[0]) for rule, _ in RULES]
PACKETS = [
    *(ipv4(6, tcp(9, port, flags)) for port in (22, 80) for flags in range(256)),
    *(ipv4(17, udp(9, port, b"\xff" * 12)) for port in (22, 23)),
    ipv4(1, b"\x08" + bytes(19)),
    ipv4(6, tcp(9, 22, 2), fragment=100),
]
FRAMES = [ethernet(0x0800, packet) for packet in PACKETS]
ANYWHERE = "0.0.0.0/0 0.0.0.0/0 0:65535"


def tshark(capture, *arguments):
    if not shutil.which("tshark"):
        pytest.skip("tshark is not on PATH")
    command = ["tshark", "-r", capture, "-o", "ip.defragment:FALSE", "-T", "fields", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def save_capture(path, frames):
    path.write_bytes(PCAP_HEADER + pcap_records(frames))
    return path


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The rule file, the capture, and for each packet the rules whose filters pass it."""
    folder = tmp_path_factory.mktemp("site")
    lines = [f"0.0.0.0/0,0.0.0.0/0,0:65535,{rule},deny" for rule, _ in RULES]
    header = "src,dst,sport,Priority,Enabled,dport,proto,flags,action"
    (folder / "rules.csv").write_text("\n".join([header, *lines]))
    capture = save_capture(folder / "capture", FRAMES)
    matches = [[] for _ in FRAMES]
    for rule, (_, condition) in enumerate(RULES):
        for number in tshark(capture, "-e", "frame.number", "-Y", condition).split():
            matches[int(number) - 1].append(rule)
    return folder / "rules.csv", capture, matches


def in_order(matches, wins):
    sign = 1 if wins == "low" else -1
    return [sorted(some, key=lambda rule: sign * PRIORITIES[rule]) or [-1] for some in matches]


def lines_of(*arguments, **options):
    lines = innet("classify", *arguments, **options).stdout.splitlines()
    return [list(map(int, line.split())) for line in lines]


@pytest.mark.parametrize("wins", ["low", "high"])
def test_every_classifier_on_a_capture(site, wins):
    rules, capture, matches = site
    expected = in_order(matches, wins)
    assert lines_of(rules, capture, "--priority", wins, "--all") == expected
    for way in [[], ["--kernel", "portable"], ["--abv", 2]]:
        assert lines_of(rules, capture, "--priority", wins, *way) == [own[:1] for own in expected]


def test_traces_that_have_the_flags(site):
    rules, capture, matches = site
    five = ["ip.src", "ip.dst", "ip.proto", "tcp.srcport", "tcp.dstport"]
    five += ["udp.srcport", "udp.dstport"]
    singles = [f"tcp.flags.{flag}" for flag in FLAG_BITS]

    def exported(fields):
        return tshark(capture, "-E", "header=y", *(f"-e{field}" for field in five + fields))

    classify = [rules, "-", "--priority", "low", "--all"]
    for trace in exported(["tcp.flags"]), exported(singles), innet("features", capture).stdout:
        assert lines_of(*classify, input=trace) == in_order(matches, "low")
    assert "test tcp.flags.fin too" in refusal("classify", *classify, input=exported(singles[1:]))
    spelt = "src,dst,sport,dport,proto,flags\n1,2,3,4,6,SYN\n"
    assert "a column may hold them" in refusal("classify", *classify, input=spelt)


@pytest.mark.parametrize("target", ["v1model", "tna"])
def test_the_generated_programs(site, target, tmp_path):
    if reason := NO_SWITCH if target == "tna" else UNAVAILABLE:
        pytest.skip(reason)
    rules, _, matches = site
    build, run = (compile_tna, run_on_bmv2) if target == "tna" else (compile_p4, run_switch)
    report = build([rules, "--priority", "low"], tmp_path)
    _, forwarded = run(tmp_path, FRAMES, len(FRAMES))
    expected = [some[0] % (len(RULES) + 1) for some in in_order(matches, "low")]
    assert [int.from_bytes(frame[10:12], "big") for frame in forwarded] == expected
    assert (report["rules"], report["shadowed"]) == (len(RULES), [{"rule": 8, "line": 10}])


@needs_p4c
def test_entries_are_those_of_the_program(site, tmp_path):
    source = [site[0], "--priority", "high"]
    innet("compile", *source, "--target", "p4-v1model", "-o", tmp_path)
    server = Server(p4info := run_p4c(tmp_path))
    innet("entries", *source, "--p4info", p4info, "-o", tmp_path / "writes")
    server.write(tmp_path / "writes", "write")
    server.check_holds(tmp_path / "commands.txt")


def test_five_tuples_have_priorities_and_no_flags(site, tmp_path):
    headers = [[1, 2, 9, 22, 6], [1, 2, 9, 80, 6], [1, 2, 0, 0, 1], [1, 2, 9, 80, 17]]
    trace = "".join(" ".join(map(str, header)) + "\n" for header in headers)
    assert lines_of(site[0], "-", "--priority", "low", input=trace) == [[3], [4], [3], [-1]]
    done = innet("compile", site[0], "--priority", "low", "--target", "cuda", "-o", tmp_path)
    assert "a five-tuple has no flags" in done.stderr
    words, answers = np.array(headers, np.uint32), np.zeros(4, np.int32)
    host_library(tmp_path).innet_classify_on_host(words.ctypes, ctypes.c_size_t(4), answers.ctypes)
    assert answers.tolist() == [3, 4, 3, -1]


def test_a_priority_with_no_direction_is_refused(site, tmp_path):
    rules, capture, _ = site
    for command in (
        ["classify", rules, capture],
        ["compile", rules, "--target=cuda", "-o", tmp_path],
    ):
        assert 'lines 2 and 4: column "Priority" does not say whether' in refusal(*command)


def test_flags_over_ipv6_and_the_rules_that_they_shadow(tmp_path):
    flags = ["0x0200/0x1200", "0x1000/0x1000", "0x0200/0x0200", "0x0000/0x0000"]
    (rules := tmp_path / "rules").write_text(
        "".join(f"@::/0 ::/0 0:65535 0:65535 6/255 {some}\n" for some in flags)
    )
    frames = [ethernet(0x86DD, ipv6(6, tcp(1, 2, f), extensions=[(0, 8)])) for f in (2, 18, 16, 4)]
    assert lines_of(rules, save_capture(tmp_path / "capture", frames)) == [[0], [1], [1], [3]]
    innet("compile", rules, "--target", "p4-v1model", "-o", tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["shadowed"] == [
        {"rule": 2, "line": 3}
    ]


def test_a_snap_length_is_refused_where_it_could_change_the_answer(tmp_path):
    (rules := tmp_path / "rules").write_text(
        f"{ANYWHERE} 0:65535 17/255\n{ANYWHERE} 80:80 6/255\n{ANYWHERE} 22:22 6/255 0x0200/0x0200"
    )

    def cut(segment, size):
        frame = ethernet(0x0800, ipv4(6 if len(segment) == 20 else 17, segment))
        record = struct.pack("<IIII", 0, 0, size, len(frame)) + frame[:size]
        (tmp_path / "cut").write_bytes(PCAP_HEADER + record)
        return rules, tmp_path / "cut"

    assert lines_of(*cut(udp(1, 2), 34)) == [[0]]
    assert lines_of(*cut(tcp(1, 80, 2), 38)) == [[1]]
    for size, lost in [(38, "tcp.flags.syn, which"), (34, "l4.dstport, which"), (20, "IP header")]:
        assert f"packet 1: the snap length cut off its {lost}" in refusal(
            "classify", *cut(tcp(1, 22, 2), size)
        )


def test_a_tshark_trace_without_the_rules_addresses_is_refused(tmp_path):
    (tmp_path / "rules").write_text("@::/0 ::/0 0:65535 0:65535 0/0\n")
    capture = save_capture(tmp_path / "capture", [ethernet(0x86DD, ipv6(6, tcp(1, 2, 2)))])
    fields = ["ip.src", "ip.dst", "ip.proto", "tcp.srcport", "tcp.dstport"]
    trace = tshark(capture, "-E", "header=y", *(f"-e{field}" for field in fields))
    assert "add the columns ipv6.src" in refusal("classify", tmp_path / "rules", "-", input=trace)
