"""Rows, rules, traces and schemas give the right values in each form that people save them in."""

import functools
import json
import shutil
import subprocess

import pytest
from packets import PCAP_HEADER, ethernet, ipv4, ipv6, pcap_records, tcp, udp
from support import EXAMPLE, innet, labels_of, refusal, table

SCHEMA = EXAMPLE / "schema.json"
MODEL = [EXAMPLE / "model.json", "--schema", SCHEMA]


def text_of(rows, separator=",", end="\n", cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


def reordered(rows):
    return [row[::-1] for row in rows]


def with_extra_columns(rows):
    return [["id", *rows[0], "note"]] + [[n, *row, "ok"] for n, row in enumerate(rows[1:])]


def in_capitals(rows):
    return [[name.upper() for name in rows[0]], *rows[1:]]


def in_hexadecimal(rows):
    return [
        [f"0x{int(cell):04x}" if cell.isdigit() else cell for cell in row[:5]] + row[5:]
        for row in rows
    ]


# Each writes a table, whose first row may be a header.
LAYOUTS = {
    "clean": text_of,
    "CRLF": lambda rows: text_of(rows, end="\r\n"),
    "byte order mark": lambda rows: "\ufeff" + text_of(rows),
    "blank lines": lambda rows: "\n" + text_of(rows, end="\n\n"),
    "spaces": lambda rows: text_of(rows, cell="  {} "),
    "quotes": lambda rows: text_of(rows, cell='"{}"'),
    "semicolons": lambda rows: text_of(rows, ";"),
    "tabs": lambda rows: text_of(rows, "\t"),
    "title": lambda rows: "Office traffic, 5 March\nSaved 2024-03-05 10:30\n\n" + text_of(rows),
    "hexadecimal": lambda rows: text_of(in_hexadecimal(rows)),
}
FORMS = LAYOUTS | {
    "capitals": lambda rows: text_of(in_capitals(rows)),
    "reordered": lambda rows: text_of(reordered(rows)),
    "extra columns": lambda rows: text_of(with_extra_columns(rows)),
    "all at once": lambda rows: (
        "\ufeffOffice\r\n"
        + text_of(reordered(with_extra_columns(in_capitals(rows))), ";", "\r\n\r\n", ' "{}" ')
    ),
}
WITH_AND_WITHOUT_A_HEADER = [(form, 0) for form in FORMS] + [(form, 1) for form in LAYOUTS]

NAMES, ROWS = table((EXAMPLE / "rows.csv").read_text())
ANSWERS = [row[-1] for row in ROWS]  # XGBoost's own.
TUPLE = ["ip.src", "ip.dst", "l4.srcport", "l4.dstport", "ip.proto"]
RULES = [
    TUPLE,
    ["@10.0.0.0/8", "192.0.2.0/24", "1024 : 65535", "22 : 22", "0x06/0xFF"],
    ["@0.0.0.0/0", "192.0.2.53/32", "0 : 65535", "53 : 53", "17/255"],
    ["@192.0.2.0/24", "0.0.0.0/0", "0 : 65535", "0 : 65535", "0/0"],
]
TRACE = [
    TUPLE,
    ["192.0.2.9", "10.0.0.1", "22", "2000", "6"],
    ["167772161", "192.0.2.9", "2000", "22", "6"],
    ["10.0.0.1", "192.0.2.9", "22", "2000", "6"],
    ["10.0.0.1", "192.0.2.53", "2000", "53", "17"],
    ["10.0.0.1", "192.0.2.53", "2000", "53", "6"],
]
MATCHES = "2\n0\n-1\n1\n-1\n"


def saved(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("form", FORMS)
def test_rows_to_predict_and_to_evaluate(form, tmp_path):
    rows = saved(tmp_path / "rows", FORMS[form]([NAMES, *ROWS]))
    assert labels_of(innet("predict", *MODEL, rows)) == ANSWERS
    scores = innet("evaluate", *MODEL, rows, "--label", "xgboost").stdout
    assert scores.startswith(f"accuracy 1.0000 on {len(ROWS)} rows")


@pytest.mark.parametrize("form", FORMS)
def test_rows_to_train_on(form, tmp_path):
    rows = saved(tmp_path / "rows", FORMS[form]([NAMES, *ROWS]))
    ignored = ["--ignore", "id,note"] if "note" in rows.read_text() else []
    model = tmp_path / "model.json"
    innet("train", rows, "--model", "tree", "--label", "xgboost", *ignored, "-o", model)
    features = json.loads(model.read_text())["schema"]["features"]
    assert sorted(feature["name"].lower() for feature in features) == sorted(NAMES[:-1])
    assert labels_of(innet("predict", model, EXAMPLE / "rows.csv")) == ANSWERS


@pytest.fixture(scope="module")
def fitted_to(tmp_path_factory):
    """The entries of a quadtree, which is finest around its sample."""
    folder = tmp_path_factory.mktemp("sample")
    rows = saved(folder / "rows", "a,b,label\n0,100,x\n10,90,x\n100,0,y\n90,20,y\n50,40,y\n")
    innet("train", rows, "--model", "knn", "--neighbours", 1, "-o", folder / "model.json")

    def entries(text):
        options = ["--sample", saved(rows, text), "--mapping", "encode", "--max-entries", 24]
        innet("compile", folder / "model.json", *options, "--target", "p4-v1model", "-o", folder)
        return (folder / "commands.txt").read_text()

    return functools.cache(entries)


@pytest.mark.parametrize("form", FORMS)
def test_rows_as_a_sample(form, fitted_to):
    entries = fitted_to(FORMS[form]([["a", "b"], ["11", "49"], ["12", "51"], ["300", "2"]]))
    assert entries == fitted_to("a,b\n11,49\n12,51\n300,2")
    assert entries != fitted_to("a,b\n11,49\n12,51")
    assert entries != fitted_to("b,a\n11,49\n12,51\n300,2")


@pytest.mark.parametrize(("form", "first"), WITH_AND_WITHOUT_A_HEADER)
def test_rules(form, first, tmp_path):
    rules = saved(tmp_path / "rules", FORMS[form](RULES[first:]))
    assert innet("classify", rules, "-", input=text_of(TRACE)).stdout == MATCHES
    done = innet("compile", rules, "--target", "p4-v1model", "-o", tmp_path / "out")
    assert done.stdout.startswith("3 rules in 3 entries; 0 shadowed")


@pytest.mark.parametrize(("form", "first"), WITH_AND_WITHOUT_A_HEADER)
def test_traces(form, first, tmp_path):
    trace = saved(tmp_path / "trace", FORMS[form](TRACE[first:]))
    assert innet("classify", saved(tmp_path / "rules", text_of(RULES)), trace).stdout == MATCHES


def with_members(change):
    features = json.loads(SCHEMA.read_text())["features"]
    return lambda _: json.dumps({"features": [dict(change(list(f.items()))) for f in features]})


SCHEMA_FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "spaces": with_members(lambda members: [(key, f" {value} ") for key, value in members]),
    "capitals": str.upper,
    "initials": with_members(lambda members: [(key.title(), value) for key, value in members]),
    "reordered": with_members(reversed),
    "description": with_members(lambda members: [*members, ("description", "ours")]),
    "title": lambda text: text.replace("{", '{"title": "Office traffic",', 1),
}


@pytest.mark.parametrize("form", SCHEMA_FORMS)
def test_schemas(form, tmp_path):
    schema = saved(tmp_path / "schema", SCHEMA_FORMS[form](SCHEMA.read_text()))
    fields = ["ip.len", "l4.srcport", "l4.dstport", "ip.proto", "tcp.flags", "xgboost"]
    for header in (NAMES, fields):
        done = innet("predict", MODEL[0], "-", "--schema", schema, input=text_of([header, *ROWS]))
        assert labels_of(done) == ANSWERS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"field"', '"feild"', 'unknown member "feild"'),
        ('"name": "length"', '"name": "length", "Name": "size"', 'unknown member "name"'),
        ('"u8"', '"u8", "min": "0", "max": "0x3f"', "features[3].min must hold numbers"),
        ("{", "Office traffic\n{", "not valid JSON: parse error at line 1"),
    ],
)
def test_a_schema_that_could_be_misread_is_refused(old, new, cause, tmp_path):
    schema = saved(tmp_path / "schema", SCHEMA.read_text().replace(old, new, 1))
    assert cause in refusal("predict", MODEL[0], EXAMPLE / "rows.csv", "--schema", schema)


