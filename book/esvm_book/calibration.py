"""Pictures for the chapter on calibration."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from esvm_book.page import panels
from esvm_core import Detector, plots
from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.platt import probabilities
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.plots import PALETTE
from esvm_core.transfer.drawing import closeup

POOLING_COLOURS = {
    "raw": "#999999",
    "platt": PALETTE["sky"],
    "paper": PALETTE["black"],
    "default": PALETTE["green"],
}


def portrait(detector: Detector, data: Dataset, template: int) -> np.ndarray:
    """A template's training object, mirrored if the template is."""
    mirrored, index = divmod(template, len(detector.exemplars))
    exemplar = detector.exemplars[index]
    image = next(sample for sample in data if sample.name == exemplar.source).image()
    return np.asarray(closeup(Image.fromarray(image), exemplar.box, mirrored=bool(mirrored)))


def responses(
    portraits: Sequence[np.ndarray],
    hits: Sequence[tuple[np.ndarray, np.ndarray]],
    sigmoids: np.ndarray | None = None,
) -> None:
    """The scores of some exemplars' true and false hits, and optionally their sigmoids."""
    _, (tops, bottoms) = plt.subplots(2, len(hits), figsize=(8, 3.7), height_ratios=[2, 3])
    random, line = np.random.default_rng(0), np.linspace(-1, -0.5, 200)
    for i, (ax, (scores, true)) in enumerate(zip(bottoms, hits, strict=True)):
        plots.show_image(portraits[i], tops[i])
        colours = np.where(true, PALETTE["blue"], PALETTE["orange"])
        ax.scatter(scores, true + random.uniform(-0.08, 0.08, len(true)), 7, colours, alpha=0.6)
        ax.set(xlabel="raw score", xlim=(-1.02, -0.5), ylim=(-0.15, 1.15))
        if sigmoids is None:
            ax.set_yticks([0, 1], ["false", "true"])
        else:
            ax.plot(line, probabilities(line, sigmoids[i]), color="black")
            ax.set_ylabel("" if i else "probability")


def contexts(sample: Sample, found: Candidates, agree: np.ndarray, pair: Sequence[int]) -> None:
    """Two candidates, each with the candidates that agree with it."""
    titles = [f"score {found.scores[j]:.2f}, {agree[j].sum()} in agreement" for j in pair]
    for ax, j in zip(panels(2, height=3, titles=titles), pair, strict=True):
        plots.show_image(sample.image(), ax)
        plots.draw_boxes(found.boxes[agree[j]], ax, PALETTE["sky"], linewidth=0.5)
        plots.draw_boxes(found.boxes[j], ax)


def matrix(values: np.ndarray, angles: np.ndarray, portraits: Sequence[np.ndarray]) -> None:
    """M in order of viewing angle, beside one template and those that support it most."""
    layout = "M00;M12;M34"
    _, axes = plt.subplot_mosaic(layout, figsize=(8, 3.9), width_ratios=[3.2, 1, 1])
    order = np.argsort(angles)
    shown = axes["M"].imshow(values[order][:, order], "magma", vmax=np.quantile(values, 0.995))
    plt.colorbar(shown, ax=axes["M"], shrink=0.7)
    ticks = np.linspace(0, len(order) - 1, 5).astype(int)
    names = [f"{angle:.0f}°" for angle in angles[order][ticks]]
    axes["M"].set_xticks(ticks, names)
    axes["M"].set_yticks(ticks, names)
    axes["M"].set(xlabel="supporting template, by yaw", ylabel="supported template, by yaw")
    for i, picture in enumerate(portraits):
        plots.show_image(picture, axes[str(i)]).set_title("supporter" if i else "a template")
