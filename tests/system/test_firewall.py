"""Firewalls on the host: classify, and lists before a model."""

import re
import shlex
import struct

import pytest
from packets import PCAP_HEADER, ethernet, ipv4, ipv6, pcap_records, tcp, udp
from support import ROOT, SHARED, innet, refusal, table
from xdp_models import field, stump_model
from xdp_rules import iptables, raw_table

SERVER = ROOT / "examples" / "acl" / "server.iptables"
ESTABLISHED = "-m conntrack --ctstate ESTABLISHED -j ACCEPT"


def sent(source, protocol, payload, **fields):
    addresses = bytes(map(int, source.split("."))) + bytes([192, 0, 2, 1])
    return ethernet(0x0800, ipv4(protocol, payload, addresses=addresses, **fields))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        is_text = isinstance(content, str)
        data = content.encode() if is_text else PCAP_HEADER + pcap_records(content)
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", ["both-versions", "other-syntax"])
def test_a_shared_input(name):
    folder = SHARED / "inputs" / f"firewall-{name}"
    if not folder.is_dir():
        pytest.skip("../shared/inputs is absent")
    done = innet(*shlex.split((folder / "command.txt").read_text()), cwd=folder)
    assert done.stdout == (folder / "expected.txt").read_text()


def test_the_example_decides_as_it_reads(write):
    packets = {
        sent("203.0.113.9", 6, tcp(9, 80, 0x02)): (1, "deny"),
        sent("10.0.0.1", 6, tcp(9, 80, 0x03)): (2, "deny"),
        sent("10.0.0.1", 1, bytes([8]) + bytes(7)): (4, "allow"),
        sent("10.0.0.1", 1, bytes([13]) + bytes(7)): (-1, "deny"),
        sent("10.0.0.1", 6, tcp(9, 443, 0x02)): (5, "allow"),
        sent("198.51.100.127", 6, tcp(9, 22, 0x02)): (7, "allow"),
        sent("198.51.100.128", 6, tcp(9, 22, 0x02)): (-1, "deny"),  # It is logged, and returns.
        ethernet(0x86DD, ipv6(17, udp(1, 2))): (-1, "allow"),
        ethernet(0x0806, bytes(28)): (-1, "allow"),
    }
    arguments = ["classify", SERVER, write("t.pcap", packets), "--state", "new"]
    assert innet(*arguments).stdout.split() == [str(rule) for rule, _ in packets.values()]
    assert innet(*arguments, "--actions").stdout.split() == [a for _, a in packets.values()]


def test_only_a_packet_that_hangs_on_the_state_needs_it(write):
    blocked, web = (sent(source, 6, tcp(9, 80, 0x02)) for source in ("203.0.113.9", "10.0.0.1"))
    assert innet("classify", SERVER, write("t.pcap", [blocked])).stdout == "1\n"
    both = write("t.pcap", [blocked, web])
    assert re.search("packet 2: .*line 10.*line 12.*--state", refusal("classify", SERVER, both))
    assert innet("classify", SERVER, both, "--actions").stdout == "deny\nallow\n"
    assert innet("classify", SERVER, both, "--state", "established").stdout == "1\n3\n"


def test_several_interfaces_need_a_name(write):
    rules = write("rules", iptables("-i eth0 -j DROP", "-i eth1 -j ACCEPT"))
    trace = write("trace", "1 2 3 4 17\n")
    assert "--interface" in refusal("classify", rules, trace)
    for name, rule in {"eth0": 0, "eth1": 1, "eth10": -1}.items():
        assert innet("classify", rules, trace, "--interface", name).stdout == f"{rule}\n"


def test_a_later_fragment_has_no_ports_unless_the_kernel_joins_it(write):
    first = sent("10.0.0.1", 17, udp(1, 53, bytes(8)), fragment=0x2000)
    later, orphan = (sent(s, 17, udp(1, 53), fragment=2) for s in ("10.0.0.1", "10.0.0.2"))
    capture = write("t.pcap", [later, first, orphan])
    ports = ["-p udp --dport 53 -j ACCEPT", "-p udp ! --dport 53 -j DROP", "-f -j DROP"]
    assert innet("classify", write("rules", raw_table(*ports)), capture).stdout == "2\n0\n2\n"
    assert innet("classify", write("rules", iptables(*ports)), capture).stdout == "0\n0\n-1\n"
    tracking = write("rules", iptables(*ports, ESTABLISHED))
    done = innet("classify", tracking, capture)
    assert done.stdout == "0\n0\n-1\n"
    assert "would drop 1 of the fragments" in done.stderr
    assert innet("classify", tracking, capture, "--actions").stdout == "allow\nallow\ndeny\n"


def test_a_packet_is_refused_only_if_the_snap_length_hides_what_decides_it(write, tmp_path):
    rules = write("rules", iptables("-s 10.0.0.1 -j DROP", "-p tcp --dport 22 -j DROP"))

    def cut(source):
        frame = sent(source, 6, tcp(9, 22, 0x02))
        record = struct.pack("<IIII", 0, 0, 34, len(frame)) + frame[:34]
        (tmp_path / "t.pcap").write_bytes(PCAP_HEADER + record)
        return tmp_path / "t.pcap"

    assert innet("classify", rules, cut("10.0.0.1")).stdout == "0\n"
    assert "depending on the destination port" in refusal("classify", rules, cut("10.0.0.2"))


def test_lists_go_before_the_model(write, tmp_path):
    model = stump_model(tmp_path, [field("l4.dstport")])
    sources = ["10.0.0.1", "10.0.0.2", "10.0.1.1"]
    capture = write("t.pcap", [sent(source, 17, udp(1, 53)) for source in sources])
    lists = ["--allow", write("a", "10.0.0.1\n"), "--block", write("b", "10.0.0.0/24 ; a feed\n")]
    _, plain = table(innet("predict", model, capture).stdout)
    _, rows = table(innet("predict", model, capture, *lists).stdout)
    assert [row[0] for row in rows] == ["allow-listed", "block-listed", plain[2][0]]


def test_the_guide_shows_what_diff_prints(write):
    changed = write("new", SERVER.read_text().replace("100.0/25", "100.0/26"))
    printed = innet("diff", SERVER, changed, status=1).stdout
    assert f"```\n{printed}```" in (ROOT / "docs" / "firewall.md").read_text()
