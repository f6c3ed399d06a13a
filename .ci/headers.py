"""Usage: headers.py COMPILER [FLAG...]. Checks that each header compiles alone, with Clang.

Parsing every header from nothing would take half an hour. So each starts from the precompiled form
of the largest header that it includes. That header has passed the same check, and brings nothing
that this one would not have included.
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


@cache
def named_by(header: str) -> list[str]:
    if not header.startswith("innet/"):
        return []
    return re.findall(r"^#include <(.*)>", (INCLUDE / header).read_text(), re.MULTILINE)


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


def base_of(header: str) -> str | None:
    """A header and its `impl` include each other, so neither can start from the other."""
    ours = (name for name in reached_from(header) if name.startswith("innet/"))
    return max(sorted(n for n in ours if header not in reached_from(n)), key=cost, default=None)


def main(compiler: list[str], scratch: Path) -> int:
    headers = [str(path.relative_to(INCLUDE)) for path in sorted(INCLUDE.rglob("*.hpp"))]
    bases = {header: base_of(header) for header in headers}
    precompiled: dict[str, Path] = {}
    failures = 0
    for number, header in enumerate(sorted(headers, key=cost)):
        source = scratch / f"{number}.hpp"
        source.write_text(f"#include <{header}>\n")
        command = [*compiler, f"-I{INCLUDE}", "-x", "c++-header", str(source)]
        if (base := bases[header]) and base in precompiled:
            command += ["-include-pch", str(precompiled[base])]
        is_base = header in bases.values()
        output = source.with_suffix(".pch")
        command += ["-o", str(output)] if is_base else ["-fsyntax-only"]
        if subprocess.run([*command, "-fpch-instantiate-templates"]).returncode != 0:
            failures += 1
        elif is_base:
            precompiled[header] = output
    print(f"{len(headers) - failures} of {len(headers)} headers compile alone")
    return 1 if failures else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(sys.argv[1:], Path(folder)))
