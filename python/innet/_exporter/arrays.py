"""A model file's long lists as arrays, and the file as UBJSON.

A large forest has millions of numbers. As Python objects and then as text, they would take most of
the time and the memory before its first answer.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Lists:
    """A list of lists of floats."""

    values: Any  # Of all the lists, one after another.
    sizes: Any

    def tolist(self) -> list[list[float]]:
        values, ends = self.values.tolist(), np.cumsum(self.sizes).tolist()
        return [values[start:end] for start, end in zip([0, *ends], ends)]


def _finite(values: Any) -> Any:
    if not np.isfinite(values).all():
        raise ValueError("a value is NaN or infinite")
    return values


def _lists(lists: Lists) -> bytes:
    """The inner lists, of which there is at least one."""
    values = _finite(lists.values).astype(">f8")
    # Most of a deep tree's shares are 0 or 1, which take two bytes and not nine.
    is_short = (values == 1) | (values.view(np.uint64) == 0)
    cells = np.empty((len(values), 9), np.uint8)
    cells[:, 0] = np.where(is_short, ord("U"), ord("D"))
    cells[:, 1:] = values.view(np.uint8).reshape(-1, 8)
    cells[is_short, 1] = values[is_short]
    widths = np.where(is_short, 2, 9)
    numbers = cells[np.arange(9) < widths[:, None]]
    ends = np.concatenate(([0], np.cumsum(widths)))[np.cumsum(lists.sizes[:-1])]
    between = np.tile(np.frombuffer(b"][", np.uint8), len(ends))
    return b"[" + bytes(np.insert(numbers, np.repeat(ends, 2), between)) + b"]"


def _text(text: str) -> bytes:
    encoded = text.encode(errors="surrogateescape")
    return b"l" + struct.pack(">i", len(encoded)) + encoded


def ubjson_parts(value: Any) -> Iterator[bytes]:
    """Raises ValueError for NaN and infinity, as strict JSON does."""
    if isinstance(value, dict):
        yield b"{"
        for name, member in value.items():
            yield _text(name)
            yield from ubjson_parts(member)
        yield b"}"
    elif isinstance(value, (list, tuple)):
        yield b"["
        for item in value:
            yield from ubjson_parts(item)
        yield b"]"
    elif isinstance(value, Lists):
        yield b"[" + _lists(value) + b"]"
    elif isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype in (np.int32, bool):
        kind, form = (b"U", "u1") if value.dtype == bool else (b"l", ">i4")
        yield b"[$" + kind + b"#l" + struct.pack(">i", len(value)) + value.astype(form).tobytes()
    elif isinstance(value, str):
        yield b"S" + _text(value)
    elif value is None or isinstance(value, bool):
        yield {None: b"Z", True: b"T", False: b"F"}[value]
    elif isinstance(value, (int, float)):
        yield b"D" + struct.pack(">d", _finite(float(value)))
    else:
        yield from ubjson_parts(value.tolist())
