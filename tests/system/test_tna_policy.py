"""The policy of the TNA program, on BMv2 behind the stand-in, against the host."""

import json
import struct
from collections import Counter

import pytest
from flows import SECOND, traffic, with_clock
from packets import NOT_IP, ethernet, ipv4, ipv6, reply, request, tcp, udp, varied_frames
from support import innet, refusal, table
from test_bmv2_policy import (
    every_action,
    feature,
    ip_header,
    records_of,
    sticky,
    trained,
    values_in,
    with_dscp,
    write_capture,
    write_json,
)
from test_tna import XGBOOST, compile_tna, needs_switch
from tofino import fates_on_bmv2, type_check

START = 100_000 * SECOND
HEADERS = [feature("ip.len", "u16"), feature("l4.dstport", "u16")]
HEADERS.append(feature("ip.ttl", "u8", min=0, max=128))  # Some packets are outside it.


def rising(seed):
    """The stand-in's meters have a clock that only goes forwards."""
    records = sorted(records_of(traffic(seed, packets=400, flows=30, start=START)))
    frames = varied_frames()
    odd = [*frames[8:12], *frames[22:25], *frames[-2:], *NOT_IP]
    odd.append(ethernet(0x86DD, ipv6(6, tcp(1, 2, 3), extensions=[(0, 8)])))
    return records + [(records[-1][0] + n * SECOND, frame) for n, frame in enumerate(odd)]


def check_replay(out, model, policy, records, scripts=(), port=0):
    """Each packet must leave as `innet predict --policy` says. Returns the words that it used."""
    classes = json.loads(model.read_text())["classes"]
    numbers = [*(f"class:{name}" for name in classes), "unlabelled", "unsure"]
    capture = write_capture(out.parent / "sent.pcap", records)
    header, rows = table(innet("predict", model, capture, "--policy", policy).stdout)
    described = ["ip.version", "ip.dsfield", "ip.len", "ip.proto", "l4.srcport", "l4.dstport"]
    headers = values_in(capture, {"features": [feature(name, "u32") for name in described]})
    frames, times = [with_clock(frame, at) for at, frame in records], [at for at, _ in records]
    fates = fates_on_bmv2(out, frames, times, port, scripts)

    seen = Counter()
    for frame, at, row, own, fate in zip(frames, times, rows, headers, fates, strict=True):
        host, (version, dsfield, length, *flow) = dict(zip(header, row, strict=True)), own
        words = dict(word.partition("=")[::2] for word in host["action"].split())
        seen.update([host["outcome"], *words])
        ip = ip_header(frame, version, dsfield, length) if version else None
        assert fate.outcome == (numbers.index(host["outcome"]) if host["outcome"] else None)
        assert fate.mirror == (int(words["mirror"]) if "mirror" in words else None)
        assert fate.is_dropped == ("drop" in words)
        if not fate.is_dropped:
            assert fate.port == int(words.get("forward", port != 1))
            marked = with_dscp(frame, int(words["dscp"]), ip) if "dscp" in words else frame
            assert fate.frame == marked
        assert bool(fate.event) == ("event" in words)
        if fate.event:
            ends = bytes(12) + ip[12:16] + bytes(12) + ip[16:20] if version == 4 else ip[8:40]
            event = [version, *struct.unpack("!8I", ends), *flow, at % 2**48 >> 16, fate.outcome]
            if "label" in fate.event:
                event.append(classes.index(host["label"]) if host["label"] else 0)
                event.append(int(host["confidence"] or 0))
            assert list(fate.event.values()) == event
    return set(seen)


def compiled_with(folder, model, policy, *options):
    path = write_json(folder / "policy.json", policy)
    return compile_tna([model, "--policy", path, *options], folder / "out"), path


@needs_switch
def test_every_action_is_the_hosts_and_takes_no_more_stages(tmp_path):
    records = rising(1)
    model = trained(tmp_path, {"features": HEADERS}, records)
    report, policy = compiled_with(tmp_path, model, every_action("abcd") | {"events_per_second": 1})
    plain = compile_tna([model], tmp_path / "plain")
    assert len(report["fit"]["stages"]) == len(plain["fit"]["stages"])
    type_check(tmp_path / "out", chip=2)
    seen = check_replay(tmp_path / "out", model, policy, records, port=1)
    words = {"pass", "drop", "forward", "dscp", "mirror", "event"}
    assert seen == {*words, *(f"class:{name}" for name in "abcd"), "unlabelled", ""}


@needs_switch
def test_a_later_policy_has_its_own_thresholds_and_verdicts_that_stick(tmp_path):
    records = rising(2)
    schema = {"features": HEADERS, "state": {"flow_slots": 32, "ways": 1, "idle_seconds": 5}}
    model = trained(tmp_path, schema, records)
    compiled_with(tmp_path, model, sticky("dcba", 0.9))
    policy = write_json(tmp_path / "next.json", sticky("abcd", 0.5))
    (tmp_path / "next.py").write_text(innet("policy", tmp_path / "out", policy).stdout)
    seen = check_replay(tmp_path / "out", model, policy, records, [tmp_path / "next.py"])
    assert seen >= {"unsure", "unlabelled", "class:a", "class:c", "event"}


@needs_switch
def test_what_it_cannot_read_is_unlabelled_and_a_request_is_answered(tmp_path):
    records = rising(3)
    model = trained(tmp_path, {"features": HEADERS}, records)
    compiled_with(tmp_path, model, {"other": "drop", "unlabelled": {"forward": 3}})
    mpls, whole = varied_frames()[13], ethernet(0x0800, ipv4(17, udp(1, 2)))
    unread = [mpls, whole[:40], ethernet(0x0800, whole[14:], (0x8100,) * 5)]
    payloads = [struct.pack("!HHB", 100, 80, 64), struct.pack("!HHB", 100, 80, 129), bytes(4)]
    *passed, answered, outside, short = fates_on_bmv2(
        tmp_path / "out", [*unread, *map(request, payloads)]
    )
    assert [(fate.outcome, fate.is_dropped, fate.port, fate.frame) for fate in passed] == [
        (4, 0, 3, frame) for frame in unread
    ]
    label = innet("predict", model, "-", input="ip.len,l4.dstport,ip.ttl\n100,80,64\n").stdout
    assert answered.frame == reply(struct.pack("!I", "abcd".index(label.split()[1])))
    assert (answered.outcome, answered.is_dropped, answered.port) == (None, 0, 0)
    assert outside.is_dropped and short.is_dropped


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"other": {"forward": "eth0"}}, "a Tofino's ports are the numbers"),
        ({"other": {"stick": True}}, "give --ways 1 --flow-slots 65536"),
    ],
)
def test_a_policy_that_a_tofino_cannot_follow_is_refused(policy, cause, tmp_path):
    arguments = ["--policy", write_json(tmp_path / "policy.json", policy), "--target", "p4-tna"]
    assert cause in refusal("compile", *XGBOOST, *arguments, "-o", tmp_path / "out")


def test_a_later_policy_may_need_only_what_the_first_did(tmp_path):
    first = write_json(tmp_path / "first.json", {"other": "controller"})
    compile_tna([*XGBOOST, "--policy", first], tmp_path / "out")
    for need, policy in {"stick": {"stick": True}, "unsure_below": {"unsure_below": 0.5}}.items():
        later = write_json(tmp_path / "later.json", {"other": policy})
        assert f"{need} needs" in refusal("policy", tmp_path / "out", later)
    innet("policy", tmp_path / "out", first, "-o", tmp_path / "next")
    assert "set_policy(" in (tmp_path / "next" / "policy.py").read_text()
