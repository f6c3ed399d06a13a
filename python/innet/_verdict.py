"""What the verifier found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether tables decide as their model or rules do. It is true if they are proved to."""

    status: Literal["exact", "within_epsilon", "differs", "unproved"]
    epsilon: float
    """The proved bound on a score's error."""
    source_rounding: float
    """The most that the training library's own floating-point sums can add to `epsilon`."""
    summary: str
    """What the command prints."""
    counterexample: tuple[float, ...] | None = None
    """A row on which a model's tables are wrong. For rules, `summary` names the packets."""

    @property
    def equivalent(self) -> bool:
        """Whether the tables are exact, or within `epsilon`."""
        return self.status in ("exact", "within_epsilon")

    def __bool__(self) -> bool:
        return self.equivalent

    def __repr__(self) -> str:
        return self.summary.rstrip()
