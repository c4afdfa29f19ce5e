"""A small vocabulary of typical HOG cells, so that one byte can stand for 31 numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from esvm_core.arrays import checked
from esvm_core.errors import InputError
from esvm_core.features import STEP, Canvas
from esvm_core.features.hog import CHANNELS
from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import aligned_zeros
from esvm_core.kernels.tables import WORDS, assign

_SAMPLED_CELLS = 40_000


class Codebook:
    """Up to 256 codewords, (size, 31) uint8 in units of ``STEP``. The first is the empty cell."""

    def __init__(self, words: np.ndarray) -> None:
        self.words = checked({"codebook": words}, "codebook", np.uint8, (None, CHANNELS), 0, 127)
        if not 1 <= len(words) <= WORDS or words[0].any():
            raise InputError(f"a codebook has 1 to {WORDS} words, and the first is all zeros")
        self.padded = np.zeros(
            (WORDS, DEPTH), np.int8
        )  # spare words repeat the first, and lose to it
        self.padded[: len(words), :CHANNELS] = words
        self._interleaved = aligned_zeros((2, DEPTH // 4, WORDS // 2, 4), np.int8)
        self._interleaved[:] = self.padded.reshape(2, WORDS // 2, -1, 4).transpose(0, 2, 1, 3)
        lengths = (self.padded.astype(int) ** 2).sum(axis=1)
        self._keys = (255 - np.arange(WORDS) - 256 * lengths).astype(np.int32)

    @staticmethod
    def learn(canvases: Sequence[Canvas], size: int = WORDS, seed: int = 0) -> Codebook:
        """Cluster random cells of some images by k-means."""
        from sklearn.cluster import KMeans

        random, sample = np.random.default_rng(seed), [np.zeros((0, CHANNELS), np.uint8)]
        for canvas in canvases:
            cells = canvas.cells[canvas.cells.any(axis=2)][:, :CHANNELS]
            sample.append(random.permutation(cells)[: _SAMPLED_CELLS // len(canvases) + 1])
        words = np.unique(np.concatenate(sample), axis=0)
        if len(words) >= size > 1:
            with threadpool_limits(1):  # threads would add in a different order on each run
                means = KMeans(size - 1, init="random", n_init=1, max_iter=25, random_state=seed)
                words = means.fit(words.astype(np.float32)).cluster_centers_.round()
        return Codebook(np.vstack([np.zeros(CHANNELS), words])[:size].astype(np.uint8))

    @property
    def centroids(self) -> np.ndarray:
        """The codewords as (size, 31) float32 features."""
        return self.words * np.float32(STEP)

    def codes(self, canvas: Canvas) -> np.ndarray:
        """The nearest codeword of every cell, as (rows, columns) uint8."""

        def compute() -> np.ndarray:
            codes = assign(canvas.cells.reshape(-1, DEPTH), self._interleaved, self._keys)
            return codes.reshape(canvas.cells.shape[:2])

        return canvas.derived(("codes", self.words.tobytes()), compute)
