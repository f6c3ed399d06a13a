"""Runs a program on BMv2's simple_switch.

Its Thrift server binds every interface, so this file runs itself in a new network namespace.
"""

import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from packets import PCAP_HEADER, pcap_records, read_pcap

ISOLATE = ["unshare", "--map-root-user", "--net"]


def why_unavailable():
    for tool in ("p4c-bm2-ss", "simple_switch", "simple_switch_CLI", "unshare", "ip"):
        if not shutil.which(tool):
            return f"{tool} is not on PATH"
    if subprocess.run([*ISOLATE, "true"], capture_output=True).returncode != 0:
        return "a network namespace cannot be made"
    return None


def run_switch(folder, packets, answers, options=(), may_warn=False):
    """Compiles main.p4 with `options`, loads commands.txt and sends `packets` to port 0.

    Returns what left ports 0 and 1, once there are `answers` packets between them.
    """
    command = ["p4c-bm2-ss", "main.p4", "-o", "main.json", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and (may_warn or not done.stdout + done.stderr), done.stderr[:4000]
    (folder / "packets").write_bytes(pcap_records(packets))
    subprocess.run([*ISOLATE, sys.executable, __file__, str(answers)], cwd=folder, check=True)
    return outputs(folder)


def outputs(folder):
    return [read_pcap((folder / f"{port}_out.pcap").read_bytes()) for port in (0, 1)]


def control(commands):
    """What simple_switch_CLI prints, once the switch answers. It exits with 0 whatever happens."""
    command = ["simple_switch_CLI", "--thrift-ip", "127.0.0.1"]
    while True:
        done = subprocess.run(command, input=commands, capture_output=True, text=True)
        if "RuntimeCmd" in done.stdout:
            return done.stdout
        time.sleep(0.1)


@contextmanager
def running_switch():
    """Runs main.json in this folder, inside the namespace. Port 0 reads what `wire()` is given."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mkfifo", "0_in.pcap"], check=True)
    Path("1_in.pcap").write_bytes(PCAP_HEADER)
    command = ["simple_switch", "--use-files", "0", "-i", "0@0", "-i", "1@1", "main.json"]
    command += ["--notifications-addr", "ipc://notifications"]  # Every switch has the same default.
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as switch:
        try:
            signal.signal(signal.SIGALRM, lambda *_: sys.exit("simple_switch is stuck or has died"))
            signal.alarm(300)
            yield
        finally:
            switch.kill()


@contextmanager
def wire():
    with open("0_in.pcap", "wb", buffering=0) as port:
        port.write(PCAP_HEADER)
        yield port


def main(answers):
    with running_switch():
        with wire() as port:
            commands = Path("commands.txt").read_text()
            said = control("set_queue_depth 1000000\n" + commands)
            done = said.count("has been added") + said.count("Setting default action")
            assert done == commands.count("\n") and "Error" not in said, said[-2000:]
            port.write(Path("packets").read_bytes())
        deadline = time.monotonic() + 60
        while sum(map(len, outputs(Path()))) < answers and time.monotonic() < deadline:
            time.sleep(0.1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
