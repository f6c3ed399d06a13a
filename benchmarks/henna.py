"""Cascades beside single forests on 27 IoT devices. docs/reference/henna.md has the method.

Words on the command line choose lines. No model sees the test file until it is scored.
"""

import io
import json
import re
import resource
import shutil
import sys
import tempfile
from pathlib import Path

import export_sklearn
import pandas as pd
from cases import SHARED, innet, require_shared
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, f1_score

TRAINING, TEST = SHARED / "data" / "iot-train.csv", SHARED / "data" / "iot-test.csv"
FEATURES = [
    ("ip_len", "u16", "ip.len"),
    ("srcport", "u16", "l4.srcport"),
    ("dstport", "u16", "l4.dstport"),
    ("ip_proto", "u8", "ip.proto"),
    ("ttl", "u8", "ip.ttl"),
    ("tcp_flags", "u8", "tcp.flags"),
    ("ack", "u1", "tcp.flags.ack"),
    ("syn", "u1", "tcp.flags.syn"),
    ("psh", "u1", "tcp.flags.push"),
    ("ece", "u1", "tcp.flags.ece"),
    ("rst", "u1", "tcp.flags.reset"),
    ("fin", "u1", "tcp.flags.fin"),
]
RESOURCES = ["stages", "tcam_blocks", "sram_blocks", "header_vector_bits"]

Words = list[object]
WHOLE: Words = ["--profile", "tofino1"]
QUARTER: Words = [*WHOLE, "--share", 0.25]
# The 9 stages of Henna's published program, and half of its 84 blocks of TCAM.
HALF_OF_HENNA: Words = ["--profile", Path(__file__).with_name("half_of_henna.json")]
FOREST: Words = ["--model", "forest"]
CASCADE: Words = ["--model", "cascade", "--groups", TRAINING]
# The name, the options of innet train (None for scikit-learn), and those of the tables.
LINES: list[tuple[str, Words | None, Words]] = [
    ("The paper's single stage", None, [*WHOLE, "--decision", "certainty"]),
    ("Best forest", FOREST, WHOLE),
    ("Cascade", CASCADE, WHOLE),
    ("Cascade, groups found", ["--model", "cascade"], WHOLE),
    ("Cascade of lone trees", [*CASCADE, "--trees", 1], WHOLE),
    ("Cascade in half of Henna's TCAM", CASCADE, HALF_OF_HENNA),
    ("Best forest in a quarter", FOREST, QUARTER),
    ("Cascade in a quarter", CASCADE, QUARTER),
    ("Best forest with no budget", FOREST, ["--profile", "bmv2"]),
]


def train_as_the_paper(model: Path) -> None:
    rows = pd.read_csv(TRAINING)
    forest = RandomForestClassifier(3, max_depth=10, random_state=0)
    forest.fit(rows[[name for name, _, _ in FEATURES]], rows["device"])
    export_sklearn.export(forest, model)


def search(model: Path, schema: Path, options: Words) -> tuple[str, str]:
    """The score on the validation splits, and the CPU seconds. The notes go to standard error."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    done = innet("train", TRAINING, "--label", "device", "--schema", schema, *options, "-o", model)
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    print(done.stderr.replace(f"innet: note: {model}: ", "    "), end="", file=sys.stderr)
    validation = re.findall(r"macro F1 (\S+) on the validation splits", done.stderr)[-1]
    return f"{float(validation):.3f}", f"{seconds:.0f}"


def compiled(mapped: Words, scratch: Path) -> str:
    """What the program takes as the Tofino compiler places it."""
    if shutil.which("p4c-barefoot") is None:
        return "not compiled: p4c-barefoot is not on PATH"
    innet("compile", *mapped, "--target", "p4-tna", "--run-compiler", "-o", scratch / "tna")
    used = json.loads((scratch / "tna" / "report.json").read_text())["fit"]["compiled"]
    return f"compiled: {used['stages']} stages, {used['tcam_blocks']} blocks of TCAM"


def measure(options: Words | None, tables: Words, schema: Path, scratch: Path) -> list[str]:
    model = scratch / "model.json"
    validation = seconds = ""
    mapped: Words = [model, *tables]
    if options is None:
        train_as_the_paper(model)
        mapped += ["--schema", schema]
    else:
        validation, seconds = search(model, schema, options + tables)
    innet("compile", *mapped, "--target", "p4-v1model", "-o", scratch)
    report = json.loads((scratch / "report.json").read_text())
    used = report["fit"]["resources"]
    if tables is HALF_OF_HENNA:
        print(f"    {compiled(mapped, scratch)}", file=sys.stderr)

    truth = pd.read_csv(TEST)["device"]
    answers = pd.read_csv(io.StringIO(innet("predict", model, TEST, *mapped[1:]).stdout))["label"]
    scores = [f1_score(truth, answers, average=mean) for mean in ("macro", "weighted")]
    return [
        validation,
        *(f"{score:.3f}" for score in (*scores, accuracy_score(truth, answers))),
        f"{report['entries']:,}",
        *(f"{used[name]['used']:,}" if used[name]["available"] else "" for name in RESOURCES),
        seconds,
    ]


def main() -> None:
    require_shared()
    print(
        "| Model | Validation macro F1 | Test macro F1 | Weighted F1 | Accuracy | Entries | Stages "
        "| TCAM | SRAM | Header bits | Search, CPU s |"
    )
    print("|---|" + "--:|" * 10)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        schema = scratch / "schema.json"
        features = [dict(zip(("name", "type", "field"), own, strict=True)) for own in FEATURES]
        schema.write_text(json.dumps({"features": features}))
        for name, options, tables in LINES:
            if all(word.lower() in name.lower() for word in sys.argv[1:]):
                cells = measure(options, tables, schema, scratch)
                print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
