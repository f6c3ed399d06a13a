"""A line of the benchmark's table, and the way in which its two times are taken."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    interface: str  # "C++", "command", "Python" or "XDP".
    unit: str  # Of both costs, such as "ns a row". Less is better.
    innet: float
    peer: str
    theirs: float
    goal: float | None = None  # The least ratio that is good enough.

    @property
    def ratio(self) -> float:
        """How many times as fast as the peer innet is."""
        return self.theirs / self.innet


def median_seconds(*ways: Callable[[], object], rounds: int = 7) -> list[float]:
    """The ways take turns, so that a slow spell of the machine falls on all alike."""

    def seconds(way: Callable[[], object]) -> float:
        start = time.perf_counter()
        way()
        return time.perf_counter() - start

    times = [[seconds(way) for way in ways] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]
