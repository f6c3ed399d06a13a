"""Firewalls, and lists before a model, on BMv2's simple_switch, against the host."""

import json
import struct

import pytest
from acting_switch import compile_p4, running_switch, why_unavailable
from packets import (
    PCAP_HEADER,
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
from support import innet, table
from test_bmv2_policy import LAST, P4, change_policy, feature, trained, write_json
from test_control_p4runtime import Server
from xdp_rules import host_decisions, iptables, random_frames, random_rules

UNAVAILABLE = why_unavailable()
pytestmark = pytest.mark.skipif(UNAVAILABLE is not None, reason=str(UNAVAILABLE))

TOO_DEEP = [
    ethernet(0x0800, ipv4(17, udp(1, 2)), (0x8100,) * 5),
    ethernet(0x86DD, ipv6(17, udp(1, 2), extensions=[(60, 520)])),
]


def program(folder, *arguments):
    """Compiles it, and checks that `entries` gives P4Runtime what commands.txt has."""
    out = folder / "out"
    innet("compile", *arguments, *P4, "-o", out)
    compile_p4(out, clock_in_mac=False)
    innet("entries", *arguments, "--p4info", out / "main.txtpb", "-o", folder / "requests")
    server = Server(out / "main.txtpb")
    server.write(folder / "requests", "write")
    server.check_holds(out / "commands.txt")
    return out


def check_passes(switch, frames, drops):
    passing = [frame for frame, drop in zip(frames, drops, strict=True) if not drop] + [LAST]
    switch.send([*frames, LAST])
    assert switch.left(1, passing) == passing


def written(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize(("seed", "match"), [(1, "range"), (2, "ternary")])
def test_random_rules_drop_what_the_host_denies(seed, match, tmp_path):
    rules = written(tmp_path / "rules", random_rules(4, 120, seed) + random_rules(6, 120, seed))
    frames = [*random_frames(1500, seed), *varied_frames(), *odd_frames(), request(bytes(99))]
    denied = [is_denied for _, is_denied in host_decisions(rules, frames, tmp_path)]
    assert 100 < sum(denied) < len(frames) - 100
    with running_switch(program(tmp_path, rules, "--match", match)) as switch:
        check_passes(switch, frames, denied)
        assert switch.count("innet_outcomes", 1) == sum(denied)


def test_a_policy_that_omits_deny_still_drops_it_and_all_that_is_too_deep(tmp_path):
    rules = written(tmp_path / "rules", iptables("-p udp --dport 53 -j DROP"))
    policy = write_json(tmp_path / "policy.json", {"other": {"mirror": 2}})
    allowed, denied = (ethernet(0x0800, ipv4(17, udp(1, port))) for port in (54, 53))
    frames = [allowed, denied, *TOO_DEEP]
    out = program(tmp_path, rules, "--policy", policy)
    with running_switch(out) as switch:
        check_passes(switch, frames, [False, True, True, True])
        assert switch.left(2, [allowed]) == [allowed]
        change_policy(switch, out, {})
        check_passes(switch, frames, [False, True, True, True])
        change_policy(switch, out, {"classes": {"deny": "pass"}})
        check_passes(switch, frames, [False] * 4)


def test_where_the_kernel_joins_fragments_the_first_decides(tmp_path):
    text = iptables(
        "-m state --state ESTABLISHED -j ACCEPT",
        "-s 10.0.0.0/8 -j DROP",
        "-p tcp --dport 22 --syn -j ACCEPT",
        "-p tcp --dport 23 ! --syn -j ACCEPT",
        policy="DROP",
    )

    def fragment(bits, payload, source=11):
        addresses = struct.pack("!B7x", source)
        return ethernet(0x0800, ipv4(6, payload, fragment=bits, addresses=addresses))

    drops = {
        fragment(0x2000, tcp(1, 22, 2)): False,
        fragment(0x2000, tcp(1, 23, 2)): True,
        fragment(3, bytes(8)): False,
        fragment(3, bytes(8), source=10): True,
        fragment(0x2000, tcp(1, 23, 2)[:8]): True,  # It hides its flags.
    }
    out = program(tmp_path, written(tmp_path / "rules", text), "--state", "new")
    with running_switch(out) as switch:
        check_passes(switch, list(drops), drops.values())


@pytest.mark.parametrize("kind", ["prefixes", "rules"])
def test_lists_go_before_a_model(kind, tmp_path):
    """A TTL of 64 is outside the model's range, and the lists still decide."""
    features = [feature("ip.len", "u16"), feature("ip.ttl", "u8", min=0, max=63)]
    schema = {
        "features": [*features, feature("flow.packets", "u3")],
        "state": {"idle_seconds": 3600, "flow_slots": 4096},
    }
    frames = [*random_frames(900, 3), *varied_frames()]
    model = trained(tmp_path, schema, [(0, frame) for frame in frames])
    if kind == "prefixes":
        allow, block = "192.0.2.1\n2001:db8::1\n", "192.0.2.0/25\n2001:db8::/64\n"
    else:
        allow = iptables("-p tcp --dport 53:1234 -j ACCEPT")
        block = random_rules(4, 60) + random_rules(6, 60)
    policy = {"classes": {"a": {"drop": True, "stick": True}, "b": "drop"}, "unsure_below": 0.3}
    flags = [
        "--allow",
        written(tmp_path / "allow", allow),
        "--block",
        written(tmp_path / "block", block),
    ]
    flags += ["--policy", write_json(tmp_path / "policy.json", policy)]
    (tmp_path / "t.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    _, rows = table(innet("predict", model, tmp_path / "t.pcap", *flags).stdout)
    out = program(tmp_path, model, *flags, "--match", "ternary" if kind == "rules" else "range")
    classes = json.loads((out / "policy-tables.json").read_text())["classes"]
    with running_switch(out) as switch:
        check_passes(switch, frames, [row[-1] == "drop" for row in rows])
        for number, name in enumerate([*(f"class:{own}" for own in classes), "unlabelled"]):
            count = sum(row[-2] == name for row in rows)
            assert switch.count("innet_outcomes", number) == count > 0, name
        check_passes(switch, TOO_DEEP[:1], [True])
        switch.send([request(bytes([0, 40, 3, 1]))])
        assert switch.left(0, [reply(bytes(4))])[0][12:14] == b"\x4d\x4f"
