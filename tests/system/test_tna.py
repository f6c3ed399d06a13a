"""The programs for TNA: type-checked by p4test, loaded into a stand-in, and run on BMv2."""

import ast
import json
import re
import struct

import pytest
from acl import EXAMPLE_RULES, Rules, shared_rules
from cascades import check_sections, example_cascade, iot_cascade
from packets import (
    NOT_IP,
    PCAP_HEADER,
    busy_frames,
    ethernet,
    ipv4,
    ipv6,
    odd_frames,
    pcap_records,
    reply,
    request,
    tcp,
    udp,
    varied_frames,
)
from support import EXAMPLE, innet, labels_of, refusal, shared_case, table, write_schema
from switch import why_unavailable
from test_bmv2 import emit_by_hand, fingerprint_model, labelled, packet_for, request_for
from tofino import run_on_bmv2, type_check, why_no_p4test
from tshark import FIELDS

NO_P4TEST = why_no_p4test()
NO_SWITCH = NO_P4TEST or why_unavailable()
needs_p4test = pytest.mark.skipif(NO_P4TEST is not None, reason=str(NO_P4TEST))
needs_switch = pytest.mark.skipif(NO_SWITCH is not None, reason=str(NO_SWITCH))

XGBOOST = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
UNLIMITED = ["--profile", "bmv2"]


def compile_tna(arguments, folder):
    innet("compile", *arguments, "--target", "p4-tna", "-o", folder)
    return json.loads((folder / "report.json").read_text())


def check_program(arguments, folder):
    """It type-checks for both chips, and its script fills its tables, the second time too."""
    report = compile_tna(arguments, folder)
    type_check(folder, chip=2)
    bfrt = type_check(folder)
    for _ in range(2):
        bfrt.run(folder / "entries.py")
        assert bfrt.entry_count() == report["entries"] > 0
    return bfrt


def test_the_report_counts_the_entries_of_the_script(tmp_path):
    """With no schema the features are 32 bits wide, so their ranges become prefixes."""
    report = compile_tna([EXAMPLE / "model.json", "--match", "range"], tmp_path)
    script = ast.parse((tmp_path / "entries.py").read_text())
    calls = {"expect": [], "load": []}
    for call in (line.value for line in script.body if isinstance(line, ast.Expr)):
        calls[call.func.id].append([ast.literal_eval(argument) for argument in call.args])
    loaded = {name: len(entries) for name, _, entries in calls["load"]}
    assert loaded == {f"innet_{own['name']}": own["entries"] for own in report["tables"]}
    assert sum(loaded.values()) == report["entries"]
    assert all("range" not in kinds for _, kinds, _ in calls["expect"])


def test_what_a_tofino_cannot_do_is_refused_and_nothing_is_written(tmp_path):
    out = ["--target", "p4-tna", "-o", tmp_path / "out"]
    schema = tmp_path / "schema.json"
    schema.write_text((EXAMPLE / "schema.json").read_text().replace("ip.len", "frame.len"))
    message = refusal("compile", EXAMPLE / "model.json", "--schema", schema, *out)
    assert '"length": a Tofino\'s ingress cannot read frame.len' in message
    for source in (XGBOOST, [EXAMPLE_RULES]):
        assert "does not fit 1% of tofino1" in refusal("compile", *source, "--share", 0.01, *out)
    assert not (tmp_path / "out").exists()


@needs_p4test
@pytest.mark.parametrize(
    "kind",
    [
        "tree",
        "forest",
        "isolation",
        "svm",
        "bayes",
        "bernoulli",
        "knn",
        "kmeans",
        "pca",
        "autoencoder",
        "bnn",
    ],
)
def test_every_kind_of_model_type_checks_and_loads(kind, tmp_path):
    unlabelled = kind in ("isolation", "kmeans", "pca", "autoencoder")
    options = {"isolation": ["--trees", 4], "bnn": ["--hidden", 4, "--input-bits", 16]}.get(
        kind, []
    )
    options += ["--schema", EXAMPLE / "schema.json"] + (
        [] if unlabelled else ["--label", "xgboost"]
    )
    innet("train", EXAMPLE / "rows.csv", "--model", kind, *options, "-o", tmp_path / "model.json")
    limit = ["--mapping", "encode", "--max-entries", 500] if kind == "knn" else []
    check_program([tmp_path / "model.json", *UNLIMITED, *limit], tmp_path)


@needs_p4test
@pytest.mark.parametrize("options", ["--mapping direct", "--mapping paths", "--decision labels"])
def test_every_mapping_type_checks_and_loads(options, tmp_path):
    check_program([*XGBOOST, *UNLIMITED, *options.split(), "--name", "ids"], tmp_path)


@needs_p4test
@pytest.mark.parametrize("case", ["peer-iot5-rf-3x10", "peer-iot5-rf-12x6", "peer-iot5-xgb-30x4"])
def test_models_that_fit_tofino_1_type_check_and_load(case, tmp_path):
    check_program(shared_case(case, tmp_path)[1], tmp_path)


