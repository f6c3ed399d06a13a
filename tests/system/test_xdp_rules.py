"""Firewalls and lists in the running kernel, against the host."""

import json
import shutil
import signal
import struct
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import xdp_kernel
from acl import EXAMPLE_RULES, Rules, shared_rules
from flows import SECOND, Sent, capture_of
from packets import (
    NOT_IP,
    ethernet,
    ipv4,
    ipv6,
    odd_frames,
    reply,
    request,
    tcp,
    udp,
    varied_frames,
)
from support import SHARED, innet, refusal
from test_xdp import captured_frames
from test_xdp_state import check_actions, host_rows, with_policy
from veth import join
from xdp_kernel import DROP, FIRST_RULE, PASS, TX, UNREAD, WRAPPED, Program, counted_rules
from xdp_models import compile_xdp, field, stump, stump_model
from xdp_rules import (
    datagram_to,
    frame_for,
    host_decisions,
    iptables,
    prefix_list,
    random_frames,
    random_rules,
    raw_table,
    rules_object,
    tangled_rules,
)

pytestmark = pytest.mark.usefixtures("kernel")

DROP_53, DROP_80 = (f"-p udp --dport {port} -j DROP" for port in (53, 80))
ESTABLISHED = "-m conntrack --ctstate ESTABLISHED -j ACCEPT"
FIVE_TAGS = datagram_to(7, (0x8100,) * 5)
NINE_EXTENSIONS = ethernet(0x86DD, ipv6(17, udp(1, 7), extensions=[(60, 8)] * 9))


def check_against_host(rules, frames, folder):
    """Each frame has the host's verdict, and adds to the counter of the host's rule."""
    frames = [frame[:3000] for frame in frames]  # A test run has one page.
    path = compile_xdp([rules], folder)
    counters = {rule[0]: counter for counter, rule in enumerate(counted_rules(path), FIRST_RULE)}
    seen = Counter()
    with Program(path) as program:
        for frame, (rule, denied) in zip(
            frames, host_decisions(rules, frames, folder), strict=True
        ):
            assert program.run(frame)[0] == (DROP if denied else PASS), frame.hex()
            seen[rule] += 1
            if rule >= 0:
                count = sum(own[0] for own in program.read("innet_counts", counters[rule]))
                assert count == seen[rule], frame.hex()
        assert sum(program.counts()) == len(frames)
    assert len(seen) > 3
    return (folder / "main.c").read_text()


def verdicts(path, *frames):
    with Program(path) as program:
        return [program.run(frame)[0] for frame in frames], program.counts()


@pytest.mark.parametrize("count", [30, 600])
@pytest.mark.parametrize("version", [4, 6])
def test_every_field_is_read_as_the_host_reads_it(version, count, tmp_path):
    (tmp_path / "rules").write_text(random_rules(version, count))
    frames = [*varied_frames(), *odd_frames(), request(b"four"), *random_frames(4_000)]
    for path in sorted(SHARED.glob("captures/*.pcap*")):
        frames += list(captured_frames(path))[:50]
    check_against_host(tmp_path / "rules", frames, tmp_path)


@pytest.mark.parametrize(
    "name", ["example", "classbench/ipc1_1k", "classbench/fw1_10k", "forms/ipv6.rules"]
)
def test_five_tuples_find_the_rule_that_the_host_finds(name, tmp_path):
    path = EXAMPLE_RULES if name == "example" else shared_rules(name, tmp_path)
    rules = Rules(path)
    check_against_host(path, [frame_for(h, rules.ipv6) for h in rules.probes(2_000)], tmp_path)


def test_rules_that_take_several_indexes(tmp_path):
    path = tangled_rules(tmp_path / "rules")
    chosen = [(1, 2, a, b, 17) for a in range(0, 65_536, 4_001) for b in range(0, 65_536, 1_009)]
    assert "innet_ipv4_index_1" in check_against_host(path, [*map(frame_for, chosen)], tmp_path)


def test_a_list_of_prefixes_takes_no_vectors(tmp_path):
    frames = prefix_list(tmp_path / "rules", 8_000)
    source = check_against_host(tmp_path / "rules", frames, tmp_path)
    assert "advance(t" in source and "start_layer(&" not in source


