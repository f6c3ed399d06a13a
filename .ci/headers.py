"""Usage: headers.py COMPILER [FLAG...]. Checks that each header compiles alone, with Clang.

Parsing every header from nothing would take half an hour. So a few headers are precompiled, and
each of the others starts from the largest of those that it includes: that brings nothing which it
would not have included itself. They are compiled as for innet::compiled, without the definitions of
the headers that they use. What those add by default is the risk of a cycle, which is checked apart.
"""

import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[1] / "include"
# What parsing an outside header costs, in the bytes of our own that take as long.
OUTSIDE_COSTS = {"Eigen/": 150_000, "boost/": 200_000, "nlohmann/": 150_000, "thrust/": 50_000}
STANDARD_COST = 5_000
PRECOMPILED = 30


@cache
def named_by(header: str) -> list[str]:
    """The includes at the top of a header, and so not that of its `impl`."""
    if not header.startswith("innet/"):
        return []
    text = (INCLUDE / header).read_text().split("#ifndef INNET_COMPILED")[0]
    return re.findall(r"^#include <(.*)>", text, re.MULTILINE)


@cache
def reached_from(header: str) -> set[str]:
    """The header, and all that it includes, directly or not."""
    seen, pending = set(), [header]
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            pending += named_by(name)
    return seen


@cache
def own_cost(header: str) -> int:
    if header.startswith("innet/"):
        return (INCLUDE / header).stat().st_size
    costs = (cost for prefix, cost in OUTSIDE_COSTS.items() if header.startswith(prefix))
    return next(costs, STANDARD_COST)


@cache
def cost(header: str) -> int:
    return sum(map(own_cost, reached_from(header)))


def choose_bases(headers: list[str]) -> dict[str, str]:
    """The precompiled header for each that has one. Each choice is that which saves the most."""
    bases: dict[str, str] = {}
    saved = dict.fromkeys(headers, 0)
    users = {base: [h for h in headers if base in reached_from(h)] for base in headers}
    for _ in range(PRECOMPILED):
        best = max(
            headers, key=lambda b: sum(max(0, cost(b) - saved[h]) for h in users[b] if h != b)
        )
        for header in users[best]:
            if cost(best) > saved[header]:
                bases[header], saved[header] = best, cost(best)
    return bases


def cycle_from(header: str, unfinished: list[str], seen: set[str]) -> list[str]:
    """Includes that, by way of definitions, lead back to a header that has declared nothing yet."""
    if header in unfinished:
        return [*unfinished, header]
    if header in seen or not header.startswith("innet/"):
        return []
    seen.add(header)
    for name in named_by(header):
        if cycle := cycle_from(name, [*unfinished, header], seen):
            return cycle
    folder, name = header.rsplit("/", 1)
    impl = f"{folder}/impl/{name}"
    if (INCLUDE / impl).exists() and impl not in unfinished:
        return cycle_from(impl, unfinished, seen)
    return []


def main(compiler: list[str], scratch: Path) -> int:
    headers = [str(path.relative_to(INCLUDE)) for path in sorted(INCLUDE.rglob("*.hpp"))]
    bases = choose_bases(headers)
    precompiled: dict[str, Path] = {}
    failed = set()
    for number, header in enumerate(sorted(headers, key=cost)):
        source = scratch / f"{number}.hpp"
        source.write_text(f"#include <{header}>\n")
        command = [*compiler, "-DINNET_COMPILED", f"-I{INCLUDE}", "-x", "c++-header", str(source)]
        output = source.with_suffix(".pch")
        if bases.get(header) == header:
            command += ["-fpch-instantiate-templates", "-o", str(output)]
        else:
            command.append("-fsyntax-only")
            if base := precompiled.get(bases.get(header, "")):
                command += ["-include-pch", str(base)]
        if subprocess.run(command).returncode != 0:
            failed.add(header)
        elif output.exists():
            precompiled[header] = output
        if cycle := cycle_from(header, [], set()):
            print("error: a cycle of includes:", " -> ".join(cycle))
            failed.add(header)
    print(f"{len(headers) - len(failed)} of {len(headers)} headers compile alone")
    return 1 if failed else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(sys.argv[1:], Path(folder)))
