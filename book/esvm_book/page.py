"""What every page uses: the figure style, picture grids, tables and numbers for the prose."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
from cycler import cycler
from IPython.display import HTML

from esvm_core.plots import PALETTE

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 8.0  # inches: the text column


def use_style() -> None:
    """Give all figures the same size, type and colour-blind-safe palette."""
    plt.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=list(PALETTE.values())),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "figure.dpi": 120,
            "figure.figsize": (WIDTH, 3.2),
            "font.size": 10,
            "legend.frameon": False,
        }
    )


def panels(
    columns: int, rows: int = 1, height: float = 2.6, titles: Sequence[str] = ()
) -> list[plt.Axes]:
    """A page-wide grid of frameless axes for pictures, row by row; `height` is inches per row."""
    _, grid = plt.subplots(rows, columns, figsize=(WIDTH, rows * height), squeeze=False)
    axes = list(grid.flat)
    for ax in axes:
        ax.set_axis_off()
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title)
    return axes


def numbers(**values: Any) -> None:
    """Hand values to the prose, which quotes them as ``{glue:text}`name:.1f```."""
    from myst_nb import glue

    for name, value in values.items():
        glue(name, value.item() if hasattr(value, "item") else value, display=False)


def table(frame: pd.DataFrame, note: str = "", digits: int = 1) -> HTML:
    """A data frame as a table with a note beneath. Missing values show as a dash."""
    body = frame.to_html(float_format=f"{{:.{digits}f}}".format, na_rep="–", border=0)
    return HTML(body + (f'<p class="table-note">{escape(note)}</p>' if note else ""))
