"""Greedy descent of a taxonomy, by dot products (eq. 8) or by table lookups (eq. 11)."""

from collections.abc import Iterator

import numpy as np

from esvm_core import threads
from esvm_core.errors import InputError
from esvm_core.features import FRAME, Canvas
from esvm_core.kernels.hog import DEPTH
from esvm_core.kernels.runtime import aligned_zeros
from esvm_core.kernels.tables import sum_siblings
from esvm_core.kernels.tree import dot_siblings, step_down
from esvm_core.search.banks import as_int8, per_byte, union_of
from esvm_core.search.codebook import Codebook
from esvm_core.search.hits import Winners
from esvm_core.search.tables import lookup_tables
from esvm_core.search.taxonomy import Taxonomy
from esvm_core.templates import Templates


class Descent:
    """Leads each window to one leaf.

    Parameters
    ----------
    codebook
        If given, nodes are lookup tables.
    thresholds : (nodes,) float32
        If given, a window that enters a node with a lower score is rejected.
    """

    def __init__(
        self,
        templates: Templates,
        taxonomy: Taxonomy,
        codebook: Codebook | None = None,
        thresholds: np.ndarray | None = None,
    ) -> None:
        if taxonomy.leaves != len(templates):
            raise InputError(
                f"the taxonomy has {taxonomy.leaves} leaves for {len(templates)} templates"
            )
        self.taxonomy, self.codebook = taxonomy, codebook
        means = taxonomy.means(templates)
        self.thresholds = np.full(len(means), -np.inf, np.float32)
        if thresholds is not None:
            self.thresholds[:] = thresholds
        pairs = taxonomy.children if len(templates) > 1 else np.zeros((1, 2), np.int64)
        if codebook is not None:
            self.nodes, steps = lookup_tables(means.weights, pairs, codebook)
        else:
            self.nodes = aligned_zeros((len(pairs), 2, FRAME, FRAME, DEPTH), np.int8)
            steps = np.zeros(pairs.shape, np.float32)
            for i, pair in enumerate(pairs):
                self.nodes[i], steps[i] = as_int8(per_byte(means.weights[pair]))
        self._extents = union_of(means.extents[pairs])
        self._tree = (pairs, steps, means.biases[pairs])

    def levels(self, canvas: Canvas, windows: np.ndarray | None = None) -> Iterator[Winners]:
        """For depth 1, 2, ...: the windows that got this far, their nodes and their scores."""
        windows = canvas.windows if windows is None else canvas.checked(windows)
        inner = np.zeros(len(windows), np.int64)  # node numbers less the number of leaves
        merits, depth = np.zeros(len(windows), np.float32), 0
        while len(windows):
            depth += 1
            if self.codebook is None:
                sums = dot_siblings(canvas.cells, self.nodes, self._extents, windows, inner)
            else:
                codes = self.codebook.codes(canvas)
                sums = sum_siblings(codes, self.nodes, self._extents, windows, inner)
            level = Winners(
                *step_down(windows, inner, sums, merits, depth, self._tree, self.thresholds)
            )
            yield level
            going_on = level.nodes >= self.taxonomy.leaves
            windows, inner = level.windows[going_on], level.nodes[going_on] - self.taxonomy.leaves
            merits = level.merits[going_on]

    def winners(self, canvas: Canvas) -> Winners:
        """The windows that reach a leaf, in no particular order."""
        shares = np.array_split(canvas.windows, threads.available())

        def at_leaves(share: np.ndarray) -> list[Winners]:
            levels = self.levels(canvas, share)
            return [level.only(level.nodes < self.taxonomy.leaves) for level in levels]

        return Winners.join([part for parts in threads.spread(at_leaves, shares) for part in parts])
