"""`innet xdp` with state and a policy, on veth pairs of our own."""

import itertools
import json
import signal
import subprocess
import time

import pytest
from flows import Sent, capture_of, ideal_fields, traffic
from prometheus_client.parser import text_string_to_metric_families
from support import BUILD, innet, labels_of
from veth import join
from xdp_models import compile_xdp, field, stump, stump_model

A, B = bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2])
A6, B6 = (bytes.fromhex("20010db8").ljust(15, b"\0") + bytes([n]) for n in (1, 2))
MARKER, PORTS = Sent(0, B, B, length=40), itertools.count(1)


def built(folder, policy, *features, threshold=1.5, classes=("low", "high"), options=()):
    """The object file of a stump, which by default tells a flow's first packet from the rest."""
    model = stump_model(folder, list(features or [field("flow.packets")]), classes, threshold)
    (folder / "policy.json").write_text(json.dumps(policy))
    return compile_xdp([model, "--policy", folder / "policy.json", *options], folder)


def told(process, number):
    """Sends a signal, and gives the line that says how it went."""
    process.send_signal(number)
    return next(line for line in process.stdout if not line.startswith(("model", "{")))


def passes(sender, receiver, packet):
    """The first packet of a new flow follows it, to show that it has been dealt with."""
    marker = MARKER._replace(source_port=next(PORTS)).frame()
    for frame in (packet.frame(), marker):
        sender.send(frame)
    return list(iter(lambda: receiver.recv(100), marker)) == [packet.frame()]


def test_events_and_counters_tell_of_both_directions(ends, tmp_path):
    near, far = ends
    join(near, far, "back")
    classes = ('a "b"\n', "größer\\")
    features = [field("flow.packets"), field("flow.reverse", "u1") | {"name": 'way "back"'}]
    features += [field("tcp.flags", "u8") | {"absent": "missing"}]
    policy = {"classes": {classes[1]: {"drop": True, "controller": True}}}
    path, metrics = built(tmp_path, policy, *features, classes=classes), tmp_path / "innet.prom"
    options = ["--interval", "0", "--metrics", metrics]
    with (
        near.open_socket() as out,
        near.open_socket("back") as back,
        far.attach(path, *options, interfaces=("wire", "back")) as process,
    ):
        out.send(Sent(0, A6, B6, 5000, 53).frame())
        back.send(Sent(0, B6, A6, 53, 5000).frame())
        event = json.loads(process.stdout.readline())
        process.terminate()
        assert process.wait() == 0
    assert abs(event.pop("time") - time.time()) < 600
    assert event == {
        "interface": int(far.ip("link show back").split(":")[0]),
        **{"src": "2001:db8::2", "dst": "2001:db8::1", "proto": 17, "srcport": 53, "dstport": 5000},
        **{"outcome": "class", "class": classes[1], "confidence": None, "dropped": True},
        "features": {"flow.packets": 2, 'way "back"': 1, "tcp.flags": None},
    }
    families = list(text_string_to_metric_families(metrics.read_text()))
    assert {family.type for family in families} == {"counter"}
    samples = [sample for family in families for sample in family.samples if sample.value]
    assert {sample.labels.get("class", sample.name): sample.value for sample in samples} == {
        **dict.fromkeys(classes, 1),
        **{f"innet_{name}_total": 1 for name in ("new_flows", "dropped_packets", "events")},
    }


def test_the_policy_changes_and_the_flows_stay(ends, tmp_path):
    near, far = ends
    path, policy = built(tmp_path, {"classes": {"high": "drop"}}), tmp_path / "policy.json"
    packet = Sent(0, A, B, 1, 2)
    with (
        near.open_socket() as sender,
        far.open_socket() as receiver,
        far.attach(path, "--interval", "0", "--policy", policy) as process,
    ):
        assert [passes(sender, receiver, packet) for _ in range(2)] == [True, False]
        for bad, words in [
            ({"classes": {"High": "pass"}}, 'no class "High"'),
            ({"unsure_below": 0.5}, "needs a confidence"),
            ({"other": {"mirror": "absent"}}, 'the interface "absent", which does not exist'),
        ]:
            policy.write_text(json.dumps(bad))
            line = told(process, signal.SIGUSR1)
            assert f"the old policy still applies: {policy}: " in line
            assert words in line
            assert not passes(sender, receiver, packet)
        for action in ("pass", "drop", "pass"):
            policy.write_text(json.dumps({"classes": {"high": action}}))
            assert told(process, signal.SIGUSR1) == "changed the policy\n"
            assert passes(sender, receiver, packet) == (action == "pass")


