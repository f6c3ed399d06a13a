"""Builds innet's XDP programs, and runs them by BPF_PROG_TEST_RUN. The tests use it too."""

import ctypes
import errno
import functools
import os
import shutil
import struct
import subprocess
import tempfile
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path

DROP, PASS, TX, REDIRECT = 1, 2, 3, 4
NOT_IP, WRAPPED, UNREAD, FIRST_RULE = range(4)  # A firewall's first counters.
TakeRecord = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)


class RunOptions(ctypes.Structure):
    """The start of libbpf's bpf_test_run_opts."""

    _fields_ = (
        ("size", c_size_t),
        ("data_in", c_char_p),
        ("data_out", c_void_p),
        ("data_size_in", c_uint32),
        ("data_size_out", c_uint32),
        ("context", c_void_p * 2),
        ("context_sizes", c_uint32 * 2),
        ("verdict", c_uint32),
        ("repeat", c_int),
        ("duration", c_uint32),
        ("flags", c_uint32),
    )


@functools.cache
def libbpf() -> ctypes.CDLL:
    library = ctypes.CDLL("libbpf.so.1", use_errno=True)
    library.bpf_object__open.restype = c_void_p
    library.bpf_object__prev_program.restype = c_void_p
    library.bpf_object__find_map_by_name.restype = c_void_p
    library.bpf_map__initial_value.restype = c_void_p
    library.ring_buffer__new.restype = c_void_p
    return library


def checked(result: int | None) -> int:
    if result is None or result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def build(source: Path, *flags: str) -> Path:
    command = ["clang", "-O2", "-g", "-target", "bpf", "-Wall", "-Werror", "-c", str(source)]
    subprocess.run([*command, *flags, "-o", source.with_suffix(".o")], check=True)
    return source.with_suffix(".o")


def counted_rules(path: Path) -> list[tuple[int, ...]]:
    """For each counter of a firewall's rules: the position, the line, and 1 if it denies."""
    opened, size = c_void_p(checked(libbpf().bpf_object__open(bytes(path)))), c_size_t()
    rules = c_void_p(checked(libbpf().bpf_object__find_map_by_name(opened, b".rodata.rules")))
    start = checked(libbpf().bpf_map__initial_value(rules, ctypes.byref(size)))
    found = list(struct.iter_unpack("<iII", ctypes.string_at(start, size.value - 1)))
    libbpf().bpf_object__close(opened)
    return found


class Program:
    """The last program of an object file, loaded into the kernel for a `with` block."""

    def __init__(self, path: Path) -> None:
        self.object = c_void_p(checked(libbpf().bpf_object__open(bytes(path))))
        checked(libbpf().bpf_object__load(self.object))
        last = c_void_p(checked(libbpf().bpf_object__prev_program(self.object, None)))
        self.descriptor = checked(libbpf().bpf_program__fd(last))
        self.rings: dict[str, c_void_p] = {}
        self.taken: list[bytes] = []
        self.take = TakeRecord(self.keep)

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, *_: object) -> None:
        for ring in self.rings.values():
            libbpf().ring_buffer__free(ring)
        libbpf().bpf_object__close(self.object)

    def keep(self, _: int, data: int, size: int) -> int:
        self.taken.append(ctypes.string_at(data, size))
        return 0

    def records(self, name: str) -> list[bytes]:
        """What a ring buffer has gained since the last call."""
        if name not in self.rings:
            descriptor = libbpf().bpf_map__fd(self.find(name))
            ring = libbpf().ring_buffer__new(descriptor, self.take, None, None)
            self.rings[name] = c_void_p(checked(ring))
        self.taken = []
        checked(libbpf().ring_buffer__consume(self.rings[name]))
        return self.taken

    def run(self, frame: bytes, repeat: int = 1) -> tuple[int, bytes]:
        """The verdict, and the frame as the program left it."""
        out = ctypes.create_string_buffer(len(frame) + 256)
        options = RunOptions(
            ctypes.sizeof(RunOptions), frame, ctypes.addressof(out), len(frame), len(out)
        )
        options.repeat = repeat
        checked(libbpf().bpf_prog_test_run_opts(self.descriptor, ctypes.byref(options)))
        return options.verdict, out.raw[: options.data_size_out]

    def find(self, name: str) -> c_void_p:
        return c_void_p(checked(libbpf().bpf_object__find_map_by_name(self.object, name.encode())))

    def write(self, name: str, key: int | bytes, value: bytes) -> None:
        descriptor = libbpf().bpf_map__fd(self.find(name))
        index = struct.pack("I", key) if isinstance(key, int) else key
        checked(libbpf().bpf_map_update_elem(descriptor, index, value, ctypes.c_uint64(0)))

    def read(self, name: str, key: int) -> list[list[int]]:
        """A per-CPU value as 64-bit words, for each processor."""
        words = libbpf().bpf_map__value_size(self.find(name)) // 8
        out = (ctypes.c_uint64 * words * checked(libbpf().libbpf_num_possible_cpus()))()
        descriptor = libbpf().bpf_map__fd(self.find(name))
        checked(libbpf().bpf_map_lookup_elem(descriptor, struct.pack("I", key), out))
        return [list(own) for own in out]

    def counts(self, name: str = "innet_counts") -> list[int]:
        """By default by label, and then of the packets that got none."""
        keys = libbpf().bpf_map__max_entries(self.find(name))
        return [sum(own[0] for own in self.read(name, key)) for key in range(keys)]


@functools.cache
def why_unavailable() -> str | None:
    if not shutil.which("clang"):
        return "clang is not on PATH"
    try:
        libbpf()
    except OSError:
        return "libbpf 1 is not installed"
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / "probe.c"
        source.write_text('__attribute__((section("xdp"))) int probe(void *c) { return 2; }')
        try:
            with Program(build(source)):
                return None
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.ENOSYS):
                raise
            return f"this user lacks the privilege to load an XDP program ({error.strerror})"
