"""Which templates fire together on real objects, and rescoring by that.

A candidate's context f holds, for each template that agrees with it, that template's score + 1.
Its new score is Σₑ (1 + M[own template, e]) f[e].
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.errors import InputError
from esvm_core.kernels.runtime import kernel

_ENTRIES_AT_ONCE = 2**27  # of M are held uncompressed while it is being fitted


class Cooccurrence(NamedTuple):
    """M, in compressed rows: row t has ``values`` at ``columns[starts[t] : starts[t + 1]]``."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @staticmethod
    def of(rows: Iterable[np.ndarray]) -> Cooccurrence:
        """Compress a (K, K) array, or its rows as they come."""
        columns, values, lengths = [], [], set()
        for row in rows:
            columns.append(np.flatnonzero(row).astype(np.int32))
            values.append(row[columns[-1]].astype(np.float32))
            lengths.add(len(row))
        if lengths != {len(columns)}:
            raise InputError("a co-occurrence matrix must be square")
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int64)
        return Cooccurrence(starts, np.concatenate(columns), np.concatenate(values))

    @staticmethod
    def fit(images: Iterable[tuple[Candidates, np.ndarray]], size: int) -> Cooccurrence:
        """Count agreements, given each image's candidates and their overlaps with real objects."""
        telling = [(_within(c, size), o) for c, o in images if (o >= POSITIVE_OVERLAP).any()]
        band = max(_ENTRIES_AT_ONCE // size, 1)

        def rows() -> Iterator[np.ndarray]:
            for first in range(0, size, band):
                matrix = np.zeros((min(band, size - first), size), np.float32)
                for candidates, overlaps in telling:
                    mine = (first <= candidates.templates) & (candidates.templates < first + band)
                    _add(
                        matrix,
                        first,
                        candidates.templates,
                        *candidates.neighbours(),
                        overlaps * mine,
                    )
                yield from matrix

        return Cooccurrence.of(rows())

    def dense(self) -> np.ndarray:
        """M as a (K, K) array."""
        matrix = np.zeros((len(self.starts) - 1,) * 2, np.float32)
        matrix[np.repeat(np.arange(len(matrix)), np.diff(self.starts)), self.columns] = self.values
        return matrix

    def rescore(self, candidates: Candidates) -> np.ndarray:
        """Each candidate's new score."""
        candidates = _within(candidates, len(self.starts) - 1)
        return _rescore(*self, candidates.templates, candidates.scores, *candidates.neighbours())


def _within(candidates: Candidates, size: int) -> Candidates:
    if (candidates.templates >= size).any():
        raise InputError(f"the candidates name templates beyond the matrix's {size}")
    return candidates


@kernel
def _add(
    matrix: np.ndarray,
    first: int,
    templates: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    for j in range(len(templates)):
        if overlaps[j] >= POSITIVE_OVERLAP:  # a true candidate shares out its overlap
            for k in members[starts[j] : starts[j + 1]]:
                matrix[templates[j] - first, templates[k]] += overlaps[j] / (
                    starts[j + 1] - starts[j]
                )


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