def test_a_swap_keeps_the_fields_that_the_old_model_did_not_read(ends, tmp_path):
    near, far = ends
    sticky = {"classes": {"high": {"drop": True, "stick": True}}}
    path, flow = built(tmp_path, sticky, threshold=2.5), Sent(0, A, B, 1, 2, length=500)
    stuck = flow._replace(source_port=9, length=60)
    with (
        near.open_socket() as sender,
        far.open_socket() as receiver,
        far.attach(path, "--interval", "0") as process,
    ):
        assert passes(sender, receiver, flow)
        assert [passes(sender, receiver, stuck) for _ in range(3)] == [True, True, False]
        flow = flow._replace(length=60)

        built(tmp_path, sticky, field("flow.len.1"), threshold=100)
        assert told(process, signal.SIGHUP) == "swapped in model 2, with the flows kept\n"
        assert [passes(sender, receiver, own) for own in (flow, stuck)] == [False, False]

        # Among other classes, the label that stuck would be another class's.
        policy = {"classes": {"bad": {"drop": True, "stick": True}}}
        built(tmp_path, policy, field("flow.len.1"), threshold=100, classes=("good", "bad"))
        assert told(process, signal.SIGHUP) == "swapped in model 3, with the flows kept\n"
        assert [passes(sender, receiver, own) for own in (flow, stuck)] == [False, True]

        stump(tmp_path, [field("flow.packets")])
        assert "it has no policy" in told(process, signal.SIGHUP)
        built(tmp_path, sticky, field("flow.len.1"), threshold=100, options=["--flow-slots", 64])
        assert "the flows are forgotten" in told(process, signal.SIGHUP)
        assert passes(sender, receiver, flow)


def test_packets_are_forwarded_and_mirrored_by_the_interfaces_names(ends, tmp_path):
    near, far = ends
    for name in ("onward", "tap"):
        join(near, far, name)
    policy = {"classes": {"high": {"forward": "onward", "mirror": "tap"}}}
    path = built(tmp_path / "far", policy, field("l4.dstport"))
    frame = Sent(0, A, B, 1, 2, length=1400).frame().ljust(1414, b"x")
    # A veth end receives what XDP redirects only if it has a program too.
    passing = stump(tmp_path / "near", [field("ip.len")])
    with (
        near.open_socket() as sender,
        near.open_socket("onward") as onward,
        near.open_socket("tap") as tap,
        near.attach(passing, interfaces=("onward",)),
        far.attach(path),
    ):
        sender.send(frame)
        assert (onward.recv(2000), tap.recv(2000)) == (frame, frame)


@pytest.mark.parametrize("reader", ["stalls", "is gone"])
def test_the_filter_outlasts_the_reader_of_its_events(reader, ends, tmp_path):
    near, far = ends
    policy = {"classes": {"high": {"drop": True, "controller": True}}, "events_per_second": 10**6}
    path, metrics = built(tmp_path, policy), tmp_path / "innet.prom"
    packet = Sent(0, A, B, 1, 2)
    with (
        near.open_socket() as sender,
        far.open_socket() as receiver,
        far.attach(path, "--metrics", metrics) as process,
    ):
        if reader == "is gone":
            process.stdout.close()
        assert [passes(sender, receiver, packet) for _ in range(1000)] == [True] + [False] * 999
        while "innet_events_total 999" not in metrics.read_text():
            assert process.poll() is None
            time.sleep(0.05)
        assert not passes(sender, receiver, packet)
        process.terminate()
        assert process.wait() == 0
        printed = 0 if reader == "is gone" else sum(line[0] == "{" for line in process.stdout)
    assert printed < 1000
    assert f"innet_lost_events_total {1000 - printed}\n" in metrics.read_text()


