"""BMv2's simple_switch_grpc, each in a network namespace, and their controller in another."""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

from packets import PCAP_HEADER
from support import BUILD, ROOT
from test_control_policy import written
from test_control_switch import Switch
from veth import End, join


def why_unavailable():
    for tool in ("simple_switch_grpc", "p4c-bm2-ss", "ip", "ss"):
        if not shutil.which(tool):
            return f"{tool} is not on PATH"
    return None


class GrpcSwitch(Switch):
    """It starts with no program. Port 0 reads `wire`, and port N writes N_out.pcap."""

    WINDOW = 2  # Five share a machine with their controller.

    def __init__(self, folder, number, end, options):
        self.name, self.device_id, self.address = f"leaf{number}", number, f"10.0.{number}.2:9559"
        self.base, self.end, self.options, self.starts = folder, end, options, 0

    def start(self):
        self.starts += 1
        folder = self.base / f"{self.name}-{self.starts}"
        folder.mkdir()
        subprocess.run(["mkfifo", folder / "0_in.pcap"], check=True)
        for port in (1, 2):
            (folder / f"{port}_in.pcap").write_bytes(PCAP_HEADER)
        wire = open(folder / "0_in.pcap", "w+b", buffering=0)  # noqa: SIM115 (`kill` closes it.)
        wire.write(PCAP_HEADER)
        command = ["ip", "netns", "exec", self.end.name, "simple_switch_grpc", "--no-p4"]
        command += ["--use-files", "0", "-i", "0@0", "-i", "1@1", "-i", "2@2"]
        command += ["--device-id", str(self.device_id), "--notifications-addr", "ipc://notices"]
        command += ["--", "--grpc-server-addr", self.address, *self.options]
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        super().__init__(folder, self.process, wire)

    def wait_until_listening(self):
        deadline = time.monotonic() + 60
        sockets = ["ss", "-N", self.end.name, "-ltn"]
        while ":9559" not in subprocess.check_output(sockets, text=True):
            assert time.monotonic() < deadline and self.process.poll() is None, self.folder
            time.sleep(0.02)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.wire.close()

    def restart(self):
        self.kill()
        self.start()
        self.wait_until_listening()


class Network:
    def __init__(self, stack, folder, count, options=(), defaults=None):
        self.hub, self.switches = End(stack, "controller"), []
        for number in range(1, count + 1):
            end, link = End(stack, f"leaf{number}"), f"link{number}"
            join(self.hub, end, link)
            self.hub.ip(f"address add 10.0.{number}.1/24 dev {link}")
            end.ip(f"address add 10.0.{number}.2/24 dev {link}")
            end.ip("link set lo up")
            self.switches.append(GrpcSwitch(folder, number, end, options))
            self.switches[-1].start()
            stack.callback(self.switches[-1].kill)
        for switch in self.switches:
            switch.wait_until_listening()
        listed = [
            {"name": own.name, "address": own.address, "device_id": own.device_id}
            for own in self.switches
        ]
        inventory = {"defaults": defaults or {"plaintext": True}, "switches": listed}
        self.inventory = ["--inventory", written(folder / "switches.json", inventory)]
        self.inside = ["ip", "netns", "exec", self.hub.name]

    def command(self, *arguments):
        where = [] if "--switch" in arguments else self.inventory
        return [*self.inside, BUILD / "bin" / "innet", *map(str, arguments), *where]

    def innet(self, *arguments, status=0):
        """All that it printed."""
        done = subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    @contextmanager
    def running(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(self.command(*arguments), **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def send_files(self, switch, *files):
        """Through a client that is not ours. Returns the code of each update that failed."""
        script = ROOT / "tests" / "system" / "send_requests.py"
        command = [*self.inside, sys.executable, script, switch.address, str(switch.device_id)]
        return subprocess.check_output([*command, *files], text=True, timeout=300).split()
