"""The readers stream in flat memory, and refuse what is past a limit within 1 GB."""

import contextlib
import itertools
import json
import resource
import struct
import subprocess

import pytest
import streaming
from support import BUILD, EXAMPLE, refusal

INNET = BUILD / "bin" / "innet"
MODEL = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
HEADER = b"length,src_port,dst_port,protocol,tcp_flags,label\n"
WIDE = b"".join(b"f%d," % n for n in range(1000)) + b"label\n"
RULE = b"::/0 ::/0 0:1 0:1 0/0\n"
PCAP, PCAPNG = streaming.FORMATS["pcap"][0], streaming.FORMATS["pcapng"][0]
PACKET = streaming.FORMATS["pcap"][1]((1, 2, 3, 4, 40))

# Each reads standard input. `out` and `in.pcap` are in the test's folder.
COMMANDS = {
    "predict": ["predict", *MODEL, "-"],
    "evaluate": ["evaluate", *MODEL, "-"],
    "sample": ["verify", *MODEL, "--sample", "-"],
    "train": ["train", "-", "--model", "tree", "-o", "out"],
    "devices": ["train", "in.pcap", "--devices", "-", "--model", "tree", "-o", "out"],
    "rules": ["classify", "/dev/stdin", "in.pcap"],
    "compile": ["compile", "/dev/stdin", "--target", "p4-v1model", "-o", "out"],
    "trace": ["classify", streaming.RULES, "-"],
    "features": ["features", "-"],
    "schema": ["predict", MODEL[0], "in.pcap", "--schema", "/dev/stdin"],
    "profile": ["verify", *MODEL, "--profile", "/dev/stdin"],
}
LINE_READERS = ["predict", "evaluate", "sample", "train", "devices", "trace"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    if b"__asan_init" in INNET.read_bytes():
        pytest.skip("ASan reserves terabytes, and holds on to freed memory")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.pcap").write_bytes(PCAP + PACKET)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


def refusal_of_endless(reader, start, pieces):
    """`pieces` is bytes to repeat, or gives bytes for ever."""
    if isinstance(pieces, bytes):
        pieces = itertools.repeat(pieces * (1 + 65536 // len(pieces)))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [INNET, *COMMANDS[reader]]
    with subprocess.Popen(command, bufsize=0, preexec_fn=cap_memory, **pipes) as process:
        sent = 0
        with contextlib.suppress(BrokenPipeError):
            for piece in itertools.chain([start], pieces):
                if (sent := sent + process.stdin.write(piece)) > 2**29:
                    break
        out, message = process.communicate()
    assert sent <= 2**29, "it read on past the limit"
    assert (process.returncode, out, message.count(b"\n")) == (2, b"", 1), message
    return message.decode()


@pytest.mark.parametrize("job", streaming.JOBS, ids=lambda job: f"{job[0]}-{job[1]}")
def test_memory_is_flat_in_the_rows(job, tmp_path):
    small, large = (streaming.stream(job, rows, tmp_path) for rows in (250_000, 1_500_000))
    assert large.lines - small.lines == 1_250_000
    assert 0 < large.peak_mib < small.peak_mib + 1  # It is under a byte a row.


@pytest.mark.parametrize("reader", LINE_READERS)
def test_a_line_has_a_limit_on_its_bytes_and_columns(reader):
    assert "limit of 4194304 bytes" in refusal_of_endless(reader, b"", b"x")
    assert "limit of 65536 columns" in refusal_of_endless(reader, b"", b"x," * 2_000_000 + b"\n")


def test_a_line_of_rules_has_the_same_limits():
    """The whole file is read first, since its content says what kind of rules it has."""
    assert "limit of 4194304 bytes" in refusal_of_endless("rules", b"x" * 4_200_000, [])
    assert "limit of 65536 columns" in refusal_of_endless("rules", b"x," * 70_000 + b"\n", [])
    assert "NUL byte" in refusal_of_endless("rules", bytes(100), [])


@pytest.mark.parametrize("reader", COMMANDS)
def test_a_sparse_file_of_100_gb_is_refused(reader, tmp_path):
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate(10**11)
        message = refusal(*COMMANDS[reader], stdin=file, preexec_fn=cap_memory)
    binary = "not a pcap" if reader == "features" else "past the limit"
    assert ("NUL byte" if reader in LINE_READERS else binary) in message


def field(tag, content):
    """Of protobuf, with its length in five bytes."""
    size = [len(content) >> shift & 127 | 128 * (shift < 28) for shift in range(0, 35, 7)]
    return bytes([tag << 3 | 2, *size]) + content


def catboost_with_shared_words(count, word):
    features = [{"flat_feature_index": f} for f in range(16_000)]
    table = [{"hash": n, "value": f"{word}{n}"} for n in range(count)]
    info = {"categorical_features": features, "cat_features_hash": table}
    return json.dumps({"features_info": info}).encode()


SWELLING = {
    "33554432 values in an ONNX": lambda: field(1, field(5, field(8, bytes(2**25 + 1)))),
    "524288 parts": lambda: field(1, b"") * 2**20,
    "4194304 categories": lambda: catboost_with_shared_words(1000, "w"),
    "268435456 bytes": lambda: catboost_with_shared_words(1, "w" * 10**6),
}


@pytest.mark.parametrize("limit", SWELLING)
def test_a_model_file_cannot_swell(limit, tmp_path):
    content = SWELLING[limit]()
    is_graph = not content.startswith(b"{")
    (tmp_path / "model").write_bytes(b"\x08\x08" + field(7, content) if is_graph else content)
    assert limit in refusal("verify", "model", preexec_fn=cap_memory)


def numbered(pattern):
    return (pattern % n for n in itertools.count())


# Ranges within each other cannot share the bits of a code, so nearly all are spelled out.
NESTED_RANGES = [RULE.replace(b"0:1", b"%d:%d" % (n, 65_535 - n)) for n in range(1, 30_000, 2)] * 4
ENDLESS = {
    "open quote": ("predict", HEADER + b'1,2,3,4,5,"', b"\n", "4194304 bytes"),
    "quotes on each line": ("predict", HEADER + b'1,2,3,4,5,"', b'""\n', "4194304 bytes"),
    "blank lines": ("predict", b"", b"\n", "no header"),
    "title": ("trace", b"", b"Our trace\n", "it is no five-tuple"),
    "wide title": ("train", b"", b"x," * 65_000 + b"\n", "no header"),
    "long label": ("evaluate", HEADER, b"1,2,3,4,5," + b"x" * 5000 + b"\n", "4096 bytes"),
    "labels to score": ("evaluate", HEADER, numbered(b"1,2,3,4,5,%04000d.x\n"), "4096 classes"),
    "classes": ("train", HEADER, numbered(b"1,2,3,4,5,%d\n"), "4096 classes"),
    "rows to train on": ("train", b"a,label\n", b"1,x\n", "67108864 rows to train on"),
    "wide rows to train on": ("train", WIDE, b"1," * 1000 + b"x\n", "out of memory"),
    "features": ("train", b"label", [b",f%d" % n for n in range(20_000)], "16384 features"),
    "devices": ("devices", b"file,label\n", b"in.pcap,x\n", "65536 devices"),
    "rules": ("rules", b"", [RULE * (2**21 + 1)], "2097152 rules"),
    "comments": ("rules", b"", b"#" * 999 + b"\n", "268435456 bytes in a rule file"),
    "rules to compile": ("compile", b"", RULE, "268435456 bytes"),
    "entries": ("compile", b"", NESTED_RANGES, "8388608 table"),
    "schema": ("schema", b"[", b"[],", "16777216 bytes in a schema"),
    "profile": ("profile", b"[", b"[],", "16777216 bytes in a schema or profile"),
    "zeros in a capture": ("features", PCAP + PACKET, b"\0", "packet 2: its record is all zeros"),
    "packet": ("features", PCAP + struct.pack("<4I", 1, 0, 2**31, 2**31), b"x", "capture length"),
    "interfaces": ("features", PCAPNG, PCAPNG[-20:], "65536 interfaces"),
}


@pytest.mark.parametrize("case", ENDLESS)
def test_input_past_a_limit_is_refused(case, monkeypatch, tmp_path):
    reader, start, pieces, cause = ENDLESS[case]
    if case == "entries":
        monkeypatch.setitem(COMMANDS, reader, [*COMMANDS[reader], "--match", "ternary"])
    assert cause in refusal_of_endless(reader, start, pieces)
    assert not (tmp_path / "out").exists()


def test_a_schema_within_its_bytes_is_refused_by_its_features():
    text = json.dumps({"features": [0] * 4_000_000}).encode()
    assert "limit of 16384 features" in refusal_of_endless("schema", text, [])
