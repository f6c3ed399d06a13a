"""The time of `innet diff` on rule sets as iptables text, for docs/reference/firewall.md."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cases
from planted import Table, plant

CHANGES = 50


def timed_diff(old: Table, new: Table, folder: Path, *flags: str) -> tuple[float, str]:
    for name, table in (("old", old), ("new", new)):
        (folder / name).write_text(table.text())
    innet = cases.BUILD.parent / "bin" / "innet"
    command: list[str | Path] = [innet, "diff", folder / "old", folder / "new", *flags]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def main() -> None:
    cases.require_shared()
    print("| Set | Planted: s | With `--all`: s | Pairs of rules | Witnessed | Shuffled: s |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(cases.SHARED.glob("rules/*/*_10k")):
            chance = random.Random(1)
            old = Table.of_classbench(path, chance)
            new, witnesses = plant(old, CHANGES, chance)
            planted, _ = timed_diff(old, new, Path(scratch))
            whole, printed = timed_diff(old, new, Path(scratch), "--all")
            found = old.check_diff(new, printed, witnesses)
            order = chance.sample(range(len(old.denies)), len(old.denies))
            mixed = Table(old.boxes[order], [old.denies[rule] for rule in order])
            shuffled, _ = timed_diff(old, mixed, Path(scratch))
            pairs = printed.count(", now ")
            cells = f"{planted:.2f} | {whole:.2f} | {pairs:,} | {found} | {shuffled:.2f}"
            print(f"| `{path.name}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
