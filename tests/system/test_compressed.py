"""What Python's gzip and lzma packed reads as its content does, or is refused if damaged."""

import gzip
import json
import lzma
import subprocess

import pytest
from acl import EXAMPLE_RULES
from packets import PCAP_HEADER, ethernet, ipv4, pcap_records, tcp
from support import BUILD, EXAMPLE, innet, refusal

MODEL, ROWS = EXAMPLE / "model.json", EXAMPLE / "rows.csv"
TRACE = b"198.51.100.7 192.0.2.22 1 22 6\n1 2 3 4 5\n"

each_packing = pytest.mark.parametrize(
    "pack", [gzip.compress, lambda data: lzma.compress(data, preset=0)], ids=["gzip", "xz"]
)


def capture_of(ports):
    frames = [ethernet(0x0800, ipv4(6, tcp(1024, port, 2))) for port in ports]
    return PCAP_HEADER + pcap_records(frames)


def save(folder, name, data):
    (folder / name).write_bytes(data)
    return folder / name


@each_packing
def test_each_kind_of_input(pack, tmp_path):
    model = save(tmp_path, "model", pack(MODEL.read_bytes()))
    rows = save(tmp_path, "rows", pack(ROWS.read_bytes()))
    assert innet("predict", model, rows).stdout == innet("predict", MODEL, ROWS).stdout
    rules = save(tmp_path, "rules", pack(EXAMPLE_RULES.read_bytes()))
    assert innet("classify", rules, save(tmp_path, "trace", pack(TRACE))).stdout == "2\n-1\n"
    done = innet("compile", rules, "--target", "cuda", "-o", tmp_path / "out")
    assert done.stdout.startswith("8 rules")


@each_packing
def test_joined_members_through_a_pipe(pack):
    data = capture_of(range(5000))
    joined = b"".join(map(pack, [data[:7], b"", data[7:100_001], data[100_001:]]))
    command = [BUILD / "bin" / "innet", "features", "-", "--fields", "l4.dstport"]
    done = subprocess.run(command, input=joined, capture_output=True, check=True)
    assert list(map(int, done.stdout.split()[1:])) == list(range(5000))


def test_a_folder_of_captures_to_train_on(tmp_path):
    (folder := tmp_path / "captures").mkdir()
    save(folder, "web.pcap.xz", lzma.compress(capture_of([80] * 9)))
    save(folder, "ssh.pcap.gz", gzip.compress(capture_of([22] * 9)))
    save(folder, "dns.pcap", capture_of([53] * 9))
    train = ["train", folder, "--model", "tree", "-o", tmp_path / "model.json"]
    assert "trained on 27 rows" in innet(*train).stderr
    assert json.loads((tmp_path / "model.json").read_text())["classes"] == ["dns", "ssh", "web"]
    save(folder, "web.pcap.xz", lzma.compress(capture_of([80] * 9))[:-1])
    assert "web.pcap.xz: the xz data is damaged or cut short" in refusal(*train)


@each_packing
@pytest.mark.parametrize("kind", ["trace", "capture", "rules"])
def test_damage_after_much_good_data_is_refused(pack, kind, tmp_path):
    """Each member ends where a record does, so only the decompressor can tell."""
    data = {"trace": TRACE * 5000, "capture": capture_of(range(3000))}.get(kind)
    good = pack(data or EXAMPLE_RULES.read_bytes() * 200)
    wrong_sum = good[:-6] + bytes([good[-6] ^ 1]) + good[-5:]
    for bad in [good[:-1], good[:-9], wrong_sum, good + good[:1], good + b"\x1e" + good[1:]]:
        path = save(tmp_path, "bad", bad)
        files = [path, save(tmp_path, "trace", TRACE)] if kind == "rules" else [EXAMPLE_RULES, path]
        message = refusal("classify", *files)
        assert f"{path}: " in message and "damaged or cut short" in message


def test_the_limits_count_unpacked_bytes(tmp_path):
    endless = save(tmp_path, "endless", gzip.compress(b"1" * (1 << 24)) * 64)
    assert "4194304 bytes in a CSV record" in refusal("predict", MODEL, endless)
    assert "268435456 bytes in a model" in refusal("verify", endless)
