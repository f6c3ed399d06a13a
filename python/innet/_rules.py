"""Rule sets, and what a change to one does."""

from __future__ import annotations

import pathlib
import tempfile
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._options import Path, RuleOptions, existing
from ._tables import rows_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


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

    def allows(self, headers: Any) -> NDArray[np.bool_]:
        """For each header, as in `classify`, whether the rules allow it."""
        return np.logical_not(self._matcher.denied(rows_of(headers)))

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


def load_rules(path: Path, **options: Unpack[RuleOptions]) -> Rules:
    """Reads rules of iptables, nftables, Cisco, OpenFlow or ClassBench, CSV, or prefixes.

    Args:
        options: The flags of `innet classify` that say how to read them, and what is known of the
            packets.
    """
    name = existing(path)
    return Rules(name, name, dict(options))


class Decider(NamedTuple):
    """A rule or a policy, with what it does."""

    action: str
    """Either "allow" or "deny"."""
    rule: int
    """Its position in the file, from 0, or -1 for a policy."""
    line: int
    """From 1, or 0 for a policy that the file does not state."""


class Change(NamedTuple):
    """Packets that two rule sets decide differently."""

    packets: str
    """Such as "ipv4 proto=tcp dport=22"."""
    old: Decider
    new: Decider


@dataclass(frozen=True, repr=False)
class Diff:
    """What `diff` finds. It is true if there is a change."""

    changes: list[Change]
    """One for each pair of rules."""
    is_complete: bool
    """False if some pairs are left out."""
    summary: str
    """What the command prints."""

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __repr__(self) -> str:
        return self.summary.rstrip()


def diff(
    old: Rules | Path, new: Rules | Path, *, ip: Literal[4, 6] | None = None, all: bool = False
) -> Diff:
    """Compares two rule sets, of any syntax, on every packet.

    Args:
        ip: Compares only the packets of that version.
        all: Gives every pair of rules, and not at most 10 for each rule that changed, or 5,000.
    """
    before, after = (own if isinstance(own, Rules) else load_rules(own) for own in (old, new))
    found, is_complete, summary = _core.diff(before._source, after._source, {"ip": ip, "all": all})
    changes = [Change(packets, Decider(*was), Decider(*now)) for packets, was, now in found]
    return Diff(changes, is_complete, summary)
