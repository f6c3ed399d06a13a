#!/usr/bin/env python3
"""Write a fitted scikit-learn, XGBoost, LightGBM or CatBoost model as an innet model file.

From a shell:   python3 export_sklearn.py model.joblib -o model.json
From Python:    export_sklearn.export(estimator, "model.json")

Loading a joblib or pickle file runs code from it, so export only files that you trust.
"""

from __future__ import annotations

import argparse
import os
import pickle
import sys
import warnings
from pathlib import Path
from typing import Any

# The exporter is part of the Python package, but needs none of its compiled code. In a checkout it
# is in the package's folder, and CMake installs it beside this script.
sys.path.append(str(Path(__file__).resolve().parents[1] / "python" / "innet"))
try:
    from _exporter import ExportError, bytes_of
except ImportError as missing:
    if __name__ != "__main__":
        raise
    sys.exit(f"export_sklearn: {missing}; run it with the Python that trained the model")

__all__ = ["ExportError", "export"]


def export(
    estimator: Any,
    path: str | os.PathLike[str],
    *,
    float32: bool | None = None,
    encoder: bool = False,
) -> None:
    """Write a fitted estimator, or a pipeline that ends in one, to `path`.

    A scaler computes in the type of the array that it is given. `float32` says whether that is
    float32. By default it is if the scaler shows that it was fitted on that type.
    Set `encoder` for the hidden layer of an MLPRegressor.
    Raises ExportError, and writes nothing, if innet cannot reproduce the model.
    """
    content = bytes_of(estimator, float32=float32, encoder=encoder)
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _unpickle(path: Path) -> Any:
    try:
        import joblib
    except ImportError:  # It comes with scikit-learn, which a booster does not need.
        return pickle.loads(path.read_bytes())
    return joblib.load(path)


def _load(path: Path) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            estimator = _unpickle(path)
        except OSError:
            raise
        except Exception as error:  # Unpickling raises whatever the file's code does.
            raise ExportError(f"not a whole joblib or pickle file that loads: {error!r}") from error
    for version in {getattr(each.message, "original_sklearn_version", None) for each in caught}:
        if version:
            print(
                f"export_sklearn: note: {path} is from scikit-learn {version}, and this is "
                f"{sys.modules['sklearn'].__version__}; export with the version that trained it "
                "to be sure",
                file=sys.stderr,
            )
    return estimator


def _is_another_file(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size == 0:
        return False
    with path.open("rb") as file:
        return b'"innet-model"' not in file.read(4096)


def _main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path, help="a joblib or pickle file")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the file to write")
    parser.add_argument(
        "--float32",
        action=argparse.BooleanOptionalAction,
        help="whether the scaler is given float32 arrays; by default, if it shows that it was",
    )
    parser.add_argument(
        "--encoder", action="store_true", help="write the hidden layer of an MLPRegressor"
    )
    arguments = parser.parse_args()
    place = arguments.model
    try:
        estimator = _load(arguments.model)
        if arguments.output.exists() and arguments.output.samefile(arguments.model):
            raise ExportError("the output would overwrite it")
        if _is_another_file(arguments.output):
            raise ExportError(f"{arguments.output} is not an innet model, so it is not replaced")
        place = arguments.output
        export(estimator, arguments.output, float32=arguments.float32, encoder=arguments.encoder)
    except ExportError as error:
        print(f"export_sklearn: {arguments.model}: {error}", file=sys.stderr)
    except OSError as error:
        print(f"export_sklearn: {place}: {error.strerror or error}", file=sys.stderr)
    else:
        return 0
    return 2


if __name__ == "__main__":
    sys.exit(_main())
