"""Segmentation by letting every exemplar that fires vote with its mask.

References
----------
Becattini, Seidenari and Del Bimbo (2017), section 6.2.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from esvm_core.boxes import iou
from esvm_core.detections import Detections
from esvm_core.errors import InputError
from esvm_core.kernels.runtime import kernel
from esvm_core.transfer.attachments import LabelMap, Mask
from esvm_core.transfer.carry import require, transfer

if TYPE_CHECKING:
    from esvm_core.detector import Detector

# Chosen on VOC's val buses by data_scripts.transfer_experiments.
THRESHOLD, FLOOR = -0.7, 0.1
VOTERS = 16  # for each detection
_WHOLE_BOX = Mask(np.ones((1, 1)))


@kernel
def _add(canvas: np.ndarray, pixels: np.ndarray, box: np.ndarray, weight: float) -> None:
    """Add ``weight * pixels``, stretched over ``box`` by nearest neighbour, to the canvas."""
    x1, y1, x2, y2 = box
    # A pixel belongs to the box if its centre does.
    left, right = int(max(np.ceil(x1 - 0.5), 0)), int(min(np.ceil(x2 - 0.5), canvas.shape[1]))
    top, bottom = int(max(np.ceil(y1 - 0.5), 0)), int(min(np.ceil(y2 - 0.5), canvas.shape[0]))
    if left >= right:
        return
    rows, columns = pixels.shape
    source = (np.arange(left, right) + 0.5 - x1) * columns / (x2 - x1)
    source = np.minimum(source, columns - 1).astype(np.uint32)
    for y in range(top, bottom):
        row = pixels[min(int((y + 0.5 - y1) * rows / (y2 - y1)), rows - 1)]
        target = canvas[y, left:right]
        for x in range(len(target)):
            target[x] += np.float32(weight) * row[source[x]]


def _stamp(canvas: np.ndarray, pixels: np.ndarray, box: ArrayLike, weight: float) -> None:
    """`_add` on arguments of one type, so that it is compiled only once."""
    _add(canvas, pixels.astype(np.uint8, order="C"), np.array(box, float), float(weight))


def _blank(shape: tuple[int, ...]) -> np.ndarray:
    if np.shape(shape) not in [(2,), (3,)] or min(shape) < 1:
        raise InputError("a shape is (height, width), such as image.shape")
    return np.zeros(shape[:2], np.float32)


def paint(attachment: Mask | LabelMap, box: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """An image of ``shape`` that shows the attachment stretched over ``box``, and 0 elsewhere."""
    if not isinstance(attachment, Mask | LabelMap):
        raise InputError(f"only a Mask or a LabelMap has pixels, not {type(attachment).__name__}")
    if np.shape(box) != (4,) or not (np.abs(box) < 2**31).all():
        raise InputError(f"a box must be four finite numbers (x1, y1, x2, y2), not {box!r}")
    canvas = _blank(shape)
    _stamp(canvas, attachment.pixels, box, 1)
    return canvas.astype(attachment.pixels.dtype)


def choose_voters(
    detector: Detector, found: Detections, name: str = "mask", count: int = VOTERS
) -> Detections:
    """For each detection, the ``count`` hits with a mask that fit it best. They share its score.

    A detection that no such hit supports votes for itself.
    """
    hits = found if found.candidates is None else found.candidates
    has_mask = [name in detector.exemplars[index].attachments for index in hits.exemplars.tolist()]
    hits = hits[np.array(has_mask, bool)]
    groups = [hits[:0]]
    for index, box in enumerate(found.boxes):
        fit = iou(box[None], hits.boxes)[0] * (hits.labels == found.labels[index])
        near = np.flatnonzero(fit >= 0.5)
        fit = iou(box[None], hits.aligned_boxes[near])[0]
        group = hits[near[np.argsort(-fit, kind="stable")[:count]]] if len(near) else found[index]
        shares = np.full(len(group), found.scores[index] / len(group))
        groups.append(replace(group, scores=shares, candidates=None))
    return Detections.join(groups)


def accumulate(
    detector: Detector, voters: Detections, shape: tuple[int, ...], name: str = "mask"
) -> np.ndarray:
    """The float32 sum of the voters' masks, each weighted by its score if that is positive.

    An exemplar without a mask votes for its whole box.
    """
    votes = _blank(shape)
    masks = transfer(detector, voters, name)
    for mask, box, score in zip(masks, voters.aligned_boxes, voters.scores, strict=True):
        if not isinstance(mask, Mask | None):
            raise InputError(f"{name!r} must be a Mask, not a {type(mask).__name__}")
        if score > 0:
            _stamp(votes, (mask or _WHOLE_BOX).pixels, box, score)
    return votes


def rescale(votes: np.ndarray) -> np.ndarray:
    """Votes on a scale from -1, for none, to 1, for the most in this image."""
    return votes * (2 / (votes.max() or 1)) - 1


def segment(
    detector: Detector,
    found: Detections,
    shape: tuple[int, ...],
    label: str | None = None,
    *,
    threshold: float = THRESHOLD,
    floor: float = FLOOR,
    name: str = "mask",
) -> np.ndarray:
    """Which pixels of the searched image show the detected objects.

    Parameters
    ----------
    detector, found
        A detector with masks, and what it found by any search method.
    shape
        The image's shape.
    label
        Segment this class only.
    threshold
        From -1 to 1, on the rescaled votes. Higher gives smaller masks.
    floor
        Detections that score less have no vote, so that an image without the object gets an empty
        mask. The default suits the default pooling, whose scores are probabilities.
    name
        The attachment that holds the masks.

    Returns
    -------
    (height, width) bool array
    """
    require(detector, name)
    if not -1 <= threshold <= 1:
        raise InputError(f"the threshold must be from -1 to 1, not {threshold}")
    if label is not None:
        found = found[found.labels == detector[label].label]
    voters = choose_voters(detector, found[found.scores >= floor], name)
    return rescale(accumulate(detector, voters, shape, name)) > threshold


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int = 2) -> np.ndarray:
    """Entry [t, p] counts the pixels of true class t given class p. A negative truth is ignored."""
    truth, predicted = np.asarray(truth, int), np.asarray(predicted, int)
    if truth.shape != predicted.shape:
        raise InputError(f"cannot compare shapes {truth.shape} and {predicted.shape}")
    if max(truth.max(initial=0), predicted.max(initial=0)) >= classes or (predicted < 0).any():
        raise InputError(f"classes must be numbered from 0 to {classes - 1}")
    pairs = (truth * classes + predicted)[truth >= 0]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def class_iou(counts: np.ndarray) -> np.ndarray:
    """Equation 12, tp / (tp + fp + fn), for each class of a `confusion` summed over all images."""
    right = np.diagonal(counts, axis1=-2, axis2=-1)
    with np.errstate(invalid="ignore"):  # NaN for a class that is neither there nor predicted
        return right / (counts.sum(axis=-1) + counts.sum(axis=-2) - right)
