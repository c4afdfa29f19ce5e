"""Linear templates of many shapes, each centred in the same frame of 12 × 12 cells."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from esvm_core.boxes import mirror_boxes
from esvm_core.errors import InputError
from esvm_core.features import FRAME, mirror
from esvm_core.features.hog import CHANNELS


def centred_extent(rows: int, columns: int) -> np.ndarray:
    """The cells ``(x1, y1, x2, y2)`` that a template of this shape takes in the frame."""
    left, top = (FRAME - columns) // 2, (FRAME - rows) // 2
    return np.array([left, top, left + columns, top + rows])


@dataclass(frozen=True, eq=False)
class Templates:
    """n templates. Template i gives a window x the score ``(weights[i] * x).sum() + biases[i]``.

    Attributes
    ----------
    weights : (n, 12, 12, 31) float32
        Zero outside the extent. Distance functions have 31 more channels, for squared features.
    biases : (n,) float32
    extents : (n, 4) int64
        The rectangle of cells ``(x1, y1, x2, y2)`` that each template uses.
    boxes : (n, 4) float64
        Where the exemplar's own box lies in the frame, in cells.
    """

    weights: np.ndarray
    biases: np.ndarray
    extents: np.ndarray
    boxes: np.ndarray

    def __post_init__(self) -> None:
        count, extents = len(self.biases), self.extents
        shapes = [(count, FRAME, FRAME, groups * CHANNELS) for groups in (1, 2)]
        if self.weights.shape not in shapes or not extents.shape == self.boxes.shape == (count, 4):
            raise InputError(f"{count} templates need weights {shapes[0]} and 4 numbers a box")
        if extents.dtype.kind != "i" or ((extents < 0) | (extents > FRAME)).any():
            raise InputError(f"extents are whole numbers of cells from 0 to {FRAME}")

    def __len__(self) -> int:
        return len(self.biases)

    def __getitem__(self, chosen: Any) -> Templates:
        """Some of the templates, by number, slice, index array or mask."""
        chosen = [chosen] if isinstance(chosen, int | np.integer) else chosen
        return Templates(*(getattr(self, part.name)[chosen] for part in fields(self)))

    @staticmethod
    def join(parts: Sequence[Templates]) -> Templates:
        """Several sets of templates, one after another."""
        names = (part.name for part in fields(Templates))
        return Templates(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))

    def cropped(self, index: int) -> np.ndarray:
        """The weights of one template in its own shape."""
        left, top, right, bottom = self.extents[index]
        return self.weights[index, top:bottom, left:right]

    def mirrored(self) -> Templates:
        """The templates that answer to the mirror images of what these answer to."""
        groups = np.split(self.weights, self.weights.shape[3] // CHANNELS, axis=3)
        weights = np.concatenate([mirror(group) for group in groups], axis=3)
        extents, boxes = mirror_boxes(self.extents, FRAME), mirror_boxes(self.boxes, FRAME)
        return Templates(weights, self.biases, extents, boxes)

    def with_mirrors(self) -> Templates:
        """2n templates: number n + i is the mirror image of number i."""
        return Templates.join([self, self.mirrored()])

    def score(self, features: np.ndarray) -> np.ndarray:
        """The (m, n) scores of m windows (m, 12, 12, 31), by a plain matrix product."""
        if self.weights.shape[3] > CHANNELS:
            features = np.concatenate([features, features**2], axis=3)
        flat = self.weights.reshape(len(self), -1)
        return features.reshape(-1, flat.shape[1]) @ flat.T + self.biases