@needs_p4test
def test_a_model_of_many_real_features_type_checks(tmp_path):
    """p4test follows every path through a parser, so this one must not branch for each."""
    check_program([*shared_case("sk-tree-gas", tmp_path)[1], *UNLIMITED], tmp_path)


@needs_p4test
def test_a_cascade_type_checks_with_its_second_level_in_egress(tmp_path):
    tables = check_program([iot_cascade(tmp_path)], tmp_path).tables
    check_sections(tables["Ingress"], tables["Egress"])


@needs_p4test
@pytest.mark.parametrize("name", [None, "forms/ipv6.rules"])
def test_rules_type_check_and_load(name, tmp_path):
    check_program([shared_rules(name, tmp_path) if name else EXAMPLE_RULES], tmp_path)


@needs_p4test
def test_the_script_fills_a_table_of_many_keys(tmp_path):
    emit_by_hand("many_keys", tmp_path)
    bfrt = type_check(tmp_path / "tna")
    bfrt.run(tmp_path / "tna" / "entries.py")
    trie = bfrt.tables["Ingress"]["innet_trie"]
    assert len(trie.keys) > 122 and len(trie.entries) >= 20


@needs_p4test
def test_names_stay_text(tmp_path):
    names = [
        '"""\nraise SystemExit #',
        "*/ }\r\n#error ??/",
        "/* apply \\",
        "é\u2028\u202e\0",
        "k0",
    ]
    model = json.loads(example_cascade(tmp_path).read_text())["groups"][1]["model"]["first"]
    (tmp_path / "plain.json").write_text(json.dumps(model))
    compile_tna([tmp_path / "plain.json"], tmp_path / "plain")
    for feature, name in zip(model["schema"]["features"], names, strict=True):
        feature["name"] = name
    for i in (0, 2):
        (tmp_path / "model.json").write_text(json.dumps(model | {"classes": names[i : i + 2]}))
        check_program([tmp_path / "model.json"], tmp_path)

        def code(path):
            return re.sub(r"//.*|\bf\d_\w*", "", path.read_text())

        for name in ("main.p4", "entries.py"):
            assert code(tmp_path / name) == code(tmp_path / "plain" / name)


@needs_switch
def test_a_cascade_labels_requests_and_packets_as_the_host_does(tmp_path):
    model = example_cascade(tmp_path)
    report = compile_tna([model, *UNLIMITED], tmp_path)
    rows = table((EXAMPLE / "rows.csv").read_text())[1]
    names = labels_of(innet("predict", model, EXAMPLE / "rows.csv"))
    labels = [report["classes"].index(name) for name in names]
    assert len(set(labels)) == 4
    requests = [request_for(report["features"], row) for row in rows]
    packets = [packet_for(report["features"], row, i % 7) for i, row in enumerate(rows)]
    pairs = [(packet, label) for packet, label in zip(packets, labels, strict=True) if packet]
    assert len(pairs) > 100
    sent = requests + [packet for packet, _ in pairs] + NOT_IP
    replies, forwarded = run_on_bmv2(tmp_path, sent, len(sent))
    assert replies == [reply(struct.pack("!I", label)) for label in labels]
    assert forwarded == [labelled(*pair) for pair in pairs] + NOT_IP


@needs_switch
@pytest.mark.parametrize("name", ["every_step", "1", "2"])
def test_every_step_gives_what_the_interpreter_does(name, tmp_path):
    requests, outputs = emit_by_hand(name, tmp_path)
    type_check(tmp_path / "tna", chip=2)
    replies, _ = run_on_bmv2(tmp_path / "tna", requests, len(requests))
    assert replies == [reply(struct.pack(f"!{len(row)}Q", *row)) for row in outputs]


@needs_switch
def test_values_outside_the_schema_and_bad_requests_are_dropped(tmp_path):
    """The features are a length of 20 to 1500, an i11 port and a u1."""
    emit_by_hand("two_sections", tmp_path)

    def payload(length=100, port=0, syn=0):
        return struct.pack("!HhB", length, port, syn)

    def packet(length=100, port=0):
        return ethernet(0x0800, ipv4(6, tcp(1, port, 0), length=length))

    outside = [(19,), (1501,), (100, 1024), (100, -1025), (100, 0, 2)]
    dropped = [
        *(request(payload(*row)) for row in outside),
        request(payload()[:-1]),
        request(payload()[:-1]) + bytes(20),
        request(payload(), options=bytes(4)),
        ethernet(0x4D49, ipv4(17, udp(1, 5006, payload()))),
        ethernet(0x4D49, ipv4(17, udp(1, 5005, payload()), fragment=0x2000)),
        *(packet(*row) for row in outside[1:3]),
        ethernet(0x0800, ipv4(1, bytes(8), length=19)),
    ]
    tags = (0x88A8, 0x8100, 0x8100, 0x9100)
    requests = [request(payload(20, -1024, 1) + b"id"), request(payload(1500, 1023), tags)]
    packets = [packet(40, 1023), packet(700, 443)]
    lcp = ethernet(0x8864, struct.pack("!4H", 0x1100, 1, 10, 0xC021) + bytes(8))
    not_ip = [*NOT_IP, lcp, ethernet(36, b"\xaa\xaa\3\0\0\0\x08\x06" + bytes(28))]
    not_ip += [packet()[:40], request(payload(), tags=(0x8100,) * 5)]  # Nor can it read these.
    sent = dropped + requests + packets + not_ip
    replies, forwarded = run_on_bmv2(tmp_path / "tna", sent, len(sent) - len(dropped))
    assert replies == [reply(struct.pack("!I", 3) + b"id"), reply(struct.pack("!I", 0), tags)]
    assert forwarded == [labelled(packets[0], 2), labelled(packets[1], 1), *not_ip]


