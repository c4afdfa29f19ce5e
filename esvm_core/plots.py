"""Pictures of detections, HOG cells and precision-recall curves.

Each function draws on `ax`, or on Matplotlib's current axes, and returns the axes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

if TYPE_CHECKING:
    from esvm_core.detections import Detections
    from esvm_core.evaluation import Report
    from esvm_core.metrics import Evaluation

#: Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = {
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "red": "#D55E00",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "yellow": "#F0E442",
    "black": "#000000",
}

#: One colour per method. A quantised tree has a darker shade of its plain twin's colour.
METHOD_COLOURS = {
    "exhaustive": PALETTE["black"],
    "ftvq": "#777777",
    "tree": PALETTE["sky"],
    "tree-flip": "#44C4A1",
    "tree-rej": PALETTE["orange"],
    "tree-flip-rej": PALETTE["purple"],
    "vq-tree": PALETTE["blue"],
    "vq-tree-flip": "#00694D",
    "vq-tree-rej": "#8C6100",
    "vq-tree-flip-rej": "#882255",
    "beam": PALETTE["red"],
    "nn": "#DDCC77",
    "dfun": "#CC6677",
    "elda": "#332288",
    "dalal-triggs": "#999933",
}


def show_image(image: np.ndarray, ax: Axes | None = None) -> Axes:
    """Show an image so that pixel edges, like box edges, lie at whole coordinates."""
    ax = ax or plt.gca()
    height, width = image.shape[:2]
    ax.imshow(image, cmap="gray", extent=(0, width, height, 0))
    ax.set_axis_off()
    return ax


def draw_boxes(
    boxes: np.ndarray | Sequence[Any],
    ax: Axes | None = None,
    colour: str = PALETTE["yellow"],
    captions: Sequence[str] = (),
    **style: Any,
) -> Axes:
    """Outline (n, 4) boxes, the first on top. `style` goes to Matplotlib's ``Rectangle``."""
    ax = ax or plt.gca()
    style = {"linewidth": 2.0} | style
    halo = withStroke(linewidth=1.6 * style["linewidth"], foreground="black", alpha=0.5)
    tag = {"facecolor": colour, "edgecolor": "none", "pad": 1.5}
    for index, (x1, y1, x2, y2) in reversed(list(enumerate(np.reshape(boxes, (-1, 4))))):
        outline = Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=colour, **style)
        outline.set_path_effects([halo])
        ax.add_artist(outline)
        if index < len(captions):
            # A label such as "$5 note" is the user's text, not mathematics.
            ax.text(
                x1, y1, captions[index], size=8, va="top", bbox=tag, clip_on=True, parse_math=False
            )
    return ax


def show_detections(image: np.ndarray, found: Detections, ax: Axes | None = None) -> Axes:
    """Show an image with the box, label and score of each detection."""
    captions = [f"{name} {s:.2f}" for name, s in zip(found.labels, found.scores, strict=True)]
    return draw_boxes(found.boxes, show_image(image, ax), captions=captions)


def glyphs(cells: np.ndarray, size: int = 21) -> np.ndarray:
    """Draw each HOG cell as a star of strokes along its edges, brighter for stronger ones.

    Parameters
    ----------
    cells : (rows, columns, 31) array
        Features or weights. Only positive values show; pass ``-weights`` for the others.
    size : int
        The side of a cell in the picture, in pixels.

    Returns
    -------
    (rows * size, columns * size) array
    """
    y, x = np.mgrid[:size, :size] - (size - 1) / 2
    angles = np.deg2rad(20 * np.arange(9))[:, None, None]
    # An edge runs at right angles to its gradient.
    distance = np.abs(x * np.cos(angles) + y * np.sin(angles))
    strokes = np.clip(1.2 - distance, 0, 1) * (np.hypot(x, y) < size / 2)
    strength = np.maximum(cells[..., 0:9] + cells[..., 9:18] + cells[..., 18:27], 0)
    stars = (strength[..., None, None] * strokes).max(axis=2)
    return stars.transpose(0, 2, 1, 3).reshape(len(cells) * size, -1)


def show_hog(cells: np.ndarray, ax: Axes | None = None) -> Axes:
    """Show HOG features or a template's positive weights as `glyphs`."""
    return show_image(glyphs(cells), ax)


def plot_precision_recall(
    result: Evaluation | Report, ax: Axes | None = None, label: str = "", **style: Any
) -> Axes:
    """Plot precision against recall. A `label` that names a method picks that method's colour."""
    ax = ax or plt.gca()
    style = {"color": METHOD_COLOURS.get(label)} | style
    legend = f"{label} (AP {100 * result.ap:.1f})".strip()
    ax.plot(result.recall, result.precision, label=legend, **style)
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.03))
    ax.legend()
    return ax
