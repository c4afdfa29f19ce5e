"""Pictures and tables for the chapter on flipping."""

from collections.abc import Callable, Sequence

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import HTML

from esvm_book import study
from esvm_book.page import WIDTH, panels
from esvm_core import plots
from esvm_core.features.hog import CELL
from esvm_core.plots import PALETTE
from esvm_core.templates import Templates

TIED = [4, 5, 13, 14, 22, 23]  # the channels on either side of a vertical gradient


def _three(weights: np.ndarray, titles: Sequence[str]) -> list[plt.Axes]:
    return panels(3, height=0.4 + 2.6 * min(len(weights) / weights.shape[1], 1), titles=titles)


def most_slanted(templates: Templates) -> int:
    """The template whose edges lean furthest to one side, of those that are not flat."""
    unsigned = np.maximum(templates.weights, 0).sum(axis=(1, 2))[:, 18:27]
    lean = unsigned @ np.sin(np.deg2rad(40 * np.arange(9))) / unsigned.sum(axis=1)
    return int(np.argmax(np.abs(lean) * (templates.extents[:, 1] <= 2)))


def question(template: Templates, picture: np.ndarray, own: float, turned: float) -> None:
    """An exemplar's portrait and its mirror image, on either side of its template."""
    x1, y1, x2, y2 = CELL * template.extents[0]
    picture, weights = picture[y1:y2, x1:x2], template.cropped(0)
    titles = [f"the exemplar scores {own:.2f}", "its template", f"mirrored, it scores {turned:.2f}"]
    left, middle, right = _three(weights, titles)
    plots.show_image(picture, left)
    plots.show_hog(weights, middle)
    plots.show_image(picture[:, ::-1], right)


def compass(channels: np.ndarray, correlation: np.ndarray) -> None:
    """The signed directions joined to their partners, and the correlations between channels."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3.7))
    tips = np.exp(1j * np.deg2rad(20 * np.arange(18)))
    for k, (tip, partner) in enumerate(zip(tips, tips[channels[:18]], strict=True)):
        colour = PALETTE["blue" if tip.real > 0 else "orange"]
        left.arrow(0, 0, tip.real, tip.imag, color=colour, width=0.01, length_includes_head=True)
        left.plot([tip.real, partner.real], [tip.imag] * 2, color="#BBBBBB", lw=0.8, zorder=0)
        left.text(1.13 * tip.real, 1.13 * tip.imag, str(k), ha="center", va="center")
    left.plot([0, 0], [-1.25, 1.25], "--", color="black", linewidth=1)
    left.text(0, -1.28, "mirror", ha="center", va="bottom")
    left.set(xlim=(-1.25, 1.25), ylim=(1.3, -1.45), aspect="equal")
    left.set_axis_off()

    figure.colorbar(right.imshow(correlation), label="correlation", shrink=0.85)
    right.plot(channels, np.arange(len(channels)), ".", color="black", markersize=3)
    ticks = [0, 9, 18, 27]
    right.set(xticks=ticks, yticks=ticks, xlabel="channel in the mirror", ylabel="channel")


def three_steps(weights: np.ndarray, mirror: Callable[[np.ndarray], np.ndarray]) -> None:
    """A template as it is, with its columns reversed, and with its channels permuted too."""
    titles = ["the template", "columns reversed", "and channels permuted"]
    steps = [weights, weights[:, ::-1], mirror(weights)]
    for ax, cells in zip(_three(weights, titles), steps, strict=True):
        plots.show_hog(cells, ax)


def by_width(widths: np.ndarray, errors: dict[str, Sequence[float]]) -> None:
    """Relative errors against the width of the image."""
    ax = plt.gca()
    for name, values in errors.items():
        ax.plot(widths, 100 * np.array(values), "o-", markersize=4, label=name, clip_on=False)
    ax.set(xlabel="width of the image (pixels)", ylabel="relative error (%)", ylim=0)
    ax.set_xticks(widths[widths % 4 == 0])
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def ties(image: np.ndarray, by_cell: np.ndarray, by_channel: np.ndarray) -> None:
    """Where the squared error lies. `by_cell` is laid out like the mirrored image."""
    figure, axes = plt.subplot_mosaic("ab;cc", figsize=(WIDTH, 4.8), height_ratios=[3, 2])
    plots.show_image(image, axes["a"])
    shown = axes["b"].imshow(np.sqrt(np.pad(by_cell[:, ::-1], 1)), cmap="magma")
    axes["b"].set_axis_off()
    figure.colorbar(shown, ax=axes["b"], label="error in the cell", shrink=0.8)
    colours = [PALETTE["red" if k in TIED else "blue"] for k in range(len(by_channel))]
    axes["c"].bar(range(len(by_channel)), 100 * by_channel, color=colours)
    axes["c"].set(xlabel="channel", ylabel="squared error (%)", xticks=range(31))
    axes["c"].tick_params("x", labelsize=8)


def agreement(by_image: np.ndarray, by_template: np.ndarray) -> None:
    """One way's scores against the other's."""
    ax = plt.gca()
    ax.axline((-1, -1), slope=1, color="grey", linewidth=1)
    ax.scatter(by_image, by_template, s=14, zorder=2)
    ax.set(xlabel="score, image mirrored", ylabel="score, templates mirrored")


def mirror_table() -> HTML:
    """How much the best score of a VOC object depends on the way of mirroring."""
    columns = {
        "objects": ("objects", "{:.0f}"),
        "mean_change": ("mean change of score", "{:+.3f}"),
        "rms_change": ("root mean square", "{:.3f}"),
    }
    note = "The score from mirrored templates, less the score from the mirrored image."
    return study.show("mirrors", study.pooled("mirrors", "label"), columns, note)
