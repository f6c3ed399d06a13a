"""The generated P4, compiled by p4c and run on BMv2."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from acl import EXAMPLE_RULES, Rules, shared_rules
from cascades import check_sections, example_cascade, iot_cascade
from packets import (
    NOT_IP,
    PCAP_HEADER,
    ethernet,
    ipv4,
    ipv6,
    odd_frames,
    pcap_records,
    read_pcap,
    reply,
    request,
    tcp,
    udp,
    varied_frames,
)
from support import (
    BUILD,
    EXAMPLE,
    ROOT,
    SHARED,
    assert_close,
    innet,
    labels_of,
    shared_case,
    shared_data,
    table,
    write_schema,
)
from switch import run_switch, why_unavailable
from tshark import FIELDS, FLAG_BITS, tshark_rows

UNAVAILABLE = why_unavailable()
pytestmark = pytest.mark.skipif(UNAVAILABLE is not None, reason=str(UNAVAILABLE))


def compile_p4(arguments, folder):
    innet("compile", *arguments, "--target", "p4-v1model", "-o", folder)
    return json.loads((folder / "report.json").read_text())


def bytes_for(feature, cell):
    if feature["type"] == "f32":
        return struct.pack("!f", float(cell or "nan"))
    if feature["type"] == "q3.13":
        scaled = (float(cell) - feature["min"]) / (feature["max"] - feature["min"])
        return struct.pack("!H", round(min(max(scaled, 0), 1) * 8192))
    return int(cell).to_bytes(
        (int(feature["type"][1:]) + 7) // 8, "big", signed=feature["type"][0] == "i"
    )


def request_for(features, row):
    return request(b"".join(map(bytes_for, features, row)))


def packet_for(features, row, variant):
    """A packet whose headers hold the row, in one of several wrappings. None if there is none."""
    fields = {f["field"]: int(cell) for f, cell in zip(features, row, strict=False)}
    protocol, flags = fields["ip.proto"], fields["tcp.flags"]
    bits = {n: fields.get(f"tcp.flags.{n}", flags >> bit & 1) for n, bit in FLAG_BITS.items()}
    consistent = flags == sum(value << FLAG_BITS[name] for name, value in bits.items())
    if not consistent or protocol not in (6, 17) or (protocol == 17 and flags):
        return None
    ports = fields["l4.srcport"], fields["l4.dstport"]
    transport = tcp(*ports, flags) if protocol == 6 else udp(*ports)
    common = {"length": fields["ip.len"], "ttl": fields.get("ip.ttl", 64)}
    tags = [(), (0x8100,), (0x88A8, 0x8100)][variant % 3]
    room = fields["ip.len"] - 20 - len(transport)  # For more than a plain IPv4 header.
    if room < 0:
        return None
    extensions = [(0, 8), (43, 24), (44, 8), (51, 24), (60, 264)][: variant // 4 % 6]
    if variant % 4 == 3 and room >= 20 + sum(size for _, size in extensions):
        return ethernet(0x86DD, ipv6(protocol, transport, extensions=extensions, **common), tags)
    options, fragment = bytes(4 * min(variant % 11, room // 4)), 0x2000 * (variant % 2)
    packet = ipv4(protocol, transport, options=options, fragment=fragment, **common)
    return ethernet(0x0800, packet, tags)


def labelled(packet, label):
    return packet[:10] + struct.pack("!H", label) + packet[12:]


def emit_by_hand(name, folder):
    """Writes a pipeline that comes from no model. Returns requests, and the outputs for each."""
    command = [BUILD / "tests" / "emit_by_hand", name]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    types, rows = table(done.stdout)
    features = [{"type": kind} for kind in types]
    cells = [[x if t == "f32" else float(x) for t, x in zip(types, r, strict=False)] for r in rows]
    assert len(rows) > 100
    return [request_for(features, r) for r in cells], [[*map(int, r[len(types) :])] for r in rows]


def check_labels(arguments, rows_file, folder, *compile_options):
    """Sends every row as a request and, where a packet can hold it, as headers too."""
    report = compile_p4([*arguments, *compile_options], folder)
    host = labels_of(innet("predict", arguments[0], rows_file, *arguments[1:]))
    labels = [report["classes"].index(name) for name in host]
    features, rows = report["features"], table(rows_file.read_text())[1]
    requests = [request_for(features, row) for row in rows]
    sent, expected = [], []
    if all("field" in feature for feature in features):
        for i, (row, label) in enumerate(zip(rows, labels, strict=True)):
            if packet := packet_for(features, row, i):
                sent.append(packet)
                expected.append(labelled(packet, label))
        assert len(sent) > len(rows) / 3
        sent, expected = sent + NOT_IP, expected + NOT_IP
    replies, forwarded = run_switch(folder, requests + sent, len(requests) + len(sent))
    assert replies == [reply(struct.pack("!I", label)) for label in labels]
    assert forwarded == expected


@pytest.mark.parametrize(
    ("case", "match"),
    [
        ("sk-tree-iot", "range"),
        ("sk-forest-iot", "ternary"),
        ("xgb-multi-iot", "range"),
        ("lgbm-binary-cicids", "range"),
        ("trap-xgb-missing", "ternary"),
    ],
)
def test_the_switch_labels_every_row_as_the_host_does(case, match, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    check_labels([*arguments, "--match", match], folder / "rows.csv", tmp_path)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("peer-iot5-svm", ""),
        ("sk-logistic-iot", ""),
        ("sk-bayes-iot", ""),
        ("peer-iot5-km", ""),
        ("peer-sat4-km", "--mapping encode --max-entries 1000"),
        ("peer-sat4-knn", "--mapping encode --max-entries 1000"),
        ("sk-tree-iot", "--mapping direct"),
        ("peer-iot5-rf-6x4", "--mapping direct"),
        ("trap-sk-missing", "--mapping direct"),
    ],
)
def test_every_mapping_runs_on_the_switch(case, options, tmp_path):
    folder, arguments = shared_case(case, tmp_path)
    check_labels([*arguments, *options.split()], folder / "rows.csv", tmp_path)


@pytest.mark.parametrize("kind", ["bnn", "svm"])
def test_a_model_trained_on_real_features_runs_on_the_switch(kind, tmp_path):
    innet("train", shared_data("cicids-train.csv"), "--model", kind, "-o", tmp_path / "model.json")
    lines = shared_data("cicids-test.csv").read_text().splitlines()
    (tmp_path / "rows.csv").write_text("\n".join(lines[:500]))
    check_labels([tmp_path / "model.json"], tmp_path / "rows.csv", tmp_path)


@pytest.mark.parametrize("kind", ["pca", "autoencoder"])
def test_a_projection_runs_on_the_switch(kind, tmp_path):
    model, rows = tmp_path / "model.json", EXAMPLE / "rows.csv"
    innet("train", rows, "--model", kind, "--schema", EXAMPLE / "schema.json", "-o", model)
    report = compile_p4([model], tmp_path)
    requests = [request_for(report["features"], row) for row in table(rows.read_text())[1]]
    replies, _ = run_switch(tmp_path, requests, len(requests))
    offsets, scales = np.array([[y["offset"], y["scale"]] for y in report["outputs"]]).T
    fields = np.array([np.frombuffer(packet[42:], ">u8") for packet in replies])
    link = {"identity": np.array, "relu": lambda y: np.maximum(y, 0), "tanh": np.tanh}
    assert_close(
        innet("predict", model, rows, "--mapping", "lookup"),
        link[report["link"]](offsets + scales * fields),
        1e-12,
    )


def test_the_example_with_a_table_of_labels(tmp_path):
    arguments = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
    check_labels([*arguments, "--decision", "labels"], EXAMPLE / "rows.csv", tmp_path)


def tables_by_pipe(folder):
    """The model's tables in ingress and in egress, as the compiler placed them."""
    pipes = json.loads((folder / "main.json").read_text())["pipelines"]
    names = {p["name"]: [t["name"].split(".")[-1] for t in p["tables"]] for p in pipes}
    return [{n for n in names[pipe] if n.startswith("innet_")} for pipe in ("ingress", "egress")]


