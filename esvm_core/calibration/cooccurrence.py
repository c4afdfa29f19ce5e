"""Which templates fire together on real objects, and rescoring by that.

A candidate's context f holds, for each template that agrees with it, that template's score + 1.
Its new score is Σₑ (1 + M[own template, e]) f[e].
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.kernels.runtime import kernel


class Cooccurrence(NamedTuple):
    """M, in compressed rows: row t has ``values`` at ``columns[starts[t] : starts[t + 1]]``."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @staticmethod
    def of(matrix: np.ndarray) -> Cooccurrence:
        """Compress a (K, K) array."""
        columns = [np.flatnonzero(row).astype(np.int32) for row in matrix]
        values = np.concatenate([row[used] for row, used in zip(matrix, columns, strict=True)])
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int64)
        return Cooccurrence(starts, np.concatenate(columns), values.astype(np.float32))

    @staticmethod
    def fit(images: Iterable[tuple[Candidates, np.ndarray]], size: int) -> Cooccurrence:
        """Count agreements, given each image's candidates and their overlaps with real objects."""
        matrix = np.zeros((size, size), np.float32)
        for candidates, overlaps in images:
            if (overlaps >= POSITIVE_OVERLAP).any():
                _add(matrix, candidates.templates, *candidates.neighbours(), overlaps)
        return Cooccurrence.of(matrix)

    def dense(self) -> np.ndarray:
        """M as a (K, K) array."""
        matrix = np.zeros((len(self.starts) - 1,) * 2, np.float32)
        matrix[np.repeat(np.arange(len(matrix)), np.diff(self.starts)), self.columns] = self.values
        return matrix

    def rescore(self, candidates: Candidates) -> np.ndarray:
        """Each candidate's new score."""
        return _rescore(*self, candidates.templates, candidates.scores, *candidates.neighbours())


@kernel
def _add(
    matrix: np.ndarray,
    templates: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    for j in range(len(templates)):
        if overlaps[j] >= POSITIVE_OVERLAP:  # a true candidate shares out its overlap
            for k in members[starts[j] : starts[j + 1]]:
                matrix[templates[j], templates[k]] += overlaps[j] / (starts[j + 1] - starts[j])


@kernel
def _rescore(
    row_starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    templates: np.ndarray,
    scores: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
) -> np.ndarray:
    rescored, row = np.zeros(len(scores)), np.empty(len(row_starts) - 1, np.float32)
    for j in range(len(scores)):
        row[:] = 0
        for k in range(
            np.uint64(row_starts[templates[j]]), np.uint64(row_starts[templates[j] + 1])
        ):
            row[np.uint32(columns[k])] = values[k]
        for k in members[starts[j] : starts[j + 1]]:
            rescored[j] += (1 + row[templates[k]]) * (scores[k] + 1)
    return rescored
