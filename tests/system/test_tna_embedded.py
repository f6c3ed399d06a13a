"""model.p4 for TNA, inside a program that also routes."""

import json
import re
import struct
from pathlib import Path

import pytest
from bfrt import Bfrt
from cascades import cascade, trained
from packets import ethernet, ipv4, tcp, udp
from support import EXAMPLE, innet, labels_of, table, write_schema
from test_tna import XGBOOST, compile_tna, needs_switch
from test_tna_compiler import needs_compiler, place
from test_tna_frame import check_containers
from tofino import fates_on_bmv2

HEADER, ROWS = table((EXAMPLE / "rows.csv").read_text())
ROUTES = """
routes = Table("routes").node
routes.add_with_forward(0x0A000000, 8, 2, 0xB2)
routes.add_with_forward(0x0A010000, 16, 3, 0xB3)
"""


def embed(arguments, folder, *macros):
    """Makes the user's program the folder's main.p4, and has its script add the routes."""
    report = compile_tna([*arguments, "--name", "ids"], folder)
    program = Path(__file__).with_name("embedding_tna.p4").read_text()
    include = "".join(f"#define {macro}\n" for macro in macros) + f'#include "{folder}/model.p4"'
    (folder / "main.p4").write_text(program.replace('#include "model.p4"', include))
    with (folder / "entries.py").open("a") as script:
        script.write(ROUTES)
    return report


def two_levels(scratch):
    def tree(rows, *kind):
        options = ["--model", *(kind or ["tree"]), "--max-depth", 4]
        return trained([HEADER, *rows], EXAMPLE / "schema.json", HEADER[-1], options, scratch)

    first = tree(
        [[*row[:-1], "0" if row[-1] == "0" else "rest"] for row in ROWS], "forest", "--trees", 3
    )
    model = cascade(first, {"0": "0", "rest": tree([row for row in ROWS if row[-1] != "0"])})
    (scratch / "cascade.json").write_text(json.dumps(model))
    return scratch / "cascade.json"


def packet(row, address, ttl=64, dscp=0, next_hop=1):
    length, *ports, protocol, flags = map(int, row[:5])
    transport = tcp(*ports, flags) if protocol == 6 else udp(*ports)
    addresses = struct.pack("!II", 1, address)
    own = bytearray(ipv4(protocol, transport, length=length, ttl=ttl, addresses=addresses))
    own[1], own[10:12] = dscp << 2, bytes(2)
    own[10:12] = struct.pack("!H", -sum(struct.unpack("!10H", own[:20])) % 0xFFFF)
    return ethernet(0x0800, bytes(own), addresses=next_hop.to_bytes(6, "big") + bytes(6))


@needs_switch
@pytest.mark.parametrize("macro", ["IDS_FIRST_STAGE 2", "IN_SECTIONS"])
def test_a_router_marks_packets_with_the_hosts_labels(macro, tmp_path):
    model, folder = two_levels(tmp_path), tmp_path / "out"
    report = embed([model], folder, macro)
    names = labels_of(innet("predict", model, EXAMPLE / "rows.csv"))
    labelled = [
        (row, report["classes"].index(name))
        for row, name in zip(ROWS, names, strict=True)
        if row[3] == "6" or row[3:5] == ["17", "0"]
    ]
    assert len({label for _, label in labelled}) == 4
    routes = [(0x0A020304, 2, 0xB2), (0x0A010304, 3, 0xB3)]
    sent = [packet(row, address) for row, _ in labelled for address, _, _ in routes]
    lost = [packet(ROWS[0], 0x0B000001), packet(ROWS[0], 0x0A000001, ttl=1)]
    fates = fates_on_bmv2(folder, lost + sent)
    assert [fate.is_dropped for fate in fates] == [1, 1] + [0] * len(sent)
    assert [(fate.port, fate.frame) for fate in fates[2:]] == [
        (port, packet(row, address, 63, label, next_hop))
        for row, label in labelled
        for address, port, next_hop in routes
    ]


SAMPLE = """
header sample_t { bit<32> real; bit<16> whole; bit<8> small; bit<8> label; }
struct headers_t { sample_t s; }
struct ingress_metadata_t { IDS_CONTAINERS("ingress", meta.ids) ids_work_t ids; }
struct egress_metadata_t {}
@noWarn("uninitialized-out-param")
parser IngressParser(packet_in packet, out headers_t hdr, out ingress_metadata_t meta,
                     out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        packet.extract(hdr.s);
        transition accept;
    }
}
control Ingress(inout headers_t hdr, inout ingress_metadata_t meta,
                in ingress_intrinsic_metadata_t intrinsic,
                in ingress_intrinsic_metadata_from_parser_t parsed,
                inout ingress_intrinsic_metadata_for_deparser_t deparser,
                inout ingress_intrinsic_metadata_for_tm_t tm) {
    ids_model() model;
    apply {
        ids_features_t features = { hdr.s.real, hdr.s.whole, hdr.s.small };
        ids_result_t result;
        model.apply(features, meta.ids, result);
        hdr.s.label = (bit<8>) result.label;
        tm.bypass_egress = 1;
    }
}
"""


@needs_switch
def test_real_and_signed_features_get_their_keys(tmp_path):
    rows = [(x / 4, 300 * y, z) for x in range(-6, 7) for y in range(-3, 4) for z in (0, 9)]
    labels = [(x < -0.6) + (x > 0.8) + 2 * (y < -400) + 4 * (y > 0 and z > 0) for x, y, z in rows]
    schema = write_schema(tmp_path / "schema.json", "xyz", ["f32", "i16", "u8"])
    cells = [[*map(str, row), str(label)] for row, label in zip(rows, labels, strict=True)]
    trained([[*"xyz", "label"], *cells], schema, "label", ["--model", "tree"], tmp_path)
    report = compile_tna([tmp_path / "part.json", "--name", "ids"], tmp_path)
    # The router's program, with another ingress and nothing else to do.
    router = Path(__file__).with_name("embedding_tna.p4").read_text()
    start, rest = router.partition('#include "model.p4"')[0], router.partition("control IngressD")
    end = "".join(rest[1:]).replace("packet.extract(hdr.ethernet);", "")
    for gone in (r"Checksum\(\) \w+;", r"hdr.ipv4.checksum = [^;]*;", r"packet.\w+\(hdr\.\w+\);"):
        end = re.sub(gone, "", end)
    (tmp_path / "main.p4").write_text(f'{start}#include "{tmp_path}/model.p4"{SAMPLE}{end}')
    fates = fates_on_bmv2(tmp_path, [struct.pack("!fhBB", *row, 99) for row in rows])
    assert [report["classes"][fate.frame[7]] for fate in fates] == [*map(str, labels)]


@needs_compiler
@pytest.mark.parametrize("macros", [[], ["IDS_FIRST_STAGE 1"]])
def test_the_compiler_places_the_router_and_its_entries_load(macros, tmp_path):
    report = embed(XGBOOST, tmp_path, *macros)
    stages = place(tmp_path)
    check_containers(next(tmp_path.rglob("main.bfa")).read_text())
    assert len(stages) <= report["fit"]["resources"]["stages"]["used"] + 1
    bfrt = Bfrt.of_file(tmp_path / "bf-rt.json", "router")
    bfrt.run(tmp_path / "entries.py")
    assert bfrt.entry_count() == report["entries"] + 2
