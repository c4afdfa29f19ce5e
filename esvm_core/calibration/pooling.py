"""What a class has learned about its hits, and the four ways of pooling them into detections."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from esvm_core import threads
from esvm_core.arrays import Arrays, checked
from esvm_core.boxes import clip, iou, nms
from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.cooccurrence import Cooccurrence
from esvm_core.calibration.platt import fit_sigmoid, probabilities
from esvm_core.calibration.voting import EVIDENCE, Votes, Weighing, best_aligned
from esvm_core.errors import InputError

POOLINGS = ("default", "paper", "platt", "raw")
FINAL_OVERLAP = 0.3


class Scanned(NamedTuple):
    """One image of the calibration set."""

    candidates: Candidates
    from_here: np.ndarray  # marks candidates whose exemplar was cut from this very image
    objects: np.ndarray  # the real boxes of the class
    size: tuple[int, int]  # height and width
    stands_for: float = (
        1.0  # images; above 1 when only some of those without the class were scanned
    )

    def overlaps(self) -> np.ndarray:
        """Each candidate's best intersection over union with a real object."""
        return iou(clip(self.candidates.boxes, *self.size), self.objects).max(axis=1, initial=0)


def fit_sigmoids(images: Sequence[Scanned], exemplars: int) -> np.ndarray:
    """Platt's (α, β) for each exemplar, from its own and its mirror image's candidates."""
    overlaps = [image.overlaps() for image in images]
    owners = np.concatenate([image.candidates.templates % exemplars for image in images])
    columns = (
        np.concatenate([image.candidates.scores for image in images]),
        np.concatenate(overlaps),
        np.repeat([image.stands_for for image in images], list(map(len, overlaps))),
    )
    groups = np.split(
        np.argsort(owners, kind="stable"),
        np.bincount(owners, minlength=exemplars).cumsum()[:-1],
    )
    return np.array([fit_sigmoid(*(column[own] for column in columns)) for own in groups])


class Pooled(NamedTuple):
    """The outcome for one image."""

    scores: np.ndarray  # of every candidate
    boxes: np.ndarray  # of every candidate
    kept: np.ndarray  # the candidates that survive suppression, best first
    names: np.ndarray  # for each of those, the candidate whose exemplar it reports


@dataclass(frozen=True, eq=False)
class Calibration:
    """Learned for one search method. A model from the original may lack any part.

    Attributes
    ----------
    sigmoids : (N, 2) or None
        Platt's α and β; a mirrored template shares its exemplar's.
    """

    sigmoids: np.ndarray | None = None
    cooccurrence: Cooccurrence | None = None
    weighing: Weighing = Weighing()

    @staticmethod
    def fit(images: Sequence[Scanned], exemplars: int) -> Calibration:
        """Learn all three parts from the candidates of annotated images."""
        # An exemplar finds itself with a score that no new image will give, so those hits are out.
        held_out = [image.candidates.only(~image.from_here) for image in images]
        truths = [image.overlaps()[~image.from_here] for image in images]
        cooccurrence = Cooccurrence.fit(zip(held_out, truths, strict=True), 2 * exemplars)

        def examples(i: int) -> tuple[np.ndarray, np.ndarray]:
            return Votes.of(held_out[i], *images[i].size).examples(
                images[i].objects, *images[i].size
            )

        rows = list(threads.spread(examples, range(len(images))))
        weighing = Weighing.fit(rows, [image.stands_for for image in images])
        return Calibration(fit_sigmoids(images, exemplars), cooccurrence, weighing)

    def pool(self, candidates: Candidates, height: int, width: int, pooling: str) -> Pooled:
        """Score an image's candidates and suppress all but the best of those that overlap.

        "raw" keeps the SVM scores, "platt" passes them through the sigmoids, and "paper" rescores
        by co-occurrence; each falls back on the one before if its part is missing. "default" votes.
        """
        if pooling not in POOLINGS:
            raise InputError(f"there is no pooling {pooling!r}; choose from: {', '.join(POOLINGS)}")
        scores, boxes = candidates.scores.astype(float), candidates.boxes
        if pooling == "default":
            votes = Votes.of(candidates, height, width)
            scores = self.weighing.probabilities(votes)
            kept = nms(votes.boxes, scores, FINAL_OVERLAP)
            return Pooled(
                scores, votes.boxes, kept, best_aligned(boxes, candidates.scores, votes.boxes[kept])
            )
        if pooling == "paper" and self.cooccurrence is not None:
            scores = self.cooccurrence.rescore(candidates)
        elif pooling != "raw" and self.sigmoids is not None:
            scores = probabilities(scores, self.sigmoids[candidates.templates % len(self.sigmoids)])
        kept = nms(boxes, scores, FINAL_OVERLAP)
        return Pooled(scores, boxes, kept, kept)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that a model file holds."""
        arrays = {"weighing-weights": self.weighing.weights, "weighing-sizes": self.weighing.sizes}
        if self.sigmoids is not None:
            arrays["sigmoids"] = self.sigmoids
        if self.cooccurrence is not None:
            arrays |= {f"cooccurrence-{k}": v for k, v in self.cooccurrence._asdict().items()}
        return arrays

    @staticmethod
    def from_arrays(arrays: Arrays, exemplars: int) -> Calibration:
        """Check and read the result of ``to_arrays``."""
        weighing = Weighing(
            checked(arrays, "weighing-weights", np.float64, (len(EVIDENCE),), -1e6, 1e6),
            checked(arrays, "weighing-sizes", np.float64, (2,), -1e3, 1e3),
        )
        sigmoids = cooccurrence = None
        if "sigmoids" in arrays:
            sigmoids = checked(arrays, "sigmoids", np.float64, (exemplars, 2), -1e9, 1e9)
        if "cooccurrence-values" in arrays:
            values = checked(arrays, "cooccurrence-values", np.float32, (None,), 0, 1e9)
            cooccurrence = Cooccurrence(
                checked(
                    arrays, "cooccurrence-starts", np.int64, (2 * exemplars + 1,), 0, len(values)
                ),
                checked(
                    arrays, "cooccurrence-columns", np.int32, values.shape, 0, 2 * exemplars - 1
                ),
                values,
            )
        return Calibration(sigmoids, cooccurrence, weighing)
