"""The loader, `innet xdp`, on a veth pair of our own."""

import os
import re
import shutil
import signal
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import xdp_kernel
from packets import NOT_IP, ethernet, ipv4, reply, request, udp
from xdp_models import field, stump


def test_a_model_is_swapped_under_traffic(ends, tmp_path):
    near, far = ends
    old = stump(tmp_path / "old", [field("l4.srcport")], ("good", "bad"))
    new = stump(tmp_path / "new", [field("l4.dstport")], ("bad", "good"))
    served = shutil.copy(old, tmp_path / "model.o")
    # A round has a packet that neither model passes, one for each, and one that both pass.
    ports = [(2000, 1), (1, 1), (2000, 2000), (1, 2000)]
    passed, sent, stop = set(), [0], threading.Event()

    def send_rounds():
        while not stop.is_set():
            for number, pair in enumerate(ports, sent[0]):
                sender.send(ethernet(0x0800, ipv4(17, udp(*pair, number.to_bytes(20, "big")))))
            while number not in passed:
                passed.add(int.from_bytes(receiver.recv(100)[-20:], "big"))
            sent[0] = number + 1

    def let_traffic_flow():
        goal = sent[0] + 2000
        while sent[0] < goal and not traffic.done():
            stop.wait(0.01)

    with (
        near.open_socket() as sender,
        far.open_socket() as receiver,
        far.attach(served, "--drop", "bad", "--interval", "0") as process,
        ThreadPoolExecutor(1) as pool,
    ):
        traffic = pool.submit(send_rounds)
        try:
            let_traffic_flow()
            served.write_bytes(new.read_bytes()[:2000])
            process.send_signal(signal.SIGHUP)
            assert "the old model still serves" in process.stdout.readline()
            let_traffic_flow()
            earliest = sent[0]
            shutil.copy(new, served)
            process.send_signal(signal.SIGHUP)
            first = process.stdout.readline()
            assert process.stdout.readline() == "swapped in model 2\n"
            let_traffic_flow()
        finally:
            stop.set()
        traffic.result()
        process.terminate()
        second, last = process.stdout.readlines()
        assert (process.wait(), last, far.has_program()) == (0, "detached from wire\n", False)

    def counts(pattern, line):
        return map(int, re.fullmatch(pattern.replace("N", r"(\d+)"), line.strip()).groups())

    old_good, old_bad = counts('model 1: "good" N, "bad" N, unlabelled 0', first)
    new_bad, new_good = counts('model 2: "bad" N, "good" N, unlabelled 0', second)
    swap = old_good + old_bad
    assert earliest <= swap <= sent[0] - 1000
    assert (swap + new_bad + new_good, old_good + new_good) == (sent[0], len(passed))
    assert passed == {n for n in range(sent[0]) if n % 4 in (3, 1 if n < swap else 2)}


def test_a_request_is_answered_over_the_wire_and_a_killed_loader_detaches(ends, tmp_path):
    near, far = ends
    path = stump(tmp_path, [{"name": "x", "type": "u16"}], ('a "b"\n', "größer"))
    # A veth end receives what XDP sends back only if it has a program too.
    with near.open_socket() as raw, near.attach(path), far.attach(path) as process:
        raw.send(request(struct.pack("!H", 1001)))
        assert raw.recv(100) == reply(b"\0\0\0\1")
        assert 'model 1: "a \\x22b\\x22\\x0a" 0, "größer" 1, unlabelled 0\n' in process.stdout
        assert "wire: it has an XDP program" in far.refusal(path, "wire")
        assert far.has_program()
    assert not far.has_program()


def test_the_loader_names_what_is_wrong(ends, tmp_path):
    end, path = ends[0], stump(tmp_path, [field("l4.srcport")])
    (tmp_path / "other.c").write_text('__attribute__((section("xdp"))) int f() { return 2; }')
    for other in (tmp_path / "main.c", xdp_kernel.build(tmp_path / "other.c")):
        assert f"{other}: it is not what clang" in end.refusal(other, "wire")
    assert "absent.o: cannot be read" in end.refusal(tmp_path / "absent.o", "wire")
    assert "absent: there is no such interface" in end.refusal(path, "absent")
    assert 'no class "Low" to drop' in end.refusal(path, "wire", "--drop", "Low")
    assert not end.has_program()


def test_an_interface_without_ethernet_headers_is_refused(ends, tmp_path):
    if not os.path.exists("/dev/net/tun"):
        pytest.skip("there is no /dev/net/tun")
    ends[0].ip("tuntap add tunnel mode tun")
    message = ends[0].refusal(stump(tmp_path, [field("ip.len")]), "tunnel")
    assert "tunnel: its packets have no Ethernet header" in message


def test_the_kernel_says_why_it_refuses_a_jumbo_mtu(ends, tmp_path):
    for end in ends:
        end.ip("link set wire mtu 9000")
    assert "MTU" in ends[0].refusal(stump(tmp_path, [field("ip.len")]), "wire")
    assert not ends[0].has_program()


def test_dropping_everything_leaves_arp(ends, tmp_path):
    near, far = ends
    path = stump(tmp_path, [field("l4.srcport"), field("frame.len")])
    options = ["--drop", "low", "--drop", "high", "--drop-unlabelled"]
    with near.open_socket() as sender, far.open_socket() as receiver, far.attach(path, *options):
        for frame in (ethernet(0x0800, ipv4(17, udp(1, 2))), *NOT_IP):
            sender.send(frame)
        assert [receiver.recv(100) for _ in NOT_IP] == NOT_IP


def test_a_loader_that_cannot_print_detaches_with_one_line(ends, tmp_path):
    command = [*ends[1].command, stump(tmp_path, [field("ip.len")]), "wire"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, timeout=120)
    message = "innet: standard output: cannot be written: No space left on device\n"
    assert (done.returncode, done.stderr) == (2, message)
    assert not ends[1].has_program()
