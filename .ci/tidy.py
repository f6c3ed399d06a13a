"""Usage: tidy.py BUILD_DIR. Runs clang-tidy on every tracked .cpp file, and on the library.

Most of clang-tidy's time goes on headers, so sources that can share a translation unit are
pasted into one. Including them would not do: the checks for unused declarations look at the main
file only. The path analyzer gets each source alone, so that it does not spend a function's budget
inside the other sources' functions. A lower max-nodes makes it miss plain faults. It too starts
only from the main file's functions, so it also gets the library's `impl` headers, pasted by folder.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Before version 21 it searches all system headers too, which doubles its time. Since then it warns
# of deprecated calls inside GCC 12's library; the compilers check our own.
CLANG_TIDY = ["clang-tidy-22", "--extra-arg=-Wno-deprecated-declarations"]


@dataclass
class Unit:
    """Pasted sources. `origins` has the file and line number of each of `lines`."""

    flags: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)

    def add(self, source: Path) -> None:
        # Under a name of its own, a program's main may still leave out `return 0`.
        allow = '_Pragma("clang diagnostic ignored \\"-Wreturn-type\\"")'
        text = source.read_text().replace("\nint main(", f"\n{allow} int main_{len(self.lines)}(")
        text = f'_Pragma("clang diagnostic push")\n{text}\n_Pragma("clang diagnostic pop")'
        for number, line in enumerate(text.split("\n")):
            header = re.match(r'#include "(.+?)"', line)
            if header and (source.parent / header[1]).exists():
                line = line.replace(header[1], str(source.parent / header[1]), 1)
            self.lines.append(line)
            self.origins.append(f"{source}:{number}")


def split_flags(command: str) -> tuple[tuple[str, ...], list[str]]:
    """The flags that must agree within a unit, and those that a unit pools."""
    words = shlex.split(command)
    flags = [word for word in words[1 : words.index("-o")] if not re.match("-O|-fPIC", word)]
    pooled = [flag for flag in flags if flag.startswith(("-D", f"-I{ROOT}"))]
    return tuple(flag for flag in flags if flag not in pooled), pooled


def tidy(*arguments: str | Path) -> tuple[bool, str]:
    done = subprocess.run(
        [*CLANG_TIDY, "--quiet", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode == 0, re.sub(r".* warnings? generated\.\n", "", done.stdout)


def tidy_unit(
    unit: Unit, path: Path, options: list[str], flags: tuple[str, ...]
) -> tuple[bool, str]:
    path.write_text("\n".join(unit.lines) + "\n")
    passed, output = tidy(*options, path, "--", *flags, *unit.flags)
    place = re.escape(str(path)) + r":(\d+)"
    return passed, re.sub(place, lambda match: unit.origins[int(match[1]) - 1], output)


def analyzer_options(source: Path) -> list[str]:
    """For those of the analyzer's checks that apply to `source`. Empty if none does."""
    checks = re.findall(r"clang-analyzer-\S+", tidy("--list-checks", source, "--")[1])
    return ["--checks=-*," + ",".join(checks)] if checks else []


def analyze(source: Path, build: Path) -> tuple[bool, str]:
    options = analyzer_options(source)
    return tidy(*options, "-p", build, source) if options else (True, "")


def analyze_definitions(folder: Path, command: str, build: Path) -> tuple[bool, str]:
    flags, pooled = split_flags(command)
    unit = Unit([*pooled, "-Wno-pragma-once-outside-header"])
    for header in sorted(folder.glob("*.hpp")):
        unit.add(header)
    path = build / f"{folder.parent.name}_definitions.cpp"
    return tidy_unit(
        unit,
        path,
        [f"--config-file={ROOT}/.clang-tidy", *analyzer_options(folder / "any.cpp")],
        flags,
    )


def main(build: Path) -> int:
    database = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    listing = ["git", "ls-files", "*.cpp", ":!tests/support/catch_main.cpp"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    sources = [ROOT / name for name in names]
    library = build / "innet_compiled.cpp"

    units: dict[tuple[Path, tuple[str, ...], str], Unit] = defaultdict(Unit)
    for source in filter(commands.__contains__, [library, *sources]):
        config = next(path for folder in source.parents for path in folder.glob(".clang-tidy"))
        flags, pooled = split_flags(commands[source])
        if source == library:  # It is checked as most programs see it, with inline definitions.
            pooled.append("-UINNET_COMPILED")
        # The command has libbpf, whose headers clash with libpcap's.
        apart = source.parent.name if source == library or ROOT / "tools" in source.parents else ""
        units[config, flags, apart].add(source)
        units[config, flags, apart].flags += pooled

    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "2"))) as pool:
        jobs = []
        for number, ((config, flags, _), unit) in enumerate(units.items()):
            options = [f"--config-file={config}", "--checks=-clang-analyzer-*"]
            jobs.append(pool.submit(tidy_unit, unit, build / f"unit_{number}.cpp", options, flags))
        # clang-tidy guesses the flags of a source that this configuration does not build.
        jobs += [pool.submit(tidy, "-p", build, path) for path in sources if path not in commands]
        for folder in sorted(ROOT.glob("include/innet/*/impl")):
            jobs.append(pool.submit(analyze_definitions, folder, commands[library], build))
        jobs += [pool.submit(analyze, path, build) for path in sources if path in commands]
        for job in jobs:
            print(job.result()[1], end="", flush=True)
    return 0 if all(job.result()[0] for job in jobs) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
