"""A running simple_switch with four ports, its CLI and its digests, for programs with a policy."""

import ctypes
import ctypes.util
import json
import os
import struct
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import switch
from packets import PCAP_HEADER, pcap_records, read_pcap

PORTS = range(4)
NANOMSG = ctypes.util.find_library("nanomsg")


def why_unavailable():
    return switch.why_unavailable() or (None if NANOMSG else "libnanomsg is not installed")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "simple_switch is stuck, or has lost a packet"
        time.sleep(0.002)


class Digests:
    """Subscribes to the switch's nanomsg socket. The numbers are those of nn.h and pubsub.h."""

    def __init__(self, address, program):
        self.library = ctypes.CDLL(NANOMSG)
        self.socket = self.library.nn_socket(1, 33)  # AF_SP, NN_SUB
        self.set(33, 1, b"LEA|")  # NN_SUB_SUBSCRIBE
        self.set(0, 5, struct.pack("i", 60_000))  # NN_RCVTIMEO
        assert self.library.nn_connect(self.socket, address.encode()) >= 0
        self.buffer, self.unread = ctypes.create_string_buffer(65536), b""
        self.library.nn_get_statistic.restype = ctypes.c_uint64
        wait_for(lambda: self.library.nn_get_statistic(self.socket, 201))  # Its connections.
        # The manual's layout: the members of the struct, each in whole bytes.
        members = program.partition("_event_t {")[2].partition("}")[0].split("bit<")[1:]
        self.layout = [(m.split()[1][:-1], (int(m.split(">")[0]) + 7) // 8) for m in members]

    def set(self, level, option, value):
        size = ctypes.c_size_t(len(value))
        assert self.library.nn_setsockopt(self.socket, level, option, value, size) == 0

    def next(self):
        """The switch sends them 16 at a time, or after a second."""
        if not self.unread:
            size = self.library.nn_recv(self.socket, self.buffer, ctypes.c_size_t(65536), 0)
            assert size > 32, "no event came"
            self.unread = self.buffer[32:size]
        event = {}
        for name, width in self.layout:
            event[name] = int.from_bytes(self.unread[:width], "big")
            self.unread = self.unread[width:]
        return event

    def close(self):
        self.library.nn_close(self.socket)


class Switch:
    def __init__(self, folder, wire, shell, digests):
        self.events = 0  # Those that have been checked.
        self.folder, self.wire, self.shell, self.digests = folder, wire, shell, digests
        self.taken = [len(PCAP_HEADER)] * len(PORTS)

    def cli(self, text):
        """Runs the lines one by one, and returns what they printed."""
        said = []
        for line in text.splitlines():
            self.shell.stdin.write(f"{line}\n".encode())
            said.append(until_prompt(self.shell))
            assert said[-1] and "Error" not in said[-1] and "Invalid" not in said[-1], said[-1]
        return "".join(said)

    def count(self, counter, index=0):
        return int(self.cli(f"counter_read {counter} {index}").split(",")[1].split()[0])

    def send(self, frames):
        self.wire.write(pcap_records(frames))

    def check_events(self, expected, leaving=0):
        """Takes all but the last `leaving` from `expected`, which are what follows each number."""
        while len(expected) > leaving:
            assert list(self.digests.next().values()) == [self.events, *expected.pop(0)]
            self.events += 1

    def left(self, port, frames):
        """All that has left the port since the last call, once it is as long as `frames`."""
        path, size = self.folder / f"{port}_out.pcap", len(pcap_records(frames))
        wait_for(lambda: size == 0 or path.stat().st_size >= self.taken[port] + size)
        with path.open("rb") as file:
            file.seek(self.taken[port])
            data = file.read()
        self.taken[port] += len(data)
        return read_pcap(PCAP_HEADER + data)


def until_prompt(shell):
    """Empty if the CLI has ended."""
    said = b""
    while not said.endswith(b"RuntimeCmd: "):
        if not (more := shell.stdout.read(65536)):
            return ""
        said += more
    return said.decode()


def started(stack, command, folder, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    process = stack.enter_context(subprocess.Popen(command, cwd=folder, **pipes, **options))
    stack.callback(process.kill)
    return process


def compile_p4(folder, source="main.p4", clock_in_mac=True):
    command = ["p4c-bm2-ss", source, "-I", ".", "-o", "main.json"]
    command += ["--p4runtime-files", "main.txtpb", *["-DCLOCK_IN_MAC"] * clock_in_mac]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr[:4000]) == (0, "")


@contextmanager
def running_switch(folder, entry=0):
    """Runs main.json with commands.txt in a network namespace of its own, since Thrift binds every
    interface. `send` sends to the port `entry`."""
    for port in PORTS:
        (folder / f"{port}_out.pcap").unlink(missing_ok=True)
        (folder / f"{port}_in.pcap").unlink(missing_ok=True)
        if port != entry:
            (folder / f"{port}_in.pcap").write_bytes(PCAP_HEADER)
    os.mkfifo(folder / f"{entry}_in.pcap")
    with ExitStack() as stack:
        # The path of a socket must be short.
        address = f"ipc://{Path(stack.enter_context(tempfile.TemporaryDirectory()), 'digests')}"
        script = 'ip link set lo up && echo && exec simple_switch "$@" main.json >log'
        arguments = ["--use-files", "0", "--notifications-addr", address]
        arguments += [word for port in PORTS for word in ("-i", f"{port}@{port}")]
        process = started(stack, [*switch.ISOLATE, "sh", "-c", script, "sh", *arguments], folder)
        assert process.stdout.readline(), "the namespace was not made"
        wire = stack.enter_context(open(folder / f"{entry}_in.pcap", "w+b", buffering=0))
        wire.write(PCAP_HEADER)

        listeners = [Path(f"/proc/{process.pid}/net/{kind}") for kind in ("tcp", "tcp6")]
        wait_for(lambda: any(p.exists() and ":2382 " in p.read_text() for p in listeners))  # 9090
        enter = ["nsenter", f"--target={process.pid}", "-U", "-n", "--preserve-credentials"]
        command = [*enter, "simple_switch_CLI", "--thrift-ip", "127.0.0.1"]
        shell = started(stack, command, folder, env=os.environ | {"PYTHONUNBUFFERED": "1"})
        assert until_prompt(shell), "simple_switch_CLI has ended"

        digests = None
        if json.loads((folder / "main.json").read_text())["learn_lists"]:
            digests = Digests(address, (folder / "model.p4").read_text())
            stack.callback(digests.close)
        running = Switch(folder, wire, shell, digests)
        running.cli("set_queue_depth 1000000\n" + (folder / "commands.txt").read_text())
        yield running
