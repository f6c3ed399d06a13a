"""What a header costs to include."""

import re

from support import ROOT


def included_by(header):
    """The header, and all that it names directly or through innet's other headers."""
    seen, pending = set(), [header]
    while pending:
        name = pending.pop()
        if name not in seen and name.startswith("innet/"):
            pending += re.findall(r"#include <(.*?)>", (ROOT / "include" / name).read_text())
        seen.add(name)
    return seen


def test_planters_mappings_need_the_standard_library_alone():
    """benchmarks/compile_time.py has the times that depend on it."""
    assert "Eigen/Core" in included_by("innet/models/model.hpp")
    others = {name for name in included_by("innet/mapping/planter.hpp") if "/" in name}
    assert {name for name in others if not name.startswith("innet/")} == set()
