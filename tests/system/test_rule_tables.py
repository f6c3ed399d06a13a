"""Rules and firewalls as a switch's tables: their size, their proof, and what is refused."""

import json

import pytest
from acl import EXAMPLE_RULES, shared_rules
from support import EXAMPLE, innet, refusal
from xdp_rules import iptables, random_rules

P4 = ["--target", "p4-v1model"]
MODEL = [EXAMPLE / "model.json", "--schema", EXAMPLE / "schema.json"]
EXACT = "exact: the tables decide every packet as the rules do\n"


def rules_in(folder, text):
    (folder / "rules").write_text(text)
    return folder / "rules"


def report_of(folder, *arguments):
    innet("compile", *arguments, *P4, "-o", folder / "out")
    report = json.loads((folder / "out" / "report.json").read_text())
    lines = (folder / "out" / "commands.txt").read_text().splitlines()
    assert report["entries"] == sum("_policy_" not in line for line in lines)
    return report


@pytest.mark.parametrize(("name", "spelled_out"), [("fw1_1k", 2737), ("fw4_1k", 4627)])
def test_codes_halve_the_ternary_entries(name, spelled_out, tmp_path):
    report = report_of(tmp_path, shared_rules(f"classbench/{name}", tmp_path), "--match", "ternary")
    assert report["rules"] <= report["entries"] <= spelled_out / 2
    assert report["verdict"]["status"] == "exact"
    assert "->" not in (tmp_path / "out" / "commands.txt").read_text()


@pytest.mark.parametrize("match", ["range", "ternary"])
def test_verify_proves_rules_and_firewalls(match, tmp_path):
    stateful = iptables(
        "-i eth+ -m state --state NEW -p tcp --dport 1:999 -j ACCEPT", policy="DROP"
    )
    for text in (random_rules(4, 40) + random_rules(6, 40), stateful):
        assert innet("verify", rules_in(tmp_path, text), "--match", match).stdout.endswith(EXACT)
    for more in ([], ["--actions"]):
        assert innet("verify", EXAMPLE_RULES, "--match", match, *more).stdout.endswith(EXACT)


def test_rules_that_make_no_difference_get_no_entries(tmp_path):
    halves = ["-s 10.0.0.0/9 -j DROP", "-s 10.128.0.0/9 -j DROP"]
    text = iptables(*halves, "-s 10.1.0.0/16 -j ACCEPT", "-s 11.0.0.0/8 -j ACCEPT")
    report = report_of(tmp_path, rules_in(tmp_path, text))
    assert (report["entries"], report["idle_lines"]) == (1, [5])


def test_a_switch_must_be_told_the_state(tmp_path):
    rules = rules_in(tmp_path, iptables("-m state --state NEW -j DROP"))
    said = refusal("compile", rules, *P4, "-o", tmp_path / "out")
    assert "line 3" in said and "--state" in said
    assert report_of(tmp_path, rules, "--state", "new")["entries"] == 0


@pytest.mark.parametrize("target", ["p4-tna", "cuda", "microc"])
def test_other_targets_refuse_firewalls_and_lists(target, tmp_path):
    rules, flags = rules_in(tmp_path, "10.0.0.0/8\n"), ["--target", target, "-o", tmp_path / "out"]
    assert f"{target} takes no firewall" in refusal("compile", rules, *flags)
    assert f"{target} takes no --actions" in refusal("compile", EXAMPLE_RULES, "--actions", *flags)
    assert f"{target} takes no lists" in refusal("compile", *MODEL, "--block", rules, *flags)
    assert not (tmp_path / "out").exists()


def test_lists_are_never_ignored(tmp_path):
    rules = rules_in(tmp_path, "10.0.0.0/8\n")
    flags = ["--block", rules, *P4, "-o", tmp_path / "out"]
    for source in ([rules], [EXAMPLE_RULES]):
        assert "for a model" in refusal("compile", *source, *flags)
    for form in (["--nested-ifs"], ["--headroom", "auto"]):
        assert "no lists" in refusal("compile", *MODEL, *form, *flags)
    assert "packet field" in refusal("compile", MODEL[0], *flags)
