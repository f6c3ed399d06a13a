"""Proofs and programs."""

from __future__ import annotations

import html
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._keywords import keywords
from ._model import Model, loaded
from ._options import CompileOptions, Path, VerifyOptions, file_name
from ._rules import Rules
from ._verdict import Verdict

if TYPE_CHECKING:
    from typing_extensions import Unpack

Target = Literal["p4-v1model", "p4-tna", "microc", "cuda", "xdp"]


@dataclass(frozen=True, repr=False)
class Compiled:
    """A program with its entries and its report. A notebook shows it as that report."""

    files: dict[str, str]
    """The content of each file, by name."""
    summary: str
    """What the command prints."""
    notes: list[str]
    """What to know of the model or the rules."""
    verdict: Verdict | None
    """None with `verify=False`, and for rules that were not verified as tables."""
    source: str
    """The name of the model or the rules."""

    @property
    def report(self) -> Any:
        """report.json, as a dict."""
        return json.loads(self.files["report.json"])

    def write(self, directory: Path) -> None:
        """Writes the files, whole or not at all. It replaces only what innet wrote before."""
        _core.write_files(self.files, self.source, file_name(directory))

    def __repr__(self) -> str:
        return f"{self.summary}files: {', '.join(self.files)}"

    def _repr_html_(self) -> str | None:
        """In a frame, so that the report's styles and the notebook's leave each other alone."""
        if "report.html" not in self.files:
            return None
        page = html.escape(self.files["report.html"])
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe title="innet report" sandbox style="{style}" srcdoc="{page}"></iframe>'


def _source_and_keywords(
    model: Any, options: Mapping[str, Any]
) -> tuple[_core.Source, dict[str, Any]]:
    """The options that a model was loaded with are the defaults."""
    own = model if isinstance(model, Rules) else loaded(model)
    defaults = own._options if isinstance(own, Model) else {}
    return own._source, keywords({**defaults, **options})


def verify(model: Any, **options: Unpack[VerifyOptions]) -> Verdict:
    """Checks tables against a model, on every input that its schema allows, or against rules.

    Args:
        model: A Model, Rules, or anything that `load` takes.
        options: How it becomes tables, as for `innet verify`.
    """
    return Verdict(**_core.verify(*_source_and_keywords(model, options)))


def compile(model: Any, target: Target, **options: Unpack[CompileOptions]) -> Compiled:
    """Maps a model or rules to tables, verifies them, and makes a program. It writes no file.

    Args:
        model: A Model, Rules, or anything that `load` takes.
        target: The language and the architecture.
        options: The flags of `innet compile`. `policy` may be a dict, and `rows`, which scores the
            tables in the report, may be a frame or a folder of captures.

    Raises:
        Unproved: If the tables are not proved right, and no approximate mapping was asked for.
    """
    source, given = _source_and_keywords(model, {**options, "target": target})
    files, summary, notes, verdict = _core.compile(source, given)
    return Compiled(files, summary, notes, Verdict(**verdict) if verdict else None, source.name)