def test_an_interface_that_is_made_again_is_taken_up_again(ends, tmp_path):
    near, far = ends
    join(near, far, "other")
    path = built(tmp_path, {"classes": {"high": {"drop": True, "mirror": "other"}}})
    with far.attach(path, "--interval", "0", interfaces=("wire", "other")) as process:
        far.ip("link delete other")
        assert process.stdout.readline() == "innet: other: there is no such interface\n"
        join(near, far, "other")
        assert process.stdout.readline() == "attached model 1 to other again\n"
        frame = Sent(0, A, B, 1, 2).frame()
        with near.open_socket() as wire, near.open_socket("other") as other:
            wire.send(frame)
            wire.send(frame)
            assert other.recv(100) == frame
        built(tmp_path, {})
        far.ip("link delete other")
        assert "no such interface" in told(process, signal.SIGHUP)
        assert "swapped in model 2, with the flows kept\n" in process.stdout


def test_the_loader_refuses_what_it_cannot_do(ends, tmp_path):
    end, path = ends[0], built(tmp_path / "with", {}, field("ip.len"))
    policy = tmp_path / "sticky.json"
    policy.write_text(json.dumps({"other": {"stick": True}}))
    assert "stick needs a table of flows" in end.refusal(path, "wire", "--policy", policy)
    without = stump(tmp_path / "without", [field("ip.len")])
    assert "it has no policy" in end.refusal(without, "wire", "--policy", policy)
    assert "it is not replaced" in end.refusal(path, "wire", "--metrics", policy)
    assert "stick" in policy.read_text()
    assert "absent: there is no such interface" in end.refusal(path, "wire", "absent")
    assert not end.has_program()


def test_a_larger_model_takes_the_unsure(ends, tmp_path):
    example = BUILD / "examples" / "second_opinion"
    if not example.exists():
        pytest.skip("the examples were not built")
    near, far = ends
    names = ["ip.len", "flow.packets", "flow.len.prev"]
    packets = [packet._replace(time=0) for packet in traffic(1, 200, 10)]
    lines = [",".join([*names, "label"])]
    for packet, row in zip(packets, ideal_fields(packets), strict=True):
        label = int(packet.length > row["flow.len.prev"])
        lines.append(f"{packet.length},{row['flow.packets']},{row['flow.len.prev']},{label}")
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    for name, depth in [("small", 2), ("large", 10)]:
        options = ["--model", "tree", "--max-depth", depth, "-o", tmp_path / f"{name}.json"]
        innet("train", tmp_path / "rows.csv", *options)
    policy = {"unsure_below": 0.9, "unsure": "controller", "events_per_second": 1000}
    (tmp_path / "policy.json").write_text(json.dumps(policy))
    arguments = [tmp_path / "small.json", "--policy", tmp_path / "policy.json"]
    path = compile_xdp(arguments, tmp_path / "out")

    with near.open_socket() as sender, far.attach(path, "--interval", "0") as process:
        for packet in packets:
            sender.send(packet.frame())
        process.terminate()
        events = "".join(line for line in process.stdout if line.startswith("{"))
    printed = subprocess.check_output([example, tmp_path / "large.json"], input=events, text=True)

    capture = tmp_path / "c.pcap"
    capture.write_bytes(capture_of(packets))
    planned = innet("predict", arguments[0], capture, *arguments[1:]).stdout.splitlines()[1:]
    labels = labels_of(innet("predict", tmp_path / "large.json", capture))
    expected = [label for label, line in zip(labels, planned, strict=True) if "unsure" in line]
    assert 0 < len(expected) < len(packets)
    assert [json.loads(line)["second_opinion"] for line in printed.splitlines()] == expected