def test_a_cascade_of_three_levels_and_several_kinds(tmp_path):
    check_labels([example_cascade(tmp_path)], EXAMPLE / "rows.csv", tmp_path)


def test_a_cascade_picks_the_class_in_egress_as_the_host_does_for_every_test_packet(tmp_path):
    model, rows_file = iot_cascade(tmp_path), shared_data("iot-test.csv")
    report = compile_p4([model, "--profile", "tofino1"], tmp_path)
    header, rows = table(rows_file.read_text())
    columns = [header.index(feature["name"]) for feature in report["features"]]
    rows = [[row[column] for column in columns] for row in rows]
    packets = [packet_for(report["features"], row, i) for i, row in enumerate(rows)]
    labels = [report["classes"].index(x) for x in labels_of(innet("predict", model, rows_file))]
    assert len(set(labels)) > 20
    expected = [labelled(*pair) for pair in zip(packets, labels, strict=True)]
    assert run_switch(tmp_path, packets, len(packets)) == [[], expected]

    check_sections(*tables_by_pipe(tmp_path))


@pytest.mark.parametrize("seed", ["1", "2"])
def test_fields_cross_the_bridge_in_a_random_pipeline(seed, tmp_path):
    requests, outputs = emit_by_hand(seed, tmp_path)
    # Such a pipeline has steps whose results are unused.
    replies, _ = run_switch(tmp_path / "v1model", requests, len(requests), may_warn=True)
    assert replies == [reply(struct.pack(f"!{len(row)}Q", *row)) for row in outputs]


