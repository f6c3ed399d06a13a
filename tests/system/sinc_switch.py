"""Gives simple_switch one frame at a time, in a network namespace of its own, as switch.py does.

It waits for each frame's answers. A round's answers are recirculated, so they would otherwise race
the later frames that reuse their slot, which no client sends until it has them.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from packets import PCAP_HEADER, pcap_records, read_pcap
from switch import ISOLATE, control, running_switch, wire

PORTS = (0, 1)


def run_in_step(folder, steps):
    """`steps` has frames for port 0, each with the bytes that its answers take in a pcap file.

    Returns what left each port, the count of each reason for a drop, and that of duplicates.
    """
    command = ["p4c-bm2-ss", "main.p4", "-o", "main.json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    (folder / "steps.json").write_text(json.dumps([(frame.hex(), size) for frame, size in steps]))
    subprocess.run([*ISOLATE, sys.executable, __file__], cwd=folder, check=True)
    *drops, duplicates = map(int, re.findall(r"(\d+) packets", (folder / "counters").read_text()))
    counts = dict(zip(reasons(folder), drops, strict=True))
    sent = [read_pcap((folder / f"{port}_out.pcap").read_bytes()) for port in PORTS]
    return sent, {reason: count for reason, count in counts.items() if count}, duplicates


def reasons(folder):
    names = re.findall(r"const bit<32> DROP_(\w+)", (folder / "main.p4").read_text())
    return [name.lower() for name in names if name != "REASONS"]


def obey(commands):
    said = control(commands)
    assert not re.search("Error|Invalid|Unknown", said), said
    return said


def written():
    sizes = (Path(f"{port}_out.pcap").stat().st_size for port in PORTS)
    return sum(max(size - len(PCAP_HEADER), 0) for size in sizes)


def feed(port):
    due = 0
    for frame, size in json.loads(Path("steps.json").read_text()):
        port.write(pcap_records([bytes.fromhex(frame)]))
        due += size
        deadline = time.monotonic() + 20
        while written() < due:
            if time.monotonic() > deadline:
                return  # The test shows what is missing.
            time.sleep(0.001)


def main():
    with running_switch():
        with wire() as port:
            obey(Path("commands.txt").read_text())
            feed(port)
        reads = [f"counter_read drops {i}\n" for i in range(len(reasons(Path())))]
        Path("counters").write_text(obey("".join(reads) + "counter_read duplicates 0\n"))


if __name__ == "__main__":
    main()
