"""What a search returns: the windows on which each template scored best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from esvm_core.errors import InputError
from esvm_core.features import FRAME, Canvas
from esvm_core.kernels import shortlist
from esvm_core.ordering import in_order

MARGIN = -1.0  # an SVM pushes its negatives below this score; only windows above it are hits


class Shortlists:
    """For each of ``count`` templates, its ``length`` best windows with scores above ``floor``.

    ``bonus[level]`` is first added to the scores on each pyramid level; the last serves the rest.
    """

    def __init__(
        self,
        count: int,
        length: int,
        floor: float | np.ndarray = MARGIN,
        bonus: np.ndarray | None = None,
    ) -> None:
        if length < 1:
            raise InputError(f"a shortlist needs at least one place, not {length}")
        scores, windows = np.empty((count, length), np.float32), np.empty((count, length), np.int64)
        self.arrays = (scores, windows, np.full(count, length), np.full(count, floor, np.float32))
        self.bonus = np.array([0] if bonus is None or not len(bonus) else bonus, np.float32)

    def for_templates(self, count: int) -> shortlist.Lists:
        """The arrays, for a kernel that will write to the lists of ``count`` templates."""
        if len(self.arrays[0]) != count:
            raise InputError(
                f"{count} templates need as many shortlists, not {len(self.arrays[0])}"
            )
        return self.arrays

    def windows(self, template: int) -> np.ndarray:
        """The windows on one template's list."""
        _, windows, free, _ = self.arrays
        return windows[template, free[template] :]

    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Template, window and score of everything listed, by template."""
        return shortlist.entries(self.arrays)

    def hits(self, canvas: Canvas) -> Hits:
        """Everything listed, placed in the image."""
        templates, windows, scores = self.entries()
        return Hits(templates, scores, canvas.frames(windows), windows)


class Winners(NamedTuple):
    """Windows, each with the node or template that it favours and its score there.

    ``merits`` decide which are rescored. In a tree, a merit is the mean score along the path.
    """

    windows: np.ndarray
    nodes: np.ndarray
    scores: np.ndarray
    merits: np.ndarray

    def only(self, chosen: np.ndarray) -> Winners:
        """Those picked by a mask or index array."""
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen  # masks are slower
        return Winners(*(part.take(indices) for part in self))

    @staticmethod
    def join(parts: Sequence[Winners]) -> Winners:
        """Any number of sets, one after another."""
        nothing = Winners(*np.zeros((2, 0), np.int64), *np.zeros((2, 0), np.float32))
        return Winners(*map(np.concatenate, zip(nothing, *parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Hits:
    """Raw answers of templates, before any calibration or suppression.

    Attributes
    ----------
    templates : (n,) int64
        With N exemplars, N + i stands for the mirror image of exemplar i.
    scores : (n,) float32
    frames : (n, 4)
        The square that the 12 × 12 window covers in the image.
    windows : (n,) int64
        Its position on the canvas that was scanned.
    """

    templates: np.ndarray
    scores: np.ndarray
    frames: np.ndarray
    windows: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Any) -> Hits:
        return Hits(*(getattr(self, part.name)[chosen] for part in fields(self)))

    @staticmethod
    def join(parts: Sequence[Hits]) -> Hits:
        """Several sets of hits, one after another."""
        return Hits(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Hits)))

    def best_of_each(self, keep: int) -> Hits:
        """At most ``keep`` hits of each template, by template and then by falling score."""
        order = in_order(self.templates, self.windows)  # the window breaks a tie
        order = order[in_order(self.templates[order], -self.scores[order])]
        templates = self.templates[order]
        return self[order[np.arange(len(order)) - np.searchsorted(templates, templates) < keep]]

    def place(self, boxes: np.ndarray) -> np.ndarray:
        """``carry`` for boxes that are listed by template, such as ``templates.boxes``."""
        return self.carry(boxes[self.templates])

    def carry(self, boxes: np.ndarray) -> np.ndarray:
        """Carry one box for each hit from cells of the frame into the image."""
        cell = (self.frames[:, 2:3] - self.frames[:, :1]) / FRAME
        return self.frames[:, [0, 1, 0, 1]] + boxes * cell
