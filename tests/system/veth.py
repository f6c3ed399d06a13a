"""Network namespaces of our own, for `innet xdp`."""

import ctypes
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support import BUILD


class End:
    """A new network namespace, for one end of a veth pair."""

    def __init__(self, stack, side):
        self.name = f"innet-test-{os.getpid()}-{side}"
        if subprocess.run(["ip", "netns", "add", self.name], capture_output=True).returncode != 0:
            pytest.skip("this user lacks the privilege to make a network namespace")
        stack.callback(subprocess.run, ["ip", "netns", "delete", self.name], check=True)
        self.command = ["ip", "netns", "exec", self.name, BUILD / "bin" / "innet", "xdp"]

    def ip(self, words):
        return subprocess.check_output(["ip", "-n", self.name, *words.split()], text=True)

    def has_program(self):
        return "prog/xdp" in self.ip("link show wire")

    def new_socket(self, family, kind):
        def inside():  # A thread that joins the namespace, and ends.
            with open(f"/run/netns/{self.name}") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            own = socket.socket(family, kind)
            own.settimeout(30)
            return own

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(inside).result()

    def open_socket(self, interface="wire"):
        raw = self.new_socket(socket.AF_PACKET, socket.SOCK_RAW)
        raw.bind((interface, 3))
        return raw

    @contextmanager
    def attach(self, path, *options, interfaces=("wire",), kind="model"):
        """Its standard error comes with its standard output."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen([*self.command, path, *interfaces, *options], **pipes) as process:
            watchdog = threading.Timer(120, process.kill)
            watchdog.start()
            try:
                attached = f"attached {kind} 1 to {' and '.join(interfaces)}\n"
                assert process.stdout.readline() == attached
                yield process
            finally:
                watchdog.cancel()
                process.kill()

    def refusal(self, *arguments):
        done = subprocess.run([*self.command, *arguments], capture_output=True, timeout=120)
        assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1)
        return done.stderr.decode()


def join(near, far, name):
    """A veth pair that has this name at both ends."""
    near.ip(f"link add {name} type veth peer name {name} netns {far.name}")
    for end in (near, far):
        end.ip(f"link set {name} addrgenmode none")  # So that it sends nothing of its own.
        end.ip(f"link set {name} up")
