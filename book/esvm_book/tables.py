"""Pictures and tables for the chapter on lookup tables."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML
from matplotlib.colors import to_rgb
from skimage.color import rgb2gray
from skimage.util import montage, view_as_blocks

from esvm_book import probes, study
from esvm_book.page import WIDTH, panels, table
from esvm_book.probes import Probe
from esvm_book.rejection import RANDOM, WANTED
from esvm_book.taxonomy import invert, window_picture
from esvm_core import Canvas, plots
from esvm_core.features import FRAME
from esvm_core.features.canvas import BORDER
from esvm_core.features.hog import CELL, CHANNELS
from esvm_core.kernels.tables import WORDS
from esvm_core.plots import PALETTE
from esvm_core.search.codebook import Codebook
from esvm_core.templates import Templates


def _finest_codes(codebook: Codebook, canvas: Canvas) -> np.ndarray:
    """The codes of the first level, for an image whose sides are whole numbers of cells."""
    rows, columns = np.array(canvas.pixels.shape[:2]) // CELL - 2
    return codebook.codes(canvas)[BORDER:, BORDER:][:rows, :columns]


def _mean_patches(codebook: Codebook, canvases: Sequence[Canvas]) -> np.ndarray:
    """For each codeword, the mean of its cells' pixels with brightness and contrast removed."""
    sums, counts = np.zeros((WORDS, CELL, CELL)), np.zeros(WORDS)
    for canvas in canvases:
        patches = view_as_blocks(rgb2gray(canvas.pixels), (CELL, CELL))[1:-1, 1:-1]
        patches = patches - patches.mean(axis=(2, 3), keepdims=True)
        codes = _finest_codes(codebook, canvas)
        np.add.at(sums, codes, patches / (patches.std(axis=(2, 3), keepdims=True) + 0.02))
        counts += np.bincount(codes.ravel(), minlength=WORDS)
    return sums / np.maximum(counts, 1)[:, None, None]


def codewords(codebook: Codebook, canvases: Sequence[Canvas]) -> None:
    """Every fourth codeword, as glyphs and as mean patches."""
    words = codebook.centroids
    direction = np.angle(words[:, 18:27] @ np.exp(2j * np.pi * np.arange(9) / 9))
    shown = np.argsort(direction)[::4]
    left, right = panels(2, height=4.1, titles=["codewords", "their mean patches"])
    plots.show_hog(words[shown].reshape(8, 8, CHANNELS), left)
    patches = montage(_mean_patches(codebook, canvases)[shown], fill=np.nan, padding_width=1)
    right.imshow(patches, cmap="gray", vmin=-1, vmax=1, interpolation="nearest")


def lookup(window: Probe, codes: np.ndarray, entries: np.ndarray) -> None:
    """A window, its 144 codes, and the 144 entries that they pick from a table."""
    titles = ["a window", "its codes $q_g$", "the entries $T[g, q_g]$"]
    left, middle, right = panels(3, height=2.65, titles=titles)
    plots.show_image(window_picture(window), left)
    middle.imshow(window_picture(window), alpha=0.25, extent=(-0.5, FRAME - 0.5, FRAME - 0.5, -0.5))
    for (row, column), code in np.ndenumerate(codes.reshape(FRAME, FRAME)):
        middle.text(column, row, str(code), size=6, ha="center", va="center")
    reach = np.abs(entries).max()
    shown = right.imshow(entries.reshape(FRAME, FRAME), cmap="RdBu_r", vmin=-reach, vmax=reach)
    plt.colorbar(shown, ax=right, shrink=0.8)


def painted(canvas: Canvas, codebook: Codebook) -> None:
    """An image, its cells coloured by a small codebook, and a key of the codewords."""
    _, (left, right, key) = plt.subplots(1, 3, figsize=(WIDTH, 2.9), width_ratios=[12, 12, 1.15])
    colours = np.array([to_rgb(c) for c in ["black", "white", *PALETTE.values()]])
    plots.show_image(canvas.pixels, left).set_title("a rendered scene")
    cells = np.pad(colours[_finest_codes(codebook, canvas)], [(1, 1), (1, 1), (0, 0)])
    plots.show_image(cells, right).set_title(f"its cells, from a menu of {len(codebook.words) - 1}")
    glyphs = plots.glyphs(codebook.centroids[1:, None])
    tints = np.repeat(colours[1 : len(codebook.words)], glyphs.shape[1], axis=0)
    plots.show_image((1 - 0.9 * glyphs / glyphs.max())[..., None] * tints[:, None], key)


