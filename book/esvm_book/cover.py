"""The picture on the front page. ``python -m esvm_book.cover`` redraws book/_static/cover.jpg."""

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageOps

import esvm_core as esvm
from esvm_book.page import panels
from esvm_book.paths import BOOK
from esvm_book.trained import scene_detector
from esvm_core import plots
from esvm_core.boxes import iou
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.transfer import LabelMap, class_iou, confusion, paint, transfer
from esvm_core.transfer.drawing import closeup, overlay

TITLES = ["1. a new image", "2. the template that fired", "3. its exemplar", "4. label transfer"]


def story(
    axes: list[plt.Axes], detector: esvm.Detector, sample: Sample, name: str, data: Dataset
) -> None:
    """From a scene's best detection to its template, its exemplar and the attachment `name`."""
    best = detector.detect(sample.image())[0]
    exemplar, mirrored = detector.exemplars[best.exemplars[0]], bool(best.mirrored[0])
    weights = detector.weights(best.exemplars[0])
    source = Image.fromarray(next(s for s in data if s.name == exemplar.source).image())
    (carried,) = transfer(detector, best, name)
    assert carried is not None

    plots.show_detections(sample.image(), best, axes[0])
    strokes = Image.fromarray(
        plots.glyphs(esvm.mirror(weights) if mirrored else weights).astype("f")
    )
    plots.show_image(
        np.asarray(ImageOps.pad(strokes, (sample.width, sample.height))).clip(0), axes[1]
    )
    labelled = closeup(source, exemplar.box, [exemplar.attachments[name]], mirrored)
    plots.show_image(np.asarray(labelled), axes[2])
    result = overlay(Image.fromarray(sample.image()), carried, best.aligned_boxes[0])
    plots.show_image(np.asarray(result), axes[3])

    size, corners = np.array([sample.width, sample.height]), best.boxes[0].reshape(2, 2)
    view = size * min(1.5 * (np.ptp(corners, axis=0) / size).max(), 1)
    left, top = (corners.mean(axis=0) - view / 2).clip(0, size - view)
    for ax in (axes[0], axes[3]):
        ax.set(xlim=(left, left + view[0]), ylim=(top + view[1], top))


def showpiece(detector: esvm.Detector, data: Dataset) -> Sample:
    """A scene in which a confident detection transfers two large faces accurately."""
    (label,) = detector.labels

    def merit(sample: Sample) -> float:
        best, shape = detector.detect(sample.image())[:1], (sample.height, sample.width)
        if len(best) == 0:
            return 0
        objects = [o for o in sample.objects if o.label == label]
        real = objects[iou(best.boxes, sample.boxes(label)).argmax()]
        guess, truth = transfer(detector, best, "faces")[0], real.attachments()["faces"]
        assert isinstance(guess, LabelMap) and isinstance(truth, LabelMap)
        painted = paint(truth, real.box, shape), paint(guess, best.aligned_boxes[0], shape)
        counts = confusion(*painted, classes=len(truth.names))
        merits = np.diagonal(counts) ** 0.5 * np.nan_to_num(class_iou(counts)) ** 2
        return np.sort(merits[1:])[-2] * best.scores[0]

    return max(data.containing(label), key=merit)


if __name__ == "__main__":
    grid = panels(4, rows=2, height=1.62, titles=TITLES)
    for row, label, attachment in [(grid[:4], "bus", "faces"), (grid[4:], "car", "mesh")]:
        model = scene_detector(label)
        chosen = showpiece(model, esvm.scenes("test"))
        story(row, model, chosen, attachment, esvm.scenes("trainval"))
    plt.savefig(BOOK / "_static" / "cover.jpg", dpi=190, pil_kwargs={"quality": 88})
