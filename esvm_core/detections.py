"""What a detector returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_COLUMNS = ("boxes", "scores", "labels", "exemplars", "mirrored", "aligned_boxes")


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects found in one image, best first. Index or slice it to keep some of them.

    Attributes
    ----------
    boxes : (n, 4)
        ``(x1, y1, x2, y2)``, within the image.
    scores : (n,)
        With the default pooling, the probability that the box is an object of its class.
    labels : (n,) str
    exemplars : (n,) int
        The position in ``detector.exemplars`` of the training object that each one resembles.
    mirrored : (n,) bool
        Whether it resembles that object's mirror image.
    aligned_boxes : (n, 4)
        Where that exemplar's own box lands. Label transfer goes by these; they are not clipped.
    candidates
        Every template's answer before the final suppression, as detections of their own.
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    exemplars: np.ndarray
    mirrored: np.ndarray
    aligned_boxes: np.ndarray = field(repr=False)
    candidates: Detections | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Any) -> Detections:
        chosen = [chosen] if isinstance(chosen, int | np.integer) else chosen
        columns = {name: getattr(self, name)[chosen] for name in _COLUMNS}
        return Detections(**columns, candidates=self.candidates)

    @staticmethod
    def join(parts: Sequence[Detections]) -> Detections:
        """The detections of several classes, best first."""
        order = np.argsort(-np.concatenate([part.scores for part in parts]), kind="stable")
        columns = {
            name: np.concatenate([getattr(p, name) for p in parts])[order] for name in _COLUMNS
        }
        candidates = [part.candidates for part in parts if part.candidates is not None]
        return Detections(**columns, candidates=Detections.join(candidates) if candidates else None)
