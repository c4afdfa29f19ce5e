"""Figures for the chapter "What learning buys"."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np

from esvm_book.page import panels
from esvm_book.training import crop, mosaic
from esvm_core import Canvas, plots
from esvm_core.boxes import clip, iou
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.data.dataset import Dataset
from esvm_core.features.hog import CHANNELS
from esvm_core.learning.baselines.lda import Background
from esvm_core.plots import PALETTE
from esvm_core.search.exhaustive import Exhaustive
from esvm_core.templates import Templates

SHOWN = 6  # matches of each template


class Matches(NamedTuple):
    """A template, and its best windows in different images: their pixels, and which are right."""

    template: np.ndarray
    pictures: list[np.ndarray]
    right: list[bool]


def best_matches(
    templates: Templates, data: Dataset, canvases: Sequence[Canvas], label: str = "bus"
) -> list[Matches]:
    """For each template, mirrored or not, its best matches in a data set, however poor."""
    both = templates.with_mirrors()
    search = Exhaustive(replace(both, biases=both.biases + 10))  # lift everything over the margin
    hits = [search.hits(canvas, keep=1) for canvas in canvases]
    matches = []
    for e in range(len(templates)):
        own = [found[found.templates % len(templates) == e] for found in hits]
        best = [found[[found.scores.argmax()]] for found in own]
        matches.append(Matches(templates.cropped(e), [], []))
        for i in np.argsort([-hit.scores[0] for hit in best])[:SHOWN]:
            hit, sample = best[i], data[int(i)]
            box = clip(hit.place(both.boxes), sample.height, sample.width)
            covered, mirrored = hit.place(both.extents)[0], hit.templates[0] != e
            shape = matches[e].template.shape
            matches[e].pictures.append(crop(sample.image(), covered, shape, mirrored))
            matches[e].right.append(bool((iou(box, sample.boxes(label)) >= POSITIVE_OVERLAP).any()))
    return matches


def side_by_side(exemplar: np.ndarray, rows: Mapping[str, Matches]) -> None:
    """An exemplar, and a row for each method: its template and its best matches."""
    figure = plt.figure(figsize=(8, 0.76 * len(rows) + 0.1))
    grid = figure.add_gridspec(len(rows), 3, width_ratios=[1, 1, SHOWN])
    plots.show_image(exemplar, figure.add_subplot(grid[0, 0])).set_title("exemplar")
    for row, (name, (template, pictures, right)) in enumerate(rows.items()):
        distance = template.shape[2] > CHANNELS
        shown = -template[..., CHANNELS:] if distance else template
        plots.show_hog(shown, figure.add_subplot(grid[row, 1])).set_title(name)
        ax = plots.show_image(mosaic(pictures, SHOWN), figure.add_subplot(grid[row, 2]))
        ax.set_anchor("W")
        for i, true in enumerate(right):
            mark, colour = ("✓", "green") if true else ("✗", "red")
            tag = {"facecolor": PALETTE[colour], "edgecolor": "none", "pad": 1.5}
            ax.text(
                i / SHOWN + 0.007,
                0.92,
                mark,
                color="white",
                bbox=tag,
                va="top",
                transform=ax.transAxes,
            )


def whitening(negatives: np.ndarray, positive: np.ndarray, rules: Mapping[str, np.ndarray]) -> None:
    """Background points in a plane, marking those that outscore the positive under each rule."""
    _, axes = plt.subplots(1, len(rules), figsize=(8, 3.2), sharey=True)
    for ax, (name, w) in zip(axes, rules.items(), strict=True):
        wrong, unit = negatives @ w > positive @ w, w / np.linalg.norm(w)
        ax.scatter(*negatives[~wrong].T, s=5, color="#BBBBBB")
        ax.scatter(*negatives[wrong].T, s=9, color=PALETTE["blue"])
        ax.scatter(*positive, s=160, marker="*", color=PALETTE["orange"], zorder=3)
        ax.axline(positive, positive + [-unit[1], unit[0]], color="black", linewidth=1)
        ax.annotate("", positive + 1.6 * unit, positive, arrowprops={"arrowstyle": "->"})
        ax.set(xlim=(-5, 5), ylim=(-4, 4), aspect="equal", xlabel="an edge in one cell")
        ax.set_title(f"{name} (negatives that score higher: {wrong.sum()})")
    axes[0].set_ylabel("the same edge in the next")


def correlations(background: Background, reach: int = 6) -> None:
    """For edges of three directions, the correlation with the same edge in nearby cells."""
    channels = {"vertical edges": 18, "slanted edges": 20, "nearly horizontal edges": 22}
    _, axes = plt.subplots(1, 3, figsize=(8, 2.7), sharey=True)
    offsets, ends = np.arange(-reach, reach + 1), (-reach - 0.5, reach + 0.5)
    for ax, (name, k) in zip(axes, channels.items(), strict=True):
        values = background.by_offset[offsets[:, None], offsets, k, k]
        image = ax.imshow(values / values.max(), "magma", vmin=0, extent=(*ends, *ends[::-1]))
        ax.set(title=name, xlabel="cells to the right")
    axes[0].set_ylabel("cells down")
    plt.colorbar(image, ax=axes, label="correlation", shrink=0.85)


def one_for_all(pictures: Sequence[np.ndarray], template: np.ndarray) -> None:
    """Some warped objects, the mean of them all and their mirror images, and their template."""
    titles = ["warped to one shape", "their mean", "the positive weights"]
    mean = np.mean(pictures, axis=0) / 255
    shown = [mosaic(pictures[:9], 3), (mean + mean[:, ::-1]) / 2, plots.glyphs(template)]
    for picture, ax in zip(shown, panels(3, height=1.9, titles=titles), strict=True):
        plots.show_image(picture, ax)