def test_every_step_and_bad_requests(tmp_path):
    """The values are those that the interpreter's own test expects."""
    emit_by_hand("every_step", tmp_path)
    rows = [(0x019, 0, 1), (0xFFF, -1, 0), (0, -64, 0)]
    values = [
        (1, 1, 1, 89, 1, 0xBF800000, 0, 0x3FA6, 3, 6, 200, 3),
        (2, 0, 2, 62, 0, 0x80000000, 63, 0x303F, 12, 0, 0x1FF8, 31),
        (0, 2, 0, 0, 0, 3, 0, 0x3FFF, 0, 15, 0, 0),
    ]
    a, b, c = (struct.pack("!Hbf", *row) for row in rows)
    outside_types = [struct.pack("!Hbf", *row) for row in [(4096, 0, 0), (0, 64, 0), (0, -65, 0)]]
    dropped = [
        *map(request, outside_types),
        request(a[:-1]),
        request(a[:-1]) + bytes(20),
        ethernet(0x0800, ipv4(17, udp(1, 5005, a))),
        ethernet(0x4D49, ipv4(17, udp(1, 5006, a))),
    ]
    good = [request(a + b"id"), request(b, tags=(0x88A8, 0x8100)), request(c, options=bytes(8))]
    a, b, c = (struct.pack("!12Q", *row) for row in values)
    expected = [reply(a + b"id"), reply(b, tags=(0x88A8, 0x8100)), reply(c)]
    assert run_switch(tmp_path / "v1model", dropped + good, 3) == [expected, []]


def test_two_controls_embed_in_a_program_of_ones_own(tmp_path):
    arguments = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
    report = compile_p4([*arguments, "--name", "first"], tmp_path / "first")
    compile_p4([*arguments, "--name", "second", "--match", "ternary"], tmp_path / "second")
    commands = [(tmp_path / name / "commands.txt").read_text() for name in ("first", "second")]
    (tmp_path / "commands.txt").write_text("".join(commands))
    shutil.copy(ROOT / "tests" / "system" / "embedding.p4", tmp_path / "main.p4")

    rows = table((EXAMPLE / "rows.csv").read_text())[1]
    packets = [request_for(report["features"], row)[-8:] + bytes(2) for row in rows]
    _, forwarded = run_switch(tmp_path, packets, len(packets))
    assert [tuple(packet[-2:]) for packet in forwarded] == [(int(row[-1]),) * 2 for row in rows]


def fingerprint_model(rows, path):
    """A regressor that adds a random weight for the exact value of each field."""
    random = np.random.default_rng(0)
    trees = []
    for f, column in enumerate(zip(*rows, strict=True)):
        edges = sorted({value + half for value in column for half in (-0.5, 0.5)})
        nodes = []
        for i, edge in enumerate(edges):
            nodes.append((f, [edge], False, 2 * i + 1, 2 * i + 2, []))
            nodes.append((0, [], False, 0, 0, [int(random.integers(1 << 16))]))
        nodes.append((0, [], False, 0, 0, [0]))
        keys = ["feature", "thresholds", "missing_left", "left", "right", "values"]
        trees.append({"first_score": 0, **dict(zip(keys, zip(*nodes, strict=True), strict=True))})
    model = json.loads((ROOT / "tests" / "io" / "files" / "innet-v1.json").read_text())
    model.update(trees=trees, input_steps=[[]] * len(trees), rule="values", classes=[], bias=[0])
    path.write_text(json.dumps(model | {"divisor": 1}))
    return path