PORTS = ["tcp.srcport", "tcp.dstport", "udp.srcport", "udp.dstport"]
TSHARK_OPTIONS = [[], ["-Eseparator=,", "-Equote=d", "-Ebom=y"]]


def tshark_output(capture, fields, *options):
    if not shutil.which("tshark"):
        pytest.skip("it needs tshark on PATH")
    command = ["tshark", "-nr", capture, "-Tfields", "-Eheader=y", *options]
    command += [f"-e{field}" for field in fields]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def capture_of(frames, folder):
    (folder / "capture").write_bytes(PCAP_HEADER + pcap_records(frames))
    return folder / "capture"


@pytest.mark.parametrize("options", TSHARK_OPTIONS)
def test_rows_that_tshark_wrote(options, tmp_path):
    frames, expected = [], []
    for row in ROWS:
        length, source, destination, protocol, flags = map(int, row[:5])
        if protocol == 6:  # With the ninth flag, which tshark's tcp.flags has and ours has not.
            segment = tcp(source, destination, flags)
            segment = segment[:12] + b"\x51" + segment[13:]
        elif protocol == 17 and flags == 0:
            segment = udp(source, destination)
        else:
            continue
        frames.append(ethernet(0x0800, ipv4(protocol, segment.ljust(length - 20, b"\0"))))
        expected.append(row[-1])
    fields = ["frame.number", "ip.len", "ip.proto", *PORTS, "tcp.flags"]
    text = tshark_output(capture_of(frames, tmp_path), fields, "-Eoccurrence=f", *options)
    assert "0x01" in text
    done = innet("predict", *MODEL, "-", input=text)
    assert labels_of(done) == expected and len(set(expected)) > 2
    assert done.stderr == ""  # No 0 is assumed: each empty cell gives one label either way.


