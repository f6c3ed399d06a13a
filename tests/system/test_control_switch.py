"""Updates on BMv2's simple_switch, while packets go through it."""

import json
import random
import struct
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from packets import PCAP_HEADER, pcap_records, read_pcap, reply, request
from support import BUILD, innet, labels_of, shared_case, table, write_schema
from switch import ISOLATE, why_unavailable
from test_bmv2 import bytes_for
from test_control import counts, deploy, lines

UNAVAILABLE = why_unavailable()
pytestmark = pytest.mark.skipif(UNAVAILABLE is not None, reason=str(UNAVAILABLE))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "simple_switch is stuck, or has lost a packet"
        time.sleep(0.002)


class Switch:
    """A running switch, to which a thread keeps sending numbered requests for some rows."""

    WINDOW = 32  # The requests that may be inside at once. BMv2's own queue holds 64.

    def __init__(self, folder, process, wire):
        self.folder, self.wire, self.payloads, self.sent = folder, wire, [], 0
        self.enter = ["nsenter", f"--target={process.pid}", "-U", "-n", "--preserve-credentials"]
        self.stop = threading.Event()

    def cli(self, commands, check=True):
        command = [*self.enter, "simple_switch_CLI", "--thrift-ip", "127.0.0.1"]
        text = "".join(f"{line}\n" for line in commands)
        output = subprocess.run(command, input=text, capture_output=True, text=True).stdout
        if check:  # It exits with 0 whatever happens.
            assert output.count("RuntimeCmd") == len(commands) + 1, output[-2000:]
            assert "Error" not in output and "Invalid" not in output, output[-2000:]
        return output

    def frame(self, number):
        # A reply has the label in place of the features, and keeps the rest.
        return request(self.payloads[number % len(self.payloads)] + struct.pack("!I", number))

    def answered(self):
        size = (self.folder / "0_out.pcap").stat().st_size - len(PCAP_HEADER)
        return max(0, size) // len(pcap_records([reply(bytes(8))]))

    def send_until_stopped(self):
        while not self.stop.wait(0.002):
            more = range(self.sent, self.answered() + self.WINDOW)
            self.wire.write(pcap_records(map(self.frame, more)))
            self.sent += len(more)

    def pass_all_rows(self):
        """Waits until every row has been sent and answered again."""
        enough = self.sent + len(self.payloads)
        wait_for(lambda: self.answered() >= enough)

    @contextmanager
    def traffic(self, schema, rows):
        features = json.loads(schema.read_text())["features"]
        self.payloads = [b"".join(map(bytes_for, features, row)) for row in rows]
        sender = threading.Thread(target=self.send_until_stopped)
        sender.start()
        try:
            yield
        finally:
            self.stop.set()
            sender.join()
        self.wire.close()
        wait_for(lambda: self.answered() >= self.sent)

    def labels(self):
        """Of every packet, in order."""
        replies = read_pcap((self.folder / "0_out.pcap").read_bytes())
        assert [struct.unpack("!I", frame[-4:])[0] for frame in replies] == list(range(self.sent))
        return [struct.unpack_from("!I", frame, 42)[0] for frame in replies]

    def check_answers(self, models):
        """Every packet has an answer, from each of the models' labels in turn."""
        serving = 0
        for number, label in enumerate(self.labels()):
            row = number % len(self.payloads)
            if label != models[serving][row]:
                serving += 1
                assert serving < len(models) and label == models[serving][row], number
        assert serving == len(models) - 1
        print(f"{self.sent} packets")


@contextmanager
def running_switch(folder):
    """Runs main.p4 in a network namespace of its own, since Thrift binds every interface."""
    subprocess.run(["p4c-bm2-ss", "main.p4", "-o", "main.json"], cwd=folder, check=True)
    subprocess.run(["mkfifo", folder / "0_in.pcap"], check=True)
    script = "ip link set lo up && echo && exec simple_switch --use-files 0 -i 0@0 main.json >log"
    command = [*ISOLATE, "sh", "-c", script]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), "the namespace was not made"
            with open(folder / "0_in.pcap", "w+b", buffering=0) as wire:
                wire.write(PCAP_HEADER)
                switch = Switch(folder, process, wire)
                wait_for(lambda: "RuntimeCmd" in switch.cli([], check=False))
                yield switch
        finally:
            process.kill()


def labels(model, rows):
    classes = json.loads(model.read_text())["classes"]
    return [classes.index(name) for name in labels_of(innet("predict", model, rows))]


def train(rows, schema, model, *options):
    innet("train", rows, "--schema", schema, "--model", "forest", "-o", model, *options)
    return model


def noisy_rows(path, seed, classes):
    """Rows with random labels, so that any two models disagree on most of them."""
    chance = random.Random(seed)
    sizes = [1500, 65536, 8, classes]
    rows = [",".join(str(chance.randrange(size)) for size in sizes) for _ in range(150)]
    path.write_text("\n".join(["a,b,c,label", *rows]))
    return path


def noisy_schema(folder):
    return write_schema(folder / "schema.json", "abc", ["u11", "f32", "u3"])


def plan(switch, installed, model, out, *options):
    (switch.folder / "held.txt").write_text(switch.cli(lines(installed / "dump.txt")))
    dump = ["--dump", switch.folder / "held.txt"]
    return counts(innet("diff", installed, model, *dump, "-o", out, *options))


