"""Captures as frames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _core
from ._options import Path, StateOptions, existing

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
