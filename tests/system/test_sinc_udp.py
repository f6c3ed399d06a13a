"""`innet sinc` and hosts, as separate processes on loopback."""

import collections
import contextlib
import json
import os
import re
import signal
import socket
import struct
import subprocess
import tempfile

import pytest
from sinc import (
    EVERY_MEMBER,
    FA,
    JOIN,
    JOIN_ROUNDS,
    SUM,
    join,
    message,
    nsh,
    vxlan_gpe,
    write_groups,
)
from support import BUILD, ROOT, innet, refusal

GROUP = {"id": 1, "sources": 4, "keys": 8, "window": 64, "bytes": 16}  # As in tests/sinc/host.cpp.
REQUESTS = int(os.environ.get("INNET_SINC_REQUESTS", "6000"))


class Part:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().removeprefix("listening on ").strip()
        self.pair = (self.address.rpartition(":")[0], int(self.address.rpartition(":")[2]))

    def stop(self, how=signal.SIGTERM):
        """Its counters."""
        self.process.send_signal(how)
        lines = self.process.communicate(timeout=30)[0].splitlines()
        assert self.process.returncode == 0
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}


@pytest.fixture
def spawn():
    with contextlib.ExitStack() as stack:

        def start(*command, stdout=subprocess.PIPE):
            process = subprocess.Popen(list(map(str, command)), stdout=stdout, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def start(spawn):
    def part(*arguments, listen="0"):
        return Part(spawn(BUILD / "bin" / "innet", "sinc", *arguments, "--listen", listen))

    return part


@pytest.fixture(params=["proxy", "switch"])
def run_hosts(request, spawn, start, tmp_path):
    """Gives each of four hosts' lines. With proxies, a forwarder is on the way too."""

    def run(job):
        groups = write_groups(tmp_path, GROUP)
        if request.param == "proxy":
            egress = start("egress")
            switch = start("serve", groups, "--next", egress.address)
            forwarder = start("forward", "--route", f"1/255={switch.address}")
            chain = [
                start("ingress", groups, "--next", forwarder.address),
                forwarder,
                switch,
                egress,
            ]
        else:
            chain = [switch := start("serve", groups)]
        command = [BUILD / "tests" / "sinc" / "sinc_host", job, request.param, chain[0].address]
        with contextlib.ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(4)]
            hosts = [spawn(*command, s, REQUESTS // 4, stdout=files[s]) for s in range(4)]
            assert [host.wait(timeout=120 + REQUESTS / 1000) for host in hosts] == [0] * 4
            for part in chain:
                counters = part.stop()
                assert counters.pop("accepted") > REQUESTS
                if part is switch:
                    assert counters.pop("duplicates") > REQUESTS / 5
                    counters.pop("dropped window", None)
                assert counters == {}
            for file in files:
                file.seek(0)
            return [file.read().splitlines() for file in files]

    return run


def test_no_sequence_number_is_given_twice_or_skipped(run_hosts):
    numbers = [list(map(int, lines)) for lines in run_hosts("sequence")]
    assert all(own == sorted(own) for own in numbers)
    assert sorted(n for own in numbers for n in own) == list(range(REQUESTS))


def test_every_host_gets_the_exact_sums(run_hosts):
    factor = sum(0x9E3779B97F4A7C15 >> source for source in range(4))
    expected = [str((i + 1) * factor % 2**64) for i in range(REQUESTS // 2)]
    assert all(lines == expected for lines in run_hosts("reduce"))


def test_an_exclusive_lock_never_has_a_second_holder(run_hosts):
    events = sorted(
        (int(time), host, lock, event)
        for host, lines in enumerate(run_hosts("lock"))
        for time, lock, event in map(str.split, lines)
    )
    holders, seen = collections.defaultdict(dict), collections.Counter()
    for _, host, lock, event in events:
        seen[event] += 1
        if event == "unlock":
            del holders[lock][host]
        elif event != "refused":
            holders[lock][host] = event
            assert len(holders[lock]) == 1 or set(holders[lock].values()) == {"shared"}
            seen["together"] += len(holders[lock]) > 1
    assert all(seen[event] > 20 for event in ("exclusive", "shared", "together", "refused")), seen


def test_the_switch_counts_what_it_drops_and_goes_on(start, own_socket, tmp_path):
    switch = start("serve", write_groups(tmp_path, GROUP))
    assert switch.pair[0] == "127.0.0.1"

    def tunnelled(payload):
        return vxlan_gpe(nsh(payload, 1), 5)

    def answer(payload):
        own_socket.sendto(tunnelled(payload), switch.pair)
        return own_socket.recv(100)

    answer(join(GROUP, 0, JOIN, 0))
    add = message(GROUP, 0, 0, FA, [5])
    bad = [tunnelled(add)[:size] for size in range(len(tunnelled(add)))]
    bad += [
        tunnelled(add[:14] + struct.pack("!H", 32) + add[16:]),
        tunnelled(message(GROUP | {"id": 2}, 0, 0, FA, [5])),
        tunnelled(message(GROUP | {"sources": 3}, 0, 0, FA, [5])),
        tunnelled(message(GROUP, 0, 0, 99, [5])),
        tunnelled(add + bytes(20_000)),
    ]
    for datagram in bad:
        own_socket.sendto(datagram, switch.pair)
    first = vxlan_gpe(nsh(message(GROUP, 0, 0, FA, [0]), 1, index=254, ttl=62), 5)
    assert [answer(add), answer(add)] == [first, first]
    assert answer(message(GROUP, 0, 1, FA, [5]))[-4:] == struct.pack("!I", 5)
    once = ("offset", "unknown_group", "sources", "unknown_operation", "too_long")
    expected = {"accepted": 4, "duplicates": 1, "dropped truncated": 44}
    assert switch.stop(signal.SIGINT) == expected | {f"dropped {reason}": 1 for reason in once}


def test_with_l_clear_the_receiver_gets_one_sum(start, own_socket, tmp_path):
    groups = write_groups(tmp_path, GROUP)
    egress = start("egress")
    switch = start("serve", groups, "--next", egress.address)
    receiver = own_socket.getsockname()[1]
    ingress = start("ingress", groups, "--next", switch.address, "--receiver", receiver)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.bind(("127.0.0.1", 0))
        sender.settimeout(30)
        sender.sendto(join(GROUP, 0, JOIN_ROUNDS, 7), ingress.pair)
        assert sender.recv(100)[-12:-8] == struct.pack("!I", 7)
        for source in range(4):
            sender.sendto(message(GROUP, source, 7, SUM, [10**source], loopback=0), ingress.pair)
        assert own_socket.recv(100)[-4:] == struct.pack("!I", 1111)
    assert [part.stop() for part in (ingress, switch, egress)] == [
        {"accepted": n} for n in (5, 5, 2)
    ]


def test_the_chain_runs_over_ipv6(start, tmp_path):
    with contextlib.ExitStack() as stack:
        try:
            host = stack.enter_context(socket.socket(socket.AF_INET6, socket.SOCK_DGRAM))
            host.bind(("::1", 0))
        except OSError:
            pytest.skip("loopback has no IPv6")
        groups = write_groups(tmp_path, GROUP)
        egress = start("egress", listen="[::1]:0")
        switch = start("serve", groups, "--next", egress.address, listen="[::1]:0")
        ingress = start("ingress", groups, "--next", switch.address, listen="[::1]:0")
        host.settimeout(30)
        host.sendto(join(GROUP, 0, JOIN, 7), ("::1", ingress.pair[1]))
        assert host.recv(100)[-16:] == struct.pack("!IIIHH", 1, 7, 7, 64, 16)


def test_a_bad_option_is_refused(own_socket, tmp_path):
    taken = own_socket.getsockname()[1]
    for arguments, cause in [
        (["--listen", taken], "cannot be bound: Address already in use"),
        (["--listen", "127.0.0.1"], '--listen: "127.0.0.1" is not like 4790'),
        (["--listen", taken, "--next", taken], "--next: it is where this process listens"),
        (["--listen", 0, "--next", 0], "--next: port 0 cannot be sent to"),
        (["--listen", "[::1]:0", "--next", taken], "must have the IP version of --listen"),
        (["--listen", 0, "--route", f"1={taken}"], "is not like 1/255="),
        (["--listen", 0, "--route", f"77/255={taken}"], "index 255 of path 77 already has a hop"),
    ]:
        assert cause in refusal("sinc", "serve", EVERY_MEMBER, *arguments)
    for *others, option in (["--listen"], ["--listen", 0, "--receiver"]):
        line = refusal("sinc", "ingress", EVERY_MEMBER, "--next", taken, *others, option, 4791)
        assert f"{option}: datagrams to port 4791 are taken for RoCEv2" in line
    line = refusal("sinc", "p4", EVERY_MEMBER, "--next", 0, "-o", tmp_path / "out")
    assert "--next: port 0 cannot be sent to" in line
    assert "give a sinc command" in refusal("sinc")
    assert "127.0.0.1:4790" in innet("sinc", "serve", "--help").stdout


def test_a_bad_groups_file_is_refused_and_nothing_is_written(tmp_path):
    def one(**members):
        return {"groups": [GROUP | members]}

    for document, cause in [
        ({"version": 2, "tenants": []}, "has version 2, and this innet reads up to 1"),
        ({"groups": []}, "groups is empty"),
        ({"groups": [GROUP, GROUP]}, "group 1 is given twice"),
        (one(windows=4), 'groups[0] has the unknown member "windows"'),
        (one(window=3), "group 1: window is 3, not a power of 2"),
        (one(sources=0), "group 1: sources is 0, not 1 to 65535"),
        (one(id=2**24), "id is 16777216, not 0 to 16777215"),
        (one(lease_ms=0), "group 1: lease_ms is 0, not 1 to 3600000"),
        (one(bytes=20), "bytes is 20, not a multiple of 8"),
        (one(sources=65535, window=4096), "past the limit of 1073741824"),
        (one(flows=[{"source": "192.0.2"}]), "groups[0].flows[0].source is wrong"),
        (one(flows=[{"queue_pair": 1}]), "must have the transport roce"),
        (one(bytes=1024), "past the limit of 128 for P4"),
    ]:
        (tmp_path / "bad.json").write_text(json.dumps(document))
        line = refusal("sinc", "p4", tmp_path / "bad.json", "-o", tmp_path / "out")
        assert "bad.json: " in line and cause in line
        assert not (tmp_path / "out").exists()


def test_the_protocol_needs_only_the_standard_library():
    library = ROOT / "include" / "innet"
    headers = list((library / "sinc").rglob("*.hpp"))
    for header in headers:
        for name in re.findall(r"#include <(.+)>", header.read_text()):
            if not name.startswith("innet/"):
                assert re.fullmatch(r"[a-z_]+", name), header
            elif library.parent / name not in headers:
                headers.append(library.parent / name)
    assert library / "core" / "error.hpp" in headers
