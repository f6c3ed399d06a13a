"""Where the benchmarks find their models and programs."""

import os
import subprocess
import sys
from pathlib import Path

import export_sklearn
import joblib

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("INNET_BUILD_DIR", ROOT / "build")) / "benchmarks"
SHARED = ROOT.parent / "shared"


def require_shared() -> None:
    if not SHARED.is_dir():
        print("Skipped: this benchmark reads ../shared, which is absent")
        sys.exit(0)


def innet(*arguments: object) -> subprocess.CompletedProcess[str]:
    """Runs the command. If it fails, the benchmark ends with what it said."""
    command = [str(word) for word in (BUILD.parent / "bin" / "innet", *arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stdout + done.stderr)
    return done


def model_files(case: str, scratch: Path) -> tuple[Path, Path]:
    """A shared case's model, as innet reads it, and its schema."""
    folder = SHARED / "models" / case
    model = next(folder.glob("model.*"))
    if model.suffix == ".joblib":
        export_sklearn.export(joblib.load(model), scratch / f"{case}.json")
        model = scratch / f"{case}.json"
    return model, folder / "schema.json"