def test_the_parser_reads_real_captures_as_tshark_does(tmp_path):
    if not shutil.which("tshark") or not (SHARED / "captures").is_dir():
        pytest.skip("it needs tshark on PATH, and ../shared/captures")
    names = "VlanPackets QinQ_802.1_AD ipv6_options ipv4-options IPv4Frag ip6_fragments"
    names += " MplsPackets nsh nsh-over-vxlan-gpe pptp packet_trailer nanosecs_big_endian"
    captures = [next((SHARED / "captures").glob(f"{name}.pcap*")) for name in names.split()]
    merged = tmp_path / "all.pcap"
    subprocess.run(["mergecap", "-a", "-F", "pcap", "-w", merged, *captures], check=True)
    merged.write_bytes(merged.read_bytes() + pcap_records(varied_frames()))
    packets, fields = read_pcap(merged.read_bytes()), list(FIELDS)
    (tmp_path / "odd.pcap").write_bytes(PCAP_HEADER + pcap_records(odd_frames()))
    odd = table(innet("features", tmp_path / "odd.pcap", "--fields", ",".join(fields)).stdout)[1]
    rows = [
        list((row | {"frame.len": len(packet)}).values())  # The switch gets what was captured.
        for row, packet in zip(tshark_rows(merged), packets, strict=True)
    ]
    assert len(rows) > 50
    rows, packets = rows + [[*map(int, row)] for row in odd], packets + odd_frames()

    schema = write_schema(tmp_path / "schema.json", fields, ["u32"] * len(fields), fields)
    model = fingerprint_model(rows, tmp_path / "model.json")
    output = compile_p4([model, "--schema", schema], tmp_path)["outputs"][0]
    text = "\n".join(",".join(map(str, row)) for row in [fields, *rows])
    expected = table(innet("predict", model, "-", "--schema", schema, input=text).stdout)[1]

    _, forwarded = run_switch(tmp_path, packets, len(packets))
    assert [p[:6] + p[12:] for p in forwarded] == [p[:6] + p[12:] for p in packets]
    got = [output["offset"] + output["scale"] * int.from_bytes(p[6:12], "big") for p in forwarded]
    assert got == [float(row[0]) for row in expected]


@pytest.mark.parametrize(
    ("name", "match"),
    [(None, "ternary"), ("classbench/fw1_1k", "range"), ("forms/ipv6.rules", "range")],
)
def test_the_switch_finds_the_first_rule(name, match, tmp_path):
    path = shared_rules(name, tmp_path) if name else EXAMPLE_RULES
    report = compile_p4([path, "--match", match], tmp_path)
    rules = Rules(path)
    headers = [h if h[4] in (6, 17) else [*h[:2], 0, 0, h[4]] for h in rules.probes(600)]
    headers = [h for h in headers if not rules.ipv6 or h[4] not in (0, 43, 44, 51, 60)]
    packets = [ethernet(0x0806, bytes(28))]
    flags = [n % 256 for n in range(len(headers))]
    for (source, destination, *ports, protocol), own in zip(headers, flags, strict=True):
        transport = udp(*ports) if protocol == 17 else tcp(*ports, own)
        size = 16 if rules.ipv6 else 4
        addresses = source.to_bytes(size, "big") + destination.to_bytes(size, "big")
        ether_type, network = (0x86DD, ipv6) if rules.ipv6 else (0x0800, ipv4)
        packets.append(ethernet(ether_type, network(protocol, transport, addresses=addresses)))
    _, forwarded = run_switch(tmp_path, packets, len(packets))
    expected = [rule % (report["rules"] + 1) for rule in [-1, *rules.first_matches(headers, flags)]]
    assert [int.from_bytes(packet[10:12], "big") for packet in forwarded] == expected
