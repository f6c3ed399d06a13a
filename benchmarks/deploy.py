"""Times an install on simple_switch_grpc: `innet deploy`, and the same entries through Finsy.

It runs itself in a network namespace of its own, since BMv2's Thrift server binds every interface.
"""

import asyncio
import json
import logging
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

INNET = Path(os.environ.get("INNET_BUILD_DIR", "build")).resolve() / "bin" / "innet"
ADDRESS = "127.0.0.1:9559"
RUNS = 5


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


async def install_with_finsy(folder: Path) -> None:
    import finsy as fy

    logging.getLogger("finsy").setLevel(logging.ERROR)  # It warns that BMv2 has no gNMI.

    def entry(given: dict[str, Any]) -> Any:
        match = {
            k: tuple(v) if isinstance(v, list) else v for k, v in given.get("match", {}).items()
        }
        return +fy.P4TableEntry(
            given["table"],
            match=fy.P4TableMatch(match),
            action=fy.P4TableAction(given["action_name"], **given["action_params"]),
            priority=given.get("priority", 0),
        )

    entries = json.loads((folder / "requests" / "runtime.json").read_text())["table_entries"]
    options = fy.SwitchOptions(p4info=folder / "main.txtpb", p4blob=folder / "main.json")
    async with fy.Switch("switch", ADDRESS, options) as switch:
        for first in range(0, len(entries), 1000):
            await switch.write([entry(given) for given in entries[first : first + 1000]])


def compile_forest(folder: Path, trees: int) -> int:
    """Returns its entries."""
    chance, rows, schema = random.Random(0), folder / "rows.csv", folder / "schema.json"
    lines = [",".join(str(chance.randrange(n)) for n in (1500, 65536, 256, 4)) for _ in range(4000)]
    rows.write_text("\n".join(["a,b,c,label", *lines]))
    schema.write_text(json.dumps({"features": [{"name": name, "type": "u16"} for name in "abc"]}))
    model, shape = folder / "model.json", ["--trees", trees, "--max-depth", 8]
    run(INNET, "train", rows, "--schema", schema, "--model", "forest", *shape, "-o", model)
    run(INNET, "compile", model, "--match", "ternary", "--target", "p4-v1model", "-o", folder)
    p4info = folder / "main.txtpb"
    run("p4c-bm2-ss", folder / "main.p4", "-o", folder / "main.json", "--p4runtime-files", p4info)
    requests = ["--p4info", p4info, "--device-id", 1, "-o", folder / "requests"]
    run(INNET, "entries", model, "--match", "ternary", *requests)
    return int(json.loads((folder / "report.json").read_text())["entries"])


def time_install(folder: Path, *client: object) -> tuple[float, float]:
    """The client's seconds on the clock and on the CPU, for a switch that has just started."""
    command = ["simple_switch_grpc", "--no-p4", "--device-id", "1"]
    command += ["--notifications-addr", "ipc://notices", "--", "--grpc-server-addr", ADDRESS]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as switch:
        try:
            while ADDRESS not in subprocess.check_output(["ss", "-ltn"], text=True).replace(
                "]", ""
            ):
                if switch.poll() is not None:
                    sys.exit("simple_switch_grpc has stopped")
                time.sleep(0.05)
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            run(*client)
            seconds, after = (
                time.perf_counter() - start,
                resource.getrusage(resource.RUSAGE_CHILDREN),
            )
            return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        finally:
            switch.kill()


def main(forests: list[int]) -> None:
    run("ip", "link", "set", "lo", "up")
    print(
        "| Entries | innet, s | Finsy, s | innet's CPU, s | Finsy's CPU, s |\n|--:|--:|--:|--:|--:|"
    )
    for trees in forests:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            entries = compile_forest(folder, trees)
            clients = [
                [INNET, "deploy", folder, "--switch", ADDRESS, "--device-id", 1, "--plaintext"],
                [sys.executable, __file__, "--finsy", folder],
            ]
            times = [[time_install(folder, *client) for _ in range(RUNS)] for client in clients]
            medians = [statistics.median(t[k] for t in own) for k in (0, 1) for own in times]
            print(f"| {entries:,} | " + " | ".join(f"{n:.2f}" for n in medians) + " |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--finsy"]:
        asyncio.run(install_with_finsy(Path(sys.argv[2])))
    elif sys.argv[1:2] == ["--inside"]:
        main([int(trees) for trees in sys.argv[2:]] or [3, 30])
    else:
        isolate = ["unshare", "--map-root-user", "--net"]
        os.execvp("unshare", [*isolate, sys.executable, __file__, "--inside", *sys.argv[1:]])
