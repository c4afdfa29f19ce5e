"""Pictures for the chapter on windows and HOG pyramids."""

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from skimage import data

from esvm_book.page import panels
from esvm_core import plots
from esvm_core.features import Level


def collage() -> np.ndarray:
    """Four photographs in 500 × 375 pixels. One is a second, dimmer view of the motorcycle."""
    page = Image.new("RGB", (500, 375))
    for photograph, (x1, y1, x2, y2) in [
        (data.coffee(), (0, 0, 260, 190)),
        (data.astronaut()[:405], (260, 0, 500, 190)),
        (data.chelsea(), (0, 190, 226, 375)),
        ((data.stereo_motorcycle()[1] * 0.55).astype(np.uint8), (226, 190, 500, 375)),
    ]:
        page.paste(Image.fromarray(photograph).resize((x2 - x1, y2 - y1)), (x1, y1))
    return np.asarray(page)


def gradients(image: np.ndarray, magnitude: np.ndarray, direction: np.ndarray) -> None:
    """An image, the strength of its gradients, and their direction as a colour."""
    axes = panels(3, height=2.1, titles=["image", "gradient magnitude", "gradient direction"])
    strength = np.minimum(magnitude / 0.5, 1)
    hues = plt.get_cmap("twilight_shifted")(direction / 18)[..., :3]
    faded = 1 - np.minimum(2 * strength[..., None], 1) * (1 - hues)
    for ax, picture in zip(axes, [image, strength, faded], strict=True):
        plots.show_image(picture, ax)


def one_cell(image: np.ndarray, histograms: np.ndarray, row: int, column: int) -> None:
    """Where a cell is, its pixels and its histogram."""
    _, (whole, close, bars) = plt.subplots(1, 3, figsize=(8, 2.3), width_ratios=[3, 2, 3])
    x, y = 8 * column, 8 * row
    plots.draw_boxes([x, y, x + 8, y + 8], plots.show_image(image, whole))
    plots.draw_boxes([4, 4, 12, 12], plots.show_image(image[y - 4 : y + 12, x - 4 : x + 12], close))
    bars.bar(20 * np.arange(18), histograms[row, column], width=16)
    bars.set(xlabel="gradient direction (degrees)", ylabel="votes", xticks=range(0, 360, 90))


def levels(pyramid: list[Level], chosen: list[int], rows: int, columns: int) -> None:
    """Some levels at their true relative size, each with a window of the same number of cells."""
    widths = [pyramid[index].cells.shape[1] for index in chosen]
    _, axes = plt.subplots(1, len(chosen), figsize=(8, 3.1), width_ratios=widths)
    for ax, index in zip(axes, chosen, strict=True):
        plots.show_image(plots.glyphs(pyramid[index].cells, size=9), ax)
        plots.draw_boxes(9 * np.array([1, 1, 1 + columns, 1 + rows]), ax, linewidth=1.5)
        ax.set(title=f"level {index}", anchor="S")


def score_map(image: np.ndarray, scores: np.ndarray, box: np.ndarray, highest: float) -> None:
    """The scores of one level's windows, and the best of those windows in the image."""
    left, right = panels(2, height=2.9, titles=["score of each window", "the best of them"])
    plt.colorbar(left.imshow(scores, vmin=0, vmax=highest), ax=left, label="score", shrink=0.8)
    plots.draw_boxes(box, plots.show_image(image, right), captions=[f"{scores.max():.1f}"])
    plt.gcf().set_layout_engine("none")  # the frames of a slider must not move
    left.set_position((0.01, 0.04, 0.42, 0.86))
    plt.gcf().axes[-1].set_position((0.44, 0.1, 0.015, 0.75))
    right.set_position((0.55, 0.04, 0.44, 0.86))