@pytest.mark.parametrize("options", TSHARK_OPTIONS)
def test_a_trace_that_tshark_wrote(options, tmp_path):
    ends = bytes([10, 0, 0, 1, 192, 0, 2, 53])
    query = ipv4(17, udp(2000, 53), addresses=ends)
    frames = [
        ethernet(0x0800, ipv4(6, tcp(2000, 22, 2), addresses=ends)),
        ethernet(0x0806, bytes(28)),
        ethernet(0x0800, query),
        ethernet(0x86DD, ipv6(17, udp(2000, 53))),
        ethernet(0x0800, ipv4(1, b"\3\3" + bytes(6) + query)),  # An error that quotes the query.
    ]
    capture = capture_of(frames, tmp_path)
    rules = saved(tmp_path / "rules", text_of(RULES))
    ipv6_rules = saved(tmp_path / "ipv6", "@::/0 ::/0 0 : 65535 53 : 53 17/255")
    fields = ["ip.src", "ip.dst", "ip.proto", "ipv6.src", "ipv6.dst", "ipv6.nxt", *PORTS]
    text = tshark_output(capture, fields, "-Eoccurrence=f", *options)
    assert innet("classify", rules, "-", input=text).stdout.split() == ["0", "-1", "1", "-1", "2"]
    assert innet("classify", ipv6_rules, "-", input=text).stdout == "-1\n-1\n-1\n0\n-1\n"
    message = refusal("classify", rules, "-", input=tshark_output(capture, fields, *options))
    assert "line 6" in message and "-E occurrence=f" in message
