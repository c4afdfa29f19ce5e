"""Average precision by the rules of the PASCAL VOC challenge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from esvm_core.boxes import iou
from esvm_core.data.dataset import Dataset
from esvm_core.errors import InputError

TRUE, FALSE, IGNORED = 1, 0, -1


def match(
    boxes: np.ndarray, objects: np.ndarray, difficult: np.ndarray, min_overlap: float = 0.5
) -> np.ndarray:
    """Judge one image's detections, given best first, as TRUE, FALSE or IGNORED.

    Each detection goes to the object that it overlaps most, even if a better detection has claimed
    that object: it is then a false duplicate. Detections of difficult objects are ignored.
    """
    verdicts = np.full(len(boxes), FALSE)
    if len(boxes) and len(objects):
        overlaps = iou(boxes, objects)
        close = np.flatnonzero(overlaps.max(axis=1) >= min_overlap)
        nearest = overlaps[close].argmax(axis=1)
        verdicts[close[np.unique(nearest, return_index=True)[1]]] = TRUE
        verdicts[close[difficult[nearest]]] = IGNORED
    return verdicts


def average_precision(precision: np.ndarray, recall: np.ndarray) -> float:
    """The area under the best precision reached at each recall or beyond."""
    return float(np.diff(recall, prepend=0) @ _envelope(precision))


def average_precision_11pt(precision: np.ndarray, recall: np.ndarray) -> float:
    """VOC 2007's measure: the mean of that best precision at recalls 0, 0.1, ..., 1."""
    first_reached = np.searchsorted(recall, np.arange(11) / 10)
    return float(np.append(_envelope(precision), 0)[first_reached].mean())


def _envelope(precision: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(precision[::-1])[::-1]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How well one class was detected.

    Attributes
    ----------
    scores, correct, images : (n,) arrays
        For each detection that counts, best first: its score, whether it is true, and the position
        of its image in the data set.
    positives : (images,) array
        The number of objects in each image that are not difficult.
    """

    label: str
    scores: np.ndarray
    correct: np.ndarray
    images: np.ndarray
    positives: np.ndarray = field(repr=False)

    def __repr__(self) -> str:
        return f"Evaluation({self.label!r}, ap={self.ap:.3f}, ap_11pt={self.ap_11pt:.3f})"

    @cached_property
    def precision(self) -> np.ndarray:
        """After each detection, the share of those so far that are true."""
        return np.cumsum(self.correct) / np.arange(1, len(self.correct) + 1)

    @cached_property
    def recall(self) -> np.ndarray:
        """After each detection, the share of the objects found so far."""
        return np.cumsum(self.correct) / self.positives.sum()

    @property
    def ap(self) -> float:
        """Average precision as an area, from 0 to 1."""
        return average_precision(self.precision, self.recall)

    @property
    def ap_11pt(self) -> float:
        """Average precision at eleven recalls, from 0 to 1."""
        return average_precision_11pt(self.precision, self.recall)

    def resample(self, measure: str = "ap", rounds: int = 1000, seed: int = 0) -> np.ndarray:
        """The measure ("ap" or "ap_11pt") on each of many redraws of the images, with replacement.

        One seed makes the same draws for every evaluation of one data set, so results can be
        averaged over classes or subtracted between methods. A draw without an object gives NaN.
        """
        summarise = {"ap": average_precision, "ap_11pt": average_precision_11pt}[measure]
        random, count = np.random.default_rng(seed), len(self.positives)
        # Precision peaks only at true detections, so the curve is needed nowhere else.
        hits = np.flatnonzero(self.correct)
        ranked = self.images[: hits.max(initial=-1) + 1]
        results = np.full(rounds, np.nan)
        for draw in range(rounds):
            copies = np.bincount(random.integers(count, size=count), minlength=count)
            if total := copies @ self.positives:
                found, made = np.cumsum(copies[ranked[hits]]), np.cumsum(copies[ranked])[hits]
                results[draw] = summarise(found / np.maximum(made, 1), found / total)
        return results

    def bootstrap(
        self, measure: str = "ap", rounds: int = 1000, seed: int = 0, level: float = 0.95
    ) -> tuple[float, float]:
        """The interval that holds the middle ``level`` of the results of `resample`."""
        return middle(self.resample(measure, rounds, seed), level)


def middle(draws: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    """The interval that holds the middle ``level`` of the draws that are not NaN."""
    low, high = np.nanquantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def score_detections(
    data: Dataset,
    label: str,
    boxes_per_image: Sequence[np.ndarray],
    scores_per_image: Sequence[np.ndarray],
    min_overlap: float = 0.5,
) -> Evaluation:
    """Compare one class's detections with a data set's annotations.

    Parameters
    ----------
    boxes_per_image, scores_per_image : sequences of (n, 4) and (n,) arrays
        One entry for each sample of ``data``. Detections may come in any order.
    min_overlap : float
        The intersection over union from which a detection is close enough.
    """
    label = data.find_label(label)
    if not len(data) == len(boxes_per_image) == len(scores_per_image):
        raise InputError(f"boxes and scores are needed for each of the {len(data)} images")
    ranked, judged, positives = [], [], []
    for sample, boxes, scores in zip(data, boxes_per_image, scores_per_image, strict=True):
        boxes, scores = np.asarray(boxes, float).reshape(-1, 4), np.asarray(scores, float)
        if scores.shape != (len(boxes),) or np.isnan(scores).any():
            raise InputError(f"{sample.name}: each box needs one score that is a number")
        order = np.argsort(-scores, kind="stable")
        difficult = np.array([o.difficult for o in sample.objects if o.label == label], bool)
        ranked.append(scores[order])
        judged.append(match(boxes[order], sample.boxes(label), difficult, min_overlap))
        positives.append(np.count_nonzero(~difficult))
    if not any(positives):
        raise InputError(f"{data.name}: every {label!r} is marked difficult, so AP is undefined")
    scores, verdicts = np.concatenate(ranked), np.concatenate(judged)
    images = np.repeat(np.arange(len(data)), [len(found) for found in ranked])
    order = np.argsort(-scores, kind="stable")
    order = order[verdicts[order] != IGNORED]
    return Evaluation(
        label, scores[order], verdicts[order] == TRUE, images[order], np.array(positives)
    )
