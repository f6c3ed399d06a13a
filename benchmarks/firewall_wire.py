"""A veth pair that carries the same frames to nftables or to an XDP program."""

import ctypes
import json
import os
import socket
import statistics
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from xdp_kernel import Program, checked, libbpf

NEW_NETWORK_NAMESPACE, AT_A_TIME = 0x40000000, 1024
LIBC = ctypes.CDLL(None, use_errno=True)


def make_wire() -> bool:
    """Moves this process to a new network namespace with only the pair, if it is allowed to."""
    if LIBC.unshare(NEW_NETWORK_NAMESPACE) != 0:
        return False
    commands = ["link add near type veth peer name far"]
    for end in ("near", "far"):  # With no address, neither sends anything of its own.
        commands += [f"link set {end} addrgenmode none", f"link set {end} up"]
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    return True


class Sender:
    """The far end handles each frame on this processor, before the next is sent."""

    def __init__(self, frames: list[bytes]) -> None:
        self.count, size = len(frames), len(frames[0])
        self.frames = ctypes.create_string_buffer(b"".join(frames))
        at = ctypes.addressof(self.frames)
        vectors = (struct.pack("PN", at + size * n, size) for n in range(self.count))
        self.vectors = ctypes.create_string_buffer(b"".join(vectors))
        at = ctypes.addressof(self.vectors)
        messages = (struct.pack("16xPN32x", at + 16 * n, 1) for n in range(self.count))
        self.messages = ctypes.create_string_buffer(b"".join(messages))  # Each is an mmsghdr.

    def send(self) -> float:
        """Gives the nanoseconds for a frame."""
        with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as raw:
            raw.bind(("near", 0))
            start, sent = time.perf_counter_ns(), 0
            while sent < self.count:
                first, count = ctypes.byref(self.messages, 64 * sent), self.count - sent
                sent += checked(LIBC.sendmmsg(raw.fileno(), first, min(count, AT_A_TIME), 0))
            return (time.perf_counter_ns() - start) / self.count

    def nanoseconds(self, rounds: int = 11) -> float:
        return statistics.median(self.send() for _ in range(rounds))


@contextmanager
def attached(program: Program) -> Iterator[None]:
    index = socket.if_nametoindex("far")
    checked(libbpf().bpf_xdp_attach(index, program.descriptor, 0, None))
    try:
        yield
    finally:
        checked(libbpf().bpf_xdp_detach(index, 0, None))


def set_nftables(rules: list[str], sets: str = "") -> None:
    """They go in the earliest hook. What they do not drop, the policy does."""
    script = f"""table netdev timed
delete table netdev timed
table netdev timed {{
{sets}
chain rules {{
type filter hook ingress device far priority 0; policy drop;
{chr(10).join(rules)}
}}
}}
"""
    subprocess.run(["nft", "-f", "-"], input=script, text=True, check=True)


def nftables_counts(sender: Sender, rules: list[str], sets: str = "") -> list[int]:
    """How many of the packets each rule drops."""
    set_nftables([rule.replace("drop", "counter drop") for rule in rules], sets)
    sender.send()
    listed = json.loads(subprocess.check_output(["nft", "-jt", "list", "ruleset"]))
    found = [item["rule"]["expr"] for item in listed["nftables"] if "rule" in item]
    return [parts[-2]["counter"]["packets"] for parts in found]
