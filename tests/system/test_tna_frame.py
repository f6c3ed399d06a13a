"""What the TNA program has around a model, under the Tofino compiler."""

import json
import random
import re
import subprocess

import pytest
from bfrt import Bfrt
from support import innet
from test_bmv2_policy import every_action, feature, sticky, write_json
from test_tna import compile_tna
from test_tna_compiler import needs_compiler
from tofino import find_includes
from tofino_policy import PolicyExterns


def sent(kind, count, **more):
    return [{"type": kind, **more}] * count


HEADERS = [feature("ip.len", "u11"), feature("l4.dstport", "i11"), feature("vlan.id", "u12")]
HEADERS += [feature("tcp.flags.syn", "u1", absent="missing"), feature("eth.type", "u32")]
PLAIN = [feature("ip.len", "u16"), feature("ip.ttl", "u8", min=0, max=128)]
CASES = {
    "headers": (HEADERS, None),
    "requests": ([*sent("f32", 5), *sent("i17", 1), *sent("u24", 1), *sent("u3", 5)], None),
    "ranges": ([*sent("u8", 11, min=0, max=200), *sent("f32", 9, min=-1, max=300)], None),
    "policy": (PLAIN, every_action("abcd")),
    "verdicts": (PLAIN, sticky("abcd", 0.5)),
}


def check_containers(assembly):
    """Nothing shares a container with the parser's error, or with the session that drops go to."""
    ingress = assembly.partition("phv ingress:")[2].partition("context_json:")[0]
    places = re.findall(r"^  (\S+): (.*)", ingress, re.MULTILINE)
    containers = {name: set(re.findall(r"\b[BHW]\d+", place)) for name, place in places}
    session = re.search(r"  mirror:\n.*\n +0:\n.*ingress::(\S+)", assembly)[1]
    for name in ("ig_intr_md_from_prsr.parser_err", session):
        assert [other for other, own in containers.items() if own & containers[name]] == [name]


@needs_compiler
@pytest.mark.parametrize("case", CASES)
def test_it_compiles_without_a_warning_and_within_the_estimate(case, tmp_path):
    features, policy = CASES[case]
    features = [own | {"name": f"x{n}"} for n, own in enumerate(features)]
    schema = {"features": features, "state": {"flow_slots": 65536, "ways": 1}}
    chance = random.Random(1)
    lines = [",".join(f"x{n}" for n in range(len(features))) + ",label"]
    for _ in range(200):
        values = [chance.randrange(2 ** min(int(own["type"][1:]), 7)) for own in features]
        lines.append(",".join([*map(str, values), chance.choice("abcd")]))
    model = tmp_path / "model.json"
    options = ["--schema", write_json(tmp_path / "schema.json", schema), "--max-leaves", 30]
    innet("train", "-", "--model", "tree", *options, "-o", model, input="\n".join(lines))
    options = ["--policy", write_json(tmp_path / "policy.json", policy)] if policy else []
    fit = compile_tna([model, *options], out := tmp_path / "out")["fit"]

    command = ["p4c-barefoot", "--target", "tofino", "--arch", "tna", "-I", find_includes()]
    command += ["-g", "-o", "bf", "--bf-rt-schema", "bf-rt.json", "main.p4"]
    done = subprocess.run(command, cwd=out, capture_output=True, text=True, timeout=900)
    assert (done.returncode, (done.stdout + done.stderr).strip()) == (0, "")
    log = json.loads((out / "bf" / "pipe" / "logs" / "resources.json").read_text())
    stages = log["resources"]["mau"]["mau_stages"]
    assert len(stages) <= len(fit["stages"])
    blocks = sum(len(stage["tcams"]["tcams"]) for stage in stages)
    assert blocks <= fit["resources"]["tcam_blocks"]["used"]
    check_containers((out / "bf" / "pipe" / "main.bfa").read_text())

    # The script's names and widths are the compiler's.
    bfrt = Bfrt.of_file(out / "bf-rt.json")
    externs = PolicyExterns(bfrt, (out / "main.p4").read_text())
    bfrt.run(out / "entries.py")
    listed = {own["name"] for own in json.loads((out / "bf-rt.json").read_text())["tables"]}
    assert listed >= set(externs.names)
    assert bool(externs.sessions) == bool(policy)
    assert externs.clearings == (case == "verdicts")
