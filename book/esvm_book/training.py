"""Pictures for the chapter on training one exemplar."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from esvm_book.page import panels
from esvm_core import plots
from esvm_core.learning.framing import Framed
from esvm_core.plots import PALETTE


def crop(image: np.ndarray, box: Any, shape: tuple[int, ...], mirrored: bool = False) -> np.ndarray:
    """The pixels in a box, at 8 for each cell of a template of this shape. Outside is black."""
    piece = Image.fromarray(image).crop(tuple(np.round(box))).resize((8 * shape[1], 8 * shape[0]))
    return np.asarray(piece)[:, :: -1 if mirrored else 1]


def footprint(box: Any, framed: Framed) -> np.ndarray:
    """The part of the image that a framed object's template covers, given the object's box."""
    cell = (box[2] - box[0]) / (framed.box[2] - framed.box[0])
    return np.asarray(box) + (framed.extent - framed.box) * cell


def mosaic(pictures: Sequence[np.ndarray], columns: int) -> np.ndarray:
    """Pictures of one size in rows, with white gaps."""
    tiles = [np.pad(p, ((2, 2), (2, 2), (0, 0)), constant_values=255) for p in pictures]
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])


def plane(
    positive: np.ndarray, negatives: np.ndarray, w: np.ndarray, b: float, a: np.ndarray
) -> None:
    """The hinge loss, and an SVM in two dimensions with its support vectors."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3.3), width_ratios=[3, 4])
    s = np.linspace(-2.5, 2.5, 11)
    left.plot(s, np.maximum(0, 1 - s), color=PALETTE["orange"], label="the positive: $h(s)$")
    left.plot(s, np.maximum(0, 1 + s), color=PALETTE["blue"], label="a negative: $h(-s)$")
    left.set(xlabel="score $s$", ylabel="loss", ylim=(-0.1, 4.6))
    left.legend(loc="upper center")

    right.scatter(*negatives[a == 0].T, s=8, color="#BBBBBB", label="easy negatives")
    right.scatter(*negatives[a > 0].T, s=14, color=PALETTE["blue"], label="support vectors")
    right.scatter(*positive, s=160, marker="*", color=PALETTE["orange"], label="the positive")
    x = np.array([-7, 7])
    for score, style in [(1, ":"), (0, "-"), (-1, "--")]:
        y = (score - b - w[0] * x) / w[1]
        right.plot(x, y, style, color="black", linewidth=1, label=f"$s = {score}$")
    right.set(xlabel="feature 1", ylabel="feature 2", xlim=x, ylim=(-5, 7), aspect="equal")
    right.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.4)


def weights(
    pictures: Sequence[np.ndarray], features: Sequence[np.ndarray], learned: Sequence[np.ndarray]
) -> None:
    """A row for each exemplar: its pixels, its HOG and the two signs of its weights."""
    titles = ["exemplar", "its HOG", "positive weights", "negative weights"]
    axes = iter(panels(4, len(pictures), 1.25, titles))
    for picture, x, w in zip(pictures, features, learned, strict=True):
        for shown in (picture, plots.glyphs(x), plots.glyphs(w), plots.glyphs(-w)):
            plots.show_image(shown, next(axes))


def averages(exemplar: np.ndarray, matches: dict[str, Sequence[np.ndarray]]) -> None:
    """For each template, its best matches and the mean of all its matches."""
    grid = plt.subplots(len(matches), 3, figsize=(8, 2.7), width_ratios=[1, 2, 1])[1]
    for (left, middle, right), (name, crops) in zip(grid, matches.items(), strict=True):
        plots.show_image(exemplar, left).set_title("exemplar")
        plots.show_image(mosaic(crops[:8], 4), middle).set_title(f"best matches, {name}")
        mean = np.mean(crops, axis=0) / 255
        plots.show_image(mean, right).set_title(f"mean of the best {len(crops)}")