def test_a_frame_that_is_too_deep_is_dropped_only_if_the_kernel_may_have_no_rules(tmp_path):
    ipv6_rule = "-s ::/1 " + DROP_53
    exact = rules_object(raw_table(ipv6_rule), tmp_path / "exact")
    got, counts = verdicts(exact, FIVE_TAGS, NINE_EXTENSIONS, *NOT_IP)
    assert (got, counts[:FIRST_RULE]) == ([DROP, DROP, PASS, PASS, PASS], [3, 0, 2])
    early = rules_object(iptables(ipv6_rule, ESTABLISHED, policy="DROP"), tmp_path / "early")
    got, counts = verdicts(early, FIVE_TAGS, NINE_EXTENSIONS)
    assert (got, counts[UNREAD]) == ([PASS, PASS], 2)
    # Rules on addresses need not read the chain.
    for prefix, verdict in (("::/1", DROP), ("8000::/1", PASS)):
        got, counts = verdicts(rules_object(prefix + "\n", tmp_path / "list"), NINE_EXTENSIONS)
        assert (got, counts[UNREAD]) == ([verdict], 0)


def test_rules_with_state_drop_only_what_they_drop_in_every_state_and_say_so(tmp_path):
    (tmp_path / "rules").write_text(
        iptables(DROP_53, "-p udp " + ESTABLISHED, DROP_80, "-p tcp -j DROP")
    )
    done = innet("compile", tmp_path / "rules", "--target", "xdp", "-o", tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["exact"], report["denying_rules"], report["dropping_rules"]) == (False, 3, 2)
    assert report["not_exact"] in done.stdout
    for words in ("connection's state", "3, of which 2", "own rules must stay"):
        assert words in report["not_exact"]
    frames = [datagram_to(53), datagram_to(80), ethernet(0x0800, ipv4(6, tcp(1, 2, 0)))]
    assert verdicts(xdp_kernel.build(tmp_path / "main.c"), *frames)[0] == [DROP, PASS, DROP]


def test_an_input_chain_leaves_the_fragments_of_an_allowed_datagram_to_the_kernel(tmp_path):
    rules = iptables("-f -j DROP", "-p udp --dport 53 -j ACCEPT", policy="DROP")
    first, later = (datagram_to(53, payload=bytes(8), fragment=word) for word in (0x2000, 2))
    frames = first, later, datagram_to(54, payload=bytes(8), fragment=0x2000)
    assert verdicts(rules_object(rules, tmp_path), *frames)[0] == [PASS, PASS, DROP]
    assert host_decisions(tmp_path / "rules", [first, later], tmp_path) == [(1, False)] * 2


def test_a_wrapped_frame_passes_if_the_rules_name_an_interface(tmp_path):
    frames = datagram_to(53), datagram_to(53, (0x8100,)), FIVE_TAGS
    got, counts = verdicts(rules_object(iptables("-i wire " + DROP_53), tmp_path), *frames)
    assert (got, counts[WRAPPED]) == ([DROP, PASS, PASS], 2)
    assert "VLAN" in json.loads((tmp_path / "report.json").read_text())["not_exact"]
    only_lo = rules_object(raw_table("-i lo -j ACCEPT", DROP_53), tmp_path)
    assert verdicts(only_lo, *frames)[0] == [DROP] * 3
    assert json.loads((tmp_path / "report.json").read_text())["exact"]


def test_an_outbound_chain_is_refused(tmp_path):
    (tmp_path / "rules").write_text(iptables(DROP_53).replace("INPUT", "OUTPUT"))
    arguments = ["--chain", "OUTPUT", "--target", "xdp", "-o", tmp_path / "out"]
    assert "XDP sees only those that arrive" in refusal("compile", tmp_path / "rules", *arguments)
    assert not (tmp_path / "out").exists()


