"""Files and figures for "Your own data"."""

from __future__ import annotations

import contextlib
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import NullFormatter, ScalarFormatter
from PIL import Image

from esvm_book.page import panels
from esvm_core import cli, plots
from esvm_core.data import Dataset
from esvm_core.evaluation import Report


def save_like_labelimg(data: Dataset, label: str, folder: Path) -> None:
    """Write each image as a JPEG file, with an XML file for the objects of one class."""

    def add(parent: Element, **children: object) -> None:
        for tag, value in children.items():
            SubElement(parent, tag).text = str(value)

    folder.mkdir(parents=True)
    for number, sample in enumerate(data):
        path, root = folder / f"IMG_{number:03}.jpg", Element("annotation")
        Image.fromarray(sample.image()).save(path, quality=92)
        add(root, filename=path.name)
        add(SubElement(root, "size"), width=sample.width, height=sample.height)
        for found in sample.objects:
            if found.label == label:
                x1, y1, x2, y2 = map(round, found.box)
                add(element := SubElement(root, "object"), name=label, difficult=+found.difficult)
                add(SubElement(element, "bndbox"), xmin=x1 + 1, ymin=y1 + 1, xmax=x2, ymax=y2)
        indent(root)
        ElementTree(root).write(path.with_suffix(".xml"))


def terminal(folder: Path, command: str) -> None:
    """Run an ``esvm`` command in a folder, and show all that it prints."""
    with contextlib.chdir(folder), contextlib.redirect_stderr(sys.stdout):
        if cli.main(shlex.split(command)[1:]):
            raise RuntimeError(f"{command} failed")


def contact_sheet(data: Dataset, label: str) -> None:
    """Eight images with their boxes; difficult objects are dashed."""
    for ax, sample in zip(panels(4, 2, height=1.75), data, strict=False):
        plots.show_image(sample.image(), ax).set_title(f"{sample.name}.jpg", fontsize=9)
        for found in sample.objects:
            if found.label == label:
                style = "--" if found.difficult else "-"
                plots.draw_boxes([found.box], ax, plots.PALETTE["yellow"], linestyle=style)


def conventions() -> None:
    """One box of 3 × 2 pixels, as three formats count it."""
    titles = ["VOC: 3, 2, 5, 3", "ours: (2, 1, 5, 3)", "COCO: [2, 1, 3, 2]"]
    _, axes = plt.subplots(1, 3, figsize=(8, 2.3))
    for ax, title in zip(axes, titles, strict=True):
        ax.fill([2, 5, 5, 2], [1, 1, 3, 3], color=plots.PALETTE["sky"])
        ax.hlines(range(5), 0, 6, "grey", linewidth=0.8)
        ax.vlines(range(7), 0, 4, "grey", linewidth=0.8)
        counts_pixels = title.startswith("VOC")
        for axis, size in ((ax.xaxis, 6), (ax.yaxis, 4)):
            numbers = np.arange(counts_pixels, size + 1)
            axis.set_ticks(numbers - 0.5 * counts_pixels, list(map(str, numbers)))
        ax.set(title=title, xlim=(0, 6), ylim=(4, 0), aspect=1)
        ax.set_xlabel("pixel number" if counts_pixels else "distance from the left edge")
        ax.grid(False)


def box_sizes(data: Dataset, label: str) -> None:
    """The width and height of every object, against the size of a full template."""
    objects = [o for sample in data for o in sample.objects if o.label == label]
    sizes = np.diff(np.reshape([o.box for o in objects], (-1, 2, 2)), axis=1)[:, 0]
    difficult = np.array([o.difficult for o in objects])
    _, ax = plt.subplots(figsize=(6, 3.6))
    for side, shade, text in ((96, "0.93", "fewer than 12 cells"), (50, "0.83", "too small")):
        ax.fill([8, side, side, 8], [8, 8, side, side], color=shade, zorder=0)
        ax.text(10.5, side * 0.96, text, va="top")
    ax.scatter(*sizes[~difficult].T, color=plots.PALETTE["blue"], label="exemplar")
    ax.scatter(*sizes[difficult].T, color=plots.PALETTE["red"], marker="x", label="difficult")
    ax.set(xscale="log", yscale="log", xlabel="width (pixels)", ylabel="height (pixels)")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks([10, 20, 50, 100, 200, 500])
        axis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    ax.set(xlim=(10, 520), ylim=(10, 520))
    ax.legend(loc="upper left")


def learning_curve(counts: Sequence[int], reports: Sequence[Report]) -> None:
    """AP against the number of exemplars, with 95% intervals over the test images."""
    _, ax = plt.subplots(figsize=(6, 3))
    low, high = 100 * np.array([report.bootstrap(rounds=300) for report in reports]).T
    ax.fill_between(counts, low, high, color=plots.PALETTE["blue"], alpha=0.15, linewidth=0)
    ax.plot(counts, [100 * report.ap for report in reports], "o-", color=plots.PALETTE["blue"])
    ax.set(xlabel="annotated buses", ylabel="AP on the test folder (%)", ylim=(0, 100))
    ax.set_xlim(left=0)
