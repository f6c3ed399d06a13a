"""Runs the parts, and prints one table for each. docs/reference/performance.md has the method."""

import argparse
import importlib
import pkgutil
import random

import interfaces
from interfaces.rows import Row

NOT_PARTS = ("rows", "_")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row: Row) -> str:
    goal = "" if row.goal is None else figure(row.goal) + ", missed" * (row.ratio < row.goal)
    costs = [figure(row.innet), row.peer, figure(row.theirs), figure(row.ratio)]
    return " | ".join(["", row.work, row.interface, row.unit, *costs, goal, ""]).strip()


def main() -> None:
    modules = [module.name for module in pkgutil.iter_modules(interfaces.__path__)]
    parts = [name for name in modules if not name.startswith(NOT_PARTS)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the inputs' sizes")
    options = parser.parse_args()
    print(f"Seed {options.seed}, scale {options.scale:g}")
    for part in options.parts or parts:
        rows = importlib.import_module(f"interfaces.{part}").measure(options.seed, options.scale)
        print(f"\nThe part `{part}`\n")
        print("| Work | Through | Unit | innet | Peer | Its cost | Ratio | Goal |")
        print("|---|---|---|--:|---|--:|--:|--:|", *map(line, rows), sep="\n", flush=True)


if __name__ == "__main__":
    main()
