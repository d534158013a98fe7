"""A diagram of the way from the latents to an input."""

from itertools import pairwise
from typing import Any

from shortcut.plots.style import COLOURS


def embedding_diagram(ax: Any) -> Any:
    """Draw the vector task's embedding on some axes, and return their figure. Dashed boxes are optional steps."""
    ax.set_axis_off()

    def box(x: float, y: float, text: str, colour: str, line: str = "-") -> Any:
        frame = {"boxstyle": "round,pad=0.45", "fc": "white", "ec": colour, "ls": line}
        return ax.text(x, y, text, ha="center", va="center", bbox=frame)

    total = box(0.92, 0.5, "Input\n$x = e'_s + e'_c$", "black")
    arrow = {"arrowstyle": "->", "color": "0.3", "shrinkA": 7, "shrinkB": 7}
    for y, i, name, colour in (0.78, "s", "Shortcut", COLOURS[3]), (0.22, "c", "Core", COLOURS[2]):
        chain = [
            box(0.06, y, f"{name}\n$z_{i}$", colour),
            box(0.32, y, f"Amplify\n$e_{i} = \\alpha_{i} z_{i} w_{i}$", colour),
            box(0.63, y, f"Nest: $\\eta_{i}$ times,\nrotate, then tanh", colour, "--"),
            total,
        ]
        for start, end in pairwise(chain):
            ax.annotate("", (0, 0.5), (1, 0.5), xycoords=end, textcoords=start, arrowprops=arrow)
    return ax.figure
