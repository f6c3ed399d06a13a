"""innet train --flows, and innet evaluate on captures."""

import gzip
import json
import lzma
import random
import re
import struct
from collections import Counter

import pytest
import xdp_kernel
from flows import TICK, Sent, capture_of, traffic
from packets import PCAP_HEADER, ethernet, ipv4, pcap_records, udp
from sklearn import metrics
from support import innet, labels_of, refusal, table, write_schema

CLIENT, SERVER = bytes([10, 0, 0, 1]), bytes([10, 0, 0, 2])
OPENINGS = {"chat": 100, "mail": 200, "video": 300}


def sessions(rng, opening, flows=20, packets=6, ttl=lambda: 64, later=(100, 200, 300)):
    """Interleaved flows. Only the length of each one's first packet tells its class."""
    ports = rng.sample(range(30000, 60000), flows) * packets
    rng.shuffle(ports)
    sent, seen = [], set()
    for n, port in enumerate(ports):
        ends = (CLIENT, SERVER, port, 443)
        if port in seen and rng.random() < 0.5:
            ends = (SERVER, CLIENT, 443, port)
        length = rng.choice(later) if port in seen else opening
        sent.append(Sent(n * TICK, *ends, length=length, ttl=ttl()))
        seen.add(port)
    return sent


def write_class(folder, captures):
    """The captures are plain, gzip and xz in turn."""
    folder.mkdir(parents=True)
    for n, packets in enumerate(captures):
        suffix, pack = [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress)][n % 3]
        (folder / f"{n}.pcap{suffix}").write_bytes(pack(capture_of(packets)))