def update(switch, steps):
    """Returns the packets that were answered during each step."""
    during = []
    for step in ("1-install", "2-flip", "3-remove"):
        before = switch.answered()
        switch.cli(lines(steps / f"{step}.txt"))
        during.append(switch.answered() - before)
        switch.pass_all_rows()
    return during


@pytest.mark.parametrize("match", ["range", "ternary"])
def test_an_update_is_undone_resumed_and_followed_by_another(match, tmp_path):
    schema = noisy_schema(tmp_path)
    models = []
    for seed, (trees, classes) in enumerate([(2, 4), (3, 6), (1, 5)]):
        rows = noisy_rows(tmp_path / "rows.csv", seed, classes)
        shape = ["--trees", trees, "--max-depth", 4]
        models.append(train(rows, schema, tmp_path / f"{seed}.json", *shape))
    v1 = tmp_path / "v1"
    deploy(
        v1, models[0], "--match", match, room="trees=4,classes=7,code-bits=70:16:7,intervals=900"
    )

    with running_switch(v1) as switch:
        switch.cli(lines(v1 / "commands.txt"))
        with switch.traffic(schema, [row[:3] for row in table(rows.read_text())[1]]):
            switch.pass_all_rows()
            writes = plan(switch, v1, models[1], tmp_path / "first")["1-install"][0]
            half = lines(tmp_path / "first" / "1-install.txt")[: writes // 2]
            switch.cli(half)
            undoing = plan(switch, v1, models[0], tmp_path / "undo")
            assert (undoing["1-install"], undoing["3-remove"]) == ((0, 0, 0), (0, 0, len(half)))
            update(switch, tmp_path / "undo")

            switch.cli(half)
            resuming = plan(switch, v1, models[1], tmp_path / "v2")
            assert resuming["1-install"] == (writes - len(half), 0, 0)
            assert all(update(switch, tmp_path / "v2"))
            plan(switch, tmp_path / "v2", models[2], tmp_path / "v3")
            assert all(update(switch, tmp_path / "v3"))
        switch.check_answers([labels(model, rows) for model in models])


def test_an_update_in_place_leaves_the_new_model(tmp_path):
    schema, rows = noisy_schema(tmp_path), noisy_rows(tmp_path / "rows.csv", 1, 4)
    old, new = (
        train(rows, schema, tmp_path / f"{depth}.json", "--trees", 2, "--max-depth", depth)
        for depth in (4, 3)
    )
    v1, v2 = tmp_path / "v1", tmp_path / "v2"
    deploy(v1, old, room="auto")
    with running_switch(v1) as switch:
        switch.cli(lines(v1 / "commands.txt"))
        assert all(plan(switch, v1, new, v2, "--in-place")["update"])
        switch.cli(lines(v2 / "update.txt"))
        assert plan(switch, v2, new, tmp_path / "v3", "--in-place") == {"update": (0, 0, 0)}
        with switch.traffic(schema, [row[:3] for row in table(rows.read_text())[1]]):
            switch.pass_all_rows()
        switch.check_answers([labels(new, rows)])


def test_one_iot_forest_replaces_another(tmp_path):
    models = []
    for case in ("peer-iot5-rf-3x10", "peer-iot5-rf-6x4"):
        (tmp_path / case).mkdir()
        folder, arguments = shared_case(case, tmp_path / case)
        models.append(arguments)
    header, rows = table((folder / "rows.csv").read_text())
    (tmp_path / "rows.csv").write_text("\n".join(map(",".join, [header, *rows[:500]])))
    v1 = tmp_path / "v1"
    deploy(v1, *models[0], room="trees=6")
    with running_switch(v1) as switch:
        switch.cli(lines(v1 / "commands.txt"))
        with switch.traffic(folder / "schema.json", rows[:500]):
            switch.pass_all_rows()
            plan(switch, v1, models[1][0], tmp_path / "v2")
            assert all(update(switch, tmp_path / "v2"))
        answers = [innet("predict", model, tmp_path / "rows.csv", *rest) for model, *rest in models]
        switch.check_answers([list(map(int, labels_of(done))) for done in answers])


def test_the_example_controller_retrains_under_traffic(tmp_path):
    schema = noisy_schema(tmp_path)
    files = [noisy_rows(tmp_path / f"{seed}.csv", seed, 3 + seed) for seed in range(3)]
    too_many = noisy_rows(tmp_path / "nine.csv", 9, 9)
    command = [BUILD / "examples" / "controller", schema, "label", files[0]]
    subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        running_switch(tmp_path) as switch,
        subprocess.Popen([*switch.enter, *command], cwd=tmp_path, **pipes) as controller,
    ):

        def retrain(path):
            print(path, file=controller.stdin, flush=True)
            return controller.stdout.readline()

        assert controller.stdout.readline().startswith("wrote main.p4")
        assert retrain(files[0]).endswith("with the labels 0=0 1=1 2=2\n")
        with switch.traffic(schema, [row[:3] for row in table(files[0].read_text())[1]]):
            for path, answer in [
                (files[1], "serving"),
                (too_many, "9 classes"),
                (files[2], "serving"),
            ]:
                switch.pass_all_rows()
                assert answer in retrain(path)
            switch.pass_all_rows()
        shape = ["--trees", 3, "--max-depth", 6]
        models = [train(rows, schema, rows.with_suffix(".json"), *shape) for rows in files]
        switch.check_answers([labels(model, files[0]) for model in models])
