"""entries.py, in our stand-in for bfrt_python."""

import json

import pytest
from bfrt import Bfrt, BfRtTableError
from support import EXAMPLE, innet
from tofino import type_check, why_no_p4test

NO_P4TEST = why_no_p4test()
pytestmark = pytest.mark.skipif(NO_P4TEST is not None, reason=str(NO_P4TEST))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The script, the program's P4Info, and how many entries it has."""
    folder = tmp_path_factory.mktemp("entries")
    model = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
    innet("compile", *model, "--target", "p4-tna", "-o", folder)
    type_check(folder)
    entries = json.loads((folder / "report.json").read_text())["entries"]
    return folder / "entries.py", (folder / "p4info.json").read_text(), entries


@pytest.mark.parametrize("program", ["main", "switch", "my-router", "class"])
def test_the_tables_are_found_whatever_the_program_and_its_controls_are_called(compiled, program):
    script, p4info, entries = compiled
    bfrt = Bfrt(json.loads(p4info.replace('"Ingress.', '"SwitchIngress.ids.')), program)
    assert hasattr(bfrt.node, program) == (program == "switch")
    bfrt.add_program(json.loads(p4info.replace("innet_", "other_")), "other")
    bfrt.run(script)
    assert bfrt.entry_count() == entries


def test_tables_that_two_programs_have_are_filled_only_where_the_script_says(compiled, tmp_path):
    script, p4info, entries = compiled
    bfrt = Bfrt(json.loads(p4info))
    others = bfrt.add_program(json.loads(p4info), "other")
    with pytest.raises(RuntimeError, match=r"set WHERE.*bfrt\.other\.pipe.*bfrt\.p4_main\.pipe"):
        bfrt.run(script)
    chosen = tmp_path / "entries.py"
    chosen.write_text(script.read_text().replace('WHERE = ""', 'WHERE = "bfrt.p4_main"'))
    bfrt.run(chosen)
    assert bfrt.entry_count() == entries
    assert not any(table.entries for table in others)


def test_another_program_is_refused_before_anything_is_written(compiled):
    script, p4info, _ = compiled
    for change, cause in [
        (lambda table: table["preamble"].update(name="Ingress.other"), "no program .* has a table"),
        (lambda table: table["matchFields"].pop(), "is not that of this script's program"),
        (lambda table: table["matchFields"][0].update(bitwidth=40), "is not that of"),
    ]:
        description = json.loads(p4info)
        change([x for x in description["tables"] if "innet_tree" in x["preamble"]["name"]][-1])
        bfrt = Bfrt(description)
        bfrt.after_write = lambda: pytest.fail("the script wrote")
        with pytest.raises(RuntimeError, match=cause):
            bfrt.run(script)


def test_a_write_that_fails_stops_the_script_and_ends_its_batch(compiled):
    script, p4info, _ = compiled
    bfrt = Bfrt(json.loads(p4info))
    bfrt.run(script)
    table = max(bfrt.tables["Ingress"].values(), key=lambda own: len(own.entries))
    table.size = 1
    with pytest.raises(BfRtTableError, match="Not enough space"):
        bfrt.run(script)
    assert not bfrt.in_batch
    # As bfrt does with a value that it cannot parse.
    setattr(table.node, f"add_with_{table.action}", lambda *_: print("ERROR"))
    with pytest.raises(RuntimeError, match="holds 0 of its"):
        bfrt.run(script)


def test_a_table_that_fills_its_tcam_leaves_the_driver_its_rows(tmp_path):
    count = 511
    lines = [
        f"@10.{i >> 8}.{i & 255}.0/24 0.0.0.0/0 0 : 65535 0 : 65535 0x00/0x00" for i in range(count)
    ]
    (tmp_path / "acl.rules").write_text("\n".join(lines))
    innet(
        "compile",
        tmp_path / "acl.rules",
        "--match",
        "ternary",
        "--target",
        "p4-tna",
        "-o",
        tmp_path,
    )
    bfrt = type_check(tmp_path)
    bfrt.run(tmp_path / "entries.py")
    assert bfrt.entry_count() == count
