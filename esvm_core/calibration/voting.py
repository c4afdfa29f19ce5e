"""The default pooling: neighbours vote on each box, and a small model weighs their evidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from esvm_core.boxes import area, clip, iou, nms, pair_iou
from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.kernels.runtime import kernel

#: What is known about a candidate; a vote is a neighbour's score + 1. The numbers are the mean and
#: standard deviation of each weight's prior, which is all that a tiny data set has to go by.
EVIDENCE = {
    "constant": (-2.0, 5.0),
    "log of the votes' sum": (1.0, 0.3),
    "log of their number": (0.3, 0.3),
    "strongest vote": (3.0, 1.0),
    "mean overlap with the voters": (0.0, 1.5),
    "log of the sum over the best neighbour's": (0.0, 0.4),
    "log of the image's best sum": (0.0, 0.3),
    "share of the box inside the image": (0.0, 2.0),
    "size in the image": (0.0, 1.0),
    "that size squared": (0.0, 0.5),
}
_PRIOR, _LEEWAY = np.array(list(EVIDENCE.values())).T
_NEAR_DUPLICATE = 0.7  # candidates this alike count once in training


class Votes(NamedTuple):
    """Each candidate's box after voting, and its evidence without the last, squared, entry."""

    boxes: np.ndarray
    evidence: np.ndarray

    @staticmethod
    def of(candidates: Candidates, height: int, width: int) -> Votes:
        """Let each candidate's neighbours vote."""
        voted, tallies = _tally(candidates.boxes, candidates.scores, *candidates.neighbours())
        total, number, strongest, overlap, best_nearby = tallies
        support, covered = np.log(total + 0.01), area(candidates.boxes)
        evidence = [
            np.ones(len(total)),
            support,
            np.log(number),
            strongest,
            overlap,
            support - np.log(best_nearby + 0.01),
            np.full(len(total), support.max(initial=-5)),
            area(clip(candidates.boxes, height, width)) / covered,
            1 + np.log(covered / (height * width)) / 2,  # 0 at a third of the image's side
        ]
        return Votes(voted, np.column_stack(evidence))

    def examples(
        self, objects: np.ndarray, height: int, width: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Evidence to learn from, and whether each row's box is one of the real ``objects``."""
        distinct = nms(self.boxes, self.evidence[:, 1], _NEAR_DUPLICATE, "iou")
        overlaps = iou(clip(self.boxes[distinct], height, width), objects).max(axis=1, initial=0)
        return self.evidence[distinct], overlaps >= POSITIVE_OVERLAP


class Weighing(NamedTuple):
    """A logistic regression on ``EVIDENCE``. Sizes are held to the range seen in training."""

    weights: np.ndarray = _PRIOR
    sizes: np.ndarray = np.zeros(2)

    @staticmethod
    def fit(examples: Sequence[tuple[np.ndarray, np.ndarray]], counts: Sequence[float]) -> Weighing:
        """The most probable weights, given ``Votes.examples`` that each stand for some images."""
        from scipy.optimize import minimize
        from scipy.special import expit

        if not any(true.any() for _, true in examples):
            return Weighing()
        evidence, true = map(np.concatenate, zip(*examples, strict=True))
        count = np.repeat(counts, [len(rows) for rows, _ in examples])
        bounded = Weighing(sizes=np.quantile(evidence[:, -1], [0.02, 0.995]))
        rows = bounded._completed(evidence)

        def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
            logits = rows @ (_PRIOR + _LEEWAY * shift)
            misfit = count @ (np.logaddexp(0, logits) - true * logits)
            return misfit + shift @ shift / 2, (
                count * (expit(logits) - true)
            ) @ rows * _LEEWAY + shift

        # More or stronger votes must never count against a box.
        limits = [(-m / s if m > 0 else None, None) for m, s in EVIDENCE.values()]
        shift = minimize(loss, np.zeros(len(_PRIOR)), jac=True, bounds=limits).x
        return bounded._replace(weights=_PRIOR + _LEEWAY * shift)

    def _completed(self, evidence: np.ndarray) -> np.ndarray:
        size = np.clip(evidence[:, -1], *self.sizes)
        return np.column_stack([evidence[:, :-1], size, size**2])

    def probabilities(self, votes: Votes) -> np.ndarray:
        """How likely each voted box is to be an object."""
        return np.exp(-np.logaddexp(0, -self._completed(votes.evidence) @ self.weights))


@kernel
def best_aligned(boxes: np.ndarray, scores: np.ndarray, voted: np.ndarray) -> np.ndarray:
    """For each voted box, the candidate that will name it: a strong one that fits it closely."""
    names = np.zeros(len(voted), np.int64)
    for i in range(len(voted)):
        best = 0.0
        for k in range(len(boxes)):
            if boxes[k, 0] < voted[i, 2] and boxes[k, 2] > voted[i, 0]:
                merit = (scores[k] + 1.001) * pair_iou(voted, i, boxes, k) ** 4
                if merit > best:
                    best, names[i] = merit, k
    return names


@kernel
def _tally(
    boxes: np.ndarray, scores: np.ndarray, starts: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    voted, tallies = np.empty((len(boxes), 4)), np.zeros((5, len(boxes)))
    for j in range(len(boxes)):
        total = strongest = overlap = x1 = y1 = x2 = y2 = 0.0
        for k in members[starts[j] : starts[j + 1]]:
            vote = scores[k] + 1 + 1e-6
            total, strongest = total + vote, max(strongest, vote)
            overlap += vote * pair_iou(boxes, j, boxes, k)
            x1, y1 = x1 + vote * boxes[k, 0], y1 + vote * boxes[k, 1]
            x2, y2 = x2 + vote * boxes[k, 2], y2 + vote * boxes[k, 3]
        voted[j] = x1 / total, y1 / total, x2 / total, y2 / total
        tallies[0, j], tallies[1, j] = total, starts[j + 1] - starts[j]
        tallies[2, j], tallies[3, j] = strongest, overlap / total
    for j in range(len(boxes)):
        for k in members[starts[j] : starts[j + 1]]:
            tallies[4, j] = max(tallies[4, j], tallies[0, k])
    return voted, tallies
