"""Keyword arguments. Each is a flag of the command, and the manual describes it there."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Path = str | os.PathLike[str]


class StateOptions(TypedDict, total=False):
    flow_slots: int
    host_slots: int
    ways: int
    idle_seconds: float


class MapOptions(StateOptions, total=False):
    mapping: Literal["encode", "lookup", "direct", "paths"]
    match: Literal["range", "ternary"]
    decision: Literal["sum", "labels", "votes", "certainty"]
    epsilon: float
    max_combinations: float
    max_entries: int
    action_bits: int
    slice_bits: int
    sample: Any
    profile: Path
    share: float
    confidence: bool


class VerifyOptions(MapOptions, total=False):
    effort: float
    actions: bool


class RuleOptions(TypedDict, total=False):
    priority: Literal["low", "high"] | None
    ignore: Sequence[str]
    chain: str
    interface: str
    out_interface: str
    state: Literal["new", "established", "related", "invalid", "untracked"]
    action: Literal["allow", "deny"]
    otherwise: Literal["allow", "deny"]
    prefixes: Literal["source", "destination", "either"]


class ScoreOptions(TypedDict, total=False):
    label: str
    devices: Path
    join_late: int


class CompileOptions(VerifyOptions, ScoreOptions, RuleOptions, total=False):
    name: str
    allow: Path
    block: Path
    policy: Path | Mapping[str, Any]
    headroom: str
    verify: bool
    nested_ifs: bool
    rows: Any
    run_compiler: bool
    compiler_tries: int
    compiler_seconds: float


class TrainOptions(StateOptions, total=False):
    label: str
    schema: Any
    devices: Path
    features: Sequence[str]
    ignore: Sequence[str]
    flows: bool
    hold_out: float
    seed: int
    threads: int
    trees: int
    max_depth: int
    max_leaves: int
    min_leaf: int
    max_features: int
    criterion: Literal["gini", "entropy"]
    class_weight: Literal["balanced"] | Mapping[Any, float]
    learning_rate: float
    scale: Literal["standard", "minmax", "none"]
    contamination: float
    cost: float
    smoothing: float
    binarize: float
    samples: int
    neighbours: int
    clusters: int
    restarts: int
    components: int
    steps: int
    input_bits: int
    activation: Literal["identity", "relu", "tanh"]
    hidden: Sequence[int]
    profile: Path
    share: float
    groups: Path
    group_count: int
    folds: int


def file_name(path: Path) -> str:
    name = os.fspath(path)
    if "\0" in name:
        raise ValueError("embedded null byte")
    return "./-" if name == "-" else name  # To the driver, that would be standard input.


def existing(path: Path) -> str:
    """The name of a file or a folder. Raises OSError, as `open` would, if there is none."""
    os.stat(path)
    return file_name(path)


def file_or_json(given: Path | Mapping[str, Any] | None) -> str | bytes | None:
    """A file's name as a string, or the JSON of a dict as bytes."""
    if isinstance(given, Mapping):
        return json.dumps(_plain(given)).encode()
    return None if given is None else existing(given)


def _plain(value: Any) -> Any:
    """With Python's types for NumPy's, and with each key, which may be a label, as its text."""
    if isinstance(value, Mapping):
        return {str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(own) for own in value]
    return value.tolist() if hasattr(value, "tolist") else value


def is_schema(given: Any) -> bool:
    """False for rows to infer one from."""
    is_json = isinstance(given, Mapping) and "features" in map(str.lower, map(str, given))
    return is_json or isinstance(given, str | os.PathLike | None)
