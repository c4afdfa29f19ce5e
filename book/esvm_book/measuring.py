"""Pictures for the chapter on measuring a detector."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np

from esvm_book.page import panels
from esvm_core import plots
from esvm_core.data.dataset import Sample
from esvm_core.metrics import Evaluation
from esvm_core.plots import PALETTE


def against_truth(ax: plt.Axes, sample: Sample, boxes: np.ndarray, scores: np.ndarray) -> None:
    """A scene with its annotated buses dashed in white, and some detections."""
    plots.show_image(sample.image(), ax)
    plots.draw_boxes(sample.boxes("bus"), ax, "white", linestyle="--", linewidth=1.2)
    plots.draw_boxes(boxes, ax, captions=[f"{score:.2f}" for score in scores], linewidth=1.5)


def overlaps(sample: Sample, truth: np.ndarray, boxes: np.ndarray, values: np.ndarray) -> None:
    """One panel for each guess at an object's box."""
    titles = [f"IoU {value:.2f}" for value in values]
    for ax, box in zip(panels(len(boxes), height=1.8, titles=titles), boxes, strict=True):
        plots.show_image(sample.image(), ax)
        plots.draw_boxes(truth, ax, "white", linestyle="--", linewidth=1.2)
        plots.draw_boxes(box, ax, linewidth=1.5)


def two_averages(precision: np.ndarray, recall: np.ndarray, aps: Sequence[float]) -> None:
    """A precision-recall curve twice: with the area under its envelope, and with 11 samples."""
    _, (left, right) = plt.subplots(1, 2, sharey=True, figsize=(8, 3))
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    left.stairs(envelope, [0, *recall], fill=True, color=PALETTE["sky"], alpha=0.5)
    stops = np.arange(11) / 10
    samples = [precision[recall >= stop].max(initial=0) for stop in stops]
    right.vlines(stops, 0, samples, color=PALETTE["orange"])
    right.plot(stops, samples, "s", color=PALETTE["orange"], clip_on=False)
    for ax, name, ap in zip((left, right), ("area", "11-point"), aps, strict=True):
        ax.plot(recall, precision, "k.-", linewidth=1)
        ax.set(title=f"{name} AP: {100 * ap:.1f}", xlabel="recall", xlim=(-0.02, 1), ylim=(0, 1.05))
    left.set_ylabel("precision")


def at_rank(result: Evaluation, count: int) -> None:
    """The ranked detections down to some rank, and the point on the curve that they make."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3), width_ratios=[3, 2])
    scores, correct = result.scores[:100], result.correct[:100]
    ranks = 1 + np.arange(len(scores))
    for chosen, name, colour in [(correct, "true", "blue"), (~correct, "false", "orange")]:
        left.vlines(ranks[chosen], 0, scores[chosen], PALETTE[colour], label=name, linewidth=2)
    left.axvspan(count + 0.5, 101, color="white", alpha=0.75, zorder=3)
    left.axvline(count + 0.5, color="black", linewidth=1, zorder=4)
    left.set(xlabel="rank of the detection", ylabel="score", xlim=(0, 101))
    left.legend(loc="upper right")
    right.plot(result.recall, result.precision, color=plots.METHOD_COLOURS["exhaustive"])
    right.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.05))
    last = min(count, len(result.recall)) - 1
    right.plot(result.recall[last], result.precision[last], "o", color=PALETTE["red"], markersize=9)
