"""The estimate for Tofino 1 against the compiler, on each case's first layout.

It needs p4c-barefoot on PATH. It exits with 1 if the estimate promised too much.
"""

import argparse
import hashlib
import json
import lzma
import re
import shutil
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cases import BUILD, ROOT, SHARED, model_files
from random_models import KINDS, draw_model

MOST_DRAWS = 50
FIGURES = ["stages", "tcam_blocks", "sram_blocks"]


@dataclass
class Result:
    case: str
    estimate: dict[str, int]  # Empty if innet refuses the case.
    real: dict[str, Any]  # The FIGURES, or the compiler's "refusal".

    def miss(self) -> str:
        if "refusal" in self.real:
            return str(self.real["refusal"])
        over = [name for name in FIGURES[:2] if self.real[name] > self.estimate[name]]
        return "more " + " and ".join(over).replace("_", " ") if over else ""

    def line(self) -> str:
        cells = [f"{self.estimate[name]} | {self.real.get(name, '')}" for name in FIGURES]
        return f"| {self.case} | {' | '.join(cells)} | {self.miss()} |"


def shared_cases() -> list[str]:
    models = [path.parent.name for path in SHARED.glob("models/*/schema.json")]
    rules = [path for path in SHARED.glob("rules/*/*") if path.suffix != ".trace"]
    return sorted(models) + sorted(f"{path.parent.name}/{path.name}" for path in rules)


def shared_source(case: str, folder: Path) -> list[object]:
    if "/" not in case:
        model, schema = model_files(case, folder)
        return [model, "--schema", schema]
    rules = SHARED / "rules" / case
    if rules.suffix != ".xz":
        return [rules]
    (folder / rules.stem).write_bytes(lzma.decompress(rules.read_bytes()))
    return [folder / rules.stem]


def compile_tna(source: list[object], out: Path, *options: object) -> dict[str, Any]:
    """The report's `fit`, or else the "refusal"."""
    words = [BUILD.parent / "bin" / "innet", "compile", *source, "--target", "p4-tna"]
    words += ["--no-verify", "-o", out, *options]
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode not in (0, 2):
        raise SystemExit(f"{source[0]}: innet ended with {done.returncode}: {done.stderr}")
    if done.returncode == 2:
        return {"refusal": done.stderr.strip()}
    return dict(json.loads((out / "report.json").read_text())["fit"])


def ask_compiler(source: list[object], out: Path, options: argparse.Namespace) -> dict[str, Any]:
    digest = hashlib.sha256((out / "main.p4").read_bytes()).hexdigest()
    cached = options.cache / f"{digest}.json"
    if cached.exists():
        return dict(json.loads(cached.read_text()))
    limits = ["--compiler-tries", 1, "--compiler-seconds", options.seconds]
    fit = compile_tna(source, out, "--run-compiler", *limits)
    real = dict(fit.get("compiled") or {"refusal": fit["refusal"].split("the program: ")[-1]})
    # A busy machine or a bad installation is no answer to keep.
    if not re.search("did not end|by signal|interrupted|No such file", real.get("refusal", "")):
        cached.write_text(json.dumps(real))
    return real


def measure(case: str, options: argparse.Namespace) -> Result:
    """Leaves the case's model and program in a folder of the cache, to look at."""
    folder = options.cache / "cases" / case.replace("/", "-")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if numbers := re.fullmatch(r"random-(\d+)-(\d+)", case):
        seed, index = map(int, numbers.groups())
        for draw in range(MOST_DRAWS):
            random = np.random.default_rng([seed, index, draw])
            source, description = draw_model(random, KINDS[index % len(KINDS)], folder)
            if "refusal" not in (fit := compile_tna(source, folder / "out")):
                break
        case += f" ({description}; draw {draw + 1})"
    else:
        source = shared_source(case, folder)
        fit = compile_tna(source, folder / "out")
    if "refusal" in fit:
        return Result(case, {}, {})
    estimate = {name: fit["resources"][name]["used"] for name in FIGURES}
    return Result(case, estimate, ask_compiler(source, folder / "out", options))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        help="such as sk-tree-iot, classbench/acl1_1k or random-1-7; by default all shared ones",
    )
    parser.add_argument("--random", type=int, default=0, help="add this many random models")
    parser.add_argument("--seed", type=int, default=1, help="of the random models")
    parser.add_argument("--no-shared", action="store_true", help="leave the shared cases out")
    parser.add_argument("--jobs", type=int, default=1, help="the cases to run at once")
    parser.add_argument("--seconds", type=int, default=1800, help="the limit for one compile")
    parser.add_argument(
        "--cache",
        type=Path,
        default=ROOT / "build" / "tofino",
        help="the folder for the compiler's answers; empty it for another compiler",
    )
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if not shutil.which("p4c-barefoot"):
        print("Skipped: p4c-barefoot is not on PATH")
        return 0
    shared = shared_cases()
    for case in options.cases:
        if case not in shared and not re.fullmatch(r"random-\d+-\d+", case):
            raise SystemExit(f"{case} is not a case")
    cases = options.cases or ([] if options.no_shared else shared)
    cases += [f"random-{options.seed}-{index}" for index in range(options.random)]

    print(
        "| Case | Stages, estimate | real | TCAM, estimate | real | SRAM, estimate | real | Miss |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    results, refused = [], []
    with ThreadPoolExecutor(options.jobs) as pool:
        for result in pool.map(lambda case: measure(case, options), dict.fromkeys(cases)):
            if result.estimate:
                results.append(result)
                print(result.line(), flush=True)
            else:
                refused.append(result.case)
    misses = [result.case for result in results if result.miss()]
    excess = [x.estimate["stages"] - x.real["stages"] for x in results if "stages" in x.real]
    print(f"\ninnet accepts {len(results)} cases, and refuses: {', '.join(refused) or 'none'}")
    print(f"The estimate promised too much for: {', '.join(misses) or 'none'}")
    if excess:
        print(f"On average it is {statistics.mean(excess):.2f} stages over the compiler")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
