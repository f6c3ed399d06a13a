"""`predict` and `classify` on inputs that are large enough for several threads."""

import gzip
import random
import struct

import pytest
from support import EXAMPLE, innet, labels_of, refusal, table

MODEL = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
RULES = EXAMPLE.parent / "acl" / "office.rules"


def on_any_threads(*arguments):
    one, three = (innet(*arguments, "--threads", count) for count in (1, 3))
    same = (one.stdout, one.stderr) == (three.stdout, three.stderr)  # Too long for pytest's diff.
    assert same
    return three


def shuffled_rows(count):
    header, *rows = (EXAMPLE / "rows.csv").read_text().splitlines()
    return [header, *random.Random(1).choices(rows, k=count)]


def test_rows_keep_their_order(tmp_path):
    text = "\n".join(shuffled_rows(50_000))
    (tmp_path / "rows.gz").write_bytes(gzip.compress(text.encode(), 1))
    labels = labels_of(on_any_threads("predict", *MODEL, tmp_path / "rows.gz"))
    are_xgboosts = labels == [row[-1] for row in table(text)[1]]
    assert are_xgboosts


def test_the_first_of_two_bad_rows_is_named(tmp_path):
    lines = shuffled_rows(60_000)
    lines[40_000], lines[55_000] = "40,70000,2,6,0,0", "40,1,2"
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    message = refusal("predict", *MODEL, tmp_path / "rows.csv", "--threads", 3)
    assert 'line 40001: feature "src_port": 70000 is outside' in message


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_a_trace_keeps_its_order(options, tmp_path):
    pick = random.Random(2).choice
    lines = [
        f"{pick(['10.0.0.1', '192.0.2.7'])} 192.0.2.{pick([1, 53, 80])} 999 {pick([22, 53, 80])} 6"
        for _ in range(50)
    ]
    lines.append("::1 ::2 1 2 6")
    order = random.Random(3).choices(range(len(lines)), k=25_000)
    (tmp_path / "trace").write_text("\n".join(lines[i] for i in order))
    each = innet("classify", RULES, "-", *options, input="\n".join(lines)).stdout.splitlines()
    done = on_any_threads("classify", RULES, tmp_path / "trace", *options)
    is_in_order = done.stdout.splitlines() == [each[i] for i in order]
    assert is_in_order and len(set(each)) > 1
    assert f"the {order.count(50)} that are not" in done.stderr


@pytest.mark.parametrize("command", [["predict", *MODEL], ["classify", RULES]])
def test_packets_keep_their_order(command, tmp_path):
    def record(pick):
        length = pick(range(40, 1500))
        ip = struct.pack("!HHIBBHII", 0x4500, length, 0, 64, 6, 0, 0x0A000001, 0xC0000250)
        tcp = struct.pack("!HHQBBHI", 1999, pick([22, 53, 80, 443]), 0, 0x50, 2, 512, 0)
        frame = bytes(12) + pick([b"\x08\x00"] * 9 + [b"\x08\x06"]) + ip + tcp
        return struct.pack("<4I", 1, 0, len(frame), length + 14) + frame

    pick, path = random.Random(4).choice, tmp_path / "packets.pcap"
    capture = struct.pack("<IHHQII", 0xA1B2C3D4, 2, 4, 0, 54, 1)
    capture += b"".join(record(pick) for _ in range(20_000))
    path.write_bytes(capture)
    assert len(set(on_any_threads(*command, path).stdout.splitlines()[1:])) > 1
    path.write_bytes(capture[:-1])
    assert "packet 20000: truncated" in refusal(*command, path, "--threads", 3)