def test_the_loader_takes_only_interfaces_that_the_rules_treat_alike(ends, tmp_path):
    near, far = ends
    for name in ("wire2", "other"):
        join(near, far, name)
    rules = iptables("-i lo -j ACCEPT", "-i wi+ " + DROP_53)
    path = rules_object(rules, tmp_path, "--interface", "wire")
    for name in ("other", "lo"):
        assert f'{name}: the rules were compiled for "wire"' in far.refusal(path, "wire", name)
    assert "are for a model" in far.refusal(path, "wire", "--drop", "deny")
    with far.attach(path, interfaces=("wire", "wire2"), kind="rule set") as process:
        assert "The kernel's own rules must stay" in process.stdout.readline()
    path = rules_object(iptables("-i lo -j ACCEPT", DROP_53), tmp_path)
    assert "compile them with --interface lo" in far.refusal(path, "lo")
    with far.attach(path, interfaces=("other",), kind="rule set"):
        pass


def test_a_router_takes_an_input_or_forward_chain_only_for_every_packet(ends, tmp_path):
    near, far = ends
    local = rules_object(iptables(DROP_53), tmp_path / "input")
    forward = rules_object(iptables(DROP_53).replace("INPUT", "FORWARD"), tmp_path / "forward")

    def takes(*arguments):
        with far.attach(*arguments, kind="rule set") as process:
            process.terminate()
            assert process.wait() == 0

    def set_forwarding(setting, value):
        command = f"echo {value} >/proc/sys/net/{setting}/forwarding"
        subprocess.run(["ip", "netns", "exec", far.name, "sh", "-c", command], check=True)

    takes(forward)
    far.ip("address add 192.0.2.1/24 dev wire")
    assert "would also filter those to it" in far.refusal(forward, "wire")
    takes(forward, "--every-packet")

    set_forwarding("ipv4/conf/wire", 1)
    takes(local)  # It has nowhere to forward to.
    join(near, far, "inner")
    far.ip("address add 198.51.100.1/24 dev inner")
    assert "would also filter those that it forwards" in far.refusal(local, "wire")
    takes(local, "--every-packet")
    set_forwarding("ipv4/conf/wire", 0)
    takes(local)
    set_forwarding("ipv6/conf/all", 1)
    assert "would also filter those that it forwards" in far.refusal(local, "wire")


def test_the_loader_counts_each_of_many_rules(ends, tmp_path):
    near, far = ends
    rules = [f"-p udp --dport {port} -j DROP" for port in range(5_000)]  # Over one batch.
    path = rules_object(iptables(*rules, ESTABLISHED), tmp_path)
    options = ["--interval", "0", "--drop-unlabelled", "--metrics", tmp_path / "m.prom"]
    with (
        near.open_socket() as sender,
        far.open_socket() as receiver,
        far.attach(path, *options, kind="rule set") as process,
    ):
        for frame in (*map(datagram_to, (1, 4_999, 4_999)), FIVE_TAGS, NOT_IP[0]):
            sender.send(frame)
        assert receiver.recv(100) == NOT_IP[0]
        process.terminate()
        assert process.stdout.readlines()[1:] == [
            "rule set 1: allowed 0, denied 3; not_ip 1; unread 1\n",
            "  deny by rule 1 on line 4: 1\n",
            "  deny by rule 4999 on line 5002: 2\n",
            "detached from wire\n",
        ]
    metrics = (tmp_path / "m.prom").read_text()
    assert 'innet_packets_total{outcome="denied"} 3\n' in metrics
    assert metrics.endswith('innet_rule_packets_total{rule="4999",line="5002",action="deny"} 2\n')


