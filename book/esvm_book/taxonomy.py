"""Pictures and tables for the chapter on the spectral taxonomy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML
from matplotlib.collections import LineCollection
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from numpy.lib.stride_tricks import sliding_window_view
from skimage.color import rgb2gray
from sklearn.linear_model import Ridge

from esvm_book import results, study
from esvm_book.page import WIDTH, panels, table
from esvm_book.probes import Probe, top_left
from esvm_book.training import crop
from esvm_core import hog, plots
from esvm_core.data.dataset import Dataset
from esvm_core.ensemble import Ensemble
from esvm_core.features import FRAME
from esvm_core.features.hog import CELL
from esvm_core.plots import PALETTE
from esvm_core.search.taxonomy import Taxonomy
from esvm_core.templates import Templates

BLOCK = 5  # cells on the side of the blocks that are turned back into pixels
SIDES = (PALETTE["blue"], PALETTE["orange"])


def portraits(ensemble: Ensemble, data: Dataset) -> np.ndarray:
    """(N, 96, 96, 3) pictures of the exemplars' frames, white where the template has no cells."""
    images, templates = {sample.name: sample.image for sample in data}, ensemble.templates
    pictures = np.full((len(ensemble), FRAME * CELL, FRAME * CELL, 3), 255, np.uint8)
    for e, (exemplar, box) in enumerate(zip(ensemble.exemplars, templates.boxes, strict=True)):
        cell = (exemplar.box[2] - exemplar.box[0]) / (box[2] - box[0])
        covered = np.add(exemplar.box, (templates.extents[e] - box) * cell)
        left, top, right, bottom = CELL * templates.extents[e]
        shape = templates.cropped(e).shape
        pictures[e, top:bottom, left:right] = crop(images[exemplar.source](), covered, shape)
    return pictures


def window_picture(window: Probe) -> np.ndarray:
    """The pixels under a probe's first window, enlarged."""
    frame = window.canvas.frames(window.windows)[0]
    return crop(window.canvas.pixels, frame, (2 * FRAME, 2 * FRAME))


def _sheet(pictures: np.ndarray, count: int, columns: int) -> np.ndarray:
    """Up to `count` evenly spaced pictures, in rows."""
    tiles = np.full((count, FRAME * CELL + 6, FRAME * CELL + 6, 3), 255, np.uint8)
    chosen = np.unique(np.linspace(0, len(pictures) - 1, count).round().astype(int))
    tiles[: len(chosen), 3:-3, 3:-3] = pictures[chosen]
    return np.vstack([np.hstack(list(row)) for row in tiles.reshape(-1, columns, *tiles.shape[1:])])


def question(window: Probe, pictures: np.ndarray) -> None:
    """One window beside a sheet of exemplars."""
    _, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.9), width_ratios=[1, 3.2])
    plots.show_image(window_picture(window), left).set_title("a window")
    plots.show_image(_sheet(pictures, 32, 8), right).set_title("which of these does it resemble?")


def anchors(templates: Templates, pictures: np.ndarray) -> None:
    """The flattest and the narrowest exemplar laid over each other, in both anchorings."""
    pair, axes = np.argsort(aspects(templates))[[0, -1]], panels(4, height=2.2)
    centred = pictures[pair]
    shifts = -CELL * templates.extents[pair, 1::-1]
    cornered = np.array([np.roll(p, s, (0, 1)) for p, s in zip(centred, shifts, strict=True)])
    cases = [("top left", cornered, top_left(templates)), ("centred", centred, templates)]
    for (name, two, placed), left, right in zip(cases, axes[::2], axes[1::2], strict=True):
        plots.show_image(np.mean(two, axis=0) / 255, left).set_title(f"{name}: two exemplars")
        plots.draw_boxes([(0, 0, FRAME * CELL, FRAME * CELL)], left, "black", linewidth=1)
        plots.show_hog(placed.weights.mean(axis=0), right).set_title(f"{name}: mean of all")


def aspects(templates: Templates) -> np.ndarray:
    """Each exemplar's width over its height."""
    width, height = (templates.boxes[:, 2:] - templates.boxes[:, :2]).T
    return width / height


