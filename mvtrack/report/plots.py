"""Line plots: dropout curves and loss curves."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

Curves = Mapping[str, tuple[ArrayLike, ArrayLike]]  # x and y by the curve's name
MAX_MARKERS = 30  # points of a curve; more would hide the line
COLUMNS = 3


# Names come from users, and a dollar sign in one must not start a formula.
@rc_context({"text.parse_math": False, "text.usetex": False})
def write_plot(
    path: Path,
    panels: Mapping[str, Curves],
    xlabel: str,
    title: str = "",
    limits: tuple[float, float] | None = None,
) -> None:
    """One panel for each y label, with `limits` on y. A curve's name has one colour in all panels.

    The format follows the suffix, and is PNG for any but .svg and .pdf.
    """
    columns, rows = min(len(panels), COLUMNS), -(-len(panels) // COLUMNS)
    figure = Figure((4.2 * columns, 3.5 * rows), dpi=120, layout="constrained")
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    for index, (ylabel, curves) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1, xlabel=xlabel, ylabel=ylabel)
        for name, (x, y) in curves.items():
            marker = "o" if np.size(x) <= MAX_MARKERS else ""
            axes.plot(x, y, color=f"C{names.index(name)}", marker=marker, markersize=4)
        axes.set_ylim(limits)
        axes.legend(axes.lines, list(curves), frameon=False)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title)
    figure.savefig(path, format=path.suffix[1:] if path.suffix in (".svg", ".pdf") else "png")