def write_site(folder, seed, captures=3):
    rng = random.Random(seed)
    for name, opening in OPENINGS.items():
        write_class(folder / name, [sessions(rng, opening) for _ in range(captures)])
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Captures to train and to test on, and the best model of the first."""
    folder = tmp_path_factory.mktemp("site")
    write_site(folder / "train", 1)
    write_site(folder / "test", 2)
    (folder / "train" / "index.csv").write_text("file,label\n")
    (folder / "notes").write_text(train(folder / "train", folder / "best.json").stderr)
    return folder


def train(captures, model, options="best --trees 16"):
    return innet("train", captures, "--flows", "-o", model, "--model", *options.split())


def scores(model, captures, *options):
    return json.loads(innet("evaluate", model, captures, "--json", *options).stdout)


def types_of(model):
    return {own["name"]: own["type"] for own in schema_of(model)["features"]}


def schema_of(model):
    return json.loads(model.read_text())["schema"]


def validation_score(notes):
    return float(re.search(r"macro F1 (\S+) on the validation splits", notes)[1])


def test_state_tells_apart_what_headers_cannot(site, tmp_path):
    assert scores(site / "best.json", site / "test")["macro"]["f1"] > 0.97
    notes = (site / "notes").read_text()
    assert validation_score(notes) > 0.97
    assert 'files left out: "index.csv"' in notes

    done = innet("train", site / "train", "--model", "tree", "-o", tmp_path / "headers.json")
    assert "1080 rows for 3 classes" in done.stderr
    assert scores(tmp_path / "headers.json", site / "test")["macro"]["f1"] < 0.6


def test_it_keeps_few_fields_and_only_the_bits_that_tell(site):
    types = types_of(site / "best.json")
    assert types["flow.len.1"] == "u8"  # 100, 200, and 255 for all that is longer.
    assert len(types) <= 4


def test_a_seed_gives_one_model_on_any_threads(site, tmp_path):
    train(site / "train", tmp_path / "same.json", "best --trees 16 --threads 3")
    train(site / "train", tmp_path / "other.json", "best --trees 16 --seed 1")
    same, other = ((tmp_path / f"{name}.json").read_bytes() for name in ("same", "other"))
    assert same == (site / "best.json").read_bytes() != other


@pytest.mark.parametrize("target", ["xdp", "p4-v1model"])
def test_the_model_is_proved_with_its_confidence(site, tmp_path, target):
    done = innet("compile", site / "best.json", "--confidence", "--target", target, "-o", tmp_path)
    assert re.search(r"^equivalent: .*\nconfidence: (exact|right)", done.stdout, re.MULTILINE)


def test_one_command_goes_from_captures_to_the_kernel(site, tmp_path, kernel):
    train(site / "train", tmp_path, "best --trees 8 --target xdp --flow-slots 1024")
    packets = sessions(random.Random(3), OPENINGS["mail"])
    (tmp_path / "mail.pcap").write_bytes(capture_of(packets))
    labels = Counter(labels_of(innet("predict", tmp_path / "model.json", tmp_path / "mail.pcap")))
    with xdp_kernel.Program(xdp_kernel.build(tmp_path / "main.c")) as program:
        for packet in packets:
            program.run(packet.frame())
        assert program.counts()[:3] == [labels[name] for name in OPENINGS]
    assert labels["mail"] > 0.9 * len(packets)


@pytest.mark.parametrize("kind", ["best --trees 16", "tree --max-leaves 16"])
def test_headers_serve_where_state_is_missed(tmp_path, kind):
    """The TTL is right nine times in ten, and so of no use to a flow that was seen whole."""
    rng = random.Random(4)
    for part in ("train", "test"):
        for name, own, other in (("chat", 64, 128), ("mail", 128, 64)):

            def ttl(own=own, other=other):
                return own if rng.random() < 0.9 else other

            captures = [sessions(rng, OPENINGS[name], ttl=ttl, later=[1500]) for _ in range(3)]
            write_class(tmp_path / part / name, captures)
    model = tmp_path / "model.json"
    train(tmp_path / "train", model, kind + " --features flow.len.1,ip.ttl")
    assert scores(model, tmp_path / "test")["accuracy"] > 0.88
    for options in (["--join-late", 1], ["--flow-slots", 1, "--ways", 1]):
        assert scores(model, tmp_path / "test", *options)["accuracy"] > 0.8


def test_what_only_one_capture_has_does_not_validate(tmp_path):
    """Each capture has a TTL of its own, which gives the class of any row split from it."""
    rng = random.Random(5)
    for k, name in enumerate("ab"):
        ttls = [10 * (2 * n + k + 1) for n in range(3)]
        write_class(tmp_path / "in" / name, [sessions(rng, 100, ttl=lambda t=t: t) for t in ttls])
    done = train(tmp_path / "in", tmp_path / "m.json", "tree --features ip.ttl")
    assert scores(tmp_path / "m.json", tmp_path / "in")["accuracy"] == 1
    assert validation_score(done.stderr) < 0.5


def test_a_class_with_one_capture_or_one_flow_is_named(tmp_path):
    rng = random.Random(6)
    write_class(tmp_path / "in" / "many", [sessions(rng, 100) for _ in range(2)])
    write_class(tmp_path / "in" / "once" / "deeper", [sessions(rng, 200)])
    write_class(tmp_path / "in" / "long", [sessions(rng, 300, flows=1, packets=50)])
    done = train(tmp_path / "in", tmp_path / "m.json", "tree --features flow.len.1")
    assert re.search(r'one capture are validated on whole flows of it.*: "once"\n', done.stderr)
    assert re.search(r'one flow are validated on parts of it.*: "long"\n', done.stderr)


@pytest.mark.parametrize("kind", ["best", "best --profile tofino1", "tree", "forest --share 0.5"])
def test_one_packet_for_each_class_is_enough(tmp_path, kind):
    for name, length in OPENINGS.items():
        write_class(tmp_path / "in" / name, [[Sent(0, CLIENT, SERVER, length=length)]])
    assert "too few packets to validate" in train(tmp_path / "in", tmp_path / "m.json", kind).stderr
    assert scores(tmp_path / "m.json", tmp_path / "in")["macro"]["rows"] == 3


@pytest.mark.parametrize("kind", ["best --trees 16", "tree", "forest --trees 3"])
def test_a_search_fits_its_switch_and_has_probabilities(site, tmp_path, kind):
    model, switch = tmp_path / "m.json", "--profile tofino1 --share 0.7"
    done = train(site / "train", model, f"{kind} {switch} --features flow.len.1,ip.len,flow.bytes")
    assert "by estimate it fits 70% of tofino1" in done.stderr
    assert scores(model, site / "test", *switch.split())["macro"]["f1"] > 0.9
    header, _ = table(innet("predict", model, site / "test/chat/0.pcap", "--scores").stdout)
    assert header == ["label", *OPENINGS]


def test_a_model_for_a_tofino_has_state_that_it_can_keep(site, tmp_path):
    model, options = tmp_path / "m.json", "tree --features frame.len,flow.len.1,ip.len"
    done = train(site / "train", model, f"{options} --profile tofino1 --host-slots 64")
    assert 'tofino1 cannot have these fields, which are left out: "frame.len"\n' in done.stderr
    state = {"flow_slots": 65536, "host_slots": 64, "ways": 1, "idle_seconds": 60}
    assert schema_of(model)["state"] == state
    innet("compile", model, "--target", "p4-tna", "-o", tmp_path / "out")
    words = ["--flows", "--model", "best", "--profile", "tofino1", "--ways", 2, "-o", model]
    assert refusal("train", site / "train", *words).rstrip().endswith("give --ways 1")


def test_the_state_and_a_schemas_types_are_kept(site, tmp_path):
    model, names = tmp_path / "m.json", ["flow.len.1", "flow.tcp.fin"]
    schema = write_schema(tmp_path / "schema.json", names, ["u12", "u3"], names)
    train(site / "train", model, f"forest --schema {schema} --ways 2 --idle-seconds 5")
    assert types_of(model) == {"flow.len.1": "u12", "flow.tcp.fin": "u3"}
    assert schema_of(model)["state"].items() >= {"ways": 2, "idle_seconds": 5}.items()


def test_the_state_sees_the_packets_of_other_sources(tmp_path):
    """Two devices answer alike. Only the request, which neither sent, tells them apart."""
    frames = []
    for port in range(1000, 1040):
        request = ipv4(17, udp(port, 80, bytes(100 * (port % 2))), addresses=CLIENT + SERVER)
        answer = ipv4(17, udp(80, port), addresses=SERVER + CLIENT)
        frames += [ethernet(0x800, request), ethernet(0x800, answer, (), bytes([port % 2] * 12))]
    capture, model = tmp_path / "all.pcap", tmp_path / "m.json"
    capture.write_bytes(PCAP_HEADER + pcap_records(frames))
    (tmp_path / "macs.csv").write_text("label,mac\neven,000000000000\nodd,010101010101\n")
    options = f"tree --features flow.len.1 --devices {tmp_path / 'macs.csv'}"
    assert "other sources left out: 40" in train(capture, model, options).stderr
    scored = scores(model, capture, "--devices", tmp_path / "macs.csv")
    assert scored["confusion"] == scored["flows"]["confusion"] == [[20, 0], [0, 20]]
    assert [(own["first"], own["last"]) for own in scored["positions"]] == [(2, 2)]


def test_a_large_class_is_sampled_but_its_state_is_whole(tmp_path):
    frame = Sent(0, CLIENT, SERVER, length=60).frame()
    for name, packets in (("large", 150_000), ("small", 500)):
        (tmp_path / "in" / name).mkdir(parents=True)
        (tmp_path / "in" / name / "0.pcap").write_bytes(
            PCAP_HEADER + pcap_records([frame]) * packets
        )
    model = tmp_path / "m.json"
    done = train(tmp_path / "in", model, "tree --features flow.bytes --max-depth 1")
    assert 'classes of which about 79500 packets were drawn: "large"' in done.stderr
    assert int(re.search(r"trained on (\d+) rows", done.stderr)[1]) < 150_000
    assert types_of(model) == {"flow.bytes": "u15"}  # The small class ends at 30,000 bytes.


@pytest.mark.parametrize("slots", [8, 1024])
def test_the_scores_by_packet_flow_and_position_are_scikit_learns(tmp_path, slots):
    captures = {name: [traffic(2 * k + n, 400, 20) for n in (0, 1)] for k, name in enumerate("abc")}
    for name, own in captures.items():
        write_class(tmp_path / "in" / name, own)
    model = tmp_path / "m.json"
    train(tmp_path / "in", model, f"tree --max-depth 3 --flow-slots {slots}")

    answers, by_flow = [], {}
    for name, own in captures.items():
        for path, packets in zip(sorted((tmp_path / "in" / name).iterdir()), own, strict=True):
            seen = Counter()
            for packet, label in zip(
                packets, labels_of(innet("predict", model, path)), strict=True
            ):
                seen[packet.flow] += 1
                answers.append((name, label, seen[packet.flow]))
                by_flow[path, packet.flow] = name, label

    def check(scored, pairs):
        truths, labels, *_ = zip(*pairs, strict=True)
        confusion = metrics.confusion_matrix(truths, labels, labels=list(captures))
        assert scored["confusion"] == confusion.tolist()
        f1 = metrics.f1_score(truths, labels, average="macro")
        assert scored["macro"]["f1"] == pytest.approx(f1)

    scored = scores(model, tmp_path / "in")
    check(scored, answers)
    check(scored["flows"], by_flow.values())
    assert [own["first"] for own in scored["positions"]] == [1, 2, 3, 4, 5, 9, 17, 65]
    for own in scored["positions"]:
        check(own, [row for row in answers if own["first"] <= row[2] <= (own["last"] or 400)])
    lines = innet("evaluate", model, tmp_path / "in").stdout.splitlines()
    assert lines[-9].split()[1:4] == [
        f"{scored['flows']['macro']['f1']:.4f}",
        str(len(by_flow)),
        "flows,",
    ]
    assert lines[-1].endswith("packets at position 65 and later")


def test_a_late_join_is_even_and_comes_before_the_state(tmp_path):
    (tmp_path / "rows.csv").write_text("flow.packets,label\n1,first\n2,later\n")
    model = tmp_path / "m.json"
    innet("train", tmp_path / "rows.csv", "--model", "tree", "-o", model)
    write_class(tmp_path / "in" / "first", [sessions(random.Random(7), 100, flows=800, packets=4)])
    scored = scores(model, tmp_path / "in", "--join-late", 1)
    assert scored["confusion"][0][0] == 800 == scored["flows"]["macro"]["rows"]
    assert [own["accuracy"] for own in scored["positions"]] == [1, 0, 0, 0]
    reached = [own["macro"]["rows"] for own in scored["positions"]]
    assert reached == pytest.approx([800, 600, 400, 200], abs=50)
    assert scores(model, tmp_path / "in", "--join-late", 1) == scored
    assert scores(model, tmp_path / "in", "--join-late", 2) != scored


def test_captures_beside_subfolders_are_the_classes(site, tmp_path):
    (tmp_path / "old").symlink_to(site / "train" / "chat")
    for name in ("a", "b"):
        (tmp_path / f"{name}.pcap").write_bytes((site / "train/mail/0.pcap").read_bytes())
    done = innet("train", tmp_path, "--model", "tree", "-o", tmp_path / "m.json")
    assert "240 rows for 2 classes" in done.stderr and 'files left out: "old"' in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("best --features ip.len,ip.src", '"ip.src" is an address'),
        ("tree --features ipv6.dst.3", '"ipv6.dst.3" is an address'),
        ("svm", "--flows is for --model best, tree, forest and boost"),
        ("best --hold-out 0.2", "takes no --hold-out"),
        ("best --group-count 2", "takes no groups"),
        ("tree --importance", "takes no --importance"),
        ("best --folds 1", "folds must be from 2 to 100"),
        ("best --flow-slots 100", "must have a power of two"),
        ("boost --learning-rate 2", "must be from 0.001 to 1"),
        ("best --trees 2 --share 0.01", "even with trees of two leaves"),
    ],
)
def test_bad_options_are_refused(site, tmp_path, options, cause):
    command = ["train", site / "train", "--flows", "-o", tmp_path / "m.json", "--model"]
    assert cause in refusal(*command, *options.split())
    assert not (tmp_path / "m.json").exists()


def test_bad_captures_are_refused_by_name(site, tmp_path):
    command = ["--flows", "--model", "best", "-o", tmp_path / "m.json"]
    assert "--flows needs captures" in refusal("train", site / "train/index.csv", *command)
    assert "needs two classes" in refusal("train", site / "train/chat/0.pcap", *command)
    (tmp_path / "in" / "empty").mkdir(parents=True)
    for arguments in (
        ["train", tmp_path / "in", *command],
        ["evaluate", site / "best.json", tmp_path / "in"],
    ):
        assert "there are no packets" in refusal(*arguments)
    capture = write_site(tmp_path / "in", 8, captures=1) / "mail" / "0.pcap"
    capture.write_bytes(capture.read_bytes() + struct.pack("<IIII", 1, 1, 60, 60))
    for arguments in (
        ["train", tmp_path / "in", *command],
        ["evaluate", site / "best.json", tmp_path / "in"],
    ):
        assert "mail/0.pcap: packet 121: " in refusal(*arguments)