def first_split(similarity: np.ndarray, vector: np.ndarray, pictures: np.ndarray) -> None:
    """The affinities before and after sorting by the eigenvector, and the eigenvector itself."""
    figure, axes = plt.subplot_mosaic("ab;cc", figsize=(WIDTH, 6), height_ratios=[4, 3])
    order, cut = np.argsort(vector), np.sum(vector <= 0) - 0.5
    low, high = np.quantile(similarity, [0.02, 0.97])
    for key, title, kept in [("a", "as they come", np.sort(order)), ("b", "sorted by $u$", order)]:
        shown = axes[key].imshow(similarity[np.ix_(kept, kept)], vmin=low, vmax=high)
        axes[key].set(title=title, xlabel="exemplar", ylabel="exemplar")
    for line in (axes["b"].axhline, axes["b"].axvline):
        line(cut, color="white", linewidth=1)
    figure.colorbar(shown, ax=axes["b"], label="affinity $S_{ij}$", extend="both", shrink=0.85)

    ax, values = axes["c"], vector[order]
    ax.bar(range(len(values)), values, color=[SIDES[int(v > 0)] for v in values])
    for place in np.linspace(2, len(values) - 3, 10).astype(int):
        picture = OffsetImage(pictures[order[place]], zoom=0.42)
        hang = (0.5, 1.05) if values[place] > 0 else (0.5, -0.05)
        ax.add_artist(AnnotationBbox(picture, (place, 0), box_alignment=hang, frameon=False))
    ax.set(xlabel="exemplars, sorted by $u$", ylabel="entry of $u$", xlim=(-3, len(values) + 2))


def dendrogram(tree: Taxonomy, ax: plt.Axes, path: Sequence[int] = ()) -> np.ndarray:
    """Draw a tree with its root on top and one path picked out. Returns the nodes' positions."""
    across = tree.fold(np.argsort(tree.members(tree.root)).astype(float)) / tree.sizes
    places = np.column_stack([across, tree.depths])
    edges = {
        child: [places[parent], (across[child], tree.depths[parent]), places[child]]
        for parent, pair in enumerate(tree.children, tree.leaves)
        for child in pair
    }
    ax.add_collection(LineCollection(list(edges.values()), colors="#777777", linewidths=0.7))
    taken = [edges[node] for node in path if node != tree.root]
    ax.add_collection(LineCollection(taken, colors=PALETTE["red"], linewidths=2.5))
    ax.set(xlim=(-1, tree.leaves), ylim=(tree.depth + 0.4, -0.4), xticks=[], ylabel="depth")
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.spines["bottom"].set_visible(False)
    return places


def illustrated_tree(tree: Taxonomy, pictures: np.ndarray) -> None:
    """The tree, with some exemplars from each of its branches at depth 3."""
    branches = [n for n in range(len(tree.sizes)) if tree.depths[n] == 3]
    figure = plt.figure(figsize=(WIDTH, 5.6))
    grid = figure.add_gridspec(2, len(branches), height_ratios=[2, 3.4])
    ax = figure.add_subplot(grid[0, :])
    places = dendrogram(tree, ax)
    for column, node in enumerate(sorted(branches, key=lambda n: places[n, 0])):
        letter, badge = "ABCDEFGH"[column], {"boxstyle": "circle", "facecolor": "white"}
        ax.text(places[node, 0], 3, letter, ha="center", va="center", size=8, bbox=badge)
        below = figure.add_subplot(grid[1, column], title=f"{letter}: {tree.sizes[node]} buses")
        plots.show_image(_sheet(pictures[tree.members(node)], 4, 1), below)


def two_trees(trees: dict[str, Taxonomy]) -> None:
    """Dendrograms side by side, on one scale of depth."""
    _, axes = plt.subplots(1, len(trees), sharey=True)
    for ax, (name, tree) in zip(axes, trees.items(), strict=True):
        dendrogram(tree, ax)
        ax.set_title(f"{name}: depth {tree.depth}, balance {tree.balance:.2f}")
    axes[0].set_ylim(max(tree.depth for tree in trees.values()) + 0.4, -0.4)


def _blocks(cells: np.ndarray) -> np.ndarray:
    blocks = sliding_window_view(cells, (BLOCK, BLOCK), axis=(0, 1))
    return blocks.reshape(*blocks.shape[:2], -1)


