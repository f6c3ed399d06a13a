"""Captures as frames, and rule sets."""

from __future__ import annotations

import pathlib
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._options import Path, StateOptions, existing
from ._tables import rows_of

if TYPE_CHECKING:
    import pandas
    from typing_extensions import Unpack


def features(
    capture: Path, fields: str | Sequence[str] | None = None, **options: Unpack[StateOptions]
) -> pandas.DataFrame:
    """A row for each packet of a capture, with 0 for a field that the packet lacks.

    Args:
        fields: Names such as "ip.len" and "flow.packets". By default all those of the headers.
        options: The size of the state for flow and host fields.
    """
    import pandas

    names = fields if isinstance(fields, str | None) else ",".join(fields)
    columns = _core.read_features(existing(capture), {"fields": names, **options})
    return pandas.DataFrame(columns, copy=False)


class Rules:
    """A rule set, from `load_rules`. It pickles, and many threads may use it at once."""

    notes: list[str]
    """What to know of how the file was read."""

    def __init__(self, path: str, name: str, options: dict[str, Any]) -> None:
        self._source = _core.load_rules(path, name, options)
        self._matcher = _core.RuleMatcher(self._source)
        self._options = options
        file = pathlib.Path(path)
        self._content = file.read_bytes() if file.is_file() else None
        self.notes = self._source.notes

    def classify(self, headers: Any) -> NDArray[np.int32]:
        """For each header, the position in the file, from 0, of the first rule that matches, or -1.

        `headers` is the path of a capture or a trace, a frame with a trace's columns, or an array
        of source, destination, source port, destination port and protocol.
        """
        return self._matcher.first_matches(rows_of(headers))

    def __len__(self) -> int:
        """The rules that are enabled."""
        return self._source.rule_count

    def __repr__(self) -> str:
        return f"<innet.Rules: {len(self)} from {self._source.name!r}>"

    def __getstate__(self) -> dict[str, Any]:
        if self._content is None:
            raise TypeError("rules that were read from a pipe cannot be pickled")
        return {"content": self._content, "name": self._source.name, "options": self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with tempfile.NamedTemporaryFile() as file:
            file.write(state["content"])
            file.flush()
            Rules.__init__(self, file.name, state["name"], state["options"])


def load_rules(
    path: Path, *, priority: Literal["low", "high"] | None = None, ignore: Sequence[str] = ()
) -> Rules:
    """Reads rules in ClassBench's format or in CSV.

    Args:
        priority: For rules with a priority column: which number wins.
        ignore: Columns that have no say in which rule matches.
    """
    name = existing(path)
    return Rules(name, name, {"priority": priority, "ignore": ignore})