@needs_switch
def test_the_parser_reads_as_the_host_does_or_passes_the_packet_unchanged(tmp_path):
    frames, segment = varied_frames(), tcp(1, 2, 3)
    # MPLS, SNAP, PPPoE and NSH, and a chain of IPv6 extensions.
    unread = [*frames[12:16], *frames[17:22], frames[25]]
    # Segmentation offload, authentication, and lengths that end inside the transport's fields.
    odd = odd_frames()
    unread += [*frames[35:41], odd[0], *odd[3:7], *odd[8:10], *odd[11:14]]
    frames += odd
    kept = [frame for frame in frames if frame not in unread]
    for extensions in ([(0, 16)], [(51, 24)], [(0, 8), (60, 8)]):
        unread.append(ethernet(0x86DD, ipv6(6, segment, extensions=extensions)))
    for kind in (0, 43, 44, 60):
        packet = ipv6(6, segment, extensions=[(kind, 8)], addresses=bytes(range(kind, kind + 32)))
        kept.append(ethernet(0x86DD, packet))
    capture = tmp_path / "kept.pcap"
    capture.write_bytes(PCAP_HEADER + pcap_records(kept))

    fields = [field for field in FIELDS if field != "frame.len"]
    rows = table(innet("features", capture, "--fields", ",".join(fields)).stdout)[1]
    model = fingerprint_model([[*map(int, row)] for row in rows], tmp_path / "model.json")
    schema = write_schema(tmp_path / "schema.json", fields, ["u32"] * len(fields), fields)
    output = compile_tna([model, "--schema", schema, *UNLIMITED], tmp_path)["outputs"][0]
    expected = table(innet("predict", model, capture, "--schema", schema).stdout)[1]

    if "urgent_pointer" in (tmp_path / "main.p4").read_text():  # A field needs all of TCP's header.
        short = [odd[7], odd[14]]
        expected = [row for row, frame in zip(expected, kept, strict=True) if frame not in short]
        unread, kept = unread + short, [frame for frame in kept if frame not in short]

    unread += [frame[:size] for frame in busy_frames() for size in (13, 17, 33, 40)]
    unread.append(ethernet(0x0800, ipv4(6, segment), (0x88A8, 0x8100) * 3))
    _, forwarded = run_on_bmv2(tmp_path, unread + kept, len(unread + kept))
    assert forwarded[: len(unread)] == unread
    forwarded = forwarded[len(unread) :]
    assert [p[:6] + p[12:] for p in forwarded] == [p[:6] + p[12:] for p in kept]
    got = [output["offset"] + output["scale"] * int.from_bytes(p[6:12], "big") for p in forwarded]
    assert got == [float(row[0]) for row in expected]


@needs_switch
def test_a_frame_that_is_not_ip_passes_unchanged(tmp_path):
    compile_tna([*XGBOOST, *UNLIMITED], tmp_path)
    assert run_on_bmv2(tmp_path, NOT_IP, len(NOT_IP)) == [[], NOT_IP]


@needs_switch
def test_the_first_rule_wins(tmp_path):
    report, rules = compile_tna([EXAMPLE_RULES], tmp_path), Rules(EXAMPLE_RULES)
    headers = [h if h[4] in (6, 17) else [*h[:2], 0, 0, h[4]] for h in rules.probes(300)]
    packets = []
    for source, destination, *ports, protocol in headers:
        transport = udp(*ports) if protocol == 17 else tcp(*ports, 0)
        addresses = struct.pack("!II", source, destination)
        packets.append(ethernet(0x0800, ipv4(protocol, transport, addresses=addresses)))
    expected = [rule % (report["rules"] + 1) for rule in rules.first_matches(headers)]
    _, forwarded = run_on_bmv2(tmp_path, packets, len(packets))
    assert forwarded == [labelled(*pair) for pair in zip(packets, expected, strict=True)]
