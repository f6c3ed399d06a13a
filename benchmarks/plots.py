"""Line plots for the manual."""

from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


@dataclass
class Panel:
    x_title: str
    y_title: str
    xs: list[int]
    log_x: bool = False
    log_y: bool = False
    lines: dict[str, list[float]] = field(default_factory=dict)

    def table(self) -> str:
        rows = [[f"{self.y_title} by {self.x_title}", *map(str, self.xs)]]
        rows.append(["---", *["--:"] * len(self.xs)])
        rows += [[name, *(f"{round(y, 2):,g}" for y in ys)] for name, ys in self.lines.items()]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(panels: list[Panel], path: Path) -> None:
    """Two panels a row. A name has one colour and one marker throughout."""
    names = list(dict.fromkeys(name for panel in panels for name in panel.lines))
    rows = len(panels) // 2
    figure = Figure(figsize=(9, 2.7 * rows + 0.9), layout="constrained")
    handles = {}
    for axes, panel in zip(figure.subplots(rows, 2, squeeze=False).flat, panels, strict=True):
        for name, ys in panel.lines.items():
            n = names.index(name)
            (handles[name],) = axes.plot(
                panel.xs, ys, f"C{n}", marker="os^vDPX<>*"[n], markersize=4
            )
        axes.set(
            xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear"
        )
        axes.set(xlabel=panel.x_title, ylabel=panel.y_title)
        axes.set_xticks(panel.xs, [f"{x:,}" for x in panel.xs])
        axes.tick_params(axis="x", which="minor", bottom=False)
        axes.grid(alpha=0.3)
    figure.legend(
        handles.values(), handles.keys(), loc="outside upper center", ncols=3, frameon=False
    )
    path.parent.mkdir(exist_ok=True)
    # The same figures then give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "innet"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
