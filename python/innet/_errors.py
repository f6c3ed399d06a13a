"""What the package raises, and warns of."""

import inspect
import warnings

from ._verdict import Verdict


class Error(ValueError):
    """Bad input. The message names the place and the cause."""


class Unproved(Error):
    """Tables that differ from their model, or that could not be proved right."""

    def __init__(self, message: str, verdict: Verdict) -> None:
        super().__init__(message, verdict)
        self.verdict = verdict

    def __str__(self) -> str:
        return f"{self.args[0]}\n{self.verdict!r}"


class Note(UserWarning):
    """Something to know of how an input was read, such as packets that got no label."""

    @classmethod
    def _warn(cls, notes: list[str]) -> None:
        """Warns at the line that called the package."""
        level, frame = 1, inspect.currentframe()
        while frame and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        for note in notes:
            warnings.warn(note, cls, stacklevel=level)
