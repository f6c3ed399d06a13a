"""Times a file that only includes <innet/mapping/planter.hpp> against one of <Eigen/Dense>."""

import argparse
import resource
import statistics
import subprocess
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
HEADERS = ("Eigen/Dense", "innet/mapping/planter.hpp")


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_seconds(command: list[str], header: str) -> float:
    before = children_seconds()
    subprocess.run(command, input=f"#include <{header}>\n", check=True, text=True)
    return children_seconds() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compilers", nargs="*", default=["g++", "clang++"])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    eigen = output("pkg-config", "--cflags", "eigen3").split()
    flags = ["-std=c++20", "-O2", f"-I{INCLUDE}", *eigen, "-xc++", "-c", "-", "-o", "/dev/null"]

    print(f"Median CPU seconds of {arguments.rounds} alternating rounds, at -O2.\n")
    print(f"| Compiler | `<{HEADERS[0]}>` | `<{HEADERS[1]}>` | Ratio |\n|---|---|---|---|")
    for compiler in arguments.compilers:
        rounds = [
            [compile_seconds([compiler, *flags], header) for header in HEADERS]
            for _ in range(arguments.rounds)
        ]
        dense, planter = (statistics.median(times) for times in zip(*rounds, strict=True))
        name = f"{compiler} {output(compiler, '-dumpversion').strip()}"
        print(f"| {name} | {dense:.2f} | {planter:.2f} | {planter / dense:.2f} |")


if __name__ == "__main__":
    main()
