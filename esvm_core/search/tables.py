"""Lookup tables of partial scores, and the flat search over them (Sadeghi and Forsyth's FTVQ)."""

import numpy as np

from esvm_core import threads
from esvm_core.features import FRAME, Canvas
from esvm_core.kernels.runtime import aligned_zeros
from esvm_core.kernels.tables import WIDTH, WORDS, best_of_flat
from esvm_core.search.banks import by_shape, per_byte, union_of
from esvm_core.search.codebook import Codebook
from esvm_core.search.hits import Winners
from esvm_core.templates import Templates

# Rounding can add half a step in every cell, so that much of the int16 range is kept free.
_LARGEST_SUM = np.iinfo(np.int16).max - FRAME * FRAME // 2


def lookup_tables(
    weights: np.ndarray, groups: np.ndarray, codebook: Codebook
) -> tuple[np.ndarray, np.ndarray]:
    """Fixed-point tables for (tables, lanes) ``groups`` of templates.

    The paper gives each entry 1/144 of the int16 range. We scale a template so that the sum of its
    cells' largest entries just fits: no window can overflow, and the steps are finer.

    Returns
    -------
    tables : (tables, 12, 12, 256, lanes) int16, contiguous
    steps : (tables, lanes) float32
        A score is its sum times its step, plus the bias.
    """
    count, lanes = groups.shape
    tables = aligned_zeros((count, FRAME, FRAME, WORDS, lanes), np.int16)
    steps, words = np.zeros(groups.shape, np.float32), codebook.padded.astype(np.float32)
    for table, step, group in zip(tables, steps, groups, strict=True):
        partial = (per_byte(weights[group]).reshape(-1, words.shape[1]) @ words.T).reshape(
            lanes, -1, WORDS
        )
        step[:] = np.maximum(np.abs(partial).max(axis=2).sum(axis=1), 1e-20) / _LARGEST_SUM
        rounded = np.rint(partial / step[:, None, None]).astype(np.int16)
        np.stack(rounded, axis=-1, out=table.reshape(-1, WORDS, lanes))
    return tables, steps


class FlatTables:
    """Every template on every window, approximately: 144 additions serve 32 templates."""

    def __init__(self, templates: Templates, codebook: Codebook) -> None:
        self.codebook = codebook
        members = by_shape(templates, WIDTH)
        members = np.where(members >= 0, members, members[:, :1])
        self.tables, steps = lookup_tables(templates.weights, members, codebook)
        extents, biases = union_of(templates.extents[members]), templates.biases[members]
        self._arrays = (self.tables, steps, biases, members.astype(np.int32), extents)

    def winners(self, canvas: Canvas) -> Winners:
        """Every window with its best template."""
        codes = self.codebook.codes(canvas)
        shares = np.array_split(canvas.windows, threads.available())
        found = threads.spread(lambda share: best_of_flat(codes, self._arrays, share), shares)
        templates, scores = map(np.concatenate, zip(*found, strict=True))
        return Winners(canvas.windows, templates, scores, scores)