def test_rules_are_swapped_under_traffic_and_a_bad_file_changes_nothing(ends, tmp_path):
    near, far = ends
    old = rules_object(raw_table("-p udp --dport 0:1 -j DROP"), tmp_path / "old")
    new = rules_object(raw_table("-p udp -m multiport --dports 2,0 -j DROP"), tmp_path / "new")
    elsewhere = rules_object(iptables("-i other -j DROP"), tmp_path / "elsewhere")
    model = stump(tmp_path / "model", [field("ip.len")])
    served = shutil.copy(old, tmp_path / "rules.o")
    passed, sent, stop = set(), [0], threading.Event()

    def send_rounds():  # Each has a packet that neither set passes, one for each, and one for both.
        while not stop.is_set():
            for number in range(sent[0], sent[0] + 4):
                sender.send(datagram_to(number % 4, payload=number.to_bytes(20, "big")))
            while number not in passed:
                passed.add(int.from_bytes(receiver.recv(100)[-20:], "big"))
            sent[0] = number + 1

    def swap_in(contents):
        goal = sent[0] + 1000
        while sent[0] < goal and not traffic.done():
            stop.wait(0.01)
        served.write_bytes(contents)
        process.send_signal(signal.SIGHUP)
        return process.stdout.readline()

    with (
        near.open_socket() as sender,
        far.open_socket() as receiver,
        far.attach(
            served, "--interval", "0", "--metrics", tmp_path / "m", kind="rule set"
        ) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        traffic = pool.submit(send_rounds)
        try:
            for bad in (new.read_bytes()[:2000], elsewhere.read_bytes(), model.read_bytes()):
                assert "the old rule set still serves" in swap_in(bad)
            earliest = sent[0]
            words = swap_in(new.read_bytes()).replace(",", "").split()
            assert "swapped in rule set 2\n" in process.stdout
            assert "the old rule set still serves" in swap_in(b"")
        finally:
            stop.set()
        traffic.result()
        process.terminate()
        assert process.wait() == 0

    swap = int(words[4]) + int(words[6])  # Of "rule set 1: allowed N, denied N".
    assert earliest <= swap <= sent[0] - 500
    assert passed == {n for n in range(sent[0]) if n % 4 in (3, 2 if n < swap else 1)}
    metrics = (tmp_path / "m").read_text()
    assert f'"allowed"}} {len(passed)}\n' in metrics
    assert f'"denied"}} {sent[0] - len(passed)}\n' in metrics


def test_lists_go_before_the_model_as_on_the_host(tmp_path):
    friend, foe, other, server = (bytes([192, 0, 2, n]) for n in (1, 2, 200, 201))
    (tmp_path / "allow").write_text("192.0.2.1\n")
    (tmp_path / "block").write_text("192.0.2.0/25\n2001:db8::/32\n")
    # A flow sticks at its third packet, and a TTL over 127 cannot be labelled.
    model = stump_model(tmp_path, [field("flow.packets"), field("ip.ttl", "u7")], threshold=2.5)
    classes = {"high": {"drop": True, "stick": True, "controller": True}, "low": "controller"}
    classes |= {"allow-listed": {"dscp": 9, "controller": True}}
    policy = {"classes": classes, "unlabelled": "controller"}
    lists = ["--allow", tmp_path / "allow", "--block", tmp_path / "block", "--flow-slots", 64]
    arguments, path = with_policy([model, *lists], policy, tmp_path)
    six = bytes.fromhex("20010db8").ljust(16, b"\1")
    ends = [(friend, server), (foe, server), (other, server), (six, bytes(16))]
    ends = [pair[::way] for _ in range(3) for pair in ends for way in (1, -1)]
    packets = [Sent(SECOND + n, *pair, 5, 5) for n, pair in enumerate(ends)]
    packets += [Sent(2 * SECOND, source, other, ttl=200) for source in (friend, foe, server)]
    (tmp_path / "t.pcap").write_bytes(capture_of(packets))
    rows = host_rows(arguments, tmp_path / "t.pcap")
    names = ["low", "high", "allow-listed", "block-listed"]
    assert [row["label"] for row in rows[-3:]] == [*names[2:], ""]
    with Program(path) as program:
        events = check_actions(program, [packet.frame() for packet in packets], rows, names)
        assert program.counts() == [sum(row["label"] == n for row in rows) for n in [*names, ""]]
        assert [event[4] for event in events if event[2] == 2] == [[0, 0]] * 4
        # A request is answered, though its source is on a list.
        assert program.run(request(struct.pack("!HB", 3, 0))) == (TX, reply(b"\0\0\0\1"))


def test_an_event_for_a_listed_packet_has_no_features(ends, tmp_path):
    near, far = ends
    (tmp_path / "block").write_text("192.0.2.1\n")
    arguments = [stump_model(tmp_path, [field("ip.len")]), "--block", tmp_path / "block"]
    policy = {"classes": {"block-listed": {"drop": True, "controller": True}}}
    with (
        near.open_socket() as sender,
        far.attach(with_policy(arguments, policy, tmp_path)[1], "--interval", "0") as process,
    ):
        sender.send(datagram_to(53))
        event = json.loads(process.stdout.readline())
    assert (event["class"], event["dropped"], event["dstport"]) == ("block-listed", True, 53)
    assert "features" not in event
