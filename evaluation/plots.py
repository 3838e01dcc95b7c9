"""Charts as picture files."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from evaluation.report import Chart
from models.errors import UserError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = (".png", ".svg", ".pdf")
_DASHES = ("-", "--", "-.", ":")


def check_plot(path: Path) -> None:
    """For before the work, so that none is lost."""
    if importlib.util.find_spec("matplotlib") is None:
        raise UserError(
            "Plots need matplotlib, which is not installed. Run `pip install '.[plots]'` in Doorsight's folder."
        )
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"Cannot plot to {path}: its name must end in {', '.join(FORMATS)}.")
    if not path.parent.is_dir():
        raise UserError(f"Cannot plot to {path}: there is no folder {path.parent}. Make it first.")


def write_plot(path: Path, charts: Sequence[Chart]) -> None:
    """Side by side."""
    from matplotlib.figure import Figure

    figure = Figure((5.2 * len(charts), 3.6), dpi=90, layout="constrained")
    for number, chart in enumerate(charts, 1):
        _draw(figure.add_subplot(1, len(charts), number), chart)
    figure.savefig(path)


def _draw(axes: "Axes", chart: Chart) -> None:
    lines = []
    for number, curve in enumerate(chart.curves):
        lines += axes.plot(curve.x, curve.y, _DASHES[number % len(_DASHES)])
        if curve.band:
            axes.fill_between(curve.x, *curve.band, alpha=0.2)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    if any(np.isfinite(curve.y).any() for curve in chart.curves):
        axes.set_xscale(chart.x_scale)
    if chart.x_scale == "symlog":
        axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, [curve.label for curve in chart.curves], fontsize="small").get_texts():
        text.set_parse_math(False)  # a label may be a file's name
