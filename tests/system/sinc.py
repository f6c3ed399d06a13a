"""Builds SINC's packets, as in docs/reference/sinc-profile.md, and runs the host's parts."""

import contextlib
import json
import struct
import subprocess

from support import BUILD, ROOT

EVERY_MEMBER = ROOT / "tests" / "sinc" / "groups-v1.json"
SUM, BXOR, WRITE, READ, CAS, CASUB, FA, JOIN, JOIN_ROUNDS = 3, 10, 11, 12, 14, 16, 17, 23, 24
EPOCH, FENCE_KEY = 25, 2**32 - 1
TYPES = "IiQq"


def message(
    group, source, sequence, operation, values, *, key=0, kind="I", loopback=1, gap=b"", epoch=None
):
    """`group` has an id and a source count. For an operation that compares, `values` has both."""
    count = len(values) // (2 if CAS <= operation <= CASUB else 1)
    stamped = epoch is not None
    gap += struct.pack("!Q", epoch) if stamped else b""
    first = loopback << 24 | group["id"]
    header = (first, group["sources"], source, sequence % 2**32, operation, 16 + len(gap))
    operands = (stamped << 15 | TYPES.index(kind) << 12 | count, 0, key, *values)
    return (
        struct.pack("!IHHIHH", *header) + gap + struct.pack(f"!HHI{len(values)}{kind}", *operands)
    )


def join(group, source, operation, first):
    """After it, SeqNums begin at `first`."""
    return message(group, source, first - 2 * group["window"], operation, [1, 0, 0, 0])


def nsh(payload, path, *, index=255, ttl=63, next_protocol=0xFE, unassigned=0):
    base = (unassigned >> 4) << 12 | ttl << 6 | 6
    kind = (unassigned & 15) << 4 | 4
    return struct.pack("!HBBI", base, kind, next_protocol, path << 8 | index) + payload


def vxlan_gpe(payload, network=0):
    return struct.pack("!II", 0x0C000004, network << 8) + payload


def write_groups(folder, *groups):
    (folder / "groups.json").write_text(json.dumps({"groups": groups}))
    return folder / "groups.json"


@contextlib.contextmanager
def host_parts(groups):
    """Gives a function from a line for tests/sinc/frames.cpp to a reason and (peer, packet)s."""
    command = [BUILD / "tests" / "sinc" / "sinc_frames", groups]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def give(part, packet=b""):
            print(part, packet.hex(), file=process.stdin, flush=True)
            reason, *results = process.stdout.readline().split()
            pairs = (result.split(":") for result in results)
            return reason, [(int(peer), bytes.fromhex(sent)) for peer, sent in pairs]

        yield give
    assert process.returncode == 0
