"""innet classify, and innet compile on rules."""

import ipaddress
import json
import shutil

import pytest
from acl import EXAMPLE_RULES, Rules, shared_rules
from packets import PCAP_HEADER, ethernet, ipv4, ipv6, pcap_records, tcp
from support import SHARED, innet, refusal
from tshark import tshark_rows

SEEDS = ["acl1", "acl2", "acl4", "fw1", "fw2", "fw4", "ipc1"]
SETS = [
    *(f"classbench/{seed}_{size}" for size in ("1k", "10k") for seed in SEEDS),
    *(f"classbench/{seed}_100k.xz" for seed in ("acl1", "fw1", "ipc1")),
    *(f"stress/{name}_10k" for name in ("onefield", "ranges")),
    *(f"forms/{name}.rules" for name in ("crlf", "dpdk-v4", "dpdk-v6", "flags", "ipv6")),
]


def answers(*arguments, **options):
    return [int(line) for line in innet("classify", *arguments, **options).stdout.splitlines()]


@pytest.mark.parametrize("name", SETS)
def test_every_classifier_agrees_with_a_linear_scan(name, tmp_path):
    path = shared_rules(name, tmp_path)
    rules = Rules(path)
    headers = rules.probes(1500)
    trace, matches = rules.trace(headers), list(rules.matches(headers))
    ways = [[]] if "100k" in name else [[], ["--kernel", "portable"], ["--abv", 10]]
    for way in ways:
        assert answers(path, "-", *way, input=trace) == [(some or [-1])[0] for some in matches]
    if "100k" not in name:
        lines = innet("classify", path, "-", "--all", input=trace).stdout.splitlines()
        assert [list(map(int, line.split())) for line in lines] == [
            some or [-1] for some in matches
        ]


def test_dpdk_traces_give_the_answers_that_they_list(tmp_path):
    for name, expected in [("dpdk-v4", [0, 1, 2, 4, 2]), ("dpdk-v6", [0, -1])]:
        rules = shared_rules(f"forms/{name}.rules", tmp_path)
        assert answers(rules, rules.with_suffix(".trace")) == expected


def test_the_last_column_is_not_the_answer_and_flags_are_noted_once(tmp_path):
    path = shared_rules("forms/flags.rules", tmp_path)
    trace = path.with_suffix(".trace")
    rows = [list(map(int, line.split())) for line in trace.read_text().splitlines()]
    done = innet("classify", path, trace)
    expected = Rules(path).first_matches([row[:5] for row in rows])
    assert list(map(int, done.stdout.split())) == expected
    assert done.stderr.count("flags column is not matched") == 1
    assert answers(EXAMPLE_RULES, "-", input="198.51.100.7 192.0.2.22 1 22 6 0 6") == [2]


def test_a_capture_is_classified_by_the_fields_that_tshark_sees(tmp_path):
    capture = SHARED / "captures" / "raw_ip.pcap"
    if not shutil.which("tshark") or not capture.exists():
        pytest.skip("it needs tshark on PATH, and ../shared/captures")
    rows = tshark_rows(capture)
    for version, address in [(4, ipaddress.IPv4Address), (6, ipaddress.IPv6Address)]:
        headers = []
        for row in rows:
            ends = [
                row[f"ip.{end}"] + sum(row[f"ipv6.{end}.{w}"] << 96 - 32 * w for w in range(4))
                for end in ("src", "dst")
            ]
            rest = row["l4.srcport"], row["l4.dstport"], row["ip.proto"]
            headers.append((*ends, *rest) if row["ip.version"] == version else None)
        flows = sorted(set(headers) - {None})
        assert len(flows) > 1
        bits = 32 if version == 4 else 128
        (tmp_path / "rules").write_text(
            "".join(
                f"@{address(a)}/{bits} {address(b)}/{bits} {p} : {p} {q} : {q} {protocol}/255\n"
                for a, b, p, q, protocol in flows
            )
        )
        expected = [flows.index(header) if header else -1 for header in headers]
        assert answers(tmp_path / "rules", capture) == expected
        assert answers(tmp_path / "rules", "-", input=innet("features", capture).stdout) == expected


def test_a_wildcard_matches_only_its_own_ip_version(tmp_path):
    frames = [
        ethernet(0x0806, bytes(28)),
        ethernet(0x0800, ipv4(6, tcp(1, 2, 0))),
        ethernet(0x86DD, ipv6(6, tcp(1, 2, 0))),
    ]
    (tmp_path / "capture").write_bytes(PCAP_HEADER + pcap_records(frames))
    (tmp_path / "rules").write_text("@0.0.0.0/0 0.0.0.0/0 0 : 65535 0 : 65535 0/0\n")
    done = innet("classify", tmp_path / "rules", tmp_path / "capture")
    assert done.stdout == "-1\n0\n-1\n"
    assert "for IPv4, and give -1 to the 2 that are not" in done.stderr


def test_no_rules_and_no_match_give_minus_one(tmp_path):
    (tmp_path / "empty").write_text("")
    assert answers(tmp_path / "empty", "-", input="1 2 3 4 5\n::1 ::2 3 4 5\n") == [-1, -1]
    assert answers(EXAMPLE_RULES, "-", input="1 2 3 4 5\n") == [-1]
    assert answers(EXAMPLE_RULES, tmp_path / "empty") == []


def test_bad_input_is_one_line_with_the_file_and_line(tmp_path):
    bad = tmp_path / "bad.rules"
    bad.write_text("# Ours\n@1.2.3.4/8 0.0.0.0/0 0 : 1 0 : 1 0/0\n@::/0 ::/0 0 : 1 0 : x 0/0\n")
    assert f"{bad}: line 3: " in refusal("classify", bad, "-", input="")
    assert f"{bad}: line 3: " in refusal("compile", bad, "--target", "cuda", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    late = "1 2 3 4 5\n" * 3000 + "1 2 3 4 x\n"
    assert "standard input: line 3001: " in refusal("classify", EXAMPLE_RULES, "-", input=late)
    assert "these are rules" in refusal("predict", EXAMPLE_RULES, "-", input="")


def test_compile_reports_the_shadowed_rules(tmp_path):
    done = innet("compile", EXAMPLE_RULES, "--target", "p4-v1model", "-o", tmp_path)
    assert done.stdout.startswith("8 rules in 8 entries; 1 shadowed by earlier ones, on line 9\n")
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["shadowed"] == [{"rule": 6, "line": 9}]
    assert report["entries"] == len((tmp_path / "commands.txt").read_text().splitlines())