def seen_through(
    codebook: Codebook,
    canvas: Canvas,
    inversion: np.ndarray,
    templates: Templates,
    windows: dict[str, list[Probe]],
) -> None:
    """An image rebuilt from its codes, and what the codebook does to windows' best scores."""
    figure = plt.figure(figsize=(WIDTH, 3.3), layout="none")  # fixed, so that frames do not jump
    left, right = figure.add_axes((0, 0, 0.53, 1)), figure.add_axes((0.65, 0.15, 0.34, 0.82))
    plots.show_image(invert(codebook.centroids[_finest_codes(codebook, canvas)], inversion), left)
    for (name, chosen), colour in zip(windows.items(), (WANTED, RANDOM), strict=True):
        exact = templates.score(probes.features(chosen))
        coarse = templates.score(probes.quantised(codebook, chosen))
        best = np.arange(len(exact)), exact.argmax(axis=1)
        right.scatter(exact[best], coarse[best], s=8, color=colour, label=name, linewidths=0)
    right.axline((-1, -1), slope=1, color="grey", linewidth=1)
    right.set(xlim=(-1.7, 0.2), ylim=(-1.7, 0.2), xlabel="exact score", ylabel="from the table")
    right.legend(loc="upper left", handletextpad=0)


def error_curves(sizes: Sequence[int], errors: dict[str, list[dict[str, float]]]) -> None:
    """Three measures of error against the size of the codebook."""
    measures = {
        "feature_error": ("error of the features (%)", 100),
        "score_error": ("error of a score (RMS)", 1),
        "same_template": ("same best template (%)", 100),
    }
    _, axes = plt.subplots(1, 3, figsize=(WIDTH, 2.7))
    for ax, (key, (title, unit)) in zip(axes, measures.items(), strict=True):
        for (name, rows), colour in zip(errors.items(), (WANTED, RANDOM), strict=True):
            ax.plot(sizes, [unit * row[key] for row in rows], ".-", color=colour, label=name)
        ax.set_xscale("log", base=2)
        ax.set_xticks(sizes[::2], map(str, sizes[::2]))
        ax.set(xlabel="codewords $Q$", ylabel=title, ylim=0)
    axes[0].legend(loc="lower left")


def overflow(exact: np.ndarray, by_step: dict[str, np.ndarray]) -> None:
    """Fixed-point scores against float ones. Only the first step is unsafe."""
    _, (left, right) = plt.subplots(1, 2)
    colours = dict(zip(by_step, (PALETTE[c] for c in ("red", "sky", "black")), strict=True))
    safe = list(by_step)[1:]
    for name, size in zip(by_step, (8, 30, 3), strict=True):
        left.scatter(exact, by_step[name], s=size, color=colours[name], label=name, linewidths=0)
    left.set(xlabel="score from the float table", ylabel="score from the int16 table")
    left.legend(handletextpad=0, markerscale=1.5)
    bins = np.histogram_bin_edges(1000 * (by_step[safe[0]] - exact), 40)
    for name in safe:
        right.hist(1000 * (by_step[name] - exact), bins, color=colours[name], alpha=0.7, label=name)
    right.set(xlabel="error of the score (thousandths)", ylabel="windows")
    right.legend()


def memory(ensembles: dict[str, int]) -> HTML:
    """The megabytes that ensembles of so many templates take in each form."""
    weights, one_table = FRAME * FRAME * CHANNELS * 4, FRAME * FRAME * WORDS * 2
    rows = {
        name: [
            count,
            *(np.array([count * weights, count * one_table, (2 * count - 2) * one_table]) / 1e6),
        ]
        for name, count in ensembles.items()
    }
    columns = ["templates", "float weights (MB)", "flat tables (MB)", "the paper's tree (MB)"]
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=columns)
    return table(frame.map("{:,.0f}".format), "Mirror images count as templates.")


def codebook_table() -> HTML:
    """What codebooks of each size do to the best windows on VOC's objects."""
    columns = {
        "feature_error": ("error of the features", "{:.0%}"),
        "score_error": ("error of a score (RMS)", "{:.3f}"),
        "best_score_change": ("change of the best score", "{:+.2f}"),
        "same_template": ("same best template", "{:.0%}"),
    }
    rows = study.pooled("codebooks", ["windows", "size"]).loc["objects"]
    return study.show(
        "codebooks",
        rows.rename("Q\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{}".format),
        columns,
        "Means over classes.",
    )