def blocks_and_patches(images: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Blocks of HOG cells, and the grey patches under them with brightness and contrast removed."""
    blocks, patches, side = [], [], BLOCK * CELL
    for image in images:
        mine = _blocks(hog(image))[::2, ::2]
        grey = rgb2gray(image)[CELL:, CELL:].astype(np.float32)  # hog leaves out one ring
        under = sliding_window_view(grey, (side, side))[:: 2 * CELL, :: 2 * CELL]
        blocks.append(mine.reshape(-1, mine.shape[2]))
        patches.append(under[: mine.shape[0], : mine.shape[1]].reshape(-1, side * side))
    pixels = np.concatenate(patches)
    pixels -= pixels.mean(axis=1, keepdims=True)
    return np.concatenate(blocks), pixels / (pixels.std(axis=1, keepdims=True) + 0.05)


def learn_inversion(images: Iterable[np.ndarray]) -> np.ndarray:
    """The coefficients for `invert`, learned as the chapter on the taxonomy shows."""
    return Ridge(alpha=50).fit(*blocks_and_patches(images)).coef_


def invert(cells: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """A picture of (rows, columns, 31) cells: every block's predicted patch, blended."""
    side, margin = BLOCK * CELL, BLOCK // 2
    patches = _blocks(np.pad(cells, [(margin, margin)] * 2 + [(0, 0)])) @ coefficients.T
    picture = np.zeros(CELL * (np.array(cells.shape[:2]) + 2 * margin))
    taper = np.outer(np.hanning(side), np.hanning(side))
    for row, column in np.ndindex(patches.shape[:2]):
        patch = patches[row, column].reshape(side, side)
        picture[CELL * row :, CELL * column :][:side, :side] += taper * patch
    return picture[CELL * margin : -CELL * margin, CELL * margin : -CELL * margin]


def node_means(
    tree: Taxonomy, means: Templates, pictures: np.ndarray, as_picture: Callable[[Any], Any]
) -> None:
    """The nodes of the first two levels: some members, the mean's glyphs, and the mean inverted."""
    first = tree.children[0]
    second = [n for node in first if node >= tree.leaves for n in tree.children[node - tree.leaves]]
    nodes = [*first, *second]
    axes = np.reshape(np.array(panels(len(nodes), 3, height=1.42)), (3, -1))
    for (top, middle, bottom), node in zip(axes.T, nodes, strict=True):
        plots.show_image(_sheet(pictures[tree.members(node)], 4, 2), top)
        top.set_title(f"depth {tree.depths[node]}: {tree.sizes[node]}")
        plots.show_hog(means.weights[node], middle)
        plots.show_image(as_picture(means.weights[node]), bottom)


def descent_step(
    tree: Taxonomy,
    path: Sequence[int],
    scores: np.ndarray,
    window: Probe,
    pictures: np.ndarray,
) -> None:
    """The last decision on a path: the window, the two children and their `scores`."""
    _, axes = plt.subplot_mosaic("ttt;lwr", figsize=(WIDTH, 4.4), layout="none")
    plt.subplots_adjust(0.07, 0.01, 0.99, 0.98, hspace=0.2)  # fixed, so that frames do not jump
    dendrogram(tree, axes["t"], path)
    plots.show_image(window_picture(window), axes["w"]).set_title("the window")
    for key, node in zip("lr", tree.children[path[-2] - tree.leaves], strict=True):
        members, won = pictures[tree.members(node)], node == path[-1]
        plots.show_image(_sheet(members, *((4, 2) if len(members) > 1 else (1, 1))), axes[key])
        style = {"color": PALETTE["red"], "weight": "bold"} if won else {}
        name = f"the mean of {len(members)}" if len(members) > 1 else "this exemplar"
        axes[key].set_title(f"{name} scores {scores[node]:.2f}", style)


def ranks(by_name: dict[str, np.ndarray], count: int) -> None:
    """For several sets of descents, how often the leaf is among the k best of `count` templates."""
    k, ax = np.arange(1, count + 1), plt.gca()
    for name, beaten_by in by_name.items():
        colour = PALETTE["orange" if "k-means" in name else "blue"]
        share = 100 * np.mean(beaten_by[:, None] < k, axis=0)
        ax.plot(k, share, "--" if "random" in name else "-", color=colour, label=name)
    ax.plot(k, 100 * k / count, ":", color="grey", label="a leaf drawn by lot")
    ax.set(xscale="log", xlabel="$k$", ylabel="leaf is among the $k$ best (%)", ylim=(0, 101))
    ax.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def table_1() -> HTML:
    """Depth and balance of our trees on VOC, beside the paper's Table 1."""
    trees = results.read("taxonomy_trees")
    ours = trees[~trees.mirrors].pivot(index="label", columns="clustering")
    columns = {("exemplars", "", ""): ours.templates.spectral}
    for measure, digits in [("depth", 0), ("balance", 2)]:
        for name in ("spectral", "k-means"):
            pair = {"ours": ours[measure].get(name), "paper": results.published(name, measure)}
            for who, values in pair.items():
                values = pd.Series(values, dtype=float).reindex(results.CLASSES)
                columns[measure, name, who] = values.map(f"{{:.{digits}f}}".format, "ignore")
    frame = pd.DataFrame(columns).reindex(results.CLASSES).rename_axis(None)
    frame["exemplars", "", ""] = frame["exemplars", "", ""].map("{:,.0f}".format, "ignore")
    note = "Trees without mirror images, on VOC 2007 trainval; a dash marks one not grown."
    return table(frame, f"{note} {study.SOURCE}")


def descent_table() -> HTML:
    """How well greedy descent does on VOC, for each kind of tree."""
    rows = study.pooled("descent", ["clustering", "mirrors", "anchor"])
    rows.index = [f"{how}, {at}" + ", with mirrors" * both for how, both, at in rows.index]
    columns = {
        "objects": ("objects", "{:.0f}"),
        "best_leaf": ("best leaf", "{:.0%}"),
        "best_five": ("one of the best five", "{:.0%}"),
        "shortfall": ("shortfall in score", "{:.3f}"),
        "rescored": ("window is rescored", "{:.0%}"),
        "clear_rescored": ("… if the object is clear", "{:.0%}"),
    }
    return study.show("descent", rows, columns, study.CLEAR)
