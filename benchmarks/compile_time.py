"""What innet costs to compile, as multiples of a file that only includes <Eigen/Dense>."""

import argparse
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Command = list[str | Path]


def cpu_seconds(command: Command) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return used() - before


def measure(compiler: str, rounds: int, scratch: Path) -> dict[str, float]:
    eigen = subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).split()
    base: Command = [compiler, "-std=c++20", f"-I{ROOT}/include", *eigen, "-c", "-o", scratch / "o"]

    def only(header: str) -> Command:
        source = scratch / f"{Path(header).stem}.cpp"
        source.write_text(f"#include <{header}>\n")
        return [*base, "-O2", source]

    readme: Command = [*base, "-O0", ROOT / "examples" / "tree_to_p4.cpp"]
    files = {
        "`<Eigen/Dense>` alone, `-O2`": only("Eigen/Dense"),
        "`<innet/mapping/planter.hpp>` alone, `-O2`": only("innet/mapping/planter.hpp"),
        "The README's program, header-only, `-O0`": readme,
        "The same, for `innet::compiled`": [*readme, "-DINNET_COMPILED"],
    }
    times = [{name: cpu_seconds(command) for name, command in files.items()} for _ in range(rounds)]
    medians = {name: statistics.median(each[name] for each in times) for name in files}

    options = [f"-DCMAKE_CXX_COMPILER={compiler}", "-DBUILD_TESTING=OFF"]
    cpu_seconds(["cmake", "-S", ROOT, "-B", scratch / "build", *options])
    whole = cpu_seconds(["cmake", "--build", scratch / "build"])
    return medians | {"A release build of `innet::compiled` and the command": whole}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", nargs="?", default="g++")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        times = measure(arguments.compiler, arguments.rounds, Path(scratch))
    unit = next(iter(times.values()))
    print("| Compiling | CPU seconds | Ratio |\n|---|--:|--:|")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.1f} | {seconds / unit:.1f} |")


if __name__ == "__main__":
    main()
