"""Runs the commands of docs/tutorial.md, in namespaces of its own."""

import json
import os
import re
import shutil
import subprocess

import pytest
from support import BUILD, ROOT

# The tutorial's namespaces get a /run of their own, and all that it starts ends with it.
ISOLATED = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.mark.usefixtures("loader")
def test_the_tutorial_drops_the_bot_and_keeps_its_flows(tmp_path):
    for tool in ("unshare", "ip", "nstat", "tcpreplay"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not on PATH")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user lacks the privilege to make namespaces")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = subprocess.run(
        [*ISOLATED, "bash", "-euc", "mount -t tmpfs none /run\n" + "".join(blocks)],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    # These are the kernel's counts of the packets that got past the program.
    sensor, both, again = map(int, re.findall(r"IpInReceives +(\d+)", done.stdout))
    assert sensor >= 400
    assert both - sensor == (tmp_path / "planned.csv").read_text().count(",pass") <= 150
    assert again - both <= 25

    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert len(events) >= 25
    assert all(e["class"] == "bot" and e["dropped"] and e["confidence"] >= 0.95 for e in events)
    counters = dict(re.findall(r"^innet_(\w+)_total (\d+)", done.stdout, re.MULTILINE))
    assert (counters["new_flows"], counters["dropped_packets"]) == ("50", str(3 * 450 - again))
