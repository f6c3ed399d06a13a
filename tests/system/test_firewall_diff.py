"""`innet diff` on two files of rules, against a linear scan."""

import random

import pytest
from acl import EXAMPLE_RULES, shared_rules
from planted import Table, plant
from support import innet, refusal
from xdp_rules import iptables


def diff(folder, old, new, *options, status):
    for name, text in (("old", old), ("new", new)):
        (folder / name).write_text(text)
    return innet("diff", folder / "old", folder / "new", *options, status=status).stdout


@pytest.mark.parametrize("name", ["acl1_1k", "fw1_1k", "ipc1_10k"])
def test_planted_changes_are_found_and_what_is_found_is_a_change(name, tmp_path):
    chance = random.Random(1)
    old = Table.of_classbench(shared_rules(f"classbench/{name}", tmp_path), chance)
    new, witnesses = plant(old, 20, chance)
    printed = diff(tmp_path, old.text(), new.text(), "--all", status=1)
    assert old.check_diff(new, printed, witnesses) >= 10


def test_rules_that_are_cut_and_ordered_differently_decide_alike(tmp_path):
    old = iptables("-p tcp --dport 22 -j DROP", "-s 10.0.0.0/8 -j ACCEPT", policy="DROP")
    halves = [f"-s 10.{high}.0.0/9 -j ACCEPT" for high in (128, 0)]
    new = iptables("! -s 10.0.0.0/8 -j DROP", "-p tcp --dport 22 -j REJECT", *halves)
    assert diff(tmp_path, old, new, status=0) == "they decide alike on every packet\n"


def test_two_syntaxes_are_compared(tmp_path):
    prefixes, old = "10.0.0.0/8\n2001:db8::/32\n", iptables("-s 10.0.0.0/8 -j DROP")
    printed = diff(tmp_path, old, prefixes, status=1)
    assert "now deny by rule 1 on line 2: ipv6 src=2001:db8::/32\n" in printed
    assert "alike on every IPv4 packet" in diff(tmp_path, old, prefixes, "--ip", "4", status=0)


@pytest.mark.parametrize(
    ("old", "new", "packets", "flag"),
    [
        ("-m state --state NEW", "-m state --state NEW,INVALID", "state=invalid", "--state=new"),
        ("-i eth0", "! -i lo", "in=", "--interface=eth0"),
    ],
)
def test_the_state_and_the_interface_are_fields(old, new, packets, flag, tmp_path):
    texts = [iptables(f"{own} -j DROP") for own in (old, new)]
    assert f"now deny by rule 0 on line 3: ipv4 {packets}" in diff(tmp_path, *texts, status=1)
    diff(tmp_path, *texts, flag, status=0)


def test_rules_with_no_actions_are_compared_by_position(tmp_path):
    rules = [line for line in EXAMPLE_RULES.read_text().splitlines(True) if line.startswith("@")]
    old = "".join(rules)
    diff(tmp_path, old, "# A remark.\n" + old, status=0)
    assert "rule 0 on line 1, now " in diff(tmp_path, old, "".join(rules[::-1]), status=1)


def test_flags_for_the_other_kind_of_diff_are_refused(tmp_path):
    assert "--in-place is for a dir" in refusal("diff", EXAMPLE_RULES, EXAMPLE_RULES, "--in-place")
    assert "--ip is for rules" in refusal("diff", tmp_path, EXAMPLE_RULES, "--ip", "4")
